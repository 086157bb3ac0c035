"""`simadapt run`, `sweep` and `copy`, on a tiny notebook and on the course's own parameters."""

import base64
import json
import re
import shutil
from pathlib import Path
from urllib.parse import unquote

import nbformat
import numpy as np
import pandas as pd
import papermill
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from simadapt.cli import main
from simadapt.course import STUDY, check_parameters, list_of, number
from simadapt.course.catalogue import find_notebooks
from simadapt.course.run import read_record
from simadapt.provenance import run_record

CHECK = """from simadapt.course.parameters import *
check_parameters(globals(), size=whole_number(0, 9), double=one_of(False, True))"""


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """A notebook in a course of its own, whose book has no manual to build."""
    monkeypatch.chdir(tmp_path)
    Path("notebooks").mkdir()
    Path("notebooks/lessons.toml").write_bytes(b"part = []")
    cells = [
        new_markdown_cell("# Tiny <b>\n[elsewhere](other.ipynb)"),
        new_code_cell("size = 1\ndouble = True", metadata={"tags": ["parameters"]}),
        new_code_cell(CHECK, metadata={"tags": ["check-parameters"]}),
        new_code_cell("results = {'answer': (1 + double) * 12 // size}"),
        new_markdown_cell("The answer is 24.", metadata={"tags": ["reference-run"]}),
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), "tiny.ipynb")
    return "tiny.ipynb"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run 08 -p permutatons 3", "Did you mean 'permutations'? Valid choices: "),
        ("run 08 -p permutations 2.5", "whole number from 1"),
        ("run 08 -p permutations 0", "whole number from 1"),
        ("run -p n_jobs 0", "-1 (every core)"),
        ("run 3 -p cycle_filter both", "one of 'undirected', 'directed'"),
        ("run 11 -p taste no", "one of 'genre', 'mood'"),
        ("run 01 -p dataset nowhere", "a study folder that exists"),
        ("run 01 -p seed 1 -p seed 2", "more than once"),
        ("run 99", "08_comparison"),
        ("sweep 04 -g rate 0.1 -1", "rate must be"),
        ("sweep 04 -g rate", "at least one value"),
        ("paper everything", "comparison"),
    ],
)
def test_a_bad_request_stops_before_any_work(arguments, message, tmp_path, capsys):
    assert main([*arguments.split(), "--out", str(tmp_path / "out")]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_run_leaves_a_notebook_a_record_and_pages_and_a_failure_spoils_none(
    tiny, tmp_path, capsys
):
    assert main(["run", tiny, "--out", "."]) == 1  # it would overwrite the source
    assert main(["run", tiny]) == 0
    record = json.loads((tmp_path / "runs/tiny.json").read_text("utf-8"))
    assert record["parameters"] == {"size": 1, "double": True}
    assert record["results"] == {"answer": 24} and "numpy" in record["versions"]
    page = (tmp_path / "runs/tiny.html").read_text("utf-8")
    assert "The answer is 24" in page and "other.ipynb" not in page
    assert "Tiny &lt;b&gt;" in (tmp_path / "runs/index.html").read_text("utf-8")

    assert main(["run", tiny, "-p", "size", "0"]) == 1
    assert "ZeroDivisionError" in capsys.readouterr().err
    assert json.loads((tmp_path / "runs/tiny.json").read_text("utf-8")) == record
    assert (tmp_path / "runs/failed/tiny.ipynb").is_file()


def test_a_grid_gives_one_table_and_drops_prose_that_no_longer_holds(tiny, tmp_path):
    assert main(["sweep", tiny, "-g", "size", "2", "3", "-p", "double", "false"]) == 0
    table = pd.read_csv("runs/sweep/results.csv")
    assert table[["size", "double", "answer"]].values.tolist() == [[2, False, 6], [3, False, 4]]
    assert "The answer is 24" not in (tmp_path / "runs/sweep/001/tiny.html").read_text("utf-8")


def test_plain_papermill_is_stopped_by_a_misspelt_name_too(tiny):
    with pytest.raises(papermill.PapermillExecutionError, match="Did you mean 'size'"):
        papermill.execute_notebook(tiny, "out.ipynb", {"sise": 2}, progress_bar=False)


def test_copy_never_overwrites(tmp_path, capsys):
    assert main(["copy", str(tmp_path)]) == 0
    (edited := tmp_path / "notebooks/01_dataset.ipynb").write_bytes(b"my notes")
    assert main(["copy", str(tmp_path)]) == 1
    assert (
        edited.read_text("utf-8") == "my notes" and "would be replaced" in capsys.readouterr().err
    )


def test_copy_leaves_out_what_is_for_teachers_unless_asked(tmp_path):
    assert main(["copy", str(tmp_path / "student")]) == 0
    assert main(["copy", str(tmp_path / "teacher"), "--solutions"]) == 0
    assert not list(tmp_path.glob("student/**/solutions"))
    assert list(tmp_path.glob("teacher/notebooks/solutions/*.py"))
    assert list(tmp_path.glob("*/docs/teaching.md")) == [tmp_path / "teacher/docs/teaching.md"]
    pages = [*tmp_path.glob("student/*/*.md"), *tmp_path.glob("student/*/*.ipynb")]
    assert [page.name for page in pages if b"teaching.md" in page.read_bytes()] == []


def test_the_commands_use_the_copy_that_they_are_given_in(tmp_path, monkeypatch):
    assert main(["copy", str(tmp_path)]) == 0
    shutil.copy(
        tmp_path / "notebooks/02_facets.ipynb", tmp_path / "notebooks/02_facets-Copy1.ipynb"
    )
    (tmp_path / "notebooks/01_dataset.ipynb").rename(tmp_path / "notebooks/mine.ipynb")
    monkeypatch.chdir(tmp_path / "docs")
    found = find_notebooks([])
    assert {path.parent for path in found} == {tmp_path / "notebooks"}
    assert [path.stem[:2] for path in (*found[:3], *found[-3:])] == [
        "00",
        "02",
        "03",
        "ap",
        "02",
        "mi",
    ]
    assert [path.stem for path in find_notebooks(["2"])] == ["02_facets"]
    assert main(["copy", "again"]) == main(["run", "02", "--out", "../notebooks"]) == 1


def test_a_failed_copy_leaves_nothing(tmp_path, monkeypatch):
    copied = []

    def fill_the_disk(source, target):
        copied.append(Path(target).write_bytes(b""))
        if len(copied) > 25:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr("shutil.copyfile", fill_the_disk)
    assert main(["copy", str(tmp_path / "new/course")]) == 1
    assert len(copied) > 25 and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("run", "index.html"),
        ("run", "tiny.ipynb"),
        ("run", "tiny.json"),
        ("run", "tiny.html"),
        ("run", "failed/tiny.ipynb"),
        ("run", "_static/mine.css"),
        ("sweep -g size 1 2 --", "results.csv"),
        ("sweep -g size 1 2 --", "002/tiny.ipynb"),
    ],
)
def test_a_users_file_is_refused_before_any_work(tiny, tmp_path, capsys, command, file):
    (mine := tmp_path / "out" / file).parent.mkdir(parents=True)
    mine.write_bytes(content := Path(tiny).read_bytes())
    name, *options = command.split()
    assert main([name, "--out", "out", *options, tiny]) == 1
    assert "would be replaced" in capsys.readouterr().err and mine.read_bytes() == content
    assert [path for path in (tmp_path / "out").rglob("*") if path.is_file()] == [mine]


def write(name, *cells, **metadata):
    nbformat.write(new_notebook(cells=list(cells), metadata=metadata), name)
    return name


@pytest.fixture
def no_book(monkeypatch):
    monkeypatch.setattr("simadapt.course.book.build_book", lambda *_: "index.html")


def test_a_run_may_be_repeated_until_its_notebook_is_edited(tiny, no_book, capsys):
    assert main(["run", tiny]) == main(["run", tiny, "-p", "size", "2"]) == 0
    edited = nbformat.read("runs/tiny.ipynb", 4)
    edited.cells.append(new_markdown_cell("My homework"))
    nbformat.write(edited, "runs/tiny.ipynb")
    assert main(["run", tiny]) == 1
    assert "My homework" in Path("runs/tiny.ipynb").read_text("utf-8")


def test_the_first_releases_run_record_is_read():
    folder = Path(__file__).with_name("released") / "0.1/run_folder"
    record = read_record(folder / "tiny.ipynb")
    assert record == json.loads((folder / "tiny.json").read_bytes()) and record["results"]


def test_the_students_copy_has_the_starter_code_and_the_teachers_pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["copy", "mine", "--solutions"]) == 0
    monkeypatch.chdir("mine")
    lesson = nbformat.read(name := "notebooks/04_gradient_descent.ipynb", 4)
    [problem] = [cell for cell in lesson.cells if "problem" in cell.metadata.get("tags", [])]
    starter, problem.source = problem.source, "print('SECRET')"
    problem.outputs = [new_output("stream", text="SECRET")]
    lesson.cells.append(new_code_cell("check_problem()", outputs=problem.outputs))
    lesson.cells.append(new_markdown_cell("![a [b]][ref]\n\n[ref]: <../my pictures/a.png>"))
    nbformat.write(lesson, name)
    Path("my pictures").mkdir()
    Path("my pictures/a.png").write_bytes(b"picture")
    assert main(["copy", "../students"]) == main(["copy", "../colleague", "--solutions"]) == 0
    assert "SECRET" not in Path("../students", name).read_text("utf-8")
    assert starter in [cell.source for cell in nbformat.read(Path("../students", name), 4).cells]
    assert "SECRET" in Path("../colleague", name).read_text("utf-8")
    assert Path("../students/my pictures/a.png").read_bytes() == b"picture"


def test_a_picture_outside_the_course_stops_a_copy(tiny, tmp_path_factory, capsys):
    (picture := tmp_path_factory.mktemp("elsewhere") / "a.png").write_bytes(b"")
    write("notebooks/a.ipynb", new_markdown_cell(f"![]({picture.as_posix()})"))
    assert main(["copy", "out"]) == 1 and not Path("out").exists()
    assert "a.ipynb shows" in capsys.readouterr().err


def test_the_book_follows_a_teachers_edits(tiny, capsys):
    Path("notebooks/b.png").write_bytes(b"b")
    text = """![a [b] c](b.png) ![ref][r] <img src=b.png width=9>
[on](#Step-1:-the-Sum) [there](05_kept.ipynb#Step-1:-the-Sum) [gone](06_gone.ipynb)

[r]: b.png

## Step 1: the Sum"""
    cells = [new_markdown_cell(source) for source in ("# Read me first", "# 05. Kept", text)]
    write("notebooks/05_kept.ipynb", *cells)
    write("notebooks/06_gone.ipynb", new_markdown_cell("# 06. Gone"))
    assert main(["book"]) == 0 and Path("book/06_gone.html").is_file()
    Path("book/mine.html").write_bytes(b"mine")
    Path("notebooks/06_gone.ipynb").unlink()
    assert main(["book"]) == 0 and not Path("book/06_gone.html").exists()
    assert Path("book/mine.html").is_file()
    page = BeautifulSoup(Path("book/05_kept.html").read_bytes(), "html.parser")
    assert page.title.text.startswith("05. Kept")
    assert [Path("book", i["src"]).read_bytes() for i in page.select("article img")] == [b"b"] * 3
    links = {link.text: link["href"] for link in page.select("article a")}
    assert "gone" not in links and links["there"] == f"05_kept.html{links['on']}"
    assert page.find(id=unquote(links["on"][1:]))
    Path("notebooks/07_cut.ipynb").write_bytes(b'{"cells": [')
    assert main(["book"]) == 1 and "07_cut.ipynb is damaged" in capsys.readouterr().err


def test_paper_runs_an_experiments_notebook_and_can_draw_it_again(tiny):
    Path("notebooks/experiments").mkdir()
    cells = [
        'recompute = False\ntiny = False\nout = ""\nn_jobs = -1',
        "from simadapt.course.experiment import *\nexperiment = Experiment('e', globals())",
        "import pandas as pd\nif recompute: experiment.store({'t': pd.DataFrame({'x': [1, 2]})})",
        "experiment.table('t').plot()\nexperiment.show('picture')",
    ]
    tags = [["parameters"], ["check-parameters"], [], []]
    cells = [new_code_cell(c, metadata={"tags": t}) for c, t in zip(cells, tags, strict=True)]
    write("notebooks/experiments/e.ipynb", *cells)
    assert main(["paper", "e"]) == 0 and Path("figures/tables/t.csv").read_bytes() == b"x\n1\n2\n"
    assert json.loads(Path("figures/records/e.json").read_bytes())["tables"] == ["t"]
    first = Path("figures/picture.png").read_bytes()
    Path("figures/tables/t.csv").write_bytes(edited := b"x\n5\n2\n")
    assert main(["paper", "--redraw"]) == 0 and Path("figures/picture.png").read_bytes() != first
    assert Path("figures/tables/t.csv").read_bytes() == edited


def test_a_folder_may_have_the_name_of_a_study_that_is_not_on_offer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("things").mkdir()
    check_parameters(given := {"dataset": "things"}, dataset=STUDY)
    assert given == {"dataset": "./things"}


@pytest.mark.parametrize(
    ("code", "words"),
    [("import os; os._exit(1)", "lost its kernel"), ("raise SystemExit(0)", "exited before")],
)
def test_a_notebook_that_ends_early_is_named_and_kept(tiny, capsys, code, words):
    cells = new_code_cell("print('first')"), new_code_cell(code), new_code_cell("1")
    assert main(["run", write("short.ipynb", *cells)]) == 1
    assert capsys.readouterr().err.splitlines()[-1].startswith(f"simadapt: short {words}")
    assert nbformat.read("runs/failed/short.ipynb", 4).cells[0].outputs[0].text == "first\n"


def test_only_an_error_that_is_not_expected_fails_the_run(tiny, no_book, capsys):
    expected = new_code_cell("1 / 0", metadata={"tags": ["raises-exception"]})
    assert main(["run", write("a.ipynb", expected, new_code_cell("print(2)"))]) == 0
    first, second = nbformat.read("runs/a.ipynb", 4).cells
    assert first.outputs[0].ename == "ZeroDivisionError" and second.outputs[0].text == "2\n"
    assert main(["run", write("b.ipynb", expected, new_code_cell("unknown"))]) == 1
    assert "b stopped with NameError" in capsys.readouterr().err


def test_a_teachers_course_with_pictures_files_and_a_lesson_that_cannot_run(tiny, capsys):
    Path("notebooks/lessons.toml").write_bytes(
        b"""part = [{name = "Week 1", lessons = {b = "", 07 = "", a = ""}}]
        extra.big = {lessons = ["b"], modules = ["no_such_module"]}"""
    )
    Path("notebooks/solutions").mkdir()
    for name in "my é (1).png", "b.png", "sheet.csv", "solutions/a.py":
        Path("notebooks", name).write_bytes(name.encode())
    cells = [new_markdown_cell("# Mine\n![](attachment:image.png)") for _ in range(2)]
    for cell, content in zip(cells, (b"red", b"blue"), strict=True):
        cell.attachments = {"image.png": {"image/png": base64.b64encode(content).decode()}}
    text = """![](<my é (1).png> "title") ![](my%20%C3%A9%20(1).png) <img width=9 src="b.png">
        [sheet](sheet.csv) [key](solutions/a.py) ![](absent.png) `![](b.png)`"""
    write("notebooks/a.ipynb", *cells, new_markdown_cell(text), new_code_cell("1"))
    stored = new_code_cell("1 / 0", outputs=[new_output("stream", text="as stored")])
    write("notebooks/b.ipynb", stored)

    assert main(["run", "b"]) == 1 and 'pip install ".[big]"' in capsys.readouterr().err
    assert main(["run"]) == 0
    printed = capsys.readouterr()
    assert "b was not run" in printed.out and "lacks absent.png" in printed.err
    assert f"Using the notebooks in {Path('notebooks').resolve()}" in printed.err
    assert "as stored" in Path("runs/b.html").read_text("utf-8")
    index = Path("runs/index.html").read_text("utf-8").partition("<h2>Week 1")[2]
    assert re.findall(r'<li><a href="(\w+)', index) == ["b", "a"] and "not run here" in index
    page = re.search(r"<article.*</article>", Path("runs/a.html").read_text("utf-8"), re.S)[0]
    links = re.findall(r'(?:<img[^>]* src|external" href)="([^"]*)"', page)
    contents = [Path("runs", unquote(link)).read_text("utf-8") for link in links]
    assert contents == ["red", "blue", "my é (1).png", "my é (1).png", "b.png", "sheet.csv"]


def test_parameters_must_be_literals(tiny, capsys):
    cell = new_code_cell("place = Path('shed')", metadata={"tags": ["parameters"]})
    assert main(["run", write("paths.ipynb", cell)]) == 1
    assert "paths: the parameters cell must hold plain literals" in capsys.readouterr().err


def test_arrays_and_tables_in_results_are_stored():
    results = {"a": np.eye(2), np.int64(3): pd.Series({"x": np.float32(0.5)}), "p": Path("f")}
    stored = json.loads(run_record(results))["results"]
    assert stored == {"a": [[1, 0], [0, 1]], "3": {"x": 0.5}, "p": "f"}


def test_text_from_papermill_becomes_the_list_or_path_that_it_spells(tmp_path, monkeypatch):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path))
    (tmp_path / "study").mkdir()
    given = {"strengths": "[3,30]", "dataset": "~/study"}
    check_parameters(given, strengths=list_of(number(1, 99)), dataset=STUDY)
    assert given == {"strengths": [3, 30], "dataset": str(tmp_path / "study")}
    with pytest.raises(ValueError, match=re.escape(f"looked for in {Path.cwd()}")):
        check_parameters({"dataset": "absent"}, dataset=STUDY)
