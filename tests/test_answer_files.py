"""The survey's files in answers/, who answered, and answers that would be counted twice."""

import shutil
import warnings

import numpy as np
import pandas as pd
import pytest

from simadapt import Study, load_study
from simadapt.files import to_csv
from simadapt.studies import StudyWarning
from simadapt.studies.loading import load_unanswered

pytestmark = pytest.mark.filterwarnings("error::simadapt.studies.StudyWarning")

ITEMS = "id,size\n=1+1,1\nb,2\nc,4\nd,7\n"
SURVEYS = {
    "item1,item2,item3,odd": (["=1+1", "b", "c", "c"], ["b", "b", "c", "c"]),
    "anchor,option1,option2,choice1": (["=1+1", "b", "c", "c"], ["b", "b", "c", "b"]),
    "anchor,option1,option2,option3,choice1,choice2": (["=1+1", *"bcdcb"], list("bbcdbc")),
    "item1,item2,similarity": (["=1+1", "b", 3], ["b", "b", 7]),
}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(
            content if isinstance(content, str) else to_csv(content), "utf-8"
        )
    return folder


def survey(header, subject, seconds=2.5, catch="passed"):
    real, check = SURVEYS[header]
    rows = pd.DataFrame([real, check, real], columns=header.split(","))
    return rows.assign(subject=subject, trial=[1, 2, 3], seconds=seconds, catch=["", catch, ""])


@pytest.mark.parametrize("header", SURVEYS)
def test_a_surveys_files_need_no_settings(tmp_path, header):
    own = survey(header, "own").iloc[:1, :-3]
    files = {"items.csv": ITEMS, "judgments.csv": own, "answers/1.csv": survey(header, "-ann")}
    study = load_study(write(tmp_path, files))
    assert study.judgments.subject.tolist() == ["own", "-ann", "-ann"]
    assert set(study.judgments.iloc[:, 0]) == {"=1+1"}
    assert "answers/1.csv: 3 rows read, 2 kept, 1 skipped (1 in catch trials)." in study.notes

    files = {"answers/2.csv": survey(header, "bo", catch="failed")}
    write(tmp_path, files | {"answers/3.csv": survey(header, "cy", seconds=0.2)})
    with pytest.warns(StudyWarning, match=r"under 0.5 s: 'cy' \(2 of 2\)"):
        study = load_study(tmp_path)
    assert "bo" in set(study.judgments.subject) and not study.left_out  # one failure may be a slip


def test_answers_about_a_withdrawn_item_can_be_skipped(tmp_path):
    answers = "item1,item2,item3,odd,subject\n" + "b,c,d,d,ann\n" * 20 + "b,c,gone,b,ann"
    write(tmp_path, {"items.csv": ITEMS, "answers/ann.csv": answers})
    with pytest.raises(ValueError, match='invalid = "skip"'):
        load_study(tmp_path)
    write(tmp_path, {"facets.toml": '[judgments]\ninvalid = "skip"'})
    assert len(load_study(tmp_path).judgments) == 20


def person(seed, rows=60, agreement=0.9):
    """Everybody gets the same questions in the same order, and mostly the same answers."""
    shown = np.random.default_rng(0).random((rows, 12)).argsort(axis=1)[:, :3]
    strays = np.random.default_rng(seed).random(rows) > agreement
    answers = pd.DataFrame(shown, columns=["item1", "item2", "item3"])
    return answers.assign(odd=np.where(strays, shown[:, 1], shown[:, 0]))


ANN, BO = person(1).assign(subject="ann"), person(2).assign(subject="bo")
TIMED = ANN.assign(seconds=np.linspace(1, 3, 60))


def load(folder, *tables):
    files = {f"data/{k}.csv": table for k, table in enumerate(tables)}
    return load_study(write(folder, files | {"facets.toml": '[judgments]\nfile = "data/*.csv"'}))


def resaved(table):
    return table.round(2).to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")


POOLED = pd.concat([ANN, BO])
OWN_QUESTIONS = [person(k)[10 * k : 10 * k + 10] for k in range(3)]


@pytest.mark.parametrize(
    ("tables", "clean"),
    [
        ([TIMED, TIMED], [TIMED]),
        ([TIMED, resaved(TIMED)], [TIMED]),
        ([ANN[:3], ANN[:3]], [ANN[:3]]),
        ([ANN, ANN[:25]], [ANN]),
        ([person(1), person(1)], [person(1)]),
        ([*OWN_QUESTIONS, OWN_QUESTIONS[0]], OWN_QUESTIONS),
        ([POOLED.sample(frac=1, random_state=0), BO], [POOLED]),
        ([pd.concat([person(1), person(2)]), person(1), person(2)], [person(1), person(2)]),
        ([pd.concat([POOLED, ANN[5:15]])], [POOLED]),
    ],
)
def test_a_copy_counts_once(tmp_path, tables, clean):
    def answers(study):
        return sorted(study.judgments.iloc[:, :6].to_numpy().tolist())

    (tmp_path / "clean").mkdir()
    study, expected = load(tmp_path, *tables), load(tmp_path / "clean", *clean)
    assert answers(study) == answers(expected) and 'copies = "keep"' in " ".join(study.notes)
    if len(clean) > 1:
        assert study.judgments.subject.nunique() == len(clean)
    write(tmp_path, {"facets.toml": '[judgments]\nfile = "data/*.csv"\ncopies = "keep"'})
    assert len(load_study(tmp_path).judgments) > len(study.judgments)


def test_short_equal_files_are_two_people_unless_one_is_named_as_a_copy(tmp_path):
    with pytest.warns(StudyWarning, match="data/1.csv.*count as two people's"):
        assert len(load(tmp_path, person(1)[:10], person(1)[:10]).judgments) == 20
    (tmp_path / "data/1.csv").rename(tmp_path / "data/0 - Copy.csv")
    assert load_study(tmp_path).judgments.subject.tolist() == ["0"] * 10


@pytest.mark.parametrize("unit", [1, 1e-9])
def test_two_peoples_matrices_are_no_copies(tmp_path, unit):
    """Neither equal sortings of cards, nor ratings that are all close to 0."""
    piles = np.arange(12) % 3
    apart = [unit * (piles[:, None] != piles)] * 2
    if unit < 1:
        apart = [
            np.triu(unit * np.random.default_rng(k).uniform(1, 7, (12, 12)), 1) for k in (0, 1)
        ]
    files = {f"m/{k}.csv": pd.DataFrame(one).to_csv() for k, one in enumerate(apart)}
    files["facets.toml"] = '[judgments]\nfile = "m/*.csv"\nmatrix = "dissimilarity"'
    with warnings.catch_warnings(action="ignore", category=StudyWarning):
        assert len(load_study(write(tmp_path, files)).judgments) == 2 * 66


def test_a_copied_matrix_counts_once(tmp_path):
    rng = np.random.default_rng(0)
    ann, bo = (pd.DataFrame(np.triu(rng.integers(1, 8, (6, 6)), 1)).to_csv() for _ in range(2))
    files = {"m/ann.csv": ann, "m/Copy of ann.csv": ann.replace(",", ";"), "m/bo.csv": bo}
    files["facets.toml"] = '[judgments]\nfile = "m/*.csv"\nmatrix = "dissimilarity"'
    counts = load_study(write(tmp_path, files)).judgments.subject.value_counts()
    assert counts.to_dict() == {"ann": 15, "bo": 15}


@pytest.mark.parametrize(
    "tables",
    [
        [ANN, ANN.assign(subject="bo")],
        [person(seed) for seed in range(12)],
        [ANN, BO.assign(subject="ann")],
        [pd.concat([ANN, BO.assign(subject="ann")])],
        [TIMED, TIMED.assign(seconds=TIMED.seconds + 0.2)],
        [ANN.loc[ANN.index.repeat(20)]],
    ],
    ids=["two agree", "a class", "a second sitting", "in one file", "other times", "single votes"],
)
def test_the_same_questions_asked_again_are_no_copies(tmp_path, tables):
    assert len(load(tmp_path, *tables).judgments) == sum(map(len, tables))


def test_each_file_is_a_subject_unless_the_settings_say_otherwise(tmp_path):
    assert load(tmp_path, person(1), person(2)).judgments.subject.tolist() == [*"0" * 60, *"1" * 60]
    write(tmp_path, {"facets.toml": '[judgments]\nfile = "data/*.csv"\nsubject = ""'})
    assert "subject" not in load_study(tmp_path).judgments


@pytest.mark.parametrize(
    "name", ["participant", "WorkerId", "Rater ID", "subject_nr", "PROLIFIC_PID"]
)
def test_a_column_with_a_usual_name_is_the_subject(tmp_path, name):
    pooled = POOLED.rename(columns={"subject": name}).assign(user_agent="x")
    for study in (load(tmp_path, pooled), Study(None, pooled)):
        assert study.judgments.subject.tolist() == POOLED.subject.tolist()


def sitting(table, catches=(), **columns):
    """As the survey writes it, with these results of catch trials at the end."""
    checks = (first := table[: len(catches)]).assign(
        item2=first.item1, odd=first.item3, catch=list(catches)
    )
    rows = pd.concat([table.assign(catch=""), checks])
    return rows.assign(trial=range(1, len(rows) + 1), seconds=2.5, **columns)


def test_someone_who_fails_two_catch_trials_and_over_half_is_left_out(tmp_path):
    results = {"ann": "FFP", "bo": "FFPP", "cy": "F", "di": "PP"}
    for seed, (name, marks) in enumerate(results.items()):
        catches = pd.Series(list(marks)).map({"F": "Failed", "P": "passed"})
        write(tmp_path, {f"answers/{name}.csv": sitting(person(seed), catches, subject=name)})
    shutil.copy(tmp_path / "answers/cy.csv", tmp_path / "answers/cy (1).csv")
    study = load_study(tmp_path)
    assert study.left_out == {"ann": "failed 2 of 3 catch trials"}
    assert study.judgments.subject.value_counts().to_dict() == {"bo": 60, "cy": 60, "di": 60}
    assert "Left out: 'ann' failed 2 of 3" in " ".join(study.notes)
    study = load_study(write(tmp_path, {"facets.toml": '[judgments]\nfailed_catch = "keep"'}))
    assert len(study.judgments) == 240 and not study.left_out


@pytest.mark.parametrize("anchored", [True, False])
def test_an_item_shown_twice_is_a_catch_trial_in_any_export(anchored):
    right, wrong = ([1, 1, 2, 1], [1, 1, 2, 2]) if anchored else ([1, 1, 2, 2], [1, 1, 2, 1])
    rows = pd.DataFrame([[1, 2, 3, 3], right, right, [1, 2, 3, 2], wrong, wrong], columns=[*"abcx"])
    layout = {"anchor": "a", "options": ["b", "c"]} if anchored else {"options": [*"abc"]}
    study = Study(None, rows.assign(rater=[*"pppqqq"]), layout=layout | {"answer": "x"})
    assert list(study.left_out) == ["q"] and study.judgments.subject.tolist() == ["p"]


def test_subfolders_and_workbooks_in_answers_are_read(tmp_path):
    write(tmp_path, {"answers/0.csv": ANN, "answers/monday/1.csv": BO, "answers/~$2.xlsx": "lock"})
    person(3).assign(subject="cy").to_excel(tmp_path / "answers/monday/2.XLSX", engine="openpyxl")
    write(tmp_path, {"answers/monday/3.ods": ""})
    study = load_study(tmp_path)
    assert study.judgments.subject.value_counts().to_dict() == {"ann": 60, "bo": 60, "cy": 60}
    assert "not read: 'answers/monday/3.ods'" in " ".join(study.notes)


def test_sessions_tell_people_apart_and_count_each_trial_once(tmp_path):
    first, second = (sitting(person(k), subject="ann", session=f"s{k}") for k in (1, 2))
    changed = first[:1].assign(odd=first.item3[0])
    files = {"answers/a.csv": pd.concat([first[:40], changed]), "answers/b.csv": second}
    files |= {"answers/early.csv": first[:3], "answers/phone.csv": first[40:]}
    judgments = load_study(write(tmp_path, files)).judgments
    assert judgments.subject.value_counts().to_dict() == {"ann": 60, "ann (2)": 60}
    assert judgments.votes3.sum() == 1  # which only the changed answer chose


def test_a_survey_that_has_no_usable_answer_yet_opens(tmp_path):
    files = {"items.csv": pd.DataFrame({"id": range(12)})}
    write(tmp_path, files | {"answers/a.csv": sitting(ANN, ["failed"] * 2)})
    assert load_unanswered(tmp_path).judgments.empty
    with pytest.raises(ValueError, match="No row is a judgment.*'ann' failed 2 of 2.*failed_catch"):
        load_study(tmp_path)
