"""Pictures of the audit: every claim under every setting, and the curves behind a few."""

from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simadapt.experiments.comparison.settings import DEFAULTS
from simadapt.experiments.comparison.verdicts import FAILS, HOLDS, OPEN, VERDICTS, setting_names
from simadapt.plots.comparison import STEP, VIOLATIONS
from simadapt.plots.learners import looks
from simadapt.style import BLACK, BLUE, GREY, LIGHT_GREY, RED

MARKS: dict[str, dict[str, Any]] = {
    HOLDS: {"marker": "o", "color": BLUE},
    OPEN: {"marker": "o", "color": GREY, "fillstyle": "none"},
    FAILS: {"marker": "x", "color": RED, "markeredgewidth": 2},
}


def outcome_grid(outcomes: pd.DataFrame, verdicts: pd.DataFrame) -> Figure:
    """A row per claim, grouped by its verdict at the defaults, and a column per setting."""
    tested = verdicts[verdicts.claim.isin(outcomes.claim)]
    groups = {name: tested.claim[tested.verdict == name] for name in (*VERDICTS, *tested.verdict)}
    lines = [line for name, claims in groups.items() if len(claims) for line in (name, *claims)]
    ordered = outcomes.iloc[pd.factorize(outcomes.setting)[0].argsort(kind="stable")]
    columns = list(setting_names(ordered).unique())
    figure, ax = plt.subplots(figsize=(10, 2.8 + 0.21 * len(lines)))
    for verdict, rows in outcomes.groupby("verdict"):
        x, y = setting_names(rows).map(columns.index), rows.claim.map(lines.index)
        ax.plot(x, y, linestyle="", label=verdict, **MARKS[str(verdict)])
    ax.set_xticks(range(len(columns)), columns, rotation=90)
    ax.set_yticks(range(len(lines)), lines, fontsize="small")
    for label in ax.get_yticklabels():
        label.set_fontweight("bold" if label.get_text() in groups else "normal")
    ax.set(ylim=(len(lines) - 0.4, -0.6))
    ax.xaxis.tick_top()
    ax.tick_params(length=0)
    ax.grid(color=LIGHT_GREY, linewidth=0.3)
    figure.legend(
        loc="upper left", title="no mark: not relevant, not run, or the solver failed", ncols=3
    )
    return figure


def plot_trials(trials: pd.DataFrame, size: int, ax: Axes) -> None:
    """One learner's mean curve at the defaults and under each other setting in `trials`."""
    trials = trials.rename(columns={"final": str(size)})  # the number of constraints
    steps = [column for column in trials if column.isdigit()]
    means = trials.groupby(setting_names(trials), sort=False)[steps].mean()
    styles = {DEFAULTS: {"color": BLACK, "marker": "o"}} | looks(means.index.drop(DEFAULTS))
    for name, style in styles.items():
        curve = means.loc[name].dropna()
        ax.plot(curve.index.astype(int), curve, label=name, markersize=5, **style)
    ax.axhline(means["0"].iloc[0], color=GREY, linestyle=":", linewidth=1)
    ax.set(xlabel=STEP, ylabel=VIOLATIONS)
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.18), ncols=2, fontsize="small")
