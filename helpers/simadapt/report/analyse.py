"""The steps behind everything that `simadapt fit` says about a study (docs/report.md)."""

import os
import warnings
from concurrent.futures import Future, ThreadPoolExecutor
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from simadapt.analysis import intervals
from simadapt.analysis.cross_validation import random_folds
from simadapt.analysis.embedding import Embedding
from simadapt.analysis.evidence import _rows_for, training_data
from simadapt.analysis.people import fit_subjects
from simadapt.analysis.similarity import Similarity
from simadapt.checks import check_number
from simadapt.learners.base import to_valid
from simadapt.learners.logistic import Logistic
from simadapt.learners.names import as_learner, labelled
from simadapt.likelihoods import apart, leads_of
from simadapt.reading.notes import StudyWarning
from simadapt.report import budget, conclusions, importance, people
from simadapt.report import diagnostics as causes
from simadapt.report import missing_facet as missing
from simadapt.report.budget import FOLDS, RESAMPLES, Budget
from simadapt.report.combination import (
    Combination,
    PairDistances,
    combination_table,
    fit_combination,
)
from simadapt.report.contradictions import contradictions, worst_fitting
from simadapt.report.missing_facet import Sample
from simadapt.report.noise_ceiling import noise_ceiling
from simadapt.report.result import Report
from simadapt.report.scores import (
    CHANCE,
    COMBINED,
    ESTIMATE,
    FACETS,
    FEWEST_TRIPLETS,
    LEARNED,
    LOSS_SAVED,
    PERSONAL,
    UNIFORM,
    Columns,
    Scores,
    guessed,
    guessed_by,
    score_subjects,
    score_weights,
)
from simadapt.report.subject_checks import check_subjects
from simadapt.studies.facets import facet_distances
from simadapt.studies.study import Study
from simadapt.studies.trials import Trials

GAIN, PERSONAL_GAIN = "gain over uniform", "gain over learned"
THREADS = min(4, os.cpu_count() or 1)  # for the folds' embeddings; no result depends on it


def analyse(study: Study, *, test: Any = None, learner: Any = "logistic", seed: int = 0) -> Report:
    """Fit a study's weights, and find how far they hold, how much they explain and what they miss.

    Parameters
    ----------
    study : Study
        With no facets, it gets the embedding and the checks of its subjects.
    test : Study, or judgments in any form that `Study` takes, optional
        Judgments to score the models on, in place of ten folds of the study's own. Nothing is
        fitted or chosen on them. A `Study` may bring items of its own.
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


class _Analysis:
    """The steps of one report, and the arrays that they share.

    Models are fitted on `trials`, and scored on `answers`: the comparisons that those imply.
    """

    budget: Budget
    pairs: PairDistances
    combination: Combination | None = None

    def __init__(self, study: Study, learner: Any, seed: int, *, whole: bool) -> None:
        check_number("seed", seed, 0, whole=True)
        self.study, self.model, self.seed, self.whole = study, as_learner(learner), seed, whole
        self.trials = trials = study.trials()
        units = int(trials.unit.max()) + 1
        self.fold_of = np.zeros(units, int)
        if units >= FOLDS:
            self.fold_of = random_folds(np.arange(units), FOLDS, seed)
        self.answers = answers = trials.comparisons()
        self.subjects, self.v = intervals.count_subjects(trials), np.zeros(len(study.facets))
        self.too_consistent = causes.too_consistent(answers)
        self.report = Report(
            study,
            next(iter(labelled([learner]))),
            similarity=None,
            triplets=units,
            chance=100 * trials.kind.chance,
            contradictions=contradictions(study, answers),
            worst=pd.DataFrame(),
            weights=pd.DataFrame(columns=["facet", "weight", "low", "high"]),
            warnings=[*self.too_consistent],
            notes=[trials.grouping] if trials.grouping else [],
            seed=seed,
            units_are_triplets=answers is trials and not trials.grouping,
        )

    def run(self, test: Any) -> Report:
        report = self.report
        tested = None if test is None else _with_test_judgments(self.study, test)
        # Shown only on a terminal, and gone when the report appears.
        status = tqdm(disable=None, leave=False, bar_format="{desc} [{elapsed}]")
        # The arrays are too narrow for BLAS's own threads, which only get in each other's way.
        with status as self.status, threadpool_limits(1), ThreadPoolExecutor(THREADS) as self.pool:
            try:
                self._run(tested)
            finally:
                self.pool.shutdown(cancel_futures=True)
        return report

    def _run(self, tested: Study | None) -> None:
        report = self.report
        self._fit_weights()
        self._find_causes()
        self._fit_combination()
        self._fit_subjects()
        scores = None
        if report.triplets < FOLDS:
            units = self.trials.kind.units
            report.cuts.append(f"Intervals and held-out accuracy need at least {FOLDS} {units}.")
        elif tested is None or self.subjects > 1:
            scores = self._cross_validate(for_models=tested is None)
        if tested is not None:
            scores = self._score_test(tested)
        if self.embeds:
            self._say("embedding all judgments")
            with warnings.catch_warnings(action="ignore", category=StudyWarning):  # of the sets
                report.embedding = Embedding(random_state=self.seed).fit(self.study)
        sentences = [] if scores is None else self._judge(scores)
        if self.whole and len(self.study.facets) > 1:
            sentences += self._compare_people()
        if not self.study.facets and (len(self.study.media.columns) or "text" in self.study.items):
            sentences.append("To see which features explain the answers, add --features named.")
        report.summary = " ".join(sentences)

    @property
    def embeds(self) -> bool:
        return (self.whole or not self.study.facets) and self.budget.embedded_folds > 0

    def _say(self, step: str) -> None:
        self.status.set_description_str(step)

    def _fit_weights(self) -> None:
        report, study, trials = self.report, self.study, self.trials
        if not study.facets:
            self.budget = Budget.of(trials, len(study.items), 0, 0)
            return
        self._say(f"fitting {report.learner}")
        model = clone(self.model)
        cost = budget.teach_and_cost(model, training_data(model, study, trials))
        self.budget = Budget.of(trials, len(study.items), self.subjects, cost)
        self.v = (model if _is_default(model) else trials.fit(Logistic())).coef_
        X = (self.answers or trials).X
        influence = self.v * np.sqrt(np.einsum("jrf,jrf->f", X, X))
        self.weighed = np.argsort(-influence, kind="stable")[: budget.WEIGHED_FACETS * self.whole]

        self._say("finding the intervals")
        over = intervals.SUBJECTS if self.whole and self.subjects > 1 else intervals.TRIPLETS
        if over == intervals.TRIPLETS and self.too_consistent:
            over = intervals.ITEMS  # the answers repeat each other, and the items do not
        if isinstance(model, Logistic):
            report.intervals = intervals.logistic_intervals(study, trials, model, trials.positions)
            report.interval_kind = f"95% intervals over {over}"
            if over == intervals.SUBJECTS and len(report.intervals):
                report.notes += conclusions.on_few_subjects(self.subjects)
        elif report.triplets >= FEWEST_TRIPLETS:
            self._bootstrap(model)
        report.weights = intervals.with_intervals(study, model.weights_, report.intervals, over)
        if len(report.intervals):
            report.intervals = report.intervals.reindex(report.weights.facet)
        report.similarity = Similarity(study.facets, model.weights_)
        report.worst = worst_fitting(study, self.answers, model.weights_)
        if report.triplets >= FEWEST_TRIPLETS and self.answers:
            report.twins = importance.twins(X, study.facet_names)
        report.warnings += conclusions.on_weights(
            trials, model.weights_, report.twins, self.answers
        )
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
        report.intervals = intervals.bootstrap_intervals(self.study, model, resamples, self.seed)
        report.interval_kind = "95% bootstrap intervals over triplets"
        report.notes.append(
            "The bootstrap shows how this learner's weights vary with these subjects' triplets. "
            "For intervals to publish, use the logistic learner."
        )

    def _find_causes(self) -> None:
        report, trials, leads = self.report, self.trials, leads_of(self.trials.X, self.v)
        self.reversed = causes.reversed_input(trials, self.answers, leads, self.study.facet_names)
        self.position = causes.preferred_position(trials, leads)
        report.warnings = [*self.reversed, *self.position, *report.warnings]
        if self.embeds:
            report.sets = trials.sets(self.study.items.index)
            report.warnings += causes.separate_sets(report.sets)

    def _fit_combination(self) -> None:
        if not self.embeds:
            return
        self.pairs = PairDistances(self.study, self.trials)
        if self.v.any() and self.report.triplets >= FEWEST_TRIPLETS:
            self._say("fitting how the facets combine")
            problem = self.trials, self.pairs, self.v, causes.position_terms(self.trials)
            self.combination = fit_combination(*problem)
            self.report.combination = combination_table(self.combination, *problem)

    def _fit_subjects(self) -> None:
        if self.subjects < 2 or not self.study.facets:
            return
        if not self.budget.fits_subjects:
            self.report.cuts.append(
                f"Weights for each of {self.subjects:,} subjects were skipped for size, and so was "
                "the test of whether they differ."
            )
            return
        self._say(f"fitting {self.subjects:,} subjects")
        common, own = fit_subjects(self.trials, self.seed)
        names = pd.unique(self.study.judgments.subject)
        personal = [to_valid(own.get(name, common)) for name in names]
        facets = pd.Index(self.study.facet_names, name="facet")
        self.report.subjects = pd.DataFrame(personal, names, facets).T

    def _compare_people(self) -> list[str]:
        report, study, trials = self.report, self.study, self.trials
        self._say("comparing people")
        if len(report.subjects):
            report.people = people.people_table(study, trials, report.subjects)
            report.reliability = people.split_half_reliability(trials, study.facet_names, self.seed)
            report.people_p = people.people_differ(trials, self.v)
        group = study.judgments.get("group", pd.Series(np.nan, study.judgments.index))
        group, count = group.iloc[trials.row], group.nunique()
        too_large = self.subjects * len(study.facets) ** 2 > people.MOST_CURVATURES
        if count > people.MOST_GROUPS or (count > 1 and too_large):
            report.cuts.append(f"The {count:,} groups were not compared, for size.")
        elif count > 1:
            known = group.notna().to_numpy()
            report.groups = people.groups_table(
                study, trials[known], group.to_numpy()[known], self.v, self.seed
            )
            if trials.subject is None:
                report.notes.append("The groups' difference can be tested only with subjects.")
        return conclusions.on_people(report.people_p, report.groups)

    def _check_subjects(self, answers: Trials, folded: Scores) -> None:
        report, table = self.report, folded.table
        if self.study.facets and self.budget.folds < FOLDS:
            # Use every answer: one subject among many has little pull on the common weights.
            fitted = pd.Series(guessed(answers.X @ self.v))
            table = table.fillna({FACETS: fitted, CHANCE: answers.kind.chance})
            report.cuts.append("The subjects' agreement with the model is not all held out.")
        scores = replace(folded, table=table)
        report.subject_checks = check_subjects(self.study, answers, self.trials, scores)
        if self.study.facets and not _is_default(self.model):
            report.subject_checks["model"] = FACETS
        report.warnings += conclusions.on_subjects(report.subject_checks)
        if PERSONAL not in folded and report.subject_checks.flag.any():
            report.notes.append(
                "The subjects' own weights were not scored, so one who is flagged as answering at "
                "random may only have an unusual taste."
            )

    def _cross_validate(self, *, for_models: bool) -> Scores | None:
        report, plan, trials = self.report, self.budget, self.trials
        answers = trials.comparisons(self.fold_of[trials.unit])
        personal = plan.personal_folds * (not report.subjects.empty)
        embedded = plan.embedded_folds * (self.embeds and (for_models or not self.study.facets))
        folds = plan.folds if self.study.facets else embedded
        held = [self.fold_of[trials.unit] == fold for fold in range(folds)]
        asked = [np.flatnonzero(self.fold_of[answers.unit] == fold) for fold in range(folds)]
        scored = {}
        for fold in (fold for fold in range(folds) if len(asked[fold])):
            self._say(f"scoring fold {fold + 1} of {folds}")
            test = Sample(trials[held[fold]], self.pairs) if fold < embedded else None
            scored[fold] = self._score(
                self.study, trials[~held[fold]], answers[asked[fold]], test, fold < personal
            )
        if min(scored, default=folds) >= (embedded or folds):
            report.cuts.append("No two ratings in a fold can be compared, so nothing was scored.")
            return None

        tables, saved = [], pd.Series(np.nan, range(len(trials)), name=LOSS_SAVED)
        for fold, (columns, richer) in scored.items():
            if richer:
                self._say(f"embedding fold {fold + 1} of {embedded}")
                hits, saved[held[fold]] = richer.result()
                columns |= hits
            tables.append(pd.DataFrame(columns, asked[fold], dtype=float))
        table = pd.concat(tables).reindex(range(len(answers)))
        scores = self._scores(table, answers, saved, trials, report.triplets * (1 - 1 / FOLDS))
        if for_models:
            report.scored_on = f"{FOLDS} folds of whole {trials.kind.units}"
            report.cuts += budget.fewer_folds("The models", folds)
            if not report.subjects.empty and personal < folds:
                report.cuts += budget.fewer_folds("The subjects' weights", personal)
            if 0 < embedded < folds:
                report.cuts += budget.fewer_folds("The embeddings", embedded)
        if self.subjects > 1 and self.whole:
            self._check_subjects(answers, scores)
        return scores

    def _score_test(self, tested: Study) -> Scores | None:
        report, test = self.report, tested.trials()
        self._say("scoring the test set")
        seen = np.isin(test.positions, self.trials.positions)
        unseen = tested.items.index[np.unique(test.positions[~seen])]
        placed = seen.all(axis=1) | bool(self.study.facets)
        report.warnings += causes.unseen_items(unseen, left_out=int((~placed).sum()))
        if not placed.any() or not len(answers := (test := test[placed]).comparisons()):
            report.cuts.append("The test set has nothing that can be scored.")
            return None
        report.scored_on = (
            f"a test set of {answers.votes.sum():,.0f} {test.kind.scored} on "
            f"{len(pd.unique(test.unit)):,} {test.kind.units}"
        )
        report.chance = 100 * test.kind.chance
        overlaps, notes = conclusions.on_overlap(self.trials, test)
        doubts = [doubt for doubt in tested.doubts if doubt not in self.study.doubts]
        report.warnings += overlaps + [f"In the test set: {doubt}" for doubt in doubts]
        report.notes += notes
        personal = not report.subjects.empty and test.subject is not None
        sample = Sample(test, PairDistances(tested, test)) if self.embeds else None
        columns, richer = self._score(tested, self.trials, answers, sample, personal)
        hits, saved = richer.result() if richer else ({}, np.full(len(test), np.nan))
        table = pd.DataFrame(columns | hits, dtype=float)
        return self._scores(table, answers, pd.Series(saved, name=LOSS_SAVED), test, np.inf, tested)

    def _score(
        self, study: Study, train: Trials, answers: Trials, test: Sample | None, personal: bool
    ) -> tuple[Columns, Future | None]:
        """The hits of the weights on each answer and, if there is a `test`, the richer models' job.

        `study` has the items of both sides.
        """
        columns, v = {CHANCE: np.full(len(answers), answers.kind.chance)}, self.v
        if study.facets:
            model = clone(self.model)
            columns |= score_weights(model, _rows_for(model, self.study, train), answers)
            logistic = model if _is_default(model) else train.fit(Logistic())
            v = logistic.coef_
            columns[FACETS] = guessed_by(answers.X, v)
            columns |= importance.score_facets(logistic, answers.X, self.weighed)
        richer = None
        if test:
            sides = Sample(train.changed(X=None), self.pairs), test, answers
            settings = v, self.combination, self.seed
            richer = self.pool.submit(missing.score_richer_models, study, *sides, *settings)
        if personal:
            columns |= score_subjects(train, answers, self.seed)
        return columns, richer

    def _scores(
        self,
        table: pd.DataFrame,
        answers: Trials,
        saved: pd.Series,
        trials: Trials,
        training: float,
        study: Study | None = None,
    ) -> Scores:
        # A copy of someone's answers agrees with them perfectly.
        if not any("counted twice" in doubt for doubt in (study or self.study).doubts):
            table = table.assign(**noise_ceiling(answers))
        losses = Scores(saved.to_frame(), trials.votes, trials.unit, training)
        return Scores(table, answers.votes, answers.unit, training, answers.other_unit, losses)

    def _judge(self, scores: Scores) -> list[str]:
        """Turn the scores into tables and warnings, and return the summary's sentences."""
        report = self.report
        report.models = scores.ladder()
        report.ladder = report.models.drop(index=ESTIMATE, errors="ignore")
        report.accuracy = _accuracy(report.models, scores)
        report.notes += conclusions.on_ceiling(scores)
        report.warnings += conclusions.on_learning(scores)
        searched = not self.reversed
        if self.study.facets:
            report.worth = importance.worth_table(scores, self.weighed, self.study.facet_names)
            if 0 < len(self.weighed) < len(self.study.facets):
                report.cuts.append(
                    f"Only the {len(self.weighed)} most influential facets were scored alone and "
                    "left out."
                )
        if COMBINED in scores:
            # Only the test of one more facet allows for positions.
            searched &= not self.position or conclusions.lacks_a_facet(scores)
            if searched:
                self._find_missing(scores)
        sentences = [conclusions.summary(scores, self.trials.kind.scored, searched=searched)]
        if self.reversed:
            sentences.append("Something looks reversed: read the first warning.")
        if self.too_consistent:
            sentences.append("But the answers are too consistent to be separate: see the warning.")
        # Each of these can pass for another way of combining.
        if not (self.position or self.reversed or len(report.missing_direction)):
            sentences += conclusions.on_combination(report.combination)
        return sentences

    def _find_missing(self, scores: Scores) -> None:
        report, study, ids = self.report, self.study, self.study.items.index
        lacks_one, falls_behind = (
            conclusions.lacks_a_facet(scores),
            conclusions.falls_behind(scores),
        )
        if not (lacks_one or falls_behind):
            return
        self._say("finding what is missing")
        rng, train = np.random.default_rng(self.seed), Sample(self.trials, self.pairs)
        base = self.combination or fit_combination(
            *train, self.v, causes.position_terms(self.trials)
        )
        pairs = missing.offered_pairs(self.answers, rng)
        first, second = pairs["first"].to_numpy(), pairs["second"].to_numpy()
        distances = facet_distances(study.facets, study.items, first, second).T[base.facets]
        if lacks_one:
            z, refit = missing.one_more_facet(train, self.v, base, len(ids), rng)
            direction = pd.Series(z[:, 0], ids, name="missing direction")
            report.missing_direction = direction[report.sets.index[report.sets == 1]].sort_values()
            report.resemblances = missing.resemblances(study, report.missing_direction)
            by_votes = refit.between(distances) + apart(z[first], z[second])
        if falls_behind and report.embedding is not None:
            Z = report.embedding.coordinates.to_numpy()
            by_votes = apart(Z[first], Z[second])
        pairs, chance = pairs.assign(first=ids[first], second=ids[second]), self.answers.kind.chance
        report.misplaced = missing.misplaced_pairs(pairs, base.between(distances), by_votes, chance)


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


def _accuracy(models: pd.DataFrame, scores: Scores) -> pd.DataFrame:
    rows = {model: row[["percent", "low", "high"]].tolist() for model, row in models.iterrows()}
    for gain, model, other in ((GAIN, LEARNED, UNIFORM), (PERSONAL_GAIN, PERSONAL, LEARNED)):
        if model in scores:
            rows[gain] = np.clip(scores.gain(model, other), -100, 100)
    first = [row for row in (LEARNED, UNIFORM, GAIN, PERSONAL, PERSONAL_GAIN) if row in rows]
    ordered = {name: rows[name] for name in [*first, *rows]}
    return pd.DataFrame.from_dict(ordered, "index", columns=["percent", "low", "high"])
