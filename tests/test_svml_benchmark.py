import re

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from simadapt.datasets.download import DataUnavailable
from simadapt.datasets.labelled import BUNDLED_SETS, LabelledData, load_labelled
from simadapt.files import course_folder
from simadapt.svml import SVML, benchmark
from simadapt.svml.benchmark import (
    MetricFirst,
    grid_search,
    has_rare_class,
    load_problem,
    scaled_split,
    score_method,
    split_seeds,
)


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "shape", "positives"),
    [
        ("haberman", (306, 3), 81),
        ("credit", (653, 15), 296),
        ("australian", (690, 14), 307),
        ("transfusion", (748, 4), 178),
        ("diabetes", (768, 8), 268),
        ("mammographic", (830, 5), 403),
        ("cmc", (962, 9), 333),
        ("page", (5473, 10), 4913),
        ("gamma", (19020, 10), 12332),
    ],
)
def test_uci_sets_have_their_published_sizes(name, shape, positives):
    _, features, labels = load_labelled(name)
    assert features.shape == shape
    assert np.isfinite(features).all()
    assert (labels == 1).sum() == positives


def test_only_auto_falls_back(empty_cache, monkeypatch, capsys):
    monkeypatch.delenv("SIMADAPT_DATA", raising=False)
    monkeypatch.setenv("SIMADAPT_OFFLINE", "1")
    monkeypatch.setattr("simadapt.provenance.fallbacks", [])
    assert load_labelled("auto").name == "breast-cancer"
    assert "NOTICE" in capsys.readouterr().out
    with pytest.raises(DataUnavailable):
        load_labelled("credit")
    with pytest.raises(ValueError, match="Valid choices: auto, haberman"):
        load_labelled("kredit")


@pytest.mark.parametrize("name", BUNDLED_SETS)
def test_bundled_problems_have_two_classes(name):
    _, features, labels = load_labelled(name)
    assert len(features) == len(labels) and set(labels) == {-1, 1}


def test_scaling_is_fitted_on_training_rows_only():
    _, features, labels = load_labelled("wine")
    split = scaled_split(features, labels, 0)
    np.testing.assert_allclose(split.train.mean(axis=0), 0, atol=1e-12)
    np.testing.assert_allclose(split.train.std(axis=0), 1)
    assert np.abs(split.test.mean(axis=0)).max() > 0.05


def test_a_method_is_scored_as_by_a_scikit_learn_pipeline():
    problem = load_labelled("progression")
    train, test, labels, answers = train_test_split(
        *problem[1:], test_size=0.2, stratify=problem.labels, random_state=4
    )
    accuracy = make_pipeline(StandardScaler(), SVC()).fit(train, labels).score(test, answers)
    error = score_method(problem, 4, "SVC", SVC())["error_percent"].item()
    assert error == pytest.approx(100 * (1 - accuracy))


def test_a_metric_comes_from_the_first_rows_and_its_size_does_not_matter(monkeypatch):
    monkeypatch.setattr(benchmark, "METRIC_ROWS", 90)
    split, sizes = scaled_split(*load_labelled("wine")[1:], 0), []

    def learn_metric(features, labels):
        sizes.append(len(features))
        return 1000 * np.eye(13)

    model = MetricFirst(learn_metric, grid_search(13, 1, 0)).fit(*split[:2])
    assert sizes == [90] and model.classifier_.shape_fit_ == split.train.shape
    assert np.mean(model.predict(split.test) == split.test_labels) > 0.9


def test_seeds_share_no_split_and_more_splits_extend_fewer():
    numbers = [split_seeds(seed, 200) for seed in range(40)]
    assert len(np.unique(numbers)) == 40 * 200
    assert split_seeds(7, 3) == numbers[7][:3] and split_seeds(7, 1) == [7]


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "shape", "positives"),
    [
        ("sonar", (208, 60), 111),
        ("ionosphere", (351, 34), 126),
        ("oil-spill", (937, 48), 41),
        ("german", (1000, 61), 300),
        ("banknote", (1372, 4), 610),
        ("red-wine", (1599, 11), 855),
        ("abalone", (4177, 10), 2081),
        ("phoneme", (5404, 5), 1586),
        ("mammography", (11183, 6), 260),
        ("adult", (48842, 108), 11687),
    ],
)
def test_the_further_tables_have_their_sizes(name, shape, positives):
    _, features, labels = load_labelled(name)
    assert features.shape == shape and np.isfinite(features).all()
    assert (labels == 1).sum() == positives
    assert has_rare_class(labels) == (name in ("oil-spill", "mammography"))


@pytest.mark.parametrize(
    "model", [SVML(random_state=0), SVC(), grid_search(2, 3, 0)], ids=["SVML", "SVC", "search"]
)
def test_a_rare_class_is_weighted_in_training_and_tuning(model):
    features, labels = make_blobs([960, 40], centers=[[0, 0], [2, 2]], random_state=0)
    row = score_method(LabelledData("blobs", features, labels), 0, "any", model, max_rows=300)
    assert row["training_rows"].item() == 300 and row["error_percent"].item() < 15


@pytest.mark.parametrize(("n_positive", "error"), [(20, 10), (8, 50)])
def test_only_a_rare_class_brings_the_balanced_error(n_positive, error):
    problem = LabelledData("constant", np.ones((200, 2)), np.arange(200) < n_positive)
    row = score_method(problem, 0, "control", SVML(max_iter=0))
    assert row["error_percent"].item() == pytest.approx(error)


def write_table(path, n_rows, classes):
    rng = np.random.default_rng(0)
    columns = {
        "kind": np.resize(classes, n_rows),
        "height": rng.normal(size=n_rows),
        "colour": rng.choice(["red", "blue", "green"], n_rows),
    }
    pd.DataFrame(columns).to_csv(path, index=False)
    return str(path)


def test_an_own_table_becomes_its_commonest_class_against_the_rest(tmp_path, capsys):
    path = write_table(tmp_path / "plants.csv", 4000, ["fern", "moss", "moss", "palm"])
    name, features, labels = load_problem(path, "kind")
    assert (name, features.shape, labels.sum()) == ("plants.csv", (2500, 4), 0)
    shown = capsys.readouterr().out
    assert "-1 is kind = moss" in shown and "2,500 of its 4,000" in shown


@pytest.mark.parametrize(("n_rows", "classes"), [(30, ["a", "b"]), (100, ["a"] * 24 + ["b"])])
def test_an_own_table_too_small_is_refused(n_rows, classes, tmp_path):
    with pytest.raises(ValueError, match="too small to compare"):
        load_problem(write_table(tmp_path / "few.csv", n_rows, classes), "kind")


def test_the_recipes_of_the_manual_run():
    page = (course_folder() / "docs/svml.md").read_text(encoding="utf-8")
    names = {}
    for recipe in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(recipe, names)
    np.testing.assert_allclose(names["probabilities"].sum(axis=1), 1)
    assert names["pipeline"].score(names["table"], names["labels"]) > 0.9
