"""What stands for an item before a subject: its picture, its sound or its words."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from simadapt.reading.media import read_picture
from simadapt.reading.tables import read_bytes
from simadapt.studies.built_in import shapes
from simadapt.studies.extracted import inputs_of
from simadapt.studies.loading import find_folder, load_unanswered
from simadapt.studies.study import Study
from simadapt.style import BLACK, BLUE, GREEN, ORANGE

WORD_COLUMNS = ("title", "text", "definition")
LARGEST_FILE = 20_000_000  # bytes; it travels to the browser as it is
PAINT = {"blue": BLUE, "orange": ORANGE, "green": GREEN, "black": BLACK}
CORNERS = {"circle": 96, "triangle": 3, "square": 4, "star": 10}


def load_to_show(folder: str | Path) -> Study:
    """The folder's study so far. Texts, from a column or from files ID.txt, are in `text`."""
    study = load_unanswered(folder)
    inputs = inputs_of(study.items, study.media, find_folder(folder))
    if "text" in inputs:
        study.items = study.items.assign(text=inputs.text)
    return study


def label(study: Study, item: str) -> str:
    return _cell(study, item, "title") or name(item)


def name(item: object) -> str:
    return str(item).replace("_", " ")


def words(study: Study, item: str) -> tuple[str, str]:
    """A heading and a text. An item's own `text` needs no id above it."""
    if text := _cell(study, item, "text"):
        return _cell(study, item, "title"), text
    return label(study, item), _cell(study, item, "definition")


def media_file(study: Study, item: str, kind: str) -> Path | None:
    path = study.media[kind].get(item) if kind in study.media else None
    return path if isinstance(path, Path) else None


def picture(study: Study, item: str, pixels: int) -> Image.Image | Path | None:
    """The item's picture, at most this large, if it has one. An SVG is left to the browser."""
    if study.name == shapes.NAME and not media_file(study, item, "picture"):
        return shape_picture(study.items.loc[item], pixels)
    path = media_file(study, item, "picture")
    if path is None or path.suffix.lower() == ".svg":
        return path
    if image := read_picture(path, pixels):
        return image
    raise ValueError(f"{path.name} cannot be read as a picture.")


def browser_bytes(path: Path) -> bytes:
    """A sound or an SVG as it is stored, if a browser can take it."""
    if path.suffix.lower() in (".aif", ".aiff"):
        raise ValueError(f"Most browsers cannot play {path.name}. Save it as WAV.")
    if len(data := read_bytes(path)) > LARGEST_FILE:
        raise ValueError(f"{path.name} is over {LARGEST_FILE // 10**6} MB. Use a smaller file.")
    return data


def _cell(study: Study, item: str, column: str) -> str:
    value = study.items[column].loc[item] if column in study.items else None
    return "" if pd.isna(value) else str(value)


def shape_picture(shape: pd.Series, pixels: int) -> Image.Image:
    """A generated shape. Its caption names the colour, for those who cannot see it."""
    side, corners, paint = 2 * pixels, CORNERS[shape.form], PAINT[shape.colour]
    angles = 2 * np.pi * (np.arange(corners + 2) + (shape.form == "square") / 2) / corners
    radii = np.resize([1, 0.45] if shape.form == "star" else [1], len(angles)) * shape["size"]
    x, y = 0.5 + 0.38 * radii * np.sin(angles), 0.41 - 0.38 * radii * np.cos(angles)
    outline = list(zip(side * x, side * y, strict=True))
    pen = ImageDraw.Draw(image := Image.new("RGB", (side, side), "white"))
    pen.polygon(outline, fill=paint if shape.fill == "solid" else "white")
    pen.line(outline, paint, width=side // 36, joint="curve")
    pen.text((side / 2, 0.95 * side), shape.colour, BLACK, anchor="ms", font_size=side // 7)
    return image.reduce(2)  # which smooths the edges
