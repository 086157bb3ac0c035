"""What `simadapt survey` writes and refuses. test_survey_browser.py answers the site."""

from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
from media import write_sound
from PIL import Image
from scipy.io import wavfile
from surveys import settings_in

from simadapt import load_study
from simadapt.cli import main
from simadapt.reading.decoding import read_sound

pytestmark = pytest.mark.usefixtures("empty_cache")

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
    return settings_in((birds.parent / "site/study.js").read_bytes())


def published(birds, name, kind="picture"):
    [path] = [item[kind] for item in settings(birds)["items"] if item["id"] == name]
    return birds.parent / "site" / path


def contents(folder):
    return {
        path: path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and "cache" not in path.parts
    }


def test_a_photograph_is_upright_small_and_has_no_tags(birds):
    exif = Image.Exif()
    exif[0x0112], exif[0x013B] = 6, "Ada Photographer"  # turned by a quarter; the artist
    pixels = np.random.default_rng(0).integers(256, size=(700, 1400, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(birds / "swan.jpg", exif=exif, comment="Ada P")
    assert survey() == 0
    with Image.open(path := published(birds, "swan")) as picture:
        assert picture.size == (300, 600) and not picture.getexif()
        assert b"Ada P" not in path.read_bytes()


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
    assert (",".join(settings(birds)["columns"][:-5]), settings(birds)["questions"]) == (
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
        ([], {"swan.svg": "<svg"}, "swan.svg cannot be read"),
        ([], {"swan.aiff": "no sound", "ibis.wav": "none"}, "ibis.wav cannot be read"),
        (["--datapipe", "https://example.org"], {}, "experiment's id"),
        (["--port", "1"], {}, "goes with --serve"),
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


def test_the_site_names_no_other_host_and_takes_a_translated_page(birds):
    assert survey() == 0
    assert not any(b"://" in text for text in contents(birds.parent / "site").values())
    Path("seite.html").write_text("<p>Grüß dich</p>", "utf-8")
    assert survey("--page", "seite.html", "--datapipe", "aB3") == 0
    assert Path("site/index.html").read_text("utf-8") == "<p>Grüß dich</p>"
    assert settings(birds)["post"] == "https://pipe.jspsych.org/api/data/"


def test_sounds_lose_their_tags_and_a_short_one_keeps_every_sample(birds):
    for picture in birds.iterdir():
        picture.unlink()
    time = np.arange(12 * 44_100) / 44_100
    tone = 0.5 * np.sin(2 * np.pi * 440 * time)
    click = np.r_[np.zeros(500), np.random.default_rng(0).uniform(-0.9, 0.9, 50), np.zeros(500)]
    tags = {"artist": "Ada Private", "title": "Ada Private"}
    write_sound(birds / "click.aiff", np.c_[click, -click], 44_100, tags=tags)
    write_sound(birds / "adpcm.wav", tone[:22_050], 44_100, "adpcm_ima_wav", tags)
    write_sound(birds / "opus.ogg", tone[:22_050], 44_100, tags=tags)
    write_sound(birds / "loud.wav", np.tile(4 * tone[:9600, None], 6), 96_000, "pcm_f32le")
    write_sound(birds / "long.flac", tone, 44_100, tags=tags)
    assert survey() == 0
    assert not any(b"Ada P" in data for data in contents(birds.parent / "site").values())

    rate, samples = wavfile.read(published(birds, "click", "sound"))
    assert rate == 44_100 and samples / 2**15 == pytest.approx(np.c_[click, -click], abs=2e-5)
    for name, seconds, level in [("adpcm", 0.5, 0.5), ("opus", 0.5, 0.5), ("loud", 0.1, 1)]:
        rate, samples = wavfile.read(published(birds, name, "sound"))
        assert samples.dtype == np.int16 and len(samples) / rate == pytest.approx(seconds, abs=0.03)
        assert np.std(samples / 2**15) == pytest.approx(level / np.sqrt(2), rel=0.05)
    with av.open(long := published(birds, "long", "sound")) as file:
        assert file.format.name == "mp3"
    assert np.abs(read_sound(long, 44_100) - tone).mean() < 0.02  # so it also starts on time


@pytest.mark.parametrize("task", ["odd", "2-of-4", "rating"])
def test_files_of_the_released_survey_load_whole(task):
    folder = Path(__file__).with_name("released") / "0.3/survey" / task
    files = [pd.read_csv(path, dtype=str) for path in sorted(folder.glob("answers/*.csv"))]
    rows = pd.concat(files).query("catch.isna()").replace("^'", "", regex=True)
    judgments = load_study(folder).judgments
    if task == "odd":
        odd = judgments.filter(like="votes").to_numpy().argmax(axis=1)
        judgments["odd"] = judgments.filter(like="item").to_numpy()[np.arange(len(odd)), odd]
    elif task == "rating":
        judgments["similarity"] = (-judgments.dissimilarity).map("{:.0f}".format)
    columns = list(rows.columns[:-3])
    assert len(rows) == 12
    assert sorted(judgments[columns].to_numpy().tolist()) == sorted(
        rows[columns].to_numpy().tolist()
    )
