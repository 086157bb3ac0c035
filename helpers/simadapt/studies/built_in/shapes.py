"""Generated shapes that a reader can judge on the page, and simulated people who judged them.

They are the items of notebook 21's panel, and stand in for THINGS in notebook 20.
"""

from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from simadapt.likelihoods import simulate_choices
from simadapt.reading.layouts import ITEMS, VOTES
from simadapt.studies.constraints import remaining_distances
from simadapt.studies.facets import Facet, facet_distances, normalise
from simadapt.studies.study import Study

NAME = "generated shapes"
COLOURS = {"blue": "#0072B2", "orange": "#E69F00", "green": "#009E73", "black": "#000000"}
FORMS = {"circle": 96, "triangle": 3, "square": 4, "star": 10}  # and their corners
FILLS = ("solid", "hollow")
SIZES_OF_EACH, SMALLEST = 4, 0.3  # a size is a share of the largest radius that can be drawn
PIXELS = 240
FACETS = (
    Facet("colour", "colour", "match"),
    Facet("size", "size", "absolute"),
    Facet("form", "form", "match"),
    Facet("fill", "fill", "match"),
)

PLANTED = (1.0, 0.6, 1.4, 0.3)  # the typical person's log-odds per unit of each facet's distance
DISAGREEMENT = 0.6  # the standard deviation of a person's log-coefficients
PEOPLE, FEWEST_ANSWERS, MOST_ANSWERS = 60, 50, 400


def load_shapes(seed: int = 0) -> Study:
    """128 shapes, and the odd-one-out answers of 60 simulated people with weights of their own.

    Parameters
    ----------
    seed : int
        Draws the sizes, the people and their answers.

    Returns
    -------
    Study
        With the facets colour, size, form and fill.
    """
    rng = np.random.default_rng(seed)
    kinds = list(product(COLOURS, FORMS, FILLS)) * SIZES_OF_EACH
    items = pd.DataFrame(kinds, columns=["colour", "form", "fill"])
    items.insert(1, "size", rng.uniform(SMALLEST, 1, len(items)).round(2))
    names = items.fill + " " + items.colour + " " + items.form
    copy = items.groupby(names)["size"].rank(method="first").astype(int).astype(str)
    items = items.set_index((names + " " + copy).rename("id")).sort_index()
    return Study(items, _simulate_answers(items, rng), FACETS, name=NAME)


def random_triplets(items: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw triplets of different items, no two alike.

    Parameters
    ----------
    items, count : int
        How many items there are, and how many triplets are wanted.
    rng : Generator

    Returns
    -------
    ndarray of shape (count, 3)
        Positions among the items. There are fewer rows if the items allow no more.
    """
    drawn = rng.integers(items, size=(4 * count + 100, 3))
    ordered = np.sort(drawn, axis=1)
    first = np.sort(np.unique(ordered, axis=0, return_index=True)[1])
    return drawn[first[np.diff(ordered[first]).all(axis=1)]][:count]


def _simulate_answers(items: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    people = PLANTED * rng.lognormal(0, DISAGREEMENT, (PEOPLE, len(FACETS)))
    subject = np.repeat(np.arange(PEOPLE), rng.integers(FEWEST_ANSWERS, MOST_ANSWERS + 1, PEOPLE))
    triplets = random_triplets(len(items), len(subject), rng)
    facets = [normalise(facet, items) for facet in FACETS]
    remaining = remaining_distances(partial(facet_distances, facets, items), triplets)
    odd = simulate_choices(np.einsum("tkf,tf->tk", remaining, people[subject]), rng)
    judgments = pd.DataFrame(items.index.to_numpy()[triplets], columns=ITEMS)
    judgments[VOTES] = np.eye(3, dtype=int)[odd]
    return judgments.assign(subject=subject)


def write_pictures(items: pd.DataFrame, folder: Path) -> pd.Series:
    """Draw each shape into the folder's pictures/, and return the files' relative paths by id."""
    (folder / "pictures").mkdir()
    paths = "pictures/" + items.index.to_series() + ".png"
    for item, shape in items.iterrows():
        _picture(shape).save(folder / paths[item])
    return paths


def _picture(shape: pd.Series) -> Image.Image:
    """The caption names the colour, for those who cannot see it."""
    side, corners, paint = 2 * PIXELS, FORMS[shape.form], COLOURS[shape.colour]
    angles = 2 * np.pi * (np.arange(corners + 2) + (shape.form == "square") / 2) / corners
    radii = np.resize([1, 0.45] if shape.form == "star" else [1], len(angles)) * shape["size"]
    x, y = 0.5 + 0.38 * radii * np.sin(angles), 0.41 - 0.38 * radii * np.cos(angles)
    outline = list(zip(side * x, side * y, strict=True))
    pen = ImageDraw.Draw(image := Image.new("RGB", (side, side), "white"))
    pen.polygon(outline, fill=paint if shape.fill == "solid" else "white")
    pen.line(outline, paint, width=side // 36, joint="curve")
    pen.text((side / 2, 0.95 * side), shape.colour, "black", anchor="ms", font_size=side // 7)
    return image.reduce(2)  # which smooths the edges
