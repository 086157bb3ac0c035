"""The folder that answers are collected into, and each subject's file in its answers/."""

import csv
import io
import json
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from simadapt.collecting.display import WORD_COLUMNS
from simadapt.files import as_text, refuse_to_replace, staged_folder, to_csv, write_atomically
from simadapt.reading import settings
from simadapt.reading.folder import PANEL_MARK
from simadapt.reading.items import IdFinder
from simadapt.reading.layouts import ITEMS, TRIPLE
from simadapt.reading.tables import read_table, tidy
from simadapt.studies.built_in import shapes
from simadapt.studies.study import Study

ABOUT = "The panel wrote these answers. While this file is here, they join the study's own.\n"
LONGEST_NAME, PATIENCE_SECONDS = 40, 10
# What some file system forbids, and the first letter of a name that Windows keeps for a device.
UNSAFE = re.compile(r'[<>:"/\\|?*%]|^(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|$)).', re.IGNORECASE)

Row = dict[str, Any]  # cells by column


def read_rows(path: Path, columns: Sequence[str]) -> list[Row]:
    """The file's cells as text, however it was saved, with any columns that its owner has added."""
    return list(read_table(path, columns, max_rows=settings.JUDGMENTS).cells.to_dict("records"))


def write_rows(path: Path, rows: Sequence[Mapping[str, Any]]) -> bytes:
    """Replace the file, whole or not at all, and return its content. With no rows there is none."""
    if not rows:
        path.unlink(missing_ok=True)
        return b""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(header := max((list(row) for row in rows), key=len))
    writer.writerows([as_text(row.get(name, "")) for name in header] for row in rows)
    write_atomically(path, content := text.getvalue().encode())
    return content


class Answer(NamedTuple):
    shown: tuple[str, ...]  # the three ids in the order shown; an anchor comes first
    position: int  # of the chosen one among the options, from 0


class AnswerFile:
    """A subject's answers in the panel. Each change is made under a lock, so panels may share it.

    An answer about an item that is not among the `ids` stays in the file, but is not returned.

    Attributes
    ----------
    subject : str
        The name as the file spells it. Names that differ only in case are one subject.
    path : Path
    """

    def __init__(self, folder: Path, subject: str, ids: pd.Index, *, anchored: bool) -> None:
        self.subject = name = " ".join(tidy(str(subject)).split())
        # The first character keeps a name from being a hidden file, or a spreadsheet's formula.
        if not (name[:1].isalnum() and name.isprintable() and len(name) <= LONGEST_NAME):
            raise ValueError(
                f"Give a name of at most {LONGEST_NAME} characters that starts with a letter or a "
                f"digit; got {subject!r}."
            )
        stem = UNSAFE.sub(lambda unsafe: f"%{ord(unsafe[0]):02X}", name)
        self.path, self._mark = folder / "answers" / f"{stem}.csv", folder / PANEL_MARK
        self._anchored, self._finder = anchored, IdFinder(ids)
        self._columns = [*TRIPLE, "position", "subject"] if anchored else [*ITEMS, "odd", "subject"]
        self._content, self._rows, self._answers = b"", list[Row](), dict[int, Answer]()

    def read(self) -> list[Answer]:
        """The answers in the order given. The file is parsed only if something else changed it."""
        wanted = self.path.name.casefold()
        found = (p for p in self.path.parent.glob("*.csv") if tidy(p.name).casefold() == wanted)
        self.path = min(found, default=self.path)
        if (content := self.path.read_bytes() if self.path.exists() else b"") != self._content:
            rows = read_rows(self.path, self._columns) if content else []
            names = {row.get("subject", "").casefold() for row in rows}
            if rows and (names != {self.subject.casefold()} or set(self._columns) - set(rows[0])):
                raise ValueError(
                    f"answers/{self.path.name} is not a file of {self.subject}'s answers alone, "
                    f"with the columns {','.join(self._columns)}. Move it, or give another name."
                )
            self.subject = rows[0]["subject"] if rows else self.subject
            self._answers, self._rows, self._content = self._parse(rows), rows, content
        return list(self._answers.values())

    def add(self, answer: Answer) -> None:
        """Write one more answer, unless another panel has answered its question meanwhile."""
        shown, k = answer
        cells = [shown[0], shown[1 + k], shown[2 - k], k] if self._anchored else [*shown, shown[k]]
        row = dict(zip(self._columns[:4], map(str, cells), strict=True))
        with self._locked():
            if set(shown) in (set(earlier.shown) for earlier in self.read()):
                raise ValueError("That question was already answered in another panel.")
            self._write([*self._rows, row | {"subject": self.subject}])

    def remove(self, answer: Answer) -> None:
        """Take out the last row with this answer."""
        with self._locked():
            self.read()
            last = max((k for k, stored in self._answers.items() if stored == answer), default=-1)
            self._write([row for k, row in enumerate(self._rows) if k != last])

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self.path.parent.mkdir(exist_ok=True)
            with FileLock(self.path.with_name(".lock"), timeout=PATIENCE_SECONDS):
                if not self._mark.exists():
                    write_atomically(self._mark, ABOUT)
                yield
        except OSError as error:
            cause = "another panel holds it" if isinstance(error, Timeout) else error.strerror
            raise ValueError(
                f"answers/{self.path.name} cannot be written: {cause}. Nothing was changed."
            ) from None

    def _write(self, rows: list[Row]) -> None:
        self._content = write_rows(self.path, rows)
        self._rows, self._answers = rows, self._parse(rows)

    def _parse(self, rows: Iterable[Row]) -> dict[int, Answer]:
        """By their places among the rows."""
        names, positions = [], []
        for row in rows:
            first, second, third, said = (row[name] for name in self._columns[:4])
            options = ["0", "1"] if self._anchored else [first, second, third]
            if said not in options:
                raise ValueError(f"answers/{self.path.name}: {said!r} is not one of {options}.")
            positions.append(options.index(said))
            closer_came_second = self._anchored and said == "1"
            names += [first, third, second] if closer_came_second else [first, second, third]
        places = self._finder.positions(pd.Series(names, dtype=object)).reshape(-1, 3)
        shown, known = self._finder.ids.to_numpy()[places].tolist(), (places >= 0).all(axis=1)
        return {k: Answer(tuple(shown[k]), positions[k]) for k in np.flatnonzero(known).tolist()}


def study_folder(study: Study, folder: str | Path) -> Path:
    """Write a study's items, facets and media as a folder to answer in, with no judgments.

    Parameters
    ----------
    study : Study
    folder : str or Path
        If it has an items.csv already, nothing is written.

    Returns
    -------
    Path
        The folder.
    """
    folder = Path(folder).expanduser()
    if not (folder / "items.csv").exists():
        refuse_to_replace(folder / name for name in ("facets.toml", "pictures", "sounds"))
        with staged_folder(folder) as draft:
            _write_items(study, draft)
    return folder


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
    if study.name == shapes.NAME and study.media.empty:  # they have no files yet
        return {"picture": shapes.write_pictures(study.items, folder)}
    columns = {}
    for kind in study.media:
        (folder / f"{kind}s").mkdir()
        copies = {}
        for number, (item, path) in enumerate(study.media[kind].dropna().items(), start=1):
            copies[item] = f"{kind}s/{number}-{path.name}"  # two folders may hold the same name
            shutil.copyfile(path, folder / copies[item])
        columns[kind] = pd.Series(copies)
    return columns


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)  # JSON's strings and lists are TOML's too
