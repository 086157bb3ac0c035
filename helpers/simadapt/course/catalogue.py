"""Find the course's notebooks, and settle the parameters of a run before any kernel starts."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import nbformat

from simadapt.course._lessons import lessons
from simadapt.course.parameters import parse_text, unknown_name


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
        matches = [p for p in course if {name, name.zfill(2)} & {p.stem[:2], p.stem, p.name}]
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
