"""Ordinary causes of a poor or a too good result. Each check returns its warning, if it has one."""

import numpy as np
import pandas as pd

from simadapt.likelihoods import totals_by
from simadapt.reading.notes import some_of
from simadapt.report.scores import guessed
from simadapt.studies.actions import on_cycles, row_numbers
from simadapt.studies.trials import Trials

CLEARLY = 3.5  # standard errors, since every facet and position is tried
NOTICEABLE = 0.02  # of the answers
SORTED = 0.95  # with this share in one position, a file lists the answer there
REVERSED_ACTIONS, FEWEST_ON_CYCLES = 10, 30  # one in so many is reversed; answers
NAMED_SETS = 4


def position_terms(trials: Trials) -> np.ndarray:
    """trials x leads x positions: the leads that a liking for each position would add.

    There are no positions if the order on the screen is not known.
    """
    count = len(trials.kind.pairs)
    if trials.places is not None and (known := trials.places[:, 0] >= 0).any():
        shares = np.bincount(trials.places[known, 0], trials.votes[known])
        if shares.max() < SORTED * shares.sum():
            return trials.kind.leads(-1.0 * (trials.places[..., None] == np.arange(count)))
    return trials.kind.leads(np.empty((len(trials), count, 0)))


def preferred_position(trials: Trials, leads: np.ndarray) -> list[str]:
    """`leads` are the facets', so that a position is not blamed for holding the better options."""
    if not (terms := position_terms(trials)).size:
        return []
    pulls = _pulls(trials, leads, terms)
    best, known = pulls.argmax(), trials.places[:, 0] >= 0
    share = np.average(trials.places[known, 0] == best, weights=trials.votes[known])
    if pulls[best] < CLEARLY or share < 1 / len(pulls) + NOTICEABLE:
        return []
    return [
        f"People prefer a position: {share:.0%} of the answers chose option {best + 1} of "
        f"{len(pulls)}. The search for a missing facet allows for that, but the weights do not, "
        "and are biased unless the options were shuffled."
    ]


def reversed_input(
    trials: Trials, answers: Trials, leads: np.ndarray, names: list[str]
) -> list[str]:
    """Facets that do worse than a guess alone, and would get a negative weight if they could."""
    pulls, chance = _pulls(trials, leads, trials.X), answers.kind.chance

    def alone(f: int) -> float:
        return (
            float(np.average(guessed(answers.X[..., f]), weights=answers.votes)) if answers else 0
        )

    against = [
        f for f in np.flatnonzero(pulls < -CLEARLY).tolist() if alone(f) < chance - NOTICEABLE
    ]
    if not against:
        return []
    found, lowest = some_of([names[f] for f in against]), min(map(alone, against))
    worse = f"alone, {found} scored as little as {lowest:.0%}, where a guess gets {chance:.0%}"
    of_facet = "A facet's matrix must hold distances, and not similarities."
    if _pulls(trials, 0 * leads, trials.X).max() > CLEARLY:  # another facet runs the right way
        return [f"A facet looks reversed: {worse}. {of_facet}"]
    if len(against) > 1:
        return [f"The answers look reversed: {worse}. {trials.kind.if_reversed}"]
    return [
        f"Either a facet looks reversed, or the answers look reversed: {worse}. {of_facet} "
        f"{trials.kind.if_reversed}"
    ]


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


def too_consistent(answers: Trials) -> list[str]:
    """Whether nobody ever contradicts themselves, where a few slips would be sure to show.

    A slip shows as a cycle among one subject's pairs. In triplets made from labels, it would show
    as a pair that is closer in one answer and farther in another.
    """
    if not answers:
        return []
    subject = np.zeros(len(answers), int)
    if answers.subject is not None:
        subject = pd.factorize(answers.subject)[0]
    pair = answers.distinct_pairs()[2]
    nodes = row_numbers(np.column_stack([subject.repeat(pair.shape[1]), pair.ravel()]))
    nodes, rivals = nodes.reshape(pair.shape), pair.shape[1] - 1
    near, far = nodes[:, 0].repeat(rivals), nodes[:, 1:].ravel()
    slipped = (pd.factorize(answers.id)[0] % REVERSED_ACTIONS == 1).repeat(rivals)
    swapped = np.where(slipped, far, near), np.where(slipped, near, far)

    def on_both_sides(near: np.ndarray, far: np.ndarray) -> np.ndarray:
        return np.isin(near, far) | np.isin(far, near)

    for shows in (on_cycles, on_both_sides):
        if not shows(near, far).any():
            seen = shows(*swapped)[slipped]
            if seen.sum() >= max(FEWEST_ON_CYCLES, len(seen) / 2):
                return [
                    "The answers are too consistent to be separate judgments: none contradicts "
                    "another. Triplets made from ratings, a matrix or labels repeat each other, so "
                    "even random ones seem predictable. Give the ratings themselves: a table of "
                    "item1,item2,dissimilarity, or `matrix` under [judgments]."
                ]
    return []


def _pulls(trials: Trials, leads: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """The score test: by how many standard errors the answers ask for more of each term."""
    totals = totals_by(trials.likelihood().gradients(leads, terms), trials.unit)
    return -totals.sum(axis=0) / np.maximum(np.linalg.norm(totals, axis=0), 1e-300)
