"""Read a user's CSV or Excel file as a table of text, however it was saved (docs/own-data.md).

Nothing is interpreted here: 007 and NA stay what they are. Rows are numbered as a spreadsheet
shows them, so that an error can say where to look.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simadapt.reading.text import (
    decode,
    find_separator,
    fold,
    read_bytes,
    read_workbook,
    records,
    tidy,
)

MAX_CELLS = 100_000_000
SAMPLE_ROWS = 100  # the header is found from this many rows
SUFFIXES = (".csv", ".tsv", ".xlsx")
SECOND_HEADER = "Is this a second header row? Join the two into one."
NO_RESULT = (
    "It is a formula with no stored result: open the workbook in a spreadsheet program and save it."
)

Row = tuple[int, list[str]]  # its number and its cells
Rows = list[Row]


class EmptyTable(ValueError):
    """A file with no rows, or none under its header."""


@dataclass(frozen=True)
class Table:
    """Cells, and where they came from: a file or a data frame."""

    cells: pd.DataFrame
    source: str
    rows: pd.Index  # what an error calls each row
    decimal: str | None = None  # the decimal mark, if the user has declared it
    separator: str | None = None  # of a text file
    notes: tuple[str, ...] = ()
    from_file: bool = False
    layout: Mapping[str, Any] = field(default_factory=dict)  # the settings of [judgments]
    ragged: tuple[tuple[int, str], ...] = ()  # rows left out for their length, and the message

    def error(self, position: int, problem: str) -> ValueError:
        row = self.rows[position : position + 1].tolist()[0]
        if position == 0 and self._starts_with_names():
            problem += f" {SECOND_HEADER}"
        return ValueError(f"{self.source}, row {row!r}: {problem}")

    def error_at(self, position: int, name: str, problem: str) -> ValueError:
        """An error about one cell: its file, row and value."""
        value = self.cells[name].iloc[[position]].tolist()[0]
        if self.is_formula(value):
            return self.error(position, f"{name} is {value!r}. {NO_RESULT}")
        return self.error(position, f"{name} is {value!r}, {problem}")

    def cell_error(self, wrong: np.ndarray | pd.Series, name: str, problem: str) -> ValueError:
        """An error about the first `wrong` cell of a column."""
        return self.error_at(int(np.argmax(wrong)), name, problem)

    @property
    def in_workbook(self) -> bool:
        return self.from_file and self.separator is None

    def is_formula(self, cell: object) -> bool:
        return self.in_workbook and isinstance(cell, str) and cell.startswith("=") and len(cell) > 1

    def take(self, wanted: np.ndarray) -> "Table":
        return replace(self, cells=self.cells[wanted], rows=self.rows[wanted])

    def column(self, name: str) -> str | None:
        """The header that spells `name`, in any case and spacing."""
        found = [header for header in self.cells if fold(header) == fold(name)]
        if len(found) > 1:
            raise ValueError(f"{self.source}: {found[0]!r} and {found[1]!r} both spell {name!r}.")
        return found[0] if found else None

    def renamed(self, names: Mapping[str | None, str]) -> "Table":
        return replace(self, cells=self.cells.rename(columns=names))

    def _starts_with_names(self) -> bool:
        """Whether a file's first row has words wherever the next has numbers."""
        if not self.from_file or len(self.cells) < 2:
            return False
        first, second = (
            [bool(re.fullmatch(r"[-+]?[\d.,]+", str(cell))) for cell in row]
            for row in self.cells.head(2).to_numpy()
        )
        return any(second) and not any(first)


def as_table(data: pd.DataFrame | Table, source: str) -> Table:
    """A data frame as a table, so that it goes through the same checks as a file."""
    if isinstance(data, Table):
        return data
    if not isinstance(data, pd.DataFrame):
        raise ValueError(f"{source} must be a data frame; got {type(data).__name__}.")
    names = [str(name) for name in data.columns]
    _refuse_repeats(names, source)
    return Table(data.set_axis(names, axis=1), source, data.index)


def read_table(
    path: Path,
    markers: Collection[str] = ("id",),
    *,
    max_rows: int,
    encoding: str | None = None,
    decimal: str | None = None,
    columns: Sequence[str] = (),
    keep_ragged: bool = False,
) -> Table:
    """The file's table. `markers` are column names that single out its header row.

    `columns` names the columns of a file with no header, which spaces may separate too. A row
    of the wrong length is an error, unless `keep_ragged` has it listed in `Table.ragged`.
    """
    rows, separator, notes = _read_rows(path, markers, max_rows, encoding, bool(columns))
    top = list(islice(rows, SAMPLE_ROWS))
    if columns:
        top.insert(0, (0, list(columns)))
    elif start := _find_header(top, markers):
        notes.append(f"{path.name}: the header is row {top[start][0]}; rows above it are skipped.")
        del top[:start]
    top += islice(rows, 1)
    names = _header(top, path.name)
    rows = islice(chain(top[1:], rows), max_rows + 1)
    body, numbers, ragged = _even_rows(rows, top[0][0], len(names), path.name)
    if len(numbers) + len(ragged) > max_rows:
        raise _too_long(path.name, max_rows)
    if ragged and not (keep_ragged and len(numbers)):
        raise ValueError(ragged[0][1])
    cells = _cells(body, names, f"{path.name}, row {top[0][0]}")
    return Table(
        cells, path.name, numbers, decimal, separator, tuple(notes), True, ragged=tuple(ragged)
    )


def read_grid(path: Path, encoding: str | None = None, decimal: str | None = None) -> Table:
    """The cells of a file that may have no header, and rows of any length. Or an .npy array."""
    if path.suffix.lower() == ".npy":
        cells = pd.DataFrame(np.array(read_array(path)))
        return Table(cells, path.name, cells.index + 1, from_file=True)
    rows, separator, notes = _read_rows(path, (), MAX_CELLS, encoding, or_spaces=True)
    numbers, lines = zip(*rows, strict=True)
    width = max(map(len, lines))
    cells = pd.DataFrame([[*line, *[""] * (width - len(line))] for line in lines], dtype=object)
    return Table(cells, path.name, pd.Index(numbers), decimal, separator, tuple(notes), True)


def read_array(path: Path) -> np.ndarray:
    """The rows of numbers in an .npy file."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")  # never unpickles
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise ValueError(f"{path.name} cannot be read as an array of numbers: {reason}.") from None
    if array.dtype.kind not in "biuf" or array.ndim != 2:
        raise ValueError(
            f"{path.name} must hold rows of numbers; "
            f"it has shape {array.shape} and type {array.dtype}."
        )
    return np.asarray(array)


def _read_rows(
    path: Path, markers: Collection[str], max_rows: int, encoding: str | None, or_spaces: bool
) -> tuple[Iterator[Row], str | None, list[str]]:
    """The rows that are not blank, the separator if it is a text file, and notes."""
    data, separator = read_bytes(path), None
    if data.startswith(b"PK\x03\x04"):
        promise = partial(_promise, markers=markers)
        sheet, notes = read_workbook(data, path.name, max_rows + SAMPLE_ROWS, promise)
        lines: Iterator[list[str]] = ([tidy(cell) for cell in row] for row in sheet)
    else:
        text, notes = decode(data, path.name, encoding)
        _refuse_long_text(text, path.name, max_rows)
        separator, text = find_separator(tidy(text), markers, or_spaces=or_spaces)
        if text.count(separator) > MAX_CELLS:
            raise ValueError(f"{path.name} has too many cells; the limit is {MAX_CELLS:,}.")
        lines = records(text, separator, path.name)
    stripped = (list(map(str.strip, record)) for record in lines)
    filled = ((number, cells) for number, cells in enumerate(stripped, 1) if any(cells))
    if not (first := list(islice(filled, 1))):
        raise EmptyTable(f"{path.name} is empty.")
    return chain(first, filled), separator, notes


def _refuse_long_text(text: str, source: str, max_rows: int) -> None:
    """Counting lines is quick, so a file far over the limit is refused before it is parsed."""
    if max(text.count("\n"), text.count("\r")) > max_rows + SAMPLE_ROWS and '"' not in text:
        filled = re.finditer(r"[^\s,;][^\r\n]*", text)
        if next(islice(filled, max_rows + SAMPLE_ROWS, None), None):
            raise _too_long(source, max_rows)


def _too_long(source: str, max_rows: int) -> ValueError:
    return ValueError(f"{source} has more than {max_rows:,} rows, which is the limit.")


def _promise(top: list[list[str]], markers: Collection[str]) -> tuple[bool, ...]:
    """How much a sheet's first rows look like the table that is wanted."""
    filled = [[cell for cell in row if cell] for row in top]
    marked = any(fold(cell) in markers for row in filled for cell in row)
    return marked, sum(len(row) > 1 for row in filled) > 2, any(filled)


def _find_header(sample: Rows, markers: Collection[str]) -> int:
    """The first row that has a marker, or a name over every column that is in common use."""
    filled = [{k for k, cell in enumerate(cells) if cell} for _, cells in sample]
    uses = Counter(k for columns in filled for k in columns)
    usual = {k for k, count in uses.items() if 2 * count > len(sample)}
    marked = [r for r, (_, cells) in enumerate(sample) if any(fold(c) in markers for c in cells)]
    # The first column may have no name: pandas and R write their row labels so.
    full = [r for r, columns in enumerate(filled) if usual - {0} <= columns]
    if len(usual) <= 2 and marked:  # a title or "Date,today" fills so narrow a table too
        return marked[0]
    return min(marked + full, default=0)


def _header(rows: Rows, source: str) -> list[str]:
    number, header = rows[0]
    if len(rows) == 1:
        raise EmptyTable(f"{source} has a header (row {number}) but no rows under it.")
    names = [" ".join(name.split()) for name in header]
    while names and not names[-1]:
        names.pop()
    _refuse_repeats([name for name in names if name], f"{source}, row {number}")
    return names


def _even_rows(
    rows: Iterable[Row], header_row: int, width: int, source: str
) -> tuple[np.ndarray, pd.Index, list[tuple[int, str]]]:
    """The cells and numbers of the rows as wide as the header, and a message for each other."""
    header = f"row {header_row}" if header_row else "`columns`"
    even, numbers, ragged = list[str](), [], []
    shared: dict[str, str] = {}  # equal cells are one object, which saves most of the memory
    for number, cells in rows:
        if len(cells) != width:
            if len(cells) < width or any(cells[width:]):
                message = (
                    f"{source}, row {number}: {len(cells)} cells under a header of {width} "
                    f"({header}), from {cells[0][:40]!r} to {cells[-1][:40]!r}. "
                    "Is a cell missing, or does a value hold the separator without quotation marks?"
                )
                ragged.append((number, message))
                continue
            del cells[width:]
        even += map(shared.setdefault, cells, cells)
        numbers.append(number)
    body = np.fromiter(even, object, len(even)).reshape(-1, width)
    return body, pd.Index(np.array(numbers, dtype=int)), ragged


def _cells(body: np.ndarray, names: list[str], where: str) -> pd.DataFrame:
    """The rows as a frame. Columns with neither a name nor values are dropped."""
    used = [k for k, name in enumerate(names) if name or any(body[:, k])]
    if unnamed := [k for k in used[1:] if not names[k]]:
        raise ValueError(
            f"{where}: column {unnamed[0] + 1} has no name. If the header has two rows, join them."
        )
    return pd.DataFrame(body.T[used].T, columns=[names[k] for k in used], dtype=object, copy=False)


def _refuse_repeats(names: list[str], where: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{where}: two columns are named {repeated[0]!r}.")
