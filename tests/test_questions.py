import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax

from simadapt.collecting.questions import (
    RULES,
    Questioner,
    answer_rows,
    as_questions,
    entropy,
    information_gain,
)
from simadapt.learners.logistic import Logistic
from simadapt.reading.layouts import ITEMS, VOTES
from simadapt.studies.built_in.shapes import load_shapes, random_triplets
from simadapt.studies.study import Study


@pytest.fixture
def pool():
    return np.random.default_rng(0).exponential(size=(30, 3, 4)) * [1, 10, 0.1, 1]


def test_answer_rows_are_those_of_the_study():
    study = load_shapes()
    ids, odd = study.judgments[ITEMS].to_numpy(), study.judgments[VOTES].to_numpy().argmax(axis=1)
    rows = answer_rows(as_questions(study, ids), odd)
    assert np.allclose(rows[:, ::-1], study.trials().X)  # an answer's two rows have no order


def test_anchored_rows_are_those_of_the_study():
    shapes = load_shapes()
    triplets = random_triplets(len(shapes.items), 50, np.random.default_rng(0))
    study = Study(shapes.items, triplets, shapes.facets)
    ids = shapes.items.index.to_numpy()[triplets]
    for shown, closer in [(ids, 0), (ids[:, [0, 2, 1]], 1)]:
        rows = answer_rows(as_questions(study, shown, anchored=True), np.full(50, closer))
        assert np.allclose(rows, study.trials().X)


def test_entropy_matches_scipy(pool):
    v = np.array([1, 0.1, 3, 0])
    assert np.allclose(entropy(pool, v), stats.entropy(softmax(-pool @ v, axis=1), axis=1))


@pytest.mark.parametrize(("options", "odd"), [(3, 0), (3, 1), (3, 2), (2, 0), (2, 1)])
def test_information_gain_is_the_growth_of_the_hessian_whatever_the_answer(pool, options, odd):
    pool = pool[:, :options]
    v, hessian, step = np.array([1, 0.1, 3, 0.5]), np.diag([1.0, 2, 3, 4]) + 0.5, 1e-5
    gains = information_gain(pool, v, np.linalg.inv(hessian))
    for question, gain in zip(pool, gains, strict=True):

        def gradient(u, question=question):
            return question[odd] - softmax(-question @ u) @ question

        added = [(gradient(v + e) - gradient(v - e)) / (2 * step) for e in step * np.eye(4)]
        ratio = np.linalg.det(hessian + added) / np.linalg.det(hessian)
        assert gain == pytest.approx(np.log(ratio) / 2, abs=1e-6)


def test_the_order_of_the_items_cannot_give_the_answer_away(pool):
    v, shuffled = np.array([1, 0.1, 3, 0.5]), pool[:, [2, 0, 1]]
    assert np.allclose(entropy(shuffled, v), entropy(pool, v))
    gains = [information_gain(questions, v, np.eye(4)) for questions in (pool, shuffled)]
    assert np.allclose(*gains)


@pytest.mark.parametrize("rule", RULES)
def test_every_question_is_asked_once_and_the_order_does_not_matter(pool, rule):
    odd = (pool @ [1, 0.1, 3, 0]).argmin(axis=1)
    questioner, at_once = Questioner(pool), Questioner(pool)
    while (question := questioner.choose(rule)) is not None:
        questioner.record(question, odd[question])
    for question, answer in enumerate(odd):
        at_once.record(question, answer)
    assert questioner.answers == at_once.answers
    assert np.allclose(questioner.weights, at_once.weights, atol=1e-6)


def test_weights_are_in_the_units_of_the_pool(pool):
    odd = (pool @ [1, 0.1, 3, 0.5]).argmin(axis=1)
    questioner = Questioner(pool)
    for question, answer in enumerate(odd):
        questioner.record(question, answer)
    expected = Logistic().fit(answer_rows(pool, odd)).weights_
    assert np.allclose(questioner.weights, expected, rtol=0.2)


def test_an_undone_answer_leaves_no_trace(pool):
    undone, straight = Questioner(pool), Questioner(pool)
    for questioner in (undone, straight):
        questioner.record(3, 0)
    undone.record(5, 1)
    undone.choose()
    assert undone.undo() == 5
    for questioner in (undone, straight):
        questioner.record(5, 2)
    assert np.allclose(undone.weights, straight.weights)


def test_bad_input_is_refused(pool):
    questioner = Questioner(pool)
    with pytest.raises(ValueError, match="no answer to undo"):
        questioner.undo()
    questioner.record(0, 0)
    for question, odd, cause in [(0, 1, "already"), (-1, 1, "not in"), (1, 3, "0, 1 or 2")]:
        with pytest.raises(ValueError, match=cause):
            questioner.record(question, odd)
    with pytest.raises(ValueError, match="rule must be"):
        questioner.choose("cleverness")
