"""Which columns of a table hold the question and the answer: `[judgments]` in facets.toml.

The project's own headers and the exports of experiment tools are all instances of one `Layout`.
"""

import ast
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simadapt.checks import require_choice
from simadapt.reading import settings
from simadapt.reading.columns import MISSING_LABELS, as_labels, is_empty, is_missing
from simadapt.reading.items import IdFinder
from simadapt.reading.matrices import ratings_in
from simadapt.reading.settings import IN_LAYOUT, UNDECLARED, Dialect, checked
from simadapt.reading.tables import Table, fold, read_grid, read_table

ITEMS = ["item1", "item2", "item3"]
VOTES = ["votes1", "votes2", "votes3"]
TRIPLE = ["anchor", "closer", "farther"]
PAIR = ["item1", "item2"]
CLIPS = [f"clip{k}_id" for k in (1, 2, 3)]

RESPONSES = ("answer", "votes", "dissimilarity", "similarity", "matrix")
LABELS = ("subject", "group", "trial", "fold")  # say whose answer a row is, and where it belongs
# The usual names for the column of subjects, best first.
SUBJECTS = ["subject", "participant", "puid", "prolific", "worker", "rater", "annotator", "judge"]
SUBJECTS += ["listener", "observer", "respondent", "assessor", "person", "user", "subj", "ppt"]
SUBJECT_ENDINGS = r"\W?([up]?id|code|nr|no|num|number|name)?"
TEMPLATE = """\
[judgments]
# columns = ["a", "b", "c"]    # only if the file has no header: name its columns
anchor = "COLUMN"              # leave out for odd one out and for ratings
options = ["COLUMN", "COLUMN"] # three for odd one out; or one column that holds a list
answer = "COLUMN"              # or votes = ["COLUMN", "COLUMN"], or similarity = "COLUMN"
# first_position = 1           # if the answer is a position, counted from this
# keep = { COLUMN = "value" }  # only rows with these values
# matrix = "dissimilarity"     # in place of all these, if each file is one subject's matrix"""


def option_columns(judgments: pd.DataFrame) -> list[str]:
    """option1 to optionN. Empty unless these are choices or rankings among more than two."""
    return _numbered("option", judgments.__contains__)


def choice_columns(judgments: pd.DataFrame) -> list[str]:
    """choice1 to choiceK, best first. Empty unless these are choices among more than two."""
    return _numbered("choice", judgments.__contains__)


def item_columns(judgments: pd.DataFrame) -> list[str]:
    """The columns of the items that were shown, in any of the four standard forms."""
    if "anchor" not in judgments:
        return PAIR if "dissimilarity" in judgments else ITEMS
    return ["anchor", *(option_columns(judgments) or TRIPLE[1:])]


def _numbered(stem: str, present: Callable[[str], object]) -> list[str]:
    return list(takewhile(present, (f"{stem}{k}" for k in count(1))))


@dataclass(frozen=True)
class Layout:
    """The keys of `[judgments]` (docs/own-data.md). What is left out is found from the header."""

    anchor: str = ""
    options: Sequence[str] = ()
    answer: Sequence[str] = ()  # best first
    votes: Sequence[str] = ()
    dissimilarity: str = ""
    similarity: str = ""
    matrix: str = ""
    file: str = ""
    columns: Sequence[str] = ()
    first_position: int | None = None
    codes: Mapping[str, Any] = field(default_factory=dict)
    tie: Any = ()
    answer_is: str = "closer"
    subject: str = ""
    group: str = ""
    trial: str = ""
    fold: str = ""
    weight: str = ""
    keep: Mapping[str, Any] = field(default_factory=dict)
    invalid: str = "error"
    copies: str = "drop"
    failed_catch: str = "drop"

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Layout":
        """The layout with these settings, which are checked."""
        defaults = vars(cls())
        kinds = {key: list if value == () else type(value) for key, value in defaults.items()}
        try:
            layout = cls(**checked(given, kinds | {"first_position": int, "tie": object}))
            for key, other in CHOICES.items():
                require_choice(key, getattr(layout, key), defaults[key], *other)
            for keys in CLASHES:
                if len(both := [key for key in keys if getattr(layout, key) != defaults[key]]) > 1:
                    raise ValueError(f"{both[0]} and {both[1]} cannot be given together.")
        except ValueError as error:
            raise ValueError(f"[judgments]: {error}") from None
        return replace(layout, keep=_undotted(layout.keep), codes=_undotted(layout.codes))

    @property
    def rating(self) -> str:
        return self.dissimilarity or self.similarity

    @property
    def fewest_options(self) -> int:
        return 2 if self.anchor or self.rating else 3

    @property
    def shown(self) -> list[str]:
        """The columns of the items, the anchor first."""
        return [self.anchor, *self.options] if self.anchor else list(self.options)

    @property
    def labels(self) -> dict[str, str]:
        return {key: name for key in LABELS if (name := getattr(self, key))}

    @property
    def needed(self) -> list[str]:
        """Every column that it names."""
        names = [*self.shown, *self.answer, *self.votes, self.rating, *self.labels.values()]
        return list(dict.fromkeys(filter(None, [*names, self.weight, *self.keep])))

    @property
    def complete(self) -> bool:
        options = len(self.options)  # one column holds lists
        counted = len(self.votes) > 1 and options in (1, len(self.votes))
        if self.anchor:
            return bool(options and (self.answer or counted) and not self.rating)
        return bool(self.rating or self.answer or counted) and options in (1, self.fewest_options)


CHOICES = {"invalid": ["skip"], "copies": ["keep"], "failed_catch": ["keep"]}
CHOICES |= {"answer_is": ["farther"], "matrix": ["dissimilarity", "similarity"]}
CLASHES = [RESPONSES, ("first_position", "codes")]
CLASHES += [(key, other) for key in RESPONSES[1:] for other in ("first_position", "codes", "tie")]
CLASHES += [(key, other) for key in RESPONSES[2:] for other in ("anchor", "answer_is")]
CLASHES += [("matrix", key) for key in ("options", "keep", *LABELS)]
POLICY = ("invalid", "copies", "failed_catch")  # these keys hold for a file in any layout

OWN = [
    Layout(options=ITEMS, answer=["odd"]),
    Layout(options=ITEMS, votes=VOTES),
    Layout("anchor", TRIPLE[1:], ["closer"]),
    Layout(options=CLIPS, votes=[f"clip{k}_numvotes" for k in (1, 2, 3)]),
    Layout("anchor", ["option1", "option2"], ["choice1"]),
    Layout(options=PAIR, dissimilarity="dissimilarity"),
    Layout(options=PAIR, similarity="similarity"),
]
TOOLS = [  # Salmon's and NEXT's. Names for the items come before a tool's internal numbers.
    Layout("head_filename", ["left_filename", "right_filename"], ["winner_filename"]),
    Layout("target_center", ["target_left", "target_right"], ["target_winner"]),
    Layout("Center", ["Left", "Right"], ["Answer"]),
    Layout("head", ["left", "right"], ["winner"]),
]


def _undotted(given: Mapping[str, Any]) -> dict[str, Any]:
    """TOML reads the column in `{ loop.ran = 1 }` as a table within a table."""
    return dict(pd.json_normalize(dict(given)).astype(object).iloc[0]) if given else {}


def read_judgments_file(
    path: Path, layout: Mapping[str, Any] | None = None, dialect: Dialect = UNDECLARED
) -> Table:
    """The file's table, with the settings of `[judgments]` that are to be applied to it."""
    given = Layout.of(layout := layout or {})
    if not given.matrix and path.suffix.lower() != ".npy":
        markers = {fold(name) for one in [given, *OWN, *TOOLS] for name in one.shown[:1]}
        form: dict[str, Any] = {"dialect": dialect, "columns": given.columns, "of_trials": True}
        return replace(
            read_table(path, markers, max_rows=settings.JUDGMENTS, **form), layout=layout
        )
    table = replace(read_grid(path, dialect), layout=layout)
    return table if given.matrix else with_header(table, given.columns)


def with_header(table: Table, names: Sequence[str]) -> Table:
    """An array's table, with the `columns` that its layout names."""
    if len(names) != (width := table.cells.shape[1]):
        raise ValueError(
            f"{table.source} has {width} columns and no header. Name them {IN_LAYOUT}, as in "
            'columns = ["anchor", "closer", "farther"].'
        )
    return replace(table, cells=table.cells.set_axis(names, axis=1))


def layout_of(table: Table) -> Layout:
    """The table's declared layout, completed from its header and spelt as that spells it."""
    given = Layout.of(table.layout)
    if absent := [name for name in given.needed if table.column(name) is None]:
        raise ValueError(
            f"{table.source} has no column {absent[0]!r}, which [judgments] names. "
            f"It has: {', '.join(table.cells.columns[:40])}."
        )
    layout = given if given.complete else _known_layout(table, given)
    if not layout.anchor and (len(layout.answer) > 1 or layout.answer_is != "closer"):
        raise ValueError("[judgments]: answer_is, and several answers, need an anchor.")
    spelt: dict[str, Any] = {"keep": {table.column(k): v for k, v in layout.keep.items()}}
    for key in ("options", "answer", "votes"):
        spelt[key] = [table.column(name) for name in getattr(layout, key)]
    for key in ("anchor", "dissimilarity", "similarity", "weight", *LABELS):
        spelt[key] = (name := getattr(layout, key)) and table.column(name)
    layout = replace(layout, **spelt)
    # In another program's export, a column called weight could be anything.
    optional = {*LABELS, *["weight"] * has_own_header(table)} - {*table.layout}
    found: dict[str, Any] = {key: _optional_column(table, layout, key) for key in optional}
    return replace(layout, **found)


def _optional_column(table: Table, layout: Layout, key: str) -> str:
    """The column that has a usual name for this key, if it is filled and has no other use."""
    used = {*layout.shown, *layout.answer, *layout.labels.values()}
    patterns = [stem + SUBJECT_ENDINGS for stem in SUBJECTS] if key == "subject" else [key]
    headers = sorted(set(table.cells) - used, key=lambda name: (len(name), name))
    for name in (n for pattern in patterns for n in headers if re.fullmatch(pattern, fold(n))):
        values = set(map(str, table.cells[name].dropna().unique()[:11])) - {""}
        # A column called trial may hold a few words, such as practice and test.
        in_words = key == "trial" and len(values) < 10 and not re.search(r"\d", "".join(values))
        if values and not in_words:
            return str(name)
    return ""


def _known_layout(table: Table, given: Layout) -> Layout:
    """The one known layout that the header fits, given what has been declared about it."""
    options, choices = (_numbered(stem, table.column) for stem in ("option", "choice"))
    choosing = Layout("anchor", options, choices) if len(options) > 1 and choices else OWN[4]
    # A header must fit just one layout of the first rank that fits at all.
    for rank in [OWN[:4], *([tool] for tool in TOOLS), [choosing, *OWN[5:]]]:
        found = []
        for known in rank:
            answering = given if any(getattr(given, key) for key in RESPONSES) else known
            keys: dict[str, Any] = {key: getattr(answering, key) for key in RESPONSES}
            keys |= {
                key: getattr(given, key) or getattr(known, key) for key in ("anchor", "options")
            }
            if (one := replace(given, **keys)).complete and fits(one, table) and one not in found:
                found.append(one)
        if len(found) == 1:
            return found[0]
        if found:
            break
    if not found and not given.rating and (rating := table.column("rating")):
        raise ValueError(
            f"{table.source}: which way does {rating!r} run? If a larger number means more alike, "
            f'put similarity = "{rating}" {IN_LAYOUT}; if it means more different, dissimilarity = '
            f'"{rating}". If the pair is not item1 and item2, add options = ["COLUMN", "COLUMN"].'
        )
    if not found and given.options:
        raise ValueError(
            f"[judgments] does not say enough about {table.source}. It needs an anchor and two "
            "options or more, or three options; and an answer, or votes for each option. "
            "Ratings need two options, and similarity or dissimilarity."
        )
    raise ValueError(
        f"{table.source} has the header {','.join(table.cells.columns[:40])!r}, but needs the "
        f"columns of exactly one layout: {'; '.join(','.join(o.needed) for o in found or OWN)}.\n"
        'If it has a column for each question, see "Forms" in docs/own-data.md. If it sorts items '
        "into piles or classes, simadapt.from_labels makes judgments of those.\n"
        f"Or say what its columns hold, in facets.toml or as Study(layout=...):\n\n{TEMPLATE}"
    )


def fits(layout: Layout, table: Table) -> bool:
    return all(map(table.column, layout.needed))


def has_own_header(table: Table) -> bool:
    return any(fits(own, table) for own in OWN)


class LaidOut(NamedTuple):
    """A table with a row for each trial that `keep` leaves, and a column for each item shown."""

    table: Table
    layout: Layout
    listed: str  # the column that held the options as a list, if one did
    not_kept: int


def lay_out(table: Table, finder: IdFinder | None = None) -> LaidOut:
    """`finder` knows the items, which a matrix with no labels needs."""
    if matrix := Layout.of(table.layout).matrix:
        table = ratings_in(table, finder)
    layout, read, listed = replace(layout_of(table), matrix=matrix), len(table.cells), ""
    for name, wanted in layout.keep.items():
        labels = as_labels(table.cells[name]).fillna("").map(fold)
        table = table.take(labels.isin([fold(one or "") for one in labels_of(wanted)]).to_numpy())
    if len(layout.options) == 1:
        table, names = _spread(table, listed := layout.options[0], layout.fewest_options)
        layout = replace(layout, options=names)
    if len(layout.answer) == 1 and any(map(_list, table.cells[layout.answer[0]].head(100))):
        table, names = _spread(table, layout.answer[0], 1)
        layout = replace(layout, answer=names)
    return LaidOut(table, layout, listed, read - len(table.cells))


def labels_of(setting: Any) -> list[str | None]:
    """A setting's value or list of values, spelt as `as_labels` spells cells."""
    values = list(setting) if isinstance(setting, list | tuple) else [setting]
    return list(as_labels(pd.Series(values, dtype=object)))


def is_blank(table: Table, name: str) -> np.ndarray:
    """Which cells are empty, or hold a word or a declared code for "unknown"."""
    column = table.cells[name]
    return np.asarray(column.isna() | column.isin(["", *MISSING_LABELS]) | is_missing(table, name))


def names_in(parts: Iterable[LaidOut]) -> pd.Series:
    """The distinct names that judgments give to items. NA only pads a shorter trial's options."""
    columns = []
    for table, layout, *_ in parts:
        for k, name in enumerate(layout.shown):
            empty = is_blank(table, name) if k > 2 else is_empty(table.cells[name])
            columns.append(table.cells[name][~empty].drop_duplicates())
    return pd.concat(columns).drop_duplicates().reset_index(drop=True) if columns else pd.Series()


def _spread(table: Table, name: str, fewest: int) -> tuple[Table, list[str]]:
    """The table with a column for each place in a column's lists, and the names of those."""
    lists = [_list(cell) or [cell] * (fewest == 1) for cell in table.cells[name].tolist()]
    width = max(fewest, max(map(len, lists), default=0))
    settings.check_size(f"entries in {name!r}", width * len(lists), settings.CELLS)
    spread = pd.DataFrame([[*row, *[None] * (width - len(row))] for row in lists], dtype=object)
    spread = spread.reindex(columns=range(width)).set_axis(table.cells.index)
    columns = {f"{name} {k + 1}": spread[k] for k in range(width)}
    return replace(table, cells=table.cells.assign(**columns)), list(columns)


def _list(cell: Any) -> list[Any]:
    """The values in a list, or in its text as JSON or Python writes it. Else none."""
    if isinstance(cell, str) and cell.startswith(("[", "(")):
        try:
            cell = json.loads(cell)
        except (ValueError, RecursionError):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError):
                # NumPy leaves out the commas, and Python would then join the texts.
                cell = ast.literal_eval(cell.replace("' '", "', '"))
    right = isinstance(cell, list | tuple | np.ndarray) and all(map(np.isscalar, cell))
    return list(cell) if right else []
