"""Get a public file: from the mirror, else the cache, else the network. Always checksummed.

SIMADAPT_DATA names a read-only mirror, SIMADAPT_CACHE moves the cache, and SIMADAPT_OFFLINE=1
forbids the network.
"""

import os
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import pooch

from simadapt import provenance
from simadapt.storage import cache_folder

SOURCES: dict[str, dict[str, str]] = tomllib.loads(
    Path(__file__).with_name("sources.toml").read_text(encoding="utf-8")
)
TIMEOUT_SECONDS = 5  # short, so that a machine without a network falls back quickly

T = TypeVar("T")


class DataUnavailable(ValueError):
    """The file is in neither the mirror nor the cache, and could not be downloaded."""


class WrongChecksum(ValueError):
    """The file is there, but is not the published one."""


def fetch(name: str) -> Path:
    """The path of a verified copy of `name`, a key of sources.toml."""
    sha256 = SOURCES[name]["sha256"]
    path = _from_mirror(name, sha256) or _from_cache(name, sha256) or _download(name, sha256)
    provenance.checksums[name] = sha256
    return path


def real_or_builtin(real: Callable[[], T], builtin: Callable[[], T], wanted: str, used: str) -> T:
    """The rule behind dataset="auto": real data if it can be had, else built-in, with a notice."""
    try:
        return real()
    except DataUnavailable as reason:
        provenance.fallbacks.append(wanted)
        print(f"NOTICE: using {used} in place of {wanted}.\n{reason}")
        return builtin()


def _from_mirror(name: str, sha256: str) -> Path | None:
    mirror = os.environ.get("SIMADAPT_DATA")
    if not mirror or not (path := Path(mirror).expanduser() / name).is_file():
        return None
    if pooch.file_hash(str(path)) != sha256:
        raise WrongChecksum(
            f"{name} in the mirror (SIMADAPT_DATA) is truncated or is another file: "
            f"its SHA-256 should be {sha256}. Replace it or remove it."
        )
    return path


def _from_cache(name: str, sha256: str) -> Path | None:
    path = cache_folder() / name
    return path if path.is_file() and pooch.file_hash(str(path)) == sha256 else None


def _download(name: str, sha256: str) -> Path:
    if os.environ.get("SIMADAPT_OFFLINE", "").lower() not in ("", "0", "false", "no"):
        raise DataUnavailable(
            f"{name} is in neither the mirror (SIMADAPT_DATA) nor the cache, "
            "and SIMADAPT_OFFLINE forbids downloading it."
        )
    url, target = SOURCES[name]["url"], cache_folder() / name
    pooch.get_logger().setLevel("WARNING")  # its notices would differ between first and later runs
    try:
        # pooch checks a temporary file and only then moves it, so a bad one is never cached.
        downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
        pooch.retrieve(url, f"sha256:{sha256}", target.name, target.parent, downloader=downloader)
    except OSError as error:
        raise DataUnavailable(
            f"{name} could not be downloaded from {url} ({type(error).__name__}). "
            "Nothing was cached."
        ) from error
    except ValueError as error:
        raise WrongChecksum(
            f"The download of {name} from {url} is truncated or is another file: "
            f"its SHA-256 should be {sha256}. Nothing was cached."
        ) from error
    return target
