"""Record what metric-learn gives on the wine data, for test_svml_baselines.py to compare with.

metric-learn 0.7 fails on scikit-learn 1.8 and later, so this runs in an environment of its own:

    python -m venv peer && peer/bin/pip install metric-learn==0.7.0 scikit-learn==1.7.2
    peer/bin/python tests/reference/record_metric_learn.py
"""

import json
from importlib.metadata import version
from pathlib import Path

import numpy as np
from metric_learn import ITML, LMNN
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

features, labels = load_wine(return_X_y=True)
features = scale(features[:, :5])
pairs = np.column_stack([np.arange(0, 170, 3), (7 * np.arange(0, 170, 3) + 11) % 178])
signs = np.where(labels[pairs[:, 0]] == labels[pairs[:, 1]], 1, -1)
near, far = 2.0, 20.0

itml = ITML(tol=1e-9, max_iter=10_000).fit(features[pairs], signs, bounds=[near, far])
lmnn = LMNN(init="identity", n_neighbors=3, max_iter=20_000, convergence_tol=1e-9)
record = {
    "versions": {name: version(name) for name in ("metric-learn", "scikit-learn")},
    "pairs": pairs.tolist(),
    "near": near,
    "far": far,
    "itml": itml.get_mahalanobis_matrix().round(8).tolist(),
    "lmnn": lmnn.fit(features, labels).get_mahalanobis_matrix().round(8).tolist(),
}
Path(__file__).with_name("metric_learn.json").write_text(json.dumps(record) + "\n", "utf-8")
