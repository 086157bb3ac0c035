"""Wild rows, rare classes, text and gaps."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import LeaveOneOut, train_test_split
from svml_problems import moons

from simadapt.datasets.labelled import UCI_SETS, load_labelled
from simadapt.svml import SVML
from simadapt.svml.benchmark import scaled_split
from simadapt.svml.inputs import find_outliers

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("seed", range(5))
def test_one_scaled_row_costs_under_three_points(seed):
    train, test, labels, answers = train_test_split(
        *load_breast_cancer(return_X_y=True), train_size=300, random_state=seed
    )

    def error(factor):
        rows = np.vstack([factor * train[0], train[1:]])
        return 1 - SVML(random_state=seed).fit(rows, labels).score(test, answers)

    clean = error(1)
    assert max(abs(error(factor) - clean) for factor in (10 ** (1 + seed % 5), 1e6)) < 0.03


@pytest.mark.parametrize(
    "settings",
    [
        {"rank": 2},
        {"metric": "diagonal", "landmarks": 50},
        {"metric": "spherical", "early_stopping": 0.25},
        {"metric": "grouped", "feature_groups": [0, 0, 1, 1]},
    ],
    ids=str,
)
@pytest.mark.parametrize("damage", ["a row", "a cell", "equal rows", "a huge row"])
def test_wild_rows_are_named_and_do_no_harm(damage, settings):
    features, labels = moons(1200, seed=2)
    train, wild = features[:200].copy(), [5]
    if damage == "a cell":
        train[5, 1] = -99999
    elif damage == "equal rows":
        wild = [5, 6, 7]
        train[wild] = 99999
    else:
        train[5] *= 1e4 if damage == "a row" else 1e15
    model = SVML(**settings, random_state=0).fit(train, labels[:200])
    clean = clone(model).fit(features[:200], labels[:200])
    assert model.wild_rows_.tolist() == wild and clean.wild_rows_.size == 0
    test = features[200:], labels[200:]
    assert model.score(*test) > clean.score(*test) - 0.03


def test_a_wild_row_may_be_a_whole_fold():
    features, labels = moons(20, seed=0)
    features[3] *= 1e6
    model = SVML(cv=LeaveOneOut()).fit(features, labels)
    assert model.wild_rows_.tolist() == [3] and model.score(features, labels) > 0.7


def test_rare_categories_are_not_wild():
    categories = np.repeat(np.arange(5), [293, 1, 1, 2, 3])
    assert not find_outliers(np.eye(5)[categories], np.arange(5)).any()


@pytest.mark.real_data
@pytest.mark.parametrize("name", UCI_SETS)
def test_the_long_tails_of_the_uci_sets_are_not_wild(name):
    _, features, labels = load_labelled(name)
    train = scaled_split(features, labels, 0).train
    assert not find_outliers(train, np.arange(train.shape[1])).any()


@pytest.mark.parametrize("landmarks", [None, 60])
def test_balanced_weights_find_a_rare_class(landmarks):
    features, labels = make_classification(
        4500, 6, n_informative=3, weights=[0.95], class_sep=0.7, random_state=1
    )

    def score(class_weight):
        model = SVML(class_weight=class_weight, landmarks=landmarks, random_state=0)
        model.fit(features[:500], labels[:500])
        return balanced_accuracy_score(labels[500:], model.predict(features[500:]))

    assert score("balanced") > score(None) + 0.05


def test_weights_go_by_the_name_of_the_class():
    features, labels = moons(120, seed=0)
    names = np.where(labels > 0, "a", "b")
    plain, heavy = (
        SVML(class_weight=weight, random_state=0).fit(features, names).predict(features)
        for weight in (None, {"a": 20})
    )
    assert (heavy == "a").sum() > (plain == "a").sum() + 5


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1, 2, "tall", 4], "text, 'tall' in row 2"),
        (pd.Categorical(list("abab")), "text, 'a' in row 0"),
        ([1, np.nan, 3, 4], "NaN, first in row 1"),
        (pd.array([1, 2, 3, None], dtype="Int64"), "NaN, first in row 3"),
        ([1, 2, None, 4], "NaN, first in row 2"),
        ([1, 2, np.inf, 4], "infinity, first in row 2"),
        (pd.date_range("2020", periods=4), "dates"),
    ],
)
def test_the_column_at_fault_is_named(values, message):
    clean, labels = pd.DataFrame({"age": [1, 2, 3, 4], "height": [1.0, 3, 2, 4]}), [0, 0, 1, 1]
    faulty = clean.assign(height=values)
    with pytest.raises(ValueError, match=f"Column 'height' of X holds {message}"):
        SVML().fit(faulty, labels)
    with pytest.raises(ValueError, match=f"Column 'height' of X holds {message}"):
        SVML().fit(clean, labels).predict(faulty)


@pytest.mark.parametrize("container", [list, np.array])
def test_a_column_without_a_name_is_numbered(container):
    with pytest.raises(ValueError, match="Column 1 of X holds text, 'x' in row 1"):
        SVML().fit(container([[0, 1], [1, "x"]]), [0, 1])
