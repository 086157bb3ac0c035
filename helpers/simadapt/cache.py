"""The cache of finished work, for sweeps and for features. A damaged entry counts as absent."""

import hashlib
import json
from typing import Any

from simadapt.files import cache_folder, write_atomically


def read_cached(key: str) -> Any:
    """What was stored under `key`, which is a relative path, or None."""
    try:
        stated, _, content = (cache_folder() / key).read_bytes().partition(b"\n")
    except OSError:
        return None
    return json.loads(content) if stated == _checksum(key, content) else None


def write_cached(key: str, value: Any) -> None:
    """Store anything that JSON can hold. Unlike a pickle, an entry can never run code."""
    content = json.dumps(value).encode()
    write_atomically(cache_folder() / key, _checksum(key, content) + b"\n" + content)


def _checksum(key: str, content: bytes) -> bytes:
    """It covers the key too, so that no entry can pass for another."""
    return hashlib.sha256(key.encode() + content).hexdigest().encode()
