"""The kernel, and the shapes that L can take. Each carries a gradient back to L.

L is stored as its free entries only: a matrix, one scale per column, or one scale per group.
`start` is the L that the descent sets out from. It gives every column (or group) an equal share
of a mean squared distance of 1. `reach` says how far each entry is expected to move, and is the
unit in which its change is measured and penalised.
"""

from typing import Protocol

import numpy as np
from sklearn.utils import gen_batches

CHUNK_ENTRIES = 2**20  # kernel values held at a time: 8 MB
LARGEST_DISTANCE = 60.0  # exp(-60) is as good as 0, and spares LAPACK slow subnormal numbers


def squared_distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """|a - b|² for every pair. Centre the rows first: a large offset would cost precision."""
    distances = rows @ others.T
    distances *= -2
    distances += np.einsum("ij,ij->i", rows, rows)[:, None]
    distances += np.einsum("ij,ij->i", others, others)
    return distances


def to_kernel(distances: np.ndarray) -> np.ndarray:
    """Overwrite squared distances with kernel values."""
    np.clip(distances, 0, LARGEST_DISTANCE, out=distances)
    return np.exp(np.negative(distances, out=distances), out=distances)


def kernel_times(rows: np.ndarray, others: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """K(rows, others) @ coefficients, a chunk of rows at a time."""
    chunks = gen_batches(len(rows), max(1, CHUNK_ENTRIES // len(others)))
    return np.concatenate(
        [to_kernel(squared_distances(rows[chunk], others)) @ coefficients for chunk in chunks]
    )


class Metric(Protocol):
    start: np.ndarray
    reach: np.ndarray

    def distances(self, L: np.ndarray) -> np.ndarray:
        """|L(z_i - z_j)|² for every pair of rows, in a new array."""

    def gradient(self, L: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The gradient in L of Σ weights_ij |L(z_i - z_j)|²."""


def equal_shares(variances: np.ndarray) -> np.ndarray:
    """The starting scales. What is constant gets 0, and stays there."""
    varies = variances > 0
    scales = np.zeros(len(variances))
    scales[varies] = 1 / np.sqrt(2 * varies.sum() * variances[varies])
    return scales


def laplacian_times(weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The matrix G with rowsᵀG = Σ weights_ij (z_i - z_j)(z_i - z_j)ᵀ, without visiting pairs."""
    padded = np.column_stack([rows, np.ones(len(rows))])
    sums = weights @ padded + weights.T @ padded
    return sums[:, -1:] * rows - sums[:, :-1]


class FullMetric:
    """L is a matrix: square, or with fewer rows for a metric of low rank."""

    def __init__(self, rows: np.ndarray, start: np.ndarray, reach: np.ndarray) -> None:
        self.rows, self.start, self.reach = rows, start, reach

    @classmethod
    def square(cls, rows: np.ndarray, variances: np.ndarray) -> "FullMetric":
        # A row's p - 1 mixing entries together get the reach of its one diagonal entry. Otherwise
        # their number alone would let them fit the validation rows' noise.
        scales = equal_shares(variances)
        relative_reach = np.full((len(scales), len(scales)), len(scales) ** -0.5)
        np.fill_diagonal(relative_reach, 1)
        return cls(rows, np.diag(scales), relative_reach * scales)

    def truncated(self, L: np.ndarray, rank: int) -> "FullMetric":
        """The metric that starts from the `rank` directions in which L spreads the rows most."""
        mapped = self.rows @ L.T
        directions = np.linalg.eigh(mapped.T @ mapped).eigenvectors[:, ::-1][:, :rank]
        return FullMetric(self.rows, directions.T @ L, np.tile(np.diag(self.start), (rank, 1)))

    def distances(self, L: np.ndarray) -> np.ndarray:
        mapped = self.rows @ L.T
        return squared_distances(mapped, mapped.copy())  # for narrow rows gemm beats syrk

    def gradient(self, L: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return 2 * laplacian_times(weights, self.rows @ L.T).T @ self.rows


class DiagonalMetric:
    """L is one scale per column."""

    def __init__(self, rows: np.ndarray, variances: np.ndarray) -> None:
        self.rows = rows
        self.start = self.reach = equal_shares(variances)

    def distances(self, L: np.ndarray) -> np.ndarray:
        return squared_distances(self.rows * L, self.rows * L)

    def gradient(self, L: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return 2 * L * np.einsum("ij,ij->j", self.rows, laplacian_times(weights, self.rows))


class GroupedMetric:
    """L is one scale per group of columns. A step's cost does not depend on their number."""

    def __init__(self, rows: np.ndarray, variances: np.ndarray, groups: np.ndarray) -> None:
        self.start = equal_shares(np.bincount(groups, variances))
        # A lone group has no shape to learn, only the overall scale that every metric has.
        self.reach = self.start * (len(self.start) > 1)
        self.group_distances = np.empty((len(self.start), len(rows), len(rows)))
        for group, distances in enumerate(self.group_distances):
            columns = rows[:, groups == group]
            distances[:] = squared_distances(columns, columns)

    def distances(self, L: np.ndarray) -> np.ndarray:
        return np.tensordot(L**2, self.group_distances, axes=1)

    def gradient(self, L: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return 2 * L * np.tensordot(self.group_distances, weights, axes=2)
