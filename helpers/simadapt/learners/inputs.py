"""A learner's input as arrays, or an error that says what is wrong with it."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

LARGEST_COPY = 2**28  # bytes; a larger X is kept by reference, so do not change it after `fit`


def column_names(X: ArrayLike) -> np.ndarray | None:
    """A data frame's columns, if all are text: scikit-learn's rule for feature names."""
    columns = list(getattr(X, "columns", ()))
    named = columns and all(isinstance(column, str) for column in columns)
    return np.array(columns, dtype=object) if named else None


def voted_rows(
    X: np.ndarray, sample_weight: ArrayLike | None, groups: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that have votes, their votes, and their groups."""
    votes = np.ones(len(X)) if sample_weight is None else np.asarray(sample_weight, float)
    labels = np.full(len(X), None) if groups is None else np.asarray(groups, dtype=object)
    for name, column in (("sample_weight", votes), ("groups", labels)):
        if column.shape != (len(X),):
            raise ValueError(f"{name} has shape {column.shape}, but X has {len(X)} rows.")
    if not (np.isfinite(votes) & (votes >= 0)).all():
        raise ValueError("sample_weight must be finite and not negative.")
    voted = votes > 0
    if X.nbytes > LARGEST_COPY and voted.all():
        return X, votes, labels
    return X[voted], votes[voted], labels[voted]


def check_rows(X: ArrayLike, facets: int | None = None, *, choices: bool = False) -> np.ndarray:
    """X as an array of floats, or an error that says what is wrong with it."""
    try:
        rows = np.ascontiguousarray(X.toarray() if sparse.issparse(X) else X, dtype=float)  # type: ignore[union-attr]
    except (TypeError, ValueError) as error:
        raise ValueError(f"X must hold numbers only: {error}") from None
    if rows.size == 0:
        raise ValueError(f"X is empty (shape {rows.shape}): it needs a constraint and a facet.")
    if rows.ndim not in ((2, 3) if choices else (2,)):
        raise ValueError(f"X must be constraints x facets; got shape {rows.shape}.")
    if facets not in (None, rows.shape[-1]):
        raise ValueError(f"X has {rows.shape[-1]} facets, but the learner was fitted on {facets}.")
    if not np.isfinite(rows).all():
        row, *_, facet = np.argwhere(~np.isfinite(rows))[0]
        raise ValueError(f"X has NaN or infinity in row {row}, facet {facet}.")
    return rows
