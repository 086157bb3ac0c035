import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient

from simadapt.analysis.similarity import Similarity
from simadapt.collecting import answer_files as saving
from simadapt.collecting.answer_files import save
from simadapt.collecting.interview import Interview
from simadapt.files import course_folder
from simadapt.studies.built_in.shapes import load_shapes
from simadapt.studies.constraints import ITEMS, VOTES
from simadapt.studies.loading import load_study
from simadapt.studies.study import Study
from simadapt.widgets import question_panel
from simadapt.widgets.panel import NOT_LIVE, Panel


@pytest.fixture(scope="module")
def shapes():
    return load_shapes()


@pytest.fixture
def panel(shapes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Panel(Interview(shapes))


def answer_by(panel, facet, times):
    """Click like a reader who cares about one facet only."""
    study = panel.interview.study
    for _ in range(times):
        a, b, c = panel.interview.question
        remaining = study.distances([b, a, a], [c, c, b])[:, study.facet_names.index(facet)]
        panel.answer_buttons[remaining.argmin()].click()


def shown(panel):
    widgets = [*panel.cards, *panel.sliders.values(), panel.neighbours, panel.terms, panel.status]
    return [widget.value for widget in widgets]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("facet", ["colour", "size", "form", "fill"])
def test_fifteen_answers_reveal_the_facet_that_the_reader_uses(panel, facet):
    answer_by(panel, facet, 15)
    assert panel.sliders[facet].value > 0.5
    assert panel.interview.weights.sum() == pytest.approx(4)


def test_undo_restores_all_that_is_shown(panel):
    history = []
    for _ in range(3):
        history.append(shown(panel))
        answer_by(panel, "form", 1)
    while history:
        assert shown(panel) != history[-1]
        panel.undo_button.click()
        assert shown(panel) == history.pop()
    assert panel.undo_button.disabled and panel.save_button.disabled


def test_sliders_move_the_weights_and_the_neighbours_until_reset(panel, shapes):
    answer_by(panel, "form", 5)
    before = shown(panel)
    panel.sliders["size"].value = 1
    assert panel.interview.weights.tolist() == [0, 4, 0, 0] and "adjusted" in panel.status.value
    gaps = (shapes.items["size"] - shapes.items["size"][panel.item.value]).abs()
    nearest = panel.interview.neighbours(panel.item.value).index
    assert np.allclose(gaps[nearest], gaps.drop(panel.item.value).nsmallest(5))

    panel.sliders["size"].value = 0.4  # the others were all 0, so they share the rest equally
    assert [slider.value for slider in panel.sliders.values()] == [0.2, 0.4, 0.2, 0.2]
    panel.relearn_button.click()
    assert shown(panel) == before


def test_sliders_are_sorted_but_stay_put_while_they_are_moved(panel):
    def order():
        return [row.children[0].description for row in panel.sorted_sliders.children]

    answer_by(panel, "fill", 10)
    learned = order()
    assert learned[0] == "fill" and panel.interview.weights[learned].is_monotonic_decreasing
    panel.sliders[learned[-1]].value = 0.9
    assert order() == learned


@pytest.mark.parametrize("typed", ["30%", "30", " 30 % ", "30,0"])
def test_a_typed_percentage_is_a_percentage(panel, typed):
    panel.percentages["size"].value = typed
    assert panel.interview.weights["size"] == pytest.approx(0.3 * 4)
    assert (panel.sliders["size"].value, panel.percentages["size"].value) == (0.3, "30%")
    assert "will not give them" in panel.origin.value


@pytest.mark.parametrize("typed", ["", "lots", "130%", "-5", "nan"])
def test_a_bad_percentage_changes_nothing(panel, typed):
    panel.percentages["size"].value = typed
    assert "from 0 to 100" in panel.message.value and not panel.interview.adjusted
    assert panel.percentages["size"].value == "25%"


def test_a_double_click_gives_one_answer(panel, monkeypatch):
    for now, answered in [(0, 1), (0.1, 1), (0.4, 1), (0.7, 2)]:
        monkeypatch.setattr(question_panel, "monotonic", lambda now=now: now)
        panel.answer_buttons[0]._handle_custom_msg({"event": "click"}, [])  # as a browser's does
        assert panel.interview.answered == answered


def test_every_quick_click_on_undo_counts(panel, monkeypatch):
    answer_by(panel, "form", 7)
    for click in range(6):
        monkeypatch.setattr(question_panel, "monotonic", lambda click=click: 0.3 * click)
        panel.undo_button._handle_custom_msg({"event": "click"}, [])
    assert panel.interview.answered == 1


def test_a_skipped_question_is_not_an_answer_and_does_not_return(panel):
    skipped = panel.interview.question
    panel.skip_button.click()
    assert panel.interview.answered == 0
    for _ in range(10):
        assert panel.interview.question != skipped
        answer_by(panel, "form", 1)


def test_the_weights_are_those_that_the_saved_folder_gives(panel):
    answer_by(panel, "form", 6)
    answer_by(panel, "size", 6)
    panel.save_button.click()
    fitted = Similarity.fit(load_study("my_answers")).weights
    assert np.allclose(fitted, panel.interview.weights) and (fitted > 0.3).sum() > 1


def test_the_terms_add_up_to_the_distance(panel, shapes):
    answer_by(panel, "colour", 4)
    panel.item.value, panel.other.value = a, b = shapes.items.index[[7, 90]]
    (distance,) = shapes.distances([a], [b]) @ panel.interview.weights
    assert panel.interview.explain(a, b).sum() == pytest.approx(distance)
    assert f"<b>{distance:.2f}</b>" in panel.terms.value


def test_a_small_study_runs_out_of_questions_and_its_names_stay_text():
    ids = ["<b>", "<i>", "<u>", "<s>"]
    items = pd.DataFrame({"id": ids, "<em>": [1, 2, 4, 8], "y": [3, 1, 4, 1]})
    panel = Panel(Interview(Study(items, np.array([[0, 1, 2]]))))
    html = "".join(value for value in shown(panel) if isinstance(value, str))
    assert "&lt;em&gt;" in html and not any(tag in html for tag in ["<i>", "<u>", "<s>", "<em>"])
    for _ in range(5):
        panel.answer_buttons[0].click()
    assert panel.interview.answered == 4 and panel.answer_buttons[0].disabled
    panel.undo_button.click()
    assert not panel.answer_buttons[0].disabled


def test_bad_input_is_refused(panel):
    with pytest.raises(ValueError, match="not one of the items"):
        panel.interview.answer("a teapot")
    with pytest.raises(ValueError, match="share from 0 to 1"):
        panel.interview.adjust("size", 2)
    with pytest.raises(ValueError, match="no answers"):
        save(panel.interview, "nothing")
    with pytest.raises(ValueError, match="No item has the id"):
        Panel(panel.interview, item="a teapot")


def test_a_batch_run_stores_text_in_place_of_a_dead_widget(panel):
    assert panel._repr_mimebundle_() == {"text/plain": NOT_LIVE}


@pytest.mark.parametrize("name", ["shapes", pytest.param("things", marks=pytest.mark.real_data)])
def test_saved_answers_load_again_with_the_same_facets(name, shapes, tmp_path):
    study = shapes if name == "shapes" else load_study(name)
    interview = Interview(study)
    for k in range(12):
        interview.answer(interview.question[k % 3])
    folder = save(interview, tmp_path / "answers")

    assert (folder / "judgments.csv").read_text("utf-8").startswith("item1,item2,item3,odd\n")
    again, given = load_study(folder), interview.judgments()
    assert again.judgments[ITEMS].to_numpy().tolist() == given[ITEMS].to_numpy().tolist()
    assert again.judgments[VOTES].to_numpy().argmax(axis=1).tolist() == [0, 1, 2] * 4
    assert again.facet_names == study.facet_names
    pairs = study.items.index[:-1], study.items.index[1:]
    assert np.allclose(again.distances(*pairs), study.distances(*pairs))


def test_saving_never_replaces_anything(panel, tmp_path):
    (tmp_path / "my_answers-2").write_text("a file of the reader's own", "utf-8")
    answer_by(panel, "form", 3)
    panel.save_button.click()
    earlier = contents(tmp_path)
    panel.undo_button.click()
    panel.save_button.click()
    assert earlier.items() < contents(tmp_path).items()
    assert panel.message.value.endswith("my_answers-3")
    assert [len(load_study(f).judgments) for f in ("my_answers", "my_answers-3")] == [3, 2]


@pytest.mark.parametrize("folder", ["", "..", "file/answers"])
def test_a_bad_folder_is_reported_and_the_answers_are_kept(panel, tmp_path, folder):
    (tmp_path / "file").touch()
    answer_by(panel, "form", 2)
    panel.folder.value = folder
    panel.save_button.click()
    assert "Give a name" in panel.message.value or "cannot be written" in panel.message.value
    assert panel.interview.answered == 2 and list(tmp_path.iterdir()) == [tmp_path / "file"]


def test_a_failed_save_leaves_no_half_folder(panel, tmp_path, monkeypatch):
    def disk_full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(saving, "_write_items", disk_full)
    answer_by(panel, "form", 1)
    panel.save_button.click()
    assert "No space left" in panel.message.value and not list(tmp_path.iterdir())


@pytest.mark.slow
def test_executing_the_notebook_writes_no_file_and_stores_no_widget(tmp_path):
    notebook = nbformat.read(course_folder() / "notebooks" / "21_asking_questions.ipynb", 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [out.get("data") for cell in notebook.cells for out in cell.get("outputs", [])]
    assert outputs.count({"text/plain": NOT_LIVE}) == 2
    assert not list(tmp_path.iterdir())
