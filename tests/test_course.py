"""The notebooks: outputs, exercise answers, other data, and the course's conventions."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import papermill
import pytest
from nbformat.v4 import new_code_cell
from refresh import OVERVIEW, refreshed

from simadapt.cli import main
from simadapt.course.catalogue import experiments, find_notebooks, lessons, missing_extra, plan_runs
from simadapt.course.handout import STARTER
from simadapt.course.run import execute
from simadapt.files import PACKAGE, course_folder

NOTEBOOKS = find_notebooks([])
GUARDS = Path(__file__).with_name("guards")
UNSOLVED = """import pytest
with pytest.raises((AssertionError, NotImplementedError)):
    check_problem()"""
NBVAL = "import simadapt.cli, pytest; exit(pytest.main())"  # the first import saves seconds
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
every_experiment = pytest.mark.parametrize("path", experiments(), ids=lambda path: path.stem)


def prose(notebook):
    return "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")


def is_quiz(cell):
    return "quiz" in cell.metadata.get("tags", [])


def answers(notebook):
    """The code of each exercise's folded answer. A quiz is folded too, and is no exercise."""
    cells = [cell for cell in notebook.cells if cell.cell_type == "markdown" and not is_quiz(cell)]
    folded = re.findall(r"<details>.*?</details>", "\n".join(c.source for c in cells), re.DOTALL)
    return ["\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)) for text in folded]


def guards(path):
    """guards/NAME.py holds the assertions behind the prose, each under `# %% after CELL_ID`."""
    file = GUARDS / path.relative_to(course_folder() / "notebooks").with_suffix(".py")
    _, *parts = re.split(r"^# %% after (\S+)$", text_of(file), flags=re.MULTILINE)
    return list(zip(parts[::2], parts[1::2], strict=True))


def text_of(file):
    return file.read_text(encoding="utf-8") if file.exists() else ""


def nbval(path, folder, *, strict, **environment):
    """Run a copy with the guards, answers and solution added. nbval compares the other cells."""
    if reason := missing_extra(path):
        pytest.skip(reason)
    notebook = nbformat.read(path, 4)
    for cell_id, code in reversed(guards(path)):
        place = [cell.id for cell in notebook.cells].index(cell_id) + 1
        notebook.cells.insert(place, new_code_cell(f"default_run = {strict}\n{code}"))
    added = answers(notebook)
    if solution := text_of(path.parent / "solutions" / f"{path.stem}.py"):
        added += [UNSOLVED, solution, "check_problem()"]
    notebook.cells += [new_code_cell(code) for code in added]
    nbformat.write(notebook, folder / path.name)
    mode = "--nbval" if strict else "--nbval-lax"
    command = [sys.executable, "-c", NBVAL, "-xq", mode, "--nbval-current-env", path.name]
    environment = os.environ | {"PYTHONUTF8": "1"} | environment
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, encoding="utf-8"
    )


def without_data(folder):
    """Two tests run at once, so workers would gain nothing. The runs on real data have them."""
    nothing = {"SIMADAPT_DATA": "", "SIMADAPT_CACHE": str(folder), "SIMADAPT_OFFLINE": "1"}
    return nothing | {"LOKY_MAX_CPU_COUNT": "1"}


def needs_data(path):
    return bool(nbformat.read(path, 4).metadata.get("simadapt", {}).get("downloads"))


@pytest.mark.real_data
@every_notebook
def test_outputs_and_answers_on_the_real_data(path, tmp_path):
    environment = {} if needs_data(path) else without_data(tmp_path)
    result = nbval(path, tmp_path, strict=True, **environment)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("in_slow_suite", [False, pytest.param(True, marks=pytest.mark.slow)])
@every_notebook
def test_assertions_and_answers_on_built_in_data(path, in_slow_suite, missing_data, tmp_path):
    if in_slow_suite == bool(missing_data):
        pytest.skip("runs in `make test` without the real data, and in `make test-slow` with it")
    if not missing_data and not needs_data(path):
        pytest.skip("the strict run had no public data either")
    result = nbval(path, tmp_path, strict=False, **without_data(tmp_path))
    assert result.returncode == 0, result.stdout


@pytest.mark.slow
@pytest.mark.real_data
def test_strict_nbval_notices_a_broken_learner(tmp_path):
    # This change trips no assertion in the notebook: only the comparison of outputs can see it.
    source = shutil.copytree(PACKAGE, tmp_path / "broken/simadapt") / "learners/gradient_descent.py"
    source.write_bytes(source.read_bytes().replace(b"decay: float = 0.6", b"decay: float = 0.5"))
    [path] = find_notebooks(["04"])
    result = nbval(path, tmp_path, strict=True, PYTHONPATH=str(tmp_path / "broken"))
    assert result.returncode == 1 and "mismatch" in result.stdout


@pytest.mark.slow
@pytest.mark.parametrize("path", find_notebooks(list("123456789")), ids=lambda path: path.stem)
def test_a_study_folder_runs_and_makes_no_claims_about_music(path, tmp_path):
    folder = str(course_folder() / "data" / "example")
    if path.stem.startswith("01"):  # one book is enough
        assert main(["run", path.stem, "-p", "dataset", folder, "--out", str(tmp_path)]) == 0
    else:
        execute(*plan_runs([path], {"dataset": folder}, "quick"), tmp_path, cores=1)
    notebook = nbformat.read(tmp_path / path.name, 4)
    shown = [
        o.get("text") or o.data.get("text/plain")
        for c in notebook.cells
        for o in c.get("outputs", [])
    ]
    text = re.sub(r"## Quiz: .*", "", prose(notebook)) + str(shown)  # a part's name is no claim
    assert not re.findall(r"MagnaTagATune|music|\bclips?\b(?! them)", text, re.I)


def test_both_profiles_are_valid():
    plan_runs(NOTEBOOKS, {}, "quick")
    plans = plan_runs(NOTEBOOKS, {}, "paper")
    automatic = [
        p.notebook.stem for p in plans if (p.defaults | p.changes).get("dataset") == "auto"
    ]
    assert {name[:2] for name in automatic} <= {"17", "19"}  # these have their own example data


@every_notebook
def test_conventions(path):
    notebook = nbformat.read(path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.metadata.tags[0] for cell in code[:2]] == ["parameters", "check-parameters"]
    for statement in ast.parse(code[0].source).body:
        ast.literal_eval(statement.value)
        assert f"{statement.targets[0].id}=" in code[1].source
    assert notebook.metadata.kernelspec.name == "python3"
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert any(re.search(r"^results = ", cell.source, re.MULTILINE) for cell in code)
    assert 2 <= len(answers(notebook)) <= 3 and all("assert" in a for a in answers(notebook))
    assert_publishable(path, notebook)


def assert_publishable(path, notebook):
    """No error, no path of the machine that ran it, and no broken link."""
    for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
        assert output.output_type != "error" and output.get("name") != "stderr"
        output.get("data", {}).pop("image/png", None)
        text = re.sub(r"base64,[\w+/=]+", "", json.dumps(output))
        assert not re.search(r"site-packages|/(home|root|tmp|work|Users)/", text)
    for target in re.findall(r"\]\((?!https?:|#)([^)#\s]+)", prose(notebook)):
        assert (path.parent / target).exists(), target


@pytest.mark.real_data
@every_experiment
def test_an_experiment_shows_its_stored_tables(path, tmp_path):
    notebook = nbformat.read(path, 4)
    assert_publishable(path, notebook)
    assert prose(notebook) == refreshed(prose(notebook))
    result = nbval(path, tmp_path, strict=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.slow
@pytest.mark.real_data
@every_experiment
def test_an_experiment_computes_at_a_tiny_size(path, tmp_path):
    if reason := missing_extra(path):
        pytest.skip(reason)
    parameters = {"recompute": True, "tiny": True, "n_jobs": 1}
    papermill.execute_notebook(path, tmp_path / path.name, parameters, cwd=tmp_path)
    assert "The tiny run computed" in str(nbformat.read(tmp_path / path.name, 4).cells[2:])


@every_notebook
def test_the_shape_of_a_lesson(path):
    notebook = nbformat.read(path, 4)
    text, tags = (
        prose(notebook),
        {cell.id: cell.metadata.get("tags", []) for cell in notebook.cells},
    )
    assert re.search(r"\*\*Before this:\*\*.*\*\*Time:\*\*", notebook.cells[0].source, re.DOTALL)
    cited = re.findall(r"bibliography\.md#([\w-]+)", text.partition("## Further reading")[2])
    entries = re.findall(r"^## (.*)", text_of(course_folder() / "docs/bibliography.md"), re.M)
    assert cited and set(cited) <= {entry.lower().replace(" ", "-") for entry in entries}
    for cell in notebook.cells:
        is_box = cell.source.startswith("> ") and "default run" in cell.source
        assert is_box == ("reference-run" in tags[cell.id]), cell.id
        assert not cell.source.startswith("> **In the default run"), "the finding comes first"
        assert "NBVAL" not in cell.source
    assert {cell_id for cell_id, _ in guards(path)} <= tags.keys()
    problems = [cell for cell in notebook.cells if "problem" in tags[cell.id]]
    assert problems and all(cell.metadata[STARTER] == cell.source for cell in problems)
    assert (path.parent / "solutions" / f"{path.stem}.py").is_file()


@pytest.mark.parametrize("part", dict.fromkeys(lesson.part for lesson in lessons()))
def test_a_part_of_several_lessons_ends_in_a_quiz(part):
    assert part, "a notebook is missing from notebooks/lessons.toml"
    members = [nbformat.read(lesson.notebook, 4) for lesson in lessons() if lesson.part == part]
    cells = [cell for notebook in members for cell in notebook.cells]
    if len(members) == 1:
        assert not any(map(is_quiz, cells))
        return
    [quiz] = filter(is_quiz, cells)
    assert quiz is cells[-2] and cells[-1].source.startswith("## Further reading")
    assert quiz.cell_type == "markdown" and quiz.source.startswith(f"## Quiz: {part}\n")
    assert 4 <= len(re.findall(r"<details>\s*<summary>Answer</summary>", quiz.source)) <= 6
    assert "```" not in quiz.source


def test_the_overviews_map_is_current_and_its_hour_follows_real_headings():
    text = prose(nbformat.read(OVERVIEW, 4))
    assert text == refreshed(text), "make refresh ONLY=docs"
    assert all(f"]({path.name})" in text.partition("## The whole course")[2] for path in NOTEBOOKS)
    steps = re.findall(r'^\| \[\d+\]\((\S+)\) \| "(.*)" \|.*\| (\d+) \|$', text, re.MULTILINE)
    for name, heading, _ in steps:
        assert f"\n## {heading}\n" in prose(nbformat.read(OVERVIEW.with_name(name), 4))
    assert sum(int(minutes) for *_, minutes in steps) == 60 and steps[-1][0].startswith("08")
