"""Figures 1 and 2 and the accuracy plot, with learners and sets of a user's own."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from simadapt.analysis import mean_curves, summarise
from simadapt.analysis.protocol import point_clouds
from simadapt.learners.names import LEARNERS
from simadapt.plots import figure_2, plot_accuracy
from simadapt.plots.comparison import figure_1
from simadapt.plots.learners import looks

OWN = ["mine", r"$\bad$", "_third", "fourth", "fifth"]


def runs(learners, sets):
    levels = [learners, sets, range(2), range(6)]
    names = ["learner", "constraint_set", "permutation", "step"]
    frame = pd.MultiIndex.from_product(levels, names=names).to_frame(index=False)
    return frame.assign(violations=np.arange(len(frame)) % 7, parked=0.0)


def scores(accuracy, triplets):
    columns = {"accuracy": accuracy, "vote-weighted": accuracy, "training": 80}
    folds = pd.DataFrame(columns | {"fold": range(10), "triplets": triplets / 10})
    return pd.concat(folds.assign(learner=name) for name in ["logistic", *OWN])


def test_no_two_learners_share_a_look_even_without_colour():
    styles = looks([*LEARNERS, *map(str, range(28))]).values()
    assert len({(style["marker"], style["linestyle"]) for style in styles}) == len(styles)


@pytest.mark.parametrize("sets", [["mine"], ["all", "selected", "third"]])
@pytest.mark.parametrize("learners", [["mine"], ["logistic", "mine"], [*LEARNERS, *OWN]], ids=len)
def test_every_learner_is_drawn_on_every_set(learners, sets):
    frame = runs(learners, sets)
    first = figure_1(mean_curves(frame), point_clouds(frame), "data")
    titles = [ax.get_title().split()[0] for ax in first.axes if ax.get_title()]
    assert sorted(titles) == sorted(learners)
    second = figure_2(mean_curves(frame), "data")
    second.draw_without_rendering()
    keys = [ax.get_legend().get_texts() for ax in second.axes if ax.get_legend()]
    named = [text.get_text().split(":")[0].removesuffix(" †") for key in keys for text in key]
    assert sorted(named) == sorted(learners * len(sets)) and max(map(len, keys)) <= 4
    plt.close("all")


def test_the_accuracy_plot_gives_each_label_its_own_marker():
    figure, ax = plt.subplots()
    plot_accuracy(summarise(scores(np.arange(60, 70), 300), "logistic"), ax)
    figure.draw_without_rendering()
    assert [label.get_text() for label in ax.get_yticklabels()] == ["logistic †", *OWN]
    assert len({line.get_marker() for line in ax.lines[:12:2]}) == 6
    plt.close(figure)


def test_folds_that_agree_by_luck_still_get_a_binomial_interval():
    lucky = summarise(scores(70 + np.linspace(-0.1, 0.1, 10), 300), "logistic").loc["mine"]
    wilson = stats.binomtest(210, 300).proportion_ci(method="wilson")
    assert (lucky.low, lucky.high) == pytest.approx((100 * wilson.low, 100 * wilson.high))
    scattered = summarise(scores(np.linspace(50, 90, 10), 300), "logistic").loc["mine"]
    assert scattered.high - scattered.low > 2 * (lucky.high - lucky.low)
