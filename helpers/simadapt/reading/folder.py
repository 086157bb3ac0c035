"""A study folder: which of its files hold what, and what facets.toml says (docs/own-data.md)."""

import glob
import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simadapt.checks import Doubt, some_of
from simadapt.reading import settings
from simadapt.reading.columns import LARGEST, as_numbers
from simadapt.reading.items import read_items_file, with_ids, without_codes
from simadapt.reading.layouts import (
    POLICY,
    Layout,
    fits,
    lay_out,
    layout_of,
    names_in,
    read_judgments_file,
)
from simadapt.reading.matrices import filler, square
from simadapt.reading.media import is_media, media_below, media_in
from simadapt.reading.settings import IN_LAYOUT, TO_SKIP, Dialect, checked
from simadapt.reading.tables import (
    SUFFIXES,
    EmptyTable,
    Table,
    decode,
    fold,
    read_array,
    read_bytes,
    read_grid,
    read_table,
    tidy,
)

JUDGMENTS = ("judgments", "judgements", "comparisons_final")
PANEL_FILES, PANEL_MARK = "answers/*.csv", "answers/about.txt"
INTRODUCTION = 10  # rows that a tool may write before the first trial
FEW_TEXTS = 5  # more .txt files than this are the items' texts, not stray answers
DATA_SUFFIXES = (*SUFFIXES, ".xls", ".ods", ".txt", ".json")  # of files that may hold answers
FILE_KEYS: dict[str, type] = {"decimal": str, "encoding": str, "missing": object, "real": object}
FILE_KEYS |= {"ignore": list, "features": list, "facets": dict, "judgments": dict}
FACET_KEYS: dict[str, type] = {"columns": list, "distance": str, "embedding": str, "matrix": str}


class Declared(NamedTuple):
    """A facet as facets.toml declares it. `Study` takes it in place of a `Facet`."""

    name: str
    columns: list[str]
    distance: str | pd.DataFrame


class Folder:
    """A study folder with its settings, which are all at their defaults if it has no facets.toml.

    Attributes
    ----------
    notes : list of str
        On the files that were passed over.
    unjoined : list of str
        Files in answers/ that are not read, since they may be what the judgments were pooled from.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.notes, self.unjoined = path, list[str](), list[str]()
        toml = self._find("facets", suffixes=[".toml"])
        self.items_path = self._find("items")
        text, _ = decode(read_bytes(toml), toml.name) if toml else ("", [])
        try:
            self.settings = checked(tomllib.loads(re.sub("\r\n?", "\n", tidy(text))), FILE_KEYS)
            self.dialect = Dialect.of(self.settings)
            self.layout: dict[str, Any] = self.settings.get("judgments", {})
            Layout.of(self.layout)
        except ValueError as error:
            raise ValueError(f"facets.toml: {error}") from None
        self.policy = {key: value for key, value in self.layout.items() if key in POLICY}

    def own_judgments(self, *, needed: bool, besides: Path | None = None) -> list[Table]:
        """The files of judgments, with those in answers/. Unless `needed`, there may be none."""
        entries = [one for one in self.settings.get("facets", {}).values() if isinstance(one, dict)]
        named = [self.path / str(e[k]) for e in entries for k in ("embedding", "matrix") if k in e]
        others = {path.resolve() for path in (self.items_path, besides, *named) if path}
        if pattern := self.layout.get("file"):  # which leaves out the files that have their own use
            found = self._matching(pattern)
            paths = [p for p in found if p == self.path / pattern or p.resolve() not in others]
        else:
            paths = list(filter(None, [self._find(*JUDGMENTS, strict=False)]))
        below = (path for suffix in SUFFIXES for path in self._matching(f"answers/**/*{suffix}"))
        answers = sorted(p for p in below if p not in paths and p.resolve() not in others)
        if pattern and needed and not paths and not answers:
            raise ValueError(f"facets.toml, [judgments]: {self.path} has no file {pattern!r}.")
        self._note_unread(paths + answers, others)
        tables = self._read(paths, self.layout, self.dialect, [])
        if tables and not (self.path / PANEL_MARK).is_file():
            raw = [path for path in answers if not _from_survey(path)]
            self.unjoined, answers = [*map(self._name, raw)], [p for p in answers if p not in raw]
            self.notes += [
                f"{PANEL_FILES} are not read: the panel's {PANEL_MARK} is not there. To join "
                f"{some_of(self.unjoined, 20)} with the study's own, create it."
            ] * bool(raw)
        # The panel and the survey write decimal points, whatever the owner's files have.
        dialect = self.dialect._replace(decimal=None)
        tables += self._read(answers, self.policy, dialect, tables)
        if needed and not tables:
            raise ValueError(" ".join(self.notes) if paths else self._no_judgments())
        return tables

    def other_judgments(self, path: Path) -> Table:
        """A file in the folder's own layout or, if it has other columns, in a known one."""
        table = read_judgments_file(path, self.layout, self.dialect)
        layout = Layout.of(table.layout)
        if layout.matrix or not fits(layout, table):
            with suppress(ValueError):
                layout_of(plain := read_judgments_file(path, self.policy, self.dialect))
                return plain
        return table

    def items(self, judgments: Sequence[Table]) -> tuple[Table | None, list[Declared | str] | None]:
        """items.csv with any embeddings as further columns, and its facets; or None twice."""
        if not self.items_path:
            if self.settings.get("facets"):
                raise ValueError(f"{self._lacks('items')} The facets in facets.toml need it.")
            if not judgments and not len(media_in(self.path)):
                lacks = f"{self._lacks('items')} It has no pictures or sounds either."
                raise ValueError(" ".join([lacks, *media_below(self.path)]))
            return None, None
        items = read_items_file(
            self.items_path, lambda: names_for(judgments), **self.dialect._asdict()
        )
        facets, columns = [], [items.cells]
        for name, entry in self.settings.get("facets", {}).items():
            try:
                facets.append(self._facet(name, checked(entry, FACET_KEYS), items, columns))
            except ValueError as error:
                raise ValueError(f"facets.toml, facet {name!r}: {error}") from None
        taken = {*_columns(self.settings.get("ignore", []), items, "facets.toml, ignore: ")}
        taken |= {column for facet in facets for column in facet.columns}
        known = {*map(fold, [*items.cells, "dissimilarity", "similarity", "subject"])}
        known |= {fold(name) for table in judgments for name in map(str, table.cells)}
        for key in ("missing", "real"):
            codes = self.settings.get(key)
            if absent := [
                n for n in (codes if isinstance(codes, dict) else ()) if fold(n) not in known
            ]:
                raise ValueError(f"facets.toml, {key}: no table has a column {absent[0]!r}.")
        automatic = [column for column in items.cells if column not in taken]
        return replace(items, cells=pd.concat(columns, axis=1)), [*facets, *automatic]

    def _facet(
        self, name: str, entry: dict[str, Any], items: Table, embeddings: list[pd.DataFrame]
    ) -> Declared:
        """The facet that an entry declares. Its embedding, if any, is added to `embeddings`."""
        ids = items.cells.index
        if len(entry.keys() & {"columns", "embedding", "matrix"}) > 1:
            raise ValueError("give only one of columns, embedding and matrix.")
        if "matrix" in entry:
            if "distance" in entry:
                raise ValueError("a matrix holds its distances, so it takes no `distance`.")
            settings.check_size("items for a matrix", len(ids), settings.MATRIX_ITEMS)
            matrix = square(read_grid(self.path / entry["matrix"], self.dialect), ids, name)[0]
            matrix = _rows_for(ids, matrix.mask(filler(matrix.to_numpy())), entry["matrix"])
            return Declared(name, ["id"], matrix[ids])
        if "embedding" in entry:
            vectors = self._vectors(self.path / entry["embedding"], ids)
            vectors.columns = [f"{name} {k + 1}" for k in range(vectors.shape[1])]
            if clashes := [column for column in vectors if column in items.cells]:
                raise ValueError(f"{items.source} has a column {clashes[0]!r}. Rename the facet.")
            embeddings.append(vectors)
            return Declared(name, list(vectors), entry.get("distance", "cosine").lower())
        columns = _columns(entry.get("columns", [name]), items)
        distance = entry.get("distance", "euclidean" if len(columns) > 1 else "absolute")
        return Declared(name, columns, distance.lower())

    def _vectors(self, path: Path, ids: pd.Index) -> pd.DataFrame:
        """A row of numbers for each item."""
        if path.suffix.lower() != ".npy":
            table = read_table(path, max_rows=settings.ITEMS, dialect=self.dialect)
            table = without_codes(with_ids(table, or_first_column=True), self.dialect)
            numbers = {name: as_numbers(table, name) for name in table.cells}
            return _rows_for(ids, pd.DataFrame(numbers), path.name)
        if len(values := np.array(read_array(path), dtype=float)) != len(ids):
            raise ValueError(f"{path.name} must have a row for each of the {len(ids):,} items.")
        if (huge := np.argwhere(np.abs(values) > LARGEST)).size:
            raise ValueError(f"{path.name} has {values[*huge[0]]} for the id {ids[huge[0, 0]]!r}.")
        return pd.DataFrame(values, ids)

    def _read(
        self, paths: list[Path], layout: dict[str, Any], dialect: Dialect, earlier: list[Table]
    ) -> list[Table]:
        """The files' tables. The file of someone who left before their first trial gets a note.

        Such a file is empty, or is short and lacks the trials' columns.
        """
        tables, unfit = [], []
        for path in paths:
            name = self._name(path)
            try:
                table = read_judgments_file(path, layout, dialect)
            except EmptyTable as error:
                self.notes.append(f"{name}{str(error).removeprefix(path.name)} It is not read.")
                continue
            notes = tuple(name + note.removeprefix(path.name) for note in table.notes)
            ragged = tuple((k, name + text.removeprefix(path.name)) for k, text in table.ragged)
            table = replace(table, source=name, notes=notes, ragged=ragged)
            try:
                if "matrix" not in layout:
                    layout_of(table)
                tables.append(table)
            except ValueError as error:
                unfit.append((len(table.cells), name, str(error)))
        if unfit and not tables and not earlier:
            raise ValueError(max(unfit)[2])
        for rows, name, reason in unfit:
            note = f"{name} is not read (rows: {rows:,}). {reason.splitlines()[0]}"
            if rows > INTRODUCTION or 2 * rows >= min(len(t.cells) for t in tables or earlier):
                if layout.get("invalid") != "skip":
                    raise ValueError(f"{note} Mend the file or move it away, or {TO_SKIP}.")
                note = Doubt(note)
            self.notes.append(note)
        return tables

    def _note_unread(self, read: list[Path], others: set[Path]) -> None:
        """Name the tables that lie beside the judgments, or in answers/, and are not read."""
        beside = {path for home in {path.parent for path in read} for path in _files(home)}
        beside = beside.union(self._matching("answers/**/*")) - {*read, self.path / PANEL_MARK}
        tables = [
            p for p in beside if p.suffix.lower() in DATA_SUFFIXES and p.resolve() not in others
        ]
        names = sorted(map(self._name, tables))
        if sum(name.endswith(".txt") for name in names) > FEW_TEXTS:
            names = [name for name in names if not name.endswith(".txt")]
        self.notes += [f"Files that are not read: {some_of(names, 20)}."] * bool(names)

    def _name(self, path: Path) -> str:
        return (path.relative_to(self.path) if path.is_relative_to(self.path) else path).as_posix()

    def _matching(self, pattern: str) -> list[Path]:
        """The file of that name, or those that fit it as a pattern, but for Excel's locks."""
        if (self.path / pattern).is_file():
            return [self.path / pattern]
        stem, suffix = re.fullmatch(r"(.*?)(\.[A-Za-z]+)?", pattern).groups("")  # type: ignore[union-attr]
        any_case = stem + "".join(f"[{c.lower()}{c.upper()}]" for c in suffix)
        paths = (self.path / n for n in glob.glob(any_case, root_dir=self.path, recursive=True))  # noqa: PTH207
        return sorted(path for path in paths if path.is_file() and not path.name.startswith("~$"))

    def _find(
        self, *stems: str, suffixes: Sequence[str] = SUFFIXES, strict: bool = True
    ) -> Path | None:
        """The one file with such a name, in any case.

        If `strict`, a name that is only nearly right, such as items.csv.csv, is an error.
        """
        files, wanted = _files(self.path), stems[0] + suffixes[0]
        for names in ([stem + suffix for suffix in suffixes] for stem in stems):
            if len(found := [path for path in files if path.name.lower() in names]) > 1:
                raise ValueError(
                    f"The folder has both {found[0].name} and {found[1].name}. Keep one."
                )
            if found:
                return found[0]
        for path in filter(Path.is_file, files if strict else []):
            start, _, ending = path.name.lower().partition(".")
            alike = (
                start.startswith(stems[0]) or SequenceMatcher(None, start, stems[0]).ratio() > 0.8
            )
            if alike and (
                wanted != "facets.toml" or re.fullmatch(r"toml(\.(txt|toml|rtf))?", ending)
            ):
                raise ValueError(
                    f"The folder {str(self.path)!r} has no {wanted}. It has {path.name}: "
                    f"rename that or save it as {wanted}, or else move it away."
                )
        return None

    def _no_judgments(self) -> str:
        self._find(*JUDGMENTS)  # which names a file that is nearly called so
        message = self._lacks("judgments") + " It has no items.csv either." * (not self.items_path)
        held = [p.name for p in _files(self.path) if p != self.items_path and p.suffix != ".toml"]
        hint = f'If one has the judgments, put file = "NAME" {IN_LAYOUT}.'
        return f"{message} It holds {some_of(held)}. {hint}" if held else message

    def _lacks(self, stem: str) -> str:
        return f"The folder {str(self.path)!r} has no {stem}.csv or {stem}.xlsx."


def names_for(judgments: Sequence[Table]) -> pd.Series:
    """The judged names that can show which column holds the ids. A matrix may have none."""
    return names_in(lay_out(table) for table in judgments if "matrix" not in table.layout)


def _from_survey(path: Path) -> bool:
    with suppress(ValueError):
        return all(map(read_judgments_file(path).column, ["subject", "trial", "seconds", "catch"]))
    return False


def _rows_for(ids: pd.Index, frame: pd.DataFrame, source: str) -> pd.DataFrame:
    if len(absent := ids.difference(frame.index)):
        raise ValueError(f"{source} has no row for the id {absent[0]!r}.")
    return frame.loc[ids]


def _columns(patterns: list[str], items: Table, where: str = "") -> list[str]:
    """The columns with these names, in any case. A * stands for any text."""
    columns = []
    for pattern in patterns:
        wildcard = re.escape(fold(pattern)).replace(r"\*", ".*")
        exact = pattern if pattern in items.cells else items.column(pattern)
        found = [exact] if exact else [c for c in items.cells if re.fullmatch(wildcard, fold(c))]
        if not found:
            names = ", ".join(items.cells.columns[:30])
            raise ValueError(f"{where}{items.source} has no column {pattern!r}. It has: {names}.")
        columns += found
    return list(dict.fromkeys(columns))


def _files(folder: Path) -> list[Path]:
    """What the folder holds, but for hidden files, pictures and sounds."""
    try:
        return sorted(p for p in folder.iterdir() if p.name[0] != "." and not is_media(p.name))
    except OSError as error:
        raise ValueError(f"The folder {str(folder)!r} cannot be read: {error.strerror}.") from None
