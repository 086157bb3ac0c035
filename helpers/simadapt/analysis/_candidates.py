"""The candidates of the last query, kept ready for the next while their table is unchanged."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from simadapt.studies.cross_distances import CrossDistances
from simadapt.studies.facets import Facet

IMMUTABLE = ("string", "boolean", "integer", "floating", "mixed-integer-float", "empty")


class Snapshot:
    """A private copy of a table, which tells whether any cell, id or header has changed since.

    Every value is compared, because an edit through an array leaves no other trace.
    """

    def __init__(self, table: pd.DataFrame) -> None:
        self.headers = table.columns.tolist()
        self.arrays = [array.copy() for array in _arrays(table)]
        # A list in a cell can change while the cell stays the same.
        objects = (array for array in self.arrays if array.dtype == object)
        self.reliable = all(infer_dtype(array) in IMMUTABLE for array in objects)

    def matches(self, table: pd.DataFrame) -> bool:
        if not self.reliable or table.columns.tolist() != self.headers:
            return False
        return all(map(_same, self.arrays, _arrays(table)))


def _arrays(table: pd.DataFrame) -> list[Any]:
    arrays = [table.index.array, *(column.array for _, column in table.items())]
    return [np.asarray(a) if isinstance(a, pd.arrays.NumpyExtensionArray) else a for a in arrays]


def _same(kept: Any, now: Any) -> bool:
    if type(kept) is not type(now) or kept.dtype != now.dtype or len(kept) != len(now):
        return False
    if not isinstance(kept, np.ndarray):
        return bool(kept.equals(now))
    if kept.dtype == np.float64:  # by their bits, so that NaN equals NaN
        return np.array_equal(kept.view(np.int64), now.view(np.int64))
    # For objects these are addresses, which the copy keeps from being used again.
    return kept.tobytes() == now.tobytes()


class Candidates:
    """Items that have been read, and are prepared for each facet when it is first needed."""

    def __init__(self, items: pd.DataFrame, facets: tuple[Facet, ...]) -> None:
        self.items, self.facets = items, facets
        self._prepared: dict[int, CrossDistances] = {}

    def term(self, f: int) -> CrossDistances:
        if f not in self._prepared:
            self._prepared[f] = CrossDistances(self.facets[f], self.items, 0)
        return self._prepared[f]
