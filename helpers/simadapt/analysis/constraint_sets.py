"""The paper's two sets of constraints: all, and the selected ones that weights can satisfy."""

from contextlib import suppress

import numpy as np
import pandas as pd

from simadapt.jobs import sweep
from simadapt.learners.qp_problem import ContradictoryConstraints
from simadapt.learners.quadratic import QPChange
from simadapt.studies.constraints import CycleFilter, remove_cycles
from simadapt.studies.study import Study

MOST_CONSTRAINTS = 1500  # the stepwise protocol's cost grows with the square of this


def all_set(study: Study, cycle_filter: CycleFilter = "undirected", seed: int = 0) -> pd.DataFrame:
    """The study's constraints after cancelling and filtering; a sample if there are very many."""
    return at_most(remove_cycles(study.constraints(), cycle_filter, seed=seed), MOST_CONSTRAINTS)


def at_most(constraints: pd.DataFrame, limit: int) -> pd.DataFrame:
    """Whole triplets at random, up to `limit` constraints, with a notice if any are left out."""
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
    """A constraints x orders table: whether each random order's greedy pass kept each row."""
    jobs = [{"X": X, "seed": seed, "order": order} for order in range(orders)]
    kept = sweep(select_greedily, jobs, label="greedy selections", n_jobs=n_jobs)
    return kept.pivot(index="row", columns="order", values="kept")


def selected_rows(X: np.ndarray, orders: int = 20, seed: int = 0, n_jobs: int = -1) -> np.ndarray:
    """A mask of the largest satisfiable set that any of the orders found."""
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
