"""A study's weights with their 95% intervals: over triplets, over subjects and over items."""

import numpy as np
import pandas as pd

from simadapt.learners.base import Learner
from simadapt.learners.logistic import Logistic
from simadapt.learners.uncertainty import Uncertainty
from simadapt.studies._trials import Trials
from simadapt.studies.study import Study

TRIPLETS, SUBJECTS, ITEMS = "triplets", "subjects", "items"
MEASURED_PAIRS = 100_000
FEWEST_TRIPLETS = 10  # for any interval


def weight_table(study: Study) -> pd.DataFrame:
    """`analyse(study).weights` without the rest of the report: quick enough for simulations."""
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
    uncertainty = Uncertainty(given.X, given.votes, given.unit, logistic.coef_, given.likelihood())
    ends = {TRIPLETS: uncertainty.over_triplets()}
    if count_subjects(given) > 1:
        ends[SUBJECTS] = uncertainty.over_subjects(pd.factorize(given.subject)[0])
    if positions is not None:
        ends[ITEMS] = uncertainty.over_items(positions, _remoteness(study))
    return _table(study, logistic.weights_, ends)


def bootstrap_intervals(study: Study, model: Learner, resamples: int, seed: int) -> pd.DataFrame:
    """For any other learner, whose weights estimate nothing but themselves."""
    table = _table(study, model.weights_, {TRIPLETS: model.weight_intervals(resamples, 0.95, seed)})
    # A weight that never leaves 0 has no interval to speak of, and not one without width.
    return table[table.iloc[:, 0] < table.iloc[:, 1]].reindex(table.index)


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


def _table(study: Study, weights: np.ndarray, ends: dict[str, np.ndarray]) -> pd.DataFrame:
    """Each interval is stretched, where it must be, to hold the learner's own weight."""
    columns = {}
    for over, interval in ends.items():
        columns[f"{over} low"] = np.minimum(interval[:, 0], weights)
        columns[f"{over} high"] = np.maximum(interval[:, 1], weights)
    return pd.DataFrame(columns, pd.Index(study.facet_names, name="facet"))
