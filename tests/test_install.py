"""The course works from a wheel, a git URL and a conda environment, away from the checkout."""

import os
import shutil
import subprocess
import sys
import venv

import pytest

from simadapt.course.catalogue import find_notebooks
from simadapt.files import course_folder

pytestmark = pytest.mark.slow
ROOT = course_folder()


def call(*command, cwd):
    environment = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "VIRTUAL_ENV")}
    result = subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8"
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def use(simadapt, folder, *notebooks):
    folder.mkdir()
    call(simadapt, "copy", "course", cwd=folder)
    assert len(list(folder.glob("course/notebooks/*.ipynb"))) == len(find_notebooks([]))
    assert call(simadapt, "fit", "course/data/example", cwd=folder).startswith("facet,weight")
    call(simadapt, "run", *notebooks, cwd=folder)
    index = (folder / "runs/index.html").read_text("utf-8")
    pages = sorted(path.name for path in folder.glob("runs/[0-9]*.html"))
    assert [page[:2] for page in pages] == list(notebooks) and all(page in index for page in pages)


def test_a_wheel_and_then_a_git_url_in_a_new_environment(tmp_path):
    call(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT, cwd=tmp_path)
    venv.create(tmp_path / "env", with_pip=True)
    pip, simadapt = tmp_path / "env/bin/pip", tmp_path / "env/bin/simadapt"
    [wheel] = tmp_path.glob("*.whl")
    call(pip, "install", "--no-compile", "-c", ROOT / "requirements.txt", wheel, cwd=tmp_path)
    use(simadapt, tmp_path / "from wheel", "00", "17")
    figures = tmp_path / "from wheel/course/figures"
    call(simadapt, "paper", "questions", "--redraw", "--out", figures, cwd=tmp_path)
    assert (figures / "runs/questions.ipynb").is_file()

    call(pip, "uninstall", "--yes", "simadapt", cwd=tmp_path)
    call(pip, "install", f"git+{ROOT.as_uri()}", cwd=tmp_path)
    use(simadapt, tmp_path / "from git", "00")


@pytest.mark.skipif(not shutil.which("micromamba"), reason="micromamba is not installed")
def test_the_conda_environment(tmp_path):
    call("git", "clone", "--quiet", ROOT, "clone", cwd=tmp_path)
    create = ["micromamba", "create", "--yes", "--prefix", tmp_path / "env"]
    call(*create, "--file", "environment.yml", cwd=tmp_path / "clone")
    use(tmp_path / "env/bin/simadapt", tmp_path / "elsewhere", "06")
