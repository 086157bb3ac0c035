"""The paper's Figures 1 and 2, and the pictures that go with them (notebooks 07 and 08)."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simadapt.learners.names import LEARNERS
from simadapt.plots.learners import legend_name, look
from simadapt.plots.style import GREY, LIGHT_GREY

STEP, VIOLATIONS = "constraints used for learning", "violations in the whole set"
ADDITION = "† an addition to the paper"


def plot_panel(curves: pd.DataFrame, clouds: pd.DataFrame, ax: Axes) -> None:
    """One learner: every run as points, the mean on each set, and the uniform baselines."""
    points = clouds.assign(violations=clouds.violations.astype(str).str.split()).explode(
        "violations"
    )
    ax.plot(points.step, points.violations.astype(int), ".", color=LIGHT_GREY, markersize=1.5)
    name = curves.learner.iloc[0]
    for kind, curve in curves.groupby("constraint_set"):
        dashes = "-" if kind == "all" else "--"
        ax.axhline(curve["mean"].iloc[0], color=GREY, linestyle=":", linewidth=1)
        ax.plot(curve.step, curve["mean"], dashes, color=look(name)["color"])
    ax.set_title(f"{legend_name(name)}\n{LEARNERS[name].in_paper or ''}", fontsize="medium")


def figure_1(curves: pd.DataFrame, clouds: pd.DataFrame, dataset: str) -> Figure:
    """A panel per learner on shared axes, and a key in the panel after the last."""
    names = [name for name in LEARNERS if name in set(curves.learner)]
    rows = len(names) // 4 + 1
    figure, grid = plt.subplots(rows, 4, figsize=(11, 2.7 * rows), sharex=True, sharey=True)
    axes = grid.ravel()
    for name, ax in zip(names, axes, strict=False):
        plot_panel(curves[curves.learner == name], clouds[clouds.learner == name], ax)
    for column in range(max(len(names) - 4, 0), len(names)):
        axes[column].tick_params(labelbottom=True)
    for ax in axes[len(names) :]:
        ax.set_axis_off()
    key = axes[len(names)]
    key.plot([], [], "k-", label="mean, all set")
    key.plot([], [], "k--", label="mean, selected set")
    key.plot([], [], ".", color=LIGHT_GREY, label="single permutations")
    key.plot([], [], ":", color=GREY, label="uniform weights")
    key.plot([], [], " ", label=ADDITION)
    key.legend(loc="center")
    key.set_ylim(bottom=-0.02 * key.get_ylim()[1])
    figure.supxlabel(STEP)
    figure.supylabel(VIOLATIONS)
    figure.suptitle(f"{dataset}: each learner, one step at a time")
    return figure


def plot_curves(curves: pd.DataFrame, ax: Axes) -> None:
    """One line per learner, on one constraint set."""
    groups = curves.groupby("learner", sort=False)
    for k, (name, curve) in enumerate(groups):
        spacing = _few_markers(curve, k / groups.ngroups)
        ax.plot(
            curve.step, curve["mean"], label=legend_name(str(name)), markevery=spacing,
            markersize=6, linewidth=1.3, **look(str(name)),
        )  # fmt: skip
    ax.set(xlabel=STEP, ylabel=VIOLATIONS)


def figure_2(curves: pd.DataFrame, dataset: str) -> Figure:
    figure, axes = plt.subplots(1, 2, figsize=(11, 4.8))
    for kind, ax in zip(("all", "selected"), axes, strict=True):
        on_set = curves[curves.constraint_set == kind]
        plot_curves(on_set, ax)
        ax.axhline(on_set["mean"].iloc[0], color=GREY, linewidth=0.8)
        ax.set_title(f"{kind} set ({on_set.step.max()} constraints)")
    figure.legend(*axes[1].get_legend_handles_labels(), loc="outside right center", title=ADDITION)
    figure.suptitle(f"{dataset}: mean violations (grey line: uniform weights)")
    return figure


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
    sns.heatmap(
        np.sqrt(shown.abs()), annot=text, fmt="", cmap="Blues", cbar=False, linewidths=0.5,
        xticklabels=True, yticklabels=True, annot_kws={"size": "small"}, ax=ax,
    )  # fmt: skip
    plt.setp(ax.get_xticklabels(), rotation=50, ha="right", rotation_mode="anchor")
    ax.set(xlabel="facet", ylabel="")


def _few_markers(curve: pd.DataFrame, offset: float) -> tuple[int, int]:
    """About five markers along a curve, staggered by `offset` so that equal curves both show."""
    spacing = max(len(curve) // 5, 1)
    return int(offset * spacing), spacing
