"""Trials: the one form in which a study's judgments reach a learner, an embedding or the report.

A trial is one action of one person. Its kind knows which pairs of items it offers, how probable an
answer is, how a model is scored on it and what must stay together in a fold. Nothing else asks
which kind it has. The kinds are in `kinds`.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from simadapt.likelihoods import Likelihood, PlackettLuce, apart, chunks
from simadapt.studies.actions import row_numbers
from simadapt.studies.facets import Facet, facet_distances

SPLIT_FOLDS = 5
FACETS_AT_ONCE = 8  # bounds the memory beside X
Columns = dict[str, Any]


def random_places(groups: np.ndarray, seed: Any) -> np.ndarray:
    """For each row, its group's place in a random order of the groups, from 0."""
    distinct, codes = np.unique(groups, return_inverse=True)
    return np.random.default_rng(seed).permutation(len(distinct))[codes]


def random_folds(groups: np.ndarray, folds: int, seed: Any) -> np.ndarray:
    """Deal whole groups into folds at random.

    Parameters
    ----------
    groups : array of shape (rows,)
        Rows with the same value, such as the constraints of one triplet, stay together.
    folds : int
    seed : int

    Returns
    -------
    array of shape (rows,) : each row's fold, from 0.
    """
    places = random_places(groups, seed)
    if (count := places.max(initial=-1) + 1) < folds:
        raise ValueError(f"{folds} folds need {folds} triplets or more; there are {count}.")
    return places % folds


class Kind:
    """What all kinds share, and what holds for the two that are about three items."""

    pairs: Sequence[tuple[int, int]]  # columns of `positions`; the pair that was chosen comes first
    anchored = True
    chance = 1 / 2  # the share of comparisons that a guess gets right
    units, scored = "triplets", "votes"  # in the report's sentences
    likelihood_in_words = (
        "An answer's probability was a softmax over the negative distances of the pairs on offer."
    )
    score_in_words = "Accuracy is the share of votes predicted."
    if_reversed = 'If people chose the less similar, put answer_is = "farther" under [judgments].'

    def read(self, judgments: pd.DataFrame, ids: pd.Index) -> Columns:
        """The trials' row, positions and votes, and their answer and places if they have any."""
        raise NotImplementedError

    def questions(self, shown: np.ndarray) -> np.ndarray:
        """A number for each trial, shared by those that must not be split between folds."""
        return row_numbers(np.sort(shown, axis=1))

    def margins(self, distances: np.ndarray) -> np.ndarray:
        """From trials x pairs, perhaps x facets."""
        return distances[:, 1:] - distances[:, :1]

    def likelihood(self, trials: "Trials") -> Likelihood:
        return PlackettLuce(trials.votes, trials.answer)

    def fit(self, trials: "Trials", learner: Any) -> Any:
        return learner.fit(trials.X, sample_weight=trials.votes, groups=trials.unit)

    def comparisons(self, trials: "Trials", blocks: np.ndarray | None) -> "Trials":
        return trials

    def triplets(self, trials: "Trials") -> "Trials":
        """Comparisons that each lie within one unit, so that they can be split into folds."""
        return trials

    def in_words(self, ids: Sequence[Any]) -> str:
        """One comparison, from the ids of its positions."""
        return f"{ids[1]} is closer to {ids[0]} than {ids[2]} is"


@dataclass(eq=False)
class Trials:
    """Arrays with a row for each trial. Those that do not apply, or are not known, are None.

    Attributes
    ----------
    kind : Kind
    positions : array of shape (trials, items shown)
        Places in the table of items: an anchor and its options, best first; three items, the odd
        one last; or a rated pair.
    votes : array
        How many times the trial counts.
    unit : array
        Trials with the same number, from 0, stay in one fold and count as one in an interval.
    id : array
        The action, for each trial a number of its own unless one action gave several rows.
    row : array
        Its place in the study's judgments.
    subject : array
    answer : array
        A rating, or how many options were chosen and offered.
    places : array of shape (trials, pairs on offer)
        Where on the screen the answer for each pair was, from 0; -1 if that is not known.
    X : array of shape (trials, margins, facets)
        Each facet's part in the margins (see `likelihoods`).
    head_start : array of shape (trials, margins)
        Margins that an embedding adds to.
    other_unit : array
        A comparison of two ratings belongs to the units of both.
    fold : array
        From the judgments' column `fold`, numbered from 0.
    grouping : str
        How rows were gathered into actions, in words; empty if each is its own.
    """

    kind: Kind
    positions: Any
    votes: np.ndarray
    unit: np.ndarray
    id: np.ndarray
    row: np.ndarray
    subject: Any = None
    answer: Any = None
    places: Any = None
    X: Any = None
    head_start: Any = None
    other_unit: Any = None
    fold: Any = None
    grouping: str = ""

    def __len__(self) -> int:
        return len(self.votes)

    def __getitem__(self, rows: Any) -> Self:
        arrays = {k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return self.changed(**arrays)

    def changed(self, **fields: Any) -> Self:
        other = copy(self)
        vars(other).update(fields)
        return other

    def require_some(self) -> None:
        if not len(self):
            raise ValueError("Nothing to score: no two of a subject's ratings can be compared.")

    def likelihood(self) -> Likelihood:
        return self.kind.likelihood(self)

    def fit(self, learner: Any) -> Any:
        """The learner, fitted on these trials."""
        return self.kind.fit(self, learner)

    def comparisons(self, blocks: np.ndarray | None = None) -> "Trials":
        """The answers about three items that these imply, which models are scored on.

        Given a block for each trial, such as its fold, no comparison rests on two blocks.
        """
        return self.kind.comparisons(self, blocks)

    def triplets(self) -> "Trials":
        """The trials as answers about three items, each within one unit.

        A ranking gives one for each pair of options that it orders, and ratings a few each.
        """
        return self.kind.triplets(self)

    def distinct_pairs(self, *, ordered: bool = False) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The two items of each distinct pair on offer, and trials x pairs: which each offers."""
        left, right = (self.positions.T[list(ends)] for ends in zip(*self.kind.pairs, strict=True))
        if not ordered:
            left, right = np.minimum(left, right), np.maximum(left, right)
        size = np.int64(self.positions.max() + 1)
        codes, distinct = pd.factorize((left * size + right).ravel(), sort=True)
        return distinct // size, distinct % size, codes.reshape(left.shape).T

    def sets(self, ids: pd.Index) -> pd.Series:
        """By id, the set of items that trials link it to. They count from 1, the largest first."""
        first, second, _ = self.distinct_pairs()
        links = sparse.csr_array((np.ones(len(first)), (first, second)), shape=(len(ids),) * 2)
        judged = np.unique(self.positions)
        found = pd.Series(connected_components(links, directed=False)[1][judged], ids[judged])
        sizes = found.value_counts(sort=False).sort_values(ascending=False, kind="stable")
        return found.map(pd.Series(range(1, len(sizes) + 1), sizes.index)).rename("set")

    def measured(self, facets: Sequence[Facet], items: pd.DataFrame) -> Self:
        """The same trials with their X. Each pair of items is measured once."""
        first, second, pair = self.distinct_pairs(ordered=True)
        X = np.empty((*self.kind.margins(pair).shape, len(facets)))
        for start in range(0, len(facets), FACETS_AT_ONCE):
            some = slice(start, start + FACETS_AT_ONCE)
            distances = facet_distances(facets[some], items, first, second)
            for rows in chunks(len(self)):
                X[rows, :, some] = self.kind.margins(distances[pair[rows]])
        return self.changed(X=X)

    def gaps(self, coordinates: np.ndarray) -> np.ndarray:
        """The margins that an embedding gives."""
        points = [coordinates.take(column, axis=0) for column in self.positions.T]
        distances = [apart(points[left], points[right]) for left, right in self.kind.pairs]
        return self.kind.margins(np.array(distances).T)

    def losses(self, coordinates: np.ndarray) -> np.ndarray:
        """Each trial's log loss under an embedding, times its votes."""
        head_start = 0 if self.head_start is None else self.head_start
        return self.votes * self.likelihood().losses(head_start + self.gaps(coordinates))

    def folds(self, count: int, seed: int) -> np.ndarray:
        """Each trial's fold, from 0: the study's own, or else one of `count` random ones.

        No unit is in two folds. The study's own folds may be more or fewer than `count`.
        """
        if self.fold is None:
            return random_folds(self.unit, count, seed)
        if (divided := pd.Series(self.fold).groupby(self.unit).nunique() > 1).any():
            raise ValueError(
                f"The column `fold` divides {divided.sum():,} of the {self.kind.units} between "
                "folds, so models would be tested on what they were trained on. Give all rows "
                f"about the same items one fold, or remove the column. {self.grouping}".strip()
            )
        return np.unique(self.fold, return_inverse=True)[1]

    def split(self, seed: int, fold: int = 0) -> tuple[Self, Self]:
        """Four fifths to train on and one fifth to test on, which share no unit."""
        held = random_folds(self.unit, SPLIT_FOLDS, seed) == fold
        return self[~held], self[held]

    def by_subject(self) -> dict[Any, np.ndarray]:
        """The positions of each subject's trials, in the order of the subjects' names."""
        if self.subject is None:
            raise ValueError("These answers do not say which person gave each.")
        return dict(pd.Series(self.subject).groupby(self.subject).indices)
