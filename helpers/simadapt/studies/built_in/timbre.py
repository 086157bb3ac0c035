"""Notes of instruments, and listeners' ratings of how unlike they sound (lesson 10).

21 published sets, as Tian, Lattner and Saitis (2025) gathered them. data/README.md has the credit.
"""

from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from simadapt.checks import require_choice
from simadapt.datasets.download import SOURCES, fetch
from simadapt.studies.extracted import with_features
from simadapt.studies.study import Study

SOUNDS = sorted(name for name in SOURCES if name.startswith("timbre/sounds/"))
SETS = sorted({PurePosixPath(name).parent.name for name in SOUNDS})
DOUBTFUL = ("Grey1978", "Iverson1993_Onset", "Iverson1993_Remainder")


def load_timbre(name: str) -> Study:
    """The study "timbre:SET": notes with their named descriptors, and each pair's mean rating.

    SET is one of `SETS`. The rows of `judgments` are in the order of SciPy's `pdist`.
    """
    require_choice("The timbre set's name", name, *(f"timbre:{one}" for one in SETS))
    which = name.removeprefix("timbre:")
    # The matrix has no labels. Its rows follow the sorted names of the files.
    files = [file for file in SOUNDS if PurePosixPath(file).parent.name == which]
    ids = pd.Index([PurePosixPath(file).stem for file in files], name="id")
    matrix = np.loadtxt(fetch(f"timbre/ratings/{which}_dissimilarity_matrix.txt"))
    a, b = np.triu_indices(len(ids), 1)
    ratings = pd.DataFrame({"item1": ids[a], "item2": ids[b], "dissimilarity": matrix[a, b]})
    items = pd.DataFrame({"sound": [str(fetch(file)) for file in files]}, ids)
    study = with_features(Study(items, ratings, [], name=name), "named")
    if which in DOUBTFUL:
        study.notes.append("These ratings may not belong to these files: see data/README.md.")
    return study
