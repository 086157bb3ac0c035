"""Each learner's stepwise pass beside its plain version, and the paper's Table 3.

The plain versions are timed at sampled steps, each from the fast pass's previous weights, where
the two objectives are also compared. Writes benchmark_stepwise.csv and benchmark_fit_times.csv.
"""

import time

import numpy as np
import pandas as pd
import plain
from threadpoolctl import threadpool_limits

from simadapt import load_study, make_learner
from simadapt.analysis.protocol import all_set, selected_rows, shuffled
from simadapt.course.experiment import store_table
from simadapt.learners.names import LEARNERS, PAPER_LEARNERS

SAMPLES = 6
# The loosest settings at which each solver reaches the optimum of these problems at all.
SOLVERS = [
    ("OSQP", {"eps_abs": 1e-7, "eps_rel": 1e-7, "max_iter": 4000}),
    ("CLARABEL", {}),
    ("CLARABEL", {"tol_gap_abs": 1e-12, "tol_gap_rel": 1e-10}),
]


def timed(function, *args, **options):
    start = time.perf_counter()
    return function(*args, **options), time.perf_counter() - start


def plain_step(name, learner, X, old, new):
    """The plain version's seconds, after checking that the fast one's answer is as good."""
    if name == "gradient-descent":
        w, seconds = timed(plain.gradient_descent, X, old, learner.orders(len(X)), learner.rates())
        assert np.allclose(w, new, atol=1e-6), (name, len(X))
        return seconds
    if name == "liblinear":
        w, seconds = timed(plain.liblinear, X)
        assert learner.objective(X, new) <= learner.objective(X, w) * (1 + 1e-6), (name, len(X))
        return seconds
    ours, converged = plain.qp_objective(name, X, new, old), []
    for solver, options in SOLVERS:
        w, seconds = timed(plain.qp, name, X, old, solver, **options)
        if np.isclose(plain.qp_objective(name, X, w, old), ours, rtol=1e-3, atol=1e-7):
            converged.append(seconds)
    assert converged, (name, len(X))
    return min(converged)


def race(name, kind, X):
    make_learner(name).fit(X[:20])  # loads the compiled code
    learner, path, seconds = make_learner(name), [np.ones(X.shape[1])], []
    for row in X:
        seconds.append(timed(learner.partial_fit, row[None])[1])
        path.append(learner.weights_)
    steps = ((np.arange(SAMPLES) + 0.5) * len(X) / SAMPLES).astype(int)
    sampled = [plain_step(name, learner, X[:k], path[k - 1], path[k]) for k in steps]
    return {
        "learner": name,
        "constraint_set": kind,
        "fast_s": sum(seconds),
        "plain_s": np.mean(sampled) * len(X),
        "late_step_median_ms": 1e3 * np.median(seconds[-50:]),
        "late_step_max_ms": 1e3 * np.max(seconds[-50:]),
    }


def fit_times(sets, repeats):
    """The paper's Table 3: mean CPU seconds to fit 10, 100 and all constraints from scratch."""
    rows = []
    for name in LEARNERS:
        learner = make_learner(name).fit([[1.0, -2.0]])  # loads the compiled code
        for kind, X in sets.items():
            if kind == "all" and not learner.accepts_contradictions:
                continue
            for size in (10, 100, len(X)):
                start = time.thread_time()
                for repeat in range(repeats):
                    make_learner(name).fit(shuffled(X, 0, repeat)[:size])
                rows.append((name, kind, size, (time.thread_time() - start) / repeats))
    return pd.DataFrame(rows, columns=["learner", "constraint_set", "constraints", "seconds"])


def main():
    study = load_study("magnatagatune")
    X = study.differences(all_set(study, "undirected"))  # the paper's 674
    sets = {"all": X, "selected": X[selected_rows(X)]}
    plain.qp("qp-slack", sets["all"][:5], np.ones(112))  # warms CVXPY up
    with threadpool_limits(1):
        passes = pd.DataFrame(
            race(name, kind, shuffled(X, 0, 0))
            for name in PAPER_LEARNERS
            for kind, X in sets.items()
            if name != "qp-change" or kind == "selected"
        )
        table_3 = fit_times(sets, repeats=5)
    totals = {"fast_s": "sum", "plain_s": "sum", "late_step_median_ms": "max"}
    table = passes.groupby("learner", sort=False).agg(totals | {"late_step_max_ms": "max"})
    # Most of the total is compiled against interpreted gradient descent, so the QPs stand apart.
    seconds = table[["fast_s", "plain_s"]]
    table.loc["the six QP learners"] = seconds.loc[list(plain.QP)].sum()
    table.loc["all eight"] = seconds.sum()
    table = table.assign(times_faster=table.plain_s / table.fast_s).reset_index()
    store_table("benchmark_stepwise", table, digits=4)
    store_table("benchmark_fit_times", table_3, digits=4)
    print(table.round(2).to_string(index=False))


if __name__ == "__main__":
    main()
