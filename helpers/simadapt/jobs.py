"""Run many independent jobs: in parallel, with progress, and resumably.

Each finished job is one file in the cache, named by its `fingerprint`. So a killed sweep
resumes, two sweeps can share the cache, and changed code is never answered from old results. A job
carries its own seed and runs on one BLAS thread, so no number depends on the number of workers.
"""

import json
import os
import threading
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import ModuleType, SimpleNamespace
from typing import Any

import cloudpickle
import joblib
import pandas as pd
import psutil
from IPython import get_ipython
from IPython.display import display
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from simadapt.files import read_cached, write_cached
from simadapt.fingerprints import Fingerprints, NoFingerprint

Task = Callable[..., pd.DataFrame]


def sweep(
    task: Task, jobs: Sequence[Mapping[str, Any]], *, label: str, n_jobs: int = -1
) -> pd.DataFrame:
    """The rows of `task(**job)` for every job, in the order of `jobs`.

    `task` is a function whose frame holds numbers, text and booleans. It must take its data from
    its arguments: a file that it reads is not part of the fingerprint.
    SIMADAPT_SCHEDULER, which `--scheduler` sets, sends the jobs to that Dask cluster.
    """
    fingerprints, keep = Fingerprints(), True
    try:
        keys = [fingerprints.of((task, dict(job))) for job in jobs]
    except NoFingerprint as reason:
        warnings.warn(f"These results are not cached: {reason}", stacklevel=2)
        keys, keep = [uuid.uuid4().hex for _ in jobs], False
    results = {key: read_cached(f"results/{key}") for key in keys}
    waiting = {key: job for key, job in zip(keys, jobs, strict=True) if results[key] is None}
    with progress_bar(label, total=len(jobs), done=len(jobs) - len(waiting)) as bar:
        if waiting:
            workers = _workers(n_jobs if len(waiting) > 1 else 1)
            with _sent_whole(fingerprints.own_modules), workers as parallel:
                calls = (joblib.delayed(_run)(task, job, key) for key, job in waiting.items())
                for key, columns in parallel(calls):
                    if keep:
                        write_cached(f"results/{key}", columns)
                    results[key] = columns
                    bar.update()
    return pd.concat([pd.DataFrame(results[key]) for key in keys], ignore_index=True)


def local_workers(n_jobs: int) -> joblib.Parallel:
    """Processes that give their results as they finish, and end when this one does."""
    options = {"initializer": _end_with, "initargs": (os.getpid(),), "max_nbytes": None}
    return joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1, **options)


def _end_with(parent: int) -> None:
    def watch() -> None:
        try:
            psutil.Process(parent).wait()
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _run(task: Task, job: Mapping[str, Any], key: str) -> tuple[str, Any]:
    with threadpool_limits(1):  # through JSON, so that a fresh result equals a cached one
        return key, json.loads(json.dumps(task(**job).to_dict("list")))


@contextmanager
def _sent_whole(modules: set[ModuleType]) -> Iterator[None]:
    """Send a user's code to the workers. By name, they might run a version imported earlier."""
    known = cloudpickle.list_registry_pickle_by_value()
    added = [module for module in modules if module.__name__ not in known]
    for module in added:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)


@contextmanager
def _workers(n_jobs: int) -> Iterator[joblib.Parallel]:
    address = os.environ.get("SIMADAPT_SCHEDULER")
    if not address:
        yield local_workers(n_jobs)
        return
    with connect(address), joblib.parallel_config(backend="dask"):
        yield joblib.Parallel(-1, return_as="generator_unordered", batch_size=1)


def connect(address: str) -> Any:
    """A Dask client for the scheduler at `address`, or an error that says why there is none."""
    try:
        from distributed import Client
    except ImportError:
        raise ValueError('--scheduler needs the cluster extra: pip install ".[cluster]"') from None
    try:
        return Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise ValueError(f"No Dask scheduler answers at {address}: {error}") from None


@contextmanager
def progress_bar(label: str, total: int, done: int = 0) -> Iterator[tqdm]:
    """In a notebook the bar ends as the line it began as, so stored outputs hold no timings."""
    if get_ipython() is None:
        with tqdm(desc=label, total=total, initial=done, unit="job", mininterval=1) as bar:
            yield bar
        return

    summary = {"text/plain": f"{label}: {total} {'job' if total == 1 else 'jobs'}"}
    line = display(summary, raw=True, display_id=True)

    def show(text: str) -> None:
        if text.strip():
            line.update({"text/plain": text.strip()}, raw=True)

    screen = SimpleNamespace(write=show, flush=lambda: None)
    with tqdm(desc=label, total=total, initial=done, unit="job", file=screen, mininterval=1) as bar:
        yield bar
    line.update(summary, raw=True)
