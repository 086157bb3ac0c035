"""Write the example study: invented houseplants, and simulated answers from planted weights.

Run `python data/example/generate.py`. Nothing here was measured, and nobody was asked.
"""

from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax

from simadapt.reading.folder import Folder
from simadapt.studies.constraints import ITEMS, remaining_distances
from simadapt.studies.study import Study

FOLDER = Path(__file__).parent
PLANTS, TRIPLETS, CIRCLES = 120, 320, 8  # a circle: five plants compared in all ten ways
SHARPNESS = 5.0  # log-odds of an answer per unit of distance, with weights that sum to 1

# Six simulated subjects answer every triplet. Four go by looks, and two by the care a plant needs.
LOOKS = {"leaf size": 4, "leaf colour": 3, "height": 2, "flowering": 1}
CARE = {"care": 4, "watering": 3, "height": 2, "flowering": 1}
SUBJECTS = {"s1": LOOKS, "s2": LOOKS, "s3": LOOKS, "s4": LOOKS, "s5": CARE, "s6": CARE}

FIRST_NAMES = "Amber Button Comet Dusk Ember Feather Harbour Lantern Marble Pebble Ribbon Velvet"
LAST_NAMES = "bell creeper fan frond plume rosette spire star tuft wand"
TAGS = ["sun", "shade", "misting", "feeding", "pruning", "warmth"]


def invent_plants(rng: np.random.Generator) -> pd.DataFrame:
    names = [" ".join(pair) for pair in product(FIRST_NAMES.split(), LAST_NAMES.split())]
    length = rng.uniform(3, 30, PLANTS)
    tags = [sorted(rng.choice(TAGS, rng.integers(1, 4), replace=False)) for _ in range(PLANTS)]
    plants = {
        "id": [f"{k + 1:03d}" for k in range(PLANTS)],
        "title": rng.permutation(names),
        "height": rng.integers(10, 150, PLANTS),
        "leaf length": length.round(1),
        "leaf width": (length * rng.uniform(0.2, 0.8, PLANTS)).round(1),
        "leaf colour": rng.choice(["green", "silver", "purple", "striped"], PLANTS),
        "flowering": rng.choice(["yes", "no"], PLANTS),
        "watering": pd.Series(rng.integers(2, 22, PLANTS), dtype="Int64"),
        "care": ["|".join(chosen) for chosen in tags],
        "price": rng.uniform(4, 60, PLANTS).round(2),
        "pot": rng.choice(["clay", "glazed", "plastic", "basket"], PLANTS),
        "origin": rng.choice(["coast", "desert", "forest", "marsh", "mountain"], PLANTS),
        "shelf": rng.integers(1, 9, PLANTS),
        "on offer": rng.choice(["yes", "no"], PLANTS, p=[0.15, 0.85]),
    }
    plants["watering"][rng.choice(PLANTS, 4, replace=False)] = pd.NA
    return pd.DataFrame(plants)


def choose_triplets(ids: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    circles = rng.permutation(ids)[: 5 * CIRCLES].reshape(-1, 5)
    linked = [triplet for circle in circles for triplet in combinations(circle, 3)]
    lone = [rng.choice(ids, 3, replace=False) for _ in range(TRIPLETS - len(linked))]
    return rng.permutation(np.vstack([linked, lone]))


def main() -> None:
    rng = np.random.default_rng(0)
    plants = invent_plants(rng)
    plants.to_csv(FOLDER / "items.csv", index=False, lineterminator="\n")
    items, facets = Folder(FOLDER).items([])
    study = Study(items, None, facets)

    planted = pd.DataFrame(SUBJECTS, index=study.facet_names).fillna(0)
    planted *= len(planted) / planted.sum()
    planted.to_csv(
        FOLDER / "planted.csv", index_label="facet", float_format="%g", lineterminator="\n"
    )

    triplets = choose_triplets(plants.id.to_numpy(), rng)
    # A plant is the odd one out when the other two are the closest pair.
    remaining = remaining_distances(study.distances, triplets)
    answers = []
    for subject, weights in planted.items():
        apart = remaining @ weights.to_numpy() / len(weights)
        odd = rng.multinomial(1, softmax(-SHARPNESS * apart, axis=1)).astype(bool)
        table = pd.DataFrame(triplets, columns=ITEMS)
        answers.append(table.assign(odd=triplets[odd], subject=subject))
    pd.concat(answers).to_csv(FOLDER / "judgments.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    main()
