"""SVMs on a network's layers, against an SVM on its pixels (notebook 15).

The last `n_validation` training images are the validation images. The network must not have been
trained on them. They choose every width and cost, and then join the rest for the final SVMs.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import gen_batches

from simadapt.svml.autoencoder import StackedDenoisingAutoencoder
from simadapt.svml.estimator import SVML

# A gentle sigmoid is a poor surrogate for errors of a few per cent. With a steepness of 5 the pixel
# SVM, the baseline, picks a wide kernel and makes twice as many errors on rectangles.
SVML_SETTINGS = {"steepness": 50.0, "C": 30.0, "regularisation": 1.0, "tol": 1e-3, "max_iter": 20}
MAX_DESCENT_ROWS = 3000  # training rows of the SVM whose validation loss is descended
EVERY_LAYER = slice(None)


def fit_svms(
    network: StackedDenoisingAutoencoder, pixels: np.ndarray, labels: np.ndarray, n_validation: int
) -> dict[str, SVML]:
    """One SVM for each method. "svml" learns a width for each layer, and the others one width."""
    features, n_train = network.transform(pixels), len(labels) - n_validation
    split = np.arange(min(n_train, MAX_DESCENT_ROWS)), np.arange(n_train, len(labels))
    svms = {}
    for method, columns in _columns(network).items():
        groups = network.feature_groups_ if method == "svml" else None
        metric = "grouped" if method == "svml" else "spherical"
        svm = SVML(metric, feature_groups=groups, cv=[split], **SVML_SETTINGS)  # type: ignore[arg-type]
        svms[method] = svm.fit(features[:, columns], labels)
    return svms


def fit_controls(
    svml: SVML, network: StackedDenoisingAutoencoder, pixels: np.ndarray, labels: np.ndarray
) -> dict[str, Any]:
    """Two SVMs that keep SVML's starting widths, which give every layer an equal share.

    "no-steps" learns nothing. "equal-shares" learns C and one factor for all the widths.
    """
    features = network.transform(pixels)
    start = clone(svml).set_params(max_iter=0).fit(features, labels)
    scales = start.scales_[network.feature_groups_].astype(features.dtype)
    one_width = clone(svml).set_params(metric="spherical", feature_groups=None)
    equal_shares = make_pipeline(FunctionTransformer(partial(np.multiply, scales)), one_width)
    return {"no-steps": start, "equal-shares": equal_shares.fit(features, labels)}


def layer_widths(svm: SVML, layers: list[np.ndarray]) -> pd.DataFrame:
    """Each layer's mean squared distance, its width σ_t, and its share of the kernel's exponent."""
    spread = np.array([2 * layer.var(axis=0, dtype=float).sum() for layer in layers])
    exponents = spread * svm.scales_**2
    with np.errstate(divide="ignore"):  # a layer that is switched off is infinitely wide
        widths = 1 / svm.scales_
    return pd.DataFrame(
        {
            "layer": range(len(layers)),
            "mean_squared_distance": spread,
            "width": widths,
            "unscaled_share": spread / spread.sum(),
            "learned_share": exponents / exponents.sum(),
        }
    )


def find_mistakes(
    network: StackedDenoisingAutoencoder,
    svms: Mapping[str, Any],
    pixels: np.ndarray,
    labels: np.ndarray,
) -> pd.DataFrame:
    """A row for each image and a column for each method: True where the method is wrong."""
    columns, parts = _columns(network), []
    for chunk in gen_batches(len(labels), 4096):
        features = network.transform(pixels[chunk])
        guesses = {
            name: svm.predict(features[:, columns.get(name, EVERY_LAYER)])
            for name, svm in svms.items()
        }
        parts.append(pd.DataFrame(guesses | {"network": network.classify(pixels[chunk])}))
    return pd.concat(parts, ignore_index=True).ne(labels, axis=0)


def error_table(mistakes: pd.DataFrame) -> pd.DataFrame:
    """Each method's error with a 95% Wilson interval, and exact McNemar tests against two others.

    Both allow for the choice of test images only, not for that of training images or seed.
    """
    rows = []
    for method, wrong in mistakes.items():
        interval = binomtest(int(wrong.sum()), len(wrong)).proportion_ci(method="wilson")
        rows.append(
            {
                "method": method,
                "error_percent": 100 * wrong.mean(),
                "low": 100 * interval.low,
                "high": 100 * interval.high,
                "p_against_pixels": _mcnemar(wrong, mistakes["pixels"]),
                "p_against_svml": _mcnemar(wrong, mistakes["svml"]),
            }
        )
    return pd.DataFrame(rows)


def _columns(network: StackedDenoisingAutoencoder) -> dict[str, slice]:
    """The columns of the network's `transform` that each method sees."""
    ends = np.bincount(network.feature_groups_).cumsum()
    hidden = {f"layer-{t}": slice(ends[t - 1], ends[t]) for t in range(1, len(ends))}
    return {"pixels": slice(ends[0]), **hidden, "joined": EVERY_LAYER, "svml": EVERY_LAYER}


def _mcnemar(wrong: pd.Series, other_wrong: pd.Series) -> float:
    """Where exactly one of two equally good methods is wrong, a fair coin says which."""
    disagreements = int((wrong != other_wrong).sum())
    if not disagreements:
        return 1.0
    return float(binomtest(int((wrong & ~other_wrong).sum()), disagreements).pvalue)
