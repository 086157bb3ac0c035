"""The inner SVM against CVXPY, and the hand-derived gradient against finite differences."""

import cvxpy as cp
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from simadapt.svml import svm
from simadapt.svml.objective import (
    DiagonalMetric,
    Fold,
    FullMetric,
    GroupedMetric,
    PenalisedLoss,
    ValidationLoss,
)
from simadapt.svml.svm import solve_svm


def noisy_problem(n=60, p=4, seed=0):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(n, p))
    signs = np.sign(rows[:, 0] + rows[:, 1] ** 2 - 1 + 0.5 * rng.normal(size=n))
    return rows, signs


def kernel_of(rows, gamma=0.3):
    return np.exp(-gamma * cdist(rows, rows, "sqeuclidean"))


@pytest.mark.parametrize("C", [0.01, 1, 1000])
def test_svm_agrees_with_cvxpy(C):
    rows, y = noisy_problem()
    rows[1] = rows[0]
    y[1] = -y[0]  # a duplicate with the opposite label
    K = kernel_of(rows)
    alpha = cp.Variable(len(y), nonneg=True)
    balance = y @ alpha == 0
    root = np.linalg.cholesky(K + np.eye(len(y)) / C).T
    dual = cp.sum(alpha) - cp.sum_squares(root @ cp.multiply(alpha, y)) / 2
    cp.Problem(cp.Maximize(dual), [balance]).solve(cp.CLARABEL)

    solution = solve_svm(K, y, C)
    np.testing.assert_allclose(
        solution.coefficients * y, alpha.value, atol=1e-4 * alpha.value.max()
    )
    assert solution.offset == pytest.approx(balance.dual_value, abs=1e-3)


@pytest.mark.parametrize("seed", range(20))
def test_any_guess_at_the_support_leads_to_the_optimum(seed):
    rng = np.random.default_rng(seed)
    rows, y = noisy_problem(80, 2, seed)
    K, C = kernel_of(rows.round(), 10 ** rng.uniform(-2, 1)), 10 ** rng.uniform(-2, 5)
    guess = rng.choice(80, rng.integers(1, 30), replace=False)
    solution = solve_svm(K, y, C, support=guess)
    slack = np.maximum(0, 1 - y * (K @ solution.coefficients + solution.offset))
    np.testing.assert_allclose(solution.coefficients * y / C, slack, atol=1e-6)
    assert solution.coefficients.sum() == pytest.approx(0, abs=1e-6 * C)


def test_rows_outside_train_are_predicted_and_not_learned():
    rows, y = noisy_problem()
    K = kernel_of(rows)
    part, alone = solve_svm(K, y, 2, train=np.arange(40)), solve_svm(K[:40, :40], y[:40], 2)
    np.testing.assert_allclose(part.decisions, K[:, :40] @ alone.coefficients + alone.offset)


@pytest.mark.parametrize(
    ("kernel", "signs", "message"),
    [
        (np.eye(2), [0, 1], "sign of -1 or"),
        (np.eye(3), [-1, 1], "square kernel"),
        (-9 * np.eye(2), [-1, 1], "not positive definite"),
    ],
)
def test_svm_refuses_bad_input(kernel, signs, message):
    with pytest.raises(ValueError, match=message):
        solve_svm(kernel, signs, 1)


def make_metric(name, rows):
    variances = rows.var(axis=0)
    square = FullMetric.square(rows, variances)
    return {
        "full": square,
        "low rank": square.truncated(square.start + 0.1, 2),
        "diagonal": DiagonalMetric(rows, variances),
        "spherical": GroupedMetric(rows, variances, np.zeros(4, dtype=int)),
        "grouped": GroupedMetric(rows, variances, np.array([0, 1, 0, 2])),
    }[name]


FOLDS = [
    Fold(np.arange(40), np.arange(40, 55), np.arange(55, 60)),
    Fold(np.arange(25, 60), np.arange(25)),
]


@pytest.mark.parametrize("problems", [1, 2])
@pytest.mark.parametrize("name", ["full", "low rank", "diagonal", "spherical", "grouped"])
def test_gradient_agrees_with_finite_differences(name, problems):
    rows, y = noisy_problem()
    signs = np.array([y, np.sign(rows[:, 2])])[:problems]
    objective = PenalisedLoss(ValidationLoss(make_metric(name, rows), signs, FOLDS, 5), 3, 0.01)
    assert_gradient_is_right(objective)


def test_gradient_with_weights():
    rows, y = noisy_problem()
    weights = np.where(y > 0, 4.0, 0.5)
    loss = ValidationLoss(make_metric("full", rows), y[None], FOLDS, 5, weights)
    assert_gradient_is_right(PenalisedLoss(loss, 3, 0.01))


def test_a_weight_counts_like_copies_of_the_row():
    rows, y = noisy_problem()
    weights = np.where(y > 0, 3, 1)
    copies = np.repeat(np.arange(60), weights)
    fold = Fold(np.arange(40), np.arange(40, 50), np.arange(50, 60))
    copied = Fold(*(np.flatnonzero(np.isin(copies, part)) for part in fold))
    L = np.eye(4) / 3
    weighted = ValidationLoss(make_metric("full", rows), y[None], [fold], 5, weights)(L, 2)
    repeated = ValidationLoss(make_metric("full", rows[copies]), y[None, copies], [copied], 5)(L, 2)
    for ours, expected in zip(weighted, repeated, strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-9)


def assert_gradient_is_right(objective):
    theta = np.random.default_rng(1).normal(size=len(objective.strengths)) / 2
    differences = [
        (objective(theta + nudge)[0] - objective(theta - nudge)[0]) / 2e-6
        for nudge in 1e-6 * np.eye(len(theta))
    ]
    np.testing.assert_allclose(objective(theta)[1], differences, rtol=1e-4, atol=1e-8)


def test_a_warm_gradient_takes_one_factorisation_per_fold(monkeypatch):
    rows, y = noisy_problem()
    metric = make_metric("full", rows)
    loss = ValidationLoss(metric, y[None], FOLDS, 5)
    calls, factorise = [], svm.dpotrf
    monkeypatch.setattr(svm, "dpotrf", lambda *a, **k: calls.append(1) or factorise(*a, **k))
    loss(metric.start, 30)
    assert len(calls) > len(FOLDS)
    calls.clear()
    loss(metric.start * 1.000001, 30)
    assert len(calls) == len(FOLDS)
