"""The SVML benchmark's splits, scaling and clock, and its main methods: grid search and SVML."""

import time
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import (
    GridSearchCV,
    StratifiedKFold,
    StratifiedShuffleSplit,
    train_test_split,
)
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from simadapt.svml.estimator import SVML

TEST_SHARE = 0.2
COSTS = (0.1, 1, 10, 100)
GAMMA_FACTORS = (1 / 16, 1 / 4, 1, 4, 16)  # times scikit-learn's default for standardised features


class Split(NamedTuple):
    train: np.ndarray
    train_labels: np.ndarray
    test: np.ndarray
    test_labels: np.ndarray


def split_numbers(seed: int, count: int) -> list[int]:
    """The numbers of `count` splits: the seed itself, then draws that other seeds do not share."""
    return [seed, *np.random.default_rng(seed).integers(2**31, size=count - 1).tolist()]


def scaled_split(
    features: np.ndarray, labels: np.ndarray, seed: int, max_rows: int | None = None
) -> Split:
    """A stratified 80/20 split, standardised by the training rows' means and deviations.

    With `max_rows`, a stratified sample of that many training rows is kept.
    """
    train, test, train_labels, test_labels = train_test_split(
        features, labels, test_size=TEST_SHARE, stratify=labels, random_state=seed
    )
    if max_rows is not None and len(train) > max_rows:
        train, _, train_labels, _ = train_test_split(
            train, train_labels, train_size=max_rows, stratify=train_labels, random_state=seed
        )
    scaler = StandardScaler().fit(train)
    return Split(scaler.transform(train), train_labels, scaler.transform(test), test_labels)


def fit_seconds(model: Any, features: np.ndarray, labels: np.ndarray) -> float:
    """Fit the model, and return the CPU seconds that it took."""
    start = time.process_time()
    model.fit(features, labels)
    return time.process_time() - start


def measure(model: Any, split: Split) -> dict[str, float]:
    """Fit on the training rows; the CPU seconds of that, and the error on the test rows."""
    seconds = fit_seconds(model, split.train, split.train_labels)
    wrong = model.predict(split.test) != split.test_labels
    return {"error_percent": 100 * float(wrong.mean()), "cpu_seconds": seconds}


def grid_search(n_features: int, folds: int, seed: int) -> GridSearchCV:
    """A search over 20 settings. One fold means a single split, with a fifth held out."""
    grid = {"C": COSTS, "gamma": [factor / n_features for factor in GAMMA_FACTORS]}
    if folds == 1:
        splitter = StratifiedShuffleSplit(1, test_size=0.2, random_state=seed)
    else:
        splitter = StratifiedKFold(folds, shuffle=True, random_state=seed)
    return GridSearchCV(SVC(), grid, cv=splitter)


def euclidean_svm(
    dataset: str, features: np.ndarray, labels: np.ndarray, split: int, folds: int
) -> pd.DataFrame:
    """One job of a sweep: the search's test error and time on one split."""
    search = grid_search(features.shape[1], folds, split)
    result = measure(search, scaled_split(features, labels, split))
    row = {"dataset": dataset, "split": split, "method": f"SVM {folds}-fold", "subsampled": False}
    return pd.DataFrame([row | result])


def joint_svml(
    dataset: str, features: np.ndarray, labels: np.ndarray, split: int, metric: str
) -> pd.DataFrame:
    """One job of a sweep: SVML's test error and time on one split."""
    model, data = SVML(metric, random_state=split), scaled_split(features, labels, split)
    subsampled = len(data.train) > (model.max_samples or np.inf)
    row = {"dataset": dataset, "split": split, "method": f"SVML {metric}", "subsampled": subsampled}
    return pd.DataFrame([row | measure(model, data)])
