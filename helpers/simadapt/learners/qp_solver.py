"""Solve a `Program` from the previous step's solution, with a check and a fallback."""

from typing import NamedTuple, Self

import numpy as np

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
from simadapt.learners.qp_problem import (
    FALLBACK_TOLERANCE,
    TOLERANCE,
    ContradictoryConstraints,
    Program,
    fall_back,
)

PROXIMAL_STEPS, EXACT_STEPS = 60, 10
PROXIMAL_PRICE = {1: 1e1, 2: 1e6}  # by power: high enough to arrive in a few steps
PRICE_FACTORS = np.array([1, 1e-3, 1e-6])  # times that, in turn: lower is better conditioned
ROUNDING = 1e-13  # a weight below this is 0, and must not decide a tie
NEGLIGIBLE = 1e-8  # a multiplier this small, relative to the largest, counts as 0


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
