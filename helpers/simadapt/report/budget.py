"""How much checking a study's size allows, and the words for what is cut.

Work is counted, so that every machine gives the same report. Only a learner that turns out slower
than its count is charged for its time.
"""

import time
from dataclasses import dataclass

from simadapt.analysis.people import PULLS
from simadapt.learners.base import Learner
from simadapt.learners.logistic import Logistic
from simadapt.studies.trials import Trials

FOLDS, RESAMPLES, FEWEST_RESAMPLES, WEIGHED_FACETS = 10, 200, 40, 30
WORK, SECONDS = 100_000_000, 20  # the entries of X that each check may fit, and about their time
CALL_WORK = 10_000  # what even the smallest fit costs
EMBEDDING_WORK, ITEM_WORK = 400_000, 20  # in answers; an item costs as much as this many
MOST_EMBEDDING_WORK = 1_000_000
SEVERAL_FOLDS = 3


@dataclass(frozen=True)
class Budget:
    """How many resamples and folds each check gets. With 0 it is skipped."""

    resamples: int
    folds: int
    personal_folds: int
    embedded_folds: int
    fits_subjects: bool

    @classmethod
    def of(cls, given: Trials, items: int, subjects: int, learner_work: int) -> "Budget":
        resamples = min(RESAMPLES, WORK // max(learner_work, 1))
        folds = _folds(WORK // max(learner_work, work(given)))
        # Each pull is tried, and then there are the final fits and two common ones.
        subject_work = (len(PULLS) + 3) * (work(given) + CALL_WORK * subjects)
        embedding_work = max(len(given), given.X.shape[1] * len(given) // 2) + ITEM_WORK * items
        has_facets = given.X.shape[-1] > 0
        embeds = embedding_work <= MOST_EMBEDDING_WORK or not has_facets
        personal = _all_if_several(WORK // subject_work)
        embedded = _all_if_several(EMBEDDING_WORK // embedding_work)
        return cls(
            resamples=resamples if resamples >= FEWEST_RESAMPLES else 0,
            folds=folds,
            personal_folds=min(folds, personal),
            embedded_folds=min(folds, _folds(embedded)) if embeds else 0,
            fits_subjects=subject_work <= 3 * WORK,
        )


def work(rows: Trials) -> int:
    """Of a logistic fit. Beyond 100 facets the Hessian dominates, which grows as their square."""
    return int(rows.X.size * max(1, rows.X.shape[-1] / 100)) + CALL_WORK


def teach_and_cost(model: Learner, taught: Trials) -> int:
    """Fit the model, and return the work of one fit."""
    counted = int(work(taught) * model.relative_cost)
    seconds = _seconds_to_fit(model, taught)
    if isinstance(model, Logistic):
        return counted
    if SECONDS / RESAMPLES < seconds < SECONDS:  # a first fit may have spent it on compiling
        seconds = _seconds_to_fit(model, taught)
    return max(counted, int(WORK * seconds / SECONDS))


def fewer_folds(what: str, folds: int) -> list[str]:
    """The note on a check that was scored on only some of the folds."""
    if folds == FOLDS:
        return []
    if folds == 0:
        return [f"{what} were not cross-validated, for size."]
    return [f"{what} were scored on {folds} of the {FOLDS} folds, for size."]


def _all_if_several(affordable: int) -> int:
    """A few folds often miss a gain that ten show, so those are worth three times the wait."""
    return FOLDS if affordable >= SEVERAL_FOLDS else affordable


def _folds(affordable: int) -> int:
    """One fold costs no more than the fit itself, so there is always one."""
    return max(1, min(FOLDS, affordable))


def _seconds_to_fit(model: Learner, taught: Trials) -> float:
    start = time.process_time()
    taught.fit(model)
    return time.process_time() - start
