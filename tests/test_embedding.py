"""Coordinates from judgments, against planted ones."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial import procrustes
from scipy.spatial.distance import pdist, squareform

from simadapt import Embedding, Study
from simadapt.learners.coordinates import Springs
from simadapt.studies.answers import Triples
from simadapt.studies.built_in.materials import generate_materials, load_materials
from simadapt.studies.constraints import ITEMS, TRIPLE, VOTES


def judge(points, count, rng, *, anchored, ids=None):
    """Noisy answers by Euclidean distance, which is not quite the model's own."""
    shown = rng.random((count, len(points))).argsort(axis=1)[:, :3]
    apart = squareform(pdist(points))[shown[:, [1, 2, 0]], shown[:, [2, 0, 1]]]
    oddness = rng.gumbel(size=apart.shape) - 4 * apart
    shown = shown if ids is None else np.asarray(ids)[shown]
    if anchored:
        swap = (oddness[:, 1] > oddness[:, 2])[:, None]
        return pd.DataFrame(np.where(swap, shown[:, [0, 2, 1]], shown), columns=TRIPLE)
    judgments = pd.DataFrame(shown, columns=ITEMS)
    judgments[VOTES] = np.eye(3, dtype=int)[oddness.argmax(axis=1)]
    return judgments


@pytest.fixture(scope="module")
def partly_judged():
    """Sixty items with features, of which the last ten are in no judgment."""
    rng = np.random.default_rng(0)
    items = pd.DataFrame(rng.normal(size=(60, 3)), [f"i{k}" for k in range(60)], list("xyz"))
    train, test = (
        judge(part[["x", "y"]], 1500, rng, anchored=False, ids=part.index)
        for part in (items[:50], items[50:])
    )
    study = Study(items[:50], train)
    return study, Study(items[50:], test), Embedding().fit(study)


@pytest.mark.parametrize("rivals", [1, 2])
def test_the_compiled_gradient_is_that_of_the_plain_loss(rivals):
    rng = np.random.default_rng(0)
    positions = rng.random((40, 8)).argsort(axis=1)[:, :3]
    triples = Triples(positions, rng.random(40), np.arange(40), rng.normal(size=(40, rivals)))
    Z = rng.normal(size=(8, 3))
    loss, gradient = Springs(triples).loss_and_gradient(Z)
    numerical = approx_fprime(Z.ravel(), lambda z: triples.losses(z.reshape(8, 3)).sum())
    assert loss == pytest.approx(triples.losses(Z).sum())
    np.testing.assert_allclose(gradient.ravel(), numerical, atol=1e-5)


@pytest.mark.parametrize(("dimensions", "anchored"), [(1, False), (2, True), (3, False)])
def test_planted_coordinates_and_their_dimension_come_back(dimensions, anchored):
    rng = np.random.default_rng(dimensions)
    points = rng.normal(size=(40, dimensions))
    study = Study(None, judge(points, 5000, rng, anchored=anchored))
    found = Embedding().fit(study).coordinates.rename(index=int).sort_index()
    assert dimensions <= found.shape[1] <= dimensions + 1
    assert procrustes(points, found.iloc[:, :dimensions])[2] < 0.03


def test_unseen_items_are_placed_by_their_facets(partly_judged):
    study, unseen, embedding = partly_judged
    places = embedding.place(unseen.items)
    assert np.corrcoef(pdist(places), pdist(unseen.items[["x", "y"]]))[0, 1] > 0.9
    assert embedding.score(unseen) > 0.7
    with pytest.raises(ValueError, match="'i50' has no place"):
        Embedding(2, use_facets=False).fit(study).score(unseen)


def test_a_row_is_a_known_item_only_with_its_id_and_its_features(partly_judged):
    study, unseen, embedding = partly_judged
    pd.testing.assert_frame_equal(embedding.place(study.items), embedding.coordinates)
    namesakes = unseen.items.set_axis(study.items.index[:10])
    np.testing.assert_allclose(embedding.place(namesakes), embedding.place(unseen.items))


def test_scores_distances_and_neighbours_are_the_plain_ones(partly_judged):
    study, _, embedding = partly_judged
    apart = embedding.distances()
    np.testing.assert_allclose(apart, squareform(pdist(embedding.coordinates)))
    right = [
        np.argmin([apart.at[b, c], apart.at[a, c], apart.at[a, b]]) == np.argmax(votes)
        for a, b, c, *votes in study.judgments.to_numpy()
    ]
    assert embedding.score(study) == pytest.approx(np.mean(right))
    nearest = embedding.neighbours(["i7", "i7"], k=3)
    assert nearest.neighbour.tolist() == 2 * apart["i7"].nsmallest(4).index[1:].tolist()
    assert nearest["rank"].tolist() == [1, 2, 3] * 2
    assert embedding.neighbours(["i7"], among=["i1", "i7"], k=5).neighbour.tolist() == ["i1"]


def test_the_seed_decides_the_fit(partly_judged):
    study, _, embedding = partly_judged
    pd.testing.assert_frame_equal(Embedding().fit(study).coordinates, embedding.coordinates)


def test_an_item_that_nobody_judged_has_no_place_without_facets(partly_judged):
    study, unseen, _ = partly_judged
    wider = Study(pd.concat([study.items, unseen.items]), study.judgments)
    embedding = Embedding(2, use_facets=False).fit(wider)
    assert embedding.coordinates.dropna().index.equals(study.items.index)
    assert embedding.distances().shape == (50, 50)


def test_memory_does_not_grow_with_the_square_of_the_items():
    items = 6000  # a table of all their distances would take 288 MB
    first = np.random.default_rng(0).permutation(items)
    study = Study(None, pd.DataFrame((first[:, None] + [0, 1, 50]) % items, columns=TRIPLE))
    tracemalloc.start()
    Embedding(1).fit(study).neighbours(k=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6


@pytest.mark.parametrize("dimensions", [0, 2.5, "two", True, 10**6])
def test_bad_dimensions_are_refused(partly_judged, dimensions):
    with pytest.raises(ValueError, match="dimensions must be"):
        Embedding(dimensions).fit(partly_judged[0])


def test_the_stand_in_keeps_its_test_questions_apart(empty_cache):
    train, test = (generate_materials(part) for part in ("train", "test"))
    assert train.judgments.merge(test.judgments, on=TRIPLE).empty
    assert "simulated" in train.name and all(path.is_file() for path in train.media.picture)


@pytest.mark.real_data
def test_the_materials_test_set():
    train, test = load_materials(), load_materials("test")
    assert (train.judgments.weight.sum(), test.judgments.weight.sum()) == (92_892, 11_800)
    assert Embedding(use_facets=False).fit(train).score(test) >= 0.785
