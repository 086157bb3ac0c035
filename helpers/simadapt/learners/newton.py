"""Newton's method for a smooth objective whose parameters may not be negative."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear, nnls

SUFFICIENT_DECREASE = 1e-4  # Armijo's share of the decrease that the gradient promises
FAR = 100.0  # a parameter with no bound is treated as if its bound were this far below it


class Minimum(NamedTuple):
    x: np.ndarray
    hessian: np.ndarray
    converged: bool


def newton(
    objective: Callable[[np.ndarray], float],
    derivatives: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    x: np.ndarray,
    *,
    bounded: ArrayLike = True,
    tolerance: float = 0.0,
    longest_step: float = np.inf,
    steps: int = 200,
) -> Minimum:
    """Minimise `objective` from the start `x`, with a backtracking line search.

    Parameters
    ----------
    derivatives : gives the gradient and a positive definite Hessian, or Fisher's information.
    bounded : which parameters must stay at or above 0.
    tolerance : stop when a step promises a smaller decrease than this, or than rounding allows.
    longest_step : the most that any parameter may change in one step.
    """
    value = objective(x)
    for _ in range(steps):
        gradient, hessian = derivatives(x)
        step = bounded_newton_step(np.where(bounded, x, FAR), gradient, hessian)
        step /= max(1, np.abs(step).max() / longest_step)
        promised = -gradient @ step
        if promised <= max(1e-11 * abs(value), tolerance):
            return Minimum(np.where(bounded, np.maximum(x + step, 0), x + step), hessian, True)
        length, needed = 1.0, SUFFICIENT_DECREASE * promised
        while (trial := objective(x + length * step)) > value - length * needed:
            length /= 2
        x, value = x + length * step, trial
    return Minimum(x, hessian, False)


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
