"""SVML at its frozen defaults against every contestant, on the ten further tables (notebook 14)."""

from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from simadapt.datasets.uci import MORE_SETS, RARE_CLASS_SETS, load_labelled
from simadapt.experiments.svml._benchmark import compare, mean_by_set, method_means, split_jobs
from simadapt.experiments.svml._contestants import CONTESTANTS, contest
from simadapt.experiments.svml._drawing import plot_pairs
from simadapt.jobs import sweep

LARGE_SETS = ("abalone", "phoneme", "mammography", "adult")
SETTINGS: dict[str, Any] = {
    "splits": {name: 5 if name in LARGE_SETS else 10 for name in MORE_SETS},
    "max_training_rows": 2000,  # SVML's max_samples, so that every method tunes on the same rows
    "balanced_error": RARE_CLASS_SETS,
}
PAIRS = [
    *(("SVML full", other) for other in CONTESTANTS if other != "SVML full"),
    *(("SVML talk", other) for other in ("SVML no steps", "SVM 5-fold")),
]


def compute(n_jobs: int) -> dict[str, pd.DataFrame]:
    max_rows = SETTINGS["max_training_rows"]
    jobs = [
        job | {"method": method, "balanced": name in RARE_CLASS_SETS, "max_rows": max_rows}
        for name, count in SETTINGS["splits"].items()
        for job in split_jobs(load_labelled(name), range(count))
        for method in CONTESTANTS
    ]
    results = sweep(contest, jobs, label="Ten tables", n_jobs=n_jobs)
    return {"svml_tables_splits": results, **summaries(results)}


def summaries(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    seconds = mean_by_set(results, "cpu_seconds").rename_axis(columns=None)
    reference = seconds.pop("SVM 5-fold")
    ordinary = results[~results["dataset"].isin(RARE_CLASS_SETS)]
    return {
        "svml_tables_errors": mean_by_set(results).rename_axis(columns=None).reset_index(),
        "svml_tables_means": method_means(results),
        "svml_tables_pairs": compare(results, PAIRS),
        "svml_tables_pairs_no_rare": compare(ordinary, PAIRS),
        "svml_tables_speed": seconds.rdiv(reference, axis=0).reset_index(),
    }


def draw(table: Callable[[str], pd.DataFrame]) -> dict[str, Figure]:
    figure, ax = plt.subplots(figsize=(7, 4))
    plot_pairs(table("svml_tables_pairs"), "SVML full", ax)
    ax.set_title("The ten further tables")
    return {"svml_tables": figure}
