"""Read a user's CSV or Excel file as a table of text, however it was saved (docs/own-data.md).

Nothing is interpreted here: 007 and NA stay what they are. Rows are numbered as a spreadsheet
shows them, so that an error can say where to look.
"""

import csv
import io
import re
import unicodedata
import warnings
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import chain, count, islice
from math import inf
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import pandas as pd
from charset_normalizer import from_bytes
from charset_normalizer.utils import iana_name
from clevercsv.detect_pattern import pattern_score
from clevercsv.dialect import SimpleDialect

MAX_FILE_BYTES = 1_000_000_000
SAMPLE_CHARACTERS = 100_000  # the separator is found from this many
TITLE_LINES = 20
SEPARATORS = [SimpleDialect(separator, '"', "") for separator in "\t;,"]
WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
WESTERN = ["cp1252", "latin_1"]
NOT_TEXT = (b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"%PDF")  # .xls, gzip, PDF


def read_bytes(path: Path) -> bytes:
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise ValueError(f"{path.name} has {size:,} bytes; the limit is {MAX_FILE_BYTES:,}.")
        return path.read_bytes()
    except OSError as error:
        raise ValueError(f"{path.name} cannot be read: {error.strerror}.") from None


def decode(data: bytes, source: str, legacy: str | None = None) -> tuple[str, list[str]]:
    """The text, and a note if it was neither Unicode nor in the declared `legacy` encoding."""
    if data.startswith(NOT_TEXT):
        raise ValueError(f"{source} is not text or an .xlsx workbook. Save it as CSV.")
    if not _is_wide(data):
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig"), []
    narrow = ["utf_8", *([iana_name(legacy, strict=False)] if legacy else WESTERN)]
    allowed = WIDE if _is_wide(data) else narrow
    matches = from_bytes(data, cp_isolation=allowed, threshold=inf, preemptive_behaviour=False)
    if not matches:
        names = " or ".join(allowed)
        raise ValueError(f"{source} is not valid {names}. Save it as CSV in UTF-8.")
    # A short file gives the library's ranking too little to go on.
    match = min(matches, key=lambda m: narrow.index(m.encoding) if m.encoding in narrow else 0)
    if legacy or match.encoding not in WESTERN:
        return str(match), []
    # Other code pages come out garbled, but equal texts stay equal, and so do the weights.
    note = (
        f"{source} is not Unicode and was read as Windows-1252. If its text looks wrong, "
        'name the encoding in facets.toml, as in encoding = "cp1251".'
    )
    return str(match), [note]


def _is_wide(data: bytes) -> bool:
    """Whether it has UTF-16's mark or zero bytes. Short Western text would decode as UTF-16 too."""
    start = data[:200].rstrip(b"\0")
    return start.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) or 8 * start.count(0) > len(start)


def find_separator(
    text: str, markers: Collection[str] = (), *, or_spaces: bool = False
) -> tuple[str, str]:
    """The separator, and the text without Excel's line `sep=;` that may declare it.

    It is the one that gives the most regular rows, by CleverCSV's measure. A title does not count:
    the rows start at the first that has one of the `markers`, which are names in the header.
    Spaces, if allowed, separate a text that has no other separator.
    """
    if declared := re.match(r'"?sep=([^\r\n])"?(?=[\r\n])', text):
        return declared[1], text[declared.end() :]
    lines = text[:SAMPLE_CHARACTERS].splitlines()
    headers = (k for k, line in enumerate(lines[:TITLE_LINES]) if _words(line) & set(markers))
    sample = "\n".join(lines[next(headers, 0) :])
    if or_spaces and not re.search("[\t;,]", sample):
        return " ", text
    return str(max(SEPARATORS, key=partial(pattern_score, sample)).delimiter), text


def _words(line: str) -> set[str]:
    return {fold(word) for word in re.findall(r"\w+", line)}


def records(text: str, separator: str, source: str) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    line = ""

    def lines() -> Iterator[str]:
        nonlocal line
        for line in io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8"):  # noqa: UP028
            yield line

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
    for row in count(1):
        start = reader.line_num
        try:
            if (record := next(reader, None)) is None:
                return
        except csv.Error as error:
            if reader.line_num > start + 1 or line.count('"') < 2:
                problem = f"check the quotation marks ({error})."
                raise ValueError(f"{source}, row {row}: {problem}") from None
            record = _loosely_quoted(line, separator)
        yield record


def _loosely_quoted(line: str, separator: str) -> list[str]:
    """The cells of a line whose inner quotation marks are not doubled, as PsychoPy writes it.

    Inside a cell, as in a sentence or a list, a space follows the separator.
    """
    mark = re.escape(separator)
    cells = re.findall(rf'"(.*?)"{mark}(?! )|([^{mark}]*){mark}', line.rstrip("\n") + separator)
    return ["".join(cell) for cell in cells]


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


PREVIEW_ROWS = 30

Sheet = list[list[str]]


def read_workbook(
    data: bytes, source: str, max_rows: int, promise: Callable[[Sheet], tuple[bool, ...]]
) -> tuple[Sheet, list[str]]:
    """The rows of the visible sheet whose top has most `promise`, and a note if it had rivals."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which are not read
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True)
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            sheet = max(sheets, key=lambda sheet: promise(_rows(sheet, PREVIEW_ROWS)))
            rows = _rows(sheet, max_rows)
            if any(cell.startswith("=") for row in rows for cell in row):
                # A formula stands for its stored result. With none, it is text, not an empty cell.
                book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
                rows = [
                    [result or cell for cell, result in zip(*pair, strict=True)]
                    for pair in zip(rows, _rows(book[sheet.title], max_rows), strict=False)
                ]
    except Exception as error:  # openpyxl lets its ZIP and XML libraries' many errors through
        raise ValueError(f"{source} is not a readable .xlsx workbook ({error}).") from None
    width = max(map(len, rows), default=0)
    notes = [f"{source}: only the sheet {sheet.title!r} was read."] if len(sheets) > 1 else []
    return [row + [""] * (width - len(row)) for row in rows], notes


def _rows(sheet: Any, max_rows: int) -> Sheet:
    """The sheet's rows, up to the first one that is filled beyond `max_rows`."""
    sheet.reset_dimensions()  # some programs record a wrong size
    rows, filled = [], 0
    for cells in sheet.iter_rows():
        rows.append([_text(cell) for cell in cells])
        if (filled := filled + any(rows[-1])) > max_rows:
            break
    return rows


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return " " if cell.data_type == "str" else ""  # a formula whose result is empty text
    if cell.data_type == "f" and not isinstance(value, str):
        return "=(array formula)"
    if type(value) in (int, float) and float(value).is_integer():
        zeros = re.fullmatch("0+", cell.number_format)  # 7 in the format 000 is shown as 007
        return str(int(value)).zfill(len(zeros[0]) if zeros else 0)
    return str(value)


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
