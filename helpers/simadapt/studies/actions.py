"""Which rows of judgments came from one action, and so must stay in one fold (notebook 20).

A ranking that was turned into triplets gives many rows, and they repeat each other. If some are
trained on and others tested, random rankings seem predictable.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

CLEARLY_IN_RUNS = 0.25  # the share of rows that continue a run, beyond what luck gives
LONG_RUN = 6  # rows; a run as long as this counts even among rows that are mostly single
BLOCKS = 30  # a run that cannot be one action is cut, so that there are at least this many


class Actions(NamedTuple):
    id: np.ndarray
    unit: np.ndarray
    grouping: str


def find_actions(
    judgments: pd.DataFrame, shown: np.ndarray, question: np.ndarray, *, anchored: bool
) -> Actions:
    """Each row's action and unit. `shown` has its items, and `question` numbers what it asked.

    Rows that are actions of their own share a unit if they share a question. Longer actions share
    one if they show the same items about the same anchor.
    """
    people = judgments.get("subject", pd.Series(0, judgments.index))
    subject, own = pd.factorize(people)[0], np.arange(len(shown))
    trial = np.full(len(own), -1)
    if "trial" in judgments and judgments.trial.nunique(dropna=False) > 1:
        trial = pd.factorize(judgments.trial)[0]
    marked, run = trial >= 0, own.copy()
    if anchored and shown.shape[1] == 3 and not marked.all():
        run[~marked] = _runs(subject[~marked], shown[~marked], question[~marked])
    if not marked.any() and (run == own).all():
        return Actions(own, question, "")
    action = row_numbers(np.column_stack([marked, subject * marked, np.where(marked, trial, run)]))
    several = _varies_within(action, question)
    if not several.any():
        return Actions(own, question, "")

    one_anchor = ~_varies_within(action, shown[:, 0]) & anchored
    # The sum of random numbers, one for each item shown, stands for the set of them.
    entries = np.unique(action[:, None] * (size := shown.max() + 1) + shown)
    marks = np.random.default_rng(0).integers(2**40, size=size)
    sets = np.zeros(action.max() + 1, np.int64)
    np.add.at(sets, entries // size, marks[entries % size])
    key = np.select([~several, one_anchor], [question, sets[action] + shown[:, 0]], action)
    unit = pd.MultiIndex.from_arrays([several * (1 + one_anchor), key]).factorize(sort=True)[0]
    ways = {"with the same `trial`": marked, "in a run about one anchor": ~marked}
    how = " or ".join(way for way, rows in ways.items() if (several & rows).any())
    whose = "One subject's rows" if "subject" in judgments else "Rows"
    words = (
        f"{whose} {how} were taken for one trial: {several.sum():,} rows became "
        f"{len(np.unique(action[several])):,} trials. Each stays in one fold, and counts once in "
        "every interval. A `trial` column says which rows belong together."
    )
    return Actions(np.where(several, len(own) + action, own), unit, words)


def row_numbers(rows: np.ndarray) -> np.ndarray:
    """A number for each row of integers >= -1, the same for equal rows, in their sorted order."""
    key = np.zeros(len(rows), np.int64)
    for column in rows.T:
        size = int(column.max(initial=0)) + 2
        if key.max(initial=0) > 2**62 // size:
            key = np.unique(key, return_inverse=True)[1]
        key = key * size + column + 1
    return np.unique(key, return_inverse=True)[1]


def on_cycles(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Which edges of a directed graph lie on a cycle: both ends are in one strong component."""
    nodes, distinct = pd.factorize(np.concatenate([start, end]))
    start, end = nodes.reshape(2, -1)
    graph = sparse.csr_array((np.ones(len(start)), (start, end)), shape=(len(distinct),) * 2)
    component = connected_components(graph, connection="strong")[1]
    return np.asarray(component[start] == component[end])


def _runs(subject: np.ndarray, shown: np.ndarray, question: np.ndarray) -> np.ndarray:
    """A number for each row, shared by a run of one subject's rows that looks like one action.

    In a ranking or a move, most rows share an option with the one before. In a sample from labels,
    no option is both closer and farther. A file that is merely sorted by anchor shows neither.
    """
    own, (anchor, closer, farther) = np.arange(len(shown)), shown.T
    continues = np.append(False, (np.diff(subject) == 0) & (np.diff(anchor) == 0))
    moves_on = np.append(True, np.diff(question) != 0)  # one question's votes may fill two rows
    run, links = np.cumsum(~continues) - 1, continues & moves_on
    luck = min(0.5, ((np.bincount(anchor) / len(own)) ** 2).sum())
    steps = np.bincount(run, links)
    in_runs = links.sum() > (luck + CLEARLY_IN_RUNS * (1 - luck)) * moves_on.sum()
    if not (candidate := steps >= (1 if in_runs else LONG_RUN - 1)).any():
        return own

    options = shown[:, 1:]
    overlaps = (options[:, :, None] == np.roll(options, 1, axis=0)[:, None]).any(axis=(1, 2))
    near, far = (run * (shown.max() + 1) + option for option in (closer, farther))
    chained = np.bincount(run, links & overlaps) > steps / 2
    two_sided = np.bincount(run, np.isin(near, far)) == 0
    contradictory = np.bincount(run, on_cycles(near, far)) > 0
    long = contradictory & (np.bincount(run) > len(own) / BLOCKS)
    block = np.where(long[run], own * BLOCKS // len(own), 0)
    # A short run can look like either by luck, so the other runs must bear it out.
    repeats = 2 * len(own) - len(np.unique(near)) - len(np.unique(far))
    are_long = np.median(steps[candidate]) >= LONG_RUN - 1
    two_sided &= two_sided[candidate].mean() > 0.95 and (are_long or repeats >= LONG_RUN)
    chained &= (chained[candidate].mean() > 0.5) | (steps >= LONG_RUN - 1)
    grouped = (candidate & (chained | two_sided))[run]
    return row_numbers(np.column_stack([run, np.where(grouped, block, own)]))


def _varies_within(group: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each row, whether its group holds more than one value."""
    some = np.empty(group.max() + 1, values.dtype)
    some[group] = values
    return (np.bincount(group, values != some[group]) > 0)[group]
