"""An augmented Lagrangian solver (the method of multipliers) for the QP learners and liblinear.

It finds the point w nearest to `centre` under linear constraints, hard or soft. Each round
minimises the augmented Lagrangian, a piecewise quadratic in w, by semismooth Newton steps with an
exact line search; then it updates the multipliers and raises the penalty parameter. QPALM is a
general solver of this kind (Hermans, Themelis and Patrinos 2019, in docs/bibliography.md). Here
the slack variables are eliminated, so the Hessian is facets x facets however many rows there are.
It changes by rank one when a row enters or leaves the active set, and the previous solution is a
warm start. The callers check every answer by its duality gap.

Each row of A has a multiplier between `lower` and `upper`: [0, ∞) for an inequality, no bounds for
an equality, and a cap for linear slack. `softness` is the reciprocal of the price of squared slack,
and 0 for other rows. A row is active if its multiplier lies strictly between its bounds. The
optimality (KKT) conditions are

    w = centre + Σ_j multiplier_j A_j,    A_j·w + softness_j multiplier_j = b_j  for active rows.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

compiled = njit(cache=True, fastmath={"reassoc", "contract"})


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
PENALTY_GROWTH, LARGEST_PENALTY = 100.0, 1e13  # beyond this, rounding drowns the pull of the centre
ROUNDS, NEWTON_STEPS = 16, 3000
MOST_UPDATES = 12  # when more rows than this change at once, factorising afresh is cheaper
TOLERANCE = (
    1e-12  # how far a row may be from its optimality condition, relative to the size of its terms
)


class LinearConstraints(NamedTuple):
    A: SparseRows
    b: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    softness: np.ndarray


@njit(cache=True)
def solve_augmented_lagrangian(
    constraints: LinearConstraints,
    centre: np.ndarray,
    w: np.ndarray,
    multipliers: np.ndarray,
    penalty: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The solution and its multipliers, from the given start; or as near as the method came."""
    rows, target, lower, upper, softness = constraints
    w, multipliers, m = w.copy(), multipliers.copy(), len(target)
    squares, penalties, trial = np.zeros(m), np.empty(m), np.empty(m)
    for j in range(m):
        for k in range(rows.starts[j], rows.starts[j + 1]):
            squares[j] += rows.values[k] ** 2
        squares[j] = squares[j] or 1.0
    for _ in range(ROUNDS):
        margins = multiply(rows, w)
        for j in range(m):
            # Squared slack that is cheap enough is its own penalty, and needs no multiplier.
            remainder = max(squares[j] / penalty - softness[j], 0.0)
            penalties[j] = 1 / (remainder + softness[j])
            trial[j] = (remainder * multipliers[j] + target[j] - margins[j]) * penalties[j]
        _minimise(rows, penalties, trial, lower, upper, centre, w)
        converged = True
        for j in range(m):
            new = min(max(trial[j], lower[j]), upper[j])
            residual = abs(new - multipliers[j]) * max(squares[j] / penalty - softness[j], 0.0)
            converged &= residual <= TOLERANCE * (abs(target[j]) + 0.1 * np.sqrt(squares[j]))
            multipliers[j] = new
        if converged:
            break
        penalty = min(penalty * PENALTY_GROWTH, LARGEST_PENALTY)
    return w, multipliers


@njit(cache=True)
def _minimise(
    rows: SparseRows,
    penalties: np.ndarray,
    trial: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    centre: np.ndarray,
    w: np.ndarray,
) -> None:
    """Newton's method for one round, in place. `trial` has the multipliers before clipping."""
    starts, columns, values = rows
    factor, descent, row = np.empty((len(w), len(w))), np.empty(len(w)), np.empty(len(w))
    fresh = True
    for _ in range(NEWTON_STEPS):
        if fresh:
            _linearise(rows, penalties, trial, lower, upper, centre, w, factor, descent)
        step = _solve_factorised(factor, descent)
        change = multiply(rows, step)
        distance = _line_search(w, centre, step, change, penalties, trial, lower, upper)
        for f in range(len(w)):
            w[f] += distance * step[f]
            descent[f] *= 1 - distance
        crossed, usable = 0, True
        for j in range(len(trial)):
            before = trial[j]
            # Updated, not recomputed: large penalties would magnify the rounding in w.
            after = trial[j] = before - distance * penalties[j] * change[j]
            low, high = lower[j], upper[j]
            if (before > low) == (after > low) and (before < high) == (after < high):
                continue
            crossed += 1
            was_active, is_active = low < before < high, low < after < high
            expected = after if was_active else min(max(before, low), high)
            surprise = min(max(after, low), high) - expected
            row[:] = 0.0
            for k in range(starts[j], starts[j + 1]):
                descent[columns[k]] += surprise * values[k]
                row[columns[k]] = values[k]
            if usable and was_active != is_active:
                scale = penalties[j] if is_active else -penalties[j]
                usable = crossed <= MOST_UPDATES and _add_outer(factor, row, scale)
        if crossed == 0 and fresh:  # an exact step on one quadratic piece
            return
        fresh = crossed == 0 or not usable


@njit(cache=True)
def _linearise(
    rows: SparseRows,
    penalties: np.ndarray,
    trial: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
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
    for j in range(len(trial)):
        multiplier = min(max(trial[j], lower[j]), upper[j])
        if multiplier != 0:
            for k in range(starts[j], starts[j + 1]):
                descent[columns[k]] += multiplier * values[k]
        if lower[j] < trial[j] < upper[j]:
            for k in range(starts[j], starts[j + 1]):
                scaled, f = penalties[j] * values[k], columns[k]
                for i in range(starts[j], k + np.uint64(1)):
                    factor[f, columns[i]] += scaled * values[i]
    _factorise(factor)


@compiled
def _line_search(
    w: np.ndarray,
    centre: np.ndarray,
    step: np.ndarray,
    change: np.ndarray,
    penalties: np.ndarray,
    trial: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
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
        for j in range(len(trial)):
            rate = penalties[j] * change[j]
            unclipped = trial[j] - distance * rate
            multiplier = lower[j] if unclipped < lower[j] else unclipped
            multiplier = upper[j] if multiplier > upper[j] else multiplier
            first -= multiplier * change[j]
            second += rate * change[j] if multiplier == unclipped else 0.0
        if first > 0:
            high = distance
        else:
            low = distance
        better = distance - first / second
        if abs(better - distance) <= 1e-13 * distance:
            return better
        distance = better if low < better < high else (low + high) / 2
    return distance


# The Hessian's LDLᵀ factorisation follows rank-one changes, which LAPACK's cannot. The matrix is
# the identity plus a Gram matrix, so every pivot is at least 1. One array holds the pivots on its
# diagonal and L below it. Elimination runs from the last facet backwards and skips zeros, which
# makes sparse tags, listed last, cheap.


@compiled
def _factorise(lower: np.ndarray) -> None:
    """Replace a matrix's lower triangle by its factor."""
    for f in range(len(lower) - 1, -1, -1):
        pivot = lower[f, f] = max(lower[f, f], 1.0)
        for g in range(f - 1, -1, -1):
            if lower[f, g] != 0:
                ratio, line, other = lower[f, g] / pivot, lower[f], lower[g]
                for h in range(np.uint64(g + 1)):
                    other[h] -= ratio * line[h]
                lower[f, g] = ratio


@compiled
def _add_outer(factor: np.ndarray, z: np.ndarray, scale: float) -> bool:
    """Add scale·zzᵀ to the factorised matrix, using up z. False if rounding has spoilt it."""
    for f in range(len(z) - 1, -1, -1):
        entry = z[f]
        if entry != 0:
            pivot = factor[f, f] + scale * entry**2
            if pivot < 0.5:
                return False
            gain, line = scale * entry / pivot, factor[f]
            scale *= line[f] / pivot
            line[f] = pivot
            for g in range(np.uint64(f)):
                z[g] -= entry * line[g]
                line[g] += gain * z[g]
    return True


@compiled
def _solve_factorised(factor: np.ndarray, b: np.ndarray) -> np.ndarray:
    x = b.copy()
    for f in range(len(x) - 1, -1, -1):
        entry, line = x[f], factor[f]
        for g in range(np.uint64(f)):
            x[g] -= entry * line[g]
    for f in range(len(x)):
        total, line = x[f] / factor[f, f], factor[f]
        for g in range(np.uint64(f)):
            total -= line[g] * x[g]
        x[f] = total
    return x
