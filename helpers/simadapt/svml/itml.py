"""Information-theoretic metric learning (Davis and others, 2007). Notebook 12 explains it."""

import numpy as np


def itml(features: np.ndarray, labels: np.ndarray, seed: int = 0, n_pairs: int = 160) -> np.ndarray:
    """L from random pairs of rows: near if they share a class, and far if not.

    Near and far are the 5th and 95th percentiles of the pairs' squared Euclidean distances.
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
