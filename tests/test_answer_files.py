"""The survey's files in answers/, and answers that are counted twice."""

import numpy as np
import pandas as pd
import pytest

from simadapt import load_study
from simadapt.files import to_csv
from simadapt.studies import StudyWarning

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
    assert "answers/1.csv: 3 rows read, 2 kept, 1 skipped (1 catch trial)." in study.notes

    files = {"answers/2.csv": survey(header, "bo", catch="failed")}
    write(tmp_path, files | {"answers/3.csv": survey(header, "cy", seconds=0.2)})
    with pytest.warns(StudyWarning):
        failed, fast = load_study(tmp_path).doubts
    assert failed.startswith("Failed catch trials: 'bo' (1 of 1).") and "s: 'cy' (2 of 2)." in fast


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


@pytest.mark.parametrize(
    ("tables", "count", "second"),
    [
        ([TIMED, TIMED], 60, "1.csv, rows 2 to 61"),
        ([ANN, ANN[:25]], 25, "1.csv, rows 2 to 26"),
        ([person(1), person(1)], 60, "1.csv, rows 2 to 61"),
        ([pd.concat([ANN, BO]).sample(frac=1, random_state=0), BO], 60, "1.csv, rows 2 to 61"),
        ([pd.concat([ANN, BO, ANN[5:15]])], 10, "0.csv, rows 122 to 131"),
    ],
)
def test_copies_are_doubted(tmp_path, tables, count, second):
    with pytest.warns(StudyWarning):
        (doubt,) = load(tmp_path, *tables).doubts
    assert doubt.startswith(f"{count} answers are counted twice: they are in data/0.csv")
    assert second in doubt


@pytest.mark.parametrize(
    "tables",
    [
        [ANN, ANN.assign(subject="bo")],
        [person(seed) for seed in range(12)],
        [ANN, BO.assign(subject="ann")],
        [pd.concat([ANN, BO.assign(subject="ann")])],
        [TIMED, TIMED.assign(seconds=TIMED.seconds + 0.01)],
        [ANN.loc[ANN.index.repeat(20)]],
    ],
    ids=["two agree", "a class", "a second sitting", "in one file", "other times", "single votes"],
)
def test_the_same_questions_asked_again_are_no_copies(tmp_path, tables):
    assert len(load(tmp_path, *tables).judgments) == sum(map(len, tables))
