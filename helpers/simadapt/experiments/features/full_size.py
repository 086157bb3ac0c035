"""Networks' layers against named descriptors, from the materials' bare pictures."""

from collections.abc import Callable
from functools import cache
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from simadapt.analysis.embedding import Embedding
from simadapt.analysis.similarity import Similarity
from simadapt.jobs import sweep
from simadapt.studies.built_in.materials import load_materials
from simadapt.studies.constraints import TRIPLE
from simadapt.studies.extracted import with_features
from simadapt.studies.study import Study
from simadapt.style import plain_log_ticks

DINO, RESNET = "facebook/dinov2-small", "microsoft/resnet-50"
SEVEN, NAMED, NONE = "seven statistics", "named descriptors", "no facets"
SOURCES = {
    SEVEN: [],
    NAMED: ["named"],
    "dinov2-small": [DINO],
    "resnet-50": [RESNET],
    "named and dinov2-small": ["named", DINO],
}
VOTES, DRAWS, FOLDS, DIMENSIONS = [100, 300, 1000, 3000], 5, 5, 8
SETTINGS = {"sources": SOURCES, "votes": VOTES, "draws": DRAWS}
SETTINGS |= {"folds": FOLDS, "dimensions": DIMENSIONS}


def compute(n_jobs: int) -> dict[str, pd.DataFrame]:
    summary = pd.DataFrame([_weights_row(source) for source in SOURCES])  # fills the cache too
    jobs = [{"source": s, "fold": fold} for s, fold in product(SOURCES, range(FOLDS))]
    unseen = sweep(unseen_job, jobs, label="Unseen materials", n_jobs=n_jobs)
    unseen = unseen.groupby("features").sum()
    for model in "weights", "embedding":
        summary[f"unseen_{model}"] = summary.features.map(100 * unseen[model] / unseen.votes)
    few = product([NONE, NAMED, "dinov2-small"], VOTES, range(DRAWS))
    jobs = [{"source": source, "votes": votes, "draw": draw} for source, votes, draw in few]
    curves = sweep(few_votes_job, jobs, label="Few votes", n_jobs=n_jobs)
    curves = curves.groupby(["model", "votes"], sort=False).percent.agg(percent="mean", sd="std")
    return {
        "features_materials": summary,
        "features_layers": pd.concat(map(_facet_rows, [NAMED, "dinov2-small", "resnet-50"])),
        "features_votes": curves.reset_index(),
    }


@cache
def materials(source: str, part: str) -> Study:
    """The authors' "train" or "test" votes, with only the facets of this source."""
    study = load_materials(part)
    if source == SEVEN:
        return study
    bare = Study(study.items[["picture"]], study.judgments, [], name=study.name)
    return with_features(bare, SOURCES.get(source, []))


def _right(similarity: Similarity, test: Study) -> pd.Series:
    """The votes predicted in each test triplet."""
    trials = test.trials()
    right = trials.X[:, 0] @ similarity.weights.to_numpy() > 0
    return pd.Series(np.bincount(trials.unit, right * trials.votes))


def _weights_row(source: str) -> dict[str, object]:
    train, test = materials(source, "train"), materials(source, "test")
    learned, named = Similarity.fit(train), Similarity.fit(materials(NAMED, "train"))
    gains = _right(learned, test) - _right(named, materials(NAMED, "test"))
    scale = 100 / test.judgments.weight.sum()
    return {
        "features": source,
        "facets": len(train.facets),
        "equal": 100 * Similarity(train.facets, np.ones(len(train.facets))).score(test),
        "learned": 100 * learned.score(test),
        "gain_over_named": scale * gains.sum(),
        "margin": scale * 1.96 * gains.std() * np.sqrt(len(gains)),
    }


def _facet_rows(source: str) -> pd.DataFrame:
    train, test = materials(source, "train"), materials(source, "test")
    alone = [100 * Similarity([facet], [1]).score(test) for facet in train.facets]
    return Similarity.fit(train).weights.reset_index().assign(alone=alone, features=source)


def unseen_job(source: str, fold: int) -> pd.DataFrame:
    """Learn without a fifth of the pictures, and predict the test votes whose anchor is one."""
    train, test = materials(source, "train"), materials(source, "test")
    hidden = np.random.default_rng(0).permutation(train.items.index)[fold::FOLDS]
    seen = ~train.judgments[TRIPLE].isin(hidden).any(axis=1)
    train = Study(train.items.drop(hidden), train.judgments[seen], train.facets)
    test = Study(test.items, test.judgments[test.judgments.anchor.isin(hidden)], test.facets)
    votes = test.judgments.weight.sum()
    row = {
        "weights": votes * Similarity.fit(train).score(test),
        "embedding": votes * Embedding(DIMENSIONS).fit(train).score(test),
    }
    return pd.DataFrame([row]).assign(features=source, votes=votes)


def few_votes_job(source: str, votes: int, draw: int) -> pd.DataFrame:
    """Learn from a few single votes, and predict all the test votes."""
    train, test = materials(source, "train"), materials(source, "test")
    single = train.judgments.loc[train.judgments.index.repeat(train.judgments.weight), TRIPLE]
    few = Study(train.items, single.sample(votes, random_state=draw), train.facets)
    embedding = Embedding(DIMENSIONS).fit(few)
    embedding.coordinates = embedding.coordinates.fillna(0)  # what no vote names is at the centre
    scores = {f"embedding, {source}": embedding.score(test)}
    if few.facets:
        scores[f"weights, {source}"] = Similarity.fit(few).score(test)
    percent = 100 * pd.Series(scores, name="percent")
    return percent.rename_axis("model").reset_index().assign(votes=votes)


def draw(table: Callable[[str], pd.DataFrame]) -> dict[str, Figure]:
    figure, ax = plt.subplots()
    curves = table("features_votes").groupby("model", sort=False)
    for (model, curve), marker in zip(curves, "xos^v", strict=True):
        dashes = "--" if str(model).startswith("weights") else "-"
        ax.errorbar(curve.votes, curve.percent, curve.sd, fmt=marker + dashes, label=model)
    ax.set(xscale="log", xlabel="single votes to learn from", ylabel="test votes predicted (%)")
    ax.set_xticks(VOTES)
    plain_log_ticks(ax.xaxis)
    ax.set_title(f"Materials: mean and standard deviation over {DRAWS} draws of the votes")
    ax.legend()
    return {"features_votes": figure}
