"""What SVML makes of its inputs: the rows, their weights, and the columns' groups and spread."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.class_weight import compute_class_weight

from simadapt.checks import check_number

LARGEST_WEIGHT = 1e6  # beyond it, K + I/C loses its I/C to rounding
WILD_SHARE = 0.02  # the most rows that can be wild; any more are a part of the population
FEWEST_ROWS = 10  # to tell a wild row from the others
IN_ONE_GROUP = 25.0  # wild, if it outweighs all nearer rows this many times in any one group
IN_THE_MEAN = 0.2  # or holds this share of the squared deviations, on average over the groups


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


def find_wild_rows(features: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """True for each row that would decide the spread almost alone.

    Such a row would shrink the differences between the others to nothing. A robust scale such as
    the interquartile range would not do: it is 0 for a rare category, and changes every start.
    `groups` numbers the columns, and those with one number share one scale of the metric.
    """
    n_rows = len(features)
    is_wild = np.zeros(n_rows, dtype=bool)
    if n_rows < FEWEST_ROWS:
        return is_wild
    most = max(1, int(WILD_SHARE * n_rows))
    largest, shares, n_varying = np.zeros(n_rows), np.zeros(n_rows), 0
    for group in np.unique(groups):
        deviations = _squared_deviations(features[:, groups == group])
        rows, ratios = _dominance(deviations, most)
        largest[rows] = np.maximum(largest[rows], ratios)
        shares[rows] += 1 - 1 / (1 + ratios)
        n_varying += bool(deviations.any())
    # In a short table, any row holds a large share.
    share_limit = max(IN_THE_MEAN, FEWEST_ROWS / n_rows) * max(n_varying, 1)
    wildness = np.maximum(largest / IN_ONE_GROUP, shares / share_limit)
    wildest = np.argsort(wildness)[-most:]
    is_wild[wildest] = wildness[wildest] > 1
    return is_wild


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
    # The nearest value that differs from the median may be a rare category, and is never wild.
    nearest = deviations.min(where=deviations > 0, initial=np.inf)
    can_compare = deviations[farthest] > nearest
    ratios = np.zeros(count)
    with np.errstate(over="ignore"):
        np.divide(deviations[farthest], nearer, out=ratios, where=can_compare)
    # Beyond a wild row all are wild, or two would hide each other.
    return farthest, np.maximum.accumulate(ratios)


def _require_finite(squares: np.ndarray) -> None:
    if not np.isfinite(squares).all():
        raise ValueError("X has values too large to square. Rescale its columns.")
