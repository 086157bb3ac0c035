"""Two-class problems: the XOR test, other generated ones, a set by name, or a user's table.

Each generator takes a number of rows and a seed, and returns features and labels of -1 and +1.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.utils import resample

from simadapt.datasets.uci import BUNDLED_SETS, MORE_SETS, UCI_SETS, LabelledData, load_labelled
from simadapt.experiments.svml._protocol import grid_search, measure, scaled_split
from simadapt.reading.labelled import read_labelled
from simadapt.svml.estimator import SVML

Problem = tuple[np.ndarray, np.ndarray]
XOR_ROWS = 500
MOST_ROWS = 2500  # leaves 2,000 training rows, on which a grid search takes seconds
FEWEST_ROWS, FEWEST_IN_A_CLASS = 60, 10  # for five folds, and for 31 neighbours


def xor(n_rows: int, seed: int, n_features: int = 20) -> Problem:
    """Gaussian features. The label is +1 where the first two have the same sign."""
    features = np.random.default_rng(seed).normal(size=(n_rows, n_features))
    return features, np.where(features[:, 0] * features[:, 1] > 0, 1, -1)


def survey(n_rows: int, seed: int, noise: tuple[float, float] = (0.5, 2.0)) -> Problem:
    """A table like those of medicine or credit: correlated, skewed, ordinal and binary columns.

    The seed also draws the number of columns, how many matter, how non-linear their effect is,
    the level of noise and the balance of the classes.
    """
    rng = np.random.default_rng(seed)
    p = int(rng.integers(3, 16))
    mixing = np.eye(p) + rng.normal(size=(p, p)) * rng.uniform(0.2, 1.2) / np.sqrt(p)
    latent = rng.normal(size=(n_rows, p)) @ (mixing / np.linalg.norm(mixing, axis=0))
    kinds = (
        lambda z: z,
        lambda z: np.exp(z * rng.uniform(0.5, 1.5)),
        lambda z: np.clip(np.round(z), -2, 2),
        lambda z: z > rng.uniform(-1, 1),
    )
    features = np.column_stack([kinds[rng.integers(len(kinds))](z) for z in latent.T])
    linear = latent @ (rng.normal(size=p) * rng.exponential(size=p))
    first, second, third = latent[:, rng.permutation(p)[:3]].T
    curved = first * second + rng.normal() * np.abs(third) + rng.normal() * np.sin(2 * first)
    signal = linear / linear.std() + rng.uniform(0, 1.2) * curved / curved.std()
    score = signal / signal.std() + rng.uniform(*noise) * 0.6 * rng.normal(size=n_rows)
    return features, np.where(score > np.quantile(score, rng.uniform(0.5, 0.85)), 1, -1)


def clean_survey(n_rows: int, seed: int) -> Problem:
    return survey(n_rows, seed, noise=(0.05, 0.4))


def clusters(n_rows: int, seed: int) -> Problem:
    features, labels = datasets.make_classification(
        n_rows, 12, n_informative=5, n_clusters_per_class=3, flip_y=0.08, random_state=seed
    )
    return features, 2 * labels - 1


def moons(n_rows: int, seed: int) -> Problem:
    features, labels = datasets.make_moons(n_rows, noise=0.3, random_state=seed)
    distractors = np.random.default_rng(seed).normal(size=(n_rows, seed % 4))
    return np.hstack([features, distractors]), 2 * labels - 1


def shells(n_rows: int, seed: int) -> Problem:
    """Every direction matters equally, so there is no metric to find."""
    features, labels = datasets.make_hastie_10_2(n_rows, random_state=seed)
    return features, labels.astype(int)


def chequers(n_rows: int, seed: int) -> Problem:
    """A 4 x 4 board, which needs a far narrower kernel than the starting one."""
    features = np.random.default_rng(seed).uniform(0, 4, size=(n_rows, 2))
    return features, 2 * (features.astype(int).sum(axis=1) % 2) - 1


GENERATORS: dict[str, Callable[[int, int], Problem]] = {
    "survey": survey,
    "clean survey": clean_survey,
    "clusters": clusters,
    "moons": moons,
    "shells": shells,
    "chequers": chequers,
    "xor": xor,
}


def xor_trial(seed: int) -> pd.DataFrame:
    """One job of a sweep: each method's error, and for SVML each feature's share of M's trace."""
    data = scaled_split(*xor(XOR_ROWS, seed), seed)
    search = grid_search(data.train.shape[1], 5, seed)
    rows = [{"seed": seed, "method": "SVM 5-fold"} | measure(search, data)]
    for metric in "diagonal", "full":
        model = SVML(metric, random_state=seed)
        result = measure(model, data)
        shares = model.metric_.diagonal() / model.metric_.trace()
        result |= {f"share_{column + 1}": share for column, share in enumerate(shares)}
        rows.append({"seed": seed, "method": f"SVML {metric}"} | result)
    return pd.DataFrame(rows)


def load_problem(dataset: str, label: str = "") -> LabelledData:
    """A set by name, or the table in a file, whose column `label` (or else its last) has classes.

    A long table is sampled, with a notice. The nine UCI sets stay whole, as in the stored runs.
    """
    if dataset in ("auto", *UCI_SETS, *BUNDLED_SETS):
        return load_labelled(dataset)
    name, features, labels = (
        load_labelled(dataset) if dataset in MORE_SETS else _own(dataset, label)
    )
    if len(labels) > MOST_ROWS:
        print(f"{name}: using a stratified sample of {MOST_ROWS:,} of its {len(labels):,} rows.")
        features, labels = resample(
            features, labels, replace=False, n_samples=MOST_ROWS, stratify=labels, random_state=0
        )
    smaller = min(np.sum(labels > 0), np.sum(labels < 0))
    if len(labels) < FEWEST_ROWS or smaller < FEWEST_IN_A_CLASS or features.shape[1] < 2:
        raise ValueError(
            f"{name} is too small to compare classifiers on. That takes 2 features and "
            f"{FEWEST_ROWS} rows, {FEWEST_IN_A_CLASS} of them in each class; it gives "
            f"{features.shape[1]}, {len(labels)} and {smaller}. Does `label` name the classes?"
        )
    return LabelledData(name, features, labels)


def _own(path: str, label: str) -> LabelledData:
    features, classes = read_labelled(path, label)
    name, commonest = Path(path).name, classes.mode().iloc[0]
    others = classes.nunique() - 1
    rest = "the other class" if others == 1 else f"the {others} other classes together"
    print(f"{name}: -1 is {classes.name} = {commonest}, and +1 is {rest}.")
    return LabelledData(name, features.to_numpy(dtype=float), np.where(classes == commonest, -1, 1))
