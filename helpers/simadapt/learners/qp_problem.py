"""The paper's quadratic programs, and the certificate that every solution must earn.

A solver's word is never taken. Any Lagrange multipliers give a lower bound on the objective, so
weights whose objective meets that bound are optimal, whoever found them.
"""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog

from simadapt.learners.base import to_valid

TOLERANCE = 1e-6  # of the duality gap, relative to the objective
FALLBACK_TOLERANCE = 1e-4  # an interior-point method stops a little inside the feasible set
SMALLEST_MARGIN = 1e-11  # relative to the entries of X: below this a failure is down to rounding


class ContradictoryConstraints(ValueError):
    """No valid weighting satisfies every constraint.

    Examples
    --------
    >>> from simadapt import make_learner
    >>> try:
    ...     make_learner("qp-change").fit([[1.0, -1.0], [-1.0, 1.0]])
    ... except ContradictoryConstraints:
    ...     print("contradictory")
    contradictory
    """


class Program(NamedTuple):
    """Minimise |w - centre|² + Σ_j price_j ξ_j^power over valid w; ξ_j = max(0, margin - x_j·w).

    Without a `centre` the first term is absent. Without a `price` there is no slack: ξ must be 0.
    """

    X: np.ndarray
    margin: float
    centre: np.ndarray | None
    price: np.ndarray | None = None
    power: int = 1

    def slack(self, w: np.ndarray) -> np.ndarray:
        return np.maximum(self.margin - self.X @ w, 0)

    def objective(self, w: np.ndarray) -> float:
        change = 0.0 if self.centre is None else (w - self.centre) @ (w - self.centre)
        if self.price is None:
            return float(change) if self.slack(w).max() <= 1e-3 * self.margin else np.inf
        return float(change + self.price @ self.slack(w) ** self.power)

    def lower_bound(self, multipliers: np.ndarray, blur: float = 0.0) -> float:
        """The Lagrange dual function, with every entry of X lowered by `blur` times its size."""
        facets = self.X.shape[1]
        capped = self.price is not None and self.power == 1
        multipliers = np.clip(multipliers, 0, self.price if capped else None)
        pull, bound = multipliers @ self.X, self.margin * multipliers.sum()
        if blur:
            pull -= blur * (multipliers @ np.abs(self.X))
        if self.price is not None and self.power == 2:
            bound -= multipliers @ (multipliers / self.price) / 4
        # Valid weights have a fixed sum. Taking out the largest pull keeps `centre` from drowning.
        pull, bound = pull - pull.max(), bound - facets * pull.max()
        if self.centre is None:
            return max(float(bound), 0.0)
        w = nearest_valid(self.centre + pull / 2)
        return float(bound + (w - self.centre) @ (w - self.centre) - pull @ w)

    def is_optimal(
        self, w: np.ndarray, multipliers: np.ndarray, tolerance: float = TOLERANCE, blur: float = 0
    ) -> bool:
        value = self.objective(w)
        # An optimum of 0 needs an absolute scale: the cost of one tied constraint.
        tie = self.margin**2 if self.price is None else self.price.mean() * self.margin**self.power
        rounding = 0.0 if self.centre is None else 1e-14 * len(w) ** 2  # in |w - centre|²
        allowed = tolerance * (value + tie) + rounding
        return value < np.inf and value - self.lower_bound(multipliers, blur) <= allowed

    def is_refuted_by(self, multipliers: np.ndarray) -> bool:
        """Farkas: whether this mixture of the rows misses the margin under all valid weights."""
        best = self.X.shape[1] * (multipliers @ self.X).max()
        return bool(best < (1 - TOLERANCE) * self.margin * multipliers.sum())

    def contradiction(self) -> ContradictoryConstraints:
        return ContradictoryConstraints(
            f"The {len(self.X)} constraints are contradictory (infeasible): no valid weights "
            f"satisfy them all with margin {self.margin:g}. Use a learner with slack, such as "
            "qp-change-slack."
        )


def nearest_valid(point: np.ndarray) -> np.ndarray:
    """The Euclidean projection on the weights that are >= 0 and sum to their number."""
    excess = np.sort(point)[::-1].cumsum() - len(point)
    return np.maximum(point - (excess / np.arange(1, len(point) + 1)).max(), 0)


def widest_margin(X: np.ndarray) -> float:
    """The largest margin by which valid weights can satisfy every row, by a linear program."""
    rows, facets = X.shape
    solution = linprog(
        np.append(np.zeros(facets), -1),
        A_ub=np.column_stack([-X, np.ones(rows)]),
        b_ub=np.zeros(rows),
        A_eq=[np.append(np.ones(facets), 0)],
        b_eq=[facets],
        bounds=[(0, None)] * facets + [(None, None)],
    )
    if not solution.success:
        raise ValueError(f"The feasibility of the constraints is undecided: {solution.message}")
    return float((X @ to_valid(solution.x[:-1])).min())


def solve_with_cvxpy(
    program: Program, solver: str = "CLARABEL", **options: float
) -> tuple[np.ndarray, np.ndarray]:
    """Valid weights and multipliers from a new CVXPY problem, unchecked. NaN if it gave none."""
    import cvxpy as cp  # slow to import, and seldom needed

    X, margin, centre, price, power = program
    w, slack = cp.Variable(X.shape[1], nonneg=True), cp.Variable(len(X), nonneg=power == 1)
    cost = 0 if centre is None else cp.sum_squares(w - centre)
    # Alone, the slack is counted in margins: solvers take an objective of 1e-6 for 0.
    unit = price.mean() * margin**power if centre is None and price is not None else 1.0
    if price is None:
        rows = X @ w / margin >= 1
    else:
        rows = X @ w / margin + slack >= 1
        prices = price * margin**power / unit
        cost += prices @ slack if power == 1 else cp.sum_squares(cp.multiply(prices**0.5, slack))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the certificate judges accuracy
        try:
            cp.Problem(cp.Minimize(cost), [rows, cp.sum(w) == X.shape[1]]).solve(solver, **options)
        except cp.SolverError:
            w.value = None
    if w.value is None:
        return np.full(X.shape[1], np.nan), np.full(len(X), np.nan)
    return to_valid(w.value), np.asarray(rows.dual_value) * unit / margin


def fall_back(program: Program) -> np.ndarray:
    """Solve with Clarabel, for when the fast solver's answer earns no certificate."""
    if program.price is None and widest_margin(program.X) < program.margin:
        raise program.contradiction()
    for precision in (1e-12, 1e-9):
        w, multipliers = solve_with_cvxpy(
            program, tol_gap_abs=precision, tol_gap_rel=precision, tol_feas=precision
        )
        if program.is_optimal(w, multipliers, FALLBACK_TOLERANCE):
            return w
    largest = np.abs(program.X).max()
    advice = "Normalise the columns of X, or use a less extreme margin or kappa."
    if program.margin < SMALLEST_MARGIN * largest:
        advice = (
            f"A margin of {program.margin:g} is lost in rounding beside entries of X up to "
            f"{largest:.3g}. Give the margin in the units of X: {1e-6 * largest:.0e}, say."
        )
    raise ValueError(f"No solver reached a provable optimum. {advice}")
