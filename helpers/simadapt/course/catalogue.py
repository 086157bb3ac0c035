"""Find the course's notebooks, and settle the parameters of a run before any kernel starts."""

import json
import tomllib
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import nbformat

from simadapt.course.parameters import parse_text, unknown_name
from simadapt.files import course_folder

DECLARATION = "notebooks/lessons.toml"


class Lesson(NamedTuple):
    notebook: Path
    part: str
    track: str
    question: str
    extra: str = ""  # of the package, if the lesson needs one
    modules: tuple[str, ...] = ()  # which that extra installs


def course_in_use() -> Path:
    """The checkout or `simadapt copy` that holds the working folder, or else the package's own."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        # The releases' copies have no declaration.
        is_released_copy = (folder / "data/example/planted.csv").is_file()
        if (folder / DECLARATION).is_file() or (is_released_copy and _notebooks(folder)):
            return folder
    return course_folder()


def lessons() -> list[Lesson]:
    """The course's notebooks in reading order. Those that are not declared come last."""
    course = course_in_use()
    file = (course if (course / DECLARATION).is_file() else course_folder()) / DECLARATION
    found, waiting = [], _notebooks(course)
    try:
        declared = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        needs = {
            name: (extra, tuple(table["modules"]))
            for extra, table in declared.get("extra", {}).items()
            for name in table["lessons"]
        }
        for part in declared["part"]:
            for name, question in part["lessons"].items():
                for path in [p for p in waiting if name in (p.stem, p.stem.partition("_")[0])]:
                    place = part["name"], part.get("track", "")
                    found.append(Lesson(path, *place, question, *needs.get(name, ())))
                    waiting.remove(path)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(
            f"{file} must hold [[part]] tables, each with a name and lines such as "
            f'lessons.01 = "A question?" ({type(error).__name__}: {error}).'
        ) from None
    return found + [Lesson(path, "", "", "") for path in waiting]


def experiments() -> list[Path]:
    """The notebooks of the full-size experiments."""
    return sorted(course_in_use().glob("notebooks/experiments/[!.]*.ipynb"))


def missing_extra(notebook: Path) -> str:
    """What this notebook needs and how to install it, or nothing if it can run."""
    for lesson in lessons():
        if lesson.notebook.name == notebook.name and not all(map(find_spec, lesson.modules)):
            return f'needs the {lesson.extra} extra: pip install ".[{lesson.extra}]"'
    return ""


def _notebooks(course: Path) -> list[Path]:
    return sorted(course.glob("notebooks/[!.]*.ipynb"))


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
        matches = [
            path
            for path in course + experiments()
            if {name, name.zfill(2)} & {path.stem.partition("_")[0], path.stem, path.name}
        ]
        if name.endswith(".ipynb") and Path(name).is_file():
            matches = [Path(name)]
        if not matches:
            raise unknown_name("notebook", name, [path.stem for path in course])
        found += matches
    found = list({path.resolve(): path for path in found}.values())
    stems = [path.stem for path in found]
    if clash := [stem for stem in stems if stems.count(stem) > 1 or stem in ("index", "search")]:
        raise ValueError(f"Two pages would be called {clash[0]}.html. Rename that notebook.")
    return found or course


def plan_runs(notebooks: Sequence[Path], given: Mapping[str, str], profile: str) -> list[Plan]:
    """Checked parameters for each notebook. A given one applies to every notebook that has it."""
    loaded = {path: _read(path) for path in notebooks}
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


def _read(path: Path) -> nbformat.NotebookNode:
    try:
        return nbformat.read(path, 4)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise ValueError(f"{path} is not a notebook: {str(error).splitlines()[0]}") from None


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
