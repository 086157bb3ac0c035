"""The memory that is free and that was used, so that a fit too large is refused up front."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

OWN_CGROUPS, CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
GB = 1e9


def available_bytes() -> float:
    """What the machine has free, or less if a container or a batch system sets a limit."""
    held = psutil.Process().memory_info().rss
    room = [max(0, limit - held) for limit in _cgroup_limits()]
    return min([psutil.virtual_memory().available, *room])


def _cgroup_limits() -> Iterator[int]:
    """The memory limits of this process's cgroup and of each one above it, in v2 or v1."""
    for line in OWN_CGROUPS.read_text("utf-8").splitlines() if OWN_CGROUPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            root, name = CGROUP_ROOT, "memory.max"
        elif "memory" in controllers.split(","):
            root, name = CGROUP_ROOT / controllers, "memory.limit_in_bytes"
        else:
            continue
        own = Path(path.lstrip("/"))
        for group in own, *own.parents:
            with suppress(OSError, ValueError):  # hidden from a container, or the limit is "max"
                yield int((root / group / name).read_text("utf-8"))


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
