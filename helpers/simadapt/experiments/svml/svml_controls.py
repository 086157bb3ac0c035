"""Does the descent earn SVML's results on the talk's UCI sets, and do the talk's claims hold?

The jobs of the experiment `svml` complete the pairs. They come from the cache if it has been run,
and never from its stored table, which other code may have made. Gamma is left out: its one split
gives no interval.
"""

from collections.abc import Callable
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from simadapt.course.experiment import stored_table
from simadapt.datasets.uci import load_labelled
from simadapt.experiments.svml import full_size as nine_sets
from simadapt.experiments.svml._benchmark import compare, mean_by_set, run_splits, split_jobs
from simadapt.experiments.svml._contestants import contest
from simadapt.experiments.svml._defaults import compare_talk_settings
from simadapt.jobs import sweep

METHODS = ("SVML talk", "SVML no steps", "SVM untuned", "SVM halving", "boosted trees")
METRIC_FIRST = ("ITML + SVM", "NCA + SVM", "LMNN + SVM")
PAIRS = [
    *(("SVML full", other) for other in (*METHODS, "SVM 5-fold")),
    *(("SVML talk", other) for other in ("SVML no steps", "SVM 5-fold", "SVM 1-fold")),
    *(("SVML talk", other) for other in METRIC_FIRST),
    *((first, "SVM 1-fold") for first in METRIC_FIRST),
]
SETTINGS: dict[str, Any] = {
    "splits": {name: count for name, count in nine_sets.SETTINGS["splits"].items() if count > 1},
    "methods": METHODS,
}


def compute(n_jobs: int) -> dict[str, pd.DataFrame]:
    splits = {name: range(count) for name, count in SETTINGS["splits"].items()}
    jobs = [
        job | {"method": method}
        for name, seeds in splits.items()
        for job in split_jobs(load_labelled(name), seeds)
        for method in METHODS
    ]
    results = sweep(contest, jobs, label="Controls and rivals", n_jobs=n_jobs)
    return {
        "svml_controls_splits": results,
        **summaries(results, run_splits(splits, n_jobs)),
        "svml_talk_settings": compare_talk_settings(n_jobs),
    }


def summaries(results: pd.DataFrame, others: pd.DataFrame | None = None) -> dict[str, pd.DataFrame]:
    """`others` are the other methods' errors on the same splits; by default the committed ones."""
    others = stored_table("svml_splits") if others is None else others
    everything = pd.concat([others[others["dataset"].isin(results["dataset"])], results])
    means = mean_by_set(everything).mean().rename("error_percent").reset_index()
    return {"svml_controls_means": means, "svml_controls_pairs": compare(everything, PAIRS)}


def draw(table: Callable[[str], pd.DataFrame]) -> dict[str, Figure]:
    return {}
