"""The constraint sets under every filter seed: sizes, fewest violations and degenerate weights."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linprog

from simadapt.analysis.constraint_sets import all_set, greedy_selections
from simadapt.learners.measures import TIE, parked_share, unopposed
from simadapt.learners.qp_problem import widest_margin
from simadapt.studies.built_in.magnatagatune import facet_choices, pair_distances
from simadapt.studies.constraints import remove_cycles
from simadapt.studies.study import Study

REPEATS = 100  # of the filter, which the paper says "can be repeated multiple times"
MOST_RARE = 3  # rare facets that may be positive in a row: each needs one more row to cancel it
RARE_COST, JITTER = 0.1, 0.05


def sets_by_seed(
    study: Study, seeds: Iterable[int], orders: int, n_jobs: int
) -> tuple[dict[int, dict[str, np.ndarray]], pd.DataFrame]:
    """Each filter seed's sets, and a table with a row of sizes for each seed."""
    sets, rows, net = {}, [], study.constraints()
    for seed in seeds:
        constraints = all_set(study, seed=seed)
        X = study.differences(constraints)
        kept = greedy_selections(X, orders, seed, n_jobs)
        sizes = kept.sum()
        sets[seed] = {
            "all": X,
            "selected": X[kept[sizes.idxmax()].to_numpy()],
            "selected once": X[kept[0].to_numpy()],
        }
        pairs = pair_distances(study, constraints, facet_choices(study)["tags as one facet"])
        merged = greedy_selections(pairs[:, 1] - pairs[:, 0], 1, seed, n_jobs)
        repeated = remove_cycles(net, "undirected", repeats=REPEATS, seed=seed)
        rows.append(
            {
                "seed": seed,
                "all": len(X),
                "votes": constraints.weight.sum(),
                "votes_repeated": repeated.weight.sum(),
                "satisfiable": int(widest_margin(X) > 0),
                "selected_least": sizes.min(),
                "selected_mean": sizes.mean(),
                "selected_most": sizes.max(),
                "selected_first": sizes[0],
                "selected_first_tags_merged": merged[0].sum(),
            }
        )
    return sets, pd.DataFrame(rows)


def least_violations(X: np.ndarray, rounds: int, seed: int) -> pd.DataFrame:
    """One row: the bound, and the number and median size of the conflicts that prove it.

    Some rows *conflict* if a mixture of them, with shares y >= 0, has no positive entry. Under
    weights that are not negative the mixture's margin is then at most 0, so one of those rows is
    violated (the easy half of Farkas' lemma). Give each conflict a credit, so that those on no row
    add up to more than 1. One violation accounts for at most 1 of the total, so there are at least
    that many. Linear programs only suggest the conflicts and credits; plain sums check both.
    """
    X = X / np.abs(X).max(axis=0).clip(min=np.finfo(float).tiny)
    rare = ((X > 0) & ((X != 0).mean(axis=0) < 0.5)).sum(axis=1)
    rng, prices, total = np.random.default_rng(seed), np.zeros(len(X)), 0.0
    conflicts: dict[bytes, np.ndarray] = {}
    for turn in range(rounds):  # column generation: look among the rows that have room left
        cost = prices + RARE_COST * rare + JITTER * rng.random(len(X))
        allowed = rare <= turn % (MOST_RARE + 1)
        while (shares := _mixture(X, cost, allowed)) is not None:
            if is_conflict(X, shares):
                conflicts[(shares > 0).tobytes()] = shares > 0
            allowed[shares.argmax()] = False
        if conflicts:
            total, prices = _pack(np.array(list(conflicts.values())))
    sizes = [members.sum() for members in conflicts.values()]
    row = {
        "at_least": int(np.ceil(total - 1e-9)),
        "conflicts": len(sizes),
        "median_size": float(np.median(sizes or [0])),
    }
    return pd.DataFrame([row])


def is_conflict(X: np.ndarray, shares: np.ndarray) -> bool:
    """Half of the allowance for a tie covers the rounding in these sums many times over."""
    return bool(shares.any() and (shares @ X <= TIE / 2 * (shares @ np.abs(X))).all())


def _mixture(X: np.ndarray, cost: np.ndarray, allowed: np.ndarray) -> np.ndarray | None:
    """The cheapest shares of the allowed rows that seem to make a conflict."""
    if not allowed.any():
        return None
    found = linprog(
        cost[allowed],
        A_ub=sparse.csc_array(X[allowed].T),
        b_ub=np.zeros(X.shape[1]),
        A_eq=np.ones((1, allowed.sum())),
        b_eq=[1],
        method="highs-ds",
        options={"presolve": False},
    )
    if not found.success:
        return None
    shares = np.zeros(len(X))
    shares[allowed] = np.where(found.x > 1e-11, found.x, 0)
    return shares


def _pack(members: np.ndarray) -> tuple[float, np.ndarray]:
    """The largest total of credits for these conflicts x rows, and each row's dual price."""
    loads = sparse.csr_array(members.T.astype(float))
    ones = np.ones(members.shape[1])
    found = linprog(-np.ones(len(members)), A_ub=loads, b_ub=ones, method="highs-ipm")
    shares = found.x.clip(min=0)
    return float(shares.sum() / (loads @ shares).max()), -found.ineqlin.marginals


def set_aside(X: np.ndarray, weights: pd.DataFrame) -> pd.DataFrame:
    """A facets x learners table without the unopposed facets, scaled to sum to their number."""
    rest = weights[~unopposed(X)]
    return rest * len(rest) / rest.abs().sum()


def parking(X: np.ndarray, weights: pd.DataFrame, reference: pd.Series) -> pd.DataFrame:
    """Per learner: the percentage parked, and correlations with `reference` before and after."""
    rest = set_aside(X, weights)
    table = pd.DataFrame(
        {
            "parked": pd.Series(100 * parked_share(X, weights.to_numpy().T), weights.columns),
            "correlation": weights.corrwith(reference),
            "correlation_set_aside": rest.corrwith(reference),
            "largest_set_aside": rest.idxmax(),
        }
    )
    return table.rename_axis("learner").reset_index()
