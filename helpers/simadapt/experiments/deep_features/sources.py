"""Do learned widths help with features from incompatible sources? THINGS' categories tell.

Every method is SVML at its defaults with balanced classes. They differ in what it may scale.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler

from simadapt.experiments.deep_features.benchmark import against_svml
from simadapt.jobs import sweep
from simadapt.studies.built_in import things
from simadapt.svml.estimator import SVML

SETTINGS: dict[str, Any] = {"fewest_members": 40, "seed": 0}


def compare_widths(
    category: str, sources: Mapping[str, np.ndarray], labels: np.ndarray, seed: int
) -> pd.DataFrame:
    """One job of a sweep: each method's balanced error, when each half predicts the other."""
    features = np.hstack(list(sources.values()))
    groups = np.repeat(list(sources), [columns.shape[1] for columns in sources.values()])
    rows = []
    for train, test in StratifiedKFold(2, shuffle=True, random_state=seed).split(features, labels):
        rows += _one_half(features, groups, labels, train, test, seed)
    means = pd.DataFrame(rows).groupby("method", sort=False, as_index=False).mean()
    return means.assign(category=category)


def _one_half(
    as_given: np.ndarray,
    groups: np.ndarray,
    labels: np.ndarray,
    train: np.ndarray,
    test: np.ndarray,
    seed: int,
) -> list[dict]:
    def fit(view: np.ndarray, metric: str, **settings: object) -> SVML:
        model = SVML(metric, class_weight="balanced", random_state=seed).set_params(**settings)
        return model.fit(view[train], labels[train])

    def row(method: str, model: SVML, view: np.ndarray) -> dict:
        score = balanced_accuracy_score(labels[test], model.predict(view[test]))
        return {"method": method, "error_percent": 100 * (1 - score)}

    # A source's columns share one width, and the rating of size is in other units than the rest.
    standardised = StandardScaler().fit(as_given[train]).transform(as_given)
    features = np.where(groups == "ratings", standardised, as_given)
    start = fit(features, "grouped", feature_groups=groups, max_iter=0)
    learned = fit(features, "grouped", feature_groups=groups)
    views = {str(source): features[:, groups == source] for source in learned.groups_} | {
        "as-given": as_given,
        "joined": features,
        "standardised": standardised,
        "equal-shares": start.transform(features),
    }
    rows = [row(method, fit(view, "spherical"), view) for method, view in views.items()]
    # The start has equal shares, so a source's share is in proportion to its scale's growth.
    growth = (learned.scales_ / start.scales_) ** 2
    shares = dict(zip((f"share_{g}" for g in learned.groups_), growth / growth.sum(), strict=True))
    return [*rows, row("no-steps", start, features), row("svml", learned, features) | shares]


def compute(n_jobs: int) -> dict[str, pd.DataFrame]:
    sources = {
        "clip": things.embedding("clip_vit_b32").to_numpy(),
        "word2vec": things.embedding("word2vec").to_numpy(),
        "ratings": things.read_ratings().to_numpy(),
    }
    jobs = [
        {"category": name, "sources": sources, "labels": is_in.to_numpy(), "seed": SETTINGS["seed"]}
        for name, is_in in things.categories().items()
        if is_in.sum() >= SETTINGS["fewest_members"]
    ]
    errors = sweep(compare_widths, jobs, label="THINGS categories", n_jobs=n_jobs)
    given = pd.Series({name: columns.var(axis=0).sum() for name, columns in sources.items()})
    joined = given.copy()
    joined["ratings"] = sources["ratings"].shape[1]  # standardised, each has a variance of 1
    shares = {
        "source": list(sources),
        "columns": [columns.shape[1] for columns in sources.values()],
        "as_given_share": (given / given.sum()).to_numpy(),
        "joined_share": (joined / joined.sum()).to_numpy(),
        "learned_share": [errors[f"share_{name}"].mean() for name in sources],
    }
    return {
        "sources_categories": errors.set_index("category").reset_index(),
        "sources_summary": against_svml(errors, "category"),
        "sources_shares": pd.DataFrame(shares),
    }


def draw(table: Callable[[str], pd.DataFrame]) -> dict[str, Figure]:
    return {}
