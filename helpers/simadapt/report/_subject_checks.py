"""Does each subject answer as if they were doing the task?"""

import numpy as np
import pandas as pd
from scipy import stats

from simadapt.report._scores import (
    CHANCE,
    COMBINED,
    EMBEDDING,
    FACETS,
    PERSONAL,
    Scores,
    questions_and_options,
    vote_counts,
)
from simadapt.studies.answers import Answers, Triples
from simadapt.studies.constraints import VOTES, is_anchored
from simadapt.studies.study import Study

AT_RANDOM, ONE_POSITION, CONTRARY = "at random", "one position", "against the others"
CLEARLY = 2.58  # standard errors: one subject in 200 lies so far to one side by chance
HABIT = 0.8  # the share of answers in one position that counts as always


def check_subjects(study: Study, given: Answers, triples: Triples, scores: Scores) -> pd.DataFrame:
    """A row for each subject, with percentages and a flag that is empty if all seems well.

    Low agreement alone earns no flag, since it may be taste. A subject answers at random if
    nothing predicts them clearly better than a guess, not even their own weights, and yet they
    gave enough answers to be clearly below the median subject.
    """
    codes, names = pd.factorize(given.subject)
    chance = scores.table[CHANCE].dropna().iloc[0]
    measures = {
        "agreement with model": scores.fair(_best_common_model(scores)).to_numpy(),
        "agreement with others": _agreement(triples, codes),
    }
    if PERSONAL in scores:
        measures["predicted by own weights"] = scores.fair(PERSONAL).to_numpy()

    table = pd.DataFrame({"answers": np.bincount(codes, given.votes)}, names.tolist())
    above, below, behind = np.zeros((3, len(names)), bool)
    for name, hits in measures.items():
        share, count = _shares(hits, given.votes, codes)
        error = np.sqrt(chance * (1 - chance) / count)
        table[name] = 100 * share
        above |= share > chance + CLEARLY * error
        below |= share < chance - (CLEARLY + 1) * error
        if name == "agreement with model":
            behind = share < np.nanquantile(share, 0.5, method="higher") - CLEARLY * error
    table["commonest position"], habit = _positions(study, given, codes, chance)
    flags = [habit, behind & below, behind & ~above]
    table["flag"] = np.select(flags, [ONE_POSITION, CONTRARY, AT_RANDOM], "")
    return table.dropna(axis=1, how="all").rename_axis("subject")


def _best_common_model(scores: Scores) -> str:
    """The one most clearly above a guess, which favours one that was scored on every answer."""

    def clearness(model: str) -> float:
        lead = (scores.fair(model) - scores.table[CHANCE]).dropna()
        return lead.mean() * np.sqrt(len(lead))

    return max((model for model in (FACETS, COMBINED, EMBEDDING) if model in scores), key=clearness)


def _agreement(triples: Triples, subject: np.ndarray) -> np.ndarray:
    """For each answer, the share of other subjects' votes on its question that are the same."""
    question, option = questions_and_options(triples)
    own_question = pd.factorize(question * (subject.max() + 1) + subject)[0]
    others = vote_counts(question, option, triples.votes)
    others = others - vote_counts(own_question, option, triples.votes)
    totals = others.sum(axis=1)
    return others[np.arange(len(option)), option] / np.where(totals > 1e-9, totals, np.nan)


def _shares(
    hits: np.ndarray, votes: np.ndarray, subject: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each subject's mean over the hits that are known, and how many answers that is worth."""
    votes = np.where(np.isnan(hits), 0.0, votes)
    totals = np.bincount(subject, votes)
    totals[totals == 0] = np.nan
    share = np.bincount(subject, votes * np.nan_to_num(hits)) / totals
    return share, totals**2 / np.bincount(subject, votes**2)


def _positions(
    study: Study, given: Answers, subject: np.ndarray, chance: float
) -> tuple[np.ndarray, np.ndarray]:
    """The percentage of each subject's answers in their commonest position, and if it is a habit.

    Where most subjects favour the same column, the file is sorted by answer and says nothing.
    """
    people, judgments = subject.max() + 1, study.judgments
    unknown = np.full(people, np.nan), np.zeros(people, bool)
    if "position" in judgments:
        position = judgments.position.to_numpy()[given.row]
    elif is_anchored(judgments):
        return unknown
    else:
        position = np.nonzero(judgments[VOTES].to_numpy())[1]
    counts = pd.crosstab(subject, position).reindex(range(people), fill_value=0)
    most, total = counts.max(axis=1), counts.sum(axis=1)
    always = most >= HABIT * total
    if counts.empty or ((HABIT * total <= counts.T).mean(axis=1) > 0.5).any():
        return unknown
    by_luck = stats.binom.sf(most - 1, total, chance) / chance
    return (100 * most / total).to_numpy(), (always & (by_luck < 0.01 / people)).to_numpy()
