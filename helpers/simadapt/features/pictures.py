"""Named descriptors of a picture: colour, lightness, contrast, texture and layout."""

import json
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from simadapt.features.extract import NAMED, Descriptor, Extractor, Values, each
from simadapt.reading.decoding import STANDARD_SCALES, GreyScales, read_picture

VERSION = "2"
LIBRARIES = ("pillow", "pillow-heif")
# Every picture is described with this longer side, so that detail is comparable. It is small
# enough for a photograph to be decoded at an eighth of its size.
SIDE = 180
STATISTICS = {
    "colour": Descriptor("euclidean", "The mean colour, on a red-green and a yellow-blue axis."),
    "lightness": Descriptor("absolute", "The mean grey level, from black to white."),
    "saturation": Descriptor("absolute", "How vivid the mean colour is, from grey to pure."),
    "contrast": Descriptor("absolute", "The standard deviation of the grey levels."),
    "skewness": Descriptor(
        "absolute", "The skew of the grey levels: high for a few bright spots on a dark ground."
    ),
    "highlights": Descriptor("absolute", "The share of the picture that is nearly white."),
    "fine detail": Descriptor("absolute", "How much neighbouring pixels differ in grey level."),
}
DESCRIPTORS = STATISTICS | {
    "palette": Descriptor("euclidean", "How much of the picture each of 64 colours covers."),
    "tones": Descriptor("euclidean", "How much of the picture each of 16 grey levels covers."),
    "texture": Descriptor(
        "euclidean", "How the contrast divides among five sizes of pattern, from fine to coarse."
    ),
    "edge directions": Descriptor("euclidean", "How the edges divide among eight directions."),
    "layout": Descriptor("euclidean", "Where the picture is light and dark, on a grid of 8 by 8."),
    "edge layout": Descriptor("euclidean", "Where the edges are, on a grid of 16 by 16."),
    "proportions": Descriptor("absolute", "The ratio of width to height, on a log scale."),
}


def read_rgb(path: Path, pixels: int, scales: GreyScales = STANDARD_SCALES) -> Image.Image:
    """The picture upright and at most this large, with white behind what is transparent."""
    picture = read_picture(path, pixels, scales)
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")


def statistics(rgb: np.ndarray) -> Values:
    """The `STATISTICS`, from a height x width x 3 array of values from 0 to 1."""
    red, green, blue = rgb.mean(axis=(0, 1))
    grey = rgb.mean(axis=2)
    varies = np.ptp(grey) > 1e-9
    return {
        "colour": np.array([red - green, (red + green) / 2 - blue]),
        "lightness": grey.mean(),
        "saturation": np.ptp([red, green, blue]) / (max(red, green, blue) or 1),
        "contrast": grey.std() if varies else 0.0,
        "skewness": np.mean((grey - grey.mean()) ** 3) / grey.std() ** 3 if varies else 0.0,
        "highlights": (grey > 0.9).mean(),
        "fine detail": np.hypot(*np.gradient(grey)).mean(),
    }


def describe(path: Path, scales: GreyScales = STANDARD_SCALES) -> Values:
    """The picture's value for each of the `DESCRIPTORS`: a number or a vector."""
    picture = read_rgb(path, SIDE, scales)
    size = [max(2, round(SIDE * side / max(picture.size))) for side in picture.size]
    pixels = np.asarray(picture.resize((size[0], size[1])))
    grey = pixels.mean(axis=2) / 255
    down, across = np.gradient(grey)
    edges = np.hypot(down, across)
    directions = np.round(np.arctan2(down, across) * 8 / np.pi).astype(int) % 8
    blurred = [grey, *(gaussian_filter(grey, width) for width in (0.7, 1.4, 3, 6, 12))]
    layout = _on_grid(grey, 8)
    return statistics(pixels / 255) | {
        "palette": _shares(np.bincount(((pixels // 64) @ [16, 4, 1]).ravel(), minlength=64)),
        "tones": _shares(np.histogram(grey, 16, (0, 1))[0]),
        "texture": _shares(np.diff(blurred, axis=0).std(axis=(1, 2))),
        "edge directions": _shares(np.bincount(directions.ravel(), edges.ravel(), 8)),
        "layout": layout - layout.mean(),
        "edge layout": _shares(_on_grid(edges, 16)),
        "proportions": np.log2(size[0] / size[1]),
    }


def _shares(amounts: np.ndarray) -> np.ndarray:
    """Square roots of shares, so that their Euclidean distance is Hellinger's."""
    return np.sqrt(amounts / amounts.sum()) if amounts.sum() > 1e-9 else np.zeros(len(amounts))


def _on_grid(plane: np.ndarray, cells: int) -> np.ndarray:
    means = Image.fromarray(plane.astype(np.float32)).resize((cells, cells), Image.Resampling.BOX)
    return np.asarray(means).ravel()


def picture_extractor(scales: GreyScales) -> Extractor:
    """The named descriptors, for a study whose deep TIFFs have these `grey_scales`."""
    run = partial(each, partial(describe, scales=scales))
    version, describes = with_scales(VERSION, scales), DESCRIPTORS.__getitem__
    return Extractor(NAMED, "picture", version, run, describes, LIBRARIES, lambda n, _: n == "1")


def with_scales(version: str, scales: GreyScales) -> str:
    """The scales are part of a version, so that new pictures are read as the study's were."""
    return f"{version} {json.dumps(scales)}" if scales else version


def scales_in(version: str) -> GreyScales:
    return json.loads(version[version.index("{") :]) if "{" in version else {}
