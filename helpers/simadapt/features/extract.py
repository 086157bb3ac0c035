"""Run an extractor over many items: in batches, with progress, and through the cache."""

import hashlib
import time
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import cpu_count

from simadapt import provenance
from simadapt.checks import Doubt, some_of
from simadapt.files import read_cached, write_cached
from simadapt.jobs import progress_bar
from simadapt.reading.decoding import Unreadable

NAMED, EMBEDDING = "named", "embedding"  # the extractor with no model; a model's final output
BATCH = 16  # items between two writes to the cache
THREADS = min(cpu_count(), 4)  # each holds a decoded file
SETTLED = 2  # seconds. Within one tick of a disk's clock, a file can change and keep its times

Values = dict[str, Any]  # one item's value for each descriptor that applies to it
NOTE = "note"  # a key of Values: how the item was shortened


class Descriptor(NamedTuple):
    distance: str
    description: str


@dataclass(frozen=True)
class Extractor:
    name: str  # "named", or a model
    kind: str  # "picture", "sound" or "text"
    version: str  # a number that rises when values change, then a space and any setting
    run: Callable[[Sequence[Any]], Iterable[Values | Unreadable]]
    descriptor: Callable[[str], Descriptor]
    libraries: Sequence[str] = ()  # those that decide the values; with none, nothing is cached
    # Whether a descriptor of an earlier version, given by number, still has the same values.
    unchanged: Callable[[str, str], bool] = lambda number, descriptor: False
    variant: str = ""  # anything else that decides which descriptors there are


class Extracted(NamedTuple):
    values: pd.DataFrame  # a column for each descriptor, empty where it is unknown
    notes: list[str]
    unreadable: dict[Any, str]  # by id, such as "a.mp3 is cut short"


def extract(extractor: Extractor, inputs: pd.Series) -> Extracted:
    """Describe each item. `inputs` holds each id's path or text, or None."""
    given = inputs.dropna()
    if extractor.kind == "text":  # texts of one length need the least padding
        given = given.sort_values(key=lambda texts: texts.map(len), kind="stable")
    todo = given.tolist()
    found = _through_cache(extractor, todo) if extractor.libraries else extractor.run(todo)
    rows, unreadable, shortened = {}, {}, defaultdict(list)
    for item, values in zip(given.index.tolist(), found, strict=True):
        if isinstance(values, Unreadable):
            unreadable[item] = f"{values.path.name} {values.fault}"
            continue
        if NOTE in values:
            shortened[values.pop(NOTE)].append(item)
        rows[item] = values
    notes = [f"The {extractor.kind} of {some_of(ids)} {how}." for how, ids in shortened.items()]
    if absent := inputs.index[inputs.isna()].tolist():
        ending = "is absent, so its features are unknown."
        notes.append(Doubt(f"The {extractor.kind} of {some_of(absent)} {ending}"))
    names = dict.fromkeys(name for values in rows.values() for name in values)
    ids = inputs.index.tolist()
    columns = {name: [rows.get(item, {}).get(name) for item in ids] for name in names}
    return Extracted(pd.DataFrame(columns, inputs.index), notes, unreadable)


def each(function: Callable[[Any], Any], inputs: Sequence[Any]) -> list[Any]:
    """The function's result for each input, or the `Unreadable` that it raised. Uses threads."""

    def attempt(one: Any) -> Any:
        try:
            return function(one)
        except Unreadable as error:
            return Unreadable(error.path, error.fault)  # its traceback holds the decoded file

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(attempt, inputs))


def digest(content: Path | str) -> str:
    """The SHA-256 of a text, or of a file's bytes. A file is read only if it has been touched."""
    if isinstance(content, str):
        return hashlib.sha256(content.encode(errors="replace")).hexdigest()
    try:
        status = content.stat()
        stamp = [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        key = f"features/files/{digest(str(content.absolute()))}"
        if (known := read_cached(key)) and known["stamp"] == stamp:
            return str(known["sha256"])
        settled = time.time() - max(status.st_mtime, status.st_ctime) > SETTLED
        with content.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise Unreadable(content, f"cannot be opened ({error.strerror})") from None
    if settled:
        write_cached(key, {"stamp": stamp, "sha256": sha256})
    return sha256


def _through_cache(extractor: Extractor, inputs: list[Any]) -> list[Values | Unreadable]:
    libraries = provenance.note_extractor(
        f"{Path(extractor.name).name} {extractor.kind}", extractor.version, extractor.libraries
    )
    maker = f"{extractor.kind} {extractor.version} {libraries}{extractor.variant}"
    folder = f"features/{digest(maker)[:16]}"
    found: list[Any] = []
    progress = progress_bar(f"Features of {extractor.kind}s", len(inputs))
    with progress if len(inputs) > BATCH else nullcontext() as bar:
        for start in range(0, len(inputs), BATCH):
            batch = inputs[start : start + BATCH]
            keys = each(digest, batch)
            ready = [k if isinstance(k, Unreadable) else _load(f"{folder}/{k}") for k in keys]
            if new := [n for n, values in enumerate(ready) if values is None]:
                for n, values in zip(new, extractor.run([batch[n] for n in new]), strict=True):
                    ready[n] = values
                    if not isinstance(values, Unreadable):
                        _store(f"{folder}/{keys[n]}", values)
            found += ready
            if bar is not None:
                bar.update(len(batch))
    return found


def _store(key: str, values: Values) -> None:
    """A vector goes as its type and its bytes, which is exact, short and quick to read."""
    entry = {
        name: [v.dtype.str, b64encode(v.tobytes()).decode()] if np.ndim(v) else np.array(v).item()
        for name, v in values.items()
    }
    write_cached(key, entry)


def _load(key: str) -> Values | None:
    if (entry := read_cached(key)) is None:
        return None
    return {
        name: np.frombuffer(bytearray(b64decode(v[1])), v[0]) if isinstance(v, list) else v
        for name, v in entry.items()
    }
