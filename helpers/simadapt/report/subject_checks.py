"""Does each subject answer as if they were doing the task?"""

import numpy as np
import pandas as pd
from scipy import stats

from simadapt.likelihoods import totals_by
from simadapt.report.diagnostics import position_terms
from simadapt.report.noise_ceiling import Ballots
from simadapt.report.scores import CHANCE, COMBINED, EMBEDDING, FACETS, LEARNED, PERSONAL, Scores
from simadapt.studies.study import Study
from simadapt.studies.trials import Trials

AT_RANDOM, ONE_POSITION, CONTRARY = "at random", "one position", "against the others"
CLEARLY = 2.58  # standard errors: one subject in 200 lies so far to one side by chance
HABIT = 0.8  # the share of answers in one position that counts as always


def check_subjects(study: Study, given: Trials, triples: Trials, scores: Scores) -> pd.DataFrame:
    """A row for each subject, with percentages and a flag that is empty if all seems well.

    `given` are the answers that were scored, and `triples` the trials that they come from.
    Low agreement alone earns no flag, since it may be taste. A subject answers at random if
    nothing predicts them clearly better than a guess, not even their own weights, and yet they
    gave enough answers to be clearly below the median subject.
    """
    codes, names = pd.factorize(triples.subject)
    chance, subject = given.kind.chance, pd.Index(names).get_indexer(given.subject)
    common, best = FACETS if study.facets else EMBEDDING, _best_common_model(scores)
    measures = {
        "agreement with model": scores.fair(common).to_numpy(),
        "agreement with others": Ballots(given).agreement(),
    }
    if PERSONAL in scores:
        measures["predicted by own weights"] = scores.fair(PERSONAL).to_numpy()
    if best != common:
        measures["agreement with embedding"] = scores.fair(best).to_numpy()

    table = pd.DataFrame({"answers": np.bincount(codes, triples.votes)}, names.tolist())
    above, below, behind = np.zeros((3, len(names)), bool)
    for name, hits in measures.items():
        share, error, count = _shares(hits, given, subject, len(names))
        table[name] = 100 * share
        above |= share > chance + CLEARLY * error
        # A few answers that all miss have no scatter, but prove little.
        error = np.fmax(error, np.sqrt(chance * (1 - chance) / count))
        below |= share < chance - (CLEARLY + 1) * error
        if name == f"agreement with {'model' if best == common else 'embedding'}":
            behind = share < np.nanquantile(share, 0.5, method="higher") - CLEARLY * error
    table["commonest position"], habit = _positions(triples, codes)
    # Someone who always takes one position, and yet is predicted well, is in a sorted file.
    flags = [habit & (behind | ~above), behind & below, behind & ~above]
    table["flag"] = np.select(flags, [ONE_POSITION, CONTRARY, AT_RANDOM], "")
    table["model"] = LEARNED if study.facets else EMBEDDING
    return table.dropna(axis=1, how="all").rename_axis("subject")


def _best_common_model(scores: Scores) -> str:
    """The one most clearly above a guess, which favours one that was scored on every answer."""

    def clearness(model: str) -> float:
        lead = (scores.fair(model) - scores.table[CHANCE]).dropna()
        return lead.mean() * np.sqrt(len(lead))

    return max((model for model in (FACETS, COMBINED, EMBEDDING) if model in scores), key=clearness)


def _shares(
    hits: np.ndarray, given: Trials, subject: np.ndarray, people: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each subject's mean of the known hits, its standard error, and how many answers it rests on.

    The error comes from the hits' own scatter between units. A binomial one would be far too large
    for a mean over many other voters, and too small for comparisons from one ranking.
    """
    votes, hits = np.where(np.isnan(hits), 0.0, given.votes), np.nan_to_num(hits)
    totals = np.bincount(subject, votes, people)
    totals[totals == 0] = np.nan
    share = np.bincount(subject, votes * hits, people) / totals
    units = np.column_stack([u for u in (given.unit, given.other_unit) if u is not None])
    cells = units * people + subject[:, None]
    misses = totals_by(votes * (hits - np.nan_to_num(share)[subject]), cells)
    error = np.sqrt(np.bincount(np.unique(cells) % people, misses**2, people)) / totals
    return share, error, totals**2 / np.maximum(np.bincount(subject, votes**2, people), 1e-300)


def _positions(trials: Trials, subject: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The percentage of each subject's answers in their commonest position; and if habitual.."""
    people, chance = subject.max() + 1, 1 / len(trials.kind.pairs)
    if not position_terms(trials).size:
        return np.full(people, np.nan), np.zeros(people, bool)
    known = trials.places[:, 0] >= 0
    counts = pd.crosstab(subject[known], trials.places[known, 0]).reindex(range(people))
    most, total = counts.max(axis=1), counts.sum(axis=1)
    by_luck = stats.binom.sf(most - 1, total, chance) / chance
    habit = (most >= HABIT * total) & (by_luck < 0.01 / people)
    return (100 * most / total).to_numpy(), habit.to_numpy()
