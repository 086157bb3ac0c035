"""The SVM inside SVML: an RBF kernel and the squared hinge loss, solved by Newton's method.

With signed coefficients c = α∘y and h = Kc + b_0, the exact SVM minimises

    cᵀKc / 2 + (C / 2) Σ max(0, 1 - y h)²,

whose dual is the hard-margin SVM on K + I/C. Given the support vectors S, the solution is that of

    [K_SS + I/C  1] [c  ]   [y_S]
    [1ᵀ          0] [b_0] = [0  ],

which is the H system of notebook 13 with the labels multiplied through. Each Newton step solves
it and takes the rows with y h < 1 as the next S. A row with a weight has C times that
weight for its cost, in both formulas.

For a long table, h is built from m landmark rows and trained on all n: the Nyström approximation.
Then h = K_n c + b_0, with K_n the kernel between all rows and the landmarks, and the first term of
the objective has the kernel among the landmarks. K_n is computed a chunk at a time and never kept,
so time grows as n m² and memory as n + m². With every row a landmark, it is the exact SVM.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.lapack import dpotrf, dpotrs
from scipy.optimize import brentq
from sklearn.utils import gen_batches

CHUNK_ENTRIES = 2**20  # kernel values held at a time: 8 MB
CHUNK_ROWS = 1024  # rows that enter the landmarks' Newton system at a time
LARGEST_DISTANCE = 60.0  # exp(-60) is as good as 0, and spares LAPACK slow subnormal numbers
MARGIN_TOLERANCE = 1e-8
MAX_NEWTON_STEPS = 500
PILOT_ROWS = 2000
LANDMARK_TOLERANCE = 1e-7  # stop when a step lowers the objective by less than this share
RIDGE = 1e-14  # times the size of the Hessian: above its rounding errors, so landmarks may repeat

# The rows that h is built from, their coefficients (a row for each SVM), and the offsets.
FittedSVMs = tuple[np.ndarray, np.ndarray, np.ndarray]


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


class SupportSystem:
    """The system above for one set of support vectors, factorised once for any right-hand side."""

    def __init__(self, kernel: np.ndarray, support: np.ndarray, C: float | np.ndarray) -> None:
        costs = np.broadcast_to(C, len(kernel))
        block = _submatrix(kernel, support)
        block.flat[:: len(support) + 1] += 1 / costs[support]
        # The transpose is the same matrix in Fortran's order, so LAPACK works in place.
        self._factor, failed = dpotrf(block.T, lower=True, clean=False, overwrite_a=True)
        if failed:
            raise ValueError(
                f"K + I/C is not positive definite at C = {costs.max():g}. "
                "Use a smaller C, or compute the kernel in float64."
            )
        self._for_ones = self._inverse_times(np.ones(len(support)))

    def solve(self, right: np.ndarray, last: float = 0.0) -> tuple[np.ndarray, float]:
        """The solution, and its last entry apart, for the right-hand side (right, last)."""
        for_right = self._inverse_times(right)
        offset = float((for_right.sum() - last) / self._for_ones.sum())
        return for_right - offset * self._for_ones, offset

    def _inverse_times(self, vector: np.ndarray) -> np.ndarray:
        return dpotrs(self._factor, vector, lower=True)[0]


class Solution(NamedTuple):
    coefficients: np.ndarray  # α∘y for every row of the kernel: 0 off the support
    offset: float
    support: np.ndarray  # indices of the support vectors
    decisions: np.ndarray  # h for every row of the kernel, trained on or not
    system: SupportSystem


def solve_svm(
    kernel: np.ndarray,
    signs: np.ndarray,
    C: float,
    *,
    train: np.ndarray | None = None,
    support: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> Solution:
    """Train the SVM. For new rows, h = K(new, rows) @ coefficients + offset.

    Parameters
    ----------
    kernel : array of shape (n, n)
        Symmetric and positive semi-definite, without the I/C. It is not changed.
    signs : array of shape (n,)
        The labels, as -1 and +1.
    C : float
        The cost of slack.
    train : array of indices, optional
        The rows to train on; by default all. The others still get their `decisions`.
    support : array of indices, optional
        A guess at the support vectors, among the training rows. A good one saves most steps.
    weights : array of shape (n,), optional
        Positive factors for the cost of each row's slack.

    Returns
    -------
    Solution
        With the `coefficients` α∘y (n,), the `offset`, the indices of the `support` vectors, and
        the `decisions` h (n,).
    """
    kernel, signs = np.asarray(kernel, dtype=float), np.asarray(signs, dtype=float)
    if kernel.shape != (len(signs), len(signs)) or (np.abs(signs) != 1).any() or not C > 0:
        raise ValueError("The SVM needs a square kernel, a sign of -1 or +1 per row, and C > 0.")
    train = np.arange(len(signs)) if train is None else train
    support = train if support is None or len(support) == 0 else support
    costs = C * (np.ones(len(signs)) if weights is None else weights)
    point = None
    for _ in range(MAX_NEWTON_STEPS):
        newton = _solve_on(support, kernel, signs, costs)
        slack = 1 - signs * newton.decisions
        wrong_side = slack.copy()  # support vectors need slack >= 0, and other rows <= 0
        wrong_side[support] *= -1
        if wrong_side[train].max() <= MARGIN_TOLERANCE:
            return newton
        target = _Point(newton.coefficients[train], newton.offset, newton.decisions[train])
        del newton  # frees its factor before the next one is made
        point = target if point is None else _line_search(point, target, signs[train], costs[train])
        margins = signs[train] * point.decisions
        support = train[margins <= max(1, margins.min())]
    raise ValueError(f"The SVM did not converge at C = {C:g}. Use a smaller C.")


def _step_length(
    norm_slope: float, norm_curvature: float, slack: np.ndarray, rise: np.ndarray, costs: np.ndarray
) -> float:
    """The best share of a step, from what all of it does to the norm and to each row's y h."""

    def slope(length: float) -> float:
        remaining = np.maximum(slack - length * rise, 0)
        return norm_slope + length * norm_curvature - costs * rise @ remaining

    return brentq(slope, 0, 1) if slope(0) < 0 < slope(1) else 1.0


class _Point(NamedTuple):
    coefficients: np.ndarray
    offset: float
    decisions: np.ndarray


def _solve_on(
    support: np.ndarray, kernel: np.ndarray, signs: np.ndarray, costs: np.ndarray
) -> Solution:
    system = SupportSystem(kernel, support, costs)
    coefficients = np.zeros(len(signs))
    coefficients[support], offset = system.solve(signs[support])
    return Solution(coefficients, offset, support, kernel @ coefficients + offset, system)


def _line_search(start: _Point, end: _Point, signs: np.ndarray, costs: np.ndarray) -> _Point:
    """The best point between two. Full Newton steps alone can cycle when C is large."""
    step = _Point(*(new - old for old, new in zip(start, end, strict=True)))  # type: ignore[operator]
    norm_slope = step.coefficients @ (start.decisions - start.offset)
    norm_curvature = step.coefficients @ (step.decisions - step.offset)
    slack, rise = 1 - signs * start.decisions, signs * step.decisions
    length = _step_length(norm_slope, norm_curvature, slack, rise, costs)
    if length == 1:
        return end
    return _Point(
        start.coefficients + length * step.coefficients,
        start.offset + length * step.offset,
        start.decisions + length * step.decisions,
    )


def _submatrix(kernel: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """kernel[rows][:, rows]. Bands that fit the cache are faster than one gather."""
    block = np.empty((len(rows), len(rows)))
    for first in range(0, len(rows), 64):
        # The factorisation reads one triangle only.
        band = kernel.take(rows[first : first + 64], axis=0)
        block[first : first + 64, first:] = band.take(rows[first:], axis=1)
    return block


def exact_svms(
    mapped: np.ndarray, signs: np.ndarray, C: float, weights: np.ndarray, sample: np.ndarray
) -> FittedSVMs:
    """An SVM on all rows for each row of `signs`. `sample` names a fair sample of the rows."""
    kernel = to_kernel(squared_distances(mapped, mapped))
    coefficients, offsets = np.empty(signs.shape), np.empty(len(signs))
    pilot_rows = sample[:: 1 + len(sample) // PILOT_ROWS]
    for i, problem in enumerate(signs):
        # An SVM on a few rows tells which of all rows are likely to be support vectors.
        pilot = solve_svm(kernel, problem, C, train=pilot_rows, weights=weights).decisions
        guess = np.flatnonzero(problem * pilot < 1)
        solution = solve_svm(kernel, problem, C, support=guess, weights=weights)
        coefficients[i], offsets[i] = solution.coefficients, solution.offset
        del solution  # frees its factor before the next one is made
    support = np.flatnonzero(coefficients.any(axis=0))
    return support, coefficients[:, support], offsets


def landmark_svms(
    mapped: np.ndarray,
    signs: np.ndarray,
    costs: np.ndarray,
    n_landmarks: int,
    is_outlier: np.ndarray,
    rng: np.random.RandomState,
) -> FittedSVMs:
    """An SVM on landmarks for each row of `signs`.

    The landmarks are drawn in proportion to cost, so that a weighted class has its share.
    """
    candidates = np.flatnonzero(~is_outlier)
    chances = costs[candidates] / costs[candidates].sum()
    count = min(n_landmarks, len(candidates))
    support = np.sort(rng.choice(candidates, count, replace=False, p=chances))
    solutions = [solve_on_landmarks(mapped, problem, costs, mapped[support]) for problem in signs]
    coefficients, offsets = zip(*solutions, strict=True)
    return support, np.array(coefficients), np.array(offsets)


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
        length = _step_length(point @ norm_step, step @ norm_step, slack, rise, costs)
        point, slack = point + length * step, slack - length * rise
        before = objective
        objective = (point @ equations.norm @ point + costs @ np.maximum(slack, 0) ** 2) / 2
        if before - objective <= LANDMARK_TOLERANCE * objective:
            return point[:-1], float(point[-1])
    raise ValueError("The SVM on landmarks did not converge. Use a smaller C.")


def landmark_memory(n_rows: int, m: int) -> int:
    """The most float64 numbers held at once: square matrices, chunks of K_n, and vectors."""
    chunks = max(3 * m * min(n_rows, CHUNK_ROWS), min(n_rows * m, CHUNK_ENTRIES))
    return 4 * m**2 + chunks + 16 * n_rows
