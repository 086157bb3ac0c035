"""The experiments behind figures/, a subfolder each, and their stored tables."""

from simadapt.experiments.tables import stored_table
from simadapt.released import old_names

__all__ = [
    "questions",
    "svml",
    "comparison",
    "deep_features",
    "report",
    "generalisation",
    "stored_table",
    "things",
    "timbre",
    "features",
]
__getattr__ = old_names(__name__)
