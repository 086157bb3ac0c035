"""From judgments to a consistent set of relative distance constraints (notebook 03).

Constraints are a view of the trials: a table of (anchor, closer, farther), each with its weight in
votes and its `triplet`. That is a number shared by all that must stay in one fold: the constraints
on the same three items, or from the same ranking, or on the same few rated pairs.
"""

from collections.abc import Callable
from typing import Literal

import networkx as nx
import numpy as np
import pandas as pd

from simadapt.checks import require_choice, require_whole
from simadapt.reading.layouts import TRIPLE, VOTES
from simadapt.studies.kinds import ODD_ONE_OUT, items_in, kind_of, read_trials
from simadapt.studies.trials import Trials

CycleFilter = Literal["directed", "undirected"]


def from_judgments(judgments: pd.DataFrame) -> pd.DataFrame:
    """The constraints that judgments imply, before opposite votes cancel.

    `judgments` is a table like `Study.judgments`. The result has the columns anchor, closer,
    farther, weight and triplet. A vote for c among a, b, c gives (a, b, c) and (b, a, c).
    """
    ids = items_in(judgments)
    if not judgments.filter(VOTES if kind_of(judgments) is ODD_ONE_OUT else ["weight"]).any(
        axis=None
    ):
        return pd.DataFrame(columns=[*TRIPLE, "weight", "triplet"], dtype=int)
    trials = read_trials(judgments, ids)
    return constraint_edges(trials.kind.triplets(trials), ids)


def constraint_edges(answers: Trials, ids: pd.Index) -> pd.DataFrame:
    """An edge for each way in which a chosen pair was closer than a rival, within each unit."""
    rank, ordered = pd.factorize(ids, sort=True)
    shown, rivals = rank[answers.positions], len(answers.kind.pairs) - 1
    rows = np.vstack([shown, shown[:, [1, 0, 2]]][:rivals])
    edges = pd.DataFrame(rows, columns=TRIPLE)
    edges = edges.assign(
        weight=np.tile(answers.votes, rivals), triplet=np.tile(answers.unit, rivals)
    )
    edges = edges.groupby(["triplet", *TRIPLE], as_index=False).sum()
    named = {name: ordered[edges[name]] for name in TRIPLE}
    return edges.assign(**named)[[*TRIPLE, "weight", "triplet"]]


def remaining_distances(
    distances: Callable[[np.ndarray, np.ndarray], np.ndarray], triplets: np.ndarray
) -> np.ndarray:
    """A triplets x 3 x facets array: row k is between the two items left if k is the odd one out.

    `distances` takes two arrays of items, and returns pairs x facets.
    """
    left, right = triplets[:, [1, 2, 0]].ravel(), triplets[:, [2, 0, 1]].ravel()
    return distances(left, right).reshape(len(triplets), 3, -1)


def cancel_opposites(edges: pd.DataFrame) -> pd.DataFrame:
    """Remove the cycles of length 2: each vote cancels one vote for the opposite constraint."""
    mirrored = edges.rename(columns={"closer": "farther", "farther": "closer"})
    keys = [name for name in (*TRIPLE, "triplet") if name in edges]
    against = edges[keys].merge(mirrored, on=keys, how="left").weight.fillna(0).to_numpy()
    net = edges.assign(weight=edges.weight - against.astype(edges.weight.dtype))
    return net[net.weight > 0].reset_index(drop=True)


def pair_graph(constraints: pd.DataFrame) -> nx.DiGraph:
    """The graph whose nodes are sorted pairs of items, from a table of constraints.

    An edge runs from the closer pair to the farther one, with the constraint's `weight` and `row`.
    """
    graph = nx.DiGraph()
    rows = constraints[[*TRIPLE, "weight"]].itertuples(index=False)
    for row, (s, a, b, weight) in enumerate(rows):
        graph.add_edge(tuple(sorted((s, a))), tuple(sorted((s, b))), weight=weight, row=row)
    return graph


def remove_cycles(
    constraints: pd.DataFrame, kind: CycleFilter = "directed", *, repeats: int = 1, seed: int = 0
) -> pd.DataFrame:
    """Add the multigraph's edges in random order, omitting those that would close a cycle.

    Parameters
    ----------
    constraints : a table with the columns anchor, closer, farther and weight.
    kind : "undirected" also rejects cycles that ignore the edges' directions, and so drops
        constraints that contradict nothing. It is the variant that gives the paper's count.
    repeats : the number of random orders. The order that keeps the most votes wins.
    seed : decides the orders.

    Returns
    -------
    DataFrame of the rows that are kept.
    """
    require_choice("kind", kind, "directed", "undirected")
    require_whole("repeats", repeats)
    graph, weights = pair_graph(constraints), constraints.weight.to_numpy()
    rng = np.random.default_rng(seed)
    keep = _keep_directed if kind == "directed" else _keep_undirected
    # The first of an edge's k parallel copies arrives after an exponential time of rate k.
    attempts = [keep(graph, rng.exponential(1 / weights)) for _ in range(repeats)]
    best = max(attempts, key=lambda rows: weights[rows].sum())
    return constraints.iloc[sorted(best)].reset_index(drop=True)


def _keep_undirected(graph: nx.DiGraph, arrival: np.ndarray) -> list[int]:
    pieces, kept = nx.utils.UnionFind(), []
    for start, end, row in sorted(graph.edges(data="row"), key=lambda edge: arrival[edge[2]]):
        if pieces[start] != pieces[end]:
            pieces.union(start, end)
            kept.append(row)
    return kept


def _keep_directed(graph: nx.DiGraph, arrival: np.ndarray) -> list[int]:
    # Only an edge inside a strongly connected component can lie on a cycle.
    component = nx.condensation(graph).graph["mapping"] if graph else {}
    dag, kept = nx.create_empty_copy(graph), []
    for start, end, row in sorted(graph.edges(data="row"), key=lambda edge: arrival[edge[2]]):
        if component[start] != component[end]:
            kept.append(row)
        elif not nx.has_path(dag, end, start):
            dag.add_edge(start, end)
            kept.append(row)
    return kept
