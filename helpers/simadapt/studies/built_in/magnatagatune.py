"""MagnaTagATune as a study, with the paper's facets (its Table 1) and alternatives to them.

Audio features and votes come from the ISMIR 2012 release. Its feature matrix has no column names
and is scaled to [0, 1]: the layout and units here are inferred from value ranges, with
danceability and energy the least certain.
"""

import tomllib
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat

from simadapt.datasets.download import DataUnavailable, fetch
from simadapt.reading.layouts import TRIPLE
from simadapt.studies.facets import Facet, Normalisation, facet_distances, normalise
from simadapt.studies.study import Study

SEGMENT_COLUMNS = {"pitch mean": 6, "pitch std": 18, "timbre mean": 132, "timbre std": 144}
GENRE_COLUMNS = slice(156, 197)
LOUDNESS_RANGE_DB, LARGEST_BPM = 46.99, 243.19
MERGES: dict[str, dict[str, list[str]]] = tomllib.loads(
    Path(__file__).with_name("tag_merges.toml").read_text(encoding="utf-8")
)
NAME = "MagnaTagATune"
AUDIO_FACETS = (
    Facet("key", "key", "match"),
    Facet("mode", "mode", "match"),
    Facet("loudness", "loudness", "absolute"),
    Facet("tempo", "tempo", "tempo"),
    Facet("time signature", "time signature", "time_signature"),
    Facet("danceability", "danceability", "absolute"),
    Facet("energy", "energy", "absolute"),
    *(Facet(name, [f"{name} {k + 1}" for k in range(12)], "euclidean") for name in SEGMENT_COLUMNS),
)


def audio_features() -> pd.DataFrame:
    """The seven global features, and twelve columns for each aggregate of pitch and timbre."""
    matrix = _feature_matrix()
    columns = {
        "key": (matrix[3] * 11).round(),
        "mode": matrix[5],
        "loudness": matrix[4] * LOUDNESS_RANGE_DB,  # above the quietest clip: the offset is lost
        "tempo": (matrix[131] * LARGEST_BPM).replace(0, np.nan),
        "time signature": (matrix[0] * 6 + 1).round(),
        "danceability": matrix[1],
        "energy": matrix[2],
    }
    for name, first in SEGMENT_COLUMNS.items():
        columns |= {f"{name} {k + 1}": matrix[first + k] for k in range(12)}
    return pd.DataFrame(columns)


def genres() -> pd.DataFrame:
    """41 unnamed binary columns, apparently genres. The paper does not use them."""
    columns = _feature_matrix().iloc[:, GENRE_COLUMNS].astype(bool)
    return columns.set_axis([f"genre {k + 1}" for k in range(columns.shape[1])], axis=1)


def raw_tags() -> pd.DataFrame:
    """The tags as the players typed them: booleans for 25,863 clips, by id, and 188 tags."""
    table = _read_official(fetch("magnatagatune/annotations_final.csv"))
    return table.drop(columns="mp3_path").astype(bool)


def clip_info() -> pd.DataFrame:
    """The title, artist and album of every clip, by id."""
    return _read_official(fetch("magnatagatune/clip_info_final.csv"))[["title", "artist", "album"]]


def released_constraints() -> pd.DataFrame:
    """The 860 published constraints, each with the test fold that holds it."""
    folds = loadmat(fetch("magnatagatune/similarity_ismir12.mat"))["sontest"].ravel()
    columns = ["anchor", "closer", "farther", "weight"]
    tables = [pd.DataFrame(rows.astype(int), columns=columns) for rows in folds]
    return pd.concat([table.assign(fold=k) for k, table in enumerate(tables)], ignore_index=True)


def votes() -> pd.DataFrame:
    """Each triplet's odd-one-out votes, up to a constant: its least-voted clip gets 0.

    A published weight is the votes for `farther` minus those for `closer`. So a clip's votes,
    less those of the least-voted clip, are the largest weight with that clip as `farther`.
    """
    triplets: dict[tuple[int, ...], dict[int, int]] = {}
    for s, a, b, weight, fold in released_constraints().itertuples(index=False):
        clips = sorted((s, a, b))
        count = triplets.setdefault((*clips, fold), dict.fromkeys(clips, 0))
        count[b] = max(count[b], weight)
    rows = [(*count, *count.values(), key[3]) for key, count in sorted(triplets.items())]
    columns = ["item1", "item2", "item3", "votes1", "votes2", "votes3", "fold"]
    return pd.DataFrame(rows, columns=columns)


def _feature_matrix() -> pd.DataFrame:
    release = loadmat(fetch("magnatagatune/similarity_ismir12.mat"))
    ids = pd.Index(release["sonindex"].ravel().astype(int), name="id")
    return pd.DataFrame(release["sonfeatures"], index=ids)


@cache
def _read_official(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", index_col="clip_id", keep_default_na=False).rename_axis("id")


def clean_tags(raw: pd.DataFrame) -> pd.DataFrame:
    """Merge and drop the columns of a clips x tags table of booleans, by tag_merges.toml.

    Lesson 01 takes the same steps one at a time.
    """
    tags, exceptions = dict(raw.items()), MERGES["exceptions"]
    for step in ("plurals", "spelling", "synonyms", "meta-tags"):
        for kept, members in MERGES[step].items():
            if present := [tags[tag] for tag in (kept, *members) if tag in tags]:
                tags[kept] = pd.concat(present, axis=1).any(axis=1)
        merged = {tag for members in MERGES[step].values() for tag in members}
        tags = {tag: tags[tag] for tag in tags if tag not in merged or tag in exceptions["stays"]}
    used = sorted(tag for tag in tags if tags[tag].any() and tag not in exceptions["dropped"])
    return pd.DataFrame({tag: tags[tag] for tag in used})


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
    audio = audio_features()
    tags = clean_tags(raw_tags().loc[audio.index]).add_prefix("tag: ")
    items = music_items(audio, tags, genres(), _titles(audio.index))
    return Study(items, votes(), music_facets(tags), name=NAME)


def _titles(clips: pd.Index) -> pd.DataFrame:
    """No result depends on the titles, so a clip goes by its number if their file is missing."""
    try:
        return clip_info().loc[clips]
    except DataUnavailable as reason:
        print(f"NOTICE: clips are shown by number, without their titles.\n{reason}")
        titles = [f"clip {clip}" for clip in clips]
        return pd.DataFrame({"title": titles, "artist": "unknown", "album": "unknown"}, clips)


def column_groups(study: Study) -> tuple[list[str], list[str]]:
    """A music study's tag columns and genre columns."""
    return list(study.items.filter(regex="^tag: ")), list(study.items.filter(regex="^genre "))


def facet_choices(study: Study) -> dict[str, list[Facet]]:
    """Other ways to divide the study's features into facets: lists of facets, by name.

    The finest comes last. A study whose facets cannot be split may have none.
    """
    split = [part for facet in study.facets for part in _by_column(facet)]
    choices = {"one facet per column": split} if len(study.facets) < len(split) <= 300 else {}
    if study.facet_names[: len(AUDIO_FACETS)] != [facet.name for facet in AUDIO_FACETS]:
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
    """The facet distances of the two pairs that each constraint (s, a, b) compares.

    Parameters
    ----------
    study : the study that has the items.
    constraints : a table with the columns anchor, closer and farther.
    facets : the study's own facets, or others on the same items.
    by : the statistic of each facet's distances that is scaled to 1.

    Returns
    -------
    Array of shape (constraints, 2, facets): δ(s, a), then δ(s, b).
    """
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
