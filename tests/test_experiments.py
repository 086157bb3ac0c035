"""The stepwise protocol and nested cross-validation, against plain loops and hand-worked cases."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import approx_fprime

from simadapt import load_study, make_learner
from simadapt.analysis import cross_validation as held_out
from simadapt.analysis.constraint_sets import at_most, selected_rows
from simadapt.analysis.cross_validation import (
    Model,
    chosen_inside,
    corrected_t,
    cross_validate,
    fold_numbers,
)
from simadapt.analysis.protocol import point_clouds, scorecard, shuffled, stepwise
from simadapt.learners.qp_problem import widest_margin
from simadapt.learners.richer import Blend, KernelRanker, Mahalanobis
from simadapt.studies.built_in import magnatagatune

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


def test_the_scorecard_of_a_hand_worked_case():
    runs = pd.DataFrame(
        {
            "learner": "a", "constraint_set": "all", "permutation": [0] * 4 + [1] * 4,
            "step": [0, 1, 2, 3] * 2, "violations": [10, 8, 2, 2, 10, 12, 6, 2],
            "change": [0, 0.1, 0.2, 0.3] * 2, "parked": 0.5, "negative": 0, "fallbacks": 0,
        }
    )  # fmt: skip
    card = scorecard(runs).iloc[0]
    assert (card.uniform, card.final, card.effort, card.parked) == (10, 2, 2, 50)
    assert [card.setback, card.change] == pytest.approx([2 / 6, 20])
    assert card.spread == pytest.approx(4 * 2**0.5 / 3, abs=0.005)  # curves keep two decimals
    assert point_clouds(runs).violations.tolist() == ["10", "8 12", "2 6", "2"]


def test_a_sample_keeps_triplets_whole(capsys):
    sample = at_most(CONSTRAINTS, 11)
    assert sample.triplet.value_counts().tolist() == [2] * 5
    assert "10 of 60" in capsys.readouterr().out


def test_no_fit_ever_sees_its_test_fold(monkeypatch):
    seen, satisfied = [], held_out._satisfied
    monkeypatch.setattr(held_out, "_satisfied", lambda *a: seen.append(a[2]) or satisfied(*a))
    model, test = Model("logistic", X, {"regularisation": [1.0, 100.0]}), np.arange(60) < 20
    held_out.evaluate_fold("m", model, 0, test, np.ones(60), CONSTRAINTS.triplet.to_numpy(), 0)
    assert len(seen) == 2 * held_out.INNER_FOLDS + 1
    for rows in seen:
        assert not test[rows].any() and set(np.bincount(rows // 2)) == {0, 2}


def test_held_out_scores_match_a_plain_loop_and_selection_ignores_them():
    folds = np.arange(60) // 20
    scores = cross_validate({"m": Model("max-margin", X)}, CONSTRAINTS, folds, n_jobs=1)
    plain = [make_learner("max-margin").fit(X[folds != k]).score(X[folds == k]) for k in range(3)]
    assert scores["held out"].tolist() == pytest.approx(100 * np.array(plain))
    rivals = pd.DataFrame({"model": ["a", "b"], "fold": 0, "inner": [70, 60], "held out": [1, 99]})
    assert chosen_inside(rivals, "best")["held out"].tolist() == [1]


def test_the_corrected_t_is_students_without_overlap_and_wider_with_it():
    scores = X[:10, 0]
    reference, plain = stats.ttest_1samp(scores, 0), corrected_t(scores, 0)
    assert (plain.low, plain.high) == pytest.approx(reference.confidence_interval())
    assert plain.p_value == pytest.approx(reference.pvalue)
    wider = corrected_t(scores, 1 / 9)
    assert (wider.high - wider.mean) / (plain.high - plain.mean) == pytest.approx((19 / 9) ** 0.5)


@pytest.mark.real_data
def test_the_folds_are_the_published_ones():
    published = magnatagatune.released_constraints()
    assert (fold_numbers(load_study("magnatagatune"), published) == published.fold).all()


def test_the_mahalanobis_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    L, fixed = rng.normal(size=(3, 3)), (np.eye(3), rng.normal(size=(9, 2, 3)), rng.random(9))
    loss = Mahalanobis(regularisation=2).loss_and_gradient
    numeric = approx_fprime(L.ravel(), lambda flat: loss(flat.reshape(3, 3), *fixed)[0])
    assert loss(L, *fixed)[1].ravel() == pytest.approx(numeric, abs=1e-4)


@pytest.mark.parametrize(
    ("model", "distance"),
    [
        (Mahalanobis(regularisation=0.1), lambda u: (u[..., 0] - u[..., 1]) ** 2),
        (KernelRanker(regularisation=0.1), lambda u: u[..., 0] * u[..., 1]),
        (Blend(share=0.75), lambda u: u[..., 0] * u[..., 1]),
    ],
)
def test_richer_models_learn_a_planted_interaction(model, distance):
    pairs = np.random.default_rng(0).normal(size=(600, 2, 2))
    pairs = np.take_along_axis(pairs, distance(pairs).argsort()[:, :, None], axis=1)
    assert (model.fit(pairs[:400]).leads(pairs[400:]) > 0).mean() > 0.85
