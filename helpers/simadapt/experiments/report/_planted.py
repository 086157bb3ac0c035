"""Simulated studies with known weights, and jobs that count how often the report is right."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from simadapt.analysis._weight_intervals import bootstrap_intervals, logistic_intervals
from simadapt.analysis.evidence import triples_of
from simadapt.learners.logistic import Logistic
from simadapt.report._analysis import analyse
from simadapt.studies.constraints import ITEMS, TRIPLE, VOTES, remaining_distances
from simadapt.studies.study import Study

WEIGHTS = (0, 0, 0, 0.3, 0.3, 1.4, 3, 3)
SIZES = ["zero"] * 3 + ["small"] * 2 + ["medium"] + ["large"] * 2
TWINS = {0: 6, 3: 7}  # a useless facet and a small one each follow a large one
SHARPNESS = 0.5  # log-odds per unit of weighted distance
DISAGREEMENT = 0.6  # the standard deviation of a subject's log-weights
MEAN_GAP = 2 / np.sqrt(np.pi)  # between two standard normal values


def planted_study(
    rng: np.random.Generator,
    answers: int,
    *,
    weights: Sequence[float] = WEIGHTS,
    items: int = 60,
    correlation: float = 0.0,
    subjects: int = 0,
    same_triplets: bool = False,
    anchored: bool = False,
    withheld: float = 0.0,
    withheld_correlation: float = 0.0,
    population_scale: bool = False,
) -> Study:
    """Items with a normal value for each facet, and answers drawn from the logistic model.

    `withheld` is the weight of the column "hidden", which is in no facet; it may correlate with
    the last facet. With `population_scale` people go by the raw values, so the weights are true of
    the population of items and not of this sample. Each subject's weights scatter around `weights`.
    """
    names = [f"facet {f + 1}" for f in range(len(weights))]
    values = rng.normal(size=(items, len(names) + 1))
    followers = [(-1, -2, withheld_correlation)]
    followers += [(*pair, correlation) for pair in TWINS.items() if correlation]
    for follower, leader, r in followers:
        values[:, follower] = r * values[:, leader] + np.sqrt(1 - r**2) * values[:, follower]
    units = MEAN_GAP if population_scale else np.abs(values[:, None] - values).mean(axis=(0, 1))

    subject = np.arange(answers) % max(subjects, 1)
    triplets = rng.random((answers, items)).argsort(axis=1)[:, :3]
    if same_triplets:
        triplets = triplets[np.arange(answers) // subjects]
    own = personal_weights(weights, subjects, rng) if subjects else np.array([weights])
    own = np.column_stack([own, np.full(len(own), withheld)])
    gaps = remaining_distances(lambda a, b: np.abs(values[a] - values[b]) / units, triplets)
    oddness = rng.gumbel(size=(answers, 3)) - SHARPNESS * np.einsum(
        "tkf,tf->tk", gaps, own[subject]
    )
    if anchored:  # the anchor comes first, and cannot be the odd one
        swapped = oddness[:, 1] > oddness[:, 2]
        triplets[swapped] = triplets[swapped][:, [0, 2, 1]]
        judgments = pd.DataFrame(triplets, columns=TRIPLE)
    else:
        judgments = pd.DataFrame(triplets, columns=ITEMS)
        judgments[VOTES] = np.eye(3, dtype=int)[oddness.argmax(axis=1)]
    if subjects:
        judgments["subject"] = subject
    table = pd.DataFrame(values, columns=[*names, "hidden"]).rename_axis("id")
    return Study(table, judgments, names, name="simulated study")


def personal_weights(weights: Sequence[float], count: int, rng: np.random.Generator) -> np.ndarray:
    scattered = np.array(weights) * rng.lognormal(0, DISAGREEMENT, (count, len(weights)))
    return scattered * sum(weights) / scattered.sum(axis=1, keepdims=True)


def coverage_job(
    design: str, settings: Mapping[str, Any], seeds: Sequence[int], resamples: int
) -> pd.DataFrame:
    """Every kind of interval for each facet of each study, beside the true weight."""
    truth = np.array(settings.get("weights", WEIGHTS), float)
    if settings.get("subjects"):
        truth = personal_weights(WEIGHTS, 1_000_000, np.random.default_rng(0)).mean(axis=0)
    tables = []
    for seed in seeds:
        study = planted_study(np.random.default_rng(seed), **settings)
        given = study.answers()
        logistic = given.teach(Logistic())
        positions = triples_of(study).positions if settings.get("population_scale") else None
        ends = logistic_intervals(study, given, logistic, positions)
        if resamples:
            rival = bootstrap_intervals(study, logistic, resamples, seed).to_numpy()
            ends[["bootstrap low", "bootstrap high"]] = rival
        for kind in dict.fromkeys(column.split()[0] for column in ends):
            low, high = ends[f"{kind} low"].to_numpy(), ends[f"{kind} high"].to_numpy()
            rows = {"size": SIZES, "truth": truth, "low": low, "high": high}
            tables.append(pd.DataFrame({"design": design, "interval": kind, "seed": seed} | rows))
    return pd.concat(tables, ignore_index=True)


def withheld_job(design: str, settings: Mapping[str, Any], seed: int) -> pd.DataFrame:
    """What the whole report says is missing from one study, and whom it flags.

    In a study with subjects, the first answers at random and the second always picks item1.
    """
    rng = np.random.default_rng(seed)
    study = planted_study(rng, **settings)
    if "subject" in study.judgments:
        votes, subject = study.judgments[VOTES].to_numpy(copy=True), study.judgments.subject
        votes[subject == 0] = rng.multinomial(1, [1 / 3] * 3, (subject == 0).sum())
        votes[subject == 1] = [1, 0, 0]
        study.judgments[VOTES] = votes
    report = analyse(study)
    direction = report.missing_direction
    row = {
        "design": design,
        "direction": not direction.empty,
        "anything": not (direction.empty and report.misplaced.empty),
        "correlation": abs(direction.corr(study.items.hidden)) if len(direction) else np.nan,
    }
    if len(report.subject_checks):
        flags = report.subject_checks.flag
        row["random_flagged"] = flags[0] == "at random"
        row["position_flagged"] = flags[1] == "one position"
        row["others_flagged"] = (flags.drop([0, 1]) != "").mean()
    return pd.DataFrame([row])
