"""What each trial showed and what was answered. All faulty rows are found, so as to be counted."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simadapt.reading.columns import as_labels, as_numbers, stray_words
from simadapt.reading.ids import IdFinder
from simadapt.reading.layouts import has_own_header
from simadapt.reading.notes import Doubt, some_of
from simadapt.reading.tables import Table, fold
from simadapt.reading.trials import Trials, labels_of

EXPLAINED, LISTED = 10, 100  # skipped rows of a file that get a reason, and a mention
MANY = 0.1  # the share of skipped rows above which the layout itself is in doubt
MOST_VOTES = 1e9
CATCH, TIE = "catch trial", "tie"
IN_SETTINGS = "under [judgments] in facets.toml"

Problem = str | Callable[[int], str]  # the end of a message, perhaps made from the row's position


class _Fault(NamedTuple):
    rows: np.ndarray  # the positions of those rows in which it is the first thing that is wrong
    column: str
    problem: Problem | None
    advice: str

    @property
    def kind(self) -> str | None:
        return self.problem.__qualname__ if callable(self.problem) else self.problem


class Faults:
    """The faulty rows of one table, each with the first thing that is wrong with it.

    Rows that are no judgments, such as ties and catch trials, are counted apart.
    """

    def __init__(self, table: Table, skip: bool) -> None:
        self.table, self.skip = table, skip
        self.found = np.zeros(len(table.cells), dtype=bool)
        self.sound = ~self.found  # neither faulty nor set aside
        self.aside: Counter[str] = Counter()
        self._faults: list[_Fault] = []

    def __len__(self) -> int:
        return int(self.found.sum()) + len(self.table.ragged)

    def add(self, wrong: Any, column: str, problem: Problem | None, advice: str = "") -> None:
        """Mark the `wrong` rows. With no `problem`, their cell is empty."""
        if len(rows := self._take(wrong)):
            self.found[rows] = True
            self._faults.append(_Fault(rows, column, problem, advice))

    def add_empty(self, column: str) -> None:
        self.add(_empty(self.table.cells[column]), column, None)

    def set_aside(self, rows: Any, kind: str) -> None:
        self.aside[kind] += len(self._take(rows))

    def explained(self, most: int) -> list[str]:
        messages = [message for _, message in self.table.ragged[:most]]
        first = [(row, fault) for fault in self._faults for row in fault.rows[:most]]
        first.sort(key=lambda pair: pair[0])
        return [*messages, *(self._message(*pair) for pair in first[: most - len(messages)])]

    def rows(self) -> list[Any]:
        return [number for number, _ in self.table.ragged] + self.table.rows[self.found].tolist()

    def _take(self, wanted: Any) -> np.ndarray:
        rows = np.flatnonzero(np.asarray(wanted, dtype=bool) & self.sound)
        self.sound[rows] = False
        return rows

    def _message(self, row: int, fault: _Fault) -> str:
        if fault.problem is None:
            return str(self.table.error(row, f"{fault.column} is empty."))
        ending = fault.problem if isinstance(fault.problem, str) else fault.problem(row)
        return str(self.table.error_at(row, fault.column, ending))


def settle(tables: Sequence[Faults]) -> list[str]:
    """Notes on the rows that are skipped. Faults that may not be skipped are an error."""
    total = sum(len(faults.found) + len(faults.table.ragged) for faults in tables)
    faulty = [faults for faults in tables if len(faults)]
    if not (count := sum(map(len, faulty))):
        return []
    summary = f"Faulty rows: {count:,} of {total:,}."
    if not any(faults.sound.any() for faults in tables):
        raise ValueError(f"{_commonest(faulty)} {summary}")
    if strict := [faults for faults in faulty if not faults.skip]:
        raise ValueError(
            f'{_commonest(strict)} {summary} To leave them out, put invalid = "skip" {IN_SETTINGS}.'
        )
    notes = [f"{summary} They were skipped."]
    if count > MANY * total:
        advice = "Check [judgments]; `keep` leaves out rows that are no trials."
        notes = [Doubt(f"{notes[0]} {advice} The commonest fault: {_commonest(faulty)}")]
    room = EXPLAINED
    for faults in faulty:
        reasons = faults.explained(room)
        notes += reasons
        room -= len(reasons)
        if rest := faults.rows()[len(reasons) :]:
            notes.append(f"{faults.table.source}, also skipped: rows {some_of(rest, LISTED)}.")
    return notes


def _commonest(tables: Sequence[Faults]) -> str:
    """The first case of the fault that most rows have, with its advice."""
    found = [(faults, fault) for faults in tables for fault in faults._faults]
    counts: Counter[str | None] = Counter()
    for _, fault in found:
        counts[fault.kind] += len(fault.rows)
    ragged = [message for faults in tables for _, message in faults.table.ragged]
    if len(ragged) > max(counts.values(), default=0):
        return ragged[0]
    faults, fault = max(found, key=lambda pair: counts[pair[1].kind])
    return f"{faults._message(fault.rows[0], fault)} {fault.advice}".strip()


def read_triplets(trials: Trials, faults: Faults, finder: IdFinder) -> np.ndarray:
    """The positions of each row's items, the anchor first. An option not shown is -1."""
    table, layout = trials.table, trials.layout
    fewest = 2 if layout.anchor else layout.option_count
    if trials.listed:
        problem = f"which is not a list of {fewest}{' or more' if layout.anchor else ''} items."
        faults.add(table.cells[layout.options[:fewest]].isna().any(axis=1), trials.listed, problem)

    def positions(name: str) -> np.ndarray:
        column = table.cells[name]
        found = finder.positions(column)
        if (found < 0).any():
            if name == layout.anchor or len(layout.options) == fewest:
                faults.add_empty(name)
            unknown, wrong = "an unknown id: no item has it.", (found < 0) & ~_empty(column)
            faults.add(wrong, name, lambda row: unknown + finder.suggestion(column.iloc[row]))
        return found

    shown = np.column_stack([positions(name) for name in layout.shown])
    if layout.rating:
        return shown
    faults.add((shown >= 0).sum(axis=1) < 3, layout.options[0], "but a choice needs two options.")
    ordered = np.sort(shown, axis=1)
    twice = ((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)).any(axis=1)
    if twice.any() and (faults.skip or not has_own_header(table)):
        faults.set_aside(twice, CATCH)
    elif twice.any():  # in a table made for this package, it is more likely a slip
        for k, name in enumerate(layout.shown):
            wrong = (shown[:, k] >= 0) & ((shown == shown[:, [k]]).sum(axis=1) > 1)
            faults.add(wrong, name, "which is in the trial twice.")
    return shown


def read_choices(
    trials: Trials, options: np.ndarray, faults: Faults, finder: IdFinder
) -> np.ndarray:
    """Which of its options each row's first answer names."""
    return np.asarray(
        read_places(trials, options, faults, finder)[:, :1] == range(options.shape[1])
    )


def read_places(
    trials: Trials, options: np.ndarray, faults: Faults, finder: IdFinder
) -> np.ndarray:
    """For each answer, best first, its place among the options. One not given is -1."""
    table, layout = trials.table, trials.layout
    meanings, places = _meanings(trials), list[np.ndarray]()

    def not_an_option(row: int) -> str:
        offered = finder.ids[options[row][options[row] >= 0]].tolist()
        if (first := layout.first_position) is not None:
            return f"which is not a position from {first} to {first + len(offered) - 1}."
        return f"which is not {'a code for ' if layout.codes else ''}one of its options, {offered}."

    if layout.tie != ():
        faults.set_aside(as_labels(table.cells[layout.answers[0]]).isin(labels_of(layout.tie)), TIE)
    for name in layout.answers:
        answers = table.cells[name]
        if meanings:
            place = as_labels(answers).map(meanings).to_numpy(dtype=float, na_value=-1)
            named = place[:, None] == range(options.shape[1])
        else:
            named = options == finder.positions(answers)[:, None]
        named &= options >= 0
        given = named.any(axis=1)
        if not places and not given.all():
            faults.add_empty(name)
        if not given.all() and (wrong := ~given & faults.sound & ~_empty(answers)).any():
            faults.add(wrong, name, not_an_option, _how_to_decode(trials, answers, wrong))
        place = np.where(given, named.argmax(axis=1), -1)
        for earlier in places:
            faults.add(given & (earlier == place), name, "which was chosen already.")
            faults.add(given & (earlier < 0), name, "but an earlier choice is empty.")
            faults.add(given & (not layout.anchor), name, "but only one item is the odd one out.")
        places.append(place)
    return np.column_stack(places)


def _meanings(trials: Trials) -> dict[str | None, int]:
    """The place that each answer stands for. Empty if the answers are ids."""
    layout, meanings = trials.layout, dict[str | None, int]()
    if (first := layout.first_position) is not None:
        return {str(first + k): k for k in range(len(layout.options))}
    options = [fold(name) for name in layout.options]
    for name, codes in layout.codes.items():
        if fold(name) not in options:
            known = some_of(layout.options, 20)
            raise ValueError(f"[judgments]: codes has {name!r}, but the options are {known}.")
        place = options.index(fold(name))
        for code in labels_of(codes):
            if meanings.setdefault(code, place) != place:
                raise ValueError(f"[judgments]: in codes, {code!r} stands for two options.")
    return meanings


def _how_to_decode(trials: Trials, answers: pd.Series, wrong: np.ndarray) -> str:
    layout, labels = trials.layout, as_labels(answers)
    if layout.first_position is None and not layout.codes:
        places = [[str(first + k) for k in range(len(layout.options))] for first in (0, 1)]
        shares = [labels.dropna().isin(positions).mean() for positions in places]
        if max(shares) > 0.9:
            first = 0 if shares[0] > shares[1] else 1
            return (
                f"The column seems to hold positions: put first_position = {first} {IN_SETTINGS}."
            )
    found = some_of(labels[wrong].value_counts().index.tolist(), 12)
    blanks = ", ".join(f'{json.dumps(name, ensure_ascii=False)} = ["?"]' for name in layout.options)
    return (
        f"Such answers: {found}. If they stand for options, fill in codes = {{ {blanks} }} "
        f'{IN_SETTINGS}, and tie = ["?"] for any that mean no preference.'
    )


def read_counts(table: Table, name: str, faults: Faults) -> np.ndarray:
    """A column of votes or weights: integers if they are all whole."""
    counts = _numbers(table, name, faults)
    faults.add(np.isnan(counts), name, "but a number is needed; write 0 for none.")
    faults.add(counts < 0, name, "but it cannot be negative.")
    faults.add(counts > MOST_VOTES, name, f"but the limit is {MOST_VOTES:,.0f}.")
    counts = np.where(faults.sound, counts, 0)
    return counts if (counts % 1).any() else counts.astype(int)


def read_ratings(trials: Trials, pairs: np.ndarray, faults: Faults) -> tuple[np.ndarray, list[str]]:
    """The ratings, with a similarity negated. An item paired with itself checks their direction."""
    table, layout = trials.table, trials.layout
    ratings = _numbers(table, name := str(layout.rating), faults)
    faults.add(np.isnan(ratings), name, "but a rating is needed.")
    alone = faults.sound & (pairs[:, 0] == pairs[:, 1])
    faults.set_aside(alone, "diagonal cell" if layout.matrix else CATCH)
    sign, doubts = -1 if layout.similarity else 1, list[str]()
    if alone.any() and faults.sound.any():
        own, others = ratings[alone].mean(), ratings[faults.sound].mean()
        said, opposite = ("similarity", "dissimilarity")[::-sign]
        problem = (
            f"{table.source} is read as {said}, but rates items with themselves {own:.3g} on "
            f"average{' (its diagonal)' if layout.matrix else ''}, and other pairs {others:.3g}. "
            f'If it holds {opposite}, say "{opposite}" in place of "{said}".'
        )
        if sign * own > sign * others and layout.matrix and not faults.skip:
            filler = 'If the diagonal is only filler, empty it or add invalid = "skip".'
            raise ValueError(f"{problem} {filler}")
        if sign * own > sign * others:
            doubts.append(Doubt(problem))
    return sign * ratings + 0.0, doubts


def _numbers(table: Table, name: str, faults: Faults) -> np.ndarray:
    if (words := stray_words(table.cells[name])).any():
        faults.add(words, name, "which is not a number.")
        table = replace(table, cells=table.cells[[name]].astype(object).mask(words[:, None], ""))
    return np.asarray(as_numbers(table, name).to_numpy(dtype=float, na_value=np.nan))


def _empty(column: pd.Series) -> np.ndarray:
    return np.asarray(column.isna() | column.isin([""]))
