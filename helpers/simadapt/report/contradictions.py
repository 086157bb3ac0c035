"""Where a study's judgments contradict each other, the facets, or the fitted weights."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from simadapt.learners.measures import predicted
from simadapt.studies.actions import on_cycles
from simadapt.studies.constraints import TRIPLE, _edges, cancel_opposites
from simadapt.studies.kinds import CLOSER
from simadapt.studies.study import Study
from simadapt.studies.trials import Trials

SHOWN = 5


class Contradictions(NamedTuple):
    disputed: int  # triplets with votes for a constraint and for its opposite
    constraints: int  # those left when opposite votes have cancelled
    on_cycles: int  # those of them that lie on a longer cycle
    unexplained: int  # answers that no weights >= 0 can satisfy
    most_disputed: pd.DataFrame


def contradictions(study: Study, given: Trials) -> Contradictions:
    if not given:  # ratings of pairs that have no item in common
        return Contradictions(0, 0, 0, 0, pd.DataFrame())
    by_id = study.items.index.factorize(sort=True)[0]
    given = given.changed(unit=CLOSER.questions(by_id[given.positions]))
    edges = _edges(given, study.items.index)
    left = cancel_opposites(edges)
    # Answers under different anchors are to different questions, and cannot conflict.
    question = ["triplet", "anchor"] if given.kind.anchored else ["triplet"]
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


def worst_fitting(study: Study, given: Trials, weights: np.ndarray) -> pd.DataFrame:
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


def _in_words(study: Study, given: Trials, positions: np.ndarray) -> list[str]:
    return [
        given.kind.in_words(ids) for ids in study.items.index.to_numpy()[given.positions[positions]]
    ]


def _dispute(
    study: Study, given: Trials, triplet: int, anchor: object = None
) -> tuple[object, str]:
    """A question's first row, and its two commonest answers with their votes."""
    positions = np.flatnonzero(given.unit == triplet)
    if anchor is not None:
        positions = positions[study.items.index[given.positions[positions, 0]] == anchor]
    words = np.array(_in_words(study, given, positions))
    top = pd.Series(given.votes[positions]).groupby(words).sum().nlargest(2)
    answers = "; ".join(f"{answer} ({votes:g})" for answer, votes in top.items())
    return study.source_rows[given.row[positions[0]]], answers


def _count_on_cycles(constraints: pd.DataFrame, ids: pd.Index) -> int:
    if not len(constraints):
        return 0
    s, a, b = (ids.get_indexer(constraints[name]).astype(np.int64) for name in TRIPLE)
    return int(on_cycles(*(np.minimum(s, o) * len(ids) + np.maximum(s, o) for o in (a, b))).sum())
