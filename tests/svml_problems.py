"""Small generated problems for the tests of SVML. Each gives features, and labels of -1 and +1."""

import numpy as np
from sklearn.datasets import make_classification, make_moons


def xor(n_rows, seed, n_features=20):
    features = np.random.default_rng(seed).normal(size=(n_rows, n_features))
    return features, np.where(features[:, 0] * features[:, 1] > 0, 1, -1)


def moons(n_rows, seed):
    """Two columns that matter, and then `seed % 4` of noise."""
    features, labels = make_moons(n_rows, noise=0.3, random_state=seed)
    distractors = np.random.default_rng(seed).normal(size=(n_rows, seed % 4))
    return np.hstack([features, distractors]), 2 * labels - 1


def noisy_clusters(n_rows, seed):
    features, labels = make_classification(n_rows, 10, flip_y=0.3, weights=[0.7], random_state=seed)
    return features, 2 * labels - 1
