"""The maximal margin classifier that the paper runs with LIBLINEAR (notebook 06)."""

import numpy as np

from simadapt.checks import require_positive
from simadapt.learners.augmented_lagrangian import (
    COLD,
    LARGEST_PENALTY,
    LinearConstraints,
    SparseRows,
    compress,
    multiply,
    solve_augmented_lagrangian,
)
from simadapt.learners.base import Learner

TOLERANCE = 1e-6  # of the duality gap, relative to the objective


class LibLinear(Learner):
    """LIBLINEAR's L2-regularised L2-loss SVM, without a bias. Weights can come out negative.

    Each constraint is the two examples (x, +1) and (-x, -1), and each facet adds an artificial
    constraint that asks for a positive weight. Both examples have the same loss, so this minimises
    |w|²/2 + 2C Σ max(0, 1 - x·w)². It is solved by warm-started Newton steps, because LIBLINEAR
    itself cannot start from the previous weights. `weights_` is w as it is, not rescaled.

    Parameters
    ----------
    C : float
        The price of a squared margin error.

    Examples
    --------
    >>> LibLinear().fit([[1.0, -2.0]]).weights_.round(2)
    array([3., 1.])
    """

    counts_votes = False
    _state: tuple[SparseRows, np.ndarray]

    def __init__(self, C: float = 1e7) -> None:
        self.C = C

    def objective(self, X: np.ndarray, w: np.ndarray) -> float:
        """The objective at any weights, for constraints of one vote each."""
        errors = np.maximum(1 - np.concatenate([w, X @ w]), 0)
        return float(w @ w / 2 + 2 * self.C * errors @ errors)

    def _learn(self, X: np.ndarray, votes: np.ndarray, new: int) -> np.ndarray:
        require_positive("C", self.C)
        facets, fresh = X.shape[1], new == len(X)
        rows, multipliers = (compress(np.eye(facets)), np.zeros(facets)) if fresh else self._state
        rows, multipliers = compress(X[-new:], rows), np.concatenate([multipliers, np.zeros(new)])
        w = self.weights_
        if fresh or (X[-new:] @ w < 1).any():
            ones = np.ones(len(multipliers))
            softness = 1 / (4 * self.C * np.concatenate([np.ones(facets), votes]))
            constraints = LinearConstraints(rows, ones, 0 * ones, np.inf * ones, softness)
            # The last attempt is plain Newton, which X in large units needs.
            for penalty in (COLD if fresh else LARGEST_PENALTY, COLD, np.inf):
                w, multipliers = solve_augmented_lagrangian(
                    constraints, np.zeros(facets), w, multipliers, penalty
                )
                if _is_optimal(X, constraints, w, multipliers):
                    break
            else:
                raise ValueError("liblinear reached no provable optimum: lower C or rescale X.")
        self._state = rows, multipliers
        return w


def _is_optimal(
    X: np.ndarray, constraints: LinearConstraints, w: np.ndarray, multipliers: np.ndarray
) -> bool:
    errors = np.maximum(1 - multiply(constraints.A, w), 0)
    primal = (w @ w + errors @ (errors / constraints.softness)) / 2
    pull = multipliers[: len(w)] + multipliers[len(w) :] @ X
    dual = (
        multipliers.sum() - (pull @ pull + multipliers @ (multipliers * constraints.softness)) / 2
    )
    return bool(primal - dual <= TOLERANCE * primal)
