"""The quantities that the paper's claims are about: one setting at a time, one number per seed."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from simadapt.experiments.comparison.settings import DEFAULTS
from simadapt.experiments.comparison.verdicts import Evidence, Tables

Steps = int | str | Iterable[int | str]
KEYS = ["setting", "value", "learner", "constraint_set"]
Grouped = dict[Any, pd.DataFrame]  # the rows of the trials, by their KEYS
FOR_EVERY_QP = ("ε", "DAQP")  # settings that no QP learner is indifferent to


class Runs:
    """The trials under one setting. A learner that it does not affect has its default trials.

    A learner has no result if its solver missed the optimum in most of the runs that are asked
    for, or if an error stopped any run: those that did end may be the easy ones.
    """

    def __init__(self, table: Grouped, setting: str, value: str) -> None:
        self._table, self._setting, self._value = table, setting, value
        self.was_used = False

    def mean(self, learner: str, kind: str, steps: Steps = "final") -> pd.Series:
        """Violations (or another column), averaged over the permutations and then the steps."""
        return self._by_seed(learner, kind, steps).mean().mean(axis=1, skipna=False)

    def gain(self, learner: str, kind: str, steps: Steps = "final") -> pd.Series:
        """How many violations fewer than with uniform weights."""
        return self.mean(learner, kind, 0) - self.mean(learner, kind, steps)

    def scatter(self, learner: str, kind: str, steps: Steps) -> pd.Series:
        """The standard deviation between permutations, pooled over the steps."""
        return self._by_seed(learner, kind, steps).var().mean(axis=1, skipna=False) ** 0.5

    def _by_seed(self, learner: str, kind: str, steps: Steps) -> pd.api.typing.DataFrameGroupBy:
        own = self._table.get((self._setting, self._value, learner, kind))
        self.was_used |= own is not None
        untried = own is None and learner.startswith("qp") and self._setting in FOR_EVERY_QP
        rows = self._table[DEFAULTS, "", learner, kind] if own is None else own
        columns = [str(step) for step in ([steps] if isinstance(steps, int | str) else steps)]
        values = rows[columns].astype(float)
        failed = rows.failures[values.notna().all(axis=1)] > 0
        unusable = untried or rows.stopped.any() or failed.mean() > 0.5
        return (values * np.nan if unusable else values).groupby(rows.seed)


Measure = Callable[[Runs], pd.Series]


def under_each_setting(
    trials: pd.DataFrame, measure: Measure, with_diagnostic: bool = True
) -> dict[tuple[str, str], pd.Series]:
    """A measure's value per filter seed, for each (setting, value) that bears on it.

    Without `with_diagnostic`, the trials of the solver DAQP are left out.
    """
    trials = trials.fillna({"value": ""}).astype({"value": str})
    table: Grouped = dict(iter(trials.groupby(KEYS, sort=False)))
    found = {}
    for setting, value in dict.fromkeys(key[:2] for key in table):
        if setting == "DAQP" and not with_diagnostic:
            continue
        runs = Runs(table, setting, value)
        values = measure(runs).replace([np.inf, -np.inf], np.nan).dropna()
        if runs.was_used and len(values):
            found[setting, value] = values
    return found


def solver_log(trials: pd.DataFrame) -> pd.DataFrame:
    """Per trial and set: the passes, those that stopped or had a failure, and the solves."""
    whole = trials[trials.final.notna() | (trials.stopped > 0)].fillna({"value": ""})
    log = whole.groupby(KEYS, sort=False).agg(
        passes=("stopped", "size"),
        stopped=("stopped", "sum"),
        with_failures=("failures", np.count_nonzero),
        solves=("solves", "sum"),
        failures=("failures", "sum"),
        final=("final", "mean"),
        negative=("negative", "mean"),
        parked=("parked", "mean"),
    )
    return log.round(2).reset_index()


def tried(measure: Measure, daqp: bool = True) -> Callable[[Tables], Evidence]:
    """A measure of the trials. Without `daqp`, that solver's trials are left out."""
    return lambda tables: under_each_setting(tables["trials"], measure, daqp)


def final(learner: str, kind: str, column: str = "final") -> Measure:
    return lambda runs: runs.mean(learner, kind, column)


def minus(first: str, second: str, kind: str, steps: Steps = "final") -> Measure:
    return lambda runs: runs.mean(first, kind, steps) - runs.mean(second, kind, steps)


def minus_best(first: str, rivals: Sequence[str], kind: str, steps: Steps = "final") -> Measure:
    """Against the other learner with the best mean. Each seed's best would be partly luck."""

    def measure(runs: Runs) -> pd.Series:
        others = [runs.mean(rival, kind, steps) for rival in rivals if rival != first]
        best = np.argmin([other.mean() for other in others])  # one with no result spoils it
        return runs.mean(first, kind, steps) - others[best]

    return measure


def apart(learners: Sequence[str], kind: str, steps: Sequence[int | str]) -> Measure:
    """The distance from the lowest of these mean curves to the highest, averaged over the steps."""

    def measure(runs: Runs) -> pd.Series:
        gaps = []
        for step in steps:
            means = pd.concat([runs.mean(name, kind, step) for name in learners], axis=1)
            gaps.append(means.max(axis=1, skipna=False) - means.min(axis=1))
        return pd.concat(gaps, axis=1).mean(axis=1, skipna=False)

    return measure


def more_scatter(first: str, second: str, kind: str, steps: Steps) -> Measure:
    return lambda runs: runs.scatter(first, kind, steps) - runs.scatter(second, kind, steps)


def count(tables: Tables, quantity: str) -> int:
    return int(tables["counts"].set_index("quantity")["count"][quantity])


def counted(quantity: str) -> Callable[[Tables], Evidence]:
    return lambda tables: {(DEFAULTS, ""): pd.Series([count(tables, quantity)])}


def sizes(default: str, other: tuple[str, str, str] | None = None) -> Callable[[Tables], Evidence]:
    """An expression in the columns of set_sizes; `other` is a setting, its value and another."""
    wanted = {(DEFAULTS, ""): default} | ({other[:2]: other[2]} if other else {})
    return lambda tables: {key: tables["set_sizes"].eval(text) for key, text in wanted.items()}
