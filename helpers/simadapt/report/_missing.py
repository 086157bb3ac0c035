"""What a study's facets miss: the best facet to add, and the pairs that they misplace most."""

from dataclasses import replace

import numpy as np
import pandas as pd

from simadapt.learners.coordinates import fit_coordinates
from simadapt.learners.logistic import Logistic
from simadapt.studies.answers import Triples
from simadapt.studies.study import Study

SHOWN_PAIRS, RANKED_PAIRS = 5, 100_000
WIDE_FACET = 3  # with more columns it is a vector, and one of them alone means little


def extra_facet(
    X: np.ndarray, triples: Triples, v: np.ndarray, items: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The one number for each item whose differences add most to the facets, and v beside it.

    Facets that correlate with the missing one stand in for it at first, and so hide part of it.
    The second round starts from coefficients that no longer have to.
    """
    first = fit_coordinates(replace(triples, head_start=X @ v), items, rng, 1).coordinates
    extended = np.dstack([X, triples.gaps(first)])
    v = Logistic().fit(extended, sample_weight=triples.votes).coef_[:-1]
    return fit_coordinates(replace(triples, head_start=X @ v), items, rng, 1).coordinates, v


def resemblances(study: Study, direction: pd.Series) -> pd.Series:
    """The rank correlation of the direction with each column of numbers, the strongest first."""
    hidden = {c for facet in study.facets if len(facet.columns) > WIDE_FACET for c in facet.columns}
    columns = study.items.loc[direction.index].select_dtypes(["number", "bool"]).astype(float)
    columns = columns.loc[:, (columns.nunique() > 1) & ~columns.columns.isin(hidden)]
    correlations = columns.rank().corrwith(direction.rank()).rename("correlation")
    return correlations.dropna().sort_values(key=np.abs, ascending=False).rename_axis("column")


def offered_pairs(triples: Triples, rng: np.random.Generator) -> pd.DataFrame:
    """Pairs that were on offer (a sample, if there are many): their positions and their votes."""
    columns = [[0, 1], [0, 2], [1, 2]][: triples.head_start.shape[1] + 1]
    pairs = np.sort(np.vstack([triples.positions[:, pair] for pair in columns]), axis=1)
    table = pd.DataFrame(pairs, columns=["first", "second"])
    table["offered"] = np.tile(triples.votes, len(columns))
    table["chosen"] = np.where(table.index < len(triples), table.offered, 0)
    table = table.groupby(["first", "second"], as_index=False).sum()
    return table.sample(RANKED_PAIRS, random_state=rng) if len(table) > RANKED_PAIRS else table


def misplaced_pairs(
    pairs: pd.DataFrame, by_facets: np.ndarray, by_votes: np.ndarray, chance: float
) -> pd.DataFrame:
    """The pairs whose percentile of distance differs most between the two, in each direction.

    A pair's own votes must lie on the same side of `chance`, a guess's share of them.
    An item is listed once in each direction: otherwise one stray item would fill the list.
    """
    ranked = pairs.assign(by_facets=by_facets, by_votes=by_votes)
    ranked[["by_facets", "by_votes"]] = 100 * ranked[["by_facets", "by_votes"]].rank(pct=True)
    excess, rows = ranked.by_facets - ranked.by_votes, []
    excess = excess[excess * (ranked.chosen - chance * ranked.offered) > 0]
    for verdict, gaps in (("more alike", excess), ("less alike", -excess)):
        listed: set[object] = set()
        for pair in ranked.loc[gaps[gaps > 0].sort_values(ascending=False).index].itertuples():
            if len(listed) == 2 * SHOWN_PAIRS:
                break
            if listed.isdisjoint({pair.first, pair.second}):
                listed |= {pair.first, pair.second}
                percentiles = pair.by_facets, pair.by_votes
                rows.append(
                    [verdict, pair.first, pair.second, *percentiles, pair.chosen, pair.offered]
                )
    names = ["people find them", "first", "second", "by facets", "by votes", "chosen", "offered"]
    return pd.DataFrame(rows, columns=names)
