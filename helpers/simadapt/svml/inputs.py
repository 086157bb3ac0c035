"""What SVML makes of its inputs: weights, groups, outliers, folds, and the memory they need."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import psutil
from sklearn.model_selection import check_cv
from sklearn.utils.class_weight import compute_class_weight

from simadapt.checks import check_number
from simadapt.svml.objective import Fold

LARGEST_WEIGHT = 1e6  # beyond it, K + I/C loses its I/C to rounding
OUTLIER_SHARE = 0.02  # the most rows that can be outliers; any more are a part of the population
FEWEST_ROWS = 10  # to tell an outlier from the others
IN_ONE_GROUP = 25.0  # an outlier outweighs all nearer rows this many times in some group,
IN_THE_MEAN = 0.2  # or holds this share of the squared deviations, on average over the groups
GB = 1e9

Splits = list[tuple[np.ndarray, np.ndarray]]


@contextmanager
def naming_the_column(X: Any) -> Iterator[None]:
    """If scikit-learn refuses X for its text or its gaps, say which column holds them."""
    try:
        yield
    except (TypeError, ValueError) as error:
        is_table = isinstance(X, pd.DataFrame | np.ndarray | list) and np.ndim(X) == 2
        for name, column in pd.DataFrame(X if is_table else None).items():
            if fault := _fault(column):
                raise ValueError(f"Column {name!r} of X holds {fault}") from error
        raise


def row_weights(class_weight: Any, names: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each row's weight. `classes` gives each row's place in `names`."""
    if isinstance(class_weight, Mapping):
        for name, weight in class_weight.items():
            check_number(f"class_weight[{name!r}]", weight, 0, LARGEST_WEIGHT, strict=True)
        class_weight = dict(class_weight)
    elif class_weight is not None and not (
        isinstance(class_weight, str) and class_weight == "balanced"
    ):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict; got {class_weight!r}.")
    return compute_class_weight(class_weight, classes=names, y=names[classes])[classes]


def column_groups(
    metric: str, feature_groups: Any, n_features: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each column, the number of the scale that it takes; and the groups' labels."""
    if metric == "spherical":
        return np.zeros(n_features, dtype=int), np.zeros(1)
    if metric != "grouped":
        return np.arange(n_features), np.empty(0)
    if np.shape(feature_groups) != (n_features,):
        raise ValueError(f"feature_groups needs one label for each of the {n_features} columns.")
    groups, labels = pd.factorize(pd.Series(list(feature_groups)))
    if groups.min() < 0:
        raise ValueError("feature_groups has a missing label.")
    return groups, np.asarray(labels)


def _fault(column: pd.Series) -> str | None:
    if column.dtype.kind in "mM":
        return "dates or durations. Turn them into numbers, such as days."
    values = column.to_numpy(dtype=object)
    numbers = pd.to_numeric(values, errors="coerce")
    is_text = pd.isna(numbers) & np.array([isinstance(value, str) for value in values], dtype=bool)
    if is_text.any():
        row = is_text.argmax()
        return f"text, {values[row][:30]!r} in row {row}. Encode categories with OneHotEncoder."
    if (is_missing := pd.isna(values)).any():
        return f"NaN, first in row {is_missing.argmax()}. Fill such gaps with SimpleImputer."
    if (is_infinite := np.isinf(numbers)).any():
        return f"infinity, first in row {is_infinite.argmax()}."
    return None


def find_outliers(features: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """True for each row that would decide the spread almost alone.

    Such a row would shrink the differences between the others to nothing. A robust scale such as
    the interquartile range would not do: it is 0 for a rare category, and changes every start.
    `groups` numbers the columns, and those with one number share one scale of the metric.
    """
    n_rows = len(features)
    is_outlier = np.zeros(n_rows, dtype=bool)
    if n_rows < FEWEST_ROWS:
        return is_outlier
    most = max(1, int(OUTLIER_SHARE * n_rows))
    largest, shares, n_varying = np.zeros(n_rows), np.zeros(n_rows), 0
    for group in np.unique(groups):
        deviations = _squared_deviations(features[:, groups == group])
        rows, ratios = _dominance(deviations, most)
        largest[rows] = np.maximum(largest[rows], ratios)
        shares[rows] += 1 - 1 / (1 + ratios)
        n_varying += bool(deviations.any())
    # In a short table, any row holds a large share.
    share_limit = max(IN_THE_MEAN, FEWEST_ROWS / n_rows) * max(n_varying, 1)
    extremity = np.maximum(largest / IN_ONE_GROUP, shares / share_limit)
    most_extreme = np.argsort(extremity)[-most:]
    is_outlier[most_extreme] = extremity[most_extreme] > 1
    return is_outlier


def moments(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and variance. A column that varies by rounding alone is constant."""
    with np.errstate(over="ignore", invalid="ignore"):
        mean, variances = features.mean(axis=0, dtype=float), features.var(axis=0, dtype=float)
    _require_finite(variances)
    is_constant = np.ptp(features, axis=0) <= 4 * np.finfo(features.dtype).eps * np.abs(mean)
    return mean, np.where(is_constant, 0, variances)


def _squared_deviations(columns: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore", invalid="ignore"):
        offsets = columns - np.median(columns, axis=0)
        deviations = np.einsum("ij,ij->i", offsets, offsets, dtype=float)
        _require_finite(deviations.sum())
    return deviations


def _dominance(deviations: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The `count` farthest rows, and how many times each outweighs all nearer rows together."""
    order = np.argsort(deviations)
    farthest, nearer = order[-count:], np.cumsum(deviations[order])[-count - 1 : -1]
    # The nearest value that differs from the median may be a rare category, and is no outlier.
    nearest = deviations.min(where=deviations > 0, initial=np.inf)
    can_compare = deviations[farthest] > nearest
    ratios = np.zeros(count)
    with np.errstate(over="ignore"):
        np.divide(deviations[farthest], nearer, out=ratios, where=can_compare)
    # Beyond an outlier all rows are outliers, or two would hide each other.
    return farthest, np.maximum.accumulate(ratios)


def _require_finite(squares: np.ndarray) -> None:
    if not np.isfinite(squares).all():
        raise ValueError("X has values too large to square. Rescale its columns.")


def make_folds(
    cv: Any,
    features: np.ndarray,
    classes: np.ndarray,
    max_samples: int | None,
    stopping_share: float | None,
    rng: np.random.RandomState,
    is_outlier: np.ndarray,
) -> tuple[np.ndarray, list[Fold]]:
    """The rows in use, and the folds as indices into those rows. Outliers are not used."""
    if isinstance(cv, Integral):
        # Rows go to the folds in turn. Unlike StratifiedKFold, this takes a class of any size.
        sample = _stratified_sample(classes, max_samples, rng)
        fold_of = np.arange(len(sample)) % int(cv)
        splits = [(sample[fold_of != k], sample[fold_of == k]) for k in np.unique(fold_of)]
    else:
        splits = _checked(check_cv(cv).split(features, classes), len(classes))
    # Outliers leave after the split, so that the other rows keep their folds.
    splits = [(_without(train, is_outlier), _without(held, is_outlier)) for train, held in splits]
    rows = np.unique(np.concatenate([part for split in splits for part in split]))

    is_stopping = np.zeros(len(classes), dtype=bool)
    if stopping_share:
        held_out = np.unique(np.concatenate([validation for _, validation in splits]))
        if len(held_out) < 2:
            raise ValueError("early_stopping needs at least 2 validation rows.")
        count = max(1, int(stopping_share * len(held_out)))
        is_stopping[rng.choice(held_out, count, replace=False)] = True
    parts = [(train, held[~is_stopping[held]], held[is_stopping[held]]) for train, held in splits]
    return rows, [Fold(*(np.searchsorted(rows, np.sort(p)) for p in fold)) for fold in parts]


def _stratified_sample(
    classes: np.ndarray, size: int | None, rng: np.random.RandomState
) -> np.ndarray:
    """About `size` rows, class after class and shuffled within each. No class drops below two."""
    share = 1 if size is None else size / len(classes)
    members = (rng.permutation(np.flatnonzero(classes == label)) for label in np.unique(classes))
    return np.concatenate([rows[: max(2, round(share * len(rows)))] for rows in members])


def _without(part: np.ndarray, is_outlier: np.ndarray) -> np.ndarray:
    """The part without its outliers, unless that would leave it empty."""
    return part if is_outlier[part].all() else part[~is_outlier[part]]


def _checked(given: Any, n_rows: int) -> Splits:
    splits = [(np.asarray(train), np.asarray(validation)) for train, validation in given]
    if not splits:
        raise ValueError("cv gave no splits. A generator is spent after one fit: pass a list.")
    for split in splits:
        for part in split:
            is_indices = part.ndim == 1 and part.size > 0 and part.dtype.kind in "iu"
            if not is_indices or part.min() < 0 or part.max() >= n_rows:
                raise ValueError(
                    "cv must give (train, validation) pairs of row indices, "
                    f"neither empty, from 0 to {n_rows - 1}."
                )
        if len(np.unique(np.concatenate(split))) < sum(map(len, split)):
            raise ValueError("A split of cv names a row twice, or both trains and validates on it.")
    return splits


def require_memory(numbers: float, limit_gb: float | None, purpose: str, remedy: str) -> None:
    """Raise a ValueError unless that many float64 numbers fit."""
    needed, limit = 8 * numbers / GB, limit_gb or psutil.virtual_memory().available / GB
    if needed > limit:
        size = f"{limit:.3g} GB"
        allowed = f"max_memory_gb allows {size}" if limit_gb else f"{size} is available"
        raise ValueError(f"{purpose} needs up to {needed:.3g} GB of memory; {allowed}. {remedy}")
