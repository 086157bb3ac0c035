"""What each trial showed and what was answered. All faulty rows are found, so as to be counted."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from simadapt.reading.cells import as_labels, as_numbers, stray_words
from simadapt.reading.ids import IdFinder
from simadapt.reading.notes import Doubt, some_of
from simadapt.reading.tables import Table
from simadapt.reading.trials import Trials

EXPLAINED, LISTED = 10, 100  # skipped rows of a file that get a reason, and a mention
MANY = 0.1  # the share of skipped rows above which the layout itself is in doubt

Problem = str | Callable[[int], str]  # the end of a message, perhaps made from the row's position


class Faults:
    """The faulty rows of one table, each with the first thing that is wrong with it."""

    def __init__(self, table: Table, skip: bool) -> None:
        self.table, self.skip = table, skip
        self.found = np.zeros(len(table.cells), dtype=bool)
        self._checks: list[tuple[np.ndarray, str, Problem | None]] = []

    def __len__(self) -> int:
        return int(self.found.sum()) + len(self.table.ragged)

    def add(self, wrong: Any, column: str, problem: Problem | None) -> None:
        """Mark the `wrong` rows. With no `problem`, their cell is empty."""
        if (wrong := np.asarray(wrong, dtype=bool)).any():
            self.found |= wrong
            self._checks.append((wrong, column, problem))

    def add_empty(self, column: str) -> None:
        cells: pd.Series = self.table.cells[column]
        self.add(cells.isna() | cells.isin([""]), column, None)

    def explained(self, most: int) -> list[str]:
        messages = [message for _, message in self.table.ragged[:most]]
        for position in np.flatnonzero(self.found)[: most - len(messages)]:
            column, problem = next(check[1:] for check in self._checks if check[0][position])
            if problem is None:
                error = self.table.error(position, f"{column} is empty.")
            else:
                ending = problem if isinstance(problem, str) else problem(position)
                error = self.table.error_at(position, column, ending)
            messages.append(str(error))
        return messages

    def rows(self) -> list[Any]:
        return [number for number, _ in self.table.ragged] + self.table.rows[self.found].tolist()


def settle(tables: Sequence[Faults]) -> list[str]:
    """Notes on the rows that are skipped. Faults that may not be skipped are an error."""
    total = sum(len(faults.found) + len(faults.table.ragged) for faults in tables)
    faulty = [faults for faults in tables if len(faults)]
    if not (count := sum(map(len, faulty))):
        return []
    summary = f"Faulty rows: {count:,} of {total:,}."
    if count == total:
        raise ValueError(f"{faulty[0].explained(1)[0]} {summary}")
    if strict := [faults for faults in faulty if not faults.skip]:
        raise ValueError(
            f"{strict[0].explained(1)[0]} {summary} "
            'To leave them out, put invalid = "skip" under [judgments] in facets.toml.'
        )
    notes = [f"{summary} They were skipped."]
    if count > MANY * total:
        notes = [Doubt(f"{notes[0]} Check [judgments]; `keep` leaves out rows that are no trials.")]
    room = EXPLAINED
    for faults in faulty:
        reasons = faults.explained(room)
        notes += reasons
        room -= len(reasons)
        if rest := faults.rows()[len(reasons) :]:
            notes.append(f"{faults.table.source}, also skipped: rows {some_of(rest, LISTED)}.")
    return notes


MOST_VOTES = 1e9


def read_triplets(trials: Trials, faults: Faults, finder: IdFinder) -> np.ndarray:
    """The positions of each row's three items, the anchor first."""
    table, layout, listed = trials
    if listed:
        problem = f"which is not a list of {layout.option_count} items."
        faults.add(table.cells[layout.options[0]].isna(), listed, problem)

    def positions(name: str) -> np.ndarray:
        column = table.cells[name]
        found = finder.positions(column)
        if (found < 0).any():
            faults.add_empty(name)
            unknown = "an unknown id: no item has it."
            faults.add(found < 0, name, lambda row: unknown + finder.suggestion(column.iloc[row]))
        return found

    triplets = np.column_stack([positions(name) for name in layout.shown])
    twice = triplets == np.roll(triplets, 1, axis=1)
    for name, wrong in zip(layout.shown, twice.T, strict=True):
        faults.add(wrong, name, "which is in the triplet twice.")
    return triplets


def read_choices(
    trials: Trials, options: np.ndarray, faults: Faults, finder: IdFinder
) -> np.ndarray:
    """Which of its options each row's answer names, by id or by position."""
    table, layout, _ = trials
    name, count = str(layout.answer), layout.option_count
    answers = table.cells[name]

    def by_position(first: int) -> np.ndarray:
        return as_labels(answers).to_numpy()[:, None] == [str(first + k) for k in range(count)]

    def problem(row: int) -> str:
        if (first := layout.first_position) is not None:
            return f"which is not a position from {first} to {first + count - 1}."
        text = f"which is not one of its options, {finder.ids[options[row]].tolist()}."
        filled = as_labels(answers).notna().to_numpy()
        shares = [by_position(first)[filled].any(axis=1).mean() for first in (0, 1)]
        if max(shares) > 0.9:
            first = 0 if shares[0] > shares[1] else 1
            text += (
                f" The column seems to hold positions: put first_position = {first} "
                "under [judgments] in facets.toml."
            )
        return text

    if layout.first_position is None:
        chosen = options == finder.positions(answers)[:, None]
    else:
        chosen = by_position(layout.first_position)
    if (wrong := ~chosen.any(axis=1)).any():
        faults.add_empty(name)
        faults.add(wrong, name, problem)
    return np.asarray(chosen)


def read_counts(table: Table, name: str, faults: Faults) -> np.ndarray:
    """A column of votes or weights: integers if they are all whole."""
    if (words := stray_words(table.cells[name])).any():
        faults.add(words, name, "which is not a number.")
        table = replace(table, cells=table.cells[[name]].astype(object).mask(words[:, None], ""))
    counts = as_numbers(table, name).to_numpy(dtype=float, na_value=np.nan)
    faults.add(np.isnan(counts), name, "but a number is needed; write 0 for none.")
    faults.add(counts < 0, name, "but it cannot be negative.")
    faults.add(counts > MOST_VOTES, name, f"but the limit is {MOST_VOTES:,.0f}.")
    counts = np.where(faults.found, 0, counts)
    return counts if (counts % 1).any() else counts.astype(int)
