"""Live panels for JupyterLab."""

from simadapt.collecting.interview import FolderInterview
from simadapt.widgets.panel import Panel, StudyPanel

__all__ = ["FolderInterview", "Panel", "StudyPanel"]
