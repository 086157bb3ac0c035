"""Find the item that a judgment names: by its id, however that was typed, or by its file."""

import re
from collections import Counter
from functools import cached_property
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd

from simadapt.reading.media import is_media
from simadapt.reading.notes import Doubt
from simadapt.reading.tables import fold, tidy


class IdFinder:
    """`files` has the names of the items' pictures and sounds, a row for each id."""

    def __init__(self, ids: pd.Index, files: pd.DataFrame | None = None) -> None:
        self.ids = ids
        self.files = pd.DataFrame() if files is None else files
        self._folders_count = False

    def positions(self, names: pd.Series) -> np.ndarray:
        """Each name's position among the ids, or -1."""
        codes, distinct = pd.factorize(names)
        positions = np.append(self.ids.get_indexer(distinct), -1)
        missed = np.flatnonzero(positions[:-1] < 0)
        positions[missed] = [self._find(name) for name in distinct[missed].tolist()]
        return np.asarray(positions[codes])

    def meet(self, names: pd.Series) -> list[str]:
        """Look at all of a study's names first, and doubt it if two files would be one item.

        A tool may serve the files from a folder of its own, which is then ignored. But once some
        name has an item's own folder, a file in another folder is another file.
        """
        paths = {n: _parts(n) for n in names.tolist() if isinstance(n, str) and is_media(n)}
        paths = {name: parts for name, parts in paths.items() if len(parts) > 1}
        self._folders_count = any(self._has_folder(self._find(n), p) for n, p in paths.items())
        first: dict[int, str] = {}
        for name, parts in paths.items():
            other = first.setdefault(k := self._find(name), name)
            if k >= 0 and not _agree(parts, paths[other]):
                return [
                    Doubt(
                        f"{other!r} and {name!r} are both taken for the item {self.ids[k]!r}. If "
                        "they differ, give each its own row and its whole path in items.csv."
                    )
                ]
        return []

    def suggestion(self, name: object) -> str:
        """A question to end an error with, if an id differs only in case, spaces or zeros."""
        alike = self._loose.get(loosely(name))
        return "" if alike is None else f" Did you mean {alike!r}?"

    def _find(self, name: object) -> int:
        text = id_text(name)
        for spelling in (text, unescaped(text), without_point_zero(unescaped(text))):
            if spelling in self._known:
                return self._known[spelling]
        if not is_media(text):
            return -1
        parts = _parts(text)
        endings = [*("/".join(parts[k:]) for k in range(len(parts))), PureWindowsPath(text).stem]
        k = next((self._known[one] for one in endings if one in self._known), -1)
        elsewhere = self._folders_count and len(parts) > 1 and k >= 0 and any(self._paths[k])
        return (
            -1 if elsewhere and not any(_agree(parts, own) for own in self._paths[k] if own) else k
        )

    def _has_folder(self, k: int, parts: tuple[str, ...]) -> bool:
        return k >= 0 and any(len(own) > 1 and _agree(parts, own) for own in self._paths[k])

    @cached_property
    def _paths(self) -> list[list[tuple[str, ...]]]:
        """The parts of each item's files' paths."""
        rows = self.files.to_numpy().tolist() if self.files.shape[1] else [[]] * len(self.ids)
        return [[_parts(cell if isinstance(cell, str) else "") for cell in row] for row in rows]

    @cached_property
    def _known(self) -> dict[str, int]:
        """Every text that stands for just one item. An id as it is written comes first."""
        texts = [id_text(one) for one in self.ids.tolist()]
        kinds = [texts, [without_point_zero(text) for text in texts]]
        for paths in zip(*self._paths, strict=True):
            kinds += [["/".join(path[start:]) for path in paths] for start in (0, -1)]
        known: dict[str, int] = {}
        for spellings in reversed(kinds):
            counts = Counter(spellings)
            known |= {text: k for k, text in enumerate(spellings) if text and counts[text] == 1}
        return known

    @cached_property
    def _loose(self) -> dict[str, object]:
        return {loosely(one): one for one in reversed(self.ids.tolist())}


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


def plain_path(text: str) -> str:
    """One spelling for a picture's or sound's path: ./pics/x.png and pics\\x.png are pics/x.png."""
    return re.sub(r"^(\./)+", "", text.replace("\\", "/")) if is_media(text) else text


def loosely(name: object) -> str:
    """A name without its case, its spaces, and the zeros that do not change a number."""
    return re.sub(r"^(\d*\.\d+?)0+$", r"\1", fold(str(name))).lstrip("0")


def _parts(path: str) -> tuple[str, ...]:
    return tuple(part for part in re.split(r"[/\\]", tidy(path)) if part not in ("", ".", ".."))


def _agree(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    """Whether two paths have the same folders, as far back as both go."""
    return all(a == b for a, b in zip(first[-2::-1], second[-2::-1], strict=False))
