"""Two-class tables: the SVML paper's nine, ten more, and scikit-learn's, which stand in offline.

Nothing is scaled: scaling is fitted later, on training rows.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn import datasets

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
