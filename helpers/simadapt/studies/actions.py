"""Which rows of judgments came from one action, and so must stay in one fold.

A ranking that was turned into triplets gives many rows, and they repeat each other. If some are
trained on and others tested, random rankings seem predictable. Nothing here looks at the order of
the rows, so a sorted or shuffled file gives the same groups.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

SHARED_ITEMS = 0.1  # of a row's items, beyond chance, that the rows of one trial have in common
STANDARD_ERRORS = 4.0  # by which options must recur more often than in separate questions
MISSED_CHANCES = 20  # to contradict oneself, none of them taken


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
    own = np.arange(len(shown))
    subject, trial = (
        pd.factorize(judgments.get(name, pd.Series(index=judgments.index)), sort=True)[0]
        for name in ("subject", "trial")
    )
    occasion, action, reasons = row_numbers(np.column_stack([subject, trial])), own, []
    marked = (trial >= 0) & (len(np.unique(trial)) > 1)
    if marked.any() and _have_items_in_common(occasion[marked], shown[marked]):
        action = np.where(marked, len(own) + occasion, own)
        reasons.append("with the same `trial`")
    if anchored and shown.shape[1] == 3 and (rest := action == own).any():
        about = row_numbers(np.column_stack([occasion, shown[:, 0]]))
        if _look_derived(about[rest], shown[rest]):
            action = np.where(rest, 2 * len(own) + about, action)
            reasons.append("about one anchor")
    action = np.unique(action, return_inverse=True)[1]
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
    whose = "One subject's rows" if "subject" in judgments else "Rows"
    words = (
        f"{whose} {' or '.join(reasons)} look like parts of one action, such as a ranking, so "
        f"{several.sum():,} rows were put in {len(np.unique(action[several])):,} groups. A group "
        "stays in one fold, and counts once in every interval. If each row is a separate answer, "
        "give each its own number in a `trial` column."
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


def _ordered_pairs(keys: np.ndarray) -> float:
    """How many ordered pairs of different entries have the same key."""
    counts = np.unique(keys, return_counts=True)[1].astype(float)
    return float(counts @ (counts - 1))


def _have_items_in_common(group: np.ndarray, shown: np.ndarray) -> bool:
    """Whether two rows of one group share clearly more items than any two rows do.

    The rows of one action do. Those that share a counter, which restarts in each block, do not.
    """
    if not (pairs := _ordered_pairs(group)):
        return False
    within = _ordered_pairs(group[:, None] * (shown.max() + 1) + shown) / pairs
    overall = _ordered_pairs(shown) / (len(shown) * (len(shown) - 1))
    return within - overall > SHARED_ITEMS * (shown.shape[1] - overall)


def _look_derived(group: np.ndarray, shown: np.ndarray) -> bool:
    """Whether the triplets in each group, which share an anchor, may come from larger actions.

    A group is a directed graph, with an edge from each closer option to the farther one. Separate
    questions scatter its edges, and people contradict themselves now and then.
    """
    group = np.unique(group, return_inverse=True)[1]
    nodes = row_numbers(np.column_stack([group.repeat(2), shown[:, 1:].ravel()])).reshape(-1, 2)
    _, first, repeats = np.unique(
        row_numbers(np.sort(nodes)), return_index=True, return_counts=True
    )
    rows, squares = np.bincount(group).astype(float), np.bincount(group[first], repeats**2)

    # 1. Options recur under one anchor more often than their popularity explains.
    popularity = np.bincount(shown[:, 1:].ravel(), minlength=shown.max() + 1).astype(float)
    of_anchor = np.zeros(len(rows))
    of_anchor[group] = popularity[shown[:, 0]]
    options = (popularity.sum() - of_anchor) ** 2 / (popularity @ popularity - of_anchor**2)
    chance = np.minimum(4 / (options + 1), 1)  # that two different questions share an option
    recurrences = float((np.bincount(nodes.ravel()) ** 2).sum() - 2 * squares.sum())
    variance = 2 * chance @ (squares**2 - np.bincount(group[first], repeats.astype(float) ** 4))
    if recurrences - chance @ (rows**2 - squares) > STANDARD_ERRORS * np.sqrt(variance + 4):
        return True

    # 2. Every question is there several times, as when several people rank all the items.
    if len(first) > 0.9 * (options * (options - 1) / 2).sum() and len(group) > 1.5 * len(first):
        return True

    # 3. No answer contradicts the others, though many could: by a cycle, or by a change of sides.
    closer, farther = nodes.T
    graph = sparse.csr_array((np.ones(len(nodes)), (closer, farther)), shape=(nodes.max() + 1,) * 2)
    loops = len(first) - graph.shape[0] + connected_components(graph, directed=False)[0]
    chances = loops if np.isin(closer, farther).any() else _ordered_pairs(nodes[first]) / 2
    return bool(chances >= MISSED_CHANCES and not on_cycles(closer, farther).any())


def _varies_within(group: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each row, whether its group holds more than one value."""
    some = np.empty(group.max() + 1, values.dtype)
    some[group] = values
    return (np.bincount(group, values != some[group]) > 0)[group]
