"""What every learner promises, whatever its method."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import simadapt
from simadapt import make_learner
from simadapt.learners.measures import parked_share, violated
from simadapt.learners.names import ADDED_LEARNERS, LEARNERS

TOLERANT = [name for name in LEARNERS if name != "qp-change"]


def planted(rows=300, noise=0.0, seed=0):
    rng = np.random.default_rng(seed)
    truth = np.array([3.0, 1.5, 0.5, 0.0, 0.0])
    X = rng.normal(size=(rows, 5))
    X = X[np.abs(X @ truth) > 0.05]
    return X * np.sign(X @ truth + noise * rng.normal(size=len(X)))[:, None], truth


@pytest.mark.parametrize("name", LEARNERS)
def test_planted_weights_are_recovered_one_constraint_at_a_time(name):
    X, truth = planted()
    learner = make_learner(name)
    for rows in np.array_split(X, 100):
        learner.partial_fit(rows)
    assert np.corrcoef(learner.weights_, truth)[0, 1] > 0.98
    assert learner.score(X) > 0.94


@pytest.mark.parametrize("name", [n for n in TOLERANT if n != "liblinear"])
@pytest.mark.parametrize("seed", range(4))
def test_weights_are_valid_on_contradictory_constraints(name, seed):
    X = np.random.default_rng(seed).normal(size=(40, 6))
    weights = make_learner(name).fit(np.vstack([X, -X[:5], np.zeros(6)])).weights_
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(6, abs=1e-12)


@pytest.mark.parametrize("name", [n for n in TOLERANT if n != "liblinear"])
@pytest.mark.filterwarnings("ignore::simadapt.learners.base.NothingLearned")
def test_one_facet_or_no_information_gives_uniform_weights(name):
    assert make_learner(name).fit([[1.0], [-2.0]]).weights_ == pytest.approx([1])
    assert make_learner(name).fit(np.zeros((3, 2))).weights_ == pytest.approx([1, 1])


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([[1, np.nan]], {}, "NaN or infinity in row 0, facet 1"),
        ([[1, np.inf]], {}, "NaN or infinity"),
        (np.empty((0, 3)), {}, "empty"),
        ([1, 2], {}, "constraints x facets"),
        ([["a", "b"]], {}, "numbers only"),
        ([[1, 2]], {"sample_weight": [-1]}, "not negative"),
        ([[1, 2]], {"sample_weight": [0]}, "nothing to learn"),
        ([[1, 2]], {"groups": [1, 2]}, "groups has shape"),
    ],
)
def test_bad_input_is_named(name, X, options, message):
    with pytest.raises(ValueError, match=message):
        make_learner(name).fit(X, **options)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("qp-change", {"margin": 0}),
        ("qp-change", {"stay_near": "prev"}),
        ("qp-change", {"kappa": 1}),
        ("qp-slack", {"kappa": -1}),
        ("gradient-descent", {"repeats": 0}),
        ("liblinear", {"C": "big"}),
        ("logistic", {"prior": [1]}),
        ("max-margin", {"penalty": "l1"}),
    ],
)
def test_bad_parameters_are_named(name, params):
    with pytest.raises(ValueError, match=next(iter(params))):
        make_learner(name, **params).fit([[1, -2]])


def test_an_unknown_learner_lists_the_choices():
    with pytest.raises(ValueError, match="qp-change-slack2-heavy"):
        make_learner("qp")


@pytest.mark.parametrize("name", LEARNERS)
def test_fit_forgets_and_clones_agree(name):
    X, _ = planted(60)
    learner = make_learner(name).fit(X[::-1, ::-1]).fit(pd.DataFrame(X))
    assert np.array_equal(learner.weights_, clone(learner).fit(X).weights_)
    assert type(learner) is getattr(simadapt, type(learner).__name__)


@pytest.mark.parametrize(
    "name", ["liblinear", "qp-slack", "qp-slack2", "max-margin", "logistic", "fewest-violations"]
)
def test_learners_without_memory_reach_the_same_weights_stepwise(name):
    X, _ = planted(60, noise=2)
    stepwise = make_learner(name)
    for row in X:
        stepwise.partial_fit([row])
    assert stepwise.weights_ == pytest.approx(make_learner(name).fit(X).weights_, abs=1e-5)


@pytest.mark.parametrize("name", ["liblinear", "qp-slack2", "qp-change-slack", "max-margin"])
def test_votes_count_as_repeated_rows(name):
    X, _ = planted(40, noise=2)
    votes = np.arange(len(X)) % 4
    params = {"penalty": "plain"} if name == "max-margin" else {}
    weighted = make_learner(name, **params).fit(X, sample_weight=votes)
    repeated = make_learner(name, **params).fit(np.repeat(X, votes, axis=0))
    assert weighted.weights_ == pytest.approx(repeated.weights_, abs=1e-5)


@pytest.mark.parametrize("name", ADDED_LEARNERS)
def test_the_majority_wins_and_nothing_is_parked(name):
    weights = make_learner(name).fit([[1, -1], [-1, 1]], sample_weight=[1, 9]).weights_
    assert weights[1] > weights[0]
    X, _ = planted(noise=3)
    X = np.column_stack([X, 500.0 * (np.arange(len(X)) == 0), np.zeros(len(X))])
    assert parked_share(X, make_learner(name).fit(X).weights_) < 0.25
    assert parked_share(X, make_learner("qp-slack").fit(X).weights_) > 0.99


def test_a_tie_is_a_violation_at_any_scale():
    X = np.array([[0.1, 0.2, -0.3], [0, 0, 0], [0.1, 0.2, -0.2999]])
    for scale in (1e-12, 1, 1e12):
        assert violated(X, scale * np.ones(3)).tolist() == [True, True, False]


def test_a_refused_step_keeps_the_learner_usable():
    learner = make_learner("qp-change").fit([[1, -2]])
    before = learner.weights_.copy()
    with pytest.raises(ValueError, match="contradictory"):
        learner.partial_fit([[-1, 2]])
    with pytest.raises(ValueError, match="contradictory"):
        learner.fit([[-1, -1, -1]])
    with pytest.raises(ValueError, match="3 facets"):
        learner.partial_fit([[1, 2, 3]])
    assert np.array_equal(learner.partial_fit([[1, 1]]).weights_, before)


@pytest.mark.parametrize("method", ["partial_fit", "score", "probability"])
def test_named_columns_must_come_in_the_fitted_order(method):
    X = pd.DataFrame(planted(60)[0], columns=list("abcde"))
    learner = make_learner("logistic").fit(X)
    assert learner.feature_names_in_.tolist() == list("abcde")
    with pytest.raises(ValueError, match="Column 1 of X is 'c', but the learner was fitted on 'b'"):
        getattr(learner, method)(X[list("acbde")])
    assert learner.score(X) == learner.score(X.to_numpy()) > 0.9
    assert not hasattr(learner.fit(X.to_numpy()), "feature_names_in_")
