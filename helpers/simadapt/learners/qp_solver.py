"""The paper's quadratic programs, solved from the previous step's solution, with a fallback.

A solver's word is never taken. Any Lagrange multipliers give a lower bound on the objective, so
weights whose objective meets that bound are optimal, whoever found them.
"""

import warnings
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import linprog

from simadapt.learners.augmented_lagrangian import (
    COLD,
    WARM,
    LinearConstraints,
    SparseRows,
    compress,
    multiply,
    solve_augmented_lagrangian,
)
from simadapt.learners.base import to_valid
from simadapt.learners.measures import TIE

PROXIMAL_STEPS, EXACT_STEPS = 60, 10
TOLERANCE = 1e-6  # of the duality gap, relative to the objective
FALLBACK_TOLERANCE = 1e-4  # an interior-point method stops a little inside the feasible set
SMALLEST_MARGIN = 1e-11  # relative to the entries of X: below this a failure is down to rounding
PROXIMAL_PRICE = {1: 1e1, 2: 1e6}  # by power: high enough to arrive in a few steps
PRICE_FACTORS = np.array([1, 1e-3, 1e-6])  # times that, in turn: lower is better conditioned
ROUNDING = 1e-13  # a weight below this is 0, and must not decide a tie
NEGLIGIBLE = 1e-8  # a multiplier this small, relative to the largest, counts as 0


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


class Start(NamedTuple):
    """A solution to start from. Its rows are the weights' sum, their bounds, the constraints."""

    rows: SparseRows
    w: np.ndarray
    multipliers: np.ndarray
    penalty: float = COLD
    consistent: bool = True  # until the constraints are proved contradictory
    fallbacks: int = 0

    @classmethod
    def uniform(cls, facets: int) -> Self:
        rows = compress(np.vstack([np.ones(facets), np.eye(facets)]))
        return cls(rows, np.ones(facets), np.zeros(facets + 1))

    def extended(self, X: np.ndarray) -> Self:
        multipliers = np.concatenate([self.multipliers, np.zeros(len(X))])
        return self._replace(rows=compress(X, self.rows), multipliers=multipliers)

    def cold(self) -> Self:
        """The same weights, without the multipliers of another problem."""
        return self._replace(multipliers=0 * self.multipliers, penalty=COLD)

    @property
    def constraint_multipliers(self) -> np.ndarray:
        return 2 * self.multipliers[len(self.w) + 1 :]  # the solver minimises half the objective


def solve(program: Program, start: Start) -> Start:
    """The program's certified solution. Raises `ContradictoryConstraints` if it has none."""
    if program.centre is None and start.consistent:
        try:  # no slack at all is the least
            return solve(Program(program.X, program.margin, np.ones(len(start.w))), start)
        except ContradictoryConstraints:
            start = start.cold()._replace(consistent=False)
    if program.centre is not None:
        found = _solve_from(_constraints(program, start), program.centre, start)
        if program.price is None and program.is_refuted_by(found.constraint_multipliers):
            raise program.contradiction()
        if program.is_optimal(found.w, found.constraint_multipliers):
            return found
        start = start.cold()
    if program.price is not None and (certified := _solve_proximally(program, start)):
        return certified
    return _last_resorts(program, start.cold()._replace(fallbacks=start.fallbacks + 1))


def _last_resorts(program: Program, start: Start) -> Start:
    """Clarabel; and if that fails too, a start from uniform weights, held to the same tolerance."""
    try:
        return start._replace(w=fall_back(program))
    except ContradictoryConstraints:
        raise
    except ValueError:
        afresh = start._replace(w=np.ones(len(start.w)))
        if program.centre is not None:
            found = _solve_from(_constraints(program, afresh), program.centre, afresh)
            if program.is_optimal(found.w, found.constraint_multipliers, FALLBACK_TOLERANCE):
                return found
        if program.price is not None and (
            certified := _solve_proximally(program, afresh, FALLBACK_TOLERANCE)
        ):
            return certified
        raise


def _unit(X: np.ndarray) -> float:
    """The size of a typical entry, or 1 if that is about 1, as for normalised distances."""
    sizes = np.abs(X[X != 0])
    typical = float(np.exp(np.log(sizes).mean())) if len(sizes) else 1.0
    return 1.0 if 1 / 4 < typical < 4 else typical


def _solve_proximally(program: Program, start: Start, tolerance: float = TOLERANCE) -> Start | None:
    """The proximal point method, for when slack is all or nearly all of the objective.

    Each step adds a pull towards the last, which stands in for a lower price of slack and vanishes
    as the steps converge. Of equally good weights it takes the nearest to the centre, or else to
    uniform. None if no result earns a certificate.
    """
    assert program.price is not None
    centre = np.ones(len(start.w)) if program.centre is None else program.centre
    highest = PROXIMAL_PRICE[program.power] / _unit(program.X) ** program.power
    found, tie_unbroken = start, None
    for level in highest * PRICE_FACTORS:
        scale = program.price.mean() / level  # of the objective, against that of a step
        share = 0.0 if program.centre is None else 1 / scale  # of the pull, towards the centre
        if share >= 1:
            continue
        cheaper = program._replace(price=program.price * level / program.price.mean())
        constraints = _constraints(cheaper, start)
        for step in range(PROXIMAL_STEPS):
            found = _solve_from(constraints, share * centre + (1 - share) * found.w, found)
            # A tiny margin makes the optimum smaller than the rounding in its own certificate.
            # Then it is enough to be optimal for rows that differ from X by less than a tie.
            blur = TIE if step >= EXACT_STEPS else 0.0
            if program.is_optimal(found.w, scale * found.constraint_multipliers, tolerance, blur):
                fresh = found._replace(multipliers=0 * found.multipliers)
                nearest = _solve_from(_optimal_set(constraints, found), centre, fresh)
                if program.is_optimal(
                    nearest.w, scale * found.constraint_multipliers, tolerance, blur
                ):
                    return found._replace(w=nearest.w)
                tie_unbroken = tie_unbroken or found._replace(fallbacks=found.fallbacks + 1)
                break
        found = found.cold()
    return tie_unbroken


def _optimal_set(constraints: LinearConstraints, found: Start) -> LinearConstraints:
    """All optimal weights as hard rows: by complementary slackness, an active row stays active."""
    active = found.multipliers > NEGLIGIBLE * found.constraint_multipliers.max()
    capped = found.multipliers >= (1 - NEGLIGIBLE) * constraints.upper
    margins = multiply(constraints.A, found.w)
    target = np.where(active, margins, np.minimum(margins, constraints.b))
    return LinearConstraints(
        constraints.A,
        np.where(capped, np.maximum(margins, constraints.b), target),
        np.where(active, -np.inf, constraints.lower),
        np.where(capped, 0.0, np.inf),
        np.zeros(len(margins)),
    )


def _constraints(program: Program, start: Start) -> LinearConstraints:
    facets, size = len(start.w), len(start.multipliers)
    target, lower, softness = np.zeros((3, size))
    upper = np.full(size, np.inf)
    target[0], lower[0] = facets, -np.inf
    target[facets + 1 :] = program.margin
    if program.price is not None and program.power == 1:
        upper[facets + 1 :] = program.price / 2
    elif program.price is not None:
        softness[facets + 1 :] = 1 / program.price
    return LinearConstraints(start.rows, target, lower, upper, softness)


def _solve_from(constraints: LinearConstraints, centre: np.ndarray, start: Start) -> Start:
    w, multipliers = solve_augmented_lagrangian(
        constraints, centre, start.w, start.multipliers, start.penalty
    )
    w[(multipliers[1 : len(w) + 1] > 0) | (w < ROUNDING)] = 0
    return start._replace(w=to_valid(w), multipliers=multipliers, penalty=WARM)
