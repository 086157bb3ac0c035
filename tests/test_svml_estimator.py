import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris, load_wine
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks
from svml_problems import moons, noisy_clusters, xor

from simadapt.svml import SVML, inputs, objective, svm

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

VARIANTS = [
    {"metric": "full"},
    {"metric": "full", "rank": 2},
    {"metric": "diagonal"},
    {"metric": "spherical"},
    {"metric": "grouped", "feature_groups": ["b", "b", "a", "c"]},
]
variants = pytest.mark.parametrize(
    "variant", VARIANTS, ids=lambda v: "-".join(map(str, v.values()))
)


@pytest.fixture
def data():
    return moons(120, seed=2)  # two columns that matter, then two of noise


@parametrize_with_checks(
    [SVML(), SVML("diagonal", max_iter=3), SVML("spherical", max_iter=3, landmarks=40)]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@variants
def test_attributes_describe_the_decision_function(data, variant):
    features, labels = data
    model = SVML(**variant, random_state=0).fit(features, labels)
    distances = cdist(features, features[model.support_], "mahalanobis", VI=model.metric_) ** 2
    by_hand = np.exp(-distances) @ model.dual_coef_[0] + model.intercept_[0]
    np.testing.assert_allclose(model.decision_function(features), by_hand, atol=1e-7)
    np.testing.assert_allclose(model.transform(features), features @ model.components_.T)
    assert len(model.get_feature_names_out()) == variant.get("rank", 4)


def test_final_svm_agrees_with_libsvm_on_all_rows(data):
    features, labels = data
    model = SVML(max_samples=60, random_state=0).fit(features, labels)
    mapped = model.transform(features)
    K = np.exp(-cdist(mapped, mapped, "sqeuclidean"))
    hard = SVC(kernel="precomputed", C=1e9, tol=1e-8).fit(K + np.eye(120) / model.C_, labels)
    np.testing.assert_allclose(
        model.decision_function(features), hard.decision_function(K), atol=1e-3
    )


@pytest.mark.parametrize("optimizer", ["lbfgs", "cg"])
@variants
def test_every_step_lowers_the_objective(data, variant, optimizer):
    model = SVML(**variant, optimizer=optimizer, random_state=0).fit(*data)
    assert model.n_iter_ > 0
    assert (model.history_["objective"].diff().dropna() < 0).all()
    assert model.history_["C"].iloc[-1] == model.C_


@pytest.mark.parametrize("metric", ["diagonal", "full"])
def test_finds_the_two_features_of_an_xor(metric):
    features, labels = xor(1400, seed=0)
    model = SVML(metric, random_state=0).fit(features[:400], labels[:400])
    assert set(model.metric_.diagonal().argsort()[-2:]) == {0, 1}
    assert model.score(features[400:], labels[400:]) > 0.85


def test_grouped_scales_favour_the_informative_group_and_distances_are_computed_once(monkeypatch):
    features, labels = xor(200, seed=0, n_features=8)
    calls, measure = [], objective.squared_distances
    monkeypatch.setattr(objective, "squared_distances", lambda *a: calls.append(1) or measure(*a))
    groups = ["signal"] * 2 + ["noise"] * 6
    model = SVML("grouped", feature_groups=groups, random_state=0)
    model.fit(features.astype(np.float32), labels)
    assert list(model.groups_) == ["signal", "noise"]
    assert model.scales_[0] > 5 * model.scales_[1]
    assert model.n_iter_ > 2
    assert len(calls) == 2


def test_only_the_rows_named_in_cv_shape_the_descent(data):
    features, labels = data
    cv = [(np.arange(60), np.arange(70, 100))]
    flipped = labels.copy()
    flipped[100:] *= -1
    first, second = SVML(cv=cv).fit(features, labels), SVML(cv=cv).fit(features, flipped)
    np.testing.assert_array_equal(first.metric_, second.metric_)
    assert first.intercept_ != second.intercept_
    assert SVML(cv=ShuffleSplit(2, random_state=0)).fit(features, labels).n_iter_ > 0


def test_regularisation_holds_the_shape_at_its_start(data):
    features, labels = data
    scaled = StandardScaler().fit_transform(features)
    held = SVML(regularisation=1e6, random_state=0).fit(scaled, labels)
    np.testing.assert_allclose(held.metric_, np.eye(4) / 8, atol=1e-3)


def test_early_stopping_keeps_the_step_that_did_best_on_its_rows():
    model = SVML(regularisation=0, tol=0, early_stopping=0.3, n_iter_no_change=2, random_state=0)
    history = model.fit(*noisy_clusters(200, seed=1)).history_
    best = history["stopping_loss"].idxmin()
    assert list(history.index[history["kept"]]) == [best]
    assert model.n_iter_ == best + 2
    assert history.loc[best, "C"] == model.C_


@pytest.mark.parametrize("metric", ["full", "diagonal"])
def test_units_and_offsets_of_columns_do_not_matter(data, metric):
    features, labels = data
    other = features * [1e-6, 1, 1e3, 1e9] + [0, 1e6, 0, 0]
    h = [
        SVML(metric, random_state=0).fit(X, labels).decision_function(X) for X in (features, other)
    ]
    np.testing.assert_allclose(*h, atol=1e-4)


def test_data_frames_string_labels_and_three_classes_in_a_grid_search():
    iris = load_iris(as_frame=True)
    names = pd.Series(iris.target_names[iris.target])
    pipeline = make_pipeline(StandardScaler(), SVML(random_state=0)).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"svml__metric": ["diagonal", "full"]}, cv=2)
    search.fit(iris.data, names)
    assert search.best_score_ > 0.9
    assert set(search.predict(iris.data)) == set(names)
    assert search.decision_function(iris.data).shape == (150, 3)
    assert list(search.transform(iris.data).columns) == ["svml0", "svml1", "svml2", "svml3"]


def test_same_seed_same_model():
    wine = load_wine(return_X_y=True)
    first, again, other = (SVML(random_state=seed).fit(*wine) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.components_, again.components_)
    np.testing.assert_array_equal(first.dual_coef_, again.dual_coef_)
    assert not np.allclose(first.components_, other.components_)


def awkward(case, features, labels):
    features, labels = features.copy(), labels.copy()
    if case == "duplicate rows":
        return np.tile(features[:20], (6, 1)), np.tile(labels[:20], 6)
    if case == "contradicting duplicates":
        features[-10:], labels[-10:] = features[:10], -labels[:10]
    elif case == "constant columns":
        features[:, 2:] = 0.1
    elif case == "collinear columns":
        features[:, 2:] = 250 * features[:, :1]
    elif case == "a class of two":
        labels[:2] = 7
    elif case == "a class of one":
        labels[0] = 7
    return features, labels


@variants
@pytest.mark.parametrize(
    "case",
    [
        "duplicate rows",
        "contradicting duplicates",
        "constant columns",
        "collinear columns",
        "a class of two",
        "a class of one",
    ],
)
def test_awkward_data_gives_a_useful_model(data, variant, case):
    features, labels = awkward(case, *data)
    model = SVML(**variant, random_state=0).fit(features, labels)
    assert np.isfinite(model.decision_function(features)).all()
    assert model.score(features, labels) > 0.7


@variants
def test_features_without_information_predict_the_majority(variant):
    model = SVML(**variant).fit(np.ones((10, 4)), ["rare"] * 2 + ["common"] * 8)
    assert list(model.predict(np.eye(4))) == ["common"] * 4


@pytest.mark.parametrize(
    ("features", "labels", "message"),
    [
        ([[0.0], [np.nan]], [0, 1], "NaN"),
        ([[0.0], [1.0]], ["a", "a"], "one class, a"),
        ([[0.0], [1e300]], [0, 1], "too large"),
        ([[0.0], [1.0]], [0.5, 1.5], "continuous"),
    ],
)
def test_bad_data_is_refused(features, labels, message):
    with pytest.raises(ValueError, match=message):
        SVML().fit(features, labels)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"metric": "diag"}, "metric must be 'full' or"),
        ({"optimizer": "adam"}, "optimizer must be 'lbfgs' or"),
        ({"metric": "diagonal", "rank": 2}, "rank goes with"),
        ({"rank": 5}, "only n_features = 4"),
        ({"rank": 1.5}, "rank must be a whole number"),
        ({"metric": "grouped"}, "needs feature_groups"),
        ({"feature_groups": [0, 0, 1, 1]}, "no other metric"),
        ({"metric": "grouped", "feature_groups": [0, 1]}, "each of the 4 columns"),
        ({"metric": "grouped", "feature_groups": [0, 1, None, 1]}, "missing label"),
        ({"C": 0}, "C must be"),
        ({"regularisation": np.nan}, "regularisation must be"),
        ({"early_stopping": True}, "early_stopping must be a number"),
        ({"landmarks": 0}, "landmarks must be a whole number"),
        ({"landmarks": 0.5}, "landmarks must be a whole number"),
        ({"landmarks": 50, "max_memory_gb": 1e-4}, "120 rows and 50 landmarks needs"),
        ({"class_weight": "even"}, "class_weight must be"),
        ({"class_weight": [1, 2]}, "class_weight must be"),
        ({"class_weight": {1: 0}}, r"class_weight\[1\] must be a number, above 0"),
        ({"class_weight": {"1": 2}}, "not in class_weight"),
        ({"cv": 1}, "cv"),
        ({"cv": None}, "cv must be"),
        ({"cv": []}, "no splits"),
        ({"cv": [([0, 1], [1, 2])]}, "both trains and validates"),
        ({"cv": [([0, 1], [120])]}, "from 0 to 119"),
        ({"max_memory_gb": 1e-4}, "An SVM on 120 rows needs"),
    ],
)
def test_bad_parameters_are_refused(data, parameters, message):
    with pytest.raises(ValueError, match=message):
        SVML(**parameters).fit(*data)


def test_a_problem_too_large_is_refused_with_the_way_out(monkeypatch):
    machine = inputs.psutil.virtual_memory()._replace(available=8e9)
    monkeypatch.setattr(inputs.psutil, "virtual_memory", lambda: machine)
    with pytest.raises(ValueError, match="100,000 rows needs up to 160 GB.*landmarks=1000"):
        SVML().fit(*xor(100_000, seed=0, n_features=2))
    with pytest.raises(ValueError, match='metric="diagonal"'):
        SVML().fit(*xor(10, seed=0, n_features=20_000))


def test_prediction_never_holds_the_whole_kernel(data, monkeypatch):
    model = SVML(random_state=0).fit(*data)
    many = np.tile(data[0], (300, 1))
    expected = np.tile(model.decision_function(data[0]), 300)
    monkeypatch.setattr(svm, "CHUNK_ENTRIES", 10_000)
    tracemalloc.start()
    decisions = model.decision_function(many)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(decisions, expected, atol=1e-10)
    assert peak < 8 * len(many) * len(model.support_) / 10
