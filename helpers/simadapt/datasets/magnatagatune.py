"""MagnaTagATune as plain tables indexed by clip id, and the paper's tag cleaning (notebook 01).

Audio features and votes come from the ISMIR 2012 release. Its feature matrix has no column names
and is scaled to [0, 1]: the layout and units here are inferred from value ranges, with
danceability and energy the least certain.
"""

import tomllib
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat

from simadapt.datasets.download import fetch

SEGMENT_COLUMNS = {"pitch mean": 6, "pitch std": 18, "timbre mean": 132, "timbre std": 144}
TAG_COLUMNS, GENRE_COLUMNS = slice(30, 131), slice(156, 197)
LOUDNESS_RANGE_DB, LARGEST_BPM = 46.99, 243.19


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


def released_tags() -> pd.DataFrame:
    """The release's 101 merged tag columns, which have no names."""
    return _feature_matrix().iloc[:, TAG_COLUMNS].astype(bool)


def genres() -> pd.DataFrame:
    """41 unnamed binary columns, apparently genres. The paper does not use them."""
    columns = _feature_matrix().iloc[:, GENRE_COLUMNS].astype(bool)
    return columns.set_axis([f"genre {k + 1}" for k in range(columns.shape[1])], axis=1)


def raw_tags() -> pd.DataFrame:
    """The 188 raw tags of all 25,863 clips."""
    table = _read_official(fetch("magnatagatune/annotations_final.csv"))
    return table.drop(columns="mp3_path").astype(bool)


def clip_info() -> pd.DataFrame:
    return _read_official(fetch("magnatagatune/clip_info_final.csv"))[["title", "artist", "album"]]


def released_constraints() -> pd.DataFrame:
    """The 860 published constraints, each with the test fold that holds it."""
    folds = loadmat(fetch("magnatagatune/similarity_ismir12.mat"))["sontest"].ravel()
    columns = ["anchor", "closer", "farther", "weight"]
    tables = [pd.DataFrame(rows.astype(int), columns=columns) for rows in folds]
    return pd.concat([table.assign(fold=k) for k, table in enumerate(tables)], ignore_index=True)


def votes() -> pd.DataFrame:
    """Each triplet's odd-one-out votes, up to a constant: its least-voted clip gets 0.

    A published weight is the votes for `farther` minus those for `closer`. So a clip's lead over
    the least-voted one is the largest weight with that clip as `farther`.
    """
    leads: dict[tuple[int, ...], dict[int, int]] = {}
    for s, a, b, weight, fold in released_constraints().itertuples(index=False):
        lead = leads.setdefault((*sorted((s, a, b)), fold), dict.fromkeys(sorted((s, a, b)), 0))
        lead[b] = max(lead[b], weight)
    rows = [(*lead, *lead.values(), key[3]) for key, lead in sorted(leads.items())]
    columns = ["item1", "item2", "item3", "votes1", "votes2", "votes3", "fold"]
    return pd.DataFrame(rows, columns=columns)


def _feature_matrix() -> pd.DataFrame:
    release = loadmat(fetch("magnatagatune/similarity_ismir12.mat"))
    ids = pd.Index(release["sonindex"].ravel().astype(int), name="id")
    return pd.DataFrame(release["sonfeatures"], index=ids)


@cache
def _read_official(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", index_col="clip_id", keep_default_na=False).rename_axis("id")


MERGES: dict[str, dict[str, list[str]]] = tomllib.loads(
    Path(__file__).with_name("tag_merges.toml").read_text(encoding="utf-8")
)
MERGE_STEPS = ("plurals", "spelling", "synonyms", "meta-tags")


def cleaning_steps(raw: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The clips x tags table of booleans before the first step and after each."""
    tags = raw.astype(bool)
    steps = {"raw": tags}
    for step in MERGE_STEPS:
        steps[step] = tags = _merge(tags, MERGES[step])
    steps["unused removed"] = tags = tags.loc[:, tags.any()]
    steps["as released"] = tags.drop(columns=MERGES["exceptions"]["dropped"], errors="ignore")
    return steps


def clean_tags(raw: pd.DataFrame) -> pd.DataFrame:
    return cleaning_steps(raw)["as released"].sort_index(axis=1)


def _merge(tags: pd.DataFrame, groups: dict[str, list[str]]) -> pd.DataFrame:
    columns = dict(tags.items())
    for kept, members in groups.items():
        if present := [columns[tag] for tag in (kept, *members) if tag in columns]:
            columns[kept] = pd.concat(present, axis=1).any(axis=1)
    gone = {tag for members in groups.values() for tag in members}
    gone -= set(MERGES["exceptions"]["stays"])
    return pd.DataFrame({tag: column for tag, column in columns.items() if tag not in gone})
