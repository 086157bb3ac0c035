"""The package's layers, what notebooks may import, and the public names' docstrings."""

import ast
import doctest
import re
from importlib import import_module

import nbformat
import pytest

import simadapt
from simadapt.course.catalogue import find_notebooks
from simadapt.storage import PACKAGE

LAYERS = [
    "_likelihoods _style checks progress provenance released storage",
    "datasets",
    "reading",
    "features",
    "studies",
    "learners svml",
    "analysis",
    "collecting",
    "report",
    "plots widgets",
    "experiments",
    "course",
    "commands _retired __init__ __main__",
]
LEVEL = {name: k for k, names in enumerate(LAYERS) for name in names.split()}


def imports():
    """(importing part, imported part, file) for every import within the package."""
    for path in PACKAGE.rglob("*.py"):
        home = path.relative_to(PACKAGE).with_suffix("").parts[0]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for package, *parts in ((start + alias.name).split(".") for alias in node.names):
                    if package == "simadapt" and parts[0] != "__version__":
                        yield home, parts[0], path.name


def test_imports_run_downwards():
    assert [found for found in imports() if LEVEL[found[1]] > LEVEL[found[0]]] == []


@pytest.mark.parametrize("folder", ["learners", "svml"])
def test_learners_know_arrays_only(folder):
    assert {part for home, part, _ in imports() if home == folder} <= {
        folder,
        "_likelihoods",
        "checks",
        "released",
    }


def test_notebooks_import_only_what_a_dozen_modules_offer():
    modules = set()
    for path in find_notebooks([]):
        text = "\n".join(cell.source for cell in nbformat.read(path, 4).cells)
        for module, names in re.findall(r"^from (simadapt\S*) import (\([^)]*\)|.*)", text, re.M):
            modules.add(module)
            offered = {*import_module(module).__all__, *(LEVEL if module == "simadapt" else ())}
            assert set(re.findall(r"\w+", re.sub(r" as \w+", "", names))) <= offered, path.name
    assert len(modules) <= 12 and all(module.count(".") <= 1 for module in modules)


@pytest.mark.parametrize("name", simadapt.__all__)
def test_every_public_name_has_an_example_that_runs(name, empty_cache, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    public = getattr(simadapt, name)
    assert re.search(r"^ *Examples\n *-+\n", public.__doc__, re.M)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for test in doctest.DocTestFinder().find(public):
        runner.run(test)
    assert runner.tries and not runner.failures
