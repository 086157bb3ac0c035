"""Notebooks and the manual as one book of HTML pages, built by Sphinx with MyST-NB."""

import base64
import json
import re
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

from simadapt.course.catalogue import course_in_use, experiments, find_title, lessons, read_notebook
from simadapt.course.run import ORIGIN, SIGNATURE, is_ours, read_record, require_free
from simadapt.files import write_atomically

THEME = Path(__file__).with_name("theme")
UNUSED = ("localization", "mathmaps", "mathjax-sre.js", "SVG", "*.map")  # of MathJax and the theme
OWN_PART, EXPERIMENTS = "Your notebooks", "The full-size experiments"
MANUAL_ORDER = (
    "docs/install.md", "docs/teaching.md", "docs/parameters.md", "docs/own-data.md",
    "docs/features.md", "docs/collection.md", "docs/report.md", "docs/running-a-study.md",
    "docs/api.md", "docs/svml.md", "docs/results.md", "docs/extending.md",
    "data/README.md", "data/example/README.md", "docs/glossary.md", "docs/bibliography.md",
    "docs/*.md",
)  # fmt: skip
WELCOME = """# simadapt: learning what “similar” means

A course on learning a distance, from odd-one-out votes and from class labels.
"""


def build_book(notebooks: Mapping[str, Path], out: Path, notes: Mapping[str, str]) -> Path:
    """Write a page PAGE.html for each {PAGE: notebook}, and return the index. Nothing is executed.

    `notes` are shown in the index, beside their pages. The manual and the experiments' stored
    notebooks are added. Pages of an earlier book that this one lacks are removed.
    """
    notebooks = {**notebooks, **{f"experiments/{path.stem}": path for path in experiments()}}
    require_free(out / f"{page}.html" for page in notebooks)
    with tempfile.TemporaryDirectory() as scratch:
        source, built = Path(scratch) / "source", Path(scratch) / "built"
        _write_sources(notebooks, notes, source)
        command: list[str | Path] = [sys.executable, "-m", "sphinx", "--quiet", source, built]
        command += ["--doctree-dir", Path(scratch) / "doctrees", "--jobs", "auto"]
        sphinx = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
        if sphinx.returncode:
            raise ValueError(f"The HTML pages could not be built. Sphinx says:\n{sphinx.stderr}")
        print(
            *re.findall(r".*: the book lacks .*\n", sphinx.stderr), sep="", end="", file=sys.stderr
        )
        for pattern in "*.html", "experiments/*.html", "manual/**/*.html":
            for page in out.glob(pattern):
                if not (built / page.relative_to(out)).exists() and is_ours(page):
                    page.unlink()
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

    course, titles, origins = course_in_use(), {}, {}
    for page, path in notebooks.items():
        notebook = read_notebook(path)
        origins[page] = str(path.resolve().parent / notebook.metadata.get(ORIGIN, ""))
        titles[page] = _prepare(notebook, page, source.with_name("pasted"))
        write_atomically(source / f"{page}.ipynb", nbformat.writes(notebook))
    manual = {
        str(path.resolve()): f"manual/{path.relative_to(course).with_suffix('').as_posix()}"
        for pattern in MANUAL_ORDER
        for path in sorted(course.glob(pattern))
    }
    for file, page in manual.items():
        origins[page] = str(Path(file).parent)
        write_atomically(source / f"{page}.md", Path(file).read_bytes())
    book = {"origins": origins, "manual": manual, "notebooks": str(course / "notebooks")}
    write_atomically(source / "book.json", json.dumps(book))

    index = WELCOME
    for part, pages in _parts(list(notebooks)).items():
        index += _listing(part, {page: titles[page] for page in pages}, notes)
        index += _sidebar(part, [_entry(page, titles[page]) for page in pages])
    write_atomically(source / "index.md", index + _sidebar("The manual", [*manual.values()]))


def _prepare(notebook: nbformat.NotebookNode, page: str, pasted: Path) -> str:
    """Put the title first, write out pasted pictures, and describe figures. Returns the title."""
    title, place, lines = find_title(notebook)
    if title:
        source = notebook.cells[place].source.split("\n")
        notebook.cells[place].source = "\n".join(source[: lines.start] + source[lines.stop :])
    heading = title = title or Path(page).name
    notebook.cells.insert(0, nbformat.v4.new_markdown_cell(f"# {title}"))
    for number, cell in enumerate(notebook.cells):
        for name, forms in sorted(cell.pop("attachments", {}).items(), reverse=True):
            kind, data = next(iter(forms.items()))
            suffix = kind.partition("/")[2].removesuffix("+xml")
            file = pasted / page / str(number) / f"{quote(name, safe='')}.{suffix}"
            write_atomically(
                file, data if data.lstrip().startswith("<") else base64.b64decode(data)
            )
            for written in {name, quote(name)}:
                cell.source = cell.source.replace(f"attachment:{written}", quote(file.as_posix()))
        if cell.cell_type == "markdown":
            heading = [heading, *re.findall(r"^#+ (.*)", cell.source, re.MULTILINE)][-1]
        elif any("image/png" in output.get("data", {}) for output in cell.get("outputs", [])):
            cell.metadata.setdefault("mystnb", {"image": {"alt": f"Figure: {heading}"}})
    notebook.metadata.pop("widgets", None)  # their scripts would come from the web
    return title


def _parts(pages: list[str]) -> dict[str, list[str]]:
    """The pages of each part, in reading order. Pages that are no lesson come last."""
    parts = {
        lesson.notebook.stem: ": ".join(filter(None, (lesson.track, lesson.part)))
        for lesson in lessons()
        if lesson.part and lesson.notebook.stem in pages
    }
    members: dict[str, list[str]] = {}
    for page in parts | dict.fromkeys(pages):
        rest = EXPERIMENTS if page.startswith("experiments/") else OWN_PART
        members.setdefault(parts.get(page, rest), []).append(page)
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
    folder = page.rpartition("/")[0].removeprefix("experiments")
    return f"{folder}{folder and ': '}{title} <{page}>"


def _sidebar(caption: str, entries: list[str]) -> str:
    return "\n".join(["\n```{toctree}", ":hidden:", f":caption: {caption}", "", *entries, "```\n"])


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
