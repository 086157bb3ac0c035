"""Cross-validation: its folds, its intervals, and the nested protocol (notebooks 09 and 16).

A model's settings are chosen by an inner cross-validation on the training folds alone. Inner and
outer folds keep each triplet's constraints together.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats
from sklearn.model_selection import ParameterGrid

from simadapt.jobs import sweep
from simadapt.learners.measures import falls_short, violated
from simadapt.learners.names import as_learner, labelled
from simadapt.learners.richer import Blend, KernelRanker, Mahalanobis
from simadapt.studies.constraints import ITEMS, TRIPLE, triplet_numbers
from simadapt.studies.kinds import ODD_ONE_OUT, kind_of
from simadapt.studies.study import Study


def random_places(groups: np.ndarray, seed: Any) -> np.ndarray:
    """For each row, its group's place in a random order of the groups, from 0."""
    distinct, codes = np.unique(groups, return_inverse=True)
    return np.random.default_rng(seed).permutation(len(distinct))[codes]


def random_folds(groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """A fold for each row, the same within a group."""
    places = random_places(groups, seed)
    if (count := places.max(initial=-1) + 1) < folds:
        raise ValueError(f"{folds} folds need {folds} triplets or more; there are {count}.")
    return places % folds


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float
    p_value: float  # two-sided, against a mean of 0: of use for paired differences


def corrected_t(scores: ArrayLike, test_to_train: float) -> Estimate:
    """The mean of per-split scores with a 95% interval, by Nadeau and Bengio's corrected t.

    Splits share training rows, so their scores are correlated. The correction widens the variance
    of the mean from s²/n to s²(1/n + test rows / training rows). One split gives no interval.
    """
    values = np.asarray(scores, dtype=float)
    n, mean = len(values), float(values.mean())
    if n < 2:
        return Estimate(mean, np.nan, np.nan, np.nan)
    error = float(np.sqrt(values.var(ddof=1) * (1 / n + test_to_train)))
    if error == 0:
        return Estimate(mean, mean, mean, float(mean == 0))
    half_width = float(stats.t.ppf(0.975, n - 1)) * error
    p_value = float(2 * stats.t.sf(abs(mean) / error, n - 1))
    return Estimate(mean, mean - half_width, mean + half_width, p_value)


def no_narrower_than_binomial(percent: Estimate, trials: float) -> Estimate:
    """A percentage's interval, widened to hold Wilson's for this many independent trials.

    A few folds can agree by luck, and their spread then understates the noise of counting.
    """
    share, z2 = percent.mean / 100, stats.norm.ppf(0.975) ** 2
    middle = (trials * share + z2 / 2) / (trials + z2)
    half_width = np.sqrt(z2 * (trials * share * (1 - share) + z2 / 4)) / (trials + z2)
    return percent._replace(
        low=float(np.fmin(percent.low, 100 * (middle - half_width))),
        high=float(np.fmax(percent.high, 100 * (middle + half_width))),
    )


FOLDS, INNER_FOLDS = 10, 3
RICHER = {"mahalanobis": Mahalanobis, "kernel": KernelRanker, "blend": Blend}
PUBLIC_COLUMNS = {"model": "learner", "held out": "accuracy"}


class Model(NamedTuple):
    """A learner (or "uniform", or a key of RICHER), its input per constraint, and what to try."""

    learner: Any
    X: np.ndarray
    grid: Mapping[str, list[Any]] = {}
    use_votes: bool = True


def held_out(
    learners: Iterable[Any] | Mapping[str, Any], study: Study, *, seed: int = 0, n_jobs: int = -1
) -> pd.DataFrame:
    """Score learners on constraints that they have not seen, in ten folds that share no triplet.

    The folds are the study's published ones, if it has any. Each learner keeps the parameters that
    it comes with. The paper's learners get each constraint once, and all others its votes.

    Parameters
    ----------
    learners : list of str, or dict
        Names for `make_learner` and the baseline "uniform", or {label: name or estimator}.
        docs/extending.md says what an estimator needs.
    study : Study
    seed : int
        Decides random folds.
    n_jobs : int
        Workers; -1 is every core. It never changes a result.

    Returns
    -------
    DataFrame
        One row per `learner` and `fold`. `accuracy` is the percentage of the fold's constraints
        that are satisfied, `vote-weighted` the same with each counted by its votes, and `training`
        the percentage in the other folds. `triplets` counts the fold's triplets.
        `simadapt.analysis.summarise` adds intervals.

    Examples
    --------
    >>> from simadapt import load_study
    >>> scores = held_out(["uniform", "logistic"], load_study("simulated"), n_jobs=1)
    >>> scores.groupby("learner").accuracy.mean().idxmax()
    'logistic'
    """
    constraints = study.constraints()
    X, models = study.differences(constraints), {}
    for label, given in labelled(learners).items():
        if given == "uniform":
            models[label] = Model(given, X)
        else:
            learner = as_learner(given)
            models[label] = Model(learner, X, use_votes=learner.counts_votes)
    scores = cross_validate(
        models, constraints, fold_numbers(study, constraints, seed), seed, n_jobs
    )
    scores = scores.rename(columns=PUBLIC_COLUMNS)
    return scores[["learner", "fold", "accuracy", "vote-weighted", "training", "triplets"]]


def fold_numbers(study: Study, constraints: pd.DataFrame, seed: int = 0) -> np.ndarray:
    """Each constraint's fold: the published one if there is one, else at random by triplet."""
    if "fold" not in study.judgments or kind_of(study.judgments) is not ODD_ONE_OUT:
        return random_folds(constraints.triplet.to_numpy(), FOLDS, seed)
    both = np.vstack([study.judgments[ITEMS].to_numpy(), constraints[TRIPLE].to_numpy()])
    judged, wanted = np.split(triplet_numbers(pd.DataFrame(both)), [len(study.judgments)])
    return study.judgments.fold.groupby(judged).first()[wanted].to_numpy()


def cross_validate(
    models: Mapping[str, Model],
    constraints: pd.DataFrame,
    folds: np.ndarray,
    seed: int = 0,
    n_jobs: int = -1,
) -> pd.DataFrame:
    """One row per model and fold: the chosen settings and the percentages satisfied."""
    shared = {
        "votes": constraints.weight.to_numpy(float),
        "triplets": constraints.triplet.to_numpy(),
        "seed": seed,
    }
    jobs = [
        {"name": name, "model": _resolved(model), "fold": int(fold), "test": folds == fold} | shared
        for name, model in models.items()
        for fold in np.unique(folds)
    ]
    return sweep(evaluate_fold, jobs, label="held-out folds", n_jobs=n_jobs)


def _resolved(model: Model) -> Model:
    """A name gives way to its learner, whose code is then part of the job and of its cache key."""
    if model.learner in ("uniform", *RICHER):
        return model
    return model._replace(learner=as_learner(model.learner))


def evaluate_fold(
    name: str,
    model: Model,
    fold: int,
    test: np.ndarray,
    votes: np.ndarray,
    triplets: np.ndarray,
    seed: int,
) -> pd.DataFrame:
    train, settings, inner_score = np.flatnonzero(~test), list(ParameterGrid(model.grid)), np.nan
    chosen = settings[0]
    if len(settings) > 1:
        inner = random_folds(triplets[train], INNER_FOLDS, seed)
        scores = [
            sum(
                _satisfied(model, params, train[inner != k], votes)[train[inner == k]].sum()
                for k in range(INNER_FOLDS)
            )
            for params in settings
        ]
        chosen, inner_score = settings[np.argmax(scores)], 100 * max(scores) / len(train)
    right = 100.0 * _satisfied(model, chosen, train, votes)
    row = {
        "model": name,
        "fold": fold,
        "chosen": ", ".join(f"{key}={value}" for key, value in chosen.items()),
        "training": right[train].mean(),
        "inner": inner_score,
        "held out": right[test].mean(),
        "vote-weighted": np.average(right[test], weights=votes[test]),
        # A triplet that is split over folds counts in each by its share.
        "triplets": round((1 / np.bincount(triplets)[triplets[test]]).sum(), 2),
    }
    return pd.DataFrame([row])


def summarise(scores: pd.DataFrame, against: str) -> pd.DataFrame:
    """Per model: means over the folds, 95% intervals, and a paired test against one model.

    A triplet's constraints come from the same votes, so no interval of an accuracy is narrower
    than if each of the `triplets` were one trial.
    """
    scores = scores.rename(columns={public: own for own, public in PUBLIC_COLUMNS.items()})
    reference = scores[scores.model == against].set_index("fold")["held out"]
    ratio, rows = 1 / (len(reference) - 1), {}
    for name, folds in scores.set_index("fold").groupby("model", sort=False):
        plain, weighted = (corrected_t(folds[c], ratio) for c in ("held out", "vote-weighted"))
        if "triplets" in folds and folds.triplets.notna().all():
            trials = folds.triplets.sum()
            plain, weighted = (no_narrower_than_binomial(e, trials) for e in (plain, weighted))
        gain = corrected_t(folds["held out"] - reference, ratio)
        rows[name] = {
            "training": folds.training.mean(),
            "held out": plain.mean,
            "low": plain.low,
            "high": plain.high,
            "vote-weighted": weighted.mean,
            "±": max(weighted.high - weighted.mean, weighted.mean - weighted.low),
            "gain": gain.mean,
            "p": gain.p_value,
            "gain_low": gain.low,
            "gain_high": gain.high,
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")


def chosen_inside(scores: pd.DataFrame, name: str) -> pd.DataFrame:
    """Each fold's row for the model with the best inner score: the model is a setting too."""
    scored = scores.dropna(subset="inner").reset_index(drop=True)
    best = scored.loc[scored.groupby("fold").inner.idxmax()]
    return best.assign(chosen=best.model, model=name)


def _satisfied(
    model: Model, params: dict[str, Any], train: np.ndarray, votes: np.ndarray
) -> np.ndarray:
    """Fit on the rows `train`, and say for every row whether it is then satisfied."""
    X, weight = model.X, votes[train] / votes[train].mean() if model.use_votes else None
    if model.learner == "uniform":
        return ~violated(X, np.ones(X.shape[1]))
    if model.learner in tuple(RICHER):
        leads = RICHER[model.learner](**params).fit(X[train], weight).leads(X)
        return ~falls_short(leads, np.abs(leads).mean())
    learner = as_learner(model.learner, **params).fit(X[train], sample_weight=weight)
    return ~violated(X, learner.weights_)
