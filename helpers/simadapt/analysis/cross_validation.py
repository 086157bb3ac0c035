"""Held-out accuracy on constraints, and its intervals (notebooks 09 and 16).

A model's settings are chosen by an inner cross-validation on the training folds alone. Inner and
outer folds keep each triplet's constraints together.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from simadapt.jobs import sweep
from simadapt.learners.base import Learner, to_valid
from simadapt.learners.measures import falls_short, violated
from simadapt.learners.names import as_learner, labelled
from simadapt.learners.richer import RicherModel
from simadapt.studies.kinds import items_in, read_trials
from simadapt.studies.study import Study
from simadapt.studies.trials import random_folds

FOLDS, INNER_FOLDS = 10, 3
PUBLIC_COLUMNS = {"model": "learner", "held out": "accuracy"}


class Uniform(Learner):
    """The baseline that learns nothing: every facet has the weight 1."""

    def _learn(self, X: np.ndarray, votes: np.ndarray, new: int) -> np.ndarray:
        return np.ones(X.shape[1])


class BestFacet(Learner):
    """The baseline that puts all weight on the one facet that satisfies the most constraints."""

    counts_votes = False  # in `held_out` it is chosen as it is scored

    def _learn(self, X: np.ndarray, votes: np.ndarray, new: int) -> np.ndarray:
        return to_valid(np.arange(X.shape[1]) == np.argmax(votes @ (X > 0)))


BASELINES = {"uniform": Uniform, "best-facet": BestFacet}


class Model(NamedTuple):
    """One contestant in `cross_validate`.

    Attributes
    ----------
    learner : str or estimator
        A learner's name, "uniform", "best-facet", an estimator of weights, or a `RicherModel`.
    X : array
        Its input, with a row for each constraint.
    grid : {parameter: values}
        The settings to choose from on inner folds.
    use_votes : bool, optional
        Whether constraints count by their votes. By default they do, but for the paper's learners.
    """

    learner: Any
    X: np.ndarray
    grid: Mapping[str, list[Any]] = {}
    use_votes: bool | None = None


def held_out(
    learners: Iterable[Any] | Mapping[str, Any], study: Study, *, seed: int = 0, n_jobs: int = -1
) -> pd.DataFrame:
    """Score learners on constraints that they have not seen, in ten folds that share no triplet.

    If the judgments have a column `fold`, those are the folds. Each learner keeps the parameters
    that it comes with. The paper's learners get each constraint once, and all others its votes.

    Parameters
    ----------
    learners : list of str, or dict
        Names for `make_learner` and the baselines "uniform" and "best-facet", or
        {label: name or estimator}. docs/extending.md says what an estimator needs.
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
    study.require_facets()
    constraints = study.constraints()
    X, folds = study.differences(constraints), fold_numbers(study, constraints, seed)
    models = {label: Model(learner, X) for label, learner in labelled(learners).items()}
    scores = cross_validate(models, constraints, folds, seed, n_jobs).rename(columns=PUBLIC_COLUMNS)
    return scores[["learner", "fold", "accuracy", "vote-weighted", "training", "triplets"]]


def fold_numbers(study: Study, constraints: pd.DataFrame, seed: int = 0) -> np.ndarray:
    """Each constraint's fold: from the judgments' column `fold`, or else one of ten at random.

    Parameters
    ----------
    study : Study
    constraints : DataFrame
        Some or all rows of `study.constraints()`.
    seed : int
        Decides random folds.

    Returns
    -------
    array of shape (constraints,)
        The same for all constraints of one triplet, one ranking or one group of rated pairs.
    """
    if "fold" not in study.judgments:
        return random_folds(constraints.triplet.to_numpy(), FOLDS, seed)
    # Read as `study.constraints` reads them, so that the units are its `triplet` numbers.
    answers = read_trials(study.judgments, items_in(study.judgments)).triplets()
    answers.folds(FOLDS, seed)  # refuses a column that divides a unit
    given = study.judgments.fold.iloc[answers.row]
    return given.groupby(answers.unit).first()[constraints.triplet].to_numpy()


def cross_validate(
    models: Mapping[str, Model],
    constraints: pd.DataFrame,
    folds: np.ndarray,
    seed: int = 0,
    n_jobs: int = -1,
) -> pd.DataFrame:
    """Nested cross-validation: tune each model inside the training folds, and test it once.

    Parameters
    ----------
    models : {name: Model}
    constraints : DataFrame
        With the columns `weight` and `triplet`, and a row for each row of the models' X.
    folds : array of shape (constraints,)
    seed : int
        Decides the inner folds.
    n_jobs : int
        Workers; -1 is every core.

    Returns
    -------
    DataFrame
        A row for each `model` and `fold`: the settings `chosen`, the percentages satisfied
        (`training`, `inner`, `held out`, `vote-weighted`), and the fold's number of `triplets`.
    """
    numbers, names = pd.factorize(folds, sort=True, use_na_sentinel=False)
    if len(names) < 2:
        raise ValueError("Cross-validation needs constraints in two folds or more.")
    votes, triplets = constraints.weight.to_numpy(float), constraints.triplet.to_numpy()
    shared = {"votes": votes, "triplets": triplets, "seed": seed}
    jobs = [
        {"model": _resolved(model), "test": numbers == k} | shared
        for model in models.values()
        for k in range(len(names))
    ]
    scores = sweep(evaluate_fold, jobs, label="held-out folds", n_jobs=n_jobs)
    scores.index = pd.MultiIndex.from_product([models, names], names=["model", "fold"])
    return scores.reset_index()


def _resolved(model: Model) -> Model:
    """A name gives way to its learner, whose code is then part of the job and of its cache key."""
    learner = model.learner
    if isinstance(learner, str) and learner in BASELINES:
        learner = BASELINES[learner]()
    elif not isinstance(learner, RicherModel):
        learner = as_learner(learner)
    use_votes = learner.counts_votes if model.use_votes is None else model.use_votes
    return model._replace(learner=learner, use_votes=use_votes)


def evaluate_fold(
    model: Model, test: np.ndarray, votes: np.ndarray, triplets: np.ndarray, seed: int
) -> pd.DataFrame:
    """One row of `cross_validate`, for the fold whose constraints the mask `test` marks."""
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
        "chosen": ", ".join(f"{key}={value}" for key, value in chosen.items()),
        "training": right[train].mean(),
        "inner": inner_score,
        "held out": right[test].mean(),
        "vote-weighted": np.average(right[test], weights=votes[test]),
        # A triplet that is split over folds counts in each by its share.
        "triplets": round((1 / np.bincount(triplets)[triplets[test]]).sum(), 2),
    }
    return pd.DataFrame([row])


def _satisfied(
    model: Model, params: dict[str, Any], train: np.ndarray, votes: np.ndarray
) -> np.ndarray:
    """Fit on the rows `train`, and say for every row whether it is then satisfied."""
    weight = votes[train] / votes[train].mean() if model.use_votes else None
    fitted = clone(model.learner).set_params(**params).fit(model.X[train], sample_weight=weight)
    if isinstance(fitted, RicherModel):
        margins = fitted.margins(model.X)
        return ~falls_short(margins, np.abs(margins).mean())
    return ~violated(model.X, fitted.weights_)


def summarise(scores: pd.DataFrame, against: str) -> pd.DataFrame:
    """Each model's mean accuracy over the folds, and its paired gain over one model.

    The 95% intervals are Nadeau and Bengio's. A few folds can agree by luck, so an accuracy's
    interval is also never narrower than Wilson's, with each triplet as one trial.

    Parameters
    ----------
    scores : DataFrame
        From `held_out` or `cross_validate`.
    against : str
        The baseline: the label of one of the models in `scores`.

    Returns
    -------
    DataFrame
        A row for each model, in percent: `training`; `held out` with its interval from `low` to
        `high`; `vote-weighted` with its half-width `±`; and `gain` with `gain_low`, `gain_high`
        and its two-sided `p`.
    """
    scores = scores.rename(columns={public: own for own, public in PUBLIC_COLUMNS.items()})
    reference = scores[scores.model == against].set_index("fold")["held out"]
    if reference.empty:
        scored = ", ".join(map(repr, scores.model.unique().tolist()))
        raise ValueError(f"The baseline {against!r} is not in the scores, which have {scored}.")
    ratio, rows = 1 / max(len(reference) - 1, 1), {}
    for name, folds in scores.set_index("fold").groupby("model", sort=False):
        if not folds.index.is_unique or set(folds.index) != set(reference.index):
            raise ValueError(f"{name!r} and {against!r} need one score each in the same folds.")
        plain, weighted = (_accuracy(folds, c, ratio) for c in ("held out", "vote-weighted"))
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


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float
    p_value: float  # two-sided, against a mean of 0: of use for paired differences


def _accuracy(folds: pd.DataFrame, column: str, test_to_train: float) -> Estimate:
    found = corrected_t(folds[column], test_to_train)
    if "triplets" not in folds or folds.triplets.isna().any():
        return found
    low, high = wilson(found.mean / 100, folds.triplets.sum())
    return found._replace(low=np.fmin(found.low, 100 * low), high=np.fmax(found.high, 100 * high))


def corrected_t(scores: ArrayLike, test_to_train: float) -> Estimate:
    """The mean of per-split scores with a 95% interval, by Nadeau and Bengio's corrected t.

    Splits share training rows, so their scores are correlated. The correction widens the variance
    of the mean from s²/n to s²(1/n + test rows / training rows).

    Parameters
    ----------
    scores : array of shape (splits,)
        Scores, or paired differences between two models' scores.
    test_to_train : float
        The size of a test set relative to its training set. With 0 this is Student's t.

    Returns
    -------
    Estimate
        `mean`, `low`, `high` and `p_value`. One split gives no interval.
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


def wilson(share: Any, trials: Any) -> tuple[Any, Any]:
    """Wilson's 95% interval for the share of successes in independent trials.

    Parameters
    ----------
    share : float or array
        From 0 to 1.
    trials : float or array
        Their number, which need not be whole.

    Returns
    -------
    low, high : from 0 to 1.
    """
    z2 = stats.norm.ppf(0.975) ** 2
    middle = (trials * share + z2 / 2) / (trials + z2)
    half_width = np.sqrt(z2 * (trials * share * (1 - share) + z2 / 4)) / (trials + z2)
    return middle - half_width, middle + half_width
