"""SVML's controls and baselines, the talk's own algorithm among them, as jobs of a sweep."""

import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV
from sklearn.neighbors import KNeighborsClassifier, NeighborhoodComponentsAnalysis
from sklearn.svm import SVC

from simadapt.experiments.svml._protocol import fit_seconds, grid_search, measure, scaled_split
from simadapt.svml.estimator import SVML
from simadapt.svml.neighbour_metrics import itml, lmnn
from simadapt.svml.objective import LOG_BOUNDS, Fold, PenalisedLoss, ValidationLoss

STRENGTH, PARTS = 0.1, 2  # not in the talk, so `compare_talk_settings` chose them
MAX_ROWS = 2000  # NCA and LMNN visit every pair of rows at every step
FOLDS = 1  # so the Euclidean SVM to compare with is "SVM 1-fold"
NEIGHBOURS = (1, 3, 7, 15, 31)


def talk_svml(seed: int, strength: float = STRENGTH, parts: int = PARTS) -> SVML:
    """One validation split, the penalty λ|L - L_0|², conjugate gradient and early stopping.

    For standardised features. One of `parts` is held out, and a third of that decides when to stop.
    """
    return _OneSplitSVML(
        regularisation=strength, cv=parts, optimizer="cg", early_stopping=1 / 3, random_state=seed
    )


class PlainPenalty(PenalisedLoss):
    """θ = (u, L - L_0). C is free, within SVML's bounds, and all entries of L are held alike."""

    def __init__(self, loss: ValidationLoss, start_C: float, strength: float) -> None:
        super().__init__(loss, start_C, strength)
        self.strengths = np.append(0, np.full(loss.metric.start.size, strength))

    def unpack(self, theta: np.ndarray) -> tuple[np.ndarray, float]:
        start = self.loss.metric.start
        cost_factor = np.exp(LOG_BOUNDS[0] * np.tanh(theta[0] / LOG_BOUNDS[0]))
        return start + theta[1:].reshape(start.shape), float(self.start_C * cost_factor)

    def __call__(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        L, C = self.unpack(theta)
        at = self.loss(L, C)
        objective = at.loss + float(self.strengths @ theta**2)
        self.record(theta, objective, at, C)
        cost_gradient = C * at.C_gradient * (1 - np.tanh(theta[0] / LOG_BOUNDS[0]) ** 2)
        return objective, np.append(cost_gradient, at.L_gradient) + 2 * self.strengths * theta


class _OneSplitSVML(SVML):
    def _folds(
        self,
        features: np.ndarray,
        classes: np.ndarray,
        is_wild: np.ndarray,
        rng: np.random.RandomState,
    ) -> tuple[np.ndarray, list[Fold]]:
        rows, folds = super()._folds(features, classes, is_wild, rng)
        return rows, folds[:1]

    def _objective(self, loss: ValidationLoss, validation_weights: np.ndarray) -> PenalisedLoss:
        return PlainPenalty(loss, self.C, self.regularisation)


METRIC_LEARNERS: dict[str, Callable[[np.ndarray, np.ndarray, int], np.ndarray]] = {
    "Euclidean": lambda features, labels, seed: np.eye(features.shape[1]),
    "ITML": itml,
    "NCA": lambda features, labels, seed: (
        NeighborhoodComponentsAnalysis(init="identity").fit(features, labels).components_
    ),
    "LMNN": lambda features, labels, seed: lmnn(features, labels),
}


def two_step(
    dataset: str, features: np.ndarray, labels: np.ndarray, split: int, learner: str
) -> pd.DataFrame:
    """One job of a sweep: a metric, then k-NN and an SVM on top of it, on one split.

    The metric and the classifier's settings come from at most MAX_ROWS training rows, and the
    classifier is then trained on all of them. The Euclidean SVM is `euclidean_svm`'s job.
    """
    data = scaled_split(features, labels, split)
    sample, sample_labels = data.train[:MAX_ROWS], data.train_labels[:MAX_ROWS]  # already shuffled
    start = time.process_time()
    L = METRIC_LEARNERS[learner](sample, sample_labels, split)
    # Keep the total variance of standardised features, so that one grid of widths suits every L.
    L = L / np.sqrt((sample @ L.T).var(axis=0).mean())
    metric_seconds = time.process_time() - start
    mapped = data._replace(train=data.train @ L.T, test=data.test @ L.T)

    svm_search = grid_search(len(L), FOLDS, split).set_params(refit=False)
    knn_grid = {"n_neighbors": NEIGHBOURS}
    searches = {
        "k-NN": GridSearchCV(KNeighborsClassifier(), knn_grid, cv=svm_search.cv, refit=False)
    }
    if learner != "Euclidean":
        searches["SVM"] = svm_search
    rows = []
    for classifier, search in searches.items():
        start = time.process_time()
        best = search.fit(sample @ L.T, sample_labels).best_params_
        search_seconds = time.process_time() - start
        result = measure(search.estimator.set_params(**best), mapped)
        result["cpu_seconds"] += metric_seconds + search_seconds
        method, subsampled = f"{learner} + {classifier}", len(data.train) > MAX_ROWS
        rows.append(
            {"dataset": dataset, "split": split, "method": method, "subsampled": subsampled}
            | result
        )
    return pd.DataFrame(rows)


def halving_search(n_features: int, seed: int) -> HalvingGridSearchCV:
    """The 5-fold search's grid and folds, but most settings are dropped after a few rows."""
    full = grid_search(n_features, 5, seed)
    return HalvingGridSearchCV(
        SVC(), full.param_grid, cv=full.cv, return_train_score=False, random_state=seed
    )


CONTESTANTS: dict[str, Callable[[int, int], Any]] = {  # from the number of features and a seed
    "SVML full": lambda p, seed: SVML(random_state=seed),
    "SVML diagonal": lambda p, seed: SVML("diagonal", random_state=seed),
    "SVML spherical": lambda p, seed: SVML("spherical", random_state=seed),
    "SVML talk": lambda p, seed: talk_svml(seed),
    "SVML no steps": lambda p, seed: SVML(max_iter=0, random_state=seed),
    "SVM untuned": lambda p, seed: SVC(),
    "SVM halving": halving_search,
    "SVM 5-fold": lambda p, seed: grid_search(p, 5, seed),
    "boosted trees": lambda p, seed: HistGradientBoostingClassifier(random_state=seed),
}


def contest(
    dataset: str,
    features: np.ndarray,
    labels: np.ndarray,
    split: int,
    method: str,
    balanced: bool = False,
    max_rows: int | None = None,
) -> pd.DataFrame:
    """One job of a sweep: a method's test error and time on one split.

    With `balanced`, it is trained, tuned and judged with both classes counting alike.
    """
    data = scaled_split(features, labels, split, max_rows)
    model = CONTESTANTS[method](features.shape[1], split)
    if balanced and hasattr(model, "param_grid"):
        model.set_params(estimator__class_weight="balanced", scoring="balanced_accuracy")
    elif balanced:
        model.set_params(class_weight="balanced")
    # The halving search warns when its first, small samples lack the rare class.
    with warnings.catch_warnings(action="ignore" if method == "SVM halving" else None):
        seconds = fit_seconds(model, data.train, data.train_labels)
    score = balanced_accuracy_score if balanced else accuracy_score
    row = {
        "dataset": dataset,
        "split": split,
        "method": method,
        "training_rows": len(data.train),
        "error_percent": 100 * (1 - score(data.test_labels, model.predict(data.test))),
        "cpu_seconds": seconds,
    }
    return pd.DataFrame([row])
