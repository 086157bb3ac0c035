"""Held-out scores of every model on the same answers, from a guess to people's own agreement.

Scores are kept answer by answer, so that any two models can be compared in pairs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from simadapt.analysis.embedding import FacetFeatures
from simadapt.analysis.similarity import Similarity
from simadapt.analysis.subjects import fit_subjects
from simadapt.learners.base import Learner
from simadapt.learners.coordinates import fit_coordinates
from simadapt.learners.logistic import Logistic, log_loss
from simadapt.learners.measures import falls_short, predicted
from simadapt.report._missing import extra_facet
from simadapt.studies.answers import Answers, Triples
from simadapt.studies.study import Study

CHANCE, UNIFORM, LEARNED = "chance", "uniform weights", "learned weights"
FACETS, PERSONAL = "logistic weights, ties guessed", "each subject's weights"
EXTENDED, EMBEDDING, COMBINED = "facets and one more", "embedding", "embedding with facets"
LOWER, UPPER = "noise ceiling, lower bound", "noise ceiling, upper bound"
RUNGS = [CHANCE, UNIFORM, LEARNED, FACETS, PERSONAL, EXTENDED, EMBEDDING, COMBINED, LOWER, UPPER]
LOSS_SAVED = "log loss saved by one more facet"
FEWEST_TRIPLETS = 10  # for any score with an interval

Columns = dict[Any, np.ndarray]  # a value for each answer, by model


class Estimate(NamedTuple):
    percent: float
    low: float
    high: float


@dataclass(frozen=True)
class Scores:
    """`table` has a row for each answer and a column for each model; NaN if it was not scored."""

    table: pd.DataFrame
    votes: np.ndarray
    triplet: np.ndarray
    training_triplets: float  # in each fold; infinite for a separate test set

    def __contains__(self, model: object) -> bool:
        return model in self.table

    def fair(self, model: str) -> pd.Series:
        """A model's hits with its ties broken at random: else any tie-breaker would beat it."""
        return self.table[guessing(model) if guessing(model) in self else model]

    def estimate(self, values: pd.Series, *, fitted: bool = True) -> Estimate:
        """The mean over votes, times 100, with a 95% interval that takes triplets as its units.

        Folds share their training data, so Nadeau and Bengio's correction widens the interval of
        anything that was `fitted`.
        """
        known = values.notna().to_numpy()
        if not known.any():  # no repeated triplet fell in the folds that were scored
            return Estimate(np.nan, np.nan, np.nan)
        percents, votes = 100 * values.to_numpy()[known], self.votes[known]
        mean = float(np.average(percents, weights=votes))
        codes = pd.factorize(self.triplet[known])[0]
        totals, count = np.bincount(codes, votes * (percents - mean)), codes.max() + 1
        if count < 2:
            return Estimate(mean, np.nan, np.nan)
        variance = totals @ totals / votes.sum() ** 2 * count / (count - 1)
        variance *= 1 + fitted * count / self.training_triplets
        half_width = float(stats.t.ppf(0.975, count - 1) * np.sqrt(variance))
        return Estimate(mean, mean - half_width, mean + half_width)

    def gain(self, model: str, over: str) -> Estimate:
        return self.estimate(self.fair(model) - self.fair(over))

    def explained(self, reference: str) -> Estimate:
        """The facets' gain over a guess as a percentage of the reference's: the delta method."""
        whole = self.table[reference] - self.table[CHANCE]
        part = (self.table[FACETS] - self.table[CHANCE]).where(whole.notna())
        size = self.estimate(whole.where(part.notna())).percent / 100
        ratio = self.estimate(part).percent / 100 / size
        return self.estimate(ratio + (part - ratio * whole) / size)

    def ladder(self) -> pd.DataFrame:
        """Each model's accuracy, and its gain over the facets (or over a guess, without any)."""
        baseline, rows = FACETS if FACETS in self else CHANCE, {}
        for model in (model for model in RUNGS if model in self):
            fitted = model not in (UNIFORM, LOWER, UPPER)
            accuracy = np.clip(self.estimate(self.table[model], fitted=fitted), 0, 100)
            rows[model] = [*accuracy, *np.clip(self.gain(model, baseline), -100, 100)]
        if FACETS in rows and abs(rows[FACETS][0] - rows[LEARNED][0]) < 0.05:
            del rows[FACETS]
        columns = ["percent", "low", "high", "gain", "gain_low", "gain_high"]
        return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("model")


def guessing(model: str) -> str:
    return f"{model}, ties guessed"


def guessed(leads: np.ndarray, sizes: np.ndarray | float = 1.0) -> np.ndarray:
    """The chance of predicting each answer from its leads, if ties are broken at random."""
    not_lost = falls_short(-leads, sizes).all(axis=1)
    return np.asarray(not_lost / (1 + falls_short(leads, sizes).sum(axis=1)))


def guessed_by(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return guessed(X @ weights, np.abs(X) @ np.abs(weights))


def score_weights(model: Learner, taught: Answers, test: Answers) -> Columns:
    """Uniform weights, and those that the model learns from `taught`."""
    uniform = np.ones(test.X.shape[-1])
    learned = taught.teach(model).weights_ if len(taught) else uniform
    columns = {}
    for name, weights in ((LEARNED, learned), (UNIFORM, uniform)):
        columns[name] = predicted(test.X, weights)
        columns[guessing(name)] = guessed_by(test.X, weights)
    return columns


def score_subjects(train: Answers, test: Answers, seed: int) -> Columns:
    """Each subject's own weights. One who gave no training answer gets the common ones."""
    common, personal = fit_subjects(train, seed)
    strict, fair = np.empty((2, len(test)))
    for subject, own in test.by_subject().items():
        v = personal.get(subject, common)
        strict[own], fair[own] = predicted(test.X[own], v), guessed_by(test.X[own], v)
    return {PERSONAL: strict, guessing(PERSONAL): fair}


def score_coordinates(
    study: Study,
    triples: Sequence[Triples],
    X: Sequence[np.ndarray],
    logistic: Logistic | None,
    rng: np.random.Generator,
) -> Columns:
    """The models that place items. `triples` and X are each a pair: training, then test."""
    (train, test), items = triples, len(study.items)
    columns = {EMBEDDING: guessed(test.gaps(fit_coordinates(train, items, rng).coordinates))}
    if logistic is None:
        return columns
    features = FacetFeatures(Similarity(study.facets, logistic.weights_), study.items, rng)
    combined = fit_coordinates(train, items, rng, features=features.values)
    direction, v = extra_facet(X[0], train, logistic.coef_, items, rng)
    leads = X[1] @ v + test.gaps(direction)
    return columns | {
        COMBINED: guessed(test.gaps(combined.coordinates)),
        EXTENDED: guessed(leads),
        LOSS_SAVED: log_loss(X[1] @ logistic.coef_) - log_loss(leads),
    }


def questions_and_options(triples: Triples) -> tuple[np.ndarray, np.ndarray]:
    """A number for each answer's question, from 0, and which of its three items was set apart.

    The same three items under another anchor are another question.
    """
    ranks = triples.positions.argsort(axis=1).argsort(axis=1)
    anchor = ranks[:, 0] if triples.head_start.shape[1] == 1 else 0
    return np.unique(3 * triples.triplet + anchor, return_inverse=True)[1], ranks[:, 2]


def vote_counts(group: np.ndarray, option: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """answers x 3: the votes for each option within that answer's group."""
    counts = np.bincount(3 * group + option, votes, minlength=3 * (group.max() + 1))
    return counts.reshape(-1, 3)[group]


def noise_ceiling(triples: Triples) -> Columns:
    """Bounds on the accuracy of the best model for everyone, where questions were repeated.

    The majority of the other votes is a model, so the best does at least as well. The majority of
    all votes has seen the one that it predicts, and no model can beat it.
    """
    question, option = questions_and_options(triples)
    counts = vote_counts(question, option, triples.votes)
    repeated = counts.sum(axis=1) > 1
    if (triples.votes % 1).any() or len(np.unique(triples.triplet[repeated])) < FEWEST_TRIPLETS:
        return {}
    own, columns = np.eye(3)[option], {}
    for bound, seen in ((LOWER, counts - own), (UPPER, counts)):
        leading = seen == seen.max(axis=1, keepdims=True)
        hits = (leading * own).sum(axis=1) / leading.sum(axis=1)
        columns[bound] = np.where(repeated, hits, np.nan)
    return columns
