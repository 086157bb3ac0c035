"""What `analyse` returns, and its tables as they are written to files (docs/report.md)."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from simadapt.analysis.embedding import Embedding
from simadapt.analysis.similarity import Similarity
from simadapt.report.scores import Estimate
from simadapt.studies.study import Study
from simadapt.studies.trials import Trials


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
    summary, methods : str
        The answer in words, whose paragraphs are `findings`; and a paragraph for a paper.
    models, new_items : DataFrame
        By model: percent, low, high, and its paired gain over the facets, gain_low and gain_high.
        The first is for new judgments of these items, and the second for items that no fit saw.
    predictions : DataFrame
        Each judgment behind `models`, with its fold and each model's hit.
    weights : DataFrame
        facet, weight, low, high; the largest weight first.
    intervals : DataFrame
        By facet: its intervals over other triplets, other subjects and other items.
    importance : DataFrame
        By facet, the most influential first: its accuracy alone, the points lost without it, its
        percentage of all influence on the answers, and its source.
    sources, source_pairs : DataFrame
        By source: alone, lost, low, high. And the difference between each two sources alone.
    twins : DataFrame
        Pairs of facets that are nearly alike.
    combination : DataFrame
        The exponent and the saturation of a Minkowski sum: value, low and high.
    missing_direction, resemblances, predictability : Series
        By id, the best facet to add; its rank correlation with the items' columns; and how well
        each facet's own values predict it for hidden items.
    loss_saved : Estimate or None
        The held-out log loss that one more facet saves, in hundredths of a nat for each trial.
    misplaced : DataFrame
        The pairs of items that the facets misplace most.
    subjects, subject_checks : DataFrame
        A column of weights for each subject; a row of agreements and a flag for each.
    people, groups : DataFrame
        Each subject's and each group's weights, with intervals; for groups, each facet's p-value.
    people_p, reliability : float, Series
        The p-value for everyone having the same weights; each facet's split-half reliability.
    contradictions, worst : DataFrame
        The most disputed questions, and the judgments that the weights fit worst.
    sets : Series
        By id, the set of items that trials link it to.
    triplets : int
        The number of distinct triplets, rated pairs or sets of options.
    similarity, embedding : Similarity, Embedding or None
        Fitted on all judgments.
    warnings, cuts, notes : list of str
        Reasons for distrust; what was cut down or skipped; how to read the scores.
    """

    study: Study
    trials: Trials  # without X
    learner: str
    seed: int
    triplets: int
    chance: float
    similarity: Similarity | None = None
    embedding: Embedding | None = None
    findings: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    cuts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    methods: str = ""
    scored_on: str = ""  # the held-out votes, in words
    tested: bool = False  # whether those are a separate test set
    intervals_over: str = ""  # what `weights` low and high speak for
    models: pd.DataFrame = _no_table()
    new_items: pd.DataFrame = _no_table()
    predictions: pd.DataFrame = _no_table()
    weights: pd.DataFrame = _no_table()
    intervals: pd.DataFrame = _no_table()
    importance: pd.DataFrame = _no_table()
    sources: pd.DataFrame = _no_table()
    source_pairs: pd.DataFrame = _no_table()
    twins: pd.DataFrame = _no_table()
    combination: pd.DataFrame = _no_table()
    missing_direction: pd.Series = _no_series()
    resemblances: pd.Series = _no_series()
    predictability: pd.Series = _no_series()
    loss_saved: Estimate | None = None
    misplaced: pd.DataFrame = _no_table()
    subjects: pd.DataFrame = _no_table()
    subject_checks: pd.DataFrame = _no_table()
    people: pd.DataFrame = _no_table()
    people_p: float = np.nan
    reliability: pd.Series = _no_series()
    groups: pd.DataFrame = _no_table()
    contradictions: pd.DataFrame = _no_table()
    worst: pd.DataFrame = _no_table()
    sets: pd.Series = _no_series()

    @property
    def summary(self) -> str:
        return " ".join(self.findings)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table that has rows, with its index as a column, by the stem of its file."""
        return {name: table for name, table_of in TABLES.items() if len(table := table_of(self))}

    def __repr__(self) -> str:
        return f"<Report on {self.study.name!r}. {self.summary}>"


def weights_with_subjects(report: Report) -> pd.DataFrame:
    """facet, weight, low, high, and a column of weights for each subject."""
    if report.subjects.empty:
        return report.weights
    return report.weights.join(report.subjects.add_prefix("subject "), on="facet")


def _coordinates(report: Report) -> pd.DataFrame:
    if report.embedding is None:
        return pd.DataFrame()
    table = report.embedding.coordinates
    if report.sets.nunique() > 1:
        table = table.assign(set=report.sets.astype("Int64"))
    return table.rename_axis("id").reset_index()


TABLES: dict[str, Callable[[Report], pd.DataFrame]] = {
    "accuracy": lambda report: report.models.reset_index(),
    "new_items": lambda report: report.new_items.reset_index(),
    "predictions": lambda report: report.predictions,
    "weights": weights_with_subjects,
    "intervals": lambda report: report.intervals.reset_index(),
    "worth": lambda report: report.importance.reset_index(),
    "sources": lambda report: report.sources.reset_index(),
    "source_pairs": lambda report: report.source_pairs,
    "twins": lambda report: report.twins,
    "combination": lambda report: report.combination.reset_index(),
    "missing_direction": lambda report: report.missing_direction.rename_axis("id").reset_index(),
    "resemblances": lambda report: report.resemblances.reset_index(),
    "predictability": lambda report: report.predictability.reset_index(),
    "misplaced_pairs": lambda report: report.misplaced,
    "coordinates": _coordinates,
    "subjects": lambda report: report.subject_checks.reset_index(),
    "people": lambda report: report.people,
    "reliability": lambda report: report.reliability.reset_index(),
    "groups": lambda report: report.groups,
    "disputed": lambda report: report.contradictions,
    "worst_judgments": lambda report: report.worst,
}
