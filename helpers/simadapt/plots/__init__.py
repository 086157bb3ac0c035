"""Frames in, pictures out. `style` has the colours that the whole course shares."""

from simadapt._style import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    LIGHT_GREY,
    ORANGE,
    PURPLE,
    RED,
    SKY,
    plain_log_ticks,
    use_style,
)
from simadapt.plots._constraints import plot_answers, plot_pair_graph, plot_pebbles, plot_triangle
from simadapt.plots.comparison import figure_1, figure_2, plot_kappas, plot_weight_table
from simadapt.plots.learners import legend_name, look, plot_accuracy, plot_weights
from simadapt.plots.svml import plot_boundary, plot_classes, plot_contour, plot_trace
from simadapt.report._figures import (
    plot_intervals,
    plot_ladder,
    plot_map,
    plot_pictures,
    plot_worth,
)
from simadapt.report._page import write_report

__all__ = [
    "BLACK",
    "BLUE",
    "GREEN",
    "GREY",
    "LIGHT_GREY",
    "ORANGE",
    "PURPLE",
    "RED",
    "SKY",
    "figure_1",
    "figure_2",
    "legend_name",
    "look",
    "plain_log_ticks",
    "plot_accuracy",
    "plot_answers",
    "plot_boundary",
    "plot_classes",
    "plot_contour",
    "plot_intervals",
    "plot_kappas",
    "plot_ladder",
    "plot_map",
    "plot_pair_graph",
    "plot_pebbles",
    "plot_pictures",
    "plot_trace",
    "plot_triangle",
    "plot_weight_table",
    "plot_weights",
    "plot_worth",
    "use_style",
    "write_report",
]
