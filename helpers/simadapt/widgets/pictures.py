"""How items are presented: in the live panel, and in a still for readers without a kernel."""

import mimetypes
from base64 import b64encode
from collections.abc import Sequence
from html import escape
from io import BytesIO
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from simadapt._style import BLACK, BLUE, GREEN, ORANGE
from simadapt.collecting._interview import Interview
from simadapt.reading.media import read_picture
from simadapt.reading.text import read_bytes
from simadapt.studies import shapes
from simadapt.studies.study import Study

PAINT = {"blue": BLUE, "orange": ORANGE, "green": GREEN, "black": BLACK}
CORNERS = {"circle": 48, "triangle": 3, "square": 4, "star": 10}
LARGEST_FILE = 20_000_000  # bytes; it travels to the browser with every question
PAUSE_OTHERS = "document.querySelectorAll('audio').forEach(a => a === this || a.pause())"


def item_html(study: Study, item: str, pixels: int, *, definition: bool = False) -> str:
    """The item as the panel shows it. `definition` asks for all of it: its sound and its meaning.

    A picture or a sound has no caption, for the answer should not rest on a file's name. A shape's
    caption names its colour, for those who cannot see it.
    """
    if study.name == shapes.NAME:
        return _shape_html(study.items.loc[item], pixels)
    parts = []
    try:
        if picture := _file(study, item, "picture"):
            parts.append(_picture_html(picture, item, pixels))
        if definition and (sound := _file(study, item, "sound")):
            parts.append(_sound_html(sound, item))
    except ValueError as error:  # the subject can skip the question
        parts.append(escape(str(error)))
    if not parts:
        parts.append(f"<b>{escape(label(study, item))}</b>")
        if definition and (meaning := _text(study, item, "definition")):
            parts.append(escape(meaning))
    return "<br>".join(parts)


def draw_item(study: Study, item: str, ax: Axes, x: float) -> None:
    """Draw the item in a square of side 2 centred on (x, 0), as `item_html` shows it."""
    if study.name == shapes.NAME:
        row = study.items.loc[item]
        ax.add_patch(Polygon(_outline(row) + [x, 0], fc=_inside(row), ec=PAINT[row.colour], lw=2))
        ax.text(x, -1.05, row.colour, ha="center", va="top")
    elif (path := _file(study, item, "picture")) and (picture := read_picture(path, 200)):
        width, height = np.array(picture.size) / max(picture.size)
        ax.imshow(picture, extent=(x - width, x + width, -height, height))
    else:
        words = label(study, item).replace(" ", "\n")
        ax.text(x, 0, words, ha="center", va="center", weight="bold", parse_math=False)


def question_text(anchored: bool) -> str:
    return "Which is more like the reference?" if anchored else "Which is the odd one out?"


def label(study: Study, item: str) -> str:
    return _text(study, item, "title") or name(item)


def name(item: object) -> str:
    return str(item).replace("_", " ")


def _text(study: Study, item: str, column: str) -> str:
    value = study.items[column].loc[item] if column in study.items else None
    return "" if pd.isna(value) else str(value)


def _file(study: Study, item: str, kind: str) -> Path | None:
    path = study.media[kind].get(item) if kind in study.media else None
    return path if isinstance(path, Path) else None


def _picture_html(path: Path, item: str, pixels: int) -> str:
    if path.suffix.lower() == ".svg":  # the browser draws it, and runs no script in an <img>
        address = _data_address("image/svg+xml", _contents(path))
    elif picture := read_picture(path, 2 * pixels):  # twice as fine, for sharp screens
        picture.save(data := BytesIO(), "PNG", compress_level=1)
        address = _data_address("image/png", data.getvalue())
    else:
        raise ValueError(f"{path.name} cannot be read as a picture.")
    return (
        f'<img src="{address}" alt="{escape(str(item))}" '
        f'style="width:{pixels}px;height:{pixels}px;object-fit:contain">'
    )


def _sound_html(path: Path, item: str) -> str:
    if path.suffix.lower() in (".aif", ".aiff"):
        raise ValueError(f"Most browsers cannot play {path.name}. Save it as WAV.")
    address = _data_address(mimetypes.guess_type(path)[0] or "audio/wav", _contents(path))
    return (
        f'<audio controls src="{address}" aria-label="{escape(str(item))}" '
        f'onplay="{PAUSE_OTHERS}" style="width:220px;height:40px"></audio>'
    )


def _contents(path: Path) -> bytes:
    if len(data := read_bytes(path)) > LARGEST_FILE:
        raise ValueError(f"{path.name} is over {LARGEST_FILE // 10**6} MB. Use a smaller file.")
    return data


def _data_address(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{b64encode(data).decode()}"


def _shape_html(shape: pd.Series, pixels: int) -> str:
    points = " ".join(f"{x:.3f},{-y:.3f}" for x, y in _outline(shape))
    return (
        f'<svg width="{pixels}" height="{pixels}" viewBox="-1.1 -1.1 2.2 2.2" role="img" '
        f'aria-label="{escape(str(shape.name))}" style="background:white">'
        f'<polygon points="{points}" fill="{_inside(shape)}" stroke="{PAINT[shape.colour]}" '
        f'stroke-width="0.08" stroke-linejoin="round"/></svg><br>{shape.colour}'
    )


def _outline(shape: pd.Series) -> np.ndarray:
    corners = CORNERS[shape.form]
    angles = 2 * np.pi * (np.arange(corners) + (shape.form == "square") / 2) / corners
    radii = np.resize([1, 0.45] if shape.form == "star" else [1], corners) * shape["size"]
    return np.column_stack([radii * np.sin(angles), radii * np.cos(angles)])


def _inside(shape: pd.Series) -> str:
    return PAINT[shape.colour] if shape.fill == "solid" else "white"


BARS, SPACING = 5, 2.6


def still(interview: Interview, item: str, other: str) -> Figure:
    """The next question, the weights, `item`'s neighbours, and its distance to `other`."""
    figure, axes = plt.subplot_mosaic(
        [["question", "weights"], ["neighbours", "terms"]], figsize=(9, 4.2), width_ratios=[2, 1]
    )
    figure.suptitle(f"{interview.study.name}, after {interview.answered} answers")
    draw_items(interview.study, interview.question, axes["question"])
    axes["question"].set_title(f"Next question: {question_text(interview.anchored).lower()}")

    nearest = interview.neighbours(item)
    draw_items(interview.study, [item, *nearest.index], axes["neighbours"])
    axes["neighbours"].set_title("A chosen item and its nearest neighbours, with distances")
    for k, note in enumerate(["chosen", *nearest.map("{:.2f}".format)]):
        axes["neighbours"].text(SPACING * k, -1.65, note, ha="center", va="top")

    _bars(100 * interview.weights / interview.weights.sum(), BLUE, axes["weights"])
    axes["weights"].set(title="The weights", xlabel="share of the weight (%)")
    _bars(interview.explain(item, other), ORANGE, axes["terms"])
    axes["terms"].set(
        title=f"Distance to {label(interview.study, other)}", xlabel="the facet's term in the sum"
    )
    return figure


def draw_items(study: Study, items: Sequence[str], ax: Axes) -> None:
    """Draw these items side by side, as the panel shows them."""
    for k, item in enumerate(items):
        draw_item(study, item, ax, SPACING * k)
    ax.set(xlim=(-1.3, SPACING * len(items) - 1.3), ylim=(-2.2, 1.2), aspect="equal")
    ax.set_axis_off()


def _bars(values: pd.Series, colour: str, ax: Axes) -> None:
    largest = values.nlargest(BARS)[::-1]
    ax.barh(largest.index, largest, color=colour, height=0.7)
