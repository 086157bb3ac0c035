"""A pretrained network as an extractor: its own embedding, and each layer's mean output.

PyTorch is imported only when an item is not in the cache.
"""

import inspect
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import librosa
import numpy as np
from PIL import Image

from simadapt.datasets.download import DataUnavailable, is_offline
from simadapt.features import pictures, sounds
from simadapt.features.extract import (
    BATCH,
    EMBEDDING,
    NOTE,
    Descriptor,
    Extractor,
    Values,
    digest,
    each,
)
from simadapt.reading.decoding import GreyScales, Unreadable

VERSION = "2"
# The starts of the model types whose layers version 1 averaged wrongly.
CORRECTED = ("audio-spectrogram", "whisper", "clap", "vit_mae", "sam", "siglip")
LARGEST_PICTURE = 2048  # pixels on the longer side, before the model's own preprocessing
PIECE_SECONDS, PIECES_AT_ONCE = 10, 4
MOST_TOKENS = 512
CONFIG, POOLING, MODULES = "config.json", "1_Pooling/config.json", "modules.json"
SETTINGS = (CONFIG, "preprocessor_config.json", "processor_config.json", POOLING, MODULES)
UNUSED_WEIGHTS = "pooler|mask|decoder|num_batches"  # a model's files may lack these
MODEL_FILES = (".json", ".safetensors", ".bin", ".txt", ".model")
# By kind of input: transformers' class for preprocessing, a model's method for its embedding, the
# tower of a model that has several, and what a layer is averaged over.
KINDS = {
    "picture": ("AutoImageProcessor", "get_image_features", "vision_model", "the picture"),
    "sound": ("AutoFeatureExtractor", "get_audio_features", "audio_model", "time"),
    "text": ("AutoTokenizer", "get_text_features", "text_model", "the words"),
}
LIBRARIES = {"picture": pictures.LIBRARIES, "sound": sounds.LIBRARIES, "text": ("tokenizers",)}


def network_extractors(model: str, revision: str | None, scales: GreyScales) -> list[Extractor]:
    """An extractor for each kind of input that the model takes, from its hub name or folder.

    `revision` is a commit on the hub, or None for the newest. A folder has only its own.
    """
    if not (find_spec("torch") and find_spec("transformers")):
        raise ValueError(
            f"{model!r} is not 'named', so it is taken for a pretrained model, which needs PyTorch "
            'and transformers. In simadapt\'s folder, run: pip install ".[encoders]"'
        )
    if (folder := Path(model)).is_dir():
        files = sorted(path for path in folder.iterdir() if path.suffix in MODEL_FILES)
        revision = digest("".join(map(digest, files)))[:40]
    else:
        revision = (folder := _fetch_settings(model, revision)).name
    config, first, second, pooling, modules = (
        (folder / name).read_text("utf-8") if (folder / name).is_file() else "" for name in SETTINGS
    )
    if not config:
        raise ValueError(f"{model} holds no model: it has no {CONFIG}.")
    # What the model takes is judged by its settings, since loading it would cost seconds.
    kinds = ["picture"] * ('"image_' in first + second or '"pretrained_cfg"' in config)  # or timm's
    kinds += ["sound"] * ('"sampling_rate"' in first + second)
    kinds += ["text"] * (not kinds or '"text_config"' in config)
    pooled = _sentence_pooling(pooling) if "Dense" not in modules else ""
    same = not any(f'"model_type": "{start}' in config for start in CORRECTED)
    return [
        Extractor(
            model,
            kind,
            pictures.with_scales(f"{VERSION} {revision}", scales if kind == "picture" else {}),
            partial(_run, model, revision, kind, pooled, scales),
            partial(_descriptor, Path(model).name, kind),
            ("torch", "transformers", *LIBRARIES[kind]),
            lambda number, _: number == "1" and same,
            pooled,
        )
        for kind in kinds
    ]


def _fetch_settings(model: str, revision: str | None) -> Path:
    """The model's folder in the hub's cache, which is named after its commit."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    download = partial(hf_hub_download, model, local_files_only=is_offline())
    try:
        folder = Path(download(CONFIG, revision=revision)).parent
        for name in SETTINGS[1:]:
            with suppress(EntryNotFoundError):
                download(name, revision=folder.name)
    except (OSError, ValueError, EntryNotFoundError) as error:
        advice = "Check the name and the connection. For a gated model, run `hf auth login`."
        cause = f"{_cause(error)} {advice}"
        if is_offline():
            cause = "SIMADAPT_OFFLINE forbids fetching it."
        at = f" at its recorded revision {revision}" if revision else ""
        raise DataUnavailable(
            f"{model!r} is not 'named', a folder, or a model that can be had{at}: {cause}"
        ) from error
    return folder


def _sentence_pooling(settings: str) -> str:
    """How sentence-transformers makes the embedding: "mean", "cls", or "" for neither."""
    given = json.loads(settings or "{}")
    modes = [key.split("_")[2] for key, on in given.items() if "_mode_" in key and on]
    mode = given.get("pooling_mode") or "+".join(modes)
    return mode if mode in ("mean", "cls") else ""


def _descriptor(model: str, kind: str, name: str) -> Descriptor:
    if name == EMBEDDING:
        return Descriptor("cosine", f"The final embedding of {model}, as the model gives it.")
    what = "the input stage" if name == "layer 0" else name
    return Descriptor("cosine", f"The output of {what} of {model}, averaged over {KINDS[kind][3]}.")


def _run(
    model: str, revision: str, kind: str, pooled: str, scales: GreyScales, inputs: Sequence[Any]
) -> list[Any]:
    with _quietly():
        try:
            network = _load(model, revision, kind, pooled)
            if kind == "picture":
                return network.of_pictures(inputs, scales)
            return network.of_sounds(inputs) if kind == "sound" else network.of_texts(inputs)
        except DataUnavailable:
            raise
        except (AttributeError, IndexError, RuntimeError, TypeError, ValueError) as error:
            raise ValueError(f"{model} cannot describe {kind}s: {_cause(error)}") from error


class Network:
    """The part of a model that reads one kind of input, and the model's own preprocessing."""

    def __init__(self, model: str, revision: str, kind: str, pooled: str) -> None:
        import torch

        network, self.prepare, random = _from_pretrained(model, revision, kind)
        device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        network, self.device = network.to(device).eval(), device
        self.family, (_, method, tower, _) = network.config.model_type, KINDS[kind]
        self.pooled = pooled or ("" if kind == "text" else "own")  # BERT's pooler serves one task
        if any("pooler" in name for name in random):  # a classifier that reads the first token
            self.pooled = pooled or ("cls" if kind == "picture" else "")
        if hasattr(network, method) and hasattr(network, tower) and hasattr(network, "text_model"):
            self.forward, self.pooled = getattr(network, method), "own"  # CLIP, CLAP or SigLIP
        else:
            if not type(network).__name__.endswith("WithProjection"):
                network = getattr(network, "vision_encoder", getattr(network, tower, network))
            if getattr(network.config, "is_encoder_decoder", False):
                encoder = network.get_encoder()
                if network.main_input_name in inspect.signature(encoder.forward).parameters:
                    network = encoder
            self.forward = network.forward
        # Each channel has a bias or a norm of its own, so their sizes are the possible widths.
        self.widths = {len(p) for p in network.parameters() if p.ndim == 1}
        self.batch, self.window = PIECES_AT_ONCE if kind == "sound" else BATCH, 0
        self._try_out(kind)

    def _try_out(self, kind: str) -> None:
        """Make sure that an item's values depend on that item alone."""
        if kind == "text":
            self.prepare.pad_token = self.prepare.pad_token or self.prepare.eos_token
            self.most = min(self.prepare.model_max_length, MOST_TOKENS)
            run: Any = partial(self.of_texts, ["A cat."])
            if not _same(run()[0], self.of_texts(["A cat.", "A dog sleeps by the warm stove."])[0]):
                self.batch = 1  # the model sees its padding
        elif kind == "sound":
            short, long = (self._sound(np.sin(np.arange(n) / 9)) for n in (8_000, 16_000))
            if _shapes(short) == _shapes(long):  # it would pad any sound to a window of one size
                self.window = _window(self.prepare)
            run = partial(self._in_batches, [short])
        else:
            run = partial(self._in_batches, [self._picture(Image.radial_gradient("L"))])
        if not _same(run()[0], run()[0]):
            raise ValueError("its outputs are random, and differ each time for the same input.")

    def of_pictures(self, paths: Sequence[Path], scales: GreyScales) -> list[Values | Unreadable]:
        found = each(lambda p: self._picture(pictures.read_rgb(p, LARGEST_PICTURE, scales)), paths)
        values = iter(self._in_batches([one for one in found if not isinstance(one, Unreadable)]))
        return [one if isinstance(one, Unreadable) else next(values) for one in found]

    def _picture(self, picture: Image.Image) -> Any:
        if getattr(self.prepare, "pad_size", None):  # it would fill up a square with black
            picture = picture.resize((max(picture.size), max(picture.size)))
        return self.prepare(picture.convert("RGB"), return_tensors="pt")

    def of_sounds(self, paths: Sequence[Path]) -> list[Values | Unreadable]:
        sounds.load_librosa()
        rate, found = self.prepare.sampling_rate, list[Values | Unreadable]()
        for path in paths:
            try:
                pieces, own, note = sounds.read_pieces(path, self.window / rate or PIECE_SECONDS)
            except Unreadable as error:
                found.append(error.with_traceback(None))
                continue
            pieces = [librosa.resample(piece, orig_sr=own, target_sr=rate) for piece in pieces]
            parts = self._in_batches([self._sound(piece) for piece in pieces])
            found.append(
                {name: np.mean([p[name] for p in parts], axis=0) for name in parts[0]} | note
            )
        return found

    def _sound(self, piece: np.ndarray) -> Any:
        """A sound is looped to fill a fixed window, or padded to the reach of the first layers."""
        rate = self.prepare.sampling_rate
        padded = np.pad(piece, (0, max(0, rate // 10 - len(piece))))
        piece = np.resize(piece, self.window) if self.window else padded
        return self.prepare(piece.astype(np.float32), sampling_rate=rate, return_tensors="pt")

    def of_texts(self, texts: Sequence[str]) -> list[Any]:
        found, note = [], {NOTE: f"is long, so the model reads its first {self.most} tokens"}
        for start in range(0, len(texts), self.batch):
            inputs = self.prepare(
                list(texts[start : start + self.batch]),
                # SigLIP reads its embedding off the last position of a window of fixed size.
                padding="max_length" if self.family.startswith("siglip") else True,
                padding_side="right",
                truncation=True,
                max_length=self.most,
                return_attention_mask=True,
                return_tensors="pt",
            )
            is_full = (inputs["attention_mask"].sum(dim=1) == self.most).tolist()
            pairs = zip(self._values(inputs), is_full, strict=True)
            found += [values | note if full else values for values, full in pairs]
        return found

    def _in_batches(self, inputs: list[Any]) -> list[Values]:
        """Only inputs of one shape go together: with padding, an item would depend on its batch."""
        import torch

        by_shape, found = defaultdict(list), dict[int, Values]()
        for k, one in enumerate(inputs):
            by_shape[_shapes(one)].append(k)
        for alike in by_shape.values():
            for start in range(0, len(alike), self.batch):
                batch = alike[start : start + self.batch]
                joined = {n: torch.cat([inputs[k][n] for k in batch]) for n in inputs[batch[0]]}
                found |= dict(zip(batch, self._values(joined), strict=True))
        return [found[k] for k in range(len(inputs))]

    def _values(self, inputs: Any) -> list[Values]:
        """For each input of a batch, each layer's mean outside the padding, and the embedding."""
        import torch

        taken = inspect.signature(self.forward).parameters
        given = {name: value.to(self.device) for name, value in inputs.items() if name in taken}
        mask = given.get("attention_mask", given.get("pixel_attention_mask"))
        if self.family.startswith("siglip") and "input_ids" in given:
            given.pop("attention_mask")  # it was trained with none
        size, found = len(next(iter(inputs.values()))), {}
        with torch.inference_mode():
            output = self.forward(**given, output_hidden_states=True)
            if not (layers := output.get("hidden_states") or output.get("encoder_hidden_states")):
                raise ValueError("it does not give its layers' outputs.")
            for number, layer in enumerate(layers):
                states = layer.movedim(self._channel_axis(layer.shape, size), -1).flatten(1, -2)
                found[f"layer {number}"] = _mean(states, mask)
            last = output.get("last_hidden_state")
            own = output.get("image_embeds", output.get("audio_embeds", output.get("text_embeds")))
            if own is None and self.pooled == "own":
                own = output.get("pooler_output")
            elif own is None and self.pooled:
                own = last[:, 0] if self.pooled == "cls" else _mean(last, mask)
            if own is not None:
                found[EMBEDDING] = own.flatten(1)
            arrays = {name: values.cpu().numpy().copy() for name, values in found.items()}
        return [{name: rows[k] for name, rows in arrays.items()} for k in range(size)]

    def _channel_axis(self, shape: Sequence[int], size: int) -> int:
        """Transformers put their channels last, and convolutions before the positions."""
        if len(shape) in (3, 4) and shape[0] == size:
            last = len(shape) == 3 or "sam" in self.family or shape[1] == shape[2] != shape[3]
            for axis in (-1, 1) if last else (1, -1):
                if shape[axis] in self.widths:
                    return axis
        raise ValueError(f"a layer has the shape {tuple(shape)}, and its channels cannot be told.")


_load = lru_cache(maxsize=1)(Network)


def _from_pretrained(model: str, revision: str, kind: str) -> tuple[Any, Any, list[str]]:
    """The model, its preprocessing, and the names of the weights that its files lack."""
    import torch
    import transformers
    from safetensors import SafetensorError

    options = {"revision": revision, "local_files_only": is_offline(), "trust_remote_code": False}
    try:
        config = transformers.AutoConfig.from_pretrained(model, **options)
        config._attn_implementation = None  # a model could name code on the hub here too
        if config.model_type == "vit_mae":
            config.mask_ratio = 0.0  # it would hide patches at random, as it does in training
        prepare = getattr(transformers, KINDS[kind][0]).from_pretrained(model, **options)
        # AutoModel would drop the projection from a single tower of CLIP or CLAP.
        named = [name for name in config.architectures or () if name.endswith("WithProjection")]
        network, loading = getattr(transformers, [*named, "AutoModel"][0]).from_pretrained(
            model, config=config, dtype=torch.float32, output_loading_info=True, **options
        )
    except (OSError, ValueError, ImportError, RuntimeError, SafetensorError) as error:
        cause = _cause(error)
        if "trust_remote_code" in str(error):
            cause = "it needs code of its own, which simadapt never runs."
        raise DataUnavailable(f"{model} cannot be loaded: {cause}") from error
    random = list(loading["missing_keys"])
    if lost := [name for name in random if not re.search(UNUSED_WEIGHTS, name)]:
        raise ValueError(f"its files lack weights such as {min(lost)}, which would be random.")
    return network, prepare, random


def _window(prepare: Any) -> int:
    """The samples in the window of Whisper, CLAP or AST. AST's frames are 400 long, 160 apart."""
    if type(prepare).__name__ == "ASTFeatureExtractor":
        return int(400 + 160 * (prepare.max_length - 1))
    if window := getattr(prepare, "n_samples", None) or getattr(prepare, "nb_max_samples", None):
        return int(window)
    raise ValueError("it pads each sound to a length that it does not state.")


def _mean(states: Any, mask: Any) -> Any:
    """The mean of batch x positions x channels over the positions that are not padding."""
    if mask is None or mask.shape != states.shape[:2]:
        return states.mean(dim=1)
    return (states * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)


def _shapes(inputs: Any) -> tuple[Any, ...]:
    return tuple(tensor.shape for tensor in inputs.values())


def _same(first: Values, second: Values) -> bool:
    vectors = [(first[name], second[name]) for name in first if name != NOTE]
    return all(np.linalg.norm(a - b) <= 1e-4 * np.linalg.norm(a) for a, b in vectors)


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


def _cause(error: BaseException) -> str:
    """The message on one line. The hub gives its reason only after the status and an id."""
    message = str(error).partition("Model type should be one of")[0]  # hundreds follow
    return " ".join(message.split()) or type(error).__name__
