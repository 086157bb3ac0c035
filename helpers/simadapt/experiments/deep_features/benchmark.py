"""One image set from start to finish: train and cache the network, fit the SVMs, and score them."""

import io
import time
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from simadapt.analysis.cross_validation import corrected_t
from simadapt.datasets.images import load_images
from simadapt.experiments.deep_features.svms import (
    error_table,
    find_mistakes,
    fit_controls,
    fit_svms,
    layer_widths,
)
from simadapt.files import cache_folder, write_atomically
from simadapt.fingerprints import code_version
from simadapt.provenance import library_versions
from simadapt.svml.autoencoder import StackedDenoisingAutoencoder
from simadapt.svml.memory import peak_memory_gb


def trained_network(
    pixels: np.ndarray, labels: np.ndarray, settings: Mapping[str, Any]
) -> tuple[StackedDenoisingAutoencoder, float]:
    """The fine-tuned network with these settings, and the CPU seconds that it took to train."""
    version = code_version(__name__), library_versions()
    key = joblib.hash((version, pixels, labels, dict(settings)))
    path = cache_folder() / "results" / "networks" / f"{key}.npz"
    network = StackedDenoisingAutoencoder(**settings)
    with suppress(FileNotFoundError, EOFError, ValueError, zipfile.BadZipFile):  # new, or damaged
        return network, _restore(network, path)
    start = time.process_time()
    network.fit(pixels, labels)
    seconds = time.process_time() - start
    arrays = [array for layer in (*network.encoders_, network.head_) for array in layer or ()]
    content = io.BytesIO()
    np.savez(content, *arrays, classes=network.classes_, seconds=seconds)
    write_atomically(path, content.getvalue())
    return network, seconds


def _restore(network: StackedDenoisingAutoencoder, path: Path) -> float:
    with np.load(io.BytesIO(path.read_bytes())) as stored:
        n_layers = len(network.hidden_layer_sizes) + 1
        layers = [(stored[f"arr_{2 * t}"], stored[f"arr_{2 * t + 1}"]) for t in range(n_layers)]
        *network.encoders_, network.head_ = layers
        network.decoders_, network.classes_ = [], stored["classes"]
        network.n_features_in_ = len(layers[0][0])
        return float(stored["seconds"])


def benchmark_images(
    dataset: str,
    n_train: int,
    n_validation: int,
    n_test: int,
    network_settings: Mapping[str, Any],
    seed: int,
    controls: bool = False,
) -> pd.DataFrame:
    """Rows of three kinds, told apart by the column `table`: errors, widths and cost.

    `n_train` includes the validation images. `controls` adds the SVMs of `fit_controls`.
    """
    _, pixels, labels = load_images(dataset, "train", n_train, seed)
    settings = {**network_settings, "random_state": seed}
    network, network_seconds = trained_network(
        pixels[:-n_validation], labels[:-n_validation], settings
    )
    start = time.process_time()
    svms = fit_svms(network, pixels, labels, n_validation)
    widths = layer_widths(svms["svml"], network.layers(pixels))
    extra = fit_controls(svms["svml"], network, pixels, labels) if controls else {}
    fitted = time.process_time()

    _, test_pixels, test_labels = load_images(dataset, "test", n_test, seed)
    errors = error_table(find_mistakes(network, svms | extra, test_pixels, test_labels))
    errors["C"] = errors.method.map({method: svm.C_ for method, svm in svms.items()})
    errors["train_images"], errors["test_images"] = len(labels), len(test_labels)
    cost = {
        "network_cpu_seconds": network_seconds,
        "svm_cpu_seconds": fitted - start,
        "test_cpu_seconds": time.process_time() - fitted,
        "peak_memory_gb": peak_memory_gb(),
    }
    tables = {"errors": errors, "widths": widths, "cost": pd.DataFrame([cost])}
    parts = [rows.assign(dataset=dataset, table=name) for name, rows in tables.items()]
    return pd.concat(parts).assign(seed=seed)


def against_svml(errors: pd.DataFrame, replicate: str) -> pd.DataFrame:
    """Each method's mean error, and its excess over "svml" with a paired 95% t interval."""
    table = errors.pivot_table("error_percent", replicate, "method", sort=False)
    rows = []
    for method, own in table.items():
        excess = corrected_t(own - table["svml"], 0)
        rows.append(
            {
                "method": method,
                "error_percent": own.mean(),
                "lowest": own.min(),
                "highest": own.max(),
                "above_svml": excess.mean,
                "low": excess.low,
                "high": excess.high,
            }
        )
    return pd.DataFrame(rows)
