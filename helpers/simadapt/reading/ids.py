"""Find the item that a judgment names: by its id, however that was typed, or by its file."""

import re
from collections import Counter
from functools import cached_property
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd

from simadapt.reading.media import is_media
from simadapt.reading.text import fold, tidy


class IdFinder:
    """`files` has the names of the items' pictures and sounds, a row for each id."""

    def __init__(self, ids: pd.Index, files: pd.DataFrame | None = None) -> None:
        self.ids = ids
        self.files = pd.DataFrame() if files is None else files

    def positions(self, names: pd.Series) -> np.ndarray:
        """Each name's position among the ids, or -1."""
        codes, distinct = pd.factorize(names)
        positions = np.append(self.ids.get_indexer(distinct), -1)
        missed = np.flatnonzero(positions[:-1] < 0)
        positions[missed] = [self._find(name) for name in distinct[missed].tolist()]
        return np.asarray(positions[codes])

    def suggestion(self, name: object) -> str:
        """A question to end an error with, if an id differs only in case, spaces or zeros."""
        alike = self._loose.get(_loosely(name))
        return "" if alike is None else f" Did you mean {alike!r}?"

    def _find(self, name: object) -> int:
        text = id_text(name)
        spellings = [text, unescaped(text), without_point_zero(unescaped(text))]
        if is_media(text):
            path = PureWindowsPath(text)  # which splits at either kind of slash
            spellings += [path.name, path.stem]
        return next((self._known[one] for one in spellings if one in self._known), -1)

    @cached_property
    def _known(self) -> dict[str, int]:
        """Every text that stands for just one item. An id as it is written comes first."""
        texts = [id_text(one) for one in self.ids.tolist()]
        kinds = [texts, [without_point_zero(text) for text in texts]]
        for _, column in self.files.items():
            paths = [cell if isinstance(cell, str) else "" for cell in column]
            kinds += [paths, [PureWindowsPath(path).name for path in paths]]
        known: dict[str, int] = {}
        for spellings in reversed(kinds):
            counts = Counter(spellings)
            known |= {text: k for k, text in enumerate(spellings) if text and counts[text] == 1}
        return known

    @cached_property
    def _loose(self) -> dict[str, object]:
        return {_loosely(one): one for one in reversed(self.ids.tolist())}


def id_text(value: object) -> str:
    """The number 7 and the text "7" are one id."""
    whole = isinstance(value, float) and value.is_integer()
    return f"{value:.0f}" if whole else tidy(str(value)).strip()


def unescaped(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from taking the text for a formula."""
    return re.sub(r"^'\s*(?=[=+\-@])", "", text)


def without_point_zero(text: str) -> str:
    """3.0 and 3.000e+00, as programs write a whole number, are 3."""
    if re.fullmatch(r"-?\d\.\d+e\+\d\d", text):
        text = id_text(float(text))
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


def _loosely(name: object) -> str:
    return fold(str(name)).lstrip("0")
