"""The paper's Figures 1 and 2, and the pictures that go with them (notebooks 08 and 20)."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simadapt.learners.names import ADDED_LEARNERS, LEARNERS
from simadapt.plots.learners import legend_name, looks
from simadapt.style import BLACK, BLUE, GREEN, GREY, LIGHT_GREY, ORANGE, RED

STEP, VIOLATIONS = "constraints used for learning", "violations in the whole set"
ADDITION = "† an addition to the paper"
ACROSS = 4  # panels in a row, and the most curves that one panel of Figure 2 picks out
SET_COLOURS, SET_DASHES = (
    (RED, BLUE, GREEN, ORANGE, BLACK),
    ("-", "--", "-.", (0, (5, 1, 1, 1, 1, 1))),
)
FAMILIES = {
    "earlier work": ["gradient-descent", "qp-change", "liblinear"],
    "slack alone": ["qp-slack", "qp-slack2"],
    "change and slack": ["qp-change-slack", "qp-change-slack2", "qp-change-slack2-heavy"],
    "additions †": ADDED_LEARNERS,
}
labels_stay_text: Any = plt.rc_context({"text.parse_math": False})  # a decorator


def plot_panel(
    curves: pd.DataFrame, clouds: pd.DataFrame, ax: Axes, sets: Sequence[str] = ("all", "selected")
) -> None:
    """One learner: every run as points, the mean on each set, and the uniform baselines.

    A set's place in `sets` decides its look.
    """
    points = clouds.assign(violations=clouds.violations.astype(str).str.split()).explode(
        "violations"
    )
    ax.plot(points.step, points.violations.astype(int), ".", color=LIGHT_GREY, markersize=1.5)
    name, styles = curves.learner.iloc[0], _set_looks([*sets, *curves.constraint_set.unique()])
    for kind, curve in curves.groupby("constraint_set", sort=False):
        ax.axhline(curve["mean"].iloc[0], color=GREY, linestyle=":", linewidth=1)
        ax.plot(curve.step, curve["mean"], **styles[str(kind)])
    in_paper = LEARNERS[name].in_paper if name in LEARNERS else None
    ax.set_title(f"{legend_name(name)}\n{in_paper or ''}", fontsize="medium")


@labels_stay_text
def figure_1(curves: pd.DataFrame, clouds: pd.DataFrame, dataset: str) -> Figure:
    """A panel per learner on shared axes, and a key in a spare panel or beside them."""
    names, sets = _learners(curves), list(curves.constraint_set.unique())
    rows = -(-len(names) // ACROSS)
    figure, grid = plt.subplots(rows, ACROSS, figsize=(11, 2.7 * rows), sharex=True, sharey=True)
    axes = grid.ravel()
    for name, ax in zip(names, axes, strict=False):
        plot_panel(curves[curves.learner == name], clouds[clouds.learner == name], ax, sets)
    for column in range(max(len(names) - ACROSS, 0), len(names)):
        axes[column].tick_params(labelbottom=True)
    for ax in axes[len(names) :]:
        ax.set_axis_off()
    key = axes[min(len(names), len(axes) - 1)]
    for kind, style in _set_looks(sets).items():
        key.plot([], [], **style, label=f"mean, {_set_name(kind)}")
    key.plot([], [], ".", color=LIGHT_GREY, label="single permutations")
    key.plot([], [], ":", color=GREY, label="uniform weights")
    if set(names) & set(ADDED_LEARNERS):
        key.plot([], [], " ", label=ADDITION)
    if len(names) < len(axes):
        key.legend(loc="center")
    else:
        figure.legend(loc="outside right center")
    key.set_ylim(bottom=-0.02 * key.get_ylim()[1])
    figure.supxlabel(STEP)
    figure.supylabel(VIOLATIONS)
    figure.suptitle(f"{dataset}: each learner, one step at a time")
    return figure


def plot_curves(
    curves: pd.DataFrame, ax: Axes, styles: Mapping[str, dict[str, Any]] | None = None
) -> None:
    """One line per learner, on one constraint set."""
    groups, styles = curves.groupby("learner", sort=False), styles or looks(curves.learner)
    for k, (name, curve) in enumerate(groups):
        spacing = _few_markers(curve, k / groups.ngroups)
        ax.plot(
            curve.step, curve["mean"], label=legend_name(str(name)), markevery=spacing,
            markersize=6, linewidth=1.5, **styles[str(name)],
        )  # fmt: skip
    ax.set(xlabel=STEP, ylabel=VIOLATIONS)


@labels_stay_text
def figure_2(curves: pd.DataFrame, dataset: str) -> Figure:
    """The mean curves. Each panel picks out a few learners on one set, with the rest in grey."""
    names, sets = _learners(curves), curves.constraint_set.unique()
    families, styles = _families(names), looks(names)
    rows_per_set = -(-len(families) // (ACROSS + 1))
    columns = -(-len(families) // rows_per_set)
    size = max(3.1 * columns, 7), 0.7 + 3.1 * rows_per_set * len(sets)
    figure, grid = plt.subplots(
        rows_per_set * len(sets), columns, figsize=size, sharex="row", sharey="row", squeeze=False
    )
    for kind, axes in zip(sets, grid.reshape(len(sets), -1), strict=True):
        on_set = curves[curves.constraint_set == kind]
        for (title, members), ax in zip(families, axes, strict=False):
            _pick_out(on_set, members, styles, ax)
            ax.set_title(f"{title}, {_set_name(kind)}" if title else _set_name(kind))
        for ax in axes[len(families) :]:
            ax.set_axis_off()
    figure.supxlabel(STEP)
    figure.supylabel(VIOLATIONS)
    key = ", with the final count" + ("; grey: the other learners" if len(families) > 1 else "")
    figure.suptitle(f"{dataset}: mean violations{key}")
    return figure


def _pick_out(
    curves: pd.DataFrame, members: list[str], styles: Mapping[str, dict[str, Any]], ax: Axes
) -> None:
    picked = curves.learner.isin(members)
    for _, curve in curves[~picked].groupby("learner"):
        ax.plot(curve.step, curve["mean"], color=LIGHT_GREY, linewidth=0.7)
    background = len(ax.lines)
    plot_curves(curves[picked], ax, styles)
    finals = curves[picked].groupby("learner", sort=False)["mean"].last()
    labels = [f"{legend_name(str(name))}: {final:.0f}" for name, final in finals.items()]
    if labels:
        ax.legend(
            ax.lines[background:], labels, loc="upper right", handlelength=3, fontsize="small"
        )
    low, high = curves["mean"].min(), curves["mean"].max()
    span = max(high - low, 1)
    ax.set(xlabel="", ylabel="", ylim=(low - 0.04 * span, high + 0.2 * span))  # room for the key


def _learners(curves: pd.DataFrame) -> list[str]:
    """The course's learners in their usual order, then any others as they come."""
    present = list(curves.learner.unique())
    return list(dict.fromkeys([*(name for name in LEARNERS if name in present), *present]))


def _families(names: list[str]) -> list[tuple[str, list[str]]]:
    """The title and the learners of each panel."""
    if len(names) <= ACROSS:
        return [("", names)]
    known = [(title, [n for n in names if n in family]) for title, family in FAMILIES.items()]
    others = [name for name in names if not any(name in members for _, members in known)]
    chunks = [("others", others[k : k + ACROSS]) for k in range(0, len(others), ACROSS)]
    return [(title, members) for title, members in known + chunks if members]


def _set_name(kind: str) -> str:
    return "full set" if kind == "all" else f"{kind} set"


def _set_looks(sets: Sequence[str]) -> dict[str, dict[str, Any]]:
    return {
        kind: {
            "color": SET_COLOURS[k % len(SET_COLOURS)],
            "linestyle": SET_DASHES[k % len(SET_DASHES)],
        }
        for k, kind in enumerate(dict.fromkeys(sets))
    }


def plot_kappas(curves: pd.DataFrame, ax: Axes) -> None:
    """One mean curve per κ, darker as κ grows."""
    for kappa, curve in curves.groupby("kappa"):
        decade = round(np.log10(kappa)) + 4  # a κ looks the same in every panel
        ax.plot(
            curve.step, curve["mean"], color=plt.colormaps["plasma_r"](0.12 + decade / 12),
            marker="os^vDPX*hp<>"[decade % 12], markevery=_few_markers(curve, decade / 12),
            linewidth=1, label=f"κ = {kappa:g}",
        )  # fmt: skip
    ax.set(xlabel=STEP, ylabel=VIOLATIONS)
    ax.legend(ncols=2)


def plot_weight_table(weights: pd.DataFrame, ax: Axes, top: int = 4) -> None:
    """Each learner's percentage of the weight on every facet that is in some learner's `top`.

    `weights` has a row per facet and a column per learner.
    """
    percent = 100 * weights / weights.abs().sum()
    leaders = {facet for name in percent for facet in percent[name].abs().nlargest(top).index}
    shown = percent[[facet in leaders for facet in percent.index]]
    shown = shown.rename(columns=legend_name).T
    text = shown.map(lambda share: f"{share:.0f}" if abs(share) >= 0.5 else "")
    shade = np.sqrt(shown.abs()).mask(shown < 0, lambda root: -root)
    most = shade.abs().max(axis=None)
    sns.heatmap(
        shade, annot=text, fmt="", cmap="RdBu", vmin=-most, vmax=most, cbar=False, linewidths=0.5,
        xticklabels=True, yticklabels=True, annot_kws={"size": "small"}, ax=ax,
    )  # fmt: skip
    plt.setp(ax.get_xticklabels(), rotation=50, ha="right", rotation_mode="anchor")
    ax.set(xlabel="facet", ylabel="")


def _few_markers(curve: pd.DataFrame, offset: float) -> tuple[int, int]:
    """About five markers along a curve, staggered by `offset` so that equal curves both show."""
    spacing = max(len(curve) // 5, 1)
    return int(offset * spacing), spacing
