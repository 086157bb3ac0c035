"""Held-out scores of every model on the same answers, with their intervals.

Scores are kept answer by answer, so that any two models can be compared in pairs.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from simadapt.analysis.cross_validation import wilson
from simadapt.learners.logistic import Logistic
from simadapt.learners.measures import falls_short
from simadapt.learners.newton import bounded_newton_step
from simadapt.likelihoods import margins_of, totals_by
from simadapt.studies.trials import Trials

CHANCE, UNIFORM, LEARNED = "chance", "uniform weights", "learned weights"
LOGISTIC, PERSONAL = "logistic weights, ties guessed", "each subject's weights"
MINKOWSKI, EXTENDED = "facets, Minkowski sum", "facets and one more"
EMBEDDING, COMBINED = "embedding", "embedding with facets"
LOWER, ESTIMATE, UPPER = (f"noise ceiling, {x}" for x in ("lower bound", "estimate", "upper bound"))
MODELS = [UNIFORM, LEARNED, LOGISTIC, PERSONAL, MINKOWSKI, EXTENDED, EMBEDDING, COMBINED]
CEILING = [LOWER, ESTIMATE, UPPER]
PLACING = [EXTENDED, EMBEDDING, COMBINED]  # these learn a place for each item

Hits = dict[Any, np.ndarray]  # by model, its hit on each answer


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def hits(margins: np.ndarray, sizes: np.ndarray | float = 1.0) -> np.ndarray:
    """The chance of predicting each answer, if ties are broken at random.

    Parameters
    ----------
    margins : array of shape (answers, rivals)
        How much farther apart a model puts each other pair on offer than the chosen pair.
    sizes : array or float
        Of the terms that each margin is the sum of, which tells a tie from rounding error.

    Returns
    -------
    array of shape (answers,) : 1 or 0, or a fraction where the chosen pair is tied for closest.
    """
    not_lost = falls_short(-margins, sizes).all(axis=1)
    return np.asarray(not_lost / (1 + falls_short(margins, sizes).sum(axis=1)))


def weight_hits(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`hits` for a weighted sum of facets. X is answers x rivals x facets."""
    return hits(margins_of(X, weights), margins_of(np.abs(X), np.abs(weights)))


@dataclass(frozen=True)
class Scores:
    """Models' hits on held-out answers, and the accuracies and gains that follow from them.

    Parameters
    ----------
    hits : DataFrame
        A row for each answer and a column for each model; NaN where a model was not scored.
    answers : Trials
        The same answers.
    training : float
        The number of units that each fold was trained on. Infinite for a separate test set.
    population : bool
        Whether intervals speak for other subjects and items too, or only for these.
    """

    hits: pd.DataFrame
    answers: Trials
    training: float = np.inf
    population: bool = False

    def __contains__(self, model: object) -> bool:
        return model in self.hits

    @property
    def baseline(self) -> str:
        """The facets' logistic weights, or without facets a guess."""
        return next((model for model in (LOGISTIC, LEARNED) if model in self), CHANCE)

    def accuracy(self, model: Any, *, fitted: bool = True) -> Estimate:
        """The percentage of votes predicted. A model that was not `fitted` varies less."""
        return Estimate(*np.clip(self.mean(self.hits[model], fitted=fitted), 0, 100))

    def gain(self, model: Any, over: Any, level: float = 0.95) -> Estimate:
        """One model's lead over another in points, on the answers that both were scored on."""
        return Estimate(*np.clip(self.mean(self.hits[model] - self.hits[over], level), -100, 100))

    def table(self, models: list[str] | None = None, over: str | None = None) -> pd.DataFrame:
        """By model, percent, low and high, and its paired gain, gain_low and gain_high."""
        over, rows = over or self.baseline, {}
        for model in filter(self.__contains__, models or [CHANCE, *MODELS, *CEILING]):
            accuracy: Any = self.accuracy(model, fitted=model not in (UNIFORM, *CEILING))
            if (
                model == CHANCE
            ):  # the range that holds a guesser's score, with a guess for each unit
                ends = wilson(accuracy.value / 100, len(pd.unique(self.answers.unit)))
                accuracy = accuracy.value, 100 * ends[0], 100 * ends[1]
            gain = (0, np.nan, np.nan) if model == over else self.gain(model, over)
            rows[model] = [*accuracy, *gain]
        columns = ["percent", "low", "high", "gain", "gain_low", "gain_high"]
        return pd.DataFrame.from_dict(rows, "index", float, columns).rename_axis("model")

    def mean(self, values: pd.Series, level: float = 0.95, *, fitted: bool = True) -> Estimate:
        """The mean over votes, times 100, with a cluster-robust interval.

        Each unit counts once. Folds share their training data, so Nadeau and Bengio's correction
        widens the interval of anything `fitted`. For a `population`, the variance between subjects
        and that between items are added, each with its own degrees of freedom.
        """
        known = values.notna().to_numpy()
        answers, percents = self.answers.changed(X=None)[known], 100 * values.to_numpy()[known]
        mean = float(np.average(percents, weights=answers.votes)) if known.any() else np.nan
        if (count := len(pd.unique(answers.unit))) < 2:
            return Estimate(mean, np.nan, np.nan)
        residuals = answers.votes * (percents - mean) / answers.votes.sum()

        def variance(clusters: np.ndarray) -> float:
            return float(np.square(totals_by(residuals, clusters)).sum())

        def squared_t(clusters: int) -> float:
            return float(stats.t.ppf((1 + level) / 2, max(clusters - 1, 1)) ** 2)

        by_unit = variance(answers.unit)
        if answers.other_unit is not None:  # clustered both ways, which counts each two units twice
            both = np.sort([answers.unit, answers.other_unit], axis=0).T
            twice = variance(both @ [both.max() + 1, 1])
            by_unit = max(variance(both) - twice, twice)
        correction = count / (count - 1) * (1 + fitted * count / self.training)
        square = squared_t(count) * by_unit * correction
        if self.population:
            items, shown = len(np.unique(answers.positions)), answers.positions.shape[1]
            # An answer is in the totals of all of its items, and so is its unit's variance.
            by_item = variance(answers.positions) * items / max(items - shown, 1)
            square += squared_t(items) * max(by_item - shown * by_unit, 0)
        if self.population and answers.subject is not None:
            subject = pd.factorize(answers.subject)[0]
            people = subject.max() + 1
            by_subject = variance(subject) * people / max(people - 1, 1)
            within = variance(answers.unit * people + subject)
            square += squared_t(people) * max(by_subject - within, 0)
        # If no exception was seen, that only makes one rare.
        reach = np.sqrt(square) if square > 1e-18 else 100 * wilson(0, count)[1]
        return Estimate(mean, mean - reach, mean + reach)


def facet_hits(logistic: Logistic, X: np.ndarray, facets: np.ndarray) -> Hits:
    """Hits on X of each of these facets alone, and of all the others without it."""
    alone = {f"alone {f}": hits(X[..., f]) for f in facets}
    return alone | {f"without {f}": weight_hits(X, without(logistic, f)) for f in facets}


def without(logistic: Logistic, facet: int) -> np.ndarray:
    """The coefficients with one held at 0: a Newton step from the full fit, in place of a refit."""
    v, hessian = logistic.coef_.copy(), logistic.hessian_
    others = np.arange(len(v)) != facet
    if v[facet] and others.any():
        gradient = -hessian[others, facet] * v[facet]
        v[others] += bounded_newton_step(v[others], gradient, hessian[np.ix_(others, others)])
    v[facet] = 0
    return v


def facet_table(scores: Scores, names: list[str]) -> pd.DataFrame:
    """For each facet that was scored, its accuracy alone and the points lost without it."""
    rows = {
        name: [*scores.accuracy(alone, fitted=False), *scores.gain(scores.baseline, f"without {f}")]
        for f, name in enumerate(names)
        if (alone := f"alone {f}") in scores
    }
    columns = ["alone", "alone_low", "alone_high", "lost", "lost_low", "lost_high"]
    return pd.DataFrame.from_dict(rows, "index", float, columns)


def source_hits(train: Trials, X: np.ndarray, sources: np.ndarray) -> Hits:
    """Hits on X of each source's facets alone and of all other facets, each fitted on `train`."""
    fitted = {(False,) * len(sources): hits(0 * X[..., 0])}  # with no facets, every answer is a tie
    found = {}
    for source in pd.unique(sources):
        for name, used in (("only", sources == source), ("all but", sources != source)):
            if tuple(used) not in fitted:
                v = train.changed(X=train.X[..., used]).fit(Logistic()).coef_
                fitted[tuple(used)] = weight_hits(X[..., used], v)
            found[f"{name} {source}"] = fitted[tuple(used)]
    return found


def source_tables(scores: Scores, sources: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each source alone and left out, the best first; and the difference between each two alone.

    The differences' intervals hold all at once, by Bonferroni's correction.
    """
    rows = {
        name: [
            scores.accuracy(f"only {name}").value,
            *scores.gain(scores.baseline, f"all but {name}"),
        ]
        for name in pd.unique(sources)
    }
    table = pd.DataFrame.from_dict(rows, "index", float, ["alone", "lost", "low", "high"])
    table = table.sort_values("alone", ascending=False, kind="stable").rename_axis("source")
    pairs = list(combinations(table.index, 2))
    gains = [
        [first, second, *scores.gain(f"only {first}", f"only {second}", 1 - 0.05 / len(pairs))]
        for first, second in pairs
    ]
    return table, pd.DataFrame(gains, columns=["first", "second", "difference", "low", "high"])
