"""The memory that is free and that was used, so that a fit too large is refused up front."""

import sys
from contextlib import suppress
from pathlib import Path

import psutil

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
GB = 1e9


def available_bytes() -> float:
    available = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # no container, or one whose limit is "max"
        return min(available, int(CONTAINER_LIMIT.read_text()) - psutil.Process().memory_info().rss)
    return available


def peak_memory_gb() -> float:
    """The most that this process has held so far, in earlier jobs too."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset / GB
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / GB


def require_memory(numbers: float, limit_gb: float | None, purpose: str, way_out: str) -> None:
    """Raise a ValueError unless that many float64 numbers fit."""
    needed, limit = 8 * numbers / GB, limit_gb or available_bytes() / GB
    if needed > limit:
        size = f"{limit:.3g} GB"
        allowed = f"max_memory_gb allows {size}" if limit_gb else f"{size} is available"
        raise ValueError(f"{purpose} needs up to {needed:.3g} GB of memory; {allowed}. {way_out}")
