"""Weights for one person: a logistic fit, pulled towards the common one (notebook 20)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from simadapt.learners.logistic import Logistic, log_loss
from simadapt.learners.measures import predicted
from simadapt.likelihoods import leads_of
from simadapt.studies.trials import SPLIT_FOLDS, Trials

PULLS = (3.0, 30.0, 300.0, 3000.0)


def fit_subjects(answers: Trials, seed: int) -> tuple[np.ndarray, dict[Any, np.ndarray]]:
    """The common coefficients and each subject's, which stay common unless adapting helps."""
    strength = np.inf
    if len(np.unique(answers.unit)) >= SPLIT_FOLDS:
        strength = float(validate_strengths(answers, PULLS, seed).idxmin())
    common = answers.fit(Logistic()).coef_
    return common, adapt(answers, common, strength)


def adapt(train: Trials, common: np.ndarray, strength: float) -> dict[Any, np.ndarray]:
    """Each person's coefficients, pulled towards `common`. An infinite pull changes nothing."""
    if np.isinf(strength):
        return dict.fromkeys(train.by_subject(), common)
    learner = Logistic(strength, prior=common)
    return {person: train[own].fit(learner).coef_ for person, own in train.by_subject().items()}


def validate_strengths(train: Trials, strengths: Sequence[float], seed: int) -> pd.Series:
    """The log loss of each pull, and of no adapting, on a fifth of the training answers."""
    inner, validation = train.split(seed)
    common = inner.fit(Logistic()).coef_
    people = {
        person: (validation.X[own], validation[own].likelihood())
        for person, own in validation.by_subject().items()
    }

    def loss(personal: Mapping[Any, np.ndarray]) -> float:
        return sum(
            likelihood.votes @ likelihood.losses(leads_of(X, personal.get(person, common)))
            for person, (X, likelihood) in people.items()
        )

    losses = {pull: loss(adapt(inner, common, pull)) for pull in [*map(float, strengths), np.inf]}
    return pd.Series(losses, name="log loss").rename_axis("strength") / validation.votes.sum()


def tally(
    test: Trials, common: np.ndarray, personal: Mapping[Any, np.ndarray] | None = None
) -> pd.DataFrame:
    """Each person's number of answers, number predicted and summed log loss.

    A person who has no coefficients in `personal` is predicted by `common`.
    """
    rows = []
    for person, own in test.by_subject().items():
        X, votes, v = test.X[own], test.votes[own], (personal or {}).get(person, common)
        rows.append((person, votes.sum(), votes @ predicted(X, v), votes @ log_loss(X @ v)))
    return pd.DataFrame(rows, columns=["subject", "answers", "predicted", "loss"])
