"""Items, judgments about them, and the facets that might explain those judgments."""

from collections.abc import Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simadapt.reading import settings as limits
from simadapt.reading.facet_file import Declared
from simadapt.reading.layouts import item_columns
from simadapt.reading.media import file_names
from simadapt.reading.notes import Doubt, warn
from simadapt.reading.study import read_study
from simadapt.reading.tables import Table
from simadapt.studies.answers import Choices
from simadapt.studies.constraints import TRIPLE, cancel_opposites, from_judgments
from simadapt.studies.facets import Facet, facet_distances, normalise
from simadapt.studies.items import read_items
from simadapt.studies.kinds import CLOSER, ODD_ONE_OUT, kind_of, read_trials
from simadapt.studies.trials import Trials


class Study:
    """Everything that a learner's input is made from (notebook 17, docs/own-data.md).

    Parameters
    ----------
    items : DataFrame, array or None
        One row per item. The ids are in the column `id`, else in the index. If the index is just
        row numbers and the judgments name values of the first column, they are in that column.
        With None, the items are those that the judgments name, and there are no facets.
    judgments : DataFrame or integer array
        A table in any layout of judgments.csv, or rows of (anchor, closer, farther) that give
        positions in `items`, as in cblearn and metric-learn.
    facets : sequence of Facet or str, optional
        A column's name stands for its default facet: numbers by absolute difference, anything
        else by exact match. By default, every column.
    name : str
        What figures and tables call it.
    layout : mapping, optional
        What the columns of `judgments` hold: the keys of `[judgments]` in facets.toml.
    folder : str or Path, optional
        Where the files are that the items' columns `picture` and `sound` name. They must be
        inside it. By default, paths may lead anywhere, and start from the working directory.

    Attributes
    ----------
    items : DataFrame
        One row per item, indexed by id.
    judgments : DataFrame
        item1..3 and votes1..3; or, with a weight: anchor, closer and farther; anchor, option1..n
        and choice1..k; or item1, item2 and dissimilarity. Perhaps subject, group, trial or fold.
        Where the order on the screen is known, item1..3 keep it, and a comparison has `position`:
        0 if the closer item was the first option, else 1.
    facets : tuple of Facet
        Each normalised to a mean distance of 1 on these items. Empty if the items have no features.
    media : DataFrame
        Each id's `picture` and `sound` as absolute paths, None where it has none. Empty if there
        are no such columns.
    reading : DataFrame
        How each column was read, and how many of its cells are empty.
    notes : list of str
        What else was decided or noticed while reading, the doubts included.
    doubts : list of str
        Signs that the data was not read as it was meant. Each is also a `StudyWarning`.
    source_rows : Index
        Each judgment's row in the file or table that it came from; "FILE:ROW" among several files.

    Examples
    --------
    >>> items = pd.DataFrame({"id": ["a", "b", "c"], "size": [1, 2, 8], "ripe": ["y", "y", "n"]})
    >>> judgments = pd.DataFrame({"item1": ["a"], "item2": ["b"], "item3": ["c"], "odd": ["c"]})
    >>> study = Study(items, judgments)
    >>> study.facet_names
    ['size', 'ripe']
    >>> study.constraints()
      anchor closer farther  weight  triplet
    0      a      b       c       1        0
    1      b      a       c       1        0
    >>> study.differences(study.constraints()).round(2)
    array([[1.93, 2.25],
           [1.61, 2.25]])
    """

    def __init__(
        self,
        items: pd.DataFrame | np.ndarray | Table | None,
        judgments: pd.DataFrame | ArrayLike | Table | list[Table] | None,
        facets: Sequence[Facet | Declared | str] | None = None,
        *,
        name: str = "your study",
        layout: Mapping[str, Any] | None = None,
        folder: str | Path | None = None,
    ) -> None:
        home = None if folder is None else Path(folder).expanduser()
        table, read, mentioned, self.media = read_study(items, judgments, layout, home)
        self.items, chosen, self.reading, item_notes = read_items(table, facets, mentioned)
        self.judgments, self.source_rows, notes = read
        size = len(self.judgments) * len(chosen)
        limits.check_size("judgments x facets", size, limits.JUDGMENTS_TIMES_FACETS)
        self.facets = tuple(normalise(facet, self.items) for facet in chosen)
        self.notes = [str(note) for note in item_notes + notes]
        self.doubts = [str(note) for note in item_notes + notes if isinstance(note, Doubt)]
        self.name = name
        tables = judgments if isinstance(judgments, list) else [judgments]
        layouts = [layout or {}, *(one.layout for one in tables if isinstance(one, Table))]
        self.skips_invalid = any(one.get("invalid") == "skip" for one in layouts)
        named = file_names(table)
        self.absent_files = {
            item: name
            for kind in named
            for item, name in named[kind][self.media[kind].isna() & (named[kind] != "")].items()
        }
        for doubt in self.doubts:
            warn(doubt)

    def __repr__(self) -> str:
        return (
            f"<Study {self.name!r}: {len(self.items):,} items, {len(self.facets)} facets, "
            f"{len(self.judgments):,} rows of judgments>"
        )

    @property
    def facet_names(self) -> list[str]:
        return [facet.name for facet in self.facets]

    def require_facets(self) -> None:
        """Refuse a study whose items have no features, and say what is missing."""
        if self.facets:
            return
        aside = self.reading[["columns", "read as"]].to_numpy()
        reasons = "".join(f" {name!r} is {why}." for name, why in aside)
        raise ValueError(
            f"{self.name} has no facets to weigh: its items have no column that can serve as a "
            f"facet.{reasons} Add features to items.csv, or learn from the judgments alone with "
            "simadapt.Embedding().fit(study)."
        )

    def without(self, ids: ArrayLike) -> "Study":
        """A copy without these items, and without the judgments that showed any of them."""
        study, gone = copy(self), pd.Index(ids)
        kept = ~self.judgments[item_columns(self.judgments)].isin(gone.tolist()).any(axis=1)
        study.judgments, study.source_rows = self.judgments[kept], self.source_rows[kept.to_numpy()]
        study.items, study.media = self.items.drop(gone), self.media.drop(gone, errors="ignore")
        study.facets = tuple(normalise(facet, study.items) for facet in self.facets)
        return study

    def distances(self, left: ArrayLike, right: ArrayLike) -> np.ndarray:
        """A pairs x facets array of normalised distances between items, given by id."""
        return facet_distances(self.facets, self.items, self._find(left), self._find(right))

    def constraints(self) -> pd.DataFrame:
        """The constraints that remain when opposite votes have cancelled."""
        return cancel_opposites(from_judgments(self.judgments))

    def differences(self, constraints: pd.DataFrame) -> np.ndarray:
        """A learner's X: for each constraint, δ(anchor, farther) - δ(anchor, closer)."""
        shown, own = (
            np.column_stack([self._find(constraints[n]) for n in TRIPLE]),
            np.arange(len(constraints)),
        )
        if not len(own):
            return np.empty((0, len(self.facets)))
        return Trials(CLOSER, shown, own, own, own, own).measured(self.facets, self.items).X[:, 0]

    def trials(self) -> Trials:
        """Every trial as it was given, of any kind. `trials().fit(learner)` learns from them."""
        return read_trials(self.judgments, self.items.index).measured(self.facets, self.items)

    def answers(self) -> Trials:
        """The trials as answers about three items: a ranking or some ratings give several."""
        trials = self.trials()
        return trials.kind.answers(trials)

    def choices(self) -> Choices:
        """The odd-one-out answers, for the logistic learner's three-way softmax."""
        if kind_of(self.judgments) is not ODD_ONE_OUT:
            raise ValueError("These judgments compare two distances; they name no odd one out.")
        given = self.trials()
        return Choices(given.X, given.votes, given.unit, given.row)

    def _find(self, ids: ArrayLike) -> np.ndarray:
        wanted = pd.Index(ids)
        positions = self.items.index.get_indexer(wanted)
        if (positions < 0).any():
            raise ValueError(f"No item has the id {wanted[positions < 0].tolist()[0]!r}.")
        return positions
