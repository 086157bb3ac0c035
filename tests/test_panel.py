import re
import shutil

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient

from simadapt import load_study
from simadapt.collecting import study_folder
from simadapt.files import course_folder
from simadapt.studies.built_in.shapes import load_shapes
from simadapt.studies.loading import load_unanswered
from simadapt.widgets import FolderInterview, Panel
from simadapt.widgets import panel as panels
from simadapt.widgets.panel import NOT_LIVE


@pytest.fixture(scope="module")
def shapes():
    return load_shapes()


@pytest.fixture(scope="module")
def pictured(shapes, tmp_path_factory):
    return study_folder(shapes, tmp_path_factory.mktemp("shapes"))


@pytest.fixture
def panel(pictured):
    shutil.rmtree(pictured / "answers", ignore_errors=True)
    panels._latest.clear()
    return Panel(FolderInterview(pictured, "me", rule="information gain"))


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
    assert panel.undo_button.disabled


def test_sliders_move_the_weights_and_the_neighbours_until_reset(panel, shapes):
    answer_by(panel, "form", 5)
    before = shown(panel)
    panel.sliders["size"].value = 1
    assert panel.weights.tolist() == [0, 4, 0, 0] and "adjusted" in panel.origin.value
    gaps = (shapes.items["size"] - shapes.items["size"][panel.item.value]).abs()
    nearest = re.findall('alt="(.*?)"', panel.neighbours.value)[1:]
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
    assert panel.weights["size"] == pytest.approx(0.3 * 4)
    assert (panel.sliders["size"].value, panel.percentages["size"].value) == (0.3, "30%")
    assert "not saved" in panel.origin.value


@pytest.mark.parametrize("typed", ["", "lots", "130%", "-5", "nan"])
def test_a_bad_percentage_changes_nothing(panel, typed):
    panel.percentages["size"].value = typed
    assert "from 0 to 100" in panel.message.value and panel.relearn_button.disabled
    assert panel.percentages["size"].value == "25%"


def test_a_double_click_gives_one_answer(panel, monkeypatch):
    for now, answered in [(0, 1), (0.1, 1), (0.4, 1), (0.7, 2)]:
        monkeypatch.setattr(panels, "monotonic", lambda now=now: now)
        panel.answer_buttons[0]._handle_custom_msg({"event": "click"}, [])  # as a browser's does
        assert panel.interview.answered == answered


def test_every_quick_click_on_undo_counts(panel, monkeypatch):
    answer_by(panel, "form", 7)
    for click in range(6):
        monkeypatch.setattr(panels, "monotonic", lambda click=click: 0.3 * click)
        panel.undo_button._handle_custom_msg({"event": "click"}, [])
    assert panel.interview.answered == 1


def test_a_skipped_question_is_not_an_answer_and_does_not_return(panel):
    skipped = panel.interview.question
    panel.skip_button.click()
    assert panel.interview.answered == 0
    for _ in range(10):
        assert panel.interview.question != skipped
        answer_by(panel, "form", 1)


def test_two_panels_on_one_file_agree_and_never_repeat_a_question(panel, pictured):
    both = [panel, Panel(FolderInterview(pictured, "ME", rule="information gain"))]
    for k in range(8):
        answer_by(both[k % 2], "form", 1)
        assert shown(both[0]) == shown(both[1])
    both[0].undo_button.click()
    assert shown(both[0]) == shown(both[1]) and "Answers: 7." in both[1].status.value
    rows = pd.read_csv(pictured / "answers/me.csv").to_numpy()
    assert len({frozenset(row[:3]) for row in rows}) == len(rows) == 7
    assert str(pictured / "answers" / "me.csv") in panel.children[3].value


def test_the_terms_add_up_to_the_distance(panel, shapes):
    answer_by(panel, "colour", 4)
    panel.item.value, panel.other.value = a, b = shapes.items.index[[7, 90]]
    (distance,) = shapes.distances([a], [b]) @ panel.interview.weights
    assert f"<b>{distance:.2f}</b>" in panel.terms.value


def test_a_small_study_runs_out_of_questions_and_its_names_stay_text(tmp_path):
    ids = ["<b>", "<i>", "<u>", "<s>"]
    items = pd.DataFrame({"id": ids, "<em>": [1, 2, 4, 8], "y": [3, 1, 4, 1]})
    items.to_csv(tmp_path / "items.csv", index=False)
    panel = Panel(FolderInterview(tmp_path, "me"))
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
    with pytest.raises(ValueError, match="No item has the id"):
        Panel(panel.interview, item="a teapot")


def test_a_batch_run_stores_text_in_place_of_a_dead_widget(panel):
    assert panel._repr_mimebundle_() == {"text/plain": NOT_LIVE}


@pytest.mark.parametrize("name", ["shapes", pytest.param("things", marks=pytest.mark.real_data)])
def test_a_studys_folder_has_the_same_facets(name, shapes, pictured, tmp_path):
    study = shapes if name == "shapes" else load_study(name)
    again = load_unanswered(pictured if name == "shapes" else study_folder(study, tmp_path))
    assert again.facet_names == study.facet_names
    pairs = study.items.index[:-1], study.items.index[1:]
    assert np.allclose(again.distances(*pairs), study.distances(*pairs))


@pytest.mark.slow
def test_executing_the_notebook_writes_no_file_and_stores_no_widget(tmp_path):
    notebook = nbformat.read(course_folder() / "notebooks" / "21_asking_questions.ipynb", 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [out.get("data") for cell in notebook.cells for out in cell.get("outputs", [])]
    assert outputs.count({"text/plain": NOT_LIVE}) == 2
    assert not list(tmp_path.iterdir())
