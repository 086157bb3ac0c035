"""Where the panels keep answers: a study folder, in which each subject has answers/NAME.csv."""

import json
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import locket
import numpy as np
import pandas as pd

from simadapt.collecting.display import WORD_COLUMNS, shape_picture
from simadapt.files import _refuse_to_replace, staged_folder, to_csv, write_atomically
from simadapt.reading import settings as limits
from simadapt.reading.folder import PANEL_MARK
from simadapt.reading.ids import IdFinder
from simadapt.reading.tables import read_table, tidy
from simadapt.studies.built_in import shapes
from simadapt.studies.constraints import ITEMS, TRIPLE
from simadapt.studies.study import Study

if TYPE_CHECKING:
    from simadapt.collecting.interview import Interview

ABOUT = "The panel wrote these answers. While this file is here, they join the study's own.\n"
LONGEST_NAME, PATIENCE_SECONDS, SHAPE_PIXELS = 40, 10, 240
# What some file system forbids, and the first letter of a name that Windows keeps for a device.
UNSAFE = re.compile(r'[<>:"/\\|?*%]|^(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|$)).', re.IGNORECASE)


class Answer(NamedTuple):
    shown: tuple[str, ...]  # the three ids in the order shown; an anchor comes first
    position: int  # of the chosen one among the options, from 0


class AnswerFile:
    """Each change reads the file afresh, under a lock, so two panels may share it.

    Given the study's `ids`, it leaves out of what it returns any answer about another item, which
    must have been withdrawn. That answer stays in the file.

    Attributes
    ----------
    subject : str
        The name as the file spells it. Names that differ only in case are one subject.
    """

    def __init__(
        self, folder: Path, subject: str, *, anchored: bool, ids: pd.Index | None = None
    ) -> None:
        self.subject, self._anchored = _checked(subject), anchored
        self._finder = None if ids is None else IdFinder(ids)
        stem = UNSAFE.sub(lambda unsafe: f"%{ord(unsafe[0]):02X}", self.subject)
        self.path = folder / "answers" / f"{stem}.csv"
        self._mark = folder / PANEL_MARK
        self._columns = [*as_judgments([], anchored=anchored), "subject"]

    def read(self) -> list[Answer]:
        return list(self._answers(self._table()).values())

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
            rows = [row for row, stored in self._answers(table).items() if stored == answer]
            return self._write(table.drop(table.index[rows[-1:]]))

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self.path.parent.mkdir(exist_ok=True)
            with locket.lock_file(self.path.with_name(".lock"), timeout=PATIENCE_SECONDS):
                # Without a study to go by, other files here might be those that it must not read.
                safe = self._finder or not any(self.path.parent.glob("*.csv"))
                if safe and not self._mark.exists():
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

    def _answers(self, table: pd.DataFrame) -> dict[int, Answer]:
        """By their places in the table."""
        answers = {}
        for row, (first, second, third, said) in enumerate(table[self._columns[:4]].to_numpy()):
            options = ("0", "1") if self._anchored else (first, second, third)
            if said not in options:
                raise ValueError(
                    f"answers/{self.path.name}: {self._columns[3]} is {said!r}, "
                    f"which is not one of {list(options)}."
                )
            position = options.index(said)
            if self._anchored and position:  # the closer one was shown second
                second, third = third, second
            answers[row] = Answer((first, second, third), position)
        if self._finder is None:
            return answers
        names = pd.Series([name for shown, _ in answers.values() for name in shown], dtype=object)
        places, ids = self._finder.positions(names).reshape(-1, 3), self._finder.ids.to_numpy()
        return {
            row: Answer(tuple(ids[places[row]]), answers[row].position)
            for row in np.flatnonzero((places >= 0).all(axis=1)).tolist()
        }

    def _write(self, table: pd.DataFrame) -> list[Answer]:
        answers = self._answers(table)
        if len(table):
            write_atomically(self.path, to_csv(table))
        else:
            self.path.unlink(missing_ok=True)
        return list(answers.values())


def _checked(subject: str) -> str:
    """The first character keeps a name from being a hidden file, or a spreadsheet's formula."""
    name = " ".join(tidy(str(subject)).split())
    if not (name[:1].isalnum() and name.isprintable() and len(name) <= LONGEST_NAME):
        raise ValueError(
            f"Give a name of at most {LONGEST_NAME} characters that starts with a letter or a "
            f"digit; got {subject!r}."
        )
    return name


def as_judgments(answers: Sequence[Answer], *, anchored: bool) -> pd.DataFrame:
    """item1, item2, item3 and odd; or anchor, closer, farther and the closer one's position."""
    if anchored:
        rows = [(shown[0], shown[1 + k], shown[2 - k], k) for shown, k in answers]
        return pd.DataFrame(rows, columns=[*TRIPLE, "position"])
    return pd.DataFrame([(*shown, shown[k]) for shown, k in answers], columns=[*ITEMS, "odd"])


def study_folder(study: Study, folder: str | Path) -> Path:
    """A folder in which to answer about this study's items. It is written on the first call only.

    It gets the items with their facets and media, and none of the study's judgments.
    """
    folder = Path(folder).expanduser()
    if not (folder / "items.csv").exists():
        _refuse_to_replace(folder / name for name in ("facets.toml", "pictures", "sounds"))
        with staged_folder(folder) as draft:
            _write_items(study, draft)
    return folder


def save(interview: "Interview", folder: str | Path) -> Path:
    """Write an interview as a new study folder, with its answers in judgments.csv. Return it.

    Nothing is ever replaced: if `folder` exists, the name becomes FOLDER-2, FOLDER-3 and so on.
    """
    wanted = Path(folder).expanduser()
    if not interview.answered:
        raise ValueError("There are no answers to save yet.")
    if wanted.name in ("", ".."):
        raise ValueError(f"Give a name for the new folder; got {str(folder)!r}.")
    names = (wanted.with_name(f"{wanted.name}-{k}") if k > 1 else wanted for k in count(1))
    free = next(name for name in names if not name.exists())
    with staged_folder(free) as draft:
        write_atomically(draft / "judgments.csv", to_csv(interview.judgments()))
        _write_items(interview.study, draft)
    return free


def _write_items(study: Study, folder: Path) -> None:
    columns = [name for name in WORD_COLUMNS if name in study.items]
    tables = []
    for number, facet in enumerate(study.facets, start=1):
        if not isinstance(facet.distance, str):
            raise ValueError(f"The distance of facet {facet.name!r} cannot be written to a file.")
        if facet.distance == "cosine":
            cells = np.array(study.items[list(facet.columns)].to_numpy().tolist(), dtype=float)
            np.save(folder / f"facet{number}.npy", cells.reshape(len(cells), -1))
            source = f'embedding = "facet{number}.npy"'
        else:
            columns += facet.columns
            source = f"columns = {_toml(facet.columns)}"
        tables.append(f'[facets.{_toml(facet.name)}]\n{source}\ndistance = "{facet.distance}"\n')
    items = study.items[list(dict.fromkeys(columns))].assign(**_copy_media(study, folder))
    write_atomically(folder / "items.csv", to_csv(items.reset_index(names="id"), float_format=None))
    (folder / "facets.toml").write_text("\n".join(['decimal = "."\n', *tables]), encoding="utf-8")


def _copy_media(study: Study, folder: Path) -> dict[str, pd.Series]:
    """Copy the pictures and sounds, and return the columns of items.csv that name the copies."""
    columns = {}
    for kind in study.media:
        (folder / f"{kind}s").mkdir()
        copies = {}
        for number, (item, path) in enumerate(study.media[kind].dropna().items(), start=1):
            copies[item] = f"{kind}s/{number}-{path.name}"  # two folders may hold the same name
            shutil.copyfile(path, folder / copies[item])
        columns[kind] = pd.Series(copies)
    if study.name == shapes.NAME and not columns:  # they have no files yet
        (folder / "pictures").mkdir()
        columns["picture"] = "pictures/" + study.items.index.to_series() + ".png"
        for item, name in columns["picture"].items():
            shape_picture(study.items.loc[item], SHAPE_PIXELS).save(folder / name)
    return columns


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)  # JSON's strings and lists are TOML's too
