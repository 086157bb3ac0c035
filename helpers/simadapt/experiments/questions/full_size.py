"""Chosen against random questions: four kinds of simulated listener, and both real data sets."""

from collections.abc import Callable

import pandas as pd
from matplotlib.figure import Figure

from simadapt.experiments.questions._race import (
    POOL,
    curve_grid,
    mean_curves,
    race_recorded,
    race_results,
    race_simulated,
)
from simadapt.jobs import sweep
from simadapt.studies.loading import load_study

SEEDS = 20  # 0 to 19; the rule and its settings were chosen on seeds 100 to 109
LISTENERS = [(12, 0.9), (12, 0.7), (112, 0.9), (112, 0.7)]  # facets, consistency
DATASETS = ["things", "magnatagatune"]
SETTINGS = {"seeds": SEEDS, "listeners": LISTENERS, "datasets": DATASETS, "pool": POOL}


def compute(n_jobs: int) -> dict[str, pd.DataFrame]:
    for dataset in DATASETS:
        load_study(dataset)  # fails early, and puts the checksums in this run's record
    listeners = [
        {"facets": facets, "consistency": consistency, "seed": seed}
        for facets, consistency in LISTENERS
        for seed in range(SEEDS)
    ]
    splits = [{"dataset": dataset, "seed": seed} for dataset in DATASETS for seed in range(SEEDS)]
    simulated = sweep(race_simulated, listeners, label="Questions, simulated", n_jobs=n_jobs)
    recorded = sweep(race_recorded, splits, label="Questions, recorded", n_jobs=n_jobs)
    curves = pd.concat([simulated, recorded], ignore_index=True)
    return {"questions": race_results(curves), "questions_curves": mean_curves(curves)}


def draw(table: Callable[[str], pd.DataFrame]) -> dict[str, Figure]:
    return {"questions": curve_grid(table("questions_curves"))}
