"""Collecting judgments: choosing questions, interviews, their answer files and the survey."""

from simadapt.collecting._answer_files import study_folder
from simadapt.collecting._questions import (
    Questioner,
    answer_rows,
    as_questions,
    entropy,
    information_gain,
)
from simadapt.collecting._survey import write_survey

__all__ = [
    "Questioner",
    "answer_rows",
    "as_questions",
    "entropy",
    "information_gain",
    "study_folder",
    "write_survey",
]
