"""Check judgments, from files, a data frame or an array, and bring them into a standard form.

There are four forms, and each is a layout that can be read again:

    item1..3, votes1..3                       the odd one out, in the order shown
    anchor, closer, farther, weight           a choice between two; perhaps with its position
    anchor, option1..N, choice1..K, weight    a choice or ranking among more; None pads short ones
    item1, item2, dissimilarity, weight       ratings

Any of them may have subject, group, trial and fold. Each table is first read by itself, as
`Responses`. Then come the decisions that need all tables: who answered, and which rows count.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from simadapt.checks import Doubt, some_of
from simadapt.reading import settings
from simadapt.reading.columns import (
    UsualRange,
    as_labels,
    as_numbers,
    declared,
    in_usual_spelling,
    is_empty,
    is_missing,
    stray_words,
)
from simadapt.reading.items import IdFinder, unescaped
from simadapt.reading.layouts import (
    CLIPS,
    ITEMS,
    PAIR,
    TRIPLE,
    VOTES,
    LaidOut,
    choice_columns,
    has_own_header,
    is_blank,
    item_columns,
    labels_of,
    lay_out,
    names_in,
    option_columns,
)
from simadapt.reading.settings import IN_LAYOUT, TO_SKIP
from simadapt.reading.tables import Table, fold

MOST_VOTES = 1e9
MANY_FAULTY = 0.1  # the share of skipped rows above which the layout itself is in doubt
LISTED = 20  # files or faults that get a note each
FASTEST_SECONDS = 0.5  # hardly enough to look at the items and move a finger
MANY_FAST = 0.2  # of a subject's answers
# Equal rows in a run that chance does not explain. Rows with no subject may be two people's: two
# who agree four times in five make the same 50 choices once in 70,000 times. Ratings agree less.
RUN_OF_ONE_SUBJECT, RUN_OF_CHOICES, RUN_OF_RATINGS = 8, 50, 20
CATCH, UNANSWERED = "in catch trials", "not answered"
# Carried along, a column of one of these names would make the frame look like another form.
RESERVED = re.compile(r"anchor|(dis)?similarity|(option|choice)\d+|subject|trial|fold")
# The end of a scale as a form writes it: "1 (identical)", "7 - very alike" or "Very alike (7)".
WORDED_RATING = r"^([-+]?\d+)(?: *[-–=:(]| ) *[^\W\d]\D*$|^\D+\(([-+]?\d+)\)$"


class Judgments(NamedTuple):
    frame: pd.DataFrame
    rows: pd.Index  # each judgment's row in its source; "FILE:ROW" if there are several
    notes: list[str]
    left_out: dict[Any, str]  # subjects, and why


class Responses:
    """What each row of one table showed and what was answered, and whether the row counts.

    Attributes
    ----------
    shown : array of shape (rows, items)
        Positions among the ids, the anchor first. An option that was not shown is -1.
    answer : array with a row for each row
        The places of the chosen options, best first, and -1 for none; or votes; or a rating.
    kept : array of bool
        The rows that are neither faulty nor set aside.
    aside : Counter
        How many rows are no judgments, by reason.
    faults : list
        The rows that share their first fault, each with a message about the first of them.
    """

    def __init__(self, laid_out: LaidOut, finder: IdFinder) -> None:
        self.table, self.layout, self._listed, not_kept = laid_out
        table, layout = self.table, self.layout
        self.kept, self.notes = np.ones(len(table.cells), dtype=bool), list(table.notes)
        self.aside = Counter({"left out by keep": not_kept})
        self.faults = [([row for row, _ in table.ragged], m) for _, m in table.ragged[:1]]
        self.labels = pd.DataFrame({k: self._label(name) for k, name in layout.labels.items()})
        # The survey marks its catch trials. In other files they show an item twice.
        marks = self.column("catch").str.lower().str.rstrip(".")
        self.from_survey = bool(table.column("catch")) and {*marks.dropna()} <= {"passed", "failed"}
        self.is_catch = marks.notna().to_numpy() & self.from_survey
        self.failed = marks.eq("failed").to_numpy() & self.from_survey
        self.set_aside(self.is_catch, CATCH)
        self.shown = self._read_items(finder)
        if layout.rating:
            self.answer = self._read_ratings()[:, None]
        else:
            ordered = np.sort(self.shown, axis=1)
            self._twice = ((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)).any(axis=1)
            self.answer = self._read_places(finder) if layout.answer else self._read_votes()
            self._find_catch_trials()
        self.weight = self._counts(layout.weight) if layout.weight else self.kept.astype(int)
        for name in filter(None, [layout.subject, layout.fold]):
            self._fault(is_empty(table.cells[name]), name, "but every row needs one.")

    def set_aside(self, rows: Any, reason: str) -> None:
        self.aside[reason] += int((self.kept & rows).sum())
        self.kept &= ~np.asarray(rows)

    def _fault(self, wrong: Any, name: str, problem: Any) -> None:
        """Mark the `wrong` rows. `problem` ends the message, or makes its end from those rows."""
        if (wrong := self.kept & np.asarray(wrong)).any():
            ending = problem(wrong) if callable(problem) else problem
            message = str(self.table.cell_error(wrong, name, ending))
            self.faults.append((self.table.rows[wrong].tolist(), message))
            self.kept &= ~wrong

    def column(self, name: str) -> pd.Series:
        """A column's labels, which are all None if there is no such column."""
        if header := self.table.column(name):
            return as_labels(self.table.cells[header])
        return pd.Series(np.full(len(self.kept), None), self.table.cells.index)

    def _label(self, name: str) -> pd.Series:
        column = self.table.cells[name].reset_index(drop=True)
        if not self.table.from_file:
            return column
        codes, distinct = pd.factorize(column)
        texts = np.array([*(unescaped(str(one)) or None for one in distinct), None], dtype=object)
        return pd.Series(texts[codes], dtype=object)

    def _read_items(self, finder: IdFinder) -> np.ndarray:
        table, layout, fewest = self.table, self.layout, self.layout.fewest_options
        names = layout.shown if layout.anchor else layout.shown[:fewest]
        if self._listed:
            count = table.cells[list(layout.options)].notna().sum(axis=1)
            wrong = count < fewest if layout.anchor else count != fewest
            self._fault(wrong, self._listed, f"which is not a list of {fewest} items.")
        shown = np.column_stack([finder.positions(table.cells[name]) for name in names])
        for name, unknown in zip(names, shown.T < 0, strict=True):
            if unknown.any():
                if name != layout.anchor and len(layout.options) > fewest:  # a shorter trial
                    unknown = unknown & ~is_blank(table, name)
                cells = table.cells[name]
                self._fault(unknown & is_empty(cells), name, "but an item is needed.")
                self._fault(
                    unknown, name, lambda rows, own=cells: finder.unknown(own[rows].iloc[0])
                )
        if layout.anchor:
            self._fault((shown >= 0).sum(axis=1) < 3, names[1], "but a choice needs two options.")
        return shown

    def _find_catch_trials(self) -> None:
        """An item that is shown twice is passed if it is paired with itself."""
        shown, layout = self.shown, self.layout
        rows = np.flatnonzero(twice := self._twice & self.kept)
        has_twin = (shown[rows, :, None] == shown[rows, None]).sum(axis=2) > 1
        if has_own_header(self.table) and layout.invalid != "skip":  # more likely a slip
            for name, column in zip(layout.shown, shown.T, strict=False):
                again = twice & (column >= 0) & ((shown == column[:, None]).sum(axis=1) > 1)
                self._fault(again, name, "which is in the trial twice.")
        elif layout.answer:
            place = self.answer[rows, 0] + bool(layout.anchor)
            chose_twin = has_twin[np.arange(len(rows)), place]
            tests = has_twin[:, 0] if layout.anchor else ~has_twin.all(axis=1)
            tests &= self.answer[rows, 0] >= 0
            seeks_twin = bool(layout.anchor) and layout.answer_is == "closer"
            self.is_catch[rows], self.failed[rows] = tests, tests & (chose_twin != seeks_twin)
        self.set_aside(twice, CATCH)

    def _read_places(self, finder: IdFinder) -> np.ndarray:
        table, layout, places = self.table, self.layout, list[np.ndarray]()
        options, meanings = self.shown[:, bool(layout.anchor) :], self._meanings()
        if layout.tie != ():
            self.set_aside(self.column(layout.answer[0]).isin(labels_of(layout.tie)), "tied")
        for name in layout.answer:
            if meanings:
                place = self.column(name).map(meanings).to_numpy(dtype=float, na_value=-1)
                named = place[:, None] == range(options.shape[1])
            else:
                named = options == finder.positions(table.cells[name])[:, None]
            named &= options >= 0
            if not (given := named.any(axis=1)).all():
                wrong = ~given & ~is_blank(table, name) & ~self._twice
                self._fault(wrong, name, lambda rows, n=name: self._not_an_option(n, rows, finder))
            place = np.where(given, named.argmax(axis=1), -1)
            for earlier in places:
                self._fault(given & (earlier == place), name, "which was chosen already.")
                self._fault(given & (earlier < 0), name, "but an earlier choice is empty.")
                self._fault(given & (not layout.anchor), name, "but only one item can be odd.")
            places.append(place)
        self.set_aside((places[0] < 0) & ~self._twice, UNANSWERED)
        return np.column_stack(places)

    def _meanings(self) -> dict[str | None, int]:
        """The place that each answer stands for. Empty if the answers are ids."""
        layout, meanings = self.layout, dict[str | None, int]()
        if (first := layout.first_position) is not None:
            return {str(first + k): k for k in range(len(layout.options))}
        places = {fold(name): k for k, name in enumerate(layout.options)}
        for name, codes in layout.codes.items():
            if (place := places.get(fold(name))) is None:
                known = some_of(layout.options, LISTED)
                raise ValueError(f"[judgments]: codes has {name!r}, but the options are {known}.")
            for code in labels_of(codes):
                if meanings.setdefault(code, place) != place:
                    raise ValueError(f"[judgments]: in codes, {code!r} stands for two options.")
        return meanings

    def _not_an_option(self, name: str, wrong: np.ndarray, finder: IdFinder) -> str:
        """What is wrong with these answers, and the setting that would decode them."""
        layout, answers = self.layout, self.column(name)
        options = self.shown[np.argmax(wrong), bool(layout.anchor) :]
        offered = finder.ids[options[options >= 0]].tolist()
        if (first := layout.first_position) is not None:
            return f"which is not a position from {first} to {first + len(offered) - 1}."
        problem = f"which is not {'a code for ' if layout.codes else ''}one of {offered}."
        share = {
            k: answers.dropna().isin(map(str, k + np.arange(len(options)))).mean() for k in (1, 0)
        }
        if not layout.codes and share[first := max(share, key=share.__getitem__)] > 0.9:
            return f"{problem} If it is a position, put first_position = {first} {IN_LAYOUT}."
        blanks = ", ".join(f'{json.dumps(n, ensure_ascii=False)} = ["?"]' for n in layout.options)
        return (
            f"{problem} Such answers: {some_of(answers[wrong].value_counts().index.tolist(), 12)}. "
            f"If they stand for options, fill in codes = {{ {blanks} }} {IN_LAYOUT}, and "
            'tie = ["?"] for any that mean no preference.'
        )

    def _read_votes(self) -> np.ndarray:
        names, options = self.layout.votes, self.shown[:, bool(self.layout.anchor) :]
        if len(names) != options.shape[1]:
            raise ValueError(f"{self.table.source}: votes must name a column for each option.")
        votes = np.column_stack([self._counts(name) for name in names])
        for name, wrong in zip(names, ((votes > 0) & (options < 0)).T, strict=True):
            self._fault(wrong, name, "but its option is empty.")
        return votes

    def _counts(self, name: str) -> np.ndarray:
        """A column of votes or weights: integers if they are all whole."""
        counts = self._numbers(self.table.cells[name], name)
        self._fault(np.isnan(counts), name, "but a number is needed; write 0 for none.")
        self._fault(counts < 0, name, "but it cannot be negative.")
        self._fault(counts > MOST_VOTES, name, f"but the limit is {MOST_VOTES:,.0f}.")
        counts = np.where(self.kept, counts, 0)
        return counts if (counts % 1).any() else counts.astype(int)

    def _read_ratings(self) -> np.ndarray:
        column = self.table.cells[name := self.layout.rating]
        column = column.mask(is_missing(self.table, name))
        if (words := stray_words(column)).any():
            numbers = column[words].astype(str).str.replace(WORDED_RATING, r"\1\2", regex=True)
            (column := column.astype(object))[words] = numbers.to_numpy()
        ratings = self._numbers(column, name)
        self.set_aside(np.isnan(ratings), UNANSWERED)
        return ratings

    def _numbers(self, column: pd.Series, name: str) -> np.ndarray:
        if (words := stray_words(column)).any():
            self._fault(words, name, "which is not a number. Write it as one.")
            column = column.astype(object).mask(words, "")
        table = replace(self.table, cells=self.table.cells.assign(**{name: column}))
        return np.asarray(as_numbers(table, name).to_numpy(dtype=float, na_value=np.nan))

    def check_direction(self) -> None:
        """Items that are paired with themselves show which way the ratings run."""
        alone = self.kept & (self.shown[:, 0] == self.shown[:, 1])
        self.set_aside(alone, "on the diagonal" if self.layout.matrix else CATCH)
        if not alone.any() or not self.kept.any():
            return
        own, others = self.answer[alone], self.answer[self.kept]
        if self.layout.similarity:
            said, opposite, excess = "similarity", "dissimilarity", others.mean() - own.mean()
        else:
            said, opposite, excess = "dissimilarity", "similarity", own.mean() - others.mean()
        problem = (
            f"{self.table.source} is read as {said}, but rates items with themselves "
            f"{own.mean():.3g} on average, and other pairs {others.mean():.3g}. If it holds "
            f'{opposite}, say "{opposite}" in place of "{said}". If those ratings are only '
            "filler, as on a diagonal, leave them empty or list their value in `missing`."
        )
        if excess > 2 * others.std() / np.sqrt(len(own)):  # more than a few lapses would give
            raise ValueError(problem)
        self.notes += [Doubt(problem)] * bool(excess > 0)

    def standard_form(self, among_more: bool) -> tuple[pd.DataFrame, pd.Index]:
        """The kept rows with items as positions, and their rows in the table."""
        layout, row = self.layout, np.flatnonzero(self.kept)
        answer, votes = self.answer[row], self.weight[row]
        if layout.anchor and layout.votes:  # a row of counts holds an answer for each option
            kept, place = np.nonzero(answer)
            row, votes, answer = row[kept], votes[kept] * answer[kept, place], place[:, None]
        shown = self.shown[row]
        if layout.rating:
            rating = 0.0 - answer[:, 0] if layout.similarity else answer[:, 0]
            columns = _named(PAIR, shown) | {"dissimilarity": rating, "weight": votes}
        elif not layout.anchor:
            counts = answer if layout.votes else answer[:, :1] == range(3)
            columns = _named(ITEMS, shown) | _named(VOTES, counts * votes[:, None])
        elif among_more:
            columns = _ranking(shown, answer) | {"weight": votes}
        else:
            position = answer[:, 0] if layout.answer_is == "closer" else 1 - answer[:, 0]
            columns = _named(TRIPLE, np.where(position[:, None], shown[:, [0, 2, 1]], shown))
            columns["weight"] = votes
        frame = pd.DataFrame(columns, None if self.table.from_file else self.table.cells.index[row])
        frame = frame.assign(
            **{k: c.array[row] for k, c in self._extras().items() if k not in frame}
        )
        # If the answer is always the same column, the columns are not in the order of the screen.
        if "closer" in columns and not {*layout.answer} & {*layout.options}:
            frame["position"] = position
        return frame, self.table.rows[row]

    def _extras(self) -> dict[str, pd.Series]:
        """A data frame keeps all of its columns. A file keeps those that mean something here."""
        table, layout = self.table, self.layout
        used = {*layout.needed, self._listed} - {layout.subject}
        others = [n for n in table.cells if n not in used and not RESERVED.fullmatch(n)]
        extras = dict(self.labels.items())
        if not table.from_file:
            return {name: table.cells[name] for name in others} | extras
        unused = {fold(name): name for name in others if name != layout.subject}
        has_position = layout.anchor and len(layout.options) == 2 and "position" in unused
        if has_position and {*(position := self.column("position"))} <= {"0", "1", None}:
            extras[fold(unused.pop("position"))] = pd.to_numeric(position)
        known = ("catch", "seconds", "session", "trialtype") if self.from_survey else ()
        if names := [name for key, name in unused.items() if key not in known]:
            self.notes.append(f"{table.source}: columns not used: {some_of(names, LISTED)}.")
        return extras


def _named(names: Sequence[str], values: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(names, values.T, strict=True))


def _ranking(shown: np.ndarray, places: np.ndarray) -> dict[str, np.ndarray]:
    options, columns = shown[:, 1:], {"anchor": shown[:, 0]}
    chosen = np.where(places < 0, -1, np.take_along_axis(options, places, axis=1))
    options = np.take_along_axis(options, np.argsort(options < 0, axis=1, kind="stable"), axis=1)
    for stem, values in (("option", options), ("choice", chosen)):
        columns |= {f"{stem}{k}": column for k, column in enumerate(values.T, 1)}
    return columns


def read_judgments(tables: Sequence[Table], finder: IdFinder) -> Judgments:
    """The judgments of one table or several, about the items that `finder` knows."""
    laid_out = [lay_out(table, finder) for table in tables]
    size = sum(len(part.table.cells) + part.not_kept for part in laid_out)
    settings.check_size("rows of judgments", size, settings.JUDGMENTS)
    if (keep := laid_out[0].layout.keep) and not any(len(part.table.cells) for part in laid_out):
        held = (f"{name} holds {some_of(tables[0].cells[name].unique().tolist())}" for name in keep)
        raise ValueError(f"{tables[0].source}: no row has the values {keep}; {'; '.join(held)}.")
    among_more = any(part.layout.anchor and len(part.layout.options) > 2 for part in laid_out)
    _refuse_mixed_questions(laid_out, among_more)
    finder.meet(names_in(laid_out))
    parts = [Responses(part, finder) for part in laid_out]

    notes = _settle_faults(parts) + _name_subjects(parts)
    if parts[0].layout.rating:
        notes += _check_ratings(parts)
    if parts[0].table.from_file and parts[0].layout.copies == "drop":
        notes += _drop_copies(parts)
    left_out, on_attention = _leave_out_the_inattentive(parts)
    tally = _tally(parts)
    if size and not parts[0].table.from_file and not parts[0].kept.any():
        raise ValueError(" ".join(["No row is a judgment.", *tally, *notes, *on_attention]))
    frame, rows, on_files = _joined(parts, among_more)
    for name in item_columns(frame) + choice_columns(frame):
        found = frame[name].fillna(-1).to_numpy(dtype=int)
        ids = finder.ids if (found >= 0).all() else np.append(finder.ids.to_numpy(object), [None])
        frame[name] = pd.Series(ids[found], frame.index, ids.dtype)
    notes += on_attention + _check_folds(frame, parts)
    return Judgments(frame, rows, on_files + tally + notes, left_out)


def _refuse_mixed_questions(parts: Sequence[LaidOut], among_more: bool) -> None:
    sources: dict[str, str] = {}
    for table, layout, *_ in parts:
        if not layout.anchor:
            question = "for ratings" if layout.rating else "for the odd one out"
        elif not among_more or {*layout.answer} & {*layout.options}:
            question = "which item is closer to an anchor"
        elif layout.answer_is == "closer":
            question = "for a choice among several options"
        else:
            raise ValueError(
                '[judgments]: answer_is = "farther" needs two options. For a full ranking from the '
                "least similar, list the columns of `answer` backwards."
            )
        sources.setdefault(question, table.source)
    if len(sources) > 1:
        asks = ", but ".join(f"{source} asks {what}" for what, source in sources.items())
        raise ValueError(f"{asks}. A study has one kind of question: give each its own folder.")


def _settle_faults(parts: Sequence[Responses]) -> list[str]:
    """Notes on the faulty rows, the commonest fault first. They are an error unless skipped."""
    faults = sorted((f for part in parts for f in part.faults), key=lambda f: -len(f[0]))
    if not faults:
        return []
    count = sum(len(rows) for rows, _ in faults)
    total = sum(len(part.kept) + len(part.table.ragged) for part in parts)
    summary = f"Faulty rows: {count:,} of {total:,}."
    if parts[0].layout.invalid != "skip":
        advice = f" To leave them out, {TO_SKIP}." if count < total else ""
        raise ValueError(f"{faults[0][1]} {summary}{advice}")
    notes = [f"{summary} They were skipped."]
    if MANY_FAULTY * total < count < total:
        advice = "Check [judgments]; `keep` leaves out rows that are no trials."
        notes = [Doubt(f"{notes[0]} {advice} The commonest fault: {faults[0][1]}")]
    for rows, message in faults[:LISTED]:
        notes.append(message + f" Also in rows {some_of(rows[1:], 100)}." * (len(rows) > 1))
    return notes


def _name_subjects(parts: Sequence[Responses]) -> list[str]:
    """Give each row its subject, if any can be told, and each subject and group one spelling."""
    stems = [PurePosixPath(part.table.source).stem for part in parts]
    by_file = (len(parts) > 1 or parts[0].layout.matrix) and parts[0].table.from_file
    for part, stem in zip(parts, stems, strict=True):
        if by_file and not part.layout.subject and part.table.layout.get("subject") != "":
            name = stem if len(set(stems)) == len(stems) else part.table.source
            part.labels = part.labels.reindex(range(len(part.kept))).assign(subject=name)
    columns = {part.layout.subject for part in parts if "subject" in part.labels}
    notes = [
        f"The subjects are in {n!r}." for n in sorted(columns) if fold(n) not in ("", "subject")
    ]
    notes += ["Each file that names no subjects is one subject."] * (
        "" in columns and len(parts) > 1
    )
    for key in ("subject", "group"):
        if not (having := [p for p in parts if key in p.labels and p.table.from_file]):
            continue
        labels = pd.concat([part.labels[key] for part in having], ignore_index=True)
        real = declared(having[0].table.dialect.real, key)
        plain = {n: re.sub(r"^0+(?=\d+$)|\s", "", n.casefold()) for n in labels.dropna().unique()}
        labels, merged = in_usual_spelling(labels, labels.map(plain | {n: n for n in real}))
        notes += [f"{some_of(own)} are one {key}, unless `real` lists them." for own in merged]
        if key == "subject" and any(p.from_survey and p.table.column("session") for p in having):
            labels = _one_subject_a_session(labels, having, notes)
        for part, own in _by_part(labels, having):
            part.labels[key] = pd.Series(own, dtype=object)
    return notes


def _by_part(values: pd.Series, parts: list[Responses]) -> Iterator[tuple[Responses, np.ndarray]]:
    """Each table with its own share of the values, which have one for every row of all."""
    ends = np.cumsum([len(part.kept) for part in parts])
    return zip(parts, np.split(values.to_numpy(), ends[:-1]), strict=True)


def _one_subject_a_session(names: pd.Series, parts: list[Responses], notes: list[str]) -> pd.Series:
    """The survey gives each person a session. Its last word on each trial is the one that counts.

    Two people who typed one code become "ann" and "ann (2)".
    """
    keys = [
        pd.DataFrame({"session": part.column("session"), "trial": part.column("trial")})
        if part.from_survey
        else pd.DataFrame({"session": None, "trial": None}, range(len(part.kept)))
        for part in parts
    ]
    rows = pd.concat([own.assign(size=len(own)) for own in keys], ignore_index=True)
    # Of two files the longer is the later, since a file may be handed in early.
    replaced = rows.sort_values("size", kind="stable").duplicated(["session", "trial"], "last")
    replaced = replaced.sort_index() & rows.notna().all(axis=1)
    for part, own in _by_part(replaced, parts):
        part.set_aside(own, "sent again or taken back")
        part.is_catch &= ~own
    turn = rows.session.groupby(names).transform(lambda own: pd.factorize(own)[0] + 1)
    if len(shared := names[turn > 1].unique()):
        notes.append(f"Several people gave the codes {some_of(shared)}; they are numbered apart.")
    return names.mask(turn > 1, names + turn.map(" ({:.0f})".format))


def _check_ratings(parts: Sequence[Responses]) -> list[str]:
    """Refuse a code among the ratings, which it takes all files to see, and a reversed scale."""
    ratings = [np.where(part.kept, part.answer[:, 0], np.nan) for part in parts]
    pairs = [part.shown[:, 0] != part.shown[:, 1] for part in parts]
    real = declared(parts[0].table.dialect.real, parts[0].layout.rating)
    usual = UsualRange.of(np.concatenate(ratings)[np.concatenate(pairs)], real, ratings=True)
    doubts = []
    for part, own, is_pair in zip(parts, ratings, pairs, strict=True):
        doubts += usual.check(part.table, part.layout.rating, np.where(is_pair, own, np.nan))
    for part in parts:
        part.check_direction()
    return doubts[:LISTED]


def _drop_copies(parts: Sequence[Responses]) -> list[str]:
    """Set aside the answers that are in two files, or twice in one, and say which."""
    # Of a file and its copy, the shorter name is kept. A pooled file yields to its parts.
    parts = sorted(parts, key=lambda part: (part.kept.sum(), len(part.table.source)))
    file = np.repeat(range(len(parts)), [part.kept.sum() for part in parts])
    row = np.concatenate([np.flatnonzero(part.kept) for part in parts])
    named = all(part.layout.subject for part in parts)
    who = np.zeros(len(row), int)
    if named:
        who = pd.factorize(np.concatenate([part.labels.subject[part.kept] for part in parts]))[0]
    asked = np.concatenate([_hashes(np.sort(p.shown[p.kept])[:, ::-1]) for p in parts]) + who
    said = np.concatenate([_hashes(p.shown[p.kept]) * 3 ^ _hashes(p.answer[p.kept]) for p in parts])
    said += who
    by_chance = RUN_OF_CHOICES
    if parts[0].layout.rating:  # two people may well sort cards alike, which gives only 0 and 1
        levels = len(np.unique(np.concatenate([part.answer[part.kept] for part in parts])))
        by_chance = RUN_OF_RATINGS if levels > 2 else len(row)
    shortest = RUN_OF_ONE_SUBJECT if named else by_chance

    notes, dropped = list[str](), np.zeros(len(row), dtype=bool)
    same_sets = list(_equal_sets(said, file, who)) if len(parts) > 1 else []
    # If everyone was asked different questions, equal files cannot be two people who agree.
    own_questions = len(parts) > 2 and len(list(_equal_sets(asked, file, who))) == len(same_sets)
    own_questions = own_questions and len(same_sets) < len(parts) - 1
    for first, second in [*same_sets, *_equal_runs(asked, said, file, shortest)]:
        original, copy = parts[file[first[0]]], parts[file[second[0]]]
        tables = [
            one.table.cells.iloc[row[rows]] for one, rows in ((original, first), (copy, second))
        ]
        if dropped[second].all() or dropped[first].all() or _differ(*tables):
            continue
        rows = copy.table.rows[row[second]]
        message = (
            f"{copy.table.source}, rows {rows.min()} to {rows.max()}, repeats {len(rows):,} "
            f"answers of {original.table.source}."
        )
        stem, other = (PurePosixPath(part.table.source).stem for part in (original, copy))
        named_as_copy = re.search(rf"(?<![^\W_]){re.escape(stem)}(?![^\W_])", other)
        if not (named or len(rows) >= shortest or named_as_copy or own_questions):
            doubt = Doubt(f"{message} They count as two people's. If it is a copy, remove it.")
            notes += [doubt] * (len(rows) >= RUN_OF_ONE_SUBJECT)
            continue
        dropped[second] = True
        copy.set_aside(np.isin(np.arange(len(copy.kept)), row[second]), "copied")
        notes.append(f'{message} They count once, unless you put copies = "keep" {IN_LAYOUT}.')
    return notes[:LISTED]


def _hashes(values: np.ndarray) -> np.ndarray:
    """A number for each row. Neither padding with -1 nor a float's fifth digit changes it."""
    whole = values + 1
    if values.dtype.kind == "f":
        fraction, exponent = np.frexp(values)
        whole = (fraction * 2**13).round().astype(np.int64) + exponent * 2**15
    return np.asarray(whole @ np.random.default_rng(0).integers(2**62, size=values.shape[1]))


def _equal_sets(
    hashes: np.ndarray, file: np.ndarray, who: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """All of a subject's rows in one file, and the same in a later file, in whatever order."""
    seen: dict[bytes, np.ndarray] = {}
    for _, rows in sorted(pd.Series(hashes).groupby([file, who]).indices.items()):
        rows = rows[np.argsort(hashes[rows], kind="stable")]
        if (first := seen.setdefault(hashes[rows].tobytes(), rows)) is not rows:
            yield first, rows


def _equal_runs(
    asked: np.ndarray, said: np.ndarray, file: np.ndarray, shortest: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Runs of rows, and the same runs later. No run spans two files."""
    if not 1 < shortest < len(said):
        return
    starts = np.flatnonzero(file[: 1 - shortest] == file[shortest - 1 :])
    factors = np.random.default_rng(0).integers(2**62, size=shortest)
    codes = pd.factorize((sliding_window_view(said, shortest) @ factors)[starts])[0]
    again = pd.Series(codes).duplicated().to_numpy()

    def same(hashes: np.ndarray, a: int, b: int, step: int) -> bool:
        inside = 0 <= a + step < b <= len(file) - step - 1
        inside = inside and file[a + step] == file[a] and file[b + step] == file[b]
        return inside and bool(hashes[a + step] == hashes[b + step])

    done = 0
    for a, b in zip(starts[~again][codes[again]].tolist(), starts[again].tolist(), strict=True):
        # Votes written as a row each repeat one row, not a run.
        if b < done or 2 * len(set(said[b : b + shortest].tolist())) <= shortest:
            continue
        length = shortest
        while same(said, a, b, length):
            length += 1
        done = b + length
        # If the same questions go on with other answers, they were asked twice, not copied.
        if not any(same(asked, a, b, end) and not same(said, a, b, end) for end in (-1, length)):
            yield np.arange(a, a + length), np.arange(b, done)


def _differ(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    """Whether a column of both, such as a time, tells the rows apart. 0.7 and 0,70 do not."""
    for name in first.columns.intersection(second.columns).drop("", errors="ignore"):
        a, b = (
            cells[name].map(str).str.casefold().str.replace(",", ".") for cells in (first, second)
        )
        x, y = (pd.to_numeric(texts, errors="coerce").to_numpy(float) for texts in (a, b))
        if ((a.to_numpy() != b.to_numpy()) & ~np.isclose(x, y, rtol=0, atol=0.005)).mean() > 0.5:
            return True
    return False


def _leave_out_the_inattentive(parts: Sequence[Responses]) -> tuple[dict[Any, str], list[str]]:
    """Set aside the answers of those who failed two catch trials or more, and over half."""
    rows = []
    for part in (part for part in parts if part.from_survey or part.is_catch.any()):
        seconds = pd.to_numeric(part.column("seconds").str.replace(",", "."), errors="coerce")
        fast = part.kept & part.from_survey & (seconds.to_numpy() < FASTEST_SECONDS)
        counts = {"catches": part.is_catch, "failed": part.failed & part.is_catch, "fast": fast}
        # The catch trials of a copy go with its answers.
        if "subject" in part.labels and part.kept.any():
            rows.append(pd.DataFrame(counts).assign(answers=part.kept, subject=part.labels.subject))
    if not rows:
        return {}, []
    counts = pd.concat(rows).groupby("subject", sort=False).sum()
    failing = counts[(counts.failed >= 2) & (2 * counts.failed > counts.catches)]
    reasons = {
        c.Index: f"failed {c.failed} of {c.catches} catch trials" for c in failing.itertuples()
    }
    notes = [f"Catch trials: {counts.catches.sum():,}, of which {counts.failed.sum():,} failed."]
    who = "; ".join(f"{subject!r} {reason}" for subject, reason in reasons.items())
    if reasons and parts[0].layout.failed_catch == "keep":
        reasons, notes = {}, [*notes, f"Kept, as [judgments] asks: {who}."]
    elif reasons:
        notes.append(f'Left out: {who}. To keep them, put failed_catch = "keep" {IN_LAYOUT}.')
        for part in (part for part in parts if "subject" in part.labels):
            part.set_aside(part.labels.subject.isin(reasons), "of someone who was left out")
    hasty = counts.drop(list(reasons)).query("fast > @MANY_FAST * answers")
    if len(hasty):
        who = ", ".join(f"{c.Index!r} ({c.fast} of {c.answers})" for c in hasty.itertuples())
        advice = "They are used. To leave someone out, move their file out of the folder."
        notes.append(Doubt(f"Answers that took under {FASTEST_SECONDS} s: {who}. {advice}"))
    return reasons, notes[0 if counts.catches.any() else 1 :]


def _tally(parts: Sequence[Responses]) -> list[str]:
    """For each file, how many rows were read, kept and skipped, and why."""
    notes, whole = [], []
    for part in parts:
        skipped = part.aside + Counter(faulty=sum(len(rows) for rows, _ in part.faults))
        kept, unit = int(part.kept.sum()), "values" if part.layout.matrix else "rows"
        counts = f"{part.table.source}: {kept + skipped.total():,} {unit} read, {kept:,} kept"
        if reasons := ", ".join(f"{count:,} {reason}" for reason, count in skipped.items()):
            notes.append(f"{counts}, {skipped.total():,} skipped ({reasons}).")
        elif len(parts) > LISTED:
            whole.append(f"{part.table.source} ({kept:,})")
        elif part.table.from_file:
            notes.append(f"{counts}.")
    return notes + [f"All rows were kept of {', '.join(whole)}."] * bool(whole)


def _joined(
    parts: Sequence[Responses], among_more: bool
) -> tuple[pd.DataFrame, pd.Index, list[str]]:
    """One frame, each row's place in its file, and the files' notes."""
    frames, rows, sources = [], [], [part.table.source for part in parts]
    for part, source in zip(parts, sources, strict=True):
        frame, numbers = part.standard_form(among_more)
        if len(parts) == 1:
            if [*map(fold, part.layout.options)] == [*map(fold, CLIPS)] and part.labels.empty:
                return _distinct_triplets(frame, numbers, part)
            return frame, numbers, part.notes
        if "trial" in frame:  # each file counts its trials afresh
            frame["trial"] = frame.trial.map(f"{source}:".__add__, na_action="ignore")
        frames.append(frame)
        rows += [f"{source}:{number}" for number in numbers.tolist()]
    alike: dict[str, list[str]] = {}  # what holds for many files is said for the first of them
    for part in parts:
        for note in part.notes:
            alike.setdefault(note.removeprefix(part.table.source), []).append(note)
    notes = [f"Judgments from {len(sources):,} files were joined: {some_of(sources)}."]
    for first, *rest in alike.values():
        notes.append(type(first)(f"{first} So too in {len(rest)} more files.") if rest else first)
    frame = pd.concat([one for one in frames if len(one)] or frames, ignore_index=True)
    if options := option_columns(frame):  # a later file may have more options than the first
        frame = frame[list(dict.fromkeys(["anchor", *options, *choice_columns(frame), *frame]))]
    return frame, pd.Index(rows), notes


def _distinct_triplets(
    frame: pd.DataFrame, rows: pd.Index, part: Responses
) -> tuple[pd.DataFrame, pd.Index, list[str]]:
    """MagnaTagATune lists a triplet once for each order in which it was shown."""
    order = np.argsort(frame[ITEMS].to_numpy(), axis=1)
    for names in (ITEMS, VOTES):
        frame[names] = np.take_along_axis(frame[names].to_numpy(), order, axis=1)
    sums = dict.fromkeys(VOTES, "sum") | {"row": "first"}
    distinct = frame.assign(row=rows).groupby(ITEMS, as_index=False).agg(sums)
    note = f"{part.table.source}: {len(rows):,} rows name {len(distinct):,} distinct triplets."
    return distinct, pd.Index(distinct.pop("row").to_numpy()), [*part.notes, note]


def _check_folds(frame: pd.DataFrame, parts: Sequence[Responses]) -> list[str]:
    """Make the folds whole numbers or labels. One fold alone, as in a test set, is no division."""
    if "fold" not in frame:
        return []
    if lacking := [part.table.source for part in parts if part.kept.any() and not part.layout.fold]:
        raise ValueError(f"Other files have a column of folds, but {lacking[0]} has none.")
    labels = as_labels(frame.fold)
    if len(fractions := labels[labels.str.fullmatch(r"[-+]?\d*[.,]\d+")]):
        problem = f"has the fold {fractions.iloc[0]}, but folds are whole numbers or labels."
        raise ValueError(f"{parts[0].table.source} {problem} If these are no folds, rename them.")
    frame["fold"] = labels.astype(int) if labels.str.fullmatch(r"-?\d{1,18}").all() else labels
    if frame.fold.nunique() > 1:
        return []
    del frame["fold"]
    return ["The column of folds is not used, since it has only one value."]
