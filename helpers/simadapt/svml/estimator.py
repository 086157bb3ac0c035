"""The scikit-learn estimator for Support Vector Metric Learning."""

from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils import check_random_state, gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from simadapt.checks import check_number, require_choice
from simadapt.svml import inputs, objective, svm
from simadapt.svml.objective import Descent, Fold, Metric, PenalisedLoss, ValidationLoss

METRICS = ("full", "diagonal", "spherical", "grouped")
FLOATS = (np.float64, np.float32)
PREDICTION_ROWS = 4096


@dataclass(repr=False, eq=False)
class SVML(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator):
    """Support Vector Metric Learning: an RBF SVM that learns its own metric and cost.

    The kernel is k(z, z') = exp(-|L(z - z')|²), and the SVM has the squared hinge loss. L and the
    cost C descend a smoothed validation error, with the gradient taken through the SVM's solution.
    Then the SVM is trained once more, on all rows. With more than two classes, one SVM per class
    stands against the rest, and all share L and C. Notebook 13 has the derivation.

    Parameters
    ----------
    metric : {"full", "diagonal", "spherical", "grouped"}
        L is any matrix, one scale per column, one scale for all, or one scale per group of
        columns. The start gives every column (or group) an equal share of the distance, so
        "full" and "diagonal" need no standardising. Within a group, units matter.
    rank : int, optional
        With "full" only: the number of rows of L. The descent starts from the leading
        directions of a square L, which is learned first.
    feature_groups : array-like of shape (n_features,), optional
        With "grouped" only: each column's group label. The groups' squared distances are
        computed once, so a step costs the same for any number of columns.
    C : float
        The cost that the descent starts from. The learned one is within a factor of 10,000.
    regularisation : float
        How firmly the shape of L is held to its start. The penalty's strength λ is this number
        divided by the number of validation rows, so more data earns more freedom.
    steepness : float
        β in the loss σ(-β y h). A larger one is closer to counting errors, and rougher.
    cv : int, splitter, or list of (train, validation) index pairs
        The splits that the loss is averaged over. A number gives that many shuffled, stratified
        folds. A splitter or a list is used exactly as given; rows that it does not name join
        only for the final SVM.
    max_samples : int or None
        When `cv` is a number, L and C are learned on a stratified sample of about this many rows.
    optimizer : {"lbfgs", "cg"}
        L-BFGS or conjugate gradient.
    max_iter : int
        The most steps. With 0, the result is a plain SVM at the starting metric and `C`.
    tol : float
        Stop when two steps together lower the objective by less than this share of it.
    early_stopping : float or None
        The share of validation rows to withhold from the loss and use only for stopping. The step
        that does best on them is kept.
    n_iter_no_change : int
        With `early_stopping`, stop after this many steps without a new best.
    class_weight : dict, "balanced" or None
        A positive factor for each class, 1 where none is given. It multiplies a row's cost in the
        SVM and its part in the validation loss. "balanced" gives every class the same total.
    landmarks : int, optional
        Build the final SVM from this many randomly drawn rows, and train it on all. Time and
        memory are then linear in the rows. By default the SVM is exact, and takes up to 16 n²
        bytes for n rows. L and C are the same either way.
    max_memory_gb : float, optional
        Refuse a fit that may need more; by default, more than the machine has free. A container
        or a batch system may allow less.
    random_state : int, RandomState or None
        Decides the folds, the sample, the stopping rows and the landmarks.

    Attributes
    ----------
    components_ : array of shape (rank or n_features, n_features)
        L, in the units of the input.
    metric_ : array of shape (n_features, n_features)
        M = LᵀL.
    groups_, scales_ : arrays of shape (n_groups,)
        With "grouped" only: the labels in order of first appearance, and each group's entry of
        L. The kernel is exp(-Σ_t scales_[t]² |z^(t) - z'^(t)|²), so σ_t = 1 / scales_[t].
    C_ : float
        The learned cost.
    history_ : DataFrame
        One row for the start and one per step: the `objective`, its validation `loss`, the
        validation `error`, the `stopping_loss`, `C`, the `evaluations` of the loss so far, and
        whether the step is the one `kept`.
    n_iter_ : int
        The number of steps taken.
    support_ : array of shape (n_support,)
        The training rows that are support vectors; with `landmarks`, the landmarks.
    dual_coef_ : array of shape (1 or n_classes, n_support)
        Their coefficients in h: α∘y for the exact SVM. With two classes, y = +1 for `classes_[1]`.
    intercept_ : array of shape (1 or n_classes,)
        The offset b_0.
    wild_rows_ : array of indices
        Outliers: training rows so far out that they would have decided the starting metric
        almost alone. They have no say in L and C, and join only for the final SVM.
    classes_, n_features_in_, feature_names_in_
        As in scikit-learn.

    References
    ----------
    Xu, Weinberger and Chapelle, "Distance Metric Learning for Kernel Machines", arXiv 1208.3422.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> features, labels = load_wine(return_X_y=True)
    >>> SVML(rank=2, random_state=0).fit(features, labels).transform(features).shape
    (178, 2)
    """

    metric: str = "full"
    _: KW_ONLY
    rank: int | None = None
    feature_groups: ArrayLike | None = None
    C: float = 3.0
    regularisation: float = 4.0
    steepness: float = 10.0
    cv: Any = 3
    max_samples: int | None = 2000
    optimizer: str = "lbfgs"
    max_iter: int = 30
    tol: float = 0.01
    early_stopping: float | None = None
    n_iter_no_change: int = 5
    class_weight: Any = None
    landmarks: int | None = None
    max_memory_gb: float | None = None
    random_state: Any = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> "SVML":
        """Learn L and C from the rows X and their labels y, then train the SVM on all rows."""
        self._check_parameters()
        with inputs.naming_the_column(X):
            features, labels = validate_data(self, X, y, dtype=FLOATS)
        check_classification_targets(labels)
        names, classes = np.unique(labels, return_inverse=True)
        if len(names) < 2:
            raise ValueError(f"SVML needs at least two classes; y has one class, {names[0]}.")
        positives = [1] if len(names) == 2 else range(len(names))
        signs = np.array([np.where(classes == positive, 1.0, -1.0) for positive in positives])
        weights = inputs.row_weights(self.class_weight, names, classes)
        n_features = self.n_features_in_
        if self.rank is not None and self.rank > n_features:
            raise ValueError(f"rank is {self.rank}, but X has only n_features = {n_features}.")
        groups, group_labels = inputs.column_groups(self.metric, self.feature_groups, n_features)

        rng = check_random_state(self.random_state)
        is_outlier = inputs.find_outliers(features, groups)
        rows, folds = inputs.make_folds(
            self.cv, features, classes, self.max_samples, self.early_stopping, rng, is_outlier
        )
        self._check_memory(len(features), len(rows), len(group_labels))
        mean, variances = inputs.moments(features[~is_outlier] if is_outlier.any() else features)
        centred = features - mean
        L, C, history = self._learn_metric(
            centred[rows], variances, groups, signs[:, rows], weights[rows], folds
        )
        mapping = L if self.metric == "full" else np.abs(L)[groups]
        mapped = _apply(mapping, centred)
        if self.landmarks is None:
            fitted = svm.exact_svms(mapped, signs, C, weights, rows[folds[0].train])
        else:
            fitted = svm.landmark_svms(mapped, signs, C * weights, self.landmarks, is_outlier, rng)

        self._mean, self._L, self.classes_, self.C_ = mean, mapping, names, C
        self.history_, self.n_iter_ = history, len(history) - 1
        self.wild_rows_, self._n_features_out = np.flatnonzero(is_outlier), len(mapping)
        if self.metric == "grouped":
            self.groups_, self.scales_ = group_labels, np.abs(L)
        self.support_, self.dual_coef_, self.intercept_ = fitted
        self._mapped_support = mapped[self.support_]
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """h(z) for each row: one column per class, or a vector that is positive for classes_[1]."""
        features = self._checked_features(X)
        # Rows that come in float32 are compared in float32, at twice the speed.
        support = self._mapped_support.astype(features.dtype, copy=False)
        decisions = np.empty((len(features), len(self.intercept_)))
        for chunk in gen_batches(len(features), PREDICTION_ROWS):
            mapped = _apply(self._L, features[chunk] - self._mean)
            mapped = mapped.astype(features.dtype, copy=False)
            decisions[chunk] = (
                svm.kernel_times(mapped, support, self.dual_coef_.T) + self.intercept_
            )
        return decisions[:, 0] if len(self.classes_) == 2 else decisions

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class of each row."""
        decisions = self.decision_function(X)
        winners = (decisions > 0).astype(int) if decisions.ndim == 1 else decisions.argmax(axis=1)
        return self.classes_[winners]

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Lz for each row z. Euclidean distances between the results are the learned distances."""
        features = self._checked_features(X)
        return _apply(self._L, features)

    @property
    def components_(self) -> np.ndarray:
        check_is_fitted(self)
        return self._L if self._L.ndim == 2 else np.diag(self._L)

    @property
    def metric_(self) -> np.ndarray:
        check_is_fitted(self)
        return self._L.T @ self._L if self._L.ndim == 2 else np.diag(self._L**2)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "dual_coef_")

    def _checked_features(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        with inputs.naming_the_column(X):
            return validate_data(self, X, dtype=FLOATS, reset=False)

    def _objective(self, loss: ValidationLoss, validation_weights: np.ndarray) -> PenalisedLoss:
        # Rows of unequal weight are worth fewer rows of evidence: Kish's effective sample size.
        n_validation = validation_weights.sum() ** 2 / np.sum(validation_weights**2)
        return PenalisedLoss(loss, self.C, self.regularisation / n_validation)

    def _learn_metric(
        self,
        rows: np.ndarray,
        variances: np.ndarray,
        groups: np.ndarray,
        signs: np.ndarray,
        weights: np.ndarray,
        folds: list[Fold],
    ) -> Descent:
        validation = np.unique(np.hstack([fold.validation for fold in folds]))

        def descend_from(metric: Metric) -> Descent:
            loss = ValidationLoss(metric, signs, folds, self.steepness, weights)
            penalised = self._objective(loss, weights[validation])
            return objective.descend(
                penalised, self.optimizer, self.max_iter, self.tol, self.n_iter_no_change
            )

        if self.metric == "diagonal":
            return descend_from(objective.DiagonalMetric(rows, variances))
        if self.metric != "full":
            return descend_from(objective.GroupedMetric(rows, variances, groups))
        square = objective.FullMetric.square(rows, variances)
        learned = descend_from(square)
        return descend_from(square.truncated(learned.L, self.rank)) if self.rank else learned

    def _check_memory(self, n_rows: int, n_descent_rows: int, n_groups: int) -> None:
        copies = 3 * n_rows * self.n_features_in_
        if self.landmarks is None:
            inputs.require_memory(
                2 * n_rows**2 + copies,
                self.max_memory_gb,
                f"An SVM on {n_rows:,} rows",
                "Pass landmarks=1000, which trains on every row in memory linear in their number.",
            )
        else:
            m = min(self.landmarks, n_rows)
            inputs.require_memory(
                svm.landmark_memory(n_rows, m) + copies,
                self.max_memory_gb,
                f"An SVM on {n_rows:,} rows and {m:,} landmarks",
                "Use fewer landmarks, or fewer rows.",
            )
        # L-BFGS keeps about 25 vectors of the parameters, and the history one per evaluation.
        parameters = self.n_features_in_ ** (2 if self.metric == "full" else 1)
        inputs.require_memory(
            (3 + n_groups) * n_descent_rows**2 + (40 + 2 * self.max_iter) * parameters + copies,
            self.max_memory_gb,
            f"Learning a {self.metric} metric of {self.n_features_in_:,} columns "
            f"on {n_descent_rows:,} rows",
            'Lower max_samples, name fewer rows in cv, or use metric="diagonal".',
        )

    def _check_parameters(self) -> None:
        require_choice("metric", self.metric, *METRICS)
        require_choice("optimizer", self.optimizer, *objective.OPTIMIZERS)
        if self.rank is not None and self.metric != "full":
            raise ValueError('rank goes with metric="full" only.')
        if (self.feature_groups is not None) != (self.metric == "grouped"):
            raise ValueError('metric="grouped" needs feature_groups, and no other metric takes it.')
        check_number("rank", self.rank, 1, whole=True, optional=True)
        check_number("C", self.C, 1e-3, 1e3)
        check_number("regularisation", self.regularisation, 0)
        check_number("steepness", self.steepness, 1e-3, 1e3)
        check_number("max_samples", self.max_samples, 4, whole=True, optional=True)
        check_number("max_iter", self.max_iter, 0, whole=True)
        check_number("tol", self.tol, 0)
        check_number("early_stopping", self.early_stopping, 0, 0.9, optional=True)
        check_number("n_iter_no_change", self.n_iter_no_change, 1, whole=True)
        check_number("landmarks", self.landmarks, 1, whole=True, optional=True)
        check_number("max_memory_gb", self.max_memory_gb, 1e-6, optional=True)
        if self.cv is None or (isinstance(self.cv, Real) and float(self.cv) < 2):
            raise ValueError(f"cv must be 2 or more folds, a splitter or a list; got {self.cv!r}.")


def _apply(L: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Lz for each row z. A vector stands for a diagonal matrix."""
    return rows @ L.T if L.ndim == 2 else rows * L
