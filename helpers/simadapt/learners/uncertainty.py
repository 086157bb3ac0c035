"""Intervals for the weights of a logistic fit.

They are meant to hold the weights that the same fit would give with unlimited data. The bound
v >= 0 makes that hard in two ways. Noise gives weight to useless facets, at the cost of the large
ones; a fit with no bound has no such bias. But if a facet's true effect is negative, that fit aims
at the wrong weights, and the facets that have weight are the right ones to fit. So each interval
covers both cases: the fit of the facets that have weight, and the fit of all whose effect is not
clearly negative. Each is one Newton step from the fit that is reported.
"""

from collections.abc import Callable

import numpy as np
from scipy import stats

from simadapt.learners.measures import typical_size
from simadapt.likelihoods import Likelihood, chunks, margins_of, totals_by

RIDGE = 0.1  # enough to keep v finite when every answer can be satisfied
CLEARLY_NEGATIVE = 2.5  # standard errors
JACKKNIFED = 100  # with more subjects than this, none has the leverage to need it

# From which facets are fitted and the inverse of their Hessian, to covariances of their v.
Covariances = Callable[[np.ndarray, np.ndarray], list[np.ndarray]]


class Uncertainty:
    """How far the weights would move with other trials, other subjects or other items.

    The covariances are cluster-robust, so they hold if the model is wrong, too. Each method
    returns a facets x 2 array.

    Parameters
    ----------
    X : array of shape (trials, margins, facets)
    likelihood : of those trials
    unit : array of shape (trials,), the same for trials that are not independent
    v : the fitted coefficients, none of them negative
    level : the share of studies in which an interval should hold the weight
    """

    def __init__(
        self,
        X: np.ndarray,
        likelihood: Likelihood,
        unit: np.ndarray,
        v: np.ndarray,
        level: float = 0.95,
    ) -> None:
        self.X, self.likelihood, self.v, self.level = X, likelihood, v, level
        self.unit, self.varies = np.unique(unit, return_inverse=True)[1], likelihood.informative(X)
        self.margins = margins_of(X, v)
        gradient, curvature = likelihood.derivatives(self.margins, X)
        ridge = RIDGE * likelihood.ridge_factor * typical_size(X) ** 2
        self.gradient, self.hessian = gradient + ridge * v, curvature + np.diag(ridge)
        # Each trial's term of the gradient. At a bound they do not sum to 0, so they are centred.
        self.terms, share = likelihood.gradients(self.margins, X), likelihood.votes
        for rows in chunks(len(X)):
            self.terms[rows] -= np.outer(share[rows], gradient / share.sum())
        self.by_unit = _spread(totals_by(self.terms, self.unit))
        self.plausible = self.varies.copy()
        while (negative := self._clearly_negative()).any():
            self.plausible[negative] = False

    def over_units(self) -> np.ndarray:
        """Never narrower than the model's own interval: few units understate the spread."""
        count = int(self.unit.max()) + 1
        own = self._intervals(lambda fitted, inverse: [inverse], np.inf)
        correction = count / max(count - 1, 1) * len(self.X) / max(len(self.X) - len(self.v), 1)

        def robust(fitted: np.ndarray, inverse: np.ndarray) -> list[np.ndarray]:
            return [_sandwich(inverse, self.by_unit, fitted) * min(correction, 2)]

        return _hull(own, self._intervals(robust, count - 1))

    def over_subjects(self, subject: np.ndarray) -> np.ndarray:
        """For the population of subjects. `subject` numbers each trial's subject from 0."""
        totals = totals_by(self.terms, subject)
        # Subjects who saw the same triplets also share those triplets' quirks.
        shared = self.by_unit - _spread(totals_by(self.terms, self.unit * len(totals) + subject))
        members = [subject == one for one in range(len(totals) * (len(totals) <= JACKKNIFED))]
        parts = [
            self.likelihood[own].derivatives(self.margins[own], self.X[own]) for own in members
        ]

        def covariances(fitted: np.ndarray, inverse: np.ndarray) -> list[np.ndarray]:
            moves = totals[:, fitted] @ inverse
            for one, (_, hessian) in enumerate(parts):  # one Newton step without this subject
                others = (self.hessian - hessian)[np.ix_(fitted, fitted)]
                moves[one] = np.linalg.solve(others, totals[one, fitted])
            by_subject = _spread(moves) * (len(moves) - 1) / len(moves)
            return [by_subject, by_subject + _sandwich(inverse, shared, fitted)]

        freedom = _effective_count(np.bincount(subject, self.likelihood.votes)) - 1
        return _hull(self.over_units(), self._intervals(covariances, freedom))

    def over_items(self, positions: np.ndarray, remoteness: np.ndarray) -> np.ndarray:
        """For other items of the same kind. `positions` has each trial's items.

        `remoteness` is items x facets: each item's mean distance from the others. A facet's unit
        is the mean of its column, so an item moves the weights through that too.
        """
        totals = totals_by(self.terms, positions)
        through_units = self.v * 2 * (remoteness - remoteness.mean(axis=0)) / len(remoteness)

        def covariances(fitted: np.ndarray, inverse: np.ndarray) -> list[np.ndarray]:
            moves = through_units[:, fitted]
            moves[np.unique(positions)] -= totals[:, fitted] @ inverse
            # Each trial is in all of its items' totals, and should count once.
            doubled = (positions.shape[1] - 1) * _sandwich(inverse, self.by_unit, fitted)
            return [_spread(moves) - doubled]

        freedom = _effective_count(np.bincount(positions.ravel())) - 1
        return _hull(self.over_units(), self._intervals(covariances, freedom))

    def _refit(self, fitted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These facets' coefficients with no bound and the others at 0, and the inverse Hessian."""
        inverse = np.linalg.inv(self.hessian[np.ix_(fitted, fitted)])
        return inverse @ (self.hessian @ self.v - self.gradient)[fitted], inverse

    def _clearly_negative(self) -> np.ndarray:
        v, inverse = self._refit(self.plausible)
        robust = _sandwich(inverse, self.by_unit, self.plausible)
        errors = np.sqrt(np.maximum(inverse.diagonal(), robust.diagonal()))
        negative = np.zeros(len(self.v), bool)
        negative[self.plausible] = v < -CLEARLY_NEGATIVE * errors
        return negative & (self.v == 0)

    def _intervals(self, covariances: Covariances, freedom: float) -> np.ndarray:
        t, found = stats.t.ppf((1 + self.level) / 2, max(freedom, 1)), []
        shares = self.v / self.v.sum() if self.v.any() else np.full(len(self.v), 1 / len(self.v))
        for fitted in (self.plausible, self.varies & (self.v > 0)):
            v, inverse = self._refit(fitted)
            for covariance in covariances(fitted, inverse):
                found.append(np.column_stack([shares, shares]))
                found[-1][fitted] = _fieller(v, covariance, t)
        ends = _hull(*found, np.column_stack([shares, shares]))
        # A clearly negative effect is not certain to stay below 0 with other subjects or items.
        if (negative := self.varies & ~self.plausible).any():
            v, inverse = self._refit(self.varies)
            variance = np.max([c.diagonal() for c in covariances(self.varies, inverse)], axis=0)
            reach = _upper_end(np.minimum(v, 0), t * np.sqrt(np.maximum(variance, 0)))
            ends[negative, 1] = reach[negative[self.varies]] / max(self.v.sum(), 1e-300)
        # No share can be more than the others leave. Among many useless facets some low end is
        # above 0 by chance, so only those count that are about three standard errors above it.
        ends = np.clip(ends, 0, 1)
        taken = np.where(self.varies & (ends[:, 0] > shares / 3), ends[:, 0], 0)
        ends[:, 1] = np.minimum(ends[:, 1], 1 - (taken.sum() - taken))
        ends[~self.varies] = 0, 1  # no answer says anything about such a facet
        return len(self.v) * ends


def _fieller(v: np.ndarray, covariance: np.ndarray, t: float) -> np.ndarray:
    """For each facet f, the ends of the shares s with (v_f - s Σv)² <= t² var(v_f - s Σv)."""
    a = v.sum() ** 2 - t**2 * covariance.sum()
    if v.sum() <= 0 or a <= 0:  # the facets may explain nothing: then any shares would do
        return np.tile([0.0, 1.0], (len(v), 1))
    b = v * v.sum() - t**2 * covariance.sum(axis=1)
    c = v**2 - t**2 * covariance.diagonal()
    middle, reach = b / a, np.sqrt(np.maximum(b**2 - a * c, 0)) / a
    return np.column_stack([1 - _upper_end(1 - middle, reach), _upper_end(middle, reach)])


def _upper_end(middle: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """An estimate below 0 is not certain to be exactly 0, so its interval keeps some width."""
    return np.where(middle < 0, middle + np.hypot(middle, reach), middle + reach)


def _sandwich(inverse: np.ndarray, spread: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    return np.asarray(inverse @ spread[np.ix_(fitted, fitted)] @ inverse)


def _spread(moves: np.ndarray) -> np.ndarray:
    return np.asarray(moves.T @ moves)


def _effective_count(sizes: np.ndarray) -> float:
    """How many equal clusters would give a mean as precise as these."""
    return float(sizes.sum() ** 2 / (sizes.astype(float) ** 2).sum())


def _hull(*intervals: np.ndarray) -> np.ndarray:
    ends = np.array(intervals)
    return np.column_stack([ends[..., 0].min(axis=0), ends[..., 1].max(axis=0)])
