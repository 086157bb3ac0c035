"""Two-class data for SVML: tables, and the image sets of notebook 15.

The tables are the SVML paper's nine, ten more, and scikit-learn's, which stand in offline.
Nothing is scaled: scaling is fitted later, on training rows.

An image is a row of 784 float32 pixels in [0, 1]. Training and test images load separately, so
that the test images can stay unread until every choice has been made. Each generator follows a
recipe of Larochelle et al. (2007), and its images resemble the published benchmark's but are not
the same.
"""

import warnings
import zipfile
from collections.abc import Callable
from json import detect_encoding
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from sklearn import datasets
from sklearn.datasets import load_sample_images

from simadapt.datasets.download import fetch, real_or_builtin


class LabelledData(NamedTuple):
    name: str
    features: np.ndarray
    labels: np.ndarray


class _File(NamedTuple):
    name: str
    positive: str | int
    separator: str = ","
    header_lines: int = 0
    unused_class: int | None = None


_UCI = {
    "haberman": _File("haberman.data", 2),
    "credit": _File("crx.data", "+"),
    "australian": _File("australian.dat", 1, r"\s+", header_lines=1),
    "transfusion": _File("transfusion.data", 1, header_lines=1),
    "diabetes": _File("pima-indians-diabetes.data", 1),
    "mammographic": _File("mammographic_masses.data", 1),
    "cmc": _File("cmc.data", 2, header_lines=1, unused_class=3),
    "page": _File("page-blocks.data", 1, r"\s+"),
    "gamma": _File("magic04.data", "g"),
}
_MORE = {  # the files, and which targets make the class +1
    "sonar": (["sonar"], lambda label: label == "M"),
    "ionosphere": (["ionosphere"], lambda label: label == "b"),
    "oil-spill": (["oil-spill"], lambda label: label == 1),
    "german": (["german"], lambda label: label == 2),
    "banknote": (["banknote_authentication"], lambda label: label == 1),
    "red-wine": (["winequality-red"], lambda quality: quality > 5),
    "abalone": (["abalone"], lambda rings: rings > 9),
    "phoneme": (["phoneme"], lambda label: label == 1),
    "mammography": (["mammography"], lambda label: label == "'1'"),
    "adult": (["adult-train", "adult-test"], lambda income: income.str.startswith(">")),
}
_BUNDLED = {  # the loader, and which targets make the class +1
    "breast-cancer": (datasets.load_breast_cancer, lambda target: target == 0),
    "wine": (datasets.load_wine, lambda target: target == 1),
    "iris": (datasets.load_iris, lambda target: target == 1),
    "progression": (datasets.load_diabetes, lambda target: target > np.median(target)),
}
UCI_SETS, MORE_SETS, BUNDLED_SETS = tuple(_UCI), tuple(_MORE), tuple(_BUNDLED)


def load_labelled(name: str) -> LabelledData:
    """Load a public two-class table, whole.

    Parameters
    ----------
    name : one of UCI_SETS, MORE_SETS or BUNDLED_SETS. "auto" is the credit data if it can be had,
        and else the breast-cancer data.

    Returns
    -------
    The name, the features (n, p), and labels of -1 and +1 (n,).
    """
    if name == "auto":
        return real_or_builtin(
            lambda: load_labelled("credit"),
            lambda: load_labelled("breast-cancer"),
            wanted="the UCI credit data",
            used="scikit-learn's bundled breast-cancer data",
        )
    if name in _UCI:
        features, is_positive = _read_uci(_UCI[name])
    elif name in _MORE:
        features, is_positive = _read_more(name)
    elif name in _BUNDLED:
        load, in_positive_class = _BUNDLED[name]
        features, target = load(return_X_y=True)
        is_positive = in_positive_class(target)
    else:
        choices = ", ".join(("auto", *UCI_SETS, *MORE_SETS, *BUNDLED_SETS))
        raise ValueError(f"Unknown data set {name!r}. Valid choices: {choices}.")
    return LabelledData(name, np.ascontiguousarray(features), np.where(is_positive, 1, -1))


def _read_uci(file: _File) -> tuple[np.ndarray, np.ndarray]:
    """Complete rows only. Categories become codes, which keeps the paper's number of features."""
    path = fetch(f"uci/{file.name}")
    table = pd.read_csv(
        path, sep=file.separator, header=None, skiprows=file.header_lines, na_values="?"
    ).dropna()
    table = table[table.iloc[:, -1] != file.unused_class]
    classes = table.pop(table.columns[-1])
    for column in table.select_dtypes(exclude="number"):
        table[column] = pd.factorize(table[column], sort=True)[0]
    return table.to_numpy(dtype=float), (classes == file.positive).to_numpy()


def _read_more(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Each category becomes a 0/1 column. In adult, `?` is a category like any other."""
    files, in_positive_class = _MORE[name]
    paths = [fetch(f"tables/{file}.csv") for file in files]
    table = pd.concat([pd.read_csv(path, header=None, skipinitialspace=True) for path in paths])
    first = 1 if name == "oil-spill" else 0  # its first column numbers the image
    features = pd.get_dummies(table.iloc[:, first:-1])
    return features.to_numpy(dtype=float), in_positive_class(table.iloc[:, -1]).to_numpy()


SIDE = 28
REGENERATED = "-regenerated"
TRAINING_SIZES = {"rectangles": 1200, "rect-images": 12000, "convex": 8000}  # as published
TEST_SIZE = 50000
BATCH = 2000  # candidate shapes drawn at a time
# The recipe alone leaves unions 56% white and convex regions 36%, but the original classes are
# equally bright. So a union is kept with probability exp(-THINNING * its share of white).
THINNING = 2.7

Labelled = tuple[np.ndarray, np.ndarray]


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
    if table.shape[1] != SIDE**2 + 1:
        raise ValueError(f"{name}: expected 784 pixels and a label, found {table.shape[1]} in all.")
    pixels, labels = table[:, :-1], table[:, -1:]
    is_whole = (labels == labels.round()) & (np.abs(labels) < 2**24)
    for rule, values, is_valid in (
        ("pixels must be from 0 to 1", pixels, (pixels >= 0) & (pixels <= 1)),
        ("the label must be a whole number", labels, is_whole),
    ):
        if not is_valid.all():
            row, column = np.unravel_index(is_valid.argmin(), is_valid.shape)
            raise ValueError(f"{name}, image {row + 1}: {rule}, found {values[row, column]:g}.")


def load_images(
    dataset: str, part: Literal["train", "test"], n: int | None = None, seed: int = 0
) -> LabelledData:
    """Load the training or the test images of a set.

    Parameters
    ----------
    dataset : "auto", one of IMAGE_SETS, or a folder with one *train*.amat and one *test*.amat file.
    part : "train" or "test". The parts of a regenerated set are independent draws.
    n : the most images to load; by default, as many as were published.
    seed : matters to regenerated sets only.

    Returns
    -------
    The set's name, with "auto" resolved; the pixels (n, 784); and whole-number labels (n,).
    """
    if dataset == "auto":
        return real_or_builtin(
            lambda: load_images("rectangles", part, n),
            lambda: load_images("rectangles" + REGENERATED, part, n, seed),
            wanted="the real rectangles",
            used="regenerated rectangles",
        )
    if dataset == "rectangles":
        with zipfile.ZipFile(fetch("larochelle/rectangles.zip")) as archive:
            file = zipfile.Path(archive, f"rectangles_{part}.amat")
            return LabelledData(dataset, *read_amat(file, n))
    if dataset in IMAGE_SETS:
        recipe = dataset.removesuffix(REGENERATED)
        published = TRAINING_SIZES[recipe] if part == "train" else TEST_SIZE
        rng = np.random.default_rng([seed, ("train", "test").index(part)])
        images, labels = GENERATORS[recipe](min(n or published, published), rng)
        return LabelledData(dataset, images.reshape(len(images), -1), labels)
    return LabelledData(dataset, *read_amat(_file_in(dataset, part), n))


def _file_in(folder: str, part: str) -> Path:
    if not Path(folder).is_dir():
        raise ValueError(f"{folder!r} is no folder, nor one of auto, {', '.join(IMAGE_SETS)}.")
    files = sorted(Path(folder).glob(f"*{part}*.amat"))
    if len(files) != 1:
        raise ValueError(f"{folder} needs exactly one *{part}*.amat file; it has {len(files)}.")
    return files[0]


def rectangles(n: int, rng: np.random.Generator) -> Labelled:
    """One-pixel outlines, with sides of 4 or more that differ by 3 or more. Label 1: tall."""
    top, left, height, width = _place(
        n, rng, lambda h, w: (np.minimum(h, w) >= 4) & (abs(h - w) >= 3)
    )
    outline = _fill(top, left, height, width) & ~_fill(top + 1, left + 1, height - 2, width - 2)
    return outline.astype(np.float32), (height > width).astype(int)


def rect_images(n: int, rng: np.random.Generator) -> Labelled:
    """A rectangle cut from a photograph, laid on another cutting. Label 1: tall."""

    def allowed(h: np.ndarray, w: np.ndarray) -> np.ndarray:
        cover = h * w / SIDE**2
        return (np.minimum(h, w) >= 10) & (abs(h - w) >= 5) & (cover >= 0.25) & (cover <= 0.75)

    top, left, height, width = _place(n, rng, allowed)
    foreground, background = _patches(2 * n, rng).reshape(2, n, SIDE, SIDE)
    images = np.where(_fill(top, left, height, width), foreground, background)
    return np.asarray(images), np.asarray(height > width, dtype=int)


def convex(n: int, rng: np.random.Generator) -> Labelled:
    """White regions on black. Label 1: one convex region. Label 0: a union that is not convex."""
    labels = rng.integers(2, size=n)
    images = np.empty((n, SIDE, SIDE), np.float32)
    images[labels == 1] = _convex_regions(labels.sum(), rng, p=0.195, min_pixels=19)
    images[labels == 0] = _collect(n - labels.sum(), lambda: _dented_unions(rng))
    return images, labels


GENERATORS = {"rectangles": rectangles, "rect-images": rect_images, "convex": convex}
IMAGE_SETS = ("rectangles", *(recipe + REGENERATED for recipe in GENERATORS))


def _place(
    n: int, rng: np.random.Generator, allowed: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> tuple[np.ndarray, ...]:
    """Top, left, height and width: a uniform choice among the allowed sizes, then of a position."""
    sizes = np.argwhere(allowed(*np.indices((SIDE + 1, SIDE + 1))))
    height, width = rng.choice(sizes, n).T
    return rng.integers(SIDE + 1 - height), rng.integers(SIDE + 1 - width), height, width


def _fill(top: np.ndarray, left: np.ndarray, height: np.ndarray, width: np.ndarray) -> np.ndarray:
    line = np.arange(SIDE)
    rows = (line >= top[:, None]) & (line < (top + height)[:, None])
    columns = (line >= left[:, None]) & (line < (left + width)[:, None])
    return rows[:, :, None] & columns[:, None, :]


def _patches(n: int, rng: np.random.Generator) -> np.ndarray:
    """Grey cuttings from scikit-learn's two sample photographs."""
    photographs = np.mean(load_sample_images().images, axis=-1, dtype=np.float32) / 255
    windows = sliding_window_view(photographs, (SIDE, SIDE), axis=(1, 2))
    return windows[tuple(rng.integers(size, size=n) for size in windows.shape[:3])]


def _collect(n: int, draw: Callable[[], np.ndarray]) -> np.ndarray:
    """The first n images from repeated calls of `draw`, which returns only those it accepts."""
    batches = [draw()]
    while sum(map(len, batches)) < n:
        batches.append(draw())
    return np.concatenate(batches)[:n]


def _convex_regions(n: int, rng: np.random.Generator, p: float, min_pixels: int) -> np.ndarray:
    """Intersections of random half-planes, whose number is geometric with parameter p."""
    centres = np.arange(SIDE, dtype=np.float32) + 0.5

    def draw() -> np.ndarray:
        regions = np.ones((BATCH, SIDE, SIDE), bool)
        finished = []
        while len(regions):
            row, column, turn = rng.random((3, len(regions), 1, 1), dtype=np.float32)
            down, across = centres[:, None] - SIDE * row, centres - SIDE * column
            regions &= down * np.sin(2 * np.pi * turn) >= across * np.cos(2 * np.pi * turn)
            regions = regions[np.count_nonzero(regions, axis=(1, 2)) >= min_pixels]
            last_cut = rng.random(len(regions)) < p
            finished.append(regions[last_cut])
            regions = regions[~last_cut]
        return np.concatenate(finished)

    return _collect(n, draw)


def _dented_unions(rng: np.random.Generator) -> np.ndarray:
    """Unions of 2 to 4 convex regions, with a black pixel midway between two white ones."""
    counts = rng.integers(2, 5, size=BATCH // 4)
    parts = _convex_regions(counts.sum(), rng, p=0.07, min_pixels=10)
    unions = np.logical_or.reduceat(parts, counts.cumsum() - counts)
    unions = unions[rng.random(len(unions)) < np.exp(-THINNING * unions.mean(axis=(1, 2)))]
    # An image convolved with itself counts, at 2q, the pairs of white pixels with midpoint q.
    padded = (2 * SIDE, 2 * SIDE)
    pairs = fft.irfft2(fft.rfft2(unions.astype(np.float32), padded) ** 2, padded)[:, ::2, ::2]
    return unions[((pairs > 0.5) & ~unions).any(axis=(1, 2))]
