"""The notebooks: outputs, exercise answers, other data, and the course's conventions."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys

import nbformat
import pytest

from simadapt.cli import main
from simadapt.course.catalogue import find_notebooks, plan_runs
from simadapt.storage import PACKAGE, course_folder

NOTEBOOKS = find_notebooks([])
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def prose(notebook):
    return "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")


def answers(notebook):
    folded = re.findall(r"<details>.*?</details>", prose(notebook), re.DOTALL)
    return ["\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)) for text in folded]


def nbval(path, folder, *, strict, **environment):
    """Run a copy with the exercise answers appended. nbval runs those, and compares the rest."""
    notebook = nbformat.read(path, 4)
    notebook.cells += [nbformat.v4.new_code_cell(code) for code in answers(notebook)]
    nbformat.write(notebook, folder / path.name)
    mode = "--nbval" if strict else "--nbval-lax"
    command = [sys.executable, "-m", "pytest", "-xq", mode, "--nbval-current-env", path.name]
    options = {"cwd": folder, "env": os.environ | environment, "capture_output": True, "text": True}
    return subprocess.run(command, **options)


@pytest.mark.real_data
@every_notebook
def test_outputs_and_answers_on_the_real_data(path, tmp_path):
    result = nbval(path, tmp_path, strict=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("in_slow_suite", [False, pytest.param(True, marks=pytest.mark.slow)])
@every_notebook
def test_assertions_and_answers_on_built_in_data(path, in_slow_suite, missing_data, tmp_path):
    if in_slow_suite == bool(missing_data):
        pytest.skip("runs in `make test` without the real data, and in `make test-slow` with it")
    nothing = {"SIMADAPT_DATA": "", "SIMADAPT_CACHE": str(tmp_path), "SIMADAPT_OFFLINE": "1"}
    result = nbval(path, tmp_path, strict=False, **nothing)
    assert result.returncode == 0, result.stdout


@pytest.mark.slow
@pytest.mark.real_data
def test_strict_nbval_notices_a_broken_learner(tmp_path):
    # This change trips no assertion in the notebook: only the comparison of outputs can see it.
    source = shutil.copytree(PACKAGE, tmp_path / "broken/simadapt") / "learners/gradient_descent.py"
    source.write_text(source.read_text().replace("decay: float = 0.6", "decay: float = 0.5"))
    [path] = find_notebooks(["04"])
    result = nbval(path, tmp_path, strict=True, PYTHONPATH=str(tmp_path / "broken"))
    assert result.returncode == 1 and "mismatch" in result.stdout


@pytest.mark.slow
@pytest.mark.parametrize("path", NOTEBOOKS[1:10], ids=lambda path: path.stem)
def test_a_study_folder_runs_and_makes_no_claims_about_music(path, tmp_path):
    folder = str(course_folder() / "data" / "example")
    assert main(["run", path.stem, "-p", "dataset", folder, "--out", str(tmp_path)]) == 0
    notebook = nbformat.read(tmp_path / path.name, 4)
    shown = [
        o.get("text") or o.data.get("text/plain")
        for c in notebook.cells
        for o in c.get("outputs", [])
    ]
    assert not re.findall(
        r"MagnaTagATune|music|\bclips?\b(?! them)", prose(notebook) + str(shown), re.I
    )


def test_there_are_eighteen_notebooks_and_both_profiles_are_valid():
    assert [path.stem[:2] for path in NOTEBOOKS] == [f"{n:02d}" for n in range(18)]
    plan_runs(NOTEBOOKS, {}, "quick")
    for plan in plan_runs(NOTEBOOKS, {}, "paper")[:-1]:  # the last has its own example data
        assert (plan.defaults | plan.changes).get("dataset") != "auto", plan.notebook.stem


@every_notebook
def test_conventions(path):
    notebook = nbformat.read(path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.metadata.get("tags") for cell in code[:2]] == [
        ["parameters"],
        ["check-parameters"],
    ]
    for statement in ast.parse(code[0].source).body:
        ast.literal_eval(statement.value)
        assert f"{statement.targets[0].id}=" in code[1].source
    assert notebook.metadata.kernelspec.name == "python3"
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert any(re.search(r"^results = ", cell.source, re.MULTILINE) for cell in code)
    assert 2 <= len(answers(notebook)) <= 3 and all("assert" in a for a in answers(notebook))
    for output in (output for cell in code for output in cell.outputs):
        assert output.output_type != "error" and output.get("name") != "stderr"
        output.get("data", {}).pop("image/png", None)
        assert not re.search(r"site-packages|/(home|root|tmp|work|Users)/", json.dumps(output))
    for target in re.findall(r"\]\((?!https?:|#)([^)#\s]+)", prose(notebook)):
        assert (path.parent / target).exists(), target
