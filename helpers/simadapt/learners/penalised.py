"""Learners with a convex loss, a ridge penalty and coefficients >= 0, such as max-margin.

The coefficients v have a free scale, and become weights only afterwards: w = l v / Σ v. With no
fixed sum to spend, parking weight on an unopposed facet gains nothing and is penalised.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear, nnls

from simadapt.checks import require_choice, require_positive
from simadapt.learners.base import Learner, to_valid
from simadapt.learners.measures import typical_size
from simadapt.likelihoods import chunks, leads_of

NEWTON_STEPS = 200


class PenalisedLearner(Learner):
    """Minimises Σ_j votes_j loss(x_j·v) + (λ/2) Σ_f r_f² (v_f - centre_f)² over v >= 0.

    λ is `regularisation`. With `penalty="scaled"`, r_f is facet f's typical size in X, so that a
    rare tag's huge distances do not let it escape the penalty. With "plain", r_f = 1.
    """

    ignores_order = True
    regularisation: float
    penalty: str
    coef_: np.ndarray

    def _loss(self, leads: np.ndarray) -> np.ndarray:
        """The loss of each row, from its x·v."""
        raise NotImplementedError

    def _derivatives(
        self, X: np.ndarray, votes: np.ndarray, v: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and Hessian of the summed loss."""
        raise NotImplementedError

    def _centre(self, facets: int) -> np.ndarray:
        return np.zeros(facets)

    def _learn(self, X: np.ndarray, votes: np.ndarray, new: int) -> np.ndarray:
        def derivatives(v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            parts = [self._derivatives(X[rows], votes[rows], v) for rows in chunks(len(X))]
            slopes, curvatures = zip(*parts, strict=True)
            return np.sum(slopes, axis=0), np.sum(curvatures, axis=0)

        start = None if new == len(X) else self.coef_
        return self._minimise(X, lambda v: votes @ self._loss(leads_of(X, v)), derivatives, start)

    def _minimise(
        self,
        X: np.ndarray,
        loss: Callable[[np.ndarray], float],
        derivatives: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
        start: np.ndarray | None = None,
        *,
        ridge_factor: float = 1.0,
        size: float = 0.0,
    ) -> np.ndarray:
        """Newton's method. It sets `coef_` and `hessian_`, and returns the weights.

        A loss that may be near 0 at its minimum needs a `size` to measure its tolerance against.
        """
        require_positive("regularisation", self.regularisation)
        require_choice("penalty", self.penalty, "scaled", "plain")
        facets = X.shape[-1]
        sizes = typical_size(X) if self.penalty == "scaled" else np.ones(facets)
        ridge, centre = ridge_factor * self.regularisation * sizes**2, self._centre(facets)

        def objective(v: np.ndarray) -> float:
            return float(loss(v) + ridge @ (v - centre) ** 2 / 2)

        v = centre if start is None else start
        value = objective(v)
        for _ in range(NEWTON_STEPS):
            slope, curvature = derivatives(v)
            gradient, hessian = ridge * (v - centre) + slope, np.diag(ridge) + curvature
            step = bounded_newton_step(v, gradient, hessian)
            promised = -gradient @ step
            if promised <= 1e-11 * max(value, size):
                self.coef_, self.hessian_ = np.maximum(v + step, 0), hessian
                return to_valid(self.coef_)
            length = 1.0
            while (trial := objective(v + length * step)) > value - 1e-4 * length * promised:
                length /= 2
            v, value = v + length * step, trial
        raise ValueError("Newton's method did not converge: raise `regularisation` or rescale X.")


def bounded_newton_step(v: np.ndarray, gradient: np.ndarray, hessian: np.ndarray) -> np.ndarray:
    """The step to the quadratic model's minimum over v >= 0: non-negative least squares."""
    unit = np.sqrt(np.diag(hessian))
    root = cholesky(hessian / np.outer(unit, unit) + 1e-13 * np.eye(len(v)))
    target = root @ (v * unit) - solve_triangular(root, gradient / unit, trans="T")
    return np.asarray(_non_negative_fit(root, target) / unit - v)


def _non_negative_fit(A: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The x >= 0 that minimises |Ax - b|, for an A with columns of length 1.

    SciPy's quick `nnls` can return a wrong x in silence, notably when a facet is 0 in every
    row. So x is held to the KKT conditions, and the slower BVLS takes over where it fails them.
    """
    x, size = nnls(A, b, maxiter=50 * len(b))[0], np.linalg.norm(b)
    slope = A.T @ (A @ x - b)
    if np.abs(np.minimum(x, slope)).max() <= 1e-10 * (size + np.linalg.norm(x)):
        return np.asarray(x)
    fit = lsq_linear(A, b / size, (0, np.inf), method="bvls", tol=1e-14, max_iter=50 * len(b))
    if not fit.success:
        raise ValueError("Newton's step was not found: raise `regularisation` or rescale X.")
    return np.where(fit.active_mask, 0.0, fit.x * size)


class MaxMargin(PenalisedLearner):
    """The loss of a constraint is max(0, 1 - x·v)².

    Parameters
    ----------
    regularisation : float
        λ. An SVM's C is 1 / λ.
    penalty : "scaled" or "plain"
        Whether each coefficient is penalised in proportion to its facet's typical size in X, so
        that a rare tag's huge distances do not let it escape, or all alike.

    Attributes
    ----------
    coef_ : ndarray
        v, the weights before they are scaled to sum to the number of facets.

    Examples
    --------
    >>> MaxMargin().fit([[1.0, -2.0], [2.0, 1.0]]).weights_
    array([2., 0.])
    """

    def __init__(self, regularisation: float = 10.0, penalty: str = "scaled") -> None:
        self.regularisation = regularisation
        self.penalty = penalty

    def _loss(self, leads: np.ndarray) -> np.ndarray:
        return np.maximum(1 - leads, 0) ** 2

    def _derivatives(
        self, X: np.ndarray, votes: np.ndarray, v: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        shortfall = 1 - X @ v
        short = shortfall > 0
        weighted = 2 * X[short].T * votes[short]
        return -weighted @ shortfall[short], weighted @ X[short]
