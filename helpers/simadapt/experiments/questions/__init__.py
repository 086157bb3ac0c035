"""Chosen against random questions (notebook 11)."""

from simadapt.experiments.questions._race import (
    curve_grid,
    mean_curves,
    plot_curves,
    race_results,
    race_simulated,
    simulated_trial,
)
from simadapt.released import old_names

__all__ = [
    "curve_grid",
    "mean_curves",
    "plot_curves",
    "race_results",
    "race_simulated",
    "simulated_trial",
]
__getattr__ = old_names(__name__)
