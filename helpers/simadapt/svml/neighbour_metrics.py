"""Metric learners for nearest neighbours, which notebook 12 explains.

LMNN is from Weinberger, Blitzer and Saul (2006), and ITML from Davis and others (2007).
"""

import numpy as np
from scipy.optimize import minimize

from simadapt.svml.objective import laplacian_times
from simadapt.svml.svm import squared_distances


def fit_lmnn(
    features: np.ndarray, labels: np.ndarray, n_targets: int = 3, max_iter: int = 50
) -> np.ndarray:
    """Large-margin nearest neighbour. Time and memory grow as the square of the rows.

    Parameters
    ----------
    features, labels : arrays of shape (n, p) and (n,).
    n_targets : how many neighbours of its own class each row pulls in.
    max_iter : the most steps of L-BFGS, which starts from the identity.

    Returns
    -------
    L, of shape (p, p).
    """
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
    """For each of n rows, the indices of the nearest rows of its own class: (n, n_targets)."""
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


def fit_itml(
    features: np.ndarray, labels: np.ndarray, seed: int = 0, n_pairs: int = 160
) -> np.ndarray:
    """Information-theoretic metric learning, from random pairs of rows.

    A pair should be near if it shares a class, and far if not. Near and far are the 5th and 95th
    percentiles of the pairs' squared Euclidean distances.

    Parameters
    ----------
    features, labels : arrays of shape (n, p) and (n,).
    seed, n_pairs : decide the pairs.

    Returns
    -------
    L, of shape (p, p): the Cholesky factor of the learned M = LᵀL.
    """
    first, second = np.random.default_rng(seed).integers(len(features), size=(2, n_pairs))
    differences = features[first] - features[second]
    distinct = differences.any(axis=1)  # no metric can move a row from its duplicate
    if not distinct.any():
        raise ValueError("ITML needs rows that differ.")
    differences, similar = differences[distinct], (labels[first] == labels[second])[distinct]
    near, far = np.percentile((differences**2).sum(axis=1), [5, 95])
    return np.linalg.cholesky(itml_metric(differences, similar, near, far)).T


def itml_metric(
    differences: np.ndarray,
    similar: np.ndarray,
    near: float,
    far: float,
    tol: float = 1e-3,
    max_passes: int = 1000,
) -> np.ndarray:
    """M by Bregman projections from the identity, one pair at a time, with slack priced at 1."""
    M = np.eye(differences.shape[1])
    signs = np.where(similar, 1.0, -1.0).tolist()
    bounds = np.where(similar, near, far).astype(float).tolist()  # slack moves them
    multipliers = [0.0] * len(differences)
    for _ in range(max_passes):
        moved = 0.0
        for j, (difference, sign) in enumerate(zip(differences, signs, strict=True)):
            direction = M @ difference
            distance = float(difference @ direction)
            step = min(multipliers[j], sign * (1 / distance - 1 / bounds[j]) / 2)
            if step:
                multipliers[j] -= step
                bounds[j] = 1 / (1 / bounds[j] + sign * step)
                M += sign * step / (1 - sign * step * distance) * direction[:, None] * direction
                moved += abs(step)
        if moved <= tol * np.linalg.norm(multipliers):
            break
    return M
