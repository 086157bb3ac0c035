"""The paper's two sets and its stepwise protocol, against plain loops."""

import numpy as np
import pandas as pd
import pytest

from simadapt import Study, make_learner
from simadapt.analysis.protocol import all_set, at_most, selected_rows, shuffled, stepwise
from simadapt.learners.qp_solver import widest_margin

pytestmark = pytest.mark.usefixtures("empty_cache")
X = np.random.default_rng(0).normal([0.8, 0.1, -0.2], 1, (60, 3))
CONSTRAINTS = pd.DataFrame({"weight": 1, "triplet": np.arange(60) // 2})


def test_violations_are_counted_on_the_whole_set_after_each_step():
    runs = stepwise(["qp-change", "logistic"], {"all": X}, permutations=1, stride=25, n_jobs=1)
    assert runs.step.tolist() == [0, 25, 50, 60] and set(runs.learner) == {"logistic"}
    fits = [make_learner("logistic").fit(shuffled(X, 0, 0)[:step]) for step in (25, 50, 60)]
    weightings = [np.ones(3), *(fit.weights_ for fit in fits)]
    assert runs.violations.tolist() == [(X @ w <= 0).sum() for w in weightings]


def test_the_selected_set_is_feasible_and_cannot_grow():
    kept = selected_rows(X, orders=3, n_jobs=1)
    assert widest_margin(X[kept]) >= 1e-3
    assert all(widest_margin(np.vstack([X[kept], x])) < 1e-3 for x in X[~kept])


def test_the_full_set_keeps_every_consistent_constraint():
    votes = {"item1": "a", "item2": "b", "item3": "c", "votes1": 2, "votes2": 0, "votes3": 5}
    study = Study(pd.DataFrame({"id": list("abc"), "size": [1, 2, 4]}), pd.DataFrame([votes]))
    assert (len(all_set(study)), len(all_set(study, "undirected"))) == (3, 2)


def test_a_sample_keeps_triplets_whole(capsys):
    sample = at_most(CONSTRAINTS, 11)
    assert sample.triplet.value_counts().tolist() == [2] * 5
    assert "10 of 60" in capsys.readouterr().out
