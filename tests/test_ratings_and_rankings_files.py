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
        (HEADER + "a,b,c,d,e,,d", "", "an earlier choice is empty"),
        (HEADER + "a,b,c,d,,e,d", "", r"choice1 is 'e', which is not one of .*\['b', 'c', 'd'\]"),
        (HEADER + "a,b,c,d,z,b,d", "", "option4 is 'z', an unknown id"),
        (HEADER + "a,b,c,d,b,c,d", "", "option1 is 'b', which is in the trial twice"),
        (HEADER + "a,b,c,d,,4,1", "first_position = 1", "not a position from 1 to 3"),
        (HEADER + "a,b,c,d,e,d,b", 'answer_is = "farther"', "needs two options"),
        ("item1,item2,rating\na,b,3", "", "which way does 'rating' run"),
        ("item1,item2,similarity\na,b,high", "", "similarity is 'high', which is not a number"),
        ("item1,item2,similarity\na,b,3 or 4", "", "'3 or 4', which is not a number"),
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
    "zeros on either side": FULL.where((ROW < COLUMN) ^ ((ROW + COLUMN) % 3 == 0), 0).to_csv(),
    "zeros below, rows sorted": FULL.where(ROW < COLUMN, 0).iloc[[3, 0, 4, 2, 1]].to_csv(),
    "condensed": "\n".join(map(str, APART[ROW < COLUMN])),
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
        ((10 - FULL).to_csv(), 'themselves 10 on average.*say "similarity"'),
        (FULL.iloc[:4, :4].to_csv(**BARE), "4 rows of up to 4 values, for 5 items"),
        (FULL.where(ROW >= COLUMN).iloc[:4, :4].to_csv(**BARE), "4 rows of up to 4 values, for 5"),
        (FULL.to_csv().replace("c", "C"), "the label 'C', an unknown id.*Did you mean 'c'"),
        (FULL.to_csv().replace("3.5", "-99"), "row 2, column 'c': dissimilarity is -99.*missing"),
        (FULL.where(FULL > 4, 0).to_csv(), r"like 4 of 10 pairs.*missing = { dissimilarity = \[0"),
        (FULL.to_csv().replace("c", "b"), "the label 'b' twice"),
        (
            FULL.to_csv().replace("3.5", "far"),
            "row 2: dissimilarity is 'far', which is not a number",
        ),
    ],
)
def test_mistakes_in_a_matrix(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        judgments(tmp_path, text, 'matrix = "dissimilarity"')


@pytest.mark.parametrize("settings", ["", 'invalid = "skip"'])
def test_items_rated_least_like_themselves_prove_the_scale_reversed(tmp_path, settings):
    with pytest.raises(ValueError, match='say "dissimilarity" in place of "similarity"'):
        judgments(tmp_path, "item1,item2,similarity\na,a,0\na,b,4\nb,c,5", settings)


def test_one_careless_rating_of_an_item_with_itself_is_only_a_doubt(tmp_path):
    with pytest.warns(StudyWarning, match="themselves 3 on average"):
        assert len(judgments(tmp_path, "item1,item2,similarity\na,a,3\na,b,1\nb,c,7")) == 2


def with_settings(path, text, top, settings=""):
    folder(path, {"judgments.csv": text, "facets.toml": f"{top}\n[judgments]\n{settings}"})
    return load_study(path)


def ratings(*cells):
    pairs = zip(*np.triu_indices(5, 1), cells, strict=False)
    return "item1,item2,dissimilarity\n" + "".join(f"{IDS[a]},{IDS[b]},{x}\n" for a, b, x in pairs)


@pytest.mark.parametrize("code", [99, -1, -999])
def test_a_code_among_ratings_stops_the_run_until_it_is_declared(tmp_path, code):
    text = ratings(1, code, 2, 3, 4, 7, 5)
    with pytest.raises(ValueError, match=f"row 3: dissimilarity is '{code}'.*missing = .{code}"):
        judgments(tmp_path, text)
    for top, expected in [
        (f"missing = [{code}]", [1, 2, 3, 4, 7, 5]),
        (f"missing = {{ dissimilarity = [{code}] }}", [1, 2, 3, 4, 7, 5]),
        (f"real = [{code}]", [1, code, 2, 3, 4, 7, 5]),
    ]:
        assert with_settings(tmp_path, text, top).judgments.dissimilarity.tolist() == expected


def test_blank_answers_are_counted_and_a_scales_ends_may_have_words(tmp_path):
    text = ratings("1 (identical)", "", "7 - opposite", "NA", 4, "Quite unlike (6)")
    study = with_settings(tmp_path, text, "")
    assert study.judgments.dissimilarity.tolist() == [1, 7, 4, 6]
    assert "4 kept, 2 skipped (2 not answered)" in study.notes[0]
    text = HEADER + "a,b,c,d,e,d,b\nb,e,a,c,NA,a,NA\nb,e,a,c,d,NA,NA\nb,e,a,c,d,-9,"
    study = with_settings(tmp_path, text, "missing = [-9]")
    assert study.judgments.to_numpy().tolist() == RANKED and "2 not answered" in study.notes[0]
    (tmp_path / "items.csv").unlink()
    assert load_study(tmp_path).items.index.tolist() == IDS


@pytest.mark.parametrize(
    ("matrix", "top", "kind", "expected"),
    [
        (FULL.replace(3.5, -99), "missing = [-99]", "dissimilarity", FULL.replace(3.5, np.nan)),
        (FULL.where(FULL > 4, 0), "missing = [0]", "dissimilarity", FULL.where(FULL > 4)),
        (FULL.where(FULL > 4, 0), "real = [0]", "dissimilarity", FULL.where(FULL > 4, 0)),
        ((10 - FULL).where(ROW != COLUMN, 0), "", "similarity", FULL - 10),
        (FULL.where((ROW < COLUMN) | (ROW + COLUMN == 1), 0), "", "dissimilarity", FULL),
    ],
    ids=["a code", "zeros unrated", "zeros rated", "a diagonal of zeros", "one stray cell"],
)
def test_codes_and_filler_in_a_matrix(tmp_path, matrix, top, kind, expected):
    frame = with_settings(tmp_path, matrix.to_csv(), top, f'matrix = "{kind}"').judgments
    values = expected.to_numpy()[ROW < COLUMN]
    assert frame.dissimilarity.tolist() == values[~np.isnan(values)].tolist()


def test_a_zero_opposite_a_code_is_filler_too(tmp_path):
    matrix = FULL.where(ROW < COLUMN, 0).replace(1.5, -99).iloc[[3, 0, 4, 2, 1]]
    study = with_settings(tmp_path, matrix.to_csv(), "missing = [-99]", 'matrix = "dissimilarity"')
    assert len(study.judgments) == 8 and study.judgments.dissimilarity.min() == 2.5


def test_numbers_down_the_side_a_condensed_array_and_spaces_under_a_header(tmp_path):
    expected, items = APART[ROW < COLUMN].tolist(), ITEMS.assign(id=range(1, 6))
    np.save(tmp_path / "m.npy", expected)
    pairs = zip(*np.triu_indices(5, 1), expected, strict=True)
    files = {"m.txt": ragged([k + 1, *row] for k, row in enumerate(APART))}
    files["r.txt"] = "L R Rating\n" + ragged(["", a + 1, "", b + 1, x] for a, b, x in pairs)
    for settings in (
        'file = "m.npy"\nmatrix = "dissimilarity"',
        'file = "m.txt"\nmatrix = "dissimilarity"',
        'file = "r.txt"\noptions = ["L", "R"]\ndissimilarity = "Rating"',
    ):
        frame = load_study(folder(tmp_path, files, settings, items)).judgments
        assert frame.dissimilarity.tolist() == expected and frame.item2.iloc[3] == "5"


@pytest.mark.parametrize(
    "row",
    ["item1,item2,item3,odd;a,b,c,a", "anchor,closer,farther;a,b,c", "item1,item2,similarity;a,b,1",
     "anchor,option1,option2,option3,choice1;a,b,c,d,d"],
)  # fmt: skip
def test_a_fold_column_for_every_kind_of_trial(tmp_path, row):
    header, cells = row.split(";")

    def folds(*values):
        text = f"{header},Fold\n" + "".join(f"{cells},{value}\n" for value in values)
        return judgments(tmp_path, text).get("fold")

    assert folds("1", "2.0", "1").tolist() == [1, 2, 1]
    assert folds("east", "west").tolist() == ["east", "west"] and folds(3, 3) is None
    for values, message in [((1, ""), "row 3: Fold is ''"), ((1, 0.5), "has the fold 0.5")]:
        with pytest.raises(ValueError, match=message):
            folds(*values)
