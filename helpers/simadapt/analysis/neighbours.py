"""Distances to many candidates at once, each facet prepared so that further queries are quick."""

import copy
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from simadapt.studies.facets import Facet, facet_values, raw_distances


class CrossDistances:
    """One facet's distances to the `items`, or targets: from themselves, or `from_items`."""

    def __init__(self, facet: Facet, items: pd.DataFrame) -> None:
        self.facet = facet
        if facet.distance == "match":
            self._labels = [pd.Index(items[name].dropna().unique()) for name in facet.columns]
        self.values, self.known = self._measured(items)
        self.targets = self.values
        self.unknown_targets = np.flatnonzero(~self.known)

    def from_items(self, items: pd.DataFrame) -> Self:
        """The distances from other items to the same targets, which are not prepared again."""
        other = copy.copy(self)
        other.values, other.known = self._measured(items)
        return other

    def weighted(self, rows: np.ndarray, weight: float) -> np.ndarray:
        """A rows x targets array of normalised distances, times `weight`."""
        known = self.known[rows]
        if known.any() and len(self.unknown_targets) < len(self.targets):
            raw = self._raw(rows)
            raw[:, self.unknown_targets] = self.facet.mean
            raw[~known] = self.facet.mean
        else:  # vectors that are all unknown do not even have the right length
            raw = np.full((len(rows), len(self.targets)), self.facet.mean, dtype=float)
        raw *= weight / self.facet.scale
        return raw

    def _measured(self, items: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        if self.facet.distance == "match":
            columns = [items[name] for name in self.facet.columns]
            codes = np.column_stack([*map(pd.Index.get_indexer, self._labels, columns)])
            # The fewer bytes, the quicker the comparison.
            size = np.min_scalar_type(-max(map(len, self._labels)) - 2)
            return codes.astype(size), ~np.any([pd.isna(c.array) for c in columns], axis=0)
        values, known = facet_values(self.facet, items)
        if self.facet.distance == "cosine":
            lengths = np.linalg.norm(values, axis=1)
            known = known & (lengths > 0)
            values = values / np.where(known, lengths, 1)[:, None]
        return values, known

    def _raw(self, rows: np.ndarray) -> np.ndarray:
        own, targets = self.values[rows], self.targets
        match self.facet.distance:
            case "absolute" | "date" | "tick" if own.shape[1] == 1:
                gaps = own - targets.T
                return np.abs(gaps, out=gaps)
            case "match" if own.shape[1] == 1:
                return (own != targets.T).astype(float)
            case "absolute":
                return cdist(own, targets, "cityblock")
            case "euclidean":
                return cdist(own, targets, "euclidean")
            case "cosine":
                # Rounded, so that equal vectors tie however the matrix product was summed.
                raw = np.round(1 - own @ targets.T, 14)
                return np.maximum(raw, 0, out=raw)
            case "jaccard":
                which, tags, holders, sizes = self._sets
                shared = np.array(
                    [holders[tags.get_indexer(list(s))].sum(axis=0) for s in own[:, 0]]
                )
                either = _sizes(own[:, 0])[:, None] + sizes - shared
                return ((either - shared) / np.maximum(either, 1))[:, which]
            case _:
                known = np.append(np.ones(len(targets), dtype=bool), self.known[rows])
                known[self.unknown_targets] = False
                left, right = np.indices((len(own), len(targets))).reshape(2, -1)
                both = np.vstack([targets, own])
                raw = raw_distances(self.facet, both, known, left + len(targets), right)
                raw = np.nan_to_num(raw, nan=self.facet.mean, posinf=2 * self.facet.largest)
                return raw.reshape(len(rows), -1)

    @cached_property
    def _sets(self) -> tuple[np.ndarray, pd.Index, csr_array, np.ndarray]:
        """Each target's distinct set; all tags; which sets hold each tag; and the sets' sizes."""
        which, distinct = pd.factorize(self.targets[:, 0])
        codes, tags = pd.factorize(np.fromiter(chain.from_iterable(distinct), object))
        sets = np.repeat(np.arange(len(distinct)), sizes := _sizes(distinct))
        shape = len(tags) + 1, len(distinct)  # the last row is for a tag that no target has
        holders = csr_array((np.ones(len(codes)), (codes, sets)), shape)
        return which, pd.Index(tags, object), holders, sizes


def _sizes(sets: np.ndarray) -> np.ndarray:
    return np.fromiter(map(len, sets), int)


class Candidates:
    """Items that have been read, and are prepared for each facet when it is first needed."""

    def __init__(self, items: pd.DataFrame, facets: tuple[Facet, ...]) -> None:
        self.items, self.facets = items, facets
        self._prepared: dict[int, CrossDistances] = {}

    def term(self, f: int) -> CrossDistances:
        if f not in self._prepared:
            self._prepared[f] = CrossDistances(self.facets[f], self.items)
        return self._prepared[f]
