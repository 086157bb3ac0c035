"""Large-margin nearest neighbour (Weinberger, Blitzer and Saul, 2006). Notebook 12 explains it."""

import numpy as np
from scipy.optimize import minimize

from simadapt.svml.kernel import squared_distances
from simadapt.svml.metrics import laplacian_times


def lmnn(
    features: np.ndarray, labels: np.ndarray, n_targets: int = 3, max_iter: int = 50
) -> np.ndarray:
    """The L that L-BFGS reaches from the identity. Time and memory grow as the rows squared."""
    rows = features - features.mean(axis=0)
    targets = target_neighbours(rows, labels, n_targets)
    identity = np.eye(rows.shape[1])

    def objective(entries: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = lmnn_loss(entries.reshape(identity.shape), rows, labels, targets)
        return loss, gradient.ravel()

    options = {"maxiter": max_iter, "ftol": 1e-6}
    result = minimize(objective, identity.ravel(), jac=True, method="L-BFGS-B", options=options)
    return result.x.reshape(identity.shape)


def target_neighbours(rows: np.ndarray, labels: np.ndarray, n_targets: int) -> np.ndarray:
    """For each row, the indices of the nearest rows of its own class."""
    if np.unique(labels, return_counts=True)[1].min() <= n_targets:
        raise ValueError(f"LMNN needs more than n_targets = {n_targets} rows in every class.")
    distances = np.where(labels[:, None] == labels, squared_distances(rows, rows), np.inf)
    np.fill_diagonal(distances, np.inf)
    return distances.argsort(axis=1, kind="stable")[:, :n_targets]


def lmnn_loss(
    L: np.ndarray, rows: np.ndarray, labels: np.ndarray, targets: np.ndarray
) -> tuple[float, np.ndarray]:
    """Pull plus push, equally weighted, and the gradient in L."""
    mapped, anchors = rows @ L.T, np.arange(len(rows))
    distances = squared_distances(mapped, mapped.copy())
    to_others = np.where(labels[:, None] == labels, np.inf, distances)
    # The loss is linear in the distances once the violations are known; these are its slopes.
    slopes, n_violations = np.zeros_like(distances), 0
    for target in targets.T:
        violated = to_others < 1 + distances[anchors, target][:, None]
        counts = np.count_nonzero(violated, axis=1)
        slopes -= violated
        slopes[anchors, target] += 1 + counts
        n_violations += counts.sum()
    loss = float(np.vdot(slopes, distances) + n_violations)
    return loss, 2 * laplacian_times(slopes, mapped).T @ rows
