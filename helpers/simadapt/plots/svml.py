"""Pictures of labelled points, of metrics, and of differences between classifiers."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from simadapt.style import BLACK, BLUE, LIGHT_GREY, ORANGE


def plot_classes(points: np.ndarray, labels: np.ndarray, ax: Axes) -> None:
    """Draw points (n, 2) on `ax`: dots where `labels` (n,) is -1, and crosses where it is +1."""
    for label, colour, marker in (-1, BLUE, "o"), (1, ORANGE, "x"):
        across, up = points[labels == label].T
        ax.scatter(across, up, 14, colour, marker=marker, linewidths=1, label=f"y = {label:+d}")


def plot_contour(
    L: np.ndarray, ax: Axes, centre: np.ndarray | None = None, radius: float = 1.0
) -> None:
    """Draw the ellipse of the points z with |L(z - centre)| = radius, on axes of equal scale.

    Parameters
    ----------
    L : an invertible matrix (2, 2).
    ax : the axes to draw on.
    centre, radius : a point (2,), by default the origin, and the distance from it.
    """
    angles = np.linspace(0, 2 * np.pi, 200)
    outline = np.linalg.solve(L, radius * np.array([np.cos(angles), np.sin(angles)])).T
    centre = np.zeros(2) if centre is None else centre
    ax.plot(*(centre + outline).T, color=BLACK)
    ax.plot(*centre, marker="*", color=BLACK, markersize=9)
    ax.set(aspect="equal", xlabel="feature 1", ylabel="feature 2")


def plot_differences(rows: pd.DataFrame, ax: Axes) -> None:
    """Draw differences in error with their intervals, and a line at 0.

    Parameters
    ----------
    rows : columns `difference`, `low` and `high`, in points. The index labels the rows.
    ax : the axes to draw on.
    """
    heights = np.arange(len(rows))
    ax.axvline(0, color=LIGHT_GREY)
    ax.hlines(heights, rows["low"], rows["high"], BLUE, lw=2)
    ax.plot(rows["difference"], heights, "o", color=BLACK, markersize=5)
    ax.set_yticks(heights, rows.index)
    ax.set_ylim(len(rows) - 0.5, -0.5)
