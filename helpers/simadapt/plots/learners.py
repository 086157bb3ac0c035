"""Learners' weights and held-out accuracy. Each learner has the same look in every figure."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from simadapt.learners.names import LEARNERS
from simadapt.style import BLACK, BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY

# Learners that share a panel of Figure 2 differ in all three, and no two share a marker.
LOOKS = {
    "gradient-descent": (ORANGE, "-", "o"),
    "qp-change": (SKY, ":", "s"),
    "liblinear": (RED, "--", "v"),
    "qp-slack": (GREEN, "-", "^"),
    "qp-slack2": ("#882255", "--", "D"),
    "qp-change-slack": (BLUE, "-", "P"),
    "qp-change-slack2": (PURPLE, "-.", "X"),
    "qp-change-slack2-heavy": ("#8C6D1F", "--", "p"),
    "max-margin": ("#117777", "-", "<"),
    "fewest-violations": (BLACK, ":", "*"),
    "logistic": ("#7E6FD0", "--", ">"),
}
# For other labels. The three lengths share no factor, so 140 labels have 140 looks.
OTHER_COLOURS = (GREY, "#332288", "#AA4499", "#999933", "#44AA99")
OTHER_DASHES = ("-.", "-", "--", ":")
OTHER_MARKERS = ("h", "d", (4, 1, 0), "x", (6, 1, 0), "+", "H")  # (points, 1, 0) is a star


def look(name: str) -> dict[str, Any]:
    """Keyword arguments for `ax.plot`."""
    return looks([name])[name]


def looks(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """A `look` for each name. Those that the course does not know get one each, in turn."""
    names = list(dict.fromkeys(names))
    cycles = OTHER_COLOURS, OTHER_DASHES, OTHER_MARKERS
    others = {
        name: tuple(cycle[k % len(cycle)] for cycle in cycles)
        for k, name in enumerate(name for name in names if name not in LOOKS)
    }
    keys = "color", "linestyle", "marker"
    return {name: dict(zip(keys, (LOOKS | others)[name], strict=True)) for name in names}


def legend_name(name: str) -> str:
    """The learner's name, with a dagger if it is an addition to the paper."""
    return f"{name} †" if name in LEARNERS and not LEARNERS[name].in_paper else name


def plot_weights(
    table: pd.DataFrame, ax: Axes, *, top: int = 15, learner: str = "logistic"
) -> None:
    """Bars for the largest weights of a table with facet, weight and perhaps low and high."""
    shown = table.loc[table.weight.abs().nlargest(top).index]
    rows = np.arange(len(shown))
    ax.barh(rows, shown.weight, color=look(learner)["color"], height=0.7)
    if "low" in shown:
        ax.hlines(rows, shown.low, shown.high, color=BLACK, linewidth=1.2)
    ax.set_yticks(rows, shown.facet, parse_math=False)
    ax.set(xlabel="weight (uniform = 1)", ylim=(len(shown) - 0.4, -0.6))


def plot_accuracy(table: pd.DataFrame, ax: Axes) -> None:
    """A row per model of `summarise`: its training and its held-out accuracy."""
    names = [str(name) for name in table.index]
    styles = looks(names)
    for y, (name, row) in enumerate(table.iterrows()):
        style = styles[str(name)]
        ax.hlines(y, row.low, row.high, color=style["color"])
        ax.plot(row["held out"], y, **style, markersize=8, markeredgewidth=1.5)
        ax.plot(row.training, y, "|", color=GREY, markersize=10, markeredgewidth=2)
    ax.plot([], [], "o-", color="black", label="held out, 95% interval")
    ax.plot([], [], "|", color=GREY, markersize=10, markeredgewidth=2, label="training")
    ax.set_yticks(range(len(table)), [legend_name(name) for name in names], parse_math=False)
    ax.set(xlabel="constraints satisfied (%)", ylim=(len(table) - 0.4, -0.6))
    ax.grid(axis="x", linewidth=0.5)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
