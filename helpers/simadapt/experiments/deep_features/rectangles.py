"""The comparison of `deep_features` on the real rectangles, for five seeds and with controls.

A seed decides the network. The training, validation and test images are the same for all, so the
intervals here cover the choice of network only.
"""

from collections.abc import Callable
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from simadapt.datasets.download import fetch
from simadapt.experiments.deep_features.benchmark import against_svml, benchmark_images
from simadapt.experiments.deep_features.full_size import JOBS, PUBLISHED
from simadapt.jobs import sweep

SETTINGS: dict[str, Any] = {"job": JOBS[0] | {"controls": True}, "seeds": list(range(5))}


def compute(n_jobs: int) -> dict[str, pd.DataFrame]:
    fetch("larochelle/rectangles.zip")  # fails early, and puts the checksum in this run's record
    jobs = [SETTINGS["job"] | {"seed": seed} for seed in SETTINGS["seeds"]]
    rows = sweep(benchmark_images, jobs, label="Rectangles", n_jobs=n_jobs)
    errors = rows.loc[rows["table"] == "errors", ["seed", "method", "error_percent"]]
    shares = rows.loc[rows["table"] == "widths", ["seed", "layer", "learned_share"]]
    published = PUBLISHED.loc[PUBLISHED["dataset"] == "rectangles", ["method", "published_percent"]]
    return {
        "rectangles_seeds": errors,
        "rectangles_shares": shares,
        "rectangles_summary": against_svml(errors, "seed").merge(published, how="left"),
    }


def draw(table: Callable[[str], pd.DataFrame]) -> dict[str, Figure]:
    return {}
