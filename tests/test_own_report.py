"""The report behind `simadapt fit`."""

import io
import sys
import time
from itertools import product
from unittest.mock import patch

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from simadapt import cli, from_ranking
from simadapt.analysis.similarity import Similarity
from simadapt.files import course_folder
from simadapt.learners.base import Learner, to_valid
from simadapt.reading.layouts import ITEMS, TRIPLE, VOTES
from simadapt.report import analyse as steps
from simadapt.report.analyse import analyse
from simadapt.report.figures import plot_intervals
from simadapt.report.scores import LEARNED, UNIFORM
from simadapt.report.text import report_text, weights_csv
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
    arguments = cli._parser().parse_args(["fit", *map(str, arguments)])
    arguments.command(arguments)


def quick(study, learner="logistic"):
    """The report without its embeddings."""
    with patch.object(steps, "MOST_EMBEDDING_WORK", 1):
        return analyse(study, learner=learner)


def triples(*words, weight=1):
    return pd.DataFrame(map(list, words), columns=TRIPLE).assign(weight=weight)


def test_the_command_recovers_each_subject_of_the_example(capsys, tmp_path, monkeypatch):
    monkeypatch.setattr(steps, "EMBEDDING_WORK", 9_000)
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
    assert (
        err.splitlines()[2].startswith("People went mostly by leaf size") and err.count("\n") < 60
    )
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
    report = quick(one_subject, learner)
    assert (
        report.models.percent[LEARNED] > report.models.high[UNIFORM]
        and report.weights.facet[0] == "leaf size"
    )


def test_random_answers_lead_to_no_facet(example):
    votes = np.random.default_rng(0).multinomial(1, [1 / 3] * 3, len(example.judgments))
    judgments = example.judgments.copy()
    judgments[VOTES] = votes
    summary = quick(Study(example.items, judgments, example.facets)).summary
    assert (
        summary.startswith("There is no clear sign") and "not clearly more than a guess" in summary
    )
    assert not any(name in summary for name in example.facet_names) and "differ" not in summary


def test_a_fit_that_satisfies_nothing_is_refused():
    with pytest.raises(ValueError, match="satisfy none"):
        analyse(Study(LINE.assign(y=LINE.x**2), triples("acb", "adb", "adc")))


def test_the_methods_describe_this_study(example):
    example.left_out = {"s9": "failed 4 of 4 catch trials"}
    try:
        methods = quick(example).methods
    finally:
        example.left_out = {}
    facts = (
        "odd one out",
        "1,920 judgments from 6 participants",
        "320 distinct triplets",
        "leaf size",
    )
    assert all(fact in methods for fact in (*facts, "s9 (failed 4 of 4", "10 folds", "Nadeau, C."))
    pairs = pd.DataFrame({"item1": list("aab"), "item2": list("bcd"), "dissimilarity": [1, 2, 4]})
    rated = quick(Study(LINE, pairs)).methods
    assert "rated how similar" in rated and "3 distinct pairs of 4 items" in rated
    assert "folds" not in rated and "Luce" not in rated


def test_triplets_are_counted_truly_when_rows_are_grouped():
    shown = np.random.default_rng(0).random((40, 60)).argsort()[:, :5].tolist()
    rows = pd.concat(from_ranking(s, rest).assign(trial=k) for k, (s, *rest) in enumerate(shown))
    report = quick(Study(pd.DataFrame({"x": np.arange(60) / 7}), rows))
    count = len({frozenset(row) for row in rows[TRIPLE].to_numpy()})
    assert report.triplets == count > 200 and f"on {count} triplets" in report_text(report)


def test_breaking_ties_is_not_learning():
    items = pd.DataFrame(product([False, True], repeat=5))
    triplets = np.random.default_rng(0).random((2000, 32)).argsort(axis=1)[:, :3]
    report = quick(Study(items, triplets), "qp-change-slack2")
    assert report.models.gain_low[LEARNED] < 0 < report.models.gain_high[LEARNED]
    assert "no clear sign" in report.summary


def test_a_tiny_study_gets_weights_and_a_warning():
    report = quick(Study(LINE, triples("abc")))
    assert report.weights.weight.tolist() == [1] and report.models.empty
    assert "WARNING: Too few judgments" in report_text(report)
    assert weights_csv(report) == "facet,weight,low,high\nx,1,,\n"
    with pytest.raises(ValueError, match="nothing to learn"):
        quick(Study(LINE, triples("abc", weight=0)))


def test_contradictions_and_worst_judgments():
    # bcd has votes both ways; on the line, adb and bdc are false.
    report = quick(Study(LINE, triples("abc", "acd", "adb", "bcd", "bdc", weight=[1, 1, 1, 3, 2])))
    assert report.contradictions["first row"].tolist() == [3]
    assert report.worst.row.tolist() == [4, 2]
    assert report.worst.answer[0] == "d is closer to b than c is"


def test_the_worst_of_a_row_of_votes_is_named():
    judgments = pd.DataFrame([["a", "b", "d", 0, 2, 9]], columns=ITEMS + VOTES)
    worst = quick(Study(LINE, judgments)).worst
    assert worst[["answer", "votes"]].to_numpy().tolist() == [["b is odd beside a and d", 2]]


def test_every_fit_sees_whole_triplets(one_subject, monkeypatch):
    once = one_subject.judgments[:40]
    turned = once.set_axis([*ITEMS[::-1], *VOTES[::-1], "subject"], axis=1)
    study = Study(one_subject.items, pd.concat([once, turned]), one_subject.facets)
    real_fit, fits = Learner.fit, []

    def spy(self, X, *, sample_weight, groups=None):
        fits.append((np.sort(X, axis=1), sample_weight))
        return real_fit(self, X, sample_weight=sample_weight, groups=groups)

    monkeypatch.setattr(Learner, "fit", spy)
    quick(study)
    assert sorted(len(X) for X, _ in fits)[-11:] == [72] * 10 + [80]
    for X, votes in fits:  # each answer is there in both of its spellings, with equal votes
        np.testing.assert_array_equal(*np.split(X, 2))
        np.testing.assert_array_equal(*np.split(votes, 2))


def test_uniform_accuracy_is_the_plain_count(one_subject):
    predicted = (one_subject.trials().X.sum(axis=2) > 0).all(axis=1)
    percent, gain = quick(one_subject).models[["percent", "gain"]].T.to_dict("index").values()
    assert percent[UNIFORM] == pytest.approx(100 * predicted.mean())
    assert percent[UNIFORM] - percent[LEARNED] == pytest.approx(gain[UNIFORM])


@pytest.mark.parametrize(
    ("limits", "learner", "phrases"),
    [
        ({"WORK": 1_500_000}, "max-margin", ["weights were scored on 1 of"]),
        ({"WORK": 300_000}, "max-margin", ["models were scored on 5 of"]),
        ({"WORK": 50_000}, "logistic", ["scored on 1 of the 10", "6 subjects were skipped"]),
        ({"EMBEDDING_WORK": 9_000}, "logistic", ["embeddings were scored on 2 of the 10"]),
        ({"MOST_EMBEDDING_WORK": 1, "SCORED_FACETS": 2}, "logistic", ["skipped", "Only the 2"]),
    ],
)
def test_large_studies_get_fewer_checks_and_are_told(
    example, monkeypatch, limits, learner, phrases
):
    for name, value in ({"EMBEDDING_WORK": 1} | limits).items():
        monkeypatch.setattr(steps, name, value)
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
    report = quick(one_subject, Slow())
    assert len(fits) == 1 + 3 + 3 and report.learner == "Slow"
    assert "3 of the 10 folds" in str(report.cuts) and report.weights.low.isna().all()


def test_progress_shows_on_a_terminal_only(one_subject, monkeypatch, capsys):
    quick(one_subject)
    assert capsys.readouterr().err == ""
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    quick(one_subject)
    assert "fitting logistic" in terminal.getvalue() and "split 10" in terminal.getvalue()


def test_disputes_do_not_pool_anchors():
    # Under anchor c, nine votes agree. Only the answers under anchor a conflict.
    report = quick(Study(LINE, triples("cba", "abc", "acb", weight=[9, 2, 1])))
    assert report.contradictions.to_numpy().tolist() == [
        [1, "b is closer to a than c is (2); c is closer to a than b is (1)"]
    ]


def test_doubts_are_printed_once_as_warnings():
    study = Study(LINE, triples("abc"))
    study.notes, study.doubts = ["A note.", "A doubt."], ["A doubt."]
    printed = report_text(quick(study))
    assert (
        printed.count("A doubt.") == 1 and "WARNING: A doubt." in printed and "A note." in printed
    )


def test_names_stay_text():
    names = ["=SUM(A1)", "<b>", r"$\x$", "-1", "two\nlines"]
    items = pd.DataFrame(np.random.default_rng(0).random((4, 5)), list("abcd"), names)
    report = quick(Study(items, triples("abc", "bcd").assign(subject=["=A1", "@x"])))
    table = pd.read_csv(io.StringIO(weights_csv(report)))
    assert set(table.facet) == {"'=SUM(A1)", "<b>", r"$\x$", "'-1", "two\nlines"}
    assert table.columns[-2:].tolist() == ["subject =A1", "subject @x"]
    assert "two\\nlines" in report_text(report)
    figure, ax = plt.subplots()
    plot_intervals(report.weights, report.intervals, ax)
    figure.canvas.draw()  # as mathematics, $\x$ would be an error
    assert {label.get_text() for label in ax.get_yticklabels()} == {
        name.replace("\n", " ") for name in names
    }
    plt.close(figure)
