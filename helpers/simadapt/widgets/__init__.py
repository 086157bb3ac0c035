"""Live panels for JupyterLab."""

from simadapt.collecting.interview import FolderInterview
from simadapt.widgets.map import MapPanel
from simadapt.widgets.panel import Panel, StudyPanel
