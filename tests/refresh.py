"""Rewrite what is derived: the docs' marked figures and tables, and the notebooks' stored outputs.

    python tests/refresh.py                     everything
    python tests/refresh.py docs                every page, and the map in notebook 00
    python tests/refresh.py 04 docs/svml.md     these only

A quoted figure is followed by a comment that names its cell of figures/tables:

    153<!-- scorecard: learner=liblinear, constraint_set=all: final -->

A quoted table follows a comment that names its rows, and its headings are the CSV's columns:

    <!-- table scorecard: constraint_set=all -->

Numbers keep the decimals that they were written with. The tables `lessons` and `parameters` are
made from notebooks/lessons.toml and the notebooks.
"""

import json
import re
import sys
import tempfile
from functools import cache
from itertools import zip_longest

import simadapt.cli  # noqa: F401  (it makes nbformat quick to import)

# isort: split
import nbformat
import pandas as pd
from nbclient import NotebookClient

from simadapt.course.catalogue import (
    experiments,
    find_notebooks,
    find_title,
    lessons,
    missing_extra,
    needed_extra,
)
from simadapt.course.experiment import stored_table
from simadapt.course.handout import STARTER
from simadapt.course.run import RECORD_CELL, ThisEnvironment
from simadapt.files import course_folder, write_atomically

ROOT = course_folder()
PAGES = [ROOT / "README.md", ROOT / "data/README.md", *sorted(ROOT.glob("docs/*.md"))]
OVERVIEW = ROOT / "notebooks/00_overview.ipynb"
FIGURE = re.compile(r"(-?[\d,]*\.?\d+)(<!-- (\w+): (.*?): ([^:]*?) -->)")
TABLE = re.compile(r"(<!-- table (\w+):? ?(.*?) -->\n)((?:\|.*(?:\n|\Z))+)")
COMMON_PARAMETERS = ("dataset", "seed", "n_jobs")  # the manual describes these once


@cache
def lessons_table():
    rows, last_part = [], None
    for lesson in lessons():
        notebook = nbformat.read(lesson.notebook, 4)
        minutes = re.search(r"\*\*Time:\*\*\D*(\d+)", notebook.cells[0].source)[1]
        link = f"[{find_title(notebook)[0].partition(':')[0]}]({lesson.notebook.name})"
        extra, _ = needed_extra(lesson.notebook)
        note = f" It needs the extra `{extra}`." if extra else ""
        part = f"**{lesson.part}**" if lesson.part != last_part else ""
        rows.append((lesson.track, part, link, lesson.question + note, minutes))
        last_part = lesson.part
    return pd.DataFrame(rows, columns=["track", "part", "lesson", "question", "minutes"])


@cache
def parameters_table():
    rows = []
    for path in find_notebooks([]):
        cells = nbformat.read(path, 4).cells
        [source] = (cell.source for cell in cells if "parameters" in cell.metadata.get("tags", []))
        link = f"[{path.stem.partition('_')[0]}](../notebooks/{path.name})"
        for name, default, meaning in re.findall(r"^(\w+) = (.*?)(?:  # (.*))?$", source, re.M):
            if name not in COMMON_PARAMETERS:
                rows.append((link, f"`{name}`", f"`{default}`", meaning))
    table = pd.DataFrame(rows, columns=["notebook", "parameter", "default", "meaning"])
    alike = table.groupby(["parameter", "default"], sort=False, as_index=False)
    return alike.agg(notebooks=("notebook", ", ".join), meaning=("meaning", "first"))


def rows_of(table, conditions):
    made = {"lessons": lessons_table, "parameters": parameters_table}
    frame = made[table]() if table in made else stored_table(table)
    for column, value in re.findall(r"(\w+)=(.*?)(?=, \w+=|$)", conditions):
        frame = frame[frame[column].astype(str) == value]
    if frame.empty:
        raise ValueError(f"The table {table} has no row with {conditions}.")
    return frame


def written_like(quoted, value, examples=()):
    """The value with the decimals and commas of `quoted`, or of its column's `examples`."""
    if isinstance(value, str | bool) or pd.isna(value):
        return "" if pd.isna(value) else str(value)
    numbers = [text for text in (quoted, *examples) if re.fullmatch(r"-?[\d,]*\.?\d+", text)]
    if not numbers:
        return f"{value:g}"
    digits = len(numbers[0].partition(".")[2])
    if numbers[0] == quoted and abs(float(quoted.replace(",", "")) - value) <= 0.5001 / 10**digits:
        return quoted  # a half may have been rounded either way
    comma = "" if re.match(r"-?\d{4}", numbers[0]) else ","
    return f"{value:z{comma}.{digits}f}"


def refreshed(text):
    def figure(found):
        quoted, marker, table, conditions, column = found.groups()
        values = rows_of(table, conditions)[column]
        if len(values) > 1 or values.isna().any():
            raise ValueError(f"{marker} must name one number, and names {values.tolist()}.")
        return written_like(quoted, values.item()) + marker

    def table(found):
        marker, name, conditions, block = found.groups()
        lines = block.splitlines()
        header, _, *body = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
        columns = list(zip(*body, strict=True)) or [()] * len(header)
        wanted, kept = rows_of(name, conditions)[header].astype(object).to_numpy(), lines[:2]
        for values, old, line in zip_longest(wanted, body[: len(wanted)], lines[2:][: len(wanted)]):
            cells = list(map(written_like, old or [""] * len(header), values, columns))
            kept.append(line if cells == old else f"| {' | '.join(cells)} |")
        return marker + "\n".join(kept) + "\n" * block.endswith("\n")

    return TABLE.sub(table, FIGURE.sub(figure, text))


def refresh_page(path):
    write_atomically(path, refreshed(path.read_text(encoding="utf-8")))


def refresh_prose(path):
    notebook = nbformat.read(path, 4)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = refreshed(cell.source)
    write_atomically(path, nbformat.writes(notebook) + "\n")


def refresh_outputs(path):
    """Store one run on the real data. Prose that is edited while it runs is kept."""
    ran = nbformat.read(path, 4)
    ran.cells.append(nbformat.v4.new_code_cell(RECORD_CELL))
    with tempfile.TemporaryDirectory() as scratch:
        NotebookClient(
            ran,
            kernel_manager_class=ThisEnvironment,
            startup_timeout=180,
            coalesce_streams=True,
            store_widget_state=False,
            extra_arguments=["--log-level=CRITICAL"],
        ).execute(cwd=scratch)
    if wanted := json.loads(ran.cells.pop().outputs[-1].text)["fell_back_from"]:
        raise SystemExit(f"{path.stem} was not stored: it could not have the data of {wanted}.")
    notebook = nbformat.read(path, 4)
    if [cell.source for cell in code_cells(notebook)] != [cell.source for cell in code_cells(ran)]:
        raise SystemExit(f"{path.stem} was not stored: its code was edited while it ran.")
    for cell, done in zip(code_cells(notebook), code_cells(ran), strict=True):
        cell.outputs, cell.execution_count = done.outputs, done.execution_count
    for cell in notebook.cells:
        tags = cell.metadata.get("tags")
        cell.metadata = {"tags": tags} if tags else {}
        if "hide-input" in (tags or ()):  # the book folds by the tag, and JupyterLab by this
            cell.metadata["jupyter"] = {"source_hidden": True}
        if "problem" in (tags or ()):  # the students' copy gets it back, whatever was typed there
            cell.metadata[STARTER] = cell.source
    kept = {k: v for k, v in ran.metadata.items() if k in ("kernelspec", "language_info")}
    own = {k: v for k, v in notebook.metadata.items() if k == "simadapt"}
    notebook.metadata = kept | own
    write_atomically(path, nbformat.writes(notebook) + "\n")


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def main(names):
    pages = [ROOT / name for name in names if name.endswith(".md")]
    chosen = [name for name in names if name != "docs" and not name.endswith(".md")]
    notebooks = (
        find_notebooks(chosen) if chosen else [] if names else find_notebooks([]) + experiments()
    )
    if "docs" in names or not names:
        pages = PAGES
        refresh_prose(OVERVIEW)
    for path in pages:
        refresh_page(path)
    for path in notebooks:
        if reason := missing_extra(path):
            print(f"{path.stem} was left as it is: it {reason}")
            continue
        refresh_outputs(path)
        refresh_prose(path)
        print(f"{path.stem}: stored", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
