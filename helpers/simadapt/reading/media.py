"""The files that stand for items: pictures, sounds and texts."""

import json
import os
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from simadapt.checks import Doubt, some_of
from simadapt.reading.tables import Table, tidy

USUAL = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".bmp", ".tif", ".tiff", ".avif")
# Originals, which often lie beside a converted copy. A camera's raw files cannot be decoded.
RAW = (".dng", ".cr2", ".cr3", ".nef", ".arw")
ORIGINALS = (".heic", ".heif", ".jfif", ".jp2", ".jxl", ".psd", *RAW)
SUFFIXES = {
    "picture": (*USUAL, *ORIGINALS),
    "sound": (".wav", ".mp3", ".ogg", ".oga", ".opus", ".flac", ".m4a", ".aac", ".aif", ".aiff"),
}
TEXTS = (".txt", ".md")
ALL_SUFFIXES = (*SUFFIXES["picture"], *SUFFIXES["sound"], ".mp4", ".webm", ".mov", ".avi")
REPORT_MANIFEST = ".simadapt-report.json"


def is_media(name: str) -> bool:
    return name.lower().endswith(ALL_SUFFIXES)


def media_in(
    folder: Path,
    *,
    subfolders: bool = False,
    kinds: Sequence[str] = tuple(SUFFIXES),
    strict: bool = True,
) -> pd.DataFrame:
    """The items that a folder's files stand for. This is the one place that lists them.

    Parameters
    ----------
    folder : Path
    subfolders : bool
        Search the subfolders too, as for a collection. This is never strict.
    kinds : sequence of str
        Any of "picture", "sound" and "text".
    strict : bool
        Refuse two files of a kind that differ only in their suffix, unless one is a camera's
        original. Otherwise the first is taken.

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
        for path in (path for path in paths if path.suffix.lower() in SUFFIXES.get(kind, TEXTS)):
            name = path.relative_to(folder).as_posix()
            item = tidy(name.removesuffix(path.suffix)).strip()
            other = found.setdefault(kind, {}).setdefault(item, name)
            if other != name and strict and not subfolders and path.suffix.lower() not in ORIGINALS:
                raise ValueError(f"{other} and {name} would be one item. Rename one.")
    return pd.DataFrame(found, dtype=object).sort_index().fillna("").rename_axis("id")


def _files_in(folder: Path, subfolders: bool) -> Iterator[Path]:
    for home, below, names in os.walk(folder):
        below[:] = [name for name in below if subfolders and _may_hold_items(Path(home, name))]
        try:
            figures = set(json.loads(Path(home, REPORT_MANIFEST).read_bytes()))
        except (OSError, ValueError, TypeError):
            figures = set()
        yield from (Path(home, name) for name in names if name[0] != "." and name not in figures)


def _may_hold_items(path: Path) -> bool:
    is_page = any(map(os.path.exists, [path / "index.html", path / REPORT_MANIFEST]))
    return path.is_dir() and not is_page and not path.name.startswith((".", "__"))


def media_below(folder: Path) -> list[str]:
    """A doubt about subfolders whose pictures or sounds are not items."""
    below = filter(_may_hold_items, sorted(folder.iterdir()))
    names = [one.name for one in below if any(is_media(p.name) for p in _files_in(one, True))]
    advice = "Move them up, or list the items in items.csv."
    doubt = f"The pictures or sounds in the subfolders {some_of(names)} are not items. {advice}"
    return [Doubt(doubt)] if names else []


def locate(folder: Path, name: str) -> Path | None:
    """The file of that name. macOS stores a letter and its accent apart."""
    path = name.replace("\\", "/")
    spellings = (folder / path, folder / unicodedata.normalize("NFD", path))
    return next(filter(os.path.isfile, spellings), None)


def media_columns(table: Table) -> dict[str, str]:
    """The headers of the columns `picture` and `sound`, if they name files and not "loud"."""
    found = {}
    for kind in SUFFIXES:
        if header := table.column(kind):
            names = [name for name in table.cells[header].dropna().map(str) if name]
            if 2 * sum(is_media(name) and "://" not in name for name in names) > len(names):
                found[kind] = header
    return found


def file_names(table: Table, folder: Path | None = None) -> pd.DataFrame:
    """Each item's picture and sound as they are written, or "" for none.

    Where no column names them, they are the files that are named after the ids: those of the
    folder or of one subfolder, if they serve at least half of the items.
    """
    names = {
        kind: table.cells[header].astype(object).map(str, na_action="ignore").tolist()
        for kind, header in media_columns(table).items()
    }
    for home in [folder, *filter(_may_hold_items, sorted(folder.iterdir()))] if folder else ():
        kinds = [kind for kind in SUFFIXES if kind not in names]
        for kind, files in media_in(home, kinds=kinds, strict=False).items():
            if 2 * len(files) < len(table.cells):
                continue
            by_id = {key: home / f for item, f in files.items() if f for key in (item, tidy(f))}
            own = [by_id.get(str(item)) for item in table.cells.index]
            if folder and 2 * sum(map(bool, own)) >= len(own):
                names[kind] = [path and path.relative_to(folder).as_posix() for path in own]
    return pd.DataFrame(names, table.cells.index, dtype=object).fillna("")


def read_media(
    table: Table, folder: Path | None, names: pd.DataFrame | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """Each item's files as absolute paths, None where there is none, and doubts about those.

    Given a folder, only files inside it count: they end up in pages that others see.
    `names` is the result of `file_names`, if that is at hand.
    """
    home, media, doubts = (folder or Path()).resolve(), {}, list[str]()
    names = file_names(table, folder) if names is None else names
    for kind, column in names.items():
        paths = [(locate(home, name) or home / name).resolve() for name in column]
        inside = np.array([not folder or path.is_relative_to(home) for path in paths], dtype=bool)
        found = np.array([path.is_file() for path in paths], dtype=bool)
        media[kind] = [p if ok else None for p, ok in zip(paths, inside & found, strict=True)]
        for wrong, problem in (
            (~inside, "is outside the study's folder, and so is not shown"),
            (inside & ~found & (column != ""), "is not in the folder"),
        ):
            if folder and wrong.any():
                fault = f"the {kind} {column[wrong].iloc[0]!r} {problem} ({wrong.sum():,} in all)."
                doubts.append(Doubt(table.error(int(np.argmax(wrong)), fault)))
    return pd.DataFrame(media, table.cells.index[: None if media else 0], dtype=object), doubts
