"""A collection honours its owner, does no harm, and never loses an action."""

import json
import shutil
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from media import write_sound
from PIL import Image

from simadapt import Collection, Similarity, Study, from_labels, from_move
from simadapt.checks import StudyWarning
from simadapt.cli import main
from simadapt.studies.facets import Facet
from simadapt.widgets.map import MapPanel
from simadapt.widgets.player import LOCAL_MEDIA, play

pytestmark = pytest.mark.usefixtures("empty_cache")


def planted(size=120, seed=0):
    """Four groups, and six facets of three columns. All but the last tell them apart a little."""
    rng = np.random.default_rng(seed)
    groups = rng.integers(4, size=size)
    items = pd.DataFrame(0.5 * rng.normal(size=(4, 18))[groups] + rng.normal(size=(size, 18)))
    items[[15, 16, 17]] = rng.normal(size=(size, 3))
    items = items.add_prefix("x").rename_axis("id")
    facets = [Facet(f"f{k}", list(items)[3 * k : 3 * k + 3], "euclidean") for k in range(6)]
    return Study(items, None, facets), groups


def precision(distances, groups):
    """At 5, among the second half of the items, on which no test acts."""
    half = len(groups) // 2
    nearest = np.argsort(np.asarray(distances)[half:, half:], axis=1)[:, 1:6]
    return 100 * (groups[half:][nearest] == groups[half:, None]).mean()


def corrections(distances, groups, count):
    """Moves of misplaced items, within the first half."""
    half, moves = len(groups) // 2, []
    for item in range(half):
        near = np.argsort(np.asarray(distances)[item, :half])[1:6]
        own = np.setdiff1d(np.flatnonzero(groups[:half] == groups[item]), [item])
        if len(wrong := near[groups[near] != groups[item]]) >= 2:
            moves.append((item, wrong, np.roll(own, item)[:3]))
    return moves[:count]


def neighbours(collection, item, k=5):
    return collection.like(item, k).neighbour.tolist()


@pytest.fixture
def pictures(tmp_path):
    """Twelve plain pictures in two subfolders, from dark to light."""
    for k in range(12):
        path = tmp_path / "photos" / ("dark" if k < 6 else "light é") / f"{k}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (16, 16), (20 * k, 20 * k, 10 * k)).save(path)
    return tmp_path / "photos"


def test_with_no_actions_it_is_equal_weights():
    study, _ = planted(30)
    equal, collection = Similarity(study.facets, np.ones(6)), Collection(study)
    pd.testing.assert_frame_equal(collection.distances(), equal.distances(study.items))
    expected = equal.neighbours(study.items).query("id == 7").reset_index(drop=True)
    pd.testing.assert_frame_equal(collection.like(7), expected)
    assert len(collection.like(7, k=100)) == 29


@pytest.mark.parametrize("seed", range(4))
def test_every_action_holds_unless_it_was_said_to_be_overruled(seed):
    rng = np.random.default_rng(seed)
    items = pd.DataFrame(rng.integers(3, size=(14, 3)) * 1.0).add_prefix("x")  # many ties and twins
    collection = Collection(Study(items, None) if seed % 2 else planted(14)[0])
    tags = {}
    for _ in range(40):
        item, *others = rng.permutation(14).tolist()
        with warnings.catch_warnings(record=True, action="always") as said:
            match rng.integers(3):
                case 0:
                    collection.move(item, others[:2], others[2:4])
                case 1:
                    collection.rank(item, [others[0], others[1:3], others[3]])
                case 2:
                    tags[item] = f"{tags.get(item, '')}{rng.integers(2)}"[-2:]
                    collection.tag(item, tags[item])
        d = collection.distances().to_numpy()
        assert np.allclose(d, d.T, atol=0) and not d.diagonal().any()
        gone = {number for one in collection.actions for number in one.get("overrules", [])}
        assert bool(said) <= ("overrules" in collection.actions[-1])
        labels = collection.tags
        for action in (one for one in collection.actions if one["number"] not in gone):
            item = int(action["item"])
            if action["action"] == "tag":
                same = labels.drop(item) == action["label"]
                tiers = [same.index[same], same.index[~same]]
            else:
                tiers = action.get("ranking") or [action["to"], action["from"]]
            for near, far in pairwise(d[item, list(map(int, tier))] for tier in tiers):
                assert near.max(initial=0) < far.min(initial=np.inf), action
    assert gone


def test_an_item_is_found_where_it_was_put_and_nothing_else_changes():
    collection = Collection(planted()[0])
    before = collection.distances()
    far = before[0].nlargest(3).index.tolist()
    collection.move(0, neighbours(collection, 0), far)
    assert set(neighbours(collection, 0, 3)) == set(far)
    collection.tag(1, "mine")
    collection.tag(stranger := before[1].drop(far).idxmax(), "mine")
    assert neighbours(collection, 1, 1) == [stranger] and neighbours(collection, stranger, 1) == [1]
    collection.rank(2, order := neighbours(collection, 2)[::-1])
    assert neighbours(collection, 2) == order
    rest = collection.ids.drop([0, 1, 2])
    pd.testing.assert_frame_equal(collection.distances(rest), before.loc[rest, rest])


def test_a_contradiction_is_named_and_undo_restores_what_it_overruled():
    collection = Collection(planted(20)[0])
    collection.rank(0, [1, 2])
    collection.rank(1, [2, 0])
    before = collection.distances()
    with pytest.warns(StudyWarning, match="neighbours of '2', contradicts ranking .* of '0'"):
        collection.rank(2, [0, 1])  # 01 < 02, 12 < 01 and 02 < 12 are a cycle
    assert collection.distances().loc[2, 0] < collection.distances().loc[2, 1]
    collection.undo()
    pd.testing.assert_frame_equal(collection.distances(), before)
    collection.tag(5, "a")
    collection.tag(5, "a")  # no contradiction
    with pytest.warns(StudyWarning, match="contradicts tagging '5' as 'a'"):
        collection.tag(5, "b")
    assert collection.tags.to_dict() == {5: "b"}


def test_it_learns_inside_a_facet_where_weights_cannot():
    items = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 10))).add_prefix("x")
    groups = (items.x0 + items.x1 > 0).to_numpy()
    collection = Collection(Study(items, None, [Facet("all", list(items), "cosine")]))
    before = precision(collection.distances(), groups)
    for item in range(50):
        collection.tag(item, groups[item])
    assert precision(collection.distances(), groups) > before + 10


def test_random_tags_seldom_change_the_other_distances():
    study, groups = planted()
    before, changes = precision(Collection(study).distances(), groups), []
    for seed in range(20):
        collection = Collection(study)
        for item, label in enumerate(np.random.default_rng(seed).integers(4, size=30)):
            collection.tag(item, label)
        changes.append(precision(collection.distances(), groups) - before)
    assert np.mean(np.array(changes) == 0) >= 0.8 and np.mean(changes) > -1


@pytest.mark.filterwarnings("ignore:These judgments were taken for corrections")
def test_moves_mislead_the_logistic_learner_but_not_the_defaults():
    changes = []
    for seed in range(6):
        study, groups = planted(seed=seed)
        study = Study(study.items, None)  # a facet for each column
        collection = Collection(study)
        moves = corrections(equal := collection.distances(), groups, 30)
        if seed % 2:  # moves that mean nothing
            items = np.random.default_rng(seed).permutation(60).reshape(10, 6)
            moves = [(row[0], row[1:4], row[4:]) for row in items]
        for move in moves:
            collection.move(*move)
        rows = pd.concat([from_move(*move) for move in moves]).sample(frac=1, random_state=0)
        moved = Study(study.items, rows, study.facets)
        fits = Similarity.fit(moved, "logistic"), Similarity.fit(moved)
        tables = [*(fit.distances(study.items) for fit in fits), collection.distances()]
        changes.append([precision(d, groups) - precision(equal, groups) for d in tables])
    logistic, *defaults = np.mean(changes, axis=0)
    assert logistic < -3 and min(defaults) > -1.5


def test_corrections_of_one_row_each_are_known_by_their_result():
    study, groups = planted()
    moves = corrections(Collection(study).distances(), groups, 30)
    rows = pd.concat([from_move(item, old[:1], new[:1]) for item, old, new in moves])
    with pytest.warns(StudyWarning, match="taken for corrections"):
        assert Similarity.fit(Study(study.items, rows, study.facets)).weights.min() >= 0.2


def test_a_study_that_pits_one_facet_against_the_rest_is_no_set_of_corrections():
    study, _ = planted()
    rows = pd.DataFrame(np.random.default_rng(0).permutation(120 * 90).reshape(-1, 3) % 120)
    rows = rows[rows.nunique(axis=1) == 3].set_axis(["anchor", "closer", "farther"], axis=1)
    X = study.differences(rows)
    pitted = Study(study.items, rows[(X[:, 0] > 0) & (X.sum(axis=1) < 0)], study.facets)
    assert Similarity.fit(pitted).weights.equals(Similarity.fit(pitted, "logistic").weights)


def test_the_default_fit_still_learns_from_moves_and_is_logistic_for_labels():
    for seed in range(3):
        study, _ = planted(240, seed)
        groups = (2 * (study.items.x0 > 0) + (study.items.x1 > 0)).to_numpy()  # both are in f0
        moves = corrections(Collection(study).distances(), groups, 60)
        rows = pd.concat([from_move(*move) for move in moves])
        weights = Similarity.fit(Study(study.items, rows, study.facets)).weights
        assert weights["f0"] > 2 * weights.drop("f0").max()
    labelled = Study(study.items, from_labels(dict(enumerate(groups[:9]))), study.facets)
    assert Similarity.fit(labelled).weights.equals(Similarity.fit(labelled, "logistic").weights)


def test_actions_survive_a_restart_and_files_that_come_and_go(pictures):
    originals = {path: path.read_bytes() for path in pictures.rglob("*.png")}
    first = Collection(pictures)
    assert first.ids[:2].tolist() == ["dark/0", "dark/1"] and neighbours(first, "dark/0", 1) != []
    assert not (pictures / "simadapt-actions.json").exists()
    first.move("dark/1", ["dark/0", "dark/2"], ["light é/10"])
    assert "light é/10" in (pictures / "simadapt-actions.json").read_text("utf-8")

    shutil.move(pictures / "light é/10.png", away := pictures.parent / "away.png")
    shutil.copy(pictures / "dark/3.png", pictures / "new.png")
    second = Collection(pictures)
    assert neighbours(second, "dark/1", 1)[0].startswith("dark")
    second.tag("new", "later")
    shutil.move(away, pictures / "light é/10.png")
    third = Collection(pictures)
    assert neighbours(third, "dark/1", 1) == ["light é/10"] and len(third.tags) == 1
    third.undo()
    third.undo()
    assert neighbours(third, "dark/1", 1) != ["light é/10"]
    with pytest.raises(ValueError, match="no action to undo"):
        third.undo()
    assert all(path.read_bytes() == content for path, content in originals.items())


def test_two_open_copies_lose_nothing(tmp_path):
    copies = [Collection(planted(40)[0], state=tmp_path / "new/state.json") for _ in range(2)]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda k: [copies[k].tag(item, k) for item in range(k, 40, 2)], range(2)))
    assert [len(copy.tags) for copy in copies] == [40, 40]
    pd.testing.assert_frame_equal(*(copy.distances() for copy in copies))


def test_format_version_1_opens(tmp_path):
    actions = [
        {"number": 1, "action": "tag", "item": "0", "label": "old"},
        {"number": 2, "action": "move", "item": "1", "from": ["2"], "to": ["9"]},
        {"number": 3, "action": "rank", "item": "3", "ranking": [["8"], ["4", "5"]]},
        {"number": 4, "action": "tag", "item": "0", "label": "new", "overrules": [1]},
    ]
    document = {"format": "simadapt.Collection", "version": 1, "actions": actions}
    (state := tmp_path / "state.json").write_text(json.dumps(document), "utf-8-sig")
    collection = Collection(planted(10)[0], state=state)
    assert collection.tags.to_dict() == {0: "new"} and neighbours(collection, 1, 1) == [9]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": "simadapt.Collection", "version": 1, "act', "cannot be loaded"),
        ('{"format": "simadapt.Collection", "version": 2, "actions": []}', "version 2"),
        ('{"format": "simadapt.Collection", "version": 1, "actions": [{}]}', "lacks 'action'"),
        ('{"my": "notes"}', "lacks 'format'"),
    ],
)
def test_a_state_that_cannot_be_read_is_never_replaced(text, cause, tmp_path):
    study, state = planted(10)[0], tmp_path / "state.json"
    collection = Collection(study, state=state)
    state.write_text(text, "utf-8")
    for attempt in (lambda: Collection(study, state=state), lambda: collection.tag(0, "a")):
        with pytest.raises(ValueError, match=cause):
            attempt()
    assert state.read_text("utf-8") == text


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda c: c.like("nothing"), "neither an id"),
        (lambda c: c.like(0, k=0), "k must be"),
        (lambda c: c.move(0, [1], [99]), "no item '99'"),
        (lambda c: c.move(0, [1], [1]), "appears twice"),
        (lambda c: c.move(0, [1], []), "new_group needs"),
        (lambda c: c.rank(0, {1, 2}), "no order"),
        (lambda c: c.rank(0, [0, 1]), "appears twice"),
        (lambda c: c.tag(0, " "), "A label must be"),
        (lambda c: c.tag(0, ["a"]), "A label must be"),
        (lambda c: c.distances("12"), "list of ids"),
    ],
)
def test_bad_input_is_named_and_not_saved(call, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        call(Collection(planted(10)[0], state=tmp_path / "state.json"))
    assert not (tmp_path / "state.json").exists()


def test_music_with_covers_tags_and_a_broken_file(tmp_path, capsys):
    (album := tmp_path / "music/Ann/First").mkdir(parents=True)
    for k in range(1, 5):
        tone = 0.3 * np.sin(np.arange(8000) * 0.02 * 2**k)
        write_sound(album / f"0{k}. a.flac", tone, 16_000, tags={"artist": "Ann", "title": f"T{k}"})
        Image.new("RGB", (8, 8)).save(album / f"scan {k}.jpg")
    (album / "bad.mp3").write_bytes(b"not a sound")
    with pytest.warns(StudyWarning, match="Ann/First/bad.*bad.mp3"):
        collection = Collection(tmp_path / "music")
    assert len(collection.ids) == 4
    assert collection.like("Ann/First/01. a").iloc[0][["artist", "title"]].tolist() == ["Ann", "T2"]
    (album / "bad.mp3").unlink()
    for item in ("Ann/First/01. a", "Ann/First/01. a.flac", str(album / "01. a.flac")):
        assert main(["like", str(tmp_path / "music"), item, "-k", "1"]) == 0
        assert capsys.readouterr().out == f"{album / '02. a.flac'}\n"

    panel, sent = MapPanel(collection), []
    panel.send = lambda message, buffers=None: sent.extend(buffers or [])
    panel._handle(panel, {"do": "select", "item": 0}, [])
    assert sent[0].startswith(b"ID3") and len(json.dumps(panel.get_state()["view"])) < 1000
    panel._handle(panel, {"do": "undo"}, [])
    assert panel.view["status"] == "There is no action to undo."


def test_a_new_file_gets_the_learned_distance(pictures, tmp_path):
    collection = Collection(pictures)
    for item in collection.ids.drop("dark/4"):
        collection.tag(item, item.partition("/")[0])
    shutil.copy(pictures / "dark/4.png", tmp_path / "4.png")
    found = collection.like(tmp_path / "4.png", 12).set_index("neighbour").distance
    expected = collection.distances()["dark/4"].drop("dark/4")
    assert collection._taste.strength > 0
    assert np.allclose(found[expected.index], expected, atol=1e-3)


def test_texts_and_an_empty_folder(tmp_path):
    with pytest.raises(ValueError, match="two or more sounds, pictures or texts"):
        Collection(tmp_path)
    texts = {"a.txt": "crème brûlée", "b.md": "crème caramel", "c.txt": "bolts", "d.txt": " "}
    for (name, text), encoding in zip(
        texts.items(), ["cp1252", "utf-8", "utf-16", "utf-8"], strict=True
    ):
        (tmp_path / name).write_text(text, encoding)
    with pytest.warns(StudyWarning, match=r"d\.txt is empty"):
        assert neighbours(Collection(tmp_path), "a") == ["b", "c"]


@pytest.mark.parametrize("size", [2, 60, 320])
def test_the_map_follows_without_jumping(size):
    collection = Collection(planted(size)[0])
    before = collection.map()
    assert before.columns.tolist() == ["x", "y"] and np.isfinite(before).all(axis=None)
    if size == 2:
        return
    target = np.hypot(*(before - before.loc[0]).to_numpy().T).argmax()
    there = np.hypot(*(before - before.loc[target]).to_numpy().T).argsort()[:3]
    collection.move(0, set(neighbours(collection, 0)) - set(there), there)
    after = collection.map()
    assert np.hypot(*(after - before).drop(0).to_numpy().T).mean() < 0.25
    assert np.hypot(*(after.loc[0] - after.loc[target])) < 0.4
    collection.undo()
    pd.testing.assert_frame_equal(collection.map(), before)


@pytest.mark.real_data
def test_a_player_holds_an_address_and_no_sound(monkeypatch, tmp_path):
    from simadapt.datasets.download import SOURCES, fetch

    shown = []
    monkeypatch.setattr("simadapt.widgets.player.display", lambda page: shown.append(page.data))
    play(clip := fetch("emotify/rock/7.mp3"), "<b>")
    monkeypatch.setenv(LOCAL_MEDIA, str(tmp_path / "media"))
    play(clip)
    [copy] = (tmp_path / "media").iterdir()
    assert SOURCES["emotify/rock/7.mp3"]["url"] in shown[0] and "&lt;b&gt;" in shown[0]
    assert f'src="media/{copy.name}"' in shown[1] and copy.read_bytes() == clip.read_bytes()
    assert max(map(len, shown)) < 400
