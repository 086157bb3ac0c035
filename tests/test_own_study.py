"""Studies from data frames and arrays, the preference converters, and `Similarity`."""

import json
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax

from simadapt.analysis.similarity import Similarity
from simadapt.reading.layouts import ITEMS, TRIPLE, VOTES
from simadapt.studies import StudyWarning
from simadapt.studies.converters import from_labels, from_move, from_must_link_before, from_ranking
from simadapt.studies.facets import Facet
from simadapt.studies.loading import load_study
from simadapt.studies.study import Study

PLANTED = np.array([2.0, 0.0, 1.0, 1.0])
NO_JUDGMENTS = np.empty((0, 3), dtype=int)


@pytest.fixture(scope="module")
def items():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(80, 3)) * [1, 10, 100], columns=list("abc"))
    return table.assign(kind=rng.choice(list("xyz"), 80)).set_axis([f"{k:03d}" for k in range(80)])


@pytest.fixture(scope="module")
def true_distances(items):
    """Worked out without the package."""
    facets = [cdist(items[[name]], items[[name]]) for name in "abc"]
    facets.append(items.kind.to_numpy()[:, None] != items.kind.to_numpy())
    return sum(w * facet / facet.mean() for w, facet in zip(PLANTED, facets, strict=True))


def simulate(layout, items, d, count=3000):
    rng, ids = np.random.default_rng(1), items.index.to_numpy()
    triplets = rng.random((count, len(ids))).argsort(axis=1)[:, :3]
    a, b, c = triplets.T
    if layout == "triples":
        swap = rng.logistic(size=count) > d[a, c] - d[a, b]
        triplets[swap] = triplets[swap][:, [0, 2, 1]]
        return pd.DataFrame(ids[triplets], columns=TRIPLE)
    chances = softmax(-np.column_stack([d[b, c], d[a, c], d[a, b]]), axis=1)
    table = pd.DataFrame(ids[triplets], columns=ITEMS)
    if layout == "odd":
        return table.assign(odd=ids[triplets[rng.multinomial(1, chances) > 0]])
    table[VOTES] = rng.multinomial(5, chances)
    if layout == "MagnaTagATune":
        table.columns = [f"clip{k}_{what}" for what in ("id", "numvotes") for k in (1, 2, 3)]
    return table


@pytest.mark.parametrize("layout", ["odd", "votes", "triples", "MagnaTagATune"])
def test_planted_weights_are_recovered_from_files_and_frames(
    layout, items, true_distances, tmp_path
):
    judgments = simulate(layout, items, true_distances)
    items.to_csv(tmp_path / "items.csv", index_label="id")
    judgments.to_csv(tmp_path / "judgments.csv", index=False)
    from_files = Similarity.fit(load_study(tmp_path)).weights
    np.testing.assert_allclose(from_files, PLANTED, atol=0.2)
    np.testing.assert_allclose(Similarity.fit(Study(items, judgments)).weights, from_files)


def test_an_integer_array_holds_positions(items, true_distances):
    judgments = simulate("triples", items, true_distances, 50)
    pd.testing.assert_frame_equal(
        Study(items, judgments.to_numpy().astype(int)).judgments, Study(items, judgments).judgments
    )
    assert Study(np.eye(3), [[0, 1, 2]]).facet_names == ["feature 1", "feature 2", "feature 3"]


@pytest.mark.parametrize("ids", [["p", "q", "r"], [3, 1, 2]])
@pytest.mark.parametrize("column", ["name", " ID"])
def test_ids_may_be_in_a_column(ids, column):
    table = pd.DataFrame({column: ids, "x": [1.0, 2.0, 4.0]})
    before = table.copy()
    study = Study(table, pd.DataFrame([ids], columns=TRIPLE))
    assert study.items.index.tolist() == ids and study.facet_names == ["x"]
    pd.testing.assert_frame_equal(table, before)


def test_column_types_of_frames():
    table = pd.DataFrame(
        {
            "nullable": pd.array([1, None, 3], dtype="Int64"),
            "flag": [True, False, True],
            "class": pd.Categorical([1, 2, 1]),
            "text": pd.array(["a", None, "a"], dtype="string"),
            "words": pd.array(["1.5", None, "2"], dtype="string"),
            "tags": [["a"], {"a", "b"}, None],
            "day": pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-01"]),
        }
    )
    study = Study(table, [[0, 1, 2]])
    assert {facet.name: facet.distance for facet in study.facets} == {
        "nullable": "absolute", "flag": "match", "class": "match", "words": "absolute",
        "tags": "jaccard", "day": "date",
    }  # fmt: skip
    assert np.isfinite(study.differences(study.judgments)).all()


@pytest.mark.parametrize(
    ("judgments", "message"),
    [
        ([[0, 1, 80]], "row 0: farther is 80"),
        ([[0, 1, 2], [-1, 1, 2]], "row 1: anchor is -1"),
        ([[0, 1, 1]], "twice"),
        ([[0.5, 1, 2]], "integer array"),
        ([0, 1, 2], "integer array"),
        (
            pd.DataFrame([["000", "001", "zzz"]], ["r"], TRIPLE),
            "judgments, row 'r': farther is 'zzz'",
        ),
        (pd.DataFrame([["000", "001", "002", -2]], columns=[*TRIPLE, "weight"]), "weight is -2"),
        (pd.DataFrame({"a": [1]}), "exactly one layout"),
    ],
)
def test_frames_and_arrays_are_checked_like_files(items, judgments, message):
    with pytest.raises(ValueError, match=message):
        Study(items, judgments)


def test_items_are_checked_like_files(items):
    with pytest.raises(ValueError, match="items, row '001': a is 'tall'"):
        Study(items.assign(a=[1.0, "tall", *range(78)]), NO_JUDGMENTS)
    with pytest.raises(ValueError, match="duplicate id '000'"):
        Study(items.iloc[[0, 1, 0]], NO_JUDGMENTS)
    with pytest.raises(ValueError, match="a is inf"):
        Study(items.assign(a=[np.inf, *range(79)]), NO_JUDGMENTS)


def triples(table):
    return sorted(map(tuple, table[TRIPLE].to_numpy().tolist()))


def test_ranking_move_and_must_link_before():
    assert triples(from_ranking("s", list("abc"))) == [tuple(t) for t in ("sab", "sac", "sbc")]
    assert triples(from_move("s", list("sxy"), ["a"])) == [tuple("sax"), tuple("say")]
    assert triples(from_must_link_before(np.array([[1, 2, 3]]))) == [(1, 2, 3), (2, 1, 3)]


@pytest.mark.parametrize(
    "labels",
    [
        {"a": "x", "b": "x", "c": "yy", "d": "x", "e": "yy", "f": None},
        {1: ["x", "y"], 2: ["y"], 3: ["z"], 4: ["x", "z"], 5: ["w"], 6: []},
    ],
)
def test_labels_give_exactly_the_triples_of_the_definition(labels):
    sets = {k: {v} if isinstance(v, str) else set(v) for k, v in labels.items() if v}
    expected = [
        (s, a, b)
        for s, a, b in permutations(sets, 3)
        if sets[s] & sets[a] and not sets[s] & sets[b]
    ]
    assert triples(from_labels(labels)) == sorted(expected)
    sample = from_labels(labels, per_item=1)
    assert set(triples(sample)) < set(expected) and sample.anchor.is_unique


def test_labels_teach_the_facet_that_defines_them(items):
    assert Similarity.fit(Study(items, from_labels(items.kind))).weights["kind"] > 3.5


@pytest.mark.parametrize(
    ("convert", "message"),
    [
        (lambda: from_ranking("s", ["a", "s"]), "'s' appears twice"),
        (lambda: from_ranking("s", "ab"), "list of ids"),
        (lambda: from_ranking(-1, range(4000)), "the limit"),
        (lambda: from_move("s", ["a"], ["a"]), "'a' appears twice"),
        (lambda: from_move("s", ["s"], ["a"]), "old_group needs"),
        (lambda: from_must_link_before([(1, 2, 3, 4)]), "three ids"),
        (lambda: from_labels({"a": 1, "b": 1}), "compare nothing"),
    ],
)
def test_converters_refuse_bad_input(convert, message):
    with pytest.raises(ValueError, match=message):
        convert()


@pytest.fixture(scope="module")
def similarity(items):
    return Similarity(Study(items, NO_JUDGMENTS).facets, PLANTED)


def test_distances_keep_the_scale_of_the_study(similarity, items, true_distances, monkeypatch):
    monkeypatch.setattr("simadapt.analysis.similarity.BLOCK_PAIRS", 100)
    np.testing.assert_allclose(similarity.distances(items[:20]), true_distances[:20, :20])
    new = items[:2].set_axis(["new", "005"])  # an id in both tables does not make two items one
    np.testing.assert_allclose(similarity.distances(new, items), true_distances[:2])


def test_neighbours(similarity, items, true_distances, monkeypatch):
    monkeypatch.setattr("simadapt.analysis.similarity.BLOCK_PAIRS", 1000)
    nearest = items.index.to_numpy()[true_distances.argsort(axis=1)]
    assert similarity.neighbours(items, k=3).neighbour.tolist() == nearest[:, 1:4].ravel().tolist()
    assert similarity.neighbours(items[:1], items, k=99).neighbour.tolist() == list(nearest[0])
    assert similarity.neighbours(items[:1]).empty


def test_new_items_from_a_file_match_those_from_a_frame(tmp_path):
    table = pd.DataFrame({"flag": [True, False, True], "code": [1, 2, 2]})
    facets = Study(table, NO_JUDGMENTS, ["flag", Facet("code", "code", "match")]).facets
    (tmp_path / "new.csv").write_text("ID;Flag;Code\nx;TRUE;2\n")
    distances = Similarity(facets, [1, 1]).distances(tmp_path / "new.csv", table)
    assert (distances.loc["x"] == 0).tolist() == [False, False, True]


def test_a_failed_save_names_its_target_and_leaves_nothing(tmp_path):
    (taken := tmp_path / "model.json").mkdir()
    with pytest.raises(OSError) as failure:
        Similarity.fit(load_study("simulated")).save(taken)
    assert failure.value.filename == str(taken)
    assert list(tmp_path.iterdir()) == [taken]


def test_save_and_load_with_a_function_and_a_matrix(items, true_distances, tmp_path):
    def gap(u, v):
        return abs(u - v) ** 0.5

    matrix = pd.DataFrame(true_distances, items.index, items.index, copy=True)
    matrix.iloc[0, 1] = matrix.iloc[1, 0] = np.nan
    facets = ["kind", Facet("root", "a", gap), Facet("given", "id", matrix)]
    saved = Similarity(Study(items, NO_JUDGMENTS, facets).facets, [0.5, 1, 1.5])
    saved.save(path := tmp_path / "model.json")
    loaded = Similarity.load(path, functions={"root": gap})
    pd.testing.assert_frame_equal(loaded.distances(items[:9]), saved.distances(items[:9]))
    with pytest.raises(ValueError, match="'root' used a function"):
        Similarity.load(path)
    with pytest.raises(ValueError, match="no row for the id 'new'"):
        loaded.distances(items[:1].set_axis(["new"]), items)


def test_load_refuses_other_files(similarity, tmp_path):
    similarity.save(path := tmp_path / "model.json")
    good = json.loads(path.read_text("utf-8"))
    for content, message in [
        (json.dumps(good | {"version": 3}), "version 3"),
        (json.dumps(good | {"facets": [{"name": "a"}]}), "lacks 'distance'"),
        ("[]", "cannot be loaded"),
        (json.dumps(good)[:40], "cannot be loaded"),
    ]:
        path.write_text(content)
        with pytest.raises(ValueError, match=message):
            Similarity.load(path)


def test_similarity_refuses_bad_input(similarity, items):
    with pytest.raises(ValueError, match="each of 4 facets"):
        Similarity(similarity.facets, [1, 2])
    with pytest.raises(ValueError, match="needs the column 'b'"):
        similarity.distances(items.drop(columns="b"))
    with pytest.raises(ValueError, match="k must be"):
        similarity.neighbours(items, k=0)


def test_a_file_with_no_dialect_loads(similarity, items, tmp_path):
    similarity.save(path := tmp_path / "model.json")
    document = json.loads(path.read_text("utf-8"))
    del document["dialect"]
    path.write_text(json.dumps(document))
    assert Similarity.load(path).distances(items).equals(similarity.distances(items))


def test_rankings_may_have_ties_but_need_an_order():
    expected = [tuple(t) for t in ("sab", "sac", "sad", "sbd", "scd")]
    assert triples(from_ranking("s", ["a", {"b", "c"}, "d"])) == expected
    for unordered in (
        lambda: from_ranking("s", {"a", "b"}),
        lambda: from_must_link_before([{1, 2, 3}]),
    ):
        with pytest.raises(ValueError, match="a set has no order"):
            unordered()


def test_score_counts_every_vote_on_the_scale_of_the_fit(similarity, items, true_distances):
    few = items[:12]
    judgments = simulate("votes", few, true_distances, 200)
    a, b, c = judgments[ITEMS].to_numpy().astype(int).T
    odd = np.argmin([true_distances[b, c], true_distances[a, c], true_distances[a, b]], axis=0)
    votes = judgments[VOTES].to_numpy()
    expected = votes[np.arange(200), odd].sum() / votes.sum()
    assert similarity.score(Study(few, judgments, ["a"])) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("columns", "distance"),
    [
        *(("a", name) for name in ("absolute", "match", "tempo")),
        *((["a", "b"], name) for name in ("absolute", "match", "euclidean", "cosine")),
        ("tags", "jaccard"),
        ("a", lambda u, v: np.inf if u + v == 3 else abs(u - v)),
    ],
)
def test_tables_of_distances_agree_with_pairs(columns, distance):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(4, size=(30, 2)), columns=["a", "b"], dtype=float)
    table["tags"] = [set(rng.choice(list("wxyz"), k % 3)) for k in range(30)]
    table.loc[[2, 20]] = None
    study = Study(table, NO_JUDGMENTS, [Facet("f", columns, distance)])
    expected = 2 * study.distances(*np.indices((30, 30)).reshape(2, -1)).reshape(30, 30)
    similarity = Similarity(study.facets, [2])
    np.testing.assert_allclose(similarity.distances(table), expected, atol=1e-12)
    part = similarity.distances(table[:5], table[5:])
    np.testing.assert_allclose(part, expected[:5, 5:], atol=1e-12)


def test_ties_keep_their_order_and_an_unknown_item_gets_no_neighbours():
    table = pd.DataFrame({"x": [1, None, 1, 5, 1, 1]})
    similarity = Similarity(Study(table, NO_JUDGMENTS).facets, [1])
    with pytest.warns(StudyWarning, match="No neighbours are given for 1:"):
        found = similarity.neighbours(table[:3], table, k=3)
    assert found.id.tolist() == [0, 0, 0, 2, 2, 2] and found.neighbour.tolist() == [0, 2, 4] * 2


@pytest.mark.parametrize("terminal", [True, False])
def test_long_work_shows_progress_on_a_terminal(similarity, items, terminal, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: terminal)
    similarity.neighbours(items)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr("simadapt.analysis.similarity.PATIENCE", 0)
    similarity.neighbours(items)
    assert ("/80" in capsys.readouterr().err) == terminal


EDITS = {
    "a number": lambda table: table.loc.__setitem__((5, "x"), 0.1),
    "the array under the frame": None,
    "a label": lambda table: table.loc.__setitem__((5, "kind"), "fern"),
    "a label's array": lambda table: table["kind"].array.__setitem__(5, "fern"),
    "a category": lambda table: table.loc.__setitem__((5, "grade"), 1),
    "a list in a cell": lambda table: table.at[5, "tags"].append("red"),
    "the ids": lambda table: setattr(table, "index", table.index + 10),
    "the headers": lambda table: setattr(table, "columns", ["y", "x", "kind", "grade"]),
    "a row": lambda table: table.loc.__setitem__(8, table.loc[0]),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_query_after_an_edit_is_answered_from_the_edited_table(edit):
    array = np.arange(16.0).reshape(8, 2) ** 2
    table = pd.DataFrame(array, columns=["x", "y"], copy=False)
    table["kind"], table["grade"] = "palm", pd.Categorical([1, 2] * 4)
    query = pd.DataFrame({"x": [0.0], "y": 3.0, "kind": "fern", "grade": 1, "tags": [["red"]]})
    facets = [Facet("x", "x"), Facet("y", "y"), *(Facet(n, n, "match") for n in ("kind", "grade"))]
    if edit == "a list in a cell":
        table["tags"] = [["tall"] for _ in range(8)]
        facets.append(Facet("tags", "tags", "jaccard"))
    weights = np.arange(1, len(facets) + 1)
    similarity = Similarity(facets, weights)
    before = similarity.neighbours(query, table, k=8)
    if edit == "the array under the frame":
        array[5, 0] = 0.1
    else:
        EDITS[edit](table)
    after = similarity.neighbours(query, table, k=8)
    assert after.equals(Similarity(facets, weights).neighbours(query, table, k=8))
    assert not after.equals(before)


def test_a_second_query_reads_only_itself_and_sees_new_weights(similarity, items, monkeypatch):
    own, sizes, read = Similarity(similarity.facets, similarity.weights), [], Similarity.read
    monkeypatch.setattr(Similarity, "read", lambda s, t: sizes.append(len(t)) or read(s, t))
    own.neighbours(items[:1], items)
    own.weights[:] = [0, 4, 0, 0]
    found = own.neighbours(items[1:2], items, k=3)
    assert sizes == [len(items), 1, 1]
    assert list(found.neighbour) == list((items.b - items.b.iloc[1]).abs().nsmallest(3).index)
