"""Coordinates for a study's items, learned from its judgments (notebook 18)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self, TypeAlias, cast

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.validation import check_is_fitted

from simadapt.analysis.similarity import MAX_PAIRS, Items, Similarity
from simadapt.checks import check_number, require_whole
from simadapt.learners.coordinates import fit_coordinates
from simadapt.reading.notes import warn
from simadapt.studies.kinds import read_trials
from simadapt.studies.study import Study

MOST_DIMENSIONS = 200
FEWEST_LANDMARKS, MOST_LANDMARKS, LANDMARK_PAIRS = 32, 256, 2_000_000

IdsOrItems: TypeAlias = Items | Sequence[Any] | pd.Index


class Embedding(BaseEstimator):
    """A point for each item, placed so that the pairs that people chose lie closest.

    It needs no features, and takes triplets, rankings and ratings alike. If the study has
    facets, each item is pulled towards a place predicted from them, which helps where judgments
    are few and places items that nobody judged. The penalties are chosen on a fifth of the
    triplets, and then all are fitted. docs/report.md has the model.

    Parameters
    ----------
    dimensions : int or "auto"
        "auto" takes the fewest, up to 32, that predict the held-out triplets as well as more do.
    random_state : int
        Decides the start and the held-out triplets.
    use_facets : bool
        False gives coordinates from the judgments alone.

    Attributes
    ----------
    coordinates : DataFrame
        A row for each id and a column for each dimension, in order of variance. With no facets,
        an item that no judgment names has NaN.
    penalty : float
        The chosen λ.

    Examples
    --------
    >>> from simadapt import Study
    >>> line = pd.DataFrame({"x": [0, 1, 3, 7]}, index=list("abcd"))
    >>> study = Study(line, np.array([[0, 1, 2], [1, 0, 2], [2, 1, 3], [3, 2, 1], [2, 0, 3]]))
    >>> embedding = Embedding(dimensions=1, use_facets=False).fit(study)
    >>> embedding.score(study)
    1.0
    >>> embedding.neighbours(["d"], k=1).neighbour.tolist()
    ['c']
    """

    coordinates: pd.DataFrame
    penalty: float

    def __init__(
        self, dimensions: int | str = "auto", random_state: int = 0, *, use_facets: bool = True
    ) -> None:
        self.dimensions = dimensions
        self.random_state = random_state
        self.use_facets = use_facets

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coordinates")

    def fit(self, study: Study) -> Self:
        """Learn the coordinates from all of a study's judgments."""
        dimensions = None
        if self.dimensions != "auto":
            check_number("dimensions", self.dimensions, 1, MOST_DIMENSIONS, whole=True)
            dimensions = int(self.dimensions)
        check_number("random_state", self.random_state, 0, whole=True)
        rng, trials = (
            np.random.default_rng(self.random_state),
            read_trials(study.judgments, study.items.index),
        )
        features = None
        if self.use_facets and study.facets:
            features = FacetFeatures(Similarity.fit(study), study.items, rng)
        values = None if features is None else features.values
        placement = fit_coordinates(trials, len(study.items), rng, dimensions, values)
        self._features, self._mapping = features, placement.mapping
        self.coordinates = _table(placement.coordinates, study.items.index)
        self.penalty = placement.penalty
        if features is None:
            if (sets := trials.sets(study.items.index).max()) > 1:
                warn(
                    f"The items fall into {sets:,} sets that never meet: trust no distance across."
                )
            self.coordinates[~np.isin(np.arange(len(study.items)), trials.positions)] = np.nan
        return self

    def place(self, items: IdsOrItems) -> pd.DataFrame:
        """The coordinates of items, given as a list of ids or as a table or file like items.csv.

        A row with the id and the features of one of the study's items is that item. Any other
        row is placed from its facets.
        """
        check_is_fitted(self)
        is_table = isinstance(items, pd.DataFrame | str | Path) or np.ndim(cast(Any, items)) == 2
        if is_table and self._features is not None:
            return self._from_facets(self._features.of(items), self._features.values)
        if isinstance(items, pd.DataFrame):
            items = items.get("id", items.index)
        elif is_table:
            raise ValueError("This embedding has no facets, so give its items as a list of ids.")
        places = self.coordinates.reindex(items)
        if (unknown := places.isna().any(axis=1)).any():
            raise ValueError(
                f"The item {places.index[unknown].tolist()[0]!r} has no place: no judgment names "
                "it. A new item needs an embedding with facets, and a table of its features."
            )
        return places

    def score(self, study: Study) -> float:
        """The share of a study's votes, or comparisons, that are predicted. A tie is wrong."""
        trials = read_trials(study.judgments, study.items.index).comparisons()
        trials.require_some()
        judged = np.unique(trials.positions)
        places = np.zeros((len(study.items), self.coordinates.shape[1]))
        items = study.items.iloc[judged]
        places[judged] = self.place(items if study.facets else items.index)
        return float(np.average((trials.gaps(places) > 0).all(axis=1), weights=trials.votes))

    def distances(
        self, items: IdsOrItems | None = None, others: IdsOrItems | None = None
    ) -> pd.DataFrame:
        """Euclidean distances from items (by default, the study's) to `others` or each other."""
        left = self._places(items)
        right = left if others is None else self.place(others)
        if len(left) * len(right) > MAX_PAIRS:
            raise ValueError(
                f"{len(left):,} x {len(right):,} distances are more than the limit of "
                f"{MAX_PAIRS:,}. Ask for fewer at a time, or use `neighbours`."
            )
        return pd.DataFrame(cdist(left, right), left.index, right.index, copy=False)

    def neighbours(
        self, items: IdsOrItems | None = None, among: IdsOrItems | None = None, k: int = 5
    ) -> pd.DataFrame:
        """Each item's k nearest of `among`, or of the study's items: id, rank, neighbour, distance.

        Nothing is its own neighbour. With fewer than k candidates, all are given.
        """
        require_whole("k", k)
        left, right = self._places(items), self._places(among)
        index = NearestNeighbors(n_neighbors=min(k + 1, len(right))).fit(right.to_numpy())
        distances, nearest = index.kneighbors(left.to_numpy())
        table = pd.DataFrame(
            {
                "id": left.index.repeat(nearest.shape[1]),
                "neighbour": right.index[nearest.ravel()],
                "distance": distances.ravel(),
            }
        )
        itself = (table.id.to_numpy() == table.neighbour.to_numpy()) & (table.distance < 1e-6)
        table = table[~itself]
        table.insert(1, "rank", table.groupby(table.index // nearest.shape[1]).cumcount() + 1)
        return table[table["rank"] <= k].reset_index(drop=True)

    def _places(self, items: IdsOrItems | None) -> pd.DataFrame:
        check_is_fitted(self)
        return self.coordinates.dropna() if items is None else self.place(items)

    def _from_facets(self, features: pd.DataFrame, fitted: np.ndarray) -> pd.DataFrame:
        namesake = self.coordinates.index.get_indexer(features.index)
        known = (namesake >= 0) & np.isclose(features, fitted[namesake], atol=1e-6).all(axis=1)
        predicted = features.to_numpy() @ self._mapping
        places = np.where(known[:, None], self.coordinates.to_numpy()[namesake], predicted)
        return _table(places, features.index)


class FacetFeatures:
    """Vectors whose inner products approximate exp(-d), d being the facets' weighted mean distance.

    This is Nyström's method. It needs only distances to some landmark items, so it serves any
    facet. `values` has the rows of `items`, centred and scaled to a mean square length of 1.
    """

    def __init__(
        self, similarity: Similarity, items: pd.DataFrame, rng: np.random.Generator
    ) -> None:
        count = np.clip(LANDMARK_PAIRS // len(items), FEWEST_LANDMARKS, MOST_LANDMARKS)
        chosen = rng.permutation(len(items))[:count]
        self.similarity, self.landmarks = similarity, items.iloc[chosen]
        kernel = self._kernel(items).to_numpy()
        sizes, axes = np.linalg.eigh(kernel[chosen])
        kept = sizes > 1e-6 * sizes.max()
        self.centre, self.whitening = kernel.mean(axis=0), axes[:, kept] / np.sqrt(sizes[kept])
        values = (kernel - self.centre) @ self.whitening
        length = max(np.linalg.norm(values) / np.sqrt(len(values)), 1e-6)
        self.values, self.whitening = values / length, self.whitening / length

    def of(self, items: Any) -> pd.DataFrame:
        return (self._kernel(items) - self.centre).dot(self.whitening)

    def _kernel(self, items: Items) -> pd.DataFrame:
        distances = self.similarity.distances(items, self.landmarks)
        return np.exp(-distances / len(self.similarity.facets))


def _table(coordinates: np.ndarray, ids: pd.Index) -> pd.DataFrame:
    columns = [f"dimension {k + 1}" for k in range(coordinates.shape[1])]
    return pd.DataFrame(coordinates, ids, columns)
