"""How people differ: weights for each person, and tests of people and groups (notebook 20).

Someone who is more consistent has larger coefficients but the same weights. So both tests first
give each person their own multiple of the common coefficients, and ask about what is left.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, stats

from simadapt.analysis.intervals import (
    SUBJECTS,
    TRIPLETS,
    logistic_intervals,
    with_intervals,
)
from simadapt.learners.logistic import Logistic
from simadapt.learners.measures import typical_size
from simadapt.likelihoods import margins_of, totals_by
from simadapt.studies.study import Study
from simadapt.studies.trials import SPLIT_FOLDS, Trials, random_places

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


FEWEST_FOR_RELIABILITY, MOST_GROUPS, PERMUTATIONS = 5, 20, 1999
MOST_CURVATURES = 10_000_000  # subjects x facets², which every permutation adds up


class Sensitivity(NamedTuple):
    """How one person's loss changes as the weights leave the common ones."""

    gradients: np.ndarray  # units x facets
    hessian: np.ndarray
    scale: float


def people_table(study: Study, trials: Trials, weights: pd.DataFrame) -> pd.DataFrame:
    """Each subject's column of `weights`, with intervals from their own trials alone."""
    tables, rows = [], trials.by_subject()
    for name in (name for name in weights if name in rows):
        own, whole = trials[rows[name]], weights[name].to_numpy()
        ends = logistic_intervals(study, own, own.fit(Logistic()))
        table = with_intervals(study, whole, ends, TRIPLETS).fillna({"low": 0, "high": len(whole)})
        table = table.assign(low=table.low.clip(upper=table.weight))
        tables.append(table.assign(high=table.high.clip(lower=table.weight), subject=name))
    return pd.concat(tables, ignore_index=True)[["subject", "facet", "weight", "low", "high"]]


def split_half_reliability(trials: Trials, names: list[str], seed: int) -> pd.Series:
    """By facet, how well people's weights from half of their trials match those from the rest.

    It is the correlation over people, stepped up to all trials by Spearman and Brown's formula.
    """
    halves: list[list[np.ndarray]] = []
    for rows in trials.by_subject().values():
        own = trials[rows]
        if (first := random_places(own.unit, [seed, len(halves)]) % 2 == 0).all():
            continue
        halves.append([own[half].fit(Logistic()).weights_ for half in (first, ~first)])
    if len(halves) < FEWEST_FOR_RELIABILITY:
        return pd.Series(dtype=float)
    one, other = np.swapaxes(halves - np.mean(halves, axis=0), 0, 1)
    spread = np.linalg.norm(one, axis=0) * np.linalg.norm(other, axis=0)
    r = np.maximum((one * other).sum(axis=0) / np.maximum(spread, 1e-12), 0)
    return pd.Series(2 * r / (1 + r), pd.Index(names, name="facet"), name="reliability")


def people_differ(trials: Trials, v: np.ndarray) -> float:
    """The p-value for "everyone has the same weights", by a score test.

    If so, each person's gradients sum to about 0. The test adds up the squares of those sums, and
    compares them with what the gradients' own scatter would give, by Satterthwaite's approximation.
    """
    persons = [_sensitivity(trials[rows], v) for rows in trials.by_subject().values()]
    persons = [one for one in persons if len(one.gradients) > 1]
    if len(persons) < 2 or not any(one.gradients.any() for one in persons):
        return np.nan
    # The common weights were fitted with one scale for all. A Newton step corrects for that.
    gradients, hessians = _in_common_units(persons)
    step = np.linalg.lstsq(hessians.sum(axis=0), -gradients.sum(axis=0), rcond=1e-9)[0]
    people = [
        one.gradients + one.scale * one.hessian @ step / len(one.gradients) for one in persons
    ]
    pooled = np.vstack(people)
    sizes, axes = np.linalg.eigh(pooled.T @ pooled)
    kept = sizes > 1e-9 * sizes.max()
    whitening = axes[:, kept] / np.sqrt(sizes[kept])
    found = mean = variance = 0.0
    for own in people:
        u, rest = own @ whitening / np.sqrt(len(own)), 1 - len(own) / len(pooled)
        lengths = (u**2).sum(axis=1)
        found += (u.sum(axis=0) ** 2).sum()
        mean += rest * lengths.sum() * len(own) / max(len(own) - 2, 1)  # a scale was fitted
        variance += 2 * rest * (((u.T @ u) ** 2).sum() - lengths @ lengths)
    if variance <= 0:
        return np.nan
    return float(stats.chi2.sf(2 * mean * found / variance, 2 * mean**2 / variance))


def groups_table(
    study: Study, trials: Trials, group: np.ndarray, v: np.ndarray, seed: int
) -> pd.DataFrame:
    """Each group's weights with intervals over its subjects, and each facet's corrected p-value."""
    tables = []
    for name in pd.unique(group):
        own = trials[group == name]
        logistic = own.fit(Logistic())
        ends = logistic_intervals(study, own, logistic)
        tables.append(with_intervals(study, logistic.weights_, ends, SUBJECTS).assign(group=name))
    table = pd.concat(tables, ignore_index=True)
    p = np.nan if trials.subject is None else _permutation_test(trials, group, v, seed)
    table["p"] = table.facet.map(pd.Series(p, study.facet_names))
    order = pd.Series(-v, study.facet_names)[table.facet].argsort(kind="stable")
    return table.iloc[order][["facet", "group", "weight", "low", "high", "p"]].reset_index(
        drop=True
    )


def _permutation_test(trials: Trials, group: np.ndarray, v: np.ndarray, seed: int) -> np.ndarray:
    """Westfall and Young's: each facet's difference is set against the largest of any facet.

    Whole subjects change groups. For a subject who is in several, those are conditions, and change
    places within the subject.
    """
    frame = pd.DataFrame({"subject": trials.subject, "group": pd.factorize(group)[0]})
    cells = frame.groupby(["subject", "group"], sort=False).indices
    persons = [_sensitivity(trials[rows], v) for rows in cells.values()]
    sizes = typical_size(trials.X)
    gradients, hessians = _in_common_units(persons)
    people, labels = pd.factorize(pd.Series([key[0] for key in cells]))[0], [k[1] for k in cells]
    members = np.eye(max(labels) + 1)[labels]
    # The weights' sum is fixed, so a change lies in this subspace. The ridge is the learner's.
    basis, ridge = linalg.null_space(np.ones((1, len(v)))), np.diag(3 * sizes**2)
    gradients, hessians, ridge = (
        gradients @ basis,
        basis.T @ hessians @ basis,
        basis.T @ ridge @ basis,
    )

    def spread(members: np.ndarray) -> np.ndarray:
        """By facet, the groups' variance after one Newton step each from the common weights."""
        curvature = np.tensordot(members.T, hessians, 1) + ridge
        steps = np.linalg.solve(curvature, (members.T @ gradients)[..., None])[..., 0] @ basis.T
        shares = members.mean(axis=0)
        return shares @ (steps - shares @ steps) ** 2

    rng, strata = np.random.default_rng(seed), np.where(np.bincount(people)[people] > 1, people, -1)
    home, spreads = np.argsort(strata, kind="stable").argsort(), [spread(members)]
    for _ in range(PERMUTATIONS):
        spreads.append(spread(members[np.lexsort([rng.random(len(cells)), strata])[home]]))
    scaled = spreads / np.maximum(np.mean(spreads, axis=0), 1e-12 * np.max(spreads) + 1e-300)
    return (scaled.max(axis=1)[:, None] >= scaled[0] * (1 - 1e-9)).mean(axis=0)


def _in_common_units(persons: list[Sensitivity]) -> tuple[np.ndarray, np.ndarray]:
    """Each person's gradient and Hessian for a change of the common coefficients."""
    gradients = np.array([one.scale * one.gradients.sum(axis=0) for one in persons])
    return gradients, np.array([one.scale**2 * one.hessian for one in persons])


def _sensitivity(own: Trials, v: np.ndarray) -> Sensitivity:
    likelihood, margins = own.likelihood(), margins_of(own.X, v)
    scale = Logistic(0.1, prior=[1.0]).fit_likelihood(margins[..., None], likelihood).coef_[0]
    gradients = totals_by(likelihood.gradients(scale * margins, own.X), own.unit)
    hessian = likelihood.derivatives(scale * margins, own.X)[1]
    along = hessian @ v / max(v @ hessian @ v, 1e-300)  # what a change of scale takes up
    without = np.eye(len(v)) - np.outer(v, along)
    return Sensitivity(gradients @ without, hessian @ without, scale)
