"""How facets combine: a Minkowski sum of distances that may saturate (notebook 18).

d = (Σ (w g(δ))ᵖ)^(1/p), with g(δ) = (1 - exp(-s δ)) / s. The exponent p is 1 for a plain sum and
2 for a Euclidean distance. With a saturation s of 0, g(δ) = δ. Beside d the model may have terms
that are linear in the leads, such as a preference for a position on the screen.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from simadapt.learners.penalised import bounded_newton_step
from simadapt.likelihoods import chunks, leads_of, totals_by
from simadapt.studies.facets import facet_distances
from simadapt.studies.study import Study
from simadapt.studies.trials import Trials

# Weak priors keep each parameter finite where the answers do not determine it.
PRECISIONS = {"log weight": 0.1, "log exponent": 1.0, "saturation": 1.0, "term": 0.1}
STEPS, TOLERANCE, LONGEST_STEP = 40, 0.01, 1.0  # the tolerance is in nats, over all trials
MOST_DISTANCES = 30_000_000  # pairs on offer x facets; above that, the trials are sampled
UNBOUNDED = 100.0  # a distance from the bound at 0 that no step can cover


class PairDistances:
    """The facets' distances for the pairs on offer in some trials, and so in any part of them."""

    def __init__(self, study: Study, trials: Trials) -> None:
        first, second, _ = trials.distinct_pairs()
        self._size = len(study.items)
        self._keys = first * self._size + second
        self._values = facet_distances(study.facets, study.items, first, second)

    def of(self, trials: Trials, facets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These facets x the trials' distinct pairs, and trials x pairs on offer: which each is."""
        first, second, pair = trials.distinct_pairs()
        rows = np.searchsorted(self._keys, first * self._size + second)
        return self._values.T[np.ix_(facets, rows)], pair


class Combination(NamedTuple):
    """`parameters` are the log weights of `facets`, log p, s, and a coefficient for each term."""

    facets: np.ndarray
    parameters: np.ndarray

    @property
    def terms(self) -> np.ndarray:
        return self.parameters[len(self.facets) + 2 :]

    def leads(self, trials: Trials, pairs: PairDistances) -> np.ndarray:
        """From the facets alone, without the terms."""
        distances, pair = pairs.of(trials, self.facets)
        return trials.kind.leads(self.between(distances)[pair])

    def between(self, distances: np.ndarray) -> np.ndarray:
        """d, from the distances of its facets x pairs."""
        parts = (distances[:, pairs] for pairs in chunks(distances.shape[1]))
        return np.concatenate([np.empty(0), *(_minkowski(d, self.parameters)[0] for d in parts)])


def fit_combination(
    trials: Trials,
    pairs: PairDistances,
    v: np.ndarray,
    terms: np.ndarray,
    start: Combination | None = None,
) -> Combination:
    """By Fisher scoring, for the facets that have weight in the plain sum's coefficients v.

    `terms` is trials x leads x terms. A `start` from a similar fit only saves steps.
    """
    problem = _Problem(trials, pairs, v, terms)
    theta, count = problem.centre.copy(), len(problem.facets)
    if start is not None:
        known = dict(zip(start.facets, start.parameters, strict=False))
        theta[:count] = [known.get(f, own) for f, own in zip(problem.facets, theta, strict=False)]
        rest = start.parameters[len(start.facets) :][: len(theta) - count]
        theta[count : count + len(rest)] = rest
    value = problem.objective(theta)
    for _ in range(STEPS):
        gradient, hessian = problem.derivatives(theta)
        room = np.where(np.arange(len(theta)) == count + 1, theta, UNBOUNDED)  # s >= 0
        step = bounded_newton_step(room, gradient, hessian)
        if -gradient @ step < TOLERANCE:
            break
        step /= max(1, np.abs(step[: count + 2]).max() / LONGEST_STEP)
        while (trial := problem.objective(theta + step)) > value and np.abs(step).max() > 1e-6:
            step /= 2
        theta, value, gained = theta + step, trial, value - trial
        if gained < TOLERANCE / 10:
            break
    return Combination(problem.facets, theta)


def combination_table(
    fitted: Combination, trials: Trials, pairs: PairDistances, v: np.ndarray, terms: np.ndarray
) -> pd.DataFrame:
    """The exponent and the saturation with 95% intervals: the widest over units and subjects."""
    problem, theta = _Problem(trials, pairs, v, terms), fitted.parameters
    inverse = np.linalg.inv(problem.derivatives(theta)[1])[:, len(fitted.facets) :][:, :2]
    moves = problem.likelihood.gradients(*problem.leads_and_slopes(theta)) @ inverse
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
    def __init__(
        self, trials: Trials, pairs: PairDistances, v: np.ndarray, terms: np.ndarray
    ) -> None:
        self.facets = np.flatnonzero(v > 0)
        share = MOST_DISTANCES / (len(trials) * len(trials.kind.pairs) * max(len(self.facets), 1))
        kept = np.random.default_rng(0).random(len(trials)) < share
        trials, self.terms = trials.changed(X=None)[kept], terms[kept]
        self.clusters = trials.unit, trials.subject
        self.head_start = 0.0 if trials.head_start is None else trials.head_start
        self.distances, self.pair = pairs.of(trials, self.facets)
        self.kind, self.likelihood = trials.kind, trials.likelihood()
        counts = [len(self.facets), 1, 1, terms.shape[-1]]
        self.precision = np.repeat(list(PRECISIONS.values()), counts)
        self.centre = np.append(np.log(v[self.facets]), np.zeros(sum(counts[1:])))

    def objective(self, theta: np.ndarray) -> float:
        losses = self.likelihood.losses(self._leads(_minkowski(self.distances, theta)[0], theta))
        return float(
            self.likelihood.votes @ losses + self.precision @ (theta - self.centre) ** 2 / 2
        )

    def derivatives(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gradient, hessian = self.likelihood.derivatives(*self.leads_and_slopes(theta))
        return gradient + self.precision * (theta - self.centre), hessian + np.diag(self.precision)

    def leads_and_slopes(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        d, shares = _minkowski(self.distances, theta)
        p, s = np.exp(theta[len(self.facets)]), max(theta[len(self.facets) + 1], 0)
        x = np.clip(s * self.distances, 1e-4, 300)  # below that, the slope in s is its limit
        in_s = self.distances * (1 / np.expm1(x) - 1 / x)
        in_p = (shares * np.log(np.maximum(shares, 1e-300))).sum(axis=0) / p
        slopes = (d * np.vstack([shares, in_p, (shares * in_s).sum(axis=0)])).T.copy()
        return self._leads(d, theta), np.dstack([self.kind.leads(slopes[self.pair]), self.terms])

    def _leads(self, d: np.ndarray, theta: np.ndarray) -> np.ndarray:
        linear = leads_of(self.terms, theta[len(self.facets) + 2 :])
        return self.kind.leads(d[self.pair]) + linear + self.head_start


def _minkowski(distances: np.ndarray, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """d for each pair, and each facet's share of its pth power."""
    log_p, s = theta[len(distances) :][:2]
    felt = -np.expm1(-s * distances) / s if s > 1e-9 else distances
    parts = np.exp(theta[: len(distances), None]) * felt
    largest = parts.max(axis=0, initial=1e-300)  # taken out, so that no power overflows
    powers = (parts / largest) ** np.exp(log_p)
    total = np.maximum(powers.sum(axis=0), 1)
    return largest * total ** np.exp(-log_p), powers / total
