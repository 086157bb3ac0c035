"""Time SVML with landmarks on large tables, beside the exact SVM, no steps and boosted trees.

Each fit has a new process and one thread. Peak memory includes Python and the data.
"""

import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from peak_memory import peak_memory_gb
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from simadapt.course.experiment import store_table
from simadapt.datasets.labelled import load_labelled
from simadapt.svml import SVML
from simadapt.svml.benchmark import Split, scaled_split

ADULT_TRAINING_ROWS = 32561  # the published split: these rows come first
GENERATED = {"generated-50k": 50_000, "generated-500k": 500_000}
MODELS = {
    "exact": SVML(random_state=0),
    "landmarks": SVML(landmarks=1000, random_state=0),
    "landmarks, no steps": SVML(landmarks=1000, max_iter=0, random_state=0),
    "boosted trees": HistGradientBoostingClassifier(random_state=0),
}
FITS = [
    (dataset, method)
    for dataset in ("gamma", "adult", *GENERATED)
    for method in MODELS
    if method != "exact" or dataset == "gamma"
]


def load(dataset):
    if dataset == "gamma":
        return scaled_split(*load_labelled(dataset)[1:], 0)
    if dataset == "adult":
        _, features, labels = load_labelled(dataset)
        train, test = slice(ADULT_TRAINING_ROWS), slice(ADULT_TRAINING_ROWS, None)
    else:
        features, labels = make_classification(
            520_000, 20, n_informative=6, n_clusters_per_class=3, flip_y=0.05, random_state=0
        )
        train, test = slice(GENERATED[dataset]), slice(500_000, None)
    return Split(features[train], labels[train], features[test], labels[test])


def measure(dataset, method):
    data, model = load(dataset), MODELS[method]
    with threadpool_limits(1):
        start = time.perf_counter()
        model.fit(data.train, data.train_labels)
        seconds = time.perf_counter() - start
        error = 100 * np.mean(model.predict(data.test) != data.test_labels)
    return {
        "dataset": dataset,
        "rows": len(data.train),
        "method": method,
        "error_percent": error,
        "seconds": seconds,
        "peak_gb": peak_memory_gb(),
    }


if __name__ == "__main__":
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        table = pd.DataFrame(pool.map(measure, *zip(*FITS, strict=True)))
    store_table("benchmark_svml_scale", table, digits=6)
    print(table.round(2).to_string())
