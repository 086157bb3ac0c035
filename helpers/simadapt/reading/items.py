"""Items and their ids: the table, the item that a name stands for, and items with no table."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype, is_integer_dtype, is_numeric_dtype

from simadapt.checks import Doubt, some_of, warn
from simadapt.reading import settings
from simadapt.reading.columns import COLLECTIONS, as_labels, as_numbers, holds_numbers, is_missing
from simadapt.reading.media import is_media, locate, media_below, media_in
from simadapt.reading.settings import UNDECLARED, Dialect
from simadapt.reading.tables import Table, as_table, fold, read_table, tidy

MOST = 0.9  # a column fits the judgments if it holds this share of the names in them
FILES, NAMED = "the folder", "the judgments"  # the sources of items that have no table


def items_table(items: pd.DataFrame | np.ndarray | Table, dialect: Dialect = UNDECLARED) -> Table:
    """Items as a table. An array's columns are named "feature 1", "feature 2" and so on."""
    if isinstance(items, np.ndarray) and items.ndim == 2:
        items = pd.DataFrame(items).rename(columns=lambda k: f"feature {k + 1}")
    table = as_table(items, "items", dialect)
    if not len(table.cells):
        raise ValueError("items has no rows.")
    return table


def with_ids(table: Table, *, or_first_column: bool) -> Table:
    """The table indexed by its `id` column; with none, by its first column or as it is."""
    settings.check_size("items", len(table.cells), settings.ITEMS)
    cells = table.cells
    if (name := table.column("id") or (cells.columns[0] if or_first_column else None)) is not None:
        cells = cells.drop(columns=name).set_axis(pd.Index(cells[name].tolist(), name="id"))
    if isinstance(ids := cells.index, pd.MultiIndex):
        raise ValueError(f"{table.source} needs one id per item, but has an index of many levels.")
    if (empty := ids.isna() | (ids == "")).any():
        raise table.error(int(np.argmax(empty)), "the id is empty.")
    if not ids.is_unique:
        again = int(np.argmax(ids.duplicated()))
        first = table.rows[ids == ids[again]].tolist()[0]
        raise table.error(again, f"duplicate id {ids.tolist()[again]!r}, first in row {first!r}.")
    return replace(table, cells=cells)


def read_items_file(
    path: Path, judged: Callable[[], pd.Series] = pd.Series, **dialect: Any
) -> Table:
    """The file's table, indexed by id. `dialect` has the fields of a `Dialect`."""
    table = read_table(path, max_rows=settings.ITEMS, dialect=Dialect(**dialect))
    if name := table.column("id"):
        table = replace(table, cells=table.cells.assign(**{name: table.cells[name].map(unescaped)}))
    items = without_codes(identified(table, judged), table.dialect)
    return items.renamed({items.column("title"): "title"})


def identified(table: Table, judged: Callable[[], pd.Series]) -> Table:
    """The table indexed by id. If no column is called so, the `judged` names check the choice."""
    cells = table.cells
    if table.column("id") or not isinstance(cells.index, pd.RangeIndex) or cells.index.name:
        return with_ids(table, or_first_column=False)
    names = judged()
    first = table.from_file or _names_first_column(names, cells)
    taken = cells.iloc[:, 0] if first else cells.index.to_series()
    what = f"the first column, {taken.name!r}," if first else "the row number"
    note = f"{table.source} has no column 'id', so {what} is the id."
    notes, all_fit, ids = [note] * table.from_file, _fits(taken, names, 1), taken.astype(str)
    for rival, column in cells.items():
        if _fits(column, names, 1 if all_fit else MOST) and (column.astype(str) != ids).any():
            advice = "Name the right column, or the index, 'id'."
            notes = [Doubt(f"{note} But the column {rival!r} fits the judgments. {advice}")]
            # A feature may hold a few judgments' names by chance, but hardly the very same ids.
            if not all_fit or column.astype(str).isin(ids).all():
                raise ValueError(notes[0])
    try:
        return with_ids(table, or_first_column=first).noting(*notes)
    except ValueError as error:
        raise ValueError(f"{error} {note}") from None


def _names_first_column(names: pd.Series, cells: pd.DataFrame) -> bool:
    """Whether the judgments name items by their first column, as after a plain `pd.read_csv`."""
    if not len(names) or not cells.shape[1]:
        return False
    first = cells.iloc[:, 0]
    if is_integer_dtype(names) or is_numeric_dtype(first):
        # The names could be row numbers and the column a feature, so all of them must fit.
        alike = is_integer_dtype(first) or (is_float_dtype(first) and is_float_dtype(names))
        return alike and _fits(first, names, 1)
    distinct = pd.Index(first.dropna().map(id_text).unique())
    return bool((IdFinder(distinct).positions(names) >= 0).any())


def _fits(column: pd.Series, names: pd.Series, share: float) -> bool:
    """Whether the column could be the ids that these names refer to."""
    if not len(names) or column.hasnans or isinstance(column.iloc[0], COLLECTIONS):
        return False
    return column.is_unique and bool(
        (IdFinder(pd.Index(column)).positions(names) >= 0).mean() >= share
    )


def without_codes(table: Table, dialect: Dialect) -> Table:
    """The table in this dialect, with the codes that `missing` lists made empty."""
    table, empty = replace(table, dialect=dialect), "" if table.from_file else np.nan
    coded = {name: is_missing(table, name) for name in table.cells} if dialect.missing else {}
    emptied = {
        name: table.cells[name].mask(rows, empty) for name, rows in coded.items() if rows.any()
    }
    return replace(table, cells=table.cells.assign(**emptied)) if emptied else table


def items_with_no_table(names: pd.Series, folder: Path | None, *, from_files: bool) -> Table:
    """The items of a study with no items.csv, given the `names` in its judgments.

    They are the folder's pictures and sounds, however few have been judged. If those evidently
    are not what the judgments are about, the items are the names, and the table's source says so.
    """
    if from_files:
        names = names.map(lambda name: plain_path(without_point_zero(unescaped(id_text(name)))))
    elif is_float_dtype(names) and not (names % 1).any():  # an empty cell makes a column float
        names = names.astype(int)
    files, notes = (pd.DataFrame(), []) if folder is None else _files_for(names, folder)
    found = IdFinder(files.index, files).positions(names)
    if len(files) and (found < 0).sum() <= len(files) and ((found >= 0).any() or not len(names)):
        return Table(files, FILES, files.index, notes=tuple(notes))
    ids = {*files.index[found[found >= 0]], *names[found < 0].tolist()}
    # Numbers first, and in their own order: the result must not depend on the order of the rows.
    order = sorted(ids, key=lambda one: (isinstance(one, str), one))
    # Single letters may well differ in case, and so may sentences.
    words = pd.Series([w for w in order if isinstance(w, str) and len(w) > 1 and w.count(" ") < 2])
    if len(alike := words[words.map(loosely).duplicated(keep=False)]):
        raise ValueError(
            f"The judgments name {some_of(sorted(alike, key=loosely), 6)}. "
            "Spell each item in one way or, if these do differ, list the ids in items.csv."
        )
    files = files.reindex(pd.Index(order, name="id"), fill_value="")
    note = "There is no items.csv: the items are those that the judgments name."
    return Table(files, NAMED, files.index, notes=(note,) * from_files)


def _files_for(names: pd.Series, folder: Path) -> tuple[pd.DataFrame, list[str]]:
    """The folder's own files, and those of the subfolders that the names lead into, by path."""
    paths = [name for name in names.map(str) if "/" in name and is_media(name)]
    homes = sorted({PurePosixPath(name).parent for name in paths if locate(folder, name)})
    own = media_in(folder)
    if not homes:
        return own, media_below(folder)
    below = {
        tidy(f"{home}/{name}"): {kind: f"{home}/{name}"}
        for home in homes
        for kind, column in media_in(folder / home, strict=False).items()
        for name in filter(None, column)
    }
    if not (IdFinder(own.index, own).positions(names[~names.isin(paths)]) >= 0).any():
        own = own[:0]
    files = pd.concat([own, pd.DataFrame.from_dict(below, "index", dtype=object)])
    return files.dropna(axis=1, how="all").fillna("").rename_axis("id"), []


class IdFinder:
    """Finds the item that a judgment names: by its id, however that was typed, or by its file.

    `files` has the names of the items' pictures and sounds, a row for each id.
    """

    def __init__(
        self, ids: pd.Index, files: pd.DataFrame | None = None, source: str = "the study"
    ) -> None:
        self.ids, self.source = ids, source
        self.files = pd.DataFrame() if files is None else files
        self._folders_count = False

    def positions(self, names: pd.Series) -> np.ndarray:
        """Each name's position among the ids, or -1."""
        codes, distinct = pd.factorize(names)
        positions = np.append(self.ids.get_indexer(distinct), -1)
        missed = np.flatnonzero(positions[:-1] < 0)
        positions[missed] = [self._find(name) for name in distinct[missed].tolist()]
        return np.asarray(positions[codes])

    def meet(self, names: pd.Series) -> None:
        """Look at all of a study's names first, and refuse two files that would be one item.

        A tool may serve the files from a folder of its own, which is then ignored. But once some
        name has an item's own folder, a file in another folder is another file.
        """
        paths = {n: _parts(n) for n in names.tolist() if isinstance(n, str) and is_media(n)}
        paths = {name: parts for name, parts in paths.items() if len(parts) > 1}
        self._folders_count = any(self._has_folder(self._find(n), p) for n, p in paths.items())
        first: dict[int, str] = {}
        for name, parts in paths.items():
            other = first.setdefault(k := self._find(name), name)
            if k >= 0 and not _agree(parts, paths[other]):
                raise ValueError(
                    f"{other!r} and {name!r} would both be the item {self.ids[k]!r}. If they "
                    "differ, give each a row and its whole path in items.csv; else, one name."
                )

    def unknown(self, name: object) -> str:
        """The end of an error about a name, with any id that differs only in case or zeros."""
        alike = self._loose.get(loosely(name))
        question = "" if alike is None else f" Did you mean {alike!r}?"
        return f"an unknown id: no item in {self.source} has it.{question}"

    def _find(self, name: object) -> int:
        text = id_text(name)
        for spelling in (text, unescaped(text), without_point_zero(unescaped(text))):
            if spelling in self._known:
                return self._known[spelling]
        if not is_media(text):
            return -1
        parts = _parts(text)
        endings = [*("/".join(parts[k:]) for k in range(len(parts))), PureWindowsPath(text).stem]
        k = next((self._known[one] for one in endings if one in self._known), -1)
        if self._folders_count and len(parts) > 1 and k >= 0 and any(self._paths[k]):
            return k if any(_agree(parts, own) for own in self._paths[k] if own) else -1
        return k

    def _has_folder(self, k: int, parts: tuple[str, ...]) -> bool:
        return k >= 0 and any(len(own) > 1 and _agree(parts, own) for own in self._paths[k])

    @cached_property
    def _paths(self) -> list[list[tuple[str, ...]]]:
        """The parts of each item's files' paths."""
        rows = self.files.to_numpy().tolist() if self.files.shape[1] else [[]] * len(self.ids)
        return [[_parts(cell if isinstance(cell, str) else "") for cell in row] for row in rows]

    @cached_property
    def _known(self) -> dict[str, int]:
        """Every text that stands for just one item. An id as it is written comes first."""
        texts = [id_text(one) for one in self.ids.tolist()]
        kinds = [texts, [without_point_zero(text) for text in texts]]
        for paths in zip(*self._paths, strict=True):
            kinds += [["/".join(path[start:]) for path in paths] for start in (0, -1)]
        known: dict[str, int] = {}
        for spellings in reversed(kinds):
            counts = Counter(spellings)
            known |= {text: k for k, text in enumerate(spellings) if text and counts[text] == 1}
        return known

    @cached_property
    def _loose(self) -> dict[str, object]:
        return {loosely(one): one for one in reversed(self.ids.tolist())}


def id_text(value: object) -> str:
    """The number 7 and the text "7" are one id."""
    whole = isinstance(value, float) and value.is_integer()
    return f"{value:.0f}" if whole else tidy(str(value)).strip()


def unescaped(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from taking the text for a formula."""
    return re.sub(r"^'\s*(?=[=+\-@])", "", text)


def without_point_zero(text: str) -> str:
    """3.0 and 3.000e+00, as programs write a whole number, are 3."""
    if re.fullmatch(r"-?\d\.\d+e\+\d\d", text):
        text = id_text(float(text))
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


def plain_path(text: str) -> str:
    """One spelling for a picture's or sound's path: ./pics/x.png and pics\\x.png are pics/x.png."""
    return re.sub(r"^(\./)+", "", text.replace("\\", "/")) if is_media(text) else text


def loosely(name: object) -> str:
    """A name without its case, its spaces, and the zeros that do not change a number."""
    return re.sub(r"^(\d*\.\d+?)0+$", r"\1", fold(str(name))).lstrip("0")


def _parts(path: str) -> tuple[str, ...]:
    return tuple(part for part in re.split(r"[/\\]", tidy(path)) if part not in ("", ".", ".."))


def _agree(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    """Whether two paths have the same folders, as far back as both go."""
    return all(a == b for a, b in zip(first[-2::-1], second[-2::-1], strict=False))


def read_labelled(path: str | Path, label: str = "") -> tuple[pd.DataFrame, pd.Series]:
    """Read a CSV or Excel file with a row for each example.

    Parameters
    ----------
    path : str or Path
        In any of the forms that items.csv may have (docs/own-data.md). No cell may be empty.
    label : str
        The column of classes. By default, the last.

    Returns
    -------
    features : DataFrame
        Numbers. A column of categories becomes a 0-or-1 column "NAME=VALUE" for each value.
        Columns called id or title, and row labels with no name, are left out; so is text that
        differs in every row, with a warning.
    labels : Series
        Whole numbers if all classes are, else text.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise ValueError(f"There is no file {path.absolute()}.")
    table = read_table(path, {"id", fold(label)} - {""}, max_rows=settings.ITEMS)
    names = table.cells.columns.tolist()
    if (target := table.column(label) if label else names[-1]) is None:
        raise ValueError(f"{path.name} has no column {label!r}. It has: {', '.join(names[:40])}.")

    def filled(values: pd.Series, name: str) -> pd.Series:
        if values.isna().any():
            raise table.cell_error(values.isna(), name, "but a value is needed in every row.")
        return values

    features = []
    for name in names:
        if name == target or fold(name) in ("", "id", "title"):
            continue
        if holds_numbers(table.cells[name]):
            features.append(filled(as_numbers(table, name), name).astype(float).rename(name))
        elif (values := filled(as_labels(table.cells[name]), name)).is_unique:
            warn(f"{path.name}: {name!r} is left out, since it is text that differs in every row.")
        else:
            settings.check_size(f"categories in {name!r}", values.nunique(), settings.FACETS)
            features.append(pd.get_dummies(values, prefix=name, prefix_sep="=", dtype=float))
    if not features:
        raise ValueError(f"{path.name} has no column of features beside {target!r}.")
    labels = filled(as_labels(table.cells[target]), target).rename(target)
    if labels.str.fullmatch(r"0|[-+]?[1-9]\d{0,17}").all():
        labels = labels.astype(int)
    return pd.concat(features, axis=1), labels
