"""What is measured on a weighting. The rule for ties is here, and nowhere else."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

TIE = 1e-9  # a margin this small, relative to the terms that were summed, is rounding error


@register_jitable
def falls_short(margin: Any, size: Any) -> Any:
    """Whether a margin is negative or a tie, given the size of the terms that it is the sum of."""
    return margin <= TIE * size


def violated(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Which rows have x·w <= 0: a tie is a violation. `weights` may have a column per weighting."""
    return falls_short(X @ weights, np.abs(X) @ np.abs(weights))


def predicted(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Which answers have all of their constraints satisfied. X is answers x rivals x facets."""
    return np.asarray(~violated(X, weights).any(axis=1))


def unopposed(X: np.ndarray) -> np.ndarray:
    """The facets that no constraint opposes: weight on them can never cause a violation."""
    return np.asarray((X >= 0).all(axis=0))


def shares(weights: np.ndarray) -> np.ndarray:
    """Weights (along the last axis) as shares of their absolute sum, to compare any two scales."""
    return weights / np.abs(weights).sum(axis=-1, keepdims=True)


def moved_share(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The share of the weight that sits on another facet afterwards."""
    return np.abs(shares(after) - shares(before)).sum(axis=-1) / 2


def parked_share(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The share of the weight that sits on unopposed facets."""
    return np.abs(shares(weights))[..., unopposed(X)].sum(axis=-1)


def typical_size(X: np.ndarray) -> np.ndarray:
    """Each facet's root mean square over the rows where it is not 0; 1 if there are none."""
    rows = X.reshape(-1, X.shape[-1])
    active = np.count_nonzero(rows, axis=0)
    squares = np.einsum("jf,jf->f", rows, rows)
    return np.where(active > 0, np.sqrt(squares / np.maximum(active, 1)), 1.0)
