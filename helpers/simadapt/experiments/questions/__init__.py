"""Chosen against random questions (notebook 21)."""

from simadapt.experiments.questions._race import (
    curve_grid,
    mean_curves,
    plot_curves,
    race_results,
    race_simulated,
    simulated_trial,
)

__all__ = [
    "curve_grid",
    "mean_curves",
    "plot_curves",
    "race_results",
    "race_simulated",
    "simulated_trial",
]
