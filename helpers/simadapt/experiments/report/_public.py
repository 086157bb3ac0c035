"""Jobs on the public studies. Every setting is chosen inside the training answers."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from simadapt.analysis.embedding import Embedding
from simadapt.learners.logistic import Logistic
from simadapt.report.analyse import analyse
from simadapt.report.combination import PairDistances, combination_table, fit_combination
from simadapt.report.diagnostics import position_terms
from simadapt.report.missing_facet import Sample, one_more_facet, resemblances, score_richer_models
from simadapt.report.scores import COMBINED, LEARNED, guessed, guessed_by
from simadapt.studies.built_in.materials import load_materials
from simadapt.studies.built_in.things import load_things
from simadapt.studies.study import Study
from simadapt.studies.trials import Trials

UNSEEN_SHARE, SHOWN_ENDS = 0.1, 15


def materials_job(seed: int) -> pd.DataFrame:
    """The report's table of models on the authors' test set, and what it concludes."""
    report = analyse(load_materials(), test=load_materials("test"), seed=seed)
    found = _flat(report.combination) | {"direction": not report.missing_direction.empty}
    return report.models.reset_index().assign(seed=seed, **found)


def things_job(seed: int, fold: int) -> pd.DataFrame:
    """Each person's answers that each model predicts, in one of notebook 20's folds."""
    study, trials, pairs = _things()
    train, test = trials.split(seed, fold)
    v, sides = train.fit(Logistic()).coef_, (Sample(train, pairs), Sample(test, pairs))
    hits, _ = score_richer_models(study, *sides, test, v, None, seed)
    return _tallies(test, {LEARNED: guessed_by(test.X, v)} | hits)


def unseen_job(seed: int) -> pd.DataFrame:
    """Leave out every answer about a tenth of the objects, and then predict those answers."""
    study, answers, _ = _things()
    unseen = np.random.default_rng(seed).random(len(study.items)) < UNSEEN_SHARE
    held_out = unseen[answers.positions].any(axis=1)
    seen = Study(study.items[~unseen], study.judgments[~held_out], study.facets)
    places = Embedding(random_state=seed).fit(seen).place(study.items).to_numpy()
    test = answers[held_out]
    hits: dict[str, Any] = {
        LEARNED: guessed_by(test.X, answers[~held_out].fit(Logistic()).coef_),
        COMBINED: guessed(test.gaps(places)),
    }
    return _tallies(test, hits)


def direction_job(seed: int) -> pd.DataFrame:
    """The objects at either end of the direction that THINGS's 68 facets miss."""
    study, trials, pairs = _things()
    v, rng = trials.fit(Logistic()).coef_, np.random.default_rng(seed)
    base = fit_combination(*(problem := (trials, pairs, v, position_terms(trials))))
    z, _ = one_more_facet(Sample(trials, pairs), v, base, len(study.items), rng)
    direction = pd.Series(z[:, 0], study.items.index).sort_values()
    likeness = resemblances(study, direction)
    ends = {
        "one_end": direction.index[:SHOWN_ENDS],
        "other_end": direction.index[::-1][:SHOWN_ENDS],
    }
    return pd.DataFrame(ends).assign(
        most_like=likeness.index[0],
        correlation=likeness.iloc[0],
        **_flat(combination_table(base, *problem)),
    )


def _flat(combination: pd.DataFrame) -> dict[str, float]:
    values = combination.stack().items()
    return {f"{name}_{end}".removesuffix("_value"): value for (name, end), value in values}


def _tallies(test: Trials, hits: dict[str, Any]) -> pd.DataFrame:
    table = pd.DataFrame(hits, dtype=float).assign(subject=test.subject)
    long = table.melt("subject", var_name="model").groupby(["model", "subject"], sort=False).value
    return long.agg(answers="size", predicted="sum").reset_index().assign(loss=0.0)


@cache
def _things() -> tuple[Study, Trials, PairDistances]:
    study = load_things()
    trials = study.trials()
    return study, trials, PairDistances(study, trials)
