"""The paper's protocol: two sets of constraints, given to a learner one constraint at a time."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simadapt.checks import require_whole
from simadapt.jobs import sweep
from simadapt.learners.base import check_rows
from simadapt.learners.measures import moved_share, parked_share, violated
from simadapt.learners.names import as_learner, labelled
from simadapt.learners.qp_solver import ContradictoryConstraints, widest_margin
from simadapt.learners.quadratic import QPChange
from simadapt.studies.constraints import CycleFilter, remove_cycles
from simadapt.studies.study import Study

MOST_CONSTRAINTS = 1500  # the stepwise protocol's cost grows with the square of this


def all_set(study: Study, cycle_filter: CycleFilter = "directed", seed: int = 0) -> pd.DataFrame:
    """The full set: the study's constraints, after opposite votes cancel and cycles are broken.

    Parameters
    ----------
    study : Study
    cycle_filter : "directed" or "undirected"
        "directed" drops only constraints that would close a cycle. "undirected" also drops many
        consistent ones, and gives the paper's count of 674 on MagnaTagATune.
    seed : int
        Decides the order in which the filter meets the constraints.

    Returns
    -------
    DataFrame
        As from `Study.constraints`. Of more than 1,500 rows it is a sample, with a notice.
    """
    return at_most(remove_cycles(study.constraints(), cycle_filter, seed=seed), MOST_CONSTRAINTS)


def at_most(constraints: pd.DataFrame, limit: int) -> pd.DataFrame:
    """The rows of whole triplets, chosen at random, that fit into `limit` constraints.

    `constraints` is a table as from `Study.constraints`. A notice says if any rows are left out.
    """
    if constraints.empty:
        raise ValueError("No constraint is left: the judgments cancel each other exactly.")
    if len(constraints) <= limit:
        return constraints
    sizes = constraints.triplet.value_counts().sort_index().sample(frac=1, random_state=0)
    sample = constraints[constraints.triplet.isin(sizes.index[sizes.cumsum() <= limit])]
    print(f"NOTICE: using a random {len(sample):,} of {len(constraints):,} constraints.")
    return sample.reset_index(drop=True)


def greedy_selections(
    X: np.ndarray, orders: int = 20, seed: int = 0, n_jobs: int = -1
) -> pd.DataFrame:
    """Feasible subsets of the rows of `X`, each built greedily in a random order of its own.

    Parameters
    ----------
    X : array of shape (constraints, facets)
    orders : the number of random orders.
    seed : decides the orders.
    n_jobs : workers; -1 is every core.

    Returns
    -------
    DataFrame of booleans, of shape (constraints, orders): whether that order kept that row.
    """
    jobs = [{"X": X, "seed": seed, "order": order} for order in range(orders)]
    kept = sweep(select_greedily, jobs, label="greedy selections", n_jobs=n_jobs)
    return kept.pivot(index="row", columns="order", values="kept")


def selected_rows(X: np.ndarray, orders: int = 20, seed: int = 0, n_jobs: int = -1) -> np.ndarray:
    """The selected set: the largest of `greedy_selections`, as a mask for the rows of `X`."""
    kept = greedy_selections(X, orders, seed, n_jobs)
    return kept[kept.sum().idxmax()].to_numpy()


def select_greedily(X: np.ndarray, seed: int, order: int) -> pd.DataFrame:
    """Keep each constraint, in random order, if the quadratic program still has a solution."""
    learner, kept = QPChange(), np.zeros(len(X), bool)
    for row in np.random.default_rng([seed, order]).permutation(len(X)):
        with suppress(ContradictoryConstraints):
            learner.partial_fit(X[[row]])
            kept[row] = True
    return pd.DataFrame({"order": order, "row": range(len(X)), "kept": kept})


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
        `parked` on facets that no constraint contradicts, the number of `negative` weights, and the
        pass's solver `fallbacks`.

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
        if model.accepts_contradictions or widest_margin(rows) > 0
    ]
    if not runs:
        raise ValueError("The constraints are contradictory, and no learner given accepts that.")
    shared = {"stride": stride, "seed": seed}
    jobs = [run | shared | {"permutation": p} for p in range(permutations) for run in runs]
    return sweep(stepwise_pass, jobs, label="stepwise passes", n_jobs=n_jobs)


def shuffled(X: np.ndarray, seed: int, permutation: int) -> np.ndarray:
    """The rows of `X` in the order that `stepwise` uses for this seed and permutation's number."""
    return X[np.random.default_rng([seed, permutation]).permutation(len(X))]


def stepwise_pass(
    label: str,
    learner: Any,
    constraint_set: str,
    X: np.ndarray,
    permutation: int,
    stride: int,
    seed: int,
) -> pd.DataFrame:
    """One learner on one permutation: a job of `stepwise`, and its rows of the result."""
    model, rows = as_learner(learner), shuffled(X, seed, permutation)
    starts = range(0, len(X), stride)
    path = [model.partial_fit(rows[first : first + stride]).weights_.copy() for first in starts]
    weights = np.array([np.ones(X.shape[1]), *path])  # step 0 has uniform weights
    return pd.DataFrame(
        {
            "learner": label,
            "constraint_set": constraint_set,
            "permutation": permutation,
            "step": [*starts, len(X)],
            "violations": violated(X, weights.T).sum(axis=0),
            "change": np.append(0.0, moved_share(weights[:-1], weights[1:])).round(7),
            "parked": parked_share(X, weights).round(5),
            "negative": (weights < 0).sum(axis=1),
            "fallbacks": getattr(model, "fallbacks_", 0),
        }
    )


def mean_curves(runs: pd.DataFrame) -> pd.DataFrame:
    """Average the result of `stepwise` over its permutations.

    Returns
    -------
    DataFrame
        One row per `learner`, `constraint_set` and `step`, with the `mean` and `sd` of the
        violations, the number of `permutations`, and the mean `parked` share of the weight.
    """
    steps = runs.groupby(["learner", "constraint_set", "step"], sort=False)
    curves = steps.agg(
        mean=("violations", "mean"),
        sd=("violations", "std"),
        permutations=("violations", "size"),
        parked=("parked", "mean"),
    )
    return curves.round(2).reset_index()
