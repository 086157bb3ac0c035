"""How fast a collection answers, with its features cached.

    python tests/benchmarks/collection.py

Writes figures/tables/benchmark_collection.csv. The items are simulated, with the facets and the
widths of the named descriptors of music, in four groups that the facets partly reveal. An action's
time includes saving it, learning from all actions so far, and finding the item's new neighbours.
"""

import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from simadapt import Collection, Facet, Study
from simadapt.course.experiment import store_table

WIDTHS = [1] * 10 + [6, 12, 12, 12, 12, 40]
ACTIONS = 120  # tags, moves and rankings in turn


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def measure(size, state):
    rng = np.random.default_rng(0)
    groups = rng.integers(4, size=size)
    values = 0.4 * rng.normal(size=(4, sum(WIDTHS)))[groups] + rng.normal(size=(size, sum(WIDTHS)))
    items = pd.DataFrame(values).add_prefix("x")
    columns = np.split(items.columns.to_numpy(), np.cumsum(WIDTHS)[:-1])
    study = Study(items, None, [Facet(c[0], list(c), "euclidean") for c in columns])
    collection, opening = timed(lambda: Collection(study, state=state))

    def act(item, near):
        if item % 3 == 0:
            collection.tag(item, groups[item])
        elif item % 3 == 1:
            own = np.setdiff1d(np.flatnonzero(groups == groups[item])[200:230], near)
            collection.move(item, near, rng.permutation(own)[:3])
        else:
            collection.rank(item, near[::-1])
        return collection.like(item)

    likes, actions = [], []
    for item in range(ACTIONS):
        near, seconds = timed(collection.like, item)
        likes.append(seconds)
        actions.append(timed(act, item, near.neighbour.tolist())[1])
    assert collection._taste.strength > 0, "the classifier's time must be included"
    first_map = timed(collection.map)[1]
    collection.undo()
    return {
        "items": size,
        "open_s": opening,
        "action_median_s": np.median(actions),
        "action_longest_s": max(actions),
        "like_median_ms": 1000 * np.median(likes),
        "first_map_s": first_map,
        "next_map_s": timed(collection.map)[1],
        "peak_gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,
    }


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        table = pd.DataFrame(measure(n, Path(folder, f"{n}.json")) for n in (1000, 20_000))
    print(table.to_string(index=False))
    store_table("benchmark_collection", table, digits=3)
