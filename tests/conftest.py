import os

import matplotlib
import pytest

from simadapt.datasets.download import SOURCES, DataUnavailable, fetch

matplotlib.use("Agg")


@pytest.fixture(scope="session")
def missing_data():
    """Why the public data cannot be had, or None if it can."""
    try:
        for name in SOURCES:
            fetch(name)
    except DataUnavailable as reason:
        if os.environ.get("SIMADAPT_REQUIRE_DATA"):
            raise
        return str(reason)
    return None


@pytest.fixture(autouse=True)
def skip_without_real_data(request):
    if request.node.get_closest_marker("real_data") and request.getfixturevalue("missing_data"):
        pytest.skip("no public data, so the reproduction was not checked")


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """A cache of the test's own, so that no sweep is answered from stored results."""
    monkeypatch.setenv("SIMADAPT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
