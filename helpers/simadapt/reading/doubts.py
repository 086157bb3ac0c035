"""General signs that a table of items was not read as its author meant (docs/own-data.md).

Each check gives the text of its doubts, which name the file, the cell and what to do.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from simadapt.reading.columns import AMBIGUOUS, DATE_ADVICE, looks_like_dates
from simadapt.reading.notes import some_of
from simadapt.reading.tables import Table, fold

FEWEST = 8  # values, below which nothing can be called unusual
FAR = 5  # a gap of this many times the range of the other values sets a value apart
STRETCH = 2  # the same for an item that no judgment mentions
EDGE = 3  # rows at either end of a table, where totals stand
CODE = re.compile(r"-9+|9{2,}(\.9+)?|-?(888+|9{2,}[78])")  # as surveys write "no answer"


def far_values(table: Table, name: str, numbers: np.ndarray) -> Iterator[str]:
    """Values far outside the rest of their column. They would squeeze its other distances to 0."""
    known = np.sort(numbers[~np.isnan(numbers)])
    usual = _without_gaps(_without_codes(known))
    if len(usual) == len(known):
        return
    far = (numbers < usual[0]) | (numbers > usual[-1])
    codes = ", ".join(f"{value:.15g}" for value in np.unique(numbers[far])[:5])
    problem = (
        f"far from the other values, {usual[0]:g} to {usual[-1]:g} (such cells: {far.sum():,}). "
        f"Correct it or, if it means unknown, put missing = [{codes}] at the top of facets.toml."
    )
    yield str(table.cell_error(far, name, problem))


def stretching_items(table: Table, numbers: pd.DataFrame, mentioned: np.ndarray) -> dict[str, str]:
    """For each column that an item in no judgment stretches, as a row of totals does, its doubt."""
    suspects = ~mentioned
    if suspects.sum() > max(EDGE, len(suspects) // 20) and len(suspects) >= FEWEST:
        suspects[EDGE:-EDGE] = False
    if not suspects.any() or (~suspects).sum() < 3:
        return {}
    low, high = numbers[~suspects].min(), numbers[~suspects].max()
    room = (STRETCH * (high - low)).where(high > low)
    beyond = (numbers[suspects] > high + room) | (numbers[suspects] < low - room)
    stretched = numbers.columns[beyond.any()].tolist()
    if not stretched:
        return {}
    name = stretched[0]
    position = int(np.flatnonzero(suspects)[np.argmax(beyond[name])])
    item = numbers.index[[position]].tolist()[0]
    others = [one for one in numbers.index[suspects].tolist() if one != item]
    problem = (
        f"far from the other values, {low[name]:g} to {high[name]:g}, and no judgment mentions "
        f"{item!r}. If it is a total or a remark, delete the row."
    )
    if others and mentioned.any():
        problem += f" Check {some_of(others)} too, in no judgment either."
    return dict.fromkeys(stretched, str(table.error_at(position, name, problem)))


def row_numbers(table: Table, name: str, numbers: np.ndarray) -> Iterator[str]:
    if len(numbers) >= FEWEST and numbers[0] in (0, 1) and (np.diff(numbers) == 1).all():
        yield (
            f"{table.source}: {name!r} only numbers the rows, from {numbers[0]:g}, but is a facet. "
            f'Put ignore = ["{name}"] in facets.toml or, to keep it, [facets."{name}"].'
        )


def thousands_points(table: Table, name: str, numbers: np.ndarray) -> Iterator[str]:
    """3.515 beside 481: three decimals on every small value and none on the large ones."""
    cells = table.cells[name]
    if table.decimal or not all(map(_whole_or_ambiguous, cells)):
        return
    pointed = cells.str.contains(".", regex=False).to_numpy(dtype=bool)
    whole = np.abs(numbers[~pointed & ~np.isnan(numbers)])
    if pointed.any() and whole.max(initial=0) > np.abs(numbers[pointed]).max():
        problem = (
            f"read as a decimal beside {whole.max():g}. If the point separates thousands, put "
            'decimal = "," at the top of facets.toml; if not, decimal = ".".'
        )
        yield str(table.cell_error(pointed, name, problem))


def mostly_unknown(table: Table, facet: str, values: pd.DataFrame) -> Iterator[str]:
    """One unknown value makes an item's whole facet unknown."""
    empty = values.isna()
    if 2 * (unknown := empty.any(axis=1).sum()) > len(values):
        name = empty.sum().idxmax()
        problem = (
            f"{name} is empty, as in {empty[name].sum():,} of {len(values):,} rows. So the facet "
            f"{facet!r} is unknown for {unknown:,} items, and can explain little. "
            "Fill the column in, or leave it out."
        )
        yield str(table.error(int(np.argmax(empty[name])), problem))


def unread(table: Table, name: str) -> Iterator[str]:
    """Formulas and dates in a column that has been taken for something else."""
    column = table.cells[name]
    if table.in_workbook and (formulas := column.map(table.is_formula)).any():
        yield str(table.cell_error(formulas, name, ""))
    elif looks_like_dates(column):
        problem = f"like a date or a time, but the column cannot be read so for sure. {DATE_ADVICE}"
        yield str(table.cell_error(column.notna() & ~column.isin([""]), name, problem))


def mismatched_labels(table: Table, name: str, column: pd.Series) -> Iterator[str]:
    """Signs that exact matching is not what the column's author meant."""
    labels = [label for label in column.dropna().unique() if isinstance(label, str)]

    def doubt(label: str, problem: str) -> str:
        return str(table.error(int(np.argmax(column == label)), problem))

    spellings: dict[str, str] = {}
    for label in labels:
        if (other := spellings.setdefault(fold(label).rstrip("."), label)) != label:
            different = f"in {name!r}, {other!r} and {label!r} count as different values."
            yield doubt(label, f"{different} If they are one, spell them alike.")
            break
    if unknown := [label for label in labels if label.lower() in ("na", "n/a", "nan", "null", "?")]:
        advice = f'If it means unknown, put missing = ["{unknown[0]}"] at the top of facets.toml.'
        yield doubt(unknown[0], f"in {name!r}, {unknown[0]!r} counts as a value. {advice}")
    if one := _if_most(labels, r"^\W*\d"):
        advice = 'Write plain numbers or, if they are labels, choose distance = "match".'
        yield doubt(one, f"{name!r} is matched as text: {one!r} is not a number. {advice}")
    elif one := _if_most(labels, "[,;|]"):
        advice = 'If it lists tags, choose distance = "jaccard".'
        yield doubt(one, f"{name!r} is matched whole, as in {one!r}. {advice}")


def refuse_totals(table: Table, frame: pd.DataFrame) -> None:
    """A last row that is called a total and is one would distort every facet's scale."""
    if len(frame) > 2 and re.fullmatch(r"(grand )?totals?:?|sum", str(frame.index[-1]).lower()):
        numbers = frame.select_dtypes("number").astype(float)
        if np.isclose(numbers.iloc[:-1].sum(), numbers.iloc[-1], rtol=1e-3).any():
            raise table.error(len(frame) - 1, f"{frame.index[-1]!r} is a row of totals. Delete it.")


def _without_codes(values: np.ndarray) -> np.ndarray:
    """Sorted values, without those at either end that are spelt like a code and stand apart."""
    distinct = np.unique(values)
    ends = [*distinct[:3], *distinct[-3:]]
    codes = [value for value in ends if CODE.fullmatch(f"{value:.15g}")]
    rest = distinct[~np.isin(distinct, codes)]
    if not codes or len(rest) < 2:
        return values
    room = (rest[-1] - rest[0]) / 2
    low = 0 if rest[0] >= 0 else rest[0] - room
    return values[(values >= low) & (values <= rest[-1] + room)]


def _without_gaps(values: np.ndarray) -> np.ndarray:
    """Sorted values, without the outer tenth or less that lies beyond a wide gap."""
    if len(values) < FEWEST:
        return values
    below_gap = values[: _first_beyond_gap(values)]
    return below_gap[len(below_gap) - _first_beyond_gap(-below_gap[::-1]) :]


def _first_beyond_gap(values: np.ndarray) -> int:
    start = len(values) // 20  # so that an outlier at the other end does not hide these
    outer = np.arange(len(values) - max(1, len(values) // 10), len(values))
    low, high, value = values[start], values[outer - 1], values[outer]
    wide = (high > low) & (value - high > FAR * (high - low))
    for k in outer[wide]:
        # A long tail, as of prices, has wide gaps too, but not on a logarithmic scale.
        logs = np.log(values[: k + 1][values[: k + 1] > 0])
        if low < 0 or logs[-1] - logs[-2] > (logs[-2] - logs[0]) / 2:
            return int(k)
    return len(values)


def _whole_or_ambiguous(cell: object) -> bool:
    return isinstance(cell, str) and ("." not in cell or bool(AMBIGUOUS.fullmatch(cell)))


def _if_most(labels: Sequence[str], pattern: str) -> str | None:
    """The first label with the pattern, if most of them have it."""
    found = [label for label in labels if re.search(pattern, label)]
    return found[0] if 2 * len(found) > len(labels) else None
