"""Named descriptors on signals with known answers, and the way from a bare folder to a report."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image
from scipy.spatial.distance import pdist
from scipy.stats import skew

from simadapt import Similarity, Study, load_study
from simadapt.commands.main import main
from simadapt.experiments.timbre import full_size as timbre
from simadapt.features import extract as _extraction
from simadapt.features import networks as _networks
from simadapt.features import pictures as _pictures
from simadapt.features import sounds as _sounds
from simadapt.features import texts as _texts
from simadapt.features.extract import Unusable, extract
from simadapt.studies import StudyWarning, with_features

pytestmark = pytest.mark.usefixtures("empty_cache")
RATE = 22_050


def tone(hertz, seconds=1.0, rate=RATE):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


@pytest.fixture
def heard(tmp_path):
    def describe(samples, rate=RATE, name="a.wav", **options):
        soundfile.write(tmp_path / name, samples, rate, **options)
        return _sounds.describe(tmp_path / name)

    return describe


@pytest.fixture
def seen(tmp_path):
    def describe(pixels):
        Image.fromarray(np.uint8(pixels)).save(tmp_path / "a.png")
        return _pictures.describe(tmp_path / "a.png")

    return describe


@pytest.mark.parametrize(
    ("suffix", "rate"),
    [("wav", 8000), ("aiff", 96_000), ("flac", 48_000), ("ogg", 44_100), ("mp3", 44_100)],
)
def test_a_stereo_tone_in_each_format(suffix, rate, heard):
    values = heard(np.column_stack([tone(440, rate=rate)] * 2), rate, f"a.{suffix}")
    assert 2 ** values["pitch height"] == pytest.approx(440, rel=0.01)
    assert 2 ** values["brightness"] == pytest.approx(440, rel=0.1)
    assert values["loudness"] == pytest.approx(10 * np.log10(0.5**2 / 2), abs=0.5)
    assert _sounds.KEYNOTES[values["pitch mean"].argmax()] == "A" and "tempo" not in values


def test_a_notes_shape_in_time(heard):
    t = np.arange(2 * RATE) / RATE
    swelling, struck = (heard(tone(440, 2) * shape) for shape in (np.minimum(t, 1), np.exp(-5 * t)))
    assert 10 ** swelling["attack"] == pytest.approx(0.7, rel=0.05)  # from 10% to 80%
    assert 10 ** struck["attack"] < 0.025
    assert 10 ** struck["temporal centroid"] == pytest.approx(1 / 5, rel=0.1)
    assert 10 ** swelling["duration"] == pytest.approx(1.5, rel=0.05)
    pulsing = heard(tone(440, 2) * (1 + 0.9 * np.sin(2 * np.pi * 8 * t)))
    steady = heard(tone(440, 2))
    assert _sounds.RATES[(pulsing["fluctuation"] - steady["fluctuation"]).argmax()] == 8
    hiss = heard(np.random.default_rng(0).uniform(-0.5, 0.5, 2 * RATE))
    assert 2 ** hiss["brightness"] == pytest.approx(RATE / 4, rel=0.05)
    assert all(hiss[name] > steady[name] for name in ("noisiness", "flux", "bandwidth"))


def test_level_leading_silence_and_opposite_channels_change_little(heard):
    note = (tone(220) + tone(660) / 2) * np.hanning(RATE)
    plain = heard(note, subtype="FLOAT")
    quiet = heard(note / 10, subtype="FLOAT")
    assert plain.pop("loudness") - quiet["loudness"] == pytest.approx(20)
    for other in quiet, heard(np.column_stack([note, -note]), subtype="FLOAT"):
        assert all(np.allclose(plain[name], other[name], atol=0.02) for name in plain)
    late = heard(np.pad(note, (RATE, 0)), subtype="FLOAT")
    for name in "attack", "temporal centroid", "brightness", "envelope", "spectrogram":
        assert np.allclose(plain[name], late[name], atol=0.02), name


@pytest.mark.parametrize(
    ("tempo", "keynote", "mode", "steps"),
    [(100, 60, "major", [0, 4, 7, 0, 2, 5, 7, 11]), (140, 66, "minor", [0, 3, 7, 0, 2, 3, 7, 8])],
)
def test_the_tempo_and_key_of_a_tune(tempo, keynote, mode, steps, heard):
    beats = [tone(440 * 2 ** ((keynote + step - 69) / 12), 60 / tempo) for step in steps * 4]
    values = heard(np.concatenate([b * np.exp(-4 * np.linspace(0, 1, len(b))) for b in beats]))
    assert values["tempo"] == pytest.approx(tempo, rel=0.03)
    assert (values["key"], values["mode"]) == (_sounds.KEYNOTES[keynote % 12], mode)
    assert "attack" not in values


def test_a_click_has_values_and_a_long_file_is_sampled_from_start_to_end(heard, tmp_path):
    assert all(np.isfinite(value).all() for value in heard(tone(1000, 0.012)).values())
    halves = np.concatenate([tone(200, 200, 2000), tone(400, 200, 2000) / 2])
    soundfile.write(tmp_path / "long.wav", halves, 2000)
    pieces, note = _sounds.read_pieces(tmp_path / "long.wav", 2000, 30)
    assert len(pieces) == 10 and "10 excerpts" in note["note"]
    assert pieces[0].max() == pytest.approx(2 * pieces[-1].max(), rel=0.01)


def test_pictures_with_known_answers(seen):
    red = seen(np.full((40, 80, 3), [255, 0, 0]))
    assert list(red["colour"]) == [1, 0.5] and (red["saturation"], red["proportions"]) == (1, 1)
    assert red["contrast"] == red["skewness"] == red["fine detail"] == red["texture"].sum() == 0
    assert seen(np.zeros((9, 9, 4)))["lightness"] == 1  # transparent is white
    for odd in np.zeros((1, 1)), np.zeros((1, 900)):
        assert all(np.isfinite(value).all() for value in seen(odd).values())
    x = np.indices((180, 180))[1]
    fine, coarse = (127.5 + 127.5 * np.sin(2 * np.pi * x / period) for period in (2.5, 60))
    assert (seen(fine)["texture"].argmax(), seen(coarse)["texture"].argmax()) == (0, 4)
    assert seen(coarse)["contrast"] == pytest.approx(0.5 / np.sqrt(2), rel=0.01)
    assert [seen(p)["edge directions"].argmax() for p in (coarse, coarse.T)] == [0, 4]
    assert np.allclose(seen(255 * (x >= 90))["layout"].reshape(8, 8), [-0.5] * 4 + [0.5] * 4)
    rgb = np.random.default_rng(0).random((9, 9, 3)) ** 3
    assert _pictures.statistics(rgb)["skewness"] == pytest.approx(skew(rgb.mean(axis=2).ravel()))


def test_words_in_common_and_length():
    texts = ["The cat, the HAT.", "the cat sat", "हिंदी भाषा", " "]
    with pytest.warns(StudyWarning, match="The text of 3 is absent"):
        study = with_features(Study(pd.DataFrame({"text": texts}), [[0, 1, 2]]), "named")
    raw = study.distances([0, 0], [1, 2]) * [facet.scale for facet in study.facets]
    assert study.facet_names == ["words", "spelling", "length"] and list(raw[:, 0]) == [2 / 4, 1]
    assert raw[0, 2] == pytest.approx(np.log2(17 / 11))
    assert _texts.describe(texts[2])["words"] == {"हिंदी", "भाषा"}


def bare_folder(folder, kind, count=14):
    """Files that differ in two descriptors, and choices that follow the first."""
    rng, ids = np.random.default_rng(0), np.array([f"n{k}" for k in range(count)])
    planted, other = rng.permutation(count) / count, rng.random(count)
    folder.mkdir()
    for name, value, nuisance in zip(ids, planted, other, strict=True):
        if kind == "sound":
            samples = tone(200 + 400 * nuisance, 0.3) * 0.1**value
            soundfile.write(folder / f"{name}.wav", samples, RATE)
        elif kind == "picture":
            pixels = 40 + 170 * value + 40 * nuisance * np.sin(np.indices((24, 24))[0] * np.pi / 4)
            Image.fromarray(np.uint8(pixels)).save(folder / f"{name}.png")
        else:
            text = "".join(rng.choice(list("abc "), round(2 ** (4 + 4 * value))))
            (folder / f"{name}.txt").write_text(f"a{text}a", "utf-8")
    s, a, b = rng.random((400, count)).argsort(axis=1)[:, :3].T
    right = abs(planted[s] - planted[a]) < abs(planted[s] - planted[b])
    table = {"anchor": s, "closer": np.where(right, a, b), "farther": np.where(right, b, a)}
    pd.DataFrame({k: ids[v] for k, v in table.items()}).to_csv(
        folder / "judgments.csv", index=False
    )
    return folder


@pytest.mark.parametrize(
    ("kind", "planted"), [("sound", "loudness"), ("picture", "lightness"), ("text", "length")]
)
def test_a_saved_similarity_finds_the_neighbours_of_a_new_file(kind, planted, tmp_path):
    folder = bare_folder(tmp_path / "study", kind)
    assert not load_study(folder).facets
    study = load_study(folder, features="named")
    Similarity.fit(study).save(tmp_path / "saved.json")
    loaded = Similarity.load(tmp_path / "saved.json")
    assert loaded.weights.idxmax() == planted and all(f.description for f in loaded.facets)
    [original] = folder.glob("n3.*")
    new = shutil.copy(original, tmp_path / f"new{original.suffix}")
    expected = loaded.distances(study.items).loc["n3"].nsmallest(3)
    for query, among in (new, study.items), ([new], sorted(folder.glob("n*"))), (new, folder):
        found = loaded.neighbours(query, among, k=3)
        assert set(found.id) == {"new"} and found.neighbour[0] == "n3"
        assert np.allclose(found.distance, expected)
    if kind != "text":  # a study knows its pictures and sounds even without features
        assert loaded.score(load_study(folder)) == loaded.score(study) > 0.9

    document = json.loads((tmp_path / "saved.json").read_bytes())
    document["facets"][0]["origin"]["version"] = "0"
    (tmp_path / "saved.json").write_text(json.dumps(document), "utf-8")
    with pytest.raises(ValueError, match="version 0 of 'named'.*Fit them again"):
        Similarity.load(tmp_path / "saved.json").neighbours(new, study.items)


def test_features_join_the_users_own_columns(tmp_path):
    folder = bare_folder(tmp_path / "study", "picture")
    items = pd.DataFrame({"id": [f"n{k}" for k in range(14)], "contrast": ["low", "high"] * 7})
    items.assign(picture=items.id + ".png").to_csv(folder / "items.csv", index=False)
    (folder / "facets.toml").write_text('features = ["named"]', "utf-8")
    study = load_study(folder)
    assert {"contrast", "contrast (picture)", "lightness"} <= set(study.facet_names)
    assert "proportions" not in study.facet_names
    assert load_study(folder, features=[]).facet_names == ["contrast"]
    similarity = Similarity(study.facets, np.ones(len(study.facets)))
    assert np.allclose(
        similarity.distances(folder / "items.csv"), similarity.distances(study.items)
    )
    [distance] = similarity.distances(folder / "n0.png", study.items[:1]).iloc[0]
    assert distance == pytest.approx(1)  # the own column is unknown, and the rest the same


def test_files_that_cannot_be_used_are_named(tmp_path):
    folder = bare_folder(tmp_path / "study", "sound")
    (folder / "n0.wav").write_bytes(b"RIFF not a sound")
    soundfile.write(folder / "n1.wav", np.full(RATE, 0.1), RATE)
    soundfile.write(folder / "n2.wav", np.zeros(0), RATE)
    soundfile.write(folder / "n3.wav", np.full(RATE, np.nan), RATE, subtype="FLOAT")
    with pytest.warns(StudyWarning):
        study = load_study(folder, features=["named"])
    for item, cause in enumerate(["cannot be read", "is silent", "is shorter", "holds samples"]):
        assert any(f"The sound of 'n{item}' {cause}" in doubt for doubt in study.doubts)
    assert np.allclose(study.distances(["n0", "n1"], ["n5", "n6"]), 1)
    with pytest.warns(StudyWarning) as caught:
        assert Similarity.fit(study).neighbours(folder / "n1.wav", study.items).empty
    assert "is silent" in str(caught[0].message)
    for path in folder.glob("*.wav"):
        path.write_bytes(b"")
    with pytest.raises(ValueError, match="No sound of study can be used.*cannot be read"):
        load_study(folder, features="named")


def test_wrong_requests_name_their_cause(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="no pictures, sounds or texts"):
        with_features(Study(np.eye(3), [[0, 1, 2]]), "named")
    folder = bare_folder(tmp_path / "study", "text")
    with pytest.raises(ValueError, match="features must be"):
        load_study(folder, features=[""])
    monkeypatch.setattr(_networks, "find_spec", lambda name: None)
    with pytest.raises(ValueError, match=r'pip install "\.\[encoders\]"'):
        load_study(folder, features="some/model")


def test_an_interrupted_extraction_resumes_by_content_and_version(tmp_path, empty_cache):
    paths = pd.Series(sorted(bare_folder(tmp_path / "study", "picture", 20).glob("*.png")))
    done = []

    def run(batch):
        if len(done) == _extraction.BATCH and interrupt:
            raise KeyboardInterrupt
        done.extend(batch)
        return _pictures.EXTRACTOR.run(batch)

    extractor, interrupt = replace(_pictures.EXTRACTOR, run=run), True
    with pytest.raises(KeyboardInterrupt):
        extract(extractor, paths)
    interrupt = False
    values, _ = extract(extractor, paths)
    assert done == list(paths)
    shutil.copy(paths[0], paths[1])
    again, _ = extract(extractor, paths)
    assert len(done) == 20 and again.lightness[1] == values.lightness[0] != values.lightness[1]
    assert np.array_equal(again.palette[19], _pictures.describe(paths[19])["palette"])
    extract(replace(extractor, version="next"), paths[:1])
    for path in empty_cache.rglob("*.npy"):
        path.write_bytes(path.read_bytes()[:200])
    assert extract(extractor, paths[:1])[0].lightness[0] == values.lightness[0] and len(done) == 22
    assert isinstance(_extraction.each(_extraction.digest, [tmp_path / "none"])[0], Unusable)


def test_fit_goes_from_bare_files_to_a_report_and_scores_new_files(tmp_path, capsys):
    folder = bare_folder(tmp_path / "study", "picture")
    judgments = pd.read_csv(folder / "judgments.csv")
    new = (judgments == "n0").any(axis=1)
    judgments[~new].to_csv(folder / "judgments.csv", index=False)
    judgments[new].to_csv(tmp_path / "test.csv", index=False)
    options = ["--test", str(tmp_path / "test.csv"), "--report", str(tmp_path / "report")]
    assert main(["fit", str(folder), "--features", "named", *options]) == 0
    assert capsys.readouterr().out.splitlines()[1].startswith("lightness,")
    assert (
        pd.read_csv(tmp_path / "report/accuracy.csv", index_col=0).percent["learned weights"] > 90
    )
    page = (tmp_path / "report/report.html").read_text("utf-8")
    assert _pictures.DESCRIPTORS["lightness"].description in page


COUNT_READS = """
import collections, sys
from simadapt.commands.main import main
opened = collections.Counter()
sys.addaudithook(lambda event, args: event == "open" and opened.update([str(args[0])]))
assert main(["fit", "study"]) == 0 and "ipywidgets" not in sys.modules
opened.clear()
assert main(["fit", "study", "--test", "test.csv", "--report", "report"]) == 0
for name in "items.csv", "judgments.csv", "facets.toml", "test.csv":
    assert sum(n for path, n in opened.items() if path.split("/")[-1] == name) == 1, name
assert not {"simadapt.widgets", "librosa", "torch"} & set(sys.modules)
"""


def test_fit_reads_each_file_once_and_imports_no_widgets(tmp_path):
    folder = bare_folder(tmp_path / "study", "text", 4)
    items = pd.DataFrame({"id": [f"n{k}" for k in range(4)], "size": [3, 1, 4, 9]})
    items.to_csv(folder / "items.csv", index=False)
    (folder / "facets.toml").write_text('decimal = "."', "utf-8")
    shutil.copy(folder / "judgments.csv", tmp_path / "test.csv")
    result = subprocess.run([sys.executable, "-c", COUNT_READS], cwd=tmp_path, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()


def test_the_timbre_score_and_that_a_laboratory_never_teaches_itself():
    ratings = pdist([[0], [1], [1.5], [10]])
    assert [timbre.agreement(d, ratings) for d in (ratings, -ratings, 0 * ratings)] == [100, 0, 0]
    # Pairs whose ratings are within a tenth of the largest are not scored.
    assert timbre.agreement(pdist([[0], [1.5], [1], [10]]), ratings) == 100
    rng, sets = np.random.default_rng(0), {}
    for name, used in {"Ann1": "x", "Bo1": "x", "Saitis1": "y", "Siedenburg2": "y"}.items():
        distances = pd.DataFrame({facet: pdist(rng.random((15, 1))) for facet in "xy"})
        if name != "Bo1":
            sets[name] = distances, distances[used].to_numpy() + rng.random(105) / 20
    assert timbre.leave_laboratory_out(sets)[timbre.LEARNED].max() < 65
    sets["Bo1"] = sets.pop("Saitis1")
    assert timbre.leave_laboratory_out(sets).set_index("set")[timbre.LEARNED]["Bo1"] > 65


@pytest.mark.real_data
def test_a_timbre_set_is_a_study_of_ratings():
    study = load_study("timbre:Patil2012_GD4")
    assert len(study.judgments) == 11 * 10 / 2 and study.items.index[0] == "01_Piano.G#4"
    assert study.judgments.dissimilarity.min() > 0 and not study.doubts
    assert np.median(2 ** study.items["sound: pitch height"]) == pytest.approx(415.3, rel=0.02)
