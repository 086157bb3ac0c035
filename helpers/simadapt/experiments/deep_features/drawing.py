"""Figures for notebook 15: rows of images, the layers' shares of a kernel, and test errors."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from simadapt.datasets.images import REGENERATED, SIDE
from simadapt.style import BLACK, BLUE, GREY, LIGHT_GREY, RED

GAP = 3  # pixels between images
METHODS = {
    "joined": "joined, one width",
    "svml": "SVML, a width per layer",
    "no-steps": "starting widths, no steps",
    "equal-shares": "equal shares, size tuned",
    "network": "network alone",
}


def plot_images(rows: Mapping[str, np.ndarray], title: str, ax: Axes | None = None) -> Axes:
    """A labelled row of images for each entry. 0 is black and 1 is white."""
    step, n_columns = SIDE + GAP, max(map(len, rows.values()))
    ax = ax or plt.subplots(figsize=(9, 0.5 + 0.62 * len(rows)))[1]
    sheet = np.full((step * len(rows), step * n_columns), np.nan)
    for i, images in enumerate(rows.values()):
        for j, image in enumerate(images):
            sheet[i * step :, j * step :][:SIDE, :SIDE] = image.reshape(SIDE, SIDE)
    colours = plt.get_cmap("gray").with_extremes(bad="#DCE9F5")  # tinted, to set off white images
    ax.imshow(np.pad(sheet, (GAP, 0), constant_values=np.nan), colours, vmin=0, vmax=1)
    ax.set_yticks(step * np.arange(len(rows)) + GAP + SIDE / 2, list(rows))
    ax.set(title=title, xticks=[], frame_on=False)
    ax.tick_params(length=0)
    return ax


def plot_shares(widths: pd.DataFrame, dataset: str, ax: Axes | None = None) -> Axes:
    """Each layer's share of the mean distance, before and after SVML. Takes `layer_widths`."""
    ax = ax or plt.subplots(figsize=(6.5, 3.2))[1]
    for shift, column, label, look in (
        (-0.2, "unscaled_share", "one width", {"color": LIGHT_GREY, "hatch": "//"}),
        (0.2, "learned_share", "learned widths", {"color": BLUE}),
    ):
        bars = ax.bar(widths.layer + shift, 100 * widths[column], 0.4, label=label, **look)  # type: ignore[arg-type]
        ax.bar_label(bars, fmt="%.0f")
    ax.set_xticks(widths.layer, [f"{t:.0f}" if t else "0 (pixels)" for t in widths.layer])
    ax.set(title=_title(dataset), xlabel="layer", ylabel="share of the distance (%)", ylim=(0, 105))
    ax.legend(loc="upper left")
    return ax


def plot_errors(errors: pd.DataFrame, dataset: str, ax: Axes | None = None) -> Axes:
    """Test errors with their intervals. Takes `error_table`, or one set's rows of the stored one.

    Published errors are drawn for the real rectangles only: the other sets are not the originals.
    """
    ax = ax or plt.subplots(figsize=(6.5, 3.2))[1]
    for position, row in enumerate(errors.itertuples()):
        colour, marker = (BLUE, "D") if row.method == "svml" else (BLACK, "o")
        ax.plot([row.low, row.high], [position] * 2, color=colour)
        ax.plot(row.error_percent, position, marker, color=colour, markersize=5)
    ax.axvline(errors.set_index("method").error_percent["pixels"], color=GREY, linestyle=":")
    if dataset == "rectangles" and "published_percent" in errors:
        for position in np.flatnonzero(errors.published_percent.notna()).tolist():
            point = errors.published_percent.iloc[position], position
            ax.plot(*point, "x", color=RED)
            ax.text(point[0], position - 0.22, "published", color=RED, ha="right", size="small")
    names = [METHODS.get(method, method.replace("-", " ")) for method in errors.method]
    ax.set_yticks(range(len(errors)), names)
    ax.set(title=_title(dataset), xlabel="test error (%), with 95% interval")
    ax.set_ylim(len(errors) - 0.5, -0.5)
    return ax


def _title(dataset: str) -> str:
    return (
        "rectangles (real)"
        if dataset == "rectangles"
        else dataset.replace(REGENERATED, " (regenerated)")
    )
