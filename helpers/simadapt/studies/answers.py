"""The forms that trials had in releases 0.1 and 0.2, which can still be made from arrays."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from simadapt.studies.kinds import CLOSER, ODD_ONE_OUT
from simadapt.studies.trials import SPLIT_FOLDS, Trials

if TYPE_CHECKING:
    from simadapt.studies.study import Study

__all__ = ["SPLIT_FOLDS", "Answers", "Choices", "Triples"]


class Answers(Trials):
    """Rows for a learner, and for each its triplet, subject, votes and row in the judgments."""

    def __init__(
        self,
        X: np.ndarray,
        triplet: np.ndarray,
        subject: np.ndarray | None = None,
        votes: np.ndarray | None = None,
        row: np.ndarray | None = None,
    ) -> None:
        kind, own = ODD_ONE_OUT if X.shape[1:-1] == (2,) else CLOSER, np.arange(len(X))
        votes = np.ones(len(X), dtype=int) if votes is None else votes
        super().__init__(kind, None, votes, triplet, own, own if row is None else row, subject, X=X)

    @classmethod
    def of(cls, study: "Study") -> Trials:
        """The answers of a study that names its subjects."""
        if "subject" not in study.judgments:
            raise ValueError(f"{study.name} does not say which person gave each answer.")
        return study.answers()


class Choices(Answers):
    """`Answers` that also unpack as X, votes, triplet and row, as `Study.choices` promises."""

    def __init__(
        self, X: np.ndarray, votes: np.ndarray, triplet: np.ndarray, row: np.ndarray
    ) -> None:
        super().__init__(X, triplet, None, votes, row)

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter((self.X, self.votes, self.unit, self.row))

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, int | slice):
            return tuple(self)[rows]
        return Answers(self.X, self.unit, None, self.votes, self.row)[rows]


class Triples(Trials):
    """Answers that each chose the pair (a, b) over (a, c), and perhaps over (b, c) too."""

    def __init__(
        self,
        positions: np.ndarray,
        votes: np.ndarray,
        triplet: Any = None,
        head_start: Any = None,
        **fields: Any,  # from `dataclasses.replace`
    ) -> None:
        kind, own = ODD_ONE_OUT if head_start.shape[1] == 2 else CLOSER, np.arange(len(votes))
        unit = fields["unit"] if triplet is None else triplet
        super().__init__(kind, positions, votes, unit, own, own, head_start=head_start)
