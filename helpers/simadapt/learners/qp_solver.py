"""Solve a `Program` from the previous step's solution, with a check and a fallback."""

from typing import NamedTuple, Self

import numpy as np

from simadapt.learners.augmented_lagrangian import (
    COLD,
    WARM,
    SparseRows,
    Springs,
    compress,
    multiply,
    settle,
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
    force: np.ndarray
    stiffness: float = COLD
    consistent: bool = True  # until the constraints are proved contradictory
    fallbacks: int = 0

    @classmethod
    def uniform(cls, facets: int) -> Self:
        rows = compress(np.vstack([np.ones(facets), np.eye(facets)]))
        return cls(rows, np.ones(facets), np.zeros(facets + 1))

    def extended(self, X: np.ndarray) -> Self:
        force = np.concatenate([self.force, np.zeros(len(X))])
        return self._replace(rows=compress(X, self.rows), force=force)

    def cold(self) -> Self:
        """The same weights, without the multipliers of another problem."""
        return self._replace(force=0 * self.force, stiffness=COLD)

    @property
    def multipliers(self) -> np.ndarray:
        return 2 * self.force[len(self.w) + 1 :]  # forces belong to half the objective


def solve(program: Program, start: Start) -> Start:
    """The program's certified solution. Raises `ContradictoryConstraints` if it has none."""
    if program.centre is None and start.consistent:
        try:  # no slack at all is the least
            return solve(Program(program.X, program.margin, np.ones(len(start.w))), start)
        except ContradictoryConstraints:
            start = start.cold()._replace(consistent=False)
    if program.centre is not None:
        found = _settle(_springs(program, start), program.centre, start)
        if program.price is None and program.is_refuted_by(found.multipliers):
            raise program.contradiction()
        if program.is_optimal(found.w, found.multipliers):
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
            found = _settle(_springs(program, afresh), program.centre, afresh)
            if program.is_optimal(found.w, found.multipliers, FALLBACK_TOLERANCE):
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
        springs = _springs(cheaper, start)
        for step in range(PROXIMAL_STEPS):
            found = _settle(springs, share * centre + (1 - share) * found.w, found)
            # A tiny margin makes the optimum smaller than the rounding in its own certificate.
            # Then it is enough to be optimal for rows that differ from X by less than a tie.
            blur = TIE if step >= EXACT_STEPS else 0.0
            if program.is_optimal(found.w, scale * found.multipliers, tolerance, blur):
                unloaded = found._replace(force=0 * found.force)
                nearest = _settle(_optimal_set(springs, found), centre, unloaded)
                if program.is_optimal(nearest.w, scale * found.multipliers, tolerance, blur):
                    return found._replace(w=nearest.w)
                tie_unbroken = tie_unbroken or found._replace(fallbacks=found.fallbacks + 1)
                break
        found = found.cold()
    return tie_unbroken


def _optimal_set(springs: Springs, found: Start) -> Springs:
    """All optimal weights as hard rows: by complementary slackness, a pushing row stays put."""
    pushing = found.force > NEGLIGIBLE * found.multipliers.max()
    capped = found.force >= (1 - NEGLIGIBLE) * springs.most
    lead = multiply(springs.rows, found.w)
    target = np.where(pushing, lead, np.minimum(lead, springs.target))
    return Springs(
        springs.rows,
        np.where(capped, np.maximum(lead, springs.target), target),
        np.where(pushing, -np.inf, springs.least),
        np.where(capped, 0.0, np.inf),
        np.zeros(len(lead)),
    )


def _springs(program: Program, start: Start) -> Springs:
    facets, size = len(start.w), len(start.force)
    target, least, give = np.zeros((3, size))
    most = np.full(size, np.inf)
    target[0], least[0] = facets, -np.inf
    target[facets + 1 :] = program.margin
    if program.price is not None and program.power == 1:
        most[facets + 1 :] = program.price / 2
    elif program.price is not None:
        give[facets + 1 :] = 1 / program.price
    return Springs(start.rows, target, least, most, give)


def _settle(springs: Springs, centre: np.ndarray, start: Start) -> Start:
    w, force = settle(springs, centre, start.w, start.force, start.stiffness)
    w[(force[1 : len(w) + 1] > 0) | (w < ROUNDING)] = 0
    return start._replace(w=to_valid(w), force=force, stiffness=WARM)
