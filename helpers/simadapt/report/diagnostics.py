"""Ordinary causes of a poor or a too good result, and what to do about each (docs/report.md)."""

from collections.abc import Iterator
from itertools import islice
from math import comb

import numpy as np
import pandas as pd

from simadapt.checks import some_of
from simadapt.learners.coordinates import fit_coordinates
from simadapt.learners.measures import parked_share
from simadapt.likelihoods import margins_of, totals_by
from simadapt.report.scores import Scores, hits, weight_hits
from simadapt.studies.actions import on_cycles, row_numbers
from simadapt.studies.trials import Trials, random_places

CLEARLY = 3.5  # standard errors, since every facet and position is tried
NOTICEABLE = 0.02  # of the answers
SORTED = 0.95  # with this share in one position, a file lists the answer there
REVERSED_ACTIONS, FEWEST_ON_CYCLES = 10, 30  # one in so many is reversed; answers
TWINS = 0.85  # the correlation of two facets' margins at which their weights trade off freely
UNITS_PER_FACET, FEWEST_FOR_WEIGHTS = 10, 50  # a rule of thumb for "too few"
NAMED_SETS, HIDDEN_GROUPS, HIDING_ROUNDS = 4, 4, 3
LABELS, MATRIX = "labels", "a matrix"  # what triplets may have been derived from


def position_terms(trials: Trials) -> np.ndarray:
    """trials x margins x positions: the margins that a liking for each position would add.

    There are no positions if the order on the screen is not known.
    """
    count = len(trials.kind.pairs)
    if trials.places is not None and (known := trials.places[:, 0] >= 0).any():
        shares = np.bincount(trials.places[known, 0], trials.votes[known])
        if shares.max() < SORTED * shares.sum():
            return trials.kind.margins(-1.0 * (trials.places[..., None] == np.arange(count)))
    return trials.kind.margins(np.empty((len(trials), count, 0)))


def preferred_position(trials: Trials, v: np.ndarray) -> str:
    """In words, the position on the screen that is chosen more than the facets explain, if any."""
    if not (terms := position_terms(trials)).size:
        return ""
    pulls = _pulls(trials, margins_of(trials.X, v), terms)
    best, known = pulls.argmax(), trials.places[:, 0] >= 0
    share = np.average(trials.places[known, 0] == best, weights=trials.votes[known])
    if pulls[best] < CLEARLY or share < 1 / len(pulls) + NOTICEABLE:
        return ""
    return f"{share:.0%} of the answers chose option {best + 1} of {len(pulls)}"


def without_positions(trials: Trials) -> Trials:
    """The trials with the part of X that position predicts regressed out.

    A facet then gets no weight merely because it favours the options in a preferred position. The
    regression centres each trial's options, so that it does not depend on the answers.
    """
    terms, margins = position_terms(trials), trials.X.shape[1]
    centred = (np.eye(margins) - 1 / (margins + 1)) @ terms * trials.votes[:, None, None]
    products = (np.einsum("jrp,jrq->pq", centred, side) for side in (terms, trials.X))
    slopes = np.linalg.lstsq(next(products), next(products), rcond=1e-9)[0]
    return trials.changed(X=trials.X - terms @ slopes)


def reversed_facets(trials: Trials, answers: Trials, v: np.ndarray, names: list[str]) -> list[str]:
    """The warning on facets that do worse than a guess alone, and ask for a negative weight.

    Their weight of 0 is right. But if one of them, turned round, would predict more than all the
    others do, any weights would mislead, and this raises a ValueError.
    """
    if not answers:
        return []
    chance, pulls = answers.kind.chance, _pulls(trials, margins_of(trials.X, v), trials.X)
    asking = np.flatnonzero(pulls < -CLEARLY)
    alone = {f: np.average(hits(answers.X[..., f]), weights=answers.votes) for f in asking}
    if not (against := [f for f in asking if alone[f] < chance - NOTICEABLE]):
        return []
    worse = (
        f"alone, {some_of([names[f] for f in against])} scored as little as "
        f"{min(alone.values()):.0%}, where a guess gets {chance:.0%}"
    )
    of_facet = "A facet's matrix must hold distances, and not similarities."
    turned = hits(-answers.X[..., min(against, key=alone.__getitem__)])
    if answers.votes @ (turned - weight_hits(answers.X, v)) > 0:
        raise ValueError(
            f"The answers or a facet look reversed: {worse}. {trials.kind.if_reversed} {of_facet} "
            "If both are as they should be, leave that facet out: no weight can describe it."
        )
    return [f"A facet looks reversed, so it has no weight: {worse}. {of_facet}"]


def twins(X: np.ndarray, names: list[str]) -> pd.DataFrame:
    """Pairs of facets that order the judged pairs nearly alike, the most alike first.

    The correlation is taken about 0, so that it does not depend on which way the answers went.
    """
    rows = X.reshape(-1, len(names))
    products = rows.T @ rows
    lengths = np.sqrt(np.maximum(products.diagonal(), np.finfo(float).tiny))
    correlation = products / lengths / lengths[:, None]
    first, second = np.nonzero(np.triu(correlation, 1) >= TWINS)
    table = pd.DataFrame({"first": np.take(names, first), "second": np.take(names, second)})
    table["correlation"] = correlation[first, second]
    return table.sort_values("correlation", ascending=False, kind="stable", ignore_index=True)


def doubtful_weights(trials: Trials, X: np.ndarray, weights: np.ndarray) -> list[str]:
    """Warnings on weights that the trials cannot measure. X is that of their comparisons.

    Weights that satisfy none of those are a ValueError.
    """
    warnings, count, units = [], len(pd.unique(trials.unit)), trials.kind.units
    enough = max(FEWEST_FOR_WEIGHTS, UNITS_PER_FACET * len(weights))
    items, shown = len(np.unique(trials.positions)), trials.positions.shape[1]
    if count < enough:
        advice = f"These facets call for about {enough:,}."
        if shown <= 3 and comb(items, shown) < enough:
            advice = (
                f"Its {items:,} items allow only {comb(items, shown):,}, so it needs more items."
            )
        counted = "separate trials" if trials.grouping else f"distinct {units}"
        warnings.append(f"Too few judgments: the study has {count:,} {counted}. {advice}")
    if len(X) and not weight_hits(X, weights).any():
        nothing = "The best weights satisfy none of the judgments, so nothing was learned."
        raise ValueError(f"{nothing} {trials.kind.if_reversed}")
    if (weights < 0).any():
        warnings.append("Some weights are negative, so this is not a distance.")
    if len(X) and (share := parked_share(X.reshape(-1, len(weights)), weights)) > 0.5:
        warnings.append(
            f"{share:.0%} of the weight is on facets that no judgment contradicts, so its size "
            "there is not measured."
        )
    return warnings


def separate_sets(sets: pd.Series) -> list[str]:
    if sets.nunique() < 2:
        return []
    members = sets.index.groupby(sets)
    listed = [
        f"set {k} has {some_of(members[k].tolist(), 3)}" for k in sorted(members)[:NAMED_SETS]
    ]
    return [
        f"The items fall into {len(members):,} separate sets that never meet in a trial: "
        f"{'; '.join(listed)}. The answers say nothing across sets, so each has its own map, and a "
        "missing direction is given for set 1 only."
    ]


def unseen_items(ids: pd.Index, *, left_out: int) -> list[str]:
    """`left_out` counts the test trials that no model could be scored on."""
    if ids.empty:
        return []
    effect = "The facets can place them, but the embedding alone has to guess."
    if left_out:
        effect = f"Nothing places them, so the {left_out:,} trials with them were not scored."
    return [
        f"The test set has {len(ids):,} unseen items, which are in no training judgment: "
        f"{some_of(ids.tolist(), 10)}. {effect}"
    ]


def repeats_training(train: Trials, test: Trials) -> np.ndarray:
    """Which test trials ask a question of the training data, of the same subject if both name one.

    Their answers play no part: leaving out only those that agree would bias the score downwards.
    """
    if train.positions.shape[1] != test.positions.shape[1]:
        return np.zeros(len(test), bool)
    shown = np.vstack([train.positions, test.positions])
    keys = [test.kind.questions(shown), shown[:, 0] * (train.kind.anchored and test.kind.anchored)]
    if train.subject is not None and test.subject is not None:
        keys.append(pd.factorize(np.append(train.subject, test.subject).astype(str))[0])
    numbers = row_numbers(np.column_stack(keys))
    return np.isin(numbers[len(train) :], numbers[: len(train)])


def hidden_groups(count: int, seed: int) -> Iterator[np.ndarray]:
    """Masks that each hide a quarter of so many items or pairs, and each one equally often."""
    for turn in range(HIDING_ROUNDS):
        groups = random_places(np.arange(count), [seed, turn]) % HIDDEN_GROUPS
        yield from (groups == group for group in range(HIDDEN_GROUPS))


def derived_from(trials: Trials, answers: Trials, seed: int) -> str:
    """LABELS or MATRIX if the answers repeat each other as triplets made from those do, else "".

    A person's slips show as cycles among their pairs. The test is whether cycles are missing where
    reversing a few answers would be sure to make them. Triplets made from labels even lack a pair
    that is closer in one answer and farther in another. Tied ratings in an arbitrary order make a
    few cycles, as a very careful person does, and then it takes `_memorises_pairs` to tell.
    """
    if not answers or answers.other_unit is not None:  # these are ratings, given as they should be
        return ""
    subject = pd.factorize(answers.subject)[0] if answers.subject is not None else 0 * answers.unit
    pair = answers.distinct_pairs()[2]
    nodes = row_numbers(np.column_stack([subject.repeat(pair.shape[1]), pair.ravel()]))
    nodes, rivals = nodes.reshape(pair.shape), pair.shape[1] - 1
    near, far = nodes[:, 0].repeat(rivals), nodes[:, 1:].ravel()
    slipped = (pd.factorize(answers.id)[0] % REVERSED_ACTIONS == 1).repeat(rivals)
    swapped = np.where(slipped, far, near), np.where(slipped, near, far)

    def on_both_sides(near: np.ndarray, far: np.ndarray) -> np.ndarray:
        return np.isin(near, far) | np.isin(far, near)

    for origin, shows in ((LABELS, on_both_sides), (MATRIX, on_cycles)):
        found, with_slips = shows(near, far).mean(), shows(*swapped)
        if with_slips[slipped].sum() < max(FEWEST_ON_CYCLES, slipped.sum() / 2):
            continue
        few = origin == MATRIX and found < 0.7 * with_slips.mean()
        if not found or (few and answers is trials and _memorises_pairs(trials, seed)):
            return origin
    return ""


def _memorises_pairs(trials: Trials, seed: int) -> bool:
    """Whether an embedding predicts new triplets far better if it was trained on their pairs."""
    rng, pair, bare = (
        np.random.default_rng(seed),
        trials.distinct_pairs()[2],
        trials.changed(X=None),
    )
    new = random_places(trials.unit, seed) % HIDDEN_GROUPS == 0
    found = pd.DataFrame(np.nan, range(len(trials)), ["known", "hidden"])
    for group in islice(hidden_groups(pair.max() + 1, seed), HIDDEN_GROUPS):
        known, hidden = ~group[pair].any(axis=1), group[pair].all(axis=1)
        Z = fit_coordinates(bare[known & ~new], trials.positions.max() + 1, rng).coordinates
        for name, rows in (("known", known & new), ("hidden", hidden)):
            found.loc[rows, name] = hits(bare[rows].gaps(Z))
    scores = Scores(found, bare)
    return scores.accuracy("known").low > scores.accuracy("hidden").high + 100 * NOTICEABLE


def _pulls(trials: Trials, margins: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """The score test: by how many standard errors the answers ask for more of each term."""
    totals = totals_by(trials.likelihood().gradients(margins, terms), trials.unit)
    return -totals.sum(axis=0) / np.maximum(np.linalg.norm(totals, axis=0), 1e-300)
