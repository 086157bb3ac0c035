"""An augmented Lagrangian solver (the method of multipliers) for the QP learners and liblinear.

It finds the point w nearest to `centre` under linear constraints, hard or soft. Each round
minimises the augmented Lagrangian, a piecewise quadratic in w, by semismooth Newton steps with an
exact line search; then it updates the multipliers and raises the penalty parameter. QPALM is a
general solver of this kind (Hermans, Themelis and Patrinos 2019, in docs/bibliography.md). Here
the slack variables are eliminated, so the Hessian is facets x facets however many rows there are.
It changes by rank one when a row enters or leaves the active set, and the previous solution is a
warm start. The callers check every answer by its duality gap.

The names come from mechanics, where each row is a spring that pushes on w:

    force         the row's Lagrange multiplier
    least, most   its bounds: [0, ∞) for an inequality, none for an equality, a cap for linear slack
    give          the reciprocal of the price of squared slack; 0 for other rows
    stiffness     the penalty parameter
    taut          active: the multiplier lies strictly between its bounds

In those terms the optimality (KKT) conditions are

    w = centre + Σ_j force_j row_j,    row_j·w + give_j force_j = target_j  for each taut row.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from simadapt.learners.ldl import add_outer, compiled, factorise, solve


class SparseRows(NamedTuple):
    """Row j has `values[k]` in `columns[k]` for k from `starts[j]` up to `starts[j + 1]`."""

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray


def compress(X: np.ndarray, after: SparseRows | None = None) -> SparseRows:
    """The rows of X, following those of `after`."""
    # Unsigned indices spare numba its checks for negative ones.
    after = after or SparseRows(np.zeros(1, np.uint64), np.zeros(0, np.uint32), np.zeros(0))
    present = X != 0
    return SparseRows(
        np.concatenate([after.starts, after.starts[-1] + present.sum(1).cumsum(dtype=np.uint64)]),
        np.concatenate([after.columns, present.nonzero()[1].astype(np.uint32)]),
        np.concatenate([after.values, X[present]]),
    )


@njit(cache=True)
def multiply(rows: SparseRows, w: np.ndarray) -> np.ndarray:
    starts, columns, values = rows
    products = np.empty(len(starts) - 1)
    for j in range(len(products)):
        total = 0.0
        for k in range(starts[j], starts[j + 1]):
            total += values[k] * w[columns[k]]
        products[j] = total
    return products


WARM, COLD = 1e9, 1e1  # first penalty parameter: a low one converges faster from far off
STIFFENING, STIFFEST = 100.0, 1e13  # beyond this, rounding drowns the pull of the centre
ROUNDS, NEWTON_STEPS = 16, 3000
MOST_UPDATES = 12  # when more springs than this change at once, factorising afresh is cheaper
SETTLED = 1e-12  # how far a row may be from its rest point, relative to the size of its terms


class Springs(NamedTuple):
    rows: SparseRows
    target: np.ndarray
    least: np.ndarray
    most: np.ndarray
    give: np.ndarray


@njit(cache=True)
def settle(
    springs: Springs, centre: np.ndarray, w: np.ndarray, force: np.ndarray, stiffness: float
) -> tuple[np.ndarray, np.ndarray]:
    """The solution and its multipliers, from a start at `w` and `force`; or as near as it came."""
    rows, target, least, most, give = springs
    w, force, m = w.copy(), force.copy(), len(target)
    squares, spring, push = np.zeros(m), np.empty(m), np.empty(m)
    for j in range(m):
        for k in range(rows.starts[j], rows.starts[j + 1]):
            squares[j] += rows.values[k] ** 2
        squares[j] = squares[j] or 1.0
    for _ in range(ROUNDS):
        lead = multiply(rows, w)
        for j in range(m):
            # Squared slack that is cheap enough is its own penalty, and needs no multiplier.
            softness = max(squares[j] / stiffness - give[j], 0.0)
            spring[j] = 1 / (softness + give[j])
            push[j] = (softness * force[j] + target[j] - lead[j]) * spring[j]
        _minimise(rows, spring, push, least, most, centre, w)
        settled = True
        for j in range(m):
            new = min(max(push[j], least[j]), most[j])
            stretch = abs(new - force[j]) * max(squares[j] / stiffness - give[j], 0.0)
            settled &= stretch <= SETTLED * (abs(target[j]) + 0.1 * np.sqrt(squares[j]))
            force[j] = new
        if settled:
            break
        stiffness = min(stiffness * STIFFENING, STIFFEST)
    return w, force


@njit(cache=True)
def _minimise(
    rows: SparseRows,
    spring: np.ndarray,
    push: np.ndarray,
    least: np.ndarray,
    most: np.ndarray,
    centre: np.ndarray,
    w: np.ndarray,
) -> None:
    """Newton's method for one round, in place. `push` is a row's force before its limits apply."""
    starts, columns, values = rows
    factor, descent, row = np.empty((len(w), len(w))), np.empty(len(w)), np.empty(len(w))
    fresh = True
    for _ in range(NEWTON_STEPS):
        if fresh:
            _linearise(rows, spring, push, least, most, centre, w, factor, descent)
        step = solve(factor, descent)
        change = multiply(rows, step)
        distance = _line_search(w, centre, step, change, spring, push, least, most)
        for f in range(len(w)):
            w[f] += distance * step[f]
            descent[f] *= 1 - distance
        crossed, usable = 0, True
        for j in range(len(push)):
            before = push[j]
            # Updated, not recomputed: stiff springs would magnify the rounding in w.
            after = push[j] = before - distance * spring[j] * change[j]
            low, high = least[j], most[j]
            if (before > low) == (after > low) and (before < high) == (after < high):
                continue
            crossed += 1
            was_taut, is_taut = low < before < high, low < after < high
            expected = after if was_taut else min(max(before, low), high)
            surprise = min(max(after, low), high) - expected
            row[:] = 0.0
            for k in range(starts[j], starts[j + 1]):
                descent[columns[k]] += surprise * values[k]
                row[columns[k]] = values[k]
            if usable and was_taut != is_taut:
                scale = spring[j] if is_taut else -spring[j]
                usable = crossed <= MOST_UPDATES and add_outer(factor, row, scale)
        if crossed == 0 and fresh:  # an exact step on one quadratic piece
            return
        fresh = crossed == 0 or not usable


@njit(cache=True)
def _linearise(
    rows: SparseRows,
    spring: np.ndarray,
    push: np.ndarray,
    least: np.ndarray,
    most: np.ndarray,
    centre: np.ndarray,
    w: np.ndarray,
    factor: np.ndarray,
    descent: np.ndarray,
) -> None:
    """Fill in the factorised Hessian and the negative gradient."""
    starts, columns, values = rows
    factor[:] = 0.0
    for f in range(len(w)):
        descent[f], factor[f, f] = centre[f] - w[f], 1.0
    for j in range(len(push)):
        force = min(max(push[j], least[j]), most[j])
        if force != 0:
            for k in range(starts[j], starts[j + 1]):
                descent[columns[k]] += force * values[k]
        if least[j] < push[j] < most[j]:
            for k in range(starts[j], starts[j + 1]):
                scaled, f = spring[j] * values[k], columns[k]
                for i in range(starts[j], k + np.uint64(1)):
                    factor[f, columns[i]] += scaled * values[i]
    factorise(factor)


@compiled
def _line_search(
    w: np.ndarray,
    centre: np.ndarray,
    step: np.ndarray,
    change: np.ndarray,
    spring: np.ndarray,
    push: np.ndarray,
    least: np.ndarray,
    most: np.ndarray,
) -> float:
    """The zero of the piecewise linear derivative along the step, by safeguarded Newton."""
    slope = curvature = 0.0
    for f in range(len(w)):
        slope += (w[f] - centre[f]) * step[f]
        curvature += step[f] ** 2
    if curvature == 0:
        return 0.0
    low, high, distance = 0.0, np.inf, 1.0
    for _ in range(80):
        first, second = slope + distance * curvature, curvature
        for j in range(len(push)):
            rate = spring[j] * change[j]
            pushed = push[j] - distance * rate
            force = least[j] if pushed < least[j] else pushed
            force = most[j] if force > most[j] else force
            first -= force * change[j]
            second += rate * change[j] if force == pushed else 0.0
        if first > 0:
            high = distance
        else:
            low = distance
        better = distance - first / second
        if abs(better - distance) <= 1e-13 * distance:
            return better
        distance = better if low < better < high else (low + high) / 2
    return distance
