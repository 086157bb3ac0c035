"""What a run rested on: its data files, any fallback to built-in data, and library versions."""

import platform
from importlib.metadata import version
from typing import Any

LIBRARIES = (
    "simadapt", "numpy", "scipy", "pandas", "scikit-learn", "cvxpy", "clarabel", "osqp", "daqp",
    "numba", "matplotlib", "joblib", "pillow",
)  # fmt: skip

checksums: dict[str, str] = {}  # SHA-256 of each data file that this process has read
fallbacks: list[str] = []  # public data that was wanted, and replaced by built-in data


def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


def record() -> dict[str, Any]:
    """The provenance of this process so far, ready for JSON."""
    return {
        "data_sha256": dict(sorted(checksums.items())),
        "fell_back_from": sorted(set(fallbacks)),
        "versions": library_versions(),
    }
