"""The steps behind everything that `simadapt fit` says about a study (docs/report.md)."""

import os
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from simadapt.analysis import intervals, people
from simadapt.analysis.embedding import Embedding, FacetFeatures
from simadapt.analysis.similarity import Similarity
from simadapt.checks import StudyWarning, check_number
from simadapt.learners.base import NothingLearned, to_valid
from simadapt.learners.coordinates import fit_coordinates
from simadapt.learners.logistic import Logistic
from simadapt.learners.names import as_learner, labelled
from simadapt.likelihoods import apart, margins_of
from simadapt.report import agreement, diagnostics, missing_facet, text
from simadapt.report import scores as scoring
from simadapt.report.result import Report
from simadapt.report.scores import Hits, Scores, hits, weight_hits
from simadapt.studies.facets import facet_distances
from simadapt.studies.study import Study, training_data
from simadapt.studies.trials import Trials

FOLDS, SHOWN_JUDGMENTS, SCORED_FACETS = 10, 5, 30
THREADS = min(4, os.cpu_count() or 1)  # for the folds' embeddings; no result depends on it
SCATTERED = 0.1  # with a smaller share of the items in the largest set, sets mean nothing
NEGLIGIBLE_LOSS = 0.2  # in hundredths of a nat for each vote
# Work is counted, so that every machine makes the same cuts in a large study.
WORK, SECONDS = 100_000_000, 20  # the entries of X that each check may fit, and about their time
CALL_WORK = 10_000  # what even the smallest fit costs
EMBEDDING_WORK, MOST_EMBEDDING_WORK = 400_000, 1_000_000  # in answers
ITEM_WORK = 20  # an item costs an embedding as much as this many answers
SEVERAL_FOLDS = 3  # so few often miss a gain that ten show, which is worth three times the wait


def analyse(study: Study, *, test: Any = None, learner: Any = "logistic", seed: int = 0) -> Report:
    """Fit a study's weights, and find how far they hold, how much they explain and what they miss.

    Parameters
    ----------
    study : Study
        With no facets, it gets the embedding and the checks of its subjects.
    test : Study, or judgments in any form that `Study` takes, optional
        Judgments to score the models on, in place of ten folds of the study's own. Nothing is
        fitted or chosen on them, and those that repeat a training question are left out. A
        `Study` may bring items of its own.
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

    Raises
    ------
    ValueError
        If the answers look reversed, or the weights satisfy none of them.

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
    check_number("seed", seed, 0, whole=True)
    tested = None if test is None else _with_test_judgments(study, test)
    with (
        tqdm(disable=None, leave=False, bar_format="{desc} [{elapsed}]") as status,  # if a terminal
        threadpool_limits(1),  # the arrays are too narrow for BLAS's own threads
        warnings.catch_warnings(action="ignore", category=StudyWarning),  # the report says these
        warnings.catch_warnings(action="ignore", category=NothingLearned),
    ):
        return _Analysis(study, learner, seed, status).run(tested)


class Split(NamedTuple):
    """The trials to train on, as a mask; the held-out trials; and the comparisons among those."""

    train: np.ndarray
    test: Trials
    answers: Trials


class _Analysis:
    """The steps of one report, and the arrays that they share.

    Models are fitted on `trials`, and scored on `answers`: the comparisons that those imply. `v` is
    the logistic coefficients. `folds`, `personal` and `embedded` say how many folds the study's
    size allows for the common weights, for each subject's and for the embeddings.
    """

    def __init__(self, study: Study, learner: Any, seed: int, status: tqdm) -> None:
        self.study, self.model, self.seed = study, as_learner(learner), seed
        self.say = status.set_description_str
        self.given = self.trials = trials = study.trials()
        self.answers, self.subjects = trials.comparisons(), intervals.count_subjects(trials)
        self.is_default = type(self.model) is Logistic and repr(self.model) == repr(Logistic())
        self.sources = np.array([text.source_of(facet) for facet in study.facets])
        self.compares_sources = any(facet.origin for facet in study.facets)
        self.v, self.position, self.reversed = np.zeros(len(study.facets)), "", False
        self.combination: missing_facet.Combination | None = None
        self.derived = diagnostics.derived_from(trials, self.answers, seed)
        questions = len(pd.unique(trials.kind.questions(trials.positions)))
        name, chance = next(iter(labelled([learner]))), 100 * trials.kind.chance
        self.report = Report(study, trials.changed(X=None), name, seed, questions, chance)
        self.report.weights = pd.DataFrame(columns=["facet", "weight", "low", "high"])
        self.report.notes += filter(None, [trials.grouping])

    def run(self, tested: Study | None) -> Report:
        report, study = self.report, self.study
        report.warnings += text.on_derived(self.derived)
        self._plan(self._fit_weights() if study.facets else 0)
        parts = [self.trials, *([tested.trials()] if tested else [])]
        self.pairs = missing_facet.PairDistances(tested or study, *parts)
        if self.embedded:
            self._fit_embedding()
        if self.subjects > 1 and study.facets:
            self._compare_people()
        if "group" in study.judgments and len(study.facets) > 1:
            self._compare_groups()
        scores = self._score_test(tested) if tested else None
        if len(pd.unique(self.trials.unit)) < FOLDS:
            units = self.trials.kind.units
            report.cuts.append(f"Intervals and held-out accuracy need at least {FOLDS} {units}.")
        elif not report.tested or self.subjects > 1:
            folded = self._cross_validate()
            scores = scores or folded
        if scores is not None:
            self._judge(scores, tested if tested and report.tested else study)
        if scores is not None and study.facets:
            self._score_new_items()
        self._list_judgments()
        report.warnings += text.on_twins(report)
        report.findings, report.methods = text.findings(report), text.methods(report)
        return report

    def _fit_weights(self) -> float:
        """Find the weights and what is doubtful about them. Returns the seconds of one fit."""
        report, study, names = self.report, self.study, self.study.facet_names
        self.say(f"fitting {report.learner}")
        model = self.trials.fit(Logistic())
        self.position = diagnostics.preferred_position(self.trials, model.coef_)
        if self.position:
            report.warnings.append(text.on_position(self.position, self.model.models_answers))
            self.trials = diagnostics.without_positions(self.trials)
            model = self.trials.fit(Logistic())
        self.v, seconds = model.coef_, 0.0
        found = diagnostics.reversed_facets(self.trials, self.answers, self.v, names)
        self.reversed = bool(found)
        if not self.is_default:
            start = time.process_time()
            model = training_data(self.model, study, self.trials).fit(clone(self.model))
            seconds = time.process_time() - start
        weights, compared = model.weights_, self.answers or self.trials
        X = compared.X
        report.similarity = Similarity(study.facets, weights, study.items)
        report.warnings += found + diagnostics.doubtful_weights(self.trials, X, weights)
        if len(self.answers) >= intervals.FEWEST_TRIPLETS:
            report.twins = diagnostics.twins(X, names)
        # If the logistic fit uses no facet, its equal weights are only a convention.
        used = self.v if self.is_default else np.abs(weights)
        size = used * np.sqrt(np.einsum("j,jrf,jrf->f", compared.votes, X, X))
        table = pd.DataFrame({"influence": 100 * size / (size.sum() or 1), "source": self.sources})
        table = table.sort_values("influence", ascending=False, kind="stable")
        self.scored_facets = table.index[:SCORED_FACETS].to_numpy()
        report.importance = table.set_axis(pd.Index(names, name="facet")[table.index])

        self.say("finding the intervals")
        # Derived triplets repeat each other, and their items do not.
        over = intervals.ITEMS if self.derived else intervals.TRIPLETS
        report.intervals_over = over = intervals.SUBJECTS if self.subjects > 1 else over
        ends = pd.DataFrame()
        if isinstance(model, Logistic):
            ends = intervals.logistic_intervals(study, self.trials, model, self.trials.positions)
        else:
            report.notes.append("Only the logistic learner's weights have intervals.")
        report.weights = intervals.with_intervals(study, weights, ends, over)
        report.intervals = ends.reindex(report.weights.facet) if len(ends) else ends
        return seconds

    def _plan(self, seconds: float) -> None:
        """Decide how many folds each check gets. Only a slow learner is charged for its time."""
        X, size = self.trials.X, len(self.trials)
        # With many facets the Hessian dominates, which grows as their square.
        fit = X.size * max(1, X.shape[-1] / 100) + CALL_WORK
        fits = max(self.model.relative_cost, 1) + self.compares_sources * len(set(self.sources))
        self.folds = max(1, int(WORK / max(fit * fits, WORK * seconds / SECONDS)))
        # Each pull is tried, and then there are the final fits and two common ones.
        self.subject_work = (len(people.PULLS) + 3) * (fit + CALL_WORK * self.subjects)
        embedding = max(size, X.shape[1] * size // 2) + ITEM_WORK * len(self.study.items)
        self.personal, self.embedded = (
            self.folds if affordable >= SEVERAL_FOLDS else min(self.folds, int(affordable))
            for affordable in (WORK / self.subject_work, max(1, EMBEDDING_WORK / embedding))
        )
        if not self.study.facets:
            self.folds = self.embedded
        elif embedding > MOST_EMBEDDING_WORK:
            self.embedded = 0
            self.report.cuts.append(
                "The embeddings were skipped for size, so nothing is said to be missing."
            )

    def _fit_embedding(self) -> None:
        report, trials = self.report, self.trials
        self.say("embedding all judgments")
        report.sets = trials.sets(self.study.items.index)
        if self.study.facets and (report.sets == 1).mean() < SCATTERED:
            report.sets[:] = 1  # as with rated pairs that share no item: the facets make one map
        report.warnings += diagnostics.separate_sets(report.sets)
        report.embedding = Embedding(random_state=self.seed).fit(self.study)
        if self.v.any() and report.triplets >= intervals.FEWEST_TRIPLETS:
            self.combination = found = missing_facet.fit_combination(trials, self.pairs, self.v)
            report.combination = missing_facet.combination_table(found, trials, self.pairs, self.v)

    def _compare_people(self) -> None:
        report, study, trials = self.report, self.study, self.trials
        self.say(f"comparing {self.subjects:,} subjects")
        if self.subject_work > 3 * WORK:
            report.cuts.append(
                f"Weights for each of {self.subjects:,} subjects were skipped for size, and so was "
                "the test of whether they differ."
            )
            return
        common, own = people.fit_subjects(trials, self.seed)
        weights = {name: to_valid(own.get(name, common)) for name in pd.unique(trials.subject)}
        report.subjects = pd.DataFrame(weights, pd.Index(study.facet_names, name="facet"))
        if len(study.facets) > 1:
            report.people = people.people_table(study, trials, report.subjects)
            report.reliability = people.split_half_reliability(trials, study.facet_names, self.seed)
            report.people_p = people.people_differ(trials, self.v)

    def _compare_groups(self) -> None:
        report, study, trials = self.report, self.study, self.trials
        group = study.judgments.group.iloc[trials.row]
        count, known = group.nunique(), group.notna().to_numpy()
        too_large = self.subjects * len(study.facets) ** 2 > people.MOST_CURVATURES
        if count > people.MOST_GROUPS or (count > 1 and too_large):
            report.cuts.append(f"The {count:,} groups were not compared, for size.")
        elif count > 1:
            members = trials[known], group.to_numpy()[known]
            report.groups = people.groups_table(study, *members, self.v, self.seed)

    def _cross_validate(self) -> Scores | None:
        """Beside a test set, this only serves to check the subjects."""
        report, given, for_models = self.report, self.given, not self.report.tested
        if self.derived == diagnostics.MATRIX:
            splits = self._hiding(self.pairs.numbers, len(self.pairs))
            total = diagnostics.HIDDEN_GROUPS * diagnostics.HIDING_ROUNDS
            scored_on = f"{total} splits, each of which hid a quarter of the pairs of items"
        else:
            fold = given.folds(FOLDS, self.seed)
            total, answers = int(fold.max()) + 1, given.comparisons(fold)
            asked = pd.Series(fold).groupby(given.row).first()[answers.row].to_numpy()
            splits = (Split(fold != k, given[fold == k], answers[asked == k]) for k in range(total))
            whole = "trials" if given.grouping else given.kind.units
            scored_on = f"{total} folds of whole {whole}"
            if given.fold is not None:
                scored_on = f"the study's own {total} folds"
        embeds = self.derived != diagnostics.LABELS and (for_models or not self.study.facets)
        scores = self._score(self.study, islice(splits, self.folds), self.embedded * embeds)
        if scores is None:
            report.cuts.append("No held-out judgment could be scored.")
            return None
        if for_models:
            report.scored_on = scored_on
            report.cuts += text.on_fewer_folds("The models", self.folds, total)
            if len(report.subjects) and self.personal < self.folds:
                report.cuts += text.on_fewer_folds("The subjects' weights", self.personal, total)
            if 0 < self.embedded < self.folds:
                report.cuts += text.on_fewer_folds("The embeddings", self.embedded, total)
        if self.subjects > 1:
            self._check_subjects(scores, complete=self.folds >= total)
        return scores

    def _check_subjects(self, scores: Scores, *, complete: bool) -> None:
        report = self.report
        if self.study.facets and not complete:
            # Use every answer: one subject among many has little pull on the common weights.
            fitted = pd.DataFrame({scores.baseline: weight_hits(self.answers.X, self.v)})
            scores = Scores(fitted.assign(chance=self.answers.kind.chance), self.answers)
            report.cuts.append("The subjects' agreement with the model is not held out, for size.")
        report.subject_checks = agreement.check_subjects(self.trials, scores)
        report.warnings += text.on_subjects(report.subject_checks, scoring.PERSONAL in scores)

    def _score_test(self, tested: Study) -> Scores | None:
        report, test = self.report, tested.trials()
        repeats = diagnostics.repeats_training(self.trials, test)
        seen = np.isin(test.positions, self.trials.positions)
        unseen = tested.items.index[np.unique(test.positions[~seen])]
        placed = seen.all(axis=1) | bool(self.study.facets)
        report.warnings += diagnostics.unseen_items(unseen, left_out=int((~placed).sum()))
        doubts = [doubt for doubt in tested.doubts if doubt not in self.study.doubts]
        report.warnings += [f"In the test set: {doubt}" for doubt in doubts]
        (report.warnings if repeats.any() else report.notes).append(text.on_overlap(repeats))
        scores, test = None, test[placed & ~repeats]
        if len(pd.unique(test.unit)) > 1:
            # Triplets that were derived may share their source with the test set.
            split = Split(np.ones(len(self.trials), bool), test, test.comparisons())
            scores = self._score(tested, [split], self.embedded * (not self.derived))
        if scores is None:
            report.warnings.append(
                "Too little of the test set is left, so folds were scored instead."
            )
            return None
        report.scored_on = f"a test set of {scores.answers.votes.sum():,.0f} {test.kind.scored}"
        report.chance, report.tested = 100 * test.kind.chance, True
        return replace(scores, training=np.inf)

    def _hiding(self, keys_of: Callable[[Trials], np.ndarray], count: int) -> Iterator[Split]:
        """Splits that each hide a quarter of `count` items or pairs; `keys_of` gives a trial's."""
        keys = keys_of(self.given)
        for group in diagnostics.hidden_groups(count, self.seed):
            hidden = group[keys].sum(axis=1)
            # A long ranking is seldom hidden whole, but some of its comparisons are.
            if len(test := self.given[hidden >= (keys.shape[1] if keys.shape[1] <= 3 else 2)]):
                answers = test.comparisons()
                yield Split(hidden == 0, test, answers[group[keys_of(answers)].all(axis=1)])

    def _score_new_items(self) -> None:
        report, splits = self.report, self._hiding(lambda t: t.positions, len(self.study.items))
        splits = islice(splits, self.embedded or self.folds)
        scores = self._score(self.study, splits, self.embedded, new_items=True)
        if scores and len(pd.unique(scores.answers.unit)) >= intervals.FEWEST_TRIPLETS:
            report.new_items = replace(scores, population=True).table()
        else:
            report.cuts.append("Too few judgments lie among hidden items to score new items.")

    def _score(
        self, study: Study, splits: Iterable[Split], embedded: int, *, new_items: bool = False
    ) -> Scores | None:
        """Every model's hits, with embeddings for the first `embedded` splits.

        `study` has the items of both sides. For `new_items`, only models that can place them count.
        """
        usable = [s for s in splits if len(s.answers) and s.train.any()]
        if not usable or not (study.facets or embedded):
            return None

        def score(k: int) -> tuple[Hits, np.ndarray | None]:
            self.say(f"scoring {'new items' if new_items else 'the models'}: split {k + 1}")
            (rows, test, answers), saved = usable[k], None
            train = self.trials[rows]
            found, v = self._score_weights(train, answers, brief=new_items)
            if k < self.personal and len(self.report.subjects) and not new_items:
                found |= _score_subjects(train, answers, self.seed)
            if k < embedded:
                train = train.changed(X=None)
                found |= _score_embeddings(study, train, answers, v, self.seed, free=not new_items)
            if k < embedded and study.facets and not new_items:
                start = self.pairs, v, self.combination, self.seed
                more, saved = missing_facet.score_one_more((train, test, answers), *start)
                found |= more
            return found, saved

        # A user's learner may not be safe in threads.
        with ThreadPoolExecutor(THREADS if self.is_default else 1) as pool:
            found, saved = zip(*pool.map(score, range(len(usable))), strict=True)
        table = pd.concat([pd.DataFrame(one, dtype=float) for one in found], ignore_index=True)
        folds = [
            s.answers.changed(fold=np.full(len(s.answers), k)) for k, s in enumerate(usable, 1)
        ]
        training = float(np.mean([len(pd.unique(self.trials.unit[s.train])) for s in usable]))
        if saved[0] is not None:  # it has a value for each trial, and not for each comparison
            tests = _joined([s.test for s in usable[:embedded]])
            self.loss_saved = pd.Series(np.hstack(saved[:embedded])), tests
        return Scores(table, _joined(folds), training, population=bool(self.derived))

    def _score_weights(self, train: Trials, answers: Trials, brief: bool) -> tuple[Hits, Any]:
        """The hits of the common weights, and the logistic coefficients that `train` gives."""
        found, X = {scoring.CHANCE: np.full(len(answers), answers.kind.chance)}, answers.X
        if not self.study.facets:
            return found, self.v
        logistic = train.fit(Logistic())
        found[scoring.UNIFORM] = weight_hits(X, uniform := np.ones(len(self.v)))
        found[scoring.LEARNED] = weight_hits(X, logistic.coef_)
        if not self.is_default:
            rows = training_data(self.model, self.study, train)
            weights = rows.fit(clone(self.model)).weights_ if len(rows) else uniform
            found[scoring.LOGISTIC] = found[scoring.LEARNED]
            found[scoring.LEARNED] = weight_hits(X, weights)
        if not brief:
            found |= scoring.facet_hits(logistic, X, self.scored_facets)
        if not brief and self.compares_sources:
            found |= scoring.source_hits(train, X, self.sources)
        return found, logistic.coef_

    def _judge(self, scores: Scores, study: Study) -> None:
        """Turn the scores into tables. `study` has their judgments."""
        report, names = self.report, self.study.facet_names
        report.predictions = _predictions(study, scores)
        if not self.derived:  # else the same pairs stand behind everyone's votes
            ceiling = agreement.noise_ceiling(scores.answers)
            scores = replace(scores, hits=scores.hits.assign(**ceiling))
        report.models = agreement.trusted_ceiling(scores.table(), scores)
        if names:
            scored = scoring.facet_table(scores, names).reindex(report.importance.index)
            report.importance = scored.join(report.importance)
        if len(names) > SCORED_FACETS:
            report.cuts.append(
                f"Only the {SCORED_FACETS} most influential facets were scored alone and left out."
            )
        if self.compares_sources:
            everyone = replace(scores, population=True)
            report.sources, report.source_pairs = scoring.source_tables(everyone, self.sources)
        enough = len(pd.unique(scores.answers.unit)) >= intervals.FEWEST_TRIPLETS
        if scoring.COMBINED in scores and enough and not self.reversed:
            self._find_missing(scores)

    def _find_missing(self, scores: Scores) -> None:
        report, study, ids = self.report, self.study, self.study.items.index
        minkowski_helps = scores.gain(scoring.MINKOWSKI, scores.baseline).value > 0
        best = scoring.MINKOWSKI if minkowski_helps else scores.baseline
        # The log loss is the finer gauge. But where answers are nearly noiseless a few confident
        # mistakes swamp it, so a very clear gain in accuracy counts too.
        losses, tests = self.loss_saved
        report.loss_saved = saved = replace(scores, answers=tests).mean(losses)
        lacks_one = saved.low > 0 and saved.value > NEGLIGIBLE_LOSS
        lacks_one |= scores.gain(scoring.EXTENDED, best, level=0.997).low > 0
        # Only the test of one more facet allows for positions.
        falls_behind = scores.gain(scoring.COMBINED, best).low > 0
        if not (lacks_one or (falls_behind and not self.position)):
            return
        self.say("finding what is missing")
        problem = self.trials, self.pairs, self.v
        base = self.combination or missing_facet.fit_combination(*problem)
        pairs = missing_facet.offered_pairs(self.answers, np.random.default_rng(self.seed))
        first, second = pairs["first"].to_numpy(), pairs["second"].to_numpy()
        distances = facet_distances(study.facets, study.items, first, second).T[base.facets]
        if lacks_one:
            z, refit = missing_facet.one_more_facet(*problem, base, self.seed)
            direction = pd.Series(z[: len(ids), 0], ids, name="missing direction")
            report.missing_direction = direction[report.sets.index[report.sets == 1]].sort_values()
            report.resemblances = missing_facet.resemblances(study, report.missing_direction)
            report.predictability = missing_facet.predictability(study, report.missing_direction)
            by_votes = refit.between(distances) + apart(z[first], z[second])
        if falls_behind and report.embedding is not None:
            Z = report.embedding.coordinates.to_numpy()
            by_votes = apart(Z[first], Z[second])
        pairs, chance = pairs.assign(first=ids[first], second=ids[second]), self.answers.kind.chance
        by_facets = base.between(distances)
        report.misplaced = missing_facet.misplaced_pairs(pairs, by_facets, by_votes, chance)

    def _list_judgments(self) -> None:
        """The most disputed questions, and the answers with the most votes times shortfall."""
        report, study, answers = self.report, self.study, self.answers
        if not answers:
            return

        def listed(rows: np.ndarray) -> pd.DataFrame:
            ids = study.items.index.to_numpy()[answers.positions[rows]]
            words = [answers.kind.in_words(one) for one in ids]
            table = {"row": study.source_rows[answers.row[rows]], "answer": words}
            return pd.DataFrame(table | {"votes": answers.votes[rows]})

        disputes = []
        for table in map(listed, agreement.most_disputed(answers, SHOWN_JUDGMENTS)):
            top = table.groupby("answer").votes.sum().nlargest(2).items()
            disputes.append([table.row[0], "; ".join(f"{said} ({votes:g})" for said, votes in top)])
        report.contradictions = pd.DataFrame(disputes, columns=["first row", "answers (votes)"])
        if report.similarity is not None:
            weights = report.similarity.weights.to_numpy()
            shortfall = -margins_of(answers.X, weights).min(axis=1) / np.abs(weights).sum()
            rows = np.argsort(-answers.votes * shortfall, kind="stable")[:SHOWN_JUDGMENTS]
            rows = rows[shortfall[rows] > 0]
            report.worst = listed(rows).assign(shortfall=shortfall[rows])
            if answers.subject is not None:
                report.worst.insert(1, "subject", answers.subject[rows])


def _score_embeddings(
    study: Study, train: Trials, answers: Trials, v: np.ndarray, seed: int, *, free: bool
) -> Hits:
    """The hits of the embedding with facets and, if `free`, of the one without."""
    rng, items, found = np.random.default_rng(seed), len(study.items), {}
    if free:
        found[scoring.EMBEDDING] = fit_coordinates(train, items, rng)
    if study.facets:
        features = FacetFeatures(Similarity(study.facets, to_valid(v)), study.items, rng)
        found[scoring.COMBINED] = fit_coordinates(train, items, rng, features=features.values)
    return {model: hits(answers.gaps(fit.coordinates)) for model, fit in found.items()}


def _score_subjects(train: Trials, answers: Trials, seed: int) -> Hits:
    """Each subject's own weights. One who gave no training answer gets the common ones."""
    if answers.subject is None:
        return {}
    (common, personal), found = people.fit_subjects(train, seed), np.empty(len(answers))
    for subject, own in answers.by_subject().items():
        found[own] = weight_hits(answers.X[own], personal.get(subject, common))
    return {scoring.PERSONAL: found}


def _joined(parts: list[Trials]) -> Trials:
    first = parts[0].changed(X=None)
    arrays = [name for name, value in vars(first).items() if isinstance(value, np.ndarray)]
    return first.changed(**{n: np.concatenate([vars(p)[n] for p in parts]) for n in arrays})


def _predictions(study: Study, scores: Scores) -> pd.DataFrame:
    answers, ids = scores.answers, study.items.index
    about = {"row": study.source_rows[answers.row], "subject": answers.subject}
    about |= {f"item{k + 1}": ids[shown] for k, shown in enumerate(answers.positions.T)}
    about |= {"votes": answers.votes, "unit": answers.unit, "fold": answers.fold}
    models = scores.hits.filter(scoring.MODELS).join(scores.hits.filter(regex="^(only|all but) "))
    return pd.DataFrame(about).dropna(axis=1, how="all").join(models)


def _with_test_judgments(study: Study, test: Any) -> Study:
    """The test's judgments, measured by the study's facets. Items that it brings come last."""
    if not isinstance(test, Study):
        test = Study(study.items, test, study.facets)
    tested, new = copy(study), test.items[~test.items.index.isin(study.items.index)]
    tested.judgments, tested.source_rows = test.judgments, test.source_rows
    tested.doubts = test.doubts
    if len(new):
        needed = [c for facet in study.facets for c in facet.columns if c in study.items]
        if lacking := [column for column in needed if column not in new]:
            raise ValueError(
                f"The test set has the new item {new.index.tolist()[0]!r}, but not the column "
                f"{lacking[0]!r} to place it by."
            )
        tested.items = pd.concat([study.items, new.filter(study.items.columns)])
    return tested
