"""Simulated studies with known weights, and jobs that count how often the report is right."""

from collections.abc import Callable, Mapping, Sequence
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
from simadapt.studies.constraints import ITEMS, TRIPLE, VOTES
from simadapt.studies.study import Study

WEIGHTS = (0, 0, 0, 0.3, 0.3, 1.4, 3, 3)
SIZES = ["zero"] * 3 + ["small"] * 2 + ["medium"] + ["large"] * 2
TWINS = {0: 6, 3: 7}  # a useless facet and a small one each follow a large one
SHARPNESS = 0.5  # log-odds per unit of weighted distance
DISAGREEMENT = 0.6  # the standard deviation of a subject's log-weights
# Ways of turning weights and distances, facets last, into one distance. The last three lie outside
# the family that the report fits.
WAYS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "sum": lambda w, d: (w * d).sum(axis=-1),
    "Euclidean": lambda w, d: 1.5 * np.linalg.norm(w * d, axis=-1),
    "saturating": lambda w, d: 2.5 * (w * -np.expm1(-d)).sum(axis=-1),
    "largest": lambda w, d: 1.5 * (w * d).max(axis=-1),
    "square roots": lambda w, d: 2 * (w * np.sqrt(d)).sum(axis=-1),
    "Shepard": lambda w, d: (
        -2.5 * w.sum(axis=-1) * np.expm1(-(w * d).sum(axis=-1) / w.sum(axis=-1))
    ),
}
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
    way: str = "sum",
    first_option: float = 0.0,
    options: int = 0,
    chosen: int = 1,
    as_triplets: bool = False,
    rated: bool = False,
    disagreement: float = DISAGREEMENT,
    carefulness: float = 0.0,
) -> Study:
    """Items with a normal value for each facet, and answers drawn from the logistic model.

    `withheld` is the weight of the column "hidden", which is in no facet; it may correlate with
    the last facet. With `population_scale` people go by the raw values, so the weights are true of
    the population of items and not of this sample. Each subject's weights scatter around `weights`
    by `disagreement`, and their log-sharpness by `carefulness`. Facets combine in one of `WAYS`.
    On the share `first_option` of triplets, people just take the first option.

    With `options`, `chosen` of so many are ranked, and perhaps given `as_triplets`. If `rated`,
    pairs get whole numbers on each subject's own scale.
    """
    names = [f"facet {f + 1}" for f in range(len(weights))]
    values = rng.normal(size=(items, len(names) + 1))
    followers = [(-1, -2, withheld_correlation)]
    followers += [(*pair, correlation) for pair in TWINS.items() if correlation]
    for follower, leader, r in followers:
        values[:, follower] = r * values[:, leader] + np.sqrt(1 - r**2) * values[:, follower]
    units = MEAN_GAP if population_scale else np.abs(values[:, None] - values).mean(axis=(0, 1))

    subject = np.arange(answers) % max(subjects, 1)
    shown = rng.random((answers, items)).argsort(axis=1)[:, : 2 if rated else max(3, options + 1)]
    if same_triplets:
        shown = shown[np.arange(answers) // subjects]
    own = (
        personal_weights(weights, subjects, rng, disagreement) if subjects else np.array([weights])
    )
    own = np.column_stack([own, np.full(len(own), withheld)])
    sharpness = SHARPNESS * (rng.lognormal(0, carefulness, len(own)) if carefulness else 1)

    def apart(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Between columns of `shown`, as each answer's subject sees it."""
        gaps = np.abs(values[left] - values[right]) / units
        scale = np.broadcast_to(sharpness, len(own))[subject, None]
        return scale * WAYS[way](own[subject, None] + 1e-300, gaps)

    if rated:
        judgments = _ratings(shown, apart(shown[:, :1], shown[:, 1:])[:, 0], subject, rng)
    elif options:
        judgments = _rankings(shown, apart(shown[:, :1], shown[:, 1:]), chosen, rng)
    else:
        oddness = rng.gumbel(size=(answers, 3)) - apart(shown[:, [1, 2, 0]], shown[:, [2, 0, 1]])
        if first_option:
            oddness[rng.random(answers) < first_option, 2 * anchored] = np.inf
        judgments = _triplets(shown, oddness, anchored=anchored)
    if subjects:
        judgments["subject"] = subject
    if as_triplets:  # as `from_ranking` gives them, with nothing to mark a trial
        ranked = Study(pd.DataFrame(index=range(items)), judgments).answers()
        judgments = pd.DataFrame(ranked.positions, columns=TRIPLE)
    table = pd.DataFrame(values, columns=[*names, "hidden"]).rename_axis("id")
    return Study(table, judgments, names, name="simulated study")


def _triplets(shown: np.ndarray, oddness: np.ndarray, *, anchored: bool) -> pd.DataFrame:
    if anchored:  # the anchor comes first, and cannot be the odd one
        swapped = (oddness[:, 1] > oddness[:, 2])[:, None]
        return pd.DataFrame(np.where(swapped, shown[:, [0, 2, 1]], shown), columns=TRIPLE)
    votes = np.eye(3, dtype=int)[oddness.argmax(axis=1)]
    return pd.DataFrame(np.hstack([shown, votes]), columns=ITEMS + VOTES)


def _rankings(
    shown: np.ndarray, distances: np.ndarray, chosen: int, rng: np.random.Generator
) -> pd.DataFrame:
    order = (distances - rng.gumbel(size=distances.shape)).argsort(axis=1)[:, :chosen]
    options = [f"option{k + 1}" for k in range(distances.shape[1])]
    table = np.hstack([shown, np.take_along_axis(shown, order + 1, axis=1)])
    return pd.DataFrame(
        table, columns=["anchor", *options, *(f"choice{k + 1}" for k in range(chosen))]
    )


def _ratings(
    shown: np.ndarray, distances: np.ndarray, subject: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """The noise has heavy tails and the scale is coarse, which the fitted model does not know."""
    stretch, shift = rng.uniform([0.5, 0], [3, 20], (subject.max() + 1, 2))[subject].T
    felt = distances + rng.standard_t(5, len(distances))
    return pd.DataFrame(shown, columns=ITEMS[:2]).assign(
        dissimilarity=np.round(shift + stretch * felt)
    )


def personal_weights(
    weights: Sequence[float], count: int, rng: np.random.Generator, spread: float = DISAGREEMENT
) -> np.ndarray:
    scattered = np.array(weights) * rng.lognormal(0, spread, (count, len(weights)))
    return scattered * sum(weights) / np.maximum(scattered.sum(axis=1, keepdims=True), 1e-300)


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
