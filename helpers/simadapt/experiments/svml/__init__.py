"""SVML against its controls and baselines on labelled tables (notebooks 12 to 14)."""

from simadapt.experiments.svml._benchmark import (
    by_split,
    mean_by_set,
    method_means,
    split_jobs,
)
from simadapt.experiments.svml._contestants import CONTESTANTS, METRIC_LEARNERS, contest, two_step
from simadapt.experiments.svml._drawing import plot_pairs
from simadapt.experiments.svml._problems import load_problem
from simadapt.experiments.svml._protocol import euclidean_svm, scaled_split, split_numbers

__all__ = [
    "CONTESTANTS",
    "METRIC_LEARNERS",
    "by_split",
    "contest",
    "euclidean_svm",
    "load_problem",
    "mean_by_set",
    "method_means",
    "plot_pairs",
    "scaled_split",
    "split_jobs",
    "split_numbers",
    "two_step",
]
