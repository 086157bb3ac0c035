"""Real pretrained models on a handful of inputs, against plain calls of transformers."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image
from scipy.spatial.distance import pdist, squareform
from scipy.stats import zscore
from sklearn.datasets import load_sample_images

from simadapt import Similarity, Study
from simadapt.datasets.download import _is_offline
from simadapt.features import networks as _networks
from simadapt.studies import StudyWarning, with_features

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("empty_cache")]
TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = ["A cat sleeps.", "Shares fell sharply on Monday.", "The kitten is taking a long nap."]


@pytest.fixture
def load():
    transformers = pytest.importorskip("transformers")
    return lambda auto, model: getattr(transformers, auto).from_pretrained(
        model, local_files_only=_is_offline()
    )


def described(kind, inputs, model):
    return with_features(Study(pd.DataFrame({kind: map(str, inputs)}), [[0, 1, 2]]), model)


def layer(study, number):
    return np.stack(study.items[study.facets[number].columns[0]].dropna())


@pytest.mark.parametrize(
    ("model", "layers", "positions"),
    [("facebook/dinov2-small", 13, 1), ("microsoft/resnet-50", 5, (2, 3))],
)
def test_pictures(model, layers, positions, load, tmp_path):
    temple, flower = load_sample_images().images
    pictures = [temple, flower, temple[:, 100:], flower[:300, :, 0]]
    paths = [tmp_path / f"{k}.png" for k in range(5)]
    for pixels, path in zip(pictures, paths, strict=False):
        Image.fromarray(pixels).save(path)
    paths[4].write_bytes(b"broken")
    with pytest.warns(StudyWarning, match="The picture of 4 cannot be read"):
        study = described("picture", paths, model)
    inputs = load("AutoImageProcessor", model)(Image.open(paths[1]), return_tensors="pt")
    plain = load("AutoModel", model)(**inputs, output_hidden_states=True).hidden_states
    assert len(study.facets) == layers
    assert np.allclose(layer(study, 3)[1], plain[3].mean(positions)[0].detach(), atol=1e-3)

    Similarity(study.facets, np.ones(layers)).save(tmp_path / "saved.json")
    Image.fromarray(flower[:, ::-1]).save(tmp_path / "mirrored.jpg")
    loaded = Similarity.load(tmp_path / "saved.json")
    assert loaded.neighbours(tmp_path / "mirrored.jpg", study.items).neighbour[0] == 1
    # One file alone is standardised as it was in its study.
    alone = loaded.distances(paths[2], study.items)
    assert np.allclose(alone, loaded.distances(study.items).iloc[[2]], atol=1e-6)


def test_texts_do_not_depend_on_their_batch_and_a_second_run_loads_nothing(load, monkeypatch):
    study = described("text", [*TEXTS, "word " * 600], TEXT_MODEL)
    inputs = load("AutoTokenizer", TEXT_MODEL)(TEXTS[0], return_tensors="pt")
    plain = load("AutoModel", TEXT_MODEL)(**inputs).last_hidden_state
    assert np.allclose(layer(study, -1)[0], plain.mean(1)[0].detach(), atol=1e-4)
    assert any("The text of 3 is long" in note for note in study.notes)
    ours = Similarity(study.facets[-1:], [study.facets[-1].scale]).distances(study.items)
    live = layer(study, -1)[:, layer(study, -1).std(axis=0) > 1e-4]
    assert np.allclose(ours, squareform(pdist(zscore(live), "cosine")), atol=0.01)
    assert ours.loc[0, 2] < ours.loc[0, 1]
    monkeypatch.setattr(_networks, "_load", None)
    assert np.array_equal(layer(described("text", TEXTS, TEXT_MODEL), 2), layer(study, 2)[:3])


@pytest.mark.parametrize("model", ["facebook/wav2vec2-base-960h", "openai/whisper-tiny"])
def test_sounds_of_any_length_and_rate(model, load, tmp_path):
    def sweep(seconds, rate):
        t = np.arange(round(seconds * rate)) / rate
        return 0.3 * np.sin(2 * np.pi * (200 + 300 * t) * t) * np.hanning(len(t))

    shapes = [(1, 16_000), (1, 44_100), (0.015, 16_000), (10.5, 16_000)]
    for k, (seconds, rate) in enumerate(shapes):
        soundfile.write(tmp_path / f"{k}.wav", sweep(seconds, rate), rate, subtype="FLOAT")
    study = described("sound", sorted(tmp_path.glob("*.wav")), model)
    prepare, network = load("AutoFeatureExtractor", model), load("AutoModel", model)
    inputs = prepare(sweep(*shapes[0]), sampling_rate=16_000, return_tensors="pt")
    network = network.encoder if "whisper" in model else network
    plain = network(**inputs, output_hidden_states=True).hidden_states[2]
    ours = layer(study, 2)
    assert np.allclose(ours[0], plain[0, :50].mean(0).detach(), atol=1e-3)  # 50 frames a second
    assert np.isfinite(ours).all() and pdist(ours).argmin() == 0


def test_a_folder_is_known_by_its_content_and_its_code_is_never_run(load, tmp_path):
    folder, network = tmp_path / "model", load("AutoModel", TEXT_MODEL)
    load("AutoTokenizer", TEXT_MODEL).save_pretrained(folder)
    network.save_pretrained(folder)
    before = layer(described("text", TEXTS, folder), 0)
    network.embeddings.LayerNorm.bias.data += 1
    network.save_pretrained(folder)
    assert np.allclose(layer(described("text", TEXTS, folder), 0), before + 1, atol=1e-4)
    with pytest.raises(ValueError, match="takes texts, but the items have only pictures"):
        described("picture", [shutil.copy(__file__, tmp_path / "a.png")] * 3, folder)

    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.C", "AutoModel": "own.M"}}
    (folder / "config.json").write_text(json.dumps(config), "utf-8")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')", "utf-8")
    with pytest.raises(ValueError, match="code of its own, which simadapt never runs"):
        described("text", TEXTS, folder)
    assert not (tmp_path / "ran").exists()


def test_offline_only_fetched_models_are_used(load, monkeypatch):
    monkeypatch.setenv("SIMADAPT_OFFLINE", "1")
    with pytest.raises(ValueError, match="'nameed' is not 'named'.*SIMADAPT_OFFLINE"):
        described("text", TEXTS, "nameed")
