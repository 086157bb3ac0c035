"""Tables that could be misread: they are read rightly, or the error or doubt names the cell."""

import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest

from simadapt import Facet, Similarity, Study, load_study
from simadapt.course import course_folder
from simadapt.studies import StudyWarning
from simadapt.studies.built_in.materials import generate_materials
from simadapt.studies.built_in.shapes import load_shapes
from simadapt.studies.built_in.simulated import pebbles

pytestmark = pytest.mark.filterwarnings("error::simadapt.studies.StudyWarning")

COUNT = 24
RNG = np.random.default_rng(0)
HEIGHT = RNG.permutation(np.linspace(20, 135, COUNT))
ITEMS = pd.DataFrame({"id": range(1, COUNT + 1), "height": HEIGHT, "kind": list("abc") * 8})
JUDGMENTS = pd.DataFrame(
    (np.arange(COUNT)[:, None] + [0, 1, 5]) % COUNT + 1, columns=["anchor", "closer", "farther"]
)


@pytest.fixture
def load(tmp_path):
    def write_and_load(items=ITEMS, toml=None, **options):
        items.to_csv(tmp_path / "items.csv", index=False, **options)
        JUDGMENTS.to_csv(tmp_path / "judgments.csv", index=False)
        if toml:
            (tmp_path / "facets.toml").write_text(toml, encoding="utf-8")
        return load_study(tmp_path)

    return write_and_load


def with_heights(*values):
    """The items, with these heights from the file's row 4 on."""
    return ITEMS.assign(height=[*HEIGHT[:2], *values, *HEIGHT[2 + len(values) :]])


def with_rows(rows, at):
    extra = pd.DataFrame(rows, columns=ITEMS.columns)
    return pd.concat([ITEMS[:at], extra, ITEMS[at:]])


def gaps(study, name):
    """The facet's distances from the first item to each."""
    ids = study.items.index
    return study.distances(ids[[0] * len(ids)], ids)[:, study.facet_names.index(name)]


def assert_measures(study, name, values):
    apart = np.abs(np.subtract.outer(values, values))
    np.testing.assert_allclose(gaps(study, name), apart[0] / apart.mean())


SUMS = [["Summe", HEIGHT.sum(), ""], ["Mittel", HEIGHT.mean(), ""]]


@pytest.mark.parametrize(
    ("items", "doubt"),
    [
        (with_heights(12000, 13500), "row 4: height is '12000.0', which is far.*such cells: 2"),
        (with_heights(-4000, 5000), "row 4: height is '-4000.0', which is far.*such cells: 2"),
        (ITEMS.assign(step=range(COUNT)), "'step' only numbers the rows"),
        (ITEMS.assign(mass=[1, 2, *[None] * 22]), "row 4: mass is '', as in 22 of 24"),
    ],
)
def test_each_doubt_is_named_once(load, items, doubt):
    with pytest.warns(StudyWarning, match=doubt) as caught:
        study = load(items)
    assert study.doubts == [str(caught[0].message)] and caught[0].filename == __file__
    assert study.doubts[0].startswith("items.csv")
    assert Study(study.items, study.judgments, study.facets).doubts == []


def test_a_frames_row_numbers_are_not_taken_for_ids_if_a_column_fits_too():
    items = ITEMS.assign(code=np.roll(range(COUNT), 1)).drop(columns="id")
    with pytest.raises(ValueError, match="row number is the id. But the column 'code' fits"):
        Study(items, JUDGMENTS - 1)
    assert "code" in Study(items.rename_axis("id"), JUDGMENTS - 1).facet_names


def test_a_feature_that_holds_the_judged_numbers_by_chance_is_only_doubted():
    with pytest.warns(StudyWarning, match="the column 'legs' fits"):
        study = Study(
            pd.DataFrame({"x": [0.5] * 7, "legs": [8, 2, 1, 6, 100, 4, 0]}), JUDGMENTS[:1]
        )
    assert study.facet_names == ["legs"]


def test_names_with_a_year_are_no_dates(load):
    study = load(ITEMS.assign(wine=["Merlot 2019", "Syrah 2020"] * 12))
    assert study.facets[2].distance == "match"


def test_an_empty_column_in_a_group_is_named(load):
    with pytest.raises(ValueError, match="height 2 is ''.*'size' is unknown for 24"):
        load(ITEMS.assign(**{"height 2": None}), 'facets.size.columns = "height*"')


@pytest.mark.parametrize("name", ["Unnamed: 0", "X", "no.", "...1"])
def test_a_programs_row_labels_are_set_aside(load, name):
    assert load(ITEMS.assign(**{name: range(COUNT)})).facet_names == ["height", "kind"]


@pytest.mark.parametrize("code", [9999, -99, -1])
def test_a_code_stops_the_run_until_it_is_declared(load, code):
    items = with_heights(code, code)
    with pytest.raises(ValueError, match=rf"row 4: height is.*code.*missing = \[{code}\].*real"):
        load(items)
    with pytest.raises(ValueError, match="row 2: height is.*code"):
        Study(items, JUDGMENTS)
    for key, value in (("missing", np.nan), ("real", code)):
        for study in (load(items, f"{key} = [{code}]"), Study(items, JUDGMENTS, **{key: [code]})):
            np.testing.assert_array_equal(study.items.height, with_heights(value, value).height)


@pytest.mark.parametrize("values", [[-1, 0, 1] * 8, [-1, 1] * 12, range(-1, 46, 2), range(76, 100)])
def test_scales_that_end_in_a_code_are_real(load, values):
    assert load(ITEMS.assign(level=values)).items.level.tolist() == list(values)


@pytest.mark.parametrize("missing", ['[-99, "none"]', '{ Height = ["-99", "none"] }'])
def test_declared_codes_are_unknown(load, missing):
    study = load(with_heights(-99.0, "none", "-99"), f"missing = {missing}")
    np.testing.assert_array_equal(study.items.height, with_heights(*[np.nan] * 3).height)


def test_clean_tables_seldom_raise_a_doubt():
    doubted = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        n = rng.choice([12, 30, 100, 300])
        columns = {
            "normal": rng.normal(rng.choice([0, 50]), 15, n).round(rng.integers(3)),
            "log-normal": rng.lognormal(3, rng.uniform(0.3, 1.5), n).round(2),
            "count": rng.poisson(rng.choice([0.3, 3, 80]), n),
            "rare": (rng.random(n) < 0.04).astype(int),
        }
        triplets = rng.random((rng.choice([n // 2, 5 * n]), n)).argsort(axis=1)[:, :3]
        with warnings.catch_warnings(action="ignore"):
            doubted += bool(Study(pd.DataFrame(columns), triplets).doubts)
    assert doubted < 5


def test_the_courses_own_studies_raise_none():
    studies = [load_study(course_folder() / "data/example"), load_study("simulated")]
    studies += [load_shapes(), pebbles(), generate_materials()]
    assert not any(study.doubts for study in studies)


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["magnatagatune", "things", "materials"])
def test_the_public_studies_raise_none(name):
    assert load_study(name).doubts == []


@pytest.mark.parametrize("tick", ["x", "✓", "1", "TRUE"])
def test_a_column_of_ticks_is_yes_or_no(load, tick):
    study = load(ITEMS.assign(sold=[tick, "", ""] * 8))
    assert_measures(study, "sold", [1, 0, 0] * 8)
    new = pd.DataFrame({"height": 1, "kind": "a", "sold": [None, "no", tick]})
    apart = Similarity(study.facets, [0, 0, 1]).distances(new, study.items[:1])
    assert (apart.to_numpy().ravel() > 0).tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("form", "step"),
    [
        ("%Y-%m-%d", "17D"),
        ("%Y-%m-%d %H:%M:%S", "31h"),
        ("%d.%m.%Y", "17D"),
        ("%d/%m/%Y", "17D"),
        ("%m/%d/%Y %H:%M", "31h"),
        ("%d %B %Y", "17D"),
        ("%m.%Y", "MS"),
        ("%H:%M", "37min"),
    ],
)
def test_dates_are_measured(load, form, step):
    dates = pd.date_range("2021-11-01", periods=COUNT, freq=step)
    study = load(ITEMS.assign(when=dates.strftime(form)))
    assert_measures(study, "when", (dates - dates[0]).total_seconds().to_numpy())
    again = Similarity(study.facets, [0, 0, 1]).distances(study.items)
    np.testing.assert_allclose(again.iloc[0], gaps(study, "when"))


@pytest.mark.parametrize(
    ("cells", "message"),
    [(["01/02/2024", "03/02/2024"], "could swap"), (["2024-01-02", "soon"], "'soon', not a date")],
)
def test_declared_dates_must_be_certain(load, cells, message):
    with pytest.raises(ValueError, match=message):
        load(ITEMS.assign(when=cells * 12), 'facets.when.distance = "date"')


@pytest.mark.parametrize("cell", [np.array, list, lambda vector: str(vector.tolist())])
def test_vectors_in_cells_are_an_embedding(cell):
    vectors = np.random.default_rng(0).normal(size=(COUNT, 3))
    vectors[5] = np.nan
    cells = [None if np.isnan(vector).any() else cell(vector) for vector in vectors]
    study = Study(ITEMS.assign(look=cells), JUDGMENTS)
    spread = Study(
        vectors, JUDGMENTS - 1, [Facet("look", ["feature 1", "feature 2", "feature 3"], "cosine")]
    )
    np.testing.assert_allclose(gaps(study, "look"), gaps(spread, "look"))
    with pytest.raises(ValueError, match="row 23: look is not a list of 3"):
        Study(ITEMS.assign(look=[*cells[:-1], [0.5]]), JUDGMENTS, study.facets)


def test_lists_of_whole_numbers_stay_tags():
    assert (
        Study(ITEMS.assign(tags=[[1, 2], [2, 7]] * 12), JUDGMENTS).facets[2].distance == "jaccard"
    )


def test_a_matrix_with_no_labels_is_in_the_items_order(load, tmp_path):
    apart = np.abs(np.subtract.outer(HEIGHT, HEIGHT))
    for separator in ", ":
        np.savetxt(tmp_path / "gap.csv", apart, delimiter=separator)
        assert_measures(load(toml='facets.gap.matrix = "gap.csv"'), "gap", HEIGHT)
    backwards = ITEMS.assign(id=range(COUNT)[::-1])
    assert_measures(Study(backwards, [[0, 1, 2]], [Facet("gap", "id", apart)]), "gap", HEIGHT)
    with pytest.raises(ValueError, match="has 3 rows, for 24 items"):
        Study(ITEMS, JUDGMENTS, [Facet("gap", "id", apart[:3, :3])])


@pytest.mark.parametrize(
    ("items", "message"),
    [
        (ITEMS[["kind", "id"]].rename(columns={"id": "no"}), "'kind', is the id.*'no' fits"),
        (ITEMS.rename(columns={"id": ""}).assign(code=np.roll(ITEMS.id, 1)), "'code' fits"),
        (ITEMS[["kind", "height"]], "duplicate id 'a'.*'kind', is the id"),
        (with_heights(*[999] * 9, -9), r"such cells: 10.*missing = \[-9, 999\]"),
        (with_rows(SUMS, COUNT), "row 26: 'Summe' is a row of totals"),
        (with_rows(SUMS[:1], 0), "row 2: 'Summe' is a row of totals"),
        (ITEMS.assign(mass=[481, *[f"3.{k}15" for k in range(10)] * 2, 7, 8, 9]), "3: mass.*ambig"),
        (ITEMS.assign(day=[f"0{k}/02/2024" for k in (1, 3, 5)] * 8), "row 2: day .* could swap"),
        (ITEMS.assign(month=["8.2022", "11.2023"] * 12), "'8.2022', a month or a number"),
        (with_rows([["", "cm", ""]], 0), "row 2: the id is empty. Is this a second header row"),
        (with_rows([["no.", "cm", ""]], 0), "row 2: height is 'cm'.*second header row"),
    ],
)
def test_refusals_name_their_cause(load, items, message):
    with pytest.raises(ValueError, match=message):
        load(items)


def test_formulas_with_no_stored_result(load, tmp_path):
    def load_workbook(items):
        book = openpyxl.Workbook()
        for row in [list(items), *items.to_numpy().tolist()]:
            book.active.append(row)
        book.save(tmp_path / "items.xlsx")
        return load_study(tmp_path)

    JUDGMENTS.to_csv(tmp_path / "judgments.csv", index=False)
    with pytest.raises(ValueError, match="row 4: height is '=B2'. It is a formula with no stored"):
        load_workbook(with_heights("=B2"))
    with pytest.raises(ValueError, match="row 2: twice is '=2.B2'. It is a formula"):
        load_workbook(ITEMS.assign(twice=[f"=2*B{k + 2}" for k in range(COUNT)]))


@pytest.mark.parametrize(
    ("right", "near"),
    [
        ("items.csv", "items.csv.csv"),
        ("items.csv", "Item.csv"),
        ("judgments.csv", "judgements.ods"),
    ],
)
def test_a_table_with_nearly_the_right_name(load, tmp_path, right, near):
    load()
    (tmp_path / right).rename(tmp_path / near)
    with pytest.raises(ValueError, match=f"has no {right}.* It has {near}: rename"):
        load_study(tmp_path)


@pytest.mark.parametrize("near", ["facets.toml.txt", "facet.toml"])
def test_settings_with_nearly_the_right_name(load, tmp_path, near):
    (tmp_path / near).write_text('ignore = ["kind"]', "utf-8")
    with pytest.raises(ValueError, match=f"It has {near}: rename"):
        load()


def test_paths_from_home_and_from_the_working_directory(load, tmp_path, monkeypatch):
    load()
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    assert len(load_study("~", judgments="~/judgments.csv").judgments) == COUNT
    monkeypatch.chdir(tmp_path)
    for arguments in ({"name_or_folder": "absent"}, {"name_or_folder": ".", "judgments": "no.csv"}):
        with pytest.raises(ValueError) as error:
            load_study(**arguments)
        assert str(tmp_path) in str(error.value)


def test_a_similarity_reads_new_items_as_its_study_did(load, tmp_path):
    written = [f"{height * 100:,.0f}".replace(",", ".") for height in HEIGHT]
    items = ITEMS.assign(height=[*written[:-1], "-1"], kind=["да", "нет"] * 12)
    study = load(items, 'decimal = ","\nencoding = "cp1251"\nmissing = [-1]', encoding="cp1251")
    np.testing.assert_allclose(study.items.height, [*HEIGHT[:-1] * 100, np.nan])
    similarity = Similarity(study.facets, [1, 1])
    similarity.save(tmp_path / "model.json")
    expected = similarity.distances(study.items, study.items)
    for model in (similarity, Similarity.load(tmp_path / "model.json")):
        pd.testing.assert_frame_equal(
            model.distances(tmp_path / "items.csv", study.items), expected
        )
