"""The tables of the full-size experiments, which `make paper` writes and notebooks quote."""

import pandas as pd

from simadapt.storage import course_folder


def stored_table(name: str) -> pd.DataFrame:
    """figures/tables/NAME.csv, from the checkout or the installed package."""
    return pd.read_csv(course_folder() / "figures" / "tables" / f"{name}.csv")
