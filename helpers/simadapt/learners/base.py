"""The interface that every learner shares. Input is validated here, once."""

from collections.abc import Iterator
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from simadapt.checks import require_whole
from simadapt.learners.measures import violated

LARGEST_COPY = 2**28  # bytes; a larger X is kept by reference, so do not change it after `fit`


class Learner(BaseEstimator):
    """Learns facet weights from constraints.

    A row of `X` is δ(s, b) - δ(s, a), one column per facet, and is satisfied when `row @ weights_`
    is positive. `y` is ignored, `sample_weight` holds vote counts, and `groups` each row's triplet.
    A subclass implements `_learn`.

    Attributes
    ----------
    weights_ : ndarray of shape (facets,)
    """

    weights_: np.ndarray
    n_features_in_: int
    _takes_choices = False  # whether X may be answers x rivals x facets
    _X: np.ndarray
    _votes: np.ndarray
    _groups: np.ndarray

    def _learn(self, X: np.ndarray, votes: np.ndarray, new: int) -> np.ndarray:
        """The weights for all rows so far, of which the last `new` have just arrived.

        `self.weights_` holds the previous weights. `new == len(X)` means a fresh start.
        """
        raise NotImplementedError

    def fit(
        self,
        X: ArrayLike,
        y: None = None,
        *,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn from these constraints alone, starting from uniform weights."""
        X, votes, labels = self._validate(X, sample_weight, groups)
        if not len(X):
            raise ValueError("Every sample_weight is 0, so there is nothing to learn from.")
        before = dict(vars(self))
        try:
            self.n_features_in_ = X.shape[-1]
            self.weights_ = np.ones(X.shape[-1])
            return self._update(X, votes, labels, len(X))
        except BaseException:
            self.__dict__ = before  # a failed fit leaves the learner as it was
            raise

    def partial_fit(
        self,
        X: ArrayLike,
        y: None = None,
        *,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Add constraints to those already seen: one step of the paper's protocol.

        If the step raises an error, the new rows are not kept.
        """
        if not hasattr(self, "weights_"):
            return self.fit(X, sample_weight=sample_weight, groups=groups)
        X, votes, labels = self._validate(X, sample_weight, groups, self.n_features_in_)
        if X.shape[1:] != self._X.shape[1:]:
            raise ValueError(f"Rows of shape {X.shape[1:]} cannot join {self._X.shape[1:]}.")
        if not len(X):
            return self
        old = (self._X, self._votes, self._groups)
        joined = [np.concatenate(pair) for pair in zip(old, (X, votes, labels), strict=True)]
        return self._update(joined[0], joined[1], joined[2], len(X))

    def score(
        self, X: ArrayLike, y: None = None, *, sample_weight: ArrayLike | None = None
    ) -> float:
        """The share of rows that the weights satisfy."""
        check_is_fitted(self)
        X, votes, _ = self._validate(X, sample_weight, None, self.n_features_in_)
        if not len(X):
            raise ValueError("Every sample_weight is 0, so there is nothing to score.")
        wrong = violated(X, self.weights_).reshape(len(X), -1).any(axis=1)
        return float(np.average(~wrong, weights=votes))

    def bootstrap_weights(self, resamples: int = 200, random_state: int = 0) -> np.ndarray:
        """A resamples x facets array: the weights refitted on resamples of whole `groups`.

        Rows that came without a group are resampled one by one.
        """
        check_is_fitted(self)
        require_whole("resamples", resamples)
        draws = _resample_groups(self._groups, resamples, np.random.default_rng(random_state))
        fits = (clone(self).fit(self._X, sample_weight=self._votes * times) for times in draws)
        return np.array([fit.weights_ for fit in fits])

    def weight_intervals(
        self, resamples: int = 200, level: float = 0.95, random_state: int = 0
    ) -> np.ndarray:
        """A facets x 2 array: percentile intervals from `bootstrap_weights`."""
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1; got {level!r}.")
        weights = self.bootstrap_weights(resamples, random_state)
        return np.quantile(weights, [(1 - level) / 2, (1 + level) / 2], axis=0).T

    def _update(self, X: np.ndarray, votes: np.ndarray, groups: np.ndarray, new: int) -> Self:
        self.weights_ = self._learn(X, votes, new)
        self._X, self._votes, self._groups = X, votes, groups
        return self

    def _validate(
        self,
        X: ArrayLike,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None,
        facets: int | None = None,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows that have votes, their votes, and their groups."""
        X = check_rows(X, facets, choices=self._takes_choices)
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


def to_valid(weights: np.ndarray) -> np.ndarray:
    """Clip at 0 and scale to sum to the number of facets. With nothing positive: uniform."""
    clipped = np.maximum(weights, 0.0)
    total = clipped.sum()
    return clipped * (len(weights) / total) if total > 0 else np.ones(len(weights))


def _resample_groups(
    groups: np.ndarray, resamples: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """For each resample, how many times each row's group was drawn."""
    codes = pd.factorize(groups)[0]
    alone = codes < 0
    codes[alone] = codes.max() + 1 + np.arange(alone.sum())
    count = codes.max() + 1
    for _ in range(resamples):
        yield np.bincount(rng.integers(count, size=count), minlength=count)[codes]
