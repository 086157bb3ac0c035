"""Learners' weights, curves and accuracy. Each learner has the same look in every figure."""

from collections.abc import Iterable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simadapt.learners.names import ADDED_LEARNERS, LEARNERS
from simadapt.style import BLACK, BLUE, GREEN, GREY, LIGHT_GREY, ORANGE, PURPLE, RED, SKY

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
OTHER_MARKERS = ("h", "d", (4, 1, 0), "x", (6, 1, 0), "2", "H")  # (points, 1, 0) is a star

STEP, VIOLATIONS = "constraints used for learning", "violations in the whole set"
MOST_CURVES = 4  # that one panel of Figure 2 picks out
FAMILIES = {
    "earlier work": ["gradient-descent", "qp-change", "liblinear"],
    "slack alone": ["qp-slack", "qp-slack2"],
    "change and slack": ["qp-change-slack", "qp-change-slack2", "qp-change-slack2-heavy"],
    "additions †": ADDED_LEARNERS,
}


def look(name: str) -> dict[str, Any]:
    """The colour, dashes and marker of the learner `name`, as keyword arguments for `ax.plot`."""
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
    """Draw the largest weights as horizontal bars.

    Parameters
    ----------
    table : a row per facet, with the columns facet and weight, and perhaps low and high.
    ax : the axes to draw on.
    top : how many facets to show, by the absolute size of their weights.
    learner : the learner whose colour the bars take.
    """
    shown = table.loc[table.weight.abs().nlargest(top).index]
    rows = np.arange(len(shown))
    ax.barh(rows, shown.weight, color=look(learner)["color"], height=0.7)
    if "low" in shown:
        ax.hlines(rows, shown.low, shown.high, color=BLACK, linewidth=1.2)
    ax.set_yticks(rows, shown.facet, parse_math=False)
    ax.set(xlabel="weight (uniform = 1)", ylim=(len(shown) - 0.4, -0.6))


def plot_accuracy(table: pd.DataFrame, ax: Axes) -> None:
    """Draw each model's held-out accuracy, with its interval, beside its training accuracy.

    Parameters
    ----------
    table : a row per model, as from `summarise`.
    ax : the axes to draw on.
    """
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


def plot_curves(
    curves: pd.DataFrame, picked: list[str], ax: Axes, styles: dict[str, Any] | None = None
) -> None:
    """Draw the mean curves on one set of constraints: some learners in colour, the rest in grey.

    Parameters
    ----------
    curves : the rows of `mean_curves` for one set.
    picked : the learners to draw in colour. The key gives the final count of each.
    ax : the axes to draw on.
    styles : each learner's `look`, where several panels must agree on those of unknown learners.
    """
    styles, lines, labels = styles or looks(picked), list[Any](), []
    for name, curve in curves.groupby("learner", sort=False):
        if name not in picked:
            ax.plot(curve.step, curve["mean"], color=LIGHT_GREY, linewidth=0.7, zorder=1)
            continue
        # About five markers on a curve, staggered so that equal curves both show.
        spacing = max(len(curve) // 5, 1)
        marked = (len(lines) * spacing // len(picked), spacing)
        lines += ax.plot(curve.step, curve["mean"], markevery=marked, **styles[str(name)])
        labels.append(f"{legend_name(str(name))}: {curve['mean'].iloc[-1]:.0f}")
    if lines:
        ax.legend(lines, labels, loc="upper right", handlelength=3, fontsize="small")
    low, high = curves["mean"].min(), curves["mean"].max()
    span = max(high - low, 1)
    ax.set_ylim(low - 0.04 * span, high + 0.2 * span)  # room for the key


@plt.rc_context({"text.parse_math": False})  # type: ignore[operator]  # labels stay text
def figure_2(curves: pd.DataFrame, dataset: str) -> Figure:
    """The paper's Figure 2: the learners' mean curves, with a panel for each family and set.

    Parameters
    ----------
    curves : the result of `mean_curves`.
    dataset : the data's name, for the title.

    Returns
    -------
    Figure
    """
    names, sets = list(curves.learner.unique()), curves.constraint_set.unique()
    families, styles = _families(names), looks(names)
    rows_per_set = -(-len(families) // 5)
    columns = -(-len(families) // rows_per_set)
    size = max(3.1 * columns, 7), 0.7 + 3.1 * rows_per_set * len(sets)
    figure, grid = plt.subplots(
        rows_per_set * len(sets), columns, figsize=size, sharex="row", sharey="row", squeeze=False
    )
    for kind, axes in zip(sets, grid.reshape(len(sets), -1), strict=True):
        set_name = "full set" if kind == "all" else f"{kind} set"
        for (title, members), ax in zip(families, axes, strict=False):
            plot_curves(curves[curves.constraint_set == kind], members, ax, styles)
            ax.set_title(f"{title}, {set_name}" if title else set_name)
        for ax in axes[len(families) :]:
            ax.set_axis_off()
    figure.supxlabel(STEP)
    figure.supylabel(VIOLATIONS)
    key = ", with the final count" + ("; grey: the other learners" if len(families) > 1 else "")
    figure.suptitle(f"{dataset}: mean violations{key}")
    return figure


def _families(names: list[str]) -> list[tuple[str, list[str]]]:
    """The title and the learners of each panel of Figure 2."""
    if len(names) <= MOST_CURVES:
        return [("", names)]
    panels = [(title, [n for n in names if n in family]) for title, family in FAMILIES.items()]
    others = [name for name in names if not any(name in members for _, members in panels)]
    panels += [("others", others[k : k + MOST_CURVES]) for k in range(0, len(others), MOST_CURVES)]
    return [(title, members) for title, members in panels if members]
