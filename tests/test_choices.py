"""Every value that a lesson lists for a parameter runs to the lesson's end."""

from unittest.mock import patch

import matplotlib.pyplot as plt
import pytest
from IPython.display import display

from simadapt.course.catalogue import find_notebooks, missing_extra, read_notebook

SMALL = {"n_jobs": 1, "n_splits": 2, "max_rows": 500}  # enough to try a choice of data


def listed_choices():
    """(notebook, parameter, value) for all but the defaults, which other tests run."""
    for path in find_notebooks([]):
        notebook, values = read_notebook(path), {}
        parameters, check = [cell.source for cell in notebook.cells if cell.cell_type == "code"][:2]
        with patch("simadapt.course.check_parameters") as checked:
            exec(f"{parameters}\n{check}", values)
        automatic = notebook.metadata.get("simadapt", {}).get("paper", {}).get("dataset")
        for name, rule in checked.call_args.kwargs.items():
            for value in rule.choices:
                if value != values[name] and (name, value) != ("dataset", automatic):
                    yield pytest.param(path, name, value, id=f"{path.stem}-{name}-{value}")


@pytest.mark.slow
@pytest.mark.real_data
@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
@pytest.mark.parametrize(("path", "name", "value"), list(listed_choices()))
def test_a_listed_choice_runs(path, name, value, tmp_path, monkeypatch):
    """The cells run in this process, and draw nothing, which saves most of a kernel's time."""
    if reason := missing_extra(path):
        pytest.skip(reason)
    monkeypatch.chdir(tmp_path)
    parameters, *cells = [c.source for c in read_notebook(path).cells if c.cell_type == "code"]
    values = {"__name__": "__main__", "display": display}
    exec(parameters, values)
    values |= {key: small for key, small in SMALL.items() if key in values} | {name: value}
    with plt.rc_context():
        for cell in cells:
            exec(cell, values)
            plt.close("all")
    assert values["results"] and values[name] == value
