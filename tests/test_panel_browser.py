"""The panels of notebooks 21 and 19, clicked in JupyterLab in Chromium, which must be on PATH."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from simadapt.studies.loading import load_study
from simadapt.widgets.panel import DOUBLE_CLICK_SECONDS, NOT_LIVE

pytestmark = pytest.mark.slow

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
ASKING, STUDY, SLIDERS = "21_asking_questions.ipynb", "19_running_a_study.ipynb", "sliders.ipynb"
PATIENCE_SECONDS = 600
EXPLORE = """import matplotlib.pyplot as plt
from simadapt.plots.lessons import explore

def draw(slope):
    print(f"drawn with {slope:g}")
    plt.plot([0, 1], [0, slope])

explore(draw, slope=(0, 1, 4))"""
TONES = """from scipy.io import wavfile
(tones := practice / "generated tones").mkdir(exist_ok=True)
for k in range(1, 5):
    wavfile.write(tones / f"{k}.wav", 16_000, np.int16(5000 * np.sin(np.arange(12_000) / k)))
StudyPanel(tones, questions=60)"""
CHROMIUM_FLAGS = [
    "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync",
]  # fmt: skip
SERVER_FLAGS = [
    "--no-browser", "--allow-root", "--ip=127.0.0.1", "--ServerApp.port_retries=0",
    "--LabApp.news_url=None", "--LabApp.extension_manager=readonly",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
]  # fmt: skip
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "extensionmanager-extension/plugin": {"enabled": False},
    "notebook-extension/tracker": {"windowingMode": "none"},  # draw cells that are off screen
}


def write_notebooks(folder):
    """The cells that the panels need, without the experiments."""
    opening = {ASKING: ["c001", "c003"], STUDY: ["parameters", "imports", "flowers", "load"]}
    panels = {ASKING: ["c033", "c034", "c037", "c039", "c040"], STUDY: ["panel"]}
    for name in (ASKING, STUDY):
        notebook = nbformat.read(NOTEBOOKS / name, 4)
        notebook.cells = [c for c in notebook.cells if c.id in opening[name] + panels[name]]
        notebook.cells += [nbformat.v4.new_code_cell(TONES)] if name == STUDY else []
        nbformat.write(notebook, folder / name)
    notebook.cells = [nbformat.v4.new_code_cell(EXPLORE)]
    nbformat.write(notebook, folder / SLIDERS)


def wait_for(port, server):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.2)
    pytest.fail("JupyterLab did not start")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("notebooks")


@pytest.fixture(scope="module")
def address(folder, tmp_path_factory):
    """A JupyterLab of this test's own, which reads and writes none of the user's settings."""
    write_notebooks(folder)
    home, token = tmp_path_factory.mktemp("jupyter"), secrets.token_hex()
    for plugin, values in SETTINGS.items():
        path = home / "lab/user-settings/@jupyterlab" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(values), "utf-8")
    places = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    environment = os.environ | dict.fromkeys(places, str(home)) | {"JUPYTER_TOKEN": token}
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "jupyterlab", f"--port={port}", *SERVER_FLAGS]
    with subprocess.Popen(command, cwd=folder, env=environment) as server:
        try:
            wait_for(port, server)
            yield (
                lambda name: (
                    f"http://127.0.0.1:{port}/lab/workspaces/{name[:2]}/tree/{name}?token={token}"
                )
            )
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "Install Chromium, so that `chromium` is on PATH."
    expect.set_options(timeout=1000 * PATIENCE_SECONDS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def run(browser, address):
    """Opens a notebook as it is stored, and runs it from the menu."""
    page = browser.new_page(viewport={"width": 1400, "height": 1100})
    page.set_default_timeout(1000 * PATIENCE_SECONDS)

    def open_and_run(name, panels):
        page.goto(address(name))
        expect(page.get_by_text(NOT_LIVE)).to_have_count(panels)
        # The toolbar says idle even before there is a kernel. The status bar waits for it.
        expect(page.get_by_text("(ipykernel) | Idle")).to_be_visible()
        choose(page, "Run", "Run All Cells")
        return page

    yield open_and_run
    page.close()


def choose(page, menu, entry):
    page.get_by_role("menuitem", name=menu, exact=True).click()
    page.locator(".lm-Menu").get_by_text(entry).first.click()


def panel(page, number):
    return page.locator(".jp-OutputArea-output > .widget-vbox").nth(number)


def pause(panel):
    """Long enough that the next click is not taken for the second of a double click."""
    panel.page.wait_for_timeout(2000 * DOUBLE_CLICK_SECONDS)


def press(panel, label, then_shows, position=0):
    pause(panel)
    panel.get_by_role("button", name=label).nth(position).click()
    expect(panel).to_contain_text(then_shows)


def start(panel, name, then_shows):
    panel.get_by_label("Your name").fill(name)
    panel.get_by_label("Your name").press("Enter")
    expect(panel).to_contain_text(then_shows)


def pictures(place):
    return place.get_by_role("img").evaluate_all("all => all.map(one => one.alt)")


def test_answer_undo_adjust_and_restart_in_notebook_21(run, folder):
    page = run(ASKING, panels=2)
    expect(page.get_by_role("button", name="Undo", exact=True)).to_have_count(2)
    shapes, said = panel(page, 0), []
    neighbours, sliders = shapes.locator("table").first, shapes.locator(".widget-hslider")

    def percentage(facet):
        return sliders.filter(has_text=facet).locator("..").get_by_role("textbox")

    expect(percentage("fill")).to_have_value("25%")
    for count in range(1, 13):  # a reader who goes by fill, where fill decides
        question = pictures(shapes)[:3]
        fills = [name.split()[0] for name in question]
        odd = min(range(3), key=lambda k: fills.count(fills[k]))
        press(shapes, "This one", f"Answers: {count}.", odd)
        said.append([*question, question[odd]])
    expect(sliders.first).to_contain_text("fill")  # it started last
    assert int(percentage("fill").input_value().rstrip("%")) > 50
    assert all("solid" in name for name in pictures(neighbours))
    shapes.screenshot(path=folder / ".shapes.png")

    press(shapes, "Undo", "Answers: 11.")
    assert pictures(shapes)[:3] == said.pop()[:3]

    pause(shapes)
    learned = neighbours.inner_html()
    percentage("size").fill("30%")
    percentage("size").press("Enter")
    expect(shapes).to_contain_text("Your adjusted weights")
    handle = sliders.filter(has_text="size").locator(".noUi-handle")
    expect(handle).to_have_attribute("aria-valuenow", "0.3")
    sliders.filter(has_text="form").locator(".noUi-handle").drag_to(percentage("form"))
    expect(percentage("form")).to_have_value("100%")
    expect(neighbours.get_by_text("0.00")).to_have_count(5)
    assert all("star" in name for name in pictures(neighbours))
    press(shapes, "Reset the sliders", "The weights learned")
    expect(neighbours).to_have_js_property("innerHTML", learned)

    shapes.get_by_label("Nearest to").select_option(label="hollow green circle 2")
    expect(neighbours.get_by_alt_text("hollow green circle 2")).to_be_visible()
    shapes.get_by_label("Distance to").select_option(label="hollow green circle 2")
    expect(shapes.get_by_role("row", name="distance")).to_contain_text("0.00")

    question = pictures(shapes)[:3]
    choose(page, "Kernel", "Restart Kernel and Run All Cells")
    page.get_by_role("button", name="Confirm Kernel Restart").click()
    expect(shapes.get_by_label("Nearest to")).to_have_value("solid blue star 3")
    expect(shapes).to_contain_text("Answers: 11.")
    assert pictures(shapes)[:3] == question
    for _ in range(6):
        shapes.get_by_role("button", name="Undo").click()
        page.wait_for_timeout(300)
    expect(shapes).to_contain_text("Answers: 5.")
    stored = pd.read_csv(folder / "practice_study/generated shapes/answers/me.csv")
    assert stored.iloc[:, :4].to_numpy().tolist() == said[:5]

    objects = panel(page, 1)
    first_card = objects.locator(".widget-html").nth(1)
    before = first_card.inner_html()
    for count in (1, 2):
        press(objects, "This one", f"Answers: {count}.", count)
    objects.screenshot(path=folder / ".objects.png")
    for count in (1, 0):
        press(objects, "Undo", f"Answers: {count}.")
    assert first_card.inner_html() == before
    expect(objects.get_by_role("button", name="Undo")).to_be_disabled()


def test_a_study_of_pictures_and_sounds_outlives_its_kernel(run, folder):
    page = run(STUDY, panels=1)
    expect(page.get_by_label("Your name")).to_have_count(2)
    flowers, tones = panel(page, 0), panel(page, 1)
    study, said = folder / "practice_study" / "generated flowers", []

    def expect_stored(position):
        said.append([*question, question[position], "Ann"])
        assert pd.read_csv(study / "answers" / "Ann.csv").to_numpy().tolist() == said

    start(flowers, "Ann", "Answers: 0 of 60.")
    expect(flowers.get_by_role("img").last).to_have_js_property("naturalWidth", 440)
    for count in (1, 2, 3):
        question = pictures(flowers)
        press(flowers, "This one", f"Answers: {count} of", count % 3)
        expect_stored(count % 3)
    flowers.screenshot(path=folder / ".flowers.png")

    question = pictures(flowers)
    pause(flowers)
    flowers.get_by_role("button", name="This one").first.dblclick(delay=30)
    expect(flowers).to_contain_text("Answers: 4 of")
    pause(flowers)
    skipped = flowers.inner_html()
    flowers.get_by_role("button", name="Skip").click()  # dealt with after both of those clicks
    expect(flowers).not_to_have_js_property("innerHTML", skipped)
    expect_stored(0)
    pause(flowers)
    question = pictures(flowers)
    press(flowers, "This one", "Answers: 5 of")
    expect_stored(0)

    question = pictures(flowers)
    choose(page, "Kernel", "Restart Kernel and Run All Cells")
    page.get_by_role("button", name="Confirm Kernel Restart").click()
    expect(page.get_by_role("button", name="Start", exact=True)).to_have_count(2)
    start(flowers, "ann", "Answers: 5 of")
    assert pictures(flowers) == question
    press(flowers, "This one", "Answers: 6 of", 1)
    expect_stored(1)

    pause(flowers)
    flowers.get_by_role("button", name="Finish").click()
    expect(flowers.get_by_role("button", name="Start")).to_be_visible()
    flowers.get_by_label("Your name").fill("B")
    flowers.get_by_label("Your name").blur()  # a half-typed name starts nothing
    pause(flowers)
    flowers.get_by_label("Your name").fill("Bo")
    press(flowers, "Start", "Answers: 0 of")
    press(flowers, "This one", "Answers: 1 of")
    assert load_study(study).judgments.subject.value_counts().to_dict() == {"Ann": 6, "Bo": 1}

    start(tones, "Ann", "Answers: 0 of")
    first, second = tones.locator("audio").first, tones.locator("audio").nth(1)
    first.evaluate("audio => { audio.loop = true; return audio.play() }")
    second.evaluate("audio => audio.play()")
    expect(second).to_have_js_property("ended", True)
    expect(second).to_have_js_property("duration", 0.75)
    expect(first).to_have_js_property("paused", True)
    press(tones, "This one", "Answers: 1 of")
    tones.screenshot(path=folder / ".tones.png")
    assert len(load_study(study.with_name("generated tones")).judgments) == 1


def test_a_slider_redraws_its_figure(run, folder):
    figure = panel(run(SLIDERS, panels=0), 0)
    expect(figure).to_contain_text("drawn with 1")
    before = figure.locator("img").get_attribute("src")
    figure.locator(".noUi-handle").drag_to(figure.locator(".widget-readout"))
    expect(figure).to_contain_text("drawn with 4")
    expect(figure.locator("img")).to_have_count(1)
    expect(figure.locator("img")).not_to_have_attribute("src", before)
    figure.screenshot(path=folder / ".sliders.png")
