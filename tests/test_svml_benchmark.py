import re
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import make_blobs

from simadapt.course.experiment import stored_table
from simadapt.datasets.download import DataUnavailable
from simadapt.datasets.uci import BUNDLED_SETS, RARE_CLASS_SETS, load_labelled
from simadapt.experiments.svml import _contestants as svml_two_step
from simadapt.experiments.svml._benchmark import METHODS, compare, overall, run_benchmark, summarise
from simadapt.experiments.svml._contestants import CONTESTANTS, PARTS, STRENGTH, contest, talk_svml
from simadapt.experiments.svml._problems import GENERATORS, load_problem
from simadapt.experiments.svml._protocol import scaled_split, split_numbers
from simadapt.files import course_folder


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


def test_bundled_and_generated_problems_have_two_classes():
    problems = [load_labelled(name)[1:] for name in BUNDLED_SETS]
    for features, labels in problems + [make(50, 0) for make in GENERATORS.values()]:
        assert len(features) == len(labels)
        assert set(labels) == {-1, 1}


def test_scaling_is_fitted_on_training_rows_only():
    _, features, labels = load_labelled("wine")
    split = scaled_split(features, labels, 0)
    np.testing.assert_allclose(split.train.mean(axis=0), 0, atol=1e-12)
    np.testing.assert_allclose(split.train.std(axis=0), 1)
    assert np.abs(split.test.mean(axis=0)).max() > 0.05


def test_a_subsampled_baseline_says_so(monkeypatch):
    _, features, labels = load_labelled("iris")
    assert not svml_two_step.two_step("iris", features, labels, 0, "Euclidean").subsampled.any()
    monkeypatch.setattr(svml_two_step, "MAX_ROWS", 90)
    assert svml_two_step.two_step("iris", features, labels, 0, "Euclidean").subsampled.all()


def test_every_method_runs_on_a_bundled_set(empty_cache):
    results = run_benchmark({"iris": 1}, n_jobs=1)
    assert sorted(results["method"]) == sorted(METHODS)
    assert results["error_percent"].max() < 20


def test_summary_finds_a_planted_difference_that_unpaired_intervals_hide():
    rng = np.random.default_rng(0)
    rows = [
        ("planted", split, method, luck + rng.normal(0, 0.1) - (method == "SVML full"), 8.0, False)
        for split, luck in enumerate(rng.normal(20, 5, size=30))
        for method in METHODS
    ]
    columns = ["dataset", "split", "method", "error_percent", "cpu_seconds", "subsampled"]
    results = pd.DataFrame(rows, columns=columns)
    results.loc[results["method"] == "SVML full", "cpu_seconds"] = 2.0
    summary = summarise(results).set_index("method")
    full = summary.loc["SVML full"]
    assert -1.2 < full["difference_low"] < -1 < full["difference_high"] < -0.8
    assert full["error_high"] > summary.loc["SVM 5-fold", "error_percent"]
    assert full["times_faster"] == 4
    assert list(summary.index[summary["p_against_best"] > 0.05]) == ["SVML full"]


def test_stored_summaries_follow_from_the_stored_splits():
    summary = summarise(stored_table("svml_splits"))
    for name, table in ("svml_summary", summary), ("svml_overall", overall(summary)):
        pd.testing.assert_frame_equal(stored_table(name), table, atol=1e-3, rtol=1e-3)


def test_seeds_share_no_split_and_more_splits_extend_fewer():
    numbers = [split_numbers(seed, 200) for seed in range(40)]
    assert len(np.unique(numbers)) == 40 * 200
    assert split_numbers(7, 3) == numbers[7][:3] and split_numbers(7, 1) == [7]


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
    assert (positives / shape[0] < 0.05) == (name in RARE_CLASS_SETS)


@pytest.mark.parametrize("method", CONTESTANTS)
def test_every_contestant_finds_a_rare_class_when_judged_by_balanced_error(method):
    features, labels = make_blobs([460, 40], centers=[[0, 0], [2.5, 2.5]], random_state=0)
    row = contest("blobs", features, labels, 0, method, balanced=True, max_rows=200).iloc[0]
    assert row["training_rows"] == 200 and row["error_percent"] < 20


def test_balanced_error_counts_both_classes_alike():
    labels = np.arange(100) < 10
    plain, balanced = (
        contest("constant", np.ones((100, 2)), labels, 0, "SVML no steps", flag) for flag in (0, 1)
    )
    assert plain["error_percent"].item() == pytest.approx(10)
    assert balanced["error_percent"].item() == pytest.approx(50)


def test_the_talks_algorithm_learns_from_one_split_and_stops_early():
    features, labels = GENERATORS["xor"](1400, 0, 4)
    model = talk_svml(0).fit(features[:400], labels[:400])
    assert set(model.metric_.diagonal().argsort()[-2:]) == {0, 1}
    assert model.history_["kept"].idxmax() == model.history_["stopping_loss"].idxmin()
    _, folds = model._folds(features, labels, np.zeros(1400, bool), np.random.RandomState(0))
    assert len(folds) == 1
    assert [len(part) for part in folds[0]] == pytest.approx([700, 467, 233], abs=30)


def test_the_talks_settings_are_the_best_on_the_other_problems():
    errors = stored_table("svml_talk_settings").set_index(["strength", "parts"])["error_percent"]
    assert errors.idxmin() == (STRENGTH, PARTS)


def paired_results(differences):
    rows = [
        (dataset, split, method, error)
        for dataset, values in enumerate(differences)
        for split, value in enumerate(values)
        for method, error in (("a", 20 + dataset + value), ("b", 20 + dataset))
    ]
    return pd.DataFrame(rows, columns=["dataset", "split", "method", "error_percent"])


def test_the_paired_intervals_agree_with_scipy():
    rng = np.random.default_rng(0)
    differences = rng.normal(-9, 1, 12), rng.normal(0, 3, 5)
    row = compare(paired_results(differences), [("a", "b")]).iloc[0]
    across = stats.ttest_1samp([d.mean() for d in differences], 0).confidence_interval()
    assert (row["across_low"], row["across_high"]) == pytest.approx(across)
    # Widened by the correction, two sets make Welch's test of one against minus the other.
    first, second = (d.mean() + (d - d.mean()) * np.sqrt(1 + len(d) / 4) for d in differences)
    welch = stats.ttest_ind(first / 2, -second / 2, equal_var=False).confidence_interval()
    assert (row["low"], row["high"]) == pytest.approx(welch)
    assert (row["clearly_better"], row["clearly_worse"]) == (1, 0)


def test_a_set_with_one_split_leaves_only_the_interval_across_sets():
    row = compare(paired_results([[1.0, 2.0], [3.0]]), [("a", "b")]).iloc[0]
    assert np.isnan(row["low"]) and row["across_low"] < row["difference"] == 2.25


@pytest.mark.parametrize("name", ["svml_controls", "svml_tables"])
def test_stored_pairs_follow_from_the_stored_splits(name):
    experiment = import_module(f"simadapt.experiments.svml.{name}")
    for table_name, table in experiment.summaries(stored_table(f"{name}_splits")).items():
        pd.testing.assert_frame_equal(stored_table(table_name), table, atol=1e-3, rtol=1e-3)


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
