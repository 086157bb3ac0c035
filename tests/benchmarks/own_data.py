"""How the time and memory to load a folder and fit it once grow with the study.

    python tests/benchmarks/own_data.py [LAYOUT ...]

Writes figures/tables/benchmark_own_data.csv. Each size runs in a new process; times leave out
Python's start-up and imports, and peak memory includes them. "votes" is the worst case: all three
items of every row have votes, so each row is three answers. For "odd", the whole report is then
timed too, into benchmark_large_report.csv. Layouts that are not run keep their rows.
"""

import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax

from simadapt.analysis.similarity import Similarity
from simadapt.experiments.tables import store_table, stored_table
from simadapt.report._analysis import analyse
from simadapt.studies.constraints import ITEMS, TRIPLE, VOTES
from simadapt.studies.loading import load_study
from simadapt.svml.memory import peak_memory_gb

SIZES = [(10_000, 100_000), (100_000, 1_000_000)]  # items, rows of judgments
NUMERIC, CATEGORICAL = 40, 10
PLANTED = {"number 0": 3, "number 1": 2, "number 2": 1}


def write_study(folder, layout, n_items, n_rows):
    rng = np.random.default_rng(0)
    ids = np.array([f"item{k:06d}" for k in range(n_items)], dtype=object)
    columns = {f"number {f}": rng.normal(size=n_items).round(6) for f in range(NUMERIC)}
    columns |= {f"label {f}": rng.choice(list("abcdefgh"), n_items) for f in range(CATEGORICAL)}
    pd.DataFrame({"id": ids} | columns).to_csv(folder / "items.csv", index=False)

    steps = rng.integers(1, n_items // 2, (n_rows, 3))
    steps[:, 0] = rng.integers(n_items, size=n_rows)
    a, b, c = triplets = (steps.cumsum(axis=1) % n_items).T  # three different items

    def distance(left, right):
        return sum(w * np.abs(columns[f][left] - columns[f][right]) for f, w in PLANTED.items())

    apart = np.column_stack([distance(b, c), distance(a, c), distance(a, b)])
    if layout == "triples":
        swap = rng.logistic(size=n_rows) > apart[:, 1] - apart[:, 2]
        triples = np.column_stack([a, np.where(swap, c, b), np.where(swap, b, c)])
        table = pd.DataFrame(ids[triples], columns=TRIPLE)
    else:
        table = pd.DataFrame(ids[triplets.T], columns=ITEMS)
        votes = rng.multinomial(1 if layout == "odd" else 20, softmax(-apart, axis=1))
        if layout == "odd":
            table["odd"] = ids[triplets.T[votes > 0]]
        else:
            table[VOTES] = votes + 1
    table.to_csv(folder / "judgments.csv", index=False)


def measure(folder, whole_report):
    start, cpu = time.perf_counter(), time.process_time()
    study = load_study(folder)
    loaded = time.perf_counter()
    weights = Similarity.fit(study).weights
    end, cpu = time.perf_counter(), time.process_time() - cpu
    planted = pd.Series(PLANTED).reindex(weights.index, fill_value=0)
    error = (weights / weights.sum() - planted / planted.sum()).abs().max()
    assert error < 0.03, "a fast fit must still be right"
    fit = {
        "facets": len(weights),
        "load_seconds": loaded - start,
        "fit_seconds": end - loaded,
        "wall_seconds": end - start,
        "cpu_seconds": cpu,
        "peak_gb": peak_memory_gb(),
        "largest_share_error": error,
    }
    return fit, measure_report(study) if whole_report else None


def measure_report(study):
    start = time.process_time()
    report = analyse(study)
    return {
        "cpu_seconds": time.process_time() - start,
        "peak_gb": peak_memory_gb(),
        "found_missing": len(report.misplaced) > 0,
        "cuts": " ".join(report.cuts),
    }


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main(layouts):
    fits, reports = [], []
    for layout in layouts:
        for n_items, n_rows in SIZES:
            with tempfile.TemporaryDirectory() as folder:
                in_new_process(write_study, Path(folder), layout, n_items, n_rows)
                fit, report = in_new_process(measure, Path(folder), layout == "odd")
            size = {"layout": layout, "items": n_items, "judgments": n_rows}
            fits.append(size | fit)
            reports += [size | report] if report else []
            print(fits[-1], report or "", flush=True)
    kept = stored_table("benchmark_own_data").query("layout not in @layouts")
    table = pd.concat([pd.DataFrame(fits), kept]).sort_values(["layout", "items"])
    store_table("benchmark_own_data", table, digits=3)
    if reports:
        store_table("benchmark_large_report", pd.DataFrame(reports), digits=3)


if __name__ == "__main__":
    main(sys.argv[1:] or ["odd", "triples", "votes"])
