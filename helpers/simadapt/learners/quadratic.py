"""The six QP learners of the paper's Table 2 (notebooks 05 and 07)."""

import numpy as np

from simadapt.checks import require_choice, require_positive
from simadapt.learners.base import Learner
from simadapt.learners.qp_solver import Program, Start, solve


class QPLearner(Learner):
    """What the QP learners share.

    Attributes
    ----------
    fallbacks_ : int
        How many solves since `fit` failed their check, so that a second method answered.
    """

    counts_votes = False
    margin: float
    _start: Start

    def program(self, X: np.ndarray, votes: np.ndarray, previous: np.ndarray) -> Program:
        """The problem that this learner solves, given the weights before the step."""
        raise NotImplementedError

    def _learn(self, X: np.ndarray, votes: np.ndarray, new: int) -> np.ndarray:
        require_positive("margin", self.margin)
        program = self.program(X, votes, self.weights_)
        if new == len(X):
            start = Start.uniform(X.shape[1])
            start = start if program.centre is None else start._replace(w=program.centre)
        else:
            start = self._start
        start = start.extended(X[-new:])
        # Rows that already hold change nothing, unless the centre moves and old rows pull on it.
        pulling = X if program.centre is self.weights_ else X[-new:]
        if (pulling @ start.w < (1 - 1e-6) * self.margin).any():
            start = solve(program, start)
        self._start, self.fallbacks_ = start, start.fallbacks
        return start.w.copy()


class QPChange(QPLearner):
    """QPmin(Δw): the least change of the weights that satisfies every constraint.

    Raises `ContradictoryConstraints`, a ValueError, if no weights do.

    Parameters
    ----------
    margin : float
        ε: a constraint must hold by at least this much.
    stay_near : "previous" or "uniform"
        w_old: the weights before this step, or all ones.

    Examples
    --------
    >>> QPChange(margin=0.5).fit([[1.0, -2.0]]).weights_.round(2)
    array([1.5, 0.5])
    """

    accepts_contradictions = False

    def __init__(self, margin: float = 1e-3, stay_near: str = "previous") -> None:
        self.margin = margin
        self.stay_near = stay_near

    def program(self, X: np.ndarray, votes: np.ndarray, previous: np.ndarray) -> Program:
        require_choice("stay_near", self.stay_near, "previous", "uniform")
        centre = previous if self.stay_near == "previous" else np.ones(len(previous))
        return Program(X, self.margin, centre)


class QPChangeSlack(QPChange):
    """QPmin(Δw+ξ) and QPmin(Δw+ξ²): the change of the weights, plus κ times the slack.

    Parameters
    ----------
    margin, stay_near
        As for `QPChange`.
    kappa : float
        κ, the price of slack.
    slack : "linear" or "squared"

    Examples
    --------
    >>> QPChangeSlack(kappa=0.1).fit([[1, -2], [1, 1]]).weights_.round(3)  # cheap slack: small move
    array([1.075, 0.925])
    """

    accepts_contradictions = True

    def __init__(
        self,
        margin: float = 1e-3,
        stay_near: str = "previous",
        kappa: float = 1.0,
        slack: str = "linear",
    ) -> None:
        super().__init__(margin, stay_near)
        self.kappa = kappa
        self.slack = slack

    def program(self, X: np.ndarray, votes: np.ndarray, previous: np.ndarray) -> Program:
        return _with_slack(super().program(X, votes, previous), self.kappa, votes, self.slack)


class QPSlack(QPLearner):
    """QPmin(ξ) and QPmin(ξ²): the slack alone.

    Many weightings can have the least slack. The tie-break is the one nearest to uniform, so the
    order of the constraints does not matter. `kappa` scales the objective and changes nothing.

    Parameters
    ----------
    margin, kappa, slack
        As for `QPChangeSlack`.

    Examples
    --------
    >>> QPSlack(slack="squared").fit([[1.0, -3.0], [-1.0, 3.0]]).weights_.round(2)
    array([1.5, 0.5])
    """

    def __init__(self, margin: float = 1e-3, kappa: float = 1.0, slack: str = "linear") -> None:
        self.margin = margin
        self.kappa = kappa
        self.slack = slack

    def program(self, X: np.ndarray, votes: np.ndarray, previous: np.ndarray) -> Program:
        return _with_slack(Program(X, self.margin, None), self.kappa, votes, self.slack)


def _with_slack(program: Program, kappa: float, votes: np.ndarray, slack: str) -> Program:
    require_positive("kappa", kappa)
    require_choice("slack", slack, "linear", "squared")
    return program._replace(price=kappa * votes, power=1 if slack == "linear" else 2)
