"""A report as a folder: one self-contained page, its figures, and its tables as CSV."""

import base64
import io
import mimetypes
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
import soundfile
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from simadapt import __version__
from simadapt.files import _replaceable, _write_folder, to_csv
from simadapt.files import require_writable as require_writable
from simadapt.learners.coordinates import _principal_axes
from simadapt.report import figures as drawing
from simadapt.report import text as report_text
from simadapt.report.result import Report
from simadapt.report.scores import MODELS
from simadapt.style import use_style

PAGE, MANIFEST = "report.html", ".simadapt-report.json"
FIGURES = ("accuracy", "weights", "worth", "map", "subjects", "people")
FILES = [
    PAGE,
    *(f"{table}.csv" for table in report_text.TABLES),
    *(f"{figure}.{suffix}" for figure in FIGURES for suffix in ("png", "svg")),
]
SHOWN_ROWS, SHOWN_ENDS, LARGEST_FILE = 30, 8, 1_000_000  # the last in bytes
SHOWN_ITEMS, SHOWN_SETS, EXCERPT_SECONDS = 40, 4, 10
UNPLAYABLE = (".aif", ".aiff")  # in most browsers


def write_report(report: Report, folder: str | Path) -> Path:
    """Write report.html, the figures (PNG and SVG) and the tables (CSV). Returns the page's path.

    An earlier report in the folder is replaced whole. Any other file in the way is a ValueError.
    """
    folder = Path(folder).expanduser()
    replaceable_files(folder)
    files = {
        f"{name}.csv": to_csv(t).encode() for name, t in report_text.report_tables(report).items()
    }
    with mpl.rc_context(), warnings.catch_warnings():
        use_style()
        # SVG keeps its text as text, so the page shows scripts that matplotlib's font lacks.
        mpl.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "simadapt"})
        mpl.rcParams["font.sans-serif"] = ["DejaVu Sans", "Verdana"]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        for name, figure in _drawn(report):
            for suffix in ("png", "svg"):
                figure.savefig(
                    picture := io.BytesIO(), format=suffix, dpi=200, metadata={"Date": None}
                )
                files[f"{name}.{suffix}"] = picture.getvalue()
    files[PAGE] = _page(report, files).encode()
    _write_folder(folder, files, MANIFEST)
    return folder / PAGE


def replaceable_files(folder: Path) -> list[Path]:
    """An earlier report's files. Refuses a folder where a report would replace anything else."""
    return _replaceable(folder, FILES, MANIFEST)


def _drawn(report: Report) -> Iterator[tuple[str, Figure]]:
    def with_rows(count: int) -> Figure:
        return Figure(figsize=(7.5, 0.9 + 0.33 * min(max(count, 3), 15)))

    if len(report.models):
        figure = with_rows(len(report.models.filter(MODELS, axis=0)) + 1)
        drawing.plot_ladder(report.models, figure.subplots())
        yield "accuracy", figure
    if len(report.weights):
        figure = with_rows(len(report.weights))
        drawing.plot_intervals(report.weights, report.intervals, figure.subplots())
        yield "weights", figure
    if len(report.worth):
        figure = with_rows(len(report.worth))
        drawing.plot_worth(report.worth, report.chance, *figure.subplots(1, 2))
        yield "worth", figure
    if report.embedding is not None:
        yield "map", _map(report, report.embedding.coordinates.dropna())
    if len(report.subject_checks):
        figure = Figure(figsize=(7.5, 3.2))
        drawing.plot_subjects(report.subject_checks, report.chance, figure.subplots())
        yield "subjects", figure
    if len(report.people):
        common = report.weights.set_index("facet").weight.head(drawing.MOST_PANELS)
        rows = (len(common) + 1) // 2
        figure = Figure(figsize=(6, 0.3 + 1.9 * rows))
        axes = [figure.add_subplot(rows, 2, k + 1) for k in range(len(common))]
        drawing.plot_people(report.people, common, axes)
        yield "people", figure


def _map(report: Report, coordinates: pd.DataFrame) -> Figure:
    """One map or, if the items fall into sets that never meet, one for each of the largest sets."""
    parts, count = [coordinates], report.sets.nunique()
    if count > 1:
        sets = report.sets.reindex(coordinates.index)
        parts = [coordinates[sets == k + 1] for k in range(min(count, SHOWN_SETS))]
        parts = [
            pd.DataFrame(_principal_axes(part.to_numpy()), part.index, part.columns)
            for part in parts
        ]
    spans = np.ptp(parts[0].to_numpy()[:, :2], axis=0) + 1e-9
    height = 1 + 6 * np.clip(spans[-1] / spans[0], 0.4, 1)
    figure = Figure(figsize=(7.5, height if count < 2 else 3.5 * len(parts)))
    axes = figure.subplots(len(parts), squeeze=False)[:, 0]
    for k, ax in enumerate(axes if count > 1 else []):
        ax.set_title(f"set {k + 1} of {count:,}")
    for ax, part in zip(axes, parts, strict=True):
        drawing.plot_map(
            part, ax, pictures=report.study.media.get("picture"), names=_titles(report)
        )
    return figure


def _titles(report: Report) -> pd.Series:
    return report.study.items.get("title", pd.Series()).dropna()


def _page(report: Report, files: dict[str, bytes]) -> str:
    media, titles = report.study.media, _titles(report)

    def item(item_id: Any) -> dict[str, Any]:
        picture, sound = (
            media[k].get(item_id) if k in media else None for k in ("picture", "sound")
        )
        shown = {"id": item_id, "title": titles.get(item_id), "picture": None, "sound": None}
        if picture and (small := drawing.thumbnail(picture)):
            small.save(data := io.BytesIO(), "jpeg", quality=88)
            shown["picture"] = _address("picture.jpg", data.getvalue())
        elif picture and picture.suffix.lower() == ".svg":  # as an <img>, it can run no script
            shown["picture"] = _whole(picture)
        if sound:
            shown["sound"] = _playable(sound)
        return shown

    pages = Environment(
        loader=PackageLoader("simadapt.report", "."), autoescape=True, undefined=StrictUndefined
    )
    direction = report.missing_direction.index
    ends = min(SHOWN_ENDS, len(direction) // 2)
    return pages.get_template("report.html.jinja").render(
        report=report,
        text=report_text,
        tables=report_text.report_tables(report)
        | {"subjects": report_text._subjects_shown(report)},
        figures={
            name: _address(name, data) for name, data in files.items() if name.endswith("svg")
        },
        item=item,
        ends=[direction[:ends], direction[::-1][:ends]],
        descriptions=report_text._descriptions(report),
        heard=list(media["sound"].dropna().index[:SHOWN_ITEMS]) if "sound" in media else [],
        shown_rows=SHOWN_ROWS,
        is_number=pd.api.types.is_numeric_dtype,
        version=__version__,
    )


def _playable(path: Path) -> str | None:
    """The sound as it is, or else its start as FLAC, which every browser plays."""
    if path.suffix.lower() not in UNPLAYABLE and (whole := _whole(path)):
        return whole
    try:
        with soundfile.SoundFile(path) as sound:
            samples = sound.read(EXCERPT_SECONDS * sound.samplerate, always_2d=True).mean(axis=1)
        soundfile.write(data := io.BytesIO(), samples, sound.samplerate, format="FLAC")
    except soundfile.SoundFileError:
        return None
    return f"data:audio/flac;base64,{base64.b64encode(data.getvalue()).decode()}"


def _whole(path: Path) -> str | None:
    return _address(path.name, path.read_bytes()) if path.stat().st_size <= LARGEST_FILE else None


def _address(name: str, data: bytes) -> str:
    return f"data:{mimetypes.guess_type(name)[0]};base64,{base64.b64encode(data).decode()}"
