"""Turn a column into numbers, labels, tags, dates, ticks or vectors, without guessing silently."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_bool_dtype, is_complex_dtype, is_numeric_dtype

from simadapt.checks import Doubt
from simadapt.reading.tables import Table, fold, tidy

LARGEST = 1e100  # the square of a distance must not overflow
MISSING_WORDS = {"", "na", "n/a", "#n/a", "nan", "null", "?"}
# Among labels the case matters: Na is sodium.
MISSING_LABELS = {"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "?"}
COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)
OTHER_MARK = {".": ",", ",": "."}
AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
PLAIN_POINT = re.compile(r"\.(?!\d{3}\b)|\b0\.")
QUANTITY = re.compile(r"([$€£¥]?) ?([+-]?[\d.,]*\d)( ?[%°$€£¥][CF]?| [^\d\s.,+-]{1,8}|)")
TICKS = {"x", "×", "✓", "✔", "✗", "☑", "1", "y", "yes", "true", "ja", "oui", "si", "sí"}
NO_TICKS = {"0", "n", "no", "false"}
YEAR = r"(1[5-9]|20)\d\d"
MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
DATE_LIKE = re.compile(
    rf"{YEAR}[-/]\d\d?\b.*"  # 2022-08, 2022-08-31 14:05
    r"|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?( .*)?"  # 31.08.2022
    rf"|(0?[1-9]|1[0-2])[/.]{YEAR}"  # 08.2022
    rf"|(\d\d? )?(?i:{MONTH}[a-z]*)( \d\d?,)? {YEAR}"  # 31 August 2022
    r"|\d+:\d\d(:\d\d)?"  # 14:05
)
DAYS = ["%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"]
TIMES = ["%H:%M", "%H:%M:%S"]
IN_WORDS = ["%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %Y", "%B %Y"]
WITH_TIMES = [f"{day} {time}" for day in DAYS for time in TIMES]
FORMATS = ["ISO8601", "%m.%Y", "%m/%Y", *DAYS, *TIMES, *IN_WORDS, *WITH_TIMES]
DATE_ADVICE = (
    "Write dates as 2022-08-31 and times as 14:05. Or, in facets.toml, list the column in `ignore` "
    'or give it distance = "match".'
)
SAMPLE = 50  # cells from which a column's kind is told
ROW_LABELS = re.compile(r"unnamed:\d+|\.{3}\d+|#|n[or]\.?|index|row|rownames|level0")
CODE = re.compile(r"-1|-9+|9{2,}(\.9+)?|-?(888+|9{2,}[78])")  # as surveys write "no answer"
FEWEST = 8  # values, below which none can be called far
FAR = 5  # a gap of this many times the range of the other values sets a value apart


def _spelling(mark: str) -> re.Pattern[str]:
    """A number with this decimal mark."""
    has_digit = rf"(?=\{mark}?\d)"
    in_thousands = rf"[1-9]\d{{0,2}}(?P<gap>[{OTHER_MARK[mark]} '’])\d{{3}}((?P=gap)\d{{3}})*"
    decimals, exponent = rf"(\{mark}\d*)?", r"([eE][+-]?\d+)?"
    return re.compile(rf"[+-]?{has_digit}(\d*|{in_thousands}){decimals}{exponent}", re.ASCII)


SPELLINGS = {mark: _spelling(mark) for mark in ".,"}


def default_distance(table: Table, name: str) -> tuple[str, str]:
    """The distance for a column that nobody has described, or else why it is set aside."""
    column = table.cells[name]
    if not name or ((name == "X" or ROW_LABELS.fullmatch(fold(name))) and counts_rows(column)):
        return "", "it only numbers the rows" if name else "it has no name"
    if fold(name) == "title":
        return "", "titles are for display"
    if not table.separator and table.from_file and (formulas := column.map(table.is_formula)).any():
        raise table.cell_error(formulas, name, "")
    if holds_vectors(column):
        return "cosine", ""
    if column.dtype == object and any(isinstance(cell, COLLECTIONS) for cell in column):
        return "jaccard", ""
    filled = column[~is_empty(column)]
    if fold(name) == "text" and not holds_numbers(column) and 2 * filled.nunique() > len(filled):
        return "", "texts are for display, and for `features`"
    if holds_ticks(column):
        return "tick", ""
    # Most columns differ within their first rows, which spares a pass over all of them.
    if filled.head(100).nunique() < 2 and (distinct := filled.nunique()) < 2:
        return "", "its values are all the same" if distinct else "it is empty"
    if looks_like_dates(column):
        if filled.astype(str).str.fullmatch(r"[1-9]\d?\.\d+").all():
            advice = 'In facets.toml, give it distance = "date" or distance = "absolute".'
            raise table.cell_error(~is_empty(column), name, f"a month or a number. {advice}")
        return "date", ""
    if not is_bool_dtype(column) and column.dtype != "category" and holds_numbers(column):
        return "absolute", ""
    if filled.is_unique:
        return "", "its values are all different"
    return "jaccard" if if_most(column, "[;|]") else "match", ""


def counts_rows(column: pd.Series) -> bool:
    """Whether the column is 0, 1, 2 ... or 1, 2, 3 ..., and long enough for that to be a sign."""
    if len(column) < FEWEST or str(column.iloc[0]) not in ("0", "1", "0.0", "1.0"):
        return False
    return bool((np.diff(pd.to_numeric(column, errors="coerce").astype(float)) == 1).all())


def if_most(column: pd.Series, pattern: str) -> str | None:
    """The first label with the pattern, if most of the distinct labels have it."""
    labels = [label for label in column.unique() if isinstance(label, str) and label]
    found = [label for label in labels if re.search(pattern, label)]
    return found[0] if 2 * len(found) > len(labels) else None


def row_of_totals(values: np.ndarray, last_is_called_so: bool) -> int | None:
    """The row near the end that sums those above it, or the first if it sums the rest."""
    values = np.nan_to_num(values)
    if last_is_called_so and np.isclose(values[:-1].sum(), values[-1], rtol=1e-3):
        return len(values) - 1
    row = int(values.argmax())
    parts = values[:row] if row else values[1:]
    at_an_end = row == 0 or row >= len(values) - 3
    # A few small counts can add up to a larger one by chance.
    stands_out = np.count_nonzero(parts) >= FEWEST and values[row] > 3 * np.abs(parts).max()
    return row if at_an_end and stands_out and np.isclose(parts.sum(), values[row], 1e-4) else None


def as_labels(column: pd.Series) -> pd.Series:
    """Text for exact matching, None where empty. 3, 3.0 and "3" agree, as do True and "TRUE"."""
    codes, distinct = _factorized(column)
    labels = np.array([*(_label(text) for text in distinct), None], dtype=object)
    return pd.Series(labels[codes], column.index, dtype=object)


def as_categories(table: Table, name: str) -> pd.Series:
    """Labels without their case and spaces, which are slips. Words for "unknown" become None.

    Labels that `real` lists stay as they are, and so does NA among other codes of two capitals.
    """
    labels, real = as_labels(table.cells[name]), declared(table.dialect.real, name)
    distinct = labels.dropna().unique().tolist()
    are_codes = all(re.fullmatch("[A-Z]{2}", label) for label in distinct)
    folded = (unicodedata.normalize("NFKC", label).casefold().split() for label in distinct)
    plain = {
        one: "".join(words).rstrip(".") or one for one, words in zip(distinct, folded, strict=True)
    }
    unknown = dict.fromkeys(() if are_codes else MISSING_LABELS)
    return labels.map(plain | unknown | {one: one for one in distinct if _plain(one) in real})


def in_usual_spelling(labels: pd.Series, keys: pd.Series) -> tuple[pd.Series, list[list[str]]]:
    """The labels, with those that share a key in their commonest spelling, and those spellings."""
    spellings: dict[str, list[str]] = {}
    for key, label in pd.DataFrame({"key": keys, "label": labels}).value_counts().index:
        spellings.setdefault(key, []).append(label)
    usual = keys.map({key: own[0] for key, own in spellings.items()}).astype(object)
    return usual.where(keys.notna(), None), [own for own in spellings.values() if len(own) > 1]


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
    elif table.dialect.decimal != "," and (plain := _plain_numbers(column)) is not None:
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
    mark = table.dialect.decimal or max(".,", key=shown.__getitem__)
    for code, text in enumerate(texts):
        if text and not SPELLINGS[mark].fullmatch(text):
            problem = f"which is not a number. {advice}".strip()
            if _is_number(text):
                problem = f"which is ambiguous: the decimal mark in this column is {mark!r}."
            raise table.cell_error(codes == code, name, problem)
    if not table.dialect.decimal and (doubtful := _ambiguous(texts, mark, len(shown), table)):
        problem = (
            "which is ambiguous: the mark may separate decimals or thousands. Rewrite it, "
            'or put decimal = "." or decimal = "," at the top of facets.toml.'
        )
        raise table.cell_error(codes == doubtful[0], name, problem)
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


def _ambiguous(texts: list[str], mark: str, marks_shown: int, table: Table) -> list[int]:
    """The values such as 1,234 whose meaning the other values do not settle."""
    doubtful = {code: text for code, text in enumerate(texts) if AMBIGUOUS.fullmatch(text)}
    whole = [abs(int(text)) for text in texts if text.lstrip("+-").isdigit()]
    # 1.234 may well be a thousand and more where commas do not separate the cells, or beside 481.
    suspect = table.separator == ";" or (table.separator == "\t" and bool(whole))
    largest = max((abs(float(text.replace(",", "."))) for text in doubtful.values()), default=0)
    beside_larger = max(whole, default=0) > largest > 0 and not _marks_shown(texts)
    decimals_settled = not beside_larger and (marks_shown == 1 or not (marks_shown or suspect))
    # Only a value such as 1,234.5 in the same column shows that thousands are separated.
    thousands_settled = any(OTHER_MARK[mark] in t for t in texts if not AMBIGUOUS.fullmatch(t))
    settled = {mark: decimals_settled, OTHER_MARK[mark]: thousands_settled}
    return [code for code, text in doubtful.items() if not settled[text[-4]]]


def declared(setting: Any, name: str) -> set[str]:
    """The values that `missing` or `real` lists for a column, spelt plainly."""
    if isinstance(setting, dict):
        setting = [one for key, own in setting.items() if fold(key) == fold(name) for one in own]
    return set(map(_plain, setting or ()))


def is_missing(table: Table, name: str) -> np.ndarray:
    """Which cells hold a code that `missing` lists. -99 matches "-99.0" too."""
    column, codes = table.cells[name], declared(table.dialect.missing, name)
    if not codes or any(isinstance(cell, COLLECTIONS) for cell in _sample(column)):
        return np.zeros(len(column), dtype=bool)
    return np.asarray(column.isin([cell for cell in column.unique() if _plain(cell) in codes]))


def _plain(cell: object) -> str:
    text = tidy(str(cell)).strip().replace("−", "-").replace(",", ".")
    with suppress(ValueError):
        return f"{float(text) + 0:.15g}"
    return text


class UsualRange(NamedTuple):
    """Where most of a column's numbers lie, and which of the others are evidently codes."""

    low: float
    high: float
    codes: list[float]
    real: list[float]

    @classmethod
    def of(cls, numbers: np.ndarray, real: set[str], *, ratings: bool = False) -> "UsualRange":
        """`real` has the values that are beyond doubt."""
        accepted = [float(text) for text in real if _is_number(text)]
        values = np.sort(numbers[~np.isnan(numbers) & ~np.isin(numbers, accepted)])
        codes = _codes(np.unique(values), ratings)
        if len(values := values[~np.isin(values, codes)]) >= FEWEST:
            values = values[: _first_beyond_gap(values)]
            values = values[len(values) - _first_beyond_gap(-values[::-1]) :]
        return cls(values.min(initial=np.inf), values.max(initial=-np.inf), codes, accepted)

    def check(self, table: Table, name: str, numbers: np.ndarray) -> list[str]:
        """Refuse a code, and doubt any other far value: it squeezes the other distances to 0."""
        coded = np.isin(numbers, self.codes)
        far = ((numbers < self.low) | (numbers > self.high)) & ~np.isin(numbers, self.real)
        if not (wrong := coded if coded.any() else far).any():
            return []
        listed = ", ".join(f"{value:.15g}" for value in np.unique(numbers[wrong])[:5])
        problem = (
            f"{'which looks like a code' if coded.any() else 'which is far out'}: the other values "
            f"run from {self.low:g} to {self.high:g} (such cells: {wrong.sum():,}). If it means "
            f"unknown, put missing = [{listed}] at the top of facets.toml, or give it to Study; "
            f"if it is a true value, real = [{listed}]."
        )
        if coded.any():
            raise table.cell_error(wrong, name, problem)
        return [Doubt(table.cell_error(wrong, name, problem))]


def _codes(distinct: np.ndarray, ratings: bool) -> list[float]:
    """Of sorted values, those at either end that are spelt like a code and stand apart."""
    spelt = [one for one in {*distinct[:3], *distinct[-3:]} if CODE.fullmatch(f"{one:.15g}")]
    if len(rest := distinct[~np.isin(distinct, spelt)]) < 2:
        return []
    room = max((rest[-1] - rest[0]) / 2, widest := np.diff(rest).max())
    # -1 may be a temperature, unless it stands apart. No scale of ratings runs from -1 to 4.
    apart = rest[-1] >= 4 if ratings else len(rest) >= FEWEST and rest[0] + 1 > widest
    low = max(rest[0] - room, 0 if apart else -1) if rest[0] >= 0 else rest[0] - room
    # Among negative values, such as negated similarities, -1 and -9 are ordinary.
    return [
        one for one in spelt if not low <= one <= rest[-1] + room and (rest[-1] > 0 or abs(one) > 9)
    ]


def _first_beyond_gap(values: np.ndarray) -> int:
    """Of sorted values, the first of the outer tenth that lies beyond a wide gap."""
    start = len(values) // 20  # so that an outlier at the other end does not hide these
    outer = np.arange(len(values) - max(1, len(values) // 10), len(values))
    low, high, value = values[start], values[outer - 1], values[outer]
    for k in outer[(high > low) & (value - high > FAR * (high - low))]:
        # A long tail, as of prices, has wide gaps too, but not on a logarithmic scale.
        logs = np.log(values[: k + 1][values[: k + 1] > 0])
        if low < 0 or logs[-1] - logs[-2] > (logs[-2] - logs[0]) / 2:
            return int(k)
    return len(values)


def looks_like_dates(column: pd.Series) -> bool:
    if column.dtype.kind == "M":
        return True
    if is_numeric_dtype(column):
        return False
    cells = [str(cell) for cell in _sample(column)]
    return 2 * sum(bool(DATE_LIKE.fullmatch(cell)) for cell in cells) > len(cells)


def as_dates(table: Table, name: str) -> pd.Series:
    """The column as times in UTC, NaT where unknown."""
    texts, readings = as_labels(table.cells[name]), list[pd.Series]()
    texts = texts.mask(texts.str.lower().isin(MISSING_WORDS))
    for form in FORMATS:
        if _parsed(texts.dropna().head(SAMPLE), form).notna().all():
            dates = _parsed(texts, form)
            if dates.count() == texts.count() and not any(map(dates.equals, readings)):
                readings.append(dates)
    if len(readings) == 1:
        return readings[0]
    if readings:
        differ = readings[0].notna() & (readings[0] != readings[1])
        raise table.cell_error(differ, name, f"whose day and month could swap. {DATE_ADVICE}")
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
    if (wrong := ~np.array(right) & ~is_empty(column)).any():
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


def _parsed(texts: pd.Series, form: str) -> pd.Series:
    return pd.to_datetime(texts, format=form, errors="coerce", utc=True).dt.tz_localize(None)


def is_empty(column: pd.Series) -> np.ndarray:
    return np.asarray(column.isna() | column.isin([""]))


def _sample(column: pd.Series) -> list[object]:
    """The first cells that are not empty."""
    top = column.head(SAMPLE)
    cells = column if is_empty(top).sum() > SAMPLE // 2 else top
    return list(cells[~is_empty(cells)].head(SAMPLE))
