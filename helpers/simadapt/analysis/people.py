"""Weights for one person: a logistic fit, shrunk towards the common one (notebook 20)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from simadapt.learners.logistic import Logistic
from simadapt.likelihoods import margins_of
from simadapt.studies.trials import SPLIT_FOLDS, Trials

PULLS = (3.0, 30.0, 300.0, 3000.0)  # the strengths of shrinkage that `fit_subjects` tries


def fit_subjects(trials: Trials, seed: int) -> tuple[np.ndarray, dict[Any, np.ndarray]]:
    """The common coefficients and each subject's, which stay common unless adapting helps."""
    strength = np.inf
    if len(np.unique(trials.unit)) >= SPLIT_FOLDS:
        strength = float(validate_strengths(trials, PULLS, seed).idxmin())
    common = trials.fit(Logistic()).coef_
    return common, adapt(trials, common, strength)


def adapt(trials: Trials, common: np.ndarray, strength: float) -> dict[Any, np.ndarray]:
    """Fit each subject's coefficients to their own trials, shrunk towards the common ones.

    Parameters
    ----------
    trials : Trials
        With subjects.
    common : array of shape (facets,)
    strength : float
        λ, the strength of the shrinkage. With infinity, everyone keeps the common coefficients.

    Returns
    -------
    {subject: array of shape (facets,)}
    """
    if np.isinf(strength):
        return dict.fromkeys(trials.by_subject(), common)
    learner = Logistic(strength, prior=common)
    return {person: trials[own].fit(learner).coef_ for person, own in trials.by_subject().items()}


def validate_strengths(trials: Trials, strengths: Sequence[float], seed: int) -> pd.Series:
    """Score strengths for `adapt`: fit on four fifths of the trials, and test on the rest.

    Parameters
    ----------
    trials : Trials
        Training trials, with subjects.
    strengths : sequence of float
        Infinity, which is no adapting, is always tried too.
    seed : int
        Decides the split.

    Returns
    -------
    Series
        The mean log loss, by strength.
    """
    inner, validation = trials.split(seed)
    common = inner.fit(Logistic()).coef_
    people = {
        person: (validation.X[own], validation[own].likelihood())
        for person, own in validation.by_subject().items()
    }

    def loss(personal: Mapping[Any, np.ndarray]) -> float:
        return sum(
            likelihood.votes @ likelihood.losses(margins_of(X, personal.get(person, common)))
            for person, (X, likelihood) in people.items()
        )

    losses = {each: loss(adapt(inner, common, each)) for each in [*map(float, strengths), np.inf]}
    return pd.Series(losses, name="log loss").rename_axis("strength") / validation.votes.sum()
