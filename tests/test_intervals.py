"""The weights' intervals hold the weights that the same fit gives with very many answers."""

import numpy as np
import pandas as pd
import pytest

from simadapt import Logistic, make_learner
from simadapt.learners.base import NothingLearned
from simadapt.likelihoods import PlackettLuce, simulate_choices

DESIGNS = {  # the correlation of each facet with the one before, and the true effects
    "a dominant facet": ([0] * 8, [3] + [0] * 7),
    "near twins": ([0] + [0.98] * 5, [0, 0, 0.5, 0, 0, 1.5]),
    "a negative twin": ([0, 0.95, 0], [2, -0.3, 0.3]),
}


def answers(design, count, seed):
    links, effects = DESIGNS[design]
    values = np.random.default_rng(0).normal(size=(60, len(links)))
    for facet, link in enumerate(links):
        values[:, facet] = link * values[:, facet - 1] + np.sqrt(1 - link**2) * values[:, facet]
    rng = np.random.default_rng(seed)
    anchor, *options = values[rng.integers(60, size=(3, count))]
    distances = np.abs(anchor - options).swapaxes(0, 1)
    second = simulate_choices(distances @ effects, rng)
    return (distances[:, 1] - distances[:, 0]) * (1 - 2 * second[:, None])


@pytest.mark.parametrize("design", DESIGNS)
def test_intervals_hold_the_large_sample_weights(design):
    truth = Logistic().fit(answers(design, 300_000, 0)).weights_
    fits = [Logistic().fit(answers(design, 1000, seed)) for seed in range(1, 201)]
    low, high = np.transpose([fit.weight_intervals() for fit in fits], (2, 0, 1))
    assert (((low <= truth + 1e-9) & (truth <= high + 1e-9)).mean(axis=0) >= 0.9).all()
    assert (high - low).mean() < len(truth) / 2.5
    printed = np.array([fit.weights_ for fit in fits])
    assert ((low <= printed + 1e-9) & (printed <= high + 1e-9)).all()


def test_repeated_rows_count_once_if_they_share_a_group():
    X = answers("a negative twin", 500, 1)
    once = Logistic().fit(X).weight_intervals()
    grouped = Logistic().fit(X.repeat(9, axis=0), groups=np.arange(500).repeat(9))
    assert np.ptp(grouped.weight_intervals()[2]) == pytest.approx(np.ptp(once[2]), rel=0.25)


def test_random_answers_seldom_give_a_weight_that_is_clear_of_zero():
    rng = np.random.default_rng(0)
    fits = (Logistic().fit(rng.normal(size=(300, 5))) for _ in range(200))
    assert np.mean([(fit.weight_intervals()[:, 0] > 0).any() for fit in fits]) <= 0.05


@pytest.mark.parametrize("name", ["logistic", "max-margin", "qp-slack2", "gradient-descent"])
def test_a_fit_that_satisfies_nothing_says_so(name):
    with pytest.warns(NothingLearned, match="no row of 2"):
        make_learner(name).fit([[-1.0, -2.0], [-2.0, -1.0]])


def test_a_fit_on_a_likelihood_forgets_the_columns_of_an_earlier_fit():
    learner = Logistic().fit(pd.DataFrame({"a": [1.0], "b": [2.0]}))
    learner.fit_likelihood(np.ones((2, 1, 3)), PlackettLuce(np.ones(2)))
    assert not hasattr(learner, "feature_names_in_")
    assert learner.score(pd.DataFrame([[1.0, 1, 1]], columns=list("xyz"))) == 1
