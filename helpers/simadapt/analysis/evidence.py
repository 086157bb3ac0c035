"""A study's trials in the form that a given learner needs."""

import numpy as np
import pandas as pd

from simadapt.learners.base import Learner
from simadapt.studies.answers import Answers
from simadapt.studies.constraints import _edges, cancel_opposites
from simadapt.studies.kinds import read_trials
from simadapt.studies.study import Study
from simadapt.studies.trials import Trials


def training_data(learner: Learner, study: Study, given: Trials | None = None) -> Trials:
    """Every trial, for a learner that models answers. Else what remains of opposite votes."""
    if learner.models_answers:
        return given or study.trials()
    if not len(rows := _rows_for(learner, study, read_trials(study.judgments, study.items.index))):
        raise ValueError("No constraint is left once opposite votes have cancelled.")
    return rows


def _rows_for(learner: Learner, study: Study, trials: Trials) -> Trials:
    """The same for some of the study's trials, whose votes may cancel altogether."""
    if learner.models_answers:
        return trials
    edges = _edges(trials.kind.answers(trials.changed(X=None)), study.items.index)
    constraints = cancel_opposites(edges)
    X, votes = study.differences(constraints), constraints.weight.to_numpy()
    return Answers(X, constraints.triplet.to_numpy(), votes=votes)


evidence_for = training_data


def triples_of(study: Study, ids: pd.Index | None = None) -> Trials:
    """The rows of `study.answers()` as positions in `ids`, by default among the study's items."""
    trials = read_trials(study.judgments, study.items.index if ids is None else ids)
    answers = trials.kind.answers(trials)
    return answers.changed(head_start=np.zeros((len(answers), len(answers.kind.pairs) - 1)))
