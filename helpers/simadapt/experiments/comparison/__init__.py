"""The paper's comparison of eight learners, and its claims (notebooks 08 and 20)."""

from simadapt.experiments.comparison.claims import CLAIMS, TABLES
from simadapt.experiments.comparison.drawing import outcome_grid, plot_trials
from simadapt.experiments.comparison.peers import ActiveSet, OriginalLibLinear
from simadapt.experiments.comparison.verdicts import judge, outcomes, verdict_table

__all__ = [
    "CLAIMS",
    "TABLES",
    "ActiveSet",
    "OriginalLibLinear",
    "judge",
    "outcome_grid",
    "outcomes",
    "plot_trials",
    "verdict_table",
]
