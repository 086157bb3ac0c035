"""Stored pickles name each class by the module that it had when they were written."""

import sys
from importlib import import_module
from types import ModuleType

# A class's path in stored pickles, and its path today. Only classes that pickles hold belong here,
# and only from modules that no longer exist: a stand-in would hide a real one.
MOVED = {
    "distances.DistanceMatrix": "studies.facets.DistanceMatrix",
    "facets.Facet": "studies.facets.Facet",
    "learners.adapter.Adapter": "learners.names.Adapter",
    "learners.max_margin.MaxMargin": "learners.penalised.MaxMargin",
    "learners.solver.sparse_rows.SparseRows": "learners.augmented_lagrangian.SparseRows",
    "learners.solver.springs.SparseRows": "learners.augmented_lagrangian.SparseRows",
    "learners.solver.warm_start.Start": "learners.qp_solver.Start",
    "learners.sparse_rows.SparseRows": "learners.augmented_lagrangian.SparseRows",
    "learners.warm_start.Start": "learners.qp_solver.Start",
    "similarity.Similarity": "analysis.similarity.Similarity",
    "studies.distances.DistanceMatrix": "studies.facets.DistanceMatrix",
}


class _FormerModule(ModuleType):
    def __getattr__(self, name: str) -> type:
        former = f"{self.__name__}.{name}".removeprefix("simadapt.")
        if former not in MOVED:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        module, _, present = MOVED[former].rpartition(".")
        return getattr(import_module(f"simadapt.{module}"), present)


def find_moved_classes() -> None:
    """Let `pickle.load` find the classes in `MOVED`. Nothing is imported until it asks."""
    for former in MOVED:
        name = f"simadapt.{former.rpartition('.')[0]}"
        sys.modules.setdefault(name, _FormerModule(name))
