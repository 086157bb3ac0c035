"""The full-size experiments behind figures/. They never fall back to built-in data.

Each has a module with `SETTINGS` (its sizes and seeds, for the record),
`compute(n_jobs)`, which returns tables by name, and `draw(table)`, which returns figures by name
and reads those tables through the function `table`.
"""

import io
import json
import time
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt

from simadapt import provenance
from simadapt.course.experiment import store_table, stored_table
from simadapt.files import write_atomically
from simadapt.style import use_style

EXPERIMENTS = {  # the name on the command line, and the module
    "comparison": "comparison.full_size",
    "generalisation": "generalisation.full_size",
    "timbre": "timbre.full_size",
    "things": "things.full_size",
    "questions": "questions.full_size",
    "svml": "svml.full_size",
    "svml_controls": "svml.svml_controls",
    "svml_tables": "svml.svml_tables",
    "deep_features": "deep_features.full_size",
    "rectangles": "deep_features.rectangles",
    "sources": "deep_features.sources",
    "report": "report.full_size",
    "ratings": "ratings",
    "features": "features.full_size",  # last, because it needs the extra `encoders`
}


def run_experiment(name: str, folder: Path, n_jobs: int = -1) -> None:
    """Compute one experiment, resuming finished jobs, and write its tables, record and figures."""
    experiment = import_module(f"simadapt.experiments.{EXPERIMENTS[name]}")
    provenance.checksums.clear()
    start = time.perf_counter()
    tables = experiment.compute(n_jobs)
    for table_name, table in tables.items():
        store_table(table_name, table, folder)
    record = {"settings": experiment.SETTINGS, "tables": list(tables)} | provenance.record()
    write_atomically(folder / "records" / f"{name}.json", json.dumps(record, indent=1) + "\n")
    draw_experiment(name, folder)
    print(f"{name}: done in {time.perf_counter() - start:.0f} s")


def draw_experiment(name: str, folder: Path) -> None:
    """Draw one experiment's figures from the tables in `folder`."""
    use_style()
    experiment = import_module(f"simadapt.experiments.{EXPERIMENTS[name]}")
    figures = experiment.draw(lambda table: stored_table(table, folder))
    for figure_name, figure in figures.items():
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=150)
        plt.close(figure)
        write_atomically(folder / f"{figure_name}.png", picture.getvalue())
