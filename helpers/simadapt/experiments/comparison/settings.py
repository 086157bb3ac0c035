"""What the paper leaves open, varied one thing at a time, and the protocol as the audit runs it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from simadapt.analysis.protocol import shuffled
from simadapt.experiments.comparison.peers import ActiveSet, OriginalLibLinear
from simadapt.jobs import sweep
from simadapt.learners.base import Learner
from simadapt.learners.measures import parked_share
from simadapt.learners.names import PAPER_LEARNERS, make_learner

EARLY = 100  # steps. Orders differ most up to here, and cost least.
DEFAULTS = "defaults"
HEAVIER = "qp-change-slack2, κ = 1e7"
STEPS = (10, 20, 30, 50, 70, 100, 200, 300, 440, 480, 520)
WHOLE, PERMUTATIONS = 2, 8  # per filter seed: passes to the end, and in all
RATES = (0.1, 0.3)
MARGINS = (1e-5, 1e-7, 1e-9, 1e-11)
LEAST_FOR_SLACK_ALONE, LEAST_WITH_SLACK = 1e-7, 1e-9  # below these, rounding takes over
RIDGES_AND_MARGINS = ((1e-6, 1e-6), (1e-10, 1e-9))  # DAQP on slack alone
RESET_MARGINS, SLOW_SEEDS = (1e-15,), 6  # DAQP at every step
BOTH = ("all", "selected")


def audited_passes(
    learner: Learner,
    X: np.ndarray,
    steps: Sequence[int],
    remembers: bool,
    seed: int,
    whole: int,
    permutations: int,
) -> pd.DataFrame:
    """A row per permutation: the violations at `steps`, and at the end of the first `whole`.

    A learner that `remembers` its previous weights takes every step. Any other would give the same
    answer without the steps between. An error ends a pass, and sets `stopped`.
    """
    rows = []
    for permutation in range(permutations):
        wanted = {str(step): min(step, len(X)) for step in steps} | {"final": len(X)}
        if permutation >= whole:
            wanted = {str(step): min(step, len(X)) for step in steps if step <= EARLY}
        row = _one_pass(clone(learner), shuffled(X, seed, permutation), wanted, remembers)
        rows.append({"permutation": permutation} | row)
    return pd.DataFrame(rows)


def _one_pass(
    learner: Learner, X: np.ndarray, wanted: dict[str, int], remembers: bool
) -> dict[str, float]:
    row = {"stopped": 0.0, "solves": 0.0, "0": _violations(X, np.ones(X.shape[1]))}
    seen = 0
    for name, step in wanted.items():
        while seen < step:
            end = seen + 1 if remembers else step
            try:
                learner.partial_fit(X[seen:end])
            except ValueError:
                return row | {"stopped": 1.0}
            seen = end
            row["solves"] += 1
        row[name] = _violations(X, learner.weights_)
    row["failures"] = getattr(learner, "failures_", 0)
    if "final" in wanted:
        row["negative"] = int((learner.weights_ < 0).sum())
        row["parked"] = round(100 * float(parked_share(X, learner.weights_)), 3)
    return row


def _violations(X: np.ndarray, weights: np.ndarray) -> float:
    """The paper's equation 7 to the letter. The course's allowance for ties would hide a tiny ε."""
    return int((X @ weights <= 0).sum())


class Trial(NamedTuple):
    """One of the paper's learners, as `model`, with one `setting` at one `value`."""

    setting: str
    value: str
    learner: str
    model: Learner
    sets: tuple[str, ...] = BOTH
    steps: tuple[int, ...] = STEPS
    whole: int = WHOLE
    seeds: int | None = None  # how many of the filter seeds; by default, all


def run_trials(sets_by_seed: Mapping[int, Mapping[str, np.ndarray]], n_jobs: int) -> pd.DataFrame:
    """A row per trial, set, filter seed and permutation, and a column per counted step.

    Each seed has the sets "all", "selected" and "selected once".
    """
    labels, jobs = [], []
    for trial in trials():
        for seed in list(sets_by_seed)[: trial.seeds]:
            for kind in trial.sets:
                if trial.learner == "qp-change" and kind == "all":
                    continue
                labels.append((*trial[:3], kind.removesuffix(" once"), seed))
                jobs.append(_job(trial, sets_by_seed[seed][kind], seed))
    passes = sweep(audited_passes, jobs, label="open settings", n_jobs=n_jobs)
    index = pd.DataFrame(labels, columns=["setting", "value", "learner", "constraint_set", "seed"])
    index = index.loc[index.index.repeat(PERMUTATIONS)].reset_index(drop=True)
    columns = ["permutation", "0", *map(str, STEPS), "final"]
    columns += ["negative", "parked", "solves", "failures", "stopped"]
    return index.join(passes.reindex(columns=columns))


def _job(trial: Trial, X: np.ndarray, seed: int) -> dict[str, Any]:
    params = trial.model.get_params()
    remembers = params.get("stay_near") == "previous" or params.get("change") or "rate" in params
    job = {"learner": trial.model, "X": X, "steps": trial.steps, "remembers": bool(remembers)}
    return job | {"seed": seed, "whole": trial.whole, "permutations": PERMUTATIONS}


def trials() -> Iterator[Trial]:
    for name, model in _learners().items():
        yield Trial(DEFAULTS, "", name, model)
    for dual in (False, True):
        value = "dual" if dual else "primal"
        yield Trial("LIBLINEAR's solver", value, "liblinear", OriginalLibLinear(dual))
    for margin in MARGINS:
        for name, model in _learners(margin=margin).items():
            least = LEAST_WITH_SLACK if "change" in name else LEAST_FOR_SLACK_ALONE
            if margin >= least or name == "qp-change":
                yield Trial("ε", f"{margin:g}", name, model)
    yield from _active_set_trials()
    for name, model in _learners(stay_near="uniform").items():
        yield Trial("w_old", "uniform", name, model)
    for name, model in _learners().items():
        yield Trial("selected set", "one order", name, model, ("selected once",))
    for rate in RATES:
        for name, model in _learners(rate=rate).items():
            yield Trial("rate", f"{rate:g}", name, model)


def _learners(**params: Any) -> dict[str, Learner]:
    """Those of the paper's learners that have these parameters, with them set."""
    models = {name: make_learner(name) for name in PAPER_LEARNERS}
    models[HEAVIER] = make_learner("qp-change-slack2", kappa=1e7)
    return {
        name: model.set_params(**params)
        for name, model in models.items()
        if params.keys() <= model.get_params().keys()
    }


def _active_set_trials() -> Iterator[Trial]:
    """DAQP needs seconds for one large problem, so these have fewer steps or passes."""
    steps = tuple(step for step in STEPS if step <= 2 * EARLY)
    for ridge, margin in RIDGES_AND_MARGINS:
        value = f"ε {margin:g}, ridge {ridge:g}"
        for name, power in (("qp-slack", 1), ("qp-slack2", 2)):
            model = ActiveSet(power=power, margin=margin, ridge=ridge)
            yield Trial("DAQP", value, name, model, steps=steps)
    for margin in RESET_MARGINS:
        model = ActiveSet(change=True, power=2, margin=margin, reset=True)
        value = f"ε {margin:g}, reset on failure"
        yield Trial("DAQP", value, "qp-change-slack2", model, ("all",), whole=1, seeds=SLOW_SEEDS)
