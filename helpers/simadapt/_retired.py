"""Released functions whose successors take other arguments. Only old import paths lead here."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simadapt.analysis import protocol
from simadapt.analysis.embedding import FacetFeatures
from simadapt.analysis.similarity import Similarity
from simadapt.analysis.subjects import fit_subjects
from simadapt.learners.base import Learner
from simadapt.learners.coordinates import fit_coordinates
from simadapt.learners.logistic import Logistic, log_loss
from simadapt.report import _scores as ladder
from simadapt.studies._trials import Trials
from simadapt.studies.answers import Answers, Choices
from simadapt.studies.study import Study

Evidence = Choices


def answers(study: Study) -> Trials:
    return study.answers()


def stepwise(
    learners: Any,
    sets: Mapping[str, np.ndarray],
    *,
    permutations: int,
    stride: int = 1,
    seed: int = 0,
    n_jobs: int = -1,
    **params: Any,
) -> pd.DataFrame:
    return protocol.stepwise(
        learners, sets, permutations=permutations, stride=stride, seed=seed, n_jobs=n_jobs, **params
    )


def by_subject(given: Answers, subject_of_row: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    return iter(_with_subjects(given, subject_of_row).by_subject().items())


def personal_coefficients(
    given: Answers, subject_of_row: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    common, personal = fit_subjects(_with_subjects(given, subject_of_row), int(rng.integers(2**31)))
    return np.array([personal.get(k, common) for k in range(subject_of_row.max() + 1)])


def cross_validate(
    model: Learner,
    given: Answers,
    taught: Answers,
    fold_of: np.ndarray,
    subject_of_row: np.ndarray | None,
    rng: np.random.Generator,
) -> pd.DataFrame:
    folds = []
    for fold in np.unique(fold_of[fold_of >= 0]):
        training, held = (fold_of >= 0) & (fold_of != fold), fold_of[given.triplet] == fold
        hits = ladder.score_weights(model, taught[training[taught.triplet]], given[held])
        learned, uniform = (hits[ladder.guessing(m)] for m in (ladder.LEARNED, ladder.UNIFORM))
        hits["gain with ties guessed"] = learned - uniform
        if subject_of_row is not None:
            people, seed = _with_subjects(given, subject_of_row), int(rng.integers(2**31))
            hits |= ladder.score_subjects(people[training[given.triplet]], people[held], seed)
        kept = {name: hit for name, hit in hits.items() if not name.endswith(ladder.guessing(""))}
        folds.append(
            {k: 100 * np.average(hit, weights=given.votes[held]) for k, hit in kept.items()}
        )
    return pd.DataFrame(folds)


class Votes(NamedTuple):
    answers: Trials
    triples: Trials

    def where(self, rows: np.ndarray) -> "Votes":
        return Votes(self.answers[rows], self.triples[rows])


def extra_facet(
    X: np.ndarray, triples: Trials, v: np.ndarray, items: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    first = fit_coordinates(triples.changed(head_start=X @ v), items, rng, 1).coordinates
    v = Logistic().fit(np.dstack([X, triples.gaps(first)]), sample_weight=triples.votes).coef_[:-1]
    return fit_coordinates(triples.changed(head_start=X @ v), items, rng, 1).coordinates, v


def score_coordinates(
    study: Study,
    triples: Sequence[Trials],
    X: Sequence[np.ndarray],
    logistic: Logistic | None,
    rng: np.random.Generator,
) -> ladder.Columns:
    (train, test), items = triples, len(study.items)
    places = fit_coordinates(train, items, rng).coordinates
    columns = {ladder.EMBEDDING: ladder.guessed(test.gaps(places))}
    if logistic is None:
        return columns
    features = FacetFeatures(Similarity(study.facets, logistic.weights_), study.items, rng)
    places = fit_coordinates(train, items, rng, features=features.values).coordinates
    direction, v = extra_facet(X[0], train, logistic.coef_, items, rng)
    leads = X[1] @ v + test.gaps(direction)
    return columns | {
        ladder.COMBINED: ladder.guessed(test.gaps(places)),
        ladder.EXTENDED: ladder.guessed(leads),
        ladder.LOSS_SAVED: log_loss(X[1] @ logistic.coef_) - log_loss(leads),
    }


def _with_subjects(given: Answers, subject_of_row: np.ndarray) -> Answers:
    return Answers(given.X, given.triplet, subject_of_row[given.row], given.votes, given.row)
