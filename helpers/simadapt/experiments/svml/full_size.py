"""SVML and its baselines on the nine UCI sets, the XOR test, and the evidence for the defaults."""

from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from simadapt.datasets.uci import SMALL_UCI_SETS
from simadapt.experiments.svml._benchmark import overall, run_splits, summarise
from simadapt.experiments.svml._defaults import compare_defaults
from simadapt.experiments.svml._drawing import (
    differences_figure,
    plot_error_and_speed,
    plot_xor_shares,
)
from simadapt.experiments.svml._problems import xor_trial
from simadapt.jobs import sweep

SETTINGS: dict[str, Any] = {
    "splits": dict.fromkeys(SMALL_UCI_SETS, 30) | {"page": 3, "gamma": 1},
    "xor_seeds": list(range(10)),
}


def compute(n_jobs: int) -> dict[str, pd.DataFrame]:
    results = run_splits({name: range(count) for name, count in SETTINGS["splits"].items()}, n_jobs)
    summary = summarise(results)
    seeds = [{"seed": seed} for seed in SETTINGS["xor_seeds"]]
    return {
        "svml_splits": results,
        "svml_summary": summary,
        "svml_overall": overall(summary),
        "svml_xor": sweep(xor_trial, seeds, label="XOR", n_jobs=n_jobs),
        "svml_defaults": compare_defaults(n_jobs),
    }


def draw(table: Callable[[str], pd.DataFrame]) -> dict[str, Figure]:
    speed, ax = plt.subplots(figsize=(7, 5))
    plot_error_and_speed(table("svml_overall"), ax)
    xor, ax = plt.subplots()
    plot_xor_shares(table("svml_xor"), ax)
    differences = differences_figure(table("svml_summary"))
    return {"svml_differences": differences, "svml_error_and_speed": speed, "svml_xor": xor}
