"""What a collection makes of its owner's actions (notebook 11, docs/collection.md).

Two things are kept apart. `Taste` generalises to all items, and only as far as the actions give
evidence. `Placements` holds the few items that were touched where the owner put them.

notebooks/experiments/collection.ipynb measures the result, and says which data had been seen.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from simadapt.checks import warn
from simadapt.studies.constraints import TRIPLE
from simadapt.studies.facets import CrossDistances
from simadapt.studies.study import Study

LANDMARKS = 128  # items from whose distances every item's coordinates are computed
FEWEST, MOST = 4, 500  # actions that are learned from; of more than MOST, the latest
ENOUGH = 30  # with fewer actions, a test is easily passed by luck, so the change is scaled down
# The F ratio at which the weights start to move. Tags and moves share their groups' members, so
# they are not independent. Rankings nearly are, and need half as much.
WEIGHT_EVIDENCE = 5
MOST_CHANGE = 0.8  # so every facet keeps at least a fifth of its weight
GROUP_EVIDENCE = (2, 4)  # the z scores between which the classifier is phased in
GROUP_WEIGHT = 2  # of the classifier's full term, against all facets together
RIDGE, SHARPNESS, SHUFFLES = 1.0, 3.0, 100
TINY = 1e-9  # the least distance between two items, so that even a twin can be overtaken

Positions = Sequence[int] | np.ndarray


class Action(NamedTuple):
    """One action, with items as positions. `tiers` are lists of items, the nearest first."""

    number: int
    kind: str  # "tag", with no tiers; "move", with the new and the old group; or "rank"
    item: int
    tiers: Sequence[Sequence[int]] = ()
    label: str = ""


class Coordinates:
    """For each facet, points whose squared distances approximate it (landmark MDS).

    This lets a linear model look inside any facet, be it a vector, a set of words or a function.

    Attributes
    ----------
    points : array of shape (items, facets, dimensions), centred on the landmarks
    norms : array of shape (items, facets), the points' squared lengths
    spread : array of shape (facets,), the standard deviation of each facet's distances
    expected : array of shape (facets,) and length 1
        The direction of a margin if items are chosen by equal weights, which is each facet's
        correlation with the sum of all.
    """

    def __init__(self, terms: Sequence[CrossDistances], items: int) -> None:
        self.landmarks = np.random.default_rng(0).permutation(items)[:LANDMARKS]
        count = len(self.landmarks)
        dimensions = min(count, max(32, 512 // len(terms)))
        self.points = np.empty((items, len(terms), dimensions), np.float32)
        self.spread, self._projections = np.empty(len(terms)), []
        centring, tables = np.eye(count) - 1 / count, []
        for f, term in enumerate(terms):
            distances = term.weighted(self.landmarks, 1.0)
            distances[np.arange(count), self.landmarks] = 0
            among = distances[:, self.landmarks]
            values, vectors = np.linalg.eigh(-centring @ among @ centring / 2)
            values, vectors = values[-dimensions:], vectors[:, -dimensions:]
            axes = -vectors / (2 * np.sqrt(np.where(values > 1e-6, values, np.inf)))
            self._projections.append((among.mean(axis=0), axes))
            self.points[:, f] = (distances.T - among.mean(axis=0)) @ axes
            self.spread[f] = distances.std() or 1
            tables.append(among[np.triu_indices(count, 1)])
        self.norms = np.einsum("ifd,ifd->if", self.points, self.points)
        total = np.sum(tables, axis=0)
        expected = tables @ (total - total.sum() / max(len(total), 1)) / self.spread
        self.expected = expected / (np.linalg.norm(expected) or 1)

    def place(self, distances: np.ndarray) -> np.ndarray:
        """A new item's points, from its facets x items array of distances."""
        pairs = zip(distances[:, self.landmarks], self._projections, strict=True)
        return np.array([(row - mean) @ axes for row, (mean, axes) in pairs])

    def margin(self, item: int, nearer: Positions, farther: Positions) -> np.ndarray:
        """By how much each facet puts `farther` beyond `nearer`, in its standard deviations.

        With no `farther` items, the whole collection takes their place.
        """

        def mean_distance(others: Positions) -> np.ndarray:
            centre = self.points[others].mean(axis=0)
            return self.norms[others].mean(axis=0) - 2 * (centre * self.points[item]).sum(axis=1)

        far = mean_distance(farther if len(farther) else self.landmarks)
        return (far - mean_distance(nearer)) / self.spread


class Taste:
    """Facet weights, and a classifier of the owner's groups, learned from the actions in force.

    The distance is Σ w_f δ_f(a, b) + strength x P(a and b belong to different groups).

    Attributes
    ----------
    weights : array of shape (facets,), with a mean of 1
    strength : float, 0 unless the classifier predicts held-out actions better than chance
    probabilities : array of shape (items, groups)
    """

    def __init__(self, coordinates: Coordinates, actions: Sequence[Action]) -> None:
        actions = actions[-MOST:]
        margins = _margins(coordinates, actions)
        ranks = sum(action.kind == "rank" for action in actions) / max(len(actions), 1)
        self.weights = cautious_weights(margins, coordinates, WEIGHT_EVIDENCE / (1 + ranks))
        points = coordinates.points.reshape(len(coordinates.points), -1)
        self.strength, self._coefficients = 0.0, np.zeros((points.shape[1], 1), np.float32)

        groups = pd.Series(_groups(actions), dtype=object).iloc[-MOST:]
        acted = groups.index.isin([action.item for action in actions if action.kind != "rank"])
        if acted.sum() >= FEWEST and coordinates.norms.any():
            # The classifier faces its own test below, so its weights need less evidence.
            scales = cautious_weights(margins, coordinates, 1) / coordinates.spread
            scales /= coordinates.norms.mean(axis=0) @ scales
            examples = (coordinates.points[groups.index] * scales[:, None]).reshape(len(groups), -1)
            # Kernel ridge regression on the groups. The large constant stands for an intercept.
            kernel = examples @ points[groups.index].T + 1e3
            inverse = np.linalg.inv(kernel + RIDGE * np.eye(len(groups)))
            codes = pd.factorize(groups)[0]
            if trust := np.interp(_evidence(inverse, codes, acted), GROUP_EVIDENCE, (0, 1)):
                coefficients = examples.T @ (inverse @ np.eye(codes.max() + 1)[codes])
                size = np.sqrt(((points[coordinates.landmarks] @ coefficients) ** 2).sum(1).mean())
                self._coefficients = (SHARPNESS * coefficients / size).astype(np.float32)
                trust *= min(1, acted.sum() / ENOUGH) ** 2
                self.strength = float(trust * GROUP_WEIGHT * len(self.weights))
        self.probabilities = self.classify(coordinates.points)

    def classify(self, points: np.ndarray) -> np.ndarray:
        """Each group's probability, for items x facets x dimensions of `Coordinates`."""
        scores = points.reshape(len(points), -1) @ self._coefficients
        return np.asarray(softmax(scores.astype(float), axis=1))


def cautious_weights(margins: np.ndarray, coordinates: Coordinates, evidence: float) -> np.ndarray:
    """Equal weights, moved towards the facets that agree best with the actions.

    `margins` has a row for each action. As in the James-Stein estimator, the weights move only if
    the mean margins depart from what equal weights predict, by more than their errors explain.
    """
    spread, expected = coordinates.spread, coordinates.expected
    equal = np.ones(len(spread))
    if len(margins) < FEWEST:
        return equal
    target = np.maximum(margins.mean(axis=0), 0) ** 2 / spread
    relative = margins - np.outer(margins @ expected, expected)
    signal = (relative.mean(axis=0) ** 2).sum()
    noise = relative.var(axis=0, ddof=1).sum() / len(margins)
    if signal <= evidence * noise or not target.any():
        return equal
    change = min(MOST_CHANGE, 1 - evidence * noise / signal) * min(1, len(margins) / ENOUGH)
    return np.asarray((1 - change) * equal + change * target / target.mean())


def weights_after_moves(study: Study) -> np.ndarray | None:
    """Cautious weights if the study's judgments are moves or corrections, else None.

    People correct only what is misplaced, so an ordinary fit to their corrections takes all weight
    from the facets that already work. Rows from `from_move` are known by their form: every closer
    item of an anchor is paired with every farther one. Other corrections are known by their
    result: equal weights get clearly fewer than half of them right, and no facet clearly more.
    """
    if not set(TRIPLE) <= set(study.judgments) or study.judgments.empty:
        return None
    rows = study.judgments[TRIPLE].apply(study.items.index.get_indexer)
    anchors = rows.drop_duplicates().groupby("anchor")
    sizes, distinct = anchors.size(), anchors.nunique()
    complete = (sizes > 1) & (sizes == distinct.closer * distinct.farther)
    links = set(zip(rows.anchor, rows.closer, strict=True))
    from_labels = all((closer, anchor) in links for anchor, closer in links)
    are_moves = 2 * complete.sum() > len(sizes) and not from_labels
    sample = study.judgments.sample(min(len(rows), 2000), random_state=0)
    X = study.differences(sample)
    verdicts = pd.DataFrame(np.sign(np.column_stack([X.sum(axis=1), X])), sample.anchor)
    by_anchor = np.sign(verdicts.groupby(level=0).sum())
    equal, *facets = by_anchor.sum() / np.sqrt(len(by_anchor))  # sign tests, as z scores
    if not are_moves and (equal > -2 or max(facets) > 2):
        return None

    moves = [Action(0, "move", item, [new.unique()]) for item, new in anchors.closer]
    terms = [CrossDistances(facet, study.items) for facet in study.facets]
    coordinates = Coordinates(terms, len(study.items))
    weights = cautious_weights(_margins(coordinates, moves), coordinates, WEIGHT_EVIDENCE)
    if not are_moves or not (X @ weights > 0).any():
        warn(
            "These judgments were taken for corrections, so the weights stay near equal, and "
            "satisfy few or none of them. A Collection would honour each one. If they are not "
            "corrections, check that closer and farther are not swapped."
        )
    return weights


def _margins(coordinates: Coordinates, actions: Sequence[Action]) -> np.ndarray:
    """For each action that compares something, how well each facet agrees with it."""
    tagged = np.array([action.item for action in actions if action.kind == "tag"])
    labels = np.array([action.label for action in actions if action.kind == "tag"])
    rows = []
    for _, kind, item, tiers, label in actions:
        if kind == "move":
            # The old group was chosen for being near, so it would speak against every good facet.
            rows.append(coordinates.margin(item, tiers[0], []))
        elif kind == "rank":
            half = len(tiers) // 2
            first, last = np.concatenate(tiers[:half]), np.concatenate(tiers[-half:])
            rows.append(coordinates.margin(item, first, last))
        elif len(same := tagged[(labels == label) & (tagged != item)]):
            rows.append(coordinates.margin(item, same[-50:], tagged[labels != label][-100:]))
    return np.array(rows)


def _groups(actions: Sequence[Action]) -> dict[int, Hashable]:
    """Each item's group: its tag, or the group that most of its new neighbours are in."""
    groups: dict[int, Hashable] = {}
    acted = set()
    for number, kind, item, tiers, label in actions:
        group: Hashable = label
        if kind == "rank":
            continue
        if kind == "move":
            known = Counter(groups[other] for other in tiers[0] if other in groups)
            group = known.most_common(1)[0][0] if known else number
            groups |= {other: group for other in tiers[0][:20] if other not in acted}
        groups.pop(item, None)  # so that the latest come last
        groups[item] = group
        acted.add(item)
    return groups


def _evidence(inverse: np.ndarray, codes: np.ndarray, acted: np.ndarray) -> float:
    """How much better the groups are predicted than shuffled groups, as a z score.

    Each item is predicted from the others alone. Only items that were tagged or moved are scored:
    the members of a destination may have been chosen for being alike already.
    """
    leave_one_out = (np.eye(len(codes)) - inverse / inverse.diagonal()[:, None])[acted]
    rng, codes, scores = np.random.default_rng(0), codes.copy(), []
    for _ in range(1 + SHUFFLES):
        scores.append(np.vdot(leave_one_out, codes[acted, None] == codes))
        codes[acted] = rng.permutation(codes[acted])
    return float((scores[0] - np.mean(scores[1:])) / (np.std(scores[1:]) + 1e-6))


def in_force(actions: Sequence[Action]) -> list[Action]:
    """The actions that remain when the oldest of any that contradict each other has given way.

    An item has one tag. Otherwise, a contradiction is a cycle of distances, as in notebook 03.
    """
    last_tags = {action.item: action for action in actions if action.kind == "tag"}
    kept = [one for one in actions if one.kind != "tag" or one is last_tags[one.item]]
    while True:
        try:
            TopologicalSorter(_below(kept)).prepare()
            return kept
        except CycleError as error:
            oldest = min(node[1] for node in error.args[1] if node[0] == "limit")
            kept = [action for action in kept if action.number != oldest]


class Placements:
    """Shortens the distances that the actions speak of, until every action holds.

    Parameters
    ----------
    actions : from `in_force`
    measure : gives an action's learned distances, from its item to the items of its tiers, and a
        lower bound on the distance to the item's nearest neighbour.
    items : how many there are
    """

    def __init__(
        self,
        actions: Sequence[Action],
        measure: Callable[[Action], tuple[np.ndarray, float]],
        items: int,
    ) -> None:
        latest = {action.item: action for action in actions if action.kind != "rank"}
        values: dict[Any, float] = defaultdict(lambda: np.inf)
        for action in actions:
            distances, nearest = measure(action)
            pairs = [_pair(action.item, other) for tier in action.tiers for other in tier]
            values.update(zip(pairs, distances, strict=True))
            # A tag's items come before all untouched ones, and the latest move's before those.
            if action.kind == "tag" or latest.get(action.item) is action:
                values["limit", action.number, 0] = nearest / (2 if action.kind == "tag" else 4)
        self._pairs: dict[int, dict[int, float]] = defaultdict(dict)
        below = _below(actions)
        for node in TopologicalSorter(below).static_order():  # from far to near
            if limits := below.get(node):
                values[node] = _under(min(values[limit] for limit in limits), values[node])
            if node[0] == "pair":
                self._pairs[node[1]][node[2]] = self._pairs[node[2]][node[1]] = values[node]

        tags = [action for action in actions if action.kind == "tag"]
        tagged = [tag.item for tag in tags]
        self._tags, self._limits = np.full(items, -1), np.zeros(items)
        self._tags[tagged] = np.unique([tag.label for tag in tags], return_inverse=True)[1]
        self._limits[tagged] = [values["limit", tag.number, 0] for tag in tags]

    def apply(self, item: int, distances: np.ndarray) -> None:
        """Change the learned distances from `item` to all items, in place."""
        if self._tags[item] >= 0:
            same = self._tags == self._tags[item]
            limits = np.minimum(self._limits[same], self._limits[item])
            distances[same] = _under(limits, distances[same])
        pairs = self._pairs.get(item, {})
        distances[list(pairs)] = list(pairs.values())
        distances[item] = 0


def _below(actions: Sequence[Action]) -> dict[Any, list[Any]]:
    """For each pair's distance, and each limit between two tiers, what it must stay below.

    A limit makes the graph grow with the sum of two tiers' sizes, and not with their product.
    """
    below: dict[Any, list[Any]] = defaultdict(list)
    for number, _, item, tiers, _ in actions:
        for k, (nearer, farther) in enumerate(pairwise(tiers)):
            below["limit", number, k] = [_pair(item, other) for other in farther]
            for other in nearer:
                below[_pair(item, other)].append(("limit", number, k))
    # A tag's limit separates the same tag from other tags. Only the pairs above can violate it.
    tags = {action.item: action for action in actions if action.kind == "tag"}
    named = (_pair(one.item, other) for one in actions for tier in one.tiers for other in tier)
    for pair in dict.fromkeys(named):
        if pair[1] in tags and pair[2] in tags:
            a, b = tags[pair[1]], tags[pair[2]]
            for limit in (("limit", a.number, 0), ("limit", b.number, 0)):
                shorter, longer = (pair, limit) if a.label == b.label else (limit, pair)
                below[shorter].append(longer)
    return below


def _pair(a: int, b: int) -> tuple[str, int, int]:
    return "pair", min(a, b), max(a, b)


def _under(limit: Any, distance: Any) -> Any:
    """The distance, or a little less than the limit. Shortened distances keep their order."""
    return np.minimum(distance, limit * (0.999 - 0.01 / (1 + distance)))
