"""A user's learner in both protocols, and the cache never answering for other code."""

import importlib
import subprocess
import sys
from functools import partial

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient
from sklearn.svm import LinearSVC

from simadapt import Learner, Similarity, held_out, jobs, load_study, make_learner, stepwise
from simadapt.analysis import sweep
from simadapt.files import course_folder
from simadapt.jobs import Fingerprints
from simadapt.learners import gradient_descent

pytestmark = pytest.mark.usefixtures("empty_cache")
X = np.random.default_rng(0).normal([0.8, 0.1, -0.4], 1, (40, 3))
EXAMPLE = course_folder() / "data" / "example"

CELL = """
class OneFacet(Learner):
    def _learn(self, X, votes, new):
        return pick(X.shape[1])
"""
CHECK = """
runs = stepwise({"mine": OneFacet(), "theirs": "logistic"}, X, permutations=2, stride=500, n_jobs=2)
ends = runs.query("learner == 'mine' and step > 0").violations
assert set(ends) == {(X[:, FACET] <= 0).sum()}
scores = held_out({"mine": OneFacet()}, study, n_jobs=2)
assert abs(scores.accuracy.mean() - 100 * (X[:, FACET] > 0).mean()) < 0.3
assert Similarity.fit(study, OneFacet()).weights.argmax() == FACET
"""


def test_a_learner_from_a_notebook_cell_runs_on_two_workers_and_can_be_redefined():
    start = f"""
import numpy as np
from simadapt import Learner, Similarity, held_out, load_study, stepwise
study = load_study({str(EXAMPLE)!r})
X = study.differences(study.constraints())
assert len({{(X[:, f] <= 0).sum() for f in range(3)}}) == 3
FACET = 0
def pick(n):
    return np.eye(n)[FACET]
"""
    redefined = CELL.replace("pick(X.shape[1])", "np.eye(X.shape[1])[2]")
    cells = [start, CELL, CHECK, "FACET = 1", CHECK, redefined, CHECK.replace("FACET", "2")]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(c) for c in cells])
    executed = NotebookClient(notebook, kernel_name="python3", startup_timeout=180).execute()
    assert not [o for cell in executed.cells for o in cell.outputs if o.get("name") == "stderr"]


def test_an_edited_module_gives_its_new_result_on_workers_that_knew_the_old(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "my_task.py").write_text(
        "import pandas as pd, my_part\ndef task(k): return pd.DataFrame({'v': [my_part.f(k)]})"
    )
    for factor in 2, 3:
        (tmp_path / "my_part.py").write_text(f"def f(k): return {factor} * k")
        importlib.invalidate_caches()
        importlib.reload(importlib.import_module("my_part"))
        task = importlib.import_module("my_task").task
        found = sweep(task, [{"k": 1}, {"k": 2}], label="mine", n_jobs=2)
        assert found.v.tolist() == [factor, 2 * factor]


def defined(source):
    names = {"__name__": "__main__", "Learner": Learner, "partial": partial}
    exec(source, names)
    return Fingerprints().of(names["it"])


@pytest.mark.parametrize(
    "source",
    [
        "def it(): return N",
        "def it(k=N): return k",
        "def g(): return N\ndef it(): return [g() for _ in 'a']",
        "import numpy\nA = numpy.arange(5000) * N\ndef it(): return A",
        "it = (lambda k: lambda: k)(N)",
        "it = partial(max, N)",
        "import functools\n@functools.cache\ndef g(): return N\ndef it(): return g()",
        "import numba\n@numba.njit\ndef g(): return N\ndef it(): return g()",
        "class A(Learner):\n  size = N\nclass B(A): pass\nit = B()",
        "class A:\n  @property\n  def p(self): return N\nit = A()",
        "class A:\n  @staticmethod\n  def p(): return N\nit = {'learner': [A()]}",
        "class A:\n  def m(self): return N\nit = A().m",
        "import dataclasses\n@dataclasses.dataclass\nclass A:\n  k: int = N\nit = A()",
        "import simadapt\nit = simadapt.make_learner('logistic', regularisation=N)",
    ],
)
def test_a_fingerprint_follows_the_code_and_nothing_else(source):
    one, two = source.replace("N", "1"), source.replace("N", "2")
    assert defined(one) == defined(f"# a comment\n\n{one}") != defined(two)


def test_docstrings_and_matplotlib_are_no_part_of_a_fingerprint(monkeypatch):
    before = defined("def it():\n  'one'\n  return 1")
    versions = jobs.library_versions()
    monkeypatch.setattr(jobs, "library_versions", lambda: versions | {"matplotlib": "99"})
    assert defined("def it():\n  'two'\n  return 1") == before
    monkeypatch.setattr(jobs, "library_versions", lambda: versions | {"numpy": "99"})
    assert defined("def it():\n  'one'\n  return 1") != before


def test_a_fingerprint_is_the_same_in_another_process():
    code = """from simadapt import *
from simadapt.jobs import Fingerprints
class Mine(Learner):
    def _learn(self, X, votes, new): return X.sum(0) if new in {"a", "b", "c"} else None
print(Fingerprints().of((Mine(), make_learner("qp-slack"), stepwise)))"""
    first, second = (subprocess.check_output([sys.executable, "-c", code]) for _ in range(2))
    assert first == second


def test_a_job_without_a_fingerprint_runs_and_is_not_cached(empty_cache):
    numbers = (k for k in range(9))
    with pytest.warns(UserWarning, match="not cached"):
        found = sweep(lambda: pd.DataFrame({"v": [next(numbers)]}), [{}], label="once")
    assert found.v.tolist() == [0] and not list(empty_cache.glob("results/*"))


@pytest.mark.parametrize("damage", ["{}", "[]", "null", '{"learner": []}', ""])
def test_a_damaged_entry_is_computed_again(empty_cache, damage):
    whole = stepwise(["logistic"], X, permutations=2, stride=20, n_jobs=1)
    next(empty_cache.glob("results/*")).write_text(damage)
    assert stepwise(["logistic"], X, permutations=2, stride=20, n_jobs=1).equals(whole)


class Mean:
    def fit(self, X):
        self.weights_ = X.mean(axis=0)


def test_plain_objects_and_classifiers_are_learners_too():
    svm = LinearSVC(fit_intercept=False)
    runs = stepwise({"mean": Mean(), "svm": svm}, X, permutations=1, stride=20, n_jobs=1)
    assert not hasattr(svm, "coef_")
    coefficients = svm.fit(np.vstack([X, -X]), [1] * 40 + [0] * 40).coef_[0]
    expected = [(X @ w <= 0).sum() for w in (X.mean(axis=0), coefficients)]
    assert runs[runs.step == 40].violations.tolist() == expected


def test_a_name_and_its_estimator_score_alike():
    study = load_study(EXAMPLE)
    scores = held_out({"a": "max-margin", "b": make_learner("max-margin")}, study, n_jobs=1)
    by_fold = scores.pivot(index="fold", columns="learner", values="accuracy")
    assert len(by_fold) == 10 and by_fold.a.equals(by_fold.b)
    weights = Similarity.fit(study, make_learner("logistic")).weights
    assert weights.equals(Similarity.fit(study).weights)


class TooFew(Learner):
    def _learn(self, X, votes, new):
        return [1.0]


@pytest.mark.parametrize(
    ("learners", "message"),
    [
        ([], "empty"),
        (["logstic"], "Unknown learner"),
        ({"a": Mean}, "an instance of a class"),
        ([Mean(), Mean()], "share a label"),
        ([TooFew()], "a finite weight for each of 3 facets"),
        (["qp-change"], "contradictory"),
    ],
)
def test_a_bad_learner_is_named(learners, message):
    with pytest.raises(ValueError, match=message):
        stepwise(learners, X, permutations=1, n_jobs=1)


def test_an_interrupt_gets_through_and_leaves_the_best_so_far(monkeypatch, empty_cache):
    ten_repeats = make_learner("gradient-descent", repeats=10).fit(X).weights_
    descend = gradient_descent._descend

    def interrupted(*arguments):
        descend(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(gradient_descent, "_descend", interrupted)
    learner = make_learner("gradient-descent")
    with pytest.raises(KeyboardInterrupt):
        learner.fit(X)
    assert learner.weights_ == pytest.approx(ten_repeats)
    with pytest.raises(KeyboardInterrupt):
        stepwise(["gradient-descent"], X, permutations=1, n_jobs=1)
    assert not list(empty_cache.glob("results/*"))
    monkeypatch.undo()
    assert learner.partial_fit(X[:1]).score(X) >= np.mean(X @ ten_repeats > 0) - 1 / 40


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("qp-slack", {"margin": 0.5}),
        ("qp-slack", {"slack": "squared", "margin": 0.5}),
        ("qp-change-slack", {"stay_near": "uniform", "kappa": 0.01}),
        ("liblinear", {"C": 1e-3}),
        ("logistic", {"regularisation": 300}),
    ],
)
def test_partial_fit_follows_changed_parameters(name, change):
    satisfied = [[90.0, 90.0, 90.0]]
    stepped = make_learner(name).fit(X).set_params(**change).partial_fit(satisfied)
    fresh = make_learner(name, **change).fit(np.vstack([X, satisfied]))
    assert stepped.weights_ == pytest.approx(fresh.weights_, abs=1e-5)


@pytest.mark.parametrize("labels", [(-1, 1), (0, 1), (False, True)])
def test_two_labels_give_each_row_its_direction(labels):
    forward = np.arange(len(X)) % 3 > 0
    given, y = np.where(forward[:, None], X, -X), np.where(forward, labels[1], labels[0])
    plain = make_learner("logistic").fit(X)
    learner = make_learner("logistic").fit(given[:20], y[:20]).partial_fit(given[20:], y[20:])
    assert learner.weights_ == pytest.approx(plain.weights_)
    assert learner.score(given, y) == plain.score(X)


def test_other_labels_are_ignored():
    plain = make_learner("logistic").fit(X).weights_
    assert np.array_equal(make_learner("logistic").fit(X, np.zeros(40)).weights_, plain)
    with pytest.warns(UserWarning, match="y is ignored"):
        assert np.array_equal(make_learner("logistic").fit(X, np.arange(40)).weights_, plain)


def test_triplets_of_points_or_of_numbers_are_sent_to_study():
    triplets = np.random.default_rng(0).integers(40, size=(30, 3))
    for given in triplets, X[triplets]:
        with pytest.warns(UserWarning, match="Study"):
            make_learner("logistic").fit(given)
    with pytest.raises(ValueError, match="Study"):
        make_learner("max-margin").fit(X[triplets])
