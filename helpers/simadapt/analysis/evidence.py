"""A study's trials in the form that a given learner needs."""

import numpy as np

from simadapt.learners.base import Learner
from simadapt.studies.constraints import _edges, cancel_opposites
from simadapt.studies.kinds import CLOSER, GROUP_SIZE, SEPARATE_RATING
from simadapt.studies.study import Study
from simadapt.studies.trials import Trials, random_places


def training_data(learner: Learner, study: Study, given: Trials | None = None) -> Trials:
    """What to fit `learner` on: the study's trials, or those of them that are `given`.

    A learner that models answers gets every trial. Any other gets the constraints that remain when
    opposite votes have cancelled. Of some `given` trials, none may remain.
    """
    trials = study.trials() if given is None else given
    if learner.models_answers:
        return trials
    if trials.kind is SEPARATE_RATING:  # no anchor, and no opposite votes
        return trials.comparisons(random_places(trials.unit, 0) // GROUP_SIZE)
    left = cancel_opposites(_edges(trials.changed(X=None).triplets(), study.items.index))
    if given is None and left.empty:
        raise ValueError("No constraint is left once opposite votes have cancelled.")
    own, X = np.arange(len(left)), study.differences(left)
    return Trials(CLOSER, None, left.weight.to_numpy(), left.triplet.to_numpy(), own, own, X=X)


_rows_for = training_data
