"""Everything that the panels show and do, without any widgets."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from simadapt.checks import check_number, require_choice
from simadapt.collecting.answer_files import Answer, AnswerFile, as_judgments
from simadapt.collecting.display import load_to_show
from simadapt.collecting.questions import (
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
from simadapt.reading.folder import PANEL_FILES, PANEL_MARK
from simadapt.studies.built_in.shapes import random_triplets
from simadapt.studies.kinds import CLOSER, ODD_ONE_OUT, kind_of
from simadapt.studies.study import Study

POOL = 2000
SHARED_EVERY = 5


class Interview:
    """One person's answers about a study's items, held in memory.

    Parameters
    ----------
    study : Study
        Only its items and facets are used.
    seed : int
        Draws the pool of questions.
    rule : "information gain", "entropy" or "random"
        How each question is chosen (notebook 21). With no facets it is always at random.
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


class FolderInterview(Interview):
    """A subject's interview, with each answer written to answers/NAME.csv as it is given.

    It carries on from what that file holds. It asks anchored questions if the folder's judgments
    are anchored, and else for the odd one out. Asked at random, every fifth question is one that
    all subjects get, so that their agreement can be measured; the rest are the subject's own.

    Parameters
    ----------
    folder : str or Path
        A study folder. It needs no judgments.
    subject : str
        Who is answering.
    seed, rule, questions
        As for `Interview`, but questions are asked at random by default.
    """

    def __init__(
        self,
        folder: str | Path,
        subject: str,
        seed: int = 0,
        *,
        rule: Rule = "random",
        questions: int | None = None,
    ) -> None:
        study, home = open_folder(folder), Path(folder).expanduser().resolve()
        self.anchored = kind_of(study.judgments) is CLOSER
        self.file = AnswerFile(home, subject, anchored=self.anchored, ids=study.items.index)
        super().__init__(study, seed, rule=rule, questions=questions)
        self._others_at_start = len(study.judgments) > self.answered

    @property
    def has_company(self) -> bool:
        """Whether the folder holds judgments besides this subject's answers."""
        files = self.file.path.parent.glob("[!.]*.csv")
        return self._others_at_start or any(path != self.file.path for path in files)

    def undo(self) -> None:
        """Take back the last answer, in the file too, and ask its question again."""
        stored = self.file.remove(self._given()[-1]) if self.answered else []
        super().undo()
        self._follow(stored)

    def _begin(self, rng: np.random.Generator) -> None:
        ids = self.study.items.index.to_numpy()
        shared = random_triplets(len(ids), POOL // SHARED_EVERY, rng)
        rng = np.random.default_rng([rng.integers(2**31), *self.file.subject.casefold().encode()])
        options = shared[:, 1:] if self.anchored else shared
        rng.permuted(options, axis=1, out=options)
        own = random_triplets(len(ids), POOL, rng)
        places = np.minimum((SHARED_EVERY - 1) * np.arange(1, len(shared) + 1), len(own))
        self._plan: dict[frozenset[str], tuple[str, ...]] = {}
        for triplet in ids[np.insert(own, places, shared, axis=0)]:
            self._plan.setdefault(frozenset(triplet), tuple(triplet))
        self._resume(self.file.read())

    def _record(self, question: int, position: int) -> None:
        stored = self.file.add(Answer(tuple(self._triplets[question]), position))
        super()._record(question, position)
        self._follow(stored)

    def _follow(self, stored: list[Answer]) -> None:
        """Take in what another panel under this name has added or taken back."""
        if stored != self._given():
            self._resume(stored)

    def _resume(self, given: list[Answer]) -> None:
        """Go on after the last question answered, so that those skipped come last."""
        asked = [frozenset(answer.shown) for answer in given]
        order, done = list(self._plan), set(asked)
        start = order.index(asked[-1]) if asked and asked[-1] in self._plan else 0
        waiting = [self._plan[key] for key in order[start:] + order[:start] if key not in done]
        triplets = np.array([answer.shown for answer in given] + waiting, dtype=object)
        self._ask_from(triplets, [answer.position for answer in given])


def check_settings(study: Study, seed: int, rule: Rule, questions: int | None) -> None:
    check_number("seed", seed, 0, whole=True)
    require_choice("rule", rule, *RULES)
    check_number("questions", questions, 1, whole=True, optional=True)
    if len(study.items) < 3:
        raise ValueError(f"A question needs 3 items, but {study.name} has {len(study.items)}.")


def open_folder(folder: str | Path) -> Study:
    """The folder's study, if the panel can ask its kind of question and its answers will count."""
    study = load_to_show(folder)
    if kind_of(study.judgments) not in (ODD_ONE_OUT, CLOSER):
        raise ValueError(
            f"The judgments in {study.name} are rankings or ratings, and the panel asks only for "
            "the odd one out or a choice between two. Collect more of them in the browser, with "
            "`simadapt survey FOLDER --out DIR`."
        )
    if any(f"{PANEL_FILES} are not read" in note for note in study.notes):
        raise ValueError(
            f"New answers would not count: {study.name} has judgments of its own, and its "
            f"{PANEL_FILES} are read only if there is a file {PANEL_MARK}. Move out of answers/ "
            "any file that those judgments already include. If others remain, create that file; "
            "it may be empty."
        )
    return study
