"""Pictures as cameras and microscopes save them, and which of a folder's files are items."""

import json
import unicodedata

import numpy as np
import pytest
from PIL import Image

from simadapt import load_study
from simadapt.reading.media import read_picture
from simadapt.studies import StudyWarning
from simadapt.studies.loading import load_unanswered

pytestmark = pytest.mark.filterwarnings("error::simadapt.studies.StudyWarning")

RAMP = np.tile(np.linspace(0, 1, 64), (32, 1))
GREY = Image.fromarray((255 * RAMP).round().astype(np.uint8))


def assert_ramp(path):
    np.testing.assert_allclose(np.asarray(read_picture(path, 64))[..., 0], 255 * RAMP, atol=6)


@pytest.mark.parametrize(
    ("white", "dtype"),
    [(1, "f4"), (255, "f4"), (0.001, "f4"), (255, "i4"), (2e9, "i4"), (4095, "u2"), (65535, "u2")],
)
def test_deep_greys(tmp_path, white, dtype):
    Image.fromarray((white * RAMP).astype(dtype)).save(tmp_path / "a.tif")
    assert_ramp(tmp_path / "a.tif")


@pytest.mark.parametrize("name", ["a.png", "a.webp", "a.jpg"])
def test_damaged_exif_data(tmp_path, name):
    GREY.save(tmp_path / name, exif=b"Exif\0\0not a TIFF header")
    assert_ramp(tmp_path / name)


def test_which_files_are_items(tmp_path):
    for name in ("a.HEIC", "b.jfif", "c.heic", "c.png", "weights.png", "site/media/x.webp"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        GREY.convert("RGB").save(tmp_path / name)
    (tmp_path / "site/index.html").touch()
    (tmp_path / ".simadapt-report.json").write_text(json.dumps({"weights.png": "0"}), "utf-8")
    pictures = load_unanswered(tmp_path).media.picture
    assert [path.name for path in pictures] == ["a.HEIC", "b.jfif", "c.png"]
    assert_ramp(pictures["a"])
    (tmp_path / "site/index.html").unlink()
    with pytest.warns(StudyWarning, match="subfolders 'site' are not items"):
        load_unanswered(tmp_path)


@pytest.mark.parametrize("decoded", [0, 10**6])
def test_unreadable_pictures_are_named(tmp_path, monkeypatch, decoded):
    monkeypatch.setattr("simadapt.reading.media.DECODED_BYTES", decoded)
    GREY.save(tmp_path / "good.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "good.png").read_bytes()[:60])
    (tmp_path / "raw.dng").write_bytes(b"no picture")
    assert read_picture(tmp_path / "cut.png", 10) is None
    with pytest.warns(StudyWarning, match="cannot be read: 'cut.png', 'raw.dng'. .*PNG or JPEG"):
        load_unanswered(tmp_path)


def test_a_name_whose_accent_is_stored_apart(tmp_path):
    GREY.save(tmp_path / (name := unicodedata.normalize("NFD", "café.png")))
    (tmp_path / "items.csv").write_text(f"id,picture\na,{name}\nb,\nc,\n", "utf-8")
    (tmp_path / "judgments.csv").write_text("anchor,closer,farther\ncafé.png,b,c\n", "utf-8")
    assert_ramp(load_study(tmp_path).media.picture["a"])
