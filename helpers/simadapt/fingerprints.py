"""A hash of everything that a job's result depends on: its arguments, and the code behind them.

Code counts in one of three ways. The package's: all of its source, comments and docstrings
aside. An installed library's: its name and version. Anyone
else's, such as a class in a notebook cell: its bytecode, and every global name that it uses.
"""

import ast
import dis
import pickle
import sys
import sysconfig
from contextlib import suppress
from functools import cache, cached_property
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import joblib
from joblib.hashing import NumpyHasher

from simadapt.files import PACKAGE
from simadapt.provenance import library_versions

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
