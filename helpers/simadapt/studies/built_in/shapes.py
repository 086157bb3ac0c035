"""Generated shapes that a reader can judge on the page, and simulated people who judged them.

They are the items of notebook 21's panel, and stand in for THINGS in notebook 20.
"""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from simadapt.studies.constraints import ITEMS, VOTES, remaining_distances
from simadapt.studies.facets import Facet, facet_distances, normalise
from simadapt.studies.study import Study

NAME = "generated shapes"
COLOURS = ("blue", "orange", "green", "black")
FORMS = ("circle", "triangle", "square", "star")
FILLS = ("solid", "hollow")
SIZES_OF_EACH, SMALLEST = 4, 0.3  # a size is a share of the largest radius that can be drawn
FACETS = (
    Facet("colour", "colour", "match"),
    Facet("size", "size", "absolute"),
    Facet("form", "form", "match"),
    Facet("fill", "fill", "match"),
)

PLANTED = (1.0, 0.6, 1.4, 0.3)  # the typical person's log-odds per unit of each facet's distance
DISAGREEMENT = 0.6  # the standard deviation of a person's log-coefficients
PEOPLE, FEWEST_ANSWERS, MOST_ANSWERS = 60, 50, 400


def load_shapes(seed: int = 0) -> Study:
    """128 shapes, and the answers of 60 simulated people, each with weights of their own."""
    rng = np.random.default_rng(seed)
    kinds = list(product(COLOURS, FORMS, FILLS)) * SIZES_OF_EACH
    items = pd.DataFrame(kinds, columns=["colour", "form", "fill"])
    items.insert(1, "size", rng.uniform(SMALLEST, 1, len(items)).round(2))
    names = items.fill + " " + items.colour + " " + items.form
    copy = items.groupby(names)["size"].rank(method="first").astype(int).astype(str)
    items = items.set_index((names + " " + copy).rename("id")).sort_index()
    return Study(items, _simulate_answers(items, rng), FACETS, name=NAME)


def random_triplets(items: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` rows of three different positions, no two alike; fewer if there are too few items."""
    drawn = rng.integers(items, size=(4 * count + 100, 3))
    ordered = np.sort(drawn, axis=1)
    first = np.sort(np.unique(ordered, axis=0, return_index=True)[1])
    return drawn[first[np.diff(ordered[first]).all(axis=1)]][:count]


def _simulate_answers(items: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    people = PLANTED * rng.lognormal(0, DISAGREEMENT, (PEOPLE, len(FACETS)))
    subject = np.repeat(np.arange(PEOPLE), rng.integers(FEWEST_ANSWERS, MOST_ANSWERS + 1, PEOPLE))
    triplets = random_triplets(len(items), len(subject), rng)
    facets = [normalise(facet, items) for facet in FACETS]
    remaining = remaining_distances(partial(facet_distances, facets, items), triplets)
    oddness = -np.einsum("tkf,tf->tk", remaining, people[subject])
    odd = (oddness + rng.gumbel(size=oddness.shape)).argmax(axis=1)
    judgments = pd.DataFrame(items.index.to_numpy()[triplets], columns=ITEMS)
    judgments[VOTES] = np.eye(3, dtype=int)[odd]
    return judgments.assign(subject=subject)
