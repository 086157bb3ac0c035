"""A report as a folder: one self-contained page, its figures, and its tables as CSV."""

import base64
import hashlib
import io
import json
import mimetypes
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from simadapt import __version__
from simadapt._style import use_style
from simadapt.report import _figures as drawing
from simadapt.report import _text as report_text
from simadapt.report._analysis import Report
from simadapt.storage import staged_folder, to_csv

PAGE, MANIFEST = "report.html", ".simadapt-report.json"
FIGURES = ("accuracy", "weights", "worth", "map", "subjects")
FILES = [
    PAGE,
    *(f"{table}.csv" for table in report_text.TABLES),
    *(f"{figure}.{suffix}" for figure in FIGURES for suffix in ("png", "svg")),
]
SHOWN_ROWS, SHOWN_ENDS, LARGEST_FILE = 30, 8, 1_000_000  # the last in bytes


def write_report(report: Report, folder: str | Path) -> Path:
    """Write report.html, the figures (PNG and SVG) and the tables (CSV). Returns the page's path.

    An earlier report in the folder is replaced whole. Any other file in the way is a ValueError.
    """
    folder = Path(folder).expanduser()
    earlier = replaceable_files(folder)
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
    files[MANIFEST] = json.dumps({name: _digest(data) for name, data in files.items()}).encode()
    with staged_folder(folder) as draft:
        for name, data in files.items():
            (draft / name).write_bytes(data)
    for stale in (path for path in earlier if path.name not in files):
        stale.unlink()
    return folder / PAGE


def replaceable_files(folder: Path) -> list[Path]:
    """An earlier report's files. Refuses a folder where a report would replace anything else."""
    require_writable(folder / PAGE)
    try:
        written = dict(json.loads((folder / MANIFEST).read_bytes()))
    except (OSError, ValueError, TypeError):
        written = {}
    present = [folder / name for name in FILES if (folder / name).exists()]
    for path in present:
        if not path.is_file() or written.get(path.name) != _digest(path.read_bytes()):
            raise ValueError(
                f"{path} would be replaced, but simadapt did not write it, or it has been edited "
                "since. Move it, or choose another folder."
            )
    return present


def require_writable(file: Path) -> None:
    """Refuse at once a file whose folder cannot be made or written to."""
    nearest = next(folder for folder in file.absolute().parents if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise ValueError(f"{file} cannot be written: {nearest} is not a folder open to writing.")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _drawn(report: Report) -> Iterator[tuple[str, Figure]]:
    def with_rows(count: int) -> Figure:
        return Figure(figsize=(7.5, 0.9 + 0.33 * min(max(count, 3), 15)))

    if len(report.ladder):
        figure = with_rows(len(report.ladder) - 2)
        drawing.plot_ladder(report.ladder, figure.subplots())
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
        spans = np.ptp(report.embedding.coordinates.dropna().to_numpy()[:, :2], axis=0) + 1e-9
        figure = Figure(figsize=(7.5, 1 + 6 * np.clip(spans[-1] / spans[0], 0.4, 1)))
        marks = {"pictures": report.study.media.get("picture"), "names": _titles(report)}
        drawing.plot_map(report.embedding.coordinates, figure.subplots(), **marks)
        yield "map", figure
    if len(report.subject_checks):
        figure = Figure(figsize=(7.5, 3.2))
        drawing.plot_subjects(report.subject_checks, report.chance, figure.subplots())
        yield "subjects", figure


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
            shown["sound"] = _whole(sound)
        return shown

    pages = Environment(
        loader=PackageLoader("simadapt.report", "."), autoescape=True, undefined=StrictUndefined
    )
    direction = report.missing_direction.index
    ends = min(SHOWN_ENDS, len(direction) // 2)
    return pages.get_template("report.html.jinja").render(
        report=report,
        text=report_text,
        tables=report_text.report_tables(report) | {"subjects": report_text.doubtful_first(report)},
        figures={
            name: _address(name, data) for name, data in files.items() if name.endswith("svg")
        },
        item=item,
        ends=[direction[:ends], direction[::-1][:ends]],
        shown_rows=SHOWN_ROWS,
        is_number=pd.api.types.is_numeric_dtype,
        version=__version__,
    )


def _whole(path: Path) -> str | None:
    return _address(path.name, path.read_bytes()) if path.stat().st_size <= LARGEST_FILE else None


def _address(name: str, data: bytes) -> str:
    return f"data:{mimetypes.guess_type(name)[0]};base64,{base64.b64encode(data).decode()}"
