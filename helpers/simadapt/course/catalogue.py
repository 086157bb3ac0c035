"""Find the course's notebooks, and settle the parameters of a run before any kernel starts."""

import ast
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import nbformat

from simadapt.course.parameters import unknown_name
from simadapt.storage import course_folder


class Plan(NamedTuple):
    notebook: Path
    defaults: dict[str, Any]
    changes: dict[str, Any]  # what papermill injects


def find_notebooks(names: Sequence[str]) -> list[Path]:
    """The notebooks with these numbers, names or paths; with none, the whole course."""
    course = sorted((course_folder() / "notebooks").glob("*.ipynb"))
    found = []
    for name in names:
        matches = [p for p in course if name.zfill(2) in (p.stem[:2], p.stem, p.name)]
        if name.endswith(".ipynb") and Path(name).is_file():
            matches = [Path(name)]
        if not matches:
            raise unknown_name("notebook", name, [path.stem for path in course])
        found += matches
    return list(dict.fromkeys(found)) or course


def plan_runs(notebooks: Sequence[Path], given: Mapping[str, str], profile: str) -> list[Plan]:
    """Checked parameters for each notebook. A given one applies to every notebook that has it."""
    loaded = {path: nbformat.read(path, 4) for path in notebooks}
    defaults = {path: _defaults(notebook) for path, notebook in loaded.items()}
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
        plans.append(Plan(path, defaults[path], dict(sorted(changes.items()))))
    return plans


def parse_value(text: str, default: Any) -> Any:
    """Command-line text as a value. Text stays text if the default is text: a folder named 2024."""
    if isinstance(default, str):
        return text
    for parse in (json.loads, ast.literal_eval):
        try:
            return parse(text)
        except (ValueError, SyntaxError):
            pass
    return text  # the notebook's rule will name what was expected


def _defaults(notebook: nbformat.NotebookNode) -> dict[str, Any]:
    values: dict[str, Any] = {}
    exec(_tagged(notebook, "parameters"), {}, values)
    return values


def _tagged(notebook: nbformat.NotebookNode, tag: str) -> str:
    return "\n".join(c.source for c in notebook.cells if tag in c.metadata.get("tags", []))
