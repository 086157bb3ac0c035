"""What a study's facets miss: the best facet to add, and the pairs that they misplace most."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from simadapt.analysis.embedding import FacetFeatures
from simadapt.analysis.similarity import Similarity
from simadapt.learners.base import to_valid
from simadapt.learners.coordinates import fit_coordinates
from simadapt.likelihoods import leads_of
from simadapt.report.combination import Combination, PairDistances, fit_combination
from simadapt.report.diagnostics import position_terms
from simadapt.report.scores import COMBINED, EMBEDDING, EXTENDED, MINKOWSKI, Columns, guessed
from simadapt.studies.study import Study
from simadapt.studies.trials import Trials

SHOWN_PAIRS, RANKED_PAIRS = 5, 100_000
WIDE_FACET = 3  # with more columns it is a vector, and one of them alone means little


class Sample(NamedTuple):
    """Trials, with the facets' distances for their pairs."""

    trials: Trials
    pairs: PairDistances

    def leads(self, model: Combination) -> np.ndarray:
        """With the model's liking for positions, if it was learned for as many as these have."""
        leads, terms = model.leads(*self), position_terms(self.trials)
        return (
            leads + leads_of(terms, model.terms) if terms.shape[-1] == len(model.terms) else leads
        )


def one_more_facet(
    train: Sample, v: np.ndarray, base: Combination, items: int, rng: np.random.Generator
) -> tuple[np.ndarray, Combination]:
    """The one number for each item whose differences add most to the facets, and their refit.

    Facets that correlate with the missing one stand in for it at first, and so hide part of it.
    The second round starts from weights that no longer have to. The refit takes the first
    direction at its shrunken size: given a coefficient, it would overfit the answers it came from.
    """

    def direction(model: Combination) -> np.ndarray:
        started = train.trials.changed(X=None, head_start=train.leads(model))
        return fit_coordinates(started, items, rng, 1).coordinates

    started = train.trials.changed(head_start=train.trials.gaps(direction(base)))
    refit = fit_combination(started, train.pairs, v, position_terms(started), base)
    return direction(refit), refit


def score_richer_models(
    study: Study,
    train: Sample,
    test: Sample,
    answers: Trials,
    v: np.ndarray,
    start: Combination | None,
    seed: int,
) -> tuple[Columns, np.ndarray]:
    """Hits on the test's `answers`, and the log loss that one more facet saves on its trials."""
    rng, items, bare = np.random.default_rng(seed), len(study.items), train.trials.changed(X=None)
    columns = {EMBEDDING: guessed(answers.gaps(fit_coordinates(bare, items, rng).coordinates))}
    if not study.facets:
        return columns, np.zeros(len(test.trials))
    features = FacetFeatures(Similarity(study.facets, to_valid(v)), study.items, rng)
    combined = fit_coordinates(bare, items, rng, features=features.values).coordinates
    base = fit_combination(*train, v, position_terms(bare), start)
    z, refit = one_more_facet(train, v, base, items, rng)
    columns |= {
        COMBINED: guessed(answers.gaps(combined)),
        MINKOWSKI: guessed(base.leads(answers, test.pairs)),
        EXTENDED: guessed(refit.leads(answers, test.pairs) + answers.gaps(z)),
    }
    losses = test.trials.likelihood().losses
    return columns, losses(test.leads(base)) - losses(test.leads(refit) + test.trials.gaps(z))


def resemblances(study: Study, direction: pd.Series) -> pd.Series:
    """The rank correlation of the direction with each column of numbers, the strongest first."""
    hidden = {c for facet in study.facets if len(facet.columns) > WIDE_FACET for c in facet.columns}
    columns = study.items.loc[direction.index].select_dtypes(["number", "bool"]).astype(float)
    columns = columns.loc[:, (columns.nunique() > 1) & ~columns.columns.isin(hidden)]
    correlations = columns.rank().corrwith(direction.rank()).rename("correlation")
    return correlations.dropna().sort_values(key=np.abs, ascending=False).rename_axis("column")


def offered_pairs(triples: Trials, rng: np.random.Generator) -> pd.DataFrame:
    """Pairs that were on offer (a sample, if there are many): their positions and their votes."""
    columns = [list(pair) for pair in triples.kind.pairs]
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
