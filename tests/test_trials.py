"""Rankings and ratings: their likelihoods, their folds, and that nothing leaks between those."""

from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from planted import WEIGHTS, planted_study
from scipy.optimize import approx_fprime, nnls
from scipy.special import softmax
from scipy.stats import kendalltau

from simadapt import (
    Embedding,
    Similarity,
    Study,
    analyse,
    from_move,
    from_ranking,
    held_out,
    load_study,
)  # fmt: skip
from simadapt.analysis import weight_table
from simadapt.learners.coordinates import EmbeddingLoss
from simadapt.learners.names import PAPER_LEARNERS
from simadapt.likelihoods import PlackettLuce, RatingScales
from simadapt.reading.layouts import TRIPLE
from simadapt.report import analyse as steps
from simadapt.report.page import write_report

RANKED = {"answers": 300, "options": 8, "chosen": 2}
RATED = {"answers": 1200, "rated": True, "subjects": 4, "same_triplets": True, "disagreement": 0}
both_kinds = pytest.mark.parametrize("settings", [RANKED, RATED], ids=["rankings", "ratings"])


def planted(settings, **more):
    defaults = {"weights": [4, 2, 0], "items": 30}
    return planted_study(np.random.default_rng(0), **defaults | settings | more)


def one_matrix(rng, noise, items=18):
    features = pd.DataFrame(rng.normal(size=(items, 4)), columns=list("abcd"))
    pairs = pd.DataFrame(combinations(range(items), 2), columns=["item1", "item2"])
    D = Study(features, [[0, 1, 2]]).distances(pairs.item1, pairs.item2)
    ratings = 5 + D @ [2, 1, 0.2, -0.3] + rng.normal(0, noise, len(D))
    return Study(features, pairs.assign(dissimilarity=ratings)), D


def test_plackett_luce_is_a_product_of_softmaxes_and_sums_to_one():
    d, total = np.array([0.3, 1.0, 2.5, 0.1]), 0
    for first, second in permutations(range(4), 2):
        order = [first, second, *({0, 1, 2, 3} - {first, second})]
        leads = np.append(d[order[1:]] - d[first], 0)[None]  # a fifth option was not offered
        p = np.exp(-PlackettLuce(np.ones(1), np.array([[2, 4]])).losses(leads))[0]
        assert p == pytest.approx(softmax(-d[order])[0] * softmax(-d[order[1:]])[0])
        total += p
    assert total == pytest.approx(1)


@pytest.mark.parametrize("rated", [False, True])
def test_derivatives_are_those_of_the_loss(rated):
    rng = np.random.default_rng(0)
    votes, X, v = rng.uniform(1, 2, 40), rng.normal(size=(40, 1 if rated else 4, 3)), rng.random(3)
    likelihood = PlackettLuce(votes, np.column_stack(rng.integers([1, 4], [4, 6], (40, 2)).T))
    if rated:
        likelihood = RatingScales(votes, rng.normal(size=40), np.arange(40) % 3)
    gradient, hessian = likelihood.derivatives(X @ v, X)
    assert gradient == pytest.approx(
        approx_fprime(v, lambda v: votes @ likelihood.losses(X @ v)), abs=1e-4
    )
    assert hessian == pytest.approx(
        approx_fprime(v, lambda v: likelihood.derivatives(X @ v, X)[0]), abs=1e-4
    )
    assert likelihood.gradients(X @ v, X).sum(axis=0) == pytest.approx(gradient)


@both_kinds
def test_the_embeddings_gradient_is_that_of_its_loss(settings):
    trials = planted(settings, answers=40, items=9).trials()
    Z = np.random.default_rng(0).normal(size=(9, 2))
    numerical = approx_fprime(Z.ravel(), lambda z: trials.losses(z.reshape(9, 2)).sum())
    assert EmbeddingLoss(trials).loss_and_gradient(Z)[1].ravel() == pytest.approx(
        numerical, abs=1e-4
    )


@pytest.mark.parametrize("noise", [1e-9, 0.1, 2])
def test_one_matrix_gives_the_weights_of_non_negative_least_squares(noise):
    study, D = one_matrix(np.random.default_rng(0), noise)
    y = study.judgments.dissimilarity.to_numpy()
    expected = nnls(D - D.mean(axis=0), y - y.mean())[0]
    assert Similarity.fit(study).weights.tolist() == pytest.approx(
        4 * expected / expected.sum(), abs=1e-3
    )


def test_a_subjects_own_scale_changes_nothing_even_if_they_rated_other_pairs():
    study, D = one_matrix(np.random.default_rng(0), 0)
    truth, near = D @ [2, 1, 0.5, 0.5], D[:, 0] < 0.8
    ratings = np.where(near, 100 * truth + 7, truth / 10 - 3)
    judgments = study.judgments.assign(dissimilarity=ratings, subject=near.astype(str))
    bored = study.judgments.assign(dissimilarity=4.0, subject="the same rating for all")
    weights = Similarity.fit(Study(study.items, pd.concat([judgments, bored]))).weights
    assert weights.tolist() == pytest.approx([2, 1, 0.5, 0.5], abs=1e-3)


@pytest.mark.parametrize(
    "settings", [RANKED, RANKED | {"as_triplets": True}, {"answers": 300, "rated": True}]
)
def test_intervals_hold_the_planted_weights(settings):
    truth = pd.Series(WEIGHTS, [f"facet {k + 1}" for k in range(len(WEIGHTS))])
    studies = (planted_study(np.random.default_rng(seed), **settings) for seed in range(12))
    runs = pd.concat(map(weight_table, studies), ignore_index=True)
    assert runs.facet.map(truth).between(runs.low, runs.high).mean() >= 0.88
    assert (runs.high - runs.low).mean() < 1.2


def test_a_ranking_with_fewer_options_or_choices_gives_its_own_comparisons():
    columns = ["anchor", "option1", "option2", "option3", "option4", "choice1", "choice2"]
    rows = [["s", "a", "b", "c", "d", "c", "a"], ["t", "a", "b", "c", None, "b", None]]
    found = Study(None, pd.DataFrame(rows, columns=columns)).constraints()[TRIPLE].sum(axis=1)
    assert sorted(found) == ["sab", "sad", "sca", "scb", "scd", "tba", "tbc"]


def test_ratings_are_scored_on_one_subjects_unequal_ratings_with_an_item_in_common():
    study = planted(RATED, answers=160, items=12)
    similarity, right = Similarity.fit(study), []
    d = similarity.distances(study.items).to_numpy()
    for _, own in study.judgments.groupby("subject"):
        for a, b in combinations(own.itertuples(), 2):
            shared = {a.item1, a.item2} & {b.item1, b.item2}
            if len(shared) == 1 and a.dissimilarity != b.dissimilarity:
                gap = d[a.item1, a.item2] - d[b.item1, b.item2]
                right.append(gap * (a.dissimilarity - b.dissimilarity) > 0)
    answers = study.trials().comparisons()
    assert len(answers) == len(right)
    assert np.mean(answers.X @ similarity.weights.to_numpy() > 0) == pytest.approx(np.mean(right))


def test_a_rated_pair_is_in_one_group_of_constraints_and_those_are_few():
    study, _ = one_matrix(np.random.default_rng(0), 1, items=60)
    turned = study.judgments.rename(columns={"item1": "item2", "item2": "item1"})
    twice = pd.concat([study.judgments.assign(subject="a"), turned.assign(subject="b")])
    constraints = Study(study.items, twice).constraints()
    pairs = constraints.melt(["anchor", "triplet"], ["closer", "farther"])
    key = np.sort(pairs[["anchor", "value"]].to_numpy(int)) @ [60, 1]
    assert (pairs.triplet.groupby(key).nunique() == 1).all()
    assert len(study.judgments) < len(constraints) < 4 * len(study.judgments)


@both_kinds
def test_everything_works(settings, tmp_path, empty_cache, monkeypatch):
    monkeypatch.setattr(steps, "EMBEDDING_WORK", 3_000)
    study = planted(settings)
    report = analyse(study)
    assert report.weights.weight.tolist() == pytest.approx([2, 1, 0], abs=0.2)
    assert report.chance == 50 and (report.models.low[["learned weights", "embedding"]] > 58).all()
    assert "Nothing was found missing" in report.summary and "reversed" not in str(report.warnings)
    assert (write_report(report, tmp_path / "report").parent / "combination.csv").is_file()
    tested = analyse(study, test=study.judgments[:200])
    assert tested.models.low["learned weights"] > 58 and "may be copies" in str(tested.warnings)
    assert Embedding(2).fit(study).score(study) > 0.65
    assert held_out(["logistic"], study, n_jobs=1).accuracy.mean() > 65


@pytest.mark.parametrize("settings", [RANKED | {"answers": 15}, {"answers": 150, "rated": True}])
def test_the_papers_learners_learn_from_the_constraints(settings, monkeypatch):
    monkeypatch.setattr(steps, "MOST_EMBEDDING_WORK", 0)
    study = planted(settings, weights=[1e4, 3e3, 0], items=20)
    assert Similarity(study.facets, [1, 1, 1]).score(study) < 0.8
    assert [n for n in PAPER_LEARNERS if Similarity.fit(study, n).score(study) < 0.8] == []
    assert analyse(study, learner="qp-slack2").models.percent["learned weights"] > 85


def test_the_ceiling_of_ratings_comes_from_the_other_subjects():
    study = planted(RATED)
    assert "noise ceiling, lower bound" in analyse(study).models.index
    for one_person in (
        study.judgments.assign(subject="a"),
        study.judgments.drop(columns="subject"),
    ):
        models = analyse(Study(study.items, one_person, study.facets)).models
        assert models.filter(like="ceiling", axis=0).empty


def random_actions(convert, count=80):
    shown = np.random.default_rng(0).random((count, 25)).argsort(axis=1).tolist()
    return [convert(row) for row in shown]


@pytest.mark.parametrize(
    "convert",
    [
        lambda row: from_ranking(row[0], [row[1], row[2], row[3:9]]),
        lambda row: from_ranking(row[0], row[1:8]),
        lambda row: from_move(row[0], row[1:5], row[5:9]),
    ],
)
@pytest.mark.parametrize("count", [10, 80, 600])
def test_random_actions_stay_whole_however_their_rows_are_ordered(convert, count):
    rows = pd.concat(one.assign(action=k) for k, one in enumerate(random_actions(convert, count)))
    for order in (rows, rows.sample(frac=1, random_state=0), rows.sort_values(TRIPLE)):
        trials = Study(None, order[TRIPLE]).trials()
        folds = pd.Series(trials.unit).groupby(order.action.to_numpy()[trials.row]).nunique()
        assert (folds == 1).all() and "about one anchor" in trials.grouping


@pytest.mark.parametrize("people", [1, 8])
def test_random_rankings_of_all_the_items_are_not_predicted(people):
    rng, items = np.random.default_rng(0), np.arange(14)
    rankings = [
        from_ranking(anchor, rng.permutation(items[items != anchor]).tolist())
        for anchor in items.repeat(people).tolist()
    ]
    study = Study(None, pd.concat(rankings)[TRIPLE].sample(frac=1, random_state=0))
    assert study.trials().unit.max() == 13
    held = study.trials().folds(2, 0) == 0
    train, test = (Study(None, study.judgments[rows]) for rows in (~held, held))
    assert abs(Embedding(3).fit(train).score(test) - 0.5) < 0.08


def test_a_trial_column_holds_shuffled_rows_together():
    actions = random_actions(lambda row: from_ranking(row[0], row[1:6]))
    rows = pd.concat(one.assign(subject=k % 2, trial=k // 2) for k, one in enumerate(actions))
    study = Study(None, rows.sample(frac=1, random_state=0))
    trials = study.trials()
    assert (np.bincount(trials.unit) == 10).all() and "`trial`" in trials.grouping
    assert (study.constraints().triplet.value_counts() == 10).all()


@pytest.mark.parametrize(("answers", "items"), [(600, 30), (3000, 20), (200, 12), (900, 200)])
def test_separate_answers_stay_separate_even_if_sorted_repeated_or_numbered(answers, items):
    rows = planted({"answers": answers, "anchored": True}, items=items).judgments
    for same in (
        rows,
        rows.sort_values(TRIPLE),
        rows.assign(trial=range(answers)),
        rows.assign(trial="x"),
        rows.assign(trial=np.arange(answers) % (answers // 11)),  # it restarts in each block
        rows.assign(trial=np.arange(answers) // 100),  # it numbers the blocks
    ):
        assert Study(None, same).trials().grouping == ""


def test_a_counter_that_restarts_groups_no_odd_one_out_answers_but_keeps_rankings_whole():
    rows = planted({"answers": 1100}).judgments
    assert Study(None, rows.assign(trial=np.arange(1100) % 100)).trials().grouping == ""
    actions = random_actions(lambda row: from_ranking(row[0], row[1:6]), 220)
    rows = pd.concat(one[TRIPLE].assign(trial=k % 20) for k, one in enumerate(actions))
    assert (np.ptp(Study(None, rows).trials().unit.reshape(220, 10), axis=1) == 0).all()


@pytest.mark.parametrize(
    "settings", [{"answers": 300}, {"answers": 300, "anchored": True}, RANKED, RATED]
)
def test_a_fold_column_is_followed_or_refused(settings):
    study = planted(settings)
    whole = study.trials().unit % 3
    study.judgments["fold"] = np.array(["x", "y", "z"])[whole]
    assert (study.trials().folds(10, 0) == whole).all()
    triplets = study.trials().triplets()
    assert set(triplets.folds(10, 0)) == {0, 1, 2}
    study.judgments = pd.concat([study.judgments, study.judgments[:1].assign(fold="other")])
    with pytest.raises(ValueError, match="`fold` divides 1 of the"):
        study.trials().folds(10, 0)


def test_rankings_are_found_among_rows_that_have_a_trial():
    numbered = planted({"answers": 200, "anchored": True}, items=25).judgments.assign(
        trial=range(200)
    )
    rankings = random_actions(lambda row: from_ranking(row[0], row[1:6]), 30)
    sizes = np.bincount(
        Study(None, pd.concat([numbered, *rankings]).assign(weight=1)).trials().unit
    )
    assert sizes[sizes >= 10].sum() == 300


def test_short_runs_in_a_sorted_file_are_not_actions():
    rows = planted({"answers": 900, "anchored": True, "subjects": 3}, items=100).judgments
    assert Study(None, rows.sort_values(["subject", "anchor"])).trials().grouping == ""


def test_ratings_of_pairs_with_no_item_in_common_still_give_weights(tmp_path):
    rng = np.random.default_rng(0)
    items = pd.DataFrame(rng.normal(size=(200, 2)), columns=["used", "unused"])
    items["side"] = np.resize(["left", "right"], 200)  # the same distance in every pair
    pairs = pd.DataFrame(np.arange(200).reshape(-1, 2), columns=["item1", "item2"])
    ratings = abs(np.diff(items.used)[::2]) + rng.normal(0, 0.2, 100)
    report = analyse(Study(items, pairs.assign(dissimilarity=ratings, subject=range(100))))
    assert report.weights.facet[0] == "used" and report.weights.low[0] > 2
    assert report.models.low["learned weights"] > 70 and write_report(report, tmp_path).is_file()
    gaps = abs(np.diff(items.used)[::2])
    tau = kendalltau(gaps, ratings).statistic
    only_used = Similarity(report.study.facets, [1, 0, 0])
    assert only_used.score(report.study) == pytest.approx((1 + tau) / 2)
    weights = Similarity.fit(report.study, "qp-slack2").weights  # it parks the rest on `side`
    assert weights["used"] > 5 * weights["unused"]


@pytest.mark.real_data
def test_the_glyphs():
    sizes = {"ratings": 20 * 120, "matching": 20 * 560, "odd": 20 * 560}
    for task, size in sizes.items():
        assert len(load_study(f"glyphs:sizecolor-{task}").judgments) == size
    assert weight_table(load_study("glyphs:shapecolor-odd")).facet[0] == "shape"
    with pytest.raises(ValueError, match="glyphs:shapecolor-ratings"):
        load_study("glyphs:shape")
