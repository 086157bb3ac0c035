"""The image sets of notebook 15: the real rectangles, regenerated sets, or a user's .amat files.

An image is a row of 784 float32 pixels in [0, 1]. Training and test images load separately, so
that the test images can stay unread until every choice has been made.
"""

import zipfile
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from simadapt.datasets.amat import read_amat
from simadapt.datasets.download import fetch, real_or_builtin
from simadapt.datasets.images_generated import GENERATORS

REGENERATED = "-regenerated"
IMAGE_SETS = ("rectangles", *(recipe + REGENERATED for recipe in GENERATORS))
TRAINING_SIZES = {"rectangles": 1200, "rect-images": 12000, "convex": 8000}  # as published
TEST_SIZE = 50000
PARTS = ("train", "test")


class Images(NamedTuple):
    dataset: str  # with "auto" resolved
    pixels: np.ndarray
    labels: np.ndarray


def load_images(
    dataset: str, part: Literal["train", "test"], n: int | None = None, seed: int = 0
) -> Images:
    """At most n images of one part of a set; by default, as many as were published.

    `dataset` is "auto", one of IMAGE_SETS, or a folder with one *train*.amat and one *test*.amat
    file. `seed` matters to regenerated sets only, whose two parts are independent draws.
    """
    if part not in PARTS:
        raise ValueError(f"part must be one of {PARTS}; got {part!r}.")
    if n is not None and n < 1:
        raise ValueError(f"n must be at least 1; got {n}.")
    if dataset == "auto":
        return real_or_builtin(
            lambda: load_images("rectangles", part, n),
            lambda: load_images("rectangles" + REGENERATED, part, n, seed),
            wanted="the real rectangles",
            used="regenerated rectangles",
        )
    if dataset == "rectangles":
        with zipfile.ZipFile(fetch("larochelle/rectangles.zip")) as archive:
            return Images(dataset, *read_amat(zipfile.Path(archive, f"rectangles_{part}.amat"), n))
    if dataset in IMAGE_SETS:
        recipe = dataset.removesuffix(REGENERATED)
        published = TRAINING_SIZES[recipe] if part == "train" else TEST_SIZE
        rng = np.random.default_rng([seed, PARTS.index(part)])
        images, labels = GENERATORS[recipe](min(n or published, published), rng)
        return Images(dataset, images.reshape(len(images), -1), labels)
    return Images(dataset, *read_amat(_file_in(dataset, part), n))


def _file_in(folder: str, part: str) -> Path:
    if not Path(folder).is_dir():
        raise ValueError(
            f"{folder!r} is neither a folder nor one of auto, {', '.join(IMAGE_SETS)}."
        )
    files = sorted(Path(folder).glob(f"*{part}*.amat"))
    if len(files) != 1:
        raise ValueError(f"{folder} needs exactly one *{part}*.amat file; it has {len(files)}.")
    return files[0]
