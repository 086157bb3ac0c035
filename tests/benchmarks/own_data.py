"""How the time and memory to load a folder and fit it once grow with the study.

    python tests/benchmarks/own_data.py [LAYOUT ...]

Writes figures/tables/benchmark_own_data.csv. Each size runs in a new process; times leave out
Python's start-up and imports, and peak memory includes them. "votes" is the worst case: all three
items of every row have votes, so each row is three answers. For "odd", the whole report is then
timed too, into benchmark_large_report.csv. Layouts that are not run keep their rows.

    python tests/benchmarks/own_data.py things

Writes benchmark_things_table.csv. The table is simulated, at the size of THINGS' full one: 4.7
million answers about 1,854 items, in 14 tab-separated columns. It is loaded with the manual's
recipe, and `Similarity.fit` learns 12 facets' weights from every row. No embedding is fitted.
"""

import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from peak_memory import peak_memory_gb
from scipy.special import softmax

from simadapt.analysis.similarity import Similarity
from simadapt.course.experiment import store_table, stored_table
from simadapt.reading.layouts import ITEMS, TRIPLE, VOTES
from simadapt.report.analyse import analyse
from simadapt.studies.loading import load_study

SIZES = [(10_000, 100_000), (100_000, 1_000_000)]  # items, rows of judgments
NUMERIC, CATEGORICAL = 40, 10
PLANTED = {"number 0": 3, "number 1": 2, "number 2": 1}
THINGS_ROWS, THINGS_ITEMS, THINGS_FACETS = 4_700_000, 1_854, 12
THINGS_RECIPE = """[judgments]
options = ["image1", "image2", "image3"]
answer = "choice"
first_position = 1
subject = "subject_id"
"""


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


def write_things_table(folder, n_rows):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(THINGS_ITEMS, THINGS_FACETS)).round(6)
    items = pd.DataFrame(features, range(1, THINGS_ITEMS + 1)).add_prefix("number ")
    items.to_csv(folder / "items.csv", index_label="id")
    (folder / "facets.toml").write_text(THINGS_RECIPE, "utf-8")
    apart = sum(
        w * np.abs(np.subtract.outer(*[items[f].to_numpy()] * 2)) for f, w in PLANTED.items()
    )
    steps = rng.integers(1, THINGS_ITEMS // 2, (n_rows, 3))
    steps[:, 0] = rng.integers(THINGS_ITEMS, size=n_rows)
    a, b, c = (steps.cumsum(axis=1) % THINGS_ITEMS).T
    remaining = np.column_stack([apart[b, c], apart[a, c], apart[a, b]])
    task = np.arange(n_rows) // 20  # a paid task is 20 trials by one person
    person = rng.integers(12_000, size=task[-1] + 1)[task]

    def texts(pattern, count):
        return np.array([pattern.format(k) for k in range(count)], dtype=object)

    numbers = texts("{}", max(20_000, task[-1] + 1))
    columns = {
        "image1": numbers[a + 1],
        "image2": numbers[b + 1],
        "image3": numbers[c + 1],
        "choice": numbers[(rng.gumbel(size=(n_rows, 3)) - remaining).argmax(axis=1) + 1],
        "RT": numbers[rng.integers(800, 20_000, n_rows)],
        "noise_ceiling": numbers[0 * task],
        "subject_id": texts("PERSON{:08d}", 12_000)[person],
        "task": numbers[task],
        "trial_in_task": numbers[np.arange(n_rows) % 20 + 1],
        "age": numbers[person % 60 + 18],
        "gender": np.array(["female", "male", "other"], dtype=object)[person % 3],
        "date": texts("2018-01-{:02d}", 29)[task % 28 + 1],
        "time": texts("12:{:02d}:00", 60)[task % 60],
        "batch": numbers[task % 2 + 1],
    }
    with (folder / "judgments.csv").open("w", encoding="utf-8") as file:
        file.write("\t".join(columns) + "\n")
        file.writelines("\t".join(row) + "\n" for row in zip(*columns.values(), strict=True))


def things_table(n_rows=THINGS_ROWS):
    with tempfile.TemporaryDirectory() as name:
        in_new_process(write_things_table, folder := Path(name), n_rows)
        size = {"judgments": n_rows, "file_mb": (folder / "judgments.csv").stat().st_size / 1e6}
        return size | in_new_process(measure, folder, False)[0]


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
    if sys.argv[1:] == ["things"]:
        print(result := things_table())
        store_table("benchmark_things_table", pd.DataFrame([result]), digits=3)
    else:
        main(sys.argv[1:] or ["odd", "triples", "votes"])
