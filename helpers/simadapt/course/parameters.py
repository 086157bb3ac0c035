"""Rules for notebook parameters.

papermill only warns about a misspelt name, and passes `false` or `[1,2]` on as text. So the cell
after each `parameters` cell, tagged `check-parameters`, calls `check_parameters`. `simadapt run`
executes those two cells of every notebook before it starts any kernel.
"""

import ast
import json
import math
import os
from collections.abc import Callable, Mapping, MutableMapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

BUILT_IN = ("", "auto", "magnatagatune", "things", "materials", "simulated")


class Rule(NamedTuple):
    accepts: Callable[[Any], bool]
    description: str
    takes_paths: bool = False
    choices: tuple[Any, ...] = ()  # the values that it lists by name


def whole_number(low: int, high: int) -> Rule:
    """Accept an integer from `low` to `high`."""
    return Rule(
        lambda value: type(value) is int and low <= value <= high,
        f"a whole number from {low} to {high}",
    )


def number(low: float, high: float) -> Rule:
    """Accept a finite number from `low` to `high`."""
    return Rule(
        lambda value: type(value) in (int, float) and math.isfinite(value) and low <= value <= high,
        f"a number from {low:g} to {high:g}",
    )


def one_of(*choices: Any) -> Rule:
    """Accept only these values."""
    return Rule(
        lambda value: any(type(value) is type(choice) and value == choice for choice in choices),
        "one of " + ", ".join(map(repr, choices)),
        choices=choices,
    )


def list_of(rule: Rule) -> Rule:
    """Accept a list, not empty, whose entries all follow `rule`."""
    return Rule(
        lambda value: type(value) is list and bool(value) and all(map(rule.accepts, value)),
        f"a list that is not empty, each entry {rule.description}",
    )


def is_study_folder(dataset: str) -> bool:
    """Whether `dataset` is a user's folder. A built-in name wins over a folder of that name."""
    return dataset not in BUILT_IN and _expanded(dataset).is_dir()


def name_or_folder(*names: str) -> Rule:
    """Accept one of these names, or the path of a folder that exists."""
    return Rule(
        lambda value: type(value) is str and (value in names or is_study_folder(value)),
        f"{one_of(*names).description}, or a study folder that exists",
        takes_paths=True,
        choices=names,
    )


def name_or_file(*names: str) -> Rule:
    """Accept one of these names, or the path of a file that exists."""
    return Rule(
        lambda value: type(value) is str and (value in names or _expanded(value).is_file()),
        f"{one_of(*names).description}, or a file that exists",
        takes_paths=True,
        choices=names,
    )


STUDY = name_or_folder("auto", "magnatagatune", "simulated")
CYCLE_FILTER = one_of("undirected", "directed")
TEXT = Rule(lambda value: type(value) is str, "text")
SEED = whole_number(0, 2**31 - 1)
N_JOBS = Rule(
    lambda value: type(value) is int and (value == -1 or 1 <= value <= 1024),
    "-1 (every core) or a whole number from 1 to 1024",
)


def check_parameters(namespace: MutableMapping[str, Any], /, **rules: Rule) -> None:
    """Raise a ValueError for a value that breaks its rule, or an injected name that has none.

    Text is first replaced, in `namespace`, by what it stands for: "[3,30]", or a path with a ~.
    """
    for name in _injected_names(namespace):
        if name not in rules:
            raise unknown_name("parameter", name, list(rules))
    for name, rule in rules.items():
        given = namespace[name]
        meant = [value for value in _meanings(given, rule) if rule.accepts(value)]
        if not meant:
            relative = rule.takes_paths and not _expanded(str(given)).is_absolute()
            where = f" It was looked for in {Path.cwd()}." if relative else ""
            raise ValueError(f"{name} must be {rule.description}; got {given!r}.{where}")
        if meant[0] is not given:
            namespace[name] = meant[0]


def parse_text(text: str) -> Any:
    """The JSON or Python value that the text spells, or else the text."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError):
            return parse(text)
    return text


def _expanded(path: str) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111  (Path's own raises for an unknown user)


def _meanings(value: Any, rule: Rule) -> list[Any]:
    """papermill's -p passes a list on as text, and reads a folder named 2024 as a number."""
    if not isinstance(value, str):
        return [value, str(value)] if type(value) is int else [value]
    if rule.takes_paths and value.startswith("~"):
        return [str(_expanded(value))]
    if rule.takes_paths and value:  # a folder may have the name of a study that is not on offer
        return [value, f"./{value}"]
    return [value, parse_text(value)]


def unknown_name(kind: str, name: str, valid: list[str]) -> ValueError:
    guess = "".join(f" Did you mean {match!r}?" for match in get_close_matches(name, valid, n=1))
    return ValueError(f"Unknown {kind} {name!r}.{guess} Valid choices: {', '.join(valid)}.")


def _injected_names(namespace: Mapping[str, Any]) -> list[str]:
    """The names that papermill set: IPython's history shows the cell that it injected."""
    cells = [cell for cell in namespace.get("In", []) if cell.startswith("# Parameters\n")]
    nodes = ast.walk(ast.parse(cells[-1] if cells else ""))
    return [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
