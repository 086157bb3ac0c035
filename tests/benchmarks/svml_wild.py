"""What one scaled row of 300 does to SVML's test error, on 12 seeds of three problems.

Two controls: the same row deleted, and the start from plain variances, without the search for
outliers.
"""

from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from simadapt.course.experiment import store_table
from simadapt.datasets.labelled import load_labelled
from simadapt.svml import SVML

FACTORS = (3, 10, 30, 100, 1e4, 1e6)
PROBLEMS = {
    "breast-cancer": lambda seed: load_labelled("breast-cancer")[1:],
    "phoneme": lambda seed: load_labelled("phoneme")[1:],
    "generated clusters": lambda seed: make_classification(
        3300, 12, n_informative=5, n_clusters_per_class=3, flip_y=0.08, random_state=seed
    ),
}


def changes(problem, seed):
    train, test, labels, answers = train_test_split(
        *PROBLEMS[problem](seed), train_size=300, random_state=seed
    )

    def error(factor, first=0):
        rows = np.vstack([factor * train[0], train[1:]])
        model = SVML(random_state=seed).fit(rows[first:], labels[first:])
        return 100 * (1 - model.score(test, answers))

    clean = error(1)
    scaled = max(abs(error(factor) - clean) for factor in FACTORS)
    with patch("simadapt.svml.inputs.find_outliers", return_value=np.zeros(300, dtype=bool)):
        plain = abs(error(1e6) - clean)
    deleted = abs(error(1, first=1) - clean)
    return {"problem": problem, "scaled": scaled, "deleted": deleted, "plain_variances": plain}


if __name__ == "__main__":
    with threadpool_limits(1):
        runs = pd.DataFrame(changes(problem, seed) for problem in PROBLEMS for seed in range(12))
    table = runs.groupby("problem", sort=False, as_index=False).max()
    store_table("benchmark_svml_wild", table, digits=4)
    print(table.round(2).to_string())
