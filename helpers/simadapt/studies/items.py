"""Choose the facets of a table of items, and read each column as its facet needs it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from simadapt.reading import columns as cells
from simadapt.reading import doubts
from simadapt.reading import settings as limits
from simadapt.reading.columns import COLLECTIONS, as_labels, as_numbers, as_tags, holds_numbers
from simadapt.reading.facet_file import Declared
from simadapt.reading.items import items_table, with_ids
from simadapt.reading.media import media_columns
from simadapt.reading.notes import Doubt
from simadapt.reading.tables import Table, fold
from simadapt.studies.distances import DistanceMatrix
from simadapt.studies.facets import Facet

__all__ = ["Items", "items_table", "read_columns", "read_items", "with_ids"]

STRAY_WORD_ADVICE = (
    "Correct it, or leave the cell empty if the value is unknown. "
    'If the column holds categories, give it distance = "match" in facets.toml or in a Facet.'
)
READ_AS = {"match": "labels", "jaccard": "tags", "date": "dates", "tick": "yes or no"}
MEASURES = ("absolute", "euclidean", "tempo")
WIDEST_CHECKED = 20  # columns; a wider facet is an embedding, where lone large values are usual


class Items(NamedTuple):
    frame: pd.DataFrame
    facets: list[Facet]
    reading: pd.DataFrame  # how each column was read
    notes: list[str]


def read_items(
    table: Table,
    wanted: Sequence[Facet | Declared | str] | None,
    mentioned: np.ndarray | None = None,
) -> Items:
    """Read the columns for these facets. A column's name stands for its default facet, if any.

    `mentioned` says which items are in a judgment.
    """
    wanted = list(table.cells) if wanted is None else wanted
    limits.check_size("facets", len(wanted), limits.FACETS)
    facets, set_aside = [], {}
    media = media_columns(table).values()
    for entry in wanted:
        for_display = isinstance(entry, str) and entry in media
        facet = "files are for display" if for_display else _facet(table, entry)
        if isinstance(facet, Facet):
            facets.append(_fitted_to(table, facet))
        else:
            set_aside[str(entry)] = facet
    if repeated := [name for name, n in Counter(f.name for f in facets).items() if n > 1]:
        raise ValueError(f"Two facets are named {repeated[0]!r}.")
    frame = read_columns(table, facets)
    doubts.refuse_totals(table, frame)
    items = Items(frame, facets, _reading(frame, facets, set_aside), list(table.notes))
    automatic = [entry for entry in wanted if isinstance(entry, str)]
    mentioned = np.ones(len(frame), dtype=bool) if mentioned is None else mentioned
    items.notes.extend(map(Doubt, _doubts(table, items, automatic, mentioned)))
    return items


def read_columns(table: Table, facets: Sequence[Facet]) -> pd.DataFrame:
    """The cells, with each facet's columns in the form that its distance needs."""
    columns: dict[str, pd.Series] = {}
    # Numbers come last, because a column of numbers can serve an exact match as well.
    for facet in sorted(facets, key=lambda facet: facet.distance != "match"):
        if isinstance(facet.distance, DistanceMatrix):
            continue
        for name in facet.columns:
            if name not in table.cells:
                raise ValueError(
                    f"Facet {facet.name!r} needs the column {name!r}, "
                    f"which is absent from {table.source}."
                )
            column = table.cells[name]
            if facet.distance == "jaccard":
                columns[name] = as_tags(column)
            elif facet.distance == "match":
                columns[name] = column if is_numeric_dtype(column) else as_labels(column)
            elif facet.distance == "date":
                columns[name] = cells.as_dates(table, name)
            elif facet.distance == "tick":
                columns[name] = cells.as_ticks(column)
            elif callable(facet.distance):
                continue
            elif len(facet.columns) == 1 and cells.has_lists(column):
                columns[name] = cells.as_vectors(table, name)
            else:
                columns[name] = as_numbers(table, name, STRAY_WORD_ADVICE)
    return pd.DataFrame(dict(table.cells.items()) | columns, table.cells.index)


def _facet(table: Table, entry: Facet | Declared | str) -> Facet | str:
    if isinstance(entry, Declared):
        try:
            return Facet(*entry)
        except ValueError as error:
            raise ValueError(f"facets.toml, facet {entry.name!r}: {error}") from None
    return entry if isinstance(entry, Facet) else _default_facet(table, entry)


def _fitted_to(table: Table, facet: Facet) -> Facet:
    """The facet, with the table's own names for its columns or its matrix's rows."""
    if isinstance(facet.distance, DistanceMatrix):
        facet = replace(facet, distance=facet.distance.for_items(table.cells.index))
    return replace(facet, columns=[str(name) for name in facet.columns])


def _default_facet(table: Table, name: str) -> Facet | str:
    """The column's own facet, or the reason why it is set aside."""
    if not isinstance(name, str) or name not in table.cells:
        raise ValueError(f"{name!r} is neither a Facet nor a column of {table.source}.")
    column = table.cells[name]
    if not name:
        return "it has no name"
    if fold(name) == "title":
        return "titles are for display"
    if _is_prose(name, column):
        return "texts are for display, and for `features`"
    if cells.holds_vectors(column):
        return Facet(name, name, "cosine")
    if column.dtype == object and any(isinstance(cell, COLLECTIONS) for cell in column):
        return Facet(name, name, "jaccard")
    if cells.holds_ticks(column):
        return Facet(name, name, "tick")
    # Most columns differ within their first rows, which spares a pass over all of them.
    if _filled(column.head(100)).nunique() < 2 and (distinct := _filled(column).nunique()) < 2:
        return "its values are all the same" if distinct else "it is empty"
    if cells.holds_dates(column):
        return Facet(name, name, "date")
    if not is_bool_dtype(column) and column.dtype != "category" and holds_numbers(column):
        return Facet(name, name, "absolute")
    if _filled(column).is_unique:
        return "its values are all different"
    return Facet(name, name, "match")


def _is_prose(name: str, column: pd.Series) -> bool:
    """Whether it is the column `text`, unless that holds numbers or a few categories."""
    if fold(name) != "text" or holds_numbers(column):
        return False
    return bool(2 * _filled(column).astype(str).nunique() > len(_filled(column)))


def _filled(column: pd.Series) -> pd.Series:
    return column[column.notna() & ~column.isin([""])]


def _doubts(
    table: Table, items: Items, automatic: list[str], mentioned: np.ndarray
) -> Iterator[str]:
    """`automatic` names the columns that nobody has said how to read."""
    frame, distances = items.frame, {facet.name: facet.distance for facet in items.facets}
    # A facet that another study has normalised was doubted there.
    fresh = [f for f in items.facets if isinstance(f.distance, str) and f.scale == f.mean == 1]
    measured = [f for f in fresh if f.distance in MEASURES and len(f.columns) <= WIDEST_CHECKED]
    names = dict.fromkeys(name for facet in measured for name in facet.columns)
    numbers = frame[list(names)].select_dtypes("number").astype(float)
    stretched = doubts.stretching_items(table, numbers, mentioned)
    yield from dict.fromkeys(stretched.values())
    for name, column in numbers.items():
        values = column.to_numpy()
        found = list(doubts.thousands_points(table, name, values))
        if not found and name not in stretched:
            found += doubts.far_values(table, name, values)
        if name in automatic:
            found += doubts.row_numbers(table, name, values)
        yield from found
    for facet in fresh:
        yield from doubts.mostly_unknown(table, facet.name, frame[list(facet.columns)])
    for name in automatic:
        if distances.get(name) == "date" or fold(name) == "title":
            continue
        if _is_prose(name, table.cells[name]):
            continue
        if found := list(doubts.unread(table, name)):
            yield from found
        elif distances.get(name) == "match" and table.cells[name].dtype != "category":
            yield from doubts.mismatched_labels(table, name, frame[name])


def _reading(frame: pd.DataFrame, facets: list[Facet], set_aside: dict[str, str]) -> pd.DataFrame:
    rows, used = [], set(set_aside)
    for facet in facets:
        if isinstance(facet.distance, DistanceMatrix):
            empty = int(np.isnan(facet.distance.values).sum())
            rows.append(("id", facet.name, "rows of a distance matrix", empty))
            continue
        used |= set(facet.columns)
        if isinstance(facet.distance, str):
            how = f"{READ_AS.get(facet.distance, 'numbers')}, {facet.distance}"
        else:
            how = "as given, own function"
        empty = int(frame[list(facet.columns)].isna().to_numpy().sum())
        rows.append((_listed(facet.columns), facet.name, how, empty))
    rows += [(name, "", f"set aside: {why}", 0) for name, why in set_aside.items()]
    if unused := [name for name in frame if name not in used]:
        rows.append((_listed(unused), "", "set aside: in no facet", 0))
    return pd.DataFrame(rows, columns=["columns", "facet", "read as", "empty cells"])


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) <= 4 else f"{names[0]} ... {names[-1]} ({len(names)})"
