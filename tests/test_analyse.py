"""The report's statistics, on simulated studies whose truth is known."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from planted import planted_study
from scipy import stats
from scipy.optimize import approx_fprime
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from simadapt import Facet, Logistic, Study, analyse, from_labels
from simadapt.analysis import weight_table
from simadapt.analysis.people import people_differ
from simadapt.reading.layouts import ITEMS, TRIPLE, VOTES
from simadapt.report import analyse as steps
from simadapt.report.agreement import CONCENTRATIONS, _largest_shares, noise_ceiling
from simadapt.report.diagnostics import derived_from
from simadapt.report.missing_facet import (
    PairDistances,
    _Problem,
    fit_combination,
    one_more_facet,
    predictability,
)
from simadapt.report.scores import (
    COMBINED,
    EMBEDDING,
    ESTIMATE,
    LEARNED,
    LOWER,
    UPPER,
    Scores,
    without,
)
from simadapt.studies.facets import Origin

SWAP = {"closer": "farther", "farther": "closer"}


@pytest.fixture(autouse=True)
def few_embedded_folds(monkeypatch):
    monkeypatch.setattr(steps, "SEVERAL_FOLDS", 10)
    monkeypatch.setattr(steps, "EMBEDDING_WORK", 9_000)


@pytest.fixture
def no_embedding(monkeypatch):
    monkeypatch.setattr(steps, "MOST_EMBEDDING_WORK", 1)


def planted(answers, **settings):
    return planted_study(np.random.default_rng(0), answers, **settings)


def small(answers, **settings):
    return planted(answers, **{"weights": [3, 2, 1], "items": 30} | settings)


def with_judgments(study, judgments):
    return Study(study.items, judgments, study.facets)


def from_network(study, layers):
    """The study with its first facets labelled as a network's layers."""
    origin = Origin("someone/net", "picture", "2 abc123", "layer")
    study.facets = tuple(
        replace(facet, origin=origin) if f < layers else facet
        for f, facet in enumerate(study.facets)
    )
    return study


def test_with_many_answers_the_interval_is_the_delta_methods():
    study = planted(20_000, weights=[1, 2, 3], anchored=True)
    X = study.trials().X[:, 0]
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
    study = planted(12_000, weights=[1, 2, 3], subjects=30)
    given = study.trials()
    refits = [given[given.subject != one].fit(Logistic()).weights_ for one in range(30)]
    width = 2 * stats.t.ppf(0.975, 29) * np.sqrt(29 * np.var(refits, axis=0))
    table = weight_table(study).set_index("facet").loc[study.facet_names]
    np.testing.assert_allclose(table.high - table.low, width, rtol=0.05)


def test_copies_of_an_answer_are_no_new_evidence():
    study = planted(300)
    once, often = (
        weight_table(with_judgments(study, pd.concat([study.judgments] * k))) for k in (1, 9)
    )
    assert (often.high - often.low).mean() > 0.9 * (once.high - once.low).mean()


def test_random_answers_vouch_for_no_facet():
    studies = (planted_study(np.random.default_rng(k), 200, weights=[0] * 8) for k in range(30))
    assert np.mean([weight_table(study).low.max() > 0 for study in studies]) <= 0.1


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
    assert report.resemblances.index[0] == "hidden" and "A feature is missing" in report.summary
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
    monkeypatch.setattr(steps, "EMBEDDING_WORK", 50_000)
    study = planted(1000, weights=[2, 2], withheld=8, items=200, subjects=10, same_triplets=True)
    report = analyse(with_judgments(study, study.judgments.drop(columns="subject")))
    assert "does not show what is missing" in report.summary and report.missing_direction.empty


def test_an_embedding_gets_no_credit_for_breaking_ties():
    rng = np.random.default_rng(0)
    items = pd.DataFrame({"kind": np.resize(list("abc"), 30)})
    s, a, b = rng.random((3000, 30)).argsort(axis=1)[:, :3].T
    keep = 3 * ((s % 3 != b % 3) * 1 - (s % 3 != a % 3)) > rng.logistic(size=3000)
    report = analyse(Study(items, np.where(keep, [s, a, b], [s, b, a]).T))
    assert report.models.percent[LEARNED] > 100 * report.similarity.score(report.study) + 20
    assert abs(report.models.gain[COMBINED]) < 4 and report.misplaced.empty


def test_twins_are_named_and_are_worth_more_alone_than_left_out(no_embedding):
    report = analyse(planted(1500, correlation=0.99))
    pairs = {frozenset(pair) for pair in report.twins[["first", "second"]].to_numpy()}
    assert pairs == {frozenset(["facet 1", "facet 7"]), frozenset(["facet 4", "facet 8"])}
    assert "too alike" in " ".join(report.warnings)
    for twin in ("facet 1", "facet 7"):  # only the second has any true weight
        row = report.importance.loc[twin]
        assert row.alone_low > report.chance + 10 and row.lost_low <= 0


def test_leaving_a_facet_out_is_nearly_a_refit():
    given = planted(3000, correlation=0.7).trials()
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
    table = pd.DataFrame([*rows, [0, 5, 9, 1]], columns=[*TRIPLE, "weight"])
    triples = Study(None, table).trials()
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
    asked = {(s, frozenset(pair)) for s, *pair in study.judgments[TRIPLE].to_numpy()}
    new = np.array([(s, frozenset(p)) not in asked for s, *p in test.judgments[TRIPLE].to_numpy()])
    share = study.trials().fit(Logistic()).score(test.trials().X[new])
    row = report.models.loc[LEARNED]
    assert row.percent == pytest.approx(100 * share)
    assert row.high - row.low == pytest.approx(392 * np.sqrt(share * (1 - share) / 400), rel=0.02)
    np.testing.assert_allclose(report.models.percent + contrary.models.percent, 100)
    assert f"{(~new).sum()} of the test set's 400" in " ".join(report.warnings)


def test_copies_of_training_judgments_are_not_scored():
    rows = planted(900, weights=[0], items=20).judgments.assign(subject="a")
    train, others = Study(None, rows[:300]), rows[300:]
    report = analyse(train, test=pd.concat([rows[:300], others]))
    assert report.models.equals(analyse(train, test=others).models)
    assert report.models.low[EMBEDDING] < report.chance < report.models.high[EMBEDDING]
    only_copies = analyse(train, test=rows[:100])
    assert "folds" in only_copies.scored_on and "folds were scored instead" in str(
        only_copies.warnings
    )
    assert len(analyse(train, test=rows[:100].assign(subject="b")).predictions) == 100


def test_a_test_set_may_bring_new_items():
    whole = planted(4000, weights=[2, 3])
    new = whole.judgments[ITEMS] >= 40
    study = Study(whole.items[:40], whole.judgments[~new.any(axis=1)], whole.facet_names)
    test = Study(whole.items[40:], whole.judgments[new.all(axis=1)], whole.facet_names)
    report = analyse(study, test=test)
    assert report.models.low[COMBINED] > report.chance + 10 > report.models.low[EMBEDDING]
    assert "repeats no training judgment" in report.notes[0]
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
    assert report.weights.empty != facets and report.models.low[EMBEDDING] > 40
    assert "at random: 0." in " ".join(report.warnings)


def test_subjects_are_checked_on_every_answer_when_folds_are_cut(monkeypatch):
    monkeypatch.setattr(steps, "WORK", 1)
    study = planted(900, subjects=3)
    given = study.trials()
    right = ((given.X @ given.fit(Logistic()).coef_) > 0).all(axis=1)
    found = analyse(study).subject_checks["agreement with model"]
    np.testing.assert_allclose(found, 100 * right.reshape(-1, 3).mean(axis=0), atol=1)


def test_a_file_sorted_by_answer_has_no_positions(no_embedding):
    study = planted(600, subjects=3)
    ordered = pd.DataFrame(study.trials().positions, columns=ITEMS)
    ordered = ordered.assign(odd=ordered.item3, subject=study.judgments.subject)
    checks = analyse(with_judgments(study, ordered)).subject_checks
    assert "commonest position" not in checks and not checks.flag.any()


def test_agreement_with_the_others_by_hand(no_embedding):
    study = planted(300, subjects=3, same_triplets=True)
    odd = study.judgments[VOTES].to_numpy().argmax(axis=1).reshape(100, 3)
    first = 100 * (odd[:, 1:] == odd[:, :1]).mean()
    assert analyse(study).subject_checks["agreement with others"][0] == pytest.approx(first, abs=1)


@pytest.mark.parametrize("settings", [{}, {"options": 4, "chosen": 2}, {"rated": True}])
def test_the_minkowski_sums_gradient(settings):
    study = small(60, **settings)
    trials = study.trials()
    problem = _Problem(trials, PairDistances(study, trials), np.ones(3))
    theta = np.random.default_rng(0).uniform(0.1, 0.8, len(problem.centre))
    assert problem.derivatives(theta)[0] == pytest.approx(
        approx_fprime(theta, problem.objective), abs=1e-3
    )


@pytest.mark.parametrize(
    ("way", "exponent", "saturation"), [("sum", 1, 0), ("Euclidean", 2, 0), ("saturating", 1, 1)]
)
def test_the_way_of_combining_is_found_and_nothing_is_missing(way, exponent, saturation):
    report = analyse(small(5000, way=way))
    truth, found = np.array([exponent, saturation]), report.combination
    assert ((found.low <= truth) & (truth <= found.high) & (found.high - found.low < 0.8)).all()
    assert report.missing_direction.empty and report.misplaced.empty


def test_a_facet_that_is_missing_from_noiseless_answers_is_shown():
    study = small(2000, weights=[50, 50], withheld=300)
    assert abs(analyse(study).missing_direction.corr(study.items.hidden)) > 0.9


def test_one_more_facet_is_not_overconfident_about_new_answers():
    slopes = []
    for rng in map(np.random.default_rng, range(12)):
        study = planted_study(rng, 11_000, withheld=2, anchored=True)
        trials = study.trials()
        pairs, seen = PairDistances(study, trials), np.arange(len(trials)) < 1000
        train, new = trials[seen], trials[~seen]
        v = train.fit(Logistic()).coef_
        z, refit = one_more_facet(train, pairs, v, fit_combination(train, pairs, v), 0)
        log_odds = refit.margins(new, pairs) + new.gaps(z)
        slopes.append(Logistic().fit(log_odds[..., None]).coef_[0])
    assert np.mean(slopes) == pytest.approx(1, abs=0.1)


def test_a_shared_position_is_named_and_not_taken_for_a_facet(monkeypatch):
    monkeypatch.setattr(steps, "EMBEDDING_WORK", 20_000)
    study = small(1200)
    shown, odd = study.judgments[ITEMS].to_numpy(), study.judgments[VOTES].to_numpy().argmax(axis=1)
    rows = pd.DataFrame(np.sort(shown), columns=ITEMS)  # so the first option has a low number
    rows["odd"] = np.where(np.arange(1200) % 5 < 2, rows.item1, shown[np.arange(1200), odd])
    report = analyse(with_judgments(study, rows))
    assert "prefer a position" in report.warnings[0] and "option 1 of 3" in report.warnings[0]
    assert report.missing_direction.empty and report.misplaced.empty


def test_two_of_three_subjects_in_one_position_are_both_flagged():
    study = small(450, subjects=3)
    study.judgments.loc[study.judgments.subject < 2, VOTES] = [1, 0, 0]
    assert analyse(study).subject_checks.flag.tolist() == ["one position", "one position", ""]


def test_a_preferred_position_gives_no_weight_to_a_facet_that_favours_it(no_embedding):
    study, rng = small(4000, weights=[4, 0], anchored=True), np.random.default_rng(1)
    rows, shown = study.judgments, study.judgments[TRIPLE].to_numpy()
    first_is_chosen = study.trials().X[:, 0, 1] > 0  # the useless facet's favourite is shown first
    first, second = np.where(first_is_chosen, shown[:, 1:].T, shown[:, :0:-1].T)
    answer = np.where(rng.random(len(rows)) < 0.3, first, rows.closer)
    table = pd.DataFrame(
        {"anchor": rows.anchor, "option1": first, "option2": second, "choice1": answer}
    )
    biased = with_judgments(study, table)
    assert biased.trials().fit(Logistic()).weights_[1] > 0.4
    useless = analyse(biased).weights.set_index("facet").loc["facet 2"]
    assert useless.weight < 0.15 and useless.low == 0


def test_reversed_answers_stop_the_report_and_a_reversed_facet_gets_no_weight(no_embedding):
    study, rated = small(400, anchored=True), small(400, rated=True)
    negated = rated.judgments.assign(dissimilarity=-rated.judgments.dissimilarity)
    with pytest.raises(ValueError, match="look reversed.*answer_is"):
        analyse(with_judgments(study, study.judgments.rename(columns=SWAP)))
    with pytest.raises(ValueError, match="similarities or dissimilarities"):
        analyse(Study(rated.items, negated, rated.facets, real=negated.dissimilarity.tolist()))
    report = analyse(small(800, weights=[4, -2]))
    assert "looks reversed, so it has no weight: alone, 'facet 2'" in report.warnings[0]
    assert report.weights.weight.tolist() == [2, 0]


def test_nothing_is_said_across_sets_that_never_meet():
    study = small(9000, weights=[2], withheld=6)
    high = study.judgments[ITEMS] >= 16
    report = analyse(with_judgments(study, study.judgments[high.all(axis=1) | ~high.any(axis=1)]))
    assert "2 separate sets" in report.warnings[0] and "set 2 has 16, 17" in report.warnings[0]
    assert set(report.missing_direction.index) == set(range(16))
    assert report.tables()["coordinates"].set.tolist() == [1] * 16 + [2] * 14


def test_unseen_test_items_are_named_and_not_scored():
    rows = small(1200, items=15).judgments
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
        (report.importance, "alone_", 0, 100), (report.importance, "lost_", -100, 100),
    ]:  # fmt: skip
        low, high = table[f"{stem}low"], table[f"{stem}high"]
        assert ((lowest <= low) & (low < high) & (high <= highest)).all(), stem


@pytest.mark.parametrize("options", [2, 3])
def test_the_ceilings_estimate_is_nearer_the_truth_than_its_bounds(options):
    draws = np.random.default_rng(0).dirichlet([CONCENTRATIONS[400]] * options, 100_000)
    assert _largest_shares(options)[400] == pytest.approx(draws.max(axis=1).mean(), abs=0.003)
    rng, shown = np.random.default_rng(0), np.arange(6000).reshape(-1, 3)
    shares = softmax(rng.normal(0, 1.5, (len(shown), options)), axis=1)  # which is no Dirichlet
    table = pd.DataFrame(
        np.hstack([shown, rng.multinomial(4, shares)]), columns=ITEMS + VOTES[:options]
    )
    layout = {"anchor": ITEMS[0], "options": ITEMS[1:], "votes": VOTES[:2]}
    answers = Study(None, table, layout=layout if options == 2 else None).trials()
    scores = Scores(pd.DataFrame(noise_ceiling(answers)), answers)
    lower, estimate, upper = (scores.accuracy(row).value for row in (LOWER, ESTIMATE, UPPER))
    truth = 100 * shares.max(axis=1).mean()
    assert abs(estimate - truth) < 1.5 and lower + 3 < truth < upper - 3


def test_a_persons_own_votes_make_no_ceiling(no_embedding):
    study = small(150, subjects=1, items=200)
    report = analyse(with_judgments(study, pd.concat([study.judgments] * 2)))
    assert report.models.filter(like="ceiling", axis=0).empty


def test_the_ceilings_estimate_is_shown_only_where_it_can_be_trusted(no_embedding):
    shared = {"subjects": 6, "same_triplets": True}
    trusted = analyse(small(1800, withheld=6, disagreement=0, **shared))
    assert f"about {trusted.models.percent[ESTIMATE]:.1f}%" in trusted.summary
    noise = analyse(small(1800, weights=[0, 0], **shared))
    passed = analyse(small(1800, weights=[6, 6, 6], disagreement=3, **shared))
    assert passed.models.percent["each subject's weights"] > passed.models.percent[UPPER]
    for report in noise, passed:
        assert ESTIMATE not in report.models.index and "can reach" not in report.summary


def test_people_and_groups_who_differ(no_embedding):
    settings = {"subjects": 10, "disagreement": 0, "same_triplets": True}
    study, other = (small(2000, weights=w, **settings) for w in ([4, 1, 1], [1, 4, 1]))
    first = study.judgments.subject < 5
    rows = study.judgments.where(first, other.judgments).assign(group=np.where(first, "a", "b"))
    rows.loc[0, "group"] = "b"  # one slip must not turn the groups into conditions
    report = analyse(with_judgments(study, rows))
    assert (
        "People differ: weights for each person gain" in report.summary
        and "groups differ in the weight of facet" in report.summary
    )
    people = report.people.query("facet == 'facet 1'").set_index("subject")
    assert pd.Series(np.repeat([2, 0.5], 5)).between(people.low, people.high).sum() >= 8
    assert (people.high - people.low).max() < 1.2
    assert report.reliability["facet 1"] > 0.8 > report.reliability["facet 3"]
    groups = report.groups.set_index(["facet", "group"]).sort_index()
    assert groups.weight["facet 1"].tolist() == pytest.approx([2, 0.5], abs=0.2)
    assert groups.p["facet 1"].max() < 0.02 and groups.p["facet 3"].min() > 0.2
    own = with_judgments(study, rows[rows.group == "a"]).trials().fit(Logistic()).weights_
    assert groups.weight["facet 2", "a"] == pytest.approx(own[1])


def test_people_who_differ_only_in_care_do_not_differ_in_weights():
    settings = {"weights": [3, 2, 1], "subjects": 9, "disagreement": 0, "carefulness": 0.6}
    studies = (planted_study(np.random.default_rng(k), 900, **settings).trials() for k in range(10))
    assert sum(people_differ(t, t.fit(Logistic()).coef_) < 0.01 for t in studies) <= 1


def test_someone_who_agrees_with_many_others_is_not_random(monkeypatch):
    monkeypatch.setattr(steps, "MOST_EMBEDDING_WORK", 1)
    monkeypatch.setattr(steps, "WORK", 200_000)
    # Against an average of many voters, three standard errors are far fewer points than a coin's.
    settings = {"subjects": 40, "same_triplets": True, "disagreement": 0, "withheld": 12}
    study = small(40 * 150, weights=[12], items=60, **settings)
    rows, rng = study.judgments.copy(), np.random.default_rng(1)
    lapses = (rows.subject == 0) & (rng.random(len(rows)) < 0.7) | (rows.subject == 1)
    rows.loc[lapses, VOTES] = rng.multinomial(1, [1 / 3] * 3, lapses.sum())
    assert analyse(with_judgments(study, rows)).subject_checks.flag[:3].tolist() == [
        "",
        "at random",
        "",
    ]


def test_new_items_are_at_chance_where_known_items_can_be_learned_by_heart(monkeypatch):
    monkeypatch.setattr(steps, "EMBEDDING_WORK", 30_000)
    report = analyse(small(4000, weights=[0] * 6, withheld=6, items=40))
    assert report.models.low[COMBINED] > report.chance + 20
    assert (report.new_items.low < report.chance).all()
    assert report.new_items.index.tolist() == ["chance", "uniform weights", LEARNED, COMBINED]


@pytest.mark.parametrize("kind", [{}, {"options": 4, "chosen": 2}, {"rated": True}])
def test_no_fit_for_new_items_sees_one(kind, monkeypatch, no_embedding):
    real, sides = steps._Analysis._score_weights, []

    def spy(self, train, answers, brief):
        if brief:
            sides.append((set(train.positions.flat), set(answers.positions.flat)))
        return real(self, train, answers, brief)

    monkeypatch.setattr(steps._Analysis, "_score_weights", spy)
    report = analyse(small(2000, **kind))
    assert len(sides) == 12 and all(train.isdisjoint(test) for train, test in sides)
    assert report.new_items.low[LEARNED] > report.chance + 5


def test_a_network_is_one_source_and_is_missed_although_no_layer_is(no_embedding):
    study = small(3000, weights=[3, 0, 0, 2])
    noise = np.random.default_rng(1).normal(0, 0.05, (30, 3))
    study.items.iloc[:, :3] = study.items.iloc[:, [0]].to_numpy() + noise
    report = analyse(from_network(Study(study.items, study.judgments, study.facet_names), 3))
    net, own = report.sources.loc["net"], report.sources.loc["your columns"]
    assert net.low > 5 > report.importance.query("source == 'net'").lost.sum()
    assert own.alone == pytest.approx(report.importance.alone["facet 4"])
    assert net.lost == pytest.approx(report.models.percent[LEARNED] - own.alone)
    assert report.summary.startswith("People went mostly by net (") and not report.warnings
    assert "someone/net (revision abc123)" in report.methods
    means = 100 * report.predictions[[LEARNED, "only net"]].mean()
    assert means.tolist() == pytest.approx([report.models.percent[LEARNED], net.alone])
    assert sorted(report.predictions.row) == sorted(report.study.source_rows)
    assert report.predictions.groupby("unit").fold.nunique().max() == 1


def test_equal_sources_seldom_differ_when_subjects_and_items_vary():
    found = []
    for rng in map(np.random.default_rng, range(60)):
        settings = {"weights": [3, 3], "subjects": 8, "items": 24, "population_scale": True}
        trials = planted_study(rng, 2400, **settings).trials()
        alone = pd.DataFrame((trials.X > 0).all(axis=1).astype(float))
        gains = (Scores(alone, trials, population=wide).gain(0, 1) for wide in (False, True))
        found.append([not gain.low < 0 < gain.high for gain in gains])
    narrow, wide = np.mean(found, axis=0)
    assert wide <= 0.08 and narrow > 0.3


def test_what_a_vector_holds_is_underweighted_and_not_missing():
    study = small(3000, weights=[2], withheld=4, items=60)
    vector = pd.DataFrame(np.random.default_rng(1).normal(0, 2, (60, 9))).add_prefix("v")
    items = study.items.join(vector)
    report = analyse(
        Study(
            items, study.judgments, ["facet 1", Facet("vector", ["hidden", *vector], "euclidean")]
        )
    )
    assert report.predictability["vector"] > 0.85 and report.predictability["facet 1"] < 0.3
    assert "their distance underweights" in report.summary and "is missing" not in report.summary


def test_no_kind_of_facet_predicts_noise_and_each_predicts_what_it_holds():
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.normal(size=(60, 300))).add_prefix("v")
    kinds = rng.choice(list("abc"), 60)
    items = wide.assign(kind=kinds, tags=[[kind, "x"] for kind in kinds[::-1]])
    matrix = Facet("matrix", "id", pd.DataFrame(1 - np.eye(60)))
    facets = [Facet("wide", list(wide), "cosine"), "kind", Facet("tags", "tags", "jaccard"), matrix]
    study = Study(items, rng.random((50, 60)).argsort()[:, :3], facets)
    assert predictability(study, pd.Series(rng.normal(size=60))).max() < 0.39
    assert predictability(study, pd.Series(1.0 * (kinds == "a")))["kind"] > 0.99
    assert predictability(study, pd.Series(1.0 * (kinds[::-1] == "a")))["tags"] > 0.99


def test_facets_are_ranked_by_influence_and_not_by_weight(no_embedding):
    rng = np.random.default_rng(0)
    items = pd.DataFrame({"shelf": np.arange(60) // 2, "size": rng.normal(size=60)})
    facets = [Facet("shelf", "shelf", "match"), "size"]  # two items are seldom on one shelf
    s, a, b = shown = rng.random((4000, 60)).argsort()[:, :3].T
    keep = Study(items, shown.T, facets).trials().X[:, 0] @ [3, 1.5] > rng.logistic(size=4000)
    report = analyse(Study(items, np.where(keep, [s, a, b], [s, b, a]).T, facets))
    assert report.weights.facet[0] == "shelf" and report.importance.index[0] == "size"
    assert report.summary.startswith("People went mostly by size (")


def from_matrix(levels, count, items=20):
    """Triplets from random ratings with so many levels; a tie goes to the first option."""
    rng = np.random.default_rng(0)
    d = np.triu(rng.integers(levels, size=(items, items)), 1)
    s, a, b = rng.random((count, items)).argsort()[:, :3].T
    keep = (d + d.T)[s, a] <= (d + d.T)[s, b]
    return pd.DataFrame(np.where(keep, [s, a, b], [s, b, a]).T, columns=TRIPLE)


@pytest.mark.parametrize("levels", [5, 30, 10**9])
def test_triplets_from_a_random_matrix_score_at_chance(levels):
    report = analyse(Study(None, from_matrix(levels, 1500)))
    row = report.models.loc[EMBEDDING]
    assert row.low < 50 < row.high and row.percent < 60 and "pairs of items" in report.scored_on
    assert "item1,item2,dissimilarity" in report.warnings[0]


def test_triplets_from_labels_get_no_figure_for_an_embedding():
    report = analyse(
        Study(None, from_labels(pd.Series(np.random.default_rng(0).integers(3, size=40))))
    )
    assert report.models.empty and "made from labels" in report.warnings[0]


@pytest.mark.parametrize("answers", [100, 400, 1600])
@pytest.mark.parametrize(
    "kind", [{}, {"anchored": True}, {"options": 5, "chosen": 5}, {"rated": True}]
)
def test_careful_people_are_not_taken_for_a_matrix(kind, answers):
    trials = planted(answers, weights=[12, 6], items=15, **kind).trials()
    assert derived_from(trials, trials.comparisons(), 0) == ""


def test_a_fold_column_is_followed(no_embedding):
    study = small(300, anchored=True)
    rows = study.judgments.assign(fold=study.judgments[TRIPLE].sum(axis=1) % 3)
    report = analyse(with_judgments(study, rows))
    scored = report.predictions.sort_values("row")
    assert scored.fold.tolist() == (rows.fold + 1).tolist() and "own 3 folds" in report.methods


def test_no_more_pairs_are_asked_for_than_there_are(no_embedding):
    rng = np.random.default_rng(0)
    pairs = pd.DataFrame(combinations(range(12), 2), columns=ITEMS[:2])
    report = analyse(
        Study(pd.DataFrame(rng.random((12, 13))), pairs.assign(dissimilarity=rng.random(66)))
    )
    assert "12 items allow only 66" in str(report.warnings) and "130" not in str(report.warnings)
    assert report.summary.startswith("There is no clear sign that people went by any")
