"""Find the course's notebooks, and settle the parameters of a run before any kernel starts."""

import json
import re
import tomllib
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
from markdown_it import MarkdownIt

from simadapt.course.parameters import parse_text, unknown_name
from simadapt.files import course_folder

DECLARATION = "notebooks/lessons.toml"


class Lesson(NamedTuple):
    notebook: Path
    part: str
    track: str
    question: str


def course_in_use() -> Path:
    """The checkout or `simadapt copy` that holds the working folder, or else the package's own."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / DECLARATION).is_file():
            return folder
    return course_folder()


def _declaration() -> dict[str, Any]:
    file = course_in_use() / DECLARATION
    try:
        declared = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        places = [
            (name, part["name"], part.get("track", ""), question)
            for part in declared["part"]
            for name, question in part["lessons"].items()
        ]
        needs = {
            name: (extra, table["modules"])
            for extra, table in declared.get("extra", {}).items()
            for name in table["lessons"]
        }
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(
            f"{file} must hold [[part]] tables, each with a name and lines such as "
            f'lessons.01 = "A question?" ({type(error).__name__}: {error}).'
        ) from None
    return {"places": places, "needs": needs}


def _named(name: str, paths: Sequence[Path]) -> Path | None:
    """The notebook with this name or number. The shortest name wins, so a copy never does."""
    exact = [path for path in paths if name in (path.stem, path.name)]
    numbered = [path for path in paths if path.stem.partition("_")[0] in (name, name.zfill(2))]
    originals = [path for path in numbered if not re.search(r"-Copy\d+$", path.stem)]
    return min(exact or originals, key=lambda path: len(path.stem), default=None)


def lessons() -> list[Lesson]:
    """The course's notebooks in reading order. Those that are not declared come last."""
    found, waiting = [], sorted(course_in_use().glob("notebooks/[!.]*.ipynb"))
    for name, *place in _declaration()["places"]:
        if path := _named(name, waiting):
            found.append(Lesson(path, *place))
            waiting.remove(path)
    return found + [Lesson(path, "", "", "") for path in waiting]


def experiments() -> list[Path]:
    """The notebooks of the full-size experiments."""
    return sorted(course_in_use().glob("notebooks/experiments/[!.]*.ipynb"))


def needed_extra(notebook: Path) -> tuple[str, list[str]]:
    """The extra of the package that this notebook needs, if any, and the modules that it brings."""
    needs = _declaration()["needs"]
    return needs.get(notebook.stem) or needs.get(notebook.stem.partition("_")[0], ("", []))


def missing_extra(notebook: Path) -> str:
    """What this notebook needs and how to install it, or nothing if it can run."""
    extra, modules = needed_extra(notebook)
    if all(map(find_spec, modules)):
        return ""
    return f'needs the {extra} extra: pip install ".[{extra}]"'


def find_title(notebook: nbformat.NotebookNode) -> tuple[str, int, range]:
    """The title, its cell and its lines there; an empty title if there is none.

    It is the first top-level heading that starts with a number, as a lesson's does, or else the
    first of all. So a note that is added above a lesson does not rename it.
    """
    headings = []
    for place, cell in enumerate(notebook.cells):
        tokens = MarkdownIt().parse(cell.source) if cell.cell_type == "markdown" else []
        for opening, text in pairwise(tokens):
            if opening.type == "heading_open" and opening.tag == "h1" and not opening.level:
                headings.append((text.content, place, range(*opening.map or (0,))))
    numbered = [heading for heading in headings if re.match(r"(\d\d|Appendix)[.:] ", heading[0])]
    return (numbered or headings or [("", 0, range(0))])[0]


class Plan(NamedTuple):
    notebook: Path
    defaults: dict[str, Any]
    changes: dict[str, Any]  # what papermill injects
    downloads: Sequence[str] = ()  # the starts of the names of the public files that it will read


def find_notebooks(names: Sequence[str]) -> list[Path]:
    """The notebooks with these numbers, names or paths; with none, the whole course in order."""
    course = [lesson.notebook for lesson in lessons()]
    found = []
    for name in names:
        is_file = name.endswith(".ipynb") and Path(name).is_file()
        if not (path := Path(name) if is_file else _named(name, course + experiments())):
            raise unknown_name("notebook", name, [path.stem for path in course])
        found.append(path)
    found = list({path.resolve(): path for path in found}.values())
    stems = [path.stem for path in found]
    if clash := [stem for stem in stems if stems.count(stem) > 1 or stem in ("index", "search")]:
        raise ValueError(f"Two pages would be called {clash[0]}.html. Rename that notebook.")
    return found or course


def plan_runs(notebooks: Sequence[Path], given: Mapping[str, str], profile: str) -> list[Plan]:
    """Checked parameters for each notebook. A given one applies to every notebook that has it."""
    loaded = {path: read_notebook(path) for path in notebooks}
    defaults = {path: _defaults(path, notebook) for path, notebook in loaded.items()}
    known = sorted({name for values in defaults.values() for name in values})
    for name in given:
        if name not in known:
            raise unknown_name("parameter", name, known)
    plans = []
    for path, notebook in loaded.items():
        profiles = notebook.metadata.get("simadapt", {})
        changes = json.loads(json.dumps(profiles.get(profile, {})))
        for name in given.keys() & defaults[path].keys():
            changes[name] = parse_value(given[name], defaults[path][name])
        try:
            exec(_tagged(notebook, "check-parameters"), defaults[path] | changes)
        except ValueError as error:
            raise ValueError(f"{path.stem}: {error}") from None
        dataset = (defaults[path] | changes).get("dataset")
        downloads = profiles.get("downloads", []) if is_usual_data(dataset, notebook) else []
        plans.append(Plan(path, defaults[path], dict(sorted(changes.items())), downloads))
    return plans


def is_usual_data(dataset: Any, notebook: nbformat.NotebookNode) -> bool:
    """Whether `dataset` asks for the public data that the notebook was written about."""
    return dataset in (
        "auto",
        notebook.metadata.get("simadapt", {}).get("paper", {}).get("dataset"),
    )


def parse_value(text: str, default: Any) -> Any:
    """Command-line text as a value. Text stays text if the default is text: a folder named 2024."""
    return text if isinstance(default, str) else parse_text(text)


def read_notebook(path: Path) -> nbformat.NotebookNode:
    """The notebook, or an error that names the file if it is damaged."""
    try:
        notebook = nbformat.reads(path.read_text(encoding="utf-8-sig"), 4)
        for cell in notebook.cells:
            cell.cell_type, cell.source, cell.metadata  # noqa: B018  (each must be there)
    except (ValueError, AttributeError, TypeError, nbformat.ValidationError) as error:
        reason = str(error).partition("\n")[0]
        raise ValueError(f"{path} is damaged, or is not a notebook: {reason}") from None
    return notebook


def _defaults(path: Path, notebook: nbformat.NotebookNode) -> dict[str, Any]:
    values: dict[str, Any] = {}
    try:
        exec(_tagged(notebook, "parameters"), {}, values)
        json.dumps(values)  # they go into the run's record
    except Exception as error:  # the cell is the user's code
        raise ValueError(
            f"{path.stem}: the parameters cell must hold plain literals, such as size = 3 or "
            f'place = "shed" ({type(error).__name__}: {error}).'
        ) from None
    return values


def _tagged(notebook: nbformat.NotebookNode, tag: str) -> str:
    return "\n".join(c.source for c in notebook.cells if tag in c.metadata.get("tags", []))
