"""Figures of the SVML benchmark (notebook 14). A family of methods has one colour and marker."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simadapt.style import BLACK, BLUE, GREEN, LIGHT_GREY, ORANGE

LABELLED_ON_LEFT = ("SVM 5-fold", "NCA + SVM", "LMNN + SVM", "SVML full")  # clear of neighbours


def plot_differences(summary: pd.DataFrame, ax: Axes) -> None:
    """One set's rows of the summary: each method's error minus the 5-fold search's."""
    ax.axvline(0, color=LIGHT_GREY)
    for height, row in enumerate(summary.itertuples()):
        style = _style(row.method)
        ax.hlines(height, row.difference_low, row.difference_high, color=style["color"])
        ax.plot(row.difference, height, **style, fillstyle="none" if row.subsampled else "full")
    splits = summary["splits"].iloc[0]
    ax.set_title(f"{summary['dataset'].iloc[0]}, {splits} {'split' if splits == 1 else 'splits'}")
    ax.set_yticks(range(len(summary)), summary["method"])
    ax.set_ylim(len(summary) - 0.5, -0.5)


def differences_figure(summary: pd.DataFrame) -> Figure:
    """A panel of `plot_differences` for each of the nine sets."""
    figure, axes = plt.subplots(3, 3, figsize=(9, 9), sharey=True)
    for (_, rows), ax in zip(summary.groupby("dataset", sort=False), axes.flat, strict=True):
        plot_differences(rows, ax)
    figure.supxlabel(
        "test error minus that of SVM 5-fold (points), with 95% intervals; left is better\n"
        "hollow: metric and settings learned on a sample of the training rows",
        fontsize="medium",
    )
    return figure


def plot_error_and_speed(overall: pd.DataFrame, ax: Axes) -> None:
    """Each method's mean error against its speed."""
    for row in overall.itertuples():
        place = (row.times_faster, row.error_percent)
        ax.plot(*place, **_style(row.method))
        side, shift = ("right", -6) if row.method in LABELLED_ON_LEFT else ("left", 6)
        offset = (shift, -7 if row.method == "SVML diagonal" else -3)
        ax.annotate(row.method, place, offset, textcoords="offset points", ha=side, fontsize=8)
    ax.set(xscale="log", xlabel="times faster than SVM 5-fold (CPU time, geometric mean)")
    ax.set(ylabel="mean test error (%)", title="The nine UCI sets")
    ax.set_xticks([1, 2, 4, 8, 16, 32, 64], ["1", "2", "4", "8", "16", "32", "64"])
    ax.minorticks_off()
    ax.margins(x=0.22)


def plot_pairs(pairs: pd.DataFrame, method: str, ax: Axes) -> None:
    """A method's error minus that of each other, with both intervals. Takes `compare`."""
    own = pairs[pairs["method"] == method]
    heights = np.arange(len(own))
    ax.axvline(0, color=LIGHT_GREY)
    ax.hlines(heights, own["low"], own["high"], BLUE, lw=4, label="from the splits of each table")
    across = own["across_low"], own["across_high"]
    ax.hlines(heights + 0.25, *across, BLACK, lw=1, label="from the tables' means")
    ax.plot(own["difference"], heights, "o", color=BLACK)
    ax.set_yticks(heights, own["against"])
    ax.set_xlabel(f"error of {method} minus that of the other (points); left favours {method}")
    ax.set_ylim(len(own) - 0.5, -0.5)
    ax.legend(title="95% interval", loc="upper left", bbox_to_anchor=(1, 1))


def plot_xor_shares(trials: pd.DataFrame, ax: Axes) -> None:
    """Each feature's share of the trace of M, with a mark for every seed."""
    for method, shift, marker in ("SVML diagonal", -0.17, "o"), ("SVML full", 0.17, "+"):
        shares = trials[trials["method"] == method].filter(like="share_")
        features = np.arange(1, shares.shape[1] + 1)
        across, colour = np.tile(features, len(shares)) + shift, BLUE if shift < 0 else BLACK
        ax.scatter(across, 100 * shares.values.ravel(), 16, colour, marker=marker, label=method)
    ax.set(xlabel="feature", ylabel="share of the trace of M (%)", xticks=features)
    ax.set_title("Generated XOR of features 1 and 2")
    ax.legend()


def _style(method: str) -> dict[str, Any]:
    if method.startswith("SVML"):
        return {"color": BLUE, "marker": "o"}
    if method.startswith("SVM"):
        return {"color": BLACK, "marker": "s"}
    if method.endswith("SVM"):
        return {"color": ORANGE, "marker": "D"}
    return {"color": GREEN, "marker": "^"}
