"""Models that are more than a weighted sum of facets (notebook 16)."""

from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel


class RicherModel(BaseEstimator):
    """A distance with no facet weights, which `cross_validate` scores by its margins.

    Its input X is constraints x 2 x columns: something about the closer pair (s, a), and then the
    same about the farther pair (s, b). `fit(X, sample_weight)` takes each constraint's votes.
    """

    counts_votes = True

    def margins(self, X: np.ndarray) -> np.ndarray:
        """d(s, b) - d(s, a) for each constraint in X: an array of shape (constraints,)."""
        raise NotImplementedError


class Mahalanobis(RicherModel):
    """d(a, b) = |L(z_a - z_b)|², fitted by the logistic loss plus (λ/2) |L - L0|².

    X holds the gaps z_s - z_a and z_s - z_b. L0 is the multiple of the identity under which the
    mean squared distance is 1.

    Parameters
    ----------
    regularisation : float
        λ.
    steps : int
        The most steps of L-BFGS.

    Attributes
    ----------
    L_ : array of shape (features, features)
    """

    def __init__(self, regularisation: float = 1000.0, steps: int = 15) -> None:
        self.regularisation = regularisation
        self.steps = steps

    def loss_and_gradient(
        self, L: np.ndarray, L0: np.ndarray, gaps: np.ndarray, votes: np.ndarray
    ) -> tuple[float, np.ndarray]:
        rows = gaps.reshape(-1, len(L))
        mapped = rows @ L.T
        margins = np.einsum("ij,ij->i", mapped, mapped).reshape(-1, 2) @ [-1, 1]
        slopes = np.outer(votes * expit(-margins), [2, -2]).ravel()
        loss = votes @ np.logaddexp(0, -margins) + self.regularisation * ((L - L0) ** 2).sum() / 2
        return float(loss), (mapped.T * slopes) @ rows + self.regularisation * (L - L0)

    def fit(self, X: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        votes = np.ones(len(X)) if sample_weight is None else sample_weight
        L0 = np.eye(X.shape[2]) / np.sqrt((X**2).sum(axis=2).mean())

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient = self.loss_and_gradient(flat.reshape(L0.shape), L0, X, votes)
            return loss, gradient.ravel()

        options = {"maxiter": self.steps, "maxcor": 4}
        found = minimize(objective, L0.ravel(), jac=True, method="L-BFGS-B", options=options)
        self.L_ = found.x.reshape(L0.shape)
        return self

    def margins(self, X: np.ndarray) -> np.ndarray:
        mapped = X.reshape(-1, len(self.L_)) @ self.L_.T
        return (mapped**2).sum(axis=1).reshape(-1, 2) @ [-1, 1]


class KernelRanker(RicherModel):
    """d(a, b) = g(δ(a, b)), with g from an RBF kernel, fitted so that each margin is near 1.

    X holds the facet distances δ(s, a) and δ(s, b).

    Parameters
    ----------
    regularisation : float
        The ridge.
    width : float
        The kernel's squared width, in mean squared distances between the training pairs' vectors.

    Attributes
    ----------
    gamma_ : float
        The kernel is exp(-γ |δ - δ'|²).
    """

    def __init__(self, regularisation: float = 1.0, width: float = 1.0) -> None:
        self.regularisation = regularisation
        self.width = width

    def fit(self, X: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self.points_ = X.reshape(-1, X.shape[2])
        self.gamma_ = 1 / (self.width * 2 * self.points_.var(axis=0).sum())
        # A wide kernel is flat; dividing by the width keeps the meaning of the regularisation.
        self.ridge_ = KernelRidge(alpha=self.regularisation / self.width, kernel="precomputed")
        self.ridge_.fit(self._between_constraints(X), np.ones(len(X)), sample_weight)
        return self

    def margins(self, X: np.ndarray) -> np.ndarray:
        return self.ridge_.predict(self._between_constraints(X))

    def _between_constraints(self, X: np.ndarray) -> np.ndarray:
        K = rbf_kernel(X.reshape(-1, X.shape[2]), self.points_, gamma=self.gamma_)
        return K[1::2, 1::2] - K[1::2, ::2] - K[::2, 1::2] + K[::2, ::2]
