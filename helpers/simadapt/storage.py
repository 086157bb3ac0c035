"""Where files live, and how they are written: whole or not at all."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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


@contextmanager
def staged_folder(folder: Path) -> Iterator[Path]:
    """An empty folder to fill. Its entries move into `folder` only if the block ends well."""
    target = folder.resolve()
    nearest = next(path for path in (target, *target.parents) if path.exists())
    draft = nearest / f".{uuid.uuid4().hex}"
    try:
        draft.mkdir()
        yield draft
        target.mkdir(parents=True, exist_ok=True)
        for entry in list(draft.iterdir()):
            entry.replace(target / entry.name)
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


def to_csv(table: pd.DataFrame) -> str:
    """The table as CSV. Text that a spreadsheet would take for a formula gets an apostrophe."""

    def as_text(cell: object) -> object:
        return re.sub(r"^(?=\s*[=+\-@])", "'", cell) if isinstance(cell, str) else cell

    return str(table.map(as_text).to_csv(index=False, float_format="%.6g", lineterminator="\n"))
