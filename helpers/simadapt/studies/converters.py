"""Other kinds of preference, as relative distance constraints (notebook 17).

Each converter returns a table of anchor, closer and farther ids, which `Study` takes as its
judgments. Join several with `pandas.concat`.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd

from simadapt.checks import require_whole
from simadapt.reading import settings
from simadapt.reading.columns import COLLECTIONS
from simadapt.reading.layouts import TRIPLE


def from_ranking(anchor: Hashable, ranking: Iterable[Any]) -> pd.DataFrame:
    """Items ranked from most to least like the anchor: each is closer than every later one.

    Parameters
    ----------
    anchor : id
        The item that the others were compared with.
    ranking : sequence of ids
        From most to least like the anchor. A list or set among them is a tie: its items are
        compared with all the others, but not with each other.

    Returns
    -------
    DataFrame
        Judgments for `Study`: anchor, closer and farther.

    Examples
    --------
    >>> from_ranking("cat", ["lynx", "dog", "cod"])
      anchor closer farther
    0    cat   lynx     dog
    1    cat   lynx     cod
    2    cat    dog     cod
    >>> from_ranking("cat", ["lynx", {"dog", "fox"}])
      anchor closer farther
    0    cat   lynx     dog
    1    cat   lynx     fox
    """
    places = ranking_places(anchor, ranking)
    _check_count((sum(map(len, places)) ** 2 - sum(len(place) ** 2 for place in places)) // 2)
    pairs = (pair for near, far in combinations(places, 2) for pair in product(near, far))
    return _table((anchor, closer, farther) for closer, farther in pairs)


def from_move(
    item: Hashable, old_group: Iterable[Hashable], new_group: Iterable[Hashable]
) -> pd.DataFrame:
    """An item moved to another group is closer to each new neighbour than to each old one.

    People move only what is misplaced, so moves are a biased sample of their taste. By default,
    `Similarity.fit` allows for that, and stays near equal weights. A named learner does not.

    Parameters
    ----------
    item : id
        The item that was moved.
    old_group, new_group : collection of ids
        Where it was, and where it was put. The item itself may be listed in either.

    Returns
    -------
    DataFrame
        Judgments for `Study`: anchor, closer and farther.

    Examples
    --------
    >>> from_move("whale", old_group=["cod", "eel"], new_group=["cow"])
      anchor closer farther
    0  whale    cow     cod
    1  whale    cow     eel
    """
    old, new = move_groups(item, old_group, new_group)
    _check_count(len(old) * len(new))
    return _table(product([item], new, old))


def from_must_link_before(triples: Iterable[Iterable[Hashable]] | pd.DataFrame) -> pd.DataFrame:
    """Two items that a hierarchy joins before a third are closer to each other than to it.

    Parameters
    ----------
    triples : sequence of (a, b, c), array or DataFrame
        In each, a and b are joined before c.

    Returns
    -------
    DataFrame
        Judgments for `Study`: anchor, closer and farther.

    Examples
    --------
    >>> from_must_link_before([("cat", "lynx", "dog")])
      anchor closer farther
    0    cat   lynx     dog
    1   lynx    cat     dog
    """
    rows = []
    for triple in triples.to_numpy() if isinstance(triples, pd.DataFrame) else triples:
        if len(ids := _ordered_ids("A triple", triple, at_least=3)) > 3:
            raise ValueError(f"A triple needs three ids; got {ids}.")
        _refuse_repeats(ids, f"the triple {ids}")
        a, b, c = ids
        rows += [(a, b, c), (b, a, c)]
    return _table(rows)


def from_labels(
    labels: Mapping[Any, Any] | pd.Series, *, per_item: int = 20, random_state: int = 0
) -> pd.DataFrame:
    """An item is closer to one that shares its class, or a tag, than to one that does not.

    Parameters
    ----------
    labels : mapping or Series
        Each id's class, or its collection of tags. An item with neither takes no part.
    per_item : int
        Each anchor gets a random sample of this many of its constraints, or all if it has fewer.
    random_state : int
        The seed of that sample.

    Returns
    -------
    DataFrame
        Judgments for `Study`: anchor, closer and farther.

    Examples
    --------
    >>> from_labels({"cat": "mammal", "dog": "mammal", "cod": "fish"})
      anchor closer farther
    0    cat    dog     cod
    1    dog    cat     cod
    """
    require_whole("per_item", per_item)
    labels = pd.Series(labels)
    _refuse_repeats(labels.index.tolist(), "the labels")
    tags = labels.map(_as_tags).loc[lambda sets: sets.map(len) > 0]
    _check_count(len(tags) * min(per_item, len(tags) ** 2 // 4))
    holders, anchors = defaultdict(list), defaultdict(list)
    for position, own in enumerate(tags):
        anchors[own].append(position)
        for tag in own:
            holders[tag].append(position)

    rng, rows = np.random.default_rng(random_state), []
    for own, positions in anchors.items():
        shares = np.zeros(len(tags), dtype=bool)
        for tag in own:
            shares[holders[tag]] = True
        alike, unlike = np.flatnonzero(shares), np.flatnonzero(~shares)
        pairs = (len(alike) - 1) * len(unlike)
        for s in positions if pairs else []:
            a, b = np.divmod(rng.choice(pairs, min(per_item, pairs), replace=False), len(unlike))
            a += alike[a] >= s  # step over the anchor itself
            rows.append(np.column_stack([np.full(len(a), s), alike[a], unlike[b]]))
    if not rows:
        raise ValueError("The labels compare nothing: two items must share one that a third lacks.")
    return pd.DataFrame(tags.index.to_numpy()[np.vstack(rows)], columns=TRIPLE)


def ranking_places(anchor: Hashable, ranking: Iterable[Any]) -> list[list[Any]]:
    """The ids in each place of a ranking, once it has been checked."""
    places = [
        _ids("A tie", place, at_least=1) if isinstance(place, COLLECTIONS) else [place]
        for place in _ordered_ids("ranking", ranking, at_least=2)
    ]
    ranked = [one for place in places for one in place]
    _refuse_repeats([anchor, *ranked], "the anchor and its ranking")
    return places


def move_groups(
    item: Hashable, old_group: Iterable[Hashable], new_group: Iterable[Hashable]
) -> tuple[list[Any], list[Any]]:
    """The ids of a move's two groups without the item itself, once they have been checked."""
    old = _ids("old_group", old_group, at_least=1, without=item)
    new = _ids("new_group", new_group, at_least=1, without=item)
    _refuse_repeats(old + new, "the two groups")
    return old, new


def _as_tags(label: Any) -> frozenset[Hashable]:
    if isinstance(label, COLLECTIONS):
        return frozenset(label)
    return frozenset(() if pd.isna(label) or label == "" else [label])


def _ids(name: str, ids: Iterable[Hashable], at_least: int, without: Hashable = None) -> list[Any]:
    if isinstance(ids, str) or not isinstance(ids, Iterable):
        raise ValueError(f"{name} must be a list of ids; got {ids!r}.")
    if isinstance(ids, set | frozenset):
        ids = sorted(ids, key=str)  # a set's own order differs from one process to the next
    listed = [one for one in ids if isinstance(one, COLLECTIONS) or one != without]
    if len(listed) < at_least:
        raise ValueError(f"{name} needs at least {at_least} ids to compare; got {listed}.")
    return listed


def _ordered_ids(name: str, ids: Iterable[Any], at_least: int) -> list[Any]:
    if isinstance(ids, set | frozenset):
        raise ValueError(f"{name} must be a list: a set has no order.")
    return _ids(name, ids, at_least)


def _refuse_repeats(ids: list[Any], where: str) -> None:
    if repeated := [one for one, count in Counter(ids).items() if count > 1]:
        raise ValueError(f"The id {repeated[0]!r} appears twice in {where}.")


def _check_count(constraints: int) -> None:
    settings.check_size("constraints from one preference", constraints, settings.JUDGMENTS)


def _table(rows: Iterable[tuple[Any, ...]]) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=TRIPLE)
