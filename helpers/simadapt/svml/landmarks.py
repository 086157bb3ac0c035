"""The SVM of svm.py for many rows: h is built from m landmark rows, and trained on all n.

With K_n the kernel between all rows and the landmarks, K_m that among the landmarks, and
h = K_n c + b_0, Newton's method minimises the primal objective

    cᵀ K_m c / 2 + (1 / 2) Σ C_i max(0, 1 - y_i h_i)².

This is the Nyström approximation; with every row a landmark, it is the exact SVM. K_n is computed
a chunk at a time and never kept, so time grows as n m² and memory as n + m².
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from simadapt.svml.metrics import CHUNK_ENTRIES, kernel_times, squared_distances, to_kernel
from simadapt.svml.svm import MAX_NEWTON_STEPS, step_length

CHUNK_ROWS = 1024
TOLERANCE = 1e-7  # stop when a step lowers the objective by less than this share
RIDGE = 1e-14  # times the size of the Hessian: above its rounding errors, so landmarks may repeat


class _NormalEquations:
    """The Newton system in (c, b_0). Only rows that join or leave the support cost any work."""

    def __init__(
        self, rows: np.ndarray, signs: np.ndarray, costs: np.ndarray, landmarks: np.ndarray
    ) -> None:
        self.rows, self.signs, self.costs, self.landmarks = rows, signs, costs, landmarks
        m = len(landmarks)
        self.norm = RIDGE * np.sqrt(m) * (m + costs.sum()) * np.eye(m + 1)
        self.norm[:m, :m] += to_kernel(squared_distances(landmarks, landmarks))
        self.matrix, self.right = self.norm.copy(), np.zeros(m + 1)
        self.in_support = np.zeros(len(rows), dtype=bool)

    def solve(self, in_support: np.ndarray) -> np.ndarray:
        self._add(np.flatnonzero(in_support & ~self.in_support), +1)
        self._add(np.flatnonzero(self.in_support & ~in_support), -1)
        self.in_support = in_support
        return cho_solve(cho_factor(self.matrix), self.right)

    def _add(self, members: np.ndarray, direction: int) -> None:
        for first in range(0, len(members), CHUNK_ROWS):
            chunk = members[first : first + CHUNK_ROWS]
            roots = np.sqrt(self.costs[chunk])
            kernel = to_kernel(squared_distances(self.rows[chunk], self.landmarks))
            design = np.column_stack([kernel, np.ones(len(chunk))])
            design *= roots[:, None]
            self.matrix += direction * (design.T @ design)
            self.right += direction * (roots * self.signs[chunk]) @ design


def solve_on_landmarks(
    rows: np.ndarray, signs: np.ndarray, costs: np.ndarray, landmarks: np.ndarray
) -> tuple[np.ndarray, float]:
    """The landmarks' coefficients and the offset. `costs` has each row's C."""
    equations = _NormalEquations(rows, signs, costs, landmarks)
    point, slack = np.zeros(len(landmarks) + 1), np.ones(len(rows))
    objective = costs.sum() / 2
    for _ in range(MAX_NEWTON_STEPS):
        step = equations.solve(slack >= min(0, slack.max())) - point
        rise = signs * (kernel_times(rows, landmarks, step[:-1]) + step[-1])
        norm_step = equations.norm @ step
        length = step_length(point @ norm_step, step @ norm_step, slack, rise, costs)
        point, slack = point + length * step, slack - length * rise
        before = objective
        objective = (point @ equations.norm @ point + costs @ np.maximum(slack, 0) ** 2) / 2
        if before - objective <= TOLERANCE * objective:
            return point[:-1], float(point[-1])
    raise ValueError("The SVM on landmarks did not converge. Use a smaller C.")


def numbers_held(n_rows: int, m: int) -> int:
    """The most numbers in memory at once: square matrices, chunks of K_n, and vectors."""
    chunks = max(3 * m * min(n_rows, CHUNK_ROWS), min(n_rows * m, CHUNK_ENTRIES))
    return 4 * m**2 + chunks + 16 * n_rows
