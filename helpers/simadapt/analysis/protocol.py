"""The paper's protocol, which adds one constraint at a time, and summaries of its runs."""

import time
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simadapt.checks import require_whole
from simadapt.jobs import sweep
from simadapt.learners.base import Learner
from simadapt.learners.inputs import check_rows
from simadapt.learners.measures import moved_share, parked_share, violated
from simadapt.learners.names import LEARNERS, as_learner, labelled
from simadapt.learners.qp_problem import widest_margin

RUN = ["learner", "constraint_set"]


def mean_curves(runs: pd.DataFrame) -> pd.DataFrame:
    """Per step: the mean and standard deviation of the violations over the permutations."""
    steps = runs.groupby([*RUN, "step"], sort=False)
    curves = steps.agg(
        mean=("violations", "mean"),
        sd=("violations", "std"),
        permutations=("violations", "size"),
        parked=("parked", "mean"),
    )
    return curves.round(2).reset_index()


def point_clouds(runs: pd.DataFrame) -> pd.DataFrame:
    """Per step: every count of violations that occurred, as text with spaces between."""
    distinct = runs.drop_duplicates([*RUN, "step", "violations"])
    counts = distinct.groupby([*RUN, "step"], sort=False).violations
    return counts.agg(lambda seen: " ".join(map(str, sorted(seen)))).reset_index()


def scorecard(runs: pd.DataFrame) -> pd.DataFrame:
    """The paper's three questions, and two more, in numbers.

    final     quality: mean violations after the last step
    effort    the first step at which the mean curve is half-way from uniform to the set's best
              final value among learners with valid weights; NaN if it never gets there
    setback   stability: the mean rise in violations per step, falls counting as 0
    spread    stability: the standard deviation between permutations, averaged over the steps
    change    continuity: the mean percentage of the weight that changes facet in a step
    parked    the final percentage of the weight on facets that no constraint opposes
    negative  the final number of negative weights
    """
    rises = runs.groupby([*RUN, "permutation"]).violations.diff().clip(lower=0)
    steps = runs.assign(rise=rises)[runs.step > 0].groupby(RUN, sort=False)
    ends = runs[runs.step == runs.groupby(RUN).step.transform("max")].groupby(RUN, sort=False)
    curves = mean_curves(runs)
    card = pd.DataFrame(
        {
            "uniform": curves.groupby(RUN, sort=False)["mean"].first(),
            "final": ends.violations.mean(),
            "setback": steps.rise.mean(),
            "spread": curves[curves.step > 0].groupby(RUN, sort=False).sd.mean(),
            "change": 100 * steps.change.mean(),
            "parked": 100 * ends.parked.mean(),
            "negative": ends.negative.mean(),
            "fallbacks": ends.fallbacks.sum(),
        }
    )
    best = card.final.where(card.negative == 0).groupby("constraint_set").transform("min")
    goal = ((card.uniform + best) / 2).rename("goal")
    reached = curves.join(goal, on=RUN).query("mean <= goal")
    card.insert(2, "effort", reached.groupby(RUN).step.min())
    return card.reset_index()


def stepwise(
    learners: Iterable[Any] | Mapping[str, Any],
    X: ArrayLike | Mapping[str, ArrayLike],
    *,
    permutations: int,
    stride: int = 1,
    seed: int = 0,
    n_jobs: int = -1,
    **params: Any,
) -> pd.DataFrame:
    """The paper's protocol: add constraints step by step, and count violations on the whole set.

    Parameters
    ----------
    learners : list of str, or dict
        Names for `make_learner`, or {label: name or estimator}. docs/extending.md says what an
        estimator needs. One that accepts no contradictions skips the sets that have some.
    X : array of shape (constraints, facets), or dict
        As from `Study.differences`, or {set name: array}. A lone array is the set "all".
    permutations : int
        Random orders of the constraints. Every learner sees the same ones.
    stride : int
        Constraints added in each step.
    seed : int
        Decides the orders.
    n_jobs : int
        Workers; -1 is every core. It never changes a result.
    **params
        Parameters to set on every learner.

    Returns
    -------
    DataFrame
        One row per `learner`, `constraint_set`, `permutation` and `step` (constraints seen), with
        the `violations`, the share of the weight that moved in that step (`change`) and that is
        `parked`, the number of `negative` weights, and the pass's solver `fallbacks`.

    Examples
    --------
    >>> X = [[1.0, -2.0], [1.0, -1.5], [0.5, 0.5]]
    >>> runs = stepwise(["qp-change"], X, permutations=1, stride=3, n_jobs=1)
    >>> runs[["step", "violations"]].to_numpy().tolist()
    [[0, 2], [3, 0]]
    """
    require_whole("permutations", permutations)
    require_whole("stride", stride)
    given = X if isinstance(X, Mapping) else {"all": X}
    sets = {kind: check_rows(rows) for kind, rows in given.items()}
    models = {label: as_learner(one, **params) for label, one in labelled(learners).items()}
    runs = [
        {"label": label, "learner": model, "constraint_set": kind, "X": rows}
        for label, model in models.items()
        for kind, rows in sets.items()
        if _runs_on(model, rows)
    ]
    if not runs:
        raise ValueError("The constraints are contradictory, and no learner given accepts that.")
    shared = {"params": {}, "stride": stride, "seed": seed}
    jobs = [run | shared | {"permutation": p} for p in range(permutations) for run in runs]
    return sweep(stepwise_pass, jobs, label="stepwise passes", n_jobs=n_jobs)


def _runs_on(learner: Learner, X: np.ndarray) -> bool:
    return learner.accepts_contradictions or widest_margin(X) > 0


def shuffled(X: np.ndarray, seed: int, permutation: int) -> np.ndarray:
    return X[np.random.default_rng([seed, permutation]).permutation(len(X))]


def weight_path(learner: Any, X: np.ndarray, stride: int = 1, **params: Any) -> pd.DataFrame:
    """The weights after each step, indexed by the number of constraints seen. Step 0 is uniform."""
    model, path = as_learner(learner, **params), {0: np.ones(X.shape[1])}
    for first in range(0, len(X), stride):
        path[min(first + stride, len(X))] = model.partial_fit(X[first : first + stride]).weights_
    steps = pd.DataFrame(np.array(list(path.values())), index=list(path))
    steps.attrs["fallbacks"] = getattr(model, "fallbacks_", 0)
    return steps


def stepwise_pass(
    learner: Any,
    params: dict[str, Any],
    constraint_set: str,
    X: np.ndarray,
    permutation: int,
    stride: int,
    seed: int,
    label: str | None = None,
) -> pd.DataFrame:
    """One learner on one permutation: a job for `sweep`."""
    path = weight_path(learner, shuffled(X, seed, permutation), stride, **params)
    weights = path.to_numpy()
    moved = np.append(0.0, moved_share(weights[:-1], weights[1:]))
    return pd.DataFrame(
        {
            "learner": label or str(learner),
            "constraint_set": constraint_set,
            "permutation": permutation,
            "step": path.index,
            "violations": violated(X, weights.T).sum(axis=0),
            "change": moved.round(7),  # the share of the weight that changed facet in this step
            "parked": parked_share(X, weights).round(5),
            "negative": (weights < 0).sum(axis=1),
            "fallbacks": path.attrs["fallbacks"],
        }
    )


def final_weights(X: np.ndarray, facets: list[str], seed: int, stride: int = 1) -> pd.DataFrame:
    """A facets x learners table: the weights at the end of the first permutation."""
    rows, weights = shuffled(X, seed, 0), {}
    for name in LEARNERS:
        if (learner := as_learner(name)).accepts_contradictions:
            path = weight_path(learner, rows, len(X) if learner.ignores_order else stride)
            weights[name] = path.iloc[-1].to_numpy()
    return pd.DataFrame(weights, index=pd.Index(facets, name="facet"))


def fit_times(
    learners: Iterable[str], sets: Mapping[str, np.ndarray], repeats: int, seed: int = 0
) -> pd.DataFrame:
    """The paper's Table 3: mean CPU seconds to fit 10, 100 and all constraints from scratch."""
    rows = []
    for name in learners:
        as_learner(name).fit([[1.0, -2.0]])  # so that no time goes on loading compiled code
        for kind, X in sets.items():
            if not _runs_on(as_learner(name), X):
                continue
            for size in sorted({min(10, len(X)), min(100, len(X)), len(X)}):
                start = time.thread_time()
                for repeat in range(repeats):
                    as_learner(name).fit(shuffled(X, seed, repeat)[:size])
                rows.append((name, kind, size, (time.thread_time() - start) / repeats))
    return pd.DataFrame(rows, columns=[*RUN, "constraints", "seconds"])
