"""How long the embedding and the whole report take on the materials, beside cblearn.

    python tests/benchmarks/report.py PYTHON_WITH_CBLEARN

Writes figures/tables/benchmark_report.csv. Fits are timed after imports and compiling, and the
command with them. cblearn takes no vote counts, so it gets every vote as a row, and also the
smaller set of each question's majority. `correlation` compares a fit's distances with the first's.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

from simadapt import Embedding
from simadapt.course.experiment import store_table
from simadapt.studies.built_in.materials import load_materials
from simadapt.studies.constraints import TRIPLE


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


def main(python):
    study, test = load_materials(), load_materials("test").trials()
    with tempfile.TemporaryDirectory() as folder:
        fits = [*own_fits(study), *peer_fits(study, python, Path(folder))]
        command = [sys.executable, "-m", "simadapt", "fit", "materials", "--report", folder]
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        whole = {"run": "simadapt fit materials --report", "seconds": time.perf_counter() - start}
    rows = [
        {
            "run": name,
            "seconds": seconds,
            "percent": 100 * np.average(test.gaps(Z)[:, 0] > 0, weights=test.votes),
            "correlation": np.corrcoef(pdist(Z), pdist(fits[0][2]))[0, 1],
        }
        for name, seconds, Z in fits
    ]
    table = pd.DataFrame([*rows, whole])
    print(table)
    store_table("benchmark_report", table, digits=4)


if __name__ == "__main__":
    main(sys.argv[1])
