"""Notebooks and the manual as one book of HTML pages, built by Sphinx with MyST-NB."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

import nbformat

from simadapt.course.book_sources import Links, page_from, title_of
from simadapt.course.catalogue import lessons
from simadapt.course.ownership import SIGNATURE, read_record
from simadapt.files import write_atomically

THEME = Path(__file__).with_name("theme")
UNUSED = ("localization", "mathmaps", "mathjax-sre.js", "SVG", "*.map")  # of MathJax and the theme
OWN_PART = "Your notebooks"
WELCOME = """# simadapt: learning what “similar” means

A course on learning a distance, from odd-one-out votes and from class labels.
"""


def build_book(notebooks: Mapping[str, Path], out: Path, notes: Mapping[str, str]) -> Path:
    """Write a page PAGE.html for each {PAGE: notebook}, and return the index. Nothing is executed.

    `notes` are shown in the index, beside their pages.
    """
    with tempfile.TemporaryDirectory() as scratch:
        source, built = Path(scratch) / "source", Path(scratch) / "built"
        _write_sources(notebooks, notes, source)
        command: list[str | Path] = [sys.executable, "-m", "sphinx", "--quiet", source, built]
        command += ["--doctree-dir", Path(scratch) / "doctrees", "--jobs", "auto"]
        sphinx = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
        if sphinx.returncode:
            raise ValueError(f"The HTML pages could not be built. Sphinx says:\n{sphinx.stderr}")
        for path in sorted(built.rglob("*")):
            if path.is_file() and not any(map(path.match, (*UNUSED, ".buildinfo", "objects.inv"))):
                signature = SIGNATURE.encode() if path.suffix == ".html" else b""
                write_atomically(out / path.relative_to(built), path.read_bytes() + signature)
    return out / "index.html"


def _write_sources(notebooks: Mapping[str, Path], notes: Mapping[str, str], source: Path) -> None:
    mathjax = Path(str(files("jupyter_server_mathjax"))) / "static"
    shutil.copytree(mathjax, source / "_static/mathjax", ignore=shutil.ignore_patterns(*UNUSED))
    for name in "simadapt.css", "simadapt.js":
        shutil.copyfile(THEME / name, source / "_static" / name)
    shutil.copyfile(THEME / "conf.py", source / "conf.py")

    links, titles = Links(source, notebooks), {}
    for page, path in notebooks.items():
        notebook = page_from(nbformat.read(path, 4), page, links, path.parent)
        titles[page] = title_of(notebook)
        write_atomically(source / f"{page}.ipynb", nbformat.writes(notebook))
    for path, page in links.manual.items():
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        write_atomically(source / f"{page}.md", links.rewrite(text, str(path), page))

    index = WELCOME
    for part, pages in _parts(list(notebooks)).items():
        index += _listing(part, {page: titles[page] for page in pages}, notes)
        index += _sidebar(part, [_entry(page, titles[page]) for page in pages])
    write_atomically(source / "index.md", index + _sidebar("The manual", [*links.manual.values()]))


def _parts(pages: list[str]) -> dict[str, list[str]]:
    """The pages of each part, in reading order. Pages that are no lesson come last."""
    parts = {
        lesson.notebook.stem: ": ".join(filter(None, (lesson.track, lesson.part)))
        for lesson in lessons()
        if lesson.part and lesson.notebook.stem in pages
    }
    members: dict[str, list[str]] = {}
    for page in parts | dict.fromkeys(pages):
        members.setdefault(parts.get(page, OWN_PART), []).append(page)
    return members


def _listing(part: str, titles: Mapping[str, str], notes: Mapping[str, str]) -> str:
    """The part's pages as HTML, in which a user's title or folder name stays text."""
    entries = "".join(
        f'<li><a href="{escape(quote(page))}.html">{escape(title)}</a> '
        f"<small>{escape(' '.join(notes.get(page, '').split()))}</small></li>"
        for page, title in titles.items()
    )
    return f"\n## {part}\n\n<ul>{entries}</ul>\n"


def _entry(page: str, title: str) -> str:
    folder = page.rpartition("/")[0]
    return f"{folder}{folder and ': '}{title} <{page}>"


def _sidebar(caption: str, entries: list[str]) -> str:
    return "\n".join(["\n```{toctree}", ":hidden:", f":caption: {caption}", "", *entries, "```\n"])


def export_pages(out: Path, stored: Sequence[Path] = ()) -> Path:
    """Write NAME.html for each notebook that has been run into `out`, and return the index."""
    return export_runs(out, [out], stored)


def export_runs(out: Path, folders: list[Path], stored: Sequence[Path] = ()) -> Path:
    """One book in `out`, of the runs in these folders, which are `out` or lie within it.

    The `stored` notebooks could not be run. Without an earlier run, they show their own outputs.
    """
    notebooks = {path.stem: path for path in stored}
    notes = dict.fromkeys(notebooks, "not run here: these are its stored outputs")
    for path in sorted(path for folder in folders for path in folder.glob("*.ipynb")):
        if record := read_record(path):
            page = path.relative_to(out).with_suffix("").as_posix()
            notebooks[page], notes[page] = path, _note(record, in_sweep=path.parent != out)
    return build_book(notebooks, out, notes)


def _note(record: dict[str, Any], *, in_sweep: bool) -> str:
    parameters, notes = record.get("parameters", {}), []
    if in_sweep:
        notes.append(", ".join(f"{name} = {value}" for name, value in parameters.items()))
    elif parameters.get("dataset", "auto") != "auto":
        notes.append(f"data: {parameters['dataset']}")
    if record.get("fell_back_from"):
        notes.append("built-in data: the real data could not be had")
    return "; ".join(notes)
