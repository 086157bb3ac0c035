"""A square or triangular matrix of items by items, with or without labels."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from simadapt.reading.columns import as_numbers, stray_words
from simadapt.reading.ids import IdFinder
from simadapt.reading.notes import some_of
from simadapt.reading.tables import Table

DASHES = ["-", "--", "–", "—"]  # as printed tables fill their diagonal


def square(table: Table, ids: pd.Index | None) -> tuple[pd.DataFrame, np.ndarray]:
    """The matrix, labelled both ways and NaN where it is empty, and each item's row in the file.

    One with no labels is in the order of `ids`; with none of those either, its items are 1, 2...
    """
    if not table.from_file:
        side, top = table.cells.index.tolist(), table.cells.columns.tolist()
        if isinstance(table.cells.index, pd.RangeIndex):
            side, top = [], []
        elif list(map(str, side)) == top:  # a table's headers have become text
            top = side
    elif all(map(is_numeric_dtype, table.cells.dtypes)):
        side, top = [], []
    else:
        table, side, top = _without_labels(table, ids)
    values = _numbers(table)
    if side and top:
        labels = pd.Index([*side, *top]).unique()
        for names in (pd.Index(side), pd.Index(top)):
            if not names.is_unique:
                again = names[names.duplicated()][0]
                raise ValueError(f"{table.source} has the label {again!r} twice.")
        matrix = pd.DataFrame(values, side, top).reindex(index=labels, columns=labels)
        values = matrix.to_numpy(copy=True)
    else:
        size = len(side or top) or (0 if ids is None else len(ids))
        values = _squared(values, table.source, size)
        numbered = pd.RangeIndex(1, len(values) + 1) if ids is None else ids
        labels = pd.Index(side or top) if side or top else numbered
    lower = np.tri(len(values), k=-1, dtype=bool)
    for half, other in ((lower, lower.T), (lower.T, lower)):
        if len(values) > 2 and (values[half] == 0).all() and np.nan_to_num(values[other]).any():
            values[half] = np.nan  # zeros that only fill the unused triangle
    rows = table.rows.to_numpy()[np.arange(len(values)).clip(max=len(table.rows) - 1)]
    return pd.DataFrame(values, labels, labels), rows


def ratings_in(table: Table, finder: IdFinder | None) -> Table:
    """A matrix as a row for each rating. Only an asymmetric one gives a pair twice."""
    matrix, rows = square(table, finder.ids if finder else None)
    labels, values = matrix.index, matrix.to_numpy()
    unknown = labels[finder.positions(labels.to_series()) < 0].tolist() if finder else []
    if finder and unknown and table.layout.get("invalid") != "skip":
        raise ValueError(
            f"{table.source} has labels that are no item's id: {some_of(unknown)}."
            f"{finder.suggestion(unknown[0])} The ids are {some_of(finder.ids.tolist())}. "
            "A matrix in the order of the items needs no labels."
        )
    if not (np.abs(values - values.T) > 1e-9 * np.abs(values)).any():
        values = np.where(np.isnan(values), values.T, values)
        values[np.tri(len(values), k=-1, dtype=bool)] = np.nan
    i, j = np.nonzero(~np.isnan(values))
    cells = {"item1": labels[i], "item2": labels[j], table.layout["matrix"]: values[i, j]}
    layout = {key: value for key, value in table.layout.items() if key != "matrix"}
    return replace(table, cells=pd.DataFrame(cells), rows=pd.Index(rows[i]), layout=layout)


def _without_labels(table: Table, ids: pd.Index | None) -> tuple[Table, list[str], list[str]]:
    """The cells that hold values, the labels down the side, and those across the top."""
    grid = table.cells.to_numpy()
    while len(grid) > 1 and not any(grid[0, 1:]) and _are_words(grid[0, :1]):  # a title
        table, grid = table.take(np.arange(len(grid)) > 0), grid[1:]
    grid = grid[:, : np.flatnonzero((grid != "").any(axis=0))[-1] + 1]
    if not grid[0, -1] and {*grid[0, :-1]} == {*grid[1:, 0]}:  # R leaves the corner out
        grid = np.vstack([np.roll(grid[0], 1), grid[1:]])
    top, side = _are_words(grid[0, 1:]), _are_words(grid[1:, 0])
    if _are_words(grid[:1, 0]) and not top and not side:  # a corner such as "id"
        top = side = True
    elif not grid[0, 0] and not top and not side:
        top = side = _are_numbered_labels(grid, ids)
    elif len(grid) == grid.shape[1] + 1 and len({*grid[0]}) == grid.shape[1]:
        top = all(cell.isdigit() for cell in grid[0]) or top
    cells = pd.DataFrame(grid[int(top) :, int(side) :], dtype=object)
    return (
        replace(table, cells=cells, rows=table.rows[int(top) :]),
        grid[int(top) :, 0].tolist() if side else [],
        grid[0, int(side) :].tolist() if top else [],
    )


def _are_words(cells: np.ndarray) -> bool:
    filled = pd.Series([cell for cell in cells if cell and cell not in DASHES], dtype=object)
    return bool(2 * stray_words(filled).sum() > len(filled))


def _are_numbered_labels(grid: np.ndarray, ids: pd.Index | None) -> bool:
    """Under an empty corner, numbers are labels, or the first row of a matrix with no diagonal."""
    top = pd.Series(grid[0, 1:])
    if not top.is_unique or {*top} != {*grid[1:, 0]}:
        return False
    if ids is not None and len(grid) == len(ids):
        return bool((IdFinder(ids).positions(top) >= 0).all())
    return any(grid.diagonal()) or bool(top.str.isdigit().all()) or ids is not None


def _numbers(table: Table) -> np.ndarray:
    """All cells are read as one column, so that they agree on the decimal mark."""
    grid = table.cells.to_numpy()
    flat = pd.Series(grid.ravel(), dtype=grid.dtype)
    cells = pd.DataFrame({"a cell": flat.mask(flat.isin(DASHES), "") if table.separator else flat})
    column = replace(table, cells=cells, rows=table.rows.repeat(grid.shape[1]))
    return np.array(as_numbers(column, "a cell"), dtype=float).reshape(grid.shape)


def _squared(values: np.ndarray, source: str, size: int) -> np.ndarray:
    """The values at their places in a square of this size, or of any if it is 0."""
    height, width = values.shape
    empty = np.isnan(values)
    below = np.tri(height, width, -1, dtype=bool)
    if height == width > 1 and empty[below[:, ::-1]].all() and not empty[0].any():
        # An upper triangle whose rows all start at the left edge.
        values = np.array([np.roll(row, k) for k, row in enumerate(values)])
        empty = np.isnan(values)
    pad = partial(np.pad, values, constant_values=np.nan)
    if height == width - 1 and empty[:, 0].all():  # its last row was blank
        values = pad([(0, 1), (0, 0)])
    elif height == width and size in (0, height + 1) and np.ptp(values.diagonal()) > 0:
        # A triangle without its diagonal, which would have one value throughout.
        if empty[below.T].all():
            values = pad([(1, 0), (0, 1)])
        elif empty[below].all():
            values = pad([(0, 1), (1, 0)])
    if values.shape != (size or len(values),) * 2:
        wanted = f"for {size:,} items" if size else "but must be square"
        raise ValueError(
            f"{source} has {height:,} rows of up to {width:,} values, {wanted}. A matrix needs a "
            "row and a column for each item, in their order, or ids down the side and on top."
        )
    return values
