import numpy as np
import pandas as pd
import pytest

from simadapt.experiments.things.scores import (
    ADAPTED,
    BORROWED,
    COMMON,
    SHARPENED,
    Answers,
    compare_personal,
    facet_kinds,
    summarise,
    tally,
    validate_strengths,
)
from simadapt.learners.logistic import Logistic
from simadapt.studies.built_in import shapes, things
from simadapt.studies.built_in.things import load_things
from simadapt.studies.constraints import ITEMS
from simadapt.studies.study import Study


@pytest.fixture(scope="module")
def answers():
    return Answers.of(shapes.load_shapes())


def test_random_triplets_are_different_and_as_many_as_there_can_be():
    triplets = shapes.random_triplets(5, 100, np.random.default_rng(0))
    assert len(triplets) == len({frozenset(t) for t in triplets if len(set(t)) == 3}) == 10


def test_the_planted_weights_of_the_shapes_are_recovered(answers):
    planted = np.array(shapes.PLANTED)
    assert np.allclose(Logistic().fit(answers.X).weights_, planted / planted.mean(), atol=0.25)


def test_folds_share_no_triplet_and_cover_every_answer(answers):
    twice = answers[np.tile(np.arange(500), 2)]
    splits = [twice.split(seed=0, fold=fold) for fold in range(5)]
    assert not any(set(train.triplet) & set(test.triplet) for train, test in splits)
    assert sorted(np.concatenate([test.triplet for _, test in splits])) == sorted(twice.triplet)


def test_the_tally_agrees_with_the_learner(answers):
    learner = Logistic().fit(answers.X)
    total = tally(answers, learner.coef_).sum()
    assert total.predicted / total.answers == pytest.approx(learner.score(answers.X))
    assert total.loss == pytest.approx(-np.log(learner.probability(answers.X)).sum())


def test_adapting_helps_people_who_differ(answers):
    train, test = answers.split(seed=0)
    strength = validate_strengths(train, [3, 300], seed=0).idxmin()
    tallies = compare_personal(train, test, Logistic().fit(train.X).coef_, strength)
    summary = summarise(tallies, COMMON).set_index("model")
    assert strength == 3
    assert summary.gain_low[ADAPTED] > 2 and summary.gain[BORROWED] < 0
    assert summary.gain[SHARPENED] == 0


def test_adapting_is_declined_when_people_are_alike(answers):
    nobody = np.random.default_rng(0).permutation(answers.subject)
    losses = validate_strengths(Answers(answers.X, answers.triplet, nobody), [1, 3], seed=0)
    assert losses.idxmin() == np.inf


def test_intervals_resample_people_not_answers():
    people = pd.DataFrame({"subject": range(100), "answers": 1000, "loss": 1.0, "model": "m"})
    (row,) = summarise(people.assign(predicted=[0, 1000] * 50), "m").itertuples()
    assert (row.low, row.accuracy, row.high) == pytest.approx((40.2, 50, 59.8), abs=1)


def test_answers_need_their_people():
    study = shapes.load_shapes()
    with pytest.raises(ValueError, match="which person"):
        Answers.of(Study(study.items, study.judgments.drop(columns="subject")))


@pytest.mark.real_data
def test_the_files_are_joined_object_by_object():
    ratings, categories = things.ratings(), things.categories()
    letters = things.descriptions().word.reset_index().replace("[^A-Za-z]", "", regex=True)
    assert (letters.word.str.lower() == letters.id).all()
    assert ratings.shape == (1854, 12) and ratings.notna().all(axis=None)
    assert ratings["size"]["ant"] < ratings["size"]["dog"] < ratings["size"]["aircraft_carrier"]
    assert ratings.lives[categories.animal].mean() > 6 > 2 > ratings.lives[categories.tool].mean()


@pytest.mark.real_data
def test_55_percent_of_unseen_things_answers_are_predicted():
    study = load_things()
    assert (len(study.judgments), study.judgments.subject.nunique()) == (127_304, 264)
    assert study.items.index.get_indexer(study.judgments.loc[0, ITEMS]).tolist() == [75, 967, 1117]
    sizes = {kind: used.sum() for kind, used in facet_kinds(study).items()}
    assert sizes == {"embedding": 2, "rating": 12, "category": 54}
    train, test = Answers.of(study).split(seed=0)
    assert Logistic().fit(train.X).score(test.X) >= 0.55
