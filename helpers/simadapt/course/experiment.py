"""The stored tables and figures of the notebooks in notebooks/experiments."""

import io
import json
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from simadapt import provenance
from simadapt.course.parameters import N_JOBS, TEXT, check_parameters, one_of
from simadapt.files import course_folder, write_atomically

FIGURES = course_folder() / "figures"


def stored_table(name: str, figures: Path = FIGURES) -> pd.DataFrame:
    """Read the table `name` that a full-size experiment or a benchmark stored in `figures`."""
    return pd.read_csv(figures / "tables" / f"{name}.csv")


def store_table(name: str, table: pd.DataFrame, figures: Path = FIGURES, digits: int = 6) -> None:
    """Write what `stored_table` reads, with this many significant digits."""
    write_atomically(figures / "tables" / f"{name}.csv", _as_csv(table, digits))


def _as_csv(table: pd.DataFrame, digits: int = 6) -> str:
    return table.to_csv(index=False, float_format=f"%.{digits}g", lineterminator="\n")


class Experiment:
    """Where an experiment's notebook keeps its tables and figures.

    Parameters
    ----------
    name : the notebook's name, which is also the name of its record in figures/records.
    namespace : the notebook's `globals()`, with its parameters `recompute`, `tiny`, `out` and
        `n_jobs`. They are checked here.
    """

    def __init__(self, name: str, namespace: MutableMapping[str, Any]) -> None:
        flag = one_of(True, False)
        check_parameters(namespace, recompute=flag, tiny=flag, out=TEXT, n_jobs=N_JOBS)
        self.name, self.tiny = name, namespace["tiny"]
        self.out = Path(namespace["out"]).expanduser() if namespace["out"] else None
        self.computed: dict[str, str] = {}

    def store(self, tables: Mapping[str, pd.DataFrame]) -> None:
        """Keep newly computed tables, by name, and write them to `out` if that is set.

        A tiny run's tables mean nothing, so only their columns are checked.
        """
        for name, table in tables.items():
            if self.tiny:
                if table.empty or set(table.columns) != set(stored_table(name).columns):
                    raise ValueError(f"The tiny run's {name} is not like the stored table.")
                print(f"The tiny run computed {name}. The stored table is shown below.")
                continue
            self.computed[name] = _as_csv(table)
            if self.out:
                store_table(name, table, self.out)
                record = {"tables": list(self.computed)} | provenance.record()
                text = json.dumps(record, indent=1) + "\n"
                write_atomically(self.out / "records" / f"{self.name}.json", text)

    def table(self, name: str) -> pd.DataFrame:
        """The table as this run computed it, or else as it is stored in `out` or the course."""
        if name in self.computed:
            return pd.read_csv(io.StringIO(self.computed[name]))
        return stored_table(name, self.out if self.out and not self.tiny else FIGURES)

    def show(self, name: str, figure: Figure | None = None) -> None:
        """Show the figure, by default the current one, and write it to `out` if that is set."""
        if self.out and not self.tiny:
            picture = io.BytesIO()
            (figure or plt.gcf()).savefig(picture, format="png", dpi=150)
            write_atomically(self.out / f"{name}.png", picture.getvalue())
        plt.show()
