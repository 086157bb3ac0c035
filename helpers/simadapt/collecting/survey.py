"""A site on which anyone can answer a study's questions (docs/running-a-study.md).

The page and its script come from site/. What is particular to the study goes into study.js, and
into media/, whose files are named by checksums.
"""

import json
import re
from math import ceil, comb
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import pandas as pd

from simadapt.checks import check_number
from simadapt.collecting.display import checksum, load_to_show, stimuli
from simadapt.files import write_folder
from simadapt.reading.layouts import choice_columns, option_columns
from simadapt.reading.tables import decode, read_bytes
from simadapt.studies.loading import find_folder
from simadapt.studies.study import Study

SITE, MANIFEST = Path(__file__).with_name("site"), ".simadapt-survey.json"
MOST_QUESTIONS, MOST_OPTIONS, QUESTIONS_PER_CATCH = 2000, 12, 20
DATAPIPE = "https://pipe.jspsych.org/api/data/"


class Task(NamedTuple):
    """What one question asks for. `str` spells it as --ask does."""

    kind: str  # "odd", "choice" (by likeness to an anchor) or "rating"
    options: int  # the items shown, besides any anchor
    choices: int = 1

    def __str__(self) -> str:
        return f"{self.choices}-of-{self.options}" if self.kind == "choice" else self.kind

    @classmethod
    def parse(cls, ask: str) -> "Task":
        if ask in ("odd", "rating"):
            return cls(ask, 3 if ask == "odd" else 2)
        found = re.fullmatch(r"(\d+)[- ]of[- ](\d+)", ask)
        if found and 0 < int(found[1]) < int(found[2]) <= MOST_OPTIONS:
            return cls("choice", int(found[2]), int(found[1]))
        raise ValueError(
            "--ask must be odd, rating or K-of-N, such as 1-of-2 or 2-of-8, with K below N and "
            f"N at most {MOST_OPTIONS}; got {ask!r}."
        )

    @classmethod
    def of(cls, judgments: pd.DataFrame) -> "Task":
        """The task that gave a study's judgments."""
        if "anchor" not in judgments:
            return cls.parse("rating" if "dissimilarity" in judgments else "odd")
        if "closer" in judgments:
            return cls("choice", 2)
        options, choices = len(option_columns(judgments)), len(choice_columns(judgments))
        return cls("choice", options, min(choices, options - 1))  # the last of a ranking is implied

    @property
    def columns(self) -> list[str]:
        def numbered(stem: str, count: int) -> list[str]:
            return [f"{stem}{k + 1}" for k in range(count)]

        if self.kind == "choice":
            return ["anchor", *numbered("option", self.options), *numbered("choice", self.choices)]
        return [*numbered("item", self.options), "odd" if self.kind == "odd" else "similarity"]

    def count(self, items: int) -> int:
        """How many different questions there are about so many items."""
        return comb(items, self.options) * (items - self.options if self.kind == "choice" else 1)


class Site:
    """A survey's files, to be written or served. The options are those of `write_survey`.

    Attributes
    ----------
    settings : dict
        What study.js tells the page.
    summary : str
        What the survey asks, in a line.
    """

    def __init__(
        self,
        folder: str | Path,
        *,
        ask: str | None = None,
        questions: int = 60,
        catch: int | None = None,
        instructions: str | Path | None = None,
        page: str | Path | None = None,
        finish: str | None = None,
        seed: int = 0,
    ) -> None:
        check_number("--questions", questions, 1, MOST_QUESTIONS, whole=True)
        check_number("--catch", catch, 0, MOST_QUESTIONS, whole=True, optional=True)
        _check_address("--finish", finish, relative=False)
        self._files: dict[str, str | bytes | Path] = {p.name: p for p in SITE.glob("[!.]*")}
        if page:
            self._files["index.html"] = _read_text(Path(page))
        if isinstance(instructions, Path):
            instructions = _read_text(instructions)
        self.folder = find_folder(folder).resolve()
        study = load_to_show(self.folder)
        self.task = task = _task(study, None if ask is None else Task.parse(ask))
        questions = min(questions, task.count(len(study.items)))
        catch = ceil(questions / QUESTIONS_PER_CATCH) if catch is None else catch
        self.settings: dict[str, Any] = task._asdict() | {
            "columns": [*task.columns, "subject", "trial", "seconds", "catch", "session"],
            "questions": questions,
            "catch": catch,
            "instructions": instructions,
            "finish": finish,
            "seed": seed,
            # Browsers keep answers under this key, so a site that is written again finds them.
            "key": checksum(ascii((str(self.folder), str(task), seed)).encode()),
            "items": self._items(study),
        }
        self.summary = (
            f"{len(study.items):,} items; task: {task}; questions: {questions}; "
            f"catch trials: {catch}."
        )

    def files(self, **delivery: Any) -> dict[str, str | bytes | Path]:
        """By name, each file's content or source. `delivery` tells the page where answers go."""
        return self._files | {"study.js": f"const STUDY = {json.dumps(self.settings | delivery)};"}

    def _items(self, study: Study) -> list[dict[str, str]]:
        """Each item's entry in study.js. Its picture and sound join the site's files."""
        entries = []
        for item, (title, text, picture, sound) in stimuli(study).items():
            paths = {"picture": picture, "sound": sound}
            media = {kind: f"media/{path.name}" for kind, path in paths.items() if path}
            self._files |= {media[kind]: path for kind, path in paths.items() if path}
            if not media and not study.media.empty:
                raise ValueError(f"The item {item!r} has no picture or sound. Add one, or drop it.")
            entries.append({"id": str(item)} | (media or {"title": title, "text": text}))
        return entries


def write_survey(
    folder: str | Path,
    out: str | Path,
    *,
    post: str | None = None,
    datapipe: str | None = None,
    **options: Any,
) -> str:
    """Write a survey as a static site, as `simadapt survey FOLDER --out DIR` does.

    Parameters
    ----------
    folder : str or Path
        A study folder. It needs no judgments.
    out : str or Path
        The folder to put on a web host.
    post : str, optional
        The address that each participant's CSV is sent to.
    datapipe : str, optional
        The id of a DataPipe experiment to send it to. `post` then replaces DataPipe's address.
    **options
        The command's `ask`, `questions`, `catch`, `page`, `finish` and `seed`; and `instructions`,
        as the text itself or as a Path.

    Returns
    -------
    str
        What the survey asks, in a line.
    """
    _check_address("--post", post, relative=True)
    if datapipe is not None and not re.fullmatch(r"[\w-]+", datapipe):
        raise ValueError(f"--datapipe takes the experiment's id alone; got {datapipe!r}.")
    out = Path(out).expanduser()
    if find_folder(folder).resolve().is_relative_to(out.resolve()):
        raise ValueError(f"--out {out} would publish the study's own files. Give it a new folder.")
    site = Site(folder, **options)
    write_folder(out, site.files(post=post or datapipe and DATAPIPE, datapipe=datapipe), MANIFEST)
    return site.summary


def _read_text(path: Path) -> str:
    return "\n".join(decode(read_bytes(path.expanduser()), path.name)[0].splitlines())


def _check_address(option: str, address: str | None, *, relative: bool) -> None:
    if address is None:
        return
    parts = urlsplit(address)
    is_web = parts.scheme in ("http", "https") and parts.hostname
    if not (is_web or relative and address.startswith(("/", "./"))):
        starts = "https://, http://, / or ./" if relative else "https:// or http://"
        raise ValueError(f"{option} must start with {starts}; got {address!r}.")


def _task(study: Study, asked: Task | None) -> Task:
    own = Task.of(study.judgments)
    task = asked or own
    if len(study.judgments) and task.kind != own.kind:
        raise ValueError(
            f"The judgments in {study.name} come from the task {own}, and a study has one kind of "
            f"question. Leave out --ask, or give {task} a folder of its own."
        )
    if not task.count(len(study.items)):
        needed = task.options + (task.kind == "choice")
        raise ValueError(
            f"A question needs {needed} items, but {study.name} has {len(study.items)}."
        )
    return task
