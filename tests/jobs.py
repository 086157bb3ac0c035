"""A sweep that the tests run in processes of their own, and kill."""

import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from simadapt.jobs import sweep


def draw(seed):
    with Path(os.environ["JOB_LOG"]).open("a", encoding="utf-8") as log:
        log.write(f"{seed}\n")
    if str(seed) == os.environ.get("HANG_AT"):
        time.sleep(120)
    return pd.DataFrame({"seed": seed, "value": np.random.default_rng(seed).random(3)})


def run(n_jobs=1):
    return sweep(draw, [{"seed": seed} for seed in range(8)], label="draws", n_jobs=n_jobs)


if __name__ == "__main__":
    run(int(os.environ.get("WORKERS", "1"))).to_csv(sys.stdout)
