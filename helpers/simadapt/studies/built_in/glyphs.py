"""Chart symbols that were rated, matched and judged odd one out (notebook 20).

From Demiralp, Bernstein and Heer (2014), and their participants.
"""

from itertools import product

import numpy as np
import pandas as pd

from simadapt.checks import require_choice
from simadapt.datasets.download import fetch
from simadapt.reading.layouts import ITEMS, TRIPLE
from simadapt.studies.study import Study

COLOURS = ["blue", "orange", "red", "cyan"]
PALETTES = {
    "shapecolor": ("shape", ["square", "plus", "cross", "diamond"]),
    "sizecolor": ("size", ["smallest", "small", "large", "largest"]),
}
TASKS = {"ratings": "l9", "matching": "tm", "odd": "td"}  # and how their files' names end
NAMES = [f"glyphs:{palette}-{task}" for palette, task in product(PALETTES, TASKS)]
SYMBOLS, PRACTICE_TRIALS, PRACTICE_SYMBOLS = 16, 24, 6


def load_glyphs(name: str) -> Study:
    """One of `NAMES`, such as "glyphs:shapecolor-odd": 16 symbols, two facets and 20 people."""
    require_choice("The glyphs' name", name, *NAMES)
    palette, task = name.removeprefix("glyphs:").split("-")
    facet, values = PALETTES[palette]
    items = pd.DataFrame(product(COLOURS, values), columns=["colour", facet])
    items.index = pd.Index(items["colour"] + " " + items[facet], name="id")
    lines = np.loadtxt(fetch(f"glyphs/{palette}-{TASKS[task]}.txt"), dtype=int, delimiter=",")
    ids = items.index.to_numpy()
    judgments = _ratings(lines, ids) if task == "ratings" else _triplets(lines, ids, task)
    return Study(items, judgments, [facet, "colour"], name=name)


def _ratings(lines: np.ndarray, ids: np.ndarray) -> pd.DataFrame:
    first, second = np.triu_indices(SYMBOLS, 1)
    pairs = {"item1": ids[first], "item2": ids[second]}
    people = (
        pd.DataFrame(pairs | {"dissimilarity": matrix[first, second], "subject": k + 1})
        for k, matrix in enumerate(lines.reshape(-1, SYMBOLS, SYMBOLS))
    )
    return pd.concat(people, ignore_index=True)


def _triplets(lines: np.ndarray, ids: np.ndarray, task: str) -> pd.DataFrame:
    shown = lines.reshape(len(lines), -1, 3)[:, PRACTICE_TRIALS:] - PRACTICE_SYMBOLS
    subject, trial = np.nonzero(np.diff(np.sort(shown)).all(axis=2))  # a repeat is a catch trial
    table = pd.DataFrame(ids[shown[subject, trial]], columns=ITEMS if task == "odd" else TRIPLE)
    if task == "odd":
        table["odd"] = table.item3
    # Each row is an answer of its own, though neighbouring rows often share an anchor.
    return table.assign(subject=subject + 1, trial=trial + 1)
