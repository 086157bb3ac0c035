"""What `simadapt survey` writes and refuses. test_survey_browser.py answers the site."""

import json

import numpy as np
import pytest
from PIL import Image, ImageCms

from simadapt.commands.main import main

NAMES = ["heron", "stork", "crane", "ibis", "egret"]


@pytest.fixture
def birds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "birds").mkdir()
    for k, name in enumerate(NAMES):
        Image.new("RGB", (8, 8), (50 * k, 7, 200)).save(folder / f"{name}.png")
    return folder


def survey(*options):
    return main(["survey", "birds", "--out", "site", *options])


def settings(birds):
    text = (birds.parent / "site/study.js").read_text("utf-8")
    return json.loads(text.removeprefix("const STUDY = ").rstrip(";\n"))


def published(birds, name):
    [path] = [item["picture"] for item in settings(birds)["items"] if item["id"] == name]
    return birds.parent / "site" / path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_photograph_is_upright_small_and_keeps_only_its_colour_profile(birds):
    exif = Image.Exif()
    exif[0x0112], exif[0x013B] = 6, "Ada Photographer"  # turned by a quarter; the artist
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    pixels = np.random.default_rng(0).integers(256, size=(700, 1400, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(
        birds / "swan.jpg", exif=exif, icc_profile=profile, comment="Ada P"
    )
    assert survey() == 0
    with Image.open(path := published(birds, "swan")) as picture:
        assert picture.size == (300, 600) and not picture.getexif()
        assert picture.info["icc_profile"] == profile and b"Ada P" not in path.read_bytes()


def test_drawings_keep_their_colours_and_file_names_give_nothing_away(birds):
    before = contents(birds)
    assert survey() == 0
    assert Image.open(published(birds, "crane")).getpixel((0, 0))[:3] == (100, 7, 200)
    names = " ".join(path.name for path in (birds.parent / "site").rglob("*"))
    assert not any(name in names for name in NAMES) and contents(birds) == before


def test_a_withdrawn_picture_leaves_the_site_and_browsers_keep_their_answers(birds):
    survey()
    gone, key = published(birds, "ibis"), settings(birds)["key"]
    (birds / "ibis.png").unlink()
    assert survey() == 0
    assert not gone.exists() and settings(birds)["key"] == key
    assert survey("--ask", "rating") == 0 and settings(birds)["key"] != key


def test_an_edited_page_is_not_replaced(birds, capsys):
    survey()
    (birds.parent / "site/index.html").write_text("translated", "utf-8")
    before = contents(birds.parent)
    assert survey("--questions", "3") == 1
    assert "would be replaced" in capsys.readouterr().err and contents(birds.parent) == before


@pytest.mark.parametrize(
    ("judgments", "columns", "questions"),
    [
        ("item1,item2,item3,odd\nheron,stork,ibis,ibis", "item1,item2,item3,odd", 10),
        ("anchor,closer,farther\nheron,stork,ibis", "anchor,option1,option2,choice1", 30),
        (
            "anchor,option1,option2,option3,choice1,choice2\nheron,stork,ibis,crane,ibis,crane",
            "anchor,option1,option2,option3,choice1,choice2",
            20,
        ),
        ("item1,item2,dissimilarity\nheron,stork,2\nheron,ibis,5", "item1,item2,similarity", 10),
    ],
)
def test_the_task_is_the_folders_and_no_question_need_repeat(birds, judgments, columns, questions):
    (birds / "judgments.csv").write_text(judgments, "utf-8")
    assert survey() == 0
    assert (",".join(settings(birds)["columns"]), settings(birds)["questions"]) == (
        columns,
        questions,
    )


@pytest.mark.parametrize(
    ("options", "files", "message"),
    [
        (["--ask", "3-of-3"], {}, "K below N"),
        (["--ask", "2-of-5"], {}, "needs 6 items"),
        (["--questions", "0"], {}, "--questions must be"),
        (["--catch", "-1"], {}, "--catch must be"),
        (["--post", "example.org/in"], {}, "--post must start"),
        (["--finish", "javascript:void(0)"], {}, "--finish must start"),
        (["--instructions", "absent.txt"], {}, "absent.txt cannot be read"),
        (["--out", "birds"], {}, "publish the study's own files"),
        (["--out", "."], {}, "publish the study's own files"),
        ([], {"swan.png": "no picture"}, "swan.png cannot be read"),
        ([], {"swan.aiff": ""}, "Save it as WAV"),
        ([], {"items.csv": "id,picture\na,ibis.png\nb,crane.png\nc,"}, "'c' has no picture"),
        (
            ["--ask", "rating"],
            {"judgments.csv": "anchor,closer,farther\nheron,stork,ibis"},
            "1-of-2",
        ),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(birds, capsys, options, files, message):
    for name, text in files.items():
        (birds / name).write_text(text, "utf-8")
    before = contents(birds.parent)
    assert survey(*options) == 1
    assert message in capsys.readouterr().err and contents(birds.parent) == before


def test_a_site_inside_the_study_adds_no_items(birds):
    for _ in range(2):
        assert survey("--out", "birds/site") == 0
    assert len(list(birds.glob("site/media/*"))) == len(NAMES)
    assert survey() == 0 and len(settings(birds)["items"]) == len(NAMES)


def test_texts_in_files_are_shown_in_place_of_their_ids(birds):
    (birds / "items.csv").write_text("\n".join(["id", *NAMES]), "utf-8")
    for name in NAMES:
        (birds / f"{name}.png").unlink()
        (birds / f"{name}.txt").write_text(f"A tale of the {name}.", "utf-8")
    assert survey() == 0
    assert settings(birds)["items"][0] == {
        "id": "heron",
        "title": "",
        "text": "A tale of the heron.",
    }
