"""SVML's last step: with L and C settled, train an SVM for each row of `signs` on all rows."""

from typing import NamedTuple

import numpy as np

from simadapt.svml.landmarks import solve_on_landmarks
from simadapt.svml.metrics import squared_distances, to_kernel
from simadapt.svml.svm import solve_svm

PILOT_ROWS = 2000


class Machines(NamedTuple):
    support: np.ndarray  # the rows that h is built from
    coefficients: np.ndarray  # a row for each SVM, and a column for each of those rows
    offsets: np.ndarray


def exact_svms(
    mapped: np.ndarray, signs: np.ndarray, C: float, weights: np.ndarray, sample: np.ndarray
) -> Machines:
    """Any row may become a support vector. `sample` names a fair sample of the rows."""
    kernel = to_kernel(squared_distances(mapped, mapped))
    coefficients, offsets = np.empty(signs.shape), np.empty(len(signs))
    pilot_rows = sample[:: 1 + len(sample) // PILOT_ROWS]
    for i, problem in enumerate(signs):
        # An SVM on a few rows tells which of all rows are likely to be support vectors.
        pilot = solve_svm(kernel, problem, C, train=pilot_rows, weights=weights).decisions
        guess = np.flatnonzero(problem * pilot < 1)
        coefficients[i], offsets[i] = solve_svm(kernel, problem, C, support=guess, weights=weights)[
            :2
        ]
    support = np.flatnonzero(coefficients.any(axis=0))
    return Machines(support, coefficients[:, support], offsets)


def landmark_svms(
    mapped: np.ndarray,
    signs: np.ndarray,
    costs: np.ndarray,
    n_landmarks: int,
    is_wild: np.ndarray,
    rng: np.random.RandomState,
) -> Machines:
    """Landmarks are drawn in proportion to cost, so that a weighted class has its share."""
    candidates = np.flatnonzero(~is_wild)
    chances = costs[candidates] / costs[candidates].sum()
    count = min(n_landmarks, len(candidates))
    support = np.sort(rng.choice(candidates, count, replace=False, p=chances))
    solutions = [solve_on_landmarks(mapped, problem, costs, mapped[support]) for problem in signs]
    coefficients, offsets = zip(*solutions, strict=True)
    return Machines(support, np.array(coefficients), np.array(offsets))
