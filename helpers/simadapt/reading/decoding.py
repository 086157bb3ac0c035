"""The one reader of pictures and the one codec of sounds, for features, surveys and reports."""

import io
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image, ImageCms, ImageOps
from pillow_heif import register_heif_opener

register_heif_opener()

GreyScales = Mapping[str, Sequence[float]]  # black and white, for "I" (integers) and "F" (floats)
STANDARD_SCALES: GreyScales = {"I": (0, 65535), "F": (0, 1)}
USUAL_WHITES = (1, 255, 4095, 65535)
# FFmpeg goes by a file's content, and would follow a playlist named a.mp3 to other files.
CONTAINERS = "aac,aiff,asf,caf,flac,matroska,mov,mp3,ogg,w64,wav"
LOSSLESS_SECONDS = 10
USUAL_RATES = (8_000, 11_025, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000)
BLOCK = 2**16  # samples
UNKNOWN_SIZE = 2**31 - 2**25  # a WAV that was written to a pipe states a size above this
LONGEST_OGG_PAGE = 65_307  # bytes

_warning_filters = threading.Lock()  # they are shared by all threads


class Unreadable(ValueError):
    """A broken file. `fault` completes a sentence that starts with its name: "is cut short"."""

    def __init__(self, path: Path, fault: str) -> None:
        super().__init__(path, fault)
        self.path, self.fault = path, fault

    def __str__(self) -> str:
        return f"{self.path.name} {self.fault}."


def read_picture(path: Path, pixels: int, scales: GreyScales = STANDARD_SCALES) -> Image.Image:
    """The picture as people see it: upright, in sRGB with alpha, and with no metadata.

    Its longer side is at most `pixels`. `scales` comes from `grey_scales`, over the whole study.
    """
    with _open_picture(path) as stored:
        stored.draft(None, (2 * pixels, 2 * pixels))  # a large JPEG decodes faster
        picture = stored.copy()
        with suppress(Exception), _warning_filters, warnings.catch_warnings(action="ignore"):
            picture = ImageOps.exif_transpose(stored)  # damaged EXIF data spoils no pixel
        if (kind := picture.mode[0]) in STANDARD_SCALES:
            known = {**STANDARD_SCALES, **(scales if stored.format == "TIFF" else {})}
            greys = np.interp(np.nan_to_num(np.asarray(picture)), known[kind], (0, 255))
            picture = Image.fromarray(greys.round().astype(np.uint8))
        picture = picture if picture.mode == "CMYK" else picture.convert("RGBA")
        picture.thumbnail((pixels, pixels))
        seen = picture.convert("RGBA")
        if profile := stored.info.get("icc_profile"):
            with suppress(OSError, ImageCms.PyCMSError):  # browsers ignore a damaged profile too
                transform = _to_srgb(profile, picture.mode == "CMYK")
                colours = transform.apply(picture.convert(transform.input_mode))
                seen = Image.merge("RGBA", (*colours.split(), seen.getchannel("A")))
    seen.info.clear()
    return seen


def grey_scales(paths: Iterable[Path | None]) -> GreyScales:
    """One black and one white for all of a study's 16-bit TIFFs, and another for its float TIFFs.

    Instruments fill any part of a TIFF's range, whereas PNG fixes white at 65,535.
    """
    found: dict[str, list[float]] = {}
    for path in paths:
        if isinstance(path, Path) and path.suffix.lower() in (".tif", ".tiff"):
            with suppress(Unreadable, OSError):  # `read_picture` will name it
                kind, extremes = _extremes(path, path.stat().st_mtime_ns)
                found.setdefault(kind, []).extend(extremes)
    scales = {}
    for kind in sorted(found.keys() & STANDARD_SCALES.keys()):
        top = max(0, *found[kind]) or 1
        white = next((usual for usual in USUAL_WHITES if usual / 16 <= top <= usual), top)
        scales[kind] = (min(0, *found[kind]), white)
    return scales


@lru_cache(maxsize=100_000)
def _extremes(path: Path, _modified: int) -> tuple[str, list[float]]:
    with _open_picture(path) as stored:
        values = np.asarray(stored if stored.mode[0] in STANDARD_SCALES else 0)
        values = values[np.isfinite(values)]
        return stored.mode[0], [float(values.min(initial=0)), float(values.max(initial=0))]


@contextmanager
def _open_picture(path: Path) -> Iterator[Image.Image]:
    try:
        with _warning_filters, warnings.catch_warnings(action="ignore"):  # of a large picture
            stored = Image.open(path)
        with stored:
            yield stored
    except Image.DecompressionBombError:
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0) / 1e6
        raise Unreadable(path, f"is over the limit on size, {limit:.0f} megapixels") from None
    except Exception as error:  # Pillow's decoders raise many kinds, SyntaxError among them
        fault = (
            "is cut short" if "truncated" in str(error).lower() else "cannot be read as a picture"
        )
        raise Unreadable(path, fault) from error


@lru_cache(maxsize=16)
def _to_srgb(profile: bytes, is_cmyk: bool) -> ImageCms.ImageCmsTransform:
    source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    mode = "CMYK" if is_cmyk else "L" if source.profile.xcolor_space == "GRAY" else "RGB"
    return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")


def sound_blocks(path: Path, rate: int | None = None) -> Iterator[tuple[np.ndarray, int]]:
    """All that the file holds, a second or so at a time: (samples x channels, rate).

    Samples are float32, with full scale at 1. The rate is the file's first, unless one is given.
    A file that is cut short raises `Unreadable` after its last block.
    """
    seconds, layout = 0.0, None
    with _open_sound(path) as file:
        # An MP3 or an Ogg that was joined from several files may change its form on the way.
        for _, frames in groupby(_frames(file), lambda f: (f.rate, f.layout.name, f.format.name)):
            resampler = None
            for frame in _joined(frames):
                if frame is not None:
                    rate, layout = rate or frame.rate, layout or frame.layout
                resampler = resampler or av.AudioResampler("flt", layout, rate)
                for block in resampler.resample(frame):
                    seconds += block.samples / block.rate
                    yield block.to_ndarray().reshape(block.samples, -1), block.rate
        if _is_cut_short(path, file, seconds):
            raise Unreadable(path, "is cut short")
    if not seconds:
        raise Unreadable(path, "holds no sound")


def read_sound(path: Path, rate: int, seconds: float = np.inf) -> np.ndarray:
    """The sound in mono at this rate, or only its first seconds: float32, full scale at 1."""
    blocks, length = [], 0
    for block, _ in sound_blocks(path, rate):
        blocks.append(block.mean(axis=1))
        if (length := length + len(block)) > seconds * rate:
            break
    return np.concatenate(blocks)[: round(min(length, seconds * rate))]


def playable(path: Path, seconds: float, *, excerpt: bool = True) -> tuple[bytes, str]:
    """A copy that every browser plays, without the file's tags, and the copy's suffix.

    An `excerpt` is the first `seconds` as MP3. Otherwise a longer file is refused, and a short
    one becomes 16-bit WAV, since a lossy format would smear a note's attack.
    """
    blocks, length = [], 0.0
    for block, rate in sound_blocks(path):
        blocks.append(block if block.shape[1] <= 2 else block.mean(axis=1, keepdims=True))
        if (length := length + len(block) / rate) > seconds:
            if not excerpt:
                raise Unreadable(path, f"is longer than {seconds / 60:g} minutes")
            break
    samples = np.nan_to_num(np.concatenate(blocks)[: round(seconds * rate)], copy=False)
    samples /= max(1, samples.max(), -samples.min())  # floats may pass full scale, and would clip
    layout = "mono" if samples.shape[1] == 1 else "stereo"
    frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "flt", layout)
    frame.rate, frame.pts = rate, 0
    if length <= LOSSLESS_SECONDS and not excerpt:
        suffix, codec, rate = "wav", "pcm_s16le", rate if rate in USUAL_RATES else 48_000
    else:
        suffix, codec, rate = "mp3", "mp3", 44_100
    with av.open(file := io.BytesIO(), "w", suffix) as container:
        stream: Any = container.add_stream(codec, rate, layout=layout, bit_rate=192_000)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue(), suffix


def sound_tags(path: Path) -> dict[str, str]:
    """The file's tags by their names in lower case, such as "artist", "title" and "genre"."""
    with _open_sound(path) as file:
        tags = file.streams.audio[0].metadata | file.metadata  # Ogg keeps them in the stream
    return {name.lower(): text.strip() for name, text in tags.items()}


@contextmanager
def _open_sound(path: Path) -> Iterator[Any]:
    options = {"format_whitelist": CONTAINERS}
    try:
        with av.open(path.absolute(), options=options, metadata_errors="replace") as file:
            if not file.streams.audio:
                raise Unreadable(path, "holds no sound")
            yield file
    except av.FFmpegError as error:
        raise Unreadable(path, "cannot be read as a sound") from error


def _frames(file: Any) -> Iterator[av.AudioFrame]:
    for packet in file.demux(audio=0):
        with suppress(av.InvalidDataError):  # such as a tag between frames; a real loss is counted
            yield from packet.decode()


def _joined(frames: Iterable[av.AudioFrame]) -> Iterator[av.AudioFrame | None]:
    """Fewer and longer frames, which convert much faster, and then None to flush a resampler."""
    waiting = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        waiting.write(frame)
        if waiting.samples >= BLOCK:
            yield waiting.read()
    if waiting.samples:
        yield waiting.read()
    yield None


def _is_cut_short(path: Path, file: Any, seconds: float) -> bool:
    """Whether the file itself says that it should hold more. A bare MP3 stream never does."""
    size, stream = path.stat().st_size, file.streams.audio[0]
    with path.open("rb") as raw:
        start = raw.read(8)
        raw.seek(max(0, size - LONGEST_OGG_PAGE))
        last_page = raw.read().rpartition(b"OggS")[2]
    # For these two, FFmpeg takes the length from what is there.
    if start[:4] == b"RIFF":
        return 1.01 * size + 8 < int.from_bytes(start[4:], "little") < UNKNOWN_SIZE
    if start[:4] == b"OggS":  # a page counts its segments, and then gives the size of each
        segments = sum(last_page[22:23])
        return len(last_page) < 23 + segments + sum(last_page[23 : 23 + segments])
    stated = float((stream.duration or 0) * stream.time_base)
    is_guess = (
        file.format.name in ("mp3", "aac") and stated * (stream.bit_rate or 0) / 8 <= size + 1
    )
    return not is_guess and seconds < 0.99 * stated - 0.1
