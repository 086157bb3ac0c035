"""Which copy of the course is in use, and its lessons as notebooks/lessons.toml declares them."""

import tomllib
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from simadapt.storage import course_folder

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


def missing_extra(notebook: Path) -> str:
    """What this notebook needs and how to install it, or nothing if it can run."""
    for lesson in lessons():
        if lesson.notebook.name == notebook.name and not all(map(find_spec, lesson.modules)):
            return f'needs the {lesson.extra} extra: pip install ".[{lesson.extra}]"'
    return ""


def _notebooks(course: Path) -> list[Path]:
    return sorted(course.glob("notebooks/[!.]*.ipynb"))
