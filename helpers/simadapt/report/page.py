"""A report as a folder: one self-contained page, its figures, and its tables as CSV."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib import font_manager
from matplotlib.figure import Figure

from simadapt.files import earlier_files, to_csv, write_folder
from simadapt.learners.coordinates import principal_axes
from simadapt.reading.decoding import GreyScales, Unreadable, grey_scales, playable
from simadapt.report import figures, text
from simadapt.report.result import TABLES, Report
from simadapt.style import use_style

PAGE, MANIFEST = "report.html", ".simadapt-report.json"
FIGURES = ("accuracy", "new_items", "weights", "worth", "map", "subjects", "people")
FILES = [
    PAGE,
    *(f"{table}.csv" for table in TABLES),
    *(f"{figure}.{suffix}" for figure in FIGURES for suffix in ("png", "svg")),
]
WIDE, NARROW = 7.5, 3.5  # a figure's inches, for a paper or a desktop and for a phone
SHOWN_SETS, LARGEST_FILE = 4, 1_000_000  # the last in bytes
EXCERPT_SECONDS = 10


def write_report(report: Report, folder: str | Path) -> Path:
    """Write report.html, the figures (PNG and SVG) and the tables (CSV). Returns the page's path.

    An earlier report in the folder is replaced whole. Any other file in the way is a ValueError.
    """
    folder = Path(folder).expanduser()
    replaceable_files(folder)
    files = {f"{name}.csv": to_csv(table).encode() for name, table in report.tables().items()}
    shown = {}
    with mpl.rc_context(), warnings.catch_warnings():
        use_style()
        # SVG keeps its text as text, so a browser shows even the scripts that no font here has.
        mpl.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "simadapt"})
        mpl.rcParams["font.family"] = [*_fonts_for(report), "sans-serif"]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        for name, figure in [*_charts(report), *_pictures(report, WIDE)]:
            files |= {f"{name}.{suffix}": _saved(figure, suffix) for suffix in ("png", "svg")}
        for name, figure in _pictures(report, NARROW):
            both = files[f"{name}.svg"], _saved(figure, "svg")
            shown[name] = [_address("image/svg+xml", data) for data in both]
    scales = grey_scales(report.study.media.get("picture", []))
    files[PAGE] = text.render(
        "report.html.jinja", report, figures=shown, item=lambda one: _item(report, one, scales)
    ).encode()
    write_folder(folder, files, MANIFEST)
    return folder / PAGE


def replaceable_files(folder: Path) -> list[Path]:
    """An earlier report's files. Refuses a folder where a report would replace anything else."""
    return earlier_files(folder, FILES, MANIFEST)


def _fonts_for(report: Report) -> list[str]:
    """Matplotlib's own font, and then installed ones that have the rest of the names' letters."""
    names = [*report.study.facet_names, *report.study.items.index, *_titles(report)]
    lacking = {
        ord(letter) for name in [*names, *report.subject_checks.index] for letter in str(name)
    }
    lacking, chosen = {letter for letter in lacking if letter > 255}, ["DejaVu Sans"]
    regular = (
        f for f in font_manager.fontManager.ttflist if (f.style, f.weight) == ("normal", 400)
    )
    for font in sorted(regular, key=lambda f: (f.name != chosen[0], "Sans" not in f.name, f.name)):
        if lacking and not font.name.startswith("Last Resort"):  # which has a box for everything
            covered = lacking & font_manager.get_font(font.fname).get_charmap().keys()
            lacking, chosen = lacking - covered, chosen + [font.name] * bool(covered)
    return chosen


def _charts(report: Report) -> Iterator[tuple[str, Figure]]:
    """Figures for a paper. The page draws the same in HTML, which stays legible at any width."""

    def with_rows(count: int) -> Figure:
        return Figure(figsize=(WIDE, 0.9 + 0.33 * min(max(count, 3), 15)))

    for name, table in (("accuracy", report.models), ("new_items", report.new_items)):
        if len(table):
            figures.plot_models(table, (figure := with_rows(min(len(table), 8))).subplots())
            yield name, figure
    if len(report.weights):
        figure = with_rows(len(report.weights))
        figures.plot_intervals(report.weights, report.intervals, figure.subplots())
        yield "weights", figure
    if "alone" in report.importance:
        figure = with_rows(len(report.importance))
        figures.plot_importance(report.importance, report.chance, *figure.subplots(1, 2))
        yield "worth", figure
    if len(report.subject_checks):
        figure = Figure(figsize=(WIDE, 3.2))
        figures.plot_subjects(report.subject_checks, report.chance, figure.subplots())
        yield "subjects", figure


def _pictures(report: Report, width: float) -> Iterator[tuple[str, Figure]]:
    """The figures that the page shows as pictures, at this width."""
    if report.embedding is not None:
        yield "map", _map(report, report.embedding.coordinates.dropna(), width)
    if len(report.people):
        common = report.weights.set_index("facet").weight.head(figures.MOST_PANELS)
        columns = 3 if width == WIDE else 2
        rows = -(-len(common) // columns)
        figure = Figure(figsize=(width, 0.3 + 1.7 * rows))
        axes = [figure.add_subplot(rows, columns, k + 1) for k in range(len(common))]
        figures.plot_people(report.people, common, axes)
        yield "people", figure


def _map(report: Report, coordinates: pd.DataFrame, width: float) -> Figure:
    """One map or, if the items fall into sets that never meet, one for each of the largest sets."""
    parts, count = [coordinates], report.sets.nunique()
    if count > 1:
        sets = report.sets.reindex(coordinates.index)
        parts = [coordinates[sets == k + 1] for k in range(min(count, SHOWN_SETS))]
        parts = [pd.DataFrame(principal_axes(p.to_numpy()), p.index, p.columns) for p in parts]
    spans = np.ptp(parts[0].to_numpy()[:, :2], axis=0) + 1e-9
    height = max(3.5, 1 + 0.8 * width * min(spans[-1] / spans[0], 1))
    figure = Figure(figsize=(width, height if count < 2 else 3.5 * len(parts)))
    axes = figure.subplots(len(parts), squeeze=False)[:, 0]
    for k, ax in enumerate(axes if count > 1 else []):
        ax.set_title(f"set {k + 1} of {count:,}")
    for ax, part in zip(axes, parts, strict=True):
        figures.plot_map(
            part, ax, pictures=report.study.media.get("picture"), names=_titles(report)
        )
    return figure


def _titles(report: Report) -> pd.Series:
    return report.study.items.get("title", pd.Series()).dropna()


def _item(report: Report, item: Any, scales: GreyScales) -> dict[str, Any]:
    """An item's title, and its picture and sound as data addresses; None for what it lacks."""
    picture, sound = (report.study.media.get(kind, {}).get(item) for kind in ("picture", "sound"))
    shown = {"title": _titles(report).get(item), "picture": None, "sound": None}
    with suppress(Unreadable):
        shown["sound"] = sound and _address("audio/mpeg", playable(sound, EXCERPT_SECONDS)[0])
    if picture and (small := figures.thumbnail(picture, scales)):
        small.save(data := io.BytesIO(), "jpeg", quality=88)
        shown["picture"] = _address("image/jpeg", data.getvalue())
    elif picture and picture.suffix.lower() == ".svg" and picture.stat().st_size <= LARGEST_FILE:
        # As an <img>, it can run no script.
        shown["picture"] = _address("image/svg+xml", picture.read_bytes())
    return shown


def _saved(figure: Figure, suffix: str) -> bytes:
    figure.savefig(data := io.BytesIO(), format=suffix, dpi=200, metadata={"Date": None})
    return data.getvalue()


def _address(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
