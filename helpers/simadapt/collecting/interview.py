"""One subject's questions and answers in a study folder: the panel without its widgets."""

from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from simadapt.checks import check_number, require_choice
from simadapt.collecting.answer_files import Answer, AnswerFile
from simadapt.collecting.display import load_to_show
from simadapt.collecting.questions import RULES, Questioner, Rule, answer_rows, as_questions
from simadapt.learners.logistic import Logistic
from simadapt.learners.measures import predicted
from simadapt.reading.folder import PANEL_FILES, PANEL_MARK
from simadapt.studies.built_in.shapes import random_triplets
from simadapt.studies.kinds import CLOSER, ODD_ONE_OUT, kind_of
from simadapt.studies.study import Study

POOL = 2000
SHARED_EVERY = 5


class FolderInterview:
    """A subject's interview, with each answer written to answers/NAME.csv as it is given.

    It carries on from what that file holds. It asks anchored questions if the folder's judgments
    are anchored, and else for the odd one out. Asked at random, every fifth question is one that
    all subjects get, so that their agreement can be measured; the rest are the subject's own.

    Parameters
    ----------
    folder : str or Path
        A study folder. It needs no judgments. `study_folder` writes one for any study.
    subject : str
        Who is answering.
    seed : int
        Draws the pool of questions.
    rule : "random", "entropy" or "information gain"
        How each question is chosen (notebook 21). With no facets it is always at random.
    questions : int, optional
        The interview ends after this many answers.

    Attributes
    ----------
    study : Study
        The folder as it was when the interview began.
    weights : Series
        By facet: what `simadapt fit` gives for this subject's answers alone.
    """

    _current: int | None  # the present question's place in the pool

    def __init__(
        self,
        folder: str | Path,
        subject: str,
        seed: int = 0,
        *,
        rule: Rule = "random",
        questions: int | None = None,
    ) -> None:
        self.study = study = open_folder(folder, seed, rule, questions)
        self.questions, self.anchored = questions, kind_of(study.judgments) is CLOSER
        self.rule: Rule = rule if study.facets else "random"
        home = Path(folder).expanduser().resolve()
        self.file = AnswerFile(home, subject, study.items.index, anchored=self.anchored)
        self._plan = self._draw_plan(seed)
        self._resume(self.file.read())

    @property
    def question(self) -> list[str]:
        """The three ids to judge now; none once the interview is over."""
        if self._current is None or self.answered >= (self.questions or np.inf):
            return []
        return list(self._triplets[self._current])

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
            values = Logistic().partial_fit(self._rows()).weights_  # `fit` may warn of so few
        return pd.Series(values, self.study.facet_names, name="weight")

    def answer(self, item: str) -> None:
        """Name the odd one out, or the option closer to the anchor, by its id, and move on."""
        if self._current is None or item not in self.options:
            raise ValueError(f"{item!r} is not one of the items asked about: {self.options}.")
        position = self.options.index(item)
        try:
            self.file.add(Answer(self._triplets[self._current], position))
            self._questioner.record(self._current, position)
            self._turn_to(self._questioner.choose(self.rule))
        finally:
            self.catch_up()

    def skip(self) -> None:
        """Move on without an answer."""
        if self._current is not None:
            self._questioner.skipped.add(self._current)
            self._current = self._questioner.choose(self.rule)

    def undo(self) -> None:
        """Take back the last answer, in the file too, and ask its question again."""
        if self.answered:
            self.file.remove(self._given()[-1])
        self._turn_to(self._questioner.undo())
        self.catch_up()

    def catch_up(self) -> None:
        """Take in what another panel under this name has added or taken back."""
        if (stored := self.file.read()) != self._given():
            self._resume(stored)

    def agreement(self, weights: pd.Series) -> int:
        """How many of the answers these weights, by facet, reproduce."""
        return int(predicted(self._rows(), weights.to_numpy()).sum())

    def _draw_plan(self, seed: int) -> dict[frozenset[str], tuple[str, ...]]:
        """This subject's triplets in their order, each under the set of its ids."""
        ids, rng = self.study.items.index.to_numpy(), np.random.default_rng(seed)
        shared = random_triplets(len(ids), POOL // SHARED_EVERY, rng)
        rng = np.random.default_rng([rng.integers(2**31), *self.file.subject.casefold().encode()])
        options = shared[:, 1:] if self.anchored else shared
        rng.permuted(options, axis=1, out=options)
        own = random_triplets(len(ids), POOL, rng)
        places = np.minimum((SHARED_EVERY - 1) * np.arange(1, len(shared) + 1), len(own))
        plan: dict[frozenset[str], tuple[str, ...]] = {}
        for triplet in ids[np.insert(own, places, shared, axis=0)].tolist():
            plan.setdefault(frozenset(triplet), tuple(triplet))
        return plan

    def _resume(self, given: list[Answer]) -> None:
        """Go on after the last question answered, so that those skipped come last."""
        asked = [frozenset(answer.shown) for answer in given]
        order, done = list(self._plan), set(asked)
        start = order.index(asked[-1]) if asked and asked[-1] in self._plan else 0
        waiting = [self._plan[key] for key in order[start:] + order[:start] if key not in done]
        self._triplets = [answer.shown for answer in given] + waiting
        self._pool = as_questions(self.study, self._triplets, anchored=self.anchored)
        self._questioner = Questioner(self._pool)
        self._questioner.answers.update(enumerate(answer.position for answer in given))
        self._turn_to(self._questioner.choose(self.rule))

    def _given(self) -> list[Answer]:
        return [Answer(self._triplets[k], said) for k, said in self._questioner.answers.items()]

    def _rows(self) -> np.ndarray:
        asked, odd = np.array(list(self._questioner.answers.items()), dtype=int).reshape(-1, 2).T
        return answer_rows(self._pool[asked], odd)

    def _turn_to(self, question: int | None) -> None:
        """Go on to this place in the pool, now that the answers have changed."""
        self._current = question
        vars(self).pop("weights", None)  # they are fitted when next wanted


def open_folder(folder: str | Path, seed: int, rule: Rule, questions: int | None) -> Study:
    """The folder's study, if the panel can ask its kind of question and its answers will count."""
    check_number("seed", seed, 0, whole=True)
    require_choice("rule", rule, *RULES)
    check_number("questions", questions, 1, whole=True, optional=True)
    study = load_to_show(folder)
    if len(study.items) < 3:
        raise ValueError(f"A question needs 3 items, but {study.name} has {len(study.items)}.")
    if kind_of(study.judgments) not in (ODD_ONE_OUT, CLOSER):
        raise ValueError(
            f"The judgments in {study.name} are rankings or ratings, which the panel does not ask "
            "for. Collect more of them with `simadapt survey FOLDER --serve`."
        )
    if study.unjoined_answers:
        raise ValueError(
            f"New answers would not count: {study.name} has judgments of its own, and its "
            f"{PANEL_FILES} are read only if there is a file {PANEL_MARK}. Move out of answers/ "
            "any file that those judgments already include. If others remain, create that file."
        )
    return study
