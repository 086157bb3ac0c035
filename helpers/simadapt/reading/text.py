"""From a file's bytes or a workbook's sheet to text, and from text to records."""

import csv
import io
import re
import unicodedata
import warnings
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import count
from math import inf
from pathlib import Path
from typing import Any

import openpyxl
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
