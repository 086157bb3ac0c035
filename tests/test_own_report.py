"""The report behind `simadapt fit`."""

import io
import shutil
import sys
import time
from argparse import ArgumentParser
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from simadapt.analysis.evidence import training_data, triples_of
from simadapt.analysis.similarity import Similarity
from simadapt.commands import fit
from simadapt.files import course_folder
from simadapt.learners.base import Learner, to_valid
from simadapt.learners.names import make_learner
from simadapt.plots.learners import plot_weights
from simadapt.report import budget
from simadapt.report.analyse import GAIN, LEARNED, PERSONAL_GAIN, UNIFORM, analyse, make_report
from simadapt.report.text import report_text, weights_csv
from simadapt.studies.constraints import ITEMS, TRIPLE, VOTES
from simadapt.studies.loading import load_study
from simadapt.studies.study import Study

EXAMPLE = course_folder() / "data" / "example"
LINE = pd.DataFrame({"x": [0.0, 1, 3, 7]}, list("abcd"))


@pytest.fixture(scope="module")
def example():
    return load_study(EXAMPLE)


@pytest.fixture(scope="module")
def one_subject(example):
    return Study(example.items, example.judgments.query("subject == 's1'"), example.facets)


def run_fit(*arguments):
    parser = ArgumentParser()
    fit.add_arguments(parser)
    fit.run(parser.parse_args(list(map(str, arguments))))


def triples(*words, weight=1):
    return pd.DataFrame(map(list, words), columns=TRIPLE).assign(weight=weight)


def test_the_command_recovers_each_subject_of_the_example(capsys, tmp_path, monkeypatch):
    monkeypatch.setattr(budget, "EMBEDDING_WORK", 9_000)
    run_fit(EXAMPLE, "--save", tmp_path / "model.json")
    out, err = capsys.readouterr()
    assert out.startswith("facet,weight,low,high,")
    table = pd.read_csv(io.StringIO(out), index_col="facet")
    planted = pd.read_csv(EXAMPLE / "planted.csv", index_col="facet")
    assert (table.filter(like="subject") - planted.add_prefix("subject ")).abs().max(axis=None) < 1
    assert ((table.low <= table.weight) & (table.weight <= table.high)).all()
    # The population's intervals hold the mean, and vouch for what every subject uses.
    assert planted.mean(axis=1)[table.index].between(table.low, table.high).all()
    assert set(planted.index[planted.all(axis=1)]) <= set(table.index[table.low > 0])
    assert table.low["care"] == 0  # two subjects of six do not show that people use it
    saved = Similarity.load(tmp_path / "model.json").weights
    np.testing.assert_allclose(saved[table.index], table.weight, rtol=1e-5)
    assert "Empty cells: 4." in err and "Nothing was found missing" in " ".join(err.split())
    assert "WARNING" not in err and str(EXAMPLE) not in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--learner", "best"], "Unknown learner"),
        (["--save", "items.csv"], "ends in .json"),
        (["--learner", "qp-change"], "(?i)contradict|no valid weights"),
    ],
)
def test_the_command_refuses_and_prints_no_weights(capsys, arguments, message):
    with pytest.raises(ValueError, match=message):
        run_fit(EXAMPLE, *arguments)
    assert not capsys.readouterr().out


@pytest.mark.parametrize("learner", ["max-margin", "qp-change-slack2"])
def test_other_learners(one_subject, learner):
    report = make_report(one_subject, learner)
    assert report.accuracy.low[GAIN] > 0 and report.weights.facet[0] == "leaf size"


def test_random_answers_get_the_warning(example):
    votes = np.random.default_rng(0).multinomial(1, [1 / 3] * 3, len(example.judgments))
    judgments = example.judgments.copy()
    judgments[VOTES] = votes
    warnings = " ".join(make_report(Study(example.items, judgments, example.facets)).warnings)
    assert "Learning did not help" in warnings and "random guess" in warnings
    assert "subjects' own weights are not clearly better" in warnings


def test_breaking_ties_is_not_learning():
    items = pd.DataFrame(product([False, True], repeat=5))
    triplets = np.random.default_rng(0).random((2000, 32)).argsort(axis=1)[:, :3]
    report = make_report(Study(items, triplets), "qp-change-slack2")
    assert report.accuracy.low[GAIN] < 0 < report.accuracy.high[GAIN]
    assert "Learning did not help" in " ".join(report.warnings)


def test_a_tiny_study_gets_weights_and_a_warning():
    report = make_report(Study(LINE, triples("abc")))
    assert report.weights.weight.tolist() == [1] and report.accuracy.empty
    assert "WARNING: Too few judgments" in report_text(report)
    assert weights_csv(report) == "facet,weight,low,high\nx,1,,\n"
    with pytest.raises(ValueError, match="nothing to learn"):
        make_report(Study(LINE, triples("abc", weight=0)))


def test_contradictions_and_worst_judgments():
    # ab < ac < ad < ab is a cycle; bcd has votes both ways; on the line, adb and bdc are false.
    report = make_report(
        Study(LINE, triples("abc", "acd", "adb", "bcd", "bdc", weight=[1, 1, 1, 3, 2]))
    )
    assert report.contradictions[:4] == (1, 4, 3, 2)
    assert report.contradictions.most_disputed["first row"].tolist() == [3]
    assert report.worst.row.tolist() == [4, 2]
    assert report.worst.answer[0] == "d is closer to b than c is"


def test_the_worst_of_a_row_of_votes_is_named():
    judgments = pd.DataFrame([["a", "b", "d", 0, 2, 9]], columns=ITEMS + VOTES)
    worst = make_report(Study(LINE, judgments)).worst
    assert worst[["answer", "votes"]].to_numpy().tolist() == [["b is odd beside a and d", 2]]


def test_answers_and_constraints_number_triplets_alike(example):
    judgments = example.judgments[:60].copy()
    judgments.loc[::7, VOTES] = 0
    study = Study(example.items, judgments, example.facets)
    given, taught = study.answers(), training_data(make_learner("max-margin"), study)
    members = dict(
        zip(given.triplet, map(set, judgments[ITEMS].to_numpy()[given.row]), strict=True)
    )
    assert [members[t] for t in taught.triplet] == list(
        map(set, study.constraints()[TRIPLE].values)
    )


def test_every_fit_sees_whole_triplets(one_subject, monkeypatch):
    once = one_subject.judgments[:40]
    turned = once.set_axis([*ITEMS[::-1], *VOTES[::-1], "subject"], axis=1)
    study = Study(one_subject.items, pd.concat([once, turned]), one_subject.facets)
    real_fit, fits = Learner.fit, []

    def spy(self, X, *, sample_weight, groups=None):
        fits.append((np.sort(X, axis=1), sample_weight))
        return real_fit(self, X, sample_weight=sample_weight, groups=groups)

    monkeypatch.setattr(Learner, "fit", spy)
    make_report(study)
    assert sorted(len(X) for X, _ in fits) == [72] * 10 + [80]
    for X, votes in fits:  # each answer is there in both of its spellings, with equal votes
        np.testing.assert_array_equal(*np.split(X, 2))
        np.testing.assert_array_equal(*np.split(votes, 2))


def test_uniform_accuracy_is_the_plain_count(one_subject):
    predicted = (one_subject.choices().X.sum(axis=2) > 0).all(axis=1)
    accuracy = make_report(one_subject).accuracy.percent
    assert accuracy[UNIFORM] == pytest.approx(100 * predicted.mean())
    assert accuracy[LEARNED] - accuracy[UNIFORM] == pytest.approx(accuracy[GAIN])


@pytest.mark.parametrize(
    ("limits", "learner", "phrases"),
    [
        ({"WORK": 1_500_000}, "max-margin", ["cut from 200 to", "weights were scored on 1 of"]),
        ({"WORK": 300_000}, "max-margin", ["bootstrap was skipped", "models were scored on 5 of"]),
        ({"WORK": 50_000}, "logistic", ["scored on 1 of the 10", "6 subjects were skipped"]),
        ({"EMBEDDING_WORK": 9_000}, "logistic", ["embeddings were scored on 2 of the 10"]),
        ({"MOST_EMBEDDING_WORK": 1, "WEIGHED_FACETS": 2}, "logistic", ["skipped", "Only the 2"]),
    ],
)
def test_large_studies_get_fewer_checks_and_are_told(
    example, monkeypatch, limits, learner, phrases
):
    for name, value in ({"EMBEDDING_WORK": 1} | limits).items():
        monkeypatch.setattr(budget, name, value)
    report = analyse(example, learner=learner)
    assert all(phrase in " ".join(report.cuts) for phrase in phrases), report.cuts
    whole = Similarity.fit(example, learner).weights
    pd.testing.assert_series_equal(report.similarity.weights, whole)


def test_a_slow_learner_is_charged_for_its_time(one_subject, monkeypatch):
    clock, fits = [0.0], []

    class Slow(Learner):
        def _learn(self, X, votes, new):
            clock[0] += 6
            fits.append(len(X))
            return to_valid(votes @ X)

    monkeypatch.setattr(time, "process_time", lambda: clock[0])
    report = make_report(one_subject, Slow())
    assert len(fits) == 2 + 3 and report.learner == "Slow"
    assert "bootstrap was skipped" in report.cuts[0] and "3 of the 10 folds" in report.cuts[1]


def test_progress_shows_on_a_terminal_only(one_subject, monkeypatch, capsys):
    make_report(one_subject)
    assert capsys.readouterr().err == ""
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    make_report(one_subject)
    assert "fitting logistic" in terminal.getvalue() and "fold 10 of 10" in terminal.getvalue()


def test_disputes_do_not_pool_anchors():
    # Under anchor c, nine votes agree. Only the answers under anchor a conflict.
    report = make_report(Study(LINE, triples("cba", "abc", "acb", weight=[9, 2, 1])))
    assert report.contradictions.most_disputed.to_numpy().tolist() == [
        [1, "b is closer to a than c is (2); c is closer to a than b is (1)"]
    ]


def test_doubts_are_printed_once_as_warnings(tmp_path, capsys, recwarn):
    folder = shutil.copytree(EXAMPLE, tmp_path / "study")
    items = pd.read_csv(folder / "items.csv", dtype=str)
    items.loc[3, "pot"] = items.pot[3].upper()
    items.to_csv(folder / "items.csv", index=False)
    pd.read_csv(folder / "judgments.csv", dtype=str)[:5].to_csv(
        folder / "judgments.csv", index=False
    )
    run_fit(folder, "--test", folder / "judgments.csv")
    err = " ".join(capsys.readouterr().err.split())
    assert err.count("count as different values") == 1 and "WARNING: items.csv" in err
    assert "shares 5 of its 5 triplets" in err and not recwarn.list


def test_make_report_speaks_for_these_subjects(example):
    report = make_report(example)
    used = pd.read_csv(EXAMPLE / "planted.csv", index_col="facet").any(axis=1)
    assert set(report.weights.query("low > 0").facet) == set(used.index[used])
    assert report.accuracy.low[PERSONAL_GAIN] > 0 and report.embedding is None


@pytest.mark.parametrize("anchored", [False, True])
def test_triples_are_the_rows_of_the_answers(example, anchored):
    study = Study(example.items, example.constraints(), example.facets) if anchored else example
    given, placed = study.answers(), triples_of(study)
    a, b, c = (study.items.index[column] for column in placed.positions.T)
    np.testing.assert_allclose(study.distances(a, c) - study.distances(a, b), given.X[:, 0])
    np.testing.assert_array_equal(placed.votes, given.votes)
    assert len(set(zip(placed.triplet, given.triplet, strict=True))) == given.triplet.max() + 1


def test_names_stay_text():
    names = ["=SUM(A1)", "<b>", r"$\x$", "-1", "two\nlines"]
    items = pd.DataFrame(np.random.default_rng(0).random((4, 5)), list("abcd"), names)
    report = make_report(Study(items, triples("abc", "bcd").assign(subject=["=A1", "@x"])))
    table = pd.read_csv(io.StringIO(weights_csv(report)))
    assert set(table.facet) == {"'=SUM(A1)", "<b>", r"$\x$", "'-1", "two\nlines"}
    assert table.columns[-2:].tolist() == ["subject =A1", "subject @x"]
    assert "two lines" in report_text(report) and "<b>" not in report.weights.to_html()
    figure, ax = plt.subplots()
    plot_weights(report.weights, ax)
    figure.canvas.draw()  # as mathematics, $\x$ would be an error
    assert {label.get_text() for label in ax.get_yticklabels()} == set(names)
    plt.close(figure)
