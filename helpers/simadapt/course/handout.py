"""A copy of the course to edit or to hand out, with the files that its pages show."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from simadapt.course.catalogue import read_notebook
from simadapt.files import refuse_to_replace, staged_folder, write_atomically

PARTS = ("notebooks", "docs", "figures", "data")
FOR_TEACHERS = ("solutions", "teaching.md")
STARTER = "simadapt_starter"  # in the metadata of a cell tagged `problem`: its code as it was set


def copy_course(course: Path, folder: Path, *, solutions: bool) -> list[str]:
    """Copy the course whole or not at all. Returns the notebooks whose problems were restored."""
    refuse_to_replace(folder / part for part in PARTS)
    if any(folder.resolve().is_relative_to(course / part) for part in PARTS):
        raise ValueError(f"{folder} lies in what would be copied. Choose another folder.")
    left_out = ["__pycache__", ".ipynb_checkpoints", *([] if solutions else FOR_TEACHERS)]
    ignore, restored = shutil.ignore_patterns(*left_out), []
    notebooks = {
        path.relative_to(course): read_notebook(path)
        for path in sorted(course.glob("notebooks/**/*.ipynb"))
        if set(left_out).isdisjoint(path.relative_to(course).parts)
    }
    linked = {
        file
        for path, notebook in notebooks.items()
        for file in _linked_files(notebook, course / path, course.resolve())
        if file.parts[0] not in PARTS and set(left_out).isdisjoint(file.parts)
    }
    refuse_to_replace(folder / file for file in linked)
    with staged_folder(folder) as draft:
        for part in PARTS:
            if (course / part).is_dir():
                shutil.copytree(
                    course / part, draft / part, ignore=ignore, copy_function=shutil.copyfile
                )
        for file in linked:
            write_atomically(draft / file, (course / file).read_bytes())
        for path, notebook in notebooks.items():
            if not solutions and _restore_problems(notebook):
                write_atomically(draft / path, nbformat.writes(notebook) + "\n")
                restored.append(path.stem)
    return restored


def _restore_problems(notebook: nbformat.NotebookNode) -> bool:
    """Put the starter code back, and drop the outputs that a solution may have left."""
    solved = False
    for cell in notebook.cells:
        is_problem = "problem" in cell.metadata.get("tags", [])
        if cell.cell_type == "code" and is_problem and STARTER in cell.metadata:
            solved |= cell.source != cell.metadata[STARTER] or bool(cell.outputs)
            cell.source = cell.metadata[STARTER]
        if cell.cell_type == "code" and solved:
            cell.outputs, cell.execution_count = [], None
    return solved


def _linked_files(notebook: nbformat.NotebookNode, path: Path, course: Path) -> Iterator[Path]:
    """The files, other than pages, that the notebook shows or offers, from the course's folder."""
    for cell in notebook.cells:
        html = MarkdownIt().render(cell.source) if cell.cell_type == "markdown" else ""
        for element in BeautifulSoup(html, "html.parser").select("[src], [href]"):
            address = urlsplit(str(element.get("src") or element.get("href") or ""))
            file = (path.parent / unquote(address.path)).resolve()
            if address.scheme or file.suffix in (".md", ".ipynb") or not file.is_file():
                continue
            if file.is_relative_to(course):
                yield file.relative_to(course)
            elif element.has_attr("src"):
                raise ValueError(
                    f"{path.name} shows {file}, which is outside the course's folder, so a copy "
                    f"would lack it. Move it into {course}, and change the link."
                )
