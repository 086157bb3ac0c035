"""The map's panel, clicked and dragged in JupyterLab in Chromium."""

import json

import nbformat
import numpy as np
import pytest
from media import write_sound
from playwright.sync_api import expect
from scipy.spatial.distance import pdist
from test_panel_browser import address, browser, choose, folder  # noqa: F401  (fixtures)

pytestmark = pytest.mark.slow

CELLS = """from simadapt import Collection
from simadapt.widgets import MapPanel
MapPanel(Collection("music"))

from simadapt.widgets.player import play
play("music/album/1.aiff", "A note")"""
HOSTILE = "<img src=x onerror=alert(1)> $x$ Björk"


def centre(locator):
    box = locator.bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def test_a_person_listens_searches_moves_tags_ranks_and_undoes(browser, address, folder):  # noqa: F811
    (album := folder / "music/album").mkdir(parents=True)
    for k in range(1, 25):
        tone = 0.3 * np.sin(np.arange(8000) * 0.03 * 1.15**k)
        tags = {"artist": HOSTILE, "title": "Seven"} if k == 7 else {}
        write_sound(album / f"{k}.{'flac' if tags else 'aiff'}", tone, 16_000, tags=tags)
    notebook = nbformat.v4.new_notebook(
        cells=[*map(nbformat.v4.new_code_cell, CELLS.split("\n\n"))]
    )
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, folder / "map.ipynb")

    page, requests = browser.new_page(viewport={"width": 1400, "height": 1100}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address("map.ipynb"))
    expect(page.get_by_text("(ipykernel) | Idle")).to_be_visible()
    choose(page, "Run", "Run All Cells")
    panel = page.locator(".simadapt-map")
    status, rows = panel.get_by_role("status"), panel.locator("li")
    expect(panel.locator(".item")).to_have_count(24)

    def dot(number):
        return panel.locator(f'.item[data-id="album/{number}"] circle')

    def saved():
        return json.loads((folder / "music/simadapt-actions.json").read_bytes())["actions"]

    def settle():
        page.wait_for_timeout(2500)
        page.wait_for_function("!document.querySelector('svg .item').getAnimations().length")

    for player in ("audio.jupyter-widgets", ".simadapt-map audio"):  # the map plays after a search
        if "map" in player:
            panel.get_by_label("Search").fill("bjork")
            expect(panel.locator(".item:not(.faded)")).to_have_count(1)
            panel.get_by_label("Search").press("Enter")
        page.wait_for_function(f"document.querySelector('{player}')?.duration > 0.4")
    expect(panel.locator(".name")).to_have_text(f"{HOSTILE}: Seven")
    expect(rows.first).to_contain_text("alike in")
    panel.get_by_label("Search").fill("")

    panel.get_by_label("Tag", exact=True).fill("<b>dull</b>")
    panel.get_by_role("button", name="Tag").click()
    expect(panel.locator(".legend")).to_have_text("<b>dull</b>")
    third = rows.nth(2).get_attribute("data-id")
    rows.nth(2).drag_to(rows.first)
    expect(rows.first).to_have_attribute("data-id", third)
    rows.nth(1).get_by_label("More alike").click()
    expect(status).to_contain_text("contradicts ranking")
    settle()

    home, far = centre(dot(2)), centre(dot(22))
    page.mouse.move(*home)
    page.mouse.down()
    page.mouse.move(*far + 3, steps=5)
    expect(panel.locator(".target")).not_to_have_count(0)
    page.mouse.up()
    expect(rows.first).to_contain_text("placed by you")
    settle()
    assert [action["action"] for action in saved()] == ["tag", "rank", "rank", "move"]
    assert "album/22" in saved()[-1]["to"]
    assert pdist([centre(dot(k)) for k in range(1, 25)]).min() > 12, "no dot hides another"
    assert np.linalg.norm(centre(dot(2)) - centre(dot(22))) < np.linalg.norm(home - far) / 4

    panel.get_by_role("button", name="Undo").click()
    expect(status).to_contain_text("Undid moving")
    settle()
    assert len(saved()) == 3 and np.linalg.norm(centre(dot(2)) - home) < 2
    assert all("//127.0.0.1" in url or url.startswith("data:") for url in requests)
    page.close()
