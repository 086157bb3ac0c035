"""Tiny random models of each family, and real ones, against plain calls of transformers."""

import json
import shutil
import string

import numpy as np
import pandas as pd
import pytest
from media import write_sound
from PIL import Image
from scipy.spatial.distance import cosine, pdist, squareform
from scipy.stats import zscore
from sklearn.datasets import load_sample_images

from simadapt import Similarity, Study
from simadapt.datasets.download import is_offline
from simadapt.features import networks
from simadapt.studies import with_features

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("empty_cache")]
TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = ["A cat sleeps.", "Shares fell sharply on Monday.", "The kitten is taking a long nap."]
SMALL = {"hidden_size": 24, "intermediate_size": 32, "num_hidden_layers": 2}
SMALL |= {"num_attention_heads": 2}
VISION, WORDS = SMALL | {"image_size": 32, "patch_size": 8}, SMALL | {"vocab_size": 64}
SQUARE = {"size": {"height": 32, "width": 32}}


@pytest.fixture
def hf():
    return pytest.importorskip("transformers")


@pytest.fixture
def load(hf):
    return lambda auto, model: getattr(hf, auto).from_pretrained(
        model, local_files_only=is_offline()
    )


@pytest.fixture
def tiny(hf, tmp_path):
    """Saves a random model of a family. Gives its folder, the model and its preprocessing."""
    import torch

    def letters():
        tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.ascii_lowercase]
        tokens += [f"##{letter}" for letter in string.ascii_lowercase]
        return hf.BertTokenizer({t: k for k, t in enumerate(tokens)}, model_max_length=48)

    def clip_pictures():
        return hf.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32)

    towers = {"vision_config": VISION, "text_config": WORDS | {"eos_token_id": 3}}
    swin = {"depths": [1, 1, 1, 1], "num_attention_heads": [1] * 4, "hidden_size": 80}
    sam = VISION | {"output_channels": 16, "window_size": 2, "global_attn_indexes": [1]}
    speech = {"conv_dim": [16] * 7, "num_conv_pos_embedding_groups": 2}
    whisper = {"d_model": 24, "encoder_layers": 2, "decoder_layers": 1}
    families = {
        "ViTMAE": lambda: (VISION, hf.ViTImageProcessorPil(**SQUARE)),
        "ViT": lambda: (VISION, hf.ViTImageProcessorPil(**SQUARE)),
        "ConvNext": lambda: (
            {"hidden_sizes": [8, 12], "depths": [1, 1], "num_stages": 2},
            hf.ViTImageProcessorPil(**SQUARE),
        ),
        "Sam": lambda: (
            {"vision_config": sam | {"initializer_range": 0.02, "mlp_dim": 32}},
            hf.SamImageProcessorPil(size={"longest_edge": 32}, pad_size=SQUARE["size"]),
        ),
        "CLIP": lambda: (towers | {"projection_dim": 10}, clip_pictures(), letters()),
        "CLIPVision": lambda: (VISION | {"projection_dim": 10}, clip_pictures()),
        "Siglip": lambda: (towers, hf.SiglipImageProcessorPil(**SQUARE), letters()),
        "FNet": lambda: (WORDS | {"pad_token_id": 0}, letters()),
        "AST": lambda: (SMALL, hf.ASTFeatureExtractor()),
        "Clap": lambda: (
            {"audio_config": swin | {"patch_embeds_hidden_size": 10}, "text_config": WORDS},
            hf.ClapFeatureExtractor(truncation="rand_trunc"),
            letters(),
        ),
        "Wav2Vec2": lambda: (SMALL | speech, hf.Wav2Vec2FeatureExtractor()),
        "Whisper": lambda: (whisper, hf.WhisperFeatureExtractor()),
    }

    def save(family):
        settings, *prepare = families[family]()
        torch.manual_seed(0)
        name = family + ("ModelWithProjection" if family == "CLIPVision" else "Model")
        network = getattr(hf, name)(getattr(hf, f"{family}Config")(**settings)).eval()
        for part in network, *prepare:
            part.save_pretrained(tmp_path / family)
        return tmp_path / family, network, *prepare

    return save


@pytest.fixture
def photographs(tmp_path):
    temple, flower = load_sample_images().images
    paths = [tmp_path / f"{k}.bmp" for k in range(4)]
    pictures = [temple[:, :427], flower, temple[:, 100:], flower[:300, :, 0]]
    for pixels, path in zip(pictures, paths, strict=True):
        Image.fromarray(pixels).save(path)
    return paths


@pytest.fixture
def tones(tmp_path):
    """One tone at two lengths, and another tone."""
    t = np.arange(12 * 48_000) / 48_000
    low, high = (0.3 * np.sin(2 * np.pi * hertz * t) for hertz in (300, 2000))
    sounds = [low[:48_000], low, high[:48_000]]
    return [
        write_sound(tmp_path / f"{k}.wav", s, 48_000, "pcm_f32le") for k, s in enumerate(sounds)
    ]


def described(kind, inputs, model):
    return with_features(Study(pd.DataFrame({kind: map(str, inputs)}), [[0, 1, 2]]), model)


def layer(study, name):
    """The raw vectors of a layer, by its number, or of the "embedding"."""
    ending = f": layer {name}" if isinstance(name, int) else f": {name}"
    [column] = [column for column in study.items if column.endswith(ending)]
    return np.stack(study.items[column])


def assert_own_values(kind, inputs, folder, cache):
    """An item has the same values in another batch, and from a model that is loaded again."""
    study = described(kind, inputs, folder)
    shutil.rmtree(cache)
    networks._load.cache_clear()
    again = described(kind, [inputs[0]] * 3, folder)
    for facet in study.facets:
        first, *others = study.items[facet.columns[0]]
        assert np.allclose(first, again.items[facet.columns[0]][2], atol=1e-5), facet.name
        assert not np.allclose(first, others[-1], atol=1e-7), facet.name
    return study


@pytest.mark.parametrize("family", ["ViTMAE", "ConvNext", "Sam", "CLIP", "CLIPVision", "Siglip"])
def test_families_for_pictures(family, tiny, photographs, empty_cache):
    folder, network, prepare, *_ = tiny(family)
    study = assert_own_values("picture", photographs, folder, empty_cache)
    assert layer(study, 1).shape[1] == (8 if family == "ConvNext" else 24)
    pixels = prepare(Image.open(photographs[0]), return_tensors="pt")["pixel_values"]
    if family in ("CLIP", "Siglip"):
        own = network(pixel_values=pixels, input_ids=pixels.new_ones(1, 3).long()).image_embeds
        assert cosine(layer(study, "embedding")[0], own[0].detach()) < 1e-6
        assert not study.facets[-1].origin.centre  # its plain cosine is what the model learned
    elif family == "CLIPVision":
        own = network(pixels).image_embeds
        assert np.allclose(layer(study, "embedding")[0], own[0].detach(), atol=1e-5)
    elif family == "Sam":
        states = network.vision_encoder(pixels, output_hidden_states=True).hidden_states[1]
        assert np.allclose(layer(study, 1)[0], states[0].mean((0, 1)).detach(), atol=1e-5)
        for path, size in zip(photographs, [(40, 40), (40, 10)], strict=False):
            Image.new("RGB", size, "red").save(path)
        assert np.allclose(*layer(described("picture", photographs, folder), 1)[:2])  # no padding


@pytest.mark.parametrize("family", ["AST", "Clap", "Wav2Vec2", "Whisper"])
def test_families_for_sounds(family, tiny, tones, empty_cache):
    folder, network, prepare, *_ = tiny(family)
    study = assert_own_values("sound", tones, folder, empty_cache)
    two_lengths, two_tones = study.distances([0, 0], [1, 2])
    assert (two_lengths < two_tones / 2).all()
    if family == "Clap":
        ten_seconds = 0.3 * np.sin(2 * np.pi * 300 * np.arange(480_000) / 48_000)
        inputs = prepare(ten_seconds, sampling_rate=48_000, return_tensors="pt")
        own = network.get_audio_features(**inputs).pooler_output[0].detach()
        assert cosine(layer(study, "embedding")[0], own) < 1e-4


@pytest.mark.parametrize("family", ["CLIP", "Siglip", "Clap", "FNet"])
def test_families_for_texts(family, tiny, empty_cache):
    folder, network, *_, tokenizer = tiny(family)
    study = assert_own_values("text", TEXTS, folder, empty_cache)
    if family != "FNet":
        tokens = tokenizer(
            TEXTS[0], padding=family == "Siglip" and "max_length", return_tensors="pt"
        )
        own = network.get_text_features(tokens["input_ids"]).pooler_output[0].detach()
        assert cosine(layer(study, "embedding")[0], own) < 1e-6


def test_a_classifier_with_no_pooler_gives_its_first_token(tiny, photographs):
    folder, network, prepare = tiny("ViT")
    network.pooler = None
    network.save_pretrained(folder)
    states = network(**prepare(Image.open(photographs[0]), return_tensors="pt")).last_hidden_state
    ours = layer(described("picture", photographs, folder), "embedding")
    assert np.allclose(ours[0], states[0, 0].detach(), atol=1e-5)


def test_a_model_that_cannot_be_understood_is_refused(tiny, photographs, monkeypatch):
    import torch

    folder, network, _ = tiny("ViT")
    forward = type(network).forward
    for spoil, cause in [
        (lambda states: states + torch.rand(states.shape), "its outputs are random"),
        (lambda states: states[..., :5], r"shape \(1, 17, 5\), and its channels cannot be told"),
    ]:

        def spoiled(self, pixel_values, spoil=spoil, **options):
            return {"hidden_states": [spoil(forward(self, pixel_values).last_hidden_state)]}

        monkeypatch.setattr(type(network), "forward", spoiled)
        with pytest.raises(ValueError, match=cause):
            described("picture", photographs, folder)
    del network.layernorm
    network.save_pretrained(folder)
    with pytest.raises(ValueError, match="lack weights such as layernorm.bias"):
        described("picture", photographs, folder)


def test_errors_keep_their_cause(hf, tiny, photographs, monkeypatch):
    def fail(error):
        def raising(*args, **options):
            raise error

        return raising

    missing = ImportError("\nThis model requires the timm library.\n\nRun `pip install timm`.")
    monkeypatch.setattr(hf.AutoConfig, "from_pretrained", fail(missing))
    with pytest.raises(ValueError, match="requires the timm library. Run `pip install timm`"):
        described("picture", photographs, tiny("ViT")[0])
    gated = OSError("401 Client Error.\n\nCannot access gated repo.")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", fail(gated))
    monkeypatch.setenv("SIMADAPT_OFFLINE", "0")
    with pytest.raises(ValueError, match="Cannot access gated repo.*hf auth login"):
        described("picture", photographs, "some/model")


def test_a_saved_similarity_loads_the_revision_that_it_recorded(
    tiny, photographs, tmp_path, empty_cache, monkeypatch
):
    """A copy of the hub's cache, in which `main` moves on to other weights after the fit."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("SIMADAPT_OFFLINE", "1")
    home, (folder, network, _) = tmp_path / "hub/models--some--model", tiny("ViT")

    def publish(commit):
        shutil.copytree(folder, home / "snapshots" / commit)
        (home / "refs").mkdir(exist_ok=True)
        (home / "refs/main").write_text(commit, "utf-8")

    publish("a" * 40)
    study = described("picture", photographs, "some/model")
    saved = Similarity(study.facets, np.ones(len(study.facets))).to_dict()
    network.embeddings.position_embeddings.data += 1
    network.save_pretrained(folder)
    publish("b" * 40)
    assert not np.allclose(
        layer(described("picture", photographs, "some/model"), 0), layer(study, 0)
    )
    shutil.rmtree(empty_cache)
    assert Similarity.from_dict(saved).distances(photographs[0], study.items)[0].item() < 1e-6
    for facet in saved["facets"]:  # the layers of ViT are as they were in version 1
        facet["origin"]["version"] = "1 " + "a" * 40
    assert Similarity.from_dict(saved).distances(photographs[0], study.items)[0].item() < 1e-6
    monkeypatch.setattr(networks, "CORRECTED", ("vit",))
    with pytest.raises(ValueError, match="version 1 of 'some/model'.*Fit again"):
        Similarity.from_dict(saved).distances(photographs[0], study.items)


@pytest.mark.parametrize(
    ("model", "layers", "positions"),
    [("facebook/dinov2-small", 13, 1), ("microsoft/resnet-50", 5, (2, 3))],
)
def test_pictures(model, layers, positions, load, photographs, tmp_path):
    study = described("picture", photographs, model)
    inputs = load("AutoImageProcessor", model)(Image.open(photographs[1]), return_tensors="pt")
    plain = load("AutoModel", model)(**inputs, output_hidden_states=True)
    assert len(study.facets) == layers + 1
    third = plain.hidden_states[3].mean(positions)[0].detach()
    assert np.allclose(layer(study, 3)[1], third, atol=1e-3)
    assert np.allclose(
        layer(study, "embedding")[1], plain.pooler_output.ravel().detach(), atol=1e-3
    )

    Similarity(study.facets, np.ones(layers + 1)).save(tmp_path / "saved.json")
    Image.fromarray(load_sample_images().images[1][:, ::-1]).save(tmp_path / "mirrored.jpg")
    loaded = Similarity.load(tmp_path / "saved.json")
    assert loaded.neighbours(tmp_path / "mirrored.jpg", study.items).neighbour[0] == 1
    # One file alone is standardised as it was in its study.
    alone = loaded.distances(photographs[2], study.items)
    assert np.allclose(alone, loaded.distances(study.items).iloc[[2]], atol=1e-6)


def test_texts_do_not_depend_on_their_batch_and_a_second_run_loads_nothing(load, monkeypatch):
    study = described("text", [*TEXTS, "word " * 600], TEXT_MODEL)
    inputs = load("AutoTokenizer", TEXT_MODEL)(TEXTS[0], return_tensors="pt")
    plain = load("AutoModel", TEXT_MODEL)(**inputs).last_hidden_state
    assert np.allclose(layer(study, 6)[0], plain.mean(1)[0].detach(), atol=1e-4)
    assert np.allclose(layer(study, "embedding"), layer(study, 6))  # its settings say "mean"
    assert any("The text of 3 is long" in note for note in study.notes)
    ours = Similarity(study.facets[6:7], [study.facets[6].scale]).distances(study.items)
    live = layer(study, 6)[:, layer(study, 6).std(axis=0) > 1e-4]
    assert np.allclose(ours, squareform(pdist(zscore(live), "cosine")), atol=0.01)
    assert ours.loc[0, 2] < ours.loc[0, 1]
    monkeypatch.setattr(networks, "_load", None)
    assert np.array_equal(layer(described("text", TEXTS, TEXT_MODEL), 2), layer(study, 2)[:3])


@pytest.mark.parametrize("model", ["facebook/wav2vec2-base-960h", "openai/whisper-tiny"])
def test_sounds_of_any_length_and_rate(model, load, tmp_path):
    def sweep(seconds, rate):
        t = np.arange(round(seconds * rate)) / rate
        return 0.3 * np.sin(2 * np.pi * (200 + 300 * t) * t) * np.hanning(len(t))

    shapes = [(1, 16_000), (1, 44_100), (0.015, 16_000), (2.5, 16_000)]
    for k, (seconds, rate) in enumerate(shapes):
        write_sound(tmp_path / f"{k}.wav", sweep(seconds, rate), rate, "pcm_f32le")
    study = described("sound", sorted(tmp_path.glob("*.wav")), model)
    prepare, network = load("AutoFeatureExtractor", model), load("AutoModel", model)
    looped = np.tile(sweep(*shapes[0]), 30 if "whisper" in model else 1)
    inputs = prepare(looped, sampling_rate=16_000, return_tensors="pt")
    network = network.encoder if "whisper" in model else network
    plain = network(**inputs, output_hidden_states=True).hidden_states[2]
    ours = layer(study, 2)
    assert np.allclose(ours[0], plain[0].mean(0).detach(), atol=1e-3)
    assert np.isfinite(ours).all() and pdist(ours).argmin() == 0


def test_a_folder_is_known_by_its_content_and_its_code_is_never_run(tiny, tmp_path):
    folder, network, _ = tiny("FNet")
    before = described("text", TEXTS, folder)
    network.embeddings.projection.bias.data += 1
    network.save_pretrained(folder)
    assert np.allclose(layer(described("text", TEXTS, folder), 0), layer(before, 0) + 1, atol=1e-4)
    with pytest.raises(ValueError, match="has changed since the weights were learned"):
        Similarity(before.facets, [1, 1, 1]).distances(pd.DataFrame({"text": TEXTS}))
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
