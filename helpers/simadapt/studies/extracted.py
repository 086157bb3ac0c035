"""Facets that are extracted from a study's pictures, sounds and texts (docs/features.md)."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from simadapt.features.extract import NAMED, Extractor, extract
from simadapt.reading import settings as limits
from simadapt.reading.notes import Doubt, warn
from simadapt.reading.tables import decode, fold, read_bytes
from simadapt.studies.facets import Facet, Origin, normalise
from simadapt.studies.study import Study

LEAST_SPREAD = 0.01  # of a layer's mean spread: a channel that is nearly dead is not blown up


def with_features(study: Study, features: str | Sequence[str], folder: Path | None = None) -> Study:
    """A copy of the study, with further facets from its items' pictures, sounds and texts.

    Parameters
    ----------
    study : Study
        Its items have a column `picture`, `sound` or `text`.
    features : str or sequence of str
        "named" gives descriptors that a person can read. Anything else is a pretrained model, by
        its name on the hub or its folder, and gives a facet for each layer.
    folder : Path, optional
        The study's folder. Models' folders may be in it, and so may texts, each as ID.txt.
    """
    wanted = [features] if isinstance(features, str | Path) else features
    if not all(isinstance(name, str | Path) and str(name).strip() for name in wanted):
        raise ValueError(f"features must be 'named' or the names of models; got {features!r}.")
    if not wanted:
        return study
    inputs = inputs_of(study.items, study.media, folder)
    if not len(inputs.columns):
        raise ValueError(
            f"{study.name} has no pictures, sounds or texts to take features from. Name each file "
            "after its item's id or, if there is an items.csv, give that a column `picture`, "
            "`sound` or `text`."
        )
    # Every name is checked before the first extraction starts.
    names = dict.fromkeys(_located(name, folder) for name in wanted)
    extractors = [extractor for name in names for extractor in _extractors(name, list(inputs))]
    study = copy.copy(study)
    for extractor in extractors:
        _add(study, extractor, inputs[extractor.kind])
    size = len(study.judgments) * len(study.facets)
    limits.check_size("judgments x facets", size, limits.JUDGMENTS_TIMES_FACETS)
    return study


def inputs_of(items: pd.DataFrame, media: pd.DataFrame, folder: Path | None = None) -> pd.DataFrame:
    """Each item's picture, sound and text, or None; only the kinds that some item has."""
    inputs = media.reindex(items.index)
    if header := next((name for name in items if fold(str(name)) == "text"), None):
        inputs["text"] = [None if pd.isna(t) else str(t).strip() or None for t in items[header]]
    elif folder:
        files = {name: path for path in folder.glob("*.txt") for name in (path.stem, path.name)}
        inputs["text"] = [read_text(files.get(str(item))) for item in items.index]
    return inputs.dropna(axis=1, how="all")


def read_text(path: Path | None) -> str | None:
    return decode(read_bytes(path), path.name)[0].strip() or None if path else None


def extracted_columns(facets: Sequence[Facet], inputs: pd.DataFrame) -> pd.DataFrame:
    """The columns of facets that `with_features` made, for other items."""
    origins = {facet.columns[0]: facet.origin for facet in facets if facet.origin}
    columns = pd.DataFrame(np.nan, inputs.index, list(origins))
    makers = dict.fromkeys((o.extractor, o.kind, o.version) for o in origins.values())
    for name, kind, version in makers:
        if kind not in inputs:
            warn(f"These items have no {kind}s, so the facets of {kind}s are unknown for them.")
            continue
        [extractor] = _extractors(name, [kind])
        if extractor.version != version:
            raise ValueError(
                f"The weights were learned with version {version} of {name!r}, and this is version "
                f"{extractor.version}, whose values may differ. Fit them again."
            )
        values, notes = extract(extractor, inputs[kind])
        for note in notes:
            warn(note)
        for column, origin in origins.items():
            if (origin.extractor, origin.kind) == (name, kind) and origin.descriptor in values:
                columns[column] = values[origin.descriptor]
    return columns


def _located(name: str | Path, folder: Path | None) -> str:
    """A model's folder as an absolute path, so that a saved Similarity finds it from anywhere."""
    if name == NAMED:
        return NAMED
    places = (home / Path(name).expanduser() for home in (folder or Path(), Path()))
    return next((str(place.resolve()) for place in places if place.is_dir()), str(name))


def _extractors(name: str, kinds: list[str]) -> list[Extractor]:
    # Imported here, so that a study with no features loads no audio library.
    from simadapt.features import networks as _networks
    from simadapt.features import pictures as _pictures
    from simadapt.features import sounds as _sounds
    from simadapt.features import texts as _texts

    named = [module.EXTRACTOR for module in (_pictures, _sounds, _texts)]
    offered = named if name == NAMED else _networks.network_extractors(name)
    if not (usable := [extractor for extractor in offered if extractor.kind in kinds]):
        takes = " or ".join(f"{extractor.kind}s" for extractor in offered)
        raise ValueError(f"{name} takes {takes}, but the items have only {'s and '.join(kinds)}s.")
    return usable


def _add(study: Study, extractor: Extractor, inputs: pd.Series) -> None:
    values, notes = extract(extractor, inputs)
    if not len(values.columns):
        raise ValueError(f"No {extractor.kind} of {study.name} can be used. {' '.join(notes)}")
    model = "" if extractor.name == NAMED else f"{Path(extractor.name).name} "
    values = values.add_prefix(prefix := f"{model}{extractor.kind}: ")
    if clashes := [column for column in values if column in study.items]:
        raise ValueError(f"{study.name} has a column {clashes[0]!r} already.")
    usable, kept, rows = values.notna().any(axis=1).sum(), [], []
    for column, cells in values.items():
        descriptor = column.removeprefix(prefix)
        name = model + descriptor
        if fold(name) in map(fold, study.facet_names):
            name = f"{name} ({extractor.kind})"
        distance, description = extractor.descriptor(descriptor)
        origin = Origin(extractor.name, extractor.kind, extractor.version, descriptor)
        if model:
            origin = _standardising(origin, np.stack(cells.dropna().tolist()))
        facet = Facet(name, column, distance, description=description, origin=origin)
        facet = normalise(facet, values)
        if 2 * cells.count() < usable:
            rows.append((column, "", "set aside: it applies to under half of the items", 0))
        elif not facet.mean:
            rows.append((column, "", "set aside: its values are all the same", 0))
        else:
            rows.append((column, name, f"extracted, {distance}", int(cells.isna().sum())))
            kept.append(facet)
    study.items = pd.concat([study.items, values], axis=1)
    study.facets = (*study.facets, *kept)
    reading = study.reading.copy()
    is_source = (reading["columns"].map(fold) == extractor.kind) & (reading["facet"] == "")
    reading.loc[is_source, "read as"] = "the source of extracted features"
    rows = [*reading.itertuples(index=False, name=None), *rows]
    study.reading = pd.DataFrame(rows, columns=reading.columns)
    for note in notes:
        if note not in study.notes:  # two extractors may meet the same file
            study.notes = [*study.notes, str(note)]
            if isinstance(note, Doubt):
                study.doubts = [*study.doubts, str(note)]
                warn(note)


def _standardising(origin: Origin, vectors: np.ndarray) -> Origin:
    """Without this, the few channels with the largest values would decide a layer's distances."""
    centre, spread = vectors.mean(axis=0, dtype=float), vectors.std(axis=0, dtype=float)
    spread = np.maximum(spread, LEAST_SPREAD * spread.mean() or 1)
    return replace(origin, centre=tuple(centre.tolist()), spread=tuple(spread.tolist()))
