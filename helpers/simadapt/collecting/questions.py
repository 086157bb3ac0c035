"""Choose the next odd-one-out question by what it would teach (notebook 21).

A question is a 3 x facets array, `remaining`: row k holds the facet distances between the two
items that remain if item k is the odd one out. It says nothing about the answer. Coefficients v
give the three answers the probabilities softmax(-remaining @ v). An anchored question has two
rows, the distances from the anchor to each option, and is treated alike.
"""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr, softmax
from sklearn.base import clone

from simadapt.checks import require_choice
from simadapt.learners.base import to_valid
from simadapt.learners.logistic import Logistic
from simadapt.learners.measures import typical_size
from simadapt.studies.study import Study

Rule = Literal["random", "entropy", "information gain"]
RULES: tuple[Rule, ...] = ("random", "entropy", "information gain")


def as_questions(study: Study, triplets: ArrayLike, *, anchored: bool = False) -> np.ndarray:
    """Look up the facet distances that each question is about.

    Parameters
    ----------
    study : Study
    triplets : array of shape (questions, 3)
        Item ids.
    anchored : bool
        Whether the first id is an anchor, and the other two are its options.

    Returns
    -------
    ndarray of shape (questions, answers, facets)
        For each of 3 answers, or 2 if anchored, the distances of the pair that it calls closest.
    """
    ids = np.asarray(triplets, dtype=object)
    left, right = ([0, 0], [1, 2]) if anchored else ([1, 0, 0], [2, 2, 1])
    distances = study.distances(ids[:, left].ravel(), ids[:, right].ravel())
    return distances.reshape(len(ids), len(left), len(study.facets))


def answer_rows(questions: np.ndarray, odd: np.ndarray) -> np.ndarray:
    """Turn answers into the logistic learner's X: a constraint against each rival answer.

    Parameters
    ----------
    questions : array of shape (questions, answers, facets)
    odd : array of shape (questions,)
        The position of the answer given to each question, from 0.

    Returns
    -------
    ndarray of shape (questions, answers - 1, facets)
    """
    each = np.arange(len(questions))[:, None]
    odd = np.asarray(odd)[:, None]
    options = questions.shape[1]
    return questions[each, (odd + np.arange(1, options)) % options] - questions[each, odd]


def entropy(questions: np.ndarray, v: np.ndarray) -> np.ndarray:
    """How unsure v is of each question's answer, in nats."""
    return entr(softmax(-questions @ v, axis=1)).sum(axis=1)


def information_gain(questions: np.ndarray, v: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """How much each question's answer would shrink a Gaussian belief about v, in nats.

    An answer adds Rᵀ W R to the Hessian H, whichever answer it is. R is the question less its first
    row, and W = diag(p) - p pᵀ for the other two answers. The gain is ½ log det(I + H⁻¹ Rᵀ W R),
    which equals ½ log det(I + W R H⁻¹ Rᵀ): a 2 x 2 determinant, however many facets there are.
    """
    R = questions[:, 1:] - questions[:, :1]
    p = softmax(-questions @ v, axis=1)[:, 1:, None]
    identity = np.eye(R.shape[1])
    W = p * identity - p * p.mT
    spread = (R.reshape(-1, len(v)) @ covariance).reshape(R.shape) @ R.mT
    return np.log(np.linalg.det(identity + W @ spread)) / 2


class Questioner:
    """Picks questions from a pool, none of them twice, and learns from the answers.

    The learner is `Logistic`, with each facet's typical size measured once on the whole pool. On
    the answers alone, the penalty would depend on which questions a rule happened to choose.
    A pool with no facets can only be asked at random.

    Parameters
    ----------
    pool : array of shape (questions, answers, facets)
        As from `as_questions`.
    regularisation : float
        The logistic learner's λ, which is also the precision of the prior.

    Attributes
    ----------
    answers : dict
        The odd one out (0, 1 or 2) by position in the pool, in the order of answering.
    skipped : set of int
        Positions in the pool that are not to be chosen.
    """

    def __init__(self, pool: np.ndarray, regularisation: float = 3.0) -> None:
        self._sizes = typical_size(pool[:, 1:] - pool[:, :1]) if pool.size else np.ones(0)
        self._pool = pool / self._sizes
        self._learner = Logistic(regularisation, penalty="plain")
        self._learned = 0  # how many of the answers the learner has seen
        self.answers: dict[int, int] = {}
        self.skipped: set[int] = set()

    @property
    def weights(self) -> np.ndarray:
        """Valid weights that fit the answers so far; uniform before the first."""
        return to_valid(self._belief()[0] / self._sizes)

    def choose(self, rule: Rule = "information gain") -> int | None:
        """The position of the best question not yet answered, or None if there is none.

        "random" takes the pool in order, so the pool should be shuffled.
        """
        require_choice("rule", rule, *RULES)
        closed = self.skipped.union(self.answers)
        if len(closed) == len(self._pool):
            return None
        match rule:
            case "random":
                worth = np.zeros(len(self._pool))
            case "entropy":
                worth = entropy(self._pool, self._belief()[0])
            case "information gain":
                v, hessian = self._belief()
                worth = information_gain(self._pool, v, np.linalg.inv(hessian))
        worth[list(closed)] = -np.inf
        return int(worth.argmax())

    def record(self, question: int, odd: int) -> None:
        """Learn that item `odd` (0, 1 or 2) is the odd one out in the pool's `question`."""
        if odd not in range(self._pool.shape[1]):
            raise ValueError(f"The answer must be 0, 1 or 2 (0 or 1 if anchored); got {odd!r}.")
        if question in self.answers or question not in range(len(self._pool)):
            raise ValueError(f"Question {question!r} is already answered, or not in the pool.")
        self.answers[question] = int(odd)

    def undo(self) -> int:
        """Forget the last answer, and return the position of its question."""
        if not self.answers:
            raise ValueError("There is no answer to undo.")
        self._learner, self._learned = clone(self._learner), 0
        return self.answers.popitem()[0]

    def _belief(self) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients and the Hessian. Before any answer there is only the penalty."""
        if not self.answers:
            facets = len(self._sizes)
            return np.zeros(facets), self._learner.regularisation * np.eye(facets)
        if fresh := list(self.answers.items())[self._learned :]:
            asked, odd = np.array(fresh).T
            self._learner.partial_fit(answer_rows(self._pool[asked], odd))
            self._learned = len(self.answers)
        return self._learner.coef_, self._learner.hessian_
