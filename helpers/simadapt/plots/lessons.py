"""What several lessons draw: the pebbles and their triangle of weights, classes, and sliders."""

from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import display
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse, Patch
from numpy.typing import ArrayLike

from simadapt.plots.learners import legend_name, look
from simadapt.style import BLACK, BLUE, GREY, LIGHT_GREY, ORANGE, is_live

CORNERS = np.array([[0, 0], [1, 0], [0.5, np.sqrt(3) / 2]])
LABEL_PLACES = (0.55, 0.12, 0.5, 0.5)  # along each line from below, clear of the crossings
TINT = 0.2  # the opacity of the grey that each violated constraint adds


def plot_pebbles(items: pd.DataFrame, ax: Axes) -> None:
    """Draw a row of pebbles on `ax`, with gloss as a highlight.

    `items` has a row for each pebble, and the columns size, shade and gloss, each from 0 to 10.
    """
    for place, (name, pebble) in enumerate(items.iterrows()):
        width = 0.22 + 0.075 * pebble["size"]
        stone = np.array([0.86, 0.8, 0.72]) * (1 - 0.09 * pebble["shade"])
        ax.add_patch(Ellipse((place, 0), width, 0.72 * width, facecolor=stone, edgecolor=BLACK))
        shine = pebble["gloss"] / 10
        glint = (0.15 + 0.25 * shine) * width
        centre = (place - 0.15 * width, 0.14 * width)
        ax.add_patch(Ellipse(centre, glint, glint / 2, angle=25, color="white", alpha=shine, lw=0))
        ax.text(place, -0.42, str(name), ha="center", va="top")
    ax.set(xlim=(-0.55, len(items) - 0.45), ylim=(-0.65, 0.45), aspect="equal")
    ax.set_axis_off()


def position(weights: ArrayLike) -> np.ndarray:
    """Where weights lie on the page. A negative weight puts them outside the triangle."""
    weights = np.asarray(weights, dtype=float)
    return weights / weights.sum(axis=-1, keepdims=True) @ CORNERS


def plot_triangle(rows: pd.DataFrame, ax: Axes) -> None:
    """Draw the triangle of valid weights on `ax`, with a numbered line for each constraint.

    `rows` has a row for each constraint and a column for each of three facets. An arrow points to
    the side that satisfies the constraint. The other side is tinted, and a key explains the tints.
    """
    for k, (number, x) in enumerate(rows.iterrows()):
        forbidden, ends = _forbidden_side(x.to_numpy())
        ax.fill(*position(forbidden).T, color=GREY, alpha=TINT, linewidth=0)
        start, end = position(ends)
        ax.plot(*np.transpose([start, end]), color=GREY, linewidth=1)
        lower, upper = sorted((start, end), key=lambda point: point[1])
        foot = lower + (upper - lower) * LABEL_PLACES[k % len(LABEL_PLACES)]
        uphill = (x.to_numpy() - x.mean()) @ CORNERS
        ax.arrow(*foot, *(0.045 * uphill / np.linalg.norm(uphill)), head_width=0.014, color=BLACK)
        disc = {"boxstyle": "circle,pad=0.15", "facecolor": "white", "edgecolor": GREY}
        ax.text(foot[0], foot[1], str(number), ha="center", va="center", size="small", bbox=disc)
    ax.fill(*CORNERS.T, fill=False, edgecolor=BLACK)
    for name, corner, lift in zip(rows.columns, CORNERS, (-0.09, -0.09, 0.05), strict=True):
        ax.text(corner[0], corner[1] + lift, f"only {name}", ha="center")
    ax.plot(*position(np.ones(3)), "+", color=BLACK, markersize=10, label="uniform")
    tints = [
        Patch(facecolor=(GREY, 1 - (1 - TINT) ** count), edgecolor=GREY, label=str(count))
        for count in range(len(rows) + 1)
    ]
    ax.add_artist(ax.legend(handles=tints, title="violated", loc="upper left"))
    ax.legend(loc="upper left", bbox_to_anchor=(0.72, 1))
    ax.set(xlim=(-0.15, 1.15), ylim=(-0.18, 0.97), aspect="equal")
    ax.set_title("Invented example: the triangle of valid weights")
    ax.set_axis_off()


def plot_answers(answers: dict[str, ArrayLike], ax: Axes) -> None:
    """Add weights to the triangle on `ax`.

    `answers` maps a learner's name to its three weights, which are drawn as a point, or to an
    array of shape (steps, 3), which is drawn as a path.
    """
    for name, weights in answers.items():
        points = np.atleast_2d(position(weights))
        ax.plot(*points.T, label=legend_name(name), markevery=[-1], markersize=9, **look(name))
    ax.legend(loc="upper left", bbox_to_anchor=(0.72, 1))


def _forbidden_side(x: np.ndarray) -> tuple[Sequence[np.ndarray], Sequence[np.ndarray]]:
    """The polygon of weights with x·w <= 0, and the two ends of its cut through the triangle."""
    corners, polygon, ends = np.eye(3), [], []
    for i, j in ((0, 1), (1, 2), (2, 0)):
        if x[i] <= 0:
            polygon.append(corners[i])
        if (x[i] <= 0) != (x[j] <= 0):
            ends.append((x[j] * corners[i] - x[i] * corners[j]) / (x[j] - x[i]))
            polygon.append(ends[-1])
    return polygon, ends


def explore(draw: Callable[..., Any], **sliders: tuple[float, float, float]) -> None:
    """Show a figure with sliders.

    A batch run stores the figure at the starting values: a stored widget would open as an error.

    Parameters
    ----------
    draw : a function that makes the figure from one number for each slider.
    **sliders : (lowest, start, highest) for each of its arguments.
    """

    def show(**values: float) -> None:
        draw(**values)
        plt.show()

    if not is_live():
        show(**{name: start for name, (_, start, _) in sliders.items()})
        return
    controls = {
        name: ipywidgets.FloatSlider(
            start, min=low, max=high, step=(high - low) / 100, continuous_update=False
        )
        for name, (low, start, high) in sliders.items()
    }
    display(ipywidgets.interactive(show, **controls))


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
