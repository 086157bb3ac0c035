"""The table of learners. A new learner is one file, and one line here."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from simadapt.learners.base import Learner
from simadapt.learners.fewest_violations import FewestViolations
from simadapt.learners.gradient_descent import GradientDescent
from simadapt.learners.liblinear import LibLinear
from simadapt.learners.logistic import Logistic
from simadapt.learners.max_margin import MaxMargin
from simadapt.learners.quadratic import QPChange, QPChangeSlack, QPSlack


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
    """A scikit-learn style estimator of facet weights, by name, with any parameters changed."""
    if name not in LEARNERS:
        raise ValueError(f"Unknown learner {name!r}. Valid choices: {', '.join(LEARNERS)}.")
    learner = LEARNERS[name].make()
    return learner.set_params(**params)
