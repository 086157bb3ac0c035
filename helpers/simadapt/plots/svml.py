"""Pictures of metrics and of one SVML fit (notebooks 12 and 13)."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from simadapt.style import BLACK, BLUE, GREEN, GREY, ORANGE
from simadapt.svml.estimator import SVML


def plot_classes(points: np.ndarray, labels: np.ndarray, ax: Axes) -> None:
    """Points in the plane: dots for the class -1, and crosses for +1."""
    for label, colour, marker in (-1, BLUE, "o"), (1, ORANGE, "x"):
        across, up = points[labels == label].T
        ax.scatter(across, up, 14, colour, marker=marker, linewidths=1, label=f"y = {label:+d}")


def plot_contour(
    L: np.ndarray, ax: Axes, centre: np.ndarray | None = None, radius: float = 1.0
) -> None:
    """The points z with |L(z - centre)| = radius, on axes of equal scale."""
    angles = np.linspace(0, 2 * np.pi, 200)
    outline = np.linalg.solve(L, radius * np.array([np.cos(angles), np.sin(angles)])).T
    centre = np.zeros(2) if centre is None else centre
    ax.plot(*(centre + outline).T, color=BLACK)
    ax.plot(*centre, marker="*", color=BLACK, markersize=9)
    ax.set(aspect="equal", xlabel="feature 1", ylabel="feature 2")


def plot_trace(history: pd.DataFrame, ax: Axes) -> None:
    """`SVML.history_`, with a column `test_error` added, against the step."""
    lines = (
        ("objective", "loss + penalty", GREY, ":", ""),
        ("loss", "smoothed validation loss", BLUE, "-", ""),
        ("error", "validation error", GREEN, "--", "."),
        ("test_error", "test error", ORANGE, "-", "s"),
    )
    for column, label, colour, dashes, marker in lines:
        values = 100 * history[column].dropna()
        ax.plot(values, color=colour, ls=dashes, marker=marker, ms=4, label=label)
    ax.set(xlabel="step", ylabel="error or loss (%)")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))


def plot_boundary(model: SVML, features: np.ndarray, labels: np.ndarray, ax: Axes) -> None:
    """The rows as a rank-2 model sees them, with its boundary h = 0 and the side h > 0 shaded."""
    points = model.transform(features)
    border = 0.08 * np.ptp(points, axis=0)
    axes = np.linspace(points.min(axis=0) - border, points.max(axis=0) + border, 120).T
    across, up = np.meshgrid(*axes)
    # Every row that L maps to one point of the plane has the same h, so any of them will do.
    rows = np.column_stack([across.ravel(), up.ravel()]) @ np.linalg.pinv(model.components_).T
    decisions = model.decision_function(rows).reshape(across.shape)
    ax.contourf(across, up, decisions, levels=[0, np.inf], colors=[ORANGE], alpha=0.12)
    ax.contour(across, up, decisions, levels=[0], colors=BLACK, linewidths=1.2)
    plot_classes(points, labels, ax)
    ax.set(xlabel="first coordinate of Lz", ylabel="second coordinate of Lz")
