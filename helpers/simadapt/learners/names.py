"""Learners by name, and any estimator as a `Learner`. docs/extending.md says how to add one."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils.validation import has_fit_parameter

from simadapt.learners.base import Learner
from simadapt.learners.fewest_violations import FewestViolations
from simadapt.learners.gradient_descent import GradientDescent
from simadapt.learners.liblinear import LibLinear
from simadapt.learners.logistic import Logistic
from simadapt.learners.penalised import MaxMargin
from simadapt.learners.quadratic import QPChange, QPChangeSlack, QPSlack


class Adapter(Learner):
    """Fits a copy of `estimator`, and takes its `weights_`, or else its `coef_`.

    A scikit-learn classifier gets each constraint as two examples, (x, +1) and (-x, -1), and is
    fitted afresh at every step. Any other estimator gets the rows as they are, and only the new
    ones if it has `partial_fit`. Votes are passed on if its `fit` takes `sample_weight`.
    """

    _model: Any

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def _learn(self, X: np.ndarray, votes: np.ndarray, new: int) -> np.ndarray:
        classifies = isinstance(self.estimator, BaseEstimator) and is_classifier(self.estimator)
        if new < len(X) and hasattr(self.estimator, "partial_fit") and not classifies:
            learn, X, votes = self._model.partial_fit, X[-new:], votes[-new:]
        else:
            self._model = clone(self.estimator, safe=False)
            learn = self._model.fit
        data = [X]
        if classifies:
            data, votes = [np.vstack([X, -X]), np.repeat([1, -1], len(X))], np.tile(votes, 2)
        takes_votes = has_fit_parameter(self._model, "sample_weight")
        learn(*data, **({"sample_weight": votes} if takes_votes else {}))
        weights = getattr(self._model, "weights_", getattr(self._model, "coef_", None))
        if weights is None:
            raise ValueError(f"{type(self._model).__name__}.fit must set weights_ or coef_.")
        return np.ravel(weights)


class Entry(NamedTuple):
    make: Callable[..., Learner]
    in_paper: str | None = None  # its name in the paper's Table 2; None for an addition


LEARNERS = {
    "gradient-descent": Entry(GradientDescent, "GradDesc"),
    "qp-change": Entry(QPChange, "QPmin(Δw)"),
    "liblinear": Entry(LibLinear, "LibLinear"),
    "qp-slack": Entry(QPSlack, "QPmin(ξ)"),
    "qp-slack2": Entry(partial(QPSlack, slack="squared"), "QPmin(ξ²)"),
    "qp-change-slack": Entry(QPChangeSlack, "QPmin(Δw+ξ)"),
    "qp-change-slack2": Entry(partial(QPChangeSlack, slack="squared"), "QPmin(Δw+ξ²)"),
    "qp-change-slack2-heavy": Entry(
        partial(QPChangeSlack, slack="squared", kappa=1e5), "QPmin(Δw+10⁵ξ²)"
    ),
    "max-margin": Entry(MaxMargin),
    "fewest-violations": Entry(FewestViolations),
    "logistic": Entry(Logistic),
}
PAPER_LEARNERS = [name for name, entry in LEARNERS.items() if entry.in_paper]
ADDED_LEARNERS = [name for name, entry in LEARNERS.items() if not entry.in_paper]


def make_learner(name: str, **params: Any) -> Learner:
    """A scikit-learn style estimator of facet weights, by name.

    Parameters
    ----------
    name : str
        A key of `LEARNERS`, such as "logistic". docs/api.md lists them.
    **params
        Parameters to change from that learner's defaults.

    Returns
    -------
    Learner

    Examples
    --------
    >>> make_learner("qp-slack2", margin=0.01)
    QPSlack(margin=0.01, slack='squared')
    """
    if name not in LEARNERS:
        raise ValueError(f"Unknown learner {name!r}. Valid choices: {', '.join(LEARNERS)}.")
    learner = LEARNERS[name].make()
    return learner.set_params(**params)


def as_learner(learner: Any, **params: Any) -> Learner:
    """A new, unfitted `Learner` from a name or from any estimator, which is left as it is."""
    if isinstance(learner, str):
        return make_learner(learner, **params)
    if isinstance(learner, type) or not hasattr(learner, "fit"):
        raise ValueError(
            f"A learner is a name, or an instance of a class with `fit`; got {learner!r}."
        )
    copy = clone(learner, safe=False)
    copy = copy.set_params(**params) if params else copy
    return copy if isinstance(copy, Learner) else Adapter(copy)


def labelled(learners: Any) -> dict[str, Any]:
    """Learners by label. Without a mapping, the label is the name, or else the class's name."""
    if not isinstance(learners, Mapping):
        several = isinstance(learners, Iterable) and not isinstance(learners, str)
        listed = list(learners) if several else [learners]
        labels = [one if isinstance(one, str) else type(one).__name__ for one in listed]
        if len(set(labels)) < len(labels):
            raise ValueError(f"Two learners would share a label in {labels}. Pass a dict.")
        learners = dict(zip(labels, listed, strict=True))
    if not learners:
        raise ValueError("learners is empty.")
    return {str(label): learner for label, learner in learners.items()}
