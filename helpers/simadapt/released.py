"""The import paths of earlier releases, which programs, copied notebooks and pickles still use.

`MOVED` gives each old module's new home, or its several homes with spaces between. A module that
is still there, but has lost names, finds them in its homes through `old_names`.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MOVED = {
    "analysis": "collecting._questions report._analysis",
    "analysis.budget": "report._budget",
    "analysis.diagnostics": "report._contradictions",
    "analysis.intervals": "analysis.cross_validation",
    "analysis.ladder": "report._scores report._ceiling _retired",
    "analysis.missing": "report._missing _retired",
    "analysis.questions": "collecting._questions",
    "analysis.report": "report._analysis",
    "analysis.report_text": "report._text",
    "analysis.retired": "_retired",
    "analysis.splits": "analysis.cross_validation",
    "analysis.spreadsheets": "storage",
    "analysis.subject_checks": "report._subject_checks",
    "analysis.summaries": "analysis.protocol",
    "analysis.verdicts": "report._conclusions",
    "analysis.weighing": "analysis._weight_intervals",
    "analysis.worth": "report._importance",
    "cli": "commands.main",
    "constraints": "studies.constraints",
    "course.pages": "course.book",
    "course.results": "experiments.tables",
    "datasets.amat": "datasets.images",
    "datasets.benchmark_tables": "datasets.uci",
    "datasets.cells": "reading.cells",
    "datasets.tables": "reading.tables",
    "datasets.tags": "datasets.magnatagatune",
    "datasets.workbooks": "reading.text",
    "deep": "svml",
    "deep.autoencoder": "svml.autoencoder",
    "distances": "studies.distances",
    "evidence": "analysis.evidence _retired",
    "experiments.asking": "experiments.questions",
    "experiments.asking.drawing": "experiments.questions._race",
    "experiments.asking.full_size": "experiments.questions.full_size",
    "experiments.asking.trials": "experiments.questions._race",
    "experiments.classification": "experiments.svml",
    "experiments.classification.benchmark": "experiments.svml._benchmark",
    "experiments.classification.contestants": "experiments.svml._contestants",
    "experiments.classification.defaults": "experiments.svml._defaults",
    "experiments.classification.drawing": "experiments.svml._drawing",
    "experiments.classification.full_size": "experiments.svml.full_size",
    "experiments.classification.joint": "experiments.svml._protocol",
    "experiments.classification.metric_first": "experiments.svml._contestants",
    "experiments.classification.own_table": "experiments.svml._problems",
    "experiments.classification.paired": "experiments.svml._benchmark",
    "experiments.classification.problems": "experiments.svml._problems",
    "experiments.classification.protocol": "experiments.svml._protocol",
    "experiments.classification.search": "experiments.svml._protocol",
    "experiments.classification.talk": "experiments.svml._contestants",
    "experiments.classification.xor": "experiments.svml._problems",
    "experiments.comparison.bound": "experiments.comparison.sets",
    "experiments.comparison.evidence": "experiments.comparison.measures",
    "experiments.comparison.parking": "experiments.comparison.sets",
    "experiments.comparison.passes": "experiments.comparison.settings",
    "experiments.constraint_sets": "analysis.constraint_sets",
    "experiments.deep_benchmark": "experiments.deep_features.benchmark",
    "experiments.deep_comparison": "experiments.deep_features.svms",
    "experiments.deep_features.networks": "experiments.deep_features.benchmark",
    "experiments.deep_features.replicates": "experiments.deep_features.benchmark",
    "experiments.deep_networks": "experiments.deep_features.benchmark",
    "experiments.diagnostics": "report._contradictions",
    "experiments.explaining": "experiments.report",
    "experiments.explaining.full_size": "experiments.report.full_size",
    "experiments.explaining.planted": "experiments.report._planted",
    "experiments.explaining.public": "experiments.report._public",
    "experiments.generalisation.labels": "experiments.generalisation.models",
    "experiments.held_out": "analysis.cross_validation",
    "experiments.intervals": "analysis.cross_validation",
    "experiments.label_weights": "experiments.generalisation.models",
    "experiments.progress": "progress",
    "experiments.questions": "collecting._questions",
    "experiments.questions_trials": "experiments.questions._race",
    "experiments.rectangles": "experiments.deep_features.rectangles",
    "experiments.rectangles.full_size": "experiments.deep_features.rectangles",
    "experiments.report": "report._analysis _retired",
    "experiments.report_text": "report._text",
    "experiments.sources": "experiments.deep_features.sources",
    "experiments.sources.full_size": "experiments.deep_features.sources",
    "experiments.sources.trials": "experiments.deep_features.sources",
    "experiments.spreadsheets": "storage",
    "experiments.stepwise": "analysis.protocol _retired",
    "experiments.subjects": "analysis.subjects _retired",
    "experiments.summaries": "analysis.protocol",
    "experiments.svml_benchmark": "experiments.svml._benchmark",
    "experiments.svml_controls": "experiments.svml.svml_controls",
    "experiments.svml_controls.full_size": "experiments.svml.svml_controls",
    "experiments.svml_defaults": "experiments.svml._defaults",
    "experiments.svml_joint": "experiments.svml._protocol",
    "experiments.svml_problems": "experiments.svml._problems",
    "experiments.svml_protocol": "experiments.svml._protocol",
    "experiments.svml_search": "experiments.svml._protocol",
    "experiments.svml_tables": "experiments.svml.svml_tables",
    "experiments.svml_tables.full_size": "experiments.svml.svml_tables",
    "experiments.svml_two_step": "experiments.svml._contestants",
    "experiments.svml_xor": "experiments.svml._problems",
    "experiments.sweep": "analysis.sweeps analysis.fingerprints",
    "experiments.things.drawing": "experiments.things.full_size",
    "facets": "studies.facets",
    "learners.adapter": "learners.names",
    "learners.blend": "learners._richer",
    "learners.coordinates": "studies.answers _likelihoods",
    "learners.kernel_ranker": "learners._richer",
    "learners.ldl": "learners.solver.ldl",
    "learners.mahalanobis": "learners._richer",
    "learners.max_margin": "learners.penalised",
    "learners.programs": "learners.solver.programs",
    "learners.solver.sparse_rows": "learners.solver.springs",
    "learners.sparse_rows": "learners.solver.springs",
    "learners.springs": "learners.solver.springs",
    "learners.warm_start": "learners.solver.warm_start",
    "paper": "experiments.running",
    "paper.claims": "experiments.comparison.claims",
    "paper.comparison": "experiments.comparison.full_size",
    "paper.deep_features": "experiments.deep_features.full_size",
    "paper.generalisation": "experiments.generalisation.full_size",
    "paper.questions": "experiments.questions.full_size",
    "paper.svml": "experiments.svml.full_size",
    "paper.things": "experiments.things.full_size",
    "plots.deep": "experiments.deep_features.drawing",
    "plots.graphs": "plots._constraints",
    "plots.held_out": "plots.learners",
    "plots.questions": "experiments.questions._race",
    "plots.report": "report._figures",
    "plots.report_page": "report._page",
    "plots.style": "_style",
    "plots.svml_benchmark": "experiments.svml._drawing",
    "plots.things": "experiments.things.full_size",
    "plots.triangle": "plots._constraints",
    "plots.weights": "plots.learners",
    "preferences": "studies.preferences",
    "reading.arrays": "reading.facet_file",
    "reading.faults": "reading.responses",
    "reading.kinds": "reading.cells",
    "reading.pictures": "reading.media",
    "reading.workbooks": "reading.text",
    "report._analysis": "_retired",
    "richer": "learners",
    "richer.blend": "learners._richer",
    "richer.kernel": "learners._richer",
    "richer.mahalanobis": "learners._richer",
    "similarity": "analysis.similarity",
    "studies.ablations": "studies.music",
    "studies.facet_file": "reading.facet_file",
    "studies.folder": "studies.loading",
    "studies.judgments": "reading.judgments",
    "studies.limits": "reading.limits",
    "svml.descent": "svml.objective",
    "svml.itml": "svml._neighbour_metrics",
    "svml.kernel": "svml.metrics",
    "svml.lmnn": "svml._neighbour_metrics",
    "svml.spread": "svml.inputs",
    "widgets.answer_file": "collecting._answer_files",
    "widgets.folder_interview": "collecting._interview",
    "widgets.interview": "collecting._interview",
    "widgets.saving": "collecting._answer_files",
    "widgets.still": "widgets.pictures",
    "widgets.study_panel": "widgets.panel",
}


class MovedModules(MetaPathFinder, Loader):
    """Answers an import of an old path from its new homes."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:  # type: ignore[override]
        package, _dot, old = name.partition(".")
        if package != "simadapt" or old not in MOVED:
            return None
        return ModuleSpec(name, self, is_package=any(key.startswith(f"{old}.") for key in MOVED))

    def exec_module(self, module: ModuleType) -> None:
        old = module.__name__.removeprefix("simadapt.")
        homes = [import_module(f"simadapt.{home}") for home in MOVED[old].split()]
        if len(homes) == 1 and not hasattr(module, "__path__"):
            sys.modules[module.__name__] = homes[0]  # so that setting a constant still has effect
            return
        for home in homes:
            vars(module).update({k: v for k, v in vars(home).items() if not k.startswith("__")})


def old_names(module: str) -> Callable[[str], Any]:
    """A `__getattr__` for this module, which imports nothing until an old name is asked for."""
    old = module.removeprefix("simadapt.")

    def find(name: str) -> Any:
        if f"{old}.{name}" in MOVED:
            return import_module(f"{module}.{name}")
        for home in () if name.startswith("_") else MOVED.get(old, "").split():
            if name in (names := vars(import_module(f"simadapt.{home}"))):
                return names[name]
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find
