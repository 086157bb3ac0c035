"""Facets that are extracted from a study's pictures, sounds and texts (docs/features.md)."""

import copy
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simadapt.checks import Doubt, some_of, warn
from simadapt.features.extract import EMBEDDING, NAMED, Extracted, Extractor, extract
from simadapt.features.pictures import picture_extractor, scales_in
from simadapt.reading.decoding import GreyScales, grey_scales
from simadapt.reading.settings import JUDGMENTS_TIMES_FACETS, check_size
from simadapt.reading.tables import decode, fold, read_bytes
from simadapt.studies.facets import Facet, Origin, normalise
from simadapt.studies.study import Study

LEAST_SPREAD = 0.01  # of a layer's mean spread: a channel that is nearly dead is not blown up
NAMED_FILES = 20  # in one message


def with_features(study: Study, features: str | Sequence[str], folder: Path | None = None) -> Study:
    """A copy of the study, with further facets from its items' pictures, sounds and texts.

    Parameters
    ----------
    study : Study
        Its items have a column `picture`, `sound` or `text`.
    features : str or sequence of str
        "named" gives descriptors that a person can read. Anything else is a pretrained model, by
        its name on the hub or its folder, and gives a facet for each layer and its embedding.
    folder : Path, optional
        The study's folder. Models' folders may be in it, and so may texts, each as ID.txt.

    Returns
    -------
    Study
        A file that is broken, absent or silent raises a ValueError, unless the study has
        `invalid = "skip"`. Then its item and that item's trials are left out, and the attribute
        `unreadable` gives the reason by id, such as "a.mp3 is cut short".
    """
    wanted = [features] if isinstance(features, str | Path) else features
    if not all(isinstance(name, str | Path) and str(name).strip() for name in wanted):
        raise ValueError(f"features must be 'named' or the names of models; got {features!r}.")
    if not wanted:
        return study
    study, inputs = copy.copy(study), inputs_of(study.items, study.media, folder)
    if not len(inputs.columns) and not study.absent_files and _are_words(study.items.index):
        inputs["text"] = _as_words(study.items.index)
        study.notes = [*study.notes, "The items have no other text, so their ids are the texts."]
    if not len(inputs.columns):
        raise ValueError(
            f"{study.name} has no pictures, sounds or texts to take features from. Name each file "
            "after its item's id or, if there is an items.csv, give that a column `picture`, "
            "`sound` or `text`."
        )
    # Every name is checked before the first extraction starts.
    names = dict.fromkeys(_located(name, folder) for name in wanted)
    scales = grey_scales(inputs.get("picture", []))
    extractors = [one for name in names for one in _extractors(name, list(inputs), scales)]
    unreadable = {item: f"{name} is absent" for item, name in study.absent_files.items()}
    found = []
    for extractor in extractors:
        found.append(extract(extractor, inputs[extractor.kind].drop(list(unreadable))))
        unreadable |= found[-1].unreadable
        if unreadable and not study.skips_invalid:
            advice = 'Or, to leave their trials out, put invalid = "skip" under [judgments]'
            raise ValueError(f"{_listed(unreadable)} Mend these files. {advice} in facets.toml.")
    if len(unreadable) == len(study.items):
        raise ValueError(f"No file of {study.name} can be used. {_listed(unreadable)}")
    if unreadable:
        study = _leaving_out(study, unreadable)
    study.unreadable = unreadable
    for extractor, extracted in zip(extractors, found, strict=True):
        _add(study, extractor, extracted)
    size = len(study.judgments) * len(study.facets)
    check_size("judgments x facets", size, JUDGMENTS_TIMES_FACETS)
    return study


def _leaving_out(study: Study, unreadable: Mapping[Any, str]) -> Study:
    smaller = study.without(list(unreadable))
    lost = len(study.judgments) - len(smaller.judgments)
    trials = f", and so are {lost:,} rows of judgments" if lost else ""
    note = f"The items of these files are left out{trials}: {_listed(unreadable)}"
    smaller.notes, smaller.absent_files = [*study.notes, note], {}
    return smaller


def _listed(unreadable: Mapping[Any, str]) -> str:
    more = len(unreadable) - NAMED_FILES
    ending = f"; and {more:,} more cannot be used." if more > 0 else "."
    return "; ".join(list(unreadable.values())[:NAMED_FILES]) + ending


def _are_words(ids: pd.Index) -> bool:
    """Most ids have letters and no digits, as "apple" has. Codes such as "s01" are no text."""
    words = [any(map(str.isalpha, n)) and not any(map(str.isdigit, n)) for n in map(str, ids)]
    return 2 * sum(words) > len(ids) and max(map(len, _as_words(ids))) > 1


def _as_words(ids: Iterable[Any]) -> list[str]:
    return [str(item).replace("_", " ") for item in ids]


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


def extracted_columns(
    facets: Sequence[Facet], inputs: pd.DataFrame, unweighted: Container[str] = ()
) -> pd.DataFrame:
    """The columns of facets that `with_features` made, for other items.

    Each extractor is set as it was in the study: a model's revision, and the scales of grey.
    A descriptor that has changed since is refused, unless its column is among the `unweighted`.
    """
    origins = {facet.columns[0]: facet.origin for facet in facets if facet.origin}
    columns = pd.DataFrame(np.nan, inputs.index, list(origins))
    makers = dict.fromkeys((o.extractor, o.kind, o.version) for o in origins.values())
    only_texts = {kind for _, kind, _ in makers} == {"text"}
    if only_texts and not len(inputs.columns) and _are_words(inputs.index):
        inputs = inputs.assign(text=_as_words(inputs.index))
    for name, kind, version in makers:
        if kind not in inputs:
            warn(f"These items have no {kind}s, so the facets of {kind}s are unknown for them.")
            continue
        own = {c: o.descriptor for c, o in origins.items() if (o.extractor, o.kind) == (name, kind)}
        revision = None if name == NAMED else version.split()[1]
        [extractor] = _extractors(name, [kind], scales_in(version), revision)
        _require_same(extractor, version, [d for c, d in own.items() if c not in unweighted])
        values, notes, unreadable = extract(extractor, inputs[kind])
        if unreadable:
            raise ValueError(f"{_listed(unreadable)} Mend these files, or leave them out.")
        for note in notes:
            warn(note)
        for column, descriptor in own.items():
            if descriptor in values:
                columns[column] = values[descriptor]
    return columns


def _require_same(extractor: Extractor, version: str, descriptors: Iterable[str]) -> None:
    """Refuse descriptors whose values are no longer those of `version`."""
    number, _, settings = version.partition(" ")
    if settings != extractor.version.partition(" ")[2]:
        raise ValueError(f"{extractor.name} has changed since the weights were learned. Fit again.")
    changed = [name for name in descriptors if not extractor.unchanged(number, name)]
    if version != extractor.version and changed:
        raise ValueError(
            f"The weights were learned with version {number} of {extractor.name!r}, and its "
            f"{some_of(changed)} changed since, so new files cannot be compared. Fit again."
        )


def _located(name: str | Path, folder: Path | None) -> str:
    """A model's folder as an absolute path, so that a saved Similarity finds it from anywhere."""
    if name == NAMED:
        return NAMED
    places = (home / Path(name).expanduser() for home in (folder or Path(), Path()))
    return next((str(place.resolve()) for place in places if place.is_dir()), str(name))


def _extractors(
    name: str, kinds: list[str], scales: GreyScales, revision: str | None = None
) -> list[Extractor]:
    # Imported here, so that a study with no features loads no librosa.
    from simadapt.features import networks, sounds, texts

    named = [picture_extractor(scales), sounds.EXTRACTOR, texts.EXTRACTOR]
    offered = named if name == NAMED else networks.network_extractors(name, revision, scales)
    if not (usable := [extractor for extractor in offered if extractor.kind in kinds]):
        takes = " or ".join(f"{extractor.kind}s" for extractor in offered)
        raise ValueError(f"{name} takes {takes}, but the items have only {'s and '.join(kinds)}s.")
    return usable


def _add(study: Study, extractor: Extractor, extracted: Extracted) -> None:
    """Give the study the extracted columns, a facet for each that is of use, and the notes."""
    values, notes = extracted.values.loc[study.items.index], extracted.notes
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
        if model and descriptor != EMBEDDING:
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
