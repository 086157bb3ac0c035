"""The fast learners against CVXPY, scikit-learn, a mixed-integer program and a plain loop."""

import cvxpy as cp
import numpy as np
import plain
import pytest
from sklearn.linear_model import LogisticRegression

from simadapt import ContradictoryConstraints, make_learner
from simadapt.learners import gradient_descent, liblinear, newton, qp_solver
from simadapt.learners.measures import violated

TIGHT = {"tol_gap_abs": 1e-13, "tol_gap_rel": 1e-11, "tol_feas": 1e-12}


def awkward_rows(seed, consistent=False):
    """Dense and sparse facets, a huge rare one, a copied one, and repeated rows."""
    rng = np.random.default_rng(seed)
    tags = rng.choice([-1, 0, 1], (50, 6), p=[0.1, 0.8, 0.1]) * rng.choice([3, 20, 500], 6)
    X = np.column_stack([rng.normal(size=(50, 4)), tags, tags[:, 0]])
    if consistent:
        X = X * np.sign(X @ rng.exponential(size=11))[:, None]
    return np.vstack([X, X[:5]])


@pytest.mark.parametrize("name", plain.QP)
@pytest.mark.parametrize("seed", range(4))
def test_warm_started_steps_reach_the_objective_of_cvxpy(name, seed):
    X = awkward_rows(seed, consistent=name == "qp-change")
    learner, old = make_learner(name), np.ones(X.shape[1])
    for step in range(1, len(X) + 1):
        new = learner.partial_fit(X[step - 1 : step]).weights_
        if step % 11 == 0:
            reference = plain.qp(name, X[:step], old, **TIGHT)
            ours, theirs = (plain.qp_objective(name, X[:step], w, old) for w in (new, reference))
            assert ours == pytest.approx(theirs, rel=1e-4, abs=1e-9)
        old = new


@pytest.mark.parametrize("name", plain.QP)
@pytest.mark.parametrize("unit", [1e-6, 1e2, 1e4, 1e8])
def test_the_answer_does_not_depend_on_the_units(name, unit):
    X, learner = awkward_rows(2, consistent=name == "qp-change"), make_learner(name)
    expected, power = learner.fit(X).weights_, plain.QP[name][1]
    learner.set_params(margin=learner.margin * unit)
    if power:  # κ is a price per unit of slack, or per squared unit
        learner.set_params(kappa=learner.kappa / unit**power)
    assert learner.fit(X * unit).weights_ == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", [name for name in plain.QP if name != "qp-change"])
@pytest.mark.parametrize("unit", [1e2, 1e4, 1e6])
def test_large_units_with_the_default_margin_reach_the_optimum(name, unit):
    X = awkward_rows(0) * unit
    learner = make_learner(name).fit(X[:40]).partial_fit(X[40:])
    # At these sizes the slack is nearly all of the objective, and the margin is nearly 0.
    power, w = plain.QP[name][1], cp.Variable(11, nonneg=True)
    problem = cp.Problem(cp.Minimize(cp.sum(cp.pos(-X / unit @ w) ** power)), [cp.sum(w) == 11])
    reached = (np.maximum(-X / unit @ learner.weights_, 0) ** power).sum()
    assert reached == pytest.approx(problem.solve("CLARABEL"), rel=1e-3)


@pytest.mark.parametrize("name", ["qp-slack", "qp-slack2"])
def test_parked_weight_in_large_units_leaves_the_same_crumbs(name):
    X = np.column_stack([np.random.default_rng(0).normal(0.3, 1, (80, 5)), np.zeros(80)])
    ordinary, large = (make_learner(name).fit(X * unit).weights_ for unit in (1, 1e4))
    assert large[:5] * 1e4 == pytest.approx(ordinary[:5], rel=1e-3)


def test_liblinear_takes_large_units():
    X = awkward_rows(0) * 1e4
    learner = make_learner("liblinear").fit(X)
    rival = plain.liblinear(X, tol=1e-12)
    assert learner.objective(X, learner.weights_) <= learner.objective(X, rival) * (1 + 1e-6)


def test_a_margin_below_rounding_is_named_as_the_cause():
    with pytest.raises(ValueError, match="margin of 0.001 is lost in rounding"):
        make_learner("qp-change").fit(awkward_rows(0, consistent=True) * 1e12)


def test_staying_near_uniform_makes_the_order_irrelevant():
    X = awkward_rows(0)
    learner = make_learner("qp-change-slack", stay_near="uniform")
    for row in X[::-1]:
        learner.partial_fit([row])
    expected = plain.qp("qp-change-slack", X, np.ones(11), **TIGHT)
    assert learner.weights_ == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", ["qp-slack", "qp-slack2"])
def test_the_tie_break_is_the_optimum_nearest_to_uniform(name):
    # The first two facets must be equal and small; the other two may share the rest in any way.
    X = np.array([[-1, -1, 0, 0], [0, 0, 1, 0.5], [0, 0, 2, -1]])
    assert make_learner(name).fit(X).weights_ == pytest.approx([0, 0, 2, 2], abs=1e-8)


@pytest.mark.parametrize("seed", range(20))
def test_infeasibility_agrees_with_a_linear_program(seed):
    X = np.random.default_rng(seed).normal(0.4, 1, size=(14, 4))
    if qp_solver.widest_margin(X) >= 1e-3:
        assert make_learner("qp-change").fit(X).score(X) == 1
    else:
        with pytest.raises(ContradictoryConstraints, match="no valid weights"):
            make_learner("qp-change").fit(X)


@pytest.mark.parametrize("name", plain.QP)
@pytest.mark.parametrize("nonsense", [1.0, np.nan])
def test_a_wrong_answer_from_the_fast_solver_is_caught(name, nonsense, monkeypatch):
    X = awkward_rows(1, consistent=name == "qp-change")
    right = plain.qp_objective(name, X, make_learner(name).fit(X).weights_, 1)
    monkeypatch.setattr(
        qp_solver, "solve_augmented_lagrangian", lambda s, c, w, f, _: (w * nonsense, f * nonsense)
    )
    learner = make_learner(name).fit(X)
    assert learner.fallbacks_ == 1
    assert plain.qp_objective(name, X, learner.weights_, 1) == pytest.approx(right, rel=1e-3)


def test_when_every_solver_fails_there_is_an_error_and_no_weights(monkeypatch):
    X = awkward_rows(1)
    for module in (qp_solver, liblinear):
        monkeypatch.setattr(
            module, "solve_augmented_lagrangian", lambda s, c, w, f, _: (w.copy(), f)
        )
    monkeypatch.setattr(qp_solver, "solve_with_cvxpy", lambda p, **_: (np.ones(11), X[:, 0] * 0))
    for name in ("qp-change-slack", "liblinear"):
        learner = make_learner(name)
        with pytest.raises(ValueError, match="provable optimum"):
            learner.fit(X)
        assert not hasattr(learner, "weights_")


def test_a_fresh_start_answers_when_the_warm_one_and_clarabel_both_fail(monkeypatch):
    X, solve = awkward_rows(1, consistent=True), qp_solver.solve_augmented_lagrangian
    learner = make_learner("qp-change", stay_near="uniform").fit(X[:10])

    def only_cold(rows, centre, w, duals, penalty):
        return solve(rows, centre, w, duals, penalty) if (w == 1).all() else (w.copy(), duals)

    monkeypatch.setattr(qp_solver, "solve_augmented_lagrangian", only_cold)
    monkeypatch.setattr(qp_solver, "solve_with_cvxpy", lambda p, **_: (np.ones(11), X[:, 0] * 0))
    expected = plain.qp("qp-change", X, np.ones(11), **TIGHT)
    assert learner.partial_fit(X[10:]).weights_ == pytest.approx(expected, abs=1e-5)
    assert learner.fallbacks_ == 1


def test_liblinear_is_linear_svc():
    X = np.random.default_rng(0).normal(0.2, 1, size=(200, 6)) - [1, 0, 0, 0, 0, 0]
    for C in (1, 1e7):
        weights = make_learner("liblinear", C=C).fit(X).weights_
        assert weights == pytest.approx(plain.liblinear(X, C, tol=1e-12), abs=1e-6)
        assert weights[0] < 0


@pytest.mark.parametrize("seed", range(3))
def test_gradient_descent_is_the_plain_loop(seed):
    X, learner = awkward_rows(seed), make_learner("gradient-descent", repeats=4)
    old = learner.fit(X[:30]).weights_
    expected = plain.gradient_descent(X, old, learner.orders(len(X)), learner.rates())
    assert learner.partial_fit(X[30:]).weights_ == pytest.approx(expected, abs=1e-9)
    assert (np.sort(learner.orders(9)) == np.arange(9)).all()


def test_gradient_descent_cut_short_returns_its_best(monkeypatch):
    X = np.random.default_rng(0).normal(size=(200, 11)) + np.eye(11)[0]
    short = make_learner("gradient-descent", time_limit=1e-9).fit(X)
    assert short.repeats_ == 1
    assert violated(X, short.weights_).sum() < violated(X, np.ones(11)).sum()

    def interrupted(*args, descend=gradient_descent._descend):
        descend(*args)
        raise KeyboardInterrupt

    ten_repeats = make_learner("gradient-descent", repeats=10).fit(X).weights_
    monkeypatch.setattr(gradient_descent, "_descend", interrupted)
    stopped = make_learner("gradient-descent")
    with pytest.raises(KeyboardInterrupt):
        stopped.fit(X)
    assert np.array_equal(stopped.weights_, ten_repeats)


@pytest.mark.parametrize("penalty", ["plain", "scaled"])
def test_max_margin_matches_cvxpy(penalty):
    X, votes = awkward_rows(2), np.arange(55) % 3 + 1
    size = [np.sqrt(np.mean(x[x != 0] ** 2)) if penalty == "scaled" else 1 for x in X.T]
    v = cp.Variable(11, nonneg=True)
    cost = votes @ cp.pos(1 - X @ v) ** 2 + 2 / 2 * cp.sum_squares(cp.multiply(size, v))
    cp.Problem(cp.Minimize(cost)).solve("CLARABEL", **TIGHT)
    learner = make_learner("max-margin", regularisation=2, penalty=penalty)
    assert learner.fit(X, sample_weight=votes).coef_ == pytest.approx(v.value, abs=1e-6)


@pytest.mark.parametrize("name", ["max-margin", "logistic"])
def test_facets_that_are_0_in_every_row_change_nothing(name):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        X = rng.normal(0.2, 1, size=(60, 50)) * (rng.random((60, 50)) < rng.random(50) ** 4)
        learner = make_learner(name)
        for end in range(5, 61, 5):
            learner.partial_fit(X[end - 5 : end])
            seen = X[:end].any(axis=0)
            expected = np.zeros(50)
            expected[seen] = make_learner(name).fit(X[:end, seen]).coef_
            assert learner.coef_ == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("name", ["max-margin", "logistic"])
@pytest.mark.parametrize("nonsense", [np.zeros_like, np.ones_like])
def test_a_wrong_newton_step_is_caught(name, nonsense, monkeypatch):
    X = awkward_rows(2)
    expected = make_learner(name).fit(X).coef_
    monkeypatch.setattr(newton, "nnls", lambda A, b, maxiter: (nonsense(b), 0.0))
    assert make_learner(name).fit(X).coef_ == pytest.approx(expected, abs=1e-8)


def test_logistic_matches_scikit_learn_where_no_bound_binds():
    X = np.random.default_rng(0).normal(0.4, 1, size=(300, 4))
    reference = LogisticRegression(C=0.25, fit_intercept=False, tol=1e-10)
    reference.fit(np.vstack([X, -X]), np.repeat([1, 0], 300))
    learner = make_learner("logistic", regularisation=2, penalty="plain").fit(X)
    assert learner.coef_ == pytest.approx(reference.coef_[0], abs=1e-5)
    assert learner.probability(X) == pytest.approx(reference.predict_proba(X)[:, 1], abs=1e-5)


def test_the_three_way_softmax_matches_cvxpy():
    X = np.random.default_rng(1).normal([0.5, 0.2, -0.3], 1, size=(60, 2, 3))
    v = cp.Variable(3, nonneg=True)
    logits = cp.vstack([np.zeros(60), -X[:, 0] @ v, -X[:, 1] @ v])
    cp.Problem(cp.Minimize(cp.sum(cp.log_sum_exp(logits, axis=0)) + cp.sum_squares(v) / 2)).solve()
    learner = make_learner("logistic", regularisation=1, penalty="plain").fit(X)
    assert learner.coef_ == pytest.approx(v.value, abs=1e-3)
    assert learner.coef_[2] == 0


@pytest.mark.parametrize("seed", range(8))
def test_fewest_violations_matches_an_exact_mixed_integer_solution(seed):
    rng = np.random.default_rng(seed)
    X, votes = rng.normal(0.2, 1, size=(25, 4)), rng.integers(1, 4, 25)
    w, lost = cp.Variable(4, nonneg=True), cp.Variable(25, boolean=True)
    rows = [X @ w >= 1e-3 - 5 * np.abs(X).max() * lost, cp.sum(w) == 4]
    exact = cp.Problem(cp.Minimize(votes @ lost), rows).solve("HIGHS")
    weights = make_learner("fewest-violations").fit(X, sample_weight=votes).weights_
    assert votes @ violated(X, weights) == round(exact)


def test_fewest_violations_does_not_hang_on_the_last_digit():
    X = np.random.default_rng(0).normal(0.1, 1, size=(200, 20))
    nudged = X * (1 + 1e-15 * np.random.default_rng(1).normal(size=20))
    first, second = (make_learner("fewest-violations").fit(rows).weights_ for rows in (X, nudged))
    assert first == pytest.approx(second, abs=1e-9)
