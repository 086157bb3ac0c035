"""Which columns of a table hold the question and the answer: `[judgments]` in facets.toml.

The project's own headers and the exports of experiment tools are all instances of one `Layout`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, takewhile
from typing import Any

import pandas as pd

from simadapt.checks import require_choice
from simadapt.reading.settings import checked
from simadapt.reading.tables import Table, fold

ITEMS = ["item1", "item2", "item3"]
VOTES = ["votes1", "votes2", "votes3"]
TRIPLE = ["anchor", "closer", "farther"]
PAIR = ["item1", "item2"]
CLIPS = [f"clip{k}_id" for k in (1, 2, 3)]
CLIP_VOTES = [f"clip{k}_numvotes" for k in (1, 2, 3)]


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


KEYS: dict[str, type] = {
    "file": str,
    "columns": list,
    "anchor": str,
    "options": list,
    "answer": list,
    "votes": list,
    "dissimilarity": str,
    "similarity": str,
    "matrix": str,
    "first_position": int,
    "codes": dict,
    "tie": object,
    "answer_is": str,
    "subject": str,
    "trial": str,
    "group": str,
    "weight": str,
    "keep": dict,
    "invalid": str,
}
RESPONSES = ("answer", "votes", "dissimilarity", "similarity", "matrix")
TEMPLATE = """\
[judgments]
# columns = ["a", "b", "c"]    # only if the file has no header: name its columns
anchor = "COLUMN"              # leave out for odd one out and for ratings
options = ["COLUMN", "COLUMN"] # three for odd one out; or one column that holds a list
answer = "COLUMN"              # or votes = ["COLUMN", "COLUMN"], or similarity = "COLUMN"
# first_position = 1           # if the answer is a position, counted from this
# subject = "COLUMN"
# keep = { COLUMN = "value" }  # only rows with these values
# matrix = "dissimilarity"     # in place of all these, if each file is one subject's matrix"""


@dataclass(frozen=True)
class Layout:
    """The keys of `[judgments]` (docs/own-data.md). What is left out is found from the header."""

    file: str | None = None
    columns: Sequence[str] = ()
    anchor: str | None = None
    options: Sequence[str] = ()
    answer: str | Sequence[str] | None = None
    votes: Sequence[str] = ()
    first_position: int | None = None
    subject: str | None = None
    weight: str | None = None
    keep: Mapping[str, Any] = field(default_factory=dict)
    invalid: str = "error"
    trial: str | None = None
    group: str | None = None
    dissimilarity: str | None = None
    similarity: str | None = None
    matrix: str | None = None
    codes: Mapping[str, Any] = field(default_factory=dict)
    tie: Any = ()
    answer_is: str = "closer"

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Layout":
        try:
            layout = cls(**checked(settings, KEYS))
            layout._check()
        except ValueError as error:
            raise ValueError(f"[judgments]: {error}") from None
        return replace(layout, keep=_undotted(layout.keep), codes=_undotted(layout.codes))

    def _check(self) -> None:
        require_choice("invalid", self.invalid, "error", "skip")
        require_choice("answer_is", self.answer_is, "closer", "farther")
        if self.matrix:
            require_choice("matrix", self.matrix, "dissimilarity", "similarity")
        decoding = ["first_position", "codes"]
        clashes = [RESPONSES, decoding]
        clashes += [[key, other] for key in RESPONSES[1:] for other in [*decoding, "tie"]]
        clashes += [[key, other] for key in RESPONSES[2:] for other in ("anchor", "answer_is")]
        clashes += [["matrix", key] for key in ("options", "subject", "trial", "group", "keep")]
        for keys in clashes:
            given = [key for key in keys if getattr(self, key) != getattr(Layout(), key)]
            if len(given) > 1:
                raise ValueError(f"{given[0]} and {given[1]} cannot be given together.")

    @property
    def answers(self) -> list[str]:
        """The columns of the options that were chosen, best first."""
        return [self.answer] if isinstance(self.answer, str) else list(self.answer or ())

    @property
    def rating(self) -> str | None:
        return self.dissimilarity or self.similarity

    @property
    def option_count(self) -> int:
        if self.anchor:
            return max(2, len(self.options))
        return 2 if self.rating else 3

    @property
    def shown(self) -> list[str]:
        """The columns of the items, the anchor first."""
        return [self.anchor, *self.options] if self.anchor else list(self.options)

    @property
    def labels(self) -> dict[str, str]:
        """The columns that say whose answer a row is, under their standard names."""
        names = {"subject": self.subject, "group": self.group, "trial": self.trial}
        return {key: name for key, name in names.items() if name}

    @property
    def needed(self) -> list[str]:
        """Every column that it names."""
        names = [*self.shown, *self.answers, *self.votes, self.rating, *self.labels.values()]
        return list(dict.fromkeys(name for name in [*names, self.weight, *self.keep] if name))

    @property
    def complete(self) -> bool:
        if self.rating:
            answered = not self.anchor
        elif self.anchor and len(self.options) == 1:  # a list, of any length
            answered = bool(self.answer) or len(self.votes) > 1
        else:
            answered = bool(self.answer) or len(self.votes) == self.option_count
        return answered and len(self.options) in (1, self.option_count)

    @property
    def markers(self) -> set[str]:
        """Names that single out the header row of a file."""
        return HEADER_MARKERS | {fold(name) for name in self.shown[:1]}


def _undotted(settings: Mapping[str, Any]) -> dict[str, Any]:
    """TOML reads the column in `{ loop.ran = 1 }` as a table within a table."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            flat |= {f"{key}.{rest}": inner for rest, inner in _undotted(value).items()}
        else:
            flat[key] = value
    return flat


def _tool(anchor: str, left: str, right: str, answer: str) -> Layout:
    return Layout(anchor=anchor, options=[left, right], answer=answer)


OWN = {
    "odd": Layout(options=ITEMS, answer="odd"),
    "votes": Layout(options=ITEMS, votes=VOTES),
    "triples": Layout(anchor="anchor", options=TRIPLE[1:], answer="closer"),
    "MagnaTagATune": Layout(options=CLIPS, votes=CLIP_VOTES),
    "choices": Layout(anchor="anchor", options=["option1", "option2"], answer="choice1"),
    "dissimilarity": Layout(options=PAIR, dissimilarity="dissimilarity"),
    "similarity": Layout(options=PAIR, similarity="similarity"),
}
TOOLS = {
    "Salmon's names": _tool("head_filename", "left_filename", "right_filename", "winner_filename"),
    "NEXT's own": _tool("target_center", "target_left", "target_right", "target_winner"),
    "NEXT": _tool("Center", "Left", "Right", "Answer"),
    "Salmon": _tool("head", "left", "right", "winner"),
}
# A header must fit just one layout of the first rank that fits at all. A tool's names for the
# items come before its internal numbers.
RANKS = [list(OWN)[:4], *([name] for name in TOOLS), list(OWN)[4:]]
TOOLS_SUBJECTS = ["puid", "participant_uid", "Participant.ID", "Participant ID", "worker_id"]
LAYOUTS = {name: layout.needed for name, layout in (OWN | TOOLS).items()}
HEADER_MARKERS = {fold(columns[0]) for columns in LAYOUTS.values()}


def layout_of(table: Table) -> Layout:
    """The table's declared layout, completed from its header and spelt as that spells it."""
    given = Layout.of(table.layout)
    if absent := [name for name in given.needed if table.column(name) is None]:
        raise ValueError(
            f"{table.source} has no column {absent[0]!r}, which [judgments] names. "
            f"It has: {', '.join(table.cells.columns[:40])}."
        )
    layout = given if given.complete else _completed(given, _known(table)[find_layout(table)])
    if not layout.anchor and (len(layout.answers) > 1 or layout.answer_is != "closer"):
        raise ValueError("[judgments]: answer_is, and several answers, need an anchor.")
    from_tool = any(fits(tool, table) for tool in TOOLS.values())
    subjects = ["subject", *(TOOLS_SUBJECTS if from_tool else [])]
    # In another program's export, a column called weight could be anything.
    weights = ["weight"] if has_own_header(table) else []

    def spelt(name: str | None) -> Any:
        return name and table.column(name)

    answers = [spelt(name) for name in layout.answers]
    layout = replace(
        layout,
        anchor=spelt(layout.anchor),
        options=[spelt(name) for name in layout.options],
        answer=answers[0] if len(answers) == 1 else answers or None,
        votes=[spelt(name) for name in layout.votes],
        dissimilarity=spelt(layout.dissimilarity),
        similarity=spelt(layout.similarity),
        subject=spelt(layout.subject) or _first_filled(table, subjects),
        weight=spelt(layout.weight) or _first_filled(table, weights),
        trial=spelt(layout.trial),
        group=spelt(layout.group) or _first_filled(table, ["group"]),
        keep={spelt(name): values for name, values in layout.keep.items()},
    )
    trial = _first_filled(table, ["trial"])
    if layout.trial or not trial or trial in layout.needed or _names_kinds(table.cells[trial]):
        return layout
    return replace(layout, trial=trial)


def find_layout(table: Table) -> str:
    """The one known layout that the header fits, given what has been declared about it."""
    given, known, found = Layout.of(table.layout), _known(table), dict[str, Layout]()
    for rank in RANKS:
        for name in rank:
            layout = _completed(given, known[name])
            if layout.complete and fits(layout, table) and layout not in found.values():
                found[name] = layout
        if found:
            break
    if len(found) == 1:
        return next(iter(found))
    if not found and not given.rating and (rating := table.column("rating")):
        raise ValueError(
            f"{table.source}: which way does {rating!r} run? If a larger number means more alike, "
            f'put similarity = "{rating}" under [judgments] in facets.toml; if it means more '
            f'different, dissimilarity = "{rating}". Unless the columns of the pair are item1 and '
            'item2, add options = ["COLUMN", "COLUMN"].'
        )
    if not found and given.options:
        raise ValueError(
            f"[judgments] does not say enough about {table.source}. It needs an anchor and two "
            "options or more, or three options; and an answer, or votes for each option. "
            "Ratings need two options, and similarity or dissimilarity."
        )
    choices = "; ".join(",".join(LAYOUTS[name]) for name in found or OWN)
    raise ValueError(
        f"{table.source} has the header {','.join(table.cells.columns[:40])!r}, "
        f"but needs the columns of exactly one layout: {choices}.\n{_if_wide(table)}"
        f"Or say what its columns hold, in facets.toml or as Study(layout=...):\n\n{TEMPLATE}"
    )


def fits(layout: Layout, table: Table) -> bool:
    return all(map(table.column, layout.needed))


def has_own_header(table: Table) -> bool:
    return any(fits(own, table) for own in OWN.values())


def _known(table: Table) -> dict[str, Layout]:
    """The known layouts, with as many options and choices as this header numbers."""
    options, answers = (_numbered(stem, table.column) for stem in ("option", "choice"))
    if len(options) < 2 or not answers:
        return OWN | TOOLS
    return OWN | TOOLS | {"choices": Layout(anchor="anchor", options=options, answer=answers)}


def _completed(given: Layout, known: Layout) -> Layout:
    answering = given if any(getattr(given, key) for key in RESPONSES) else known
    return replace(
        given,
        anchor=given.anchor or known.anchor,
        options=given.options or known.options,
        **{key: getattr(answering, key) for key in RESPONSES},
    )


def _first_filled(table: Table, names: list[str]) -> str | None:
    present = filter(None, map(table.column, names))
    return next((name for name in present if not table.cells[name].isin([""]).all()), None)


def _names_kinds(trials: pd.Series) -> bool:
    """Whether a column called trial holds a few words, such as practice and test."""
    values = trials.dropna().unique()
    return len(values) < 10 and not any(c.isdigit() for value in values for c in str(value))


def _if_wide(table: Table) -> str:
    """Advice for a form's export, in which each column's answers are named in its header."""
    first = table.cells.iloc[0].items() if len(table.cells) else ()
    questions = sum(bool(str(cell)) and str(cell) in name for name, cell in first)
    if 2 * questions <= table.cells.shape[1]:
        return ""
    return (
        "It seems to have a row for each person and a column for each question. Reshape it to a "
        'row for each answer with pandas\' melt: see "Forms" in docs/own-data.md.\n'
    )
