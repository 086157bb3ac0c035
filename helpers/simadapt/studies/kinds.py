"""The four kinds of trial: an odd one out, a choice between two, a ranking and a rating."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from simadapt.likelihoods import Likelihood, RatingScales
from simadapt.reading.layouts import ITEMS, TRIPLE, VOTES
from simadapt.studies.actions import find_actions, row_numbers
from simadapt.studies.trials import Columns, Kind, Trials

MOST_COMPARISONS = 500_000  # that models are scored on; any more are sampled
GROUP_SIZE, FEWEST_GROUPS = 8, 20  # of the rated pairs that constraints are made from
FEWEST_NEIGHBOURS = 4  # of a rating, that share an item with it, to be scored against those alone


class OddOneOut(Kind):
    """Of three items, the two that are left are the closest pair."""

    pairs = ((0, 1), (0, 2), (1, 2))
    anchored, chance = False, 1 / 3
    if_reversed = "Check that the answers name the odd one out, and not one of the other two."

    def read(self, judgments: pd.DataFrame, ids: pd.Index) -> Columns:
        counts = judgments[VOTES].to_numpy()
        row, odd = np.nonzero(counts)
        order = (odd[:, None] + np.arange(1, 4)) % 3
        positions = np.take_along_axis(_positions(judgments[ITEMS], ids)[row], order, axis=1)
        places = order[:, ::-1].astype(np.int8)  # a pair is chosen by the item that is not in it
        return {"row": row, "positions": positions, "votes": counts[row, odd], "places": places}

    def in_words(self, ids: Sequence[Any]) -> str:
        return f"{ids[2]} is odd beside {' and '.join(sorted(map(str, ids[:2])))}"


class Closer(Kind):
    """One of two options is closer to an anchor."""

    pairs = ((0, 1), (0, 2))

    def read(self, judgments: pd.DataFrame, ids: pd.Index) -> Columns:
        columns = _weighted_rows(judgments, TRIPLE, ids)
        if "position" in judgments:
            chosen = judgments.position.to_numpy()[columns["row"]]
            columns["places"] = np.select([chosen[:, None] == k for k in (0, 1)], PLACES, -1)
        return columns


class CloserPair(Kind):
    """Of two pairs that need not share an item, the first is the closer."""

    pairs = ((0, 1), (2, 3))
    anchored = False

    def in_words(self, ids: Sequence[Any]) -> str:
        return f"{ids[0]} and {ids[1]} are closer than {ids[2]} and {ids[3]}"


class _Compound(Kind):
    """A kind whose trials are fitted as they are, and scored on the comparisons that they imply."""

    scored = "comparisons"

    def fit(self, trials: Trials, learner: Any) -> Any:
        if hasattr(learner, "fit_likelihood"):
            return learner.fit_likelihood(trials.X, trials.likelihood())
        return self.triplets(trials).fit(learner)


class Ranking(_Compound):
    """Of several options, those closest to an anchor are chosen, best first."""

    units = "trials"
    likelihood_in_words = (
        "A trial's probability was Plackett and Luce's: each choice in turn is a softmax over the "
        "negative distances from the anchor to the options that are left."
    )
    score_in_words = (
        "Accuracy is the share of comparisons, between a chosen option and one that came later or "
        "was not chosen, that are put in the right order."
    )

    def __init__(self, options: int) -> None:
        self.pairs = [(0, k + 1) for k in range(options)]

    def read(self, judgments: pd.DataFrame, ids: pd.Index) -> Columns:
        options, choices = (_numbered(judgments, stem) for stem in ("option", "choice"))
        columns = _weighted_rows(judgments, ["anchor", *options, *choices], ids)
        anchor, shown, chosen = np.split(columns["positions"], [1, 1 + len(options)], axis=1)
        rank = np.where(shown < 0, len(choices) + 1, len(choices))
        for k, choice in enumerate(chosen.T):
            rank[(shown == choice[:, None]) & (shown >= 0)] = k
        places = rank.argsort(axis=1, kind="stable")
        ordered = np.take_along_axis(shown, places, axis=1)
        return columns | {
            # An option that was not offered repeats the first, so that its margin is 0.
            "positions": np.hstack([anchor, np.where(ordered < 0, ordered[:, :1], ordered)]),
            "answer": np.column_stack([(rank < len(choices)).sum(1), (shown >= 0).sum(1)]),
            "places": np.where(ordered < 0, -1, places),
        }

    def questions(self, shown: np.ndarray) -> np.ndarray:
        options = shown[:, 1:].copy()
        options[:, 1:][options[:, 1:] == options[:, :1]] = -1
        return row_numbers(np.column_stack([shown[:, 0], np.sort(options, axis=1)]))

    def comparisons(self, trials: Trials, blocks: np.ndarray | None) -> Trials:
        return self.triplets(trials, MOST_COMPARISONS)

    def triplets(self, trials: Trials, most: float = np.inf) -> Trials:
        near, far = np.triu_indices(len(self.pairs), 1)
        trial, which = np.nonzero((near < trials.answer[:, :1]) & (far < trials.answer[:, 1:]))
        kept = np.random.default_rng(0).random(len(trial)) < most / max(len(trial), 1)
        trial, near, far = trial[kept], near[which[kept]], far[which[kept]]
        X = trials.X
        if X is not None:  # the first option is the one that margins are measured from
            X = X[trial, far - 1] - X[trial, near - 1] * (near > 0)[:, None]
        shown = [trials.positions[trial, column] for column in (0, near + 1, far + 1)]
        return _compared(trials, trial, shown, X)


class Rating(_Compound):
    """A number says how unlike two items are, on a scale that each subject uses in their way."""

    pairs = ((0, 1),)
    anchored, units = False, "pairs"
    likelihood_in_words = (
        "A rating was the pair's distance plus normal noise, shifted and stretched by each subject."
    )
    score_in_words = (
        "Accuracy is the share of pairs of one subject's unequal ratings, with an item in common "
        "and both held out, that are put in the right order."
    )
    if_reversed = "Check whether the ratings are similarities or dissimilarities."

    def read(self, judgments: pd.DataFrame, ids: pd.Index) -> Columns:
        columns = _weighted_rows(judgments, ITEMS[:2], ids)
        given = judgments.iloc[columns["row"]]
        subject = given.subject.to_numpy() if "subject" in given else None
        scales = RatingScales(columns["votes"], given.dissimilarity.to_numpy(float), subject)
        if not (ratings := scales.standardised()).any():
            raise ValueError("No subject's ratings differ, so there is nothing to learn from.")
        return columns | {"answer": ratings}

    def margins(self, distances: np.ndarray) -> np.ndarray:
        return distances

    def likelihood(self, trials: Trials) -> Likelihood:
        return RatingScales(trials.votes, trials.answer, trials.subject)

    def comparisons(self, trials: Trials, blocks: np.ndarray | None) -> Trials:
        return self._compare(trials, blocks, MOST_COMPARISONS)

    def _compare(self, trials: Trials, blocks: np.ndarray | None, most: float) -> Trials:
        """Two ratings by one subject are compared if they differ and have an item in common."""
        subject = _subject_numbers(trials)
        # Each rating is listed under both of its items.
        keys = np.column_stack([subject, subject if blocks is None else blocks]).repeat(2, axis=0)
        items = trials.positions.ravel()
        both = _pairs_within(np.column_stack([keys, items]), trials.answer.repeat(2), most)
        near, far = both[:, items[both[0] ^ 1] != items[both[1] ^ 1]]
        shown = [items[entry] for entry in (near, near ^ 1, far ^ 1)]
        return _compared_ratings(trials, near // 2, far // 2, shown, subject)

    def triplets(self, trials: Trials) -> Trials:
        """Convert ratings to triplets, a few for each rating.

        Pairs that share an item are put in small groups and compared only within their group. The
        group is the unit, so that no rating is in two folds.
        """
        _, first, pair = np.unique(trials.unit, return_index=True, return_inverse=True)
        rng, ends = np.random.default_rng(0), np.sort(trials.positions[first], axis=1)
        centre = ends[np.arange(len(ends)), rng.integers(2, size=len(ends))]
        if trials.fold is not None:
            centre = row_numbers(np.column_stack([centre, trials.fold[first]]))
        shuffled = pd.Series(centre).sample(frac=1, random_state=rng)
        place = shuffled.groupby(shuffled).cumcount().sort_index().to_numpy()
        size = np.clip(len(ends) // FEWEST_GROUPS, 2, GROUP_SIZE)
        group = row_numbers(np.column_stack([centre, place // size]))[pair]
        compared = self._compare(trials.changed(unit=group), group, np.inf)
        unit = np.unique(compared.unit, return_inverse=True)[1]
        return compared.changed(unit=unit, other_unit=None)


class SeparateRating(Rating):
    """Ratings of pairs that seldom share an item, as in benchmarks of sentence similarity."""

    score_in_words = (
        "Accuracy is the share of pairs of unequal ratings on one scale, both held out, that are "
        "put in the right order."
    )

    def comparisons(self, trials: Trials, blocks: np.ndarray | None) -> Trials:
        scale = RatingScales(trials.votes, trials.answer, trials.subject).scale
        keys = np.column_stack([scale, scale if blocks is None else blocks])
        both = _pairs_within(keys, trials.answer, min(MOST_COMPARISONS, 50 * len(trials)))
        near, far = both[:, trials.unit[both[0]] != trials.unit[both[1]]]
        shown = [*trials.positions[near].T, *trials.positions[far].T]
        return _compared_ratings(trials, near, far, shown, scale).changed(kind=CLOSER_PAIR)


ODD_ONE_OUT, CLOSER, RATING = OddOneOut(), Closer(), Rating()
CLOSER_PAIR, SEPARATE_RATING = CloserPair(), SeparateRating()
PLACES = [np.array([0, 1]), np.array([1, 0])]  # of the closer and the farther of two options


def kind_of(judgments: pd.DataFrame) -> Kind:
    """The kind that a table in one of the standard forms holds. It may carry other columns too."""
    if all(name in judgments for name in TRIPLE):
        return CLOSER
    if "anchor" in judgments:
        return Ranking(len(_numbered(judgments, "option")))
    return ODD_ONE_OUT if all(name in judgments for name in VOTES) else RATING


def items_in(judgments: pd.DataFrame) -> pd.Index:
    """The ids that the judgments name."""
    names = judgments.filter(regex=r"^(anchor|closer|farther|item[123]|option\d+)$")
    return pd.Index(pd.concat([column.dropna() for _, column in names.items()]).unique())


def read_trials(judgments: pd.DataFrame, ids: pd.Index) -> Trials:
    """The trials that have a vote, with their items as positions in `ids`, and with no X."""
    kind = kind_of(judgments)
    columns = kind.read(judgments, ids)
    given = judgments.filter(["subject", "trial", "fold"]).iloc[_some(columns["row"])]
    # By id and not by position, so that the order of the table of items changes no fold.
    shown = pd.factorize(ids.to_numpy(), sort=True)[0][columns["positions"]]
    if kind is RATING:  # a pair stays whole, whatever else was on the screen with it
        given = given.drop(columns="trial", errors="ignore")
    actions = find_actions(given, shown, kind.questions(shown), anchored=kind.anchored)
    subject = given.subject.to_numpy() if "subject" in given else None
    fold = pd.factorize(given.fold, sort=True)[0] if "fold" in given else None
    trials = Trials(kind, subject=subject, fold=fold, **columns, **actions._asdict())
    if kind is RATING and _neighbours(trials) < FEWEST_NEIGHBOURS:
        trials.kind = SEPARATE_RATING
    return trials


def _subject_numbers(trials: Trials) -> np.ndarray:
    return np.zeros(len(trials), int) if trials.subject is None else pd.factorize(trials.subject)[0]


def _neighbours(ratings: Trials) -> float:
    """The mean number of other pairs, rated by the same subject, that share an item with a pair."""
    rated = np.column_stack([_subject_numbers(ratings), np.sort(ratings.positions)])
    rated = rated[np.unique(row_numbers(rated), return_index=True)[1]]
    counts = np.bincount(row_numbers(np.vstack([rated[:, [0, 1]], rated[:, [0, 2]]])))
    return float(counts @ (counts - 1) / len(rated))


def _pairs_within(keys: np.ndarray, ratings: np.ndarray, most: float) -> np.ndarray:
    """Pairs of rows with equal keys and unequal ratings, the lower rating first: 2 x pairs.

    If there are more than `most`, they are sampled.
    """
    entries = np.random.default_rng(0).permutation(len(keys))
    lists = row_numbers(keys[entries])
    entries, lists = entries[np.argsort(lists, kind="stable")], np.sort(lists)
    found, room = [np.empty((2, 0), int)], most
    for shift in range(1, np.bincount(lists).max()):
        same = np.flatnonzero(lists[shift:] == lists[:-shift])
        found.append(np.array([entries[same], entries[same + shift]]))
        if (room := room - len(same)) <= 0:
            break
    both = np.hstack(found)
    if room < 0:
        both = both[:, np.random.default_rng(0).random(both.shape[1]) < most / both.shape[1]]
    first, second = ratings[both]
    return np.where(first < second, both, both[::-1])[:, first != second]


def _compared_ratings(
    trials: Trials, near: np.ndarray, far: np.ndarray, shown: list[np.ndarray], scale: np.ndarray
) -> Trials:
    X = None if trials.X is None else trials.X[far, 0] - trials.X[near, 0]
    # The ratings on one scale are consistent with each other, like the rows of one action.
    return _compared(trials, near, shown, X).changed(
        id=scale[near],
        votes=np.minimum(trials.votes[near], trials.votes[far]),
        other_unit=trials.unit[far],
    )


def _compared(trials: Trials, trial: np.ndarray, shown: list[np.ndarray], X: Any) -> Trials:
    """Choices between two, each taken from one of the trials."""
    return trials.changed(X=None, head_start=None, answer=None, places=None)[trial].changed(
        kind=CLOSER, positions=np.column_stack(shown), X=None if X is None else X[:, None]
    )


def _weighted_rows(judgments: pd.DataFrame, names: list[str], ids: pd.Index) -> Columns:
    row = _some(np.flatnonzero(judgments.weight))
    positions = _positions(judgments[names].iloc[row], ids)
    return {"row": row, "positions": positions, "votes": judgments.weight.to_numpy()[row]}


def _some(rows: np.ndarray) -> np.ndarray:
    if not len(rows):
        raise ValueError("No judgment has a vote, so there is nothing to learn from.")
    return rows


def _positions(names: pd.DataFrame, ids: pd.Index) -> np.ndarray:
    """Each cell's place in `ids`, or -1 if it is empty."""
    found = np.column_stack([ids.get_indexer(column) for _, column in names.items()])
    if (found < 0).any() and (unknown := (found < 0) & names.notna().to_numpy()).any():
        name = names.to_numpy()[unknown].tolist()[0]
        raise ValueError(f"These judgments name {name!r}, which is not among the fitted items.")
    return found


def _numbered(judgments: pd.DataFrame, stem: str) -> list[str]:
    return list(judgments.filter(regex=rf"^{stem}\d+$"))
