"""Read a user's CSV or Excel file as a table of text, however it was saved (docs/own-data.md).

Nothing is interpreted here: 007 and NA stay what they are. Rows are numbered as a spreadsheet
shows them, so that an error can say where to look.
"""

import csv
import io
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

import clevercsv
import numpy as np
import openpyxl
import pandas as pd
from bs4 import UnicodeDammit

from simadapt.reading import settings
from simadapt.reading.settings import UNDECLARED, Dialect

SUFFIXES = (".csv", ".tsv", ".xlsx")
SAMPLE_ROWS = 100  # the header is found from this many rows
SNIFFED_LINES, SNIFFED_CHARACTERS = 20, 10_000  # the separator is found from at most these
NO_RESULT = "It is a formula with no stored result: open the workbook in a spreadsheet and save it."

Row = tuple[int, list[str]]  # its number and its cells


class EmptyTable(ValueError):
    """A file with no rows, or none under its header."""


@dataclass(frozen=True)
class Table:
    """Cells, and where they came from: a file or a data frame."""

    cells: pd.DataFrame
    source: str
    rows: pd.Index  # what an error calls each row
    dialect: Dialect = UNDECLARED
    separator: str | None = None  # of a text file
    notes: tuple[str, ...] = ()
    from_file: bool = False
    layout: Mapping[str, Any] = field(default_factory=dict)  # the settings of [judgments]
    ragged: tuple[tuple[int, str], ...] = ()  # rows left out for their length, and the message
    of_matrix: bool = False  # then each row is a cell, and item2 is the label of its column

    def error(self, position: int, problem: str) -> ValueError:
        """An error about one row."""
        row = self.rows[position : position + 1].tolist()[0]
        if position == 0 and self.from_file and len(self.cells) > 1 and not self.of_matrix:
            numbers = self.cells.head(2).map(lambda c: bool(re.fullmatch(r"[-+]?[\d.,]+", str(c))))
            if numbers.any(axis=1).tolist() == [False, True]:
                problem += " Is this a second header row? Join the two into one."
        column = f", column {self.cells.item2.iloc[position]!r}" if self.of_matrix else ""
        return ValueError(f"{self.source}, row {row!r}{column}: {problem}")

    def cell_error(self, wrong: np.ndarray | pd.Series, name: str, problem: str) -> ValueError:
        """An error about the first `wrong` cell of a column: its file, row and value."""
        position = int(np.argmax(wrong))
        value = self.cells[name].iloc[[position]].tolist()[0]
        ending = f". {NO_RESULT}" if self.is_formula(value) else f", {problem}"
        return self.error(position, f"{name} is {value!r}{ending}")

    def is_formula(self, cell: object) -> bool:
        return self.from_file and not self.separator and bool(re.match("=.", str(cell)))

    def take(self, wanted: np.ndarray) -> "Table":
        return replace(self, cells=self.cells[wanted], rows=self.rows[wanted])

    def noting(self, *notes: str) -> "Table":
        return replace(self, notes=(*self.notes, *notes))

    def column(self, name: str) -> str | None:
        """The header that spells `name`, in any case and spacing."""
        found = [header for header in self.cells if fold(header) == fold(name)]
        if len(found) > 1:
            raise ValueError(f"{self.source}: {found[0]!r} and {found[1]!r} both spell {name!r}.")
        return found[0] if found else None

    def renamed(self, names: Mapping[str | None, str]) -> "Table":
        return replace(self, cells=self.cells.rename(columns=names))


def as_table(data: pd.DataFrame | Table, source: str, dialect: Dialect = UNDECLARED) -> Table:
    """A data frame as a table, so that it goes through the same checks as a file."""
    if isinstance(data, Table):
        return data
    if not isinstance(data, pd.DataFrame):
        raise ValueError(f"{source} must be a data frame; got {type(data).__name__}.")
    names = [str(name) for name in data.columns]
    _refuse_repeats(names, source)
    return Table(data.set_axis(names, axis=1), source, data.index, dialect)


def read_table(
    path: Path,
    markers: Collection[str] = ("id",),
    *,
    max_rows: int,
    dialect: Dialect = UNDECLARED,
    columns: Sequence[str] = (),
    of_trials: bool = False,
) -> Table:
    """The file's table. `markers` are column names that single out its header row.

    `columns` names the columns of a file with no header. In a table `of_trials`, spaces may be
    the separator, and a row of the wrong length is listed in `Table.ragged` and is no error yet.
    """
    rows, separator, notes = _read_rows(path, markers, max_rows, dialect.encoding, of_trials)
    top = list(islice(rows, SAMPLE_ROWS + 1))
    if columns:
        top.insert(0, (0, list(columns)))
    elif start := _find_header(top[:SAMPLE_ROWS], markers):
        notes.append(f"{path.name}: the header is row {top[start][0]}; rows above it are skipped.")
        del top[:start]
    (number, header), where = top[0], f"{path.name}, row {top[0][0]}"
    if len(top) == 1:
        raise EmptyTable(f"{path.name} has a header (row {number}) but no rows under it.")
    names = [" ".join(name.split()) for name in header]
    while not names[-1]:
        names.pop()
    _refuse_repeats(filter(None, names), where)
    body, numbers, ragged = _even_rows(islice(chain(top[1:], rows), max_rows + 1), len(names), path)
    if len(numbers) + len(ragged) > max_rows:
        raise ValueError(f"{path.name} has more than {max_rows:,} rows, which is the limit.")
    if ragged and not (of_trials and len(numbers)):
        raise ValueError(ragged[0][1])
    used = [k for k, name in enumerate(names) if name or any(body[:, k])]
    if unnamed := [k + 1 for k in used[1:] if not names[k]]:
        raise ValueError(f"{where}: column {unnamed[0]} has no name. Has the header two rows?")
    cells = pd.DataFrame(body.T[used].T, columns=[names[k] for k in used], dtype=object, copy=False)
    return Table(cells, path.name, numbers, dialect, separator, (*notes,), True, ragged=(*ragged,))


def read_grid(path: Path, dialect: Dialect = UNDECLARED) -> Table:
    """The cells of a file that may have no header, and rows of any length. Or an .npy array."""
    if path.suffix.lower() == ".npy":
        cells = pd.DataFrame(np.array(read_array(path)))
        return Table(cells, path.name, cells.index + 1, dialect, from_file=True)
    rows, separator, notes = _read_rows(path, (), settings.CELLS, dialect.encoding, or_spaces=True)
    numbers, lines = zip(*rows, strict=True)
    width = max(map(len, lines))
    cells = pd.DataFrame([[*line, *[""] * (width - len(line))] for line in lines], dtype=object)
    return Table(cells, path.name, pd.Index(numbers), dialect, separator, tuple(notes), True)


def read_array(path: Path) -> np.ndarray:
    """The rows of numbers in an .npy file. A vector is one column."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")  # never unpickles
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise ValueError(f"{path.name} cannot be read as an array of numbers: {reason}.") from None
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2):
        raise ValueError(f"{path.name} must hold rows of numbers, not {array.dtype} {array.shape}.")
    return np.asarray(array[:, None] if array.ndim == 1 else array)


def read_bytes(path: Path) -> bytes:
    try:
        settings.check_size(f"bytes in {path.name}", path.stat().st_size, settings.FILE_BYTES)
        return path.read_bytes()
    except OSError as error:
        raise ValueError(f"{path.name} cannot be read: {error.strerror}.") from None


def decode(data: bytes, source: str, encoding: str | None = None) -> tuple[str, list[str]]:
    """The text, and a note if it was neither Unicode nor in the declared `encoding`."""
    if not data.strip(b"\xef\xbb\xbf\xff\xfe"):  # the library logs a warning about an empty text
        return "", []
    decoded = UnicodeDammit(data, user_encodings=["utf-8", encoding or "cp1252", "latin-1"])
    text, used = decoded.unicode_markup or "", decoded.original_encoding or ""
    if 8 * (start := text[:200].rstrip("\0")).count("\0") > len(start):
        cause = "is not text, or is UTF-16 with no byte-order mark"
        raise ValueError(f"{source} {cause}. Save it in UTF-8, or as an .xlsx workbook.")
    # Other code pages come out garbled, but equal texts stay equal, and so do the weights.
    note = (
        f"{source} is not Unicode and was read as {used}. If its text looks wrong, "
        'name the encoding in facets.toml, as in encoding = "cp1251".'
    )
    return text, [] if used.startswith("utf") or used == encoding else [note]


def tidy(text: str) -> str:
    """One spelling for what looks the same: composed accents, plain spaces, nothing invisible."""
    for odd in "\0\x1a\u200b\ufeff":
        text = text.replace(odd, "")
    for space in "\xa0\u2009\u202f":
        text = text.replace(space, " ")
    return unicodedata.normalize("NFC", text)


@lru_cache(maxsize=10_000)
def fold(name: str) -> str:
    """A header without its case, spaces and underscores."""
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", name)).casefold()


def _read_rows(
    path: Path, markers: Collection[str], max_rows: int, encoding: str | None, or_spaces: bool
) -> tuple[Iterator[Row], str | None, list[str]]:
    """The rows that are not blank, the separator if it is a text file, and notes."""
    data, separator = read_bytes(path), None
    if data.startswith(b"PK\x03\x04"):
        sheet, notes = _read_workbook(data, path.name, max_rows + SAMPLE_ROWS, markers)
        lines: Iterator[list[str]] = ([tidy(cell) for cell in row] for row in sheet)
    else:
        text, notes = decode(data, path.name, encoding)
        separator, text = _find_separator(tidy(text), markers, or_spaces)
        settings.check_size(f"cells in {path.name}", text.count(separator), settings.CELLS)
        lines = _records(text, separator, path.name)
    stripped = (list(map(str.strip, record)) for record in lines)
    filled = ((number, cells) for number, cells in enumerate(stripped, 1) if any(cells))
    if not (first := list(islice(filled, 1))):
        raise EmptyTable(f"{path.name} is empty.")
    return chain(first, filled), separator, notes


def _find_separator(text: str, markers: Collection[str], or_spaces: bool) -> tuple[str, str]:
    """The separator, and the text without Excel's line `sep=;` that may declare it."""
    if declared := re.match(r'"?sep=([^\r\n])"?(?=[\r\n])', text):
        return declared[1], text[declared.end() :]
    lines = text[:SNIFFED_CHARACTERS].splitlines()[:SNIFFED_LINES]
    # A title has separators of its own, so the sample starts at the header.
    marked = (k for k, line in enumerate(lines) if _is_marked(re.findall(r"\w+", line), markers))
    sample = "\n".join(lines[next(marked, 0) :])
    dialect = clevercsv.Sniffer().sniff(sample, delimiters="\t;,")
    return (dialect and dialect.delimiter) or (" " if or_spaces else ","), text


def _is_marked(cells: Iterable[str], markers: Collection[str]) -> bool:
    return any(fold(cell) in markers for cell in cells)


def _records(text: str, separator: str, source: str) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), settings.FILE_BYTES))
    line = ""

    def lines() -> Iterator[str]:
        nonlocal line
        for line in io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8"):  # noqa: UP028
            yield line

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
    for row in count(1):
        start = reader.line_num
        try:
            yield next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if reader.line_num > start + 1 or line.count('"') < 2:
                problem = f"check the quotation marks ({error})."
                raise ValueError(f"{source}, row {row}: {problem}") from None
            # PsychoPy does not double the quotation marks in a cell. Inside one, as in a sentence
            # or a list, a space follows the separator.
            mark, ended = re.escape(separator), line.rstrip("\n") + separator
            yield [*map("".join, re.findall(rf'"(.*?)"{mark}(?! )|([^{mark}]*){mark}', ended))]


def _read_workbook(
    data: bytes, source: str, max_rows: int, markers: Collection[str]
) -> tuple[list[list[str]], list[str]]:
    """The rows of the visible sheet that looks most like the table, and a note if it had rivals."""

    def promise(sheet: Any) -> tuple[bool, ...]:
        top = [[cell for cell in row if cell] for row in _sheet_rows(sheet, SNIFFED_LINES)]
        return _is_marked(chain(*top), markers), sum(len(row) > 1 for row in top) > 2, any(top)

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True)
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            rows = _sheet_rows(sheet := max(sheets, key=promise), max_rows)
            if any(cell.startswith("=") for row in rows for cell in row):
                # A formula stands for its stored result. With none, it is text, not an empty cell.
                book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
                for row, results in zip(rows, _sheet_rows(book[sheet.title], max_rows)):  # noqa: B905
                    row[:] = [result or cell for cell, result in zip(row, results, strict=True)]
    except Exception as error:  # openpyxl lets its ZIP and XML libraries' many errors through
        raise ValueError(f"{source} is not a readable .xlsx workbook ({error}).") from None
    width = max(map(len, rows), default=0)
    notes = [f"{source}: only the sheet {sheet.title!r} was read."] if len(sheets) > 1 else []
    return [row + [""] * (width - len(row)) for row in rows], notes


def _sheet_rows(sheet: Any, max_rows: int) -> list[list[str]]:
    """The sheet's rows, up to the first one that is filled beyond `max_rows`."""
    sheet.reset_dimensions()  # some programs record a wrong size
    rows, filled = [], 0
    for cells in sheet.iter_rows():
        rows.append([_cell_text(cell) for cell in cells])
        if (filled := filled + any(rows[-1])) > max_rows:
            break
    return rows


def _cell_text(cell: Any) -> str:
    if (value := cell.value) is None:
        return " " if cell.data_type == "str" else ""  # a formula whose result is empty text
    if cell.data_type == "f" and not isinstance(value, str):
        return "=(array formula)"
    if type(value) in (int, float) and float(value).is_integer():
        zeros = re.fullmatch("0+", cell.number_format)  # 7 in the format 000 is shown as 007
        return str(int(value)).zfill(len(zeros[0]) if zeros else 0)
    return str(value)


def _find_header(sample: list[Row], markers: Collection[str]) -> int:
    """The first row that has a marker, or a name over every column that is in common use."""
    filled = [{k for k, cell in enumerate(cells) if cell} for _, cells in sample]
    usual = {k for k, uses in Counter(chain(*filled)).items() if 2 * uses > len(sample)}
    marked = [r for r, (_, cells) in enumerate(sample) if _is_marked(cells, markers)]
    if len(usual) <= 2 and marked:  # a title or "Date,today" fills so narrow a table too
        return marked[0]
    # The first column may have no name: pandas and R write their row labels so.
    return min(marked + [r for r, used in enumerate(filled) if usual - {0} <= used], default=0)


def _even_rows(
    rows: Iterable[Row], width: int, path: Path
) -> tuple[np.ndarray, pd.Index, list[tuple[int, str]]]:
    """The cells and numbers of the rows as wide as the header, and a message for each other."""
    even, numbers, ragged = list[str](), [], []
    shared: dict[str, str] = {}  # equal cells are one object, which saves most of the memory
    for number, cells in rows:
        if len(cells) != width:
            if len(cells) < width or any(cells[width:]):
                message = (
                    f"{path.name}, row {number}: {len(cells)} cells under a header of {width}, "
                    f"from {cells[0][:40]!r} to {cells[-1][:40]!r}. "
                    "Is a cell missing, or does a value hold the separator without quotation marks?"
                )
                ragged.append((number, message))
                continue
            del cells[width:]
        even += map(shared.setdefault, cells, cells)
        numbers.append(number)
    body = np.fromiter(even, object, len(even)).reshape(-1, width)
    return body, pd.Index(np.array(numbers, dtype=int)), ragged


def _refuse_repeats(names: Iterable[str], where: str) -> None:
    if repeated := [name for name, uses in Counter(names).items() if uses > 1]:
        raise ValueError(f"{where}: two columns are named {repeated[0]!r}.")
