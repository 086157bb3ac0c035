"""Held-out scores and their intervals, against plain loops, SciPy and pure noise."""

import numpy as np
import pandas as pd
import pytest
from planted import planted_study
from scipy import stats
from scipy.optimize import approx_fprime

from simadapt import Study, held_out, load_study, make_learner
from simadapt.analysis import cross_validation, summarise
from simadapt.analysis.cross_validation import (
    Model,
    corrected_t,
    cross_validate,
    fold_numbers,
    wilson,
)
from simadapt.learners.richer import KernelRanker, Mahalanobis
from simadapt.studies.built_in import magnatagatune
from simadapt.studies.kinds import read_trials

pytestmark = pytest.mark.usefixtures("empty_cache")
X = np.random.default_rng(0).normal([0.8, 0.1, -0.2], 1, (60, 3))
CONSTRAINTS = pd.DataFrame({"weight": 1, "triplet": np.arange(60) // 2})
KINDS = {
    "odd one out": {},
    "anchored": {"anchored": True},
    "rankings": {"options": 5, "chosen": 2},
    "ratings": {"rated": True},
}


def scores(accuracy, triplets=300):
    columns = {"accuracy": accuracy, "vote-weighted": accuracy, "training": 80}
    folds = pd.DataFrame(columns | {"fold": range(10), "triplets": triplets / 10})
    return pd.concat(folds.assign(learner=name) for name in ["logistic", "mine"])


def test_no_fit_ever_sees_its_test_fold(monkeypatch):
    seen, satisfied = [], cross_validation._satisfied
    monkeypatch.setattr(
        cross_validation, "_satisfied", lambda *a: seen.append(a[2]) or satisfied(*a)
    )
    model = Model(make_learner("logistic"), X, {"regularisation": [1.0, 100.0]})
    test = np.arange(60) < 20
    cross_validation.evaluate_fold(model, test, np.ones(60), CONSTRAINTS.triplet.to_numpy(), 0)
    assert len(seen) == 2 * cross_validation.INNER_FOLDS + 1
    for rows in seen:
        assert not test[rows].any() and set(np.bincount(rows // 2)) == {0, 2}


def test_held_out_scores_match_a_plain_loop():
    folds = np.arange(60) // 20
    models = {name: Model(name, X) for name in ("max-margin", "uniform", "best-facet")}
    found = (
        cross_validate(models, CONSTRAINTS, folds, n_jobs=1).set_index("model")["held out"] / 100
    )
    plain = [make_learner("max-margin").fit(X[folds != k]).score(X[folds == k]) for k in range(3)]
    assert found["max-margin"].tolist() == pytest.approx(plain)
    for name, margins in {"uniform": X.sum(axis=1), "best-facet": X[:, 0]}.items():
        assert found[name].tolist() == pytest.approx((margins > 0).reshape(3, -1).mean(axis=1))


def test_the_best_facet_is_chosen_without_the_test_fold():
    opposed = np.repeat([[1.0, -1.0], [-1.0, 1.0]], 30, axis=0)
    models = {"best": Model("best-facet", opposed)}
    found = cross_validate(models, CONSTRAINTS, np.arange(60) // 30, n_jobs=1)
    assert found.training.tolist() == [100, 100] and found["held out"].tolist() == [0, 0]


def with_folds(kind, names):
    """A study whose rows about the same items share one of these folds."""
    study = planted_study(np.random.default_rng(0), 300, items=20, **KINDS[kind])
    trials = read_trials(study.judgments, study.items.index)
    fold = pd.Series(np.array(names)[trials.unit % len(names)], trials.row).sort_index()
    return Study(study.items, study.judgments.assign(fold=fold.to_numpy()), study.facets)


@pytest.mark.parametrize("kind", KINDS)
def test_a_fold_column_is_followed_for_every_kind_of_trial(kind):
    study = with_folds(kind, ["north", "south", "west"])
    assert held_out(["uniform"], study, n_jobs=1).fold.tolist() == ["north", "south", "west"]
    constraints = study.constraints()
    named = study.judgments.filter(regex=r"^(anchor|closer|farther|item\d|option\d)$")
    shown = {
        fold: [set(row) for row in rows.to_numpy()]
        for fold, rows in named.groupby(study.judgments.fold)
    }
    triples = constraints[["anchor", "closer", "farther"]].to_numpy()
    for (s, a, b), fold in zip(triples, fold_numbers(study, constraints), strict=True):
        for pair in ({s, a}, {s, b}) if kind == "ratings" else ({s, a, b},):
            assert any(pair <= row for row in shown[fold])


@pytest.mark.parametrize("kind", KINDS)
def test_a_fold_column_that_would_leak_is_refused(kind):
    study = with_folds(kind, [1])
    assert "fold" not in study.judgments and "only one value" in str(study.notes)
    twice = pd.concat([study.judgments.assign(fold=k, subject=k) for k in (1, 2)])
    with pytest.raises(ValueError, match="`fold` divides"):
        held_out(["uniform"], Study(study.items, twice, study.facets), n_jobs=1)


@pytest.mark.parametrize(
    "design",
    [
        {"answers": 60, "options": 8, "chosen": 2},
        {"answers": 60, "options": 8, "chosen": 2, "as_triplets": True},
        {"answers": 600, "rated": True, "subjects": 3, "same_triplets": True},
    ],
)
def test_random_answers_in_shuffled_rows_score_at_chance(design):
    """With so many facets, folds of single constraints would score far above chance."""
    found = []
    for seed in range(3):
        study = planted_study(np.random.default_rng(seed), weights=[0] * 100, items=25, **design)
        study = Study(study.items, study.judgments.sample(frac=1, random_state=0), study.facets)
        found.append(held_out(["liblinear"], study, n_jobs=1).accuracy.mean())
    assert abs(np.mean(found) - 50) < 5


@pytest.mark.real_data
def test_the_folds_are_the_published_ones():
    study, published = load_study("magnatagatune"), magnatagatune.released_constraints()
    constraints = study.constraints()
    both = constraints.assign(ours=fold_numbers(study, constraints)).merge(published)
    assert len(both) == 860 and (both.ours == both.fold).all()


def test_summarise_refuses_a_baseline_or_folds_that_it_lacks():
    with pytest.raises(ValueError, match="'uniform' is not in the scores.*'logistic', 'mine'"):
        summarise(scores(np.arange(60, 70)), "uniform")
    with pytest.raises(ValueError, match="same folds"):
        summarise(scores(np.arange(60, 70))[:-1], "logistic")


def test_folds_that_agree_by_luck_still_get_a_binomial_interval():
    lucky = summarise(scores(70 + np.linspace(-0.1, 0.1, 10)), "logistic").loc["mine"]
    reference = stats.binomtest(210, 300).proportion_ci(method="wilson")
    assert wilson(0.7, 300) == pytest.approx(reference)
    assert (lucky.low, lucky.high) == pytest.approx(100 * np.array(reference))
    scattered = summarise(scores(np.linspace(50, 90, 10)), "logistic").loc["mine"]
    assert scattered.high - scattered.low > 2 * (lucky.high - lucky.low)


def test_the_corrected_t_is_students_without_overlap_and_wider_with_it():
    reference, plain = stats.ttest_1samp(X[:10, 0], 0), corrected_t(X[:10, 0], 0)
    assert (plain.low, plain.high) == pytest.approx(reference.confidence_interval())
    assert plain.p_value == pytest.approx(reference.pvalue)
    wider = corrected_t(X[:10, 0], 1 / 9)
    assert (wider.high - wider.mean) / (plain.high - plain.mean) == pytest.approx((19 / 9) ** 0.5)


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
    ],
)
def test_richer_models_learn_a_planted_interaction(model, distance):
    pairs = np.random.default_rng(0).normal(size=(600, 2, 2))
    pairs = np.take_along_axis(pairs, distance(pairs).argsort()[:, :, None], axis=1)
    assert (model.fit(pairs[:400]).margins(pairs[400:]) > 0).mean() > 0.85
