"""Get a public file: from the mirror, else the cache, else the network. Always checksummed.

SIMADAPT_DATA names a read-only mirror, SIMADAPT_CACHE moves the cache, and SIMADAPT_OFFLINE=1
forbids the network.
"""

import json
import os
import tomllib
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

import pooch
import requests
from requests.adapters import HTTPAdapter, Retry
from tqdm import tqdm

from simadapt import provenance
from simadapt.files import cache_folder

SOURCES: dict[str, dict[str, str]] = tomllib.loads(
    Path(__file__).with_name("sources.toml").read_text(encoding="utf-8")
)
# A server that answers gets patience. One that cannot be reached, or stays silent, is not asked
# again, so that a machine without a network falls back in seconds.
TIMEOUT_SECONDS = (5, 30)  # to connect, and between bytes
RETRY = Retry(
    total=4,
    connect=0,
    read=0,
    other=0,
    backoff_factor=1,
    status_forcelist=(429, 500, 502, 503, 504),
    raise_on_status=False,
    retry_after_max=30,
)
KNOWN_MISSING = "SIMADAPT_KNOWN_MISSING"  # JSON: the files that `fetch_ahead` failed on, and why

T = TypeVar("T")


class DataUnavailable(ValueError):
    """The file is in neither the mirror nor the cache, and could not be downloaded."""


class WrongChecksum(ValueError):
    """The file is there, but is not the published one."""


class WrongDownload(WrongChecksum, DataUnavailable):
    """Something else arrived, such as a proxy's web page. "auto" falls back from this too."""


def fetch(name: str) -> Path:
    """The path of a verified copy of `name`, a key of sources.toml."""
    sha256 = SOURCES[name]["sha256"]
    path = _from_mirror(name, sha256) or _from_cache(name, sha256) or _download(name, sha256)
    provenance.checksums[name] = sha256
    return path


def fetch_ahead(prefixes: Collection[str]) -> dict[str, str]:
    """Download the files whose names start so, with progress. Returns why any could not be had."""
    names = [name for name in SOURCES if name.startswith(tuple(prefixes))]
    sums = {name: SOURCES[name]["sha256"] for name in names}
    absent = [n for n in names if not (_from_mirror(n, sums[n]) or _from_cache(n, sums[n]))]
    missing: dict[str, str] = {}
    failing_hosts: dict[str, BaseException] = {}
    for name in tqdm(absent, "Downloading", unit="file", disable=not absent or is_offline()):
        host = urlsplit(SOURCES[name]["url"]).netloc
        if host in failing_hosts:
            missing[name] = _failure(name, _cause(failing_hosts[host]))
            continue
        try:
            _download(name, sums[name])
        except DataUnavailable as reason:
            missing[name] = str(reason)
            if reason.__cause__ and _fails_every_file(reason.__cause__):
                failing_hosts[host] = reason.__cause__
    return missing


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


def is_offline() -> bool:
    return os.environ.get("SIMADAPT_OFFLINE", "").lower() not in ("", "0", "false", "no")


def _download(name: str, sha256: str) -> Path:
    if is_offline():
        raise DataUnavailable(
            f"{name} is in neither the mirror (SIMADAPT_DATA) nor the cache, "
            "and SIMADAPT_OFFLINE forbids downloading it."
        )
    if reason := json.loads(os.environ.get(KNOWN_MISSING, "{}")).get(name):
        raise DataUnavailable(reason)
    url, target = SOURCES[name]["url"], cache_folder() / name
    pooch.get_logger().setLevel("WARNING")  # its notices would differ between first and later runs
    try:
        # pooch checks a temporary file and only then moves it, so a bad one is never cached.
        pooch.retrieve(url, f"sha256:{sha256}", target.name, target.parent, downloader=_get)
    except OSError as error:
        raise DataUnavailable(_failure(name, _cause(error))) from error
    except ValueError as error:
        cause = "what arrived has the wrong SHA-256: it is cut short, or is a proxy's web page"
        raise WrongDownload(_failure(name, cause)) from error
    return target


def _get(url: str, file: str, _pooch: object) -> None:
    with requests.Session() as session:
        for scheme in ("http://", "https://"):  # a redirect may lead to any address
            session.mount(scheme, HTTPAdapter(max_retries=RETRY))
        response = session.get(url, timeout=TIMEOUT_SECONDS)
    response.raise_for_status()
    Path(file).write_bytes(response.content)


def _cause(error: BaseException) -> str:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"the server answered {error.response.status_code} {error.response.reason}"
    if isinstance(error, requests.RequestException):
        return f"the connection failed ({type(error).__name__})"
    return f"the cache folder cannot be written ({error}); SIMADAPT_CACHE moves it"


def _fails_every_file(error: BaseException) -> bool:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return error.response.status_code in RETRY.status_forcelist
    return isinstance(error, requests.ConnectionError | requests.Timeout)


def _failure(name: str, cause: str) -> str:
    return (
        f"{name} could not be downloaded: {cause}. To get it by hand, save "
        f"{SOURCES[name]['url']} as {cache_folder() / name}"
    )
