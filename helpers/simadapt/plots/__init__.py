"""Frames in, pictures out. `style` has the colours that the whole course shares."""

from simadapt.plots.learners import figure_2, plot_accuracy
from simadapt.report.page import write_report
