"""The models that notebooks 09 and 16 compare, and the stability of their weights."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from simadapt.analysis.cross_validation import Model
from simadapt.jobs import sweep
from simadapt.learners.measures import moved_share, parked_share
from simadapt.learners.names import LEARNERS, make_learner
from simadapt.studies.built_in.magnatagatune import (
    AUDIO_FACETS,
    facet_choices,
    feature_vectors,
    pair_distances,
)
from simadapt.studies.constraints import TRIPLE
from simadapt.studies.study import Study
from simadapt.svml import SVML

STRENGTHS = {"regularisation": [0.3, 1.0, 3.0, 10.0, 30.0]}
KERNEL_GRID = {"regularisation": [1.0, 4.0], "width": [0.5, 2.0]}
GRIDS = {
    "gradient-descent": {"rate": [0.003, 0.01, 0.03]},
    "liblinear": {"C": [1e-4, 1e-2, 1e7]},
    "qp-change-slack": {"kappa": [0.01, 0.1, 1.0]},
    "qp-change-slack2": {"kappa": [0.001, 0.03, 1.0]},
    "max-margin": {"regularisation": [3.0, 10.0, 30.0, 100.0, 300.0]},
    "logistic": STRENGTHS,
}


def learner_models(X: np.ndarray) -> dict[str, Model]:
    """Uniform weights, and every learner that takes contradictions. Additions get the votes."""
    models = {"uniform": Model("uniform", X)}
    for name in LEARNERS:
        if (learner := make_learner(name)).accepts_contradictions:
            models[name] = Model(name, X, GRIDS.get(name, {}), learner.counts_votes)
    return models


def ablation_models(study: Study, constraints: pd.DataFrame) -> dict[str, Model]:
    """The logistic learner on other facets, and with a plain penalty on each normalisation."""
    models = {}
    for name, facets in facet_choices(study).items():
        pairs = pair_distances(study, constraints, facets)
        models[name] = Model("logistic", pairs[:, 1] - pairs[:, 0], STRENGTHS)
    plain: dict[str, list[Any]] = {
        "regularisation": [0.3, 3.0, 30.0, 300.0, 3000.0],
        "penalty": ["plain"],
    }
    for by in ("mean", "deviation", "max"):
        pairs = pair_distances(study, constraints, study.facets, by)
        models[f"plain penalty, {by} = 1"] = Model("logistic", pairs[:, 1] - pairs[:, 0], plain)
    return models


def richer_models(study: Study, constraints: pd.DataFrame) -> dict[str, Model]:
    """A Mahalanobis metric on the items' feature vectors, and a kernel model on the facets."""
    z = feature_vectors(study)
    s, a, b = (z.loc[constraints[c]].to_numpy() for c in TRIPLE)
    gaps = np.stack([s - a, s - b], axis=1)
    pairs = pair_distances(study, constraints, study.facets, "max")
    return {
        "Mahalanobis": Model("mahalanobis", gaps, {"regularisation": [1000.0, 4000.0]}),
        "kernel": Model("kernel", pairs, KERNEL_GRID),
    }


def richest_models(study: Study, constraints: pd.DataFrame) -> dict[str, Model]:
    """The kernel model on the finest facets that a study offers, alone and with a weighted sum."""
    finest = list(facet_choices(study).values())[-1]
    pairs = pair_distances(study, constraints, finest, "max")
    return {
        "kernel, finest facets": Model("kernel", pairs, KERNEL_GRID),
        "blend, finest facets": Model("blend", pairs, {"share": [0.25, 0.5, 0.75]}),
    }


def stability(
    learners: Iterable[str],
    X: np.ndarray,
    constraints: pd.DataFrame,
    resamples: int,
    seed: int = 0,
    n_jobs: int = -1,
) -> pd.DataFrame:
    """Per learner, in percent: the weight parked, and the weight that stays put on a resample."""
    votes = constraints.weight.to_numpy(float)
    shared = {"X": X, "votes": votes / votes.mean(), "triplets": constraints.triplet.to_numpy()}
    jobs = [{"name": name, "resamples": resamples, "seed": seed} | shared for name in learners]
    return sweep(resample_weights, jobs, label="bootstraps", n_jobs=n_jobs).set_index("learner")


def resample_weights(
    name: str, X: np.ndarray, votes: np.ndarray, triplets: np.ndarray, resamples: int, seed: int
) -> pd.DataFrame:
    learner = make_learner(name)
    learner.fit(X, sample_weight=votes if learner.counts_votes else None, groups=triplets)
    others = learner.bootstrap_weights(resamples, seed)
    moved = moved_share(learner.weights_, others)
    with warnings.catch_warnings(action="ignore"):  # equal weights have no correlation: NaN
        correlation = np.corrcoef(learner.weights_, others)[0, 1:].mean()
    row = {
        "learner": name,
        "parked": 100 * float(parked_share(X, learner.weights_)),
        "stays put": 100 * (1 - moved.mean()),
        "correlation": correlation,
    }
    return pd.DataFrame([row])


def audio_groups(study: Study) -> tuple[pd.DataFrame, np.ndarray]:
    """Audio columns and each one's facet, scaled so that a facet's mean squared distance is 1."""
    vectors, parts = feature_vectors(study), {}
    for facet in AUDIO_FACETS:
        part = vectors.filter(regex=rf"^{facet.name}( \d+)?$")
        parts[facet.name] = part / np.sqrt(2 * part.var(ddof=0).sum())
    table = pd.concat(parts, axis=1)
    return table.droplevel(0, axis=1), table.columns.get_level_values(0).to_numpy(str)


def label_weights(
    study: Study, labels: Sequence[str], repeats: int, seed: int = 0, n_jobs: int = -1
) -> pd.DataFrame:
    """One row per label and repeat: each facet's percentage of the weight, and test accuracies."""
    z, groups = audio_groups(study)
    shared = {"z": z.to_numpy(), "groups": groups}
    jobs = [
        {"label": label, "has_it": study.items[label].to_numpy(bool), "seed": (seed, r)} | shared
        for label in labels
        for r in range(repeats)
    ]
    return sweep(fit_label, jobs, label="SVML fits", n_jobs=n_jobs)


def fit_label(
    label: str, has_it: np.ndarray, z: np.ndarray, groups: np.ndarray, seed: tuple[int, int]
) -> pd.DataFrame:
    """Fit on three quarters of a balanced sample, so that guessing scores 50%."""
    rng = np.random.default_rng(seed)
    size, state = min(has_it.sum(), (~has_it).sum()), int(rng.integers(2**31))
    classes = [np.flatnonzero(has_it), np.flatnonzero(~has_it)]
    rows = np.concatenate([rng.choice(members, size, replace=False) for members in classes])
    train, test = train_test_split(rows, stratify=has_it[rows], random_state=state)
    grouped = SVML("grouped", feature_groups=groups, random_state=state)
    spherical = SVML("spherical", random_state=state)
    scores = {
        name: 100 * model.fit(z[train], has_it[train]).score(z[test], has_it[test])
        for name, model in (("learned weights", grouped), ("equal weights", spherical))
    }
    weights = 100 * grouped.scales_**2 / (grouped.scales_**2).sum()
    by_facet = dict(zip(map(str, grouped.groups_), weights, strict=True))
    return pd.DataFrame([{"label": label} | scores | by_facet])
