"""A pretrained network as an extractor: each layer's output, averaged over its positions.

PyTorch is imported only when an item is not in the cache.
"""

import inspect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from importlib.metadata import version
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from simadapt.datasets.download import DataUnavailable, _is_offline
from simadapt.features.extract import (
    NOTE,
    Descriptor,
    Extractor,
    Unusable,
    Values,
    digest,
    each,
)
from simadapt.features.pictures import read_rgb
from simadapt.features.sounds import load_librosa, read_pieces

VERSION = "1"
LARGEST_PICTURE = 2048  # pixels on the longer side, before the model's own preprocessing
PIECE_SECONDS, PIECES_AT_ONCE = 10, 4
MOST_TOKENS = 512
SETTINGS = ("config.json", "preprocessor_config.json", "processor_config.json")
MODEL_FILES = (".json", ".safetensors", ".bin", ".txt", ".model")
TOWERS = {"picture": "vision_model", "sound": "audio_model", "text": "text_model"}
POSITIONS = {"picture": "the picture", "sound": "time", "text": "the words"}


def network_extractors(model: str) -> list[Extractor]:
    """An extractor for each kind of input that the model takes, from its hub name or folder."""
    if not (find_spec("torch") and find_spec("transformers")):
        raise ValueError(
            f"{model!r} is not 'named', so it is taken for a pretrained model, which needs PyTorch "
            'and transformers. In simadapt\'s folder, run: pip install ".[encoders]"'
        )
    is_folder = Path(model).is_dir()
    folder = Path(model) if is_folder else _fetch_settings(model)
    if not (folder / SETTINGS[0]).is_file():
        raise ValueError(f"{model} holds no model: it has no {SETTINGS[0]}.")
    revision = folder.name  # in the hub's cache, the commit
    if is_folder:
        files = sorted(path for path in folder.iterdir() if path.suffix in MODEL_FILES)
        revision = digest("".join(map(digest, files)))[:40]
    return [
        Extractor(
            model,
            kind,
            f"{VERSION} {revision}",
            partial(_run, model, revision, kind),
            partial(_layer, model, kind),
            version("transformers"),
        )
        for kind in _kinds(folder)
    ]


def _fetch_settings(model: str) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    download = partial(hf_hub_download, model, local_files_only=_is_offline())
    try:
        folder = Path(download(SETTINGS[0])).parent
        for name in SETTINGS[1:]:
            with suppress(EntryNotFoundError):
                download(name, revision=folder.name)
    except (OSError, ValueError, EntryNotFoundError) as error:
        cause = "SIMADAPT_OFFLINE forbids fetching it." if _is_offline() else _first_line(error)
        raise DataUnavailable(
            f"{model!r} is not 'named', a folder, or a model that can be had: {cause}"
        ) from error
    return folder


def _kinds(folder: Path) -> list[str]:
    """What the model takes, judged by its settings: loading it would cost seconds."""
    config, *others = (
        (folder / name).read_text("utf-8") if (folder / name).is_file() else "" for name in SETTINGS
    )
    kinds = []
    if '"image_' in "".join(others) or '"pretrained_cfg"' in config:  # the second is timm's
        kinds.append("picture")
    if '"sampling_rate"' in "".join(others):
        kinds.append("sound")
    return [*kinds, "text"] if not kinds or '"text_config"' in config else kinds


def _layer(model: str, kind: str, name: str) -> Descriptor:
    what = "the input stage" if name == "layer 0" else name
    return Descriptor(
        "cosine", f"The output of {what} of {Path(model).name}, averaged over {POSITIONS[kind]}."
    )


def _run(model: str, revision: str, kind: str, inputs: Sequence[Any]) -> list[Values | Unusable]:
    with _quietly():
        network, prepare = _load(model, revision, kind)
        try:
            run: Any = {"picture": _of_pictures, "sound": _of_sounds, "text": _of_texts}[kind]
            return run(network, prepare, inputs)
        except (RuntimeError, TypeError, ValueError) as error:
            raise ValueError(f"{model} cannot take these {kind}s: {_first_line(error)}") from error


@lru_cache(maxsize=1)
def _load(model: str, revision: str, kind: str) -> tuple[Any, Any]:
    """The part of the model that reads this kind of input, and the model's own preprocessing."""
    import torch
    import transformers
    from safetensors import SafetensorError

    preprocessing = {
        "picture": "AutoImageProcessor",
        "sound": "AutoFeatureExtractor",
        "text": "AutoTokenizer",
    }
    options = {"revision": revision, "local_files_only": _is_offline(), "trust_remote_code": False}
    try:
        config = transformers.AutoConfig.from_pretrained(model, **options)
        config._attn_implementation = None  # a model could name code on the hub here too
        prepare = getattr(transformers, preprocessing[kind]).from_pretrained(model, **options)
        network, loading = transformers.AutoModel.from_pretrained(
            model, config=config, dtype=torch.float32, output_loading_info=True, **options
        )
    except (OSError, ValueError, ImportError, RuntimeError, SafetensorError) as error:
        cause = _first_line(error)
        if "trust_remote_code" in str(error):
            cause = "it needs code of its own, which simadapt never runs."
        raise DataUnavailable(f"{model} cannot be loaded: {cause}") from error
    if len(loading["missing_keys"]) > 0.1 * len(network.state_dict()):
        raise ValueError(f"{model} lacks weights for some of its layers, which would be random.")
    network = getattr(network, TOWERS[kind], network)
    if getattr(config, "is_encoder_decoder", False):
        encoder = network.get_encoder()
        if network.main_input_name in inspect.signature(encoder.forward).parameters:
            network = encoder
    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    return network.to(device).eval(), prepare


def _of_pictures(network: Any, prepare: Any, paths: Sequence[Path]) -> list[Values | Unusable]:
    def prepared(path: Path) -> Any:
        return prepare(read_rgb(path, LARGEST_PICTURE), return_tensors="pt")

    found = each(prepared, paths)
    usable = [k for k, one in enumerate(found) if not isinstance(one, Unusable)]
    means = _in_batches(network, [found[k] for k in usable], len(paths))
    for k, values in zip(usable, means, strict=True):
        found[k] = values
    return found


def _of_sounds(network: Any, prepare: Any, paths: Sequence[Path]) -> list[Values | Unusable]:
    load_librosa()
    rate = prepare.sampling_rate
    window = getattr(prepare, "n_samples", None)  # Whisper pads every sound to this length
    seconds = window / rate if window else PIECE_SECONDS
    found = each(lambda path: read_pieces(path, rate, seconds), paths)
    usable = {k: one for k, one in enumerate(found) if not isinstance(one, Unusable)}
    pieces = [
        np.pad(piece, (0, max(0, rate // 10 - len(piece))))  # at least the first layers' reach
        for piece in chain.from_iterable(own for own, _ in usable.values())
    ]
    inputs = [prepare(piece, sampling_rate=rate, return_tensors="pt") for piece in pieces]
    filled = [len(piece) / window for piece in pieces] if window else None
    means = iter(_in_batches(network, inputs, PIECES_AT_ONCE, filled))
    for k, (own, note) in usable.items():
        parts = [next(means) for _ in own]
        found[k] = {name: np.mean([p[name] for p in parts], axis=0) for name in parts[0]} | note
    return found


def _of_texts(network: Any, tokenizer: Any, texts: Sequence[str]) -> list[Values | Unusable]:
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    most = min(tokenizer.model_max_length, MOST_TOKENS)
    inputs = tokenizer(
        list(texts),
        padding=True,
        padding_side="right",
        truncation=True,
        max_length=most,
        return_attention_mask=True,
        return_tensors="pt",
    )
    lengths = inputs["attention_mask"].sum(dim=1).tolist()
    filled = [length / max(lengths) for length in lengths]
    note = {NOTE: f"is long, so the model reads its first {most} tokens"}
    pairs = zip(_layer_means(network, inputs, filled), lengths, strict=True)
    return [values | note if length == most else values for values, length in pairs]


def _in_batches(
    network: Any, inputs: list[Any], size: int, filled: list[float] | None = None
) -> list[Values]:
    """Only inputs of one shape go together: with padding, an item would depend on its batch."""
    import torch

    by_shape, found = defaultdict(list), dict[int, Any]()
    for k, one in enumerate(inputs):
        by_shape[tuple(tensor.shape for tensor in one.values())].append(k)
    for alike in by_shape.values():
        for start in range(0, len(alike), size):
            batch = alike[start : start + size]
            joined = {key: torch.cat([inputs[k][key] for k in batch]) for key in inputs[batch[0]]}
            shares = [filled[k] if filled else 1.0 for k in batch]
            found |= dict(zip(batch, _layer_means(network, joined, shares), strict=True))
    return [found[k] for k in range(len(inputs))]


def _layer_means(network: Any, inputs: Any, filled: list[float]) -> list[Values]:
    """Each layer's mean for each input, over the share of its positions that is not padding."""
    import torch

    device = next(network.parameters()).device
    found: list[Values] = [{} for _ in filled]
    with torch.inference_mode():
        output = network(**{k: v.to(device) for k, v in inputs.items()}, output_hidden_states=True)
        if not (layers := output.get("hidden_states") or output.get("encoder_hidden_states")):
            raise ValueError("it does not give its layers' outputs.")
        for number, layer in enumerate(layers):
            if layer.ndim > 3:  # a convolution's channels come before its positions
                layer = layer.flatten(2).transpose(1, 2)
            for values, states, share in zip(found, layer, filled, strict=True):
                used = states[: max(1, round(share * len(states)))]
                values[f"layer {number}"] = used.mean(dim=0).cpu().numpy()
    return found


@contextmanager
def _quietly() -> Iterator[None]:
    """Without transformers' lists of the weights that only a classifier or decoder would use."""
    from transformers.utils import logging

    level = logging.get_verbosity()
    logging.set_verbosity_error()
    hidden = {"disable": True}  # its own bars; the hub still shows a download
    hook = logging.set_tqdm_hook(lambda make, args, options: make(*args, **options | hidden))
    try:
        yield
    finally:
        logging.set_verbosity(level)
        logging.set_tqdm_hook(hook)


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
