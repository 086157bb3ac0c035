"""Wall time of the two long waits, on every core and from an empty cache.

Writes figures/tables/benchmark_end_to_end.csv. Name a run as the argument to time that one alone.
"""

import os
import sys
import tempfile
import time

from joblib.externals.loky import get_reusable_executor

from simadapt import load_study
from simadapt.analysis.protocol import all_set, selected_rows, stepwise
from simadapt.cli import main
from simadapt.course.experiment import store_table, stored_table
from simadapt.learners.names import PAPER_LEARNERS


def protocol(scratch):
    study = load_study("magnatagatune")
    X = study.differences(all_set(study, "undirected"))
    stepwise(PAPER_LEARNERS, {"all": X, "selected": X[selected_rows(X)]}, permutations=100)


def course(scratch):
    assert main(["run", "--out", f"{scratch}/runs"]) == 0


def minutes(run):
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SIMADAPT_CACHE"] = scratch
        start = time.perf_counter()
        run(scratch)
        get_reusable_executor().shutdown()  # its workers remember this cache
        return (time.perf_counter() - start) / 60


if __name__ == "__main__":
    runs = {"the paper's protocol": protocol, "make run": course}
    table = stored_table("benchmark_end_to_end")
    for name in sys.argv[1:] or runs:
        table.loc[table.run == name, "minutes"] = minutes(runs[name])
    store_table("benchmark_end_to_end", table, digits=3)
    print(table.round(1).to_string(index=False))
