"""Coordinates for items from trials: an ordinal embedding (notebook 18).

Two items at Euclidean distance r are d = √(1 + r²) apart, and the trials' likelihood takes it from
there. Far apart, d grows like r and not like r², so that one stray answer has little influence.
Near 0 it is smooth. Only the pairs in the answers are ever measured.
"""

from collections.abc import Callable
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from scipy.optimize import minimize

FEWEST_TO_VALIDATE = 25  # units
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
    trials: Trials,
    items: int,
    rng: np.random.Generator,
    dimensions: int | None = None,
    features: np.ndarray | None = None,
) -> Placement:
    """Minimise the log loss + (λ/2)(|Z - features @ mapping|² + ridge |mapping|²).

    λ, the ridge and, if None, `dimensions` are chosen on a fifth of the units, and then all are
    fitted.

    Parameters
    ----------
    trials : Trials
        Of any kind. They need no X.
    items : int
        How many there are. An item that is in no trial is placed by its features, or else at 0.
    rng : Generator
        Decides the start and the validation trials.
    dimensions : int, optional
    features : array of shape (items, columns), optional
        Centred.

    Returns
    -------
    Placement
        Its `coordinates` are items x dimensions, with the axes in order of variance.
    """
    features = np.empty((items, 0)) if features is None else features
    problem = _Problem(trials, features, rng)
    offered = len(trials) * max(1, len(trials.kind.pairs) // 2)  # a ranking says more
    if dimensions is None:
        room = min(items - 1, DIMENSIONS[-1], max(4, offered // items))
    else:
        room = dimensions + SPARE_DIMENSIONS
    found = Placement(np.zeros((items, room)), FIRST_PENALTY, FIRST_RIDGE, np.empty(0))
    if len(np.unique(trials.unit)) < FEWEST_TO_VALIDATE:
        found = problem.solve(found._replace(penalty=UNVALIDATED_PENALTY))
        found = _narrowed(found, dimensions or 2)
    else:
        training, validation = trials.split(rng)
        solve = problem.with_trials(training).solve
        found = _search(solve, validation, found, "penalty", 2)
        if features.size:
            found = _search(solve, validation, found, "ridge", 4)
        if dimensions is None:
            found = _fewest_dimensions(solve, validation, found)
        else:
            found = _search(solve, validation, _narrowed(found, dimensions), "penalty", 2)
    found = problem.solve(found)
    unjudged = ~np.isin(np.arange(items), trials.positions)
    found.coordinates[unjudged] = features[unjudged] @ found.mapping  # exactly, with no jitter
    return found


class _Problem:
    """The objective in Z alone: the best mapping for any Z is a ridge regression."""

    def __init__(self, trials: Trials, features: np.ndarray, rng: np.random.Generator) -> None:
        self.loss, self.rng = EmbeddingLoss(trials), rng
        self.left, self.sizes, self.right = np.linalg.svd(features, full_matrices=False)

    def with_trials(self, trials: Trials) -> "_Problem":
        other = copy(self)
        other.loss = EmbeddingLoss(trials)
        return other

    def solve(self, start: Placement) -> Placement:
        shape = start.coordinates.shape
        explained = (self.sizes**2 / (self.sizes**2 + start.ridge))[:, None]

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            Z = flat.reshape(shape)
            loss, gradient = self.loss.loss_and_gradient(Z)
            shrinkage = start.penalty * (Z - self.left @ (explained * (self.left.T @ Z)))
            return loss + np.vdot(Z, shrinkage) / 2, (gradient + shrinkage).ravel()

        first = start.coordinates + self.rng.normal(0, JITTER, shape)
        options = {"maxiter": ITERATIONS, "maxcor": 5, "ftol": 1e-5}
        result = minimize(objective, first.ravel(), jac=True, method="L-BFGS-B", options=options)
        Z = principal_axes(result.x.reshape(shape))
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


def principal_axes(Z: np.ndarray) -> np.ndarray:
    """Z, items x dimensions, centred and rotated to its principal axes, the largest first.

    Each axis has its longer tail on the positive side, so that its sign is not left to chance.
    """
    centred = Z - Z.mean(axis=0)
    turned = centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    return turned * np.where((turned**3).sum(axis=0) < 0, -1, 1)


class EmbeddingLoss:
    """The sum of the trials' losses and its gradient, with each pair of items measured once."""

    def __init__(self, trials: Trials) -> None:
        self.first, self.second, self.pair = trials.distinct_pairs()
        self.likelihood, self.head_start = trials.likelihood(), trials.head_start
        # Margins are linear in the distances of the pairs on offer, so this carries slopes back.
        self.margins = trials.kind.margins
        self.contrasts = self.margins(np.eye(self.pair.shape[1]))

    def loss_and_gradient(self, Z: np.ndarray) -> tuple[float, np.ndarray]:
        distances = _distances(Z, self.first, self.second)
        margins = self.margins(distances[self.pair.T].T)
        if self.head_start is not None:
            margins += self.head_start
        loss, slopes = self.likelihood.loss_and_slopes(margins)
        pair_slopes = _pair_slopes(self.pair.T, self.contrasts, slopes.T, len(distances))
        return loss, _item_slopes(Z, self.first, self.second, pair_slopes / distances)


@njit(cache=True, nogil=True, fastmath=True)
def _distances(Z: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    squares = np.empty(len(first))
    for p in range(len(first)):
        left, right, square = Z[first[p]], Z[second[p]], 1.0
        for k in range(len(left)):
            square += (left[k] - right[k]) ** 2
        squares[p] = square
    return np.sqrt(squares)


@njit(cache=True, nogil=True)
def _pair_slopes(
    pair: np.ndarray, contrasts: np.ndarray, slopes: np.ndarray, pairs: int
) -> np.ndarray:
    """The loss's derivative in each pair's d, summed over the trials that offer the pair."""
    pair_slopes = np.zeros(pairs)
    for margin in range(len(slopes)):
        for offered in np.flatnonzero(contrasts[:, margin]):
            for j in range(slopes.shape[1]):
                pair_slopes[pair[offered, j]] += contrasts[offered, margin] * slopes[margin, j]
    return pair_slopes


@njit(cache=True, nogil=True, fastmath=True)
def _item_slopes(
    Z: np.ndarray, first: np.ndarray, second: np.ndarray, factors: np.ndarray
) -> np.ndarray:
    gradient = np.zeros_like(Z)
    for p in range(len(first)):
        i, j = first[p], second[p]
        for k in range(Z.shape[1]):
            step = factors[p] * (Z[i, k] - Z[j, k])
            gradient[i, k] += step
            gradient[j, k] -= step
    return gradient
