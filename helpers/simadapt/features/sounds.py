"""Named descriptors of a sound: its timbre and, for a longer clip, its tempo and key."""

from collections.abc import Sequence
from importlib import import_module
from math import ceil
from pathlib import Path

import librosa
import numpy as np
import soundfile

from simadapt.features.extract import NAMED, NOTE, Descriptor, Extractor, Unusable, Values, each

VERSION = "1"
RATE, WINDOW, HOP = 22_050, 1024, 256  # samples per second, per spectrum, and between spectra
FINE_WINDOW, FINE_HOP = 512, 64  # for a note's envelope
PITCH_WINDOW = 4096  # long enough to tell low semitones apart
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


def read_pieces(path: Path, rate: int, seconds: float) -> tuple[list[np.ndarray], Values]:
    """The sound in mono, in equal pieces of at most `seconds`, and a note if some is left out."""
    try:
        with soundfile.SoundFile(path) as file:
            if file.frames < SHORTEST * file.samplerate:
                raise Unusable(f"is shorter than {SHORTEST:g} seconds")
            count = ceil(file.frames / file.samplerate / seconds)
            size, most = file.frames // count, int(LONGEST // seconds)
            pieces = []
            for start in np.linspace(0, size * (count - 1), min(count, most)):
                file.seek(round(start))
                if len(channels := file.read(size, "float32", always_2d=True)):
                    mono = _mono(channels)
                    pieces.append(librosa.resample(mono, orig_sr=file.samplerate, target_sr=rate))
    except soundfile.SoundFileError:
        raise Unusable("cannot be read as WAV, AIFF, FLAC, OGG or MP3") from None
    if not any(np.abs(piece).max() > SILENCE for piece in pieces):
        raise Unusable("is silent")
    note = f"is long, so {most} excerpts of about {seconds:g} seconds stand for it"
    return pieces, {NOTE: note} if count > most else {}


def _mono(channels: np.ndarray) -> np.ndarray:
    if not np.isfinite(channels).all():
        raise Unusable("holds samples that are not numbers")
    mix = channels.mean(axis=1)
    if mix.std() < 0.1 * channels[:, 0].std():  # channels of opposite sign have cancelled
        mix = channels[:, 0]
    return mix - mix.mean()


def describe(path: Path) -> Values:
    pieces, note = read_pieces(path, RATE, 30)
    sound = np.concatenate(pieces)
    seconds, peak = len(sound) / RATE, np.abs(sound).max()
    # Only the loudness is to depend on the recording's level.
    sound = np.pad(sound / peak, (0, max(0, PITCH_WINDOW - len(sound))))
    spectra = np.abs(librosa.stft(sound, n_fft=WINDOW, hop_length=HOP))
    bands = librosa.feature.melspectrogram(S=spectra**2, sr=RATE, n_mels=40)
    levels = librosa.feature.rms(y=sound, frame_length=WINDOW, hop_length=HOP)[0]
    sounding = levels[levels > 0.01 * levels.max()]
    values = {"loudness": 10 * np.log10(np.mean((peak * sounding) ** 2))}
    values |= _timbre(spectra, bands, levels) | _pitch(sound)
    if seconds <= LONGEST_NOTE:
        values |= _one_note(sound, bands)
    if seconds >= SHORTEST_MUSIC:
        values |= _tempo(bands) | _key(values["pitch mean"])
    return {
        name: value.item() if isinstance(value, np.generic) else value
        for name in DESCRIPTORS
        if (value := values.get(name)) is not None
        and (name not in MUSIC or seconds >= SHORTEST_MUSIC)
    } | note


def _moments(frames: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and standard deviation over time. Loud frames count most, and silence not at all."""
    mean = np.average(frames, axis=-1, weights=levels)
    squares = (frames - np.expand_dims(mean, -1)) ** 2
    return mean, np.sqrt(np.average(squares, axis=-1, weights=levels))


def _heard(bands: np.ndarray) -> np.ndarray:
    """Power, compressed roughly as the ear does."""
    return bands**0.3


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector.ravel() / np.linalg.norm(vector)


def _timbre(spectra: np.ndarray, bands: np.ndarray, levels: np.ndarray) -> Values:
    centroids = librosa.feature.spectral_centroid(S=spectra, sr=RATE)
    widths = librosa.feature.spectral_bandwidth(S=spectra, sr=RATE, centroid=centroids)
    flatness = librosa.feature.spectral_flatness(S=spectra, power=1)
    brightness, brightness_change = _moments(np.log2(centroids[0] + 1), levels)
    mfccs = librosa.feature.mfcc(S=librosa.power_to_db(bands), n_mfcc=13)[1:]  # 0 is the level
    mfcc_means, mfcc_spreads = _moments(mfccs, levels)
    heard = _heard(bands)
    return {
        "brightness": brightness,
        "brightness change": brightness_change,
        "bandwidth": _moments(np.log2(widths[0] + 1), levels)[0],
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
    hop = PITCH_WINDOW // 2
    levels = librosa.feature.rms(y=sound, frame_length=PITCH_WINDOW, hop_length=hop)[0]
    chroma = librosa.feature.chroma_stft(
        y=sound, sr=RATE, n_fft=PITCH_WINDOW, hop_length=hop, tuning=0
    )
    means, spreads = _moments(chroma, levels)
    hertz = librosa.yin(sound, fmin=40, fmax=4200, sr=RATE, frame_length=hop, hop_length=hop)
    typical = np.quantile(hertz, 0.5, weights=levels, method="inverted_cdf")
    return {"pitch height": np.log2(typical), "pitch mean": means, "pitch spread": spreads}


def _one_note(sound: np.ndarray, bands: np.ndarray) -> Values:
    levels = librosa.feature.rms(y=sound, frame_length=FINE_WINDOW, hop_length=FINE_HOP)[0]
    levels, step = levels / levels.max(), FINE_HOP / RATE
    start, risen = np.argmax(levels > 0.1), np.argmax(levels > 0.8)
    times = (np.arange(len(levels)) - start) * step
    band_times = np.arange(bands.shape[1]) * HOP / RATE - start * step
    spectrogram = np.array([np.interp(MOMENTS, band_times, b, right=0) for b in _heard(bands)])
    return {
        "attack": np.log10(max(times[risen], 0.01)),  # the window hides anything quicker
        "temporal centroid": np.log10(np.average(times[start:] + step, weights=levels[start:])),
        "duration": np.log10(levels.sum() * step),
        "envelope": np.interp(MOMENTS, times, levels, right=0),
        "onset spectrum": _unit(spectrogram[:, MOMENTS <= 0.1].mean(axis=1)),
        "spectrogram": _unit(spectrogram),
    }


def _tempo(bands: np.ndarray) -> Values:
    onsets = librosa.onset.onset_strength(S=librosa.power_to_db(bands), sr=RATE, hop_length=HOP)
    return {"tempo": librosa.feature.tempo(onset_envelope=onsets, sr=RATE, hop_length=HOP)[0]}


def _key(chroma: np.ndarray) -> Values:
    fits = {
        (keynote, mode): np.corrcoef(chroma, np.roll(profile, shift))[0, 1]
        for shift, keynote in enumerate(KEYNOTES)
        for mode, profile in KEY_PROFILES.items()
    }
    return dict(zip(("key", "mode"), max(fits, key=fits.__getitem__), strict=True))


def load_librosa() -> None:
    """librosa imports its parts on first use, which is not safe in several threads at once."""
    import_module("librosa.feature.spectral")
    import_module("librosa.feature.rhythm")


def _run(paths: Sequence[Path]) -> list[Values | Unusable]:
    load_librosa()
    return each(describe, paths)


EXTRACTOR = Extractor(NAMED, "sound", VERSION, _run, DESCRIPTORS.__getitem__, librosa.__version__)
