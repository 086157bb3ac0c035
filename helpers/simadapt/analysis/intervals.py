"""A study's weights with their 95% intervals: over triplets, over subjects and over items.

The bound v >= 0 turns noise in useless facets into weight, taken from the large ones, and a
bootstrap repeats that bias instead of undoing it. So the intervals come from a fit with no bound.
"""

import numpy as np
import pandas as pd
from scipy import stats

from simadapt.learners.base import Learner
from simadapt.learners.logistic import Logistic
from simadapt.learners.measures import typical_size
from simadapt.likelihoods import Likelihood, PlackettLuce, chunks, leads_of, totals_by
from simadapt.studies.study import Study
from simadapt.studies.trials import Trials

TRIPLETS, SUBJECTS, ITEMS = "triplets", "subjects", "items"
MEASURED_PAIRS = 100_000
FEWEST_TRIPLETS = 10  # for any interval


def weight_table(study: Study) -> pd.DataFrame:
    """`analyse(study).weights` without the rest of the report: quick enough for simulations."""
    given = study.trials()
    logistic = given.fit(Logistic())
    return with_intervals(
        study, logistic.weights_, logistic_intervals(study, given, logistic), SUBJECTS
    )


def logistic_intervals(
    study: Study, given: Trials, logistic: Logistic, positions: np.ndarray | None = None
) -> pd.DataFrame:
    """A row for each facet, and the columns "triplets low", "triplets high" and so on.

    The intervals over items need the `positions` of each answer's items.
    """
    if len(pd.unique(given.unit)) < FEWEST_TRIPLETS or len(study.facets) == 1:  # one weight is 1
        return pd.DataFrame()
    uncertainty = Uncertainty(given.X, given.votes, given.unit, logistic.coef_, given.likelihood())
    ends = {TRIPLETS: uncertainty.over_triplets()}
    if count_subjects(given) > 1:
        ends[SUBJECTS] = uncertainty.over_subjects(pd.factorize(given.subject)[0])
    if positions is not None:
        ends[ITEMS] = uncertainty.over_items(positions, _remoteness(study))
    return _table(study, logistic.weights_, ends)


def bootstrap_intervals(study: Study, model: Learner, resamples: int, seed: int) -> pd.DataFrame:
    """For any other learner, whose weights estimate nothing but themselves."""
    table = _table(study, model.weights_, {TRIPLETS: model.weight_intervals(resamples, 0.95, seed)})
    # A weight that never leaves 0 has no interval to speak of, and not one without width.
    return table[table.iloc[:, 0] < table.iloc[:, 1]].reindex(table.index)


def with_intervals(
    study: Study, weights: np.ndarray, intervals: pd.DataFrame, over: str
) -> pd.DataFrame:
    """facet, weight, low and high, the largest first. `over` falls back on triplets."""
    table = pd.DataFrame({"facet": study.facet_names, "weight": weights})
    over = over if f"{over} low" in intervals else TRIPLETS
    for end in ("low", "high"):
        table[end] = np.nan if intervals.empty else intervals[f"{over} {end}"].to_numpy()
    return table.sort_values("weight", ascending=False, kind="stable", ignore_index=True)


def count_subjects(given: Trials) -> int:
    return 0 if given.subject is None else len(pd.unique(given.subject))


def _remoteness(study: Study) -> np.ndarray:
    """items x facets: each item's mean distance from all items, or from a sample of them."""
    count = len(study.items)
    order = np.random.default_rng(0).permutation(count)
    shifts = np.arange(1, 1 + min(count, max(2, MEASURED_PAIRS // count)))
    partners = order[(order.argsort()[:, None] + shifts) % count]
    pairs = np.arange(count).repeat(len(shifts)), partners.ravel()
    distances = (facet.between(study.items, *pairs) for facet in study.facets)
    return np.column_stack([values.reshape(count, -1).mean(axis=1) for values in distances])


def _table(study: Study, weights: np.ndarray, ends: dict[str, np.ndarray]) -> pd.DataFrame:
    """Each interval is stretched, where it must be, to hold the learner's own weight."""
    columns = {}
    for over, interval in ends.items():
        columns[f"{over} low"] = np.minimum(interval[:, 0], weights)
        columns[f"{over} high"] = np.maximum(interval[:, 1], weights)
    return pd.DataFrame(columns, pd.Index(study.facet_names, name="facet"))


RIDGE = 0.1  # enough to keep v finite when every answer can be satisfied
CLEARLY_NEGATIVE = 3.5  # standard errors
PINNED = 1e10  # a ridge this many times the curvature holds a coefficient at 0
NEWTON_STEPS = 100
JACKKNIFED = 100  # with more subjects than this, none has the leverage to need it


class Uncertainty:
    """How far the weights would move with other triplets, other subjects or other items.

    X is trials x leads x facets, and `triplet` numbers each trial's unit. The `likelihood` is by
    default the logistic one. Each method gives a facets x 2 array. The covariances are
    cluster-robust: they hold if the model is wrong, too.
    """

    def __init__(
        self,
        X: np.ndarray,
        votes: np.ndarray,
        triplet: np.ndarray,
        start: np.ndarray,
        likelihood: Likelihood | None = None,
    ) -> None:
        self.X, self.votes, self.triplet = X, votes, triplet
        self.likelihood = likelihood or PlackettLuce(votes)
        self.varies = self.likelihood.informative(X)
        ridge = RIDGE * self.likelihood.ridge_factor * typical_size(X) ** 2
        self._fit(start, ridge)
        self.pinned = np.zeros(len(start), bool)
        self._below, self._error_below = np.zeros((2, len(start)))
        # A clearly negative coefficient is no noise: its weight is 0, and the others' weights are
        # those that they have without it.
        while (negative := self.v < -CLEARLY_NEGATIVE * self._errors()).any():
            self.pinned |= negative
            self._below[negative] = self.v[negative]
            self._error_below[negative] = self._errors()[negative]
            ridge = np.where(negative, PINNED * self.hessian.diagonal(), ridge)
            self._fit(np.where(negative, 0, self.v), ridge)

    def _fit(self, start: np.ndarray, ridge: np.ndarray) -> None:
        self.v, self.hessian = _unbounded_fit(self.X, self.likelihood, start, ridge)
        self.inverse = np.linalg.inv(self.hessian)
        self.moves = self.likelihood.gradients(leads_of(self.X, self.v), self.X)
        for rows in chunks(len(self.X)):  # how far each trial moves v
            self.moves[rows] = -self.moves[rows] @ self.inverse
        self.by_triplet = _spread(totals_by(self.moves, self.triplet))

    def _errors(self) -> np.ndarray:
        return np.sqrt(np.maximum(self.inverse.diagonal(), self.by_triplet.diagonal()))

    def over_triplets(self) -> np.ndarray:
        """Never narrower than the model's own interval: few triplets understate the spread."""
        count = len(np.unique(self.triplet))
        freedom = max(1, count - self.varies.sum())
        robust = self.by_triplet * count / freedom
        return _hull(self._fieller(self.inverse, np.inf), self._fieller(robust, freedom))

    def over_subjects(self, subject: np.ndarray) -> np.ndarray:
        """For the population of subjects. `subject` numbers each answer's subject."""
        subject = np.unique(subject, return_inverse=True)[1]
        moves = totals_by(self.moves, subject)
        if len(moves) <= JACKKNIFED:
            for one in range(len(moves)):  # one Newton step of the fit without this subject
                X = self.X[own := subject == one]
                others = self.hessian - self.likelihood[own].derivatives(leads_of(X, self.v), X)[1]
                moves[one] = np.linalg.solve(others, self.hessian @ moves[one])
        by_subject = _spread(moves) * (len(moves) - 1) / len(moves)
        # Subjects who saw the same triplets also share those triplets' quirks.
        by_both = _spread(totals_by(self.moves, self.triplet * len(moves) + subject))
        crossed = by_subject + self.by_triplet - by_both
        freedom = _effective_count(np.bincount(subject, self.votes)) - 1
        intervals = (self._fieller(spread, freedom) for spread in (by_subject, crossed))
        return _hull(self.over_triplets(), *intervals)

    def over_items(self, positions: np.ndarray, remoteness: np.ndarray) -> np.ndarray:
        """For other items of the same kind. `positions` has each trial's items.

        `remoteness` is items x facets: each item's mean distance from the others. A facet's unit
        is the mean of its column, so an item moves the weights through that too.
        """
        moves = self.v * 2 * (remoteness - remoteness.mean(axis=0)) / len(remoteness)
        moves[np.unique(positions)] += totals_by(self.moves, positions)
        # Each triplet is in all of its items' totals, and should count once.
        spread = _spread(moves) - (positions.shape[1] - 1) * self.by_triplet
        freedom = _effective_count(np.bincount(positions.ravel())) - 1
        return _hull(self.over_triplets(), self._fieller(spread, freedom))

    def _fieller(self, covariance: np.ndarray, freedom: float) -> np.ndarray:
        """The shares s with (v_f - s Σv)² <= t² var(v_f - s Σv), as weights."""
        facets, t = len(self.v), stats.t.ppf(0.975, max(freedom, 1))
        v, covariance = self.v * self.varies, covariance * np.outer(self.varies, self.varies)
        a = v.sum() ** 2 - t**2 * covariance.sum()
        if v.sum() <= 0 or a <= 0:  # the facets may explain nothing: then any shares would do
            return np.tile([0.0, facets], (facets, 1))
        b = v * v.sum() - t**2 * covariance.sum(axis=1)
        c = v**2 - t**2 * covariance.diagonal()
        root = np.sqrt(np.maximum(b**2 - a * c, 0))
        middle, reach = b / a, root / a
        # An estimate outside the possible range is not certain to lie exactly at its end.
        middle[self.pinned] = self._below[self.pinned] / v.sum()
        reach[self.pinned] = t * self._error_below[self.pinned] / v.sum()
        low = np.where(middle > 1, middle - np.hypot(middle - 1, reach), middle - reach)
        high = np.where(middle < 0, middle + np.hypot(middle, reach), middle + reach)
        ends = np.clip(np.column_stack([low, high]), 0, 1)
        if self.pinned.any():  # what those may have, the others may lack
            ends[:, 0] = np.minimum(ends[:, 0], 1 - ends[self.pinned, 1].max())
        ends[~self.varies] = 0, 1  # no answer says anything about such a facet
        return facets * ends


def _unbounded_fit(
    X: np.ndarray, likelihood: Likelihood, v: np.ndarray, ridge: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """v and the Hessian there, by Newton's method from this v."""

    def objective(v: np.ndarray) -> float:
        return float(likelihood.votes @ likelihood.losses(leads_of(X, v)) + ridge @ v**2 / 2)

    value = objective(v)
    for _ in range(NEWTON_STEPS):
        gradient, curvature = likelihood.derivatives(leads_of(X, v), X)
        slope, hessian = -gradient - ridge * v, curvature + np.diag(ridge)
        step = np.linalg.solve(hessian, slope)
        if slope @ step < max(1e-4, 1e-11 * value):  # a hundredth of a standard error
            break
        while (trial := objective(v + step)) > value:
            step /= 2
        v, value = v + step, trial
    return v, hessian


def _spread(moves: np.ndarray) -> np.ndarray:
    return moves.T @ moves


def _effective_count(sizes: np.ndarray) -> float:
    """How many equal clusters would give a mean as precise as these."""
    return float(sizes.sum() ** 2 / (sizes.astype(float) ** 2).sum())


def _hull(*intervals: np.ndarray) -> np.ndarray:
    ends = np.array(intervals)
    return np.column_stack([ends[..., 0].min(axis=0), ends[..., 1].max(axis=0)])
