"""Minimise the number of violated constraints itself, by simulated annealing (notebook 07)."""

import numpy as np
from numba import njit

from simadapt.checks import require_whole
from simadapt.learners.augmented_lagrangian import SparseRows, compress
from simadapt.learners.base import Learner, to_valid
from simadapt.learners.logistic import Logistic
from simadapt.learners.measures import falls_short, typical_size, violated

HOTTEST, COLDEST = 1.0, 0.15  # temperatures, in violations
FLOOR = 0.3  # of the average coefficient: the prior mean of a facet that logistic gives nothing


class FewestViolations(Learner):
    """Searches for the valid weights that violate the fewest constraints (or votes).

    Along one weight the count is a step function, so that weight can be drawn exactly from
    exp(-count / temperature) times a prior. Sweeping over the facets while cooling is annealed
    Gibbs sampling. The prior is exponential, with a mean near the logistic learner's coefficient:
    a facet gets a large weight only if that mends constraints, so none is parked. The problem is
    NP-hard, and the result is the best weighting visited, not a proven optimum.

    Parameters
    ----------
    sweeps : int
        Passes over the facets. More find fewer violations.
    random_state : int, optional
        Decides the draws.

    Examples
    --------
    >>> X = [[1.0, -2.0], [1.0, -3.0], [-1.0, 1.0]]  # the last row contradicts the others
    >>> round(FewestViolations(sweeps=50).fit(X).score(X), 2)
    0.67
    """

    ignores_order = True
    relative_cost = 200

    def __init__(self, sweeps: int = 1000, random_state: int | None = 0) -> None:
        self.sweeps = sweeps
        self.random_state = random_state

    def _learn(self, X: np.ndarray, votes: np.ndarray, new: int) -> np.ndarray:
        require_whole("sweeps", self.sweeps)
        votes, sizes = votes / votes.mean(), typical_size(X)
        smooth = Logistic().fit(X, sample_weight=votes).coef_ * sizes
        prior = (smooth + FLOOR * (smooth.mean() or 1.0)) / sizes
        # The search is chaotic. Rounding the prior and each draw to single precision wipes out
        # the last-digit differences between machines before they can grow.
        prior = prior.astype(np.float32).astype(float)
        temperatures = np.geomspace(HOTTEST, COLDEST, self.sweeps)
        rng = np.random.default_rng(self.random_state)
        found = _anneal(compress(X.T), votes, prior, temperatures, rng)
        candidates = np.column_stack([smooth / sizes, found])
        return to_valid(candidates[:, np.argmin(votes @ violated(X, candidates))])


@njit(cache=True)
def _anneal(
    by_facet: SparseRows,
    votes: np.ndarray,
    prior: np.ndarray,
    temperatures: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    starts, rows, values = by_facet
    w, best, fewest = prior.copy(), prior.copy(), np.inf
    for temperature in temperatures:
        # Afresh each sweep, so that rounding cannot pile up.
        margins, sizes = np.zeros(len(votes)), np.zeros(len(votes))
        for f in range(len(w)):
            for k in range(starts[f], starts[f + 1]):
                margins[rows[k]] += values[k] * w[f]
                sizes[rows[k]] += abs(values[k]) * w[f]
        count = 0.0
        for j in range(len(votes)):
            count += votes[j] * falls_short(margins[j], sizes[j])
        if count < fewest - 1e-9:
            fewest, best = count, w.copy()
            if count == 0:
                break
        for f in range(len(w)):
            touched, x = rows[starts[f] : starts[f + 1]], values[starts[f] : starts[f + 1]]
            # Row j changes sides where this weight passes crossings[j].
            crossings, changes = np.empty(len(x)), np.empty(len(x))
            n = 0
            for k in range(len(x)):
                crossing = (w[f] - margins[touched[k]] / x[k]) / prior[f]
                if 1e-9 < crossing < 12:
                    crossings[n], changes[n] = crossing, -np.sign(x[k]) * votes[touched[k]]
                    n += 1
            new = prior[f] * _draw(crossings[:n], changes[:n] / temperature, rng)
            for k in range(len(x)):
                margins[touched[k]] += x[k] * (new - w[f])
            w[f] = new
    return best


@njit(cache=True)
def _draw(crossings: np.ndarray, changes: np.ndarray, rng: np.random.Generator) -> float:
    """Draw t in (0, 12) with density exp(-t - energy), where energy jumps at the crossings."""
    order = np.argsort(crossings)
    survival, energy = np.empty(len(order) + 2), np.zeros(len(order) + 1)
    survival[0], survival[-1], lowest = 1.0, np.exp(-12.0), 0.0
    for i, k in enumerate(order):
        survival[i + 1], energy[i + 1] = np.exp(-crossings[k]), energy[i] + changes[k]
        lowest = min(lowest, energy[i + 1])
    mass = np.empty(len(energy))
    for i in range(len(energy)):
        likelihood = np.exp(lowest - energy[i]) if energy[i] - lowest < 40 else 0.0
        mass[i] = (survival[i] - survival[i + 1]) * likelihood + (mass[i - 1] if i else 0.0)
    chosen = np.searchsorted(mass, rng.random() * mass[-1])
    inside = 0.01 + 0.98 * rng.random()  # clear of the ends, which are ties
    t = -np.log(survival[chosen] + inside * (survival[chosen + 1] - survival[chosen]))
    return float(np.float32(t))
