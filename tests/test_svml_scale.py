"""Landmarks, and the guard on memory."""

import tracemalloc

import cvxpy as cp
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris
from svml_problems import moons, noisy_clusters, xor

from simadapt.svml import SVML, svm
from simadapt.svml.svm import solve_on_landmarks


@pytest.mark.parametrize("C", [0.1, 100])
def test_the_svm_on_landmarks_agrees_with_cvxpy(C, monkeypatch):
    monkeypatch.setattr(svm, "CHUNK_ROWS", 32)
    rows, y = moons(150, seed=0)
    costs = C * np.where(y > 0, 3.0, 1.0)
    K = np.exp(-cdist(rows, rows[:12], "sqeuclidean"))
    c, b = cp.Variable(12), cp.Variable()
    slack = cp.pos(1 - cp.multiply(y, K @ c + b))
    cp.Problem(cp.Minimize(cp.quad_form(c, K[:12]) + costs @ slack**2)).solve(cp.CLARABEL)
    coefficients, offset = solve_on_landmarks(rows, y, costs, rows[:12])
    np.testing.assert_allclose(K @ coefficients + offset, K @ c.value + b.value, atol=1e-3)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize(
    "data", [noisy_clusters(150, 3), load_iris(return_X_y=True)], ids=["2", "3"]
)
def test_with_every_row_a_landmark_it_is_the_exact_svm(data, class_weight):
    exact, primal = (
        SVML(landmarks=m, class_weight=class_weight, random_state=0).fit(*data) for m in (None, 999)
    )
    np.testing.assert_array_equal(primal.metric_, exact.metric_)
    np.testing.assert_allclose(
        primal.decision_function(data[0]), exact.decision_function(data[0]), atol=1e-3
    )


@pytest.mark.parametrize("seed", range(20))
def test_repeated_landmarks_and_extreme_costs_still_reach_the_optimum(seed):
    rng = np.random.default_rng(seed)
    rows, y = moons(200, seed)
    rows, C = rows.round() * 10 ** rng.uniform(-2, 1), 10 ** rng.uniform(-4, 6)
    coefficients, offset = solve_on_landmarks(rows, y, np.full(200, C), rows[:60])
    h = np.exp(-cdist(rows, rows[:60], "sqeuclidean")) @ coefficients + offset
    assert abs(np.mean(y * np.maximum(0, 1 - y * h))) < 1e-3  # the derivative in the offset


def test_landmarks_learn_from_all_rows_within_the_memory_that_the_guard_expects():
    features, labels = xor(42_000, seed=0, n_features=4)
    model = SVML(landmarks=150, max_samples=200, random_state=0)
    tracemalloc.start()
    model.fit(features[2000:], labels[2000:])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    expected = 8 * (svm.landmark_memory(40_000, 150) + 3 * features.size)
    assert peak < expected < 8 * 40_000 * 150  # the last is the whole kernel
    assert len(model.support_) == 150
    on_a_sample = SVML(random_state=0).fit(features[2000:2200], labels[2000:2200])
    error, sample_error = (
        1 - m.score(features[:2000], labels[:2000]) for m in (model, on_a_sample)
    )
    assert error < sample_error / 2
