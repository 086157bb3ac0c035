"""The report's statistics, on simulated studies whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

from simadapt import Logistic, Study, analyse
from simadapt.analysis import weight_table
from simadapt.analysis.evidence import triples_of
from simadapt.analysis.intervals import Uncertainty
from simadapt.experiments.report._planted import coverage_job, planted_study
from simadapt.report import budget
from simadapt.report.importance import without
from simadapt.report.noise_ceiling import noise_ceiling
from simadapt.report.scores import COMBINED, EMBEDDING, LEARNED, LOWER, UPPER
from simadapt.studies.constraints import ITEMS, TRIPLE, VOTES


@pytest.fixture(autouse=True)
def few_embedded_folds(monkeypatch):
    monkeypatch.setattr(budget, "SEVERAL_FOLDS", 10)
    monkeypatch.setattr(budget, "EMBEDDING_WORK", 9_000)


def planted(answers, **settings):
    return planted_study(np.random.default_rng(0), answers, **settings)


def with_judgments(study, judgments):
    return Study(study.items, judgments, study.facets)


@pytest.mark.parametrize(
    ("settings", "kind"),
    [
        ({"answers": 200, "correlation": 0.95}, "triplets"),
        ({"answers": 600, "subjects": 6}, "subjects"),
    ],
)
def test_intervals_hold_the_planted_weights(settings, kind):
    runs = coverage_job("", settings, range(40), 0).query("interval == @kind")
    assert runs.truth.between(runs.low, runs.high).groupby(runs["size"]).mean().min() >= 0.85
    assert (runs.high - runs.low).mean() < 2  # 0 to 8 would always hold


def test_with_many_answers_the_interval_is_the_delta_methods():
    study = planted(20_000, weights=[1, 2, 3], anchored=True)
    X = study.answers().X[:, 0]
    sign = np.resize([1, -1], len(X))
    v = (
        LogisticRegression(C=1e9, fit_intercept=False, tol=1e-9)
        .fit(X * sign[:, None], sign)
        .coef_[0]
    )
    p = 1 / (1 + np.exp(-X @ v))
    slopes = 3 * (np.eye(3) - v[:, None] / v.sum()) / v.sum()
    covariance = slopes @ np.linalg.inv((X.T * p * (1 - p)) @ X) @ slopes.T
    table = weight_table(study).set_index("facet").loc[study.facet_names]
    np.testing.assert_allclose(
        table.high - table.low, 3.92 * covariance.diagonal() ** 0.5, rtol=0.03
    )


def test_the_subjects_interval_is_the_jackknifes():
    given = planted(12_000, weights=[1, 2, 3], subjects=30).answers()
    refits = [given[given.subject != one].fit(Logistic()).weights_ for one in range(30)]
    width = 2 * stats.t.ppf(0.975, 29) * np.sqrt(29 * np.var(refits, axis=0))
    uncertainty = Uncertainty(given.X, given.votes, given.triplet, np.zeros(3))
    np.testing.assert_allclose(
        np.ptp(uncertainty.over_subjects(given.subject), axis=1), width, rtol=0.05
    )


def test_copies_of_an_answer_are_no_new_evidence():
    study = planted(300)
    once, often = (
        weight_table(with_judgments(study, pd.concat([study.judgments] * k))) for k in (1, 9)
    )
    assert (often.high - often.low).mean() > 0.9 * (once.high - once.low).mean()


def test_random_answers_vouch_for_no_facet():
    runs = coverage_job("", {"answers": 200, "weights": [0] * 8}, range(30), 0)
    assert (runs.groupby("seed").low.max() > 0).mean() <= 0.1


def test_a_facet_that_people_go_against_leaves_the_others_intervals_centred():
    table = weight_table(planted(6000, weights=[-1.5, 2, 3])).set_index("facet")
    assert table.loc["facet 1"].tolist() == pytest.approx([0, 0, 0], abs=0.01)
    np.testing.assert_allclose((table.low + table.high) / 2, table.weight, atol=0.01)


def test_answers_without_noise_and_a_facet_without_evidence():
    study = planted(300, weights=[0, 1e6, 1e6])
    items = study.items.assign(rare=False)
    items.loc[60] = items.loc[0].to_dict() | {"rare": True}  # in no judgment
    table = weight_table(Study(items, study.judgments, [*study.facet_names, "rare"])).set_index(
        "facet"
    )
    assert table.loc["rare", ["low", "high"]].tolist() == [0, 4]
    assert (table.low[["facet 2", "facet 3"]] > 1.5).all() and table.high["facet 1"] < 0.3


@pytest.mark.parametrize("anchored", [False, True])
def test_a_withheld_facet_is_found(anchored):
    study = planted(3000, weights=[2, 2], withheld=3, items=40, anchored=anchored)
    report = analyse(study)
    assert abs(report.missing_direction.corr(study.items.hidden)) > 0.9
    assert report.resemblances.index[0] == "hidden" and "the facets explain" in report.summary
    hidden, pairs = study.items.hidden.to_numpy(), report.misplaced
    often = pairs.chosen / pairs.offered > report.chance / 100
    assert (often == (pairs["people find them"] == "more alike")).all()
    gaps = pd.Series(abs(hidden[pairs["first"]] - hidden[pairs["second"]]))
    gaps = gaps.groupby(pairs["people find them"]).mean()
    assert gaps["more alike"] < 0.5 and gaps["less alike"] > 2


def test_with_none_withheld_nothing_is_missing():
    report = analyse(planted(3000, weights=[2, 2], items=40))
    assert report.missing_direction.empty and report.misplaced.empty
    assert "Nothing was found missing" in report.summary


def test_a_study_too_small_for_an_embedding_still_admits_the_gap(monkeypatch):
    monkeypatch.setattr(budget, "EMBEDDING_WORK", 50_000)
    study = planted(1000, weights=[2, 2], withheld=8, items=200, subjects=10, same_triplets=True)
    report = analyse(with_judgments(study, study.judgments.drop(columns="subject")))
    assert "explain at most" in report.summary and report.missing_direction.empty


def test_an_embedding_gets_no_credit_for_breaking_ties():
    rng = np.random.default_rng(0)
    items = pd.DataFrame({"kind": np.resize(list("abc"), 30)})
    s, a, b = rng.random((3000, 30)).argsort(axis=1)[:, :3].T
    keep = 3 * ((s % 3 != b % 3) * 1 - (s % 3 != a % 3)) > rng.logistic(size=3000)
    report = analyse(Study(items, np.where(keep, [s, a, b], [s, b, a]).T))
    assert report.ladder.percent[LEARNED] > 100 * report.similarity.score(report.study) + 20
    assert abs(report.ladder.gain[COMBINED]) < 4 and report.misplaced.empty


def test_twins_are_named_and_are_worth_more_alone_than_left_out():
    report = analyse(planted(1500, correlation=0.99))
    pairs = {frozenset(pair) for pair in report.twins[["first", "second"]].to_numpy()}
    assert pairs == {frozenset(["facet 1", "facet 7"]), frozenset(["facet 4", "facet 8"])}
    assert "too alike" in " ".join(report.warnings)
    for twin in ("facet 1", "facet 7"):  # only the second has any true weight
        row = report.worth.loc[twin]
        assert row.alone_low > report.chance + 10 and row.lost_low <= 0


def test_leaving_a_facet_out_is_nearly_a_refit():
    given = planted(3000, correlation=0.7).answers()
    logistic = given.fit(Logistic())
    for f in range(8):
        refit = np.insert(Logistic().fit(np.delete(given.X, f, axis=2)).coef_, f, 0)
        right = [((given.X @ v) > 0).all(axis=1).mean() for v in (refit, without(logistic, f))]
        assert right[0] == pytest.approx(right[1], abs=0.005)


def test_the_noise_ceiling_by_hand():
    # Under anchor k the votes are 3 to 1; the same items under another anchor have 1 to 1.
    rows = [
        row
        for k in range(0, 30, 3)
        for row in (
            [k, k + 1, k + 2, 3],
            [k, k + 2, k + 1, 1],
            [k + 1, k, k + 2, 1],
            [k + 1, k + 2, k, 1],
        )
    ]
    triples = triples_of(
        Study(None, pd.DataFrame([*rows, [0, 5, 9, 1]], columns=[*TRIPLE, "weight"]))
    )
    bounds = noise_ceiling(triples)
    np.testing.assert_array_equal(bounds[LOWER], [1, 0, 0, 0] * 10 + [np.nan])
    np.testing.assert_array_equal(bounds[UPPER], [1, 0, 0.5, 0.5] * 10 + [np.nan])


def test_a_test_set_is_scored_and_changes_nothing_else():
    whole = planted(1400, anchored=True)
    study, test = (
        with_judgments(whole, rows) for rows in (whole.judgments[:1000], whole.judgments[1000:])
    )
    flipped = test.judgments.rename(columns={"closer": "farther", "farther": "closer"})
    report, contrary = analyse(study, test=test), analyse(study, test=flipped)
    share = study.answers().fit(Logistic()).score(test.answers().X)
    row = report.ladder.loc[LEARNED]
    assert row.percent == pytest.approx(100 * share)
    assert row.high - row.low == pytest.approx(392 * np.sqrt(share * (1 - share) / 400), rel=0.02)
    np.testing.assert_allclose(report.ladder.percent + contrary.ladder.percent, 100)
    keys = [
        {(s, frozenset(pair)) for s, *pair in part.judgments[TRIPLE].to_numpy()}
        for part in (study, test)
    ]
    assert f"shares {len(keys[0] & keys[1])} of its {len(keys[1])}" in " ".join(report.warnings)


def test_a_test_set_may_bring_new_items():
    whole = planted(4000, weights=[2, 3])
    new = whole.judgments[ITEMS] >= 40
    study = Study(whole.items[:40], whole.judgments[~new.any(axis=1)], whole.facet_names)
    test = Study(whole.items[40:], whole.judgments[new.all(axis=1)], whole.facet_names)
    report = analyse(study, test=test)
    assert report.ladder.low[COMBINED] > report.chance + 10 > report.ladder.low[EMBEDDING]
    assert "shares no triplet" in report.notes[0]
    with pytest.raises(ValueError, match="not the column 'facet 1'"):
        analyse(study, test=Study(None, test.judgments))


@pytest.mark.parametrize("facets", [True, False])
def test_careless_subjects_are_flagged_and_a_minority_is_not(facets):
    rng = np.random.default_rng(0)
    study = planted(2400, weights=[6, 0], subjects=8, items=25)
    judgments, subject = study.judgments.copy(), study.judgments.subject
    judgments.loc[subject == 0, VOTES] = rng.multinomial(1, [1 / 3] * 3, 300)
    judgments.loc[subject == 1, VOTES] = [0, 1, 0]
    if facets:  # the same items and triplets, judged by the other facet
        other = planted(2400, weights=[0, 6], subjects=8, items=25).judgments
        judgments.loc[subject == 2] = other[subject == 2]
    report = analyse(with_judgments(study, judgments) if facets else Study(None, judgments))
    assert report.subject_checks.flag.tolist() == ["at random", "one position"] + [""] * 6
    assert report.weights.empty != facets and report.ladder.low[EMBEDDING] > 40
    assert "at random: subject 0." in " ".join(report.warnings)


def test_subjects_are_checked_on_every_answer_when_folds_are_cut(monkeypatch):
    monkeypatch.setattr(budget, "WORK", 1)
    study = planted(900, subjects=3)
    given = study.answers()
    right = ((given.X @ given.fit(Logistic()).coef_) > 0).all(axis=1)
    found = analyse(study).subject_checks["agreement with model"]
    np.testing.assert_allclose(found, 100 * right.reshape(-1, 3).mean(axis=0), atol=1)


def test_a_file_sorted_by_answer_has_no_positions():
    study = planted(600, subjects=3)
    ordered = pd.DataFrame(triples_of(study).positions, columns=ITEMS)
    ordered = ordered.assign(odd=ordered.item3, subject=study.judgments.subject)
    checks = analyse(with_judgments(study, ordered)).subject_checks
    assert "commonest position" not in checks and not checks.flag.any()


def test_agreement_with_the_others_by_hand():
    study = planted(300, subjects=3, same_triplets=True)
    odd = study.judgments[VOTES].to_numpy().argmax(axis=1).reshape(100, 3)
    first = 100 * (odd[:, 1:] == odd[:, :1]).mean()
    assert analyse(study).subject_checks["agreement with others"][0] == pytest.approx(first, abs=1)
