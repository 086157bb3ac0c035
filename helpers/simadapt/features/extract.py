"""Run an extractor over many items: in batches, with progress, and through the cache."""

import hashlib
import io
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import cpu_count

from simadapt.files import cache_folder, write_atomically
from simadapt.jobs import progress_bar
from simadapt.reading.notes import Doubt, some_of

NAMED = "named"
BATCH = 16  # items between two writes to the cache
MOST_THREADS = 4  # each holds a decoded file

Values = dict[str, Any]  # one item's value for each descriptor that applies to it
NOTE = "note"  # a key of Values: how the item was shortened


class Unusable(ValueError):
    """A file that has no values. The message completes "The sound of 'a' ..."."""


class Descriptor(NamedTuple):
    distance: str
    description: str


@dataclass(frozen=True)
class Extractor:
    name: str  # "named", or a model
    kind: str  # "picture", "sound" or "text"
    version: str  # changes when the values do
    run: Callable[[Sequence[Any]], Iterable[Values | Unusable]]
    descriptor: Callable[[str], Descriptor]
    libraries: str | None  # their versions, for the cache. None: too quick to be worth caching


def extract(extractor: Extractor, inputs: pd.Series) -> tuple[pd.DataFrame, list[str]]:
    """A column for each descriptor, empty where it is unknown, and notes that name items.

    `inputs` holds each id's path or text, or None.
    """
    given = inputs.dropna()
    if extractor.kind == "text":  # texts of one length need the least padding
        given = given.sort_values(key=lambda texts: texts.map(len), kind="stable")
    if extractor.libraries is None:
        found = list(extractor.run(given.tolist()))
    elif len(given) <= BATCH:
        found = _through_cache(extractor, given.tolist())
    else:
        found = []
        with progress_bar(f"Features of {extractor.kind}s", len(given)) as bar:
            for start in range(0, len(given), BATCH):
                batch = given.iloc[start : start + BATCH].tolist()
                found += _through_cache(extractor, batch)
                bar.update(len(batch))

    rows, faults, shortened = {}, defaultdict(list), defaultdict(list)
    for item, values in zip(given.index.tolist(), found, strict=True):
        if isinstance(values, Unusable):
            faults[str(values)].append(item)
            continue
        if NOTE in values:
            shortened[values.pop(NOTE)].append(item)
        rows[item] = values
    if len(given) < len(inputs):
        faults["is absent"] = inputs.index[inputs.isna()].tolist()
    start_of = f"The {extractor.kind} of {{}}"
    notes: list[str] = [
        Doubt(f"{start_of.format(some_of(ids))} {fault}, so its features are unknown.")
        for fault, ids in faults.items()
    ]
    notes += [f"{start_of.format(some_of(ids))} {how}." for how, ids in shortened.items()]
    names = dict.fromkeys(name for values in rows.values() for name in values)
    columns = {name: [rows.get(item, {}).get(name) for item in inputs.index] for name in names}
    return pd.DataFrame(columns, inputs.index), notes


def each(function: Callable[[Any], Any], inputs: Sequence[Any]) -> list[Any]:
    """The function's result for each input, or the `Unusable` that it raised. Uses threads."""

    def attempt(one: Any) -> Any:
        try:
            return function(one)
        except Unusable as fault:
            return Unusable(str(fault))  # without the traceback, which holds the decoded file

    with ThreadPoolExecutor(min(cpu_count(), MOST_THREADS)) as pool:
        return list(pool.map(attempt, inputs))


def digest(content: Path | str) -> str:
    """The SHA-256 of a file's bytes, or of a text."""
    if isinstance(content, str):
        return hashlib.sha256(content.encode(errors="replace")).hexdigest()
    try:
        with content.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise Unusable(f"cannot be opened ({error.strerror})") from None


def _through_cache(extractor: Extractor, inputs: list[Any]) -> list[Values | Unusable]:
    maker = digest(f"{extractor.kind} {extractor.version} {extractor.libraries}")[:16]
    folder = cache_folder() / "features" / maker
    keys = each(digest, inputs)
    found = [key if isinstance(key, Unusable) else _load(folder / f"{key}.npy") for key in keys]
    if new := [k for k, values in enumerate(found) if values is None]:
        for k, values in zip(new, extractor.run([inputs[k] for k in new]), strict=True):
            found[k] = values
            if not isinstance(values, Unusable):
                _store(folder / f"{keys[k]}.npy", values)
    return [values for values in found if values is not None]


def _store(path: Path, values: Values) -> None:
    arrays = {name: np.asarray(value) for name, value in values.items()}
    fields = [(name, array.dtype, array.shape) for name, array in arrays.items()]
    file = io.BytesIO()
    np.save(file, np.array(tuple(arrays.values()), fields))  # one record, and no pickle
    write_atomically(path, file.getvalue())


def _load(path: Path) -> Values | None:
    try:
        record = np.load(path)
    except (OSError, ValueError, EOFError):
        return None
    return {n: record[n] if record[n].ndim else record[n].item() for n in record.dtype.names}
