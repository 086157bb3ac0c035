"""Read the .amat files of Larochelle et al. (2007): one image a line, 784 pixels then the label."""

import io
import zipfile
from itertools import islice
from pathlib import Path

import numpy as np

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
        is_utf16 = raw.read(2) in (b"\xff\xfe", b"\xfe\xff")
        raw.seek(0)
        text = io.TextIOWrapper(raw, "utf-16" if is_utf16 else "utf-8-sig", errors="replace")
        lines = ((n, line) for n, line in enumerate(text, 1) if line.lstrip()[:1] not in ("", "#"))
        rows = [_row(line, f"{file.name}, line {n}") for n, line in islice(lines, max_rows)]
    if not rows:
        raise ValueError(f"{file.name} holds no images.")
    table = np.array(rows)
    return table[:, :-1].copy(), table[:, -1].astype(int)


def _row(line: str, place: str) -> np.ndarray:
    try:
        row = np.loadtxt([line], dtype=np.float32, comments=None, ndmin=1)
    except ValueError:
        word = next((word for word in line.split() if not _is_number(word)), line)
        raise ValueError(
            f"{place}: {word[:30]!r} is not a number. "
            "An .amat file holds only numbers such as 0.25, separated by spaces."
        ) from None
    if len(row) != N_PIXELS + 1:
        raise ValueError(
            f"{place}: expected {N_PIXELS} pixels and a label, found {len(row)} numbers."
        )
    pixels, label = row[:-1], row[-1]
    if not 0 <= pixels.min() <= pixels.max() <= 1:
        stray = pixels[~((pixels >= 0) & (pixels <= 1))][0]
        raise ValueError(f"{place}: pixels must be from 0 to 1, found {stray:g}.")
    if not (label.is_integer() and abs(label) < 2**24):
        raise ValueError(f"{place}: the label must be a whole number, found {label:g}.")
    return row


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True
