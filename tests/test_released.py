"""What users stored with any release still opens. released/ holds files that each one wrote."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from simadapt import Similarity, analyse, load_study
from simadapt.files import PACKAGE, course_folder
from simadapt.plots import write_report
from simadapt.unpickling import MOVED
from simadapt.widgets import FolderInterview

FIRST, SECOND, THIRD = [Path(__file__).with_name("released") / v for v in ("0.1", "0.2", "0.3")]


def recorded(release, name):
    return json.loads((release / f"{name}.json").read_bytes())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_pickled_estimators_go_on_as_they_did():
    stored = pickle.loads((FIRST / "estimators.pickle").read_bytes())
    for name, weights in recorded(FIRST, "expected")["weights_after_one_more_step"].items():
        learner = stored["learners"][name].partial_fit([[0.5, 1, -3]])
        assert learner.weights_ == pytest.approx(weights, abs=1e-5), name
    decisions = stored["svml"].decision_function(load_iris().data[1::50])
    assert decisions == pytest.approx(np.array(recorded(FIRST, "expected")["svml_decisions"]))
    assert stored["svml"].get_params()["random_state"] == 0
    assert stored["facets"] == Similarity.load(FIRST / "similarity.json").facets


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_the_third_releases_pickles_go_on_as_they_did():
    stored = pickle.loads((THIRD / "estimators.pickle").read_bytes())
    expected, study = recorded(THIRD, "estimators"), load_study(SECOND / "odd_one_out")
    for name, weights in expected["weights_after_one_more_step"].items():
        learner = stored["learners"][name].partial_fit([[0.5, 1, -0.3]])
        assert learner.weights_ == pytest.approx(weights, abs=1e-5), name
    decisions = stored["svml"].decision_function(load_iris().data[1::50])
    assert decisions == pytest.approx(np.array(expected["svml_decisions"]))
    for name in "embedding", "similarity":
        assert stored[name].score(study) == pytest.approx(expected[f"{name}_score"])
    place = stored["embedding"].place(pd.DataFrame({"id": ["z"], "size": [9], "shade": [4]}))
    assert place.iloc[0].tolist() == pytest.approx(expected["new item"])
    kinds = pd.DataFrame(index=["x", "y"])
    assert stored["facet"].between(kinds, [0, 0], [0, 1]).tolist() == [0, 1]


@pytest.mark.parametrize("former", MOVED)
def test_every_moved_class_is_found_and_hides_no_module(former):
    module, _, name = former.rpartition(".")
    assert pickle.loads(f"csimadapt.{module}\n{name}\n.".encode()).__name__ == name
    assert not PACKAGE.joinpath(*module.split(".")).with_suffix(".py").exists()


def test_a_saved_similarity_gives_the_distances_that_it_gave():
    items = load_study(course_folder() / "data" / "example").items.head(3)
    distances = Similarity.load(FIRST / "similarity.json").distances(items)
    assert distances.to_numpy() == pytest.approx(np.array(recorded(FIRST, "expected")["distances"]))


@pytest.mark.parametrize("kind", ["odd_one_out", "anchored"])
def test_stored_answers_are_read_and_carried_on(kind, tmp_path):
    folder, expected = shutil.copytree(SECOND / kind, tmp_path / kind), recorded(SECOND, "expected")
    study = load_study(folder)
    assert len(study.judgments) == expected[kind]["rows"]
    assert Similarity.fit(study).weights.tolist() == pytest.approx(expected[kind]["weights"])
    interview = FolderInterview(folder, "ann")
    assert interview.answered == 15
    interview.answer(interview.options[0])
    assert len(load_study(folder).judgments) == expected[kind]["rows"] + 1


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_pickled_embeddings_measure_and_place_as_they_did():
    stored = pickle.loads((SECOND / "embeddings.pickle").read_bytes())
    study, expected = load_study(SECOND / "odd_one_out"), recorded(SECOND, "expected")
    for name, embedding in stored.items():
        found = {"score": embedding.score(study), "a to b": embedding.distances().loc["a", "b"]}
        assert found == pytest.approx(expected["embeddings"][name])
    place = stored["with facets"].place(pd.DataFrame({"id": ["z"], "size": [9], "shade": [4]}))
    assert place.iloc[0].tolist() == pytest.approx(expected["new item"])


def test_a_stored_report_is_replaced_by_one_with_its_files_and_columns(tmp_path):
    folder = shutil.copytree(SECOND / "report", tmp_path / "report")
    write_report(analyse(load_study(SECOND / "odd_one_out")), folder)
    ties = SECOND / "report/worst_judgments.csv"  # it lists only ties, which are no mistakes
    assert not (folder / ties.name).exists()
    for old in set((SECOND / "report").iterdir()) - {ties}:
        assert (folder / old.name).is_file()
        if old.suffix == ".csv":
            columns = set(pd.read_csv(old)) - {"dimension 2"}  # the fit chooses how many
            assert columns <= set(pd.read_csv(folder / old.name)), old.name
    rows = (set(pd.read_csv(home / "accuracy.csv").model) for home in (SECOND / "report", folder))
    assert next(rows) - {"logistic weights, ties guessed"} <= next(rows)  # now the learned weights
