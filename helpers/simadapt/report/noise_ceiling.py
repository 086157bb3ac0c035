"""The noise ceiling: how well the best model for everyone could do, given that people disagree."""

from functools import cache

import numpy as np
import pandas as pd
from scipy import special

from simadapt.report.scores import ESTIMATE, FEWEST_TRIPLETS, LOWER, UPPER, Columns
from simadapt.studies.actions import row_numbers
from simadapt.studies.trials import Trials

CONCENTRATIONS = np.geomspace(1e-3, 1e4, 1000)  # from unanimity to tossing a coin


def questions_and_options(triples: Trials) -> tuple[np.ndarray, np.ndarray]:
    """A number for each answer's question, from 0, and which of its three items was set apart.

    The same three items under another anchor are another question.
    """
    shown = triples.positions
    ranks = shown.argsort(axis=1).argsort(axis=1)
    anchor = ranks[:, 0] * triples.kind.anchored
    return row_numbers(np.column_stack([np.sort(shown), anchor])), ranks[:, 2]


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
        self.question, self.option = questions_and_options(answers)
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


def noise_ceiling(triples: Trials) -> Columns:
    """Two bounds and an estimate, from the questions that several people answered.

    The majority of the other people is a model, so the best does at least as well. The majority of
    all votes has seen the one that it predicts, and no model can beat it.
    """
    ballots = Ballots(triples)
    repeated = ballots.repeated
    if (triples.votes % 1).any() or len(np.unique(triples.unit[repeated])) < FEWEST_TRIPLETS:
        return {}
    own, columns = np.eye(3)[ballots.option], {}
    for bound, seen in ((LOWER, ballots.others), (UPPER, ballots.counts)):
        leading = seen == seen.max(axis=1, keepdims=True)
        hits = (leading * own).sum(axis=1) / leading.sum(axis=1)
        columns[bound] = np.where(repeated, hits, np.nan)

    # The estimate is laid between the bounds answer by answer, so that it can be paired with any
    # model. Its scatter is then widened, if need be, to give the estimate's own standard error.
    votes, question = triples.votes[repeated], ballots.question[repeated]
    low, high = (np.average(columns[bound][repeated], weights=votes) for bound in (LOWER, UPPER))
    estimate, error = _estimate(ballots, len(triples.kind.pairs))
    share = np.clip((estimate - low) / max(high - low, 1e-9), 0, 1)
    middle = low + share * (high - low)
    scatter = (1 - share) * columns[LOWER] + share * columns[UPPER] - middle
    shown = np.linalg.norm(np.bincount(question, votes * scatter[repeated])) / votes.sum()
    return columns | {ESTIMATE: middle + scatter * max(1, error / max(shown, 1e-9))}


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
