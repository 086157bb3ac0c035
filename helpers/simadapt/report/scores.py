"""Held-out scores of every model on the same answers, from a guess to people's own agreement.

Scores are kept answer by answer, so that any two models can be compared in pairs.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from simadapt.analysis.intervals import FEWEST_TRIPLETS as FEWEST_TRIPLETS
from simadapt.analysis.people import fit_subjects
from simadapt.learners.base import Learner
from simadapt.learners.measures import falls_short, predicted
from simadapt.likelihoods import leads_of, totals_by
from simadapt.studies.trials import Trials

CHANCE, UNIFORM, LEARNED = "chance", "uniform weights", "learned weights"
FACETS, PERSONAL = "logistic weights, ties guessed", "each subject's weights"
MINKOWSKI, EXTENDED = "facets, Minkowski sum", "facets and one more"
EMBEDDING, COMBINED = "embedding", "embedding with facets"
LOWER, ESTIMATE, UPPER = (f"noise ceiling, {x}" for x in ("lower bound", "estimate", "upper bound"))
MODELS = [UNIFORM, LEARNED, FACETS, PERSONAL, MINKOWSKI, EXTENDED, EMBEDDING, COMBINED]
RUNGS = [CHANCE, *MODELS, LOWER, ESTIMATE, UPPER]
LOSS_SAVED = "log loss saved by one more facet"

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
    other_unit: np.ndarray | None = None  # where an answer rests on two units
    losses: "Scores | None" = None  # LOSS_SAVED, which has a row for each trial

    def __contains__(self, model: object) -> bool:
        return model in self.table

    def fair(self, model: str) -> pd.Series:
        """A model's hits with each tie guessed, which is the report's one rule for ties."""
        return self.table[guessing(model) if guessing(model) in self else model]

    def estimate(self, values: pd.Series, *, fitted: bool = True) -> Estimate:
        """The mean over votes, times 100, with a 95% interval that counts each unit once.

        Folds share their training data, so Nadeau and Bengio's correction widens the interval of
        anything that was `fitted`.
        """
        known = values.notna().to_numpy()
        if not known.any():  # no repeated triplet fell in the folds that were scored
            return Estimate(np.nan, np.nan, np.nan)
        percents, votes = 100 * values.to_numpy()[known], self.votes[known]
        mean = float(np.average(percents, weights=votes))
        units, misses = self.triplet[known], votes * (percents - mean)
        if (count := len(pd.unique(units))) < 2:
            return Estimate(mean, np.nan, np.nan)
        squares = np.square(totals_by(misses, units)).sum()
        if self.other_unit is not None:  # clustered both ways, which counts each two units twice
            both = np.sort([units, self.other_unit[known]], axis=0).T
            twice = np.square(totals_by(misses, both @ [both.max() + 1, 1])).sum()
            squares = max(np.square(totals_by(misses, both)).sum() - twice, twice)
        variance = squares / votes.sum() ** 2 * count / (count - 1)
        variance *= 1 + fitted * count / self.training_triplets
        half_width = float(stats.t.ppf(0.975, count - 1) * np.sqrt(variance))
        if half_width < 1e-9:  # no exception was seen, which only makes one rare: Wilson's bound
            half_width = 100 * 3.84 / (count + 3.84)
        return Estimate(mean, mean - half_width, mean + half_width)

    def gain(self, model: str, over: str) -> Estimate:
        return self.estimate(self.fair(model) - self.fair(over))

    def explained(self, reference: str, model: str = FACETS) -> Estimate:
        """The facets' gain over a guess as a percentage of the reference's: the delta method."""
        whole = self.table[reference] - self.table[CHANCE]
        part = (self.table[model] - self.table[CHANCE]).where(whole.notna())
        size = self.estimate(whole.where(part.notna())).percent / 100
        ratio = self.estimate(part).percent / 100 / size
        return self.estimate(ratio + (part - ratio * whole) / size)

    def ladder(self) -> pd.DataFrame:
        """Each model's accuracy, and its gain over the facets (or over a guess, without any)."""
        baseline, rows = FACETS if FACETS in self else CHANCE, {}
        for model in (model for model in RUNGS if model in self):
            fitted = model not in (UNIFORM, LOWER, ESTIMATE, UPPER)
            accuracy = (
                self._guess() if model == CHANCE else self.estimate(self.fair(model), fitted=fitted)
            )
            rows[model] = [
                *np.clip(accuracy, 0, 100),
                *np.clip(self.gain(model, baseline), -100, 100),
            ]
        if FACETS in rows and abs(rows[FACETS][0] - rows[LEARNED][0]) < 0.05:
            del rows[FACETS]
        itself = baseline if baseline in rows else LEARNED
        if not rows[itself][3]:
            rows[itself][4:] = np.nan, np.nan  # its gain over itself is no estimate
        columns = ["percent", "low", "high", "gain", "gain_low", "gain_high"]
        return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("model")

    def _guess(self) -> Estimate:
        """The range that holds a guesser's score, with one guess for each unit."""
        chance = self.table[CHANCE].dropna()
        share, count = chance.iloc[0], len(pd.unique(self.triplet[chance.index]))
        half_width = 1.96 * np.sqrt(share * (1 - share) / count)
        return Estimate(100 * share, 100 * (share - half_width), 100 * (share + half_width))


def guessing(model: str) -> str:
    return f"{model}, ties guessed"


def guessed(leads: np.ndarray, sizes: np.ndarray | float = 1.0) -> np.ndarray:
    """The chance of predicting each answer from its leads, if ties are broken at random."""
    not_lost = falls_short(-leads, sizes).all(axis=1)
    return np.asarray(not_lost / (1 + falls_short(leads, sizes).sum(axis=1)))


def guessed_by(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return guessed(leads_of(X, weights), leads_of(np.abs(X), np.abs(weights)))


def score_weights(model: Learner, taught: Trials, test: Trials) -> Columns:
    """Uniform weights, and those that the model learns from `taught`."""
    uniform = np.ones(test.X.shape[-1])
    learned = taught.fit(model).weights_ if len(taught) else uniform
    columns = {}
    for name, weights in ((LEARNED, learned), (UNIFORM, uniform)):
        columns[name] = predicted(test.X, weights)
        columns[guessing(name)] = guessed_by(test.X, weights)
    return columns


def score_subjects(train: Trials, test: Trials, seed: int) -> Columns:
    """Each subject's own weights. One who gave no training answer gets the common ones."""
    common, personal = fit_subjects(train, seed)
    strict, fair = np.empty((2, len(test)))
    for subject, own in test.by_subject().items():
        v = personal.get(subject, common)
        strict[own], fair[own] = predicted(test.X[own], v), guessed_by(test.X[own], v)
    return {PERSONAL: strict, guessing(PERSONAL): fair}
