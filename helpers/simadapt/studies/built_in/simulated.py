"""Two invented studies: five pebbles, and a simulated collection shaped like MagnaTagATune.

The collection's clips belong to hidden styles, which set their features and tags. Listeners'
weights scatter around the planted ones, and each vote is a noisy choice.
"""

from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import expit

from simadapt.likelihoods import simulate_choices
from simadapt.reading.layouts import ITEMS, VOTES
from simadapt.studies.built_in.magnatagatune import music_facets, music_items
from simadapt.studies.constraints import remaining_distances
from simadapt.studies.facets import facet_distances, normalise
from simadapt.studies.study import Study

NAME = "simulated collection"
CLIPS, STYLES, TAGS, SEGMENTS = 1019, 8, 101, 40
TAG_NAMES = [f"tag: {k + 1}" for k in range(TAGS)]
LISTENERS, VOTES_PER_TRIPLET = 20, 14
CIRCLES, LONE_TRIPLETS = 26, 273  # a circle: five clips compared in all ten ways, so cycles arise
DISAGREEMENT = 0.5  # the standard deviation of a listener's log-weights
SHARPNESS = 4.0  # log-odds of a vote per unit of distance, with weights that sum to 1

PLANTED = {
    "timbre mean": 8, "tempo": 5, "energy": 4, "loudness": 3, "mode": 2,
    "tag: 1": 3, "tag: 2": 2, "tag: 4": 1,
}  # fmt: skip


def pebbles() -> Study:
    """The study of lessons 00 to 07: five pebbles, three facets and four judgments.

    Some weights satisfy the first three judgments, and none satisfy all four.
    """
    items = pd.DataFrame(
        [[2, 3, 9], [5, 8, 1], [9, 6, 1], [6, 7, 3], [5, 1, 2]],
        index=pd.Index(list("ABCDE"), name="id"),
        columns=["size", "shade", "gloss"],
    )
    triples = [list(triple) for triple in ("DEC", "EAC", "BDE", "EAD")]
    judgments = pd.DataFrame(triples, columns=["anchor", "closer", "farther"])
    return Study(items, judgments, name="invented pebbles")


def pebble_rows() -> pd.DataFrame:
    """The pebbles' four judgments as rows of X, numbered from 1, with a column for each facet."""
    study = pebbles()
    X = study.differences(study.judgments)
    return pd.DataFrame(X, index=range(1, len(X) + 1), columns=study.facet_names)


def planted_weights() -> pd.Series:
    """The simulated listeners' common weights, by facet. They sum to the number of facets."""
    names = [facet.name for facet in music_facets(TAG_NAMES)]
    weights = pd.Series(PLANTED, dtype=float).reindex(names, fill_value=0)
    return weights * len(weights) / weights.sum()


def load_simulated(seed: int = 0) -> Study:
    """The simulated collection: 1,019 clips, 112 facets and 533 triplets with 14 votes each."""
    rng = np.random.default_rng(seed)
    style = rng.integers(STYLES, size=CLIPS)
    aggregates = [
        aggregate_segments(name, simulate_segments(style, rng)) for name in ("pitch", "timbre")
    ]
    titles = pd.DataFrame({"title": [f"simulated clip {k}" for k in range(CLIPS)]})
    items = music_items(_global_features(style, rng), *aggregates, _tags(style, rng), titles)
    items = items.rename_axis("id")
    return Study(items, _votes(items, rng), music_facets(TAG_NAMES), name=NAME)


def simulate_segments(style: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A clips x segments x 12 array in (0, 1), as an audio analyser gives for pitch or timbre."""
    shape = (len(style), 1, 12)
    centre = rng.normal(size=(STYLES, 1, 12))[style] + rng.normal(0, 0.5, shape)
    spread = rng.lognormal(-0.7, 0.4, shape)
    return expit(centre + spread * rng.normal(size=(len(style), SEGMENTS, 12)))


def aggregate_segments(name: str, segments: np.ndarray) -> pd.DataFrame:
    """Each dimension's mean and standard deviation over a clip's segments, as in the paper."""
    summaries = {"mean": segments.mean(axis=1), "std": segments.std(axis=1)}
    return pd.DataFrame(
        {f"{name} {kind} {k + 1}": v[:, k] for kind, v in summaries.items() for k in range(12)}
    )


def _global_features(style: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    def by_style() -> np.ndarray:
        return expit(rng.normal(0, 0.7, STYLES)[style] + rng.normal(0, 0.8, CLIPS))

    return pd.DataFrame(
        {
            "key": rng.choice(np.arange(-1, 12), CLIPS, p=[0.004] + [0.083] * 12),
            "mode": rng.choice([-1, 0, 1], CLIPS, p=[0.01, 0.33, 0.66]),
            "loudness": 45 * by_style(),
            "tempo": np.where(rng.random(CLIPS) < 0.01, np.nan, 50 + 150 * by_style()),
            "time signature": rng.choice([1, 3, 4, 5, 6], CLIPS, p=[0.2, 0.2, 0.45, 0.05, 0.1]),
            "danceability": by_style(),
            "energy": by_style(),
        }
    )


def _tags(style: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    frequency = np.geomspace(0.22, 0.001, TAGS)  # a few common tags and a long tail
    affinity = STYLES * rng.dirichlet(np.ones(STYLES), TAGS).T
    tags = rng.random((CLIPS, TAGS)) < frequency * affinity[style]
    tags[rng.integers(CLIPS, size=TAGS), np.arange(TAGS)] = True  # no tag is unused
    return pd.DataFrame(tags, columns=TAG_NAMES)


def _votes(items: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    clips = rng.permutation(CLIPS)
    circles, rest = clips[: 5 * CIRCLES].reshape(-1, 5), clips[5 * CIRCLES :]
    linked = [triplet for circle in circles for triplet in combinations(circle, 3)]
    triplets = np.vstack([linked, rest[: 3 * LONE_TRIPLETS].reshape(-1, 3)])

    facets = [normalise(f, items) for f in music_facets(TAG_NAMES) if f.name in PLANTED]
    shared = np.array([PLANTED[facet.name] for facet in facets])
    listeners = shared * rng.lognormal(0, DISAGREEMENT, (LISTENERS, len(facets)))
    listeners /= listeners.sum(axis=1, keepdims=True)
    # An item is the odd one out when the other two are the closest pair.
    apart = remaining_distances(partial(facet_distances, facets, items), triplets)
    voters = listeners[rng.integers(LISTENERS, size=(len(triplets), VOTES_PER_TRIPLET))]
    odd = simulate_choices(SHARPNESS * np.einsum("tif,tvf->tvi", apart, voters), rng)
    votes = (odd[:, :, None] == np.arange(3)).sum(axis=1)
    return pd.DataFrame(np.hstack([triplets, votes]), columns=ITEMS + VOTES)
