"""Rankings, ratings and matrices come out in their standard forms, however they were written."""

import json

import numpy as np
import pandas as pd
import pytest

from simadapt import Study, load_study
from simadapt.reading.layouts import choice_columns, item_columns, option_columns
from simadapt.studies import StudyWarning

pytestmark = pytest.mark.filterwarnings("error::simadapt.studies.StudyWarning")

IDS = list("abcde")
ITEMS = pd.DataFrame({"id": IDS, "size": [1, 2, 4, 8, 9]})


def folder(path, files, settings="", items=ITEMS):
    files = {"facets.toml": f"[judgments]\n{settings}"} | files
    for name, content in (files if items is None else files | {"items.csv": items}).items():
        (path / name).parent.mkdir(exist_ok=True)
        text = content if isinstance(content, str) else content.to_csv(index=False)
        (path / name).write_text(text, encoding="utf-8")
    return path


def judgments(path, text, settings=""):
    return load_study(folder(path, {"judgments.csv": text}, settings)).judgments


HEADER = "anchor,option1,option2,option3,option4,choice1,choice2\n"
RANKED = [["a", "b", "c", "d", "e", "d", "b", 1], ["b", "e", "a", "c", None, "a", None, 1]]
NAMED = 'anchor = "q"\noptions = ["r1", "r2", "r3", "r4"]\nanswer = ["x", "y"]\n'
LISTED = 'anchor = "q"\noptions = "shown"\n'


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        (HEADER + "a,b,c,d,e,d,b\nb,e,a,c,,a,", ""),
        ("q,r1,r2,r3,r4,x,y\na,b,c,d,e,d,b\nb,e,,a,c,a,", NAMED),
        ("q,r1,r2,r3,r4,x,y\na,b,c,d,e,3,1\nb,e,,a,c,3,", NAMED + "first_position = 1"),
        (
            "q;shown;x;y\na;['b', 'c', 'd', 'e'];2;0\nb;['e' 'a' 'c'];1;",
            LISTED + 'answer = ["x", "y"]\nfirst_position = 0',
        ),
        (
            'q\tshown\tx\na\t["b","c","d","e"]\t["d","b"]\nb\t["e","a","c"]\t["a"]',
            LISTED + 'answer = "x"',
        ),
    ],
)
def test_rankings(tmp_path, text, settings):
    frame = judgments(tmp_path, text, settings)
    assert frame.iloc[:, :8].to_numpy().tolist() == RANKED
    assert item_columns(frame) + choice_columns(frame) == HEADER.strip().split(",")
    pd.testing.assert_frame_equal(Study(ITEMS, frame).judgments, frame)


def test_two_options_are_a_comparison_unless_another_file_has_more(tmp_path):
    two = "anchor,option1,option2,choice1,trial\na,b,c,c,1"
    frame = judgments(tmp_path, two)
    assert frame.to_numpy().tolist() == [["a", "c", "b", 1, "1", 1]] and not option_columns(frame)
    more = HEADER.strip() + ",trial\na,b,c,d,e,d,b,1"
    files = {"p/1.csv": two, "p/2.csv": more}
    frame = load_study(folder(tmp_path, files, 'file = "p/*.csv"')).judgments
    assert frame.iloc[:, :8].to_numpy().tolist() == [
        ["a", "b", "c", None, None, "c", None, 1],
        RANKED[0],
    ]
    assert frame.trial.is_unique


def test_whole_number_ids_stay_whole_beside_empty_options():
    given = pd.DataFrame([[0, 1, 2, 3, 3], [1, 2, 0, None, 0]])
    given.columns = ["anchor", "option1", "option2", "option3", "choice1"]
    for items in (None, ITEMS[["size"]]):
        assert json.dumps(Study(items, given).judgments.option3.tolist()) == "[3, null]"


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (HEADER + "a,b,c,d,e,d,d", "", "choice2 is 'd', which was chosen already"),
        (HEADER + "a,b,c,d,e,,d", "", "choice1 is empty"),
        (HEADER + "a,b,c,d,,e,d", "", r"choice1 is 'e', which is not one of .*\['b', 'c', 'd'\]"),
        (HEADER + "a,b,c,d,z,b,d", "", "option4 is 'z', an unknown id"),
        (HEADER + "a,b,c,d,b,c,d", "", "option1 is 'b', which is in the trial twice"),
        (HEADER + "a,b,c,d,,4,1", "first_position = 1", "not a position from 1 to 3"),
        (HEADER + "a,b,c,d,e,d,b", 'answer_is = "farther"', "needs two options"),
        ("item1,item2,rating\na,b,3", "", "which way does 'rating' run"),
        ("item1,item2,similarity\na,b,high", "", "similarity is 'high', which is not a number"),
        ("item1,item2,similarity\na,b,", "", "a rating is needed"),
        ("item1,item2,similarity,dissimilarity\na,b,1,2", "", "exactly one layout"),
        ("item1,item2,x\na,b,1", 'similarity = "x"\nanswer = "x"', "cannot be given together"),
    ],
)
def test_mistakes(tmp_path, text, settings, message):
    with pytest.raises(ValueError, match=message):
        judgments(tmp_path, text, settings)


@pytest.mark.parametrize(
    ("text", "settings", "sign"),
    [
        ("item1,item2,dissimilarity\na,b,1.5\nc,a,7", "", 1),
        ("Similarity;Item 1;Item 2\n1,5;a;b\n9;b;b\n7;c;a", "", -1),
        ("item1,item2,rating\na,b,1.5\nc,a,7", 'similarity = "rating"', -1),
        ("l,r,x\na,b,1.5\nc,a,7", 'options = ["l", "r"]\ndissimilarity = "x"', 1),
    ],
)
def test_ratings(tmp_path, text, settings, sign):
    frame = judgments(tmp_path, text, settings)
    assert frame.to_dict("list") == {
        "item1": ["a", "c"], "item2": ["b", "a"], "dissimilarity": [1.5 * sign, 7 * sign],
        "weight": [1, 1],
    }  # fmt: skip
    pd.testing.assert_frame_equal(Study(ITEMS, frame).judgments, frame)


def test_trial_and_group(tmp_path):
    text = "anchor,closer,farther,trial,group,n\na,b,c,test,old,1\na,b,d,test,,1\na,b,e,warm,x,2"
    frame = judgments(tmp_path, text, 'keep = { trial = "test" }')
    assert "trial" not in frame and frame.group.fillna("").tolist() == ["old", ""]
    assert "trial" not in judgments(tmp_path, text)
    frame = judgments(tmp_path, text, 'trial = "n"\ngroup = "trial"')
    assert frame.trial.tolist() == ["1", "1", "2"] and frame.group.iloc[2] == "warm"


APART = np.abs(ITEMS["size"].to_numpy()[:, None] - ITEMS["size"].to_numpy()) + 0.5 - np.eye(5) / 2
FULL = pd.DataFrame(APART, IDS, IDS)
ROW, COLUMN = np.indices((5, 5))
BARE = {"header": False, "index": False}


def ragged(rows):
    return "\n".join(" ".join(map(str, row)) for row in rows)


MATRICES = {
    "labelled": FULL.to_csv(),
    "in another order": FULL.iloc[::-1, [1, 0, 2, 4, 3]].to_csv(index_label="id"),
    "labels on top": FULL.to_csv(index=False),
    "labels down the side": FULL.to_csv(header=False),
    "no corner": FULL.to_csv(sep=" ", index_label=False),
    "a title, decimal commas": "Ann's ratings\n" + FULL.to_csv(sep=";", decimal=","),
    "bare": FULL.to_csv(**BARE),
    "no diagonal": FULL.where(ROW != COLUMN).to_csv(**BARE),
    "dashes": FULL.where(ROW > COLUMN).to_csv(na_rep="-"),
    "lower": FULL.where(ROW >= COLUMN).to_csv(**BARE),
    "strictly lower": FULL.where(ROW > COLUMN).to_csv(**BARE),
    "strictly upper": FULL.where(ROW < COLUMN).to_csv(**BARE),
    "labelled, strictly lower": FULL.where(ROW > COLUMN).iloc[1:, :-1].to_csv(),
    "zeros below": ragged(np.triu(APART)),
    "ragged lower": ragged(row[:k] for k, row in enumerate(APART)),
    "ragged upper": ragged(row[k:] for k, row in enumerate(APART)),
    "ragged, strictly upper": ragged(row[k + 1 :] for k, row in enumerate(APART)),
}


@pytest.mark.parametrize("form", MATRICES)
def test_every_form_of_a_matrix_gives_its_ratings_and_its_facet(tmp_path, form):
    settings = 'file = "ann.txt"\nmatrix = "dissimilarity"\n[facets.m]\nmatrix = "ann.txt"'
    study = load_study(folder(tmp_path, {"ann.txt": MATRICES[form]}, settings))
    frame = study.judgments
    assert len({*map(frozenset, zip(frame.item1, frame.item2, strict=True))}) == len(frame) == 10
    assert frame.dissimilarity.tolist() == [FULL.loc[a, b] for a, b in frame.to_numpy()[:, :2]]
    assert set(frame.subject) == {"ann"}
    np.testing.assert_array_equal(study.facets[0].distance.values, APART)


def test_each_file_is_a_subject_and_an_asymmetric_matrix_gives_both_ratings(tmp_path):
    lopsided = 10 - FULL
    lopsided.loc["b", "a"] = 2
    files = {"ann/m.csv": lopsided.to_csv(), "bo/m.csv": (10 - FULL).to_csv(**BARE)}
    frame = load_study(folder(tmp_path, files, 'file = "*/m.csv"\nmatrix = "similarity"')).judgments
    assert frame.subject.value_counts().to_dict() == {"ann/m.csv": 20, "bo/m.csv": 10}
    ann = frame.head(20).set_index(["item1", "item2"]).dissimilarity
    assert (ann["a", "b"], ann["b", "a"]) == (-8.5, -2)


def test_matrices_with_no_items_and_from_python(tmp_path):
    numbered = pd.DataFrame(APART, range(11, 16), range(11, 16))
    expected = APART[ROW < COLUMN].tolist()
    for text, first in [(MATRICES["no diagonal"], "1"), (numbered.to_csv(), "11")]:
        folder(tmp_path, {"judgments.csv": text}, 'matrix = "dissimilarity"', items=None)
        frame = load_study(tmp_path).judgments
        assert frame.item1[0] == first and frame.dissimilarity.tolist() == expected
    for items, matrix in [(ITEMS, APART), (ITEMS, FULL), (None, numbered)]:
        frame = Study(items, matrix, layout={"matrix": "dissimilarity"}).judgments
        assert frame.dissimilarity.tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ((10 - FULL).to_csv(), 'themselves 10 on average .its diagonal.*say "similarity"'),
        (FULL.iloc[:4, :4].to_csv(**BARE), "4 rows of up to 4 values, for 5 items"),
        (FULL.where(ROW >= COLUMN).iloc[:4, :4].to_csv(**BARE), "4 rows of up to 4 values, for 5"),
        (FULL.to_csv().replace("c", "C"), "labels that are no item's id: 'C'. Did you mean 'c'"),
        (FULL.to_csv().replace("c", "b"), "the label 'b' twice"),
        (FULL.to_csv().replace("3.5", "far"), "row 2: a cell is 'far', which is not a number"),
    ],
)
def test_mistakes_in_a_matrix(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        judgments(tmp_path, text, 'matrix = "dissimilarity"')


def test_items_rated_least_like_themselves_are_a_doubt(tmp_path):
    with pytest.warns(StudyWarning, match='say "dissimilarity" in place of "similarity"'):
        assert len(judgments(tmp_path, "item1,item2,similarity\na,a,0\na,b,4\nb,c,5")) == 2
