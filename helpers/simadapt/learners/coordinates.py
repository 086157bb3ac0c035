"""Coordinates for items from trials: an ordinal embedding (notebook 18).

Two items at Euclidean distance r are d = √(1 + r²) apart, and the trials' likelihood takes it from
there. Far apart, d grows like r and not like r², so that one stray
answer cannot pull hard. Near 0 it is smooth. Only the pairs in the answers are ever measured.
"""

from collections.abc import Callable
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from scipy.optimize import minimize

VALIDATION_SHARE, FEWEST_TO_VALIDATE = 0.2, 25  # the second counts units
DIMENSIONS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32)
SPARE_DIMENSIONS = 3  # room for items to pass each other, which avoids most local minima
FIRST_PENALTY, FIRST_RIDGE, UNVALIDATED_PENALTY = 4.0, 0.5, 0.1
SEARCH_STEPS, ITERATIONS = 8, 100
NEGLIGIBLE = 0.0005  # a difference in log loss for each vote
JITTER = 0.05  # a dimension that has shrunk to 0 has no gradient, and could never grow again
COLLAPSED = 0.1  # items this near the origin, on average, have no arrangement left


Trials = Any  # `simadapt.studies` has them: their positions, units, likelihood and head start


class Placement(NamedTuple):
    """Coordinates Z = features @ mapping + a part of each item's own."""

    coordinates: np.ndarray
    penalty: float  # λ, on the items' own parts
    ridge: float  # on the mapping, relative to λ
    mapping: np.ndarray


Solver = Callable[[Placement], Placement]


def fit_coordinates(
    triples: Trials,
    items: int,
    rng: np.random.Generator,
    dimensions: int | None = None,
    features: np.ndarray | None = None,
) -> Placement:
    """Minimise the log loss + (λ/2)(|Z - features @ mapping|² + ridge |mapping|²).

    λ, the ridge and, if None, `dimensions` are chosen on a fifth of the units, and then all are
    fitted. `features` has a centred row for each item. The axes come out in order of variance.
    """
    problem = _Problem(triples, np.empty((items, 0)) if features is None else features, rng)
    numbers, first, codes = np.unique(triples.unit, return_index=True, return_inverse=True)
    codes = np.lexsort(np.sort(triples.positions[first]).T[::-1]).argsort()[codes]  # by position
    offered = len(codes) * max(1, len(triples.kind.pairs) // 2)  # a ranking says more
    if dimensions is None:
        room = min(items - 1, DIMENSIONS[-1], max(4, offered // items))
    else:
        room = dimensions + SPARE_DIMENSIONS
    start = Placement(np.zeros((items, room)), FIRST_PENALTY, FIRST_RIDGE, np.empty(0))
    if len(numbers) < FEWEST_TO_VALIDATE:
        found = problem.solve(start._replace(penalty=UNVALIDATED_PENALTY))
        return problem.solve(_narrowed(found, dimensions or 2))

    held_out = rng.permutation(len(numbers))[codes] < VALIDATION_SHARE * len(numbers)
    training, validation = problem.with_answers(triples[~held_out]), triples[held_out]
    found = _search(training.solve, validation, start, "penalty", 2)
    if features is not None:
        found = _search(training.solve, validation, found, "ridge", 4)
    if dimensions is None:
        found = _fewest_dimensions(training.solve, validation, found)
    else:
        found = _search(training.solve, validation, _narrowed(found, dimensions), "penalty", 2)
    return problem.solve(found)


class _Problem:
    """The objective in Z alone: the best mapping for any Z is a ridge regression."""

    def __init__(self, triples: Trials, features: np.ndarray, rng: np.random.Generator) -> None:
        self.springs, self.rng = Springs(triples), rng
        self.left, self.sizes, self.right = np.linalg.svd(features, full_matrices=False)

    def with_answers(self, triples: Trials) -> "_Problem":
        other = copy(self)
        other.springs = Springs(triples)
        return other

    def solve(self, start: Placement) -> Placement:
        shape = start.coordinates.shape
        explained = (self.sizes**2 / (self.sizes**2 + start.ridge))[:, None]

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            Z = flat.reshape(shape)
            loss, gradient = self.springs.loss_and_gradient(Z)
            pull = start.penalty * (Z - self.left @ (explained * (self.left.T @ Z)))
            return loss + np.vdot(Z, pull) / 2, (gradient + pull).ravel()

        first = start.coordinates + self.rng.normal(0, JITTER, shape)
        options = {"maxiter": ITERATIONS, "maxcor": 5, "ftol": 1e-5}
        result = minimize(objective, first.ravel(), jac=True, method="L-BFGS-B", options=options)
        Z = _principal_axes(result.x.reshape(shape))
        gains = (self.sizes / (self.sizes**2 + start.ridge))[:, None]
        return start._replace(coordinates=Z, mapping=self.right.T @ (gains * (self.left.T @ Z)))


def _search(
    solve: Solver, validation: Trials, start: Placement, setting: str, factor: float
) -> Placement:
    """Lower one setting by steps while the held-out loss falls; if it does not, raise it."""
    first = best = solve(start)
    lowest = _held_out_loss(best, validation)
    for step in (1 / factor, factor):
        for _ in range(SEARCH_STEPS):
            trial = solve(best._replace(**{setting: getattr(best, setting) * step}))
            loss = _held_out_loss(trial, validation)
            if loss >= lowest and np.isfinite(lowest):
                break
            best, lowest = trial, loss
        if best is not first:
            break
    return best


def _fewest_dimensions(solve: Solver, validation: Trials, wide: Placement) -> Placement:
    """The narrowest fit whose held-out loss is as good as the best.

    Axes that add nothing as they stand go first. Then each narrower fit gets a penalty of its own.
    """
    room, slack = wide.coordinates.shape[1], NEGLIGIBLE * validation.votes.sum()
    candidates = [*(count for count in DIMENSIONS if count < room), room]
    losses = np.array([_held_out_loss(_narrowed(wide, k), validation) for k in candidates])
    lowest, best = np.inf, wide
    for count in candidates[np.argmax(losses <= losses.min() + slack) :: -1]:
        trial = _search(solve, validation, _narrowed(best, count), "penalty", 2)
        loss = _held_out_loss(trial, validation)
        if loss > lowest + slack:
            break
        lowest, best = min(lowest, loss), trial
    return best


def _held_out_loss(placement: Placement, validation: Trials) -> float:
    spread = np.linalg.norm(placement.coordinates, axis=1).mean()
    return validation.losses(placement.coordinates).sum() if spread > COLLAPSED else np.inf


def _narrowed(placement: Placement, dimensions: int) -> Placement:
    return placement._replace(coordinates=placement.coordinates[:, :dimensions])


def _principal_axes(Z: np.ndarray) -> np.ndarray:
    """Centred and turned to its principal axes, each with its longer tail on the positive side."""
    centred = Z - Z.mean(axis=0)
    turned = centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    return turned * np.where((turned**3).sum(axis=0) < 0, -1, 1)


class Springs:
    """The sum of the trials' losses and its gradient, with each pair of items measured once."""

    def __init__(self, triples: Trials) -> None:
        self.first, self.second, self.pair = triples.distinct_pairs()
        self.likelihood, self.head_start = triples.likelihood(), triples.head_start
        # Leads are linear in the distances of the pairs on offer, so this carries slopes back.
        self.leads = triples.kind.leads
        self.contrasts = self.leads(np.eye(self.pair.shape[1]))

    def loss_and_gradient(self, Z: np.ndarray) -> tuple[float, np.ndarray]:
        lengths = _lengths(Z, self.first, self.second)
        leads = self.leads(lengths[self.pair.T].T)
        if self.head_start is not None:
            leads += self.head_start
        loss, slopes = self.likelihood.loss_and_slopes(leads)
        tensions = _tensions(self.pair.T, self.contrasts, slopes.T, len(lengths))
        return loss, _forces(Z, self.first, self.second, tensions / lengths)


@njit(cache=True, nogil=True, fastmath=True)
def _lengths(Z: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    squares = np.empty(len(first))
    for p in range(len(first)):
        left, right, square = Z[first[p]], Z[second[p]], 1.0
        for k in range(len(left)):
            square += (left[k] - right[k]) ** 2
        squares[p] = square
    return np.sqrt(squares)


@njit(cache=True, nogil=True)
def _tensions(
    pair: np.ndarray, contrasts: np.ndarray, slopes: np.ndarray, pairs: int
) -> np.ndarray:
    """The loss's derivative in each pair's d: a chosen pair pulls as hard as its rivals push."""
    tensions = np.zeros(pairs)
    for lead in range(len(slopes)):
        for offered in np.flatnonzero(contrasts[:, lead]):
            for j in range(slopes.shape[1]):
                tensions[pair[offered, j]] += contrasts[offered, lead] * slopes[lead, j]
    return tensions


@njit(cache=True, nogil=True, fastmath=True)
def _forces(
    Z: np.ndarray, first: np.ndarray, second: np.ndarray, stiffness: np.ndarray
) -> np.ndarray:
    gradient = np.zeros_like(Z)
    for p in range(len(first)):
        i, j = first[p], second[p]
        for k in range(Z.shape[1]):
            force = stiffness[p] * (Z[i, k] - Z[j, k])
            gradient[i, k] += force
            gradient[j, k] -= force
    return gradient
