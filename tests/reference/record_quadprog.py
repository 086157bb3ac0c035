"""Slack alone by Goldfarb and Idnani's own algorithm. Writes figures/tables/quadprog.csv.

quadprog is under the GPL, so it is no dependency. Run this in an environment of its own:

    python -m venv /some/folder && /some/folder/bin/pip install . quadprog
    /some/folder/bin/python tests/reference/record_quadprog.py

It stops at step 200 of the full set, because one fit of the whole set takes most of a minute.
"""

from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import quadprog

from simadapt import load_study
from simadapt.analysis import all_set
from simadapt.analysis.protocol import shuffled
from simadapt.course.experiment import store_table

STEP, RIDGE, MARGINS, SEEDS = 200, 1e-14, (1e-3, 1e-9, 1e-15), range(5)
ROOT = Path(__file__).parents[2]

# The comparison's notebook states the problem, in its class ActiveSet.
notebook = {}
for cell in nbformat.read(ROOT / "notebooks/experiments/comparison.ipynb", 4).cells:
    if cell.id in ("imports", "peers"):
        exec(cell.source, notebook)


class GoldfarbIdnani(notebook["ActiveSet"]):
    def solve(self, diagonal, linear, A, least, bounds):
        rows = np.vstack([A, np.eye(len(linear))[:bounds]])
        least = np.append(least, np.zeros(bounds))
        try:  # the first argument is the inverse of the objective's Cholesky factor
            x = quadprog.solve_qp(np.diag(diagonal**-0.5), -linear, rows.T, least, 1, True)[0]
        except ValueError:
            return np.full(len(linear), np.nan), False
        return x, True


def main():
    study, rows = load_study("magnatagatune"), []
    for seed in SEEDS:
        X = shuffled(study.differences(all_set(study, "undirected", seed)), seed, 0)
        for margin in MARGINS:
            for name, power in (("qp-slack", 1), ("qp-slack2", 2)):
                fit = GoldfarbIdnani(power=power, margin=margin, ridge=RIDGE).fit(X[:STEP])
                uniform, found = ((X @ w <= 0).sum() for w in (np.ones(X.shape[1]), fit.weights_))
                rows.append((name, margin, uniform, found, fit.failures_))
    runs = pd.DataFrame(rows, columns=["learner", "margin", "uniform", "violations", "failures"])
    table = runs.groupby(["learner", "margin"], sort=False).agg(
        uniform=("uniform", "mean"),
        violations=("violations", "mean"),
        least=("violations", "min"),
        most=("violations", "max"),
        failures=("failures", "sum"),
    )
    store_table("quadprog", table.reset_index(), ROOT / "figures")


if __name__ == "__main__":
    main()
