"""The pictures and sounds that stand for items."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from simadapt.reading.notes import Doubt, some_of
from simadapt.reading.tables import Table
from simadapt.reading.text import tidy

SUFFIXES = {
    "picture": (".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".bmp", ".tif", ".tiff", ".avif"),
    "sound": (".wav", ".mp3", ".ogg", ".oga", ".opus", ".flac", ".m4a", ".aac", ".aif", ".aiff"),
}
REPORT_MANIFEST = ".simadapt-report.json"
ALL_SUFFIXES = (*SUFFIXES["picture"], *SUFFIXES["sound"], ".mp4", ".webm", ".mov", ".avi")


def is_media(name: str) -> bool:
    return name.lower().endswith(ALL_SUFFIXES)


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
        paths = [(home / name.replace("\\", "/")).resolve() for name in names]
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
    if not media:
        return pd.DataFrame(index=table.cells.index[:0]), doubts
    return pd.DataFrame(media, table.cells.index, dtype=object), doubts


def media_in(folder: Path) -> pd.DataFrame:
    """The folder's own pictures and sounds, by the id that is their name without its suffix."""
    found: dict[str, dict[str, str]] = {}
    figures = _figures_in(folder)
    for kind, suffixes in SUFFIXES.items():
        for path in sorted(folder.iterdir()):
            if path.suffix.lower() in suffixes and path.name[0] != "." and path.name not in figures:
                other = found.setdefault(kind, {}).setdefault(tidy(path.stem).strip(), path.name)
                if other != path.name:
                    raise ValueError(f"{other} and {path.name} would be one item. Rename one.")
    return pd.DataFrame(found, dtype=object).sort_index().fillna("").rename_axis("id")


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
            picture = ImageOps.exif_transpose(stored)
        if picture.mode.startswith("I"):  # 16 bits of grey, which `convert` would cut to white
            picture = Image.fromarray((np.asarray(picture) // 256).astype(np.uint8))
        picture = picture.convert("RGBA")
        picture.thumbnail((pixels, pixels))
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
    return picture
