"""Coordinates from judgments, against planted ones."""

import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.optimize import approx_fprime
from scipy.spatial import procrustes
from scipy.spatial.distance import pdist, squareform

from simadapt import Embedding, Facet, Study, load_study
from simadapt.learners.coordinates import EmbeddingLoss, fit_coordinates
from simadapt.reading.layouts import ITEMS, TRIPLE, VOTES
from simadapt.studies.built_in.materials import generate_materials, load_materials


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
    triples = Study(None, judge(rng.random((8, 2)), 40, rng, anchored=rivals == 1)).trials()
    triples = triples.changed(votes=rng.random(40), head_start=rng.normal(size=(40, rivals)))
    Z = rng.normal(size=(8, 3))
    loss, gradient = EmbeddingLoss(triples).loss_and_gradient(Z)
    numerical = approx_fprime(Z.ravel(), lambda z: triples.losses(z.reshape(8, 3)).sum())
    assert loss == pytest.approx(triples.losses(Z).sum())
    np.testing.assert_allclose(gradient.ravel(), numerical, atol=1e-5)


@pytest.mark.parametrize(("dimensions", "anchored"), [(1, False), (2, True), (3, False)])
def test_planted_coordinates_and_their_dimension_come_back(dimensions, anchored):
    rng = np.random.default_rng(dimensions)
    points = rng.normal(size=(40, dimensions))
    study = Study(None, judge(points, 5000, rng, anchored=anchored))
    fits = [Embedding(random_state=seed).fit(study).coordinates for seed in range(3)]
    # The choice rests on a random fifth of the votes. It often errs upwards, but not downwards.
    found = min(fits, key=lambda coordinates: coordinates.shape[1])
    assert found.shape[1] == dimensions
    assert procrustes(points, found.rename(index=int).sort_index())[2] < 0.03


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


def test_items_in_no_trial_lie_exactly_where_their_features_put_them():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(30, 2))
    trials = Study(features, judge(features[:20], 300, rng, anchored=True)).trials()
    found = fit_coordinates(trials, 30, rng, 2, features - features.mean(axis=0))
    assert procrustes(features[20:], found.coordinates[20:])[2] < 0.05
    linear = np.linalg.lstsq(np.c_[features[20:], np.ones(10)], found.coordinates[20:])[1]
    assert linear.max() < 1e-20


def longer(first, second):
    return abs(len(first) - len(second))


def every_kind_of_column(count, rng):
    gappy = np.where(np.arange(count) % 7 == 3, np.nan, rng.normal(size=count))
    return pd.DataFrame(
        {
            "size": gappy,
            "kind": rng.choice(["007", "7", "Ærø", None], count),
            "code": rng.integers(3, size=count),
            "ripe": rng.random(count) < 0.5,
            "made": pd.Timestamp("2020-01-02") + pd.to_timedelta(400 * gappy[::-1], "D").round("h"),
            "tags": [list(rng.choice(list("abcd"), k % 3)) for k in range(count)],
            "vector": list(rng.normal(size=(count, 4))),
            "word": ["x" * k for k in rng.integers(1, 9, count)],
        }
    ).rename_axis("id")


@pytest.mark.parametrize(
    "facet",
    [
        Facet("f", "size"),
        Facet("f", "kind", "match"),
        Facet("f", "code", "match"),
        Facet("f", "ripe", "tick"),
        Facet("f", "made", "date"),
        Facet("f", "tags", "jaccard"),
        Facet("f", "vector", "cosine"),
        Facet("f", "word", longer),
        Facet("f", "id", squareform(pdist(np.random.default_rng(0).random((24, 2))))),
    ],
    ids=lambda facet: facet.columns[0],
)
def test_a_saved_embedding_places_items_as_it_did(facet, tmp_path):
    rng = np.random.default_rng(0)
    items = every_kind_of_column(24, rng)
    whole = Study(items, [[0, 1, 2]], [facet])
    shown = rng.random((300, 20)).argsort(axis=1)[:, :3]
    margins = whole.differences(pd.DataFrame(shown, columns=TRIPLE))
    known = Study(items, np.where(margins < 0, shown[:, [0, 2, 1]], shown), [facet])
    embedding = Embedding(2, random_state=3).fit(known.without(range(20, 24)))
    embedding.save(tmp_path / "model.json")
    Embedding.load(tmp_path / "model.json", {"f": longer}).save(tmp_path / "again.json")
    loaded = Embedding.load(tmp_path / "again.json", {"f": longer})
    assert loaded.get_params() == embedding.get_params() and loaded.penalty == embedding.penalty
    pd.testing.assert_frame_equal(loaded.coordinates, embedding.coordinates, check_exact=True)
    pd.testing.assert_frame_equal(loaded.place(items), embedding.place(items), atol=1e-9)
    np.testing.assert_array_equal(loaded.place(items)[:20], embedding.coordinates)
    assert loaded.place(items)[20:].std().max() > 0.01


def test_a_saved_embedding_with_no_facets_keeps_its_unplaced_items(partly_judged, tmp_path):
    study, unseen, _ = partly_judged
    wider = Study(pd.concat([study.items, unseen.items]), study.judgments)
    (embedding := Embedding(2, use_facets=False).fit(wider)).save(tmp_path / "new" / "model.json")
    loaded = Embedding.load(tmp_path / "new" / "model.json")
    pd.testing.assert_frame_equal(loaded.coordinates, embedding.coordinates)
    assert loaded.score(study) == embedding.score(study)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "version 2"),
        ({"format": "simadapt.Similarity"}, "its format"),
        ({"ids": ["one"]}, "Shape"),
        ({"placing": {"centre": []}}, "lacks 'similarity'"),
    ],
)
def test_a_file_that_is_no_embedding_is_refused(partly_judged, tmp_path, change, cause):
    partly_judged[2].save(path := tmp_path / "model.json")
    path.write_text(json.dumps(json.loads(path.read_bytes()) | change))
    with pytest.raises(ValueError, match=f"model.json cannot be loaded as an Embedding.*{cause}"):
        Embedding.load(path)


def test_new_pictures_are_placed_beside_their_like(tmp_path, empty_cache):
    rng, greys = np.random.default_rng(0), np.linspace(20, 230, 15)
    for folder in ("study", "new"):
        (tmp_path / folder).mkdir()
    files = {f"study/{k}.png": grey for k, grey in enumerate(greys)}
    for name, grey in (files | {"new/dark.png": 25, "new/3.png": 225}).items():
        Image.fromarray(np.uint8(grey + rng.normal(0, 3, (32, 32)))).save(tmp_path / name)
    judgments = judge(greys[:, None] / 50, 400, rng, anchored=True)
    judgments.to_csv(tmp_path / "study/judgments.csv", index=False)
    study = load_study(tmp_path / "study", features="named")
    Embedding(1).fit(study).save(tmp_path / "model.json")
    loaded = Embedding.load(tmp_path / "model.json")

    nearest = loaded.neighbours(tmp_path / "new", k=1).set_index("id").neighbour.astype(int)
    assert nearest["dark"] <= 2 and nearest["3"] >= 12  # a new file may have a known item's name
    dark = str(tmp_path / "new/dark.png")
    for given in (dark, [dark], [tmp_path / "new/dark.png"], np.array([dark])):
        np.testing.assert_allclose(
            loaded.place(given), loaded.place(tmp_path / "new").loc[["dark"]]
        )
    own, three = tmp_path / "study/3.png", loaded.coordinates.rename(index=str).loc[["3"]]
    np.testing.assert_array_equal(loaded.place(own), three)
    assert "3" not in loaded.neighbours(own).neighbour.astype(str).tolist()
    with pytest.raises(ValueError, match="'gone.png' has no place"):
        loaded.place("gone.png")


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
