"""Learners with a convex loss, a ridge penalty and coefficients >= 0, such as max-margin.

The coefficients v have a free scale, and become weights only afterwards: w = l v / Σ v. With no
fixed sum to spend, parking weight on an unopposed facet gains nothing and is penalised.
"""

from collections.abc import Callable

import numpy as np

from simadapt.checks import require_choice, require_positive
from simadapt.learners.base import Learner, to_valid
from simadapt.learners.measures import typical_size
from simadapt.learners.newton import newton


class PenalisedLearner(Learner):
    """Minimises Σ_j votes_j loss(x_j·v) + (λ/2) Σ_f r_f² (v_f - centre_f)² over v >= 0.

    λ is `regularisation`. With `penalty="scaled"`, r_f is facet f's typical size in X, so that a
    rare tag's huge distances do not let it escape the penalty. With "plain", r_f = 1.
    """

    ignores_order = True
    regularisation: float
    penalty: str
    coef_: np.ndarray

    def _centre(self, facets: int) -> np.ndarray:
        return np.zeros(facets)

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
        """Minimise the summed loss plus the penalty. It sets `coef_` and `hessian_`.

        The result is the weights. `derivatives` gives the loss's gradient and Hessian.
        A loss that may be near 0 at its minimum needs a `size` to measure its tolerance against.
        """
        require_positive("regularisation", self.regularisation)
        require_choice("penalty", self.penalty, "scaled", "plain")
        facets = X.shape[-1]
        sizes = typical_size(X) if self.penalty == "scaled" else np.ones(facets)
        ridge, centre = ridge_factor * self.regularisation * sizes**2, self._centre(facets)

        def objective(v: np.ndarray) -> float:
            return float(loss(v) + ridge @ (v - centre) ** 2 / 2)

        def with_penalty(v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            gradient, hessian = derivatives(v)
            return ridge * (v - centre) + gradient, np.diag(ridge) + hessian

        start = centre if start is None else start
        found = newton(objective, with_penalty, start, tolerance=1e-11 * size)
        if not found.converged:
            raise ValueError("Newton's method did not converge: raise `regularisation`.")
        self.coef_, self.hessian_ = found.x, found.hessian
        return to_valid(self.coef_)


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

    def _learn(self, X: np.ndarray, votes: np.ndarray, new: int) -> np.ndarray:
        def loss(v: np.ndarray) -> float:
            return float(votes @ np.maximum(1 - X @ v, 0) ** 2)

        def derivatives(v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            shortfall = 1 - X @ v
            short = shortfall > 0
            weighted = 2 * X[short].T * votes[short]
            return -weighted @ shortfall[short], weighted @ X[short]

        return self._minimise(X, loss, derivatives, None if new == len(X) else self.coef_)
