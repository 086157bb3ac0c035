"""A square or triangular matrix of items by items, with or without labels."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy.spatial.distance import squareform

from simadapt.checks import Doubt, some_of
from simadapt.reading.columns import as_numbers, declared, is_missing, stray_words
from simadapt.reading.items import IdFinder
from simadapt.reading.tables import Table

# The share of zeros among the ratings above which they more likely stand for "not rated".
MANY_ZEROS = {"dissimilarity": 1 / 4, "similarity": 1 / 2}
DASHES = ["-", "--", "–", "—"]  # as printed tables fill their diagonal


def square(table: Table, ids: pd.Index | None, name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """The matrix, labelled both ways and NaN where it is empty, and each item's row in the file.

    One with no labels is in the order of `ids`; with none of those either, its items are 1, 2...
    `name` is what errors, `missing` and `real` call its cells.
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
    values = _numbers(table, name)
    if side and top:
        if again := [
            label for names in (side, top) for label, n in Counter(names).items() if n > 1
        ]:
            raise ValueError(f"{table.source} has the label {again[0]!r} twice.")
        labels = pd.Index([*side, *top]).unique()
        values = pd.DataFrame(values, side, top).reindex(index=labels, columns=labels).to_numpy()
    else:
        size = len(side or top) or (0 if ids is None else len(ids))
        values = _squared(values, table.source, size)
        numbered = pd.RangeIndex(1, len(values) + 1) if ids is None else ids
        labels = pd.Index(side or top) if side or top else numbered
    rows = table.rows.to_numpy()[np.arange(len(values)).clip(max=len(table.rows) - 1)]
    return pd.DataFrame(values, labels, labels), rows


def filler(values: np.ndarray, *, zeros_are_real: bool = False) -> np.ndarray:
    """The zeros that only fill the unused one of a pair's two cells.

    That is evident if most pairs have a zero opposite their value, in whatever order the items
    are listed. Where zeros are declared real, they must fill a whole triangle.
    """
    given = (np.nan_to_num(values) != 0) & ~np.eye(len(values), dtype=bool)
    opposite, lower = (values == 0) & given.T, np.tri(len(values), k=-1, dtype=bool)
    for half in (lower, lower.T):
        if (values[half] == 0).all() and given.any() and len(values) > 2:
            return half
    evident = opposite.sum() > max(2, (given & given.T).sum()) and not zeros_are_real
    return np.asarray((values == 0) & (values.T != 0) & evident)  # also opposite an empty cell


def ratings_in(table: Table, finder: IdFinder | None) -> Table:
    """A matrix as a row for each rating. Only an asymmetric one gives a pair twice."""
    name = table.layout["matrix"]
    matrix, rows = square(table, finder.ids if finder else None, name)
    labels, values = matrix.index, matrix.to_numpy(copy=True)
    unknown = labels[finder.positions(labels.to_series()) < 0].tolist() if finder else []
    if finder and unknown and table.layout.get("invalid") != "skip":
        raise ValueError(
            f"{table.source} has the label {unknown[0]!r}, {finder.unknown(unknown[0])} The ids "
            f"are {some_of(finder.ids.tolist())}. A matrix in the items' order needs no labels."
        )
    zeros_are_real = "0" in declared(table.dialect.real, name)
    values[unused := filler(values, zeros_are_real=zeros_are_real)] = np.nan
    if unused.any():
        note = "a zero opposite a rating is filler. A pair with two ratings gets their mean."
        table = table.noting(f"{table.source}: {note}")
    if name == "similarity" and (values.diagonal() == 0).all() and (values > 0).any():
        np.fill_diagonal(values, np.nan)
        table = table.noting(
            f"{table.source}: the diagonal of zeros is taken for filler. If larger values mean "
            'less alike, say matrix = "dissimilarity".'
        )
    if unused.any() or not (np.abs(values - values.T) > 1e-9 * np.abs(values)).any():
        values = np.where(np.isnan(values), values.T, values)
        values = (values + values.T) / 2
        values[np.tri(len(values), k=-1, dtype=bool)] = np.nan
    i, j = np.nonzero(~np.isnan(values))
    cells = pd.DataFrame({"item1": labels[i], "item2": labels[j], name: values[i, j]})
    layout = {key: value for key, value in table.layout.items() if key != "matrix"}
    table = replace(table, cells=cells, rows=pd.Index(rows[i]), layout=layout, of_matrix=True)
    zeros = (values[i, j] == 0) & (i != j)
    if zeros_are_real or not zeros.any() or len(np.unique(values[i, j])) < 3:
        return table
    problem = (
        f"like {zeros.sum():,} of {(i != j).sum():,} pairs. If 0 means that a pair was not rated, "
        f"put missing = {{ {name} = [0] }} at the top of facets.toml; if not, real = [0]."
    )
    if zeros.sum() > max(2, MANY_ZEROS[name] * (i != j).sum()):
        raise table.cell_error(zeros, name, problem)
    return table.noting(Doubt(table.cell_error(zeros, name, problem))) if unused.any() else table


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
    elif len(grid) + 1 == grid.shape[1] and len({*grid[:, 0]}) == len(grid):
        side = all(cell.isdigit() for cell in grid[:, 0]) or side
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


def _numbers(table: Table, name: str) -> np.ndarray:
    """All cells are read as one column, so that they agree on the decimal mark."""
    grid = table.cells.to_numpy()
    flat = pd.Series(grid.ravel(), dtype=grid.dtype, name=name)
    table = replace(table, cells=flat.to_frame(), rows=table.rows.repeat(grid.shape[1]))
    empty = is_missing(table, name) | (flat.isin(DASHES) if flat.dtype == object else False)
    cells = flat.mask(empty, "" if flat.dtype == object else np.nan).to_frame()
    return np.array(as_numbers(replace(table, cells=cells), name), dtype=float).reshape(grid.shape)


def _squared(values: np.ndarray, source: str, size: int) -> np.ndarray:
    """The values at their places in a square of this size, or of any if it is 0."""
    height, width = values.shape
    side = size or round((1 + np.sqrt(1 + 8 * values.size)) / 2)
    if min(height, width) == 1 < values.size == side * (side - 1) // 2:  # as from SciPy or R
        return np.asarray(squareform(values.ravel()) + np.diag(np.full(side, np.nan)))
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
