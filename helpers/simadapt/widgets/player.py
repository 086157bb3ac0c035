"""A player for a sound file, which never puts the sound into a notebook's stored outputs."""

import hashlib
import html
import os
from pathlib import Path

import ipywidgets
from IPython.display import HTML, display

from simadapt.datasets.download import SOURCES
from simadapt.files import write_atomically
from simadapt.reading.decoding import playable
from simadapt.style import is_live

LOCAL_MEDIA = "SIMADAPT_LOCAL_MEDIA"  # a folder that the run's book publishes as media/
LARGEST_FILE, EXCERPT_SECONDS = 12_000_000, 90


def play(path: str | Path, caption: str = "") -> None:
    """Show a player for a sound file, under a caption in plain text.

    In a live notebook it plays the file itself. Under `simadapt run` it plays a copy that is
    published with the book. Otherwise it points to the file's public address, if there is one.
    """
    path, words = Path(path), html.escape(caption)
    addresses = (s["url"] for name, s in SOURCES.items() if path.as_posix().endswith(f"/{name}"))
    if folder := os.environ.get(LOCAL_MEDIA):
        sound = as_mp3(path)
        name = f"{hashlib.sha256(sound).hexdigest()[:16]}.mp3"
        write_atomically(Path(folder, name), sound)
        player = _audio(f"media/{name}")
    elif is_live():  # a widget's data travels to the browser, and not into the notebook's file
        audio = ipywidgets.Audio(value=as_mp3(path), format="mpeg", autoplay=False, loop=False)
        return display(ipywidgets.VBox([ipywidgets.HTML(words), audio]))
    elif (address := next(addresses, None)) is None:
        player = "<i>Run this cell in JupyterLab to hear the sound.</i>"
    elif path.suffix == ".mp3":
        player = _audio(address)
    else:  # of the common browsers, only Safari plays AIFF
        player = f'{_audio(address)} <a href="{html.escape(address)}">download</a>'
    return display(HTML(f'<div class="tex2jax_ignore">{words}<br>{player}</div>'))


def as_mp3(path: Path) -> bytes:
    """The sound in a form that every browser plays: a small MP3 whole, else its beginning."""
    if path.suffix.lower() == ".mp3" and path.stat().st_size <= LARGEST_FILE:
        return path.read_bytes()
    return playable(path, EXCERPT_SECONDS)[0]


def _audio(address: str) -> str:
    return f'<audio controls preload="none" src="{html.escape(address)}"></audio>'
