import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from simadapt import Facet
from simadapt.studies.facets import normalise


def matrix(facet, items, by="mean"):
    n = len(items)
    left, right = np.divmod(np.arange(n * n), n)
    return normalise(facet, items, by).between(items, left, right).reshape(n, n)


@pytest.mark.parametrize(
    ("ours", "scipys"), [("absolute", "cityblock"), ("euclidean",) * 2, ("cosine",) * 2]
)
def test_vector_distances_match_scipy_under_each_normalisation(ours, scipys):
    items = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=list("xyz"))
    expected = cdist(items, items, scipys)
    for by, scale in {"mean": np.mean, "max": np.max, "deviation": np.std}.items():
        actual = matrix(Facet("f", list("xyz"), ours), items, by)
        assert actual == pytest.approx(expected / scale(expected), abs=1e-9)


@pytest.mark.parametrize(
    ("distance", "a", "b", "expected"),
    [
        ("tempo", 60, 120, 0),
        ("tempo", 130, 60, 10),
        ("tempo", 100, 110, 10),
        ("time_signature", 3, 6, 0.5),
        ("time_signature", 6, 3, 0.5),
        ("time_signature", 3, 4, 1),
        ("time_signature", 6, 6, 0),
        ("match", "a", "b", 1),
        ("jaccard", {"a", "b"}, {"b", "c"}, 2 / 3),
        ("jaccard", set(), set(), 0),
    ],
)
def test_single_distances(distance, a, b, expected):
    items = pd.DataFrame({"v": [a, b]})
    assert Facet("f", "v", distance).between(items, [0], [1]) == pytest.approx([expected])


def test_repeated_values_count_in_the_mean():
    items = pd.DataFrame({"tag": [True] + [False] * 1018})
    assert matrix(Facet("f", "tag", "match"), items)[0, 1] == pytest.approx(1019**2 / (2 * 1018))


def test_a_sampled_mean_is_close():
    items = pd.DataFrame({"v": np.random.default_rng(0).random(50_000)})
    assert normalise(Facet("f", "v"), items).mean == pytest.approx(1 / 3, rel=0.01)


def test_unknown_infinite_and_constant():
    unknown = matrix(Facet("f", "v"), pd.DataFrame({"v": [1, 3, np.nan]}))
    assert unknown.tolist() == [[0, 2, 1], [2, 0, 1], [1, 1, 0]]
    walled = Facet("f", "v", lambda a, b: np.inf if abs(a - b) > 5 else abs(a - b))
    # The finite distances are 0, 0, 0, 2 and 2, so their mean is 0.8.
    assert matrix(walled, pd.DataFrame({"v": [1, 3, 50]}))[0] == pytest.approx([0, 2.5, 5])
    for column in ([7, 7, np.nan], [np.nan] * 3):
        assert not matrix(Facet("f", "v"), pd.DataFrame({"v": column})).any()


def test_bad_facets_are_named():
    items = pd.DataFrame({"v": ["a", "b"], "n": [1, 2]})
    with pytest.raises(ValueError, match="Valid choices: match"):
        Facet("f", "v", "manhattan")
    for facet, message in [
        (Facet("f", "v"), "needs numbers"),
        (Facet("f", "w"), "'w'"),
        (Facet("f", "n", lambda a, b: a - b), "negative"),
    ]:
        with pytest.raises(ValueError, match=message):
            normalise(facet, items)
