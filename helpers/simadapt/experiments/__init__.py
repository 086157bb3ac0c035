"""The experiments behind figures/, a subfolder each, and their stored tables."""

from simadapt.course.experiment import stored_table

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
