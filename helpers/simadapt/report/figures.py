"""The report's figures (notebooks 17 and 18). Names come from users, and are drawn as they are."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.offsetbox import AnnotationBbox, OffsetImage
from PIL import Image, ImageOps

from simadapt.reading.decoding import GreyScales, Unreadable, grey_scales, read_picture
from simadapt.report.scores import CHANCE, ESTIMATE, LOWER, MODELS, PLACING, UPPER
from simadapt.style import BLACK, BLUE, GREEN, GREY, LIGHT_GREY, ORANGE, RED

LONGEST_LABEL, THUMBNAIL_PIXELS, MOST_MARKED, MOST_NAMED = 32, 96, 2000, 30
SMALL_STUDY, MOST_PANELS = 50, 6  # items that all get a mark; facets in the figure of people
INTERVALS = {"triplets": (BLACK, "-"), "subjects": (ORANGE, "--"), "items": (GREEN, ":")}


def plot_models(table: pd.DataFrame, ax: Axes) -> None:
    """Each model's accuracy with its interval, between chance and the noise ceiling.

    `table` is a report's `models` or `new_items`: percent, low and high by model.
    """
    models = table.filter(MODELS, axis=0)
    for y, (name, row) in enumerate(models.iterrows()):
        colour, marker = (ORANGE, "s") if name in PLACING else (BLUE, "o")
        ax.hlines(y, row.low, row.high, color=colour)
        ax.plot(row.percent, y, marker, color=colour)
        _beside(ax, f"{row.percent:.1f}", np.fmax(row.high, row.percent), y)
    if CHANCE in table.index:
        ax.axvline(table.percent[CHANCE], color=GREY, linestyle="--", label="chance")
    if UPPER in table.index:
        bounds = table.percent[[LOWER, UPPER]]
        ax.axvspan(*bounds, color=LIGHT_GREY, alpha=0.5, linewidth=0, label="noise ceiling, bounds")
    if ESTIMATE in table.index:
        ax.axvline(table.percent[ESTIMATE], color=BLACK, linestyle=":", label="and estimate")
    _label_rows(ax, models.index)
    ax.set_xlabel("held-out accuracy (%), with 95% intervals")
    ax.margins(x=0.1)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="lower left", bbox_to_anchor=(1, 0))


def plot_intervals(
    weights: pd.DataFrame, intervals: pd.DataFrame, ax: Axes, *, top: int = 15
) -> None:
    """The `top` largest of a report's `weights` as bars, with lines for its `intervals`."""
    shown = weights.set_index("facet").weight.head(top)
    rows = np.arange(len(shown))
    ax.barh(rows, shown, color=BLUE, alpha=0.3, height=0.8, linewidth=0)
    kinds = [kind for kind in INTERVALS if f"{kind} low" in intervals]
    for k, kind in enumerate(kinds):
        low, high = intervals.loc[shown.index, [f"{kind} low", f"{kind} high"]].to_numpy().T
        (colour, dashes), shift = INTERVALS[kind], 0.25 * (k - (len(kinds) - 1) / 2)
        ax.hlines(rows + shift, low, high, colour, label=f"other {kind}", ls=dashes, lw=1.8)
    _label_rows(ax, shown.index)
    ax.set_xlabel("weight (uniform = 1)")
    if kinds:
        ax.legend(title="95% interval for", loc="lower left", bbox_to_anchor=(1, 0))


def plot_importance(
    importance: pd.DataFrame, chance: float, left: Axes, right: Axes, *, top: int = 15
) -> None:
    """From a report's `importance`, each facet's accuracy alone and the points lost without it.

    `chance` is a guess's percentage, and `top` the number of facets shown.
    """
    shown = importance.head(top)
    rows = np.arange(len(shown))
    for ax, column, nothing in ((left, "alone", chance), (right, "lost", 0)):
        ax.axvline(nothing, color=GREY, linestyle="--")
        ax.hlines(rows, shown[f"{column}_low"], shown[f"{column}_high"], color=BLUE)
        ax.plot(shown[column], rows, "o", color=BLUE)
        _label_rows(ax, shown.index)
    left.set_xlabel("accuracy alone (%)")
    right.set_xlabel("points lost without it")
    right.tick_params(labelleft=False)


def plot_subjects(checks: pd.DataFrame, chance: float, ax: Axes) -> None:
    """Each subject's agreement with the common model, from the lowest to the highest."""
    shown = checks.dropna(subset="agreement with model").sort_values("agreement with model")
    agreement, flagged = shown["agreement with model"], (shown.flag != "").to_numpy()
    places = np.arange(1, len(shown) + 1)
    ax.axhline(chance, color=GREY, linestyle="--", label="chance")
    ax.plot(places[~flagged], agreement[~flagged], "o", color=BLUE, markersize=5)
    if flagged.any():
        ax.plot(places[flagged], agreement[flagged], "X", color=RED, markersize=8, label="flagged")
    if len(shown) <= MOST_NAMED:
        names = [label(subject) for subject in shown.index]
        ax.set_xticks(places, names, parse_math=False, rotation=45, ha="right")
    ax.set(xlabel="subjects, in order of agreement", ylabel="answers predicted (%)")
    ax.legend(loc="lower left", bbox_to_anchor=(1, 0))


def plot_people(people: pd.DataFrame, common: pd.Series, axes: Sequence[Axes]) -> None:
    """For each of the largest `common` weights, everyone's own, sorted, with their intervals."""
    for ax, (facet, weight) in zip(axes, common.items(), strict=False):
        own = people[people.facet == facet].sort_values("weight")
        places = np.arange(1, len(own) + 1)
        ax.axhline(weight, color=GREY, linestyle="--")
        ax.vlines(places, own.low, own.high, color=BLUE, alpha=0.4, lw=min(1.5, 60 / len(own)))
        ax.plot(places, own.weight, "o", color=BLUE, markersize=4 if len(own) <= MOST_NAMED else 2)
        ax.set_title(label(facet), parse_math=False)
        ax.set(xticks=[], xlabel="subjects, sorted", ylabel="weight")


def plot_map(
    coordinates: pd.DataFrame,
    ax: Axes,
    *,
    pictures: Mapping[Any, Path] | pd.Series | None = None,
    names: Mapping[Any, str] | pd.Series | None = None,
) -> None:
    """Items on the first two axes, as dots. Those that have room get their picture or name.

    In a small study every item gets one, moved aside on a line if it must be.

    Parameters
    ----------
    coordinates : DataFrame
        A row for each id, as in `Embedding.coordinates`.
    pictures, names : mapping from id, optional
        Picture files, and labels to use in place of the ids.
    """
    points = coordinates.dropna().iloc[:, :2]
    if points.shape[1] == 1:
        points = points.assign(rank=points.iloc[:, 0].rank())
    else:
        ax.set_aspect("equal", adjustable="datalim")
    ax.plot(*points.to_numpy().T, ".", color=GREY, ms=4, rasterized=len(points) > MOST_MARKED)
    ax.set(xlabel=points.columns[0], ylabel=points.columns[1])
    ax.margins(0.08)
    # The room for each mark is known only after the layout.
    ax.figure.figure.draw_without_rendering()
    on_page = ax.transData.transform(points) * 72 / ax.figure.dpi
    taken = np.empty((0, 4))  # each mark's centre and half its size, in points
    shifts = np.zeros((1, 2))
    if len(points) <= SMALL_STUDY:  # a spiral, on which the nearest free place comes first
        turns = np.arange(600)[:, None]
        shifts = 6 * np.sqrt(turns) * np.hstack([np.cos(2.4 * turns), np.sin(2.4 * turns)])
    files = pd.Series(pictures, dtype=object).dropna()
    scales = grey_scales(files)
    frame = ax.bbox.get_points() * 72 / ax.figure.dpi
    for k in np.random.default_rng(0).permutation(len(points))[:MOST_MARKED]:
        item, place = points.index[k], tuple(points.iloc[k])
        text = label(item if names is None else names.get(item, item))
        path = files.get(item)
        size = 14 if len(shifts) > 1 else 9
        half = np.array([size, size] if path else [_width(text) + 2, 6])
        tried = on_page[k] + shifts
        overlaps = (np.abs(taken[:, :2] - tried[:, None]) < taken[:, 2:] + half).all(axis=2)
        free = ~overlaps.any(axis=1)
        inside = ((frame[0] < tried - half) & (tried + half < frame[1])).all(axis=1)
        if len(shifts) == 1 and not (free[0] and inside[0]):
            continue
        shift = shifts[np.argmax(2 * free + inside)]
        taken = np.vstack([taken, [*(on_page[k] + shift), *half]])
        line = {"arrowstyle": "-", "color": LIGHT_GREY, "shrinkA": 0} if shift.any() else None
        if path and (picture := thumbnail(path, scales)):
            image = OffsetImage(np.asarray(picture), zoom=26 / THUMBNAIL_PIXELS)
            box = {"boxcoords": "offset points", "arrowprops": line, "frameon": False, "pad": 0}
            ax.add_artist(AnnotationBbox(image, place, tuple(shift), **box))  # type: ignore[arg-type]
        else:
            mark = ax.annotate(
                text, place, shift + [0, 3], textcoords="offset points", arrowprops=line
            )
            mark.set(ha="center", size=8, parse_math=False, in_layout=False)


def thumbnail(path: Path, scales: GreyScales) -> Image.Image | None:
    """A small copy on a white ground; None if the file cannot be read."""
    try:
        picture = read_picture(path, THUMBNAIL_PIXELS, scales)
    except Unreadable:
        return None
    picture = ImageOps.contain(picture, (THUMBNAIL_PIXELS, THUMBNAIL_PIXELS))  # it may be smaller
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")


def label(name: object) -> str:
    """One short line. A control character would spoil an SVG file."""
    text = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(name))
    return text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…"


def _width(text: str) -> float:
    """About half of a label's width in points. Chinese and Japanese letters are twice as wide."""
    return sum(4.5 if unicodedata.east_asian_width(letter) == "W" else 2.5 for letter in text)


def _label_rows(ax: Axes, names: pd.Index) -> None:
    ax.set_yticks(range(len(names)), [label(name) for name in names], parse_math=False)
    ax.set_ylim(len(names) - 0.4, -0.6)


def _beside(ax: Axes, text: str, x: float, y: float) -> None:
    label = ax.annotate(text, (x, y), (6, 0), textcoords="offset points", va="center")
    label.set(parse_math=False, bbox={"color": "white", "pad": 0.5})  # a line may pass behind it
