"""facets.toml: how a folder's columns, embeddings and matrices become facets (docs/own-data.md)."""

import re
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simadapt.reading import settings as limits
from simadapt.reading.columns import LARGEST, as_numbers
from simadapt.reading.items import with_ids
from simadapt.reading.layouts import Layout
from simadapt.reading.matrices import square
from simadapt.reading.settings import Dialect, checked
from simadapt.reading.tables import (
    Table,
    decode,
    fold,
    read_array,
    read_bytes,
    read_grid,
    read_table,
    tidy,
)


def read_vectors(path: Path, ids: pd.Index, **dialect: Any) -> pd.DataFrame:
    """A row of numbers for each item."""
    if path.suffix.lower() != ".npy":
        table = with_ids(read_table(path, max_rows=limits.ITEMS, **dialect), or_first_column=True)
        if len(absent := ids.difference(table.cells.index)):
            raise ValueError(f"{path.name} has no row for the id {absent[0]!r}.")
        return pd.DataFrame({name: as_numbers(table, name) for name in table.cells}).loc[ids]
    if len(array := read_array(path)) != len(ids):
        raise ValueError(
            f"{path.name} must have a row of numbers for each of the {len(ids):,} items; "
            f"it has shape {array.shape}."
        )
    values = np.array(array, dtype=float)
    if (huge := np.argwhere(np.abs(values) > LARGEST)).size:
        raise ValueError(f"{path.name} has {values[*huge[0]]} for the id {ids[huge[0, 0]]!r}.")
    return pd.DataFrame(values, ids)


def read_matrix(path: Path, ids: pd.Index, **dialect: Any) -> pd.DataFrame:
    """The distances between the items, labelled by id both ways."""
    matrix = square(read_grid(path, **dialect), ids)[0]
    if len(absent := ids.difference(matrix.index)):
        raise ValueError(f"{path.name} has no row for the id {absent[0]!r}.")
    return matrix.loc[ids, ids]


NAME = "facets.toml"
FILE_KEYS: dict[str, type] = {
    "decimal": str,
    "encoding": str,
    "missing": object,
    "ignore": list,
    "features": list,
    "facets": dict,
    "judgments": dict,
}
FACET_KEYS: dict[str, type] = {"columns": list, "distance": str, "embedding": str, "matrix": str}


class Declared(NamedTuple):
    """A facet as facets.toml declares it. `Study` takes it in place of a `Facet`."""

    name: str
    columns: list[str]
    distance: str | pd.DataFrame


class FacetFile:
    """A folder's settings. With no file they are all at their defaults."""

    def __init__(self, path: Path | None) -> None:
        text, _ = decode(read_bytes(path), NAME) if path else ("", [])
        try:
            self.settings = checked(tomllib.loads(re.sub("\r\n?", "\n", tidy(text))), FILE_KEYS)
            self.declared = Dialect.of(self.settings)
            self.layout: dict[str, Any] = self.settings.get("judgments", {})
            Layout.of(self.layout)
        except ValueError as error:
            raise ValueError(f"{NAME}: {error}") from None
        self.path = path

    @property
    def dialect(self) -> dict[str, Any]:
        """The arguments of `read_table` that the file sets."""
        return {key: self.settings.get(key) for key in ("decimal", "encoding")}

    @property
    def files(self) -> list[Path]:
        """This file, and those that its facets name."""
        entries = [one for one in self.settings.get("facets", {}).values() if isinstance(one, dict)]
        names = [str(one[key]) for one in entries for key in ("embedding", "matrix") if key in one]
        return [self.path, *map(self._beside, names)] if self.path else []

    @property
    def policy(self) -> dict[str, Any]:
        """What `[judgments]` says that holds for a file in any layout."""
        return {key: value for key, value in self.layout.items() if key == "invalid"}

    def apply(self, items: Table) -> tuple[Table, list[Declared | str]]:
        """The items with any embeddings as further columns, and the facets to give `Study`."""
        facets, embeddings = [], []
        for name, entry in self.settings.get("facets", {}).items():
            try:
                facet, embedding = self._facet(name, checked(entry, FACET_KEYS), items)
            except ValueError as error:
                raise ValueError(f"{NAME}, facet {name!r}: {error}") from None
            facets.append(facet)
            embeddings.append(embedding)
        try:
            taken = {*_matching(self.settings.get("ignore", []), items)}
        except ValueError as error:
            raise ValueError(f"{NAME}, ignore: {error}") from None
        for name in filter(None, self.declared.missing_by_column()):
            if not items.column(name):
                raise ValueError(f"{NAME}, missing: {items.source} has no column {name!r}.")
        taken |= {column for facet in facets for column in facet.columns}
        cells = pd.concat([items.cells, *embeddings], axis=1)
        return replace(items, cells=cells), [*facets, *(c for c in items.cells if c not in taken)]

    def _facet(
        self, name: str, entry: dict[str, Any], items: Table
    ) -> tuple[Declared, pd.DataFrame | None]:
        if len(entry.keys() & {"columns", "embedding", "matrix"}) > 1:
            raise ValueError("give only one of columns, embedding and matrix.")
        if "matrix" in entry:
            if "distance" in entry:
                raise ValueError("a matrix holds its distances, so it takes no `distance`.")
            limits.check_size("items for a matrix", len(items.cells), limits.MATRIX_ITEMS)
            matrix = read_matrix(self._beside(entry["matrix"]), items.cells.index, **self.dialect)
            return Declared(name, ["id"], matrix), None
        if "embedding" in entry:
            vectors = read_vectors(
                self._beside(entry["embedding"]), items.cells.index, **self.dialect
            )
            vectors.columns = [f"{name} {k + 1}" for k in range(vectors.shape[1])]
            if clashes := [column for column in vectors if column in items.cells]:
                raise ValueError(f"{items.source} has a column {clashes[0]!r}. Rename the facet.")
            distance = entry.get("distance", "cosine")
            return Declared(name, list(vectors), distance.lower()), vectors
        columns = _matching(entry.get("columns", [name]), items)
        distance = entry.get("distance", "euclidean" if len(columns) > 1 else "absolute")
        return Declared(name, columns, distance.lower()), None

    def _beside(self, file: str) -> Path:
        assert self.path
        return self.path.parent / file


def _matching(patterns: list[str], items: Table) -> list[str]:
    """The columns with these names, in any case. A * stands for any text."""
    columns = []
    for pattern in patterns:
        wildcard = re.escape(fold(pattern)).replace(r"\*", ".*")
        exact = pattern if pattern in items.cells else items.column(pattern)
        found = [exact] if exact else [c for c in items.cells if re.fullmatch(wildcard, fold(c))]
        if not found:
            names = ", ".join(items.cells.columns[:30])
            raise ValueError(f"{items.source} has no column {pattern!r}. It has: {names}.")
        columns += found
    return list(dict.fromkeys(columns))
