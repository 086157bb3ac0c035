"""Pictures of facet weights."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from simadapt.plots.learners import look
from simadapt.plots.style import BLACK


def plot_weights(
    table: pd.DataFrame, ax: Axes, *, top: int = 15, learner: str = "logistic"
) -> None:
    """Bars for the largest weights of a table with facet, weight and perhaps low and high."""
    shown = table.loc[table.weight.abs().nlargest(top).index]
    rows = np.arange(len(shown))
    ax.barh(rows, shown.weight, color=look(learner)["color"], height=0.7)
    if "low" in shown:
        ax.hlines(rows, shown.low, shown.high, color=BLACK, linewidth=1.2)
    ax.set_yticks(rows, shown.facet, parse_math=False)
    ax.set(xlabel="weight (uniform = 1)", ylim=(len(shown) - 0.4, -0.6))
