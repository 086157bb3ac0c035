"""A study's items, judgments and media, checked against each other."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simadapt.reading.items import identified, items_named_in, items_table
from simadapt.reading.judgments import Judgments, judgments_table, read_judgments
from simadapt.reading.layouts import LAYOUTS, Layout, item_columns
from simadapt.reading.media import file_names, read_media
from simadapt.reading.tables import Table, as_table


class Parts(NamedTuple):
    items: Table  # indexed by id
    judgments: Judgments
    mentioned: np.ndarray  # which items are in a judgment
    media: pd.DataFrame


def read_study(
    items: Any, judgments: Any, layout: Mapping[str, Any] | None, folder: Path | None
) -> Parts:
    """The arguments are those of `Study`. `judgments` may be a list of tables too."""
    if judgments is None:
        judgments = pd.DataFrame(columns=LAYOUTS["odd"])
    tables = _tables(judgments, layout)
    if items is None:
        tables = tables or [judgments_table(judgments, _positions_in(judgments))]
        table = items_named_in(tables, folder)
    else:
        table = identified(items_table(items), tables)
    ids = table.cells.index
    read = read_judgments(tables or judgments_table(judgments, ids), ids, file_names(table))
    shown = read.frame[item_columns(read.frame)]
    mentioned = np.any([ids.isin(column.unique()) for _, column in shown.items()], axis=0)
    if (
        items is None and table.source != "the folder"
    ):
        table, mentioned = table.take(mentioned), mentioned[mentioned]
    media, doubts = read_media(table, folder)
    return Parts(replace(table, notes=(*table.notes, *doubts)), read, mentioned, media)


def _tables(judgments: Any, layout: Mapping[str, Any] | None) -> list[Table]:
    """The judgments as tables, or none if they are an array of positions."""
    if isinstance(judgments, list) and judgments and isinstance(judgments[0], Table):
        return judgments
    if not isinstance(judgments, pd.DataFrame | Table):
        if layout is None:
            return []
        judgments = pd.DataFrame(judgments)
    if layout is None:
        return [as_table(judgments, "judgments")]
    names = Layout.of(layout).columns
    if names and isinstance(judgments, pd.DataFrame):
        if len(names) != judgments.shape[1]:
            raise ValueError(f"layout names {len(names)} columns, of {judgments.shape[1]}.")
        judgments = judgments.set_axis(names, axis=1)
    return [replace(as_table(judgments, "judgments"), layout=layout)]


def _positions_in(judgments: Any) -> pd.Index:
    array = np.asarray(judgments)
    return pd.RangeIndex(array.max(initial=0) + 1 if array.dtype.kind in "iu" else 0)
