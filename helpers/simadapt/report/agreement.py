"""How far people agree: the noise ceiling, disputed questions, and the checks of each subject."""

from functools import cache

import numpy as np
import pandas as pd
from scipy import special, stats

from simadapt.analysis.intervals import FEWEST_TRIPLETS
from simadapt.likelihoods import totals_by
from simadapt.report.diagnostics import position_terms
from simadapt.report.scores import (
    CHANCE,
    COMBINED,
    EMBEDDING,
    ESTIMATE,
    LOWER,
    MODELS,
    PERSONAL,
    UPPER,
    Hits,
    Scores,
)
from simadapt.studies.actions import row_numbers
from simadapt.studies.trials import Trials

CONCENTRATIONS = np.geomspace(1e-3, 1e4, 1000)  # from unanimity to tossing a coin
AT_RANDOM, ONE_POSITION, CONTRARY = "at random", "one position", "against the others"
CLEARLY = 2.58  # standard errors: one subject in 200 lies so far to one side by chance
HABIT = 0.8  # the share of answers in one position that counts as always


def vote_counts(group: np.ndarray, option: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """answers x 3: the votes for each option within that answer's group."""
    counts = np.bincount(3 * group + option, votes, minlength=3 * (group.max() + 1))
    return counts.reshape(-1, 3)[group]


class Ballots:
    """For each answer: its question and option, all `counts` of votes there, and the `others`'.

    The others are the other subjects. Where nobody is named, each vote is taken for another person,
    unless it comes from the same action.
    """

    def __init__(self, answers: Trials) -> None:
        pairs = answers.distinct_pairs()[2]  # a question is its pairs on offer, in any order
        self.question = row_numbers(np.sort(pairs))
        self.option = (pairs < pairs[:, :1]).sum(axis=1)
        self.counts = vote_counts(self.question, self.option, answers.votes)
        named = answers.subject is not None
        person = pd.factorize(answers.subject if named else answers.id)[0]
        voter = row_numbers(np.column_stack([self.question, person]))
        own = answers.votes if named else np.minimum(answers.votes, 1)
        self.others = self.counts - vote_counts(voter, self.option, own)
        self.repeated = self.others.sum(axis=1) > 1e-9
        # The votes that count if each person has one: the first that they gave.
        self.independent = ~pd.Series(voter).duplicated().to_numpy() * (answers.votes / own)

    def agreement(self) -> np.ndarray:
        """The share of the others' votes on each answer's question that are the same."""
        totals = np.where(self.repeated, self.others.sum(axis=1), np.nan)
        return self.others[np.arange(len(totals)), self.option] / totals


def noise_ceiling(answers: Trials) -> Hits:
    """Two bounds and an estimate, from the questions that several people answered.

    The majority of the other people is a model, so the best does at least as well. The majority of
    all votes has seen the one that it predicts, and no model can beat it.
    """
    ballots = Ballots(answers)
    repeated = ballots.repeated
    if (answers.votes % 1).any() or len(np.unique(answers.unit[repeated])) < FEWEST_TRIPLETS:
        return {}
    own, columns = np.eye(3)[ballots.option], {}
    for bound, seen in ((LOWER, ballots.others), (UPPER, ballots.counts)):
        leading = seen == seen.max(axis=1, keepdims=True)
        hits = (leading * own).sum(axis=1) / leading.sum(axis=1)
        columns[bound] = np.where(repeated, hits, np.nan)

    # The estimate is laid between the bounds answer by answer, so that it can be paired with any
    # model. Its scatter is then widened, if need be, to give the estimate's own standard error.
    votes, question = answers.votes[repeated], ballots.question[repeated]
    low, high = (np.average(columns[bound][repeated], weights=votes) for bound in (LOWER, UPPER))
    estimate, error = _estimate(ballots, len(answers.kind.pairs))
    share = np.clip((estimate - low) / max(high - low, 1e-9), 0, 1)
    middle = low + share * (high - low)
    scatter = (1 - share) * columns[LOWER] + share * columns[UPPER] - middle
    shown = np.linalg.norm(np.bincount(question, votes * scatter[repeated])) / votes.sum()
    return columns | {ESTIMATE: middle + scatter * max(1, error / max(shown, 1e-9))}


def trusted_ceiling(models: pd.DataFrame, scores: Scores) -> pd.DataFrame:
    """The table of models, without the rows of the noise ceiling that cannot be trusted.

    The estimate runs high where people hardly agree, and is wrong if a model has passed it. The
    bounds go too if the repeated questions are so untypical that a common model is above both.
    """
    if UPPER not in models.index:
        return models
    others = models.filter(MODELS, axis=0)
    if others.percent.drop(PERSONAL, errors="ignore").max() > models.percent[UPPER]:
        return models.drop([LOWER, ESTIMATE, UPPER])
    passed = (others[["percent", "gain"]] > models.loc[ESTIMATE, ["percent", "gain"]]).any(
        axis=None
    )
    return models if scores.gain(LOWER, CHANCE).low > 0 and not passed else models.drop(ESTIMATE)


def most_disputed(answers: Trials, count: int) -> list[np.ndarray]:
    """For the questions with the most votes against their majority, their answers' positions."""
    ballots = Ballots(answers)
    dissent = pd.Series(ballots.counts.sum(axis=1) - ballots.counts.max(axis=1))
    worst = dissent[dissent > 1e-9].groupby(pd.Series(ballots.question)).first().nlargest(count)
    return [np.flatnonzero(ballots.question == question) for question in worst.index]


def _estimate(ballots: Ballots, options: int) -> tuple[float, float]:
    """The ceiling and its standard error, if questions' shares follow a symmetric Dirichlet.

    For two options that is the beta-binomial model. The estimate is the likeliest, and its error is
    taken under a flat prior on the ceiling.
    """
    counts = vote_counts(ballots.question, ballots.option, ballots.independent)
    counts = np.sort(counts[np.unique(ballots.question, return_index=True)[1]])[:, -options:]
    patterns, times = np.unique(counts[counts.sum(axis=1) > 1], axis=0, return_counts=True)
    alpha = CONCENTRATIONS[:, None]
    each = (special.gammaln(alpha[..., None] + patterns) - special.gammaln(alpha[..., None])).sum(2)
    each -= special.gammaln(options * alpha + patterns.sum(1)) - special.gammaln(options * alpha)
    ceilings = _largest_shares(options)
    fit = each @ times
    best = ceilings[fit.argmax()]
    belief = special.softmax(fit + np.log(np.maximum(-np.gradient(ceilings), 1e-12)))
    return float(best), float(np.sqrt(belief @ (ceilings - best) ** 2))


@cache
def _largest_shares(options: int) -> np.ndarray:
    """The mean of a Dirichlet's largest share, by integrating over its gamma variables."""
    alpha = CONCENTRATIONS[:, None]
    first = np.maximum(alpha - 8 * np.sqrt(alpha), 0)  # the largest is all but surely above this
    x = first + (alpha + 8 * np.sqrt(alpha) + 20 - first) * np.linspace(0, 1, 200) ** 2
    one = special.gammainc(alpha, x)
    # Of the others, none may exceed the one that is largest; its density times x is a gamma's too.
    return np.trapezoid(one ** (options - 1), special.gammainc(alpha + 1, x), axis=1)


def check_subjects(trials: Trials, scores: Scores) -> pd.DataFrame:
    """A row for each subject, with percentages and a flag that is empty if all seems well.

    The answers in `scores` come from these `trials`.
    Low agreement alone earns no flag, since it may be taste. A subject answers at random if
    nothing predicts them clearly better than a guess, not even their own weights, and yet they
    gave enough answers to be clearly below the median subject.
    """
    codes, names = pd.factorize(trials.subject)
    answers, common = scores.answers, EMBEDDING if scores.baseline == CHANCE else scores.baseline
    chance, subject = answers.kind.chance, pd.Index(names).get_indexer(answers.subject)
    best = _best_common_model(scores, [common, COMBINED, EMBEDDING])
    measures = {
        "agreement with model": scores.hits[common].to_numpy(),
        "agreement with others": Ballots(answers).agreement(),
    }
    if PERSONAL in scores:
        measures["predicted by own weights"] = scores.hits[PERSONAL].to_numpy()
    if best != common:
        measures["agreement with embedding"] = scores.hits[best].to_numpy()

    table = pd.DataFrame({"answers": np.bincount(codes, trials.votes)}, names.tolist())
    above, below, behind = np.zeros((3, len(names)), bool)
    for name, hits in measures.items():
        share, error, count = _shares(hits, answers, subject, len(names))
        table[name] = 100 * share
        above |= share > chance + CLEARLY * error
        # A few answers that all miss have no scatter, but prove little.
        error = np.fmax(error, np.sqrt(chance * (1 - chance) / count))
        below |= share < chance - (CLEARLY + 1) * error
        if name == f"agreement with {'model' if best == common else 'embedding'}":
            behind = share < np.nanquantile(share, 0.5, method="higher") - CLEARLY * error
    table["commonest position"], habit = _positions(trials, codes)
    # Someone who always takes one position, and yet is predicted well, is in a sorted file.
    flags = [habit & (behind | ~above), behind & below, behind & ~above]
    table["flag"] = np.select(flags, [ONE_POSITION, CONTRARY, AT_RANDOM], "")
    table["model"] = common
    return table.dropna(axis=1, how="all").rename_axis("subject")


def _best_common_model(scores: Scores, models: list[str]) -> str:
    """The one most clearly above a guess, which favours one that was scored on every answer."""

    def clearness(model: str) -> float:
        lead = (scores.hits[model] - scores.hits[CHANCE]).dropna()
        return lead.mean() * np.sqrt(len(lead))

    return max((model for model in models if model in scores), key=clearness)


def _shares(
    hits: np.ndarray, answers: Trials, subject: np.ndarray, people: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each subject's mean of the known hits, its standard error, and how many answers it rests on.

    The error comes from the hits' own scatter between units. A binomial one would be far too large
    for a mean over many other voters, and too small for comparisons from one ranking.
    """
    votes, hits = np.where(np.isnan(hits), 0.0, answers.votes), np.nan_to_num(hits)
    totals = np.bincount(subject, votes, people)
    totals[totals == 0] = np.nan
    share = np.bincount(subject, votes * hits, people) / totals
    units = np.column_stack([u for u in (answers.unit, answers.other_unit) if u is not None])
    cells = units * people + subject[:, None]
    misses = totals_by(votes * (hits - np.nan_to_num(share)[subject]), cells)
    error = np.sqrt(np.bincount(np.unique(cells) % people, misses**2, people)) / totals
    return share, error, totals**2 / np.maximum(np.bincount(subject, votes**2, people), 1e-300)


def _positions(trials: Trials, subject: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The percentage of each subject's answers in their commonest position; and if habitual."""
    people, chance = subject.max() + 1, 1 / len(trials.kind.pairs)
    if not position_terms(trials).size:
        return np.full(people, np.nan), np.zeros(people, bool)
    known = trials.places[:, 0] >= 0
    counts = pd.crosstab(subject[known], trials.places[known, 0]).reindex(range(people))
    most, total = counts.max(axis=1), counts.sum(axis=1)
    by_luck = stats.binom.sf(most - 1, total, chance) / chance
    habit = (most >= HABIT * total) & (by_luck < 0.01 / people)
    return (100 * most / total).to_numpy(), habit.to_numpy()
