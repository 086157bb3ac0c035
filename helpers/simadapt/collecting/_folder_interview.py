"""An interview that lives in a study folder, and so outlasts its kernel."""

from pathlib import Path

import numpy as np

from simadapt.collecting._answer_files import AnswerFile
from simadapt.collecting._interview import POOL, Answer, Interview
from simadapt.collecting._questions import Rule
from simadapt.studies.constraints import is_anchored
from simadapt.studies.loading import load_unanswered
from simadapt.studies.shapes import random_triplets

SHARED_EVERY = 5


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
        study = load_unanswered(folder)
        self.anchored = is_anchored(study.judgments)
        self.file = AnswerFile(Path(folder).expanduser().resolve(), subject, anchored=self.anchored)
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
