"""Each learner written the plain way, as a reference for the tests and the speed benchmark."""

import warnings

import cvxpy as cp
import numpy as np
from sklearn.svm import LinearSVC

from simadapt.learners.measures import TIE, violated

# name: (whether the weight change counts, the power of the slack, kappa)
QP = {
    "qp-change": (True, None, None),
    "qp-slack": (False, 1, 1),
    "qp-slack2": (False, 2, 1),
    "qp-change-slack": (True, 1, 1),
    "qp-change-slack2": (True, 2, 1),
    "qp-change-slack2-heavy": (True, 2, 1e5),
}
MARGIN = 1e-3


def qp_objective(name, X, w, old):
    change, power, kappa = QP[name]
    slack = np.maximum(MARGIN - X @ w, 0)
    if power is None and slack.max() > 0.01 * MARGIN:
        return np.inf
    return change * ((w - old) ** 2).sum() + (kappa * (slack**power).sum() if power else 0)


def qp(name, X, old, solver="CLARABEL", **options):
    """A new CVXPY problem. NaN weights if the solver gives none."""
    change, power, kappa = QP[name]
    w, slack = cp.Variable(X.shape[1], nonneg=True), cp.Variable(len(X), nonneg=power == 1)
    cost = cp.sum_squares(w - old) if change else 0
    if power:
        cost += kappa * (cp.sum(slack) if power == 1 else cp.sum_squares(slack))
    rows = [X @ w + (slack if power else 0) >= MARGIN, cp.sum(w) == X.shape[1]]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            cp.Problem(cp.Minimize(cost), rows).solve(solver, **options)
        except cp.SolverError:
            w.value = None
    return np.full(X.shape[1], np.nan) if w.value is None else w.value * len(old) / w.value.sum()


def liblinear(X, C=1e7, tol=1e-6):
    rows = np.vstack([X, np.eye(X.shape[1])])
    svc = LinearSVC(C=C, tol=tol, fit_intercept=False, dual=False)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return svc.fit(np.vstack([rows, -rows]), np.repeat([1, -1], len(rows))).coef_[0]


def gradient_descent(X, old, orders, rates):
    best, sizes = old, np.abs(X)
    for order in orders:
        if not violated(X, best).any():
            break
        w = old
        for rate in rates:
            for j in order:
                if X[j] @ w <= TIE * (sizes[j] @ w):
                    w = np.maximum(w + rate * X[j], 0)
                    w *= len(w) / w.sum()
        if violated(X, w).sum() < violated(X, best).sum():
            best = w
    return best
