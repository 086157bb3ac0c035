"""The report names the right cause: how facets combine, ordinary faults, and how people differ."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime

from simadapt import Logistic, Study, analyse
from simadapt.experiments.report._planted import ceiling_job, people_job, planted_study
from simadapt.report import budget
from simadapt.report.analyse import make_report
from simadapt.report.combination import PairDistances, _Problem, fit_combination
from simadapt.report.diagnostics import position_terms
from simadapt.report.missing_facet import Sample, one_more_facet
from simadapt.report.noise_ceiling import CONCENTRATIONS, _largest_shares
from simadapt.report.text import report_tables, report_text
from simadapt.studies.constraints import ITEMS, VOTES

SWAP = {"closer": "farther", "farther": "closer"}


@pytest.fixture(autouse=True)
def few_embedded_folds(monkeypatch):
    monkeypatch.setattr(budget, "SEVERAL_FOLDS", 10)
    monkeypatch.setattr(budget, "EMBEDDING_WORK", 6_000)


def planted(answers, **settings):
    return planted_study(
        np.random.default_rng(0), answers, **{"weights": [3, 2, 1], "items": 30} | settings
    )


def with_judgments(study, judgments):
    return Study(study.items, judgments, study.facets)


@pytest.mark.parametrize("settings", [{}, {"options": 4, "chosen": 2}, {"rated": True}])
def test_the_minkowski_sums_gradient(settings):
    study = planted(60, **settings)
    trials = study.trials()
    problem = _Problem(trials, PairDistances(study, trials), np.ones(3), position_terms(trials))
    theta = np.random.default_rng(0).uniform(0.1, 0.8, len(problem.centre))
    assert problem.derivatives(theta)[0] == pytest.approx(
        approx_fprime(theta, problem.objective), abs=1e-3
    )


@pytest.mark.parametrize(
    ("way", "exponent", "saturation"), [("sum", 1, 0), ("Euclidean", 2, 0), ("saturating", 1, 1)]
)
def test_the_way_of_combining_is_found_and_nothing_is_missing(way, exponent, saturation):
    report = analyse(planted(5000, way=way))
    truth, found = np.array([exponent, saturation]), report.combination
    assert ((found.low <= truth) & (truth <= found.high) & (found.high - found.low < 0.8)).all()
    assert "Nothing was found missing" in report.summary
    assert ("do not simply add up" in report.summary) == (way != "sum")


def test_a_facet_that_is_missing_from_noiseless_answers_is_shown():
    study = planted(2000, weights=[50, 50], withheld=300)
    assert abs(analyse(study).missing_direction.corr(study.items.hidden)) > 0.9


def test_the_summary_gives_no_exponent_while_a_facet_is_missing():
    report = analyse(planted(4000, weights=[9, 6, 3], way="largest", withheld=9))
    assert report.combination.low["exponent"] > 1.5 and len(report.missing_direction)
    assert "do not simply add up" not in report.summary


def test_one_more_facet_is_not_overconfident_about_new_answers():
    slopes = []
    for rng in map(np.random.default_rng, range(12)):
        study = planted_study(rng, 11_000, withheld=2, anchored=True)
        trials = study.trials()
        pairs, seen = PairDistances(study, trials), np.arange(len(trials)) < 1000
        train, new = Sample(trials[seen], pairs), trials[~seen]
        v = train.trials.fit(Logistic()).coef_
        base = fit_combination(*train, v, position_terms(train.trials))
        z, refit = one_more_facet(train, v, base, len(study.items), rng)
        log_odds = refit.leads(new, pairs) + new.gaps(z)
        slopes.append(Logistic().fit(log_odds[..., None]).coef_[0])
    assert np.mean(slopes) == pytest.approx(1, abs=0.1)


def test_a_shared_position_is_named_and_not_taken_for_a_facet(monkeypatch):
    monkeypatch.setattr(budget, "EMBEDDING_WORK", 20_000)
    study = planted(1200)
    shown, odd = study.judgments[ITEMS].to_numpy(), study.judgments[VOTES].to_numpy().argmax(axis=1)
    rows = pd.DataFrame(np.sort(shown), columns=ITEMS)  # so the first option has a low number
    rows["odd"] = np.where(np.arange(1200) % 5 < 2, rows.item1, shown[np.arange(1200), odd])
    report = analyse(with_judgments(study, rows))
    assert "prefer a position" in report.warnings[0] and "option 1 of 3" in report.warnings[0]
    assert "Nothing was found missing" in report.summary
    assert not make_report(study).warnings


def test_two_of_three_subjects_in_one_position_are_both_flagged():
    study = planted(450, subjects=3)
    study.judgments.loc[study.judgments.subject < 2, VOTES] = [1, 0, 0]
    assert analyse(study).subject_checks.flag.tolist() == ["one position", "one position", ""]


def test_reversed_answers_ratings_and_facets_are_told_apart():
    study, rated = planted(400, anchored=True), planted(400, rated=True)
    negated = rated.judgments.assign(dissimilarity=-rated.judgments.dissimilarity)
    for wrong, advice in (
        (with_judgments(study, study.judgments.rename(columns=SWAP)), "answer_is"),
        (with_judgments(rated, negated), "similarities or dissimilarities"),
        (planted(400, weights=[3, -3]), "A facet looks reversed: alone, 'facet 2'"),
    ):
        report = make_report(wrong)
        assert advice in report.warnings[0] and "reversed" in report.summary


def test_nothing_is_said_across_sets_that_never_meet():
    study = planted(9000, weights=[2], withheld=6)
    high = study.judgments[ITEMS] >= 16
    report = analyse(with_judgments(study, study.judgments[high.all(axis=1) | ~high.any(axis=1)]))
    assert "2 separate sets" in report.warnings[0] and "set 2 has 16, 17" in report.warnings[0]
    assert set(report.missing_direction.index) == set(range(16))
    assert report_tables(report)["coordinates"].set.tolist() == [1] * 16 + [2] * 14


def test_unseen_test_items_are_named_and_not_scored():
    rows = planted(1200, items=15).judgments
    train, test = Study(None, rows[:800]), rows[800:]
    typo = test.replace({name: {3: 33} for name in ITEMS})
    report = analyse(train, test=Study(None, typo))
    known = analyse(train, test=test[~(test[ITEMS] == 3).any(axis=1)])
    assert "1 unseen items, which are in no training judgment: 33." in report.warnings[0]
    assert report.models.percent["embedding"] == pytest.approx(known.models.percent["embedding"])


def test_ties_are_guessed_everywhere_and_every_interval_has_width_and_stays_in_range():
    rng = np.random.default_rng(0)
    items = pd.DataFrame({"kind": np.resize(list("abc"), 30), "unused": np.arange(30) // 15 == 0})
    s, a, b = rng.random((900, 30)).argsort(axis=1)[:, :3].T
    keep = 30 * ((s % 3 != b % 3) * 1 - (s % 3 != a % 3)) > rng.logistic(size=900)
    report = analyse(Study(items, np.where(keep, [s, a, b], [s, b, a]).T))
    tied = np.mean((s % 3 == a % 3) == (s % 3 == b % 3))
    models, learned = report.models, report.models.percent["learned weights"]
    assert learned == pytest.approx(100 - 50 * tied, abs=2.5)
    assert models.gain["uniform weights"] == pytest.approx(
        models.percent["uniform weights"] - learned, abs=2.5
    )
    for table, stem, lowest, highest in [
        (models, "", 0, 100), (models.dropna(), "gain_", -100, 100), (report.weights, "", 0, 2),
        (report.worth, "alone_", 0, 100), (report.worth, "lost_", -100, 100),
    ]:  # fmt: skip
        low, high = table[f"{stem}low"], table[f"{stem}high"]
        assert ((lowest <= low) & (low < high) & (high <= highest)).all(), stem


@pytest.mark.parametrize("options", [2, 3])
def test_the_ceilings_estimate_is_nearer_the_truth_than_its_bounds(options):
    draws = np.random.default_rng(0).dirichlet([CONCENTRATIONS[400]] * options, 100_000)
    assert _largest_shares(options)[400] == pytest.approx(draws.max(axis=1).mean(), abs=0.003)
    row = ceiling_job(options, voters=4, spread=1.5, studies=4).iloc[0]
    assert abs(row.estimate - row.truth) < 1.5 and row.lower + 3 < row.truth < row.upper - 3


def test_a_persons_own_votes_make_no_ceiling():
    study = planted(150, subjects=1, items=200)
    report = make_report(with_judgments(study, pd.concat([study.judgments] * 2)))
    assert report.models.filter(like="ceiling", axis=0).empty


def test_a_lower_bound_that_a_model_has_passed_is_not_quoted():
    report = make_report(planted(1500, subjects=3, same_triplets=True, disagreement=0))
    lower = report.models.percent["noise ceiling, lower bound"]
    assert lower < report.models.percent["learned weights"]
    assert "at most" in report.summary and f"{lower:.1f}" not in report.summary


def test_people_and_groups_who_differ():
    settings = {"subjects": 10, "disagreement": 0, "same_triplets": True}
    study, other = (planted(2000, weights=w, **settings) for w in ([4, 1, 1], [1, 4, 1]))
    first = study.judgments.subject < 5
    rows = study.judgments.where(first, other.judgments).assign(group=np.where(first, "a", "b"))
    rows.loc[0, "group"] = "b"  # one slip must not turn the groups into conditions
    report = analyse(with_judgments(study, rows))
    assert (
        "People differ" in report.summary
        and "groups differ in the weight of 'facet" in report.summary
    )
    people = report.people.query("facet == 'facet 1'").set_index("subject")
    assert pd.Series(np.repeat([2, 0.5], 5)).between(people.low, people.high).sum() >= 8
    assert (people.high - people.low).max() < 1.2
    assert report.reliability["facet 1"] > 0.8 > report.reliability["facet 3"]
    groups = report.groups.set_index(["facet", "group"]).sort_index()
    assert groups.weight["facet 1"].tolist() == pytest.approx([2, 0.5], abs=0.2)
    assert groups.p["facet 1"].max() < 0.02 and groups.p["facet 3"].min() > 0.2
    own = with_judgments(study, rows[rows.group == "a"]).trials().fit(Logistic()).weights_
    assert groups.weight["facet 2", "a"] == pytest.approx(own[1]) and "Groups" in report_text(
        report
    )


def test_people_who_differ_only_in_care_do_not_differ_in_weights():
    settings = {"answers": 900, "weights": [3, 2, 1], "subjects": 9, "disagreement": 0}
    runs = people_job("", settings | {"carefulness": 0.6}, range(10), None)
    assert runs.people_differ.mean() <= 10 and runs.groups_differ.mean() <= 20


def test_someone_who_agrees_with_many_others_is_not_random(monkeypatch):
    monkeypatch.setattr(budget, "MOST_EMBEDDING_WORK", 1)
    monkeypatch.setattr(budget, "WORK", 200_000)
    # Against an average of many voters, three standard errors are far fewer points than a coin's.
    settings = {"subjects": 40, "same_triplets": True, "disagreement": 0, "withheld": 12}
    study = planted(40 * 150, weights=[12], items=60, **settings)
    rows, rng = study.judgments.copy(), np.random.default_rng(1)
    lapses = (rows.subject == 0) & (rng.random(len(rows)) < 0.7) | (rows.subject == 1)
    rows.loc[lapses, VOTES] = rng.multinomial(1, [1 / 3] * 3, lapses.sum())
    assert analyse(with_judgments(study, rows)).subject_checks.flag[:3].tolist() == [
        "",
        "at random",
        "",
    ]
