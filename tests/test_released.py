"""Programs, notebooks and files from every release keep working. released/ records each."""

import inspect
import json
import pickle
import shutil
from functools import reduce
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from simadapt import Similarity, analyse, load_study
from simadapt.course.catalogue import find_notebooks, plan_runs
from simadapt.plots import write_report
from simadapt.storage import course_folder
from simadapt.widgets import FolderInterview

FIRST, SECOND = RELEASES = [Path(__file__).with_name("released") / v for v in ("0.1", "0.2")]
every_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def recorded(release, name):
    return json.loads((release / f"{name}.json").read_bytes())


@every_release
def test_the_released_notebooks_imports_work(release):
    lines = (release / "notebook_imports.txt").read_text("utf-8").splitlines()
    names = {}
    exec("\n".join(lines), names)
    assert {line.split()[-1] for line in lines} <= names.keys()


@every_release
def test_every_released_function_and_class_takes_its_arguments(release):
    broken = []
    for module, signatures in recorded(release, "signatures").items():
        home = import_module(module)
        for name, arguments in signatures.items():
            try:
                found = reduce(getattr, name.split("."), home)
            except AttributeError:
                broken.append(f"{module}.{name}")
                continue
            if old := arguments.split():
                present = inspect.signature(found).parameters
                added = [p for p in present.values() if p.name not in [*old, "self"]]
                needed = [p for p in added if p.default is p.empty and "*" not in str(p)[0]]
                if [p for p in present if p in old] != old or needed:
                    broken.append(f"{module}.{name}({arguments})")
    assert broken == []


def test_every_released_notebook_takes_its_parameters():
    plans = {plan.notebook.stem: plan for plan in plan_runs(find_notebooks([]), {}, "quick")}
    for notebook, names in recorded(SECOND, "notebook_parameters").items():
        assert set(names.split()) <= plans[notebook].defaults.keys(), notebook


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


def test_a_saved_similarity_gives_the_distances_that_it_gave():
    items = load_study(course_folder() / "data" / "example").items.head(3)
    distances = Similarity.load(FIRST / "similarity.json").distances(items)
    assert distances.to_numpy() == pytest.approx(np.array(recorded(FIRST, "expected")["distances"]))


def test_the_released_recipe_for_a_learner_works(monkeypatch, empty_cache):
    from simadapt.experiments.stepwise import stepwise

    from simadapt.learners.base import Learner, to_valid
    from simadapt.learners.names import LEARNERS, Entry

    class NetAgreement(Learner):
        def _learn(self, X, votes, new):
            return to_valid(votes @ X)

    monkeypatch.setitem(LEARNERS, "net", Entry(NetAgreement))
    runs = stepwise(["net"], sets={"all": np.array([[1.0, -2.0]])}, permutations=1)
    assert runs.violations.tolist() == [1, 0]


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
    for old in (SECOND / "report").iterdir():
        assert (folder / old.name).is_file()
        if old.suffix == ".csv":
            assert set(pd.read_csv(old)) <= set(pd.read_csv(folder / old.name)), old.name
    rows = (set(pd.read_csv(home / "accuracy.csv").model) for home in (SECOND / "report", folder))
    assert next(rows) - {"logistic weights, ties guessed"} <= next(rows)  # now the learned weights
