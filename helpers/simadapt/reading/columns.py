"""Turn a column into numbers, labels, tags, dates, ticks or vectors, without guessing silently."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from numbers import Real

import numpy as np
import pandas as pd
from pandas.api.types import (
    infer_dtype,
    is_complex_dtype,
    is_datetime64_any_dtype,
    is_numeric_dtype,
)

from simadapt.reading.tables import Table, tidy

LARGEST = 1e100  # the square of a distance must not overflow
MISSING_WORDS = {"", "na", "n/a", "#n/a", "nan", "null", "?"}
COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)
OTHER_MARK = {".": ",", ",": "."}
AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
PLAIN_POINT = re.compile(r"\.(?!\d{3}\b)|\b0\.")
QUANTITY = re.compile(r"([$€£¥]?) ?([+-]?[\d.,]*\d)( ?[%°$€£¥][CF]?| [^\d\s.,+-]{1,8}|)")


def _spelling(mark: str) -> re.Pattern[str]:
    """A number with this decimal mark."""
    has_digit = rf"(?=\{mark}?\d)"
    in_thousands = rf"[1-9]\d{{0,2}}(?P<gap>[{OTHER_MARK[mark]} '’])\d{{3}}((?P=gap)\d{{3}})*"
    decimals, exponent = rf"(\{mark}\d*)?", r"([eE][+-]?\d+)?"
    return re.compile(rf"[+-]?{has_digit}(\d*|{in_thousands}){decimals}{exponent}", re.ASCII)


SPELLINGS = {mark: _spelling(mark) for mark in ".,"}


def as_labels(column: pd.Series) -> pd.Series:
    """Text for exact matching, None where empty. 3, 3.0 and "3" agree, as do True and "TRUE"."""
    codes, distinct = _factorized(column)
    labels = np.array([*(_label(text) for text in distinct), None], dtype=object)
    return pd.Series(labels[codes], column.index, dtype=object)


def as_tags(column: pd.Series) -> pd.Series:
    """Collections of tags. Text is split at commas, semicolons and bars."""

    def tags(cell: object) -> object:
        if isinstance(cell, COLLECTIONS):
            return cell
        if pd.isna(cell) or not (text := tidy(str(cell)).strip()):
            return None
        found = {tag.strip(" '\"") for tag in re.split("[,;|]", text.strip("[]{}"))}
        return tuple(sorted(found - {""}))

    return pd.Series([tags(cell) for cell in column], column.index, dtype=object)


def holds_numbers(column: pd.Series) -> bool:
    """Whether at least half of the values are numbers. If so, the others are mistakes."""
    if is_numeric_dtype(column) or _plain_numbers(column) is not None:
        return True
    codes, texts = _number_texts(column)
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    numbers = counts[[_is_number(text) for text in texts]].sum()
    return bool(numbers and 2 * numbers >= counts[[bool(text) for text in texts]].sum())


def stray_words(column: pd.Series) -> np.ndarray:
    """Which cells hold neither a number nor a word for "unknown"."""
    if is_numeric_dtype(column) or _plain_numbers(column) is not None:
        return np.zeros(len(column), dtype=bool)
    codes, texts = _number_texts(column)
    return np.array([*(bool(text) and not _is_number(text) for text in texts), False])[codes]


def as_numbers(table: Table, name: str, advice: str = "") -> pd.Series:
    """The column as numbers, NaN where unknown. `advice` ends the error about a stray word."""
    column = table.cells[name]
    if is_numeric_dtype(column) and not is_complex_dtype(column):
        numbers = column
    elif table.decimal != "," and (plain := _plain_numbers(column)) is not None:
        numbers = plain
    else:
        numbers = _spelt_numbers(table, name, advice)
    if (huge := np.abs(numbers.to_numpy(dtype=float, na_value=np.nan)) > LARGEST).any():
        raise table.cell_error(huge, name, f"but a number must be finite and within ±{LARGEST:g}.")
    return numbers


def _plain_numbers(column: pd.Series) -> pd.Series | None:
    """The usual case, quickly: digits and points, with some point that is plainly a decimal one."""
    try:
        cells = column.tolist()
        text = " ".join(cells)
        if re.search(r"[^\d.eE+\- ]", text) or ("." in text and not PLAIN_POINT.search(text)):
            return None
        return pd.Series([float(cell) if cell else np.nan for cell in cells], column.index, float)
    except (TypeError, ValueError):
        return None


def _spelt_numbers(table: Table, name: str, advice: str) -> pd.Series:
    """Numbers with decimal commas, thousands separators, units or words for "unknown"."""
    codes, texts = _number_texts(table.cells[name])
    shown = _marks_nearby(texts, table)
    mark = table.decimal or max(".,", key=shown.__getitem__)
    for code, text in enumerate(texts):
        if text and not SPELLINGS[mark].fullmatch(text):
            problem = f"which is not a number. {advice}".strip()
            if _is_number(text):
                problem = f"which is ambiguous: the decimal mark in this column is {mark!r}."
            raise table.cell_error(codes == code, name, problem)
    if not table.decimal and (doubtful := _ambiguous(texts, mark, len(shown), table.separator)):
        raise table.cell_error(
            codes == doubtful[0],
            name,
            "which is ambiguous: the mark may separate decimals or thousands. Rewrite it, "
            'or put decimal = "." or decimal = "," at the top of facets.toml.',
        )
    plain = str.maketrans(mark, ".", OTHER_MARK[mark] + " '’")
    values = [float(text.translate(plain)) if text else np.nan for text in texts]
    return pd.Series(np.array([*values, np.nan])[codes], table.cells.index)


def _factorized(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Codes into the column's distinct values as text, and -1 for an absent one."""
    texts = column if infer_dtype(column) == "string" else column.map(str, na_action="ignore")
    codes, distinct = pd.factorize(texts.astype(object))
    return codes, distinct


def _label(text: str) -> str | None:
    text = tidy(text).strip()
    if text.lower() in ("true", "false"):
        return text.lower()
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text) or None


def _number_texts(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Codes into the column's distinct values, spelt plainly. An unknown value is ""."""
    codes, distinct = _factorized(column)
    texts = [
        text if text.isascii() else unicodedata.normalize("NFKC", re.sub("[−–]", "-", text))
        for text in distinct.tolist()
    ]
    texts = ["" if text.strip().lower() in MISSING_WORDS else text.strip() for text in texts]
    return codes, _without_unit(texts)


def _without_unit(texts: list[str]) -> list[str]:
    """Drop a unit that most values share, as in 12 kg, 40% or £3, unless some have none."""
    sample = [QUANTITY.fullmatch(text) for text in texts[:100] if text]
    units = Counter((match[1], match[3]) for match in sample if match)
    unit, count = max(units.items(), key=lambda entry: entry[1], default=(("", ""), 0))
    if not any(unit) or 2 * count <= len(sample) or any(map(_is_number, texts)):
        return texts
    matches = map(QUANTITY.fullmatch, texts)
    return [
        match[2] if match and (match[1], match[3]) == unit else text
        for text, match in zip(texts, matches, strict=True)
    ]


def _is_number(text: str) -> bool:
    return bool(SPELLINGS["."].fullmatch(text) or SPELLINGS[","].fullmatch(text))


def _marks_shown(texts: Iterable[str]) -> Counter[str]:
    """How many of the texts are numbers with only a point, or only a comma, as the decimal mark."""
    fits = ([mark for mark in ".," if SPELLINGS[mark].fullmatch(text)] for text in texts)
    return Counter(marks[0] for marks in fits if len(marks) == 1)


def _marks_nearby(texts: list[str], table: Table) -> Counter[str]:
    """The decimal marks that the column shows or, failing that, the top of its table."""
    if (shown := _marks_shown(texts)) or not any(map(AMBIGUOUS.fullmatch, texts)):
        return shown
    return _marks_shown(c for c in table.cells.head(1000).to_numpy().flat if isinstance(c, str))


def _ambiguous(texts: list[str], mark: str, marks_shown: int, separator: str | None) -> list[int]:
    """The values such as 1,234 whose meaning the other values do not settle."""
    # Where commas do not separate the cells, 1.234 may well be a thousand and more.
    beside_whole = any(text.lstrip("+-").isdigit() for text in texts)
    suspect = separator == ";" or (separator == "\t" and beside_whole)
    decimals_settled = marks_shown == 1 or (marks_shown == 0 and not suspect)
    # Only a value such as 1,234.5 in the same column shows that thousands are separated.
    clear = [text for text in texts if not AMBIGUOUS.fullmatch(text)]
    thousands_settled = any(OTHER_MARK[mark] in text for text in clear)
    unsettled = []
    for code, text in enumerate(texts):
        settled = decimals_settled if mark in text else thousands_settled
        if not settled and AMBIGUOUS.fullmatch(text):
            unsettled.append(code)
    return unsettled


TICKS = {"x", "×", "✓", "✔", "✗", "☑", "1", "y", "yes", "true", "ja", "oui", "si", "sí"}
NO_TICKS = {"0", "n", "no", "false"}
YEAR = r"(1[5-9]|20)\d\d"
DATE_LIKE = re.compile(
    rf"{YEAR}[-/]\d\d?\b.*"  # 2022-08, 2022-08-31 14:05
    r"|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?( .*)?"  # 31.08.2022
    rf"|(0?[1-9]|1[0-2])[/.]{YEAR}"  # 08.2022
    rf"|(\d\d? )?[A-Za-z]{{3,9}}( \d\d?,)? {YEAR}"  # 31 August 2022
    r"|\d+:\d\d(:\d\d)?"  # 14:05
)
DAYS = ["%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"]
TIMES = ["%H:%M", "%H:%M:%S"]
IN_WORDS = ["%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %Y", "%B %Y"]
WITH_TIMES = [f"{day} {time}" for day in DAYS for time in TIMES]
FORMATS = ["ISO8601", "%m.%Y", "%m/%Y", *DAYS, *TIMES, *IN_WORDS, *WITH_TIMES]
DATE_ADVICE = "Write dates as 2022-08-31, and times as 14:05."
SAMPLE = 50  # cells from which a column's kind is told


def looks_like_dates(column: pd.Series) -> bool:
    if is_datetime64_any_dtype(column):
        return True
    if is_numeric_dtype(column):
        return False
    cells = [str(cell) for cell in _sample(column)]
    return 2 * sum(bool(DATE_LIKE.fullmatch(cell)) for cell in cells) > len(cells)


def holds_dates(column: pd.Series) -> bool:
    """Whether the column is certain to hold dates or times, and which."""
    if not looks_like_dates(column) or len(_date_readings(column)) != 1:
        return False
    # 8.2022 could be a number, which would never be written 08.2022.
    return not _texts(column).dropna().str.fullmatch(r"[1-9]\d?\.\d+").all()


def as_dates(table: Table, name: str) -> pd.Series:
    """The column as times in UTC, NaT where unknown."""
    readings = _date_readings(table.cells[name])
    if len(readings) == 1:
        return readings[0]
    if readings:
        differ = readings[0].notna() & (readings[0] != readings[1])
        raise table.cell_error(differ, name, f"whose day and month could swap. {DATE_ADVICE}")
    texts = _texts(table.cells[name])
    best = max((_parsed(texts, form) for form in FORMATS), key=pd.Series.count)
    raise table.cell_error(texts.notna() & best.isna(), name, f"not a date. {DATE_ADVICE}")


def holds_ticks(column: pd.Series) -> bool:
    """Whether the column has only ticks and empty cells, and some of each."""
    if not all(str(cell).lower().removesuffix(".0") in TICKS for cell in _sample(column)):
        return False
    labels = as_labels(column)
    ticks = labels.dropna().str.lower()
    return 0 < len(ticks) < len(labels) and bool(ticks.isin(TICKS).all())


def as_ticks(column: pd.Series) -> pd.Series:
    """1 for a tick, 0 for an empty cell or a no."""
    labels = as_labels(column).fillna("0").str.lower()
    return (~labels.isin(NO_TICKS)).astype(int)


def holds_vectors(column: pd.Series) -> bool:
    """Whether the cells are equally long lists of measurements, which tags would not be."""
    if is_numeric_dtype(column):
        return False
    cells = _sample(column)
    vectors = [vector for vector in map(_vector, cells) if vector is not None]
    if len(vectors) < len(cells) or len({len(vector) for vector in vectors}) != 1:
        return False
    return any((vector % 1).any() or len(set(vector)) < len(vector) for vector in vectors)


def has_lists(column: pd.Series) -> bool:
    return not is_numeric_dtype(column) and any(_vector(c) is not None for c in _sample(column)[:1])


def as_vectors(table: Table, name: str) -> pd.Series:
    """An array in each cell, None where unknown."""
    column = table.cells[name]
    vectors = [_vector(cell) for cell in column]
    length = next(len(vector) for vector in vectors if vector is not None)
    right = [v is not None and len(v) == length and not (abs(v) > LARGEST).any() for v in vectors]
    if (wrong := ~np.array(right) & ~_empty(column)).any():
        raise table.error(int(np.argmax(wrong)), f"{name} is not a list of {length} numbers.")
    return pd.Series(vectors, column.index, dtype=object)


def _vector(cell: object) -> np.ndarray | None:
    """The numbers in a list, an array, or text such as "[0.1, 2]" and "[0.1 2]"."""
    if isinstance(cell, str) and cell.startswith("[") and cell.endswith("]"):
        with suppress(ValueError):
            cell = [float(number) for number in cell[1:-1].replace(",", " ").split()]
    if isinstance(cell, np.ndarray) and cell.ndim == 1 and cell.dtype.kind in "biuf":
        return cell.astype(float) if len(cell) else None
    if isinstance(cell, list | tuple) and cell and all(isinstance(one, Real) for one in cell):
        return np.array(cell, dtype=float)
    return None


def _date_readings(column: pd.Series) -> list[pd.Series]:
    """The different ways in which the whole column can be read as dates."""
    texts, readings = _texts(column), list[pd.Series]()
    for form in FORMATS:
        if _parsed(texts.dropna().head(SAMPLE), form).notna().all():
            dates = _parsed(texts, form)
            if dates.count() == texts.count() and not any(map(dates.equals, readings)):
                readings.append(dates)
    return readings


def _parsed(texts: pd.Series, form: str) -> pd.Series:
    return pd.to_datetime(texts, format=form, errors="coerce", utc=True).dt.tz_localize(None)


def _texts(column: pd.Series) -> pd.Series:
    labels = as_labels(column)
    return labels.mask(labels.str.lower().isin(MISSING_WORDS))


def _empty(column: pd.Series) -> np.ndarray:
    return column.isna().to_numpy() | [isinstance(cell, str) and not cell for cell in column]


def _sample(column: pd.Series) -> list[object]:
    """The first cells that are not empty."""
    top = column.head(SAMPLE)
    cells = column if _empty(top).sum() > SAMPLE // 2 else top
    return list(cells[~_empty(cells)].head(SAMPLE))
