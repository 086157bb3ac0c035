"""What `analyse` returns (docs/report.md)."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from simadapt.analysis.embedding import Embedding
from simadapt.analysis.similarity import Similarity
from simadapt.report.contradictions import Contradictions
from simadapt.studies.kinds import Kind, kind_of
from simadapt.studies.study import Study


def _no_table() -> Any:
    return field(default_factory=pd.DataFrame)


def _no_series() -> Any:
    return field(default_factory=lambda: pd.Series(dtype=float))


@dataclass(repr=False)
class Report:
    """What `analyse` found. A check that was skipped, or found nothing, leaves its table empty.

    Intervals are 95%. Accuracies are percentages of held-out votes, and gains are in points.

    Attributes
    ----------
    summary : str
        How much the facets explain, in words.
    models : DataFrame
        By model: percent, low, high, and its paired gain over the facets, gain_low and gain_high.
        `ladder` is the same without the noise ceiling's estimate.
    accuracy : DataFrame
        Their first three columns, with the rows "gain over uniform" and, for the subjects'
        own weights, "gain over learned".
    weights : DataFrame
        facet, weight, low, high; the largest weight first.
    intervals : DataFrame
        By facet: its intervals over other triplets, other subjects and other items.
    importance (or worth), twins : DataFrame
        Each facet's accuracy alone and the points lost without it; facets that are nearly alike.
    combination : DataFrame
        The exponent and the saturation of a Minkowski sum: value, low and high.
    missing_direction, resemblances : Series
        By id, the best facet to add; and its rank correlation with the items' columns.
    misplaced : DataFrame
        The pairs of items that the facets misplace most.
    subjects, subject_checks : DataFrame
        A column of weights for each subject; a row of agreements and a flag for each.
    people, groups : DataFrame
        Each subject's and each group's weights, with intervals; for groups, each facet's p-value.
    people_p, reliability : float, Series
        The p-value for everyone having the same weights; each facet's split-half reliability.
    sets : Series
        By id, the set of items that trials link it to.
    similarity, embedding : Similarity, Embedding or None
        Fitted on all judgments.
    warnings, cuts, notes : list of str
        Reasons for distrust; what was cut down or skipped for size; how to read the scores.
    """

    study: Study
    learner: str
    similarity: Similarity | None
    triplets: int
    chance: float
    contradictions: Contradictions
    worst: pd.DataFrame
    weights: pd.DataFrame = _no_table()
    accuracy: pd.DataFrame = _no_table()
    subjects: pd.DataFrame = _no_table()
    warnings: list[str] = field(default_factory=list)
    cuts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    summary: str = ""
    scored_on: str = ""  # the held-out votes, in words
    interval_kind: str = ""  # what `weights` low and high speak for, in words
    seed: int = 0
    ladder: pd.DataFrame = _no_table()
    intervals: pd.DataFrame = _no_table()
    worth: pd.DataFrame = _no_table()
    twins: pd.DataFrame = _no_table()
    subject_checks: pd.DataFrame = _no_table()
    embedding: Embedding | None = None
    missing_direction: pd.Series = _no_series()
    resemblances: pd.Series = _no_series()
    misplaced: pd.DataFrame = _no_table()
    models: pd.DataFrame = _no_table()
    combination: pd.DataFrame = _no_table()
    people: pd.DataFrame = _no_table()
    people_p: float = np.nan
    reliability: pd.Series = _no_series()
    groups: pd.DataFrame = _no_table()
    sets: pd.Series = _no_series()
    units_are_triplets: bool = True  # `triplets` counts the units, whatever they are

    @property
    def importance(self) -> pd.DataFrame:
        return self.worth

    @property
    def kind(self) -> Kind:
        return kind_of(self.study.judgments)

    def __repr__(self) -> str:
        return f"<Report on {self.study.name!r}. {self.summary}>"
