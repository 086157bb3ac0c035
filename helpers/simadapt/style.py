"""One look for every figure. Colour is never the only cue: markers, dashes or labels repeat it."""

import matplotlib.pyplot as plt
import pandas as pd
from IPython.core.getipython import get_ipython
from matplotlib.axis import Axis
from matplotlib.ticker import NullFormatter

# Okabe and Ito's palette, which stays distinct under the common colour-vision deficiencies.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9",
)  # fmt: skip
BLACK, GREY, LIGHT_GREY = "#222222", "#777777", "#CCCCCC"


def use_style() -> None:
    """Set the course's defaults for figures and for tables shown in a notebook."""
    plt.style.use("seaborn-v0_8-ticks")  # seaborn itself would import the notebook's widgets
    plt.rcParams.update(
        {
            "axes.prop_cycle": plt.cycler(color=[BLUE, ORANGE, GREEN, RED, PURPLE, SKY, BLACK]),
            **dict.fromkeys(["font.size", "axes.labelsize", "axes.titlesize"], 10.2),
            **dict.fromkeys(["legend.fontsize", "xtick.labelsize", "ytick.labelsize"], 9.35),
            **dict.fromkeys(["xtick.major.width", "ytick.major.width"], 1.25),
            "patch.edgecolor": "white",
            "patch.force_edgecolor": True,
            "figure.figsize": (7, 3.8),
            "figure.dpi": 100,
            "figure.constrained_layout.use": True,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "legend.frameon": False,
            "font.sans-serif": ["DejaVu Sans"],  # ships with matplotlib, and has Greek
            "image.cmap": "cividis",
            "text.parse_math": False,  # a user's facet named $x$ stays text
        }
    )
    pd.set_option("display.max_colwidth", None, "display.html.use_mathjax", False)
    pd.set_option("display.width", 120, "display.max_columns", 30, "display.max_rows", 80)


def plain_log_ticks(*axes: Axis) -> None:
    """Label logarithmic axes 0.1, 1, 10. The usual labels need the maths parser, which is off."""
    for axis in axes:
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())


def is_live() -> bool:
    """Whether a reader is at this kernel, so that a widget can be shown.

    A batch run accepts no input.
    """
    kernel = getattr(get_ipython(), "kernel", None)
    return bool(kernel and kernel.get_parent().get("content", {}).get("allow_stdin"))
