"""Held-out accuracy of every model tried on MagnaTagATune's ten published folds."""

from collections.abc import Callable

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from simadapt.analysis.cross_validation import (
    FOLDS,
    INNER_FOLDS,
    Model,
    chosen_inside,
    cross_validate,
    fold_numbers,
    random_folds,
    summarise,
)
from simadapt.experiments.generalisation import models
from simadapt.learners.names import ADDED_LEARNERS, PAPER_LEARNERS
from simadapt.plots.learners import plot_accuracy
from simadapt.studies.loading import load_study

SEED, RESAMPLES = 0, 50
SETTINGS = {
    "dataset": "magnatagatune",
    "seed": SEED,
    "inner_folds": INNER_FOLDS,
    "grids": models.GRIDS,
    "resamples": RESAMPLES,
}


def compute(n_jobs: int) -> dict[str, pd.DataFrame]:
    study = load_study("magnatagatune")
    constraints = study.constraints()
    X, folds = study.differences(constraints), fold_numbers(study, constraints)
    families = {
        "learner": models.learner_models(X),
        "ablation": models.ablation_models(study, constraints),
        "richer": models.richer_models(study, constraints)
        | models.richest_models(study, constraints),
    }
    scores = pd.concat(
        cross_validate(family, constraints, folds, SEED, n_jobs).assign(family=name)
        for name, family in families.items()
    )
    chosen = chosen_inside(scores, "chosen inside the folds").assign(family="selection")
    scores = pd.concat([scores, chosen], ignore_index=True)
    summary = summarise(scores, against="logistic").join(scores.groupby("model").family.first())
    learners = ["qp-change-slack", "qp-slack2", *ADDED_LEARNERS]
    stability = models.stability(learners, X, constraints, RESAMPLES, SEED, n_jobs)
    flexible = {name: families["richer"][name] for name in ("Mahalanobis", "kernel")}
    return {
        "held_out": summary.reset_index(),
        "held_out_gains": gains_over_the_paper(scores),
        "held_out_splits": compare_splits(
            families["learner"] | flexible, constraints, scores, n_jobs
        ),
        "held_out_folds": scores,
        "stability": stability.reset_index(),
    }


def gains_over_the_paper(scores: pd.DataFrame) -> pd.DataFrame:
    """Every model against the paper's learner with the best held-out mean."""
    means = scores[scores.model.isin(PAPER_LEARNERS)].groupby("model")["held out"].mean()
    best = str(means.idxmax())
    gains = summarise(scores, against=best)[["held out", "gain", "gain_low", "gain_high", "p"]]
    return gains.assign(against=best).reset_index()


def compare_splits(
    chosen: dict[str, Model], constraints: pd.DataFrame, scores: pd.DataFrame, n_jobs: int
) -> pd.DataFrame:
    """Accuracy in folds that share no triplet (`scores`), and in folds of single constraints."""
    folds = random_folds(np.arange(len(constraints)), FOLDS, SEED)
    leaky = summarise(cross_validate(chosen, constraints, folds, SEED, n_jobs), "logistic")
    sound = summarise(scores, "logistic")["held out"][leaky.index]
    table = pd.DataFrame({"by triplet": sound, "by constraint": leaky["held out"]})
    table["difference"] = table["by constraint"] - table["by triplet"]
    return table.join(leaky[["low", "high"]]).reset_index()


def draw(table: Callable[[str], pd.DataFrame]) -> dict[str, Figure]:
    figure, ax = plt.subplots(figsize=(7, 8))
    plot_accuracy(table("held_out").set_index("model"), ax)
    figure.suptitle("MagnaTagATune: every model tried, on ten folds († an added learner)")
    return {"held_out": figure}
