"""A `Report` as plain text and as CSV. Names come from users, and stay text in both."""

import math
import re
import textwrap
from collections.abc import Callable

import pandas as pd

from simadapt.files import to_csv
from simadapt.report.result import Report

WIDTH, SHOWN_WEIGHTS, SHOWN_ENDS = 100, 15, 8
SHORT_NAMES = {
    "agreement with others": "other subjects",
    "predicted by own weights": "own weights",
    "agreement with embedding": "embedding",
}
TABLES: dict[str, Callable[[Report], pd.DataFrame]] = {
    "accuracy": lambda report: report.models.reset_index(),
    "weights": lambda report: _with_subjects(report),
    "intervals": lambda report: report.intervals.reset_index(),
    "worth": lambda report: report.worth.reset_index(),
    "twins": lambda report: report.twins,
    "combination": lambda report: report.combination.reset_index(),
    "missing_direction": lambda report: report.missing_direction.rename_axis("id").reset_index(),
    "resemblances": lambda report: report.resemblances.reset_index(),
    "misplaced_pairs": lambda report: report.misplaced,
    "coordinates": lambda report: _coordinates(report),
    "subjects": lambda report: report.subject_checks.reset_index(),
    "people": lambda report: report.people,
    "reliability": lambda report: report.reliability.reset_index(),
    "groups": lambda report: report.groups,
    "disputed": lambda report: report.contradictions.most_disputed,
    "worst_judgments": lambda report: report.worst,
}


def weights_csv(report: Report) -> str:
    """facet, weight, low, high, and a column of weights for each subject."""
    return to_csv(_with_subjects(report))


def report_tables(report: Report) -> dict[str, pd.DataFrame]:
    """Every table that has rows, whole and with its index as a column, by its file's stem."""
    tables = {name: table_of(report) for name, table_of in TABLES.items()}
    return {name: table for name, table in tables.items() if len(table)}


def number(value: float, decimals: int) -> str:
    """A count is shown whole, and an unknown value not at all."""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:z.{decimals}f}"
    return str(value)


def doubtful_first(report: Report) -> pd.DataFrame:
    checks = report.subject_checks.reset_index()
    if checks.empty:
        return checks
    keys = checks.assign(passed=checks.flag == "").sort_values(["passed", "agreement with model"])
    return checks.loc[keys.index]


def _subjects_shown(report: Report) -> pd.DataFrame:
    """The flag beside the name, and each column named after what predicts the answers."""
    checks = doubtful_first(report)
    if checks.empty:
        return checks
    checks.insert(1, "flag", checks.pop("flag"))
    common = "common weights" if report.study.facets else "embedding"
    return checks.drop(columns="model").rename(
        columns=SHORT_NAMES | {"agreement with model": common}
    )


def _descriptions(report: Report) -> dict[str, str]:
    """What each extracted facet measures, the largest weight first."""
    known = {facet.name: facet.description for facet in report.study.facets}
    return {name: known[name] for name in report.weights.facet if known[name]}


def contradiction_counts(report: Report) -> list[str]:
    found = report.contradictions
    of_all = f" of {report.triplets:,}" if report.units_are_triplets else ""
    lines = [
        f"Triplets with opposite votes: {found.disputed:,}{of_all}",
        f"Constraints on a longer cycle, once opposite votes cancel: {found.on_cycles:,} "
        f"of {found.constraints:,}",
    ]
    if report.study.facets:
        lines.append(
            f"Answers that no weighting of these facets can satisfy: {found.unexplained:,}"
        )
    return lines


def headline(report: Report) -> str:
    study = report.study
    return (
        f"{len(study.items):,} items, {len(study.facets)} facets, "
        f"{len(study.judgments):,} rows of judgments on {report.triplets:,} {report.kind.units}"
        + (f"; learner {report.learner}" if study.facets else "")
    )


def all_warnings(report: Report) -> list[str]:
    """Doubts about the files come first: they may explain the rest."""
    return [*report.study.doubts, *report.warnings]


def reading_notes(report: Report) -> list[str]:
    notes = [note for note in report.study.notes if note not in all_warnings(report)]
    if empty := report.study.reading["empty cells"].sum():
        notes.insert(
            0, f"Empty cells: {empty:,}. An unknown value is at the facet's mean distance."
        )
    return notes


def report_text(report: Report) -> str:
    notes = [*report.notes, *report.cuts]
    sections = [
        [f"{report.study.name}: {headline(report)}"],
        _reading(report),
        _weights(report),
        _titled(
            "Each facet's accuracy alone, and the points lost without it",
            report.worth.head(SHOWN_WEIGHTS).reset_index(),
            decimals=1,
        ),
        _accuracy(report),
        _titled(
            "How the facets combine (a plain sum has 1 and 0)", report.combination.reset_index()
        ),
        _missing(report),
        _subjects(report),
        _titled(
            "Groups (p is corrected for the number of facets)",
            report.groups.head(2 * SHOWN_WEIGHTS),
            3,
        ),
        _contradictions(report),
        _titled("Judgments that fit worst (shortfall: in mean distances)", report.worst),
        _wrapped(report.summary),
        [line for note in notes for line in _wrapped(f"Note: {note}")],
        [line for warning in all_warnings(report) for line in _wrapped(f"WARNING: {warning}")],
    ]
    return "\n\n".join("\n".join(map(_printable, lines)) for lines in sections if lines)


def _with_subjects(report: Report) -> pd.DataFrame:
    if report.subjects.empty:
        return report.weights
    return report.weights.join(report.subjects.add_prefix("subject "), on="facet")


def _coordinates(report: Report) -> pd.DataFrame:
    if report.embedding is None:
        return pd.DataFrame()
    table = report.embedding.coordinates
    if report.sets.nunique() > 1:
        table = table.assign(set=report.sets.astype("Int64"))
    return table.rename_axis("id").reset_index()


def _reading(report: Report) -> list[str]:
    lines = _titled("How the columns were read", report.study.reading)
    return lines + [line for note in reading_notes(report) for line in _wrapped(note, "  ")]


def _weights(report: Report) -> list[str]:
    table, kind = report.weights.dropna(axis=1, how="all"), report.interval_kind
    title = (
        f"Weights (uniform = 1; low to high: {kind})" if "low" in table else "Weights (uniform = 1)"
    )
    others = report.intervals.loc[:, [c.split()[0] not in kind for c in report.intervals]]
    table = table.join(others, on="facet") if len(others) else table
    lines = _titled(title, table.head(SHOWN_WEIGHTS))
    if len(table) > SHOWN_WEIGHTS:
        lines.append(f"  The CSV has the other {len(table) - SHOWN_WEIGHTS} as well.")
    for name, sentence in list(_descriptions(report).items())[:SHOWN_WEIGHTS]:
        lines += _wrapped(f"{name}: {sentence}", "  ")
    if subjects := report.subjects.shape[1]:
        lines.append(f"  The CSV has logistic weights for each of {subjects:,} subjects.")
    return lines


def _accuracy(report: Report) -> list[str]:
    over = "the facets" if report.study.facets else "a guess"
    title = f"Held-out accuracy ({report.scored_on}; ties guessed; 95% intervals; gain over {over})"
    return _titled(title, report.models.reset_index(), decimals=1)


def _missing(report: Report) -> list[str]:
    lines, ids = [], report.missing_direction.index.astype(str)
    if len(ids):
        count = min(SHOWN_ENDS, len(ids) // 2)
        lines.append("The strongest direction that the facets miss")
        lines += _wrapped(f"At one end: {', '.join(ids[:count])}", "  ")
        lines += _wrapped(f"At the other: {', '.join(ids[::-1][:count])}", "  ")
    for column, correlation in report.resemblances.head(1).items():
        lines.append(
            f"  The column most like it is {column!r} (rank correlation {correlation:.2f})."
        )
    title = "Pairs that the facets misplace most (percentiles of distance; votes for the pair)"
    return lines + _titled(title, report.misplaced, decimals=0)


def _subjects(report: Report) -> list[str]:
    shown = _subjects_shown(report).head(SHOWN_WEIGHTS)
    count = f"{len(shown)} of {len(report.subject_checks):,}"
    return _titled(
        f"Subjects ({count}, the most doubtful first; percent of answers predicted by each)",
        shown,
        decimals=0,
    )


def _contradictions(report: Report) -> list[str]:
    return [
        "Contradictions",
        *(f"  {line}" for line in contradiction_counts(report)),
        *_titled("  The most disputed triplets:", report.contradictions.most_disputed),
    ]


def _titled(title: str, table: pd.DataFrame, decimals: int = 2) -> list[str]:
    """A title and an indented table, with text on the left and numbers on the right."""
    if table.empty:
        return []
    columns = []
    for name, column in table.items():
        cells = [name, *(number(value, decimals) for value in column)]
        side = ">" if pd.api.types.is_numeric_dtype(column) else "<"
        width = max(map(len, cells))
        columns.append([f"{cell:{side}{width}}" for cell in cells])
    return [title, *(f"  {'  '.join(row)}".rstrip() for row in zip(*columns, strict=True))]


def _wrapped(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(text, WIDTH, initial_indent=indent, subsequent_indent=indent + "  ")


def _printable(line: str) -> str:
    """Control characters in a name must not reach the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line)
