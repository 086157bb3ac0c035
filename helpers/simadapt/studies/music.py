"""MagnaTagATune as a study, with the paper's facets (its Table 1) and alternatives to them."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from simadapt.datasets import magnatagatune
from simadapt.datasets.download import DataUnavailable
from simadapt.datasets.magnatagatune import clean_tags
from simadapt.studies.constraints import TRIPLE
from simadapt.studies.facets import Facet, Normalisation, facet_distances, normalise
from simadapt.studies.study import Study

NAME = "MagnaTagATune"

AUDIO_FACETS = (
    Facet("key", "key", "match"),
    Facet("mode", "mode", "match"),
    Facet("loudness", "loudness", "absolute"),
    Facet("tempo", "tempo", "tempo"),
    Facet("time signature", "time signature", "time_signature"),
    Facet("danceability", "danceability", "absolute"),
    Facet("energy", "energy", "absolute"),
    *(
        Facet(name, [f"{name} {k + 1}" for k in range(12)], "euclidean")
        for name in magnatagatune.SEGMENT_COLUMNS
    ),
)


def music_facets(tags: Iterable[str]) -> list[Facet]:
    """The eleven audio facets, then one exact-match facet per tag column."""
    return [*AUDIO_FACETS, *(Facet(tag, tag, "match") for tag in tags)]


def music_items(audio: pd.DataFrame, *others: pd.DataFrame) -> pd.DataFrame:
    """One table of clips. The paper's code for "none", -1, becomes an unknown value."""
    coded = ["key", "mode", "time signature"]
    audio = audio.assign(**{name: audio[name].mask(audio[name] == -1) for name in coded})
    return pd.concat([audio, *others], axis=1)


def load_magnatagatune() -> Study:
    """The 1,019 compared clips, with the votes recovered from the ISMIR 2012 release."""
    audio = magnatagatune.audio_features()
    tags = clean_tags(magnatagatune.raw_tags().loc[audio.index]).add_prefix("tag: ")
    items = music_items(audio, tags, magnatagatune.genres(), _titles(audio.index))
    return Study(items, magnatagatune.votes(), music_facets(tags), name=NAME)


def _titles(clips: pd.Index) -> pd.DataFrame:
    """No result depends on the titles, so a clip goes by its number if their file is missing."""
    try:
        return magnatagatune.clip_info().loc[clips]
    except DataUnavailable as reason:
        print(f"NOTICE: clips are shown by number, without their titles.\n{reason}")
        titles = [f"clip {clip}" for clip in clips]
        return pd.DataFrame({"title": titles, "artist": "unknown", "album": "unknown"}, clips)


def is_music(study: Study) -> bool:
    """Whether the study has the paper's facets: MagnaTagATune, or the simulated collection."""
    return study.facet_names[: len(AUDIO_FACETS)] == [facet.name for facet in AUDIO_FACETS]


def column_groups(study: Study) -> tuple[list[str], list[str]]:
    """A music study's tag columns and genre columns."""
    return list(study.items.filter(regex="^tag: ")), list(study.items.filter(regex="^genre "))


def facet_choices(study: Study) -> dict[str, list[Facet]]:
    """Alternatives to the study's own facets, by name, with the finest last. Perhaps none."""
    split = [part for facet in study.facets for part in _by_column(facet)]
    choices = {"one facet per column": split} if len(study.facets) < len(split) <= 300 else {}
    if not is_music(study):
        return choices
    tags, genres = column_groups(study)
    audio = list(AUDIO_FACETS)
    music = {
        "audio only": audio,
        "tags only": list(study.facets[len(audio) :]),
        "tags as one facet": [*audio, Facet("tags", tags, "cosine")],
    }
    if genres:
        genre_facets = [Facet(genre, genre, "match") for genre in genres]
        music["with genres"] = [*study.facets, *genre_facets]
        choices["per column, with genres"] = [*split, *genre_facets]
    return music | choices


def pair_distances(
    study: Study, constraints: pd.DataFrame, facets: Sequence[Facet], by: Normalisation = "mean"
) -> np.ndarray:
    """A constraints x 2 x facets array: δ(s, a) and δ(s, b), with each facet normalised `by`."""
    ready = {id(facet) for facet in study.facets} if by == "mean" else set()
    scaled = [f if id(f) in ready else normalise(f, study.items, by) for f in facets]
    s, a, b = (study.items.index.get_indexer(constraints[c]) for c in TRIPLE)
    return np.stack([facet_distances(scaled, study.items, s, other) for other in (a, b)], axis=1)


def feature_vectors(study: Study) -> pd.DataFrame:
    """A music study's items as vectors: numbers standardised, yes/no columns 0 or 1."""
    tags, genres = column_groups(study)
    audio = study.items[[column for facet in AUDIO_FACETS for column in facet.columns]]
    coded = ["key", "time signature"]
    numbers = audio.drop(columns=[*coded, "mode"])
    numbers = ((numbers - numbers.mean()) / numbers.std()).fillna(0)
    flags = [pd.get_dummies(audio[coded].astype("Int64"), columns=coded, prefix_sep=" ")]
    flags += [audio["mode"].fillna(0.5), study.items[tags + genres]]
    return pd.concat([numbers, *flags], axis=1).astype(float)


def _by_column(facet: Facet) -> list[Facet]:
    if len(facet.columns) == 1 or facet.distance not in ("absolute", "euclidean", "cosine"):
        return [facet]
    return [Facet(str(column), [column], "absolute") for column in facet.columns]
