"""The panel on a study folder: what it shows, and what it writes."""

import base64
import io
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import nbformat
import numpy as np
import pandas as pd
import pytest
from media import write_sound
from nbclient import NotebookClient
from PIL import Image
from scipy.io import wavfile

from simadapt.analysis.similarity import Similarity
from simadapt.cli import main
from simadapt.collecting import answer_files as answer_file
from simadapt.collecting import study_folder
from simadapt.files import course_folder
from simadapt.studies.built_in.shapes import load_shapes
from simadapt.studies.loading import load_study, load_unanswered
from simadapt.widgets import FolderInterview, Panel, StudyPanel

IDS = [f"{k:03}" for k in range(20)]


@pytest.fixture
def pictures(tmp_path):
    """Nothing but pictures: item k is a square of grey level 10 k."""
    for item in IDS:
        Image.new("L", (8, 8), 10 * int(item)).save(tmp_path / f"{item}.png")
    return tmp_path


@pytest.fixture
def folder(pictures):
    level, size = 10 * np.arange(20), np.random.default_rng(0).uniform(size=20)
    items = {"id": IDS, "level": level, "size": size, "picture": [f"{i}.png" for i in IDS]}
    pd.DataFrame(items).to_csv(pictures / "items.csv", index=False)
    return pictures


def start(folder, name, **options):
    desk = StudyPanel(folder, **options)
    desk.subject.value = name
    desk.start_button.click()
    assert desk.panel, desk.message.value
    return desk.panel


def press(panel, times):
    for k in range(times):
        panel.answer_buttons[k % len(panel.answer_buttons)].click()


def stored(folder, name):
    return pd.read_csv(folder / "answers" / f"{name}.csv", dtype=str, keep_default_na=False)


def embedded(card):
    return base64.b64decode(re.search(r'base64,([^"]+)', card.value)[1])


def test_a_folder_of_pictures_is_shown_and_each_answer_is_on_disk_at_once(pictures):
    panel, said = start(pictures, "Ann", feedback=True), []
    assert not (pictures / "answers").exists()
    for position in (2, 0, 1):
        levels = [Image.open(io.BytesIO(embedded(c))).getpixel((0, 0))[0] for c in panel.cards]
        shown = [f"{level // 10:03}" for level in levels]
        panel.answer_buttons[position].click()
        said.append([*shown, shown[position], "Ann"])
        assert stored(pictures, "Ann").to_numpy().tolist() == said
    assert list(stored(pictures, "Ann")) == ["item1", "item2", "item3", "odd", "subject"]
    assert len(load_study(pictures).judgments) == 3


def test_sounds_are_converted_and_a_broken_one_is_refused_before_anyone_sits_down(tmp_path):
    for k, suffix in enumerate(["aiff", "flac", "wav"], start=1):
        write_sound(tmp_path / f"{k}.{suffix}", np.full(100, k / 4), 8000)
    panel = start(tmp_path, "Ann")
    for card, item in zip(panel.cards, panel.interview.question, strict=True):
        assert "data:audio/wav" in card.value
        assert wavfile.read(io.BytesIO(embedded(card)))[1].tolist() == [2**13 * int(item)] * 100
    (tmp_path / "4.mp3").write_text("not a sound", "utf-8")
    with pytest.raises(ValueError, match=r"4\.mp3 cannot be read"):
        StudyPanel(tmp_path)


@pytest.mark.parametrize("rule", ["random", "information gain"])
def test_a_new_panel_carries_on_where_the_last_one_stopped(folder, rule):
    first = start(folder, "Ann", rule=rule, feedback=True)
    press(first, 7)
    second = start(folder, " ann ", rule=rule, feedback=True)
    assert second.interview.question == first.interview.question
    assert np.allclose(second.interview.weights, first.interview.weights)
    last = stored(folder, "Ann").iloc[-1].tolist()
    second.undo_button.click()
    assert second.interview.question == last[:3] and len(stored(folder, "Ann")) == 6
    press(second, 1)
    assert [path.name for path in folder.glob("answers/*.csv")] == ["Ann.csv"]
    assert set(load_study(folder).judgments.subject) == {"Ann"}


def test_another_seed_keeps_the_answers_and_repeats_no_question(folder):
    press(start(folder, "Ann"), 5)
    press(start(folder, "Ann", seed=1), 30)
    assert len({frozenset(row[:3]) for row in stored(folder, "Ann").to_numpy()}) == 35


def test_a_skipped_question_does_not_greet_the_subject_on_return(folder):
    first = start(folder, "Ann")
    first.skip_button.click()
    press(first, 1)
    assert start(folder, "Ann").interview.question == first.interview.question


def test_undoing_every_answer_leaves_a_folder_that_loads(folder):
    panel = start(folder, "Ann")
    press(panel, 1)
    panel.undo_button.click()
    assert len(load_unanswered(folder).judgments) == 0


def test_two_people_share_every_fifth_question_in_orders_of_their_own(folder):
    panels = [start(folder, name, questions=30) for name in ("Ann", "Bo")]
    for _ in range(32):
        for panel in panels:
            press(panel, 1)
    assert load_study(folder).judgments.subject.value_counts().to_dict() == {"Ann": 30, "Bo": 30}
    ann, bo = (stored(folder, name).to_numpy()[:, :3] for name in ("Ann", "Bo"))
    same = [k for k in range(30) if set(ann[k]) == set(bo[k])]
    assert same == [4, 9, 14, 19, 24, 29] and (ann[same] != bo[same]).any()
    assert panels[0].answer_buttons[0].disabled and "30 of 30" in panels[0].status.value


def test_a_question_that_another_kernel_has_answered_is_not_answered_again(folder):
    panel, elsewhere = start(folder, "Ann"), FolderInterview(folder, "ANN")
    press(panel, 3)
    with pytest.raises(ValueError, match="already answered"):
        elsewhere.answer(elsewhere.options[0])
    assert elsewhere.answered == 3 and elsewhere.question == panel.interview.question
    elsewhere.answer(elsewhere.options[0])
    before = stored(folder, "Ann")
    panel.undo_button.click()  # its own last answer, not the other's
    assert stored(folder, "Ann").equals(before.drop(2).reset_index(drop=True))
    assert panel.interview.answered == 3


WRITER = """import sys
from pathlib import Path
from simadapt.collecting.answer_files import Answer, AnswerFile
import pandas as pd
ids = pd.Index([*"abc", *map(str, range(60))])
file = AnswerFile(Path(sys.argv[1]), "Ann", ids, anchored=False)
print(flush=True), input()
for k in range(60):
    file.add(Answer((sys.argv[2], str(k), "c"), 0))
"""


@pytest.mark.slow
def test_two_processes_that_write_at_once_lose_nothing(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, n], **pipes) for n in "ab"]
    for writer in writers:
        writer.stdout.readline()  # both are ready before either starts
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda writer: writer.communicate(b"\n"), writers))
    assert stored(tmp_path, "Ann").odd.value_counts().to_dict() == {"a": 60, "b": 60}


def test_an_answer_that_cannot_be_written_is_not_counted(folder, monkeypatch):
    def disk_full(*_):
        raise OSError(28, "No space left on device")

    panel = start(folder, "Ann")
    press(panel, 2)
    question = panel.interview.question
    monkeypatch.setattr(answer_file, "write_atomically", disk_full)
    for button in (panel.answer_buttons[0], panel.undo_button):
        button.click()
        assert "No space left" in panel.message.value and panel.interview.question == question
        assert panel.interview.answered == len(stored(folder, "Ann")) == 2


def test_every_name_has_a_file_of_its_own_inside_the_folder(folder):
    names = ["a/b", "a%2Fb", "a b", "a/../../b", "Con", "NA", "007", "Zoë, <b>", "अनु"]
    for name in names:
        press(start(folder, name), 1)
        assert start(folder, name).interview.answered == 1
    files = list(folder.rglob("answers/**/*.csv"))
    assert {path.parent.name for path in files} == {"answers"} and len(files) == len(names)
    assert "%43on.csv" in {path.name for path in files}
    assert set(load_study(folder).judgments.subject) == set(names)


@pytest.mark.parametrize("name", ["", "  ", "..", "=1+1", "x" * 41])
def test_a_bad_name_is_refused(folder, name):
    desk = StudyPanel(folder)
    desk.subject.value = name
    desk.start_button.click()
    assert desk.panel is None and "Give a name" in desk.message.value


def test_bad_settings_are_refused_before_anyone_sits_down(folder):
    for options in ({"rule": "clever"}, {"questions": 0}, {"seed": -1}):
        with pytest.raises(ValueError, match=f"{min(options)} must be"):
            StudyPanel(folder, **options)
    (few := folder / "few").mkdir()
    for item in IDS[:2]:
        shutil.copy(folder / f"{item}.png", few)
    with pytest.raises(ValueError, match="items|pictures"):
        StudyPanel(few)


def test_a_file_edited_in_a_spreadsheet_keeps_its_notes_and_a_strangers_is_left_alone(folder):
    press(start(folder, "Ann"), 2)
    edited = stored(folder, "Ann").assign(note=["tired", ""])
    edited.to_csv(folder / "answers/Ann.csv", sep=";", index=False, encoding="utf-8-sig")
    press(start(folder, "Ann"), 1)
    assert stored(folder, "Ann").note.tolist() == ["tired", "", ""]
    (folder / "answers/Ann.csv").rename(folder / "answers/Bo.csv")
    with pytest.raises(ValueError, match="not a file of Bo's answers"):
        FolderInterview(folder, "Bo")


def test_the_weights_are_the_commands(folder, capsys):
    panel = start(folder, "Ann", feedback=True)
    for _ in range(15):
        a, b, c = panel.interview.question
        remaining = panel.interview.study.distances([b, a, a], [c, c, b]) @ [2, 1]
        panel.answer_buttons[remaining.argmin()].click()
    assert main(["fit", str(folder)]) == 0
    fitted = pd.read_csv(io.StringIO(capsys.readouterr().out), index_col="facet").weight
    assert np.allclose(fitted, panel.interview.weights[fitted.index], atol=1e-3)
    assert fitted.min() > 0.1


def test_a_study_of_anchored_questions_gets_anchored_questions(folder):
    (folder / "judgments.csv").write_text(
        "anchor,closer,farther,subject\n000,001,009,Bo\n", "utf-8"
    )
    panel, said = start(folder, "Ann", rule="information gain", feedback=True), []
    for position in (0, 1, 1, 0, 1, 0):
        anchor, *options = panel.interview.question
        panel.answer_buttons[position].click()
        said.append([anchor, options[position], options[1 - position], str(position), "Ann"])
    assert stored(folder, "Ann").to_numpy().tolist() == said
    assert len(load_study(folder).judgments) == 7
    again = FolderInterview(folder, "Ann")
    again.undo()
    assert again.question == [anchor, *options]
    (folder / "judgments.csv").unlink()
    assert np.allclose(Similarity.fit(load_study(folder)).weights, again.weights)


def test_answers_join_the_examples_own(tmp_path):
    example = shutil.copytree(course_folder() / "data/example", tmp_path / "example")
    before = len(load_study(example).judgments)
    press(start(example, "Ann", feedback=True), 2)
    assert len(load_study(example).judgments) == before + 2


def test_a_studys_folder_takes_its_pictures_along(pictures, tmp_path_factory):
    copy = load_unanswered(study_folder(load_unanswered(pictures), tmp_path_factory.mktemp("copy")))
    assert copy.media.picture["007"].read_bytes() == (pictures / "007.png").read_bytes()


def test_a_built_in_study_gets_a_folder_that_draws_its_items_and_carries_on(tmp_path):
    shapes = load_shapes()

    def run_the_cell():
        return Panel(FolderInterview(study_folder(shapes, tmp_path / "mine"), "me"))

    press(first := run_the_cell(), 19)
    again = run_the_cell()
    assert again.interview.answered == len(load_study(tmp_path / "mine").judgments) == 19
    assert again.interview.question == first.interview.question
    picture = Image.open(again.interview.study.media.picture["solid green square 4"])
    assert picture.getpixel((120, 98)) == (0x00, 0x9E, 0x73) and "<img" in again.cards[0].value


@pytest.mark.filterwarnings("ignore:Faulty rows")
def test_a_subject_carries_on_after_an_item_is_withdrawn(folder):
    press(start(folder, "Ann"), 10)
    before, gone = stored(folder, "Ann"), stored(folder, "Ann").item1.iloc[-1]
    items = pd.read_csv(folder / "items.csv", dtype=str)
    items[items.id != gone].to_csv(folder / "items.csv", index=False)
    with pytest.raises(ValueError, match='invalid = "skip"'):
        StudyPanel(folder)
    (folder / "facets.toml").write_text('[judgments]\ninvalid = "skip"\n', "utf-8")
    panel, kept = start(folder, "Ann", feedback=True), (before != gone).all(axis=1)
    assert panel.interview.answered == kept.sum()
    press(panel, 1)
    assert len(load_study(folder).judgments) == kept.sum() + 1
    for _ in range(kept.sum() + 1):
        panel.undo_button.click()
    assert stored(folder, "Ann").equals(before[~kept].reset_index(drop=True))


def test_ids_that_look_like_formulas_are_written_as_text_and_read_back(tmp_path):
    (tmp_path / "items.csv").write_text("id,x\n=1+1,1\n-3,2\n@a,4\n+b,8\n", "utf-8")
    press(start(tmp_path, "Ann"), 2)
    assert stored(tmp_path, "Ann").iloc[:, :4].stack().str.startswith("'").all()
    again = FolderInterview(tmp_path, "Ann")
    again.undo()
    assert again.answered == len(load_study(tmp_path).judgments) == 1
    saved = study_folder(again.study, tmp_path / "saved")
    assert pd.read_csv(saved / "items.csv").id.str.startswith("'").all()
    assert load_unanswered(saved).items.index.tolist() == ["=1+1", "-3", "@a", "+b"]


def test_the_panel_does_not_start_where_its_answers_would_not_be_read(folder):
    row = "item1,item2,item3,odd,subject\n000,001,002,000,old\n"
    (folder / "answers").mkdir()
    for name in ("judgments.csv", "answers/old.csv"):
        (folder / name).write_text(row, "utf-8")
    with pytest.raises(ValueError, match="would not count.*Move out of answers/"):
        StudyPanel(folder)
    (folder / "answers/old.csv").write_text(
        "item1,item2,item3,odd,subject,trial,seconds,catch\n003,004,005,005,web,1,2.5,\n", "utf-8"
    )
    press(start(folder, "Ann"), 1)
    assert set(load_study(folder).judgments.subject) == {"old", "web", "Ann"}


@pytest.mark.parametrize(
    "judgments",
    [
        "item1,item2,similarity\n000,001,3\n000,002,5\n",
        "anchor,option1,option2,option3,choice1\n000,001,002,003,002\n",
    ],
)
def test_a_folder_of_ratings_or_rankings_is_sent_to_the_survey(folder, judgments):
    (folder / "judgments.csv").write_text(judgments, "utf-8")
    with pytest.raises(ValueError, match="simadapt survey"):
        StudyPanel(folder)


def test_only_enter_or_start_begins_a_session(folder):
    desk = StudyPanel(folder)
    assert str(folder / "answers") in desk.place.value
    desk.subject.value = "An"  # the box has lost the focus
    assert desk.panel is None
    desk.subject._handle_custom_msg({"event": "submit"}, [])  # in a browser's order
    desk.subject.value = "Ann"
    assert desk.panel.interview.file.subject == "Ann"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("count", "answers", "plan"),
    [
        (3, 1, "'generated flowers' and the task 'odd'. Its weights are assumed"),
        (20, 60, "'mine' and the task 'odd'. Its weights are fitted to 60 pilot judgments"),
    ],
)
def test_notebook_19_plans_and_reports_on_a_bare_folder(
    count, answers, plan, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "mine").mkdir()
    for k, colour in enumerate(np.random.default_rng(0).integers(256, size=(count, 3))):
        picture = Image.new("RGB", (64, 64), tuple(colour))
        picture.paste("white", (0, 0, 3 * k + 2, 30))
        picture.save(folder / f"{k:02}.png")
    interview = FolderInterview(folder, "Ann", questions=answers)
    while shown := sorted(interview.question):
        low, middle, high = map(int, shown)
        interview.answer(shown[0 if middle - low > high - middle else 2])
    notebook = nbformat.read(course_folder() / "notebooks/19_running_a_study.ipynb", 4)
    ids = [cell.id for cell in notebook.cells]
    del notebook.cells[ids.index("results") :]
    del notebook.cells[ids.index("survey") : ids.index("yours")]  # these ignore the dataset
    notebook.cells[1].source += '\ndataset, simulations, tolerance = "mine", 2, 20'
    NotebookClient(notebook).execute()
    assert plan in nbformat.writes(notebook) and (tmp_path / "mine_report/report.html").is_file()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
def test_notebook_19_plans_for_a_pilots_ratings_until_it_has_a_size(folder, capsys):
    rng = np.random.default_rng(0)
    first, second = np.triu_indices(20, 1)
    unlike = (second - first) / 4 + rng.normal(size=190)
    pilot = {"item1": np.take(IDS, first), "item2": np.take(IDS, second), "dissimilarity": unlike}
    pd.DataFrame(pilot).to_csv(folder / "judgments.csv", index=False)
    cells = nbformat.read(course_folder() / "notebooks/19_running_a_study.ipynb", 4).cells
    cells[1].source += f"\ndataset, simulations, tolerance = {str(folder)!r}, 2, 0.1"
    values = {}
    for cell in cells[: [cell.id for cell in cells].index("search") + 1]:
        if cell.cell_type == "code":
            exec(cell.source, values)
    assert "the task 'rating'. Its weights are fitted to 190" in capsys.readouterr().out
    assert values["recommended"][60] > values["designs"].query("answers_each == 60").subjects.max()
