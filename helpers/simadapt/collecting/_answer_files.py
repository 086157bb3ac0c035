"""One subject's file in a study folder, answers/NAME.csv, which always holds whole answers."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import locket
import pandas as pd

from simadapt.collecting._interview import Answer, as_judgments
from simadapt.reading import limits
from simadapt.reading.folder import PANEL_MARK
from simadapt.reading.tables import read_table
from simadapt.reading.text import tidy
from simadapt.storage import write_atomically

ABOUT = "The panel wrote these answers. While this file is here, they join the study's own.\n"
LONGEST_NAME, PATIENCE_SECONDS = 40, 10
# What some file system forbids, and the first letter of a name that Windows keeps for a device.
UNSAFE = re.compile(r'[<>:"/\\|?*%]|^(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|$)).', re.IGNORECASE)


class AnswerFile:
    """Each change reads the file afresh, under a lock, so two panels may share it.

    Attributes
    ----------
    subject : str
        The name as the file spells it. Names that differ only in case are one subject.
    """

    def __init__(self, folder: Path, subject: str, *, anchored: bool) -> None:
        self.subject, self._anchored = _checked(subject), anchored
        stem = UNSAFE.sub(lambda unsafe: f"%{ord(unsafe[0]):02X}", self.subject)
        self.path = folder / "answers" / f"{stem}.csv"
        self._mark = folder / PANEL_MARK
        self._columns = [*as_judgments([], anchored=anchored), "subject"]

    def read(self) -> list[Answer]:
        return self._answers(self._table())

    def add(self, answer: Answer) -> list[Answer]:
        """Write one more answer, and return all that the file then holds."""
        with self._locked():
            earlier = self._table()
            row = as_judgments([answer], anchored=self._anchored).assign(subject=self.subject)
            return self._write(pd.concat([earlier, row.astype(str)]))

    def remove(self, answer: Answer) -> list[Answer]:
        """Take out the last row with this answer, and return all that the file then holds."""
        with self._locked():
            table = self._table()
            rows = [row for row, stored in enumerate(self._answers(table)) if stored == answer]
            return self._write(table.drop(table.index[rows[-1:]]))

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self.path.parent.mkdir(exist_ok=True)
            with locket.lock_file(self.path.with_name(".lock"), timeout=PATIENCE_SECONDS):
                if not any(self.path.parent.glob("*.csv")) and not self._mark.exists():
                    write_atomically(self._mark, ABOUT)
                yield
        except (OSError, locket.LockError) as error:
            cause = error.strerror if isinstance(error, OSError) else "another panel holds it"
            raise ValueError(
                f"answers/{self.path.name} cannot be written: {cause}. Nothing was changed."
            ) from None

    def _table(self) -> pd.DataFrame:
        """The file's cells as text, with any columns that its owner has added."""
        wanted = self.path.name.casefold()
        found = (p for p in self.path.parent.glob("*.csv") if tidy(p.name).casefold() == wanted)
        self.path = min(found, default=self.path)
        if not self.path.exists():
            return pd.DataFrame(columns=self._columns)
        cells = read_table(self.path, self._columns, max_rows=limits.JUDGMENTS).cells
        names = set(cells.subject) if set(self._columns) <= set(cells) else set()
        if len(names) != 1 or min(names).casefold() != self.subject.casefold():
            raise ValueError(
                f"answers/{self.path.name} is not a file of {self.subject}'s answers alone, with "
                f"the columns {','.join(self._columns)}. Move it, or give another name."
            )
        self.subject = names.pop()
        return cells

    def _answers(self, table: pd.DataFrame) -> list[Answer]:
        answers = []
        for first, second, third, said in table[self._columns[:4]].to_numpy():
            options = ("0", "1") if self._anchored else (first, second, third)
            if said not in options:
                raise ValueError(
                    f"answers/{self.path.name}: {self._columns[3]} is {said!r}, "
                    f"which is not one of {list(options)}."
                )
            position = options.index(said)
            if self._anchored and position:  # the closer one was shown second
                second, third = third, second
            answers.append(Answer((first, second, third), position))
        return answers

    def _write(self, table: pd.DataFrame) -> list[Answer]:
        answers = self._answers(table)
        if answers:
            write_atomically(self.path, table.to_csv(index=False, lineterminator="\n"))
        else:
            self.path.unlink(missing_ok=True)
        return answers


def _checked(subject: str) -> str:
    """The first character keeps a name from being a hidden file, or a spreadsheet's formula."""
    name = " ".join(tidy(str(subject)).split())
    if not (name[:1].isalnum() and name.isprintable() and len(name) <= LONGEST_NAME):
        raise ValueError(
            f"Give a name of at most {LONGEST_NAME} characters that starts with a letter or a "
            f"digit; got {subject!r}."
        )
    return name
