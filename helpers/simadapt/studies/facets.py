"""Facets: a distance on some columns of an item table, normalised (notebook 02).

Conventions. Items are addressed by position in the table, and distances are computed only for the
pairs asked for. An item is at distance 0 from itself. Otherwise:

- an unknown value (NaN or None) is at the facet's mean distance from everything;
- an infinite distance is left out of the mean, and counts as twice the largest finite one;
- a constant facet has distance 0 everywhere, so it cannot affect a comparison.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simadapt.reading.settings import Dialect
from simadapt.studies.distances import DISTANCES, DistanceMatrix
from simadapt.studies.distances import jaccard as jaccard

CHUNK_VALUES = 1_000_000  # values gathered at once: bounds the memory for wide facets
EXACT_VALUES = 16_000_000  # a mean that would take more work than this is sampled instead
SAMPLED_PAIRS = 200_000
PYTHON_CALL_COST = 100  # a pair in a Python loop costs about this many vectorised values

Normalisation = Literal["mean", "max", "deviation"]


@dataclass(frozen=True)
class Origin:
    """How a facet's column is extracted from a picture, sound or text (docs/features.md)."""

    extractor: str  # "named", or a model
    kind: str
    version: str
    descriptor: str
    # A layer's column is raw, and so does not depend on the study. These standardise its channels.
    centre: Sequence[float] = ()
    spread: Sequence[float] = ()


@dataclass(frozen=True)
class Facet:
    """One aspect in which items can differ.

    Parameters
    ----------
    name : str
        What weights and figures call it.
    columns : str or sequence of str
        The columns of the item table that it reads.
    distance : str, function, DataFrame or array
        "absolute", "match", "euclidean", "cosine", "jaccard", "date", "tick", "tempo" or
        "time_signature" (docs/own-data.md). Or any function of two items' values: single values if
        there is one column, else arrays. Or precomputed distances, as a square table labelled by
        id both ways or an array in the items' order; `columns` is then "id".
    mean, largest, scale : float
        Set by `normalise`: the mean and the largest finite raw distance, and the divisor.
    dialect : Dialect
        Set by `load_study`: what facets.toml says about the files, so that a `Similarity` reads
        new items as the study did.
    description : str
        A sentence that says what it measures. The report shows it.
    origin : Origin, optional
        Set by `load_study(..., features=...)`, so that a `Similarity` can describe new files.

    Examples
    --------
    >>> size = Facet("size", ["width", "height"], "euclidean")
    >>> items = pd.DataFrame({"width": [0, 3], "height": [0, 4]})
    >>> size.between(items, [0], [1])
    array([5.])
    """

    name: str
    columns: Sequence[str]
    distance: str | Callable[[Any, Any], float] = "absolute"
    mean: float = 1.0
    largest: float = 1.0
    scale: float = 1.0
    dialect: Dialect = field(default=Dialect(), repr=False, compare=False)
    description: str = field(default="", repr=False, compare=False)
    origin: Origin | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        columns = [self.columns] if isinstance(self.columns, str) else self.columns
        object.__setattr__(self, "columns", tuple(columns))
        if not self.columns:
            raise ValueError(f"Facet {self.name!r} has no columns.")
        if isinstance(self.distance, pd.DataFrame | np.ndarray):
            object.__setattr__(self, "distance", DistanceMatrix(self.distance))
        if not callable(self.distance) and self.distance not in DISTANCES:
            raise ValueError(
                f"Facet {self.name!r} has the unknown distance {self.distance!r}. "
                f"Valid choices: {', '.join(DISTANCES)}."
            )

    def between(self, items: pd.DataFrame, left: ArrayLike, right: ArrayLike) -> np.ndarray:
        """The normalised distance between the items at each pair of positions.

        Parameters
        ----------
        items : DataFrame
            With the facet's columns.
        left, right : array of int
            Row positions in `items`, one of each for every pair.

        Returns
        -------
        array of shape (pairs,)
        """
        left, right = np.asarray(left), np.asarray(right)
        raw = raw_distances(self, *facet_values(self, items), left, right)
        raw = np.nan_to_num(raw, nan=self.mean, posinf=2 * self.largest)
        return np.where(left == right, 0.0, raw / self.scale)


def facet_distances(
    facets: Sequence[Facet], items: pd.DataFrame, left: ArrayLike, right: ArrayLike
) -> np.ndarray:
    """A pairs x facets array of normalised distances."""
    distances = np.empty((np.size(left), len(facets)))
    for f, facet in enumerate(facets):
        distances[:, f] = facet.between(items, left, right)
    return distances


def normalise(facet: Facet, items: pd.DataFrame, by: Normalisation = "mean") -> Facet:
    """The facet, scaled so that its mean (or max, or standard deviation) over all pairs is 1.

    Exact over the distinct values where that is affordable, else from a fixed sample of pairs.
    """
    values, known = facet_values(facet, items)
    left, right, counts = _representative_pairs(facet, values, known)
    raw = raw_distances(facet, values, known, left, right)
    finite = np.isfinite(raw)
    if not raw[finite].any():
        # If some pairs are infinitely far apart they end at distance 1; if none, all is 0.
        return replace(facet, mean=0.0, largest=0.5, scale=1.0)
    raw, counts = raw[finite], counts[finite]
    mean, largest = float(np.average(raw, weights=counts)), float(raw.max())
    deviation = float(np.sqrt(np.average((raw - mean) ** 2, weights=counts)))
    scale = {"mean": mean, "max": largest, "deviation": deviation or mean}[by]
    return replace(facet, mean=mean, largest=largest, scale=scale)


def metric_check(
    facets: Sequence[Facet], items: pd.DataFrame, triples: int = 20_000, seed: int = 0
) -> pd.DataFrame:
    """Which axioms each facet keeps on random triples of items whose values are known.

    A False is a proof, by counter-example. A True says only that none was found.
    """
    rows = {}
    for facet in facets:
        values, known = facet_values(facet, items)
        pool = np.flatnonzero(known) if known.any() else [0]
        a, b, c = np.random.default_rng(seed).choice(pool, (3, triples))
        ab, ba, bc, ac = (facet.between(items, *pair) for pair in ((a, b), (b, a), (b, c), (a, c)))
        equal = (values[a] == values[b]).all(axis=1) | (a == b)
        rows[facet.name] = {
            "symmetric": np.allclose(ab, ba),
            "zero only for equal values": bool(((ab < 1e-12) == equal).all()),
            "triangle inequality": bool((ac <= ab + bc + 1e-9).all()),
        }
    table = pd.DataFrame.from_dict(rows, orient="index")
    return table.assign(metric=table.all(axis=1))


def facet_values(facet: Facet, items: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The facet's items x columns array, and which items have all of their values."""
    if isinstance(facet.distance, DistanceMatrix):
        rows = facet.distance.ids.get_indexer(items.index.astype(str))
        if (rows < 0).any():
            new = items.index[rows < 0].tolist()[0]
            raise ValueError(f"Facet {facet.name!r} is a matrix with no row for the id {new!r}.")
        return rows[:, None], np.ones(len(rows), dtype=bool)
    if absent := [column for column in facet.columns if column not in items]:
        raise ValueError(f"Facet {facet.name!r} needs the column {absent[0]!r}, which is absent.")
    first = items[facet.columns[0]]
    if facet.distance == "absolute" and len(facet.columns) == 1 and first.dtype == np.float64:
        numbers = np.ascontiguousarray(first.to_numpy())  # the usual case, quickly
        return numbers[:, None], ~np.isnan(numbers)
    table = items[list(facet.columns)]
    known = table.notna().all(axis=1).to_numpy()
    if facet.distance == "match":
        return np.column_stack([pd.factorize(table[c], sort=True)[0] for c in table]), known
    if callable(facet.distance):
        return table.to_numpy(), known
    if facet.distance == "jaccard":
        cells = table.iloc[:, 0].where(known, None)
        if table.shape[1] > 1 or any(isinstance(cell, str) for cell in cells):
            raise ValueError(f"Facet {facet.name!r} needs one column of lists or sets of tags.")
        sets = [frozenset(cell if ok else ()) for cell, ok in zip(cells, known, strict=True)]
        return np.array(sets, dtype=object)[:, None], known
    if facet.distance == "date":
        table = table.apply(lambda dates: (dates - pd.Timestamp(0)) / pd.Timedelta(days=1))
    elif known.any() and isinstance(table.iat[known.argmax(), 0], np.ndarray):
        vectors = np.stack(table.iloc[known, 0].tolist())
        if facet.origin and facet.origin.centre:
            vectors = (vectors - facet.origin.centre) / facet.origin.spread
        values = np.full((len(table), vectors.shape[1]), np.nan)
        values[known] = vectors
        return values, known & ~np.isnan(values).any(axis=1)
    try:
        return np.ascontiguousarray(table.to_numpy(dtype=float, na_value=np.nan)), known
    except (TypeError, ValueError) as error:
        raise ValueError(f"Facet {facet.name!r} needs numbers: {error}") from None


def raw_distances(
    facet: Facet, values: np.ndarray, known: np.ndarray, left: np.ndarray, right: np.ndarray
) -> np.ndarray:
    raw = np.full(len(left), np.nan)
    pairs = np.flatnonzero(known[left] & known[right])
    size = max(1, CHUNK_VALUES // values.shape[1])
    for chunk in np.split(pairs, range(size, len(pairs), size)):
        a, b = values[left[chunk]], values[right[chunk]]
        if isinstance(facet.distance, str):
            raw[chunk] = DISTANCES[facet.distance](a, b)
        elif isinstance(facet.distance, DistanceMatrix):
            raw[chunk] = facet.distance(a, b)
        else:
            a, b = (a[:, 0], b[:, 0]) if values.shape[1] == 1 else (a, b)
            raw[chunk] = [facet.distance(u, v) for u, v in zip(a, b, strict=True)]
    if (raw < 0).any():
        raise ValueError(f"Facet {facet.name!r} gave the negative distance {np.nanmin(raw):g}.")
    return raw


def _representative_pairs(
    facet: Facet, values: np.ndarray, known: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs of positions, and how many pairs of items each stands for."""
    positions = np.flatnonzero(known)
    counts: np.ndarray = np.ones(len(positions))
    if values.dtype != object and values.shape[1] == 1:
        _, first, counts = np.unique(values[positions, 0], return_index=True, return_counts=True)
        positions = positions[first]
    vectorised = isinstance(facet.distance, str | DistanceMatrix) and facet.distance != "jaccard"
    affordable = EXACT_VALUES // max(values.shape[1], 4 if vectorised else PYTHON_CALL_COST)
    if len(positions) ** 2 <= affordable:
        i, j = np.triu_indices(len(positions))
        return positions[i], positions[j], counts[i] * counts[j] * np.where(i == j, 1, 2)
    size = min(affordable, SAMPLED_PAIRS)
    left, right = np.random.default_rng(0).choice(positions, (2, size), p=counts / counts.sum())
    return left, right, np.ones(size)
