"""A collection whose distance follows its owner's taste (notebook 11, docs/collection.md)."""

import json
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock
from scipy.linalg import orthogonal_procrustes
from sklearn.manifold import TSNE

from simadapt.analysis.adaptation import TINY, Action, Coordinates, Placements, Taste, in_force
from simadapt.analysis.similarity import Similarity, saved_document
from simadapt.checks import require_whole, some_of, warn
from simadapt.files import require_writable, write_atomically
from simadapt.reading.decoding import Unreadable, sound_tags
from simadapt.reading.media import media_in
from simadapt.reading.tables import tidy
from simadapt.studies.converters import move_groups, ranking_places
from simadapt.studies.extracted import read_text, with_features
from simadapt.studies.facets import CrossDistances
from simadapt.studies.loading import find_folder
from simadapt.studies.study import Study

FORMAT, VERSION, STATE = "simadapt.Collection", 1, "simadapt-actions.json"
# Music comes with covers and lyrics, and photographs with notes: the kind that leads by this
# weighted count is the collection.
KINDS = {"sound": 6, "picture": 2, "text": 1}
LARGEST_TABLE = 10_000  # items in a square table of distances: 0.8 GB
LAID_OUT = 300  # items that t-SNE places, and as many that were touched; the others follow them
LONGEST_STEP = 0.2  # the items' mean shift on the map for one action, in standard deviations


class Collection:
    """Sounds, pictures or texts, with a distance that adapts to what you do with them.

    An item that you move or tag stays where you put it. Between all other items, the distance
    changes only as far as your actions support. An action that contradicts an earlier one
    overrules it, with a warning.

    Parameters
    ----------
    source : str, Path or Study
        A folder, with its subfolders. An item's id is its path below the folder, with forward
        slashes and no suffix. Or a study, whose facets are used as they are.
    features : str or sequence of str
        For a folder: "named" descriptors, or pretrained models (docs/features.md).
    state : str or Path, optional
        The file that keeps the actions. By default, simadapt-actions.json in the folder; a study's
        actions are then kept in memory.

    Attributes
    ----------
    ids : Index
    study : Study
        The items, their facets and their files.

    Examples
    --------
    >>> items = pd.DataFrame({"size": [1, 2, 4, 9]}, index=["ant", "bee", "cat", "cow"])
    >>> collection = Collection(Study(items, None))
    >>> collection.like("cat", k=1).neighbour.tolist()
    ['bee']
    >>> collection.move("cat", old_group=["ant", "bee"], new_group=["cow"])
    >>> collection.like("cat", k=1).neighbour.tolist()
    ['cow']
    """

    def __init__(
        self,
        source: str | Path | Study,
        *,
        features: str | Sequence[str] = ("named",),
        state: str | Path | None = None,
    ) -> None:
        self._folder = None
        if not isinstance(source, Study):
            self._folder = find_folder(source).resolve()
            state = state or self._folder / STATE
        self.state = Path(state).expanduser().resolve() if state else None
        self._log = self._read_log() if state else []  # a damaged file is refused at once
        self.study = source if isinstance(source, Study) else _open(find_folder(source), features)
        self.study.require_facets()
        self.ids = self.study.items.index
        self._positions = {str(item): k for k, item in enumerate(self.ids)}
        self._terms = [CrossDistances(facet, self.study.items) for facet in self.study.facets]
        self._coordinates = Coordinates(self._terms, len(self.ids))
        self._measured: dict[tuple[int, ...], tuple[np.ndarray, float]] = {}
        self._layouts: list[tuple[list[Action], np.ndarray]] = []
        self._adapt(self._log)

    def __repr__(self) -> str:
        size = f"{len(self.ids):,} items, {len(self.actions):,} actions"
        return f"<Collection {self.study.name!r}: {size}>"

    @property
    def actions(self) -> list[dict[str, Any]]:
        """Every action that has not been undone, oldest first, as the state file has it."""
        self._refresh()
        return list(self._log)

    @property
    def tags(self) -> pd.Series:
        """The tags in force, by id."""
        self._refresh()
        tags = {self.ids[one.item]: one.label for one in self._actions if one.kind == "tag"}
        return pd.Series(tags, dtype=object, name="tag")

    @property
    def weights(self) -> pd.Series:
        """The facets' weights, by name. They start at 1, and their mean stays 1."""
        self._refresh()
        return pd.Series(self._taste.weights, self.study.facet_names, name="weight")

    def like(self, item: Hashable, k: int = 5) -> pd.DataFrame:
        """The k items that are most like this one.

        Parameters
        ----------
        item : id, or the path of a file inside or outside the collection
        k : int

        Returns
        -------
        DataFrame
            id, rank, neighbour and distance; and the neighbour's artist and title, if known.
        """
        require_whole("k", k)
        self._refresh()
        position = self._position_of(item)
        if position is None:
            item, distances = Path(str(item)).stem, self._from_file(item)
        else:
            item, distances = self.ids[position], self._rows([position])[0]
        order = np.argsort(distances, kind="stable")[: k + 1]
        nearest = order[order != position][:k]
        ranks = np.arange(1, len(nearest) + 1)
        table = pd.DataFrame({"id": item, "rank": ranks, "neighbour": self.ids[nearest]})
        names = {n: self.study.items[n] for n in ("artist", "title") if n in self.study.items}
        shown = {name: column.iloc[nearest].to_numpy() for name, column in names.items()}
        return table.assign(distance=distances[nearest], **shown)

    def move(
        self, item: Hashable, old_group: Iterable[Hashable], new_group: Iterable[Hashable]
    ) -> None:
        """Take an item from among the ids of `old_group`, and put it with those of `new_group`."""
        old, new = map(self._names, move_groups(item, old_group, new_group))
        self._act("move", item, {"from": old, "to": new})

    def rank(self, anchor: Hashable, ranking: Iterable[Any]) -> None:
        """Order some ids from most to least like the anchor. A list or set among them is a tie."""
        places = [self._names(place) for place in ranking_places(anchor, ranking)]
        self._act("rank", anchor, {"ranking": places})

    def tag(self, item: Hashable, label: Hashable) -> None:
        """Put an item with all those that have this label. It replaces the item's earlier tag."""
        if not pd.api.types.is_scalar(label) or pd.isna(label) or not str(label).strip():
            raise ValueError(f"A label must be a word or a number; got {label!r}.")
        self._act("tag", item, {"label": tidy(str(label)).strip()})

    def undo(self) -> None:
        """Take back the last action, even one of an earlier visit. What it overruled returns."""
        with self._changing() as log:
            if not log:
                raise ValueError("There is no action to undo.")
            log.pop()

    def distances(self, ids: Iterable[Hashable] | None = None) -> pd.DataFrame:
        """A square table of the distances between these ids, or between all."""
        self._refresh()
        positions = [self._positions[n] for n in self._names(self.ids if ids is None else ids)]
        if len(positions) > LARGEST_TABLE:
            raise ValueError(f"A table holds {LARGEST_TABLE:,} items at most. Pass fewer ids.")
        table = np.empty((len(positions), len(positions)))
        for start in range(0, len(positions), 100):
            table[start : start + 100] = self._rows(positions[start : start + 100])[:, positions]
        return pd.DataFrame(table, self.ids[positions], self.ids[positions], copy=False)

    def map(self) -> pd.DataFrame:
        """Each id's x and y on a map that keeps neighbours together (t-SNE).

        Each map grows out of the one before, so it neither flips nor jumps, and `undo` brings the
        earlier map back. The distances between far-apart groups mean little.
        """
        self._refresh()
        known = (layout for actions, layout in self._layouts if actions == self._actions)
        if (layout := next(known, None)) is None:
            actions, before = self._layouts[-1] if self._layouts else ([], None)
            changed = [one for one in actions if one not in self._actions]
            changed += [one for one in self._actions if one not in actions]
            layout = self._lay_out(before, [one.item for one in changed])
        self._layouts = [*self._layouts[-50:], (self._actions, layout)]
        return pd.DataFrame(layout / (layout.std() or 1), self.ids, ["x", "y"])

    def _lay_out(self, before: np.ndarray | None, acted: list[int]) -> np.ndarray:
        touched = [k for one in self._actions for k in (*(one.tiers or [[]])[0][:5], one.item)]
        sample = np.random.default_rng(0).permutation(len(self.ids))[:LAID_OUT]
        sample = np.union1d(sample, np.array(touched[-LAID_OUT:], dtype=int))
        rows = self._rows(sample.tolist())
        start: dict[str, Any] = {"init": "random", "early_exaggeration": 4, "max_iter": 1000}
        if before is not None:
            points = before[sample]
            for k in np.flatnonzero(np.isin(sample, acted)):  # else it may be stuck on its way
                points[k] = 0.99 * points[np.argsort(rows[k, sample])[1]] + 0.01 * points[k]
            start = {"init": points, "early_exaggeration": 1, "max_iter": 300}
        points = TSNE(
            perplexity=min(12, len(sample) / 3 + 1 / 3),
            learning_rate=len(sample) / 8,
            metric="precomputed",
            method="exact",
            random_state=0,
            **start,
        ).fit_transform(rows[:, sample])
        nearest = np.argsort(rows, axis=0)[:3]
        pull = (np.take_along_axis(rows, nearest, axis=0) + TINY) ** -4.0
        layout = np.einsum("ki,kid->id", pull / pull.sum(axis=0), points[nearest])
        layout[sample] = points
        layout -= layout.mean(axis=0)
        return np.asarray(layout if before is None else _towards(before, layout, acted))

    def _rows(self, positions: list[int]) -> np.ndarray:
        """The distances from these items to all."""
        taste, asked = self._taste, np.array(positions)
        rows = taste.strength * (1 - taste.probabilities[asked] @ taste.probabilities.T)
        for term, weight in zip(self._terms, taste.weights, strict=True):
            rows += term.weighted(asked, weight)
        np.maximum(rows, TINY, out=rows)
        for position, row in zip(positions, rows, strict=True):
            self._placements.apply(position, row)
        return np.asarray(rows)

    def _from_file(self, item: Hashable) -> np.ndarray:
        path = Path(str(item)).expanduser()
        if not path.is_file() or not any(facet.origin for facet in self.study.facets):
            raise ValueError(f"{item!r} is neither an id of the collection nor a file to compare.")
        values = Similarity(self.study.facets, self._taste.weights).read([path])
        if values.isna().all(axis=None):
            raise ValueError(f"{path.name} has none of this collection's features.")
        facets = np.vstack([t.from_items(values).weighted(np.array([0]), 1.0) for t in self._terms])
        groups = self._taste.classify(self._coordinates.place(facets)[None])[0]
        apart = 1 - self._taste.probabilities @ groups
        return np.asarray(self._taste.weights @ facets + self._taste.strength * apart)

    def _position_of(self, item: Hashable) -> int | None:
        """The position of an id, or of one of the folder's own files."""
        position = self._positions.get(str(item), self._positions.get(tidy(str(item))))
        if position is None and self._folder:
            given = Path(str(item)).expanduser()
            path = given if given.is_file() else self._folder / given
            with suppress(ValueError):  # it is outside the folder
                below = (path.parent.resolve() / path.stem).relative_to(self._folder)
                return self._positions.get(tidy(below.as_posix())) if path.is_file() else None
        return position

    def _names(self, ids: Iterable[Hashable]) -> list[str]:
        """The ids as the state file writes them."""
        if isinstance(ids, str):
            raise ValueError(f"Give a list of ids; got {ids!r}.")
        names = [str(item) for item in ids]
        if unknown := [name for name in names if name not in self._positions]:
            raise ValueError(f"The collection has no item {some_of(unknown)}.")
        return names

    def _act(self, kind: str, item: Hashable, details: dict[str, Any]) -> None:
        [name] = self._names([item])
        with self._changing() as log:
            number = max((entry["number"] for entry in log), default=0) + 1
            entry = {"number": number, "action": kind, "item": name, **details}
            kept = {one.number for one in in_force([*self._actions, *self._resolved([entry])])}
            lost = {one.number for one in self._actions} - kept
            overruled = [one for one in log if one["number"] in lost]
            log.append(entry | ({"overrules": sorted(lost)} if lost else {}))
        # The same tag twice is no contradiction.
        if overruled := [one for one in overruled if one | {"number": number} != entry]:
            said = f"contradicts {' and '.join(map(describe, overruled))}"
            warn(f"Your action, {describe(entry)}, {said}. The new action holds until you undo it.")

    @contextmanager
    def _changing(self) -> Iterator[list[dict[str, Any]]]:
        """The latest actions, to edit. Other open copies wait until the edit is saved."""
        lock: Any = nullcontext()
        if self.state:
            try:
                require_writable(self.state)
            except ValueError as error:
                raise ValueError(f"{error} Give `state` another place.") from None
            lock = FileLock(self.state.with_name(f".{self.state.name}.lock"), timeout=60)
        with lock:
            self._refresh()
            yield (log := list(self._log))
            if self.state:
                lines = ",\n".join(json.dumps(entry, ensure_ascii=False) for entry in log)
                text = f'{{"format": "{FORMAT}", "version": {VERSION}, "actions": [\n{lines}\n]}}\n'
                write_atomically(self.state, text.encode(errors="backslashreplace"))
        self._adapt(log)

    def _read_log(self) -> list[dict[str, Any]]:
        if not self.state or not self.state.exists():
            return []
        with saved_document(self.state, FORMAT, [VERSION]) as document:
            for entry in document["actions"]:  # a damaged entry fails here, and nothing is written
                _tiers(entry), entry["number"] + 0, entry["item"] + ""
            return list(document["actions"])

    def _refresh(self) -> None:
        """Take in what another open copy has done."""
        if self.state and (log := self._read_log()) != self._log:
            self._adapt(log)

    def _resolved(self, log: list[dict[str, Any]]) -> list[Action]:
        """The actions as far as their items are present. The others wait for their return."""
        overruled = {number for entry in log for number in entry.get("overrules", ())}
        actions, known = [], self._positions
        for entry in log:
            kind, number = entry["action"], entry["number"]
            tiers = [[known[name] for name in tier if name in known] for tier in _tiers(entry)]
            if kind == "rank":
                tiers = [tier for tier in tiers if tier]
            compares = kind == "tag" or (len(tiers) > 1 and tiers[0])
            if entry["item"] in known and compares and number not in overruled:
                actions.append(
                    Action(number, kind, known[entry["item"]], tiers, entry.get("label", ""))
                )
        return actions

    def _adapt(self, log: list[dict[str, Any]]) -> None:
        self._log, self._actions = log, in_force(self._resolved(log))
        for stale in ("_taste", "_placements"):  # learned on demand, so many actions cost one fit
            vars(self).pop(stale, None)

    @cached_property
    def _taste(self) -> Taste:
        return Taste(self._coordinates, self._actions)

    @cached_property
    def _placements(self) -> Placements:
        return Placements(self._actions, self._measure, len(self.ids))

    def _measure(self, action: Action) -> tuple[np.ndarray, float]:
        """What `Placements` needs. An action's facet distances are computed only once."""
        item, *others = key = (action.item, *(other for tier in action.tiers for other in tier))
        if key not in self._measured:
            facets = np.vstack([term.weighted(np.array([item]), 1.0) for term in self._terms])
            self._measured[key] = facets[:, others], np.delete(facets.sum(axis=0), item).min()
        (facets, nearest), taste = self._measured[key], self._taste
        apart = 1 - taste.probabilities[others] @ taste.probabilities[item]
        distances = taste.weights @ facets + taste.strength * apart
        return np.maximum(distances, TINY), max(taste.weights.min() * nearest, TINY)


def _towards(before: np.ndarray, layout: np.ndarray, acted: list[int]) -> np.ndarray:
    """The new layout, turned to match the old one, and approached in steps if it is far away.

    The items that were acted on go all the way, to the side of their new nearest neighbour.
    """
    layout = layout @ orthogonal_procrustes(layout, before)[0]
    shift = np.linalg.norm(layout - before, axis=1).mean() / before.std()
    step = before + (layout - before) * min(1, LONGEST_STEP * len(acted) / (shift + TINY))
    for item in acted:
        beside = np.argsort(np.linalg.norm(layout - layout[item], axis=1))[1]
        step[item] = step[beside] + layout[item] - layout[beside]
    return np.asarray(step)


def describe(entry: dict[str, Any]) -> str:
    """An entry of `Collection.actions`, in words."""
    if entry["action"] == "tag":
        return f"tagging {entry['item']!r} as {entry['label']!r}"
    if entry["action"] == "move":
        return f"moving {entry['item']!r} to {some_of(entry['to'], 3)}"
    return f"ranking the neighbours of {entry['item']!r}"


def _tiers(entry: dict[str, Any]) -> list[list[str]]:
    fields = {"tag": ["label"], "move": ["to", "from"], "rank": ["ranking"]}[entry["action"]]
    values = [entry[field] for field in fields]
    return {"tag": [], "move": values, "rank": values[0]}[entry["action"]]


def _open(folder: Path, features: str | Sequence[str]) -> Study:
    """The folder's files of its main kind, with their features. Unreadable ones are left out."""
    files = media_in(folder, subfolders=True, kinds=tuple(KINDS))
    counts = (files != "").sum()
    if counts.empty or counts.max() < 2:
        raise ValueError(f"{folder} and its subfolders need two or more sounds, pictures or texts.")
    kind = (counts * pd.Series(KINDS))[counts[counts > 1].index].idxmax()
    paths = files[kind][files[kind] != ""].map(lambda name: folder.resolve() / name)
    items = pd.DataFrame({kind: paths.map(_text if kind == "text" else str)}).dropna()
    study = Study(items, None, [], name=folder.resolve().name)
    study.skips_invalid = True
    study = with_features(study, features, folder)
    for item, reason in getattr(study, "unreadable", {}).items():
        warn(f"{item!r} is left out: {reason}.")
    study.items["file"] = paths
    if kind == "sound":
        tags = pd.DataFrame(map(sound_tags, study.items.file), study.items.index)
        study.items = study.items.join(tags.filter(["artist", "title"]).fillna(""))
    return study


def _text(path: Path) -> str | None:
    try:
        if text := read_text(path):
            return text
        raise Unreadable(path, "is empty")
    except ValueError as error:
        warn(f"{error} It is left out.")
        return None
