"""Figure 2 and the accuracy plot, with learners and sets of a user's own."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from simadapt.analysis import mean_curves
from simadapt.learners.names import LEARNERS
from simadapt.plots import figure_2, plot_accuracy
from simadapt.plots.learners import looks

OWN = ["mine", r"$\bad$", "_third", "fourth", "fifth"]


def runs(learners, sets):
    levels = [learners, sets, range(2), range(6)]
    names = ["learner", "constraint_set", "permutation", "step"]
    frame = pd.MultiIndex.from_product(levels, names=names).to_frame(index=False)
    return frame.assign(violations=np.arange(len(frame)) % 7, parked=0.0)


def test_no_two_learners_share_a_look_even_without_colour():
    styles = looks([*LEARNERS, *map(str, range(28))]).values()
    assert len({(style["marker"], style["linestyle"]) for style in styles}) == len(styles)


@pytest.mark.parametrize("sets", [["mine"], ["all", "selected", "third"]])
@pytest.mark.parametrize("learners", [["mine"], ["logistic", "mine"], [*LEARNERS, *OWN]], ids=len)
def test_every_learner_is_drawn_on_every_set(learners, sets):
    figure = figure_2(mean_curves(runs(learners, sets)), "data")
    figure.draw_without_rendering()
    keys = [ax.get_legend().get_texts() for ax in figure.axes if ax.get_legend()]
    named = [text.get_text().split(":")[0].removesuffix(" †") for key in keys for text in key]
    assert sorted(named) == sorted(learners * len(sets)) and max(map(len, keys)) <= 4
    plt.close("all")


def test_the_accuracy_plot_gives_each_label_its_own_marker():
    figure, ax = plt.subplots()
    scores = {"training": 80, "held out": 65, "low": 60, "high": 70}
    plot_accuracy(pd.DataFrame(scores, index=["logistic", *OWN]), ax)
    figure.draw_without_rendering()
    assert [label.get_text() for label in ax.get_yticklabels()] == ["logistic †", *OWN]
    assert len({line.get_marker() for line in ax.lines[:12:2]}) == 6
    plt.close(figure)
