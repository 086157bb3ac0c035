"""What stands for an item before a subject: its picture, its sound or its words.

The survey and the panel show converted copies, which every browser can take and which carry none
of the originals' tags. The copies are cached, so a survey restarts quickly.
"""

import hashlib
from io import BytesIO
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import pandas as pd

from simadapt.files import cache_folder, write_atomically
from simadapt.reading.decoding import GreyScales, Unreadable, grey_scales, playable, read_picture
from simadapt.reading.tables import read_bytes
from simadapt.studies.extracted import inputs_of
from simadapt.studies.loading import find_folder, load_unanswered
from simadapt.studies.study import Study

WORD_COLUMNS = ("title", "text", "definition")
VERSION = 1  # of the conversions; the cache goes by it
PIXELS, FLAT_COLOURS = 600, 1024
LONGEST_SECONDS = 600
MOST_NAMED = 10  # broken files in one message


class Stimulus(NamedTuple):
    """An item as it is presented. Its words are shown only if it has no picture or sound."""

    title: str
    text: str
    picture: Path | None = None
    sound: Path | None = None


def load_to_show(folder: str | Path) -> Study:
    """The folder's study so far. Texts, from a column or from files ID.txt, are in `text`."""
    study = load_unanswered(folder)
    inputs = inputs_of(study.items, study.media, find_folder(folder))
    if "text" in inputs:
        study.items = study.items.assign(text=inputs.text)
    return study


def label(study: Study, item: str) -> str:
    """The item's title, or else its id."""
    title = study.items.title.loc[item] if "title" in study.items else None
    return str(item).replace("_", " ") if pd.isna(title) or title == "" else str(title)


def stimuli(study: Study) -> dict[str, Stimulus]:
    """Every item's stimulus, by id. Raises a ValueError that names any broken files."""
    scales = grey_scales(study.media.get("picture", []))
    files = study.media.to_dict("index")
    words = study.items.reindex(columns=list(WORD_COLUMNS)).astype(object)
    found, faults = {}, []
    for item, title, text, definition in words.where(words.notna(), "").astype(str).itertuples():
        try:
            own = files.get(item, {}).items()
            copies = {k: _converted(path, k, scales) for k, path in own if isinstance(path, Path)}
            heading = title if text else label(study, item)  # a text needs no id above it
            found[item] = Stimulus(heading, text or definition, **copies)
        except ValueError as error:
            faults.append(str(error))
    if faults:
        listed = " ".join(faults[:MOST_NAMED])
        raise ValueError(f"{listed} Replace or remove the files at fault ({len(faults)} in all).")
    return found


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _converted(path: Path, kind: str, scales: GreyScales) -> Path:
    """The cached copy, whose name says nothing about the item."""
    original = read_bytes(path)
    key = checksum(original + ascii((kind, scales, VERSION)).encode())
    folder = cache_folder() / "stimuli" / key
    if not (copy := next(folder.glob(f"{key}.*"), None)):
        if kind == "sound":
            data, suffix = playable(path, LONGEST_SECONDS, excerpt=False)
        else:
            data, suffix = _picture(path, scales)
        write_atomically(copy := folder / f"{key}.{suffix}", data)
    return copy


def _picture(path: Path, scales: GreyScales) -> tuple[bytes, str]:
    """WebP, which is lossless for a drawing. An SVG is left to the browser."""
    if path.suffix.lower() == ".svg":
        try:
            ElementTree.parse(path)
        except ElementTree.ParseError:
            raise Unreadable(path, "cannot be read as a picture") from None
        return path.read_bytes(), "svg"
    picture, file = read_picture(path, PIXELS, scales), BytesIO()
    picture.save(file, "WEBP", lossless=bool(picture.getcolors(FLAT_COLOURS)), quality=90)
    return file.getvalue(), "webp"
