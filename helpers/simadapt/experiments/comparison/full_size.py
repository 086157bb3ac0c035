"""The paper's comparison at full size: Figures 1 and 2, Table 3, and what they leave open."""

from collections.abc import Callable

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from simadapt.analysis.constraint_sets import all_set, selected_rows
from simadapt.analysis.protocol import final_weights, mean_curves, point_clouds, scorecard, stepwise
from simadapt.experiments.comparison import drawing, settings
from simadapt.experiments.comparison.claims import CLAIMS, claims
from simadapt.experiments.comparison.measures import solver_log
from simadapt.experiments.comparison.sets import least_violations, parking, set_aside, sets_by_seed
from simadapt.experiments.comparison.verdicts import VERDICTS, Tables, outcomes, verdict_table
from simadapt.jobs import sweep
from simadapt.learners.names import ADDED_LEARNERS, PAPER_LEARNERS
from simadapt.plots.comparison import figure_1, figure_2, plot_kappas, plot_weight_table
from simadapt.studies.built_in.magnatagatune import AUDIO_FACETS, NAME
from simadapt.studies.built_in.simulated import planted_weights
from simadapt.studies.loading import load_study
from simadapt.studies.study import Study

SEED, ORDERS, PERMUTATIONS = 0, 20, 100
ADDITIONS = {"max-margin": (20, 5), "logistic": (20, 5), "fewest-violations": (10, 40)}
KAPPAS, KAPPA_PERMUTATIONS = (1e-4, 1e-3, 1e-2, 1e-1, 1.0, 1e2, 1e5, 1e7), 5
MARGINS = (1e-6, 1e-3)
FILTER_SEEDS = range(10)
BOUND_ROUNDS = 24

SETTINGS = {
    "dataset": "magnatagatune",
    "cycle_filter": "undirected",
    "seed": SEED,
    "selection_orders": ORDERS,
    "permutations": PERMUTATIONS,
    "additions_permutations_and_stride": ADDITIONS,
    "kappas": KAPPAS,
    "kappa_permutations": KAPPA_PERMUTATIONS,
    "margins": MARGINS,
    "filter_seeds": list(FILTER_SEEDS),
    "bound_rounds": BOUND_ROUNDS,
    "trials": {
        "whole_permutations": settings.WHOLE,
        "early_permutations": settings.PERMUTATIONS,
        "steps": settings.STEPS,
        "rates": settings.RATES,
        "margins": settings.MARGINS,
        "daqp_ridges_and_margins": settings.RIDGES_AND_MARGINS,
        "daqp_reset_margins": settings.RESET_MARGINS,
        "daqp_slow_seeds": settings.SLOW_SEEDS,
    },
}


def constraint_sets(study: Study, n_jobs: int) -> dict[str, np.ndarray]:
    X = study.differences(all_set(study, seed=SEED))
    return {"all": X, "selected": X[selected_rows(X, ORDERS, SEED, n_jobs)]}


def compute(n_jobs: int) -> dict[str, pd.DataFrame]:
    study = load_study("magnatagatune")
    sets = constraint_sets(study, n_jobs)
    passes = [stepwise(PAPER_LEARNERS, sets, permutations=PERMUTATIONS, seed=SEED, n_jobs=n_jobs)]
    passes += [
        stepwise([name], sets, permutations=count, stride=stride, seed=SEED, n_jobs=n_jobs)
        for name, (count, stride) in ADDITIONS.items()
    ]
    runs = pd.concat(passes, ignore_index=True)
    tables = {
        "counts": _counts(study, sets),
        "stepwise": mean_curves(runs),
        "stepwise_clouds": point_clouds(runs),
        "scorecard": scorecard(runs),
        "kappa": _kappa_curves(sets["all"], n_jobs),
        "filter_seeds": _filter_seeds(study, n_jobs),
        "margins": _margins(sets["selected"], n_jobs),
        "weights": final_weights(sets["all"], study.facet_names, SEED).reset_index(),
    }
    by_seed, tables["set_sizes"] = sets_by_seed(study, FILTER_SEEDS, ORDERS, n_jobs)
    tables["trials"] = settings.run_trials(by_seed, n_jobs)
    tables["fewest"] = _fewest(sets["all"], tables["filter_seeds"], n_jobs)
    tables |= _parking(sets["all"], tables["weights"].set_index("facet"))
    return tables | audit(tables)


def audit(tables: Tables) -> dict[str, pd.DataFrame]:
    """The tables that follow from the others, with no learning."""
    verdicts, found = verdict_table(CLAIMS, tables), outcomes(CLAIMS, tables)
    tally = {"claims": verdicts.verdict.value_counts()}
    for other in VERDICTS[:2]:
        elsewhere = verdicts.claim.isin(found.claim[found.verdict == other])
        changed = verdicts.verdict[elsewhere & (verdicts.verdict != other)]
        tally[f"{other} under another setting"] = changed.value_counts()
    counts = pd.DataFrame(tally).reindex(VERDICTS).fillna(0).astype(int)
    return {
        "solver_log": solver_log(tables["trials"]),
        "outcomes": found,
        "verdicts": verdicts,
        "verdict_counts": counts.reset_index(),
        "claims": claims(tables),
    }


def _fewest(X: np.ndarray, filter_seeds: pd.DataFrame, n_jobs: int) -> pd.DataFrame:
    """The fewest violations possible lie between a proven bound and what annealing finds."""
    job = {"X": X, "rounds": BOUND_ROUNDS, "seed": SEED}
    bound = sweep(least_violations, [job], label="lower bound", n_jobs=n_jobs)
    annealed = filter_seeds.set_index(["learner", "seed"]).violations["fewest-violations", SEED]
    return bound.assign(at_most=annealed)


def _parking(X: np.ndarray, weights: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """On the real data against max-margin's weights, and on simulated data against planted ones."""
    simulated = load_study("simulated")
    X_simulated = simulated.differences(all_set(simulated, seed=SEED))
    found = final_weights(X_simulated, simulated.facet_names, SEED)
    real = parking(X, weights, weights["max-margin"]).assign(dataset=NAME, against="max-margin")
    planted = parking(X_simulated, found, planted_weights())
    return {
        "parking": pd.concat([real, planted.assign(dataset="simulated", against="planted")]),
        "weights_set_aside": set_aside(X, weights).reset_index(),
    }


def _kappa_curves(X: np.ndarray, n_jobs: int) -> pd.DataFrame:
    """QPmin(Δw+κξ²) under both readings of w_old."""
    settings = [("previous", kappa) for kappa in KAPPAS] + [("uniform", k) for k in KAPPAS[2::2]]
    curves = []
    for stay_near, kappa in settings:
        runs = stepwise(
            ["qp-change-slack2"], {"all": X}, permutations=KAPPA_PERMUTATIONS, seed=SEED,
            n_jobs=n_jobs, kappa=kappa, stay_near=stay_near,
        )  # fmt: skip
        curve = mean_curves(runs).drop(columns=["learner", "constraint_set"])
        curves.append(curve.assign(stay_near=stay_near, kappa=kappa))
    return pd.concat(curves, ignore_index=True)


def _filter_seeds(study: Study, n_jobs: int) -> pd.DataFrame:
    """Final results on the full set of each filter seed, for one permutation."""
    finals = []
    for seed in FILTER_SEEDS:
        sets = {"all": study.differences(all_set(study, seed=seed))}
        options = {"permutations": 1, "seed": SEED, "n_jobs": n_jobs}
        with_memory = stepwise(["gradient-descent", "qp-change-slack"], sets, **options)
        # The others' final weights do not depend on the steps before.
        at_once = stepwise(["liblinear", *ADDED_LEARNERS], sets, stride=len(sets["all"]), **options)
        ends = pd.concat([with_memory, at_once]).groupby("learner", sort=False).tail(1)
        finals.append(ends[["learner", "violations", "negative", "parked"]].assign(seed=seed))
    return pd.concat(finals, ignore_index=True)


def _counts(study: Study, sets: dict[str, np.ndarray]) -> pd.DataFrame:
    net = study.constraints()
    counts = {
        "tags": len(study.facets) - len(AUDIO_FACETS),
        "net": len(net),
        "net votes": net.weight.sum(),
        "directed": len(all_set(study, "directed", SEED)),
        "all": len(sets["all"]),
        "all votes": all_set(study, "undirected", SEED).weight.sum(),
        "selected": len(sets["selected"]),
    }
    return pd.DataFrame(counts.items(), columns=["quantity", "count"])


def _margins(selected: np.ndarray, n_jobs: int) -> pd.DataFrame:
    """Where QPmin(Δw+ξ²) ends on the selected set, by ε."""
    cards = []
    for margin in MARGINS:
        runs = stepwise(
            ["qp-change-slack2"], {"selected": selected}, permutations=KAPPA_PERMUTATIONS,
            seed=SEED, n_jobs=n_jobs, margin=margin,
        )  # fmt: skip
        cards.append(scorecard(runs)[["final"]].assign(margin=margin))
    return pd.concat(cards, ignore_index=True)


def draw(table: Callable[[str], pd.DataFrame]) -> dict[str, Figure]:
    curves = table("stepwise")
    kappas, ax = plt.subplots(figsize=(8, 4.5))
    plot_kappas(table("kappa").query("stay_near == 'previous'"), ax)
    ax.set_title(f"{NAME}: qp-change-slack2 on the full set, by the cost of slack")
    weights, ax = plt.subplots(figsize=(9, 5))
    plot_weight_table(table("weights").set_index("facet"), ax)
    ax.set_title(f"{NAME}: each learner's largest weights, in percent († an addition)")
    set_apart, ax = plt.subplots(figsize=(9, 5))
    plot_weight_table(table("weights_set_aside").set_index("facet"), ax)
    ax.set_title(f"{NAME}: the same without the facets that no constraint contradicts")
    return {
        "figure_1": figure_1(curves, table("stepwise_clouds"), NAME),
        "figure_2": figure_2(curves, NAME),
        "kappa": kappas,
        "weights": weights,
        "weights_set_aside": set_apart,
        "claims": drawing.outcome_grid(table("outcomes"), table("verdicts")),
    }
