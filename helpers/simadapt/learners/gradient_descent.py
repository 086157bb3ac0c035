"""GradDesc: the perceptron's update, kept on valid weights (notebook 04)."""

import time

import numpy as np
from numba import njit

from simadapt.checks import check_number, require_positive, require_whole
from simadapt.learners.augmented_lagrangian import SparseRows, compress
from simadapt.learners.base import Learner, to_valid
from simadapt.learners.measures import falls_short, violated

BATCH = 10  # repeats between looks at the clock


class GradientDescent(Learner):
    """For each violated constraint, w += rate · x; then clip at 0 and rescale to sum to l.

    Every repeat starts from the current weights and has its own order of the constraints. The
    result is the weighting with the fewest violated votes at the end of a repeat, or the current
    one if none beats it. It stops as soon as nothing is violated.

    Parameters
    ----------
    repeats, passes : int
        Runs from the current weights, and passes over the constraints in each.
    rate : float
        The learning rate η of the first pass.
    decay : float
        Each pass multiplies the rate by this.
    time_limit : float, optional
        Seconds after which the best so far is returned. Ctrl-C raises KeyboardInterrupt as usual,
        and leaves the best so far in `weights_`.
    random_state : int, optional
        Decides the orders.

    Attributes
    ----------
    repeats_ : int
        How many repeats the last step ran.

    Examples
    --------
    >>> X = [[1.0, -2.0]]  # uniform weights violate this row
    >>> GradientDescent(rate=0.3).fit(X).score(X)
    1.0
    """

    counts_votes = False
    relative_cost = 8
    _rows: SparseRows

    def __init__(
        self,
        repeats: int = 50,
        passes: int = 10,
        rate: float = 0.01,
        decay: float = 0.6,
        time_limit: float | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.repeats = repeats
        self.passes = passes
        self.rate = rate
        self.decay = decay
        self.time_limit = time_limit
        self.random_state = random_state

    def orders(self, rows: int) -> np.ndarray:
        """A repeats x rows array: the order in which each repeat visits that many constraints."""
        seed = None if self.random_state is None else [self.random_state, rows]
        return _shuffles(np.random.default_rng(seed).random((self.repeats, rows)))

    def rates(self) -> np.ndarray:
        return self.rate * self.decay ** np.arange(self.passes, dtype=float)

    def _learn(self, X: np.ndarray, votes: np.ndarray, new: int) -> np.ndarray:
        require_whole("repeats", self.repeats)
        require_whole("passes", self.passes)
        require_positive("rate", self.rate)
        require_positive("decay", self.decay)
        check_number("time_limit", self.time_limit, 0, strict=True, optional=True)
        deadline = time.perf_counter() + (self.time_limit or np.inf)
        self._rows = compress(X[-new:], None if new == len(X) else self._rows)
        votes = votes / votes.mean()
        best, self.repeats_ = self.weights_.copy(), 0
        fewest = float(votes @ violated(X, best))
        if fewest == 0:
            return best
        orders, rates = self.orders(len(X)), self.rates()
        try:
            while fewest > 0 and self.repeats_ < self.repeats:
                batch = orders[self.repeats_ : self.repeats_ + (1 if self.time_limit else BATCH)]
                fewest = _descend(self._rows, votes, self.weights_, batch, rates, best, fewest)
                self.repeats_ += len(batch)
                if time.perf_counter() > deadline:
                    break
        except KeyboardInterrupt:
            self.weights_ = to_valid(best)
            raise
        return to_valid(best)


@njit(cache=True)
def _shuffles(uniform: np.ndarray) -> np.ndarray:
    """Fisher-Yates shuffles, one per row of uniform random numbers."""
    orders = np.zeros(uniform.shape, np.uint32)
    for r in range(uniform.shape[0]):
        for j in range(uniform.shape[1]):
            other = int(uniform[r, j] * (j + 1))
            orders[r, j] = orders[r, other]
            orders[r, other] = j
    return orders


@njit(cache=True)
def _descend(
    rows: SparseRows,
    votes: np.ndarray,
    start: np.ndarray,
    orders: np.ndarray,
    rates: np.ndarray,
    best: np.ndarray,
    fewest: float,
) -> float:
    """Run one repeat per order. A weighting that beats `fewest` is written to `best`."""
    starts, columns, values = rows
    for order in orders:
        # Rescaling is put off: w stands for w * len(w) / total, so an update touches one row only.
        w, total = start.copy(), float(len(start))
        for rate in rates:
            for j in order:
                if _is_violated(starts, columns, values, j, w):
                    step = rate * votes[j] * total / len(w)
                    for k in range(starts[j], starts[j + np.uint32(1)]):
                        old = w[columns[k]]
                        new = w[columns[k]] = max(old + step * values[k], 0.0)
                        total += new - old
                    if not 1e-3 < total < 1e6:
                        total = _rescale(w)
        count = 0.0
        for j in order:
            count += votes[j] * _is_violated(starts, columns, values, j, w)
        if count < fewest - 1e-9:
            fewest = count
            best[:] = w
            if count == 0:
                break
    return fewest


@njit(cache=True, inline="always")
def _is_violated(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, j: int, w: np.ndarray
) -> bool:
    """`measures.violated` for one sparse row."""
    margin = size = 0.0
    for k in range(starts[j], starts[j + np.uint32(1)]):
        term = values[k] * w[columns[k]]
        margin += term
        size += abs(term)
    return falls_short(margin, size)


@njit(cache=True)
def _rescale(w: np.ndarray) -> float:
    if w.sum() == 0:
        w[:] = 1.0
    w *= len(w) / w.sum()
    return float(len(w))
