"""Jobs on the public studies. Every setting is chosen inside the training answers."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from simadapt.analysis.embedding import Embedding
from simadapt.analysis.evidence import triples_of
from simadapt.learners.logistic import Logistic
from simadapt.learners.measures import predicted
from simadapt.report._analysis import analyse
from simadapt.report._missing import extra_facet, resemblances
from simadapt.report._scores import COMBINED, LEARNED, LOSS_SAVED, score_coordinates
from simadapt.studies.answers import Answers
from simadapt.studies.materials import load_materials
from simadapt.studies.study import Study
from simadapt.studies.things import load_things

UNSEEN_SHARE, SHOWN_ENDS = 0.1, 15


def materials_job(seed: int) -> pd.DataFrame:
    """The report's ladder on the authors' test set."""
    report = analyse(load_materials(), test=load_materials("test"), seed=seed)
    return report.ladder.reset_index().assign(seed=seed)


def things_job(seed: int, fold: int) -> pd.DataFrame:
    """Each person's answers that each model predicts, in one of notebook 10's folds."""
    study, answers = _things()
    train, test = answers.split(seed, fold)  # one answer in each row, so `row` finds its triple
    triples, logistic = triples_of(study), train.teach(Logistic())
    sides = (triples[train.row], triples[test.row]), (train.X, test.X)
    hits = score_coordinates(study, *sides, logistic, np.random.default_rng(seed))
    hits = {LEARNED: predicted(test.X, logistic.coef_)} | hits
    return _tallies(test, {model: hit for model, hit in hits.items() if model != LOSS_SAVED})


def unseen_job(seed: int) -> pd.DataFrame:
    """Leave out every answer about a tenth of the objects, and then predict those answers."""
    study, answers = _things()
    triples = triples_of(study)
    unseen = np.random.default_rng(seed).random(len(study.items)) < UNSEEN_SHARE
    held_out = unseen[triples.positions].any(axis=1)
    seen = Study(study.items[~unseen], study.judgments[~held_out], study.facets)
    places = Embedding(random_state=seed).fit(seen).place(study.items).to_numpy()
    test = answers[held_out]
    hits: dict[str, Any] = {
        LEARNED: predicted(test.X, answers[~held_out].teach(Logistic()).coef_),
        COMBINED: (triples[held_out].gaps(places) > 0).all(axis=1),
    }
    return _tallies(test, hits)


def direction_job(seed: int) -> pd.DataFrame:
    """The objects at either end of the direction that THINGS's 68 facets miss."""
    study, answers = _things()
    v, rng = answers.teach(Logistic()).coef_, np.random.default_rng(seed)
    z, _ = extra_facet(answers.X, triples_of(study), v, len(study.items), rng)
    direction = pd.Series(z[:, 0], study.items.index).sort_values()
    likeness = resemblances(study, direction)
    ends = {
        "one_end": direction.index[:SHOWN_ENDS],
        "other_end": direction.index[::-1][:SHOWN_ENDS],
    }
    return pd.DataFrame(ends).assign(most_like=likeness.index[0], correlation=likeness.iloc[0])


def _tallies(test: Answers, hits: dict[str, Any]) -> pd.DataFrame:
    table = pd.DataFrame(hits, dtype=float).assign(subject=test.subject)
    long = table.melt("subject", var_name="model").groupby(["model", "subject"], sort=False).value
    return long.agg(answers="size", predicted="sum").reset_index().assign(loss=0.0)


@cache
def _things() -> tuple[Study, Answers]:
    study = load_things()
    return study, study.answers()
