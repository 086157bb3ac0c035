"""Check judgments, from files, a data frame or an array, and bring them into a standard form.

There are four forms, and each is a layout that can be read again:

    item1..3, votes1..3                       the odd one out, in the order shown
    anchor, closer, farther, weight           a choice between two; perhaps with its position
    anchor, option1..N, choice1..K, weight    a choice or ranking among more; None pads short ones
    item1, item2, dissimilarity, weight       ratings

Any of them may have subject, group and trial.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simadapt.reading import settings as limits
from simadapt.reading.answer_checks import attention, catch_results, counted_twice, spelt_alike
from simadapt.reading.columns import as_labels
from simadapt.reading.ids import IdFinder, unescaped
from simadapt.reading.layouts import (
    CLIPS,
    ITEMS,
    LAYOUTS,
    PAIR,
    TOOLS,
    TRIPLE,
    VOTES,
    Layout,
    choice_columns,
    find_layout,
    fits,
    item_columns,
    option_columns,
)
from simadapt.reading.notes import Doubt, some_of
from simadapt.reading.responses import (
    CATCH,
    Faults,
    read_choices,
    read_counts,
    read_places,
    read_ratings,
    read_triplets,
    settle,
)
from simadapt.reading.tables import Table, as_table, fold
from simadapt.reading.trials import Trials, names_shown, refuse_if_none_kept, trials_of

__all__ = ["LAYOUTS", "Judgments", "find_layout", "judgments_table", "read_judgments"]

LISTED_FILES = 20  # with more, those that lose no row share one note
# Carried along, a column of one of these names would make the frame look like another form.
RESERVED = re.compile(r"anchor|(dis)?similarity|(option|choice)\d+")

Columns = dict[str, np.ndarray]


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
    tables, finder = [table] if isinstance(table, Table) else table, IdFinder(ids, files)
    trials = [_with_known_names(trials_of(one, finder), finder) for one in tables]
    size = sum(len(part.table.cells) + part.not_kept for part in trials)
    limits.check_size("rows of judgments", size, limits.JUDGMENTS)
    refuse_if_none_kept(tables, trials)
    among_more = any(part.layout.anchor and len(part.layout.options) > 2 for part in trials)
    _refuse_mixed_questions(trials, among_more)
    notes = finder.meet(names_shown(trials))
    faults = [Faults(part.table, part.layout.invalid == "skip") for part in trials]
    parts = [_standard(*pair, finder, among_more) for pair in zip(trials, faults, strict=True)]
    notes += settle(faults) + attention(trials)
    tally = _tally(trials, faults)
    if size and not any(one.sound.any() for one in faults):
        raise ValueError(f"No row is a judgment. {' '.join(tally)}")
    frame, rows, file_notes = _joined(trials, parts)
    if all(one.from_file for one in tables):
        notes += counted_twice(trials, parts) + spelt_alike(frame)
    named = {n: _ids_at(frame[n], ids) for n in item_columns(frame) + choice_columns(frame)}
    return Judgments(frame.assign(**named), rows, file_notes + tally + notes)


def _with_known_names(trials: Trials, finder: IdFinder) -> Trials:
    """Salmon's names for the items or, if no item has any of them, its numbers."""
    table, layout, numbers = trials.table, trials.layout, TOOLS["Salmon"]
    if layout.anchor != TOOLS["Salmon's names"].anchor or "anchor" in table.layout:
        return trials
    if not fits(numbers, table) or (finder.positions(table.cells[layout.anchor]) >= 0).any():
        return trials
    doubt = Doubt(
        f"{table.source}: no item has a name from {layout.anchor}, so head, left and right are "
        "taken for ids. They are positions in Salmon's own list. If your ids are those, put "
        'anchor = "head", options = ["left", "right"] and answer = "winner" under [judgments]; '
        "if not, give the items Salmon's names, as ids or in a column `picture`."
    )
    declared = {"anchor": numbers.anchor, "options": numbers.options, "answer": numbers.answer}
    table = replace(table, layout={**table.layout, **declared}, notes=(*table.notes, doubt))
    return replace(trials_of(table), not_kept=trials.not_kept)


def _standard(trials: Trials, faults: Faults, finder: IdFinder, among_more: bool) -> Judgments:
    """The table's sound rows, with items as positions. The others are added to `faults`."""
    table, layout = trials.table, trials.layout
    if (results := catch_results(table)) is not None:
        faults.set_aside(results.notna(), CATCH)
    shown = read_triplets(trials, faults, finder)
    weight = np.ones(len(shown), dtype=int)
    if layout.weight:
        weight = read_counts(table, layout.weight, faults)
    if layout.subject:
        faults.add_empty(layout.subject)
    extras, notes = _extras(trials)

    if layout.rating:
        ratings, doubts = read_ratings(trials, shown, faults)
        row, notes = np.flatnonzero(faults.sound), notes + doubts
        columns = _named(PAIR, shown[row]) | {"dissimilarity": ratings[row], "weight": weight[row]}
    elif layout.anchor:
        row, places, votes = _answers_given(trials, shown[:, 1:], faults, finder)
        form = _choices if among_more else _comparisons
        columns = form(shown[row], places, votes * weight[row], layout)
    else:
        read = read_choices if layout.answer else _vote_counts
        votes = read(trials, shown, faults, finder) * weight[:, None]
        row = np.flatnonzero(faults.sound)
        triplets, votes = shown[row], votes[row]
        if list(map(fold, layout.options)) == list(map(fold, CLIPS)) and not layout.subject:
            triplets, votes, first = _sum_repeats(triplets, votes)
            notes += [f"{table.source}: {len(row):,} rows name {len(first):,} distinct triplets."]
            columns = _named(ITEMS, triplets) | _named(VOTES, votes)
            return Judgments(pd.DataFrame(columns), table.rows[row[first]], notes)
        columns = _named(ITEMS, triplets) | _named(VOTES, votes)
    frame = pd.DataFrame(columns, None if table.from_file else extras.index[row])
    frame = frame.assign(**{name: extras[name].array[row] for name in extras if name not in frame})
    position_last = sorted(frame, key=lambda name: name == "position")
    return Judgments(frame[position_last], table.rows[row], notes)


def _vote_counts(trials: Trials, options: np.ndarray, faults: Faults, _: IdFinder) -> np.ndarray:
    table, names = trials.table, trials.layout.votes
    if len(names) != options.shape[1]:
        raise ValueError(f"{table.source}: votes must name a column for each option.")
    counts = np.column_stack([read_counts(table, name, faults) for name in names])
    for name, wrong in zip(names, ((counts > 0) & (options < 0)).T, strict=True):
        faults.add(wrong, name, "but its option is empty.")
    return counts


def _answers_given(
    trials: Trials, options: np.ndarray, faults: Faults, finder: IdFinder
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each answer's row, chosen places and votes. A row of counts holds one for each option."""
    if trials.layout.answer:
        places = read_places(trials, options, faults, finder)
        row = np.flatnonzero(faults.sound)
        return row, places[row], np.ones_like(row)
    counts = _vote_counts(trials, options, faults, finder)
    row, place = np.nonzero(counts * faults.sound[:, None])
    return row, place[:, None], counts[row, place]


def _named(names: Sequence[str], values: np.ndarray) -> Columns:
    return dict(zip(names, values.T, strict=True))


def _comparisons(
    shown: np.ndarray, places: np.ndarray, votes: np.ndarray, layout: Layout
) -> Columns:
    position = places[:, 0] if layout.answer_is == "closer" else 1 - places[:, 0]
    triples = np.where(position[:, None], shown[:, [0, 2, 1]], shown)
    columns = _named(TRIPLE, triples) | {"weight": votes}
    # If the answer is always the same column, the columns are not in the order of the screen.
    return columns if layout.answer in layout.options else columns | {"position": position}


def _choices(shown: np.ndarray, places: np.ndarray, votes: np.ndarray, layout: Layout) -> Columns:
    if layout.answer_is != "closer":
        raise ValueError(
            '[judgments]: answer_is = "farther" needs two options. For a full ranking from the '
            "least similar, list the columns of `answer` backwards."
        )
    options = shown[:, 1:]
    chosen = np.where(places < 0, -1, np.take_along_axis(options, places, axis=1))
    options = np.take_along_axis(options, np.argsort(options < 0, axis=1, kind="stable"), axis=1)
    columns = {"anchor": shown[:, 0]}
    for stem, values in (("option", options), ("choice", chosen)):
        columns |= {f"{stem}{k}": column for k, column in enumerate(values.T, 1)}
    return columns | {"weight": votes}


def _ids_at(positions: pd.Series, ids: pd.Index) -> pd.Series:
    """The ids at these positions, and None for an option or a choice that a trial lacks."""
    found = positions.fillna(-1).to_numpy(dtype=int)
    if (found >= 0).all():
        return pd.Series(ids[found], positions.index)
    return pd.Series(np.append(ids.to_numpy(dtype=object), [None])[found], positions.index, object)


def _extras(trials: Trials) -> tuple[pd.DataFrame, list[str]]:
    """The subject and the other columns that are carried along, and notes on the table.

    A data frame keeps all of its columns. A file keeps only those that mean something here.
    """
    table, layout = trials.table, trials.layout
    used = {*layout.needed, trials.listed, "subject", "trial"}
    others = [n for n in table.cells if n not in used and not RESERVED.fullmatch(n)]
    labels = {key: table.cells[name] for key, name in layout.labels.items()}
    if not table.from_file:
        return table.cells[others].assign(**labels), list(table.notes)
    kept = table.cells[[]].assign(**{key: _label_text(column) for key, column in labels.items()})
    if layout.matrix:
        kept["subject"] = _stem(table.source)
    if layout.anchor and (name := table.column("position")) in others:
        position = as_labels(table.cells[name])
        if position.dropna().isin(["0", "1"]).all() and len(layout.options) == 2:
            kept["position"] = pd.to_numeric(position)
            others.remove(name)
    if catch_results(table) is not None:
        others = [name for name in others if fold(name) not in ("catch", "seconds")]
    if others:
        return kept, [*table.notes, f"{table.source}: columns not used: {some_of(others, 20)}."]
    return kept, list(table.notes)


def _label_text(column: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(column)
    texts = np.array([*(unescaped(str(one)) or None for one in distinct), None], dtype=object)
    return pd.Series(texts[codes], column.index, dtype=object)


def _stem(source: str) -> str:
    return PurePosixPath(source).stem


def _sum_repeats(triplets: np.ndarray, votes: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each distinct triplet, its votes summed over the orders it came in, and its first row."""
    order = np.argsort(triplets, axis=1)
    triplets, votes = (np.take_along_axis(array, order, axis=1) for array in (triplets, votes))
    distinct, first, which = np.unique(triplets, axis=0, return_index=True, return_inverse=True)
    totals = np.zeros_like(votes, shape=distinct.shape)
    np.add.at(totals, which.ravel(), votes)
    return distinct, totals, first


def _refuse_mixed_questions(trials: Sequence[Trials], among_more: bool) -> None:
    def question(layout: Layout) -> str:
        if not layout.anchor:
            return "for ratings" if layout.rating else "for the odd one out"
        if among_more and layout.answer not in layout.options:
            return "for a choice among several options"
        return "which item is closer to an anchor"

    sources: dict[str, str] = {}
    for part in trials:
        sources.setdefault(question(part.layout), part.table.source)
    if len(sources) > 1:
        first, second, *_ = (f"{source} asks {what}" for what, source in sources.items())
        raise ValueError(
            f"{first}, but {second}. A study has one kind of question: give each its own folder."
        )


def _tally(trials: Sequence[Trials], faults: Sequence[Faults]) -> list[str]:
    """For each file, how many rows were read, kept and skipped, and why."""
    notes, whole = [], []
    for part, found in zip(trials, faults, strict=True):
        reasons = [f"{n:,} {kind}{'s' * (n > 1)}" for kind, n in found.aside.items() if n]
        reasons += [f"{part.not_kept:,} left out by keep"] * bool(part.not_kept)
        reasons += [f"{len(found):,} faulty"] * bool(len(found))
        kept, unit = int(found.sound.sum()), "values" if part.layout.matrix else "rows"
        read = len(found.sound) + len(part.table.ragged) + part.not_kept
        counts = f"{part.table.source}: {read:,} {unit} read, {kept:,} kept"
        if reasons:
            notes.append(f"{counts}, {read - kept:,} skipped ({', '.join(reasons)}).")
        elif len(trials) > LISTED_FILES:
            whole.append(f"{part.table.source} ({kept:,})")
        elif part.table.from_file:
            notes.append(f"{counts}.")
    return notes + [f"All rows were kept of {', '.join(whole)}."] * bool(whole)


def _joined(trials: Sequence[Trials], parts: list[Judgments]) -> Judgments:
    """One table. Where some files name subjects, each of the others is a subject of its own."""
    if len(parts) == 1:
        return parts[0]
    sources = [part.table.source for part in trials]
    stems = [_stem(source) for source in sources]
    names = stems if len(set(stems)) == len(stems) else sources
    frames, rows = [], []
    any_subject = any("subject" in part.frame for part in parts)
    for source, name, part, (frame, numbers, _) in zip(sources, names, trials, parts, strict=True):
        if any_subject and not part.layout.subject:
            frame = frame.assign(subject=name)
        if "trial" in frame:  # each file counts its trials afresh
            frame = frame.assign(trial=frame.trial.map(f"{source}:".__add__, na_action="ignore"))
        frames.append(frame)
        rows += [f"{source}:{number}" for number in numbers.tolist()]
    # What holds for many files alike is said for the first of them.
    said = {note.removeprefix(sources[0]) for note in parts[0].notes if not isinstance(note, Doubt)}
    repeated = {source + ending for source in sources[1:] for ending in said}
    notes = [note for part in parts for note in part.notes if note not in repeated]
    summary = f"Judgments from {len(sources):,} files were joined: {some_of(sources)}."
    frame = pd.concat(frames, ignore_index=True)
    if options := option_columns(frame):  # a later file may have more options than the first
        frame = frame[list(dict.fromkeys(["anchor", *options, *choice_columns(frame), *frame]))]
    return Judgments(frame, pd.Index(rows), [summary, *notes])
