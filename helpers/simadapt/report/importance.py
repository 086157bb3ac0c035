"""How much each facet predicts alone and left out, and which facets cannot be told apart."""

import numpy as np
import pandas as pd

from simadapt.learners.logistic import Logistic
from simadapt.learners.penalised import bounded_newton_step
from simadapt.report.scores import FACETS, Columns, Scores, guessed, guessed_by

TWINS = 0.85  # the correlation of two facets' leads at which their weights trade off freely


def score_facets(logistic: Logistic, X: np.ndarray, facets: np.ndarray) -> Columns:
    """Hits on X of each of these facets alone, and of all the others without it."""
    columns = {}
    for f in facets:
        columns[f"alone {f}"] = guessed(X[..., f])
        columns[f"without {f}"] = guessed_by(X, without(logistic, f))
    return columns


def without(logistic: Logistic, facet: int) -> np.ndarray:
    """The coefficients with one held at 0: a Newton step from the full fit, in place of a refit."""
    v, hessian = logistic.coef_.copy(), logistic.hessian_
    others = np.arange(len(v)) != facet
    if v[facet] and others.any():
        gradient = -hessian[others, facet] * v[facet]
        v[others] += bounded_newton_step(v[others], gradient, hessian[np.ix_(others, others)])
    v[facet] = 0
    return v


def worth_table(scores: Scores, facets: np.ndarray, names: list[str]) -> pd.DataFrame:
    """Each facet's accuracy alone, and the points of accuracy that are lost without it."""
    rows = [
        [
            names[f],
            *np.clip(scores.estimate(scores.table[f"alone {f}"], fitted=False), 0, 100),
            *np.clip(scores.gain(FACETS, f"without {f}"), -100, 100),
        ]
        for f in facets
    ]
    columns = ["facet", "alone", "alone_low", "alone_high", "lost", "lost_low", "lost_high"]
    return pd.DataFrame(rows, columns=columns).set_index("facet")


def twins(X: np.ndarray, names: list[str]) -> pd.DataFrame:
    """Pairs of facets that order the judged pairs nearly alike, the most alike first.

    The correlation is taken about 0, so that it does not depend on which way the answers went.
    """
    rows = X.reshape(-1, len(names))
    products = rows.T @ rows
    lengths = np.sqrt(np.maximum(products.diagonal(), np.finfo(float).tiny))
    correlation = products / lengths / lengths[:, None]
    first, second = np.nonzero(np.triu(correlation, 1) >= TWINS)
    table = pd.DataFrame({"first": np.take(names, first), "second": np.take(names, second)})
    table["correlation"] = correlation[first, second]
    return table.sort_values("correlation", ascending=False, kind="stable", ignore_index=True)
