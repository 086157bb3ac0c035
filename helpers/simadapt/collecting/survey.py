"""A static site on which anyone can answer a study's questions (docs/running-a-study.md).

The page and its script are copied from site/. What is particular to the study goes into study.js,
and into media/, whose files are named by their checksums.
"""

import hashlib
import json
import re
from io import BytesIO
from math import ceil, comb
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import pandas as pd
from PIL import Image

from simadapt.checks import check_number
from simadapt.collecting.display import browser_bytes, load_to_show, media_file, picture, words
from simadapt.files import _replaceable, _write_folder
from simadapt.reading.layouts import choice_columns, option_columns
from simadapt.studies.loading import find_folder
from simadapt.studies.study import Study

SITE, MANIFEST = Path(__file__).with_name("site"), ".simadapt-survey.json"
PIXELS, FLAT_COLOURS = 600, 1024
MOST_QUESTIONS, MOST_OPTIONS, QUESTIONS_PER_CATCH = 2000, 12, 20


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


def write_survey(
    folder: str | Path,
    out: str | Path,
    *,
    ask: str | None = None,
    questions: int = 60,
    catch: int | None = None,
    instructions: str | None = None,
    post: str | None = None,
    finish: str | None = None,
    seed: int = 0,
) -> str:
    """Write the site for a study folder, and say what it asks. The options are the command's."""
    check_number("--questions", questions, 1, MOST_QUESTIONS, whole=True)
    check_number("--catch", catch, 0, MOST_QUESTIONS, whole=True, optional=True)
    _check_address("--post", post, relative=True)
    _check_address("--finish", finish, relative=False)
    asked = None if ask is None else Task.parse(ask)
    folder, out = find_folder(folder).resolve(), Path(out).expanduser()
    if folder.is_relative_to(out.resolve()):
        raise ValueError(f"--out {out} would publish the study's own files. Give it a new folder.")
    files: dict[str, str | bytes | Path] = {path.name: path for path in SITE.glob("[!.]*")}
    _replaceable(out, [*files, "study.js"], MANIFEST)

    study = load_to_show(folder)
    task = _task(study, asked)
    questions = min(questions, task.count(len(study.items)))
    catch = ceil(questions / QUESTIONS_PER_CATCH) if catch is None else catch
    settings = task._asdict() | {
        "columns": task.columns,
        "questions": questions,
        "catch": catch,
        "instructions": instructions,
        "post": post,
        "finish": finish,
        "seed": seed,
        # Browsers keep answers under this key, so a site that is written again still finds them.
        "key": _checksum(ascii((str(folder), str(task), seed)).encode()),
        "items": [_item(study, item, files) for item in study.items.index],
    }
    _write_folder(out, files | {"study.js": f"const STUDY = {json.dumps(settings)};\n"}, MANIFEST)
    return (
        f"{len(study.items):,} items; task: {task}; questions: {questions}; catch trials: {catch}."
    )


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


def _item(study: Study, item: str, files: dict[str, str | bytes | Path]) -> dict[str, str]:
    """The item's entry in study.js. Its picture and sound are added to `files`."""
    entry = {}
    for kind, shown in {
        "picture": picture(study, item, PIXELS),
        "sound": media_file(study, item, "sound"),
    }.items():
        if isinstance(shown, Path):
            data, suffix = browser_bytes(shown), shown.suffix.lower()
        elif shown:
            data, suffix = _webp(shown), ".webp"
        else:
            continue
        entry[kind] = f"media/{_checksum(data)}{suffix}"
        files[entry[kind]] = data
    if not entry and not study.media.empty:
        raise ValueError(f"The item {item!r} has no picture or sound. Add one, or take it out.")
    return {"id": str(item)} | (
        entry or dict(zip(("title", "text"), words(study, item), strict=True))
    )


def _webp(image: Image.Image) -> bytes:
    """The pixels and their colour profile, and no other metadata. A drawing loses nothing."""
    profile = image.info.get("icc_profile") or b""
    image.save(
        data := BytesIO(),
        "WEBP",
        lossless=bool(image.getcolors(FLAT_COLOURS)),
        quality=90,
        icc_profile=profile if profile[16:20] == b"RGB " else b"",  # grey and CMYK were converted
    )
    return data.getvalue()


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
