"""The files of experiment tools, studies with no features, and the panel's files."""

import csv
import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from simadapt import Similarity, Study, load_study
from simadapt.files import course_folder
from simadapt.reading.layouts import ITEMS, VOTES
from simadapt.reading.media import media_in
from simadapt.studies import StudyWarning, read_labelled
from simadapt.studies.loading import load_unanswered

pytestmark = pytest.mark.filterwarnings("error::simadapt.studies.StudyWarning")

PLANTED = np.array([0.0, 2.0, 1.0])
RNG = np.random.default_rng(0)
FEATURES = pd.DataFrame(RNG.random((20, 3)).round(2), columns=["width", "shine", "mass"])
SHOWN = RNG.random((900, 20)).argsort(axis=1)[:, :3]
GAPS = np.abs(FEATURES.to_numpy()[:, None] - FEATURES.to_numpy())
APART = 2 * GAPS / GAPS.mean(axis=(0, 1)) @ PLANTED
A, B, C = SHOWN.T
SIDE = (RNG.logistic(size=900) < APART[A, B] - APART[A, C]).astype(int)
REMAINING = np.column_stack([APART[B, C], APART[A, C], APART[A, B]])
ODD = RNG.multinomial(1, softmax(-REMAINING, axis=1)).argmax(axis=1)
WINNER, LOSER = np.where(SIDE, C, B), np.where(SIDE, B, C)
WHO = np.repeat(["01", "02", "03"], 300)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        text = content if isinstance(content, str) else content.to_csv(index=False)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def table(**columns):
    return pd.DataFrame(columns)


def pictures(numbers):
    return [f"stimuli/{k}.jpg" for k in numbers]


def jspsych():
    choices = [json.dumps(pictures(pair)) for pair in SHOWN[:, 1:]]
    trials = table(task="ask", stimulus=pictures(A), choices=choices, response=SIDE, who=WHO)
    crosses = table(task="rest", stimulus="+", choices="", response="null", who=WHO)
    return {"trials.csv": pd.concat([crosses, trials]).sort_index(kind="stable")}


def psychopy():
    trials = table(s1=A, s2=B, s3=C, key=ODD + 1.0, participant=WHO)
    return {f"data/{who}.csv": own for who, own in trials.groupby(WHO)}


def headerless():
    last = [np.roll(row, 2 - odd) for row, odd in zip(SHOWN, ODD, strict=True)]
    return {"train.txt": "".join(f"{a} {b} {c}\n" for a, b, c in last)}


SALMON = table(head=A, left=B, right=C, winner=WINNER, loser=LOSER, puid=WHO, score=0.5)
EXPORTS = {
    "Salmon": ({"judgments.csv": SALMON}, ""),
    "NEXT": (
        {"judgements.csv": table(Center=A, Left=B, Right=C, Answer=WINNER, worker_id=WHO)},
        "",
    ),
    "jsPsych": (
        jspsych(),
        'file = "trials.csv"\nanchor = "stimulus"\noptions = "choices"\nanswer = "response"\n'
        'first_position = 0\nsubject = "who"\nkeep = { task = "ask" }',
    ),
    "PsychoPy": (
        psychopy(),
        'file = "data/*.csv"\noptions = ["s1", "s2", "s3"]\nanswer = "key"\n'
        'first_position = 1\nsubject = "participant"',
    ),
    "positions under a known header": (
        {"judgments.csv": table(item1=A, item2=B, item3=C, odd=ODD + 1, subject=WHO)},
        "first_position = 1",
    ),
    "no header": (
        headerless(),
        'file = "train.txt"\ncolumns = ["a", "b", "c"]\noptions = ["a", "b", "c"]\nanswer = "c"',
    ),
    "votes": (
        {"judgments.csv": table(ref=A, x=B, y=C, for_x=1 - SIDE, for_y=SIDE)},
        'anchor = "ref"\noptions = ["x", "y"]\nvotes = ["for_x", "for_y"]',
    ),
}


def export(folder, files, settings=""):
    items = FEATURES.to_csv(index_label="id")
    return write(folder, {"items.csv": items, "facets.toml": f"[judgments]\n{settings}"} | files)


@pytest.mark.parametrize("tool", EXPORTS)
def test_every_export_gives_its_answers_and_the_planted_weights(tmp_path, tool):
    study = load_study(export(tmp_path, *EXPORTS[tool]))
    np.testing.assert_allclose(Similarity.fit(study).weights, PLANTED, atol=0.2)
    given = study.judgments
    if "anchor" in given:
        columns = ["anchor", "closer", "farther", "position"]
        np.testing.assert_array_equal(given[columns].astype(int).T, [A, WINNER, LOSER, SIDE])
    elif tool != "no header":
        np.testing.assert_array_equal(given[ITEMS].astype(int), SHOWN)
        np.testing.assert_array_equal(given[VOTES].to_numpy().argmax(axis=1), ODD)
    if tool not in ("no header", "votes"):
        assert given.subject.tolist() == WHO.tolist()


def recipe(heading):
    """The first block of code under a heading of the manual."""
    page = (course_folder() / "docs/own-data.md").read_text("utf-8")
    block = re.search(rf"### {heading}\n.*?```\w+\n(.*?)```", page, re.DOTALL)[1]
    return block.removeprefix("[judgments]\n")


def comparisons(study):
    return study.judgments[["anchor", "closer", "farther"]].astype(int).to_numpy().T


def psychopy_file(entries):
    """As `saveAsWideText` writes: only the columns reached, and no quotation mark doubled."""
    names = list(dict.fromkeys(name for entry in entries for name in entry))
    rows = [names, *([str(entry.get(name, "")) for name in names] for entry in entries)]
    cells = ([f'"{cell}",' if "," in cell else f"{cell}," for cell in row] for row in rows)
    return "\ufeff" + "".join("".join(row) + "\n" for row in cells)


@pytest.mark.parametrize("listed", [False, True])
def test_the_manuals_recipe_for_psychopy(tmp_path, listed):
    intro = {"intro.started": 0.02, "participant": "01"}
    keys = [["fj"[side]] if listed else "fj"[side] for side in SIDE] + [None]
    trials = [
        {"top": a, "left": b, "right": c, "trials.thisRepN": 0, "key_resp.keys": key}
        | {"prompt": 'Press "f", or "j"', "participant": "01"}
        for (a, b, c), key in zip([*SHOWN, SHOWN[0]], keys, strict=True)
    ]
    files = {"data/1.csv": psychopy_file([intro, *trials]), "data/2.csv": psychopy_file([intro])}
    study = load_study(export(tmp_path, files, recipe("PsychoPy")))
    np.testing.assert_array_equal(comparisons(study), [A, WINNER, LOSER])
    notes = " ".join(study.notes)
    assert "902 rows read, 900 kept, 2 skipped (1 left out by keep, 1 tied)" in notes
    assert "data/2.csv is not read" in notes


def test_the_manuals_recipes_for_things_vice_and_forms(tmp_path):
    def odd_ones(files, settings):
        given = load_study(export(tmp_path, files, settings)).judgments
        return given[ITEMS].astype(int).to_numpy()[given[VOTES].to_numpy() > 0]

    expected = SHOWN[range(900), ODD]
    things = table(image1=A, image2=B, image3=C, choice=ODD + 1, RT=900, subject_id=WHO)
    found = odd_ones({"judgments.csv": things.to_csv(sep="\t", index=False)}, recipe("THINGS"))
    np.testing.assert_array_equal(found, expected)
    last = np.loadtxt(headerless()["train.txt"].splitlines())
    np.save(tmp_path / "train_90.npy", last.astype(int))
    np.savetxt(tmp_path / "train_90.txt", last)  # which spells 3 as 3.000000000000000000e+00
    for suffix in (".npy", ".txt"):
        found = odd_ones({}, recipe("SPoSE and VICE").replace(".npy", suffix))
        np.testing.assert_array_equal(found, expected)
    exec(recipe("Forms"), form := {})
    assert Study(None, form["long"]).judgments[VOTES].sum().tolist() == [1, 0, 3]
    with pytest.raises(ValueError, match='a column for each question.*"Forms"'):
        Study(None, form["wide"])


def test_the_manuals_recipe_for_jspsych(tmp_path):
    """jsPsych quotes every cell, writes lists as JSON, and starts with the preloading trial."""
    choices = [json.dumps(pictures(pair)) for pair in SHOWN[:, 1:]]
    trials = table(stimulus=pictures(A), choices=choices, response=SIDE)
    rows = pd.concat(
        [table(trial_type=["preload"]), trials.assign(trial_type="image-button-response")]
    )
    for written in (rows, rows.drop(columns="choices")):
        files = {"data/ann.csv": written.to_csv(index=False, quoting=csv.QUOTE_ALL)}
        export(tmp_path, files, recipe("jsPsych"))
        if "choices" in written:
            np.testing.assert_array_equal(comparisons(load_study(tmp_path)), [A, WINNER, LOSER])
    with pytest.raises(ValueError, match="no column 'choices'"):
        load_study(tmp_path)


def test_names_come_before_a_tools_own_numbers(tmp_path):
    names = {"head": A, "left": B, "right": C, "winner": WINNER}
    numbers = table(**{key: (ids + 7) % 20 for key, ids in names.items()}, puid=WHO)
    salmon = numbers.assign(**{f"{key}_filename": pictures(ids) for key, ids in names.items()})
    own = table(target_center=A, target_left=B, target_right=C, target_winner=WINNER)
    both = numbers[["head", "winner"]].assign(
        Center=A, Left=B, Right=C, Answer=WINNER, worker_id=WHO
    )
    for given in (salmon, own.assign(participant_uid=WHO), both):
        study = load_study(export(tmp_path, {"judgments.csv": given}))
        np.testing.assert_array_equal(comparisons(study), [A, WINNER, LOSER])
        assert study.judgments.subject.tolist() == WHO.tolist()
    unknown = SALMON.assign(**{f"{key}_filename": "cat.png" for key in names})
    with pytest.raises(ValueError, match="head_filename is 'cat.png', an unknown id"):
        load_study(export(tmp_path, {"judgments.csv": unknown}))


def test_codes_ties_catch_trials_and_the_commonest_fault():
    given = table(s=[0, 99, 0, 0, 0, 0], a=[0, 1, 1, 1, 1, 1], b=2, key=["f", "f", *"jJ=f"])
    layout = {"anchor": "s", "options": ["a", "b"], "answer": "key"}
    with pytest.raises(ValueError, match=r"""row 2: key is 'j'.*'J', '=', 'f'.*codes = { "a" = """):
        Study(FEATURES, given, layout=layout)
    layout |= {"codes": {"a": "f", "b": ["j", "J"]}, "tie": "="}
    study = Study(FEATURES, given.drop(1), layout=layout)
    assert study.judgments.closer.tolist() == [2, 2, 1]
    assert study.notes == ["judgments: 5 rows read, 3 kept, 2 skipped (1 in catch trials, 1 tied)."]
    turned = Study(FEATURES, given.drop(1), layout=layout | {"answer_is": "farther"}).judgments
    assert turned.closer.tolist() == [1, 1, 2] and turned.position.tolist() == [0, 0, 1]
    for codes, message in [({"c": "f"}, "codes has 'c'"), ({"a": 1, "b": 1}, "two options")]:
        with pytest.raises(ValueError, match=message):
            Study(FEATURES, given, layout=layout | {"codes": codes})


def test_nothing_is_left_out_without_a_word(tmp_path):
    given = SALMON.assign(phase="test", log=["x" * 200_000, *[""] * 899])
    files = {
        "data/a.csv": given[:300],
        "data/b.CSV": given[300:600].assign(phase=["Test", "test"] * 150),
    }
    files |= {"data/c.csv": given[600:].drop(columns="phase"), "data/d.csv": "", "data/e.tsv": "x"}
    files |= {f"data/{k}.txt": "An item's text." for k in range(6)}
    settings = 'file = "data/*.csv"\nkeep = { phase = "test" }\n'
    with pytest.raises(ValueError, match=r"data/c.csv is not read \(rows: 300\).*'phase'.*skip"):
        load_study(export(tmp_path, files, settings))
    with pytest.warns(StudyWarning, match="data/c.csv is not read"):
        study = load_study(export(tmp_path, files, settings + 'invalid = "skip"'))
    assert len(study.judgments) == 600 and len(study.doubts) == 1
    notes = " ".join(study.notes)
    assert "b.CSV: 300 rows read, 300 kept" in notes and "d.csv" in notes and "e.tsv" in notes
    assert "0.txt" not in notes


def test_the_same_layout_works_on_frames_and_arrays():
    lists = table(ref=A, pair=SHOWN[:, 1:].tolist(), key=SIDE + 1, good=True, block=3)
    layout = {"anchor": "ref", "options": "pair", "answer": "key", "first_position": 1}
    study = Study(FEATURES, lists, layout=layout | {"keep": {"good": True}})
    assert study.judgments.closer.tolist() == WINNER.tolist() and "block" in study.judgments
    layout = {"columns": [*ITEMS, "odd"], "first_position": 0}
    votes = Study(FEATURES, np.column_stack([SHOWN, ODD]), layout=layout).judgments[VOTES]
    np.testing.assert_array_equal(votes.to_numpy().argmax(axis=1), ODD)


def test_a_row_of_two_vote_counts_is_two_comparisons():
    layout = {"anchor": "s", "options": ["a", "b"], "votes": ["m", "n"]}
    study = Study(FEATURES, table(s=[0], a=1, b=2, m=3, n=4), layout=layout)
    assert study.judgments.to_numpy().tolist() == [[0, 1, 2, 3, 0], [0, 2, 1, 4, 1]]


def test_faulty_rows_are_counted_and_may_be_skipped(tmp_path):
    spoilt = SALMON.astype(str).assign(weight="70")  # a person's weight is not a row's
    spoilt.loc[3, "left"], spoilt.loc[5, "winner"], spoilt.loc[7, "puid"] = "zz", "zz", ""
    files = {"judgments.csv": spoilt.to_csv(index=False) + "4,5\n"}
    with pytest.raises(ValueError, match='Faulty rows: 4 of 901.*invalid = "skip"'):
        load_study(export(tmp_path, files))
    study = load_study(export(tmp_path, files, 'invalid = "skip"'))
    assert study.judgments.closer.astype(int).tolist() == np.delete(WINNER, [3, 5, 7]).tolist()
    assert study.judgments.weight.eq(1).all() and study.source_rows[3] == 6
    notes = " ".join(study.notes)
    assert all(f"row {row}:" in notes for row in (5, 7, 9, 902)) and "4 of 901" in notes


def test_skipping_many_rows_is_a_doubt_and_all_an_error(tmp_path):
    files, settings = EXPORTS["jsPsych"]
    settings = settings.replace('keep = { task = "ask" }', 'invalid = "skip"')
    with pytest.warns(StudyWarning, match="900 of 1,800"):
        assert len(load_study(export(tmp_path, files, settings)).judgments) == 900
    with pytest.raises(ValueError, match="1,800 of 1,800"):
        load_study(export(tmp_path, files, settings.replace("position = 0", "position = 5")))


@pytest.mark.parametrize(
    ("judgments", "settings", "message"),
    [
        ("a,b,c\n1,2,3", "", r"(?s)header 'a,b,c'.*\n\[judgments\]\n"),
        ("item1,item2,item3,odd\n7,8,9,3\n9,8,7,1", "", "put first_position = 1"),
        ("item1,item2,item3,odd\n7,8,9,0\n9,8,7,2", "", "put first_position = 0"),
        ("item1,item2,item3,odd\n7,8,9,0", "first_position = 1", "not a position from 1 to 3"),
        ("s,o,r\n1,[2],2", 'anchor = "s"\noptions = "o"\nanswer = "r"', "not a list of 2"),
        ("card,pile\n1,x", "", "from_labels"),
        (SALMON, 'subject = "who"', "no column 'who', which"),
        (SALMON, 'keep = { PUID = "9" }', "no row has.*holds '01', '02'"),
        (SALMON, 'file = "data/*.csv"', "has no file 'data/"),
        ("a,b,c\n1,2,3", 'options = ["a", "b"]', "needs an anchor and two options"),
        (SALMON, 'invalid = "drop"', "invalid must be"),
        (SALMON, 'answers = "winner"', r"facets.toml: \[judgments\]: unknown key 'answers'"),
        ("a,b,c,d\n1,2,3,4", 'options = ["a", "b", "c", "d"]', "or three options"),
    ],
)
def test_mistakes_in_a_layout(tmp_path, judgments, settings, message):
    with pytest.raises(ValueError, match=message):
        load_study(export(tmp_path, {"judgments.csv": judgments}, settings))


def test_another_file_is_read_in_the_folders_layout_or_a_known_one(tmp_path):
    files, settings = EXPORTS["votes"]
    others = {
        "same.csv": "ref,x,y,for_x,for_y\n1,2,3,0,4",
        "own.csv": "anchor,closer,farther\n1,3,2",
    }
    export(tmp_path, files | others, settings)
    for name in others:
        judgments = load_study(tmp_path, judgments=tmp_path / name).judgments
        assert judgments.to_numpy()[:, :3].tolist() == [["1", "3", "2"]]


def test_ids_typed_as_decimals_or_files():
    items = table(id=["3", "3.0", "4", "x"], picture=["a.png", "b.png", "c.png", "d/e.png"])
    named = table(anchor=["3.0", "3"], closer=["4.0", "img\\4.jpg"], farther=["e.png", "b.png"])
    found = Study(items, named).judgments.to_numpy()[:, :3]
    assert found.tolist() == [["3.0", "4", "x"], ["3", "4", "3.0"]]
    with pytest.raises(ValueError, match="'4.5', an unknown id"):
        Study(items, named.assign(closer="4.5"))


def test_a_file_of_the_same_name_in_another_folder():
    items = table(id=list("abc"), sound=[f"flute/{name}.wav" for name in "abc"])

    def named(*folders):
        rows = [[f"{folder}{name}.wav" for name in "abc"] for folder in folders]
        return pd.DataFrame(rows, columns=["anchor", "closer", "farther"])

    assert len(Study(items, named("served/", "")).judgments) == 2
    assert len(Study(items, named("flute/", "C:\\study\\flute\\", "")).judgments) == 3
    with pytest.raises(ValueError, match="'horn/a.wav', an unknown id"):
        Study(items, named("flute/", "horn/"))
    with pytest.raises(ValueError, match="'flute/a.wav' and 'horn/a.wav' would both be"):
        Study(items[["id"]], named("flute/", "horn/"))


def test_two_spellings_of_an_item_or_a_subject(tmp_path):
    text = "anchor,closer,farther,subject\n./p/a.png,0.1,x,ann\np\\a.png,{},x,{}"
    write(tmp_path, {"judgments.csv": text.format("0.1", "bo"), "p/a.png": DOT})
    study = load_study(tmp_path)
    assert len(study.items) == 3 and study.media.picture["p/a.png"] == tmp_path / "p/a.png"
    with pytest.raises(ValueError, match="'0.1', '0.10'. Spell each item in one way"):
        load_study(write(tmp_path, {"judgments.csv": text.format("0.10", "bo")}))
    study = load_study(write(tmp_path, {"judgments.csv": text.format("0.1", "Ann")}))
    assert study.judgments.subject.nunique() == 1


def test_a_study_with_no_features(tmp_path):
    titles = table(id=range(20), title="stone")
    folder = write(tmp_path, {"judgments.csv": SALMON})
    for study in (
        Study(None, SALMON),
        Study(None, SHOWN),
        Study(titles, SALMON),
        load_study(folder),
    ):
        assert sorted(study.items.index.astype(int)) == list(range(20))
        assert study.facets == () and study.media.empty and study.trials().X.shape == (900, 1, 0)
        with pytest.raises(ValueError, match="no facets.*Embedding"):
            Similarity.fit(study)


DOT = "P2 1 1 255 0\n"  # a picture of one pixel; Pillow goes by contents, not by names
ANSWER = "item1,item2,item3,odd,subject\na,b,c,c,ann\n"


def test_a_folder_of_pictures_before_and_after_its_first_answer(tmp_path):
    write(tmp_path, dict.fromkeys(["a.png", "a.wav", "b.JPG", "c.png", "d.png", ".e.png"], DOT))
    study = load_unanswered(tmp_path)
    assert study.items.index.tolist() == list("abcd") and list(study.judgments) == ITEMS + VOTES
    assert study.media.loc["a"].tolist() == [tmp_path / "a.png", tmp_path / "a.wav"]
    assert study.media.sound["b"] is None and not len(study.judgments) and not study.facets
    with pytest.raises(ValueError, match="no judgments.csv"):
        load_study(tmp_path)
    write(tmp_path, {"answers/ann.csv": ANSWER, "answers/bo.csv": "item1,item2,item3,odd\n"})
    for load in (load_unanswered, load_study):
        pd.testing.assert_frame_equal(load(tmp_path).media, study.media)


def test_a_cameras_original_and_a_reports_figures_are_no_items(tmp_path):
    write(tmp_path, dict.fromkeys(["a.heic", "a.jpg", "b.heic", "map.png"], ""))
    write(tmp_path, {".simadapt-report.json": '{"map.png": "checksum"}'})
    assert media_in(tmp_path).picture.to_dict() == {"a": "a.jpg", "b": "b.heic"}


def test_a_withdrawn_picture_is_no_item(tmp_path):
    answers = ANSWER + "a,b,d,d,ann\n" * 20
    write(tmp_path, dict.fromkeys(["a.png", "b.png", "d.png"], DOT) | {"answers/ann.csv": answers})
    for load in (load_unanswered, load_study):
        with pytest.raises(ValueError, match="'c', an unknown id: no item in the folder.*skip"):
            load(tmp_path)
    write(tmp_path, {"facets.toml": '[judgments]\ninvalid = "skip"'})
    for study in (load_unanswered(tmp_path), load_study(tmp_path)):
        assert study.items.index.tolist() == list("abd") and len(study.judgments) == 20


def test_a_stray_picture_does_not_replace_the_judged_items(tmp_path):
    study = load_study(write(tmp_path, {"logo.png": DOT, "judgments.csv": ANSWER}))
    assert study.items.index.tolist() == list("abc")


def test_files_in_a_subfolder_that_the_judgments_name(tmp_path):
    files = dict.fromkeys(["logo.png", *(f"pics/{name}.png" for name in "abcd")], DOT)
    judged = "anchor,closer,farther\npics/a.png,pics/b.png,pics/c.png"
    study = load_study(write(tmp_path, files | {"judgments.csv": judged}))
    assert study.media.picture.to_dict() == {name: tmp_path / name for name in list(files)[1:]}


@pytest.mark.parametrize("home", ["", "images/"])
def test_files_named_after_the_ids_need_no_column(tmp_path, home):
    files = dict.fromkeys([f"{home}{name}.png" for name in "abcx"], DOT)
    files |= {"figures/a.png": DOT, "items.csv": "id,size\na,1\nb,2\nc,4\nd,8"}
    study = load_study(write(tmp_path, files | {"judgments.csv": ANSWER}))
    assert study.media.picture.tolist() == [*(tmp_path / home / f"{n}.png" for n in "abc"), None]


def test_a_collection_has_its_subfolders_and_needs_no_judgments(tmp_path):
    names = ["a.mp3", "a.flac", "album/01 one.mp3", "album/cover.jpg", ".trash/b.mp3", "site/c.mp3"]
    write(tmp_path, dict.fromkeys([*names, "site/index.html"], ""))
    files = media_in(tmp_path, subfolders=True, kinds=["sound"])
    assert files.sound.to_dict() == {"a": "a.flac", "album/01 one": "album/01 one.mp3"}
    assert Study(files, None, folder=tmp_path).media.sound["a"] == tmp_path / "a.flac"
    with pytest.raises(ValueError, match="a.flac and a.mp3 would be one item"):
        media_in(tmp_path)


def test_a_study_without_some_items():
    study = Study(FEATURES, SALMON).without([3, 4])
    kept = ~np.isin(SHOWN, [3, 4]).any(axis=1)
    expected = Study(FEATURES.drop([3, 4]), SALMON[kept])
    np.testing.assert_allclose(study.trials().X, expected.trials().X)
    assert study.source_rows.tolist() == np.flatnonzero(kept).tolist()


def test_the_panels_files_join_the_folders_own(tmp_path):
    own = "item1,item2,item3,odd\nb,c,a,a\n"
    study = load_study(write(tmp_path, {"judgments.csv": own, "answers/ann.csv": ANSWER}))
    assert len(study.judgments) == 1 and "answers/*.csv are not read" in " ".join(study.notes)
    study = load_study(write(tmp_path, {"answers/about.txt": ""}))
    assert study.judgments.subject.tolist() == ["judgments", "ann"]
    assert study.source_rows.tolist() == ["judgments.csv:2", "answers/ann.csv:2"]
    write(tmp_path, {"answers/ann.csv": "anchor,closer,farther,subject,position\na,b,c,ann,1\n"})
    with pytest.raises(ValueError, match="judgments.csv asks for the odd one out, but answers/ann"):
        load_study(tmp_path)
    (tmp_path / "judgments.csv").unlink()
    assert load_study(tmp_path).judgments.position.tolist() == [1]


def test_media_columns(tmp_path):
    items = "id,Picture,sound\na,img/a.png,loud\nb,,soft\nc,{},loud\n"
    write(tmp_path, {"judgments.csv": ANSWER, "img/a.png": DOT, "items.csv": items.format("c.png")})
    with pytest.warns(StudyWarning, match="row 4: the picture 'c.png' is not in the folder"):
        study = load_study(tmp_path)
    assert study.media.to_dict("list") == {"picture": [tmp_path / "img/a.png", None, None]}
    assert study.facet_names == ["sound"] and study.absent_files == {"c": "c.png"}
    for outside in ("../c.png", tmp_path.parent / "c.png"):
        (tmp_path / outside).touch()
        with pytest.warns(StudyWarning, match="row 4: .* outside the study's folder"):
            study = load_study(write(tmp_path, {"items.csv": items.format(outside)}))
        assert study.media.picture.tolist() == [tmp_path / "img/a.png", None, None]


def test_a_labelled_table(tmp_path):
    text = "id;size;coat;kind\nx;1,5;fur;1\ny;2;scale;0\nz;3;fur;1\n"
    path = write(tmp_path, {"pets.csv": text}) / "pets.csv"
    features, labels = read_labelled(path, "")
    expected = {"size": [1.5, 2, 3], "coat=fur": [1, 0, 1], "coat=scale": [0, 1, 0]}
    assert features.to_dict("list") == expected and labels.tolist() == [1, 0, 1]
    features, labels = read_labelled(path, "Coat")
    assert list(features) == ["size", "kind"] and labels.tolist() == ["fur", "scale", "fur"]
    for old, message in [(";2;", "row 3: size is ''"), (";scale;", "row 3: coat is ''")]:
        path.write_text(text.replace(old, ";;"), "utf-8")
        with pytest.raises(ValueError, match=message):
            read_labelled(path)
    with pytest.raises(ValueError, match="no column 'class'"):
        read_labelled(path, "class")
