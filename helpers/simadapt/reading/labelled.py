"""A table of examples with a class each, for the classifiers."""

from pathlib import Path

import pandas as pd

from simadapt.reading import settings as limits
from simadapt.reading.columns import as_labels, as_numbers, holds_numbers
from simadapt.reading.notes import warn
from simadapt.reading.tables import fold, read_table


def read_labelled(path: str | Path, label: str = "") -> tuple[pd.DataFrame, pd.Series]:
    """Read a CSV or Excel file with a row for each example.

    Parameters
    ----------
    path : str or Path
        In any of the forms that items.csv may have (docs/own-data.md). No cell may be empty.
    label : str
        The column of classes. By default, the last.

    Returns
    -------
    features : DataFrame
        Numbers. A column of categories becomes a 0-or-1 column "NAME=VALUE" for each value.
        Columns called id or title, and row labels with no name, are left out; so is text that
        differs in every row, with a warning.
    labels : Series
        Whole numbers if all classes are, else text.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise ValueError(f"There is no file {path.absolute()}.")
    table = read_table(path, {"id", fold(label)} - {""}, max_rows=limits.ITEMS)
    names = table.cells.columns.tolist()
    if (target := table.column(label) if label else names[-1]) is None:
        raise ValueError(f"{path.name} has no column {label!r}. It has: {', '.join(names[:40])}.")

    def filled(values: pd.Series, name: str) -> pd.Series:
        if values.isna().any():
            raise table.cell_error(values.isna(), name, "but a value is needed in every row.")
        return values

    features = []
    for name in names:
        if name == target or fold(name) in ("", "id", "title"):
            continue
        if holds_numbers(table.cells[name]):
            features.append(filled(as_numbers(table, name), name).astype(float).rename(name))
        elif (values := filled(as_labels(table.cells[name]), name)).is_unique:
            warn(f"{path.name}: {name!r} is left out, since it is text that differs in every row.")
        else:
            limits.check_size(f"categories in {name!r}", values.nunique(), limits.FACETS)
            features.append(pd.get_dummies(values, prefix=name, prefix_sep="=", dtype=float))
    if not features:
        raise ValueError(f"{path.name} has no column of features beside {target!r}.")
    labels = filled(as_labels(table.cells[target]), target).rename(target)
    if labels.str.fullmatch(r"0|[-+]?[1-9]\d{0,17}").all():
        labels = labels.astype(int)
    return pd.concat(features, axis=1), labels
