"""Votes to constraints, on random graphs, the simulated collection and the paper's counts."""

from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

from simadapt import load_study, make_learner
from simadapt.datasets.download import fetch
from simadapt.reading.layouts import ITEMS, TRIPLE, VOTES
from simadapt.studies.built_in import magnatagatune
from simadapt.studies.built_in.simulated import planted_weights
from simadapt.studies.constraints import cancel_opposites, from_judgments, pair_graph, remove_cycles


def random_votes(seed):
    rng = np.random.default_rng(seed)
    rows = [[*rng.choice(6, 3, replace=False), *rng.integers(0, 6, 3)] for _ in range(30)]
    return pd.DataFrame(rows, columns=ITEMS + VOTES)


@pytest.mark.parametrize("seed", range(5))
def test_cancelling_matches_counting_vote_by_vote(seed):
    votes, counted = random_votes(seed), Counter()
    for row in votes.to_numpy():
        for odd, count in zip(row[:3], row[3:], strict=True):
            a, b = set(row[:3]) - {odd}
            counted.update({(a, b, odd): count, (b, a, odd): count})
    expected = counted - Counter({(s, b, a): count for (s, a, b), count in counted.items()})
    assert cancel_opposites(from_judgments(votes)).set_index(TRIPLE).weight.to_dict() == expected


@pytest.mark.parametrize("seed", range(5))
def test_the_filter_leaves_a_maximal_acyclic_graph(seed):
    net = cancel_opposites(from_judgments(random_votes(seed)))
    kept = remove_cycles(net, seed=seed)
    dag = pair_graph(kept)
    removed = set(pair_graph(net).edges) - set(dag.edges)
    assert nx.is_directed_acyclic_graph(dag)
    assert removed and all(nx.has_path(dag, end, start) for start, end in removed)
    assert remove_cycles(net, repeats=10, seed=seed).weight.sum() >= kept.weight.sum()
    assert nx.is_forest(pair_graph(remove_cycles(net, "undirected", seed=seed)))


def test_the_simulated_collection_has_cycles_and_recoverable_weights():
    study = load_study("simulated")
    assert (len(study.items), len(study.facets), len(study.judgments)) == (1019, 112, 533)
    assert not nx.is_directed_acyclic_graph(pair_graph(study.constraints()))
    trials = study.trials()
    weights = make_learner("logistic").fit(trials.X, sample_weight=trials.votes).weights_
    assert np.corrcoef(weights, planted_weights())[0, 1] > 0.95


@pytest.mark.real_data
def test_magnatagatune_has_the_counts_of_the_paper_and_the_release():
    study = load_study("magnatagatune")
    net = study.constraints()
    assert (len(net), net.weight.sum()) == (860, 6898)
    published = magnatagatune.released_constraints().set_index(TRIPLE).weight
    assert net.set_index(TRIPLE).weight.to_dict() == published.to_dict()
    assert len(remove_cycles(net)) == 860
    assert {len(remove_cycles(net, "undirected", seed=seed)) for seed in range(3)} == {674}

    ours = study.items.filter(like="tag: ")
    released = loadmat(fetch("magnatagatune/similarity_ismir12.mat"))["sonfeatures"][:, 30:131]
    assert ours.shape == (1019, 101)
    assert sorted(map(tuple, ours.T.to_numpy())) == sorted(map(tuple, released.T == 1))
