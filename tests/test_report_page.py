"""`simadapt fit --report` and `--save`: what they write, and what they refuse to replace."""

import io
import shutil
import subprocess
import sys
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image
from planted import planted_study
from scipy.io import wavfile

from simadapt import Embedding, Study, analyse
from simadapt.cli import main
from simadapt.plots import write_report
from simadapt.reading.layouts import ITEMS
from simadapt.report import analyse as reports
from simadapt.report.figures import plot_map

SCRIPT = "<script>document.title='run'</script>"
HOSTILE = ["'><img src=x onerror=alert(1)>", r"=SUM($\x$) 色 {{ 7 * 7 }}"]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """The report on a folder with pictures, sounds, a test file and names that look like code."""
    folder = tmp_path_factory.mktemp("study")
    settings = {"weights": [2, 2], "withheld": 3, "items": 20, "subjects": 3}
    study = planted_study(np.random.default_rng(0), 1200, **settings)
    items = study.items.drop(columns="hidden").set_axis(HOSTILE, axis=1)
    items = items.assign(title=SCRIPT, picture=[f"{k}.png" for k in items.index], sound="a.wav")
    items.to_csv(folder / "items.csv")
    for k, shade in enumerate(study.items.hidden.rank(pct=True)):
        Image.new("L", (30, 20), int(255 * shade)).save(folder / f"{k}.png")
    (folder / "3.png").write_bytes(b"not a picture")
    wavfile.write(folder / "a.wav", 8000, np.zeros(800))  # as doubles, which browsers do not play
    judgments = study.judgments.assign(subject=SCRIPT + study.judgments.subject.astype(str))
    judgments[:800].to_csv(folder / "judgments.csv", index=False)
    judgments[800:].to_csv(folder / "test.csv", index=False)
    out = folder / "report"
    assert main(["fit", str(folder), "--test", str(folder / "test.csv"), "--report", str(out)]) == 0
    return out


@pytest.fixture
def tiny(tmp_path):
    (folder := tmp_path / "tiny").mkdir()
    (folder / "items.csv").write_text("id,x\na,0\nb,1\nc,3\nd,7\n", "utf-8")
    (folder / "judgments.csv").write_text("anchor,closer,farther\na,b,c\nb,a,d\n", "utf-8")
    return str(folder)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_folder_has_the_page_the_figures_and_the_tables(written):
    accuracy = pd.read_csv(written / "accuracy.csv")
    assert accuracy.columns[:4].tolist() == ["model", "percent", "low", "high"]
    assert {"uniform weights", "learned weights", "embedding"} <= set(accuracy.model)
    assert {path.stem for path in written.glob("*.png")} == {
        path.stem for path in written.glob("*.svg")
    }
    assert set(pd.read_csv(written / "worth.csv").facet) == {HOSTILE[0], "'" + HOSTILE[1]}
    page = (written / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page and "<img src=x" not in page and "{{ 7 * 7 }}" in page
    assert str(written.parent) not in page and "a test set of" in page


def test_a_repeat_replaces_its_own_files_and_leaves_no_stale_one(written, tiny, tmp_path):
    out = shutil.copytree(written, tmp_path / "out")
    (out / "notes.txt").write_text("mine", "utf-8")
    for _ in range(2):
        assert main(["fit", tiny, "--report", str(out), "--save", str(out / "model.json")]) == 0
    assert (out / "notes.txt").read_text("utf-8") == "mine" and not (
        out / "missing_direction.csv"
    ).exists()
    assert pd.read_csv(out / "weights.csv").facet.tolist() == ["x"]


@pytest.mark.parametrize(
    ("mine", "option", "target"),
    [
        ("out/subjects.csv", "--report", "out"),
        ("out/report.html", "--report", "out"),
        ("out", "--report", "out"),
        ("settings.json", "--save", "settings.json"),
        ("out", "--save", "out/model.json"),
        ("settings.json", "--save-embedding", "settings.json"),
    ],
)
def test_a_users_file_is_refused_before_any_work(tiny, tmp_path, monkeypatch, mine, option, target):
    (tmp_path / mine).parent.mkdir(exist_ok=True)
    (tmp_path / mine).write_text('{"mine": true}')
    before = contents(tmp_path)
    monkeypatch.setattr(reports, "analyse", lambda *_, **__: pytest.fail("the work began"))
    assert main(["fit", tiny, option, str(tmp_path / target)]) == 1
    assert contents(tmp_path) == before


def test_an_edited_report_is_kept(written, tiny, tmp_path, capsys):
    out = shutil.copytree(written, tmp_path / "out")
    (out / "weights.csv").write_text("my own remarks", "utf-8")
    assert main(["fit", tiny, "--report", str(out)]) == 1
    assert (
        "edited" in capsys.readouterr().err
        and (out / "weights.csv").read_text("utf-8") == "my own remarks"
    )


def test_a_full_disk_leaves_nothing_behind(tiny, tmp_path, monkeypatch):
    real_write, before = type(tmp_path).write_bytes, contents(tmp_path)

    def write(path, data):
        if path.suffix == ".html":
            raise OSError(28, "No space left on device")
        return real_write(path, data)

    monkeypatch.setattr(type(tmp_path), "write_bytes", write)
    assert main(["fit", tiny, "--report", str(tmp_path / "out")]) == 1
    assert contents(tmp_path) == before and not (tmp_path / "out").exists()


def test_a_study_with_no_features_gets_the_embeddings_part(tmp_path, capsys):
    study = planted_study(np.random.default_rng(0), 400, weights=[6], items=15)
    study.judgments.to_csv(tmp_path / "judgments.csv", index=False)
    outputs = "--report", str(tmp_path / "out"), "--save-embedding", str(tmp_path / "out/e.json")
    assert main(["fit", str(tmp_path), *outputs]) == 0
    out, err = capsys.readouterr()
    assert pd.read_csv(io.StringIO(out)).columns.tolist() == ["facet", "weight", "low", "high"]
    assert "An embedding predicts" in err and (tmp_path / "out/map.png").exists()
    places = pd.read_csv(tmp_path / "out/coordinates.csv", index_col="id")
    np.testing.assert_allclose(Embedding.load(outputs[-1]).coordinates, places, rtol=1e-5)
    assert set(places.index) == set(study.judgments[ITEMS].stack())
    assert abs(places["dimension 1"].corr(study.items["facet 1"])) > 0.9
    assert main(["fit", str(tmp_path), "--save", str(tmp_path / "model.json")]) == 1


def test_every_item_of_a_small_study_is_named_on_the_map_and_no_names_overlap():
    places = pd.DataFrame(np.random.default_rng(0).normal(0, 0.01, (30, 2)), columns=["x", "y"])
    places.iloc[0] = 1, 1  # so that all the others lie in one spot
    ax = Figure(figsize=(7.5, 5)).subplots()
    plot_map(places.rename(index="item {}".format), ax)
    ax.figure.draw_without_rendering()
    boxes = [Text.get_window_extent(text) for text in ax.texts]
    assert len(boxes) == 30 and not any(a.overlaps(b) for a, b in combinations(boxes, 2))


@pytest.mark.parametrize("release", ["0.2", "0.3"])
def test_a_released_report_is_replaced_whole_unless_it_was_edited(release, tiny, tmp_path):
    stored = Path(__file__).with_name("released") / release / "report"
    old, edited = (shutil.copytree(stored, tmp_path / name) for name in ("old", "edited"))
    (old / "notes.txt").write_text("mine", "utf-8")
    (edited / "worth.csv").write_text("my remarks", "utf-8")
    before = contents(edited)
    codes = [main(["fit", tiny, "--report", str(out)]) for out in (old, tmp_path / "new", edited)]
    assert codes == [0, 0, 1] and contents(edited) == before
    replaced, fresh = (
        {p.name: data for p, data in contents(out).items()} for out in (old, tmp_path / "new")
    )
    assert replaced == fresh | {"notes.txt": b"mine"}


def test_names_in_other_scripts_are_drawn_with_a_font_that_has_them():
    fonts = (
        font_manager.get_font(f.fname)
        for f in font_manager.fontManager.ttflist
        if "Last" not in f.name
    )
    if not any(font.get_char_index(ord("色")) for font in fonts):
        pytest.skip("no installed font has Chinese characters")
    drawn = []
    for name in "色形":  # as boxes, the two would look the same
        study = Study(pd.DataFrame({name: [0, 1, 3]}), np.array([[0, 1, 2]]))
        with tempfile.TemporaryDirectory() as folder:
            drawn.append(write_report(analyse(study), folder).with_name("weights.png").read_bytes())
    assert drawn[0] != drawn[1]


def test_fit_imports_no_widgets(tiny, tmp_path):
    arguments = ["fit", tiny, "--report", str(tmp_path / "out")]
    code = f"import sys, simadapt.cli as m; m.main({arguments}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], encoding="utf-8").split()
    assert "simadapt.report.page" in loaded and not {"ipywidgets", "simadapt.widgets"} & {*loaded}


@pytest.mark.slow
@pytest.mark.parametrize("width", [1200, 390])
def test_the_page_in_chromium(written, tmp_path, width):
    from playwright.sync_api import sync_playwright

    alone = shutil.copy(written / "report.html", tmp_path / "report.html")
    flags = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
             "--disable-component-update", "--disable-sync"]  # fmt: skip
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
        requests, messages = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(alone.as_uri())
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) > 20 and all(widths)
        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        sizes = "all => all.map(one => parseFloat(getComputedStyle(one).fontSize))"
        assert min(page.locator("main *").evaluate_all(sizes)) >= 12
        for picture in page.locator("figure img").all():  # its 8-point labels, as they are shown
            scale = picture.evaluate("one => one.width / one.naturalWidth")
            assert 8 * 4 / 3 * scale >= 11
        unmarked = "all => all.filter(one => one.scrollWidth > one.clientWidth && !one.previousElementSibling?.matches('.hint'))"  # noqa: E501
        assert page.locator(".scroll").evaluate_all(unmarked) == []
        assert page.locator("audio").first.bounding_box()["width"] >= 150  # room for a button
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert all(name in page.inner_text("main") for name in [SCRIPT, *HOSTILE])
        assert page.title().endswith("similarity report")
        page.locator("h1").click()  # a browser plays nothing before a click
        assert page.locator("audio").first.evaluate("a => a.play().then(() => a.duration)") > 0.09
        assert [url for url in requests if not url.startswith("data:")] == [alone.as_uri()]
        assert messages == []
        browser.close()
