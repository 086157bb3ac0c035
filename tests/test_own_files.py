"""Study folders as people save them: the same study, or an error that says where to look."""

import csv
import io
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from simadapt import Similarity, Study
from simadapt.reading import settings
from simadapt.studies import StudyWarning
from simadapt.studies.loading import load_study

ITEMS = [
    ["id", "title", "height", "price", "colour"],
    ["007", "Rosé, dry", "1.25", "1200.5", "crème"],
    ["NA", "Two", "2.125", "30", "blue"],
    ["7", "Three", "-3.75", "45.25", "crème"],
    ["é4", "Four", "4", "5000", "green"],
]
JUDGMENTS = [
    ["anchor", "closer", "farther", "weight"],
    ["007", "NA", "7", "1.5"],
    ["é4", "7", "007", "2"],
    ["NA", "é4", "7", "1"],
]
IDS = [row[0] for row in ITEMS[1:]]


def text(rows, separator=",", **options):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, **{"lineterminator": "\n"} | options).writerows(rows)
    return out.getvalue()


def workbook(rows, cover=None):
    book, out = openpyxl.Workbook(), io.BytesIO()
    if cover:
        book.active.append([cover])
    sheet = book.create_sheet("data") if cover else book.active
    for row in rows:
        sheet.append([float(c) if "." in c else c for c in row])
    book.save(out)
    return out.getvalue()


def commas(rows):
    return [[cell.replace(".", ",") for cell in row] for row in rows]


def changed(rows, row, column, value):
    """The table with one cell changed; `row` counts as a spreadsheet does."""
    rows = [list(cells) for cells in rows]
    rows[row - 1][rows[0].index(column)] = value
    return rows


@pytest.fixture
def load(tmp_path):
    def write_and_load(items=ITEMS, judgments=JUDGMENTS, suffix=".csv", toml=None):
        for path in [*tmp_path.glob("items.*"), *tmp_path.glob("judgments.*")]:
            path.unlink()
        for name, content in (("items", items), ("judgments", judgments)):
            content = text(content) if isinstance(content, list) else content
            data = content.encode() if isinstance(content, str) else content
            (tmp_path / (name + suffix)).write_bytes(data)
        (tmp_path / "facets.toml").write_text(toml or "", encoding="utf-8")
        return load_study(tmp_path)

    return write_and_load


def with_column(values):
    return [["id", "x"], *([one, value] for one, value in zip(IDS, values, strict=True))]


def test_a_clean_folder(load, tmp_path):
    study = load()
    assert study.name == tmp_path.name
    assert study.items.index.tolist() == ["007", "NA", "7", "é4"]
    assert {f.name: f.distance for f in study.facets} == {
        "height": "absolute", "price": "absolute", "colour": "match",
    }  # fmt: skip
    assert study.items.height.tolist() == [1.25, 2.125, -3.75, 4]
    assert study.judgments.weight.tolist() == [1.5, 2, 1]
    assert study.source_rows.tolist() == [2, 3, 4]


FORMS = {
    "semicolons": lambda rows: text(rows, ";"),
    "tabs": lambda rows: text(rows, "\t"),
    "decimal commas": lambda rows: text(commas(rows), ";"),
    "quoted decimal commas": lambda rows: text(commas(rows)),
    "BOM": lambda rows: text(rows).encode("utf-8-sig"),
    "UTF-16": lambda rows: text(rows, "\t").encode("utf-16"),
    "Windows-1252": lambda rows: text(rows).encode("cp1252"),
    "CRLF, all quoted": lambda rows: text(rows, lineterminator="\r\n", quoting=csv.QUOTE_ALL),
    "a stray NUL": lambda rows: text(rows).replace("NA", "NA\0"),
    "CR": lambda rows: text(rows, lineterminator="\r"),
    "blank rows": lambda rows: text([[], *rows[:2], [""] * 4, [" "], *rows[2:], []]),
    "title": lambda rows: "My study, May; final\n\n" + text(rows),
    "padded title": lambda rows: text([["My study", "", "", ""], ["Date", "May"], *rows], ";"),
    "Excel's hint": lambda rows: "sep=;\n" + text(rows, ";"),
    "headers": lambda rows: text([[f" {name.upper()} " for name in rows[0]], *rows[1:]]),
    "stray spaces": lambda rows: text([[f" {cell}\xa0" for cell in row] for row in rows]),
    "trailing separators": lambda rows: text([[*row, "", ""] for row in rows]),
    "reversed columns": lambda rows: text([row[::-1] for row in rows]),
    "separate accents": lambda rows: text(rows).replace("è", "e\u0300", 1),
    "row labels": lambda rows: text([[str(k or ""), *row] for k, row in enumerate(rows)]),
    "xlsx": workbook,
    "xlsx with a title": lambda rows: workbook([["My study"], [], *rows]),
    "xlsx with a cover sheet": lambda rows: workbook(rows, cover="Exported today"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_study(load, form):
    clean = load()
    save = FORMS[form]
    study = load(save(ITEMS), save(JUDGMENTS), ".xlsx" if "xlsx" in form else ".CSV")
    order = [[name.lower() for name in study.facet_names].index(n) for n in clean.facet_names]
    assert len(study.facets) == 3 and "title" in study.items
    pd.testing.assert_frame_equal(study.judgments, clean.judgments)
    np.testing.assert_array_equal(
        study.differences(study.judgments)[:, order], clean.differences(clean.judgments)
    )


def test_the_first_column_is_the_id_if_none_is_named_so(load):
    assert load([["name", *ITEMS[0][1:]], *ITEMS[1:]]).items.index.tolist() == IDS


def test_a_named_encoding(load):
    items, judgments = (text(t).replace("é", "ж").replace("è", "e") for t in (ITEMS, JUDGMENTS))
    study = load(items.encode("cp1251"), judgments, toml='encoding = "cp1251"')
    assert study.items.index[-1] == "ж4" and study.notes == ["judgments.csv: 3 rows read, 3 kept."]


def test_xlsx_keeps_shown_zeros_and_names_that_look_like_formulas(load):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for row in [["id", "=SUM(A1)"], [7, 1], ["NA", 2], [7.0, 3], ["é4", 5]]:
        book.active.append(row)
    book.active["A2"].number_format = "000"
    book.save(out)
    study = load(out.getvalue(), workbook(JUDGMENTS), ".xlsx")
    assert study.items.index.tolist() == IDS and study.facet_names == ["=SUM(A1)"]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "2,000", "3", "1e3"], [1234.5, 2000, 3, 1000]),
        (["1.234,5", "2.000", "0,5", "1 000"], [1234.5, 2000, 0.5, 1000]),
        (["1,234", "0,5", "2", "−3"], [1.234, 0.5, 2, -3]),
        (["1.234", "5.345", "3", "４"], [1.234, 5.345, 3, 4]),
        (["1 kg", "2.5 kg", "3 kg", ""], [1, 2.5, 3, np.nan]),
        (["10%", "20%", "n/a", "NA"], [10, 20, np.nan, np.nan]),
    ],
)
def test_spellings_of_numbers(load, cells, numbers):
    study = load(with_column(cells))
    np.testing.assert_array_equal(study.items.x, numbers)
    assert study.reading["empty cells"].sum() == np.isnan(numbers).sum()


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        (["5", "1,234", "7", "8"], ","),
        (["0.5", "1,234", "0.7", "8"], ","),
        (["0.5", "1,5", "0.7", "8"], ","),
        (["5", "1.234", "7", "8"], ";"),
        (["5", "1.234", "7", "8"], "\t"),
    ],
)
def test_an_ambiguous_number_is_an_error(load, cells, separator):
    with pytest.raises(ValueError, match=f"items.csv, row 3: x is '{cells[1]}', which is ambig"):
        load(text(with_column(cells), separator))


@pytest.mark.parametrize(("mark", "value"), [(".", 1234), (",", 1.234)])
def test_a_declared_decimal_mark_settles_it(load, mark, value):
    judgments = [row[:3] for row in JUDGMENTS]
    study = load(with_column(["5", "1,234", "7", "8"]), judgments, toml=f'decimal = "{mark}"')
    assert study.items.x["NA"] == value


def test_texts_are_no_facet(load):
    texts = ["One, two; three", "one, two; three", "NA", "NA"]
    items = [[*row, cell] for row, cell in zip(ITEMS, ["text", *texts], strict=True)]
    study = load(items)
    assert len(study.facets) == 3 and not study.doubts and study.items.text.tolist() == texts


def test_an_empty_cell_is_at_the_mean_distance(load):
    study = load(changed(changed(ITEMS, 3, "height", ""), 3, "colour", ""))
    np.testing.assert_allclose(study.distances(["NA"] * 3, ["007", "7", "é4"])[:, [0, 2]], 1)
    assert study.reading["empty cells"].tolist() == [1, 0, 1, 0]


def test_columns_that_cannot_be_facets_are_set_aside(load):
    extra = [["note", "same", "blank"], *([f"n{k}", "x", ""] for k in range(4))]
    reading = load([a + b for a, b in zip(ITEMS, extra, strict=True)]).reading
    why = reading.set_index("columns")["read as"]
    assert why["note"] == "set aside: its values are all different"
    assert why["same"] == "set aside: its values are all the same"
    assert why["blank"] == "set aside: it is empty"


@pytest.mark.parametrize(
    ("cells", "doubt"),
    [
        (["a, b", "a, b", "a, c", "c, d"], "jaccard"),
        (["5 kg", "5 kg", "300 g", "2 lb"], "matched as text"),
        (["10 k", "10 k", "20 k", "500"], "matched as text"),
    ],
)
def test_doubtful_labels_are_noted(load, cells, doubt):
    with pytest.warns(StudyWarning, match=doubt):
        study = load(with_column(cells))
    assert doubt in " ".join(study.doubts) and set(study.doubts) <= set(study.notes)


@pytest.mark.parametrize(
    ("cells", "toml", "read"),
    [
        (["red", "Red ", "red", "blue"], "", ["red", "red", "red", "blue"]),
        (["A", "a", "A", "c"], 'real = { x = ["A", "a"] }', ["A", "a", "A", "c"]),
        (["NA", "fur", "fur", "n/a"], "", [None, "fur", "fur", None]),
        (["NA", "EU", "EU", "AS"], "", ["NA", "EU", "EU", "AS"]),
        (["a|b", "a|b", "c|a", "d"], "", [("a", "b"), ("a", "b"), ("a", "c"), ("d",)]),
    ],
)
def test_labels_are_read_as_they_were_meant(load, cells, toml, read):
    study = load(with_column(cells), toml=toml)
    assert study.items.x.tolist() == read and not study.doubts
    again = Study(study.items, study.judgments, study.facets)
    assert again.items.x.tolist() == read


def test_a_new_item_matches_a_label_in_any_case(load):
    study = load(with_column(["Red", "red", "Red", "blue"]))
    assert "'Red', 'red'" in " ".join(study.notes)
    apart = Similarity(study.facets, [1]).distances(pd.DataFrame({"x": ["RED"]}), study.items)
    assert (apart.to_numpy()[0] == 0).tolist() == [True, True, True, False]


ODD = [["item1", "item2", "item3", "odd"], ["007", "NA", "7", "7"]]
VOTES = [["item1", "item2", "item3", "votes1", "votes2", "votes3"], [*IDS[:3], "1", "0", "2"]]


@pytest.mark.parametrize(
    ("items", "judgments", "message"),
    [
        (changed(ITEMS, 4, "price", "cheap"), ODD, "items.csv, row 4: price is 'cheap'"),
        (changed(ITEMS, 4, "price", "1e999"), ODD, "items.csv, row 4: price is '1e999'"),
        (changed(ITEMS, 4, "id", "NA"), ODD, "items.csv, row 4: duplicate id 'NA', first in row 3"),
        (changed(ITEMS, 5, "id", ""), ODD, "items.csv, row 5: the id is empty"),
        (changed(ITEMS, 1, "price", "height"), ODD, "two columns are named 'height'"),
        ([*ITEMS, ["Total", "", "3.625", "", ""]], ODD, "row 6: 'Total' is a row of totals"),
        ([*ITEMS, ["x", "y"]], ODD, "items.csv, row 6: 2 cells under a header of 5"),
        (text(ITEMS) + 'x,"open,1,2,red\n', ODD, "items.csv, row 6: check the quotation marks"),
        (ITEMS[:1], ODD, "items.csv has a header .* but no rows"),
        ("", ODD, "items.csv is empty"),
        (text(ITEMS).encode("utf-16-le"), ODD, "UTF-16 with no byte-order mark"),
        (b"PK\x03\x04 cut short", ODD, "not a readable .xlsx"),
        (ITEMS, changed(ODD, 2, "item2", "07"), "judgments.csv, row 2: item2 is '07'.*mean '007'"),
        (ITEMS, changed(ODD, 2, "odd", "é4"), "judgments.csv, row 2: odd is 'é4', which is not"),
        (ITEMS, changed(ODD, 2, "odd", ""), "No row is a judgment.*1 not answered"),
        (ITEMS, changed(ODD, 2, "item1", "7"), "judgments.csv, row 2: item1 is '7'.*twice"),
        (ITEMS, changed(VOTES, 2, "votes2", "-1"), "judgments.csv, row 2: votes2 is '-1'.*negat"),
        (ITEMS, changed(VOTES, 2, "votes2", ""), "judgments.csv, row 2: votes2 is ''"),
        (ITEMS, [["Title"], [], *changed(JUDGMENTS, 3, "weight", "x")], "row 5: weight is 'x'"),
        (ITEMS, changed(ODD, 1, "odd", "answer"), "exactly one layout"),
    ],
)
def test_errors_name_the_file_row_and_value(load, items, judgments, message):
    with pytest.raises(ValueError, match=message):
        load(items, judgments)


def test_folders_that_are_not_studies(load, tmp_path):
    with pytest.raises(ValueError, match="is not a folder"):
        load_study(tmp_path / "absent")
    with pytest.raises(ValueError, match="has no items.csv"):
        load_study(tmp_path)
    load()
    (tmp_path / "items.xlsx").write_bytes(workbook(ITEMS))
    with pytest.raises(ValueError, match="both items.csv and items.xlsx"):
        load_study(tmp_path)


@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [
        (settings, "ITEMS", 3),
        (settings, "FACETS", 2),
        (settings, "JUDGMENTS", 2),
        (settings, "JUDGMENTS_TIMES_FACETS", 8),
        (settings, "FILE_BYTES", 50),
        (settings, "CELLS", 10),
    ],
)
def test_limits(load, monkeypatch, module, limit, value):
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(ValueError, match=rf"limit is {value}|more than {value} rows"):
        load()


def test_a_long_file_is_refused_for_its_length_first(load, monkeypatch):
    monkeypatch.setattr(settings, "JUDGMENTS", 10)
    with pytest.raises(ValueError, match="more than 10 rows"):
        load(judgments=[*ODD, ["a ragged row"], *ODD[1:] * 200])


def raw_distances(study, name):
    facet = study.facets[study.facet_names.index(name)]
    left, right = np.indices((4, 4)).reshape(2, -1)
    return replace(facet, scale=1.0).between(study.items, left, right).reshape(4, 4)


def test_facets_toml_groups_columns_and_picks_distances(load):
    more = [["Tags", "f 1", "f 2", "bpm", "code"], ["a|b", "1", "0", "60", "1"]]
    more += [
        ["b; a", "0", "2", "120", "2"],
        ["b,c", "3", "3", "70", "x"],
        ["[]", "1", "1", "9", "1"],
    ]
    toml = """
        ignore = ["colour"]
        facets.size.columns = ["HEIGHT", "price"]
        facets.angle = { columns = "f *", distance = "cosine" }
        facets.tags.distance = "jaccard"
        facets.bpm.distance = "tempo"
        facets.code.distance = "match"
    """
    study = load([a + b for a, b in zip(ITEMS, more, strict=True)], toml=toml)
    assert study.facet_names == ["size", "angle", "tags", "bpm", "code"]
    size, angle = study.items[["height", "price"]], study.items[["f 1", "f 2"]]
    np.testing.assert_allclose(raw_distances(study, "size"), cdist(size, size))
    np.testing.assert_allclose(
        raw_distances(study, "angle"), cdist(angle, angle, "cosine"), atol=1e-12
    )
    np.testing.assert_allclose(raw_distances(study, "tags")[0], [0, 0, 2 / 3, 1])
    assert raw_distances(study, "bpm")[0, :3].tolist() == [0, 0, 10]
    assert raw_distances(study, "code")[0].tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize("file", ["extra.npy", "extra.csv"])
@pytest.mark.parametrize("kind", ["embedding", "matrix"])
def test_embeddings_and_matrices(load, tmp_path, kind, file):
    vectors = np.random.default_rng(0).normal(size=(4, 3))
    expected = cdist(vectors, vectors, "cosine")
    table = pd.DataFrame(expected, IDS, IDS) if kind == "matrix" else pd.DataFrame(vectors, IDS)
    np.save(tmp_path / "extra.npy", table)
    if kind == "matrix":
        table = table.where(np.tri(4, dtype=bool))  # one triangle is enough
    table.iloc[::-1].to_csv(tmp_path / "extra.csv")  # a table is joined by id
    study = load([row[:1] for row in ITEMS], toml=f'facets.look.{kind} = "{file}"')
    np.testing.assert_allclose(raw_distances(study, "look"), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("colums = 1", "unknown key 'colums'"),
        ("[facets.x", "facets.toml: Expected"),
        ('encoding = "klingon"', "unknown encoding"),
        ('decimal = ";"', "decimal must be"),
        ("facets.x.columns = [1]", "facet 'x': columns must be a list of names"),
        ('facets.x.columns = ["width"]', "facet 'x': items.csv has no column 'width'"),
        ('facets.price.distance = "cos"', "unknown distance 'cos'"),
        ('facets.x.embedding = "absent.npy"', "absent.npy cannot be read"),
        ('facets.x.embedding = "pickled.npy"', "pickled.npy cannot be read"),
        ('facets.x.embedding = "short.npy"', "each of the 4 items"),
        ('facets.x.embedding = "short.csv"', "no row for the id"),
        ('facets.x.matrix = "lopsided.npy"', "the other way round differs"),
        ('facets.x.matrix = "similarities.npy"', "distance 0 from itself"),
    ],
)
def test_mistakes_in_facets_toml(load, tmp_path, toml, message):
    np.save(tmp_path / "pickled.npy", np.full((4, 2), None))
    np.save(tmp_path / "short.npy", np.ones((3, 2)))
    np.save(tmp_path / "lopsided.npy", np.tri(4, k=-1) + 1 - np.eye(4))
    np.save(tmp_path / "similarities.npy", np.eye(4))
    (tmp_path / "short.csv").write_text("id,x\n007,1\n", "utf-8")
    with pytest.raises(ValueError, match=message):
        load(toml=toml)


@pytest.mark.parametrize(
    "name", ["simulated", pytest.param("magnatagatune", marks=pytest.mark.real_data)]
)
def test_official_comparisons_replace_the_votes(tmp_path, name):
    a, b, c, d = load_study(name).items.index[:4]
    header = [f"clip{k}_{what}" for what in ("id", "numvotes", "mp3_path") for k in (1, 2, 3)]
    rows = [[a, b, c, 1, 0, 5], [b, c, d, 0, 2, 0], [c, a, b, 2, 3, 1]]
    rows = [header, *([*row, "x.mp3", "y.mp3", "z.mp3"] for row in rows)]
    path = tmp_path / "comparisons_final.csv"
    path.write_bytes(text(rows, "\t", lineterminator="\r\n", quoting=csv.QUOTE_ALL).encode())
    study = load_study(name, judgments=path)
    assert study.judgments.to_numpy().tolist() == [[a, b, c, 4, 1, 7], [b, c, d, 0, 2, 0]]
    assert len(study.facets) == 112
