"""Named descriptors on signals with known answers, and the way from a bare folder to a report."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from media import write_sound
from PIL import Image
from scipy.stats import skew

from simadapt import Similarity, Study, load_study, provenance
from simadapt.cli import main
from simadapt.features import networks, pictures, sounds, texts
from simadapt.features.extract import BATCH, digest, extract
from simadapt.reading.decoding import Unreadable
from simadapt.studies import StudyWarning, with_features

pytestmark = pytest.mark.usefixtures("empty_cache")
RATE = 22_050


def tone(hertz, seconds=1.0, rate=RATE):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


@pytest.fixture
def heard(tmp_path):
    def describe(samples, rate=RATE, name="a.wav"):
        codec = "pcm_f32le" if name == "a.wav" else None
        return sounds.describe(write_sound(tmp_path / name, samples, rate, codec))

    return describe


@pytest.fixture
def seen(tmp_path):
    def describe(pixels):
        Image.fromarray(np.uint8(pixels)).save(tmp_path / "a.png")
        return pictures.describe(tmp_path / "a.png")

    return describe


@pytest.mark.parametrize(
    ("suffix", "rate"),
    [
        ("wav", 8000),
        ("aiff", 96_000),
        ("flac", 48_000),
        ("ogg", 44_100),
        ("mp3", 44_100),
        ("m4a", 44_100),
    ],
)
def test_a_stereo_tone_in_each_format(suffix, rate, heard):
    values = heard(np.column_stack([tone(440, rate=rate)] * 2), rate, f"a.{suffix}")
    assert 2 ** values["pitch height"] == pytest.approx(440, rel=0.01)
    assert 2 ** values["brightness"] == pytest.approx(440, rel=0.1)
    assert values["loudness"] == pytest.approx(10 * np.log10(0.5**2 / 2), abs=0.6)
    assert sounds.KEYNOTES[values["pitch mean"].argmax()] == "A" and "tempo" not in values


def test_a_notes_shape_in_time(heard):
    t = np.arange(2 * RATE) / RATE
    swelling, struck = (heard(tone(440, 2) * shape) for shape in (np.minimum(t, 1), np.exp(-5 * t)))
    assert 10 ** swelling["attack"] == pytest.approx(0.7, rel=0.05)  # from 10% to 80%
    assert 10 ** struck["attack"] < 0.003
    for rise in 0.005, 0.01, 0.02:  # quick attacks are told apart, and an abrupt end is no peak
        quick = heard((tone(311, 2) * np.minimum(t / rise, 1))[:-17])
        assert 10 ** quick["attack"] == pytest.approx(0.7 * rise, rel=0.2)
    assert 10 ** struck["temporal centroid"] == pytest.approx(1 / 5, rel=0.1)
    assert 10 ** swelling["duration"] == pytest.approx(1.5, rel=0.05)
    pulsing = heard(tone(440, 2) * (1 + 0.9 * np.sin(2 * np.pi * 8 * t)))
    steady = heard(tone(440, 2))
    assert sounds.RATES[(pulsing["fluctuation"] - steady["fluctuation"]).argmax()] == 8
    hiss = heard(np.random.default_rng(0).uniform(-0.5, 0.5, 2 * RATE))
    assert 2 ** hiss["brightness"] == pytest.approx(RATE / 4, rel=0.05)
    assert all(hiss[name] > steady[name] for name in ("noisiness", "flux", "bandwidth"))
    assert "pitch height" not in hiss


@pytest.mark.parametrize(
    ("hertz", "pitch", "brightness"),
    [(25, None, 25), (4000, 4000, 4000), (8000, None, 8000), (12_000, None, None)],
)
def test_a_value_outside_a_descriptors_range_is_unknown(hertz, pitch, brightness, heard):
    values = heard(tone(hertz, rate=44_100), 44_100)
    assert values["loudness"] == pytest.approx(10 * np.log10(0.5**2 / 2), abs=0.2)
    assert 10 ** values["duration"] == pytest.approx(1, rel=0.1)
    for name, right in ("pitch height", pitch), ("brightness", brightness):
        assert 2 ** values[name] == pytest.approx(right, 0.01, 5) if right else name not in values


def test_level_leading_silence_and_opposite_channels_change_little(heard):
    note = (tone(220) + tone(660) / 2) * np.hanning(RATE)
    plain = heard(note)
    quiet = heard(note / 10)
    assert plain.pop("loudness") - quiet["loudness"] == pytest.approx(20)
    for other in quiet, heard(np.column_stack([note, -note])):
        assert all(np.allclose(plain[name], other[name], atol=0.02) for name in plain)
    late = heard(np.pad(note, (RATE, 0)))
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
    assert (values["key"], values["mode"]) == (sounds.KEYNOTES[keynote % 12], mode)
    assert "attack" not in values


def test_a_click_has_values_and_a_long_file_is_sampled_from_start_to_end(heard, tmp_path):
    assert all(np.isfinite(value).all() for value in heard(tone(1000, 0.012)).values())
    halves = np.concatenate([tone(200, 200, 2000), tone(400, 200, 2000) / 2])
    halves[-100] = 0.4
    pieces, _, note = sounds.read_pieces(write_sound(tmp_path / "long.wav", halves, 2000), 30)
    assert len(pieces) == 10 and "10 excerpts" in note["note"]
    assert np.allclose(pieces[0], halves[: len(pieces[0])], atol=1e-3)
    assert pieces[-1].argmax() > len(pieces[-1]) - 100 and pieces[-2].max() < 0.26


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
    assert pictures.statistics(rgb)["skewness"] == pytest.approx(skew(rgb.mean(axis=2).ravel()))


def test_words_in_common_and_length():
    given = ["The cat, the HAT.", "the cat sat", "हिंदी भाषा", " "]
    with pytest.warns(StudyWarning, match="The text of 3 is absent"):
        study = with_features(Study(pd.DataFrame({"text": given}), [[0, 1, 2]]), "named")
    raw = study.distances([0, 0], [1, 2]) * [facet.scale for facet in study.facets]
    assert study.facet_names == ["words", "spelling", "length"] and list(raw[:, 0]) == [2 / 4, 1]
    assert raw[0, 2] == pytest.approx(np.log2(17 / 11))
    assert texts.describe(given[2])["words"] == {"हिंदी", "भाषा"}


def bare_folder(folder, kind, count=14):
    """Files that differ in two descriptors, and choices that follow the first."""
    rng, ids = np.random.default_rng(0), np.array([f"n{k}" for k in range(count)])
    planted, other = rng.permutation(count) / count, rng.random(count)
    folder.mkdir()
    for name, value, nuisance in zip(ids, planted, other, strict=True):
        if kind == "sound":
            samples = tone(200 + 400 * nuisance, 0.3) * 0.1**value
            write_sound(folder / f"{name}.wav", samples, RATE)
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
    for facet in document["facets"]:
        facet["origin"]["version"] = "0"
    (tmp_path / "saved.json").write_text(json.dumps(document), "utf-8")
    with pytest.raises(ValueError, match="version 0 of 'named'.*Fit again"):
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


def test_a_broken_file_stops_a_fit_or_its_trials_are_left_out(tmp_path):
    folder = bare_folder(tmp_path / "study", "sound")
    similarity = Similarity.fit(load_study(folder, features="named"))
    (folder / "n0.wav").write_bytes(b"RIFF not a sound")
    write_sound(folder / "n1.wav", np.full(RATE, 0.1), RATE)
    write_sound(folder / "n2.wav", tone(900, 0.005), RATE)
    write_sound(folder / "n3.wav", np.full(RATE, np.nan), RATE, "pcm_f32le")
    (folder / "n4.wav").write_bytes((folder / "n4.wav").read_bytes()[:5000])
    causes = ["cannot be read", "is silent", "is shorter", "holds samples", "is cut short"]
    with pytest.raises(ValueError, match='invalid = "skip"') as caught:
        load_study(folder, features="named")
    assert all(f"n{k}.wav {cause}" in str(caught.value) for k, cause in enumerate(causes))
    with pytest.raises(ValueError, match="n4.wav is cut short"):
        similarity.neighbours(folder / "n4.wav", similarity.items)

    (folder / "facets.toml").write_text('[judgments]\ninvalid = "skip"', "utf-8")
    study, broken = load_study(folder, features="named"), [f"n{k}" for k in range(5)]
    assert sorted(study.unreadable) == broken and "n4.wav is cut short" in " ".join(study.notes)
    judgments = pd.read_csv(folder / "judgments.csv")
    clean = judgments[~judgments.isin(broken).any(axis=1)]
    others = shutil.copytree(folder, tmp_path / "clean", ignore=shutil.ignore_patterns("n[0-4].*"))
    clean.to_csv(others / "judgments.csv", index=False)
    expected = Similarity.fit(load_study(others, features="named")).weights
    assert np.allclose(Similarity.fit(study).weights, expected)
    for path in folder.glob("*.wav"):
        path.write_bytes(b"")
    with pytest.raises(ValueError, match="No file of study can be used.*cannot be read"):
        load_study(folder, features="named")


def test_words_as_ids_are_the_texts_and_codes_are_not():
    def study(*ids):
        return Study(None, pd.DataFrame([ids], columns=["anchor", "closer", "farther"]))

    words = with_features(study("tea_pot", "tea_cup", "rock"), "named")
    assert words.items["text: words"]["tea_pot"] == {"tea", "pot"}
    new = pd.DataFrame(index=["coffee_cup"])
    assert Similarity.fit(words).neighbours(new, words.items).neighbour[0] == "tea_cup"
    for codes in ("s01", "s02", "s03"), "abc":
        with pytest.raises(ValueError, match="no pictures, sounds or texts"):
            with_features(study(*codes), "named")


def test_new_deep_pictures_are_scaled_as_the_studys_were(tmp_path):
    paths = [tmp_path / f"{k}.tif" for k in range(3)]
    for path, grey in zip(paths, [200, 1000, 4000], strict=True):  # from a 12-bit camera
        Image.fromarray(np.full((8, 8), grey, np.uint16)).save(path)
    study = with_features(Study(pd.DataFrame({"picture": map(str, paths)}), [[0, 1, 2]]), "named")
    assert np.allclose(study.items["picture: lightness"] * 4095, [200, 1000, 4000], atol=8)
    loaded = Similarity.from_dict(json.loads(json.dumps(Similarity.fit(study).to_dict())))
    assert loaded.distances(paths[0], study.items).iloc[0, 0] == 0


def test_wrong_requests_name_their_cause(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="no pictures, sounds or texts"):
        with_features(Study(np.eye(3), [[0, 1, 2]]), "named")
    folder = bare_folder(tmp_path / "study", "text")
    with pytest.raises(ValueError, match="features must be"):
        load_study(folder, features=[""])
    monkeypatch.setattr(networks, "find_spec", lambda name: None)
    with pytest.raises(ValueError, match=r'pip install "\.\[encoders\]"'):
        load_study(folder, features="some/model")


def test_an_interrupted_extraction_resumes_by_content_and_version(tmp_path, empty_cache):
    paths = pd.Series(sorted(bare_folder(tmp_path / "study", "picture", 20).glob("*.png")))
    done, named = [], pictures.picture_extractor({})

    def run(batch):
        if len(done) == BATCH and interrupt:
            raise KeyboardInterrupt
        done.extend(batch)
        return named.run(batch)

    extractor, interrupt = replace(named, run=run), True
    with pytest.raises(KeyboardInterrupt):
        extract(extractor, paths)
    interrupt = False
    values = extract(extractor, paths).values
    assert done == list(paths)
    shutil.copy(paths[0], paths[1])
    again = extract(extractor, paths).values
    assert len(done) == 20 and again.lightness[1] == values.lightness[0] != values.lightness[1]
    assert np.array_equal(again.palette[19], pictures.describe(paths[19])["palette"])
    extract(replace(extractor, version="next"), paths[:1])
    for damage in (
        lambda entry: entry[:200],
        lambda entry: entry.replace(b'"lightness": 0.', b'"lightness": 9.'),
        lambda entry: b"",
    ):
        for path in filter(Path.is_file, empty_cache.rglob("*")):
            path.write_bytes(damage(path.read_bytes()))
        assert extract(extractor, paths[:1]).values.lightness[0] == values.lightness[0]
    assert len(done) == 24
    record = provenance.record()
    assert record["versions"]["pillow-heif"] == record["extractors"]["named picture"]["pillow-heif"]


def test_a_file_is_read_again_only_once_it_has_been_touched(tmp_path, monkeypatch):
    monkeypatch.setattr("simadapt.features.extract.SETTLED", -1)
    (path := tmp_path / "a.wav").write_bytes(b"one")
    assert digest(path) == digest("one")
    with monkeypatch.context() as patch:
        patch.setattr("hashlib.file_digest", None)
        assert digest(path) == digest("one")
    path.write_bytes(b"other")
    assert digest(path) == digest("other")
    with pytest.raises(Unreadable, match="none.wav cannot be opened"):
        digest(tmp_path / "none.wav")


def test_neighbours_of_an_id_leave_that_item_out(tmp_path):
    items = pd.DataFrame({"size": [1, 1, 3, 9]}, index=["a", "twin", "b", "c.png"])
    fitted = Similarity.fit(Study(items, [[0, 2, 3]]))
    assert fitted.neighbours("twin", k=9).neighbour.tolist() == ["a", "b", "c.png"]
    assert fitted.neighbours(["a", "c.png"], k=1).neighbour.tolist() == ["twin", "b"]
    assert fitted.neighbours("a", among=["a", "c.png"]).neighbour.tolist() == ["c.png"]
    assert fitted.neighbours("a", among=items[2:])["rank"].tolist() == [1, 2]
    assert fitted.neighbours(items[:1], among=items, k=1).neighbour[0] == "a"  # a table is no id
    loaded = Similarity.from_dict(fitted.to_dict())
    items.rename_axis("id").to_csv(tmp_path / "items.csv")
    for among in items, tmp_path / "items.csv":
        assert loaded.neighbours("b", among).equals(fitted.neighbours("b"))
    assert loaded.neighbours(0, items.reset_index(drop=True), k=1).neighbour[0] == 1
    with pytest.raises(ValueError, match="'x' is neither"):
        fitted.neighbours(["a", "x"])
    with pytest.raises(ValueError, match="finds ids only in `among`"):
        loaded.neighbours("a")


def test_a_fit_that_satisfies_nothing_says_so():
    items = pd.DataFrame({"size": [1, 2, 8], "price": [1, 3, 9]})
    with pytest.raises(ValueError, match="satisfy none of its judgments"):
        Similarity.fit(Study(items, [[0, 2, 1], [2, 0, 1]]))
    mostly_wrong = Study(items, [[0, 2, 1]] * 9 + [[2, 1, 0]])
    assert repr(Similarity.fit(mostly_wrong)) == "<Similarity: 2 facets, equal weights>"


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
    assert pictures.DESCRIPTORS["lightness"].description in page


COUNT_READS = """
import collections, sys
from simadapt.cli import main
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


@pytest.mark.real_data
def test_a_timbre_set_is_a_study_of_ratings():
    study = load_study("timbre:Patil2012_GD4")
    assert len(study.judgments) == 11 * 10 / 2 and study.items.index[0] == "01_Piano.G#4"
    assert study.judgments.dissimilarity.min() > 0 and not study.doubts
    assert np.median(2 ** study.items["sound: pitch height"]) == pytest.approx(415.3, rel=0.02)
