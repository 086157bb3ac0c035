"""Facets with weights: the distance that a study has taught, ready for new items (lesson 17)."""

import copy
import json
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import infer_dtype, is_numeric_dtype
from tqdm import tqdm

from simadapt.analysis.adaptation import weights_after_moves
from simadapt.checks import require_whole, some_of, warn
from simadapt.files import write_atomically
from simadapt.learners.base import NothingLearned
from simadapt.learners.measures import predicted
from simadapt.learners.names import as_learner
from simadapt.reading.columns import LARGEST, as_labels
from simadapt.reading.items import items_table, read_items_file, with_ids, without_codes
from simadapt.reading.media import SUFFIXES, TEXTS, media_in, read_media
from simadapt.reading.settings import Dialect
from simadapt.reading.tables import Table, fold, read_bytes
from simadapt.studies.extracted import extracted_columns, inputs_of, read_text
from simadapt.studies.facets import Candidates, CrossDistances, DistanceMatrix, Facet, Origin
from simadapt.studies.items import read_columns
from simadapt.studies.study import Study, training_data

FORMAT, VERSION = "simadapt.Similarity", 1
WITH_EXTRACTORS = 2  # a version that older releases refuse: they would skip the standardising
BLOCK_PAIRS = 50_000  # distances computed at once: few enough to stay in the processor's cache
WIDE_ROWS = 16  # the fewest rows in a block, if a facet has more columns than this
PATIENCE = 2  # seconds before a terminal shows progress
MAX_PAIRS = 200_000_000  # in one table of distances: 1.6 GB
NUMERIC = ("absolute", "euclidean", "cosine")
IMMUTABLE = ("string", "boolean", "integer", "floating", "mixed-integer-float", "empty")
SCALES = ("mean", "largest", "scale")

Items: TypeAlias = pd.DataFrame | np.ndarray | str | Path | Sequence[str | Path]
IdsOrItems: TypeAlias = Items | int | Sequence[int] | pd.Index
Term: TypeAlias = tuple[CrossDistances, float]  # a facet's distances, and its weight


class Similarity:
    """The distance d(a, b) = Σ w_f δ_f(a, b).

    Each facet keeps the scale that it had in its study, so a distance does not depend on which
    other items are asked about. Items are given as a data frame or a file like items.csv, which is
    read with the `decimal`, `encoding` and `missing` of the study's facets.toml. If facets were
    extracted (docs/features.md), an item may also be a picture, sound or .txt file, and several a
    list or a folder of such files.

    Parameters
    ----------
    facets : sequence of Facet
        Normalised, as in `Study.facets`.
    weights : array of shape (facets,), or a Series indexed by the facets' names
        One for each facet.
    items : DataFrame, optional
        The study's items, which `neighbours` then knows by id. `fit` gives them; `save` does not
        store them.

    Attributes
    ----------
    facets : tuple of Facet
    weights : Series
        Indexed by the facets' names.

    Examples
    --------
    >>> similarity = Similarity([Facet("size", "size"), Facet("kind", "kind", "match")], [2, 1])
    >>> items = pd.DataFrame({"size": [1, 4], "kind": ["fern", "palm"]}, index=["a", "b"])
    >>> float(similarity.distances(items).loc["a", "b"])
    7.0
    """

    items: pd.DataFrame | None = None
    _last: tuple[pd.DataFrame, Candidates] | None = None

    def __init__(
        self,
        facets: Sequence[Facet],
        weights: ArrayLike | pd.Series,
        items: pd.DataFrame | None = None,
    ) -> None:
        self.facets, self.items = tuple(facets), items
        names = pd.Index([facet.name for facet in self.facets], name="facet")
        if isinstance(weights, pd.Series):
            weights = weights.reindex(names)
        values = np.array(weights, dtype=float)
        if not len(names) or values.shape != names.shape or not np.isfinite(values).all():
            raise ValueError(f"weights must be a finite number for each of {len(names)} facets.")
        self.weights = pd.Series(values, names, name="weight")

    def __repr__(self) -> str:
        count, is_even = len(self.facets), np.allclose(self.weights, self.weights.max(), atol=0)
        lead = "equal weights" if is_even and count > 1 else f"led by {self.weights.idxmax()!r}"
        return f"<Similarity: {count} facet{'s' * (count > 1)}, {lead}>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_last"}

    @classmethod
    def fit(cls, study: Study, learner: Any = None, **params: Any) -> Self:
        """Learn the weights from all of a study's judgments.

        Parameters
        ----------
        study : Study
        learner : str or estimator, optional
            A name that `make_learner` knows, or an estimator (docs/extending.md). By default
            "logistic". Moves and other corrections would mislead that learner, so for those the
            default stays near equal weights instead (docs/collection.md).
        **params
            The learner's parameters.

        Returns
        -------
        Similarity
            If the weights would satisfy none of the judgments, a ValueError says so.

        Examples
        --------
        >>> items = pd.DataFrame({"size": [1, 2, 8, 9], "price": [5, 1, 4, 2]})
        >>> study = Study(items, [[0, 1, 2], [1, 0, 3], [2, 3, 0], [3, 2, 1]])
        >>> Similarity.fit(study)
        <Similarity: 2 facets, led by 'size'>
        """
        study.require_facets()
        if learner is None and not params and (weights := weights_after_moves(study)) is not None:
            return cls(study.facets, weights, study.items)
        model = as_learner("logistic" if learner is None else learner, **params)
        try:
            with warnings.catch_warnings(action="error", category=NothingLearned):
                weights = training_data(model, study).fit(model).weights_
        except NothingLearned as cause:
            raise ValueError(
                f"Nothing can be learned from {study.name}: the fitted weights satisfy none of its "
                "judgments. Check that closer and farther are not swapped, or add other facets."
            ) from cause
        return cls(study.facets, weights, study.items)

    def score(self, study: Study) -> float:
        """The share of a study's votes that these distances predict.

        Every vote counts, opposite ones too. An odd one out is predicted if the other two items
        are the closest pair. A tie is wrong. For an honest figure, use other judgments than those
        of the fit.

        Parameters
        ----------
        study : Study
            Its items need the columns that the facets read. Its own facets are not used.

        Returns
        -------
        float
            From 0 to 1.

        Examples
        --------
        >>> study = Study(pd.DataFrame({"size": [1, 2, 8]}), [[0, 1, 2]] * 3 + [[0, 2, 1]])
        >>> Similarity(study.facets, [1.0]).score(study)
        0.75
        """
        # A column that another version of its extractor made is extracted again, or refused.
        made = {f.columns[0]: f.origin.version for f in self.facets if f.origin}
        theirs = {f.columns[0]: f.origin.version for f in study.facets if f.origin}
        items = study.items.drop(columns=[c for c in made if theirs.get(c, made[c]) != made[c]])
        measured = copy.copy(study)
        measured.items, measured.facets = self.read(items, study.media), self.facets
        answers = measured.trials().comparisons()
        answers.require_some()
        right = predicted(answers.X, self.weights.to_numpy())
        return float(np.average(right, weights=answers.votes))

    def distances(self, items: Items, others: Items | None = None) -> pd.DataFrame:
        """A table of distances from each item to each of `others`, or to each other.

        Parameters
        ----------
        items, others : DataFrame, array or path
            With the columns that the facets read.

        Returns
        -------
        DataFrame
            A row for each of `items` and a column for each of `others`, labelled by id.

        Examples
        --------
        >>> similarity = Similarity([Facet("size", "size")], [2.0])
        >>> items = pd.DataFrame({"size": [1, 2, 8]}, index=["a", "b", "c"])
        >>> similarity.distances(items[:1], items)
             a    b     c
        a  0.0  2.0  14.0
        """
        left = self.read(items)
        right = Candidates(left, self.facets) if others is None else self._candidates(others)
        columns = right.items.index
        if len(left) * len(columns) > MAX_PAIRS:
            raise ValueError(
                f"{len(left):,} x {len(columns):,} distances are more than the limit of "
                f"{MAX_PAIRS:,}. Ask for fewer at a time, or use `neighbours`."
            )
        values = np.empty((len(left), len(columns)))
        terms = self._terms(left, right)
        for rows, block in _blocks(terms, np.arange(len(left)), len(columns)):
            values[rows] = block
        if others is None:
            np.fill_diagonal(values, 0)
        return pd.DataFrame(values, left.index, columns, copy=False)

    def neighbours(
        self, items: IdsOrItems, among: IdsOrItems | None = None, k: int = 5
    ) -> pd.DataFrame:
        """Each item's k nearest of `among`, or of the other items.

        Parameters
        ----------
        items : id, list of ids, DataFrame, array or path
            An id is looked up in `among`, or else in the study of the fit, and that item is left
            out of its own neighbours. A table needs the columns that the facets read.
        among : list of ids, DataFrame, array or path, optional
            By default, the study's items if `items` are ids, and otherwise `items` themselves.
            A data frame is kept ready, so that further queries are quick until it is edited.
        k : int
            With fewer than k candidates, all are given.

        Returns
        -------
        DataFrame
            id, rank, neighbour and distance. Ties keep the candidates' order. An item with no
            known value in any weighted facet is left out, with a warning.

        Examples
        --------
        >>> similarity = Similarity([Facet("size", "size")], [2.0])
        >>> items = pd.DataFrame({"size": [1, 2, 8]}, index=["a", "b", "c"])
        >>> similarity.neighbours(items, k=1)
          id  rank neighbour  distance
        0  a     1         b       2.0
        1  b     1         a       2.0
        2  c     1         b      12.0
        >>> similarity.neighbours("c", among=items).neighbour.tolist()
        ['b', 'a']
        """
        require_whole("k", k)
        left, right, itself = self._query(items, among)
        candidates, terms = right.items.index, self._terms(left, right)
        k = min(k, len(candidates))
        asked = np.flatnonzero(_describable(terms, left.index))
        nearest, distances = np.empty((len(asked), k), dtype=int), np.empty((len(asked), k))
        blocks = _blocks(terms, asked, len(candidates))
        lines = (pair for rows, block in blocks for pair in zip(rows, block, strict=True))
        for done, (row, line) in enumerate(lines):
            if itself[row] >= 0:
                line[itself[row]] = np.inf  # nothing is its own neighbour
            nearest[done] = _smallest(line, k)
            distances[done] = line[nearest[done]]
        table = {
            "id": left.index[asked].repeat(k),
            "rank": np.tile(np.arange(1, k + 1), len(asked)),
            "neighbour": candidates[nearest.ravel()],
            "distance": distances.ravel(),
        }
        return pd.DataFrame(table)[np.isfinite(distances.ravel())].reset_index(drop=True)

    def save(self, path: str | Path) -> None:
        """Write versioned JSON. A distance that is a Python function is left out: see `load`.

        Parameters
        ----------
        path : str or Path
            The file is written whole or not at all.

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as folder:
        ...     path = Path(folder, "size.json")
        ...     Similarity([Facet("size", "size")], [1.0]).save(path)
        ...     json.loads(path.read_bytes())["format"]
        'simadapt.Similarity'
        """
        text = json.dumps(self.to_dict(), allow_nan=False)
        write_atomically(Path(path).expanduser(), text + "\n")

    def to_dict(self) -> dict[str, Any]:
        """The document that `save` writes, and `from_dict` reads."""
        facets = [_to_json(*pair) for pair in zip(self.facets, self.weights, strict=True)]
        version = WITH_EXTRACTORS if any(facet.origin for facet in self.facets) else VERSION
        dialect = self._dialect._asdict()
        return {"format": FORMAT, "version": version, "facets": facets, "dialect": dialect}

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
        Similarity

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as folder:
        ...     Similarity([Facet("size", "size")], [1.0]).save(f"{folder}/size.json")
        ...     Similarity.load(f"{folder}/size.json")
        <Similarity: 1 facet, led by 'size'>
        """
        with saved_document(path, FORMAT, (VERSION, WITH_EXTRACTORS)) as document:
            return cls.from_dict(document, functions)

    @classmethod
    def from_dict(
        cls, document: Mapping[str, Any], functions: Mapping[str, Any] | None = None
    ) -> Self:
        """The Similarity of a document that `to_dict` gave. `functions` is as for `load`."""
        dialect, entries = Dialect.of(document.get("dialect", {})), document["facets"]
        facets = [replace(_from_json(one, functions or {}), dialect=dialect) for one in entries]
        return cls(facets, [entry["weight"] for entry in entries])

    @property
    def _dialect(self) -> Dialect:
        return next((f.dialect for f in self.facets if any(f.dialect)), Dialect())

    def _query(
        self, items: IdsOrItems, among: IdsOrItems | None
    ) -> tuple[pd.DataFrame, Candidates, np.ndarray]:
        """The items, the candidates, and each item's own position among those, or -1."""
        ids = _as_ids(items)
        if among is None and _rows(ids, self.items) is None:
            left = self._read_unknown(items, ids)
            return left, Candidates(left, self.facets), np.arange(len(left))
        chosen = self.items if among is None else _rows(_as_ids(among), self.items)
        right = self._candidates(among if chosen is None else chosen)
        if (known := _rows(ids, right.items, self.items)) is not None:
            return self.read(known), right, right.items.index.get_indexer(known.index)
        left = self._read_unknown(items, ids)
        return left, right, np.full(len(left), -1)

    def _read_unknown(self, items: Any, ids: list[Any]) -> pd.DataFrame:
        """Read what is not a list of known ids, unless it can only be meant as one."""
        known = () if self.items is None else self.items.index
        paths = {one: Path(str(one)).expanduser() for one in ids if one not in known}
        if unknown := [one for one, path in paths.items() if not (path.exists() or path.suffix)]:
            hint = "" if len(known) else " A saved Similarity finds ids only in `among`."
            raise ValueError(f"{unknown[0]!r} is neither an item's id nor a file.{hint}")
        return self.read(items)

    def _candidates(self, others: Any) -> Candidates:
        # Nothing is kept that rests on files, which can change unseen.
        if not isinstance(others, pd.DataFrame) or self._to_extract(others):
            return Candidates(self.read(others), self.facets)
        names = {"id", *(fold(name) for facet in self.facets for name in facet.columns)}
        used = others.drop(columns=[h for h in others.columns if fold(str(h)) not in names])
        # A list in a cell can change, and its copy with it.
        objects = used.loc[:, (used.dtypes == "object").to_numpy()]
        comparable = all(infer_dtype(column) in IMMUTABLE for _, column in objects.items())
        last = self._last
        if not (last and comparable and last[1].facets is self.facets and last[0].equals(used)):
            last = self._last = used.copy(), Candidates(self.read(used.copy()), self.facets)
        return last[1]

    def _to_extract(self, items: pd.DataFrame) -> list[Facet]:
        return [f for f in self.facets if f.origin and f.columns[0] not in items.columns]

    def read(self, items: Items, media: pd.DataFrame | None = None) -> pd.DataFrame:
        """The columns that the facets use, read or extracted as in the study.

        Parameters
        ----------
        items : DataFrame, array or path
            A table; or a picture, sound or text, a list of them, or their folder.
        media : DataFrame, optional
            Each item's files, as in `Study.media`, if the table does not name them.

        Returns
        -------
        DataFrame
            A row for each item. Reading it again changes nothing.
        """
        stored = [facet for facet in self.facets if not isinstance(facet.distance, DistanceMatrix)]
        used = list(dict.fromkeys(name for facet in stored for name in facet.columns))
        folder = None
        if any(facet.origin for facet in self.facets) and (files := _files_in(items)):
            table, media = _bare_files(files, [f for f in stored if not f.origin])
        elif isinstance(items, str | Path):
            path = Path(items).expanduser()
            table, folder = read_items_file(path, **self._dialect._asdict()), path.parent
        else:
            table = with_ids(items_table(items), or_first_column=False)  # type: ignore[arg-type]
            table = without_codes(table, self._dialect)
        if absent := self._to_extract(table.cells):
            media = read_media(table, folder)[0] if media is None else media
            unweighted = {f.columns[0] for f in absent if not self.weights[f.name]}
            columns = extracted_columns(absent, inputs_of(table.cells, media, folder), unweighted)
            table = replace(table, cells=pd.concat([table.cells, columns], axis=1))
        if spellings := {table.column(name): name for name in used if name not in table.cells}:
            table = table.renamed(spellings)
        # Reading a column costs as much as comparing 100,000 values, so plain numbers skip it.
        floats = table.cells.select_dtypes(np.float64)
        plain = set(floats.columns[~(np.abs(floats.to_numpy()) > LARGEST).any(axis=0)])
        unread = [f for f in stored if f.distance not in NUMERIC or not plain >= set(f.columns)]
        names = {name for facet in unread for name in facet.columns}
        read = read_columns(replace(table, cells=table.cells.filter(names)), unread)
        # One table may hold 3 or True where the other holds "3" or "TRUE".
        other_uses = {
            name for facet in stored if facet.distance != "match" for name in facet.columns
        }
        labels = [n for n in read if n not in other_uses and is_numeric_dtype(read[n])]
        read = read.assign(**{name: as_labels(read[name]) for name in labels})
        return pd.concat([floats[[name for name in used if name not in names]], read], axis=1)

    def _terms(self, left: pd.DataFrame, right: Candidates) -> list[Term]:
        """The facets that count, or all if none does, from `left` to the candidates."""
        weights = self.weights.to_numpy()
        counted = np.flatnonzero(weights).tolist() if weights.any() else range(len(weights))
        terms = [(right.term(f), weights[f]) for f in counted]
        return terms if left is right.items else [(t.from_items(left), w) for t, w in terms]


@contextmanager
def saved_document(path: str | Path, format: str, versions: Sequence[int]) -> Iterator[Any]:
    """A model's JSON, such as "simadapt.Similarity". A fault in the block names the file."""
    data = read_bytes(path := Path(path).expanduser())
    try:
        document = json.loads(data)
        if document["format"] != format:
            raise ValueError(f"its format is {document['format']!r}.")
        if document["version"] not in versions:
            known = " and ".join(map(str, versions))
            raise ValueError(f"it has version {document['version']!r}; this reads {known}.")
        yield document
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        cause = f"it lacks {error}." if isinstance(error, KeyError) else error
        name = format.removeprefix("simadapt.")
        article = "an" if name[0] in "AEIOU" else "a"
        raise ValueError(f"{path.name} cannot be loaded as {article} {name}: {cause}") from None


def _as_ids(items: Any) -> list[Any]:
    """What could be one id or several, as a list. A table or a Path gives none."""
    is_several = isinstance(items, list | tuple | pd.Index) or np.ndim(items) == 1
    ids = list(items) if is_several else [items]
    return ids if all(isinstance(one, str | int | np.integer) for one in ids) else []


def _rows(ids: list[Any], *tables: pd.DataFrame | None) -> pd.DataFrame | None:
    """The rows of these ids, from the first table that has them all."""
    whole = (t for t in tables if ids and t is not None and all(one in t.index for one in ids))
    return next((table.loc[list(dict.fromkeys(ids))] for table in whole), None)


def _files_in(items: Items) -> list[Path]:
    """The pictures, sounds or texts that are given one by one or as a folder."""
    if isinstance(items, list | tuple):
        return [Path(one).expanduser() for one in items]
    if not isinstance(items, str | Path):
        return []
    if not (path := Path(items).expanduser()).is_dir():
        is_table = fold(path.stem) == "items"
        return [path] if _kind(path) and not is_table else []
    names = media_in(path, kinds=(*SUFFIXES, "text")).to_numpy().ravel()
    if not (files := [path / name for name in names if name]):
        raise ValueError(f"The folder {str(path)!r} has no pictures, sounds or texts.")
    return files


def _kind(path: Path) -> str | None:
    kinds = SUFFIXES | {"text": TEXTS}
    return next((kind for kind in kinds if path.suffix.lower() in kinds[kind]), None)


def _bare_files(files: list[Path], others: list[Facet]) -> tuple[Table, pd.DataFrame]:
    """An item for each name of a file, and its media. The columns of `others` are unknown."""
    found: dict[str, dict[str, Path]] = {}
    for path in files:
        if not path.is_file() or not (kind := _kind(path)):
            raise ValueError(f"There is no picture, sound or text {str(path)!r}.")
        if (other := found.setdefault(kind, {}).setdefault(path.stem, path)) != path:
            raise ValueError(f"{other} and {path} would be one item. Rename one.")
    ids = pd.Index(list(dict.fromkeys(path.stem for path in files)), name="id")
    unknown = list(dict.fromkeys(name for facet in others for name in facet.columns))
    cells = pd.DataFrame(np.nan, ids, unknown)
    if texts := found.pop("text", {}):
        cells["text"] = [read_text(texts.get(item)) for item in ids]
    return Table(cells, "the files", ids), pd.DataFrame(found, ids)


def _describable(terms: list[Term], ids: pd.Index) -> np.ndarray:
    """Which items have a known value that counts. The others are equally far from all."""
    known = np.asarray(np.any([term.known for term, _ in terms], axis=0))
    if not known.all():
        names = some_of(ids[~known].tolist())
        warn(f"No neighbours are given for {names}: no facet with a weight is known for them.")
    return known


def _blocks(
    terms: list[Term], asked: np.ndarray, targets: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The `asked` rows, a few at a time, with their distances to all the targets."""
    # An embedding does not fit in the cache, so each pass over it serves several rows.
    wide = any(term.values.shape[1] > WIDE_ROWS for term, _ in terms)
    size = max(WIDE_ROWS if wide else 1, BLOCK_PAIRS // targets)
    # disable=None: on a terminal only
    with tqdm(total=len(asked), unit="item", delay=PATIENCE, disable=None, leave=False) as bar:
        for first in range(0, len(asked), size):
            rows = asked[first : first + size]
            total = np.zeros((len(rows), targets))
            for term, weight in terms:
                total += term.weighted(rows, weight)
            yield rows, total
            bar.update(len(rows))


def _smallest(values: np.ndarray, k: int) -> np.ndarray:
    """The positions of the k smallest values, in order, without sorting all of them."""
    within = np.flatnonzero(values <= np.partition(values, k - 1)[k - 1])
    return within[np.argsort(values[within], kind="stable")[:k]]


def _to_json(facet: Facet, weight: float) -> dict[str, Any]:
    distance: Any = facet.distance if isinstance(facet.distance, str) else None
    if isinstance(matrix := facet.distance, DistanceMatrix):
        # JSON has no NaN or infinity, so those go as text.
        rows = [[v if np.isfinite(v) else str(v) for v in row] for row in matrix.values.tolist()]
        distance = {"ids": matrix.ids.tolist(), "values": rows}
    entry = {"name": facet.name, "weight": weight, "columns": facet.columns, "distance": distance}
    if facet.description:
        entry["description"] = facet.description
    if facet.origin:
        entry["origin"] = asdict(facet.origin)
    return entry | {key: getattr(facet, key) for key in SCALES}


def _from_json(entry: dict[str, Any], functions: Mapping[str, Any]) -> Facet:
    name, distance = entry["name"], entry["distance"]
    if distance is None:
        if name not in functions:
            raise ValueError(f"facet {name!r} used a function. Pass functions={{{name!r}: ...}}.")
        distance = functions[name]
    elif isinstance(distance, dict):
        ids, values = distance["ids"], np.array(distance["values"], dtype=float)
        distance = pd.DataFrame(values, index=ids, columns=ids)
    scales: dict[str, Any] = {key: float(entry[key]) for key in SCALES}
    if not all(0 <= value < np.inf for value in scales.values()) or not scales["scale"]:
        raise ValueError(f"facet {name!r} has the impossible scales {scales}.")
    origin = Origin(**entry["origin"]) if "origin" in entry else None
    description = entry.get("description", "")
    return Facet(name, entry["columns"], distance, **scales, description=description, origin=origin)
