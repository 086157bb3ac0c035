"""Everything that `simadapt fit` says about a study (notebooks 17 and 18, docs/report.md)."""

from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from tqdm import tqdm

from simadapt._likelihoods import apart
from simadapt.analysis import _weight_intervals as weighing
from simadapt.analysis.cross_validation import random_folds
from simadapt.analysis.embedding import Embedding
from simadapt.analysis.evidence import evidence_for, triples_of
from simadapt.analysis.similarity import Similarity
from simadapt.analysis.subjects import fit_subjects
from simadapt.checks import check_number
from simadapt.learners.base import to_valid
from simadapt.learners.logistic import Logistic
from simadapt.learners.names import as_learner, labelled
from simadapt.report import _budget as budget
from simadapt.report import _conclusions as verdicts
from simadapt.report import _importance as worth
from simadapt.report import _missing as missing
from simadapt.report import _scores as ladder
from simadapt.report._budget import FOLDS, RESAMPLES, Budget
from simadapt.report._contradictions import Contradictions, contradictions, worst_fitting
from simadapt.report._scores import FEWEST_TRIPLETS, LEARNED, PERSONAL, UNIFORM, Scores
from simadapt.report._subject_checks import check_subjects
from simadapt.studies.answers import Answers, Triples
from simadapt.studies.facets import facet_distances
from simadapt.studies.study import Study

GAIN, PERSONAL_GAIN = "gain over uniform", "gain over learned"


def _no_table() -> Any:
    return field(default_factory=pd.DataFrame)


@dataclass(repr=False)
class Report:
    """What `analyse` found. A check that was skipped, or found nothing, leaves its table empty.

    Intervals are 95%. Accuracies are percentages of held-out votes, and gains are in points.

    Attributes
    ----------
    summary : str
        How much the facets explain, in words.
    ladder : DataFrame
        By model: percent, low, high, and its paired gain over the facets, gain_low and gain_high.
    accuracy : DataFrame
        The ladder's first three columns, with the rows "gain over uniform" and, for the subjects'
        own weights, "gain over learned".
    weights : DataFrame
        facet, weight, low, high; the largest weight first.
    intervals : DataFrame
        By facet: its intervals over other triplets, other subjects and other items.
    worth, twins : DataFrame
        Each facet's accuracy alone and the points lost without it; facets that are nearly alike.
    missing_direction, resemblances : Series
        By id, the best facet to add; and its rank correlation with the items' columns.
    misplaced : DataFrame
        The pairs of items that the facets misplace most.
    subjects, subject_checks : DataFrame
        A column of weights for each subject; a row of agreements and a flag for each.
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
    missing_direction: pd.Series = field(default_factory=lambda: pd.Series(dtype=float))
    resemblances: pd.Series = field(default_factory=lambda: pd.Series(dtype=float))
    misplaced: pd.DataFrame = _no_table()

    def __repr__(self) -> str:
        return f"<Report on {self.study.name!r}. {self.summary}>"


def analyse(study: Study, *, test: Any = None, learner: Any = "logistic", seed: int = 0) -> Report:
    """Fit a study's weights, and find how far they hold, how much they explain and what they miss.

    Parameters
    ----------
    study : Study
        With no facets, it gets the embedding and the checks of its subjects.
    test : Study, or judgments in any form that `Study` takes, optional
        Votes to score the models on, in place of ten folds of the study's own. Nothing is fitted
        or chosen on them. A `Study` may bring items of its own.
    learner : str or estimator
        Learns the weights. What the facets explain and miss is always judged by the logistic one.
    seed : int
        Decides the folds, and the embeddings' starts.

    Returns
    -------
    Report
        Its `weights` has facet, weight, low and high; with subjects, the intervals speak for the
        population that they came from. docs/report.md describes every table.
        `simadapt.plots.write_report` writes them as a page.

    Examples
    --------
    >>> from simadapt import Study
    >>> rng = np.random.default_rng(0)
    >>> items = pd.DataFrame(rng.random((20, 2)), columns=["size", "price"])
    >>> s, a, b = rng.random((200, 20)).argsort()[:, :3].T
    >>> size = items["size"].to_numpy()
    >>> answers = np.where(abs(size[s] - size[a]) < abs(size[s] - size[b]), [s, a, b], [s, b, a])
    >>> report = analyse(Study(items, answers.T))
    >>> report.weights.query("low > 0").facet.tolist(), report.missing_direction.empty
    (['size'], True)
    """
    return _Analysis(study, learner, seed, whole=True).run(test)


def make_report(study: Study, learner: Any = "logistic", seed: int = 0) -> Report:
    """`analyse` without the embeddings, and with intervals for these subjects and no others."""
    return _Analysis(study, learner, seed, whole=False).run(None)


class Votes(NamedTuple):
    """The same answers as the facets see them, and as an embedding does."""

    answers: Answers
    triples: Triples

    def where(self, rows: np.ndarray) -> "Votes":
        return Votes(self.answers[rows], self.triples[rows])


class _Analysis:
    """The steps of one report, and the arrays that they share."""

    budget: Budget

    def __init__(self, study: Study, learner: Any, seed: int, *, whole: bool) -> None:
        check_number("seed", seed, 0, whole=True)
        self.study, self.model, self.seed, self.whole = study, as_learner(learner), seed, whole
        self.given = given = Votes(study.answers(), triples_of(study))
        self.subjects = weighing.count_subjects(given.answers)
        self.report = Report(
            study,
            next(iter(labelled([learner]))),
            similarity=None,
            triplets=int(given.answers.triplet.max()) + 1,
            chance=100 / (given.answers.X.shape[1] + 1),
            contradictions=contradictions(study, given.answers),
            worst=pd.DataFrame(),
            weights=pd.DataFrame(columns=["facet", "weight", "low", "high"]),
            seed=seed,
        )

    def run(self, test: Any) -> Report:
        report = self.report
        tested = None if test is None else _with_test_judgments(self.study, test)
        # Shown only on a terminal, and gone when the report appears.
        with tqdm(disable=None, leave=False, bar_format="{desc} [{elapsed}]") as self.status:
            self._fit_weights()
            self._fit_subjects()
            scores = folded = None
            if report.triplets < FOLDS:
                report.cuts.append(
                    f"Intervals and held-out accuracy need at least {FOLDS} triplets."
                )
            elif tested is None or self.subjects > 1:
                scores = folded = self._cross_validate(for_ladder=tested is None)
            if tested is not None:
                scores = self._score_test(tested)
            if self.embeds:
                self._say("embedding all judgments")
                report.embedding = Embedding(random_state=self.seed).fit(self.study)
            if scores is not None:
                self._judge(scores)
            if folded is not None and self.subjects > 1 and self.whole:
                self._check_subjects(folded)
        return report

    @property
    def embeds(self) -> bool:
        return (self.whole or not self.study.facets) and self.budget.embedded_folds > 0

    def _say(self, step: str) -> None:
        self.status.set_description_str(step)

    def _fit_weights(self) -> None:
        report, study, (answers, triples) = self.report, self.study, self.given
        if not study.facets:
            self.budget = Budget.of(answers, len(study.items), 0, 0)
            return
        self._say(f"fitting {report.learner}")
        model = clone(self.model)
        self.taught = evidence_for(model, study, answers)
        cost = budget.teach_and_cost(model, self.taught)
        self.budget = Budget.of(answers, len(study.items), self.subjects, cost)
        logistic = model if _is_default(model) else answers.teach(Logistic())
        self.v = logistic.coef_
        influence = self.v * np.sqrt(np.einsum("jrf,jrf->f", answers.X, answers.X))
        self.weighed = np.argsort(-influence, kind="stable")[: budget.WEIGHED_FACETS * self.whole]

        self._say("finding the intervals")
        over = weighing.SUBJECTS if self.whole and self.subjects > 1 else weighing.TRIPLETS
        if isinstance(model, Logistic):
            report.intervals = weighing.logistic_intervals(study, answers, model, triples.positions)
            report.interval_kind = f"95% intervals over {over}"
            if over == weighing.SUBJECTS and len(report.intervals):
                report.notes += verdicts.on_few_subjects(self.subjects)
        elif report.triplets >= FEWEST_TRIPLETS:
            self._bootstrap(model)
        report.weights = weighing.with_intervals(study, model.weights_, report.intervals, over)
        report.intervals = report.intervals.reindex(report.weights.facet).dropna()
        report.similarity = Similarity(study.facets, model.weights_)
        report.worst = worst_fitting(study, answers, model.weights_)
        if report.triplets >= FEWEST_TRIPLETS:
            report.twins = worth.twins(answers.X, study.facet_names)
        report.warnings += verdicts.on_weights(answers, model.weights_, report.twins)
        if self.whole and not self.embeds:
            report.cuts.append(
                "The embeddings were skipped for size, so nothing is said to be missing."
            )

    def _bootstrap(self, model: Any) -> None:
        report, resamples = self.report, self.budget.resamples
        if not resamples:
            report.cuts.append(
                "The bootstrap was skipped for size, so the weights have no intervals."
            )
            return
        if resamples < RESAMPLES:
            report.cuts.append(f"The bootstrap was cut from {RESAMPLES} to {resamples} resamples.")
        self._say(f"fitting {report.learner} to {resamples} resamples")
        report.intervals = weighing.bootstrap_intervals(self.study, model, resamples, self.seed)
        report.interval_kind = "95% bootstrap intervals over triplets"
        report.notes.append(
            "The bootstrap shows how this learner's weights vary with these subjects' triplets. "
            "For intervals to publish, use the logistic learner."
        )

    def _fit_subjects(self) -> None:
        if self.subjects < 2 or not self.study.facets:
            return
        if not self.budget.fits_subjects:
            self.report.cuts.append(
                f"Weights for each of {self.subjects:,} subjects were skipped for size."
            )
            return
        self._say(f"fitting {self.subjects:,} subjects")
        common, own = fit_subjects(self.given.answers, self.seed)
        names = pd.unique(self.study.judgments.subject)
        personal = [to_valid(own.get(name, common)) for name in names]
        facets = pd.Index(self.study.facet_names, name="facet")
        self.report.subjects = pd.DataFrame(personal, names, facets).T

    def _check_subjects(self, folded: Scores) -> None:
        report, table = self.report, folded.table
        if self.study.facets and self.budget.folds < FOLDS:
            # Use every answer: one subject among many has little pull on the common weights.
            fitted = pd.Series(ladder.guessed(self.given.answers.X @ self.v))
            table = table.fillna({ladder.FACETS: fitted, ladder.CHANCE: table[ladder.CHANCE].max()})
            report.cuts.append("The subjects' agreement with the model is not all held out.")
        report.subject_checks = check_subjects(
            self.study, *self.given, replace(folded, table=table)
        )
        report.warnings += verdicts.on_subjects(report.subject_checks)
        if PERSONAL not in folded and report.subject_checks.flag.any():
            report.notes.append(
                "The subjects' own weights were not scored, so one who is flagged as answering at "
                "random may only have an unusual taste."
            )

    def _cross_validate(self, *, for_ladder: bool) -> Scores:
        report, plan, (answers, triples) = self.report, self.budget, self.given
        fold_of = random_folds(np.arange(report.triplets), FOLDS, self.seed)
        personal = plan.personal_folds * (not report.subjects.empty)
        embedded = plan.embedded_folds * (self.embeds and (for_ladder or not self.study.facets))
        folds, tables = plan.folds if self.study.facets else embedded, []
        for fold in range(folds):
            self._say(f"scoring fold {fold + 1} of {folds}")
            held = fold_of[answers.triplet] == fold
            train, test = self.given.where(~held), self.given.where(held)
            columns = self._score(
                self.study, train, test, personal=fold < personal, embedded=fold < embedded
            )
            tables.append(pd.DataFrame(columns, np.flatnonzero(held), dtype=float))
        table = pd.concat(tables).reindex(range(len(answers)))

        if for_ladder:
            report.scored_on = f"{FOLDS} folds of whole triplets"
            report.cuts += budget.fewer_folds("The models", folds)
            if not report.subjects.empty and personal < folds:
                report.cuts += budget.fewer_folds("The subjects' weights", personal)
            if 0 < embedded < folds:
                report.cuts += budget.fewer_folds("The embeddings", embedded)
        training = report.triplets * (1 - 1 / FOLDS)
        return Scores(
            table.assign(**ladder.noise_ceiling(triples)), answers.votes, answers.triplet, training
        )

    def _score_test(self, tested: Study) -> Scores | None:
        report, test = self.report, Votes(tested.answers(), triples_of(tested))
        triplets = int(test.answers.triplet.max()) + 1
        self._say("scoring the test set")
        report.scored_on = (
            f"a test set of {test.answers.votes.sum():,.0f} votes on {triplets:,} triplets"
        )
        report.chance = 100 / (test.answers.X.shape[1] + 1)
        warnings, notes = verdicts.on_overlap(self.given.triples, test.triples)
        doubts = [doubt for doubt in tested.doubts if doubt not in self.study.doubts]
        report.warnings += warnings + [f"In the test set: {doubt}" for doubt in doubts]
        report.notes += notes
        personal = not report.subjects.empty and test.answers.subject is not None
        columns = self._score(tested, self.given, test, personal=personal, embedded=self.embeds)
        table = pd.DataFrame(columns | ladder.noise_ceiling(test.triples), dtype=float)
        return Scores(table, test.answers.votes, test.answers.triplet, np.inf)

    def _score(
        self, study: Study, train: Votes, test: Votes, *, personal: bool, embedded: bool
    ) -> ladder.Columns:
        """Every model's hit or miss on each test answer. `study` has the items of both sides."""
        X, logistic = test.answers.X, None
        columns = {ladder.CHANCE: np.full(len(X), 1 / (X.shape[1] + 1))}
        if study.facets:
            model, taught = clone(self.model), train.answers
            if not model.models_answers:
                taught = self.taught[np.isin(self.taught.triplet, train.answers.triplet)]
            columns |= ladder.score_weights(model, taught, test.answers)
            logistic = model if _is_default(model) else train.answers.teach(Logistic())
            columns[ladder.FACETS] = ladder.guessed_by(X, logistic.coef_)
            columns |= worth.score_facets(logistic, X, self.weighed)
        if personal:
            columns |= ladder.score_subjects(train.answers, test.answers, self.seed)
        if embedded:
            rng = np.random.default_rng(self.seed)
            sides = (train.triples, test.triples), (train.answers.X, X)
            columns |= ladder.score_coordinates(study, *sides, logistic, rng)
        return columns

    def _judge(self, scores: Scores) -> None:
        """Turn the scores into tables, warnings and the summary."""
        report = self.report
        report.ladder = scores.ladder()
        report.accuracy = _accuracy(report.ladder, scores)
        report.notes += verdicts.on_ceiling(scores)
        if self.study.facets:
            report.warnings += verdicts.on_learning(scores)
            report.worth = worth.worth_table(scores, self.weighed, self.study.facet_names)
            if 0 < len(self.weighed) < len(self.study.facets):
                report.cuts.append(
                    f"Only the {len(self.weighed)} most influential facets were scored alone and "
                    "left out."
                )
            if ladder.COMBINED in scores:
                self._find_missing(scores)
        report.summary = verdicts.summary(scores)

    def _find_missing(self, scores: Scores) -> None:
        report, study, (answers, triples) = self.report, self.study, self.given
        lacks_one, falls_behind = verdicts.lacks_a_facet(scores), verdicts.falls_behind(scores)
        if not (lacks_one or falls_behind):
            return
        self._say("finding what is missing")
        rng, ids = np.random.default_rng(self.seed), study.items.index
        pairs = missing.offered_pairs(triples, rng)
        first, second = pairs["first"].to_numpy(), pairs["second"].to_numpy()
        distances = facet_distances(study.facets, study.items, first, second)
        if lacks_one:
            z, v = missing.extra_facet(answers.X, triples, self.v, len(ids), rng)
            direction = pd.Series(z[:, 0], ids, name="missing direction")
            report.missing_direction = direction.iloc[np.unique(triples.positions)].sort_values()
            report.resemblances = missing.resemblances(study, report.missing_direction)
            by_votes = distances @ v + apart(z[first], z[second])
        if falls_behind and report.embedding is not None:
            Z = report.embedding.coordinates.to_numpy()
            by_votes = apart(Z[first], Z[second])
        pairs = pairs.assign(first=ids[first], second=ids[second])
        chance = 1 / (answers.X.shape[1] + 1)
        report.misplaced = missing.misplaced_pairs(pairs, distances @ self.v, by_votes, chance)


def _is_default(model: Any) -> bool:
    return type(model) is Logistic and repr(model) == repr(Logistic())


def _with_test_judgments(study: Study, test: Any) -> Study:
    """The test's judgments, measured by the study's facets. Items that it brings come last."""
    if not isinstance(test, Study):
        test = Study(study.items, test, study.facets)
    tested, new = copy(study), test.items[~test.items.index.isin(study.items.index)]
    tested.judgments, tested.doubts = test.judgments, test.doubts
    if len(new):
        needed = [c for facet in study.facets for c in facet.columns if c in study.items]
        if lacking := [column for column in needed if column not in new]:
            raise ValueError(
                f"The test set has the new item {new.index.tolist()[0]!r}, but not the column "
                f"{lacking[0]!r} to place it by."
            )
        tested.items = pd.concat([study.items, new.filter(study.items.columns)])
    return tested


def _accuracy(rungs: pd.DataFrame, scores: Scores) -> pd.DataFrame:
    rows = {model: row[["percent", "low", "high"]].tolist() for model, row in rungs.iterrows()}
    for gain, model, other in ((GAIN, LEARNED, UNIFORM), (PERSONAL_GAIN, PERSONAL, LEARNED)):
        if model in scores:
            rows[gain] = np.clip(
                scores.estimate(scores.table[model] - scores.table[other]), -100, 100
            )
    first = [row for row in (LEARNED, UNIFORM, GAIN, PERSONAL, PERSONAL_GAIN) if row in rows]
    ordered = {name: rows[name] for name in [*first, *rows]}
    return pd.DataFrame.from_dict(ordered, "index", columns=["percent", "low", "high"])
