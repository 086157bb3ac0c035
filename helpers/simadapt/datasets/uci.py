"""Two-class tables: the SVML paper's nine, ten more, and scikit-learn's, which stand in offline.

A column of categories becomes one 0/1 column for each. In adult, `?` is a category like any other.

Every set has two classes, labelled -1 and +1. Rows with a missing value are dropped. A column of
categories becomes one column of codes, in alphabetical order, which keeps the paper's number of
features. Nothing is scaled: scaling is fitted later, on training rows.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn import datasets

from simadapt.datasets.download import fetch, real_or_builtin


class _Table(NamedTuple):
    files: tuple[str, ...]
    is_positive: Callable[[pd.Series], pd.Series]
    first_feature: int = 0


_TABLES = {
    "sonar": _Table(("sonar",), lambda label: label == "M"),
    "ionosphere": _Table(("ionosphere",), lambda label: label == "b"),
    "oil-spill": _Table(("oil-spill",), lambda label: label == 1, 1),  # column 0 numbers the image
    "german": _Table(("german",), lambda label: label == 2),
    "banknote": _Table(("banknote_authentication",), lambda label: label == 1),
    "red-wine": _Table(("winequality-red",), lambda quality: quality > 5),
    "abalone": _Table(("abalone",), lambda rings: rings > 9),
    "phoneme": _Table(("phoneme",), lambda label: label == 1),
    "mammography": _Table(("mammography",), lambda label: label == "'1'"),
    "adult": _Table(("adult-train", "adult-test"), lambda income: income.str.startswith(">")),
}
MORE_SETS = tuple(_TABLES)
RARE_CLASS_SETS = ("oil-spill", "mammography")  # under 5% of the rows are positive
ADULT_TRAINING_ROWS = 32561  # the published split: these rows come first


def read_table(name: str) -> tuple[np.ndarray, np.ndarray]:
    """The features, and whether each row is in the positive class."""
    source = _TABLES[name]
    paths = [fetch(f"tables/{file}.csv") for file in source.files]
    table = pd.concat([pd.read_csv(path, header=None, skipinitialspace=True) for path in paths])
    features = pd.get_dummies(table.iloc[:, source.first_feature : -1])
    return features.to_numpy(dtype=float), source.is_positive(table.iloc[:, -1]).to_numpy()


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


_FILES = {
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
_BUNDLED = {  # the loader, and which targets make the class +1
    "breast-cancer": (datasets.load_breast_cancer, lambda target: target == 0),
    "wine": (datasets.load_wine, lambda target: target == 1),
    "iris": (datasets.load_iris, lambda target: target == 1),
    "progression": (datasets.load_diabetes, lambda target: target > np.median(target)),
}
UCI_SETS = tuple(_FILES)
SMALL_UCI_SETS = UCI_SETS[:7]  # under a thousand rows each
BUNDLED_SETS = tuple(_BUNDLED)


def load_labelled(name: str) -> LabelledData:
    """A set by name, from here or from benchmark_tables.py.

    "auto" is the credit data if it can be had, else the breast-cancer data.
    """
    if name == "auto":
        return real_or_builtin(
            lambda: load_labelled("credit"),
            lambda: load_labelled("breast-cancer"),
            wanted="the UCI credit data",
            used="scikit-learn's bundled breast-cancer data",
        )
    if name in _FILES:
        features, is_positive = _read(_FILES[name])
    elif name in MORE_SETS:
        features, is_positive = read_table(name)
    elif name in _BUNDLED:
        load, in_positive_class = _BUNDLED[name]
        features, target = load(return_X_y=True)
        is_positive = in_positive_class(target)
    else:
        choices = ", ".join(("auto", *UCI_SETS, *MORE_SETS, *BUNDLED_SETS))
        raise ValueError(f"Unknown data set {name!r}. Valid choices: {choices}.")
    return LabelledData(name, np.ascontiguousarray(features), np.where(is_positive, 1, -1))


def _read(file: _File) -> tuple[np.ndarray, np.ndarray]:
    path = fetch(f"uci/{file.name}")
    table = pd.read_csv(
        path, sep=file.separator, header=None, skiprows=file.header_lines, na_values="?"
    ).dropna()
    table = table[table.iloc[:, -1] != file.unused_class]
    classes = table.pop(table.columns[-1])
    for column in table.select_dtypes(exclude="number"):
        table[column] = pd.factorize(table[column], sort=True)[0]
    return table.to_numpy(dtype=float), (classes == file.positive).to_numpy()
