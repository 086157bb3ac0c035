"""Notebook 11's panels, clicked in JupyterLab in Chromium, which must be on PATH."""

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
from simadapt.widgets.panel import NOT_LIVE

pytestmark = pytest.mark.slow

NOTEBOOK = Path(__file__).parents[1] / "notebooks" / "11_asking_questions.ipynb"
PATIENCE_SECONDS = 180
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


def write_panel_cells(folder):
    """The notebook's opening cells and its section on the panels, without the experiments."""
    notebook = nbformat.read(NOTEBOOK, 4)
    sections = [k for k, cell in enumerate(notebook.cells) if cell.source.startswith("## ")]
    (start,) = (k for k in sections if "Be the listener" in notebook.cells[k].source)
    end = sections[sections.index(start) + 1] - 1  # its last cell gathers the experiments
    notebook.cells = notebook.cells[: sections[0]] + notebook.cells[start:end]
    nbformat.write(notebook, folder / NOTEBOOK.name)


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
    write_panel_cells(folder)
    home, token = tmp_path_factory.mktemp("jupyter"), secrets.token_hex()
    for plugin, values in SETTINGS.items():
        path = home / "lab/user-settings/@jupyterlab" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(values))
    places = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    environment = os.environ | dict.fromkeys(places, str(home)) | {"JUPYTER_TOKEN": token}
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "jupyterlab", f"--port={port}", *SERVER_FLAGS]
    with subprocess.Popen(command, cwd=folder, env=environment) as server:
        try:
            wait_for(port, server)
            yield f"http://127.0.0.1:{port}/lab/tree/{NOTEBOOK.name}?token={token}"
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def page(address):
    """The notebook, opened as it is stored and then run from the menu."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "Install Chromium, so that `chromium` is on PATH."
    expect.set_options(timeout=1000 * PATIENCE_SECONDS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        page = browser.new_page(viewport={"width": 1400, "height": 1000})
        page.goto(address, timeout=1000 * PATIENCE_SECONDS)
        expect(page.get_by_text(NOT_LIVE)).to_have_count(2)
        # The toolbar says idle even before there is a kernel. The status bar waits for it.
        expect(page.get_by_text("(ipykernel) | Idle")).to_be_visible()
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()
        expect(page.get_by_role("button", name="Undo", exact=True)).to_have_count(2)
        expect.set_options(timeout=30_000)
        yield page
        browser.close()


def panel(page, number):
    return page.locator(".jp-OutputArea-output > .widget-vbox").nth(number)


def press(panel, label, then_shows, position=0):
    panel.get_by_role("button", name=label).nth(position).click()
    expect(panel).to_contain_text(then_shows)


def pictures(place):
    return place.get_by_role("img").evaluate_all("all => all.map(svg => svg.ariaLabel)")


def test_answer_undo_adjust_and_save_with_shapes(page, folder):
    shapes, said = panel(page, 0), []
    neighbours = shapes.locator("table").first
    sliders = {
        facet: shapes.locator(".widget-hslider", has_text=facet) for facet in ("colour", "form")
    }
    expect(sliders["colour"]).to_contain_text("25%")
    for count in range(1, 13):  # a reader who goes by colour, where colour decides
        question = pictures(shapes)[:3]
        colours = [name.split()[1] for name in question]
        odd = min(range(3), key=lambda k: colours.count(colours[k]))
        press(shapes, "This one", f"Answers: {count}.", odd)
        said.append([*question, question[odd]])
    assert int(sliders["colour"].locator(".widget-readout").inner_text().rstrip("%")) > 50
    expect(neighbours.get_by_text("blue")).to_have_count(6)

    press(shapes, "Undo", "Answers: 11.")
    assert pictures(shapes)[:3] == said.pop()[:3]

    learned = neighbours.inner_html()
    handle = sliders["form"].locator(".noUi-handle")
    handle.drag_to(sliders["form"].locator(".widget-readout"))
    expect(shapes).to_contain_text("The adjusted weights")
    expect(sliders["form"]).to_contain_text("100%")
    expect(neighbours.get_by_text("0.00")).to_have_count(5)
    assert all("star" in name for name in pictures(neighbours))
    press(shapes, "Reset the sliders", "The learned weights")
    expect(neighbours).to_have_js_property("innerHTML", learned)

    shapes.get_by_label("Nearest to").select_option(label="hollow green circle 2")
    expect(neighbours.get_by_text("green")).to_have_count(6)
    shapes.get_by_label("Distance to").select_option(label="hollow green circle 2")
    expect(shapes.get_by_role("row", name="distance")).to_contain_text("0.00")

    assert [path.name for path in folder.glob("[!.]*")] == [NOTEBOOK.name]  # nothing until Save
    press(shapes, "Save the answers", "my_answers")
    press(shapes, "Save the answers", "my_answers-2")
    assert pd.read_csv(folder / "my_answers" / "judgments.csv").to_numpy().tolist() == said
    assert len(load_study(folder / "my_answers").judgments) == 11


def test_the_second_panel_answers_and_undoes(page):
    objects = panel(page, 1)
    first_card = objects.locator(".widget-html").nth(1)
    before = first_card.inner_html()
    for count in (1, 2):
        press(objects, "This one", f"Answers: {count}.", count)
    for count in (1, 0):
        press(objects, "Undo", f"Answers: {count}.")
    assert first_card.inner_html() == before
    expect(objects.get_by_role("button", name="Undo")).to_be_disabled()
