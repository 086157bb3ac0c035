"""The core lessons on rankings and ratings, and the boxes that quote their default runs."""

import re
from itertools import combinations

import nbformat
import numpy as np
import pandas as pd
import pytest

from simadapt.commands.main import main
from simadapt.course.catalogue import find_notebooks

CORE = find_notebooks(["01", "02", "03", "04", "05", "06", "07", "09"])
ITEMS, FEATURES = 14, ["span", "tint", "heft"]


def write_study(folder, kind):
    """Invented answers from the weights 8, 4 and 0, with noise."""
    rng = np.random.default_rng(0)
    items = pd.DataFrame(rng.random((ITEMS, 3)), columns=FEATURES)
    values, ids = items.to_numpy(), np.array([f"shell{k}" for k in range(ITEMS)])
    distance = np.abs(values[:, None] - values) @ [8, 4, 0]
    if kind == "rankings":  # two of five, best first
        shown = np.array([rng.choice(ITEMS, 6, replace=False) for _ in range(40)])
        felt = distance[shown[:, :1], shown[:, 1:]] - rng.gumbel(size=(40, 5))
        chosen = np.take_along_axis(shown[:, 1:], felt.argsort()[:, :2], axis=1)
        names = ["anchor", *(f"option{k}" for k in range(1, 6)), "choice1", "choice2"]
        judgments = pd.DataFrame(ids[np.hstack([shown, chosen])], columns=names)
    else:
        judgments = pd.DataFrame(
            [
                (subject, ids[a], ids[b], round(distance[a, b] + rng.normal(), 2))
                for subject in ("first", "second")
                for a, b in combinations(range(ITEMS), 2)
            ],
            columns=["subject", "item1", "item2", "dissimilarity"],
        )
    folder.mkdir()
    items.assign(id=ids).to_csv(folder / "items.csv", index=False)
    judgments.to_csv(folder / "judgments.csv", index=False)


# Run in the lesson's kernel. What a constraint was read from must lie in one fold.
NO_LEAK = """
s, a, b = (constraints[name] for name in ("anchor", "closer", "farther"))
if "dissimilarity" in study.judgments:
    pairs = [frozenset(pair) for other in (a, b) for pair in zip(s, other)]
    assert pd.Series(np.tile(folds, 2)).groupby(pd.Series(pairs), sort=False).nunique().max() == 1
else:
    for trial in study.judgments.itertuples():
        shown = [getattr(trial, f"option{k}") for k in range(1, 6)]
        own = (s == trial.anchor) & a.isin([trial.choice1, trial.choice2]) & b.isin(shown)
        assert pd.Series(folds[own]).value_counts().max() >= 7  # 4 + 3 constraints
assert len(ablations) == 4
assert table["held out"]["logistic"] > 70
"""


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["rankings", "ratings"])
def test_lesson_09_learns_from_rankings_and_ratings_without_a_leak(kind, tmp_path):
    write_study(tmp_path / "study", kind)
    notebook = nbformat.read(CORE[-1], 4)
    notebook.cells.append(nbformat.v4.new_code_cell(NO_LEAK))
    nbformat.write(notebook, tmp_path / CORE[-1].name)
    parameters = {"dataset": tmp_path / "study", "run_ablations": True, "n_jobs": 1}
    flags = [str(word) for pair in parameters.items() for word in ("-p", *pair)]
    assert main(["run", str(tmp_path / CORE[-1].name), *flags, "--out", str(tmp_path / "out")]) == 0


@pytest.mark.parametrize("path", CORE, ids=lambda path: path.stem)
def test_a_box_names_parameters_at_their_defaults(path):
    cells = nbformat.read(path, 4).cells
    defaults = {line.split("  #")[0].replace(" ", "") for line in cells[1].source.splitlines()}
    for cell in cells:
        if "reference-run" in cell.metadata.get("tags", []):
            run = re.match(r"> \*\*In the default run\*\* \((.*?)\):", cell.source)[1]
            assert set(re.findall(r"`(.*?)`", run)) <= defaults, cell.id
