"""Pictures and sounds as people save them."""

import io
import struct
import tracemalloc

import numpy as np
import pytest
from media import write_sound
from PIL import Image

from simadapt.reading.decoding import (
    Unreadable,
    grey_scales,
    read_picture,
    read_sound,
    sound_blocks,
    sound_tags,
)

RAMP = np.tile(np.linspace(0, 1, 64), (32, 1))
GREY = Image.fromarray((255 * RAMP).round().astype(np.uint8))
RATE = 44_100
TONE = 0.3 * np.sin(2 * np.pi * 440 * np.arange(3 * RATE) / RATE)


def assert_ramp(path):
    np.testing.assert_allclose(np.asarray(read_picture(path, 64))[..., 0], 255 * RAMP, atol=6)


@pytest.mark.parametrize(
    ("white", "dtype"),
    [(1, "f4"), (255, "f4"), (0.001, "f4"), (255, "i4"), (2e9, "i4"), (4095, "u2"), (65535, "u2")],
)
def test_a_studys_deep_tiffs_share_one_scale(tmp_path, white, dtype):
    paths = {share: tmp_path / f"{share}.tif" for share in (0.02, 0.3, 1)}
    for share, path in paths.items():
        Image.fromarray((share * white * RAMP).astype(dtype)).save(path)
    scales = grey_scales([*paths.values(), None, tmp_path / "absent.tif"])
    for share, path in paths.items():
        greys = np.asarray(read_picture(path, 64, scales))[..., 0]
        np.testing.assert_allclose(greys, 255 * share * RAMP, atol=1)


def test_white_in_a_16_bit_png_is_fixed(tmp_path):
    Image.fromarray(np.full((4, 4), 4000, np.uint16)).save(path := tmp_path / "a.png")
    assert read_picture(path, 4, {"I": (0, 4095)}).getpixel((0, 0))[0] == round(4000 / 257)


def icc_profile(space, connection, tags):
    """The least that the ICC's format asks for: a header, a table of tags, and the tags."""
    start, table, data = 132 + 12 * len(tags), b"", b""
    for name, tag in tags.items():
        table += name + struct.pack(">II", start + len(data), len(tag))
        data += tag + bytes(-len(tag) % 4)
    header = struct.pack(
        ">I4xI4s4s4s12x4s", start + len(data), 0x2100000, b"spac", space, connection, b"acsp"
    )
    return header.ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + data


def fixed(*numbers):
    return struct.pack(f">{len(numbers)}i", *(round(65536 * n) for n in numbers))


def test_colour_profiles_are_applied(tmp_path):
    def seen(mode, colour, profile, name="a.png"):
        Image.new(mode, (8, 8), colour).save(tmp_path / name, icc_profile=profile)
        picture = read_picture(tmp_path / name, 8)
        assert not picture.info
        return picture.getpixel((0, 0))

    linear = b"curv" + bytes(8)
    # The primaries of sRGB, with red and green exchanged.
    primaries = {b"g": (0.436, 0.2225, 0.0139), b"r": (0.385, 0.7169, 0.0971)}
    primaries[b"b"] = (0.143, 0.0606, 0.7141)
    tags = {c + b"XYZ": b"XYZ " + bytes(4) + fixed(*xyz) for c, xyz in primaries.items()}
    swapped = icc_profile(b"RGB ", b"XYZ ", tags | {c + b"TRC": linear for c in primaries})
    # Half of the light is 188 in sRGB.
    assert seen("RGBA", (128, 0, 0, 77), swapped) == pytest.approx((0, 188, 0, 77), abs=2)
    grey = icc_profile(b"GRAY", b"XYZ ", {b"kTRC": linear})
    assert seen("L", 128, grey) == pytest.approx((188, 188, 188, 255), abs=2)
    # A press on which cyan gives a neutral grey with L* = 50, which is 119 in sRGB.
    lightness = [255, *[0] * 7, 128, *[0] * 7]  # for each of the 16 mixtures of full inks
    ramp, corners = bytes(range(256)), bytes(n for L in lightness for n in (L, 128, 128))
    table = b"mft1" + bytes([0, 0, 0, 0, 4, 3, 2, 0]) + fixed(*np.eye(3).ravel())
    press = icc_profile(b"CMYK", b"Lab ", {b"A2B0": table + 4 * ramp + corners + 3 * ramp})
    assert seen("CMYK", (255, 0, 0, 0), press, "a.jpg") == pytest.approx((119,) * 3 + (255,), abs=3)
    assert seen("CMYK", (255, 0, 0, 0), None, "a.tif") == (0, 255, 255, 255)
    for useless in b"damaged", press:
        assert seen("RGB", (128, 0, 0), useless) == (128, 0, 0, 255)


@pytest.mark.parametrize("name", ["a.png", "a.webp", "a.jpg", "a.heic"])
def test_a_cameras_formats_and_damaged_exif_data(tmp_path, name):
    GREY.convert("RGB").save(tmp_path / name, exif=None if "heic" in name else b"Exif\0\0no TIFF")
    assert_ramp(tmp_path / name)


def test_unreadable_pictures_are_named(tmp_path, monkeypatch):
    Image.effect_noise((64, 64), 50).save(whole := io.BytesIO(), "jpeg")
    (tmp_path / "cut.jpg").write_bytes(whole.getvalue()[:1000])
    (tmp_path / "raw.dng").write_bytes(b"no picture")
    for name, fault in ("cut.jpg", "is cut short"), ("raw.dng", "cannot be read as a picture"):
        with pytest.raises(Unreadable, match=f"{name} {fault}"):
            read_picture(tmp_path / name, 64)
    Image.new("1", (2000, 1500)).save(tmp_path / "huge.png")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10**6)
    with pytest.raises(Unreadable, match="huge.png is over the limit on size, 2 megapixels"):
        read_picture(tmp_path / "huge.png", 64)


@pytest.mark.parametrize("suffix", ["wav", "aiff", "flac", "mp3", "ogg", "m4a"])
def test_each_format_is_read_whole_or_named_as_cut_short(suffix, tmp_path):
    options = {"m4a": {"movflags": "faststart"}, "aiff": {"write_id3v2": "1"}}.get(suffix, {})
    stereo, tags = np.column_stack([TONE, TONE]), {"artist": "Zoë", "title": "A"}
    path = write_sound(tmp_path / f"a.{suffix}", stereo, RATE, tags=tags, **options)
    sound = read_sound(path, 8000)
    assert len(sound) == pytest.approx(3 * 8000, rel=0.01)
    assert sound.std() == pytest.approx(TONE.std(), rel=0.06)
    assert np.abs(np.fft.rfft(read_sound(path, 8000, seconds=1))).argmax() == 440
    assert tags.items() <= sound_tags(path).items()
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(Unreadable, match=f"a.{suffix} is cut short"):
        read_sound(path, 8000)


def test_a_stated_length_is_not_trusted(tmp_path):
    def seconds(path):
        return len(read_sound(path, 8000)) / 8000

    # With no header, an MP3's length is guessed from its first frames: too long, or too short.
    hiss = np.random.default_rng(0).normal(0, 0.2, 3 * RATE)
    for parts in [0 * hiss, hiss], [hiss, 0 * hiss]:
        path = write_sound(tmp_path / "a.mp3", np.hstack(parts), RATE, quality=2, write_xing="0")
        assert seconds(path) == pytest.approx(6, abs=0.1)
    for suffix, rates in ("ogg", [RATE, RATE]), ("mp3", [RATE, RATE // 2]):
        files = [write_sound(tmp_path / f"b.{suffix}", TONE, rate).read_bytes() for rate in rates]
        (path := tmp_path / f"joined.{suffix}").write_bytes(b"".join(files))
        assert seconds(path) == pytest.approx(sum(len(TONE) / rate for rate in rates), abs=0.2)
    # Written to a pipe, FLAC counts 0 samples, and WAV states the largest size.
    for name, filler in ("a.flac", b"\0"), ("a.wav", b"\xff"):
        content = bytearray((path := write_sound(tmp_path / name, TONE, RATE)).read_bytes())
        for place in [22] if name == "a.flac" else [4, content.index(b"data") + 4]:
            content[place : place + 4] = filler * 4
        path.write_bytes(content)
        assert seconds(path) == pytest.approx(3, abs=0.01)


def test_memory_does_not_grow_with_a_sounds_length(tmp_path):
    path = write_sound(tmp_path / "a.wav", np.tile(TONE, 30), RATE)
    tracemalloc.start()
    length = sum(len(block) for block, _ in sound_blocks(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert length == 30 * len(TONE) and peak < length  # all of it would take 4 bytes a sample


def test_a_playlist_is_not_followed(tmp_path):
    write_sound(tmp_path / "other.wav", TONE, RATE)
    (tmp_path / "a.mp3").write_text("ffconcat version 1.0\nfile other.wav\n", "utf-8")
    with pytest.raises(Unreadable, match="a.mp3 cannot be read as a sound"):
        read_sound(tmp_path / "a.mp3", 8000)
