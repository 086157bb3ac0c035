"""Check judgments, from files, a data frame or an array, and bring them into a standard form.

The two forms are those of `simadapt.studies.constraints`: votes for the odd one out, and weighted
(anchor, closer, farther) triples. Odd-one-out items keep the order in which they were shown.
"""

from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simadapt.reading import limits
from simadapt.reading.cells import as_labels
from simadapt.reading.ids import IdFinder
from simadapt.reading.layouts import CLIPS, ITEMS, LAYOUTS, TRIPLE, VOTES, Layout, find_layout
from simadapt.reading.notes import some_of
from simadapt.reading.responses import Faults, read_choices, read_counts, read_triplets, settle
from simadapt.reading.tables import Table, as_table
from simadapt.reading.text import fold
from simadapt.reading.trials import Trials, refuse_if_none_kept, trials_of

__all__ = ["LAYOUTS", "Judgments", "find_layout", "judgments_table", "read_judgments"]


class Judgments(NamedTuple):
    frame: pd.DataFrame
    rows: pd.Index  # each judgment's row in its source; "FILE:ROW" if there are several
    notes: list[str]


def judgments_table(judgments: pd.DataFrame | Table | ArrayLike, ids: pd.Index) -> Table:
    """Judgments as a table. An array holds (anchor, closer, farther) as positions in `ids`."""
    if isinstance(judgments, pd.DataFrame | Table):
        return as_table(judgments, "judgments")
    triples = np.asarray(judgments)
    if triples.ndim != 2 or triples.shape[1] != 3 or triples.dtype.kind not in "iu":
        raise ValueError(
            "judgments must be a data frame, or an integer array with the columns anchor, closer "
            f"and farther; got shape {triples.shape} and type {triples.dtype}."
        )
    if (outside := np.argwhere((triples < 0) | (triples >= len(ids)))).size:
        row, k = outside[0]
        raise ValueError(
            f"judgments, row {row}: {TRIPLE[k]} is {triples[row, k]}, "
            f"but positions of items run from 0 to {len(ids) - 1}."
        )
    named = pd.DataFrame({name: ids[triples[:, k]] for k, name in enumerate(TRIPLE)})
    return as_table(named, "judgments")


def read_judgments(
    table: Table | Sequence[Table], ids: pd.Index, files: pd.DataFrame | None = None
) -> Judgments:
    """The judgments of one table or several. `files` names the items' pictures and sounds."""
    tables = [table] if isinstance(table, Table) else table
    limits.check_size("rows of judgments", sum(len(t.cells) for t in tables), limits.JUDGMENTS)
    trials, finder = [trials_of(one) for one in tables], IdFinder(ids, files)
    refuse_if_none_kept(tables, trials)
    _refuse_mixed_questions(trials)
    faults = [Faults(part.table, part.layout.invalid == "skip") for part in trials]
    parts = [_standard(*pair, finder) for pair in zip(trials, faults, strict=True)]
    notes = [note for part in parts for note in part.notes] + settle(faults)
    if len(parts) == 1:
        return parts[0]._replace(notes=notes)
    return _joined([one.source for one in tables], parts, notes)


def _standard(trials: Trials, faults: Faults, finder: IdFinder) -> Judgments:
    """The table's sound rows. The others are added to `faults`."""
    table, layout, _ = trials
    triplets = read_triplets(trials, faults, finder)
    if layout.answer:
        counts = read_choices(trials, triplets[:, -layout.option_count :], faults, finder).astype(
            int
        )
    else:
        counts = np.column_stack([read_counts(table, name, faults) for name in layout.votes])
    if layout.weight:
        counts = counts * read_counts(table, layout.weight, faults)[:, None]
    if layout.subject:
        faults.add_empty(layout.subject)

    extras, notes = _extras(trials)
    row = np.flatnonzero(~faults.found)
    triplets, counts = triplets[row], counts[row]
    if layout.anchor:
        which, position = _answers_given(counts, layout)
        row, triplets, counts = row[which], triplets[which], counts[which, position][:, None]
        triplets[position == 1] = triplets[position == 1][:, [0, 2, 1]]
    elif list(map(fold, layout.options)) == list(map(fold, CLIPS)) and not layout.subject:
        triplets, counts, first = _sum_repeats(triplets, counts)
        notes.append(f"{table.source}: {len(row):,} rows name {len(first):,} distinct triplets.")
        row, extras = row[first], None

    header = [*TRIPLE, "weight"] if layout.anchor else ITEMS + VOTES
    values = [*(finder.ids[column] for column in triplets.T), *counts.T]
    columns = dict(zip(header, values, strict=True))
    if extras is None:
        return Judgments(pd.DataFrame(columns), table.rows[row], notes)
    columns |= {name: extras[name].array[row] for name in extras if name not in header}
    if layout.anchor and layout.answer not in layout.options:
        columns["position"] = position
    return Judgments(pd.DataFrame(columns, extras.index[row]), table.rows[row], notes)


def _answers_given(counts: np.ndarray, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """The row and the chosen position of each comparison. A row of vote counts may hold two."""
    if layout.votes:
        return np.divmod(np.flatnonzero(counts), 2)
    return np.arange(len(counts)), counts.argmax(axis=1)


def _extras(trials: Trials) -> tuple[pd.DataFrame | None, list[str]]:
    """The subject and the other columns that are carried along, and notes on the table.

    A data frame keeps all of its columns. A file keeps only those that mean something here.
    """
    table, layout, listed = trials
    used = {*layout.needed, listed, "anchor"} - {layout.subject}
    if layout.subject != "subject":
        used.add("subject")
    extras = table.cells[[name for name in table.cells if name not in used]]
    extras = extras.rename(columns={layout.subject: "subject"})
    if not table.from_file:
        return extras, list(table.notes)
    kept = extras.filter(["subject"])
    if layout.anchor and (name := table.column("position")) and name in extras:
        position = as_labels(extras[name])
        if position.dropna().isin(["0", "1"]).all():
            kept, extras = kept.assign(position=pd.to_numeric(position)), extras.drop(columns=name)
    if unused := [name for name in extras if name != "subject"]:
        return kept, [*table.notes, f"{table.source}: columns not used: {some_of(unused, 20)}."]
    return kept, list(table.notes)


def _sum_repeats(triplets: np.ndarray, votes: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each distinct triplet, its votes summed over the orders it came in, and its first row."""
    order = np.argsort(triplets, axis=1)
    triplets, votes = (np.take_along_axis(array, order, axis=1) for array in (triplets, votes))
    distinct, first, which = np.unique(triplets, axis=0, return_index=True, return_inverse=True)
    totals = np.zeros_like(votes, shape=distinct.shape)
    np.add.at(totals, which.ravel(), votes)
    return distinct, totals, first


def _refuse_mixed_questions(trials: Sequence[Trials]) -> None:
    sources = {bool(part.layout.anchor): part.table.source for part in reversed(trials)}
    if len(sources) > 1:
        raise ValueError(
            f"{sources[False]} asks for the odd one out, but {sources[True]} asks which item is "
            "closer to an anchor. A study has one kind of question: give each its own folder."
        )


def _joined(sources: list[str], parts: list[Judgments], notes: list[str]) -> Judgments:
    """One table. Where some files name subjects, each of the others is a subject of its own."""
    frames, rows = [], []
    any_subject = any("subject" in part.frame for part in parts)
    for source, (frame, numbers, _) in zip(sources, parts, strict=True):
        unnamed = any_subject and "subject" not in frame
        frames.append(frame.assign(subject=PurePath(source).stem) if unnamed else frame)
        rows += [f"{source}:{number}" for number in numbers]
    # What holds for many files alike is said for the first of them.
    said = {note.removeprefix(sources[0]) for note in parts[0].notes}
    repeated = {source + ending for source in sources[1:] for ending in said}
    notes = [note for note in notes if note not in repeated]
    summary = f"Judgments from {len(sources):,} files were joined: {some_of(sources)}."
    return Judgments(pd.concat(frames, ignore_index=True), pd.Index(rows), [summary, *notes])
