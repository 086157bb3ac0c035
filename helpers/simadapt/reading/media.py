"""The pictures and sounds that stand for items."""

import json
import os
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageOps
from pillow_heif import register_heif_opener

from simadapt.reading.notes import Doubt, some_of
from simadapt.reading.tables import Table, tidy

register_heif_opener()

USUAL = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".bmp", ".tif", ".tiff", ".avif")
# Originals, which often lie beside a converted copy. Some cannot be read, and are then named.
ORIGINALS = (
    ".heic",
    ".heif",
    ".jfif",
    ".jp2",
    ".jxl",
    ".psd",
    ".dng",
    ".cr2",
    ".cr3",
    ".nef",
    ".arw",
)
SUFFIXES = {
    "picture": (*USUAL, *ORIGINALS),
    "sound": (".wav", ".mp3", ".ogg", ".oga", ".opus", ".flac", ".m4a", ".aac", ".aif", ".aiff"),
}
TEXTS = (".txt", ".md")
FULL_SCALES = (1, 255, 4095, 65535)  # the usual values of white
DECODED_BYTES = 20_000_000  # of a study's pictures; of the rest, only the structure is checked
REPORT_MANIFEST = ".simadapt-report.json"
ALL_SUFFIXES = (*SUFFIXES["picture"], *SUFFIXES["sound"], ".mp4", ".webm", ".mov", ".avi")


def is_media(name: str) -> bool:
    return name.lower().endswith(ALL_SUFFIXES)


def media_kind(name: str) -> str | None:
    return next((kind for kind, ends in SUFFIXES.items() if name.lower().endswith(ends)), None)


def locate(folder: Path, name: str) -> Path | None:
    """The file of that name. macOS stores a letter and its accent apart."""
    spellings = (name, unicodedata.normalize("NFD", name))
    return next(
        filter(os.path.isfile, (folder / one.replace("\\", "/") for one in spellings)), None
    )


def media_columns(table: Table) -> dict[str, str]:
    """The headers of the columns `picture` and `sound`, if they name files and not "loud"."""
    found = {}
    for kind in SUFFIXES:
        if header := table.column(kind):
            names = [name for name in _names(table.cells[header]) if name]
            if 2 * sum(is_media(name) and "://" not in name for name in names) > len(names):
                found[kind] = header
    return found


def file_names(table: Table) -> pd.DataFrame:
    """Each item's picture and sound as they are written, or "" for none."""
    names = {kind: _names(table.cells[header]) for kind, header in media_columns(table).items()}
    return pd.DataFrame(names, table.cells.index, dtype=object)


def read_media(table: Table, folder: Path | None) -> tuple[pd.DataFrame, list[str]]:
    """Each item's files as absolute paths, None where there is none, and doubts about those.

    Given a folder, only files inside it count: they end up in pages that others see.
    """
    home = (folder or Path()).resolve()
    media, doubts = {}, list[str]()
    for kind, header in media_columns(table).items():
        names = _names(table.cells[header])
        paths = [(locate(home, name) or home / name.replace("\\", "/")).resolve() for name in names]
        inside = np.array([not folder or path.is_relative_to(home) for path in paths])
        found = np.array([path.is_file() for path in paths])
        media[kind] = [p if ok else None for p, ok in zip(paths, inside & found, strict=True)]
        absent = inside & ~found & (np.array(names) != "")
        for wrong, problem in (
            (~inside, "which is outside the study's folder, and so is not shown ({:,} in all)."),
            (absent, "but the folder has no such file ({:,} in all). Add or clear it."),
        ):
            if folder and wrong.any():
                doubts.append(Doubt(table.cell_error(wrong, header, problem.format(wrong.sum()))))
    if folder and (names := _unreadable(media.get("picture", []), home)):
        advice = "Open each in a picture viewer and save it as PNG or JPEG, or take it out."
        doubts.append(Doubt(f"Pictures that cannot be read: {some_of(names, 20)}. {advice}"))
    if not media:
        return pd.DataFrame(index=table.cells.index[:0]), doubts
    return pd.DataFrame(media, table.cells.index, dtype=object), doubts


def media_in(
    folder: Path, *, subfolders: bool = False, kinds: Sequence[str] = tuple(SUFFIXES)
) -> pd.DataFrame:
    """The items that a folder's files stand for. This is the one place that lists them.

    Parameters
    ----------
    folder : Path
    subfolders : bool
        Search the subfolders too, as for a collection. Of two files that differ only in their
        suffix, one is then taken; otherwise that is an error, unless one is a camera's original.
    kinds : sequence of str
        Any of "picture", "sound" and "text".

    Returns
    -------
    DataFrame
        A row for each id, which is the path below the folder with forward slashes and no suffix.
        A column for each kind that was found holds the file's path below the folder, or "".
        Hidden files, a report's figures and the folders of web pages are left out.
    """
    paths = sorted(_files_in(folder, subfolders), key=lambda p: (p.suffix.lower() in ORIGINALS, p))
    found: dict[str, dict[str, str]] = {}
    for kind in kinds:
        for path in paths:
            if path.suffix.lower() in SUFFIXES.get(kind, TEXTS):
                name = path.relative_to(folder).as_posix()
                item = tidy(name.removesuffix(path.suffix)).strip()
                other = found.setdefault(kind, {}).setdefault(item, name)
                if other != name and not subfolders and path.suffix.lower() not in ORIGINALS:
                    raise ValueError(f"{other} and {name} would be one item. Rename one.")
    return pd.DataFrame(found, dtype=object).sort_index().fillna("").rename_axis("id")


def _files_in(folder: Path, subfolders: bool) -> Iterator[Path]:
    for home, below, names in os.walk(folder):
        below[:] = [name for name in below if subfolders and _may_hold_items(Path(home, name))]
        figures = _figures_in(Path(home))
        yield from (Path(home, name) for name in names if name[0] != "." and name not in figures)


def _may_hold_items(folder: Path) -> bool:
    is_page = any(os.path.exists(folder / name) for name in ("index.html", REPORT_MANIFEST))  # noqa: PTH110
    return not is_page and not folder.name.startswith((".", "__"))


def _figures_in(folder: Path) -> set[str]:
    """The files of a report that was written into the folder."""
    try:
        return set(json.loads((folder / REPORT_MANIFEST).read_bytes()))
    except (OSError, ValueError, TypeError):
        return set()


def media_below(folder: Path) -> list[str]:
    """A doubt about subfolders whose pictures or sounds are not items. A web page's are none."""
    names = [
        below.name
        for below in sorted(folder.iterdir())
        if below.is_dir()
        and not below.name.startswith((".", "__"))
        and not any((below / page).exists() for page in ("index.html", REPORT_MANIFEST))
        and any(is_media(path.name) for path in below.rglob("*"))
    ]
    advice = "Move them up, or name them in items.csv, in a column `picture` or `sound`."
    doubt = f"The pictures or sounds in the subfolders {some_of(names)} are not items. {advice}"
    return [Doubt(doubt)] if names else []


def _names(column: pd.Series) -> list[str]:
    return ["" if absent else str(cell) for cell, absent in zip(column, column.isna(), strict=True)]


def read_picture(path: Path, pixels: int) -> Image.Image | None:
    """The picture upright, in RGBA and at most this large, or None if it cannot be read."""
    try:
        with Image.open(path) as stored:
            stored.draft(None, (2 * pixels, 2 * pixels))  # a large JPEG decodes faster
            picture = stored.copy()
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                picture = ImageOps.exif_transpose(stored)  # damaged EXIF data spoils no pixel
        if picture.mode.startswith(("I", "F")):
            picture = _in_eight_bits(picture)
        picture = picture.convert("RGBA")
        picture.thumbnail((pixels, pixels))
    except Exception:  # Pillow's decoders raise many kinds, SyntaxError among them
        return None
    return picture


def _in_eight_bits(picture: Image.Image) -> Image.Image:
    """Deep or floating-point greys, which `convert` would cut to black or white."""
    values = np.nan_to_num(np.asarray(picture, dtype=float), posinf=0, neginf=0)
    values -= min(values.min(), 0)
    white = next((scale for scale in FULL_SCALES if values.max() <= scale), values.max())
    if values.max() < white / 16:  # in some unit of its own
        white = values.max() or 1
    return Image.fromarray((values / white * 255).round().astype(np.uint8))


def _unreadable(paths: list[Path | None], home: Path) -> list[str]:
    names, budget, drawn = [], DECODED_BYTES, set(SUFFIXES["picture"]) - {".svg"}
    for path in dict.fromkeys(p for p in paths if p and p.suffix.lower() in drawn):
        budget -= path.stat().st_size
        if not (read_picture(path, 1) if budget >= 0 else _is_well_formed(path)):
            names.append(path.relative_to(home).as_posix())
    return names


def _is_well_formed(path: Path) -> bool:
    with suppress(Exception), Image.open(path) as stored:
        stored.verify()
        return True
    return False
