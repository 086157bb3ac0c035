"""What a study's facets miss, once they may combine in other ways than a sum (notebook 18).

The other ways are Minkowski sums of distances that may saturate: d = (Σ (w g(δ))ᵖ)^(1/p), with
g(δ) = (1 - exp(-s δ)) / s. The exponent p is 1 for a plain sum and 2 for a Euclidean distance. With
a saturation s of 0, g(δ) = δ. Beside d the model may have terms that are linear in the margins,
such as a preference for a position on the screen.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.linear_model import RidgeCV

from simadapt.learners.coordinates import fit_coordinates
from simadapt.learners.newton import newton
from simadapt.likelihoods import chunks, margins_of, totals_by
from simadapt.report.diagnostics import position_terms
from simadapt.report.scores import EXTENDED, MINKOWSKI, Hits, hits
from simadapt.studies.facets import DistanceMatrix, Facet, facet_distances, facet_values
from simadapt.studies.study import Study
from simadapt.studies.trials import Trials

# Weak priors keep each parameter finite where the answers do not determine it.
PRECISIONS = {"log weight": 0.1, "log exponent": 1.0, "saturation": 1.0, "term": 0.1}
STEPS, TOLERANCE, LONGEST_STEP = 40, 0.01, 1.0  # the tolerance is in nats, over all trials
MOST_DISTANCES = 30_000_000  # pairs on offer x facets; above that, the trials are sampled
SHOWN_PAIRS, RANKED_PAIRS, REGRESSED_ITEMS = 5, 100_000, 1000
WIDE_FACET = 3  # with more columns it is a vector, and one of them alone means little
RIDGES, ALL_FACETS = np.geomspace(0.01, 1e4, 13), "all facets"


class PairDistances:
    """The distinct pairs on offer in some trials, and the facets' distances for any of them."""

    def __init__(self, study: Study, *parts: Trials) -> None:
        self.study, self.items = study, len(study.items)
        self._keys = np.unique(np.concatenate([self._keys_of(part).ravel() for part in parts]))

    def __len__(self) -> int:
        return len(self._keys)

    def numbers(self, trials: Trials) -> np.ndarray:
        """trials x pairs on offer: which of the distinct pairs each is."""
        return np.searchsorted(self._keys, self._keys_of(trials))

    def of(self, trials: Trials, facets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These facets x the trials' distinct pairs, and trials x pairs on offer: which each is."""
        first, second, pair = trials.distinct_pairs()
        rows = np.searchsorted(self._keys, first * self.items + second)
        return self._values.T[np.ix_(facets, rows)], pair

    def _keys_of(self, trials: Trials) -> np.ndarray:
        ends = np.sort(trials.positions[:, np.array(trials.kind.pairs)]).astype(np.int64)
        return ends[..., 0] * self.items + ends[..., 1]

    @cached_property
    def _values(self) -> np.ndarray:
        return facet_distances(self.study.facets, self.study.items, *divmod(self._keys, self.items))


class Combination(NamedTuple):
    """`parameters` are the log weights of `facets`, log p, s, and a coefficient for each term."""

    facets: np.ndarray
    parameters: np.ndarray

    @property
    def terms(self) -> np.ndarray:
        return self.parameters[len(self.facets) + 2 :]

    def margins(self, trials: Trials, pairs: PairDistances) -> np.ndarray:
        """From the facets alone, without the terms."""
        distances, pair = pairs.of(trials, self.facets)
        return trials.kind.margins(self.between(distances)[pair])

    def screen_margins(self, trials: Trials, pairs: PairDistances) -> np.ndarray:
        """With the liking for positions, if that was learned for as many as these trials have."""
        margins, terms = self.margins(trials, pairs), position_terms(trials)
        return margins + (
            margins_of(terms, self.terms) if terms.shape[-1] == len(self.terms) else 0
        )

    def between(self, distances: np.ndarray) -> np.ndarray:
        """d, from the distances of its facets x pairs."""
        parts = (distances[:, pairs] for pairs in chunks(distances.shape[1]))
        return np.concatenate([np.empty(0), *(_minkowski(d, self.parameters)[0] for d in parts)])


def fit_combination(
    trials: Trials, pairs: PairDistances, v: np.ndarray, start: Combination | None = None
) -> Combination:
    """By Fisher scoring, for the facets that have weight in the plain sum's coefficients v.

    It has a term for each position on the screen. A `start` from a similar fit only saves steps.
    """
    problem = _Problem(trials, pairs, v)
    theta, count = problem.centre.copy(), len(problem.facets)
    if start is not None:
        known = dict(zip(start.facets, start.parameters, strict=False))
        theta[:count] = [known.get(f, own) for f, own in zip(problem.facets, theta, strict=False)]
        rest = start.parameters[len(start.facets) :][: len(theta) - count]
        theta[count : count + len(rest)] = rest
    found = newton(
        problem.objective,
        problem.derivatives,
        theta,
        bounded=np.arange(len(theta)) == count + 1,  # the saturation
        tolerance=TOLERANCE,
        longest_step=LONGEST_STEP,
        steps=STEPS,
    )
    return Combination(problem.facets, found.x)


def combination_table(
    fitted: Combination, trials: Trials, pairs: PairDistances, v: np.ndarray
) -> pd.DataFrame:
    """The exponent and the saturation with 95% intervals: the widest over units and subjects."""
    problem, theta = _Problem(trials, pairs, v), fitted.parameters
    inverse = np.linalg.inv(problem.derivatives(theta)[1])[:, len(fitted.facets) :][:, :2]
    moves = problem.likelihood.gradients(*problem.margins_and_slopes(theta)) @ inverse
    reach = stats.norm.ppf(0.975) * np.sqrt(inverse[len(fitted.facets) :].diagonal())
    for clusters in problem.clusters:
        if clusters is not None and (count := len(pd.unique(clusters))) > 1:
            totals = totals_by(moves, pd.factorize(clusters)[0])
            errors = np.sqrt(count * totals.var(axis=0, ddof=1))
            reach = np.maximum(reach, stats.t.ppf(0.975, count - 1) * errors)
    ends = theta[len(fitted.facets) :][:2, None] + reach[:, None] * [0, -1, 1]
    rows = {"exponent": np.exp(ends[0]), "saturation": np.maximum(ends[1], 0)}
    table = pd.DataFrame.from_dict(rows, "index", columns=["value", "low", "high"])
    return table.rename_axis("parameter")


class _Problem:
    def __init__(self, trials: Trials, pairs: PairDistances, v: np.ndarray) -> None:
        self.facets = np.flatnonzero(v > 0)
        share = MOST_DISTANCES / (len(trials) * len(trials.kind.pairs) * max(len(self.facets), 1))
        kept = np.random.default_rng(0).random(len(trials)) < share
        trials, self.terms = trials.changed(X=None)[kept], position_terms(trials)[kept]
        self.clusters = trials.unit, trials.subject
        self.head_start = 0.0 if trials.head_start is None else trials.head_start
        self.distances, self.pair = pairs.of(trials, self.facets)
        self.kind, self.likelihood = trials.kind, trials.likelihood()
        counts = [len(self.facets), 1, 1, self.terms.shape[-1]]
        self.precision = np.repeat(list(PRECISIONS.values()), counts)
        self.centre = np.append(np.log(v[self.facets]), np.zeros(sum(counts[1:])))

    def objective(self, theta: np.ndarray) -> float:
        losses = self.likelihood.losses(self._margins(_minkowski(self.distances, theta)[0], theta))
        return float(
            self.likelihood.votes @ losses + self.precision @ (theta - self.centre) ** 2 / 2
        )

    def derivatives(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gradient, hessian = self.likelihood.derivatives(*self.margins_and_slopes(theta))
        return gradient + self.precision * (theta - self.centre), hessian + np.diag(self.precision)

    def margins_and_slopes(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        d, shares = _minkowski(self.distances, theta)
        p, s = np.exp(theta[len(self.facets)]), max(theta[len(self.facets) + 1], 0)
        x = np.clip(s * self.distances, 1e-4, 300)  # below that, the slope in s is its limit
        in_s = self.distances * (1 / np.expm1(x) - 1 / x)
        in_p = (shares * np.log(np.maximum(shares, 1e-300))).sum(axis=0) / p
        slopes = (d * np.vstack([shares, in_p, (shares * in_s).sum(axis=0)])).T.copy()
        return self._margins(d, theta), np.dstack(
            [self.kind.margins(slopes[self.pair]), self.terms]
        )

    def _margins(self, d: np.ndarray, theta: np.ndarray) -> np.ndarray:
        linear = margins_of(self.terms, theta[len(self.facets) + 2 :])
        return self.kind.margins(d[self.pair]) + linear + self.head_start


def _minkowski(distances: np.ndarray, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """d for each pair, and each facet's share of its pth power."""
    log_p, s = theta[len(distances) :][:2]
    felt = -np.expm1(-s * distances) / s if s > 1e-9 else distances
    parts = np.exp(theta[: len(distances), None]) * felt
    largest = parts.max(axis=0, initial=1e-300)  # taken out, so that no power overflows
    powers = (parts / largest) ** np.exp(log_p)
    total = np.maximum(powers.sum(axis=0), 1)
    return largest * total ** np.exp(-log_p), powers / total


def one_more_facet(
    train: Trials, pairs: PairDistances, v: np.ndarray, base: Combination, seed: int
) -> tuple[np.ndarray, Combination]:
    """The one number for each item whose differences add most to the facets, and their refit.

    Facets that correlate with the missing one stand in for it at first, and so hide part of it.
    The second round starts from weights that no longer have to. The refit takes the first
    direction at its shrunken size: given a coefficient, it would overfit the answers it came from.
    """
    rng = np.random.default_rng(seed)

    def direction(model: Combination) -> np.ndarray:
        started = train.changed(X=None, head_start=model.screen_margins(train, pairs))
        return fit_coordinates(started, pairs.items, rng, 1).coordinates

    refit = fit_combination(train.changed(head_start=train.gaps(direction(base))), pairs, v, base)
    return direction(refit), refit


def score_one_more(
    sides: tuple[Trials, Trials, Trials],
    pairs: PairDistances,
    v: np.ndarray,
    start: Combination | None,
    seed: int,
) -> tuple[Hits, np.ndarray]:
    """The hits of the Minkowski sum without and with one more facet, and the log loss so saved.

    `sides` are the training trials, the test trials, and the answers that those imply.
    """
    train, test, answers = sides
    base = fit_combination(train, pairs, v, start)
    z, refit = one_more_facet(train, pairs, v, base, seed)
    found = {
        MINKOWSKI: hits(base.margins(answers, pairs)),
        EXTENDED: hits(refit.margins(answers, pairs) + answers.gaps(z)),
    }
    before, after = (
        base.screen_margins(test, pairs),
        refit.screen_margins(test, pairs) + test.gaps(z),
    )
    return found, test.likelihood().losses(before) - test.likelihood().losses(after)


def predictability(study: Study, direction: pd.Series) -> pd.Series:
    """How well the facets' own values predict the direction for an item that is left out.

    It is √R² of a ridge regression on each facet, and on all together; the best comes first.
    """
    target = direction.sample(min(len(direction), REGRESSED_ITEMS), random_state=0)
    items = study.items.loc[target.index]
    values = {facet.name: own_values(facet, items) for facet in study.facets}
    values[ALL_FACETS] = np.hstack(list(values.values()))
    errors = {
        name: -RidgeCV(RIDGES).fit(columns, target).best_score_  # its leave-one-out error
        for name, columns in values.items()
        if columns.any()
    }
    explained = (1 - pd.Series(errors, dtype=float) / target.var(ddof=0)).clip(lower=0)
    table = np.sqrt(explained).sort_values(ascending=False, kind="stable")
    return table.rename("correlation").rename_axis("facet")


def own_values(facet: Facet, items: pd.DataFrame) -> np.ndarray:
    """items x columns: a facet's numbers, or its categories as indicators, with a variance of 1.

    An unknown value is at the mean. A matrix, or a function of other objects, gives no columns.
    """
    values = pd.DataFrame(facet_values(facet, items)[0])
    if facet.distance == "match":
        values = pd.get_dummies(values.astype(str))
    elif facet.distance == "jaccard":
        values = pd.get_dummies(values[0].explode()).groupby(level=0).max()
    elif isinstance(facet.distance, DistanceMatrix):
        values = values[[]]
    numbers = values.infer_objects().select_dtypes(["number", "bool"]).astype(float)
    centred = (numbers - numbers.mean()).fillna(0).to_numpy()
    return np.asarray(centred / (np.sqrt(centred.var(axis=0).sum()) or 1))


def resemblances(study: Study, direction: pd.Series) -> pd.Series:
    """The rank correlation of the direction with each column of numbers, the strongest first."""
    hidden = {c for facet in study.facets if len(facet.columns) > WIDE_FACET for c in facet.columns}
    columns = study.items.loc[direction.index].select_dtypes(["number", "bool"]).astype(float)
    columns = columns.loc[:, (columns.nunique() > 1) & ~columns.columns.isin(hidden)]
    correlations = columns.rank().corrwith(direction.rank()).rename("correlation")
    return correlations.dropna().sort_values(key=np.abs, ascending=False).rename_axis("column")


def offered_pairs(answers: Trials, rng: np.random.Generator) -> pd.DataFrame:
    """Pairs that were on offer (a sample, if there are many): their positions and their votes."""
    columns = [list(pair) for pair in answers.kind.pairs]
    pairs = np.sort(np.vstack([answers.positions[:, pair] for pair in columns]), axis=1)
    table = pd.DataFrame(pairs, columns=["first", "second"])
    table["offered"] = np.tile(answers.votes, len(columns))
    table["chosen"] = np.where(table.index < len(answers), table.offered, 0)
    table = table.groupby(["first", "second"], as_index=False).sum()
    return table.sample(RANKED_PAIRS, random_state=rng) if len(table) > RANKED_PAIRS else table


def misplaced_pairs(
    pairs: pd.DataFrame, by_facets: np.ndarray, by_votes: np.ndarray, chance: float
) -> pd.DataFrame:
    """The pairs whose percentile of distance differs most between the two, in each direction.

    A pair's own votes must lie on the same side of `chance`, a guess's share of them.
    An item is listed once in each direction: otherwise one stray item would fill the list.
    """
    ranked = pairs.assign(by_facets=by_facets, by_votes=by_votes)
    ranked[["by_facets", "by_votes"]] = 100 * ranked[["by_facets", "by_votes"]].rank(pct=True)
    excess, rows = ranked.by_facets - ranked.by_votes, []
    excess = excess[excess * (ranked.chosen - chance * ranked.offered) > 0]
    for verdict, gaps in (("more alike", excess), ("less alike", -excess)):
        listed: set[object] = set()
        for pair in ranked.loc[gaps[gaps > 0].sort_values(ascending=False).index].itertuples():
            if len(listed) == 2 * SHOWN_PAIRS:
                break
            if listed.isdisjoint({pair.first, pair.second}):
                listed |= {pair.first, pair.second}
                percentiles = pair.by_facets, pair.by_votes
                rows.append(
                    [verdict, pair.first, pair.second, *percentiles, pair.chosen, pair.offered]
                )
    names = ["people find them", "first", "second", "by facets", "by votes", "chosen", "offered"]
    return pd.DataFrame(rows, columns=names)
