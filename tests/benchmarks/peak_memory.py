"""The peak memory of a benchmark's process."""

import sys

import psutil


def peak_memory_gb():
    """The most that this process has held so far."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset / 1e9
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
