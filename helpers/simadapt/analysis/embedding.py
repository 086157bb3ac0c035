"""Coordinates for a study's items, learned from its judgments (notebook 18)."""

import json
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from simadapt.analysis.similarity import MAX_PAIRS, IdsOrItems, Items, Similarity, saved_document
from simadapt.checks import check_number, require_whole, warn
from simadapt.files import write_atomically
from simadapt.learners.base import NothingLearned
from simadapt.learners.coordinates import fit_coordinates
from simadapt.learners.logistic import Logistic
from simadapt.studies.kinds import read_trials
from simadapt.studies.study import Study

FORMAT, VERSION = "simadapt.Embedding", 1
MOST_DIMENSIONS, MOST_FEATURES = 200, 256
FEWEST_LANDMARKS, MOST_LANDMARKS, LANDMARK_PAIRS = 32, 768, 2_000_000
BANDWIDTH = 3  # of the kernel, in mean distances: a narrower one places new items less well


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
    >>> embedding.neighbours("d", k=1).neighbour.tolist()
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
        """Learn the coordinates from all of a study's judgments, and return the embedding."""
        dimensions = None
        if self.dimensions != "auto":
            check_number("dimensions", self.dimensions, 1, MOST_DIMENSIONS, whole=True)
            dimensions = int(self.dimensions)
        check_number("random_state", self.random_state, 0, whole=True)
        rng = np.random.default_rng(self.random_state)
        trials = read_trials(study.judgments, study.items.index)
        features = None
        if self.use_facets and study.facets:
            features = FacetFeatures(_facet_weights(study), study.items, rng)
        values = None if features is None else features.values
        with threadpool_limits(1):  # the arrays are so narrow that BLAS's threads only slow it down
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
        """The coordinates of some of the study's items, or of new ones.

        Parameters
        ----------
        items : id, list of ids, DataFrame, path, or list of paths
            New items are given as for `Similarity`: a table or file like items.csv or, if facets
            were extracted, pictures, sounds or texts, one by one or as a folder. They are placed
            from their facets. One with both the id and the features of a study's item is that item.

        Returns
        -------
        DataFrame
            A row for each item, by id, and a column for each dimension.
        """
        check_is_fitted(self)
        if np.isscalar(items) and (items in self.coordinates.index or not _is_path(items)):
            items = cast(Any, [items])
        if not isinstance(items, pd.DataFrame | str | Path) and np.ndim(cast(Any, items)) == 1:
            items = cast(Any, list(cast(Any, items)))
            if not any(_is_path(one) for one in items if one not in self.coordinates.index):
                return self._by_id(items)
        if self._features is not None:
            return self._from_facets(self._features.of(items), self._features.values)
        if not isinstance(items, pd.DataFrame):
            raise ValueError("This embedding has no facets, so give its items as a list of ids.")
        return self._by_id(items.get("id", items.index))

    def score(self, study: Study) -> float:
        """The share of a study's votes, or comparisons, that are predicted, from 0 to 1.

        A tie is wrong. The study may have new items, if it has their features.
        """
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
        """Euclidean distances from items to `others` or each other, as a table labelled by id.

        Both are given as for `place`. By default the items are the study's.
        """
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

        Both are given as for `place`. Nothing is its own neighbour. With fewer than k candidates,
        all are given.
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
        itself = (table.id.astype(str) == table.neighbour.astype(str)) & (table.distance < 1e-6)
        table = table[~itself]
        table.insert(1, "rank", table.groupby(table.index // nearest.shape[1]).cumcount() + 1)
        return table[table["rank"] <= k].reset_index(drop=True)

    def save(self, path: str | Path) -> None:
        """Write the coordinates, and all that is needed to place new items, as versioned JSON.

        Parameters
        ----------
        path : str or Path
            The file is written whole or not at all.
        """
        check_is_fitted(self)
        document = {
            "format": FORMAT,
            "version": VERSION,
            "parameters": self.get_params(),
            "penalty": self.penalty,
            "ids": self.coordinates.index,
            "id_name": self.coordinates.index.name,
            "coordinates": self.coordinates.to_numpy(),
            "placing": self._features and self._features.to_dict(self._mapping),
        }
        text = json.dumps(_plain(document), allow_nan=False)
        write_atomically(Path(path).expanduser(), text + "\n")

    @classmethod
    def load(
        cls, path: str | Path, functions: Mapping[str, Callable[[Any, Any], float]] | None = None
    ) -> Self:
        """Read what `save` wrote.

        Parameters
        ----------
        path : str or Path
        functions : mapping, optional
            By facet name, the distances that are Python functions, which JSON cannot hold.

        Returns
        -------
        Embedding
        """
        with saved_document(path, FORMAT, [VERSION]) as document:
            self, placing = cls(**document["parameters"]), document["placing"]
            ids = pd.Index(document["ids"], name=document["id_name"])
            self.coordinates = _table(np.array(document["coordinates"], float, ndmin=2), ids)
            self.penalty, self._mapping = document["penalty"], np.eye(self.coordinates.shape[1])
            self._features = placing and FacetFeatures.from_dict(placing, functions)
        return self

    def _by_id(self, ids: Any) -> pd.DataFrame:
        places = self.coordinates.reindex(ids)
        if (unknown := places.isna().any(axis=1)).any():
            raise ValueError(
                f"The item {places.index[unknown].tolist()[0]!r} has no place: no judgment names "
                "it, and no file has that name. A new item needs an embedding with facets, and "
                "its file or a table of its features."
            )
        return places

    def _places(self, items: IdsOrItems | None) -> pd.DataFrame:
        check_is_fitted(self)
        return self.coordinates.dropna() if items is None else self.place(items)

    def _from_facets(self, features: pd.DataFrame, fitted: np.ndarray) -> pd.DataFrame:
        # A file's id is its name, which is text even where the study's ids are numbers.
        namesake = self.coordinates.index.astype(str).get_indexer(features.index.astype(str))
        predicted, before = features.to_numpy() @ self._mapping, fitted[namesake] @ self._mapping
        known = (namesake >= 0) & np.isclose(predicted, before, atol=1e-4).all(axis=1)
        places = np.where(known[:, None], self.coordinates.to_numpy()[namesake], predicted)
        return _table(places, features.index)


class FacetFeatures:
    """Vectors whose inner products approximate exp(-d / 3), d being the weighted mean distance.

    This is Nyström's method. It needs only distances to some landmark items, so it serves any
    facet.

    Parameters
    ----------
    similarity : Similarity
        The facets and their weights.
    items : DataFrame
    rng : Generator
        Chooses the landmarks, if there are many items.

    Attributes
    ----------
    values : array of shape (items, columns)
        Centred, and scaled to a mean square length of 1.
    """

    def __init__(
        self, similarity: Similarity, items: pd.DataFrame, rng: np.random.Generator
    ) -> None:
        count = np.clip(LANDMARK_PAIRS // len(items), FEWEST_LANDMARKS, MOST_LANDMARKS)
        chosen = rng.permutation(len(items))[:count]
        self.similarity = Similarity(similarity.facets, similarity.weights / BANDWIDTH)
        self.landmarks = items.iloc[chosen]
        kernel = self._kernel(items).to_numpy()
        sizes, axes = np.linalg.eigh(kernel[chosen])
        # The smallest components would be shrunk away, and only cost time.
        kept = np.flatnonzero(sizes > 1e-6 * sizes.max())[-MOST_FEATURES:]
        self.centre, self.whitening = kernel.mean(axis=0), axes[:, kept] / np.sqrt(sizes[kept])
        values = (kernel - self.centre) @ self.whitening
        length = max(np.linalg.norm(values) / np.sqrt(len(values)), 1e-6)
        self.values, self.whitening = values / length, self.whitening / length

    def of(self, items: Any) -> pd.DataFrame:
        """The vectors of any items, given as for `Similarity.distances`."""
        return (self._kernel(items) - self.centre).dot(self.whitening)

    def to_dict(self, mapping: np.ndarray) -> dict[str, Any]:
        """The features times `mapping`, which are far fewer numbers than the features."""
        landmarks = self.similarity.read(self.landmarks)
        is_vector = landmarks.map(lambda cell: isinstance(cell, np.ndarray)).any()
        return {
            "similarity": self.similarity.to_dict(),
            "landmark_ids": landmarks.index,
            "landmarks": dict(landmarks.items()),
            "vectors": landmarks.columns[is_vector.to_numpy(bool)],
            "centre": self.centre,
            "whitening": self.whitening @ mapping,
            "values": self.values @ mapping,
        }

    @classmethod
    def from_dict(cls, document: dict[str, Any], functions: Any) -> Self:
        self = cls.__new__(cls)
        self.similarity = Similarity.from_dict(document["similarity"], functions)
        self.landmarks = pd.DataFrame(document["landmarks"], document["landmark_ids"])
        for name in document["vectors"]:
            self.landmarks[name] = self.landmarks[name].map(np.array, na_action="ignore")
        for name in ("centre", "whitening", "values"):
            setattr(self, name, np.array(document[name], float))
        return self

    def _kernel(self, items: Items) -> pd.DataFrame:
        distances = self.similarity.distances(items, self.landmarks)
        return np.exp(-distances / len(self.similarity.facets))


def _facet_weights(study: Study) -> Similarity:
    """Equal weights if the facets explain nothing, which `Similarity.fit` would refuse."""
    with warnings.catch_warnings(action="ignore", category=NothingLearned):
        return Similarity(study.facets, study.trials().fit(Logistic()).weights_)


def _is_path(item: Any) -> bool:
    return isinstance(item, Path) or (isinstance(item, str) and Path(item).expanduser().exists())


def _plain(value: Any) -> Any:
    """The value in JSON's own types. What is unknown becomes null, and a date becomes text."""
    if isinstance(value, dict):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, np.ndarray | np.generic) and not np.any(pd.isna(value)):
        return value.tolist()
    if is_list_like(value):
        return [_plain(part) for part in value]
    if isinstance(value, pd.Timestamp):
        return value.isoformat()
    return None if pd.isna(value) else value


def _table(coordinates: np.ndarray, ids: pd.Index) -> pd.DataFrame:
    columns = [f"dimension {k + 1}" for k in range(coordinates.shape[1])]
    return pd.DataFrame(coordinates, ids, columns)
