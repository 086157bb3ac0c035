"""Where files live, and how they are written: whole or not at all, and never over a user's."""

import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pooch

PACKAGE = Path(__file__).parent


def cache_folder() -> Path:
    """The folder for downloads and finished jobs: SIMADAPT_CACHE, or the user's cache."""
    return Path(os.environ.get("SIMADAPT_CACHE") or pooch.os_cache("simadapt")).expanduser()


def course_folder() -> Path:
    """The folder that holds notebooks/, figures/, data/ and docs/, installed or checked out."""
    installed = PACKAGE / "_course"
    return installed if installed.is_dir() else PACKAGE.parent.parent


def require_writable(file: Path) -> None:
    """Refuse at once a file whose folder cannot be made or written to."""
    nearest = next(folder for folder in file.absolute().parents if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise ValueError(f"{file} cannot be written: {nearest} is not a folder open to writing.")


def refuse_to_replace(
    paths: Iterable[Path], is_ours: Callable[[Path], bool] = lambda path: False
) -> None:
    """Call before any work. Each path must be writable, and free or a file that `is_ours`."""
    for path in paths:
        require_writable(path)
        if path.exists() and not (path.is_file() and is_ours(path)):
            raise ValueError(
                f"{path} would be replaced, but simadapt did not write it, or it has been edited "
                "since. Move it, or choose another place. Nothing was written."
            )


def earlier_files(folder: Path, names: Iterable[str], manifest: str) -> list[Path]:
    """What `write_folder` left in `folder`, unedited. Any other file of these names is refused."""
    try:
        digests = dict(json.loads((folder / manifest).read_bytes()))
    except (OSError, ValueError, TypeError):
        digests = {}
    ours = [
        path
        for name, digest in digests.items()
        if (path := folder / name).resolve().is_relative_to(folder.resolve())
        and path.is_file()
        and _digest(path) == digest
    ]
    refuse_to_replace((folder / name for name in names), set(ours).__contains__)
    return ours


def write_folder(folder: Path, files: Mapping[str, str | bytes | Path], manifest: str) -> None:
    """Write {relative name: text, bytes or a file to copy} in place of an earlier call's files.

    Their checksums go into the file `manifest`, by which a later call knows them.
    """
    earlier = earlier_files(folder, files, manifest)
    with staged_folder(folder) as draft:
        for name, content in files.items():
            data = content.read_bytes() if isinstance(content, Path) else content
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(data.encode() if isinstance(data, str) else data)
        write_atomically(draft / manifest, json.dumps({n: _digest(draft / n) for n in files}))
    for stale in set(earlier) - {folder / name for name in files}:
        stale.unlink()


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


@contextmanager
def staged_folder(folder: Path) -> Iterator[Path]:
    """An empty folder to fill. Its files move into `folder` only if the block ends well.

    A new `folder` appears whole, and never takes the place of one that was filled meanwhile.
    """
    target = folder.resolve()
    nearest = next(path for path in (target, *target.parents) if path.exists())
    draft = nearest / f".{uuid.uuid4().hex}"
    try:
        draft.mkdir()
        yield draft
        moves = [file for file in draft.rglob("*") if file.is_file()]
        for source in moves if nearest == target else [draft]:
            (place := target / source.relative_to(draft)).parent.mkdir(parents=True, exist_ok=True)
            source.replace(place)
    except OSError as error:
        raise ValueError(f"{folder} cannot be written: {error.strerror or error}.") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_atomically(path: str | Path, content: str | bytes) -> None:
    """Write so that a reader, a crash or a second writer never sees half a file."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(path)
    except OSError as error:  # name the file that was asked for, not its draft
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def as_text(cell: object) -> object:
    """Text that a spreadsheet would take for a formula gets an apostrophe."""
    return re.sub(r"^(?=\s*[=+\-@])", "'", cell) if isinstance(cell, str) else cell


def to_csv(table: pd.DataFrame, float_format: str | None = "%.6g") -> str:
    """The table as CSV, in which a user's text stays text."""
    return str(
        table.map(as_text).to_csv(index=False, float_format=float_format, lineterminator="\n")
    )


def read_cached(key: str) -> Any:
    """What the cache holds under `key`, a relative path. A damaged entry counts as absent: None."""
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
