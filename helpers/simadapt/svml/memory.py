"""Refuse a fit that cannot finish, before it has used any time or memory."""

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


def require_memory(numbers: float, limit_gb: float | None, purpose: str, way_out: str) -> None:
    """Raise a ValueError unless that many float64 numbers fit."""
    needed, limit = 8 * numbers / GB, limit_gb or available_bytes() / GB
    if needed > limit:
        source = "max_memory_gb allows" if limit_gb else "is available"
        allowed = f"{source} {limit:.3g} GB" if limit_gb else f"{limit:.3g} GB {source}"
        raise ValueError(f"{purpose} needs up to {needed:.3g} GB of memory; {allowed}. {way_out}")
