"""A study's weights with their 95% intervals: over triplets, over subjects and over items."""

import numpy as np
import pandas as pd

from simadapt.learners.logistic import Logistic
from simadapt.learners.uncertainty import Uncertainty
from simadapt.studies.study import Study
from simadapt.studies.trials import Trials

TRIPLETS, SUBJECTS, ITEMS = "triplets", "subjects", "items"
MEASURED_PAIRS = 100_000
FEWEST_TRIPLETS = 10  # for any interval


def weight_table(study: Study) -> pd.DataFrame:
    """`analyse(study).weights` without the rest of the report: quick enough for simulations.

    Returns
    -------
    DataFrame
        facet, weight, low and high, the largest weight first. With two or more subjects, the 95%
        intervals speak for the population that they came from.
    """
    given = study.trials()
    logistic = given.fit(Logistic())
    return with_intervals(
        study, logistic.weights_, logistic_intervals(study, given, logistic), SUBJECTS
    )


def logistic_intervals(
    study: Study, given: Trials, logistic: Logistic, positions: np.ndarray | None = None
) -> pd.DataFrame:
    """A row for each facet, and the columns "triplets low", "triplets high" and so on.

    The intervals over items need the `positions` of each answer's items.
    """
    if len(pd.unique(given.unit)) < FEWEST_TRIPLETS or len(study.facets) == 1:  # one weight is 1
        return pd.DataFrame()
    uncertainty = Uncertainty(given.X, given.likelihood(), given.unit, logistic.coef_)
    ends = {TRIPLETS: uncertainty.over_units()}
    if count_subjects(given) > 1:
        ends[SUBJECTS] = uncertainty.over_subjects(pd.factorize(given.subject)[0])
    if positions is not None:
        ends[ITEMS] = uncertainty.over_items(positions, _remoteness(study))
    columns = [f"{over} {end}" for over in ends for end in ("low", "high")]
    facets = pd.Index(study.facet_names, name="facet")
    return pd.DataFrame(np.hstack(list(ends.values())), facets, columns)


def with_intervals(
    study: Study, weights: np.ndarray, intervals: pd.DataFrame, over: str
) -> pd.DataFrame:
    """facet, weight, low and high, the largest first. `over` falls back on triplets."""
    table = pd.DataFrame({"facet": study.facet_names, "weight": weights})
    over = over if f"{over} low" in intervals else TRIPLETS
    for end in ("low", "high"):
        table[end] = np.nan if intervals.empty else intervals[f"{over} {end}"].to_numpy()
    return table.sort_values("weight", ascending=False, kind="stable", ignore_index=True)


def count_subjects(given: Trials) -> int:
    return 0 if given.subject is None else len(pd.unique(given.subject))


def _remoteness(study: Study) -> np.ndarray:
    """items x facets: each item's mean distance from all items, or from a sample of them."""
    count = len(study.items)
    order = np.random.default_rng(0).permutation(count)
    shifts = np.arange(1, 1 + min(count, max(2, MEASURED_PAIRS // count)))
    partners = order[(order.argsort()[:, None] + shifts) % count]
    pairs = np.arange(count).repeat(len(shifts)), partners.ravel()
    distances = (facet.between(study.items, *pairs) for facet in study.facets)
    return np.column_stack([values.reshape(count, -1).mean(axis=1) for values in distances])
