"""THINGS in five folds: which facets people use, and whether personal weights help."""

from collections.abc import Callable

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simadapt.experiments.things.scores import (
    COMMON,
    FOLDS,
    facets_job,
    personal_job,
    summarise,
    weights_job,
)
from simadapt.jobs import sweep
from simadapt.plots.learners import plot_weights
from simadapt.studies.loading import load_study
from simadapt.style import BLACK, BLUE, GREY, ORANGE

SEED, STRENGTHS, RESAMPLES = 0, [3, 10, 30, 100, 300, 1000], 100
SETTINGS = {"folds": FOLDS, "seed": SEED, "strengths": STRENGTHS, "resamples": RESAMPLES}


def compute(n_jobs: int) -> dict[str, pd.DataFrame]:
    load_study("things")  # fails early, and puts the checksums in this run's record
    data = {"dataset": "things", "seed": SEED}
    folds = [data | {"fold": fold} for fold in range(FOLDS)]
    facets = sweep(facets_job, folds, label="THINGS facets", n_jobs=n_jobs)
    jobs = [fold | {"strengths": STRENGTHS} for fold in folds]
    personal = sweep(personal_job, jobs, label="THINGS people", n_jobs=n_jobs)
    jobs = [data | {"resamples": RESAMPLES}]
    weights = sweep(weights_job, jobs, label="THINGS weights", n_jobs=n_jobs)
    tables = {
        "things_facets": summarise(facets, "all facets"),
        "things_personal": summarise(personal, COMMON),
        "things_strengths": personal[["fold", "strength"]].drop_duplicates(),
        "things_weights": weights.sort_values("weight", ascending=False, kind="stable"),
    }
    return {name: table.assign(dataset="THINGS") for name, table in tables.items()}


def draw(table: Callable[[str], pd.DataFrame]) -> dict[str, Figure]:
    weights, (left, right) = plt.subplots(1, 2, figsize=(8, 3.8))
    plot_weight_and_influence(table("things_weights"), left, right)
    weights.suptitle("THINGS: the largest weights, with 95% intervals over people")
    personal, ax = plt.subplots(figsize=(7.5, 2.8))
    plot_gains(table("things_personal"), COMMON, ax)
    ax.set_title("THINGS: weights for one person, five folds, 95% intervals")
    return {"things_weights": weights, "things_personal": personal}


def plot_weight_and_influence(table: pd.DataFrame, left: Axes, right: Axes, top: int = 12) -> None:
    """The largest weights, and beside each its influence, from columns with those names."""
    shown = table.nlargest(top, "weight")
    plot_weights(shown, left, top=top)
    right.barh(np.arange(len(shown)), shown.influence, color=ORANGE, height=0.7)
    right.set(xlabel="influence (typical log-odds)", ylim=left.get_ylim(), yticks=[])


def plot_gains(summary: pd.DataFrame, baseline: str, ax: Axes) -> None:
    """Each model's gain over `baseline` with its interval, from `experiments.things.summarise`."""
    others = summary[summary.model != baseline]
    rows = np.arange(len(others))
    ax.axvline(0, color=GREY, linestyle="--", linewidth=1)
    ax.hlines(rows, others.gain_low, others.gain_high, color=BLACK, linewidth=1.2)
    ax.plot(others.gain, rows, "o", color=BLUE)
    for row, gain in enumerate(others.gain):
        ax.text(
            gain, row - 0.2, f"{gain:+.2f}", ha="center", bbox={"fc": "white", "lw": 0, "pad": 0}
        )
    ax.set_yticks(rows, others.model)
    ax.set(xlabel=f"held-out accuracy minus that of {baseline} (points)")
    ax.set_ylim(len(others) - 0.5, -0.7)


def plot_people(tallies: pd.DataFrame, ax: Axes) -> None:
    """Each person's accuracy, and the band that would hold 95% of them if all were alike."""
    mean = tallies.predicted.sum() / tallies.answers.sum()
    counts = np.linspace(tallies.answers.min(), tallies.answers.max(), 200)
    margin = 1.96 * np.sqrt(mean * (1 - mean) / counts)
    band = 100 * (mean - margin), 100 * (mean + margin)
    ax.fill_between(counts, *band, color=GREY, alpha=0.25, lw=0, label="95% band if all were alike")
    accuracy = 100 * tallies.predicted / tallies.answers
    ax.plot(tallies.answers, accuracy, ".", color=BLUE, label="one person")
    ax.axhline(100 / 3, color=BLACK, linestyle=":", label="guessing")
    ax.set(xlabel="the person's held-out answers", ylabel="predicted (%)", ylim=(0, 102))
    ax.legend(loc="lower right", ncols=3)
