"""Weights for one person, and the two public studies that name their subjects."""

import numpy as np
import pytest

from simadapt import Study, load_study
from simadapt.analysis.people import fit_subjects, validate_strengths
from simadapt.learners.logistic import Logistic
from simadapt.learners.measures import predicted
from simadapt.reading.layouts import ITEMS
from simadapt.studies.built_in import shapes, things


@pytest.fixture(scope="module")
def answers():
    return shapes.load_shapes().trials()


def test_random_triplets_are_different_and_as_many_as_there_can_be():
    triplets = shapes.random_triplets(5, 100, np.random.default_rng(0))
    assert len(triplets) == len({frozenset(t) for t in triplets if len(set(t)) == 3}) == 10


def test_the_planted_weights_of_the_shapes_are_recovered(answers):
    planted = np.array(shapes.PLANTED)
    assert np.allclose(Logistic().fit(answers.X).weights_, planted / planted.mean(), atol=0.25)


def test_adapting_helps_people_who_differ(answers):
    train, test = answers.split(seed=0)
    common, personal = fit_subjects(train, seed=0)
    own = sum(predicted(test.X[rows], personal[p]).sum() for p, rows in test.by_subject().items())
    assert own / len(test) > predicted(test.X, common).mean() + 0.02


def test_adapting_is_declined_when_people_are_alike(answers):
    nobody = answers.changed(subject=np.random.default_rng(0).permutation(answers.subject))
    assert validate_strengths(nobody, [1, 3], seed=0).idxmin() == np.inf


def test_adapting_needs_subjects():
    study = shapes.load_shapes()
    with pytest.raises(ValueError, match="which person"):
        fit_subjects(Study(study.items, study.judgments.drop(columns="subject")).trials(), seed=0)


@pytest.mark.real_data
def test_the_files_of_things_are_joined_object_by_object():
    study = load_study("things")
    items = study.items
    assert (len(study.judgments), study.judgments.subject.nunique()) == (127_304, 264)
    assert items.index.get_indexer(study.judgments.loc[0, ITEMS]).tolist() == [75, 967, 1117]
    letters = items.word.reset_index().replace("[^A-Za-z]", "", regex=True)
    assert (letters.word.str.lower() == letters.id).all()
    ratings = things.read_ratings()
    assert ratings.shape == (1854, 12) and ratings.notna().all(axis=None)
    assert ratings["size"]["ant"] < ratings["size"]["dog"] < ratings["size"]["aircraft_carrier"]
    alive = items["rating: alive"]
    assert alive[items["category: animal"]].mean() > 6 > 2 > alive[items["category: tool"]].mean()
