"""Simulated studies with known weights, and jobs that count how often the report is right."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from simadapt.analysis.intervals import bootstrap_intervals, logistic_intervals
from simadapt.learners.logistic import Logistic
from simadapt.report.analyse import analyse
from simadapt.report.conclusions import GROUPS_DIFFER, PEOPLE_DIFFER
from simadapt.report.noise_ceiling import noise_ceiling
from simadapt.report.people import groups_table, people_differ
from simadapt.report.scores import ESTIMATE, LOWER, UPPER, Scores
from simadapt.studies.built_in.planted import DISAGREEMENT, WEIGHTS, personal_weights, planted_study
from simadapt.studies.built_in.planted import WAYS as WAYS
from simadapt.studies.constraints import ITEMS, VOTES
from simadapt.studies.study import Study

SIZES = ["zero"] * 3 + ["small"] * 2 + ["medium"] + ["large"] * 2


def coverage_job(
    design: str, settings: Mapping[str, Any], seeds: Sequence[int], resamples: int
) -> pd.DataFrame:
    """Every kind of interval for each facet of each study, beside the true weight."""
    truth = np.array(settings.get("weights", WEIGHTS), float)
    if settings.get("subjects") and settings.get("disagreement", DISAGREEMENT) and truth.any():
        truth = personal_weights(WEIGHTS, 1_000_000, np.random.default_rng(0)).mean(axis=0)
    tables = []
    for seed in seeds:
        study = planted_study(np.random.default_rng(seed), **settings)
        given = study.trials()
        logistic = given.fit(Logistic())
        positions = given.positions if settings.get("population_scale") else None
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
    if "subject" in study.judgments and VOTES[0] in study.judgments:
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
        "exponent": report.combination.value["exponent"],
        "correlation": abs(direction.corr(study.items.hidden)) if len(direction) else np.nan,
    }
    if len(report.subject_checks):
        flags = report.subject_checks.flag
        row["random_flagged"] = flags[0] == "at random"
        row["position_flagged"] = flags[1] == "one position"
        row["others_flagged"] = (flags.drop([0, 1]) != "").mean()
    return pd.DataFrame([row])


def people_job(
    design: str, settings: Mapping[str, Any], seeds: Sequence[int], other: Sequence[float] | None
) -> pd.DataFrame:
    """Whether people and groups are found to differ. A third are a group, with `other` weights."""
    rows = []
    for seed in seeds:
        study = planted_study(np.random.default_rng(seed), **settings)
        group = study.judgments.subject % 3 == 0
        if other:
            changed = {**settings, "weights": other}
            study.judgments[group] = planted_study(np.random.default_rng(seed), **changed).judgments
        trials = study.trials()
        v = trials.fit(Logistic()).coef_
        groups = groups_table(study, trials, group.to_numpy()[trials.row], v, seed)
        found = people_differ(trials, v) < PEOPLE_DIFFER, groups.p.min() < GROUPS_DIFFER
        rows.append([design, *(100.0 * one for one in found)])
    return pd.DataFrame(rows, columns=["design", "people_differ", "groups_differ"])


def ceiling_job(options: int, voters: int, spread: float, studies: int) -> pd.DataFrame:
    """The noise ceiling of 500 questions whose log-odds are normal, which no Dirichlet's are."""
    rows, shown = [], np.arange(1500).reshape(-1, 3)
    for rng in map(np.random.default_rng, range(studies)):
        shares = softmax(rng.normal(0, spread, (len(shown), options)), axis=1)
        votes = rng.multinomial(voters, shares)
        table = pd.DataFrame(np.hstack([shown, votes]), columns=ITEMS + VOTES[:options])
        layout = {"anchor": ITEMS[0], "options": ITEMS[1:], "votes": VOTES[:2]}
        answers = Study(None, table, layout=layout if options == 2 else None).answers()
        scores = Scores(pd.DataFrame(noise_ceiling(answers)), answers.votes, answers.unit, np.inf)
        lower, estimate, upper = (
            scores.estimate(scores.table[c]) for c in (LOWER, ESTIMATE, UPPER)
        )
        truth = 100 * shares.max(axis=1).mean()
        held = 100.0 * (estimate.low <= truth <= estimate.high)
        rows.append([truth, lower.percent, estimate.percent, upper.percent, held])
    means = pd.DataFrame(rows, columns=["truth", "lower", "estimate", "upper", "held"]).mean()
    return pd.DataFrame([{"options": options, "voters": voters, **means}])
