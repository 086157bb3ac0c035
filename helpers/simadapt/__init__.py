"""Helpers for the simadapt course. The names in `__all__` are public; all else may change."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that the command line can refuse a bad parameter at once.
_HOMES = {
    "load_study": "studies.loading",
    "Study": "studies.study",
    "Facet": "facets",
    "Similarity": "similarity",
    "from_ranking": "preferences",
    "from_labels": "preferences",
    "from_move": "preferences",
    "from_must_link_before": "preferences",
    "make_learner": "learners.names",
    "Learner": "learners.base",
    "GradientDescent": "learners.gradient_descent",
    "QPChange": "learners.quadratic",
    "QPChangeSlack": "learners.quadratic",
    "QPSlack": "learners.quadratic",
    "LibLinear": "learners.liblinear",
    "MaxMargin": "learners.max_margin",
    "FewestViolations": "learners.fewest_violations",
    "Logistic": "learners.logistic",
    "ContradictoryConstraints": "learners.programs",
    "SVML": "svml.estimator",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'simadapt' has no attribute {name!r}")
    return getattr(import_module(f"simadapt.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
