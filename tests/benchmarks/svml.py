"""Time full SVML and the talk's algorithm beside the 5-fold grid search, on the UCI sets.

The fits of each split run one after the other in this process, on one thread. The search on gamma
takes many minutes, so that set is left to figures/tables/svml_summary.csv.
"""

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from simadapt.course.experiment import store_table
from simadapt.datasets.uci import SMALL_UCI_SETS, load_labelled
from simadapt.experiments.svml._contestants import CONTESTANTS
from simadapt.experiments.svml._protocol import fit_seconds, scaled_split

SPLITS = dict.fromkeys(SMALL_UCI_SETS, 3) | {"page": 1}
METHODS = {"search_seconds": "SVM 5-fold", "svml_seconds": "SVML full", "talk_seconds": "SVML talk"}


def side_by_side(dataset, seed):
    _, features, labels = load_labelled(dataset)
    train, train_labels, _, _ = scaled_split(features, labels, seed)
    seconds = {
        column: fit_seconds(CONTESTANTS[method](train.shape[1], seed), train, train_labels)
        for column, method in METHODS.items()
    }
    return {"dataset": dataset, "rows": len(train)} | seconds


if __name__ == "__main__":
    with threadpool_limits(1):
        runs = [side_by_side(name, seed) for name, n in SPLITS.items() for seed in range(n)]
    table = pd.DataFrame(runs).groupby("dataset", sort=False).mean()
    for ratio, seconds in ("times_faster", "svml_seconds"), ("talk_times_faster", "talk_seconds"):
        table[ratio] = table["search_seconds"] / table[seconds]
        table.loc["geometric mean", ratio] = np.exp(np.log(table[ratio]).mean())
    store_table("benchmark_svml", table.reset_index(), digits=5)
    print(table.round(2).to_string())
