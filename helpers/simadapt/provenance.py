"""What a run rested on: its data files, any fallback to built-in data, and library versions."""

import json
import platform
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from typing import Any

LIBRARIES = (
    "simadapt", "numpy", "scipy", "pandas", "scikit-learn", "cvxpy", "clarabel", "osqp", "daqp",
    "numba", "matplotlib", "joblib", "pillow",
)  # fmt: skip

checksums: dict[str, str] = {}  # SHA-256 of each data file that this process has read
fallbacks: list[str] = []  # public data that was wanted, and replaced by built-in data
extractors: dict[str, dict[str, str]] = {}  # what has made features, with its libraries' versions


def note_extractor(name: str, own_version: str, libraries: Iterable[str]) -> dict[str, str]:
    """Put an extractor of features on record, and give the versions of its libraries."""
    versions = {library: version(library) for library in libraries}
    extractors[name] = {"version": own_version} | versions
    return versions


def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


def run_record(results: Any) -> str:
    """A notebook's `results` and this process's provenance, as one line of JSON."""
    results = _plain(results)
    return json.dumps({"results": results if isinstance(results, dict) else {}} | record())


def _plain(value: Any) -> Any:
    """Arrays as lists, pandas tables as dictionaries, and anything else that JSON lacks as text."""
    for conversion in ("to_dict", "tolist"):
        if hasattr(value, conversion):
            return _plain(getattr(value, conversion)())
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    return value if isinstance(value, str | int | float | None) else str(value)


def record() -> dict[str, Any]:
    """The provenance of this process so far, ready for JSON."""
    used = {n: v for one in extractors.values() for n, v in one.items() if n != "version"}
    return {
        "data_sha256": dict(sorted(checksums.items())),
        "fell_back_from": sorted(set(fallbacks)),
        "versions": library_versions() | used,
    } | ({"extractors": dict(sorted(extractors.items()))} if extractors else {})
