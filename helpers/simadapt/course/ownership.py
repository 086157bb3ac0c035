"""Which files in an output folder simadapt wrote, and so may replace. All others are refused.

Each file carries its own mark, so that two commands can share a folder with no list to agree on.
"""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import nbformat

from simadapt.files import _refuse_to_replace

SIGNATURE = "\n<!-- written by simadapt -->\n"  # ends every page
RELEASED_INDEX = "<h1>simadapt: learning what “similar” means</h1><ul>"
BOOK_MARK = "_static/simadapt.css"
BOOK_PARTS = ("_static", "_images", "_downloads", "_sources", "manual", "searchindex.js")
SWEEP_HEADER = "run,built_in_data"


def sign(notebook: nbformat.NotebookNode) -> None:
    notebook.metadata["simadapt_cells_sha256"] = _digest(notebook)


def read_record(notebook: Path) -> dict[str, Any] | None:
    """The record of the run that wrote this notebook, if there is one."""
    try:
        record = json.loads(notebook.with_suffix(".json").read_bytes())
        return record if record["notebook"] == notebook.stem and "versions" in record else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def run_files(out: Path, name: str) -> list[Path]:
    """The files that a run of this notebook writes in `out`."""
    files = [out / f"{name}{suffix}" for suffix in (".ipynb", ".json", ".html")]
    return [*files, out / "failed" / f"{name}.ipynb"]


def book_files(out: Path) -> list[Path]:
    parts = [] if (out / BOOK_MARK).is_file() else BOOK_PARTS
    return [out / name for name in ("index.html", "search.html", *parts)]


def refuse_to_replace(paths: Iterable[Path]) -> None:
    _refuse_to_replace(paths, _is_ours)


def _is_ours(path: Path) -> bool:
    text = path.read_text(encoding="utf-8", errors="replace")
    match path.suffix:
        case ".ipynb":
            return _is_unedited(path, text)
        case ".json":
            return bool(read_record(path))
        case ".html":  # release 0.1 did not sign its pages
            released = RELEASED_INDEX in text or (read_record(path) and "jp-Notebook" in text)
            return text.endswith(SIGNATURE) or bool(released)
        case _:
            return text.startswith(SWEEP_HEADER)


def _is_unedited(path: Path, text: str) -> bool:
    try:
        notebook = nbformat.reads(text, 4)
    except (ValueError, AttributeError, nbformat.ValidationError):
        return False
    if digest := notebook.metadata.get("simadapt_cells_sha256"):
        return bool(digest == _digest(notebook))
    # Release 0.1 signed nothing: it wrote a record beside a run, and papermill marked a failure.
    return bool(read_record(path)) or (
        path.parent.name == "failed" and "papermill" in notebook.metadata
    )


def _digest(notebook: nbformat.NotebookNode) -> str:
    return hashlib.sha256(json.dumps([cell.source for cell in notebook.cells]).encode()).hexdigest()
