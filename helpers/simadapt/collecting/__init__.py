"""Collecting judgments: choosing questions, interviews, their answer files and the survey."""

from simadapt.collecting.answer_files import study_folder
from simadapt.collecting.server import serve_survey
from simadapt.collecting.survey import write_survey
