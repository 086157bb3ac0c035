"""Three layers of 1,000 units on three image sets, at the published sizes (notebook 15)."""

from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from simadapt.datasets.download import fetch
from simadapt.datasets.images import REGENERATED, TEST_SIZE, TRAINING_SIZES
from simadapt.experiments.deep_features.benchmark import benchmark_images
from simadapt.experiments.deep_features.drawing import plot_errors, plot_shares
from simadapt.experiments.deep_features.svms import MAX_DESCENT_ROWS, SVML_SETTINGS
from simadapt.jobs import sweep

# Chosen on images drawn from the generators with other seeds, never on test images.
NETWORKS: dict[str, dict[str, Any]] = {
    "rectangles": {
        "noise": 0.7,
        "epochs": 30,
        "finetune_noise": 0.88,
        "finetune_epochs": 60,
        "finetune_learning_rate": 3e-4,
        "batch_size": 100,
    },
    "rect-images-regenerated": {
        "noise": 0.25,
        "epochs": 8,
        "finetune_noise": 0.3,
        "finetune_epochs": 32,
        "finetune_learning_rate": 5e-4,
        "batch_size": 125,
    },
    "convex-regenerated": {
        "noise": 0.6,
        "epochs": 15,
        "finetune_noise": 0.3,
        "finetune_epochs": 40,
        "finetune_learning_rate": 5e-4,
        "batch_size": 125,
    },
}
JOBS: list[dict[str, Any]] = [
    {
        "dataset": dataset,
        "n_train": TRAINING_SIZES[dataset.removesuffix(REGENERATED)],
        "n_validation": 200 if dataset == "rectangles" else 2000,
        "n_test": TEST_SIZE,
        "network_settings": {"hidden_layer_sizes": [1000, 1000, 1000], **network},
        "seed": 0,
    }
    for dataset, network in NETWORKS.items()
]
SETTINGS = {"jobs": JOBS, "svml": SVML_SETTINGS, "max_descent_rows": MAX_DESCENT_ROWS}

# Vincent, Larochelle, Bengio and Manzagol (2008), Table 1.
PUBLISHED = pd.DataFrame(
    [
        ("rectangles", "pixels", 2.15, "SVM-rbf on these images"),
        ("rectangles", "network", 1.99, "SdA-3 on these images"),
        ("rect-images-regenerated", "pixels", 24.04, "SVM-rbf on the original set"),
        ("rect-images-regenerated", "network", 21.59, "SdA-3 on the original set"),
        ("convex-regenerated", "pixels", 19.13, "SVM-rbf on the original set"),
        ("convex-regenerated", "network", 19.06, "SdA-3 on the original set"),
    ],
    columns=["dataset", "method", "published_percent", "published_for"],
)


def compute(n_jobs: int) -> dict[str, pd.DataFrame]:
    fetch("larochelle/rectangles.zip")  # fails early, and puts the checksum in this run's record
    rows = sweep(benchmark_images, JOBS, label="Image sets", n_jobs=n_jobs).set_index("dataset")
    tables = {
        name: part.drop(columns=["table", "seed"]).dropna(axis=1, how="all").reset_index()
        for name, part in rows.groupby("table")
    }
    return {
        "deep_features": tables["errors"].merge(PUBLISHED, how="left"),
        "deep_features_widths": tables["widths"],
        "deep_features_cost": tables["cost"],
    }


def draw(table: Callable[[str], pd.DataFrame]) -> dict[str, Figure]:
    figures = {}
    for name, plot in ("deep_features", plot_errors), ("deep_features_widths", plot_shares):
        figures[name], axes = plt.subplots(1, len(JOBS), figsize=(10, 3.2), sharey=True)
        for ax, (dataset, rows) in zip(
            axes, table(name).groupby("dataset", sort=False), strict=True
        ):
            plot(rows, dataset, ax)
            ax.label_outer()
    return figures
