"""The interface that every learner shares."""

from collections.abc import Iterator
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from simadapt.checks import require_whole
from simadapt.learners.inputs import check_rows, column_names, voted_rows
from simadapt.learners.measures import violated


class Learner(BaseEstimator):
    """Learns facet weights from constraints.

    A row of `X` is δ(s, b) - δ(s, a), one column per facet, and is satisfied when `row @ weights_`
    is positive. `y` is ignored, `sample_weight` holds vote counts, and `groups` each row's triplet.
    A subclass implements `_learn`.

    Attributes
    ----------
    weights_ : ndarray of shape (facets,)
    feature_names_in_ : ndarray of shape (facets,)
        Only after `fit` on a data frame with named columns. Later frames must have the same.
    """

    weights_: np.ndarray
    n_features_in_: int
    feature_names_in_: np.ndarray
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
        names = column_names(X)
        X, votes, labels = voted_rows(self._checked(X, fitted=False), sample_weight, groups)
        if not len(X):
            raise ValueError("Every sample_weight is 0, so there is nothing to learn from.")
        before = dict(vars(self))
        try:
            self.n_features_in_ = X.shape[-1]
            self.__dict__.pop("feature_names_in_", None)
            if names is not None:
                self.feature_names_in_ = names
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
        X, votes, labels = voted_rows(self._checked(X), sample_weight, groups)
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
        X, votes, _ = voted_rows(self._checked(X), sample_weight, None)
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

    def _checked(self, X: ArrayLike, *, fitted: bool = True) -> np.ndarray:
        """X as floats. If `fitted`, its columns must be those that `fit` saw."""
        rows = check_rows(X, self.n_features_in_ if fitted else None, choices=self._takes_choices)
        if fitted and hasattr(self, "feature_names_in_") and (names := column_names(X)) is not None:
            for k, (name, expected) in enumerate(zip(names, self.feature_names_in_, strict=True)):
                if name != expected:
                    raise ValueError(
                        f"Column {k} of X is {name!r}, but the learner was fitted on {expected!r}."
                    )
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
