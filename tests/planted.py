"""Simulated studies with known weights, on which experiments and tests check the statistics."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from simadapt.reading.layouts import ITEMS, TRIPLE, VOTES
from simadapt.studies.study import Study

WEIGHTS = (0, 0, 0, 0.3, 0.3, 1.4, 3, 3)
TWINS = {0: 6, 3: 7}  # a useless facet and a small one each follow a large one
SHARPNESS = 0.5  # log-odds per unit of weighted distance
DISAGREEMENT = 0.6  # the standard deviation of a subject's log-weights
# Ways of turning weights and distances, facets last, into one distance. The last three lie outside
# the family that the report fits.
WAYS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "sum": lambda w, d: (w * d).sum(axis=-1),
    "Euclidean": lambda w, d: 1.5 * np.linalg.norm(w * d, axis=-1),
    "saturating": lambda w, d: 2.5 * (w * -np.expm1(-d)).sum(axis=-1),
    "largest": lambda w, d: 1.5 * (w * d).max(axis=-1),
    "square roots": lambda w, d: 2 * (w * np.sqrt(d)).sum(axis=-1),
    "Shepard": lambda w, d: (
        -2.5 * w.sum(axis=-1) * np.expm1(-(w * d).sum(axis=-1) / w.sum(axis=-1))
    ),
}
MEAN_GAP = 2 / np.sqrt(np.pi)  # between two standard normal values


def planted_study(
    rng: np.random.Generator,
    answers: int,
    *,
    weights: Sequence[float] = WEIGHTS,
    items: int = 60,
    correlation: float = 0.0,
    subjects: int = 0,
    same_triplets: bool = False,
    anchored: bool = False,
    withheld: float = 0.0,
    withheld_correlation: float = 0.0,
    population_scale: bool = False,
    way: str = "sum",
    first_option: float = 0.0,
    options: int = 0,
    chosen: int = 1,
    as_triplets: bool = False,
    rated: bool = False,
    disagreement: float = DISAGREEMENT,
    carefulness: float = 0.0,
) -> Study:
    """Items with a normal value for each facet, and answers drawn from the logistic model.

    `withheld` is the weight of the column "hidden", which is in no facet; it may correlate with
    the last facet. With `population_scale` people go by the raw values, so the weights are true of
    the population of items and not of this sample. Each subject's weights scatter around `weights`
    by `disagreement`, and their log-sharpness by `carefulness`. Facets combine in one of `WAYS`.
    On the share `first_option` of triplets, people just take the first option.

    With `options`, `chosen` of so many are ranked, and perhaps given `as_triplets`. If `rated`,
    pairs get whole numbers on each subject's own scale.
    """
    names = [f"facet {f + 1}" for f in range(len(weights))]
    values = rng.normal(size=(items, len(names) + 1))
    followers = [(-1, -2, withheld_correlation)]
    followers += [(*pair, correlation) for pair in TWINS.items() if correlation]
    for follower, leader, r in followers:
        values[:, follower] = r * values[:, leader] + np.sqrt(1 - r**2) * values[:, follower]
    units = MEAN_GAP if population_scale else np.abs(values[:, None] - values).mean(axis=(0, 1))

    subject = np.arange(answers) % max(subjects, 1)
    shown = rng.random((answers, items)).argsort(axis=1)[:, : 2 if rated else max(3, options + 1)]
    if same_triplets:
        shown = shown[np.arange(answers) // subjects]
    own = (
        personal_weights(weights, subjects, rng, disagreement) if subjects else np.array([weights])
    )
    own = np.column_stack([own, np.full(len(own), withheld)])
    sharpness = SHARPNESS * (rng.lognormal(0, carefulness, len(own)) if carefulness else 1)

    def apart(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Between columns of `shown`, as each answer's subject sees it."""
        gaps = np.abs(values[left] - values[right]) / units
        scale = np.broadcast_to(sharpness, len(own))[subject, None]
        return scale * WAYS[way](own[subject, None] + 1e-300, gaps)

    if rated:
        judgments = _ratings(shown, apart(shown[:, :1], shown[:, 1:])[:, 0], subject, rng)
    elif options:
        judgments = _rankings(shown, apart(shown[:, :1], shown[:, 1:]), chosen, rng)
    else:
        oddness = rng.gumbel(size=(answers, 3)) - apart(shown[:, [1, 2, 0]], shown[:, [2, 0, 1]])
        if first_option:
            oddness[rng.random(answers) < first_option, 2 * anchored] = np.inf
        judgments = _triplets(shown, oddness, anchored=anchored)
    if subjects:
        judgments["subject"] = subject
    if as_triplets:  # as `from_ranking` gives them, with nothing to mark a trial
        ranked = Study(pd.DataFrame(index=range(items)), judgments).trials().triplets()
        judgments = pd.DataFrame(ranked.positions, columns=TRIPLE)
    table = pd.DataFrame(values, columns=[*names, "hidden"]).rename_axis("id")
    real = judgments.dissimilarity.unique().tolist() if rated else []  # an outlier is no code
    return Study(table, judgments, names, name="simulated study", real=real)


def _triplets(shown: np.ndarray, oddness: np.ndarray, *, anchored: bool) -> pd.DataFrame:
    if anchored:  # the anchor comes first, and cannot be the odd one
        swapped = (oddness[:, 1] > oddness[:, 2])[:, None]
        return pd.DataFrame(np.where(swapped, shown[:, [0, 2, 1]], shown), columns=TRIPLE)
    votes = np.eye(3, dtype=int)[oddness.argmax(axis=1)]
    return pd.DataFrame(np.hstack([shown, votes]), columns=ITEMS + VOTES)


def _rankings(
    shown: np.ndarray, distances: np.ndarray, chosen: int, rng: np.random.Generator
) -> pd.DataFrame:
    order = (distances - rng.gumbel(size=distances.shape)).argsort(axis=1)[:, :chosen]
    options = [f"option{k + 1}" for k in range(distances.shape[1])]
    table = np.hstack([shown, np.take_along_axis(shown, order + 1, axis=1)])
    return pd.DataFrame(
        table, columns=["anchor", *options, *(f"choice{k + 1}" for k in range(chosen))]
    )


def _ratings(
    shown: np.ndarray, distances: np.ndarray, subject: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """The noise has heavy tails and the scale is coarse, which the fitted model does not know."""
    stretch, shift = rng.uniform([0.5, 0], [3, 20], (subject.max() + 1, 2))[subject].T
    felt = distances + rng.standard_t(5, len(distances))
    return pd.DataFrame(shown, columns=ITEMS[:2]).assign(
        dissimilarity=np.round(shift + stretch * felt)
    )


def personal_weights(
    weights: Sequence[float], count: int, rng: np.random.Generator, spread: float = DISAGREEMENT
) -> np.ndarray:
    scattered = np.array(weights) * rng.lognormal(0, spread, (count, len(weights)))
    return scattered * sum(weights) / np.maximum(scattered.sum(axis=1, keepdims=True), 1e-300)
