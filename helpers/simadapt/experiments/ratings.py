"""Ratings and rankings: the glyphs asked about in three ways, and simulations (notebook 20)."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from simadapt.analysis.intervals import weight_table
from simadapt.experiments.report._planted import coverage_job, planted_study
from simadapt.jobs import sweep
from simadapt.learners.logistic import Logistic
from simadapt.report.analyse import make_report
from simadapt.report.combination import PairDistances, combination_table, fit_combination
from simadapt.report.diagnostics import position_terms
from simadapt.report.scores import EMBEDDING, LEARNED
from simadapt.studies.built_in.glyphs import NAMES, load_glyphs
from simadapt.studies.facets import Facet
from simadapt.studies.study import Study

# Demiralp, Bernstein and Heer's share of the first facet and exponent, in the order of NAMES.
PUBLISHED = [(0.86, 0.99), (0.65, 1.27), (0.89, 1.07), (0.54, 1.13), (0.56, 1.55), (0.54, 1.45)]
STUDIES, STUDIES_IN_A_JOB = 100, 20
COVERAGE: dict[str, dict[str, Any]] = {
    "1 of 4": {"answers": 300, "options": 4},
    "2 of 8": {"answers": 300, "options": 8, "chosen": 2},
    "2 of 8, as triplets": {"answers": 300, "options": 8, "chosen": 2, "as_triplets": True},
    "ratings by one subject": {"answers": 300, "rated": True},
    "ratings by 10 subjects": {
        "answers": 1500,
        "rated": True,
        "subjects": 10,
        "same_triplets": True,
    },
}
RANDOM: dict[str, dict[str, Any]] = {
    "2 of 8": {"answers": 100, "options": 8, "chosen": 2},
    "2 of 8, as triplets": {"answers": 100, "options": 8, "chosen": 2, "as_triplets": True},
    "ratings by 3 subjects": {"answers": 450, "rated": True, "subjects": 3, "same_triplets": True},
}
SETTINGS = {"studies": STUDIES, "coverage": COVERAGE, "random": RANDOM}


def compute(n_jobs: int) -> dict[str, pd.DataFrame]:
    published = pd.DataFrame(PUBLISHED, columns=["published_share", "published_exponent"])
    glyphs = pd.DataFrame(map(_glyph_row, NAMES)).join(published)
    runs = sweep(coverage_job, _jobs(COVERAGE, resamples=0), label="intervals", n_jobs=n_jobs)
    runs = runs[(runs.interval == "subjects") | ~runs.design.str.endswith("subjects")]
    runs = runs.assign(held=100 * runs.truth.between(runs.low, runs.high))
    coverage = runs.pivot_table("held", "design", "size", sort=False).add_suffix("_held")
    coverage["width"] = (runs.high - runs.low).groupby(runs.design).mean()
    noise = sweep(_random_job, _jobs(RANDOM), label="random answers", n_jobs=n_jobs)
    return {
        "ratings_glyphs": glyphs,
        "ratings_coverage": coverage.reset_index(),
        "ratings_random": noise.groupby("design", sort=False).mean().reset_index(),
    }


def draw(table: Callable[[str], pd.DataFrame]) -> dict[str, Figure]:
    return {}


def _jobs(designs: Mapping[str, Any], **shared: Any) -> list[dict[str, Any]]:
    return [
        {"design": design, "settings": settings, "seeds": list(range(k, k + STUDIES_IN_A_JOB))}
        | shared
        for design, settings in designs.items()
        for k in range(0, STUDIES, STUDIES_IN_A_JOB)
    ]


def _random_job(design: str, settings: Mapping[str, Any], seeds: Sequence[int]) -> pd.DataFrame:
    """Held-out accuracy on answers that owe nothing to the items, and if it is called clear."""
    rows = []
    for seed in seeds:
        study = planted_study(np.random.default_rng(seed), weights=[0] * 4, items=20, **settings)
        weights = make_report(study).models.loc[LEARNED]
        embedding = make_report(Study(None, study.judgments)).models.loc[EMBEDDING]
        clear = 100.0 * (weights.low > 50), 100.0 * (embedding.low > 50)
        rows.append([design, weights.percent, embedding.percent, *clear])
    return pd.DataFrame(
        rows, columns=["design", "weights", "embedding", "weights_clear", "embedding_clear"]
    )


def _glyph_row(name: str) -> dict[str, Any]:
    study = load_glyphs(name)
    share = weight_table(study).set_index("facet").loc[study.facet_names[0]] / 2
    graded = _with_graded_facets(study, load_glyphs(name.partition("-")[0] + "-ratings"))
    trials = graded.trials()
    problem = (
        trials,
        PairDistances(graded, trials),
        trials.fit(Logistic()).coef_,
        position_terms(trials),
    )
    exponent = combination_table(fit_combination(*problem), *problem).loc["exponent"]
    return {
        "study": name.removeprefix("glyphs:"),
        **dict(zip(["share", "share_low", "share_high"], share, strict=True)),
        **dict(zip(["exponent", "exponent_low", "exponent_high"], exponent, strict=True)),
    }


def _with_graded_facets(study: Study, rated: Study) -> Study:
    """Two values of a facet are as far apart as the symbols that differ in nothing else were rated.

    With exact matches there are only three distances, and they cannot determine an exponent.
    """
    ratings, facets = rated.judgments, []
    first, second = (study.items.loc[ratings[column]].to_numpy() for column in ("item1", "item2"))
    for name in study.facet_names:
        own = study.items.columns.get_loc(name)
        alone = first[:, 1 - own] == second[:, 1 - own]
        means = ratings.dissimilarity[alone].groupby([first[alone, own], second[alone, own]]).mean()
        values = study.items[name]
        table = means.unstack().reindex(index=values, columns=values).fillna(0).to_numpy()
        facets.append(Facet(name, "id", table + table.T))
    return Study(study.items, study.judgments, facets, name=study.name)
