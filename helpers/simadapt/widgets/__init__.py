"""Asking a person: an interview, its live panel and a still of it; and figures with sliders."""

from simadapt.collecting._answer_files import save
from simadapt.collecting._interview import FolderInterview, Interview
from simadapt.widgets.panel import Panel, StudyPanel
from simadapt.widgets.pictures import draw_items
from simadapt.widgets.pictures import still as panel_still
from simadapt.widgets.sliders import explore, is_live

__all__ = [
    "FolderInterview",
    "Interview",
    "Panel",
    "StudyPanel",
    "draw_items",
    "explore",
    "is_live",
    "panel_still",
    "save",
]
