"""Sweeps resume, share a cache, and give the same numbers on any workers."""

import os
import shutil
import subprocess
import sys
import time

import jobs
import numpy as np
import pandas as pd
import psutil
import pytest

from simadapt import jobs as sweeps
from simadapt.analysis.protocol import stepwise
from simadapt.cli import main

LEARNERS = ["gradient-descent", "qp-slack", "logistic"]
SETS = {"all": np.random.default_rng(0).normal(0.3, 1, (30, 4))}


@pytest.fixture
def log(tmp_path, empty_cache, monkeypatch):
    (path := tmp_path / "log").touch()
    monkeypatch.setenv("JOB_LOG", str(path))
    return lambda: [int(seed) for seed in path.read_bytes().split()]


def start(**environment):
    command = [sys.executable, jobs.__file__]
    return subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.PIPE)


def test_a_killed_sweep_resumes_where_it_stopped(log):
    with start(HANG_AT="5") as process:
        while 5 not in log() and process.poll() is None:
            time.sleep(0.05)
        process.kill()
    assert jobs.run().value.iloc[-1] == np.random.default_rng(7).random(3)[-1]
    assert log() == [0, 1, 2, 3, 4, 5, 5, 6, 7]


def test_two_sweeps_at_once_agree_and_a_damaged_result_is_redone(log, empty_cache):
    first, second = (process.communicate()[0].decode() for process in [start(), start()])
    runs = len(log())
    next(empty_cache.glob("results/*")).write_bytes(b'{"seed": [1')
    assert first == second == jobs.run().to_csv()
    assert len(log()) == runs + 1


def test_the_number_of_workers_changes_nothing(empty_cache):
    alone = stepwise(LEARNERS, SETS, permutations=2, n_jobs=1)
    shutil.rmtree(empty_cache)
    together = stepwise(LEARNERS, SETS, permutations=2, n_jobs=2)
    pd.testing.assert_frame_equal(alone, together, check_exact=True)


def test_results_are_keyed_by_the_packages_code_but_not_its_comments(tmp_path, monkeypatch):
    monkeypatch.setattr(sweeps, "PACKAGE", shutil.copytree(sweeps.PACKAGE, tmp_path / "package"))

    def version_after(file, line):
        with (sweeps.PACKAGE / file).open("a", encoding="utf-8") as source:
            source.write(line)
        return sweeps.Fingerprints().of("any job")

    before = version_after("learners/augmented_lagrangian.py", "# a comment\n")
    assert version_after("style.py", "# another\n") == before
    assert version_after("learners/augmented_lagrangian.py", "x = 1\n") != before


@pytest.mark.slow
def test_a_dask_cluster_runs_the_jobs_and_gives_the_same_numbers(
    empty_cache, monkeypatch, tmp_path
):
    from distributed import Client, LocalCluster, get_task_stream

    local = stepwise(LEARNERS, SETS, permutations=2, n_jobs=1)
    shutil.rmtree(empty_cache)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        with monkeypatch.context() as patch, get_task_stream(client) as stream:
            patch.setenv("SIMADAPT_SCHEDULER", cluster.scheduler_address)
            remote = stepwise(LEARNERS, SETS, permutations=2)
        assert len(stream.data) >= 6
        pd.testing.assert_frame_equal(local, remote, check_exact=True)

        monkeypatch.setenv("SIMADAPT_SCHEDULER", "")  # so that the command's setting is undone
        arguments = ["run", "03", "-p", "dataset", "simulated", "-p", "orders", "2"]
        arguments += ["--out", str(tmp_path / "out"), "--scheduler", cluster.scheduler_address]
        with get_task_stream(client) as stream:
            assert main(arguments) == 0
        assert len(stream.data) >= 2


def test_workers_end_with_their_parent(log):
    with start(HANG_AT="0", WORKERS="2") as process:
        while 0 not in log() and process.poll() is None:
            time.sleep(0.05)
        workers = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    deadline = time.monotonic() + 60  # half of the job's own sleep
    while (alive := [w for w in workers if is_running(w)]) and time.monotonic() < deadline:
        time.sleep(0.2)
    assert len(workers) >= 2 and not alive


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
