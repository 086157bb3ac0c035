"""Models that are more than a weighted sum of facets (notebook 16)."""

from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel

from simadapt.learners.logistic import Logistic


class Mahalanobis:
    """d(a, b) = |L(z_a - z_b)|², fitted by the logistic loss plus (λ/2) |L - L0|².

    `gaps` is constraints x 2 x features: z_s - z_a, then z_s - z_b. L0 is the multiple of the
    identity under which the mean squared distance is `start`.
    """

    def __init__(self, regularisation: float = 1000.0, start: float = 1.0, steps: int = 15) -> None:
        self.regularisation = regularisation
        self.start = start
        self.steps = steps

    def loss_and_gradient(
        self, L: np.ndarray, L0: np.ndarray, gaps: np.ndarray, votes: np.ndarray
    ) -> tuple[float, np.ndarray]:
        rows = gaps.reshape(-1, len(L))
        mapped = rows @ L.T
        leads = np.einsum("ij,ij->i", mapped, mapped).reshape(-1, 2) @ [-1, 1]
        slopes = np.outer(votes * expit(-leads), [2, -2]).ravel()
        loss = votes @ np.logaddexp(0, -leads) + self.regularisation * ((L - L0) ** 2).sum() / 2
        return float(loss), (mapped.T * slopes) @ rows + self.regularisation * (L - L0)

    def fit(self, gaps: np.ndarray, votes: np.ndarray | None = None) -> Self:
        weight = np.ones(len(gaps)) if votes is None else votes
        L0 = np.eye(gaps.shape[2]) * np.sqrt(self.start / (gaps**2).sum(axis=2).mean())

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient = self.loss_and_gradient(flat.reshape(L0.shape), L0, gaps, weight)
            return loss, gradient.ravel()

        options = {"maxiter": self.steps, "maxcor": 4}
        found = minimize(objective, L0.ravel(), jac=True, method="L-BFGS-B", options=options)
        self.L_ = found.x.reshape(L0.shape)
        return self

    def leads(self, gaps: np.ndarray) -> np.ndarray:
        """d(s, b) - d(s, a) for each constraint."""
        mapped = gaps.reshape(-1, len(self.L_)) @ self.L_.T
        return (mapped**2).sum(axis=1).reshape(-1, 2) @ [-1, 1]


class KernelRanker:
    """d(a, b) = g(δ(a, b)), with g from an RBF kernel, fitted so that each lead is near 1.

    `pairs` is constraints x 2 x facets: δ(s, a), then δ(s, b). The kernel's squared width is
    `width` times the mean squared distance between the training pairs' vectors.
    """

    def __init__(self, regularisation: float = 1.0, width: float = 1.0) -> None:
        self.regularisation = regularisation
        self.width = width

    def fit(self, pairs: np.ndarray, votes: np.ndarray | None = None) -> Self:
        self.points_ = pairs.reshape(-1, pairs.shape[2])
        self.gamma_ = 1 / (self.width * 2 * self.points_.var(axis=0).sum())
        # A wide kernel is flat; dividing by the width keeps the meaning of the regularisation.
        self.ridge_ = KernelRidge(alpha=self.regularisation / self.width, kernel="precomputed")
        self.ridge_.fit(self._between_constraints(pairs), np.ones(len(pairs)), votes)
        return self

    def leads(self, pairs: np.ndarray) -> np.ndarray:
        """d(s, b) - d(s, a) for each constraint."""
        return self.ridge_.predict(self._between_constraints(pairs))

    def _between_constraints(self, pairs: np.ndarray) -> np.ndarray:
        K = rbf_kernel(pairs.reshape(-1, pairs.shape[2]), self.points_, gamma=self.gamma_)
        return K[1::2, 1::2] - K[1::2, ::2] - K[::2, 1::2] + K[::2, ::2]


class Blend:
    """Adds the two models' leads, each scaled to the same spread on the training constraints.

    `pairs` is as for `KernelRanker`. `share` is the kernel model's part of the sum.
    """

    def __init__(self, share: float = 0.5) -> None:
        self.share = share

    def fit(self, pairs: np.ndarray, votes: np.ndarray | None = None) -> Self:
        self.linear_ = Logistic().fit(pairs[:, 1] - pairs[:, 0], sample_weight=votes)
        self.kernel_ = KernelRanker().fit(pairs, votes)
        self.mixture_ = np.array([1 - self.share, self.share]) / self._both(pairs).std(axis=0)
        return self

    def leads(self, pairs: np.ndarray) -> np.ndarray:
        """d(s, b) - d(s, a) for each constraint."""
        return self._both(pairs) @ self.mixture_

    def _both(self, pairs: np.ndarray) -> np.ndarray:
        linear = (pairs[:, 1] - pairs[:, 0]) @ self.linear_.weights_
        return np.column_stack([linear, self.kernel_.leads(pairs)])
