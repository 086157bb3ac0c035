"""Where a study's judgments contradict each other, the facets, or the fitted weights."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from simadapt.learners.measures import predicted
from simadapt.studies.answers import Answers
from simadapt.studies.constraints import (
    ITEMS,
    TRIPLE,
    VOTES,
    cancel_opposites,
    from_judgments,
    is_anchored,
)
from simadapt.studies.study import Study

SHOWN = 5


class Contradictions(NamedTuple):
    disputed: int  # triplets with votes for a constraint and for its opposite
    constraints: int  # those left when opposite votes have cancelled
    on_cycles: int  # those of them that lie on a longer cycle
    unexplained: int  # answers that no weights >= 0 can satisfy
    most_disputed: pd.DataFrame


def contradictions(study: Study, given: Answers) -> Contradictions:
    edges = from_judgments(study.judgments)
    left = cancel_opposites(edges)
    # Answers under different anchors are to different questions, and cannot conflict.
    question = ["triplet", "anchor"] if is_anchored(study.judgments) else ["triplet"]
    votes, kept = (table.groupby(question).weight.sum() for table in (edges, left))
    cancelled = (1 - kept.reindex(votes.index, fill_value=0) / votes).loc[lambda c: c > 1e-9]
    worst = (cancelled * votes).dropna().nlargest(SHOWN).index.to_frame()
    rows = [_dispute(study, given, *key) for key in worst.itertuples(index=False)]
    hopeless = np.all(given.X <= 0, axis=2).any(axis=1) if study.facets else np.zeros(0)
    return Contradictions(
        disputed=cancelled.index.get_level_values("triplet").nunique(),
        constraints=len(left),
        on_cycles=_count_on_cycles(left, study.items.index),
        unexplained=int(hopeless.sum()),
        most_disputed=pd.DataFrame(rows, columns=["first row", "answers (votes)"]),
    )


def worst_fitting(study: Study, given: Answers, weights: np.ndarray) -> pd.DataFrame:
    """The wrongly predicted answers with the largest product of votes and shortfall.

    The shortfall is how much closer the wrong pair is, in units of the mean distance.
    """
    shortfall = -(given.X @ weights).min(axis=1) / np.abs(weights).sum()
    order = np.argsort(-given.votes * shortfall, kind="stable")[:SHOWN]
    order = order[~predicted(given.X[order], weights)]
    table = pd.DataFrame(
        {
            "row": study.source_rows[given.row[order]],
            "answer": _in_words(study, given, order),
            "votes": given.votes[order],
            "shortfall": np.abs(shortfall[order]),
        }
    )
    if "subject" in study.judgments:
        table.insert(1, "subject", study.judgments.subject.to_numpy()[given.row[order]])
    return table


def _in_words(study: Study, given: Answers, positions: np.ndarray) -> list[str]:
    rows = study.judgments.iloc[given.row[positions]]
    if is_anchored(rows):
        return [f"{a} is closer to {s} than {b} is" for s, a, b in rows[TRIPLE].to_numpy()]
    # A row's answers are adjacent, one for each of its items that has votes.
    nth_answer = positions - np.searchsorted(given.row, given.row[positions])
    words = []
    for ids, votes, nth in zip(rows[ITEMS].values, rows[VOTES].values, nth_answer, strict=True):
        others = [str(one) for one in ids]
        odd = others.pop(np.flatnonzero(votes)[nth])
        words.append(f"{odd} is odd beside {' and '.join(sorted(others))}")
    return words


def _dispute(
    study: Study, given: Answers, triplet: int, anchor: object = None
) -> tuple[object, str]:
    """A question's first row, and its two commonest answers with their votes."""
    positions = np.flatnonzero(given.triplet == triplet)
    if anchor is not None:
        positions = positions[study.judgments.anchor.to_numpy()[given.row[positions]] == anchor]
    words = np.array(_in_words(study, given, positions))
    top = pd.Series(given.votes[positions]).groupby(words).sum().nlargest(2)
    answers = "; ".join(f"{answer} ({votes:g})" for answer, votes in top.items())
    return study.source_rows[given.row[positions[0]]], answers


def _count_on_cycles(constraints: pd.DataFrame, ids: pd.Index) -> int:
    """An edge of the graph of pairs is on a cycle if both ends are in one strong component."""
    if not len(constraints):
        return 0
    s, a, b = (ids.get_indexer(constraints[name]).astype(np.int64) for name in TRIPLE)
    pairs = np.concatenate([np.minimum(s, o) * len(ids) + np.maximum(s, o) for o in (a, b)])
    nodes, distinct = pd.factorize(pairs)
    start, end = nodes.reshape(2, -1)
    graph = sparse.csr_array((np.ones(len(start)), (start, end)), shape=(len(distinct),) * 2)
    component = connected_components(graph, connection="strong")[1]
    return int((component[start] == component[end]).sum())
