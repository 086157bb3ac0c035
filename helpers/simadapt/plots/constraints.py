"""Constraints as a graph of pairs, and as lines across the triangle of valid weights."""

from collections.abc import Sequence
from textwrap import shorten
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse
from numpy.typing import ArrayLike

from simadapt.plots.learners import legend_name, look
from simadapt.studies.constraints import pair_graph
from simadapt.style import BLACK, BLUE, GREY

PLACES = np.array([[0.5, 0.88], [0.16, 0.12], [0.84, 0.12]])
BEND = 0.16  # so that opposite arrows do not lie on each other


def plot_pair_graph(constraints: pd.DataFrame, titles: pd.Series, ax: Axes) -> None:
    """One triplet's pairs, named by `titles`. Arrows point to the farther pair, with votes."""
    graph = pair_graph(constraints)
    places, boxes = dict(zip(sorted(graph), PLACES, strict=False)), {}
    for pair, place in places.items():
        name = "\n".join(shorten(str(titles[item]), 22, placeholder="…") for item in pair)
        frame = {"boxstyle": "round,pad=0.5", "facecolor": "white", "edgecolor": GREY}
        text = ax.text(
            place[0], place[1], name, ha="center", va="center", size=8, bbox=frame, zorder=1
        )
        boxes[pair] = text.get_bbox_patch()
    for start, end, votes in graph.edges(data="weight"):
        bend = BEND if graph.has_edge(end, start) else 0.0
        arrow: dict[str, Any] = {
            "arrowstyle": "-|>",
            "color": BLUE,
            "connectionstyle": f"arc3,rad={bend}",
        }
        arrow |= {"patchA": boxes[start], "patchB": boxes[end], "mutation_scale": 16}
        ax.annotate("", places[end], places[start], arrowprops=arrow, zorder=2)
        right, up = places[end] - places[start]
        middle = (places[start] + places[end] + bend * np.array([up, -right])) / 2
        backing = {"color": "white", "pad": 1}
        ax.text(
            middle[0], middle[1], f"{votes:g}", ha="center", va="center", bbox=backing, zorder=3
        )
    ax.set(xlim=(-0.1, 1.1), ylim=(0, 1))
    ax.set_axis_off()


CORNERS = np.array([[0, 0], [1, 0], [0.5, np.sqrt(3) / 2]])
LABEL_PLACES = (0.55, 0.12, 0.5, 0.5)  # along each line from below, clear of the crossings


def plot_pebbles(items: pd.DataFrame, ax: Axes) -> None:
    """A row of pebbles from their size, shade and gloss, each 0 to 10. Gloss is a highlight."""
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
    """A numbered line per row of three facets, its arrow pointing to the side that satisfies it.

    Every constraint tints the side that it forbids, so white means that all are satisfied.
    """
    for k, (number, x) in enumerate(rows.iterrows()):
        forbidden, ends = _forbidden_side(x.to_numpy())
        ax.fill(*position(forbidden).T, color=GREY, alpha=0.16, linewidth=0)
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
    ax.set(xlim=(-0.15, 1.15), ylim=(-0.18, 0.97), aspect="equal")
    ax.set_title("Invented example: the triangle of valid weights")
    ax.set_axis_off()


def plot_answers(answers: dict[str, ArrayLike], ax: Axes) -> None:
    """Each learner's weights as a point, or as a path if there is a row per step."""
    for name, weights in answers.items():
        points = np.atleast_2d(position(weights))
        ax.plot(*points.T, label=legend_name(name), markevery=[-1], markersize=9, **look(name))
    ax.legend(loc="upper left", bbox_to_anchor=(0.78, 0.95))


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
