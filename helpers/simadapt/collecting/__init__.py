"""Collecting judgments: choosing questions, interviews and their answer files."""

from simadapt.collecting._questions import (
    Questioner,
    answer_rows,
    as_questions,
    entropy,
    information_gain,
)

__all__ = ["Questioner", "answer_rows", "as_questions", "entropy", "information_gain"]
