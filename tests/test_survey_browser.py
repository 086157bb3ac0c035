"""The survey, answered in Chromium and, if it is installed, in Firefox. All is on loopback."""

import json
import re
import shutil
import subprocess
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import websocket
from media import write_sound
from PIL import Image, ImageDraw
from playwright.sync_api import expect, sync_playwright
from surveys import Server

from simadapt import load_study
from simadapt.cli import main

pytestmark = [
    pytest.mark.slow,
    pytest.mark.usefixtures("empty_cache"),
    pytest.mark.filterwarnings("ignore::simadapt.studies.StudyWarning"),
]

FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
PHONE = {"viewport": {"width": 390, "height": 664}, "has_touch": True, "is_mobile": True}
DESKTOP = {"viewport": {"width": 1280, "height": 720}}
SCREENS = [(390, 664), (750, 342), (320, 480), (568, 280), (1280, 720)]
FEATURES = ["size", "shade", "tilt"]
# What the pixels say: each picture's number is the red of its corner.
SEEN = """async pictures => Promise.all(pictures.map(async picture => {
    await picture.decode();
    const canvas = new OffscreenCanvas(1, 1).getContext("2d");
    canvas.drawImage(picture, 0, 0);
    return 255 - canvas.getImageData(0, 0, 1, 1).data[0];
}))"""
FITS = """() => [...document.querySelectorAll("button, img, h1, small")].every(part => {
    const box = part.getBoundingClientRect();
    return box.left >= 0 && box.right <= innerWidth && box.bottom <= innerHeight
        && (!part.matches("button") || box.height >= 44 && part.scrollHeight <= box.height + 1);
})"""
FRESH = ".asking:not(:has([aria-pressed=true])) .options"  # a question with nothing chosen yet


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


class Host(SimpleHTTPRequestHandler):
    """A web host with a receiver, a mock of DataPipe's API, and the ways in which they fail."""

    def do_GET(self):
        if any(self.path.endswith(ending) for ending in self.server.refused):
            return self.reply(403)
        return super().do_GET()

    def do_OPTIONS(self):
        self.reply(204)

    def do_POST(self):
        body, mode = self.rfile.read(int(self.headers["Content-Length"])).decode(), self.server.mode
        if mode == "redirect":
            return self.reply(302, Location="/index.html")
        if mode == "login page":
            return self.reply(200, "<!DOCTYPE html><form>Log in</form>")
        if mode == "closed":
            return self.reply(400, '{"error": "DATA_COLLECTION_NOT_ACTIVE"}')
        if self.path != "/api/data/":
            self.server.received[f"{len(self.server.received)}.csv"] = body
            return self.reply(204)
        sent = json.loads(body) if self.headers["Content-Type"] == "application/json" else {}
        if sent.get("experimentID") != "aB3" or "trial_type" not in sent["data"].splitlines()[0]:
            return self.reply(400, '{"error": "INVALID_DATA"}')
        if sent["filename"] in self.server.received:
            return self.reply(400, '{"error": "OSF_FILE_EXISTS"}')
        self.server.received[sent["filename"]] = sent["data"]
        return (
            self.reply(504) if mode == "lost reply" else self.reply(201, '{"message": "Success"}')
        )

    def reply(self, status, text="", **headers):
        self.send_response(status)
        cors = {"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "content-type"}
        for name, value in (cors | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@contextmanager
def hosting(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Host, directory=folder)) as server:
        server.address = f"http://127.0.0.1:{server.server_port}/"
        server.mode, server.refused, server.received = "", [], {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def host(tmp_path):
    with hosting(tmp_path / "site") as server:
        yield server


@pytest.fixture
def pipe(tmp_path):
    """Another origin than the site's, so that the browser applies CORS."""
    with hosting(tmp_path) as server:
        yield server


@pytest.fixture
def visit(browser, tmp_path, monkeypatch):
    """Opens an address in a new browser profile, from which no request leaves loopback."""
    monkeypatch.chdir(tmp_path)
    contexts, faults = [], []

    def open_page(device, address):
        contexts.append(context := browser.new_context(**device))
        context.set_default_timeout(60_000)
        outside = re.compile(r"^https?://(?!127\.0\.0\.1:)")
        context.route(outside, lambda route: (faults.append(route.request.url), route.abort()))
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.message))
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert set(faults) <= {"STUDY is not defined"}  # where a test withholds study.js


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


@pytest.fixture
def tones(tmp_path):
    """Sounds in formats that some browser cannot play. Each lasts as many tenths as its name."""
    (tmp_path / "study/answers").mkdir(parents=True)
    codecs = {"2.aiff": None, "3.wav": "adpcm_ima_wav", "4.ogg": None, "105.flac": None}
    for name, codec in codecs.items():
        samples = np.sin(np.arange(4410 * int(Path(name).stem)) / 9) / 4
        write_sound(tmp_path / "study" / name, samples, 44_100, codec)


def build(*options):
    assert main(["survey", "study", "--out", "site", *options]) == 0


def start(page, code=None):
    if code:
        page.get_by_label("Your code").fill(code)
    click(page, "Start")
    return page


def click(page, name):
    page.get_by_role("button", name=name).click()


def says(page, text):
    expect(page.get_by_text(text)).to_be_visible()


def seen(page):
    page.locator(FRESH).wait_for()
    return [f"tile{k}" for k in page.locator("img").evaluate_all(SEEN)]


def press(page, place, among=".options .face"):
    """By touch on a phone, and by keyboard elsewhere."""
    if page.viewport_size["width"] < 500:
        page.locator(among).nth(place).tap()
    else:
        page.keyboard.press(str(place + 1))


def answer(page, times=1):
    """Odd-one-out answers that pass any catch trial, as the cells that they should leave."""
    said = []
    for _ in range(times):
        shown = seen(page)
        odd = min(shown, key=lambda tile: (shown.count(tile), tile))
        press(page, shown.index(odd))
        said.append([*shown, odd])
    return said


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def cells(rows):
    return rows.iloc[:, : list(rows).index("subject")].to_numpy().tolist()


def download(page, action):
    """The file that the browser saves, dropped into answers/."""
    with page.expect_download() as saving:
        action()
    saving.value.save_as(path := Path("study/answers", saving.value.suggested_filename))
    return read(path)


def test_a_class_loses_nothing_to_a_killed_server_a_closed_tab_or_a_shared_code(tiles, visit):
    with Server("study", "--questions", "10") as server:
        ann = start(visit(PHONE, server.address), "Ann")
        said = answer(ann, 3)
        server.read_until("Ann: 3")
        ann.wait_for_load_state("networkidle")  # the pictures are loaded ahead
        server.kill()
        said += answer(ann, 2)
        says(ann, "Not sent yet")
        click(ann, "Take back")
        shown = seen(ann)
        assert shown == said[-1][:3] and ann.locator(".taken-back").count() >= 1
        expect(ann.get_by_role("button", name="Take back")).to_be_disabled()
        ann.screenshot(path="taken-back.png")
        said[-1:] = answer(ann)
        server.start().read_until("Ann: 5")
        expect(ann.get_by_text("Not sent yet")).to_have_count(0)
        before = seen(ann)
        ann.reload()
        assert seen(ann) == before and "tile" not in ann.content()
        ann.close()

        other = start(visit(DESKTOP, server.address), "ann")
        says(other, "Is this you?")
        click(other, "someone else")
        theirs = answer(other, 2)
        click(other, "Stop")
        says(other, "have been sent")
        click(other, "Next participant")
        bo = answer(start(other, "bo"), 11)
        says(other, "have been sent")
        own_copy = download(other, partial(click, other, "Save my answers"))
        assert cells(own_copy) == bo and own_copy.catch.tolist().count("passed") == 1

        again = start(visit(PHONE, server.address + "?code=ANN"))
        says(again, "Is this you?")
        again.screenshot(path="in-use.png")
        click(again, "after answer 5")
        assert seen(again) == before
        said += answer(again, 6)
        says(again, "have been sent")

    rows = pd.concat(map(read, Path("study/answers").glob("*.csv"))).astype({"trial": int})
    people = [cells(own.sort_values("trial")) for _, own in rows.groupby("session")]
    assert sorted(people) == sorted([said, theirs, bo])
    real = [[set(row) for row in own if len(set(row)) == 3] for own in (said, bo)]
    assert [k for k in range(10) if real[0][k] == real[1][k]] == [4, 9]
    assert load_study("study").judgments.subject.nunique() == 3


@pytest.mark.parametrize("fault", ["redirect", "login page"])
def test_a_hosted_survey_claims_success_only_when_the_answers_arrived(fault, tiles, visit, host):
    build("--questions", "2", "--catch", "0", "--post", "/in", "--finish", "https://example.org/x")
    host.mode = fault
    said = answer(page := start(visit(PHONE, host.address + "?PROLIFIC_PID=5f3a")))
    rows = download(page, lambda: said.extend(answer(page)))
    says(page, "could not be sent")
    page.screenshot(path="end.png")
    assert cells(rows) == said and set(rows.subject) == {"5f3a"} and not host.received
    expect(page.get_by_role("link")).to_have_attribute("href", "https://example.org/x")

    host.mode = ""
    page.reload()  # the browser's copy is sent again
    says(page, "have been sent")
    saved = next(Path("study/answers").iterdir()).read_text("utf-8-sig")
    assert list(host.received.values()) == [saved]
    says(page, "Save my answers")


def test_datapipe_gets_an_early_file_and_a_whole_one_which_count_once(tiles, visit, host, pipe):
    mock = pipe.address + "api/data/"
    build("--questions", "3", "--catch", "0", "--datapipe", "aB3", "--post", mock)
    page = start(visit(DESKTOP, host.address), "ann")
    said = answer(page)
    click(page, "Stop")
    for pipe.mode in ("closed", "lost reply", ""):
        with page.expect_response(mock):
            click(page, "Send my answers")
        says(page, "could not be sent" if pipe.mode else "have been sent")
    click(page, "Carry on")
    said += answer(page, 2)
    says(page, "Thank you")
    click(page, "Take back")  # even the final answer
    press(page, place := (seen(page).index(said[-1][3]) + 1) % 3)
    said[-1][3] = said[-1][place]
    says(page, "have been sent")

    for name, text in pipe.received.items():
        Path("study/answers", name).write_text(text, "utf-8")
    assert [cells(read(Path("study/answers", name))) for name in pipe.received] == [said[:1], said]
    assert len(load_study("study").judgments) == 3


def assert_fits(page, name):
    for width, height in SCREENS:
        page.set_viewport_size({"width": width, "height": height})
        page.evaluate("() => new Promise(requestAnimationFrame)")
        page.screenshot(path=f"{name}-{width}.png")
        assert page.evaluate(FITS), (width, height)
    page.set_viewport_size(PHONE["viewport"])


@pytest.mark.parametrize("ask", ["odd", "1-of-2", "2-of-8", "rating"])
def test_each_task_fits_every_screen_and_is_read_with_no_settings(ask, tiles, visit, host):
    build("--ask", ask, "--questions", "2", "--catch", "1")
    page, said = start(visit(PHONE, host.address), "a rather long code, as Prolific's is"), []
    seen(page)
    assert_fits(page, ask)

    def give():
        if ask == "odd":
            return said.extend(answer(page))
        first, *others = shown = seen(page)
        if ask == "rating":
            said.append([*shown, str(rating := 7 if first in others else len(said) + 1)])
            return press(page, rating - 1, ".points button")
        order = np.argsort([tile != first for tile in others]).tolist()
        said.append(shown + [others[k] for k in order[: int(ask[0])]])
        for place in [order[-1], order[-1], *order[:2]] if ask == "2-of-8" else order[:1]:
            press(page, place)  # among eight, a slip is pressed again to clear it
        return ask == "2-of-8" and click(page, "Next")

    rows = download(page, lambda: [give() for _ in range(3)])
    assert cells(rows) == said and sorted(rows.catch) == ["", "", "passed"]
    assert len(load_study("study").judgments) == 2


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
    page = visit(PHONE, (tmp_path / "site/index.html").as_uri())  # as its author first tries it
    expect(page.locator(".instructions p")).to_have_text(["<b>Grüß</b> dich", "{{ second }}"])
    start(page, code := "=SUM(1,2) <i>")
    page.locator(".options").wait_for()
    shown = page.locator(".face [data-value]").all_text_contents()
    assert sorted(shown) == sorted(texts.values())
    assert_fits(page, "texts")
    [row] = download(page, lambda: press(page, 0)).itertuples()
    assert row.subject == f"'{code}" and set(row[1:4]) == {f"'{name}" for name in texts}
    [read] = load_study("study").judgments.itertuples()
    assert (read.subject, texts[read.item1], read.votes1) == (code, shown[0], 1)

    page.get_by_role("button", name="Next participant").tap()
    expect(page.get_by_label("Your code")).to_be_empty()


def test_a_file_that_fails_is_retried_and_every_sound_plays_before_the_answer(tones, visit, host):
    build("--ask", "1-of-3", "--questions", "1", "--catch", "0")
    for host.refused in (["study.js"], ["survey.css"]):
        says(page := visit(PHONE, host.address + "?code=ann"), "a file did not load")
    host.refused = [".mp3"]
    page.get_by_role("link", name="try again").click()
    says(start(page), "An item did not load")
    host.refused = []
    click(page, "Try again")
    seen(page)
    assert_fits(page, "sounds")
    page.context.set_offline(True)
    heard = []
    for played in (1, 2, 3, 4):
        expect(page.get_by_role("button", name="This one").first).to_be_disabled()
        page.keyboard.press("p")
        expect(page.locator(".heard")).to_have_count(played)
        heard.append(f"{10 * page.evaluate('player.duration'):.0f}")
    assert cells(download(page, lambda: press(page, 1))) == [[*heard, heard[2]]]


def test_a_double_tap_is_one_answer_and_a_browser_that_stores_nothing_hands_in(tiles, visit, host):
    build("--questions", "1", "--catch", "1")
    page = visit(DESKTOP, host.address + "?code=ann")
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full') } }")
    start(page)

    def carelessly():
        for done in (1, 2):
            shown = seen(page)
            page.locator(".face").nth(shown.index(max(shown, key=shown.count))).dblclick()
            says(page, f"{done} of 2 done")

    assert sorted(download(page, carelessly).catch) == ["", "failed"]


# It plays each sound to its start, answers, takes the first answer back, and reports what it saw.
PARTICIPANT = """(async () => {
    const until = async (find) => {
        for (let found; ; await new Promise((wake) => setTimeout(wake, 50)))
            if ((found = find())) return found;
    };
    const part = (selector) => until(() => document.querySelector(selector));
    (await part("form button")).click();
    player.muted = true; // Firefox would want a sound card
    const report = [];
    for (const place of [0, 1, 2]) {
        await part(FRESH);
        const heard = [];
        for (const button of document.querySelectorAll(".play")) {
            button.click();
            await until(() => button.matches(".heard"));
            heard.push(String(Math.round(10 * player.duration)));
        }
        report.push({ fits: (FITS)(), cells: [...heard, heard[place + 1]] });
        document.querySelectorAll(".options .face")[place].click();
        if (!place) document.querySelector("[data-do=undo]").click();
    }
    await until(() => document.body.innerText.includes("have been sent"));
    return JSON.stringify(report);
})()""".replace("FRESH", json.dumps(FRESH)).replace("FITS", FITS)
FIREFOX_SETTINGS = {  # it must not call home, and may play sounds unasked
    "network.proxy.type": 0,
    "network.dns.disabled": True,
    "media.autoplay.default": 0,
}


def test_firefox_plays_every_sound_and_sends_its_answers(tones, tmp_path):
    """Playwright needs a Firefox of its own, so this one is driven by WebDriver BiDi."""
    if not (firefox := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not on PATH, so the survey was tried only in Chromium")
    (profile := tmp_path / "profile").mkdir()
    settings = (f'user_pref("{k}", {json.dumps(v)});' for k, v in FIREFOX_SETTINGS.items())
    (profile / "user.js").write_text("\n".join(settings), "utf-8")
    command = [firefox, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    options, numbers = ["--ask", "1-of-3", "--questions", "2", "--catch", "0"], count()

    def call(method, **params):
        socket.send(json.dumps({"id": next(numbers), "method": method, "params": params}))
        reply = json.loads(socket.recv())
        assert reply["type"] == "success", reply
        return reply["result"]

    with (
        Server(tmp_path / "study", *options) as server,
        subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as process,
    ):
        try:
            address = next(line.split()[-1] for line in process.stderr if "ws://127.0.0.1" in line)
            socket = websocket.create_connection(f"{address}/session", 120, suppress_origin=True)
            call("session.new", capabilities={})
            tab = {"context": call("browsingContext.getTree")["contexts"][0]["context"]}
            call("browsingContext.setViewport", **tab, viewport={"width": 750, "height": 342})
            call(
                "browsingContext.navigate", **tab, url=f"{server.address}?code=fox", wait="complete"
            )
            reply = call("script.evaluate", expression=PARTICIPANT, target=tab, awaitPromise=True)
            socket.close()
        finally:
            process.terminate()
    assert reply["type"] == "success", reply
    report = json.loads(reply["result"]["value"])
    assert all(question["fits"] for question in report)
    [file] = tmp_path.glob("study/answers/*.csv")
    assert cells(read(file)) == [question["cells"] for question in report[1:]]
