"""The materials as a study whose facets are statistics of the pictures (lessons 18 and 22).

Without the public data, generated balls and simulated votes stand in for them.

From Lagunas, Malpica, Serrano, Garces, Gutierrez and Masia (2019), and their participants.
"""

import colorsys
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from scipy.special import expit

from simadapt.checks import require_choice
from simadapt.datasets.download import SOURCES, fetch
from simadapt.features.pictures import STATISTICS, read_rgb, statistics
from simadapt.files import cache_folder, write_atomically
from simadapt.reading.layouts import TRIPLE
from simadapt.studies.built_in.shapes import random_triplets
from simadapt.studies.facets import Facet
from simadapt.studies.study import Study

NAME, GENERATED_NAME = "materials", "generated balls, simulated votes"
COLUMNS = {"colour": ["red-green", "yellow-blue"]}
FACETS = tuple(
    Facet(name, COLUMNS.get(name, name), distance, description=description)
    for name, (distance, description) in STATISTICS.items()
)

LARGEST_SIDE = 1024  # pixels: these pictures are smaller, and are measured as they are

BALLS, PIXELS, VOTERS = 60, 96, 4
QUESTIONS = {"train": slice(0, 5000), "test": slice(5000, 6500)}
PLANTED = {"gloss": 1.6, "value": 0.6, "tint": 0.9}  # log-odds per mean distance


def load_materials(part: str = "train") -> Study:
    """100 materials with their pictures, and the authors' "train" or "test" votes."""
    require_choice("part", part, "train", "test")
    return _study(pictures(), *votes(part), NAME)


def generate_materials(part: str = "train") -> Study:
    """Drawn balls that differ in gloss, lightness and tint, and votes simulated from those."""
    require_choice("part", part, "train", "test")
    rng = np.random.default_rng(0)
    hue, saturation, value, gloss = rng.uniform([0, 0, 0.25, 0], [1, 0.9, 0.9, 1], (BALLS, 4)).T
    files = {}
    for k in range(BALLS):
        paint = np.array(colorsys.hsv_to_rgb(hue[k], saturation[k], value[k]))
        files[f"ball {k + 1}"] = path = cache_folder() / "generated" / f"ball-{k + 1}.png"
        write_atomically(path, _draw_ball(paint, gloss[k]))

    traits = {"gloss": gloss, "value": value, "tint": saturation * np.exp(2j * np.pi * hue)}
    differences = {name: np.abs(trait[:, None] - trait) for name, trait in traits.items()}
    terms = [PLANTED[name] * table / table.mean() for name, table in differences.items()]
    apart = np.sum(terms, axis=0)
    questions = random_triplets(BALLS, QUESTIONS["test"].stop, rng)
    s, a, b = questions.T
    for_a = rng.binomial(VOTERS, expit(apart[s, b] - apart[s, a]))
    votes, rows = np.column_stack([for_a, VOTERS - for_a]), QUESTIONS[part]
    return _study(pd.Series(files), questions[rows], votes[rows], GENERATED_NAME)


def picture_statistics(rgb: np.ndarray) -> dict[str, float]:
    """The columns that `FACETS` read, from a height x width x 3 array of values from 0 to 1."""
    values = statistics(rgb)
    return dict(zip(COLUMNS["colour"], values.pop("colour"), strict=True)) | values


def _study(files: pd.Series, questions: np.ndarray, votes: np.ndarray, name: str) -> Study:
    pixels = (np.asarray(read_rgb(path, LARGEST_SIDE)) / 255 for path in files)
    items = pd.DataFrame(map(picture_statistics, pixels), files.index.rename("id"))
    both_ways = np.vstack([questions, questions[:, [0, 2, 1]]])
    judgments = pd.DataFrame(items.index.to_numpy()[both_ways], columns=TRIPLE)
    judgments = judgments.assign(weight=votes.T.ravel()).query("weight > 0")
    items["picture"] = files.map(str)
    return Study(items, judgments.reset_index(drop=True), FACETS, name=name)


def _draw_ball(paint: np.ndarray, gloss: float) -> bytes:
    """A PNG of a lit ball. The glossier it is, the more clearly it mirrors a chequered wall."""
    y, x = np.mgrid[1.05 : -1.05 : PIXELS * 1j, -1.05 : 1.05 : PIXELS * 1j]
    z = np.sqrt(np.maximum(1 - x**2 - y**2, 0))
    facing = np.maximum(-0.36 * x + 0.48 * y + 0.8 * z, 0)
    wall = np.tanh(6 * gloss * np.sin(16 * x * z) * np.sin(16 * y * z))
    shine = gloss * (0.15 * wall + facing ** (10 + 150 * gloss))
    ball = (0.25 + 0.75 * facing[..., None]) * paint + shine[..., None]
    rgb = np.where(z[..., None] > 0, ball, 0.4 * paint).clip(0, 1)
    file = io.BytesIO()
    Image.fromarray(np.uint8(255 * rgb)).save(file, "png")
    return file.getvalue()


def pictures() -> pd.Series:
    """Each material's picture file, by the material's name.

    The answers number the materials without naming them. The order of the sorted file names is an
    inference, which the pictures' success at predicting the answers bears out.
    """
    names = sorted(name for name in SOURCES if name.startswith("materials/images/"))
    return pd.Series({Path(name).stem: fetch(name) for name in names}).rename_axis("id")


def votes(part: str) -> tuple[np.ndarray, np.ndarray]:
    """The authors' "train" or "test" questions (reference, a, b), and the votes for a and for b."""
    answers = json.loads(fetch(f"materials/answers_{part}.json").read_bytes())
    return np.array(answers["answers"]), np.array(answers["agreement"])
