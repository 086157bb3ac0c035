"""Asking a person: an interview, its live panel and a still of it; and figures with sliders."""

from simadapt.collecting.answer_files import save
from simadapt.collecting.interview import FolderInterview, Interview
from simadapt.widgets.panel import StudyPanel

__all__ = ["FolderInterview", "Interview", "StudyPanel", "save"]
