"""THINGS as a study: everyday objects, and who chose which odd one out (notebook 20).

An id is the object's name, with underscores for spaces and a digit to tell homonyms apart.
"""

from typing import Literal

import numpy as np
import pandas as pd

from simadapt.datasets.download import fetch
from simadapt.reading.layouts import ITEMS
from simadapt.studies.facets import Facet
from simadapt.studies.study import Study

NAME = "THINGS"
RATING_NAMES = {"manmade": "man-made", "lives": "alive", "grasp": "graspable", "hold": "holdable",
                "be.moved": "movable"}  # fmt: skip


def load_things() -> Study:
    """1,854 objects, 68 facets and 127,304 answers, each with the odd one out as its item3.

    A facet's name starts with its kind: "embedding", "rating" or "category".
    """
    embeddings = {
        "embedding: word2vec": embedding("word2vec").add_prefix("word2vec "),
        "embedding: CLIP": embedding("clip_vit_b32").add_prefix("CLIP "),
    }
    ratings = read_ratings().rename(columns=RATING_NAMES).add_prefix("rating: ")
    members = categories()
    lists = pd.Series([list(members.columns[row]) for row in members.to_numpy()], members.index)
    members = members.add_prefix("category: ")
    tables = [descriptions(), lists.rename("categories"), ratings, members]
    items = pd.concat([*tables, *embeddings.values()], axis=1).rename_axis("id")
    facets = [
        *(Facet(name, list(vectors), "cosine") for name, vectors in embeddings.items()),
        *(Facet(name, name, "absolute") for name in ratings),
        Facet("category: overlap", "categories", "jaccard"),
        *(Facet(name, name, "match") for name in members),
    ]
    rows = np.loadtxt(fetch("things/triplets_with_subject.txt"), dtype=int)
    judgments = pd.DataFrame(object_ids().to_numpy()[rows[:, :3]], columns=ITEMS)
    judgments = judgments.assign(votes1=0, votes2=0, votes3=1, subject=rows[:, 3])
    return Study(items, judgments, facets, name=NAME)


def object_ids() -> pd.Index:
    """The 1,854 objects, in the order that the other files count them."""
    return pd.Index(fetch("things/unique_id.txt").read_text(encoding="utf-8").split(), name="id")


def embedding(name: Literal["word2vec", "clip_vit_b32"]) -> pd.DataFrame:
    """A vector for each object. Homonyms share one in word2vec."""
    return pd.DataFrame(np.load(fetch(f"things/{name}.npy")), index=object_ids(), dtype=float)


def read_ratings() -> pd.DataFrame:
    """People's mean ratings of eleven properties, from 1 to 7, and of real-world size."""
    properties = pd.read_csv(fetch("things/property_ratings.csv"), index_col="uniqueID")
    means = properties.filter(like="_mean").rename(columns=lambda c: c.removesuffix("_mean"))
    # This file is not clean UTF-8, and some of its ids have spaces for underscores.
    sizes = pd.read_csv(fetch("things/size_ratings.csv"), sep=";", encoding="latin-1")
    size = sizes.meanSize.set_axis(sizes.uniqueID.str.replace(" ", "_"))
    return means.assign(size=size).loc[object_ids()]


def categories() -> pd.DataFrame:
    """Membership of 53 overlapping categories, such as animal and kitchen tool."""
    return _category_file().iloc[:, 2:].fillna(0).astype(bool)


def descriptions() -> pd.DataFrame:
    """Each object's word and its dictionary definition."""
    return _category_file().iloc[:, :2].set_axis(["word", "definition"], axis=1)


def _category_file() -> pd.DataFrame:
    table = pd.read_csv(fetch("things/categories53.tsv"), sep="\t")
    return table.iloc[:-1].set_axis(object_ids())  # the last row holds totals
