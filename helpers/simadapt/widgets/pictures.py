"""How an item looks: a generated shape is drawn, and anything else is named."""

from html import escape

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Polygon

from simadapt.plots.style import BLACK, BLUE, GREEN, ORANGE
from simadapt.studies import shapes
from simadapt.studies.study import Study

PAINT = {"blue": BLUE, "orange": ORANGE, "green": GREEN, "black": BLACK}
CORNERS = {"circle": 48, "triangle": 3, "square": 4, "star": 10}


def item_html(study: Study, item: str, pixels: int, *, definition: bool = False) -> str:
    """The item with a caption. A shape's caption names its colour, for those who cannot see it."""
    if study.name == shapes.NAME:
        row = study.items.loc[item]
        points = " ".join(f"{x:.3f},{-y:.3f}" for x, y in _outline(row))
        return (
            f'<svg width="{pixels}" height="{pixels}" viewBox="-1.1 -1.1 2.2 2.2" role="img" '
            f'aria-label="{escape(item)}" style="background:white"><polygon points="{points}" '
            f'fill="{_inside(row)}" stroke="{PAINT[row.colour]}" stroke-width="0.08" '
            f'stroke-linejoin="round"/></svg><br>{row.colour}'
        )
    html = f"<b>{escape(name(item))}</b>"
    if definition and "definition" in study.items:
        html += f"<br>{escape(study.items.definition[item])}"
    return html


def draw_item(study: Study, item: str, ax: Axes, x: float) -> None:
    """Draw the item in a square of side 2 centred on (x, 0), as `item_html` shows it."""
    if study.name != shapes.NAME:
        ax.text(x, 0, name(item).replace(" ", "\n"), ha="center", va="center", weight="bold")
        return
    row = study.items.loc[item]
    ax.add_patch(Polygon(_outline(row) + [x, 0], fc=_inside(row), ec=PAINT[row.colour], lw=2))
    ax.text(x, -1.05, row.colour, ha="center", va="top")


def name(item: object) -> str:
    return str(item).replace("_", " ")


def _outline(shape: pd.Series) -> np.ndarray:
    corners = CORNERS[shape.form]
    angles = 2 * np.pi * (np.arange(corners) + (shape.form == "square") / 2) / corners
    radii = np.resize([1, 0.45] if shape.form == "star" else [1], corners) * shape["size"]
    return np.column_stack([radii * np.sin(angles), radii * np.cos(angles)])


def _inside(shape: pd.Series) -> str:
    return PAINT[shape.colour] if shape.fill == "solid" else "white"
