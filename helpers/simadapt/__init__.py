"""Helpers for the simadapt course. docs/api.md describes the names in `__all__`."""

from importlib import import_module
from typing import Any

from simadapt.unpickling import find_moved_classes

__version__ = "0.4.0"

find_moved_classes()


# Imported on first use, so that the command line can refuse a bad parameter at once.
_HOMES = {
    "load_study": "studies.loading",
    "Study": "studies.study",
    "Facet": "studies.facets",
    "Similarity": "analysis.similarity",
    "Embedding": "analysis.embedding",
    "Collection": "analysis.collection",
    "analyse": "report.analyse",
    "from_ranking": "studies.converters",
    "from_labels": "studies.converters",
    "from_move": "studies.converters",
    "from_must_link_before": "studies.converters",
    "stepwise": "analysis.protocol",
    "held_out": "analysis.cross_validation",
    "make_learner": "learners.names",
    "Learner": "learners.base",
    "GradientDescent": "learners.gradient_descent",
    "QPChange": "learners.quadratic",
    "QPChangeSlack": "learners.quadratic",
    "QPSlack": "learners.quadratic",
    "LibLinear": "learners.liblinear",
    "MaxMargin": "learners.penalised",
    "FewestViolations": "learners.fewest_violations",
    "Logistic": "learners.logistic",
    "ContradictoryConstraints": "learners.qp_solver",
    "SVML": "svml.estimator",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'simadapt' has no attribute {name!r}")
    return getattr(import_module(f"simadapt.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
