"""The evidence for SVML's defaults: each is changed alone, on data that the benchmark does not use.

The problems are scikit-learn's bundled sets, and generated ones with seeds from 100.
"""

from typing import Any

import numpy as np
import pandas as pd

from simadapt.datasets.uci import BUNDLED_SETS, load_labelled
from simadapt.experiments.svml._contestants import talk_svml
from simadapt.experiments.svml._problems import GENERATORS
from simadapt.experiments.svml._protocol import Split, grid_search, measure, scaled_split
from simadapt.jobs import sweep
from simadapt.svml.estimator import SVML

PROBLEM_COUNTS = {
    "survey": 30, "clean survey": 8, "clusters": 3, "moons": 4, "shells": 1, "chequers": 1,
    "xor": 2,
} | dict.fromkeys(BUNDLED_SETS, 3)  # fmt: skip
FIRST_SEED = 100
PROBLEMS = [
    {"family": family, "seed": FIRST_SEED + i}
    for family, count in PROBLEM_COUNTS.items()
    for i in range(count)
]
TRAINING_ROWS, TEST_ROWS = (250, 450, 650), 3000
CHANGES: dict[str, dict[str, Any]] = {
    "defaults": {},
    "regularisation=1": {"regularisation": 1},
    "regularisation=16": {"regularisation": 16},
    "steepness=3": {"steepness": 3},
    "steepness=30": {"steepness": 30},
    "cv=5": {"cv": 5},
    "early_stopping=0.25": {"early_stopping": 0.25},
    "optimizer=cg": {"optimizer": "cg"},
    "max_iter=0": {"max_iter": 0},
}
SEARCH, ONE_SPLIT = "grid search", "one validation split"
TALK_STRENGTHS, TALK_PARTS = (0.001, 0.01, 0.1, 1.0, 10.0), (2, 3)


def compare_defaults(n_jobs: int = -1) -> pd.DataFrame:
    """For each setting: its mean error, how far that is from the defaults', and its speed."""
    results = sweep(try_settings, PROBLEMS, label="SVML's defaults", n_jobs=n_jobs)
    table = results.pivot(index=["family", "seed"], columns="setting")
    errors, seconds = table["error_percent"], table["cpu_seconds"]
    change = errors.sub(errors["defaults"], axis=0)
    summary = {
        "problems": errors.count(),
        "error_percent": errors.mean(),
        "change": change.mean(),
        "change_standard_error": change.sem(),
        "times_faster": np.exp(np.log(seconds.rdiv(seconds[SEARCH], axis=0)).mean()),
    }
    return pd.DataFrame(summary).loc[[*CHANGES, ONE_SPLIT, SEARCH]].reset_index()


def try_settings(family: str, seed: int) -> pd.DataFrame:
    """One job of a sweep: every setting, and the grid search, on one problem."""
    data = _problem(family, seed)
    rows = np.arange(len(data.train))  # already in random order
    changes = CHANGES | {ONE_SPLIT: {"cv": [(rows[rows % 3 > 0], rows[::3])]}}
    models = {name: SVML(random_state=seed, **change) for name, change in changes.items()}
    models[SEARCH] = grid_search(data.train.shape[1], 5, seed)
    problem = {"family": family, "seed": seed}
    return pd.DataFrame([problem | {"setting": n} | measure(m, data) for n, m in models.items()])


def compare_talk_settings(n_jobs: int = -1) -> pd.DataFrame:
    """The mean error of the talk's algorithm on the same problems, for each λ and split."""
    results = sweep(try_talk_settings, PROBLEMS, label="The talk's settings", n_jobs=n_jobs)
    return results.groupby(["strength", "parts"], as_index=False)["error_percent"].mean()


def try_talk_settings(family: str, seed: int) -> pd.DataFrame:
    """One job of a sweep: every setting of the talk's algorithm on one problem."""
    data = _problem(family, seed)
    return pd.DataFrame(
        {"strength": strength, "parts": parts} | measure(talk_svml(seed, strength, parts), data)
        for strength in TALK_STRENGTHS
        for parts in TALK_PARTS
    )


def _problem(family: str, seed: int) -> Split:
    if family in BUNDLED_SETS:
        _, features, labels = load_labelled(family)
        return scaled_split(features, labels, seed)
    n = TRAINING_ROWS[seed % len(TRAINING_ROWS)]
    features, labels = GENERATORS[family](n + TEST_ROWS, seed)
    features = (features - features[:n].mean(axis=0)) / features[:n].std(axis=0)
    return Split(features[:n], labels[:n], features[n:], labels[n:])
