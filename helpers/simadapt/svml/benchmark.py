"""The protocol under which notebooks 12 to 14 and the SVML experiment compare classifiers."""

import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import model_selection
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import resample

from simadapt.datasets.labelled import (
    BUNDLED_SETS,
    MORE_SETS,
    UCI_SETS,
    LabelledData,
    load_labelled,
)
from simadapt.studies import read_labelled

TEST_SHARE = 0.2
RARE_SHARE = 0.05  # with a class this rare, ignoring it would look excellent by the plain error
FEWEST_ROWS, FEWEST_IN_A_CLASS = 60, 10  # for five folds, and for 31 neighbours
METRIC_ROWS = 2000  # NCA and LMNN visit every pair of rows at every step


def load_problem(dataset: str, label: str = "", max_rows: int = 2500) -> LabelledData:
    """Load a two-class table at a size that suits a lesson.

    Parameters
    ----------
    dataset : a name that `load_labelled` knows, or the path of a CSV or Excel file.
    label : the file's column of classes; by default its last. The commonest class becomes -1.
    max_rows : a longer table is sampled, with a notice. The default leaves 2,000 training rows.

    Returns
    -------
    The name, the features (n, p), and labels of -1 and +1 (n,).
    """
    if dataset in ("auto", *UCI_SETS, *MORE_SETS, *BUNDLED_SETS):
        name, features, labels = load_labelled(dataset)
    else:
        table, classes = read_labelled(dataset, label)
        name, commonest = Path(dataset).name, classes.mode().iloc[0]
        print(f"{name}: -1 is {classes.name} = {commonest}, and +1 is any other class.")
        features, labels = table.to_numpy(dtype=float), np.where(classes == commonest, -1, 1)
    if len(labels) > max_rows:
        print(f"{name}: using a stratified sample of {max_rows:,} of its {len(labels):,} rows.")
        features, labels = resample(
            features, labels, replace=False, n_samples=max_rows, stratify=labels, random_state=0
        )
    smaller = min(np.sum(labels > 0), np.sum(labels < 0))
    if len(labels) < FEWEST_ROWS or smaller < FEWEST_IN_A_CLASS or features.shape[1] < 2:
        raise ValueError(
            f"{name} is too small to compare classifiers on. That takes 2 features and "
            f"{FEWEST_ROWS} rows, {FEWEST_IN_A_CLASS} of them in each class; it gives "
            f"{features.shape[1]}, {len(labels)} and {smaller}. "
            "Does `label` name the classes, and is `max_rows` large enough?"
        )
    return LabelledData(name, features, labels)


class Split(NamedTuple):
    train: np.ndarray
    train_labels: np.ndarray
    test: np.ndarray
    test_labels: np.ndarray


def split_seeds(seed: int, count: int) -> list[int]:
    """The seeds of `count` splits: `seed` itself, then draws that other seeds do not share."""
    return [seed, *np.random.default_rng(seed).integers(2**31, size=count - 1).tolist()]


def scaled_split(
    features: np.ndarray, labels: np.ndarray, seed: int, max_rows: int | None = None
) -> Split:
    """A stratified 80/20 split, standardised by the training rows' means and deviations.

    Parameters
    ----------
    features, labels : arrays of shape (n, p) and (n,).
    seed : decides the split.
    max_rows : if given, only a stratified sample of this many training rows is kept.

    Returns
    -------
    The training rows, their labels, the test rows and their labels.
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


def grid_search(n_features: int, folds: int, seed: int) -> GridSearchCV:
    """An unfitted search for an RBF SVM, over four costs and five values of gamma.

    Parameters
    ----------
    n_features : the values of gamma lie around 1 / n_features, which suits standardised features.
    folds : the number of validation sets. 1 means a single split, with a fifth held out.
    seed : decides the validation sets.
    """
    grid = {"C": [0.1, 1, 10, 100], "gamma": [4.0**power / n_features for power in range(-2, 3)]}
    if folds == 1:
        splitter = model_selection.StratifiedShuffleSplit(1, test_size=0.2, random_state=seed)
    else:
        splitter = model_selection.StratifiedKFold(folds, shuffle=True, random_state=seed)
    return GridSearchCV(SVC(), grid, cv=splitter)


class MetricFirst(BaseEstimator):
    """Learn a metric, and then tune and train a classifier on the mapped rows.

    The metric and the classifier's settings come from the first 2,000 rows, so shuffle a longer
    table first. The classifier is then trained on all the rows.

    Parameters
    ----------
    learn_metric : takes features (n, p) and labels (n,), and returns L (p, p).
    search : an unfitted `GridSearchCV` of the classifier.
    """

    def __init__(self, learn_metric: Callable[..., np.ndarray], search: GridSearchCV) -> None:
        self.learn_metric, self.search = learn_metric, search

    def fit(self, X: np.ndarray, y: np.ndarray) -> "MetricFirst":
        sample, labels = X[:METRIC_ROWS], y[:METRIC_ROWS]
        L = self.learn_metric(sample, labels)
        # Keep the total variance of standardised features, so that one grid suits every L.
        self.L_ = L / np.sqrt((sample @ L.T).var(axis=0).mean())
        search = clone(self.search).set_params(refit=False).fit(sample @ self.L_.T, labels)
        self.classifier_ = search.estimator.set_params(**search.best_params_).fit(X @ self.L_.T, y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classifier_.predict(X @ self.L_.T)


def measure(model: Any, split: Split, balanced: bool = False) -> dict[str, float]:
    """Fit `model` on a split's training rows, and score it on the test rows.

    With `balanced`, the model is trained, tuned and judged with both classes counting alike.

    Returns
    -------
    The test error as `error_percent`, and the `cpu_seconds` of the fit.
    """
    for name, value in model.get_params().items() if balanced else ():
        if name.endswith("class_weight"):
            model.set_params(**{name: "balanced"})
        elif name.endswith("scoring") and value is None:
            model.set_params(**{name: "balanced_accuracy"})
    start = time.process_time()
    with warnings.catch_warnings():
        # The first, small samples of a halving search may lack the rare class.
        warnings.filterwarnings("ignore", module=r"sklearn\.(model_selection|metrics)")
        model.fit(split.train, split.train_labels)
    seconds = time.process_time() - start
    score = balanced_accuracy_score if balanced else accuracy_score
    error = 100 * (1 - score(split.test_labels, model.predict(split.test)))
    return {"error_percent": error, "cpu_seconds": seconds}


def has_rare_class(labels: np.ndarray) -> bool:
    """Whether some class has under 5% of the labels (n,)."""
    return bool(np.unique(labels, return_counts=True)[1].min() < RARE_SHARE * len(labels))


def score_method(
    problem: LabelledData, split: int, method: str, model: Any, max_rows: int | None = None
) -> pd.DataFrame:
    """One job of a sweep: one method's test error and time on one split.

    Parameters
    ----------
    problem : the table. If it has a rare class, the error is the balanced error.
    split, max_rows : the seed and the limit of `scaled_split`.
    method, model : the method's name, and its unfitted scikit-learn classifier.

    Returns
    -------
    One row, with dataset, split, method, training_rows, error_percent and cpu_seconds.
    """
    data = scaled_split(problem.features, problem.labels, split, max_rows)
    row = {"dataset": problem.name, "split": split, "method": method}
    scores = measure(clone(model), data, has_rare_class(problem.labels))
    return pd.DataFrame([row | {"training_rows": len(data.train)} | scores])
