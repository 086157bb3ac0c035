"""The package's layers, what notebooks may import, and the public names' docstrings."""

import ast
import doctest
import re

import networkx as nx
import pytest

import simadapt
from simadapt.files import PACKAGE

LAYERS = [
    "likelihoods style checks provenance unpickling files jobs",
    "datasets",
    "reading",
    "features",
    "studies",
    "learners svml",
    "analysis",
    "collecting",
    "report",
    "plots widgets",
    "course",
    "cli __init__ __main__",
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


def test_no_modules_import_each_other_in_a_circle():
    files = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path
        for path in PACKAGE.rglob("*.py")
    }
    graph = nx.DiGraph()
    for module, path in files.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    names = f"{node.module}.{alias.name}", node.module, f"{node.module}.__init__"
                    graph.add_edges_from([(module, name) for name in names if name in files][:1])
    assert len(graph) > 50 and list(nx.simple_cycles(graph)) == []


@pytest.mark.parametrize("folder", ["learners", "svml"])
def test_learners_know_arrays_only(folder):
    used = {part for home, part, file in imports() if home == folder and file != "benchmark.py"}
    assert used <= {folder, "likelihoods", "checks"}


@pytest.mark.parametrize("name", simadapt.__all__)
def test_every_public_name_has_an_example_that_runs(name, empty_cache, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    public = getattr(simadapt, name)
    assert re.search(r"^ *Examples\n *-+\n", public.__doc__, re.M)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for test in doctest.DocTestFinder().find(public):
        runner.run(test)
    assert runner.tries and not runner.failures
