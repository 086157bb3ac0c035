"""How long the embedding and the whole report take on the materials, beside cblearn.

    python tests/benchmarks/report.py [--cblearn PYTHON] [--earlier HELPERS]

Writes figures/tables/benchmark_report.csv, and keeps the rows that it does not run.
Fits are timed after imports and compiling, and the command with its imports.
cblearn takes no vote counts, so it gets every vote as a row, and also the
smaller set of each question's majority. `correlation` compares a fit's distances with the first's.
"""

import os
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

from simadapt import Embedding
from simadapt.course.experiment import store_table, stored_table
from simadapt.reading.layouts import TRIPLE
from simadapt.studies.built_in.materials import load_materials


def own_fits(study):
    Embedding(1, use_facets=False).fit(study)  # loads the compiled code
    for dimensions in ("auto", 5):
        start = time.perf_counter()
        fitted = Embedding(dimensions, use_facets=False).fit(study)
        yield f"Embedding({dimensions})", time.perf_counter() - start, fitted.coordinates.to_numpy()


def peer_fits(study, python, folder):
    triples, net = study.trials(), study.constraints()
    np.savez(
        folder / "questions.npz",
        votes=triples.positions.repeat(triples.votes, axis=0),
        majorities=np.column_stack([study.items.index.get_indexer(net[name]) for name in TRIPLE]),
    )
    subprocess.run([python, Path(__file__).with_name("cblearn_peer.py"), folder], check=True)
    results = np.load(folder / "peer.npz")
    for name in (name for name in results if ":" not in name):
        yield name, float(results[f"{name}: seconds"]), results[name]


def whole_report(helpers=None):
    """The seconds of the command, the best of two runs, with this package or with another."""
    environment = os.environ | ({"PYTHONPATH": helpers} if helpers else {})
    seconds = []
    for _ in range(2):  # the first may compile
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "simadapt", "fit", "materials", "--report", "report"]
            start = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True, cwd=folder, env=environment)
            seconds.append(time.perf_counter() - start)
    return min(seconds)


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--cblearn", metavar="PYTHON", help="an interpreter that has cblearn")
    parser.add_argument("--earlier", metavar="HELPERS", help="release 0.3's folder helpers/")
    args = parser.parse_args()
    study, test = load_materials(), load_materials("test").trials()
    fits = list(own_fits(study))
    if args.cblearn:
        with tempfile.TemporaryDirectory() as folder:
            fits += peer_fits(study, args.cblearn, Path(folder))
    rows = [
        {
            "run": name,
            "seconds": seconds,
            "percent": 100 * np.average(test.gaps(Z)[:, 0] > 0, weights=test.votes),
            "correlation": np.corrcoef(pdist(Z), pdist(fits[0][2]))[0, 1],
        }
        for name, seconds, Z in fits
    ]
    rows.append({"run": "simadapt fit materials --report", "seconds": whole_report()})
    if args.earlier:
        rows.append({"run": "the same in release 0.3", "seconds": whole_report(args.earlier)})
    table = pd.concat([stored_table("benchmark_report"), pd.DataFrame(rows)])
    table = table.groupby("run", sort=False, as_index=False).last()
    print(table)
    store_table("benchmark_report", table, digits=4)


if __name__ == "__main__":
    main()
