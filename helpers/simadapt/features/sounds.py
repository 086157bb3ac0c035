"""Named descriptors of a sound: its timbre and, for a longer clip, its tempo and key."""

from collections.abc import Iterable, Sequence
from importlib import import_module
from math import ceil
from pathlib import Path

import librosa
import numpy as np
from filelock import FileLock
from scipy.fft import next_fast_len
from scipy.ndimage import uniform_filter1d
from scipy.signal import get_window, hilbert

from simadapt.features.extract import NAMED, NOTE, Descriptor, Extractor, Values, each
from simadapt.files import cache_folder
from simadapt.reading.decoding import Unreadable, sound_blocks

VERSION = "2"
CORRECTED = ("attack",)  # since version 1
LIBRARIES = ("av", "librosa", "soxr")
RATE, WINDOW, HOP = 22_050, 1024, 256  # samples per second, per spectrum, and between spectra
FINE_WINDOW, FINE_HOP = 512 / RATE, 64 / RATE  # seconds, for a note's envelope
ATTACK_WINDOW = 0.003  # seconds: a wider window would smear the attack of a struck note
PITCH_WINDOW = 4096  # long enough to tell low semitones apart
LOWEST, HIGH, HIGHEST = 40, 600, 4200  # the range of pitch, in hertz
LEAST_IN_RANGE = 0.1  # of the power; with less, what lies in a descriptor's range is only a trace
LEAST_PERIODIC = 0.2  # the correlation of a pitched sound with itself one period later
SHORTEST, SHORTEST_MUSIC, LONGEST_NOTE, LONGEST = 0.01, 4, 10, 300  # seconds
SILENCE = 1e-4  # -80 dB: above the dither of a 16-bit file
MOMENTS = np.geomspace(0.01, 4, 24)  # seconds from a note's start
RATES = 2.0 ** np.arange(6)  # changes per second

ANY_SOUND = {
    "loudness": Descriptor("absolute", "The level in decibels, leaving out the pauses."),
    "brightness": Descriptor(
        "absolute", "The spectrum's centre of gravity (the spectral centroid), in octaves."
    ),
    "brightness change": Descriptor("absolute", "How much the brightness varies over time."),
    "bandwidth": Descriptor("absolute", "How widely the spectrum spreads around its centre."),
    "noisiness": Descriptor("absolute", "How flat the spectrum is: low for tones, high for hiss."),
    "flux": Descriptor("absolute", "How fast the spectrum changes from moment to moment."),
    "fluctuation": Descriptor(
        "euclidean", "How strongly the sound pulses, at six rates from 1 to 32 times a second."
    ),
    "spectrum": Descriptor("euclidean", "The mean strength of 40 bands of frequency (mel bands)."),
    "timbre mean": Descriptor("euclidean", "The spectrum's outline: the means of 12 MFCCs."),
    "timbre spread": Descriptor(
        "euclidean", "How much that outline varies: the standard deviations of 12 MFCCs."
    ),
    "pitch height": Descriptor("absolute", "The typical fundamental frequency, in octaves."),
    "pitch mean": Descriptor("euclidean", "The mean strength of the 12 notes from C to B."),
}
ONE_NOTE = {
    "attack": Descriptor("absolute", "The time that the level takes to rise, on a log scale."),
    "temporal centroid": Descriptor(
        "absolute", "When the sound's weight falls: early if it is struck, late if it is held."
    ),
    "duration": Descriptor("absolute", "How long the sound stays strong, on a log scale."),
    "envelope": Descriptor("euclidean", "The level at 24 moments, from the start to 4 seconds."),
    "onset spectrum": Descriptor("euclidean", "The spectrum of the first tenth of a second."),
    "spectrogram": Descriptor("euclidean", "The spectrum at each of the envelope's 24 moments."),
}
MUSIC = {
    "tempo": Descriptor("tempo", "Beats per minute. Double or half the tempo counts as near."),
    "key": Descriptor("match", "The keynote of the scale that fits the notes best."),
    "mode": Descriptor("match", "Whether that scale is major or minor."),
    "pitch spread": Descriptor("euclidean", "How much the strength of each of 12 notes varies."),
}
DESCRIPTORS = ANY_SOUND | ONE_NOTE | MUSIC

KEYNOTES = ["C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B"]
KEY_PROFILES = {  # Krumhansl and Kessler (1982): how well each note fits, from the keynote up
    "major": [6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88],
    "minor": [6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17],
}


def read_pieces(path: Path, seconds: float) -> tuple[list[np.ndarray], int, Values]:
    """The sound in mono, in equal pieces of at most `seconds`; its rate; and any note.

    Of a sound longer than `LONGEST`, only evenly spaced pieces are kept, and the note says so.
    """
    kept, length = [], 0
    for block, rate in sound_blocks(path):
        if (length := length + len(block)) <= LONGEST * rate:
            kept.append(_mono(path, block))
    if length < SHORTEST * rate:
        raise Unreadable(path, f"is shorter than {SHORTEST:g} seconds")
    count, most = ceil(length / rate / seconds), int(LONGEST // seconds)
    size = length // count
    starts = np.linspace(0, size * (count - 1), min(count, most)).round().astype(int)
    # A header may lie, so only now is the length known. A long sound is decoded a second time.
    again = (_mono(path, block) for block, _ in sound_blocks(path))
    pieces = _cut(kept if length <= LONGEST * rate else again, starts, size)
    pieces -= pieces.mean(axis=1, keepdims=True)
    if max(pieces.max(), -pieces.min()) <= SILENCE:
        raise Unreadable(path, "is silent")
    note = f"is long, so {most} excerpts of about {seconds:g} seconds stand for it"
    return list(pieces), rate, {NOTE: note} if count > most else {}


def _mono(path: Path, channels: np.ndarray) -> np.ndarray:
    mix, first = channels @ np.full(channels.shape[1], 1 / channels.shape[1], "f4"), channels[:, 0]
    if not np.isfinite(mix).all():
        raise Unreadable(path, "holds samples that are not numbers")
    has_cancelled = mix.std() < 0.1 * first.std()  # channels of opposite sign
    return first if has_cancelled else mix


def _cut(blocks: Iterable[np.ndarray], starts: np.ndarray, size: int) -> np.ndarray:
    """A row of `size` samples from each of the `starts`, out of consecutive blocks."""
    pieces, done = np.zeros((len(starts), size), np.float32), 0
    for block in blocks:
        for piece, start in zip(pieces, starts, strict=True):
            part = block[max(start - done, 0) : max(start + size - done, 0)]
            piece[max(done - start, 0) :][: len(part)] = part
        done += len(block)
    return pieces


def describe(path: Path) -> Values:
    """The sound's value for each of the `DESCRIPTORS` that applies to it and is in range."""
    pieces, rate, note = read_pieces(path, 30)
    seconds = sum(map(len, pieces)) / rate
    # Levels and times are measured at the file's own rate, so they hold for any frequency.
    levels = np.concatenate([_levels(piece, rate, WINDOW / RATE, HOP / RATE) for piece in pieces])
    values = {"loudness": 10 * np.log10(np.mean(levels[levels > 0.01 * levels.max()] ** 2))}
    start = None
    if seconds <= LONGEST_NOTE:
        start, shape = _shape_in_time(pieces[0], rate)
        values |= shape
    sound = np.concatenate([librosa.resample(p, orig_sr=rate, target_sr=RATE) for p in pieces])
    if sound.var() >= LEAST_IN_RANGE * np.mean([piece.var() for piece in pieces]):
        values |= _spectral(sound, start, is_music=seconds >= SHORTEST_MUSIC)
    return {
        name: value.item() if isinstance(value, np.generic) else value
        for name in DESCRIPTORS
        if (value := values.get(name)) is not None
        and (name not in MUSIC or seconds >= SHORTEST_MUSIC)
    } | note


def _levels(sound: np.ndarray, rate: int, window: float, hop: float) -> np.ndarray:
    """The root mean square in a window of this many seconds, centred on every `hop` seconds."""
    energy = np.zeros(len(sound) + 1)
    np.cumsum(np.square(sound), dtype=float, out=energy[1:])
    centres, half = np.arange(0, len(sound) + 1, hop * rate), window * rate / 2
    before, after = (np.clip(centres + s, 0, len(sound)).round().astype(int) for s in (-half, half))
    return np.sqrt((energy[after] - energy[before]) / (2 * half))


def _shape_in_time(sound: np.ndarray, rate: int) -> tuple[float, Values]:
    """When the note starts, in seconds, and the descriptors of its level from then on."""
    levels = _levels(sound, rate, FINE_WINDOW, FINE_HOP)
    levels /= levels.max()
    start = int(np.argmax(levels > 0.1))
    times = (np.arange(len(levels)) - start) * FINE_HOP
    centroid = np.average(times[start:] + FINE_HOP, weights=levels[start:])
    # The Hilbert envelope follows even a low note without a long window. The padding keeps the
    # note's end from wrapping round to its start.
    fine = np.abs(hilbert(sound, next_fast_len(len(sound) + rate // 4))[: len(sound)])
    peak = uniform_filter1d(fine, ceil(FINE_WINDOW * rate)).max()  # so that no click counts as it
    fine = uniform_filter1d(fine, ceil(ATTACK_WINDOW * rate), mode="constant")
    rise = (np.argmax(fine > 0.8 * peak) - np.argmax(fine > 0.1 * peak)) / rate
    return start * FINE_HOP, {
        "attack": np.log10(max(rise, 0.7 * ATTACK_WINDOW)),  # what the window makes of a step
        "temporal centroid": np.log10(centroid),
        "duration": np.log10(levels.sum() * FINE_HOP),
        "envelope": np.interp(MOMENTS, times, levels, right=0),
    }


def _spectral(sound: np.ndarray, start: float | None, is_music: bool) -> Values:
    """All that rests on spectra, from a sound at `RATE`. `start` is given for a single note."""
    # Only the loudness is to depend on the recording's level.
    sound = np.pad(sound / np.abs(sound).max(), (0, max(0, PITCH_WINDOW - len(sound))))
    spectra = np.abs(librosa.stft(sound, n_fft=WINDOW, hop_length=HOP))
    bands = librosa.feature.melspectrogram(S=spectra**2, sr=RATE, n_mels=40)
    values = _timbre(spectra, bands, _levels(sound, RATE, WINDOW / RATE, HOP / RATE))
    values |= _pitch(sound)
    if start is not None:
        times = np.arange(bands.shape[1]) * HOP / RATE - start
        spectrogram = np.array([np.interp(MOMENTS, times, b, right=0) for b in _heard(bands)])
        values["onset spectrum"] = _unit(spectrogram[:, MOMENTS <= 0.1].mean(axis=1))
        values["spectrogram"] = _unit(spectrogram)
    if is_music:
        values |= _tempo(bands) | (_key(values["pitch mean"]) if "pitch mean" in values else {})
    return values


def _moments(frames: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and standard deviation over time. Loud frames count most, and silence not at all."""
    mean = np.average(frames, axis=-1, weights=levels)
    squares = (frames - np.expand_dims(mean, -1)) ** 2
    return mean, np.sqrt(np.average(squares, axis=-1, weights=levels))


def _heard(bands: np.ndarray) -> np.ndarray:
    """Power, compressed roughly as the ear does."""
    return bands**0.3


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector.ravel() / (np.linalg.norm(vector) or 1)


def _timbre(spectra: np.ndarray, bands: np.ndarray, levels: np.ndarray) -> Values:
    hertz = librosa.fft_frequencies(sr=RATE, n_fft=WINDOW)
    total, first, second = hertz ** np.arange(3)[:, None] @ spectra
    centroids, squares = np.array([first, second]) / np.where(total > 0, total, 1)
    widths = np.sqrt(np.maximum(squares - centroids**2, 0))
    flatness = librosa.feature.spectral_flatness(S=spectra, power=1)
    brightness, brightness_change = _moments(np.log2(centroids + 1), levels)
    mfccs = librosa.feature.mfcc(S=librosa.power_to_db(bands), n_mfcc=13)[1:]  # 0 is the level
    mfcc_means, mfcc_spreads = _moments(mfccs, levels)
    heard = _heard(bands)
    return {
        "brightness": brightness,
        "brightness change": brightness_change,
        "bandwidth": _moments(np.log2(widths + 1), levels)[0],
        "noisiness": _moments(np.log10(flatness[0]), levels)[0],
        "flux": np.log10(np.abs(np.diff(heard, prepend=0)).sum() / heard.sum()),
        "fluctuation": _fluctuation(heard),
        "spectrum": _unit(_moments(heard, levels)[0]),
        "timbre mean": mfcc_means,
        "timbre spread": mfcc_spreads,
    }


def _fluctuation(heard: np.ndarray) -> np.ndarray:
    """The spectrum of each band's own level over time, as shares of an octave around each rate."""
    size = max(heard.shape[1], 512)
    power = (np.abs(np.fft.rfft(heard, size)) ** 2).sum(axis=0)
    edges = np.append(RATES, 2 * RATES[-1]) / np.sqrt(2)
    per_octave = np.histogram(np.fft.rfftfreq(size, HOP / RATE), edges, weights=power)[0]
    return np.sqrt(per_octave / power.sum())


def _pitch(sound: np.ndarray) -> Values:
    """Nothing for a sound outside the range of pitch, and no pitch height for noise."""
    hop = PITCH_WINDOW // 2
    power = np.abs(librosa.stft(sound, n_fft=PITCH_WINDOW, hop_length=hop)) ** 2
    low, high = np.array([LOWEST, HIGHEST]) * PITCH_WINDOW // RATE
    if power[low : high + 1].sum() < LEAST_IN_RANGE * power.sum():
        return {}
    levels = _levels(sound, RATE, PITCH_WINDOW / RATE, hop / RATE)
    means, spreads = _moments(librosa.feature.chroma_stft(S=power, sr=RATE, tuning=0), levels)
    values: Values = {"pitch mean": means, "pitch spread": spreads}
    hertz = librosa.yin(sound, fmin=LOWEST, fmax=HIGHEST, sr=RATE, frame_length=hop, hop_length=hop)
    # YIN names a period for any frame. Does the frame really repeat after that period?
    frames = librosa.util.frame(np.pad(sound, hop // 2), frame_length=hop, hop_length=hop, axis=0)
    periods = np.round(RATE / hertz).astype(int)
    repeats = [_unit(f[p:]) @ _unit(f[:-p]) for f, p in zip(frames, periods, strict=True)]
    if np.average(repeats, weights=levels) >= LEAST_PERIODIC:
        typical = np.quantile(hertz, 0.5, weights=levels, method="inverted_cdf")
        if typical > HIGH:  # a period of a few samples falls between them, and YIN takes two
            frame = librosa.resample(
                frames[np.argmin(abs(hertz - typical))], orig_sr=1, target_sr=4
            )
            finer = {"sr": 4 * RATE, "frame_length": len(frame), "center": False}
            [typical] = librosa.yin(frame, fmin=HIGH / 2, fmax=RATE / 2, **finer)
        values["pitch height"] = np.log2(typical) if typical <= HIGHEST else None
    return values


def _tempo(bands: np.ndarray) -> Values:
    onsets = librosa.onset.onset_strength(S=librosa.power_to_db(bands), sr=RATE, hop_length=HOP)
    # librosa's own tempogram, at every 16th frame: its windows of 8 seconds still overlap by 98%.
    size = 8 * RATE // HOP
    windows = librosa.util.frame(
        np.pad(onsets, size // 2, "linear_ramp"), frame_length=size, hop_length=16
    )
    echoes = librosa.autocorrelate(windows * get_window("hann", size)[:, None], axis=0)
    return {
        "tempo": librosa.feature.tempo(tg=librosa.util.normalize(echoes), sr=RATE, hop_length=HOP)[
            0
        ]
    }


def _key(chroma: np.ndarray) -> Values:
    fits = {
        (keynote, mode): np.corrcoef(chroma, np.roll(profile, shift))[0, 1]
        for shift, keynote in enumerate(KEYNOTES)
        for mode, profile in KEY_PROFILES.items()
    }
    return dict(zip(("key", "mode"), max(fits, key=fits.__getitem__), strict=True))


def load_librosa() -> None:
    """Import librosa's parts, in one thread and one process at a time.

    librosa imports them on first use, which is not safe in several threads. After installation it
    also compiles them, and two processes that do so at once leave a cache that crashes Python.
    """
    cache_folder().mkdir(parents=True, exist_ok=True)
    with FileLock(cache_folder() / "librosa.lock"):
        import_module("librosa.feature.spectral")
        import_module("librosa.feature.rhythm")


def _run(paths: Sequence[Path]) -> list[Values | Unreadable]:
    load_librosa()
    return each(describe, paths)


def _unchanged(number: str, descriptor: str) -> bool:
    return number == "1" and descriptor not in CORRECTED


EXTRACTOR = Extractor(NAMED, "sound", VERSION, _run, DESCRIPTORS.__getitem__, LIBRARIES, _unchanged)
