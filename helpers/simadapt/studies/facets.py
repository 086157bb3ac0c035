"""Facets: a distance on some columns of an item table, normalised (notebook 02).

Conventions. Items are addressed by position in the table, and distances are computed only for the
pairs asked for. An item is at distance 0 from itself. Otherwise:

- an unknown value (NaN or None) is at the facet's mean distance from everything;
- an infinite distance is left out of the mean, and counts as twice the largest finite one;
- a constant facet has distance 0 everywhere, so it cannot affect a comparison.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from simadapt.reading.settings import Dialect

CHUNK_VALUES = 1_000_000  # values gathered at once: bounds the memory for wide facets
EXACT_VALUES = 16_000_000  # a mean that would take more work than this is sampled instead
SAMPLED_PAIRS = 200_000
PYTHON_CALL_COST = 100  # a pair in a Python loop costs about this many vectorised values

Normalisation = Literal["mean", "max", "deviation"]
# A built-in distance takes two arrays of shape (pairs, columns), all of whose values are known.
Distance = Callable[[np.ndarray, np.ndarray], np.ndarray]


def match(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """0 for equal values, 1 for different ones."""
    return (a != b).any(axis=1).astype(float)


def absolute(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The absolute difference, summed over the columns."""
    return np.abs(a - b).sum(axis=1)


def euclidean(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", gap := a - b, gap))


def cosine(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """1 minus the cosine of the angle. A zero vector has no direction, and gives NaN: unknown."""
    dot, aa, bb = (np.einsum("ij,ij->i", u, v) for u, v in ((a, b), (a, a), (b, b)))
    with np.errstate(invalid="ignore"):
        return np.maximum(1 - dot / np.sqrt(aa * bb), 0)


def jaccard(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The share of two sets' union that they do not have in common. Two empty sets are equal."""
    pairs = zip(a[:, 0], b[:, 0], strict=True)
    return np.array([len(s ^ t) / (len(s | t) or 1) for s, t in pairs], dtype=float)


def tempo(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The difference in beats per minute, after doubling either tempo if that brings it closer."""
    return np.minimum.reduce([absolute(a, b), absolute(2 * a, b), absolute(a, 2 * b)])


def time_signature(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """An exact match, except that three and six beats to the bar are only half apart."""
    three_and_six = ((np.minimum(a, b) == 3) & (np.maximum(a, b) == 6)).all(axis=1)
    return np.where(three_and_six, 0.5, match(a, b))


class DistanceMatrix:
    """Precomputed distances, from a square table whose rows and columns are labelled by id.

    An empty cell takes the value of its mirror image, so one triangle is enough. An array is
    in the order of the study's items.
    """

    labelled = True

    def __init__(self, table: pd.DataFrame | np.ndarray) -> None:
        self.labelled = isinstance(table, pd.DataFrame)
        table = pd.DataFrame(table)
        table = table.rename(index=str, columns=str)
        self.ids = table.index
        if not self.ids.is_unique or sorted(self.ids) != sorted(table.columns):
            raise ValueError("A distance matrix needs each id once as a row and once as a column.")
        values = table[self.ids].to_numpy(dtype=float, na_value=np.nan, copy=True)
        self.values = values = np.where(np.isnan(values), values.T, values)
        noise = 1e-6 * np.abs(values[np.isfinite(values)]).max(initial=0)
        mirrored = np.isclose(values, values.T, rtol=0, atol=noise, equal_nan=True)
        for wrong, rule in (
            (values < -noise, "a distance cannot be negative"),
            (np.diag(values.diagonal() > noise), "an item is at distance 0 from itself"),
            (~mirrored, "the distance the other way round differs"),
        ):
            if wrong.any():
                i, j = np.argwhere(wrong)[0]
                pair = f"{self.ids[i]!r} to {self.ids[j]!r}"
                raise ValueError(f"The matrix has {values[i, j]:g} from {pair}, but {rule}.")
        np.maximum(values, 0, out=values)
        np.fill_diagonal(values, 0)

    def for_items(self, ids: pd.Index) -> "DistanceMatrix":
        """The matrix, labelled with these ids if it has no labels of its own."""
        numbered = self.ids.tolist() == [str(k) for k in range(len(ids))]  # by pandas, perhaps
        if self.labelled and (not numbered or ids.astype(str).isin(self.ids).any()):
            return self
        if len(ids) != len(self.ids):
            raise ValueError(f"The matrix has {len(self.ids):,} rows, for {len(ids):,} items.")
        labels = pd.Index(ids.astype(str))
        return DistanceMatrix(pd.DataFrame(self.values, labels, labels))

    def __call__(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """The distances between pairs of row numbers."""
        return self.values[a[:, 0], b[:, 0]]


DISTANCES: dict[str, Distance] = {
    distance.__name__: distance
    for distance in (match, absolute, euclidean, cosine, jaccard, tempo, time_signature)
}
# These two differ from `absolute` in how their cells are read: as days, and as 0 or 1.
DISTANCES |= {"date": absolute, "tick": absolute}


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
    """Each facet's normalised distance between the items at each pair of positions.

    Parameters
    ----------
    facets : sequence of Facet
    items : DataFrame
        With the facets' columns.
    left, right : array of int
        Row positions in `items`, one of each for every pair.

    Returns
    -------
    array of shape (pairs, facets)
    """
    distances = np.empty((np.size(left), len(facets)))
    for f, facet in enumerate(facets):
        distances[:, f] = facet.between(items, left, right)
    return distances


def normalise(facet: Facet, items: pd.DataFrame, by: Normalisation = "mean") -> Facet:
    """The facet, scaled so that its mean (or max, or standard deviation) over all pairs is 1.

    Exact over the distinct values where that is affordable, else from a fixed sample of pairs.

    Parameters
    ----------
    facet : Facet
    items : DataFrame
        With the facet's columns.
    by : {"mean", "max", "deviation"}
        What the raw distances are divided by.

    Returns
    -------
    Facet
        A copy with `mean`, `largest` and `scale` set.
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
