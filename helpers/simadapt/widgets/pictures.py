"""How items are presented: in the live panel, and in a still for readers without a kernel."""

import mimetypes
from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from html import escape
from io import BytesIO
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from simadapt.collecting.display import browser_bytes, label, media_file, picture, words
from simadapt.collecting.display import name as name
from simadapt.collecting.interview import Interview
from simadapt.studies.study import Study
from simadapt.style import BLUE, ORANGE

PAUSE_OTHERS = "document.querySelectorAll('audio').forEach(a => a === this || a.pause())"


def item_html(study: Study, item: str, pixels: int, *, definition: bool = False) -> str:
    """The item as the panel shows it. `definition` asks for all of it: its sound and its meaning.

    A picture or a sound has no caption, for the answer should not rest on a file's name.
    """
    parts = []
    try:
        if image := picture(study, item, 2 * pixels):  # twice as fine, for sharp screens
            parts.append(_picture_html(image, item, pixels))
        if definition and (sound := media_file(study, item, "sound")):
            parts.append(_sound_html(sound, item))
    except ValueError as error:  # the subject can skip the question
        parts.append(escape(str(error)))
    if not parts:
        heading, text = words(study, item) if definition else (label(study, item), "")
        parts = [heading and f"<b>{escape(heading)}</b>", escape(text)]
    return "<br>".join(filter(None, parts))


def draw_item(study: Study, item: str, ax: Axes, x: float) -> None:
    """Draw the item in a square of side 2 centred on (x, 0), as `item_html` shows it."""
    with suppress(ValueError):  # a picture that cannot be read
        if isinstance(image := picture(study, item, 200), Image.Image):
            width, height = np.array(image.size) / max(image.size)
            ax.imshow(image, extent=(x - width, x + width, -height, height))
            return
    lines = label(study, item).replace(" ", "\n")
    ax.text(x, 0, lines, ha="center", va="center", weight="bold", parse_math=False)


def question_text(anchored: bool) -> str:
    return "Which is more like the reference?" if anchored else "Which is the odd one out?"


def _picture_html(image: Image.Image | Path, item: str, pixels: int) -> str:
    if isinstance(image, Path):  # the browser draws an SVG, and runs no script in an <img>
        address = _data_address("image/svg+xml", browser_bytes(image))
    else:
        image.save(data := BytesIO(), "PNG", compress_level=1)
        address = _data_address("image/png", data.getvalue())
    return (
        f'<img src="{address}" alt="{escape(str(item))}" '
        f'style="width:{pixels}px;height:{pixels}px;object-fit:contain">'
    )


def _sound_html(path: Path, item: str) -> str:
    address = _data_address(mimetypes.guess_type(path)[0] or "audio/wav", browser_bytes(path))
    return (
        f'<audio controls src="{address}" aria-label="{escape(str(item))}" '
        f'onplay="{PAUSE_OTHERS}" style="width:220px;height:40px"></audio>'
    )


def _data_address(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{b64encode(data).decode()}"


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
        axes["neighbours"].text(SPACING * k, -1.3, note, ha="center", va="top")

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
