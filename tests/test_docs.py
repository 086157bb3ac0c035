"""The README and docs agree with figures/tables and with the code, and their links work.

refresh.py describes the comments that mark a quoted figure or table, and rewrites them.
"""

import json
import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from refresh import FIGURE, PAGES, ROOT, TABLE, refreshed

import simadapt
from simadapt.course.catalogue import experiments, find_notebooks, plan_runs
from simadapt.course.experiment import stored_table
from simadapt.datasets.download import SOURCES
from simadapt.learners.names import LEARNERS


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_quoted_figures_match_the_tables(page):
    text = page.read_text(encoding="utf-8")
    assert len(FIGURE.findall(text)) + len(TABLE.findall(text)) == text.count("<!--")
    assert text.splitlines() == refreshed(text).splitlines(), "make refresh ONLY=docs"


def test_refreshing_rewrites_stale_numbers_with_their_own_decimals(monkeypatch):
    table = pd.DataFrame({"name": ["a", "b", "c"], "n": [1234, 5, 6], "x": [0.125, -0.001, None]})
    monkeypatch.setattr("refresh.stored_table", lambda name: table)
    marker, head = "<!-- t: name=a: x -->", "<!-- table t -->\n| name | n | x |\n|---|--:|--:|\n"
    assert refreshed(f"0.13{marker}, 9.999{marker}.") == f"0.13{marker}, 0.125{marker}."
    rows = "| a | 1,234 | 0.1 |\n| b | 5 | 0.0 |\n| c | 6 |  |\n"
    for stale in 1, 4:
        assert refreshed(head + stale * "| z | 7 | 0.5 |\n" + "\nEnd") == head + rows + "\nEnd"
    with pytest.raises(ValueError, match="no row with name=z"):
        refreshed("1<!-- t: name=z: x -->")


@pytest.mark.parametrize("experiment", [path.stem for path in experiments()])
def test_each_stored_experiment_rests_on_the_public_data(experiment):
    record = json.loads((ROOT / f"figures/records/{experiment}.json").read_bytes())
    assert not record["fell_back_from"]
    assert all(SOURCES[name]["sha256"] == digest for name, digest in record["data_sha256"].items())
    assert all(len(stored_table(table)) for table in record["tables"])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", page.read_text(encoding="utf-8"))  # code may show a link
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_public_name_learner_and_parameter_is_documented():
    api, parameters = ((ROOT / f"docs/{n}.md").read_text("utf-8") for n in ("api", "parameters"))
    assert [n for n in simadapt.__all__ if f"`{n}" not in api or not getattr(simadapt, n)] == []
    assert [name for name in LEARNERS if f"`{name}`" not in api] == []
    names = {name for plan in plan_runs(find_notebooks([]), {}, "quick") for name in plan.defaults}
    assert [name for name in names if f"`{name}`" not in parameters] == []


@pytest.mark.parametrize("page", ["api", "extending"])
def test_the_pages_python_runs(page, empty_cache):
    text = (ROOT / f"docs/{page}.md").read_text(encoding="utf-8")
    blocks, names = re.findall(r"```python\n(.*?)```", text, re.DOTALL), {"__name__": "__main__"}
    exec("\n".join(blocks), names)
    plt.close("all")
    assert np.isfinite(names["similarity"].weights).all()
