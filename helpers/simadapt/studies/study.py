"""Items, judgments about them, and the facets that might explain those judgments."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simadapt.checks import Doubt, warn
from simadapt.reading import settings
from simadapt.reading.folder import Declared, names_for
from simadapt.reading.items import (
    NAMED,
    IdFinder,
    identified,
    items_table,
    items_with_no_table,
    without_codes,
)
from simadapt.reading.judgments import read_judgments
from simadapt.reading.layouts import (
    ITEMS,
    TRIPLE,
    Layout,
    item_columns,
    lay_out,
    names_in,
    with_header,
)
from simadapt.reading.media import file_names, read_media
from simadapt.reading.settings import Dialect
from simadapt.reading.tables import Table, as_table
from simadapt.studies.constraints import cancel_opposites, constraint_edges, from_judgments
from simadapt.studies.facets import Facet, facet_distances, normalise
from simadapt.studies.items import read_items
from simadapt.studies.kinds import CLOSER, GROUP_SIZE, SEPARATE_RATING, read_trials
from simadapt.studies.trials import Trials, random_places


class Study:
    """Everything that a learner's input is made from (notebook 17, docs/own-data.md).

    Parameters
    ----------
    items : DataFrame, array or None
        One row per item. The ids are in the column `id`, else in the index. If the index is just
        row numbers and the judgments name values of the first column, they are in that column.
        With None there are no facets, and the items are the pictures and sounds in `folder`, or
        else those that the judgments name.
    judgments : DataFrame, integer array or None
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
    missing, real : list, or dict of lists by column, optional
        Codes for "unknown" among the features and ratings, and values that only look like such
        codes. They are the keys of the same names in facets.toml.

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
    left_out : dict
        The subjects whose answers are not used, each with the reason.
    skips_invalid : bool
        Whether `invalid = "skip"` was given. An item whose file is broken is then left out.
    absent_files : dict
        By id, the files that the items name but that are not there.
    unreadable : dict
        By id, why an item's file gave no features, so that the item was left out.
    unjoined_answers : list of str
        Files in answers/ that were not read, for want of answers/about.txt.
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
        missing: Any = None,
        real: Any = None,
    ) -> None:
        home = None if folder is None else Path(folder).expanduser()
        dialect = Dialect.of({"missing": missing, "real": real})
        tables = _tables(judgments, layout, dialect)
        if items is None:
            tables = tables or [_by_position(judgments, None)]
            names = names_in(map(lay_out, tables))
            table = items_with_no_table(names, home, from_files=tables[0].from_file)
        else:
            table = identified(items_table(items), lambda: names_for(tables))
            table = without_codes(table, dialect) if any(dialect) else table
            tables = tables or [_by_position(judgments, table.cells.index)]
        files = file_names(table, home)
        read = read_judgments(tables, IdFinder(table.cells.index, files, table.source))
        self.judgments, self.source_rows, judgment_notes, self.left_out = read
        if table.source == NAMED:  # a name that is only in skipped rows is no item
            shown = self.judgments[item_columns(self.judgments)]
            judged = table.cells.index.isin(pd.concat([shown[name] for name in shown]).unique())
            table, files = table.take(judged), files[judged]
        self.media, doubts = read_media(table, home, files)
        self.absent_files = {
            item: file
            for kind, named in files.items()
            for item, file in named[self.media[kind].isna() & (named != "")].items()
        }
        self.items, chosen, self.reading, notes = read_items(table.noting(*doubts), facets)
        size = len(self.judgments) * len(chosen)
        settings.check_size("judgments x facets", size, settings.JUDGMENTS_TIMES_FACETS)
        self.facets = tuple(normalise(facet, self.items) for facet in chosen)
        self.name, self.skips_invalid = name, tables[0].layout.get("invalid") == "skip"
        self.unjoined_answers, self.unreadable = list[str](), dict[Any, str]()
        self.notes = [str(note) for note in notes + judgment_notes]
        self.doubts = [str(note) for note in notes + judgment_notes if isinstance(note, Doubt)]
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
        """Each facet's normalised distance between pairs of items.

        Parameters
        ----------
        left, right : sequence of ids
            One of each for every pair.

        Returns
        -------
        array of shape (pairs, facets)
        """
        return facet_distances(self.facets, self.items, self._find(left), self._find(right))

    def constraints(self) -> pd.DataFrame:
        """The constraints that remain when opposite votes have cancelled.

        Returns
        -------
        DataFrame
            A row for each: the ids `anchor`, `closer` and `farther`, its net votes as `weight`, and
            `triplet`, a number that it shares with all that must stay in its fold.
        """
        return cancel_opposites(from_judgments(self.judgments))

    def differences(self, constraints: pd.DataFrame) -> np.ndarray:
        """A learner's X: for each constraint, δ(anchor, farther) - δ(anchor, closer).

        Parameters
        ----------
        constraints : DataFrame
            With ids in the columns `anchor`, `closer` and `farther`.

        Returns
        -------
        array of shape (constraints, facets)
            Weights w satisfy a constraint if its row times w is positive.
        """
        shown = np.column_stack([self._find(constraints[name]) for name in TRIPLE])
        own = np.arange(len(constraints))
        if not len(own):
            return np.empty((0, len(self.facets)))
        return Trials(CLOSER, shown, own, own, own, own).measured(self.facets, self.items).X[:, 0]

    def trials(self) -> Trials:
        """Every trial as it was given, of any kind. `trials().fit(learner)` learns from them."""
        return read_trials(self.judgments, self.items.index).measured(self.facets, self.items)

    def _find(self, ids: ArrayLike) -> np.ndarray:
        wanted = pd.Index(ids)
        positions = self.items.index.get_indexer(wanted)
        if (positions < 0).any():
            raise ValueError(f"No item has the id {wanted[positions < 0].tolist()[0]!r}.")
        return positions


def _tables(judgments: Any, layout: Mapping[str, Any] | None, dialect: Dialect) -> list[Table]:
    """The judgments as tables, or none if they are an array of positions."""
    if isinstance(judgments, list) and judgments and isinstance(judgments[0], Table):
        return judgments
    if judgments is None:
        judgments = pd.DataFrame(columns=[*ITEMS, "odd"])
    if not isinstance(judgments, pd.DataFrame | Table):
        if layout is None:
            return []
        judgments = pd.DataFrame(judgments)
    table = as_table(judgments, "judgments", dialect)
    if layout is None:
        return [table]
    names = Layout.of(layout).columns
    return [replace(with_header(table, names) if names else table, layout=layout)]


def _by_position(judgments: Any, ids: pd.Index | None) -> Table:
    """An array of (anchor, closer, farther) as a table. It holds positions in `ids`."""
    triples = np.asarray(judgments)
    if triples.ndim != 2 or triples.shape[1] != 3 or triples.dtype.kind not in "iu":
        raise ValueError(
            "judgments must be a data frame, or an integer array with the columns anchor, closer "
            f"and farther; got shape {triples.shape} and type {triples.dtype}."
        )
    ids = pd.RangeIndex(triples.max(initial=0) + 1) if ids is None else ids
    if (outside := np.argwhere((triples < 0) | (triples >= len(ids)))).size:
        row, k = outside[0]
        problem = f"is {triples[row, k]}, but positions of items run from 0 to {len(ids) - 1}."
        raise ValueError(f"judgments, row {row}: {TRIPLE[k]} {problem}")
    named = pd.DataFrame({name: ids[triples[:, k]] for k, name in enumerate(TRIPLE)})
    return as_table(named, "judgments")


def training_data(learner: Any, study: Study, given: Trials | None = None) -> Trials:
    """What to fit `learner` on: the study's trials, or those of them that are `given`.

    A learner that models answers gets every trial. Any other gets the constraints that remain when
    opposite votes have cancelled. Of some `given` trials, none may remain.
    """
    trials = study.trials() if given is None else given
    if learner.models_answers:
        return trials
    if trials.kind is SEPARATE_RATING:  # no anchor, and no opposite votes
        compared = trials.comparisons(random_places(trials.unit, 0) // GROUP_SIZE)
        return compared.changed(X=compared.X[:, 0])
    left = cancel_opposites(constraint_edges(trials.changed(X=None).triplets(), study.items.index))
    if given is None and left.empty:
        raise ValueError("No constraint is left once opposite votes have cancelled.")
    own, X = np.arange(len(left)), study.differences(left)
    return Trials(CLOSER, None, left.weight.to_numpy(), left.triplet.to_numpy(), own, own, X=X)
