"""Everything that the panel shows and does, without any widgets."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from simadapt.checks import check_number, require_choice
from simadapt.collecting._questions import (
    RULES,
    Questioner,
    Rule,
    answer_rows,
    as_anchored_questions,
    as_questions,
)
from simadapt.learners.base import to_valid
from simadapt.learners.logistic import Logistic
from simadapt.learners.measures import predicted
from simadapt.studies.constraints import ITEMS, TRIPLE
from simadapt.studies.shapes import random_triplets
from simadapt.studies.study import Study

POOL = 2000


class Answer(NamedTuple):
    shown: tuple[str, ...]  # the three ids in the order shown; an anchor comes first
    position: int  # of the chosen one among the options, from 0


class Interview:
    """One person's answers about a study's items, held in memory.

    Parameters
    ----------
    study : Study
        Only its items and facets are used.
    seed : int
        Draws the pool of questions.
    rule : "information gain", "entropy" or "random"
        How each question is chosen (notebook 11). With no facets it is always at random.
    questions : int, optional
        The interview ends after this many answers.

    Attributes
    ----------
    weights : Series
        By facet. They are those that `simadapt fit` gives for these answers, until `adjust`
        moves them.
    adjusted : bool
        Whether `adjust` has moved them since the last answer, undo or `relearn`.
    """

    anchored = False
    _current: int | None  # the present question's position in the pool

    def __init__(
        self,
        study: Study,
        seed: int = 0,
        *,
        rule: Rule = "information gain",
        questions: int | None = None,
    ) -> None:
        check_settings(study, seed, rule, questions)
        self.study, self.questions = study, questions
        self.rule: Rule = rule if study.facets else "random"
        self._distances: dict[object, pd.DataFrame] = {}
        self._begin(np.random.default_rng(seed))

    @property
    def question(self) -> list[str]:
        """The three ids to judge now; none once the interview is over."""
        if self._current is None or self.answered >= (self.questions or np.inf):
            return []
        return self._triplets[self._current].tolist()

    @property
    def options(self) -> list[str]:
        """The ids that may be given as the answer: those of `question`, less any anchor."""
        return self.question[1:] if self.anchored else self.question

    @property
    def answered(self) -> int:
        return len(self._questioner.answers)

    @cached_property
    def weights(self) -> pd.Series:
        values = np.ones(len(self.study.facets))
        if self.answered and self.study.facets:
            values = Logistic().fit(self._rows()).weights_
        return pd.Series(values, self.study.facet_names, name="weight")

    def answer(self, odd: str) -> None:
        """Name the odd one out, or the option closer to the anchor, and move on."""
        if self._current is None or odd not in self.options:
            raise ValueError(f"{odd!r} is not one of the items asked about: {self.options}.")
        self._record(self._current, self.options.index(odd))
        self._current = self._questioner.choose(self.rule)
        self.relearn()

    def skip(self) -> None:
        """Move on without an answer."""
        if self._current is not None:
            self._questioner.skipped.add(self._current)
            self._current = self._questioner.choose(self.rule)

    def undo(self) -> None:
        """Take back the last answer, and ask its question again."""
        self._current = self._questioner.undo()
        self.relearn()

    def relearn(self) -> None:
        """Return to the weights that the answers give."""
        vars(self).pop("weights", None)  # they are fitted when next wanted
        self.adjusted = False

    def adjust(self, facet: str, share: float) -> None:
        """Give a facet this share of the weight. The others keep their proportions."""
        if facet not in self.weights or not 0 <= share <= 1:
            raise ValueError(
                f"Give a facet's name and a share from 0 to 1; got {facet!r}, {share}."
            )
        others = self.weights.index != facet
        if others.any():
            weights = np.full(len(others), float(share))
            weights[others] = (1 - share) * to_valid(self.weights[others].to_numpy()) / others.sum()
            self.weights = pd.Series(to_valid(weights), self.weights.index, name="weight")
            self.adjusted = True

    def agreement(self) -> int:
        """How many of the answers the present weights reproduce."""
        return int(predicted(self._rows(), self.weights.to_numpy()).sum())

    def neighbours(self, item: str, k: int = 5) -> pd.Series:
        """The distances to the k items that are nearest to `item` under the present weights."""
        return (self._from(item) @ self.weights).drop(item).nsmallest(k).rename("distance")

    def explain(self, item: str, other: str) -> pd.Series:
        """Each facet's term w_f δ_f in the distance between two items, the largest first."""
        terms = self._from(item).loc[other] * self.weights
        return terms.sort_values(ascending=False, kind="stable").rename("term")

    def judgments(self) -> pd.DataFrame:
        """The answers in the order given, in a layout of judgments.csv."""
        return as_judgments(self._given(), anchored=self.anchored)

    def _begin(self, rng: np.random.Generator) -> None:
        ids = self.study.items.index.to_numpy()
        self._ask_from(ids[random_triplets(len(ids), POOL, rng)])

    def _ask_from(self, triplets: np.ndarray, answers: Sequence[int] = ()) -> None:
        """Make these the pool. The first of them already have these answers."""
        self._triplets = triplets
        if not self.study.facets:
            self._pool = np.empty((len(triplets), 2 if self.anchored else 3, 0))
        elif self.anchored:
            self._pool = as_anchored_questions(self.study, triplets)
        else:
            self._pool = as_questions(self.study, triplets)
        self._questioner = Questioner(self._pool)
        for question, position in enumerate(answers):
            self._questioner.record(question, position)
        self._current = self._questioner.choose(self.rule)
        self.relearn()

    def _record(self, question: int, position: int) -> None:
        self._questioner.record(question, position)

    def _given(self) -> list[Answer]:
        answers = self._questioner.answers.items()
        return [Answer(tuple(self._triplets[asked]), position) for asked, position in answers]

    def _rows(self) -> np.ndarray:
        asked, odd = np.array(list(self._questioner.answers.items()), dtype=int).reshape(-1, 2).T
        return answer_rows(self._pool[asked], odd)

    def _from(self, item: str) -> pd.DataFrame:
        """Every item's facet distances from one. The last is kept: it outlives many weightings."""
        if item not in self._distances:
            ids = self.study.items.index
            distances = self.study.distances([item] * len(ids), ids)
            self._distances = {item: pd.DataFrame(distances, ids, self.study.facet_names)}
        return self._distances[item]


def check_settings(study: Study, seed: int, rule: Rule, questions: int | None) -> None:
    check_number("seed", seed, 0, whole=True)
    require_choice("rule", rule, *RULES)
    check_number("questions", questions, 1, whole=True, optional=True)
    if len(study.items) < 3:
        raise ValueError(f"A question needs 3 items, but {study.name} has {len(study.items)}.")


def as_judgments(answers: Sequence[Answer], *, anchored: bool) -> pd.DataFrame:
    """item1, item2, item3 and odd; or anchor, closer, farther and the closer one's position."""
    if anchored:
        rows = [(shown[0], shown[1 + k], shown[2 - k], k) for shown, k in answers]
        return pd.DataFrame(rows, columns=[*TRIPLE, "position"])
    return pd.DataFrame([(*shown, shown[k]) for shown, k in answers], columns=[*ITEMS, "odd"])
