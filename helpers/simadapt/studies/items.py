"""Choose the facets of a table of items, and read each column as its facet needs it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from simadapt.checks import Doubt, some_of
from simadapt.reading import columns, settings
from simadapt.reading.folder import Declared
from simadapt.reading.media import media_columns
from simadapt.reading.tables import Table, fold
from simadapt.studies.facets import DistanceMatrix, Facet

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


def read_items(table: Table, wanted: Sequence[Facet | Declared | str] | None) -> Items:
    """Read the columns for these facets. A column's name stands for its default facet, if any."""
    wanted = list(table.cells) if wanted is None else wanted
    settings.check_size("facets", len(wanted), settings.FACETS)
    facets, set_aside, notes = [], {}, list(table.notes)
    for entry in wanted:
        facet = _facet(table, entry)
        if isinstance(facet, str):
            set_aside[str(entry)] = facet
            continue
        if isinstance(facet.distance, DistanceMatrix):
            facet = replace(facet, distance=facet.distance.for_items(table.cells.index))
        dialect = table.dialect if any(table.dialect) else facet.dialect
        facets.append(replace(facet, columns=[*map(str, facet.columns)], dialect=dialect))
        notes += _doubts_about_default(table, facet) if isinstance(entry, str) else ()
    if repeated := [name for name, n in Counter(f.name for f in facets).items() if n > 1]:
        raise ValueError(f"Two facets are named {repeated[0]!r}.")
    # Facets from another study bring the dialect in which its labels were compared.
    table = replace(
        table, dialect=next((f.dialect for f in facets if any(f.dialect)), table.dialect)
    )
    frame = read_columns(table, facets)
    for name in dict.fromkeys(n for f in facets if f.distance == "match" for n in f.columns):
        if not is_numeric_dtype(frame[name]):
            written = columns.as_labels(table.cells[name])
            frame[name], merged = columns.in_usual_spelling(written, frame[name])
            if merged:
                alike = "; ".join(map(some_of, merged[:10]))
                notes.append(
                    f"In {name!r}, these are one value, unless `real` lists them: {alike}."
                )
    notes += _check_values(table, frame, facets)
    return Items(frame, facets, _reading(frame, facets, set_aside), notes)


def read_columns(table: Table, facets: Sequence[Facet]) -> pd.DataFrame:
    """The cells, with each facet's columns in the form that its distance needs."""
    read: dict[str, pd.Series] = {}
    # Numbers come last, because a column of numbers can serve an exact match as well.
    for facet in sorted(facets, key=lambda facet: facet.distance != "match"):
        for name in () if isinstance(facet.distance, DistanceMatrix) else facet.columns:
            if (column := table.cells.get(name)) is None:
                absent = f"the column {name!r}, which is absent from {table.source}"
                raise ValueError(f"Facet {facet.name!r} needs {absent}.")
            if facet.distance == "jaccard":
                read[name] = columns.as_tags(column)
            elif facet.distance == "match":
                read[name] = (
                    column if is_numeric_dtype(column) else columns.as_categories(table, name)
                )
            elif facet.distance == "date":
                read[name] = columns.as_dates(table, name)
            elif facet.distance == "tick":
                read[name] = columns.as_ticks(column)
            elif callable(facet.distance):
                continue
            elif len(facet.columns) == 1 and columns.has_lists(column):
                read[name] = columns.as_vectors(table, name)
            else:
                read[name] = columns.as_numbers(table, name, STRAY_WORD_ADVICE)
    return pd.DataFrame(dict(table.cells.items()) | read, table.cells.index)


def _facet(table: Table, entry: Facet | Declared | str) -> Facet | str:
    """The entry's facet, or the reason why its column is set aside."""
    if isinstance(entry, Facet | Declared):
        return entry if isinstance(entry, Facet) else Facet(*entry)
    if not isinstance(entry, str) or entry not in table.cells:
        raise ValueError(f"{entry!r} is neither a Facet nor a column of {table.source}.")
    if fold(entry) in ("picture", "sound") and entry in media_columns(table).values():
        return "files are for display"
    distance, reason = columns.default_distance(table, entry)
    return Facet(entry, entry, distance) if distance else reason


def _doubts_about_default(table: Table, facet: Facet) -> Iterator[str]:
    """Signs that a column's default facet is not what its author meant."""
    name, column = facet.name, table.cells[facet.name]
    if facet.distance == "absolute" and columns.counts_rows(column):
        advice = f'Put ignore = ["{name}"] in facets.toml or, to keep it, [facets."{name}"].'
        yield Doubt(f"{table.source}: {name!r} only numbers the rows, but is a facet. {advice}")
    elif facet.distance == "match" and column.dtype != "category":
        for pattern, advice in (
            (r"^\W*\d", 'Write plain numbers or, if they are labels, choose distance = "match".'),
            (",", 'If it lists tags, choose distance = "jaccard".'),
        ):
            if label := columns.if_most(column, pattern):
                problem = f"which is matched as text. {advice}"
                yield Doubt(table.cell_error(column == label, name, problem))
                return


def _check_values(table: Table, frame: pd.DataFrame, facets: list[Facet]) -> Iterator[str]:
    """Refuse codes and totals, and doubt far values and facets that are mostly unknown."""
    # A facet that another study has normalised was checked there.
    fresh = [f for f in facets if isinstance(f.distance, str) and f.scale == f.mean == 1]
    measured = [f for f in fresh if f.distance in MEASURES and len(f.columns) <= WIDEST_CHECKED]
    names = dict.fromkeys(name for facet in measured for name in facet.columns)
    for name, column in frame[list(names)].select_dtypes("number").items():
        values = column.to_numpy(dtype=float, na_value=np.nan)
        is_called_so = re.fullmatch(r"(grand )?totals?:?|sum", str(frame.index[-1]).lower())
        if (row := columns.row_of_totals(values, bool(is_called_so))) is not None:
            raise table.error(
                row, f"{frame.index[row]!r} is a row of totals, in {name!r}. Delete it."
            )
        real = columns.declared(table.dialect.real, name)
        yield from columns.UsualRange.of(values, real).check(table, name, values)
    for facet in fresh:
        empty = frame[list(facet.columns)].isna()
        if 2 * (unknown := empty.any(axis=1).sum()) > len(frame):
            name = empty.sum().idxmax()
            problem = (
                f"as in {empty[name].sum():,} of {len(frame):,} rows. So the facet {facet.name!r} "
                f"is unknown for {unknown:,} items. Fill the column in, or leave it out."
            )
            if unknown == len(frame) and not empty.all(axis=None):
                raise table.cell_error(empty[name], name, problem)
            yield Doubt(table.cell_error(empty[name], name, problem))


def _reading(frame: pd.DataFrame, facets: list[Facet], set_aside: dict[str, str]) -> pd.DataFrame:
    rows, used = [], set(set_aside)
    for facet in facets:
        if isinstance(distance := facet.distance, DistanceMatrix):
            empty = int(np.isnan(distance.values).sum())
            rows.append(("id", facet.name, "rows of a distance matrix", empty))
            continue
        used |= set(facet.columns)
        how = "as given, own function"
        if isinstance(distance, str):
            how = f"{READ_AS.get(distance, 'numbers')}, {distance}"
        empty = int(frame[list(facet.columns)].isna().to_numpy().sum())
        rows.append((_listed(facet.columns), facet.name, how, empty))
    rows += [(name, "", f"set aside: {why}", 0) for name, why in set_aside.items()]
    if unused := [name for name in frame if name not in used]:
        rows.append((_listed(unused), "", "set aside: in no facet", 0))
    return pd.DataFrame(rows, columns=["columns", "facet", "read as", "empty cells"])


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) <= 4 else f"{names[0]} ... {names[-1]} ({len(names)})"
