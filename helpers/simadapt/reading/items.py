"""A table of items and its ids, from a file, a data frame or an array."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype, is_integer_dtype, is_numeric_dtype

from simadapt.reading import settings as limits
from simadapt.reading.columns import COLLECTIONS
from simadapt.reading.ids import (
    IdFinder,
    id_text,
    loosely,
    plain_path,
    unescaped,
    without_point_zero,
)
from simadapt.reading.labelled import read_labelled as read_labelled
from simadapt.reading.media import locate, media_in, media_kind
from simadapt.reading.notes import Doubt, some_of
from simadapt.reading.settings import Dialect
from simadapt.reading.tables import Table, as_table, read_table
from simadapt.reading.trials import names_in

MOST = 0.9  # a column fits the judgments if it holds this share of the names in them


def items_table(items: pd.DataFrame | np.ndarray | Table) -> Table:
    """Items as a table. An array's columns are named "feature 1", "feature 2" and so on."""
    if isinstance(items, np.ndarray) and items.ndim == 2:
        items = pd.DataFrame(items).rename(columns=lambda k: f"feature {k + 1}")
    table = as_table(items, "items")
    if not len(table.cells):
        raise ValueError("items has no rows.")
    return table


def with_ids(table: Table, *, or_first_column: bool) -> Table:
    """The table indexed by its `id` column; with none, by its first column or as it is."""
    limits.check_size("items", len(table.cells), limits.ITEMS)
    name = table.column("id")
    if name is None and or_first_column:
        name = table.cells.columns[0]
    cells = table.cells
    if name is not None:
        cells = cells.drop(columns=name).set_axis(pd.Index(cells[name].tolist(), name="id"))
    ids = cells.index
    if isinstance(ids, pd.MultiIndex):
        raise ValueError(f"{table.source} needs one id per item, but has an index of many levels.")
    if (empty := ids.isna() | (ids == "")).any():
        raise table.error(int(np.argmax(empty)), "the id is empty.")
    if not ids.is_unique:
        again = int(np.argmax(ids.duplicated()))
        first = table.rows[ids == ids[again]].tolist()[0]
        raise table.error(again, f"duplicate id {ids.tolist()[again]!r}, first in row {first!r}.")
    return replace(table, cells=cells)


def read_items_file(
    path: Path, judgments: Sequence[Table] = (), missing: Any = None, **dialect: Any
) -> Table:
    """The file's table, indexed by id. A column of titles is called `title`, in lower case."""
    table = read_table(path, max_rows=limits.ITEMS, **dialect)
    if name := table.column("id"):
        table = replace(table, cells=table.cells.assign(**{name: table.cells[name].map(unescaped)}))
    items = identified(table, judgments)
    items = without_codes(items, Dialect(missing=missing))
    return items.renamed({items.column("title"): "title"})


def identified(table: Table, judgments: Sequence[Table]) -> Table:
    """The table indexed by id. If no column is called so, the judgments check the choice."""
    index = table.cells.index
    if table.column("id") or not isinstance(index, pd.RangeIndex) or index.name:
        return with_ids(table, or_first_column=False)
    names = names_in([one for one in judgments if "matrix" not in one.layout])
    first = table.from_file or _names_first_column(names, table.cells)
    taken = "the row number"
    if first:
        header = table.cells.columns[0]
        taken = f"the first column, {repr(header) if header else 'which has no name'},"
    note = f"{table.source} has no column 'id', so {taken} is the id."
    rivals = [name for name in table.cells.columns[int(first) :] if _fits(table.cells[name], names)]
    advice = (
        f"The column {rivals[0]!r} fits the judgments: to use it, name it 'id'." if rivals else ""
    )
    try:
        indexed = with_ids(table, or_first_column=first)
    except ValueError as error:
        raise ValueError(f"{error} {note} {advice}".strip()) from None
    if rivals and not _fits(indexed.cells.index.to_series(), names):
        raise ValueError(f"{note} The judgments name other ids. {advice}")
    ids = indexed.cells.index.astype(str)
    if rivals and (table.cells[rivals[0]].astype(str).to_numpy() != ids).any():
        return replace(indexed, notes=(*table.notes, Doubt(f"{note} {advice}")))
    return replace(indexed, notes=(*table.notes, note)) if table.from_file else indexed


def items_named_in(judgments: Sequence[Table], folder: Path | None) -> Table:
    """Items with no features: what the judgments name, with any of the folder's files so named."""
    names = names_in(judgments)
    if any(table.from_file for table in judgments):
        names = names.map(lambda name: plain_path(without_point_zero(unescaped(id_text(name)))))
    elif is_float_dtype(names) and not (names % 1).any():  # an empty cell makes a column float
        names = names.astype(int)
    cells = pd.DataFrame() if folder is None else media_in(folder)
    found = IdFinder(cells.index, cells).positions(names)
    if len(cells) and (found < 0).sum() <= len(cells) and ((found >= 0).any() or not len(names)):
        return Table(cells, "the folder", cells.index)
    below = {}  # names that are paths into the folder's subfolders
    for k, name in enumerate(names.tolist() if folder else ()):
        if "/" in str(name) and (kind := media_kind(name)) and locate(folder or Path(), name):
            below[name], found[k] = {kind: name}, -1
    ids = {*cells.index[found[found >= 0]], *names[found < 0].tolist()}
    # Numbers first, and in their own order: the result must not depend on the order of the rows.
    order = sorted(ids, key=lambda one: (isinstance(one, str), one))
    if below:
        cells = pd.concat([cells, pd.DataFrame.from_dict(below, "index", dtype=object)]).fillna("")
    cells = cells.reindex(pd.Index(order, name="id"), fill_value="")
    return Table(cells, "items", cells.index, notes=tuple(_spelt_twice(order)))


def _spelt_twice(ids: list[Any]) -> list[str]:
    """A doubt about names such as 0.1 and 0.10, or Cat and cat. Single letters may well differ."""
    first: dict[str, Any] = {}
    texts = [name for name in ids if isinstance(name, str) and len(name) > 1]
    pairs = [
        (other, name) for name in texts if (other := first.setdefault(loosely(name), name)) != name
    ]
    doubt = (
        f"These names count as different items: {some_of(pairs)}. "
        "Spell each item in one way or, if they do differ, list the ids in items.csv."
    )
    return [Doubt(doubt)] if pairs else []


def without_codes(table: Table, dialect: Dialect) -> Table:
    """The table, with the declared codes for "unknown" made empty. -99 matches "-99.0" too."""

    def plain(cell: object) -> str:
        return without_point_zero(id_text(cell).replace("−", "-")).replace(",", ".")

    emptied = {}
    for column, codes in dialect.missing_by_column().items():
        wanted = set(map(plain, codes))
        for name in table.cells if column is None else filter(None, [table.column(column)]):
            cells = table.cells[name]
            if not isinstance(next(iter(cells.dropna()), ""), COLLECTIONS):
                coded = cells.isin([cell for cell in cells.unique() if plain(cell) in wanted])
                emptied[name] = cells.mask(coded, "") if table.from_file else cells.mask(coded)
    return replace(table, cells=table.cells.assign(**emptied)) if emptied else table


def _names_first_column(names: pd.Series, cells: pd.DataFrame) -> bool:
    """Whether the judgments name items by their first column, as after a plain `pd.read_csv`."""
    if not len(names) or not cells.shape[1]:
        return False
    first = cells.iloc[:, 0]
    if is_integer_dtype(names) or is_numeric_dtype(first):
        # The names could be row numbers and the column a feature, so all of them must fit.
        alike = is_integer_dtype(first) or (is_float_dtype(first) and is_float_dtype(names))
        return alike and _fits(first, names, share=1)
    distinct = pd.Index(first.dropna().map(id_text).unique())
    return bool((IdFinder(distinct).positions(names) >= 0).any())


def _fits(column: pd.Series, names: pd.Series, share: float = MOST) -> bool:
    """Whether the column could be the ids that these names refer to."""
    if not len(names) or isinstance(column.iloc[0], COLLECTIONS) or not column.is_unique:
        return False
    return bool((IdFinder(pd.Index(column)).positions(names) >= 0).mean() >= share)
