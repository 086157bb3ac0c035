"""A study folder: which of its files hold what (docs/own-data.md)."""

import glob
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from simadapt.reading.facet_file import Declared, FacetFile
from simadapt.reading.items import read_items_file
from simadapt.reading.layouts import Layout, fits, layout_of
from simadapt.reading.media import is_media, media_below, media_in
from simadapt.reading.notes import Doubt, some_of
from simadapt.reading.settings import Dialect
from simadapt.reading.tables import SUFFIXES, EmptyTable, Table
from simadapt.reading.trials import read_judgments_file

JUDGMENTS = ("judgments", "judgements", "comparisons_final")
PANEL_FILES, PANEL_MARK = "answers/*.csv", "answers/about.txt"
INTRODUCTION = 10  # rows that a tool may write before the first trial
FEW_TEXTS = 5  # more .txt files than this are the items' texts, not stray answers
DATA_SUFFIXES = (*SUFFIXES, ".xls", ".ods", ".txt", ".json")  # of files that may hold answers


@dataclass(frozen=True)
class Contents:
    items: Table | None  # None if the judgments alone say what the items are
    judgments: list[Table]
    facets: list[Declared | str] | None
    dialect: Dialect
    notes: list[str]
    features: tuple[str, ...] = ()  # the key of that name in facets.toml
    test: Table | None = None

    def __iter__(self) -> Iterator[Any]:
        """The parts that every study needs, to be unpacked."""
        return iter((self.items, self.judgments, self.facets, self.dialect, self.notes))


def read_folder(
    folder: Path, judgments: Path | None = None, *, answered: bool = True, test: Path | None = None
) -> Contents:
    """The folder's tables. `judgments` is a file to read in place of its own, `test` one besides.

    Unless it must be `answered`, it may have no judgments, and its pictures or sounds may be items.
    """
    notes: list[str] = []
    settings = FacetFile(_find(folder, ["facets.toml"]))
    if not settings.path and (near := _near_miss(folder, "facets")):
        notes.append(Doubt(f"{near} is not read. If it holds the settings, name it facets.toml."))
    items_path = _find_table(folder, "items")
    if not items_path and (near := _near_miss(folder, "items")):
        raise ValueError(f"{_lacks(folder, 'items')} {_rename(near, 'items')}")

    if judgments:
        tables = [_other_judgments(judgments, settings)]
    else:
        others = {path.resolve() for path in (items_path, test, *settings.files) if path}
        paths = _own_paths(folder, settings, others)
        answers = [path for path in _matching(folder, PANEL_FILES) if path not in paths]
        if (pattern := settings.layout.get("file")) and answered and not paths and not answers:
            raise ValueError(f"facets.toml, [judgments]: {folder} has no file {pattern!r}.")
        needed = answered and len(paths) == 1 and not answers
        tables = _readable(folder, paths, settings.layout, settings.dialect, notes, needed=needed)
        tables += _answers(folder, answers, settings, tables, notes)
        notes += _passed_over(folder, paths + answers, others)
    if answered and not tables:
        raise _no_judgments(folder, items_path)

    items, facets = None, None
    if items_path:
        items = read_items_file(items_path, tables, **settings.declared._asdict())
    elif settings.settings.get("facets"):
        raise ValueError(f"{_lacks(folder, 'items')} The facets in facets.toml need it.")
    elif not answered and len(files := media_in(folder)):
        items = Table(files, "the folder", files.index)
        notes += media_below(folder)
    elif tables:
        notes.append("There is no items.csv: the items are those that the judgments name.")
    else:
        lacks = f"{_lacks(folder, 'items')} It has no pictures or sounds either."
        raise ValueError(" ".join([lacks, *media_below(folder)]))
    if items:
        items, facets = settings.apply(items)
    features = tuple(settings.settings.get("features", ()))
    held_out = _other_judgments(test, settings) if test else None
    return Contents(items, tables, facets, settings.declared, notes, features, held_out)


def _own_paths(folder: Path, settings: FacetFile, others: set[Path]) -> list[Path]:
    """The files of judgments. A pattern does not take in the `others`, which have their own use."""
    if pattern := settings.layout.get("file"):
        paths = _matching(folder, pattern)
        return [path for path in paths if path == folder / pattern or path.resolve() not in others]
    return list(filter(None, [_find_table(folder, *JUDGMENTS)]))


def _readable(
    folder: Path,
    paths: list[Path],
    layout: dict[str, Any],
    dialect: dict[str, Any],
    notes: list[str],
    *,
    needed: bool = False,
    spare: bool = False,
) -> list[Table]:
    """The files' tables, and notes on the files of people who left before their first trial.

    Such a file is empty, which is an error if it is `needed`. Or it lacks the trials' columns,
    which is an error if all files do, unless they are `spare`.
    """
    tables, unfit = [], []
    for path in paths:
        try:
            table = _read(path, folder, layout, dialect)
        except EmptyTable:
            if needed:
                raise
            notes.append(f"{_name(path, folder)} is not read: it has no rows.")
            continue
        try:
            if "matrix" not in layout:
                layout_of(table)
            tables.append(table)
        except ValueError as error:
            unfit.append((table, error))
    if unfit and not tables and not spare:
        raise max(unfit, key=lambda pair: len(pair[0].cells))[1]
    shortest = min((len(table.cells) for table in tables), default=0)
    for table, reason in unfit:
        rows = len(table.cells)
        note = f"{table.source} is not read (rows: {rows:,}). {str(reason).splitlines()[0]}"
        notes.append(Doubt(note) if 2 * rows >= shortest or rows > INTRODUCTION else note)
    return tables


def _answers(
    folder: Path, paths: list[Path], settings: FacetFile, own: list[Table], notes: list[str]
) -> list[Table]:
    """The files that the panel and the survey wrote, each for one person."""
    if own and not (folder / PANEL_MARK).is_file():
        # A folder may keep under this name the raw files that its judgments were pooled from.
        if raw := [path for path in paths if not _from_survey(path)]:
            notes.append(
                f"{PANEL_FILES} are not read: the panel's {PANEL_MARK} is not there. To join "
                f"{some_of([path.name for path in raw], 20)} with the study's own, create it."
            )
        paths = [path for path in paths if path not in raw]
    return _readable(folder, paths, settings.policy, {}, notes, spare=bool(own))


def _from_survey(path: Path) -> bool:
    with suppress(ValueError):
        return all(map(read_judgments_file(path).column, ["subject", "trial", "seconds", "catch"]))
    return False


def _passed_over(folder: Path, read: list[Path], others: set[Path]) -> list[str]:
    """A note on the tables that lie beside the judgments, or in answers/, and are not read."""
    homes = {path.parent for path in read} | set(filter(Path.is_dir, [folder / "answers"]))
    beside = {path for home in homes for path in _files(home)} - {*read, folder / PANEL_MARK}
    names = [
        _name(path, folder)
        for path in sorted(beside)
        if path.suffix.lower() in DATA_SUFFIXES and path.resolve() not in others
    ]
    if sum(name.endswith(".txt") for name in names) > FEW_TEXTS:
        names = [name for name in names if not name.endswith(".txt")]
    return [f"Files that are not read: {some_of(names, 20)}."] if names else []


def _other_judgments(path: Path, settings: FacetFile) -> Table:
    """A file in the folder's own layout or, if it has other columns, in a known one."""
    table = read_judgments_file(path, settings.layout, **settings.dialect)
    layout = Layout.of(table.layout)
    if layout.matrix or not fits(layout, table):
        with suppress(ValueError):
            layout_of(plain := read_judgments_file(path, settings.policy, **settings.dialect))
            return plain
    return table


def _read(path: Path, folder: Path, layout: dict[str, Any], dialect: dict[str, Any]) -> Table:
    table = read_judgments_file(path, layout, **dialect)
    name = _name(path, folder)
    notes = tuple(name + note.removeprefix(path.name) for note in table.notes)
    return replace(table, source=name, notes=notes)


def _name(path: Path, folder: Path) -> str:
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def _matching(folder: Path, pattern: str) -> list[Path]:
    """The file of that name, or those that fit it as a pattern, but for a spreadsheet's locks."""
    if (folder / pattern).is_file():
        return [folder / pattern]
    pattern = re.sub(r"\.[A-Za-z]+$", lambda suffix: _any_case(suffix[0]), pattern)
    paths = (folder / name for name in glob.glob(pattern, root_dir=folder, recursive=True))  # noqa: PTH207
    return sorted(path for path in paths if path.is_file() and not path.name.startswith("~$"))


def _any_case(text: str) -> str:
    return "".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else c for c in text)


def _no_judgments(folder: Path, items: Path | None) -> ValueError:
    message = _lacks(folder, "judgments")
    if near := _near_miss(folder, "judgments"):
        return ValueError(f"{message} {_rename(near, 'judgments')}")
    if not items:
        message = f"{_lacks(folder, 'items')} It has no judgments.csv either."
    others = [path.name for path in _files(folder) if path != items and path.suffix != ".toml"]
    if others:
        message += (
            f" It holds {some_of(others)}. If the judgments are among these, "
            'say so in facets.toml: file = "NAME" under [judgments].'
        )
    return ValueError(message)


def _lacks(folder: Path, stem: str) -> str:
    return f"The folder {str(folder)!r} has no {stem}.csv or {stem}.xlsx."


def _rename(near: str, stem: str) -> str:
    return f"It has {near}: rename that, or save it as {stem}.csv."


def _near_miss(folder: Path, stem: str) -> str | None:
    """A file whose name is nearly right, such as items.csv.csv, items.ods or facet.toml."""
    for path in _files(folder):
        start = path.name.lower().partition(".")[0]
        alike = start.startswith(stem) or SequenceMatcher(None, start, stem).ratio() > 0.8
        is_table = path.suffix.lower() in SUFFIXES
        if alike and path.is_file() and not (stem == "facets" and is_table):
            return path.name
    return None


def _find_table(folder: Path, *stems: str) -> Path | None:
    found = (_find(folder, [stem + suffix for suffix in SUFFIXES]) for stem in stems)
    return next(filter(None, found), None)


def _find(folder: Path, names: Sequence[str]) -> Path | None:
    """The one file with any of these names, in any case."""
    found = [path for path in _files(folder) if path.name.lower() in names]
    if len(found) > 1:
        raise ValueError(f"The folder has both {found[0].name} and {found[1].name}. Keep one.")
    return found[0] if found else None


def _files(folder: Path) -> list[Path]:
    """What the folder holds, but for hidden files, pictures and sounds."""
    try:
        return sorted(p for p in folder.iterdir() if p.name[0] != "." and not is_media(p.name))
    except OSError as error:
        raise ValueError(f"The folder {str(folder)!r} cannot be read: {error.strerror}.") from None
