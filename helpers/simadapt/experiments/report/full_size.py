"""What facets miss on materials and THINGS, and how often the report is right in simulations."""

from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from simadapt.experiments.report._planted import (
    WAYS,
    ceiling_job,
    coverage_job,
    people_job,
    withheld_job,
)
from simadapt.experiments.report._public import (
    direction_job,
    materials_job,
    things_job,
    unseen_job,
)
from simadapt.experiments.things.scores import FOLDS, summarise
from simadapt.jobs import sweep
from simadapt.report.figures import plot_ladder
from simadapt.report.scores import EXTENDED, LEARNED, MINKOWSKI
from simadapt.studies.built_in.materials import load_materials
from simadapt.studies.built_in.things import load_things

SEED, MATERIALS_SEEDS = 0, 5
STUDIES, STUDIES_IN_A_JOB, RESAMPLES, WHOLE_REPORTS = 300, 50, 200, 20
RANDOM = "random answers"
COVERAGE: dict[str, dict[str, Any]] = {
    "200 triplets": {"answers": 200},
    "2000 triplets": {"answers": 2000},
    "200 anchored": {"answers": 200, "anchored": True},
    "correlated facets": {"answers": 200, "correlation": 0.95},
    "6 subjects": {"answers": 1800, "subjects": 6, "same_triplets": True},
    "30 subjects": {"answers": 3000, "subjects": 30},
    "40 items of many": {"answers": 2000, "items": 40, "withheld": 2, "population_scale": True},
    RANDOM: {"answers": 200, "weights": [0] * 8},
}
BOOTSTRAPPED, BOOTSTRAPPED_STUDIES = ("200 triplets", "correlated facets"), 100
WITHHELD: dict[str, dict[str, Any]] = {
    "none": {"answers": 3000},
    "none; 20 subjects": {"answers": 3000, "subjects": 20},
    "weight 2": {"answers": 3000, "withheld": 2},
    "weight 2; correlated": {"answers": 3000, "withheld": 2, "withheld_correlation": 0.6},
    "weight 2; 1000 anchored": {"answers": 1000, "withheld": 2, "anchored": True},
}
THREE_FACETS: dict[str, Any] = {"answers": 6000, "weights": [3, 2, 1], "items": 45}
COMPLETE = {way: THREE_FACETS | {"way": way} for way in WAYS if way != "sum"} | {
    "sum; 30% take the first option": THREE_FACETS | {"first_option": 0.3}
}
COMPLETE_STUDIES, PEOPLE_STUDIES, CEILING_STUDIES = 12, 100, 40
ALIKE: dict[str, Any] = {
    "answers": 1800,
    "weights": [3, 2, 1, 0],
    "subjects": 18,
    "disagreement": 0,
}
PEOPLE: dict[str, tuple[dict[str, Any], list[float] | None]] = {
    "random answers": (ALIKE | {"weights": [0] * 4}, None),
    "all alike": (ALIKE, None),
    "alike but for care; Euclidean": (ALIKE | {"carefulness": 0.5, "way": "Euclidean"}, None),
    "alike but for care; ratings": (ALIKE | {"carefulness": 0.5, "rated": True}, None),
    "people differ": (ALIKE | {"disagreement": 0.6}, None),
    "groups differ": (ALIKE, [2, 3, 1, 0]),
}
SETTINGS = {
    "seed": SEED,
    "materials_seeds": MATERIALS_SEEDS,
    "things_folds": FOLDS,
    "coverage": {"studies": STUDIES, "resamples": RESAMPLES, "designs": COVERAGE},
    "withheld": {"studies": WHOLE_REPORTS, "designs": WITHHELD},
    "complete": {"studies": COMPLETE_STUDIES, "designs": COMPLETE},
    "people": {"studies": PEOPLE_STUDIES, "designs": PEOPLE},
    "ceiling": {"studies": CEILING_STUDIES},
}


def compute(n_jobs: int) -> dict[str, pd.DataFrame]:
    # These fail early, and put the checksums in this run's record.
    load_things(), load_materials(), load_materials("test")
    return _withheld(n_jobs) | _public(n_jobs) | _people(n_jobs) | _coverage(n_jobs)


def _public(n_jobs: int) -> dict[str, pd.DataFrame]:
    jobs = [{"seed": seed} for seed in range(MATERIALS_SEEDS)]
    materials = sweep(materials_job, jobs, label="materials", n_jobs=n_jobs)
    over_seeds = materials.groupby("model").percent.agg(worst_seed="min", best_seed="max")
    jobs = [{"seed": SEED, "fold": fold} for fold in range(FOLDS)]
    things = sweep(things_job, jobs, label="THINGS embeddings", n_jobs=n_jobs)
    unseen = sweep(unseen_job, [{"seed": SEED}], label="THINGS, unseen objects", n_jobs=n_jobs)
    ladders = {
        name: summarise(tallies, LEARNED)
        .drop(columns="log_loss")
        .rename(columns={"accuracy": "percent"})
        for name, tallies in (("report_things", things), ("report_things_unseen", unseen))
    }
    direction = sweep(direction_job, [{"seed": SEED}], label="THINGS direction")
    first, shape = materials[materials.seed == SEED], "^(exponent|saturation)"
    combination = pd.concat([table.filter(regex=shape).head(1) for table in (first, direction)])
    combination.insert(0, "dataset", ["materials", "THINGS"])
    one_more = summarise(things, MINKOWSKI).set_index("model").loc[[EXTENDED]].filter(like="gain")
    return ladders | {
        "report_materials": first.loc[:, :"gain_high"].join(over_seeds, on="model"),
        "report_things_direction": direction.loc[:, :"correlation"],
        "report_things_one_more": one_more.assign(over=MINKOWSKI),
        "report_combination": combination,
    }


def _people(n_jobs: int) -> dict[str, pd.DataFrame]:
    jobs: list[dict[str, Any]] = [
        {
            "design": design,
            "settings": settings,
            "seeds": list(range(k, k + STUDIES_IN_A_JOB)),
            "other": other,
        }
        for design, (settings, other) in PEOPLE.items()
        for k in range(0, PEOPLE_STUDIES, STUDIES_IN_A_JOB)
    ]
    runs = sweep(people_job, jobs, label="people and groups", n_jobs=n_jobs)
    jobs = [
        {"options": options, "voters": voters, "spread": spread, "studies": CEILING_STUDIES}
        for options in (2, 3)
        for spread in (0.0, 1.5)
        for voters in (2, 5, 20)
    ]
    return {
        "report_people": runs.groupby("design", sort=False).mean().reset_index(),
        "report_ceiling": sweep(ceiling_job, jobs, label="noise ceilings", n_jobs=n_jobs),
    }


def _coverage(n_jobs: int) -> dict[str, pd.DataFrame]:
    jobs = [
        {
            "design": design,
            "settings": settings,
            "seeds": list(range(first, first + STUDIES_IN_A_JOB)),
            "resamples": RESAMPLES * (design in BOOTSTRAPPED and first < BOOTSTRAPPED_STUDIES),
        }
        for design, settings in COVERAGE.items()
        for first in range(0, STUDIES, STUDIES_IN_A_JOB)
    ]
    runs = sweep(coverage_job, jobs, label="intervals", n_jobs=n_jobs)
    runs["held"], runs["width"] = (
        100 * runs.truth.between(runs.low, runs.high),
        runs.high - runs.low,
    )
    planted, noise = runs[runs.design != RANDOM], runs[runs.design == RANDOM]
    means = planted.pivot_table(["held", "width"], ["design", "interval"], "size", sort=False)
    means.columns = [f"{size}_{measure}" for measure, size in means.columns]
    counts = planted.groupby(["design", "interval"]).seed.nunique().rename("studies")
    clear = noise.groupby("seed").low.max() > 0
    return {
        "report_coverage": means.join(counts).reset_index(),
        "report_random": pd.DataFrame(
            [{"design": RANDOM, "studies": len(clear), "percent_clear_of_zero": 100 * clear.mean()}]
        ),
    }


def _withheld(n_jobs: int) -> dict[str, pd.DataFrame]:
    jobs = [
        {"design": design, "settings": settings, "seed": seed}
        for designs, studies in ((COMPLETE, COMPLETE_STUDIES), (WITHHELD, WHOLE_REPORTS))
        for design, settings in designs.items()
        for seed in range(studies)
    ]
    runs = sweep(withheld_job, jobs, label="withheld facets", n_jobs=n_jobs)
    found = runs.groupby("design", sort=False).agg(
        studies=("direction", "size"),
        anything_missing=("anything", "sum"),
        direction_found=("direction", "sum"),
        median_exponent=("exponent", "median"),
        median_correlation=("correlation", "median"),
        lowest_correlation=("correlation", "min"),
    )
    flags = runs.set_index("design").filter(like="flagged").dropna().astype(float)
    flags = 100 * flags.groupby("design").mean()
    return {"report_withheld": found.reset_index(), "report_flags": flags.reset_index()}


def draw(table: Callable[[str], pd.DataFrame]) -> dict[str, Figure]:
    figure, axes = plt.subplots(2, 1, figsize=(7.5, 5.2), height_ratios=[6, 5])
    titles = {
        "report_materials": "Materials: the authors' test set, 7 picture statistics",
        "report_things": "THINGS: five folds, 68 facets",
    }
    for ax, (name, title) in zip(axes, titles.items(), strict=True):
        plot_ladder(table(name).set_index("model"), ax)
        ax.set_title(title)
    return {"report_ladders": figure}
