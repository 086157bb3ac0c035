"""The image sets of notebook 15: the real rectangles, regenerated sets, or a user's .amat files.

An image is a row of 784 float32 pixels in [0, 1]. Training and test images load separately, so
that the test images can stay unread until every choice has been made.
"""

import warnings
import zipfile
from json import detect_encoding
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from simadapt.datasets.download import fetch, real_or_builtin
from simadapt.datasets.images_generated import GENERATORS

N_PIXELS = 28 * 28


def read_amat(
    path: str | Path | zipfile.Path, max_rows: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The first `max_rows` images, as float32 rows with values in [0, 1], and their labels.

    Numbers are separated by white space. Blank lines and lines that start with # are skipped.
    """
    file = Path(path) if isinstance(path, str) else path
    if not file.is_file():
        raise ValueError(f"There is no file {file}.")
    with file.open("rb") as raw:
        encoding = detect_encoding(raw.read(4))
    # NumPy warns of blank lines and of an empty file.
    with file.open(encoding=encoding) as text, warnings.catch_warnings(action="ignore"):
        try:
            table = np.loadtxt(text, dtype=np.float32, ndmin=2, max_rows=max_rows)
        except ValueError as error:
            raise ValueError(f"{file.name} is not a table of numbers: {error}") from None
    _check_images(table, file.name)
    return table[:, :-1].copy(), table[:, -1].astype(int)


def _check_images(table: np.ndarray, name: str) -> None:
    if not table.size:
        raise ValueError(f"{name} holds no images.")
    if table.shape[1] != N_PIXELS + 1:
        raise ValueError(
            f"{name}: expected {N_PIXELS} pixels and a label, found {table.shape[1]} numbers."
        )
    pixels, labels = table[:, :-1], table[:, -1:]
    is_whole = (labels == labels.round()) & (np.abs(labels) < 2**24)
    for rule, values, is_valid in (
        ("pixels must be from 0 to 1", pixels, (pixels >= 0) & (pixels <= 1)),
        ("the label must be a whole number", labels, is_whole),
    ):
        if not is_valid.all():
            row, column = np.unravel_index(is_valid.argmin(), is_valid.shape)
            raise ValueError(f"{name}, image {row + 1}: {rule}, found {values[row, column]:g}.")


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
