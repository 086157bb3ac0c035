"""Clips of real music, with their genres and the emotions that listeners felt (notebook 11).

From Aljanaki, Wiering and Veltkamp (2016), their players and the Magnatune artists. Without the
public data, synthesised pieces stand in for them.
"""

import io
from pathlib import Path

import av
import numpy as np
import pandas as pd
from scipy.io import wavfile

from simadapt.checks import require_choice
from simadapt.datasets.download import SOURCES, fetch, real_or_builtin
from simadapt.files import cache_folder, write_atomically

CLIPS = [name for name in SOURCES if name.startswith("emotify/") and name.endswith(".mp3")]
FIRST_TRACK = {"classical": 0, "rock": 100, "electronic": 200, "pop": 300}
EMOTION_COLUMNS = range(2, 11)  # the later columns describe the listeners, and are never read

RATE, SECONDS, PIECES = 11_025, 12, 60
# The typical number of harmonics, decay of a note (per second), and level of the drum.
STYLES = {"organ": (5, 1, 0.01), "harp": (3, 5, 0.01), "dance": (7, 4, 0.3), "march": (3, 2, 0.15)}
SCALES = {"major": [0, 2, 4, 7, 9, 12], "minor": [0, 3, 5, 7, 10, 12]}


def load_clips(dataset: str = "auto") -> pd.DataFrame:
    """List the clips of music, without computing any feature.

    Parameters
    ----------
    dataset : {"auto", "emotify", "synthesised"}
        "auto" is Emotify if it can be had, else the synthesised pieces, with a notice.

    Returns
    -------
    DataFrame
        A row for each clip, indexed by an id such as "rock/24": `sound` (the file's path),
        `artist`, `title`, `genre` and `mood`. `attrs["name"]` says which data set it is.
    """
    require_choice("dataset", dataset, "auto", "emotify", "synthesised")
    if dataset == "auto":
        return real_or_builtin(_emotify, _synthesised, "the Emotify clips", "synthesised pieces")
    return _emotify() if dataset == "emotify" else _synthesised()


def _emotify() -> pd.DataFrame:
    ticks = pd.read_csv(
        fetch("emotify/data.csv"), usecols=[0, *EMOTION_COLUMNS], skipinitialspace=True
    )
    rows, tracks = {}, []
    for name in CLIPS:
        path, genre = fetch(name), Path(name).parent.name
        with av.open(path) as file:
            tags = {key: file.metadata.get(key, "").strip() for key in ("artist", "title")}
        rows[f"{genre}/{path.stem}"] = {"sound": str(path), **tags, "genre": genre}
        tracks.append(FIRST_TRACK[genre] + int(path.stem))
    shares = ticks.groupby("track id").mean().loc[tracks]
    # Some emotions are ticked often for every clip, so each is compared with its own mean.
    moods = ((shares - shares.mean()) / shares.std()).idxmax(axis=1).str.replace("_", " ")
    return _table(rows, "Emotify").assign(mood=moods.to_numpy())


def _synthesised() -> pd.DataFrame:
    rng, rows = np.random.default_rng(0), {}
    for k in range(PIECES):
        style, mode, tempo = list(STYLES)[k % 4], rng.choice(list(SCALES)), rng.uniform(70, 150)
        path = cache_folder() / "generated" / "pieces" / style / f"{k + 1}.wav"
        wavfile.write(file := io.BytesIO(), RATE, _piece(style, mode, tempo, rng))
        write_atomically(path, file.getvalue())
        mood = f"{'fast' if tempo > 110 else 'slow'} {mode}"
        names = {"artist": f"Synthesiser {k + 1}", "title": f"Synthesised piece, {mood}"}
        rows[f"{style}/{k + 1}"] = {"sound": str(path), **names, "genre": style, "mood": mood}
    return _table(rows, "synthesised pieces")


def _piece(style: str, mode: str, tempo: float, rng: np.random.Generator) -> np.ndarray:
    """A random melody over a drum, as 16-bit samples. The styles overlap, as real genres do."""
    harmonics, decay, drum = STYLES[style] * rng.lognormal(0, 0.4, 3)
    beat, since = np.divmod(np.arange(RATE * SECONDS) / RATE, 60 / tempo)
    semitones = rng.integers(-21, -3) + rng.choice(SCALES[mode], int(beat[-1]) + 1)
    phase = 2 * np.pi * 440 * 2 ** (semitones[beat.astype(int)] / 12) * since
    tone = sum(np.sin(h * phase) * np.exp(-h / harmonics) / h for h in range(1, 8))
    sound = tone * np.exp(-decay * since) + drum * rng.normal(size=len(beat)) * np.exp(-25 * since)
    return (sound / np.abs(sound).max() * rng.uniform(8_000, 24_000)).astype(np.int16)


def _table(rows: dict[str, dict[str, str]], name: str) -> pd.DataFrame:
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("id")
    table.attrs["name"] = name
    return table
