"""Large simulated studies of each kind, each in a process of its own.

    python tests/benchmarks/kinds.py

Writes figures/tables/benchmark_kinds.csv. A study is written to a folder first; the time then runs
from reading that folder to the result, and leaves out the imports.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from simadapt import analyse, load_study
from simadapt.analysis import weight_table
from simadapt.course.experiment import store_table

RUNS = {  # items, facets, trials, subjects
    "weights from ratings": (2000, 50, 1_000_000, 200),
    "weights from 2 of 8": (2000, 50, 200_000, 200),
    "whole report on odd one out": (200, 12, 100_000, 200),
}


def write_study(run, folder):
    (items, facets, trials, subjects), rng = RUNS[run], np.random.default_rng(0)
    values, subject = rng.normal(size=(items, facets)), np.arange(trials) % subjects
    planted = rng.exponential(size=facets) * 4 / facets
    own = planted * rng.lognormal(0, 0.5 * ("report" in run), (subjects, facets))
    steps = rng.integers(1, items // 9, (trials, 9))  # so that the items of a trial all differ
    shown = rng.permuted((rng.integers(items, size=(trials, 1)) + steps.cumsum(1)) % items, axis=1)

    def apart(left, right):
        return np.einsum(
            "tf,tf->t", abs(values[shown[:, left]] - values[shown[:, right]]), own[subject]
        )

    if "ratings" in run:
        felt = (1 + subject % 3) * (apart(0, 1) + rng.normal(size=trials)) + subject % 5
        table = pd.DataFrame(shown[:, :2], columns=["item1", "item2"]).assign(
            dissimilarity=felt.round()
        )
    elif "2 of 8" in run:
        far = np.column_stack([apart(0, k) for k in range(1, 9)]) - rng.gumbel(size=(trials, 8))
        table = pd.DataFrame(shown, columns=["anchor", *(f"option{k}" for k in range(1, 9))])
        table[["choice1", "choice2"]] = np.take_along_axis(shown, far.argsort()[:, :2] + 1, axis=1)
    else:
        far = np.column_stack([apart(1, 2), apart(0, 2), apart(0, 1)]) - rng.gumbel(
            size=(trials, 3)
        )
        table = pd.DataFrame(shown[:, :3], columns=["item1", "item2", "item3"])
        table["odd"] = shown[np.arange(trials), far.argmin(axis=1)]
    table.assign(subject=subject).to_csv(folder / "judgments.csv", index=False)
    pd.DataFrame(values).add_prefix("f").to_csv(folder / "items.csv", index_label="id")
    np.save(folder / ".planted.npy", planted)


def measure(run, folder):
    start = time.perf_counter()
    study = load_study(folder)
    report = analyse(study) if "report" in run else None
    weights = (report.weights if report else weight_table(study)).set_index("facet").weight
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    r = np.corrcoef(weights[study.facet_names], np.load(folder / ".planted.npy"))[0, 1]
    print(seconds, peak / 1e6, r, len(report.cuts) if report else 0)


def main():
    rows = []
    for run, sizes in RUNS.items():
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([sys.executable, __file__, "write_study", run, folder], check=True)
            found = subprocess.check_output([sys.executable, __file__, "measure", run, folder])
        rows.append([run, *sizes, *map(float, found.split())])
        print(rows[-1], flush=True)
    columns = [
        "run",
        "items",
        "facets",
        "trials",
        "subjects",
        "seconds",
        "peak_gb",
        "correlation",
        "cuts",
    ]
    store_table("benchmark_kinds", pd.DataFrame(rows, columns=columns), digits=3)


if __name__ == "__main__":
    if sys.argv[1:]:
        globals()[sys.argv[1]](sys.argv[2], Path(sys.argv[3]))
    else:
        main()
