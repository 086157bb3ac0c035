"""The survey, answered in Chromium on loopback. jsPsych's addresses are served from npm's copy."""

import json
import re
import shutil
import threading
import wave
from functools import partial
from http.server import ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
import pytest
from jspsych import node_modules  # noqa: F401
from PIL import Image, ImageDraw
from playwright.sync_api import expect, sync_playwright

from simadapt import Similarity, load_study
from simadapt.commands.main import main

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*(fast|catch)")]

MANUAL = Path(__file__).parents[1] / "docs/running-a-study.md"
FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
PHONE = {"viewport": {"width": 390, "height": 700}, "has_touch": True, "is_mobile": True}
DESKTOP = {"viewport": {"width": 1280, "height": 720}}
FEATURES = ["size", "shade", "tilt"]
TASTES = {"ann": [6, 1, 0], "bo": [0, 6, 1], "cy": [1, 0, 6]}
# What the pixels say: each picture's number is the red of its corner.
SEEN = """async pictures => Promise.all(pictures.map(async picture => {
    await picture.decode();
    const canvas = new OffscreenCanvas(1, 1).getContext("2d");
    canvas.drawImage(picture, 0, 0);
    return 255 - canvas.getImageData(0, 0, 1, 1).data[0];
}))"""
FITS = """() => [...document.querySelectorAll("button, img")].every(part => {
    const box = part.getBoundingClientRect();
    return box.left >= 0 && box.right <= innerWidth && box.bottom <= innerHeight
        && box.height >= 44;
})"""


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def address(tmp_path, monkeypatch):
    """The manual's own script serves site/ and fills inbox/."""
    monkeypatch.chdir(tmp_path)
    script = {"__name__": "manual"}
    exec(
        re.search(r"```python\n(from functools.*?)```", MANUAL.read_text("utf-8"), re.S)[1], script
    )
    handler = partial(script["Receiver"], directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def visit(browser, address, node_modules):  # noqa: F811
    """Opens the site in a new browser profile, from which no request leaves loopback."""
    contexts, faults = [], []

    def serve(route):
        pinned = re.fullmatch(r"https://unpkg\.com/(.+)@([\d.]+)/?(.*)", route.request.url)
        if not pinned:
            faults.append(route.request.url)
            return route.abort()
        package = json.loads((node_modules / pinned[1] / "package.json").read_bytes())
        assert package["version"] == pinned[2]
        route.fulfill(path=node_modules / pinned[1] / (pinned[3] or package["unpkg"]))

    def open_page(device, query="", at=address):
        contexts.append(context := browser.new_context(**device))
        context.set_default_timeout(60_000)
        context.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), serve)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.message))
        page.goto(at + query)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def tiles(tmp_path):
    """Bars of some size, shade and tilt, in a study folder with no judgments."""
    (tmp_path / "study/answers").mkdir(parents=True)
    items = pd.DataFrame(np.random.default_rng(0).random((24, 3)).round(3), columns=FEATURES)
    for k, (size, shade, tilt) in items.iterrows():
        picture = Image.new("RGB", (300, 300), (255 - k, 240, 240))
        reach = (40 + 90 * size) * np.array([np.cos(1.5 * tilt), np.sin(1.5 * tilt)])
        ImageDraw.Draw(picture).line([*150 - reach, *150 + reach], (0, int(220 * shade), 200), 30)
        picture.save(tmp_path / f"study/tile{k}.png")
    ids = [f"tile{k}" for k in items.index]
    named = items.assign(id=ids, picture=[f"{name}.png" for name in ids])
    named.to_csv(tmp_path / "study/items.csv", index=False)
    return items.to_numpy()


def build(*options):
    assert main(["survey", "study", "--out", "site", *options]) == 0


def start(page, code=None):
    if code:
        page.get_by_label("Your code").fill(code)
    page.keyboard.press("Enter")


def seen(page):
    page.locator(".options").wait_for()
    return page.locator("img").evaluate_all(SEEN)


def press(page, place, among=".options .face"):
    """By touch on a phone, and by keyboard elsewhere."""
    if page.viewport_size["width"] < 500:
        page.locator(among).nth(int(place)).tap()
    else:
        page.keyboard.press(str(place + 1))


def hand_in(page, action):
    """The file that the browser saves, dropped into answers/."""
    with page.expect_download() as saving:
        action()
    saving.value.save_as(path := Path("study/answers", saving.value.suggested_filename))
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def test_three_people_answer_and_fit_recovers_their_tastes(tiles, visit):
    build("--questions", "40", "--post", "/answers", "--finish", "https://example.org/done?cc=7")
    pages = {
        "ann": visit(PHONE, "?PROLIFIC_PID=ann&STUDY_ID=1&SESSION_ID=2"),
        "bo": visit(DESKTOP),
        "cy": visit(PHONE, "?PROLIFIC_PID=" + quote("{{%PROLIFIC_PID%}}")),
    }
    pages["cy"].route("**/answers", lambda route: route.fulfill(status=503))
    pages["cy"].screenshot(path="welcome.png")
    for name, page in pages.items():
        expect(page.get_by_label("Your code")).to_have_count(int(name != "ann"))
        start(page, name != "ann" and name)
    said = {name: [] for name in pages}

    def answer(name):
        shown = seen(pages[name])
        a, b, c = tiles[shown]
        odd = (np.abs([b - c, a - c, a - b]) @ TASTES[name]).argmin()
        said[name].append([f"tile{k}" for k in (*shown, shown[odd])])
        press(pages[name], odd)

    for trial in range(41):
        if trial == 17:
            for name in ("ann", "bo"):
                before = seen(page := pages[name])
                page.reload()
                assert seen(page) == before and page.evaluate(FITS)
                assert page.evaluate("jsPsych.progressBar.progress") == pytest.approx(17 / 42)
                assert "tile" not in page.content()
                page.screenshot(path=f"odd-{name}.png")
        for name in pages:
            answer(name)
    for name in ("ann", "bo"):
        answer(name)
        expect(pages[name].get_by_text("have been sent")).to_be_visible()
    hand_in(pages["cy"], lambda: answer("cy"))
    expect(pages["cy"].get_by_text("could not be sent")).to_be_visible()
    pages["cy"].screenshot(path="end.png")
    for page in pages.values():
        expect(page.get_by_role("link")).to_have_attribute("href", "https://example.org/done?cc=7")

    shutil.copytree("inbox", "study/answers", dirs_exist_ok=True)
    rows = pd.concat(pd.read_csv(path) for path in Path("study/answers").glob("*.csv"))
    questions = {}
    for name, own in rows.groupby("subject"):
        assert own.iloc[:, :4].to_numpy().tolist() == said[name]
        assert own.trial.tolist() == list(range(1, 43)) and own.seconds.between(0, 60).all()
        assert own.catch.dropna().tolist() == ["passed"] * 2
        questions[name] = own[own.catch.isna()].iloc[:, :3].to_numpy()
        assert len(set(map(frozenset, questions[name]))) == 40
    same = (np.sort(questions["ann"]) == np.sort(questions["bo"])).all(axis=1)
    assert np.flatnonzero(same).tolist() == list(range(4, 40, 5))
    assert (questions["ann"][same] != questions["bo"][same]).any()

    pages["cy"].unroute("**/answers")
    pages["cy"].get_by_role("button", name="Try sending again").tap()
    expect(pages["cy"].get_by_text("have been sent")).to_be_visible()
    assert len(list(Path("inbox").iterdir())) == 3

    assert load_study("study").judgments.subject.value_counts().tolist() == [40] * 3
    assert main(["fit", "study", "--report", "report"]) == 0
    people = pd.read_csv("report/people.csv").pivot(
        index="subject", columns="facet", values="weight"
    )
    for name, taste in TASTES.items():
        shares = people.loc[name, FEATURES].to_numpy() / 3
        assert shares == pytest.approx(np.divide(taste, sum(taste)), abs=0.2), name


@pytest.mark.parametrize(
    ("ask", "device"), [("1-of-2", DESKTOP), ("2-of-8", PHONE), ("rating", PHONE)]
)
def test_each_other_task_is_asked_and_read_with_no_settings(ask, device, tiles, visit):
    build("--ask", ask, "--questions", "14")
    start(page := visit(device), "ann")
    said = []

    def answer():
        first, *others = shown = seen(page)
        assert page.evaluate(FITS)
        gaps, ids = np.abs(tiles[others, 0] - tiles[first, 0]), [f"tile{k}" for k in shown]
        if ask == "rating":
            said.append([*ids, str(rating := 7 - int(7 * gaps[0]))])
            page.screenshot(path=f"{ask}.png")
            return press(page, rating - 1, ".points button")
        order = gaps.argsort()
        said.append(ids + [ids[1 + k] for k in order[: int(ask[0])]])
        if ask == "2-of-8":  # a slip, taken back
            for place in (order[-1], order[-1], *order[:2]):
                expect(page.get_by_role("button", name="Next")).to_be_disabled()
                press(page, place)
        page.screenshot(path=f"{ask}.png")
        page.get_by_role("button", name="Next").tap() if ask == "2-of-8" else press(page, order[0])

    for _ in range(14):
        answer()
    rows = hand_in(page, answer)
    assert rows.iloc[:, :-4].to_numpy().tolist() == said and set(rows.catch) == {"", "passed"}
    study = load_study("study")
    assert len(study.judgments) == 14 and Similarity.fit(study).weights.idxmax() == "size"


def test_a_careless_participant_is_named_in_the_report(tiles, visit, capsys):
    build("--questions", "12", "--catch", "3")
    start(page := visit(DESKTOP, "?code=hasty"))
    page.evaluate("""setInterval(() => {
        const pictures = [...document.querySelectorAll("img")];
        const twin = pictures.find(a => pictures.some(b => a !== b && a.src === b.src));
        (twin ?? pictures[0])?.click();
    }, 20)""")
    rows = hand_in(page, lambda: None)
    assert rows.catch.value_counts().to_dict() == {"": 12, "failed": 3}
    assert main(["fit", "study", "--report", "report"]) == 0
    for text in (capsys.readouterr().err, Path("report/report.html").read_text("utf-8")):
        assert "hasty" in text and "catch" in text and "fast" in text


def test_users_text_stays_text_on_the_page_and_in_the_file(visit, tmp_path):
    texts = {
        "=1+1": "<img src=x onerror=alert(1)> & </script>",
        '-a, "b"': "Zoë said:\n“" + "long " * 20 + "”",
        "@c;d": "w" * 70,
    }
    Path("study/answers").mkdir(parents=True)
    pd.DataFrame(texts.items(), columns=["id", "text"]).to_csv("study/items.csv", index=False)
    Path("intro.txt").write_bytes("<b>Grüß</b> dich\r\n\r\n{{ second }}".encode("cp1252"))
    build("--instructions", "intro.txt", "--catch", "0")
    page = visit(PHONE, at=(tmp_path / "site/index.html").as_uri())  # as its author first tries it
    expect(page.locator(".instructions p")).to_have_text(["<b>Grüß</b> dich", "{{ second }}"])
    start(page, code := "=SUM(1,2) <i>")
    page.locator(".options").wait_for()
    shown = page.locator(".face [data-value]").all_text_contents()
    assert sorted(shown) == sorted(texts.values()) and page.evaluate(FITS)
    page.screenshot(path="texts.png")
    [row] = hand_in(page, lambda: press(page, 0)).itertuples()
    assert row.subject == f"'{code}" and set(row[1:4]) == {f"'{name}" for name in texts}
    [read] = load_study("study").judgments.itertuples()
    assert (read.subject, texts[read.item1], read.votes1) == (code, shown[0], 1)

    page.get_by_role("button", name="Next participant").tap()
    expect(page.get_by_label("Your code")).to_be_empty()


def test_sounds_are_loaded_first_and_played_before_the_answer(visit):
    Path("study/answers").mkdir(parents=True)
    for k in (1, 2, 3):
        with wave.open(f"study/{k}.wav", "wb") as sound:
            sound.setparams((1, 1, 8000, 0, "NONE", ""))
            sound.writeframes(bytes([128]) * 2000 * k)
    build("--ask", "1-of-2", "--questions", "1", "--catch", "0")
    page = visit(PHONE, "?code=ann")
    page.route("**/*.wav", lambda route: route.fulfill(status=404))
    start(page)
    expect(page.get_by_text("did not load")).to_be_visible()
    page.unroute("**/*.wav")
    page.reload()
    start(page)
    page.locator(".options").wait_for()
    page.context.set_offline(True)
    heard = []
    for count in (1, 2, 3):
        expect(page.get_by_role("button", name="This one").first).to_be_disabled()
        page.keyboard.press("p")
        expect(page.locator(".heard")).to_have_count(count)
        heard.append(f"{4 * page.evaluate('player.duration'):g}")
    page.screenshot(path="sounds.png")
    rows = hand_in(page, lambda: press(page, 1))
    assert rows.iloc[0, :4].tolist() == [*heard, heard[2]]


def test_a_double_tap_is_one_answer_and_a_browser_that_stores_nothing_still_hands_in(tiles, visit):
    build("--questions", "2", "--catch", "0")
    page = visit(DESKTOP, "?code=ann")
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full') } }")
    start(page)
    page.locator(".face").first.dblclick()
    second = [f"tile{k}" for k in seen(page)]
    rows = hand_in(page, lambda: press(page, 2))
    assert len(rows) == 2 and rows.odd[1] == second[2]
