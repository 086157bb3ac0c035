"""How items look: as HTML in the live panel, and in a figure."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from simadapt.collecting.display import Stimulus, label
from simadapt.reading.decoding import read_picture
from simadapt.studies.study import Study

PAUSE_OTHERS = "document.querySelectorAll('audio').forEach(a => a === this || a.pause())"
TYPES = {".webp": "image/webp", ".svg": "image/svg+xml", ".wav": "audio/wav", ".mp3": "audio/mpeg"}
SPACING = 2.6  # between the centres of drawn items, whose side is 2


def item_html(item: str, stimulus: Stimulus, pixels: int) -> str:
    """A picture or a sound has no caption, for the answer should not rest on a file's name."""
    parts, name = [], escape(str(item))
    if stimulus.picture:  # a browser runs no script of an SVG in an <img>
        style = f"width:{pixels}px;height:{pixels}px;object-fit:contain"
        parts.append(f'<img src="{_address(stimulus.picture)}" alt="{name}" style="{style}">')
    if stimulus.sound:
        parts.append(
            f'<audio controls src="{_address(stimulus.sound)}" aria-label="{name}" '
            f'onplay="{PAUSE_OTHERS}" style="width:220px;height:40px"></audio>'
        )
    words = [stimulus.title and f"<b>{escape(stimulus.title)}</b>", escape(stimulus.text)]
    return "<br>".join(filter(None, parts or words))


def _address(path: Path) -> str:
    return f"data:{TYPES[path.suffix]};base64,{b64encode(path.read_bytes()).decode()}"


def draw_items(study: Study, items: Sequence[str], ax: Axes) -> None:
    """Draw items side by side: their pictures, or else their titles.

    Parameters
    ----------
    study : Study
    items : sequence of ids
        The k-th is centred on (k * SPACING, 0), in a square of side 2.
    ax : Axes
    """
    for x, item in zip(SPACING * np.arange(len(items)), items, strict=True):
        path = study.media.get("picture", {}).get(item)
        if isinstance(path, Path) and path.suffix.lower() != ".svg":
            image = read_picture(path, 200)
            width, height = np.array(image.size) / max(image.size)
            ax.imshow(image, extent=(x - width, x + width, -height, height))
        else:
            lines = label(study, item).replace(" ", "\n")
            ax.text(x, 0, lines, ha="center", va="center", weight="bold", parse_math=False)
    ax.set(xlim=(-1.3, SPACING * len(items) - 1.3), ylim=(-1.2, 1.2), aspect="equal")
    ax.set_axis_off()
