"""The book from the committed outputs, read in Chromium with no network, wide and narrow."""

import re
import shutil
from html import unescape
from urllib.parse import unquote, urldefrag

import nbformat
import numpy as np
import pytest
from filelock import FileLock
from IPython.display import Audio
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from playwright.sync_api import expect, sync_playwright

from simadapt.cli import main
from simadapt.course.catalogue import find_notebooks

pytestmark = pytest.mark.slow

FLAGS = [
    "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync",
]  # fmt: skip
TYPESET = """() => !document.querySelector('.math') || (
    window.MathJax?.isReady && !MathJax.Hub.queue.running && !MathJax.Hub.queue.pending
    && [...document.querySelectorAll('.math.notranslate')]
        .every(m => m.querySelector('.MathJax')))"""
FAULTS = """() => {
    const article = document.querySelector('.bd-article') ?? document.body;
    const faults = [];
    const text = document.createTreeWalker(article, NodeFilter.SHOW_TEXT);
    while (text.nextNode()) {
        const node = text.currentNode;
        const exempt = 'pre, code, script, style, .MathJax, .cell_output';
        if (!node.parentElement.closest(exempt) && /\\\\[a-zA-Z(\\[]|\\$/.test(node.data))
            faults.push('raw LaTeX: ' + node.data);
    }
    for (const error of article.querySelectorAll('.noError, .merror, [mathcolor=red]'))
        faults.push('bad LaTeX: ' + error.textContent);
    for (const pre of article.querySelectorAll('pre'))
        if (pre.scrollWidth > pre.clientWidth + 1 || pre.getBoundingClientRect().right > innerWidth)
            faults.push('clipped: ' + pre.innerText.slice(0, 60));
    for (const formula of article.querySelectorAll('.MathJax .math')) {
        const glyphs = [...formula.querySelectorAll('.mi, .mo, .mn, .mtext')]
            .map(glyph => glyph.getBoundingClientRect()).filter(box => box.width);
        const left = Math.min(...glyphs.map(box => box.left));
        const right = Math.max(...glyphs.map(box => box.right));
        const source = formula.closest('.notranslate').querySelector('script').text.slice(0, 60);
        if (parseFloat(formula.closest('.notranslate').style.fontSize) < 0.65)
            faults.push('too small: ' + source);
        for (let box = formula.closest('.notranslate'); article.contains(box);) {
            if (box.matches('table')) break;  // it scrolls as a whole
            const edges = box.getBoundingClientRect();
            const confines = box == article || getComputedStyle(box).overflowX != 'visible';
            if (confines && (left < edges.left - 1 || right > edges.right + 1))
                faults.push('clipped formula: ' + source);
            box = box.parentElement;
        }
    }
    const inline = [...article.querySelectorAll('span.math.notranslate')].map(formula => {
        const marks = [0, 1].map(() => document.createElement('span'));
        for (const mark of marks) mark.style.display = 'inline-block';  // its foot is the baseline
        formula.before(marks[0]);
        formula.querySelector('.mrow').prepend(marks[1]);
        return [formula, marks];
    });
    for (const [formula, marks] of inline) {
        const [outside, inside] = marks.map(mark => mark.getBoundingClientRect().bottom);
        if (outside - inside > 1.5)
            faults.push('above the line: ' + formula.querySelector('script').text);
    }
    for (const [, marks] of inline) marks.forEach(mark => mark.remove());
    if (document.documentElement.scrollWidth > innerWidth) faults.push('wider than the screen');
    return faults;
}"""


@pytest.fixture(scope="module")
def book(tmp_path_factory, testrun_uid):
    """Built once, however many processes share the tests."""
    folder = tmp_path_factory.getbasetemp().parent / f"book-{testrun_uid}"
    with FileLock(folder.with_suffix(".lock")):
        assert folder.exists() or main(["book", "--out", str(folder)]) == 0
    return folder


@pytest.fixture
def page():
    """A page that cannot reach the network, and fails the test if it tries or misses a file."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page, failed = browser.new_context(offline=True).new_page(), []
        page.set_default_timeout(60_000)
        page.route(re.compile("^https?:"), lambda route: route.abort())
        errors = []
        page.on("requestfailed", lambda request: failed.append(request))
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        # Leaving a page cuts off what it was still loading, such as a font.
        cut_off = [r for r in failed if r.failure == "net::ERR_ABORTED" and r.url[:4] != "http"]
        assert [r.url for r in failed if r not in cut_off and r.url != "about:blank"] == []
        assert errors == []
        browser.close()


def pages(book):
    return sorted(path for path in book.rglob("*.html") if "_static" not in path.parts)


def test_no_raw_latex_and_nothing_clipped_at_desktop_and_phone_width(book, page):
    faults, formulas = [], 0
    for path in pages(book):
        page.set_viewport_size({"width": 1280, "height": 900})
        page.goto(path.as_uri())
        page.evaluate("document.querySelectorAll('article details').forEach(d => d.open = true)")
        page.wait_for_function(TYPESET)
        formulas += page.locator(".MathJax").count()
        for width in 1280, 390:
            page.set_viewport_size({"width": width, "height": 900})
            page.evaluate("new Promise(f => requestAnimationFrame(() => requestAnimationFrame(f)))")
            page.wait_for_function(TYPESET)
            faults += [(path.name, width, fault) for fault in page.evaluate(FAULTS)]
    assert formulas > 400 and faults == []


def test_no_link_is_broken(book):
    texts, broken = {path: path.read_text(encoding="utf-8") for path in pages(book)}, []
    for path, text in texts.items():
        broken += [(path.name, x) for x in re.findall(r'class="xref myst">([^<]*)', text)]
        for link in re.findall(r'<(?:a|img)\b[^>]* (?:href|src)="(?!https?:)([^"]*)"', text):
            file, anchor = urldefrag(unescape(link))
            target = (path.parent / unquote(file)).resolve() if file else path
            if not target.is_file() or (anchor and f'id="{anchor}"' not in texts[target]):
                broken.append((path.name, link))
    assert broken == []
    assert len(texts) > len(find_notebooks([]))


def test_search_finds_kkt_and_pages_lead_on_and_back(book, page):
    page.goto(f"{(book / 'search.html').as_uri()}?q=KKT")
    expect(page.locator("#search-results h2")).to_have_text("Search Results", timeout=60_000)
    expect(page.locator("#search-results a[href^='appendix_duality']").first).to_be_visible()
    page.goto((book / "05_quadratic_programming.html").as_uri())
    expect(page.locator(".bd-sidebar-primary .caption-text").first).to_have_text("Core: Start here")
    expect(page.get_by_text("Show the set-up code").first).to_be_visible()
    page.locator("a.right-next").click()
    expect(page).to_have_url(re.compile("06_maximum_margin.html"))
    page.locator("a.left-prev").click()
    expect(page).to_have_url(re.compile("05_quadratic_programming.html"))


def test_a_stored_sound_plays_and_a_quiz_answer_is_folded(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "notebooks/lessons.toml").write_bytes(b"part = []")
    tone = Audio(np.sin(np.arange(4000)), rate=8000)._repr_html_()
    sound = new_code_cell("tone", outputs=[new_output("display_data", {"text/html": tone})])
    quiz = "## Quiz\n\n1. Why?\n\n<details><summary>Answer</summary>\n\nAs $x > 0$.\n\n</details>"
    nbformat.write(new_notebook(cells=[sound, new_markdown_cell(quiz)]), "notebooks/a.ipynb")
    assert main(["book"]) == 0
    page.goto((tmp_path / "book/a.html").as_uri())
    page.wait_for_function(TYPESET)
    expect(page.locator("details .math.notranslate")).to_be_hidden()
    page.get_by_text("Answer").click()
    expect(page.locator("details .MathJax")).to_be_visible()
    page.locator("audio").evaluate("sound => sound.play()")
    page.wait_for_function("document.querySelector('audio').ended")
    assert page.locator("audio").evaluate("sound => sound.currentTime") == pytest.approx(0.5)
