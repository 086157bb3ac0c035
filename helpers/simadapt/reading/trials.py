"""The trials in a table of judgments: the rows that count, with a column for each item shown."""

import ast
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simadapt.reading import settings as limits
from simadapt.reading.columns import as_labels
from simadapt.reading.ids import IdFinder
from simadapt.reading.layouts import Layout, layout_of
from simadapt.reading.matrices import ratings_in
from simadapt.reading.notes import Doubt, some_of
from simadapt.reading.tables import Table, fold, read_grid, read_table


@dataclass(frozen=True)
class Trials:
    table: Table
    layout: Layout
    listed: str | None  # the column that held the options as a list
    not_kept: int = 0  # rows that `keep` left out

    def __iter__(self) -> Iterator[Any]:
        return iter((self.table, self.layout, self.listed))


def read_judgments_file(
    path: Path, layout: Mapping[str, Any] | None = None, **dialect: Any
) -> Table:
    """The file's table, with the settings of `[judgments]` that are to be applied to it."""
    given = Layout.of(layout or {})
    if given.matrix:
        table = read_grid(path, **dialect)
    elif path.suffix.lower() == ".npy":
        table = read_grid(path)
        if len(given.columns) != (width := table.cells.shape[1]):
            raise ValueError(
                f"{path.name} has {width} columns and no header. Name them under [judgments] in "
                'facets.toml, as in columns = ["anchor", "closer", "farther"].'
            )
        table = replace(table, cells=table.cells.set_axis(given.columns, axis=1))
    else:
        table = read_table(
            path,
            given.markers,
            max_rows=limits.JUDGMENTS,
            columns=given.columns,
            keep_ragged=True,
            **dialect,
        )
    return replace(table, layout=layout or {})


def trials_of(table: Table, finder: IdFinder | None = None) -> Trials:
    """`finder` knows the items, which a matrix with no labels needs."""
    if matrix := Layout.of(table.layout).matrix:
        table = ratings_in(table, finder)
    layout, read, listed = replace(layout_of(table), matrix=matrix), len(table.cells), None
    for name, wanted in layout.keep.items():
        table = _kept(table, name, labels_of(wanted))
    if len(layout.options) == 1:
        listed = layout.options[0]
        table, names = _spread(table, listed, layout.option_count)
        layout = replace(layout, options=names)
        if not layout.anchor:  # a longer list is a faulty row
            fixed = names[: layout.option_count]
            longer = table.cells[names[len(fixed) :]].notna().any(axis=1)
            cells = table.cells.assign(**{fixed[0]: table.cells[fixed[0]].mask(longer)})
            table = replace(table, cells=cells.drop(columns=names[len(fixed) :]))
            layout = replace(layout, options=fixed)
    if isinstance(layout.answer, str) and _holds_lists(table.cells[layout.answer]):
        table, names = _spread(table, layout.answer, 1, or_single=True)
        layout = replace(layout, answer=names)
    return Trials(table, layout, listed, read - len(table.cells))


def labels_of(setting: Any) -> list[str | None]:
    """A setting's value or list of values, spelt as `as_labels` spells cells."""
    values = list(setting) if isinstance(setting, list | tuple) else [setting]
    return list(as_labels(pd.Series(values, dtype=object)))


def refuse_if_none_kept(tables: Sequence[Table], trials: Sequence[Trials]) -> None:
    table, keep = tables[0], trials[0].layout.keep
    if keep and not any(len(part.table.cells) for part in trials):
        held = (f"{name} holds {some_of(table.cells[name].unique().tolist())}" for name in keep)
        raise ValueError(f"{table.source}: no row has the values {keep}; {'; '.join(held)}.")


def names_in(tables: Sequence[Table]) -> pd.Series:
    """The distinct names that the judgments give to items."""
    return names_shown(map(trials_of, tables))


def names_shown(parts: Iterable[Trials]) -> pd.Series:
    columns = [part.table.cells[n].drop_duplicates() for part in parts for n in part.layout.shown]
    names = pd.concat(columns).dropna().drop_duplicates() if columns else pd.Series()
    return names[~names.isin([""])].reset_index(drop=True)


def _kept(table: Table, name: str, wanted: list[str | None]) -> Table:
    """The rows with one of these values, and a doubt if others differ only in case or spaces."""
    labels = as_labels(table.cells[name])
    kept, alike = labels.isin(wanted).to_numpy(), {fold(value or "") for value in wanted}
    for value, rows in labels[~kept].value_counts().items():
        if fold(value) in alike:
            doubt = Doubt(
                f"{table.source}: keep leaves out {rows:,} rows in which {name} is {value!r}. "
                f"To keep them too, write {name} = {json.dumps([*wanted, value])} in keep."
            )
            table = replace(table, notes=(*table.notes, doubt))
    return table.take(kept)


def _spread(
    table: Table, name: str, fewest: int, *, or_single: bool = False
) -> tuple[Table, list[str]]:
    """The table with a column for each place in a column's lists, and the names of those."""
    lists = [_list(cell) for cell in table.cells[name].tolist()]
    if or_single:  # a cell that holds no list is the only entry of one
        lists = [row or [cell] for row, cell in zip(lists, table.cells[name], strict=True)]
    width = max(fewest, max(map(len, lists), default=0))
    limits.check_size(f"entries in {name!r}", width * len(lists), limits.JUDGMENTS_TIMES_FACETS)
    spread = pd.DataFrame([[*row, *[None] * (width - len(row))] for row in lists], dtype=object)
    spread = spread.reindex(columns=range(width)).set_axis(table.cells.index)
    columns = {f"{name} {k + 1}": spread[k] for k in range(width)}
    return replace(table, cells=table.cells.assign(**columns)), list(columns)


def _holds_lists(column: pd.Series) -> bool:
    return any(_list(cell) for cell in column.head(100).tolist())


def _list(cell: Any) -> list[Any]:
    """The values in a list, or in its text as JSON or Python writes it. Else none."""
    if isinstance(cell, str) and cell.startswith(("[", "(")):
        try:
            cell = json.loads(cell)
        except (ValueError, RecursionError):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError):
                # NumPy leaves out the commas, and Python would then join the texts.
                cell = ast.literal_eval(cell.replace("' '", "', '"))
    right = isinstance(cell, list | tuple | np.ndarray) and all(map(np.isscalar, cell))
    return list(cell) if right else []
