"""The computing and drawing behind figures/, at a tiny size and on simulated data."""

import json

import pandas as pd
import pytest

from simadapt import Study, load_study
from simadapt.course.experiment import FIGURES, stored_table
from simadapt.experiments.comparison import full_size as comparison
from simadapt.experiments.comparison import sets, settings
from simadapt.experiments.generalisation import full_size as generalisation
from simadapt.experiments.generalisation import models
from simadapt.experiments.questions import _race as races
from simadapt.experiments.questions import full_size as asking
from simadapt.experiments.running import run_experiment
from simadapt.experiments.things import full_size as things
from simadapt.experiments.things import scores
from simadapt.files import course_folder
from simadapt.learners.names import LEARNERS
from simadapt.studies.answers import Answers

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.fixture(scope="module")
def small():
    whole = load_study("simulated")
    return Study(whole.items, whole.judgments[:20], whole.facets[:14], name="simulated")


@pytest.fixture
def shrink(monkeypatch):
    def set_all(module, **values):
        for name, value in values.items():
            monkeypatch.setattr(module, name, value)

    return set_all


def run(name, folder):
    """Run an experiment, which must write the tables, columns and figures that are committed."""
    run_experiment(name, folder, n_jobs=1)
    made, committed = (
        json.loads((root / f"records/{name}.json").read_text("utf-8"))["tables"]
        for root in (folder, FIGURES)
    )
    assert made == committed
    for table in made:
        # The verdicts have a column for each setting that was tried, such as "rate: 0.1".
        ours, theirs = (
            [name for name in stored_table(table, root) if table != "verdicts" or ": " not in name]
            for root in (folder, FIGURES)
        )
        assert ours == theirs, table
    pictures = list(folder.glob("*.png"))
    assert pictures and all((FIGURES / picture.name).exists() for picture in pictures)
    return lambda table: stored_table(table, folder)


def test_comparison(small, shrink, tmp_path):
    shrink(
        comparison, load_study=lambda _: small, ORDERS=2, PERMUTATIONS=1, KAPPAS=(0.1, 1.0, 1e5),
        KAPPA_PERMUTATIONS=1, FILTER_SEEDS=range(2), BOUND_ROUNDS=4,
        ADDITIONS=dict.fromkeys(comparison.ADDITIONS, (1, 20)),
    )  # fmt: skip
    shrink(settings, PERMUTATIONS=2, RATES=(0.1,), MARGINS=(1e-5,))
    shrink(sets, REPEATS=2)
    table = run("comparison", tmp_path)
    assert set(table("scorecard").learner) == set(LEARNERS)
    verdicts = table("verdicts").set_index("claim").verdict
    assert list(verdicts.index) == list(stored_table("verdicts").claim)
    assert verdicts["QPmin(Δw) ends without violations, selected set"] == "holds"
    assert verdicts["QPmin(Δw+ξ) ends near 150"] == "fails"  # there are only 40 constraints
    assert table("fewest").at_least.item() <= table("fewest").at_most.item()


def test_generalisation(small, shrink, tmp_path):
    shrink(generalisation, load_study=lambda _: small, RESAMPLES=2)
    shrink(generalisation, fold_numbers=lambda _, rows: rows.triplet.to_numpy() % 2, FOLDS=2)
    shrink(models, GRIDS={}, STRENGTHS={"regularisation": [1.0, 10.0]}, KERNEL_GRID={})
    table = run("generalisation", tmp_path)
    summary, splits = table("held_out").set_index("model"), table("held_out_splits")
    assert (summary.high - summary.low).min() > 15  # twenty triplets allow no less
    assert list(splits["by triplet"]) == list(summary["held out"][splits.model])
    gains = table("held_out_gains").set_index("model")
    assert LEARNERS[gains.against.iloc[0]].in_paper and gains.gain[gains.against.iloc[0]] == 0


def test_things(shrink, tmp_path):
    study = load_study(course_folder() / "data" / "example")
    shrink(things, load_study=lambda _: study, STRENGTHS=[10, 100], RESAMPLES=3, FOLDS=2)
    shrink(scores, _load=lambda _: (study, Answers.of(study)))
    accuracy = run("things", tmp_path)("things_facets").set_index("model").accuracy
    assert accuracy["all facets"] > accuracy["uniform weights"]


def test_questions(shrink, tmp_path):
    study = load_study(course_folder() / "data" / "example")
    shrink(asking, load_study=lambda _: study, SEEDS=2, LISTENERS=[(3, 0.9)], DATASETS=["example"])
    shrink(races, _study=lambda _: study, POOL=210, HELD_OUT=200)
    curves = run("questions", tmp_path)("questions_curves")
    ends = pd.pivot_table(curves, "accuracy", "questions", ["dataset", "rule"])
    assert (ends.iloc[-1] > ends.iloc[0]).all()
