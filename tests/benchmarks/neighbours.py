"""The CPU time of `Similarity.neighbours` among 100,000 items, beside the plain way.

    python tests/benchmarks/neighbours.py

Writes figures/tables/benchmark_neighbours.csv. The plain way lists every pair for
`Study.distances` and sorts the result. The first call reads and checks the candidates. A later one
compares them with a copy, to see whether they have been edited.
"""

import time

import numpy as np
import pandas as pd

from simadapt import Facet, Similarity, Study
from simadapt.course.experiment import store_table

ITEMS, QUERIES, PLAIN_QUERIES, K = 100_000, 200, 10, 5


def studies(rng):
    numbers = pd.DataFrame(rng.normal(size=(ITEMS, 40))).add_prefix("number ")
    labels = pd.DataFrame(rng.choice(list("abcdefgh"), (ITEMS, 10))).add_prefix("label ")
    yield "40 numbers and 10 labels", Study(numbers.join(labels), [[0, 1, 2]])
    vectors = pd.DataFrame(rng.normal(size=(ITEMS, 128))).add_prefix("look ")
    facet = Facet("look", list(vectors), "cosine")
    yield "an embedding of 128", Study(vectors, [[0, 1, 2]], [facet])


def plain_neighbours(study, weights, queries):
    pairs = np.repeat(np.arange(queries), ITEMS), np.tile(np.arange(ITEMS), queries)
    return np.argsort((study.distances(*pairs) @ weights).reshape(queries, -1))[:, :K]


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def main():
    rng, rows = np.random.default_rng(0), []
    for name, study in studies(rng):
        weights = rng.random(len(study.facets))
        neighbours = Similarity(study.facets, weights).neighbours
        expected, plain = timed(plain_neighbours, study, weights, PLAIN_QUERIES)
        first, *later = (
            timed(neighbours, study.items[k : k + 1], study.items, K)[1] for k in range(11)
        )
        found, many = timed(neighbours, study.items[:QUERIES], study.items, K)
        assert found.neighbour[: expected.size].tolist() == expected.ravel().tolist()
        rows.append(
            {
                "facets": name,
                "items": ITEMS,
                "queries": QUERIES,
                "cpu_ms_per_query": 1000 * many / QUERIES,
                "plain_cpu_ms_per_query": 1000 * plain / PLAIN_QUERIES,
                "first_query_cpu_ms": 1000 * first,
                "single_query_cpu_ms": 1000 * np.median(later),
            }
        )
        print(rows[-1], flush=True)
    store_table("benchmark_neighbours", pd.DataFrame(rows), digits=3)


if __name__ == "__main__":
    main()
