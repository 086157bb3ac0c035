"""Run many independent jobs: in parallel, with progress, and resumably.

Each finished job is one file in the cache, named by its `fingerprint`. So a killed sweep
resumes, two sweeps can share the cache, and changed code is never answered from old results. A job
carries its own seed and runs on one BLAS thread, so no number depends on the number of workers.

A fingerprint hashes a job's arguments and the code behind them. The package's code counts whole,
comments and docstrings aside. An installed library counts by its name and version. Anyone else's
code, such as a class in a notebook cell, counts by its bytecode and every global name that it uses.
"""

import ast
import dis
import json
import os
import pickle
import sys
import sysconfig
import threading
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import cloudpickle
import joblib
import pandas as pd
import psutil
from IPython import get_ipython
from IPython.display import display
from joblib.hashing import NumpyHasher
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from simadapt.files import PACKAGE, read_cached, write_cached
from simadapt.provenance import library_versions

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


NO_EFFECT = ("simadapt", "matplotlib")  # versions that cannot change a computed number
BOOKKEEPING = {
    "__builtins__", "__cached__", "__dataclass_fields__", "__dict__", "__doc__", "__firstlineno__",
    "__loader__", "__slotnames__", "__spec__", "__warningregistry__", "__weakref__", "_abc_impl",
}  # fmt: skip


class NoFingerprint(Exception):
    """The job holds something whose state cannot be read, such as an open file."""


class Fingerprints:
    """Fingerprints for the jobs of one sweep. `own_modules` gathers the user's modules in them."""

    def __init__(self) -> None:
        self.own_modules: set[ModuleType] = set()
        libraries = {k: number for k, number in library_versions().items() if k not in NO_EFFECT}
        self._setting = package_version(), libraries

    def of(self, job: object) -> str:
        try:
            return str(_CodeHasher(self).hash((self._setting, job)))
        except (TypeError, pickle.PicklingError) as error:
            raise NoFingerprint(str(error)) from None


def package_version() -> str:
    """A hash of the package's code and tables. An installed course is no part of it."""
    files = sorted(f for f in PACKAGE.rglob("*.*") if not f.is_relative_to(PACKAGE / "_course"))
    code = [_syntax(file.read_text(encoding="utf-8")) for file in files if file.suffix == ".py"]
    return str(joblib.hash([code, [f.read_bytes() for f in files if f.suffix == ".toml"]]))


class _CodeHasher(NumpyHasher):
    """joblib's hasher, except that functions, classes and modules count by their code."""

    def __init__(self, fingerprints: Fingerprints) -> None:
        super().__init__()
        self._fingerprints = fingerprints
        self._seen: dict[int, tuple[int, object]] = {}

    def save(self, obj: Any) -> None:
        is_code = isinstance(obj, type | FunctionType | ModuleType)
        if is_code and id(obj) in self._seen:
            obj = self._seen[id(obj)][0]
        elif is_code:
            self._seen[id(obj)] = len(self._seen), obj
            obj = self._describe(obj)
        elif isinstance(obj, frozenset):
            obj = set(obj)  # which joblib sorts
        elif isinstance(obj, property):
            obj = obj.fget, obj.fset
        elif isinstance(obj, cached_property):
            obj = (obj.func,)
        elif isinstance(obj, classmethod) or (callable(obj) and hasattr(obj, "__wrapped__")):
            obj = type(obj), obj.__wrapped__  # static, cached and compiled functions
        super().save(obj)

    def save_reduce(self, func: Any, args: Any, *rest: Any, **named: Any) -> None:
        """Pickle insists on naming an instance's class itself, which would pass `save` by."""
        state, items, pairs = (*rest, None, None, None)[:3]
        self.save((func, args, state, list(items or ()), list(pairs or ())))

    def _describe(self, code: type | FunctionType | ModuleType) -> tuple[Any, ...]:
        home = code.__name__ if isinstance(code, ModuleType) else code.__module__ or ""
        name, top = getattr(code, "__qualname__", ""), home.partition(".")[0]
        is_local = "<locals>" in name or hasattr(code, "__wrapped__")
        if top == "simadapt" or _is_installed(top):
            version = str(getattr(sys.modules.get(top), "__version__", ""))
            return home, name, version, _captured(code) if is_local else None
        if home != "__main__" and home in sys.modules:
            self._fingerprints.own_modules.add(sys.modules[home])
        if isinstance(code, FunctionType):
            return _bytecode(code.__code__, code.__doc__), _captured(code), _globals_used(code)
        members = {k: v for k, v in vars(code).items() if k not in BOOKKEEPING}
        return name, getattr(code, "__bases__", ()), members


def _is_installed(package: str) -> bool:
    if package in sys.stdlib_module_names:
        return True
    file = Path(getattr(sys.modules.get(package), "__file__", None) or "")
    in_environment = file.is_relative_to(sysconfig.get_path("purelib"))
    return in_environment or not {"site-packages", "dist-packages"}.isdisjoint(file.parts)


def _captured(code: object) -> tuple[Any, ...]:
    """A function's default arguments, and the values in its closure."""
    if not isinstance(code, FunctionType):
        return ()
    cells = []
    for cell in code.__closure__ or ():
        with suppress(ValueError):  # not assigned yet
            cells.append(cell.cell_contents)
    return code.__defaults__, code.__kwdefaults__, cells


def _bytecode(code: CodeType, docstring: str | None = None) -> tuple[Any, ...]:
    constants = [_bytecode(c) if isinstance(c, CodeType) else c for c in code.co_consts]
    if docstring is not None and constants[:1] == [docstring]:
        constants[0] = None
    return code.co_code, constants, code.co_names, code.co_varnames, code.co_exceptiontable


def _globals_used(function: FunctionType) -> dict[str, Any]:
    """The global values that a function names, and the modules that it imports when it runs."""
    used, codes = {}, [function.__code__]
    while codes:
        code = codes.pop()
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        steps = list(dis.get_instructions(code))
        for k, step in enumerate(steps):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in function.__globals__:
                used[step.argval] = function.__globals__[step.argval]
            elif step.opname == "IMPORT_NAME":
                name = "." * steps[k - 2].argval + step.argval  # the level of a relative import
                with suppress(ImportError):
                    package = function.__globals__.get("__package__")
                    used[f"import {name}"] = import_module(resolve_name(name, package))
    return used


@cache
def _syntax(source: str) -> str:
    """The syntax tree, without docstrings."""
    for node in ast.walk(tree := ast.parse(source)):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = node.body[ast.get_docstring(node) is not None :]
    return ast.dump(tree)
