"""Does the descent earn SVML's results on the talk's UCI sets, and do the talk's claims hold?

The splits are those of the experiment `svml`, whose stored errors complete the pairs. Gamma is left
out: its one split gives no interval.
"""

from collections.abc import Callable
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from simadapt.analysis.sweeps import sweep
from simadapt.datasets.uci import load_labelled
from simadapt.experiments.svml import full_size as nine_sets
from simadapt.experiments.svml._benchmark import compare, mean_by_set, split_jobs
from simadapt.experiments.svml._contestants import contest
from simadapt.experiments.svml._defaults import compare_talk_settings
from simadapt.experiments.tables import stored_table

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
    jobs = [
        job | {"method": method}
        for name, count in SETTINGS["splits"].items()
        for job in split_jobs(load_labelled(name), range(count))
        for method in METHODS
    ]
    results = sweep(contest, jobs, label="Controls and rivals", n_jobs=n_jobs)
    return {
        "svml_controls_splits": results,
        **summaries(results),
        "svml_talk_settings": compare_talk_settings(n_jobs),
    }


def summaries(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    stored = stored_table("svml_splits")
    everything = pd.concat([stored[stored["dataset"].isin(results["dataset"])], results])
    means = mean_by_set(everything).mean().rename("error_percent").reset_index()
    return {"svml_controls_means": means, "svml_controls_pairs": compare(everything, PAIRS)}


def draw(table: Callable[[str], pd.DataFrame]) -> dict[str, Figure]:
    return {}
