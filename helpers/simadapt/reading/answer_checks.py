"""Signs that answers which can be read should not all count (docs/own-data.md)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from pandas.util import hash_pandas_object

from simadapt.reading.columns import as_labels
from simadapt.reading.ids import unescaped
from simadapt.reading.layouts import choice_columns, item_columns
from simadapt.reading.notes import Doubt, some_of
from simadapt.reading.tables import Table, fold
from simadapt.reading.trials import Trials

if TYPE_CHECKING:
    from simadapt.reading.judgments import Judgments

FASTEST_SECONDS = 0.5  # hardly enough to look at the items and move a finger
MANY_FAST = 0.2  # of a subject's answers
# Equal rows in a run that chance does not explain. Rows with no subject may be two people's, and
# two who agree four times in five give the same 50 answers once in 70,000 times.
RUN_OF_ONE_SUBJECT, RUN_OF_ANYONE = 8, 50
MOST_COPIES = 10  # that get a doubt of their own
NAMED = 30  # subjects in one doubt

Copies = Iterator[tuple[np.ndarray, np.ndarray]]  # the positions of answers, and of their copies


def catch_results(table: Table) -> pd.Series | None:
    """The survey's column `catch`: "passed" or "failed", and None for a real trial."""
    if name := table.column("catch"):
        results = as_labels(table.cells[name])
        if results.dropna().isin(["passed", "failed"]).all():
            return results
    return None


def attention(trials: Sequence[Trials]) -> list[str]:
    """Doubts about the subjects who failed catch trials, or often answered too fast."""
    parts = []
    for table, layout, *_ in trials:
        if (results := catch_results(table)) is not None:
            times = table.cells.get(table.column("seconds"), pd.Series(np.nan, results.index))
            seconds = pd.to_numeric(as_labels(times).str.replace(",", "."), errors="coerce")
            columns = {
                "subject": table.cells[layout.subject] if layout.subject else table.source,
                "catches": results.notna(),
                "failed": results == "failed",
                "answers": results.isna(),
                "fast": results.isna() & (seconds < FASTEST_SECONDS),
            }
            parts.append(pd.DataFrame(columns))
    if not parts:
        return []
    counts = pd.concat(parts).groupby("subject", sort=False).sum()
    notes = []
    if counts.catches.any():
        notes.append(
            f"Catch trials: {counts.catches.sum():,}, of which {counts.failed.sum():,} failed."
        )
    hasty = counts.fast > MANY_FAST * counts.answers
    for which, wrong, among, problem in (
        (counts.failed > 0, "failed", "catches", "Failed catch trials"),
        (hasty, "fast", "answers", f"Answers too fast to be real, under {FASTEST_SECONDS} s"),
    ):
        rows = counts.loc[which, [wrong, among]].sort_values(wrong, ascending=False).itertuples()
        if found := [f"{unescaped(str(who))!r} ({n} of {total})" for who, n, total in rows]:
            listed = ", ".join(found[:NAMED]) + f" and {len(found) - NAMED} more" * (
                len(found) > NAMED
            )
            advice = "Their answers are used. To leave someone out, move their file away."
            notes.append(Doubt(f"{problem}: {listed}. {advice}"))
    return notes


def spelt_alike(judgments: pd.DataFrame) -> list[str]:
    """A doubt about subjects, and one about groups, whose names differ only in case or spaces."""
    doubts: list[str] = []
    for name, column in judgments.filter(["subject", "group"]).items():
        labels = pd.Series(column.dropna().unique())
        folded = labels.map(fold)
        if len(
            alike := labels[folded.duplicated(keep=False)].sort_values(key=lambda s: s.map(fold))
        ):
            listed = some_of(alike.tolist(), 10)
            doubts.append(Doubt(f"{listed} count as different {name}s. Spell each one in one way."))
    return doubts


def counted_twice(trials: Sequence[Trials], parts: Sequence["Judgments"]) -> list[str]:
    """Doubts about answers that are in two files, or twice in one."""
    sizes = [len(part.frame) for part in parts]
    file, place = np.repeat(range(len(parts)), sizes), np.concatenate([np.arange(n) for n in sizes])
    asked, said = map(np.concatenate, zip(*map(_fingerprints, trials, parts), strict=True))
    named = all(part.layout.subject for part in trials)
    copies = _repeated_runs(asked, said, file, RUN_OF_ONE_SUBJECT if named else RUN_OF_ANYONE)
    if named and len(parts) > 1:
        subjects = np.concatenate([part.frame.subject for part in parts])
        copies = chain(_repeated_subjects(said, file, subjects), copies)

    def source(answers: np.ndarray) -> Table:
        """The answers' rows as their file has them."""
        table, rows = trials[file[answers[0]]].table, parts[file[answers[0]]].rows[place[answers]]
        return replace(table, cells=table.cells.iloc[table.rows.get_indexer(rows)], rows=rows)

    doubts, told = list[str](), np.zeros(len(file), dtype=bool)
    for first, second in copies:
        if told[second].all() or _differ(*(both := (source(first), source(second)))):
            continue
        told[second] = True
        where = (f"{one.source}, rows {one.rows.min()} to {one.rows.max()}" for one in both)
        doubts.append(
            f"{len(first):,} answers are counted twice: they are in {', and in '.join(where)}. "
            "Remove one copy."
        )
        if len(doubts) == MOST_COPIES:
            doubts[-1] += " There may be more."
            break
    return list(map(Doubt, doubts))


def _fingerprints(trials: Trials, part: "Judgments") -> tuple[np.ndarray, np.ndarray]:
    """For each row, a hash of who was asked about which items, and one with the answer too."""
    frame, items = part.frame, item_columns(part.frame)
    who = frame[["subject"] if trials.layout.subject else []]
    question = np.sort(frame[items].to_numpy(), axis=1)
    asked = hash_pandas_object(who.assign(**dict(zip(items, question.T, strict=True))), index=False)
    answer = items + choice_columns(frame) + list(frame.filter(regex=r"^(votes\d|dissimilarity)$"))
    said = hash_pandas_object(frame[answer].astype(float), index=False)
    return asked.to_numpy(), asked.to_numpy() ^ said.to_numpy()


def _repeated_subjects(said: np.ndarray, file: np.ndarray, subjects: np.ndarray) -> Copies:
    """All of a subject's answers in one file, where another has the same ones in any order."""
    seen: dict[bytes, np.ndarray] = {}
    for rows in pd.Series(said).groupby([file, subjects]).indices.values():
        rows = rows[np.argsort(said[rows], kind="stable")]
        first = seen.setdefault(said[rows].tobytes(), rows)
        if first is not rows and len(rows) >= RUN_OF_ONE_SUBJECT:
            yield first, rows


def _repeated_runs(asked: np.ndarray, said: np.ndarray, file: np.ndarray, shortest: int) -> Copies:
    """Runs of rows that came earlier too. No run spans two files."""
    if (count := len(said) - shortest + 1) < 1:
        return
    windows = np.zeros(count, dtype=np.uint64)
    for k in range(shortest):
        windows = windows * np.uint64(1_000_003) + said[k : k + count]
    starts = np.flatnonzero(file[:count] == file[shortest - 1 :])
    codes = pd.factorize(windows[starts])[0]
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


def _differ(first: Table, second: Table) -> bool:
    """Whether a column of both, such as a time, tells the rows apart. 0.7 and 0.70 are equal."""
    for name in first.cells.columns.intersection(second.cells.columns).drop("", errors="ignore"):
        texts = [table.cells[name].to_numpy() for table in (first, second)]
        numbers = [pd.to_numeric(text, errors="coerce") for text in texts]
        if ((texts[0] != texts[1]) & (numbers[0] != numbers[1])).mean() > 0.5:
            return True
    return False
