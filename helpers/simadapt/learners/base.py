"""The interface that every learner shares."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from simadapt.learners.measures import violated

LARGEST_COPY = 2**28  # bytes; a larger X is kept by reference, so do not change it after `fit`
USE_A_STUDY = (
    "A learner's row holds one difference of distances per facet. For triplets of items, make a "
    "Study(items, triplets) and call Similarity.fit(study)."
)
FEWEST_TO_DOUBT = 10  # rows; fewer could look like item numbers by chance


class NothingLearned(UserWarning):
    """A fit ended with weights that satisfy none of its constraints."""


class Learner(BaseEstimator):
    """Learns facet weights from constraints.

    A row of `X` is δ(s, b) - δ(s, a), one column per facet, and is satisfied when `row @ weights_`
    is positive. A subclass implements `_learn`, and may change the class attributes that state its
    traits.

    Attributes
    ----------
    weights_ : ndarray of shape (facets,)
    feature_names_in_ : ndarray of shape (facets,)
        Only after `fit` on a data frame with named columns. Later frames must have the same.

    Examples
    --------
    >>> class NetAgreement(Learner):
    ...     def _learn(self, X, votes, new):
    ...         return to_valid(votes @ X)
    >>> NetAgreement().fit([[2.0, 1.0], [1.0, 0.0]]).weights_
    array([1.5, 0.5])
    """

    accepts_contradictions: ClassVar[bool] = True
    counts_votes: ClassVar[bool] = True  # the paper's learners are compared without votes
    ignores_order: ClassVar[bool] = False  # one `fit` stands for any series of `partial_fit`
    models_answers: ClassVar[bool] = False  # X may be answers x rivals x facets
    relative_cost: ClassVar[float] = 1  # of a fit, against the logistic learner's

    weights_: np.ndarray
    n_features_in_: int
    feature_names_in_: np.ndarray
    _last_params: dict[str, Any] | None = None
    _last_weights: np.ndarray | None
    _X: np.ndarray
    _votes: np.ndarray
    _groups: np.ndarray

    def _learn(self, X: np.ndarray, votes: np.ndarray, new: int) -> np.ndarray:
        """The weights for all rows so far, of which the last `new` have just arrived.

        `self.weights_` holds the previous weights. `new == len(X)` means that nothing else
        from earlier steps may be used: there were none, or the parameters have changed since.
        """
        raise NotImplementedError

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn from these constraints alone, starting from uniform weights.

        Parameters
        ----------
        X : array of shape (constraints, facets)
        y : array of shape (constraints,), optional
            Each row's direction, as two labels such as -1 and +1: the lower reverses its row.
        sample_weight : array of shape (constraints,), optional
            Vote counts.
        groups : array of shape (constraints,), optional
            Each row's triplet, for `Logistic.weight_intervals`.

        Returns
        -------
        self
        """
        self._fit_rows(X, y, sample_weight, groups)
        if not (self._X @ self.weights_ > 0).any():
            warnings.warn(
                f"These weights satisfy no row of {len(self._X):,}, so nothing was learned. A row "
                "must be the farther pair's distances minus the closer pair's.",
                NothingLearned,
                stacklevel=2,
            )
        return self

    def _fit_rows(self, X: ArrayLike, y: Any, sample_weight: Any, groups: Any) -> Self:
        names = column_names(X)
        rows = self._checked(X, fitted=False)
        doubt_rows(rows)
        X, votes, labels = voted_rows(directed(rows, y), sample_weight, groups)
        if not len(X):
            raise ValueError("Every sample_weight is 0, so there is nothing to learn from.")
        with self._undone_on_failure():
            self._start_afresh(X.shape[-1])
            if names is not None:
                self.feature_names_in_ = names
            return self._update(X, votes, labels, len(X))

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Add constraints to those already seen: one step of the paper's protocol.

        The arguments are those of `fit`. If the step raises an error, the new rows are not kept.
        """
        if not hasattr(self, "weights_"):
            return self._fit_rows(X, y, sample_weight, groups)
        self._require_rows()
        X, votes, labels = voted_rows(directed(self._checked(X), y), sample_weight, groups)
        if X.shape[1:] != self._X.shape[1:]:
            raise ValueError(f"Rows of shape {X.shape[1:]} cannot join {self._X.shape[1:]}.")
        if not len(X):
            return self
        old = (self._X, self._votes, self._groups)
        joined = [np.concatenate(pair) for pair in zip(old, (X, votes, labels), strict=True)]
        new = len(joined[0]) if self._params_changed() else len(X)
        with self._undone_on_failure():
            return self._update(joined[0], joined[1], joined[2], new)

    def score(
        self, X: ArrayLike, y: ArrayLike | None = None, *, sample_weight: ArrayLike | None = None
    ) -> float:
        """The share of rows that the weights satisfy."""
        check_is_fitted(self)
        X, votes, _ = voted_rows(directed(self._checked(X), y), sample_weight, None)
        if not len(X):
            raise ValueError("Every sample_weight is 0, so there is nothing to score.")
        wrong = violated(X, self.weights_).reshape(len(X), -1).any(axis=1)
        return float(np.average(~wrong, weights=votes))

    def _start_afresh(self, facets: int) -> None:
        for earlier in ("feature_names_in_", "_X", "_votes", "_groups"):
            self.__dict__.pop(earlier, None)
        self.n_features_in_, self.weights_ = facets, np.ones(facets)

    def _require_rows(self) -> None:
        if not hasattr(self, "_X"):
            raise ValueError(
                "This learner was fitted on rankings or ratings, and keeps no rows. "
                "simadapt.analysis.weight_table(study) gives their intervals."
            )

    def _update(self, X: np.ndarray, votes: np.ndarray, groups: np.ndarray, new: int) -> Self:
        self._X, self._votes, self._groups = X, votes, groups
        self._last_params, self._last_weights = self.get_params(), self.weights_
        weights = np.array(self._learn(X, votes, new), dtype=float)
        if weights.shape != X.shape[-1:] or not np.isfinite(weights).all():
            raise ValueError(
                f"{type(self).__name__} must learn a finite weight for each of {X.shape[-1]} "
                f"facets; it gave {np.array2string(weights, threshold=8)}."
            )
        self.weights_ = weights
        return self

    @contextmanager
    def _undone_on_failure(self) -> Iterator[None]:
        """A failed step changes nothing, unless Ctrl-C ended it and `_learn` kept its best."""
        before = dict(vars(self))
        self._last_weights = None
        try:
            yield
        except BaseException as error:
            kept_best = self._last_weights is not None and self.weights_ is not self._last_weights
            if not (kept_best and isinstance(error, KeyboardInterrupt)):
                self.__dict__ = before
            raise

    def _params_changed(self) -> bool:
        last, now = self._last_params, self.get_params()
        if last is None or last.keys() != now.keys():
            return True
        return not all(now[key] is last[key] or np.array_equal(now[key], last[key]) for key in now)

    def _checked(self, X: ArrayLike, *, fitted: bool = True) -> np.ndarray:
        """X as floats. If `fitted`, its columns must be those that `fit` saw."""
        rows = check_rows(X, self.n_features_in_ if fitted else None, choices=self.models_answers)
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


def column_names(X: ArrayLike) -> np.ndarray | None:
    """A data frame's columns, if all are text: scikit-learn's rule for feature names."""
    columns = list(getattr(X, "columns", ()))
    named = columns and all(isinstance(column, str) for column in columns)
    return np.array(columns, dtype=object) if named else None


def directed(X: np.ndarray, y: ArrayLike | None) -> np.ndarray:
    """X with every row pointing the way that was judged: the lower of two labels reverses a row."""
    if y is None:
        return X
    labels = np.ravel(y)
    values = set(labels.tolist())
    if len(values) == 1:
        return X
    if len(values) > 2 or len(labels) != len(X) or X.size != len(X) * X.shape[-1]:
        warnings.warn(
            "y is ignored. To give each constraint's direction it needs one label per row of a "
            "two-dimensional X, from two values such as -1 and +1. Votes go in sample_weight.",
            stacklevel=4,
        )
        return X
    signs = np.where(labels == max(values), 1.0, -1.0)
    return X * signs.reshape(-1, *[1] * (X.ndim - 1))


def doubt_rows(X: np.ndarray) -> None:
    """Warn of triplets as other libraries take them, which would yield meaningless weights."""
    if X.ndim == 3 and X.shape[1] > 2:
        warnings.warn(f"X looks like triplets of points. {USE_A_STUDY}", stacklevel=4)
    narrow = X.shape[1:] in ((3,), (4,)) and len(X) >= FEWEST_TO_DOUBT
    if narrow and X.min() >= 0 and X.max() >= 2 and not (X % 1).any():
        warnings.warn(f"X looks like item numbers. {USE_A_STUDY}", stacklevel=4)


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
        raise ValueError(f"X must be constraints x facets; got shape {rows.shape}. {USE_A_STUDY}")
    if facets not in (None, rows.shape[-1]):
        raise ValueError(f"X has {rows.shape[-1]} facets, but the learner was fitted on {facets}.")
    if not np.isfinite(rows).all():
        row, *_, facet = np.argwhere(~np.isfinite(rows))[0]
        raise ValueError(f"X has NaN or infinity in row {row}, facet {facet}.")
    return rows
