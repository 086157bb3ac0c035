"""Weights for everyone and weights for one person, scored on unseen answers (notebook 20).

Scores are kept as one row per model and person, so that intervals can resample whole people.
"""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
import pandas as pd

from simadapt.analysis.people import adapt, tally, validate_strengths
from simadapt.learners.logistic import Logistic
from simadapt.studies.answers import SPLIT_FOLDS, Answers
from simadapt.studies.loading import load_study
from simadapt.studies.study import Study
from simadapt.studies.trials import Trials

FOLDS, RESAMPLES = SPLIT_FOLDS, 2000
COMMON, SHARPENED, ADAPTED, BORROWED, ALONE = (
    "common weights", "common weights, own sharpness", "adapted to the person",
    "adapted to someone else", "the person's answers alone",
)  # fmt: skip


def compare_personal(
    train: Trials, test: Trials, common: np.ndarray, strength: float
) -> pd.DataFrame:
    """Tallies for the common coefficients, the adapted ones, and three controls."""
    adapted = adapt(train, common, strength)
    people, coefficients = list(adapted), list(adapted.values())
    sharpness = Logistic(prior=[1.0])
    models = {
        COMMON: {},
        SHARPENED: {
            person: common * sharpness.fit(X @ common[:, None]).coef_
            for person, X in train.by_person()
        },
        ADAPTED: adapted,
        BORROWED: dict(zip(people, coefficients[1:] + coefficients[:1], strict=True)),
        ALONE: {person: Logistic().fit(X).coef_ for person, X in train.by_person()},
    }
    tallies = [tally(test, common, model).assign(model=name) for name, model in models.items()]
    return pd.concat(tallies, ignore_index=True)


def compare_facets(train: Trials, test: Trials, subsets: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Tallies for common coefficients fitted on each subset of the facets, given as a mask."""
    tallies = []
    for name, used in subsets.items():
        v = np.zeros(len(used))
        v[used] = Logistic().fit(train.X[..., used]).coef_
        tallies.append(tally(test, v).assign(model=name))
    return pd.concat(tallies, ignore_index=True)


def summarise(tallies: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """Each model's accuracy, its gain over `baseline` in points, and its log loss.

    The 95% intervals resample whole people, the same ones for every model.
    """
    totals = tallies.pivot_table(["answers", "predicted", "loss"], "subject", "model", "sum")
    answers, people = totals["answers"][baseline].to_numpy(), len(totals)
    times = np.random.default_rng(0).multinomial(people, np.ones(people) / people, RESAMPLES)

    def percentage(counts: pd.Series) -> list[float]:
        resampled = 100 * (times @ counts.to_numpy()) / (times @ answers)
        return [100 * counts.sum() / answers.sum(), *np.quantile(resampled, [0.025, 0.975])]

    rows = [
        [
            model,
            *percentage(totals["predicted"][model]),
            *percentage(totals["predicted"][model] - totals["predicted"][baseline]),
            totals["loss"][model].sum() / answers.sum(),
        ]
        for model in tallies.model.unique()
    ]
    columns = ["model", "accuracy", "low", "high", "gain", "gain_low", "gain_high", "log_loss"]
    return pd.DataFrame(rows, columns=columns)


def facet_kinds(study: Study) -> dict[str, np.ndarray]:
    """A mask of the facets of each kind: the part of a facet's name before any colon."""
    kinds = np.array([name.partition(":")[0] for name in study.facet_names])
    return {str(kind): kinds == kind for kind in dict.fromkeys(kinds)}


def influence(X: np.ndarray, v: np.ndarray) -> np.ndarray:
    """The log-odds that each facet typically contributes: the root mean square of v_f x_f."""
    return v * np.sqrt(np.einsum("jrf,jrf->f", X, X) / (len(X) * X.shape[1]))


def facets_job(dataset: str, seed: int, fold: int) -> pd.DataFrame:
    """Uniform weights, all facets, and each kind of facet alone and left out: a job for `sweep`."""
    study, answers = _load(dataset)
    train, test = answers.split(seed, fold)
    everything, kinds = np.ones(len(study.facets), bool), facet_kinds(study)
    subsets = {
        "all facets": everything,
        **{f"{kind} only": used for kind, used in kinds.items()},
        **{f"without {kind}": ~used for kind, used in kinds.items()},
    }
    sharpness = Logistic().fit(train.X.sum(axis=2, keepdims=True)).coef_
    uniform = tally(test, sharpness * everything).assign(model="uniform weights")
    return pd.concat([uniform, compare_facets(train, test, subsets)], ignore_index=True)


def personal_job(dataset: str, seed: int, fold: int, strengths: Sequence[float]) -> pd.DataFrame:
    """`compare_personal`, its pull chosen inside the training folds: a job for `sweep`."""
    train, test = _load(dataset)[1].split(seed, fold)
    strength = float(validate_strengths(train, strengths, seed).idxmin())
    tallies = compare_personal(train, test, Logistic().fit(train.X).coef_, strength)
    return tallies.assign(fold=fold, strength=strength)


def weights_job(dataset: str, seed: int, resamples: int) -> pd.DataFrame:
    """The weights from all answers, with intervals that resample people: a job for `sweep`."""
    study, answers = _load(dataset)
    learner = Logistic().fit(answers.X, groups=answers.subject)
    low, high = learner.weight_intervals(resamples, random_state=seed).T
    table = pd.DataFrame({"facet": study.facet_names, "weight": learner.weights_})
    return table.assign(low=low, high=high, influence=influence(answers.X, learner.coef_))


@cache
def _load(dataset: str) -> tuple[Study, Trials]:
    study = load_study(dataset)
    return study, Answers.of(study)
