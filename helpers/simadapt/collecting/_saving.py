"""Save an interview as a study folder, which `load_study` and `simadapt fit` can read."""

import json
import shutil
import uuid
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from simadapt.collecting._interview import Interview
from simadapt.studies.study import Study


def save(interview: Interview, folder: str | Path) -> Path:
    """Write the answers, and the items with their facets and media, to a new folder. Return it.

    Nothing is ever replaced: if `folder` exists, the name becomes FOLDER-2, FOLDER-3 and so on.
    """
    wanted = Path(folder).expanduser()
    if not interview.answered:
        raise ValueError("There are no answers to save yet.")
    if wanted.name in ("", ".."):
        raise ValueError(f"Give a name for the new folder; got {str(folder)!r}.")
    draft = wanted.with_name(f".{uuid.uuid4().hex}")  # renamed when whole
    try:
        draft.mkdir(parents=True)
        interview.judgments().to_csv(draft / "judgments.csv", index=False)
        _write_items(interview.study, draft)
        names = (wanted.with_name(f"{wanted.name}-{k}") if k > 1 else wanted for k in count(1))
        return draft.rename(next(name for name in names if not name.exists()))
    except OSError as error:
        raise ValueError(f"{str(folder)!r} cannot be written: {error.strerror}.") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _write_items(study: Study, folder: Path) -> None:
    columns: list[str] = []
    tables = []
    for number, facet in enumerate(study.facets, start=1):
        if not isinstance(facet.distance, str):
            raise ValueError(f"The distance of facet {facet.name!r} cannot be written to a file.")
        if facet.distance == "cosine":
            np.save(folder / f"facet{number}.npy", study.items[list(facet.columns)].to_numpy(float))
            source = f'embedding = "facet{number}.npy"'
        else:
            columns += facet.columns
            source = f"columns = {_toml(facet.columns)}"
        tables.append(f'[facets.{_toml(facet.name)}]\n{source}\ndistance = "{facet.distance}"\n')
    items = study.items[list(dict.fromkeys(columns))]
    items.assign(**_copy_media(study, folder)).to_csv(folder / "items.csv", index_label="id")
    (folder / "facets.toml").write_text("\n".join(['decimal = "."\n', *tables]), encoding="utf-8")


def _copy_media(study: Study, folder: Path) -> dict[str, pd.Series]:
    """Copy the pictures and sounds, and return the columns of items.csv that name the copies."""
    columns = {}
    for kind in study.media:
        (folder / f"{kind}s").mkdir()
        copies = {}
        for number, (item, path) in enumerate(study.media[kind].dropna().items(), start=1):
            copies[item] = f"{kind}s/{number}-{path.name}"  # two folders may hold the same name
            shutil.copyfile(path, folder / copies[item])
        columns[kind] = pd.Series(copies)
    return columns


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)  # JSON's strings and lists are TOML's too
