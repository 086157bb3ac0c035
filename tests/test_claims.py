"""The audit: its rule, the peer solvers, the lower bound, and the stored verdicts."""

import cvxpy as cp
import numpy as np
import pandas as pd
import plain
import pytest
from scipy import stats

from simadapt import make_learner, stepwise
from simadapt.course.experiment import store_table, stored_table
from simadapt.experiments.comparison import CLAIMS, TABLES, ActiveSet, OriginalLibLinear, judge
from simadapt.experiments.comparison.full_size import audit
from simadapt.experiments.comparison.sets import is_conflict, least_violations
from simadapt.experiments.comparison.settings import audited_passes
from simadapt.experiments.comparison.verdicts import Band, Claim, outcomes, verdict_table

X = np.random.default_rng(0).normal([0.8, 0.1, -0.2, 0.3], 1, (40, 4))
# For a band from 0 to 10. The mean of NEAR is clearly outside it, but a single draw need not be.
INSIDE, ACROSS, NEAR, OUTSIDE = [4, 5, 6], [8, 10, 12], [13, 14, 15], [19, 20, 21]


@pytest.fixture
def tables():
    return {name: stored_table(name) for name in TABLES}


def claim_of(default, *others):
    found = {("defaults", ""): default} if default else {}
    found |= {("rate", str(k)): values for k, values in enumerate(others, 1)}
    evidence = {setting: pd.Series(values) for setting, values in found.items()}
    return Claim("1", "a claim", "", "", Band(0, 10, "0 to 10"), lambda _: evidence)


def judged(name, tables):
    return verdict_table([claim for claim in CLAIMS if claim.claim == name], tables).iloc[0]


def set_final(tables, learner, kind, final, **where):
    """Overwrite a learner's final counts, with a little spread over the seeds."""
    trials = tables["trials"]
    rows = (trials.learner == learner) & (trials.constraint_set == kind) & trials.final.notna()
    for column, wanted in where.items():
        rows &= trials[column] == wanted
    trials.loc[rows, "final"] = final + trials.seed % 2


@pytest.mark.parametrize(
    ("values", "verdict"),
    [(INSIDE, "holds"), (ACROSS, "open"), (NEAR, "open"), (OUTSIDE, "fails"), ([11], "fails")],
)
def test_one_rule_judges_the_defaults_and_each_other_setting(values, verdict):
    assert verdict_table([claim_of(values, INSIDE, OUTSIDE)], {}).verdict.item() == verdict
    row = verdict_table([claim_of(INSIDE, values)], {}).iloc[0]
    assert (row.verdict, row["rate: 1"], row.changes) == ("holds", verdict, verdict != "holds")


def test_a_claim_without_evidence_is_not_checkable():
    assert verdict_table([claim_of(None)], {}).verdict.item() == "not checkable"


def test_the_interval_of_the_mean_is_students():
    row = outcomes([claim_of(ACROSS)], {}).iloc[0]
    assert (row.low, row.high) == pytest.approx(stats.ttest_1samp(ACROSS, 0).confidence_interval())


def test_the_prediction_interval_holds_a_further_draw_95_times_in_100():
    draws = np.random.default_rng(0).normal(size=(600, 11))
    found = outcomes([claim_of(None, *draws[:, :10])], {})
    assert pd.Series(draws[:, 10]).between(found.draw_low, found.draw_high).mean() == (
        pytest.approx(0.95, abs=0.025)
    )


def test_the_stored_verdicts_follow_from_the_stored_tables(tables, tmp_path):
    for name, table in audit(tables).items():
        store_table(name, table, tmp_path)
        pd.testing.assert_frame_equal(stored_table(name, tmp_path), stored_table(name), atol=1e-6)


def test_notebooks_of_earlier_releases_find_their_words_and_columns():
    old, verdicts = stored_table("claims"), stored_table("verdicts").set_index("claim").verdict
    assert list(old) == ["claim", "paper", "ours", "verdict", "why"]
    words = {"reproduced": "holds", "differs": "fails", "not checkable": "not checkable"}
    assert old.set_index("claim").verdict.map(words).equals(verdicts[verdicts != "open"])
    row = judge([claim_of(OUTSIDE)], {}).iloc[0]
    assert (row.verdict, row["at defaults"]) == ("differs", "fails") and "Fails at" in row.why


def test_altered_trials_change_the_verdict(tables):
    name, seen = "QPmin(Δw+ξ) is the best valid learner", []
    for final, where in [(20, {}), (400, {"value": "uniform"}), (400, {})]:
        set_final(tables, "qp-change-slack", "all", final, **where)
        seen.append(judged(name, tables))
    assert [row.verdict for row in seen] == ["holds", "holds", "fails"]
    assert [row["w_old: uniform"] for row in seen] == ["holds", "fails", "fails"]


def test_altered_counts_change_both_verdict_and_note(tables):
    name = "The fewest violations possible with valid weights"
    before = judged(name, tables)
    tables["filter_seeds"]["violations"] += 31
    tables["fewest"] = tables["fewest"].assign(at_least=140, at_most=145)
    after = judged(name, tables)
    assert (before.verdict, after.verdict) == ("fails", "holds")
    assert "from 140 to 145" in after.note and "from 140" not in before.note
    tables["counts"].loc[tables["counts"].quantity == "net", "count"] = 700
    broken = judged("Constraints (votes) after cancelling", tables)
    assert broken.verdict == "fails" and "700" in broken.note


@pytest.mark.parametrize(
    ("column", "runs", "counts"),
    [("stopped", 1, False), ("failures", 10, True), ("failures", 11, False)],
)
def test_a_solver_that_stopped_or_mostly_failed_is_no_evidence(column, runs, counts, tables):
    trials = tables["trials"]
    rows = trials.query("value == '1e-07' and learner == 'qp-change-slack2'")
    whole = rows.query("constraint_set == 'selected'").dropna(subset="final").index
    assert len(whole) == 20
    trials.loc[whole[:runs], column] = 1
    assert ("ε: 1e-07" in judged("QPmin(Δw+ξ²) falls short, selected set", tables)) == counts


@pytest.mark.usefixtures("empty_cache")
@pytest.mark.parametrize(("name", "remembers"), [("qp-change-slack2", True), ("qp-slack", False)])
def test_an_audited_pass_is_the_protocol(name, remembers):
    passes = audited_passes(make_learner(name), X, (5, 20), remembers, 3, 1, 2)
    runs = stepwise([name], X, permutations=2, seed=3, n_jobs=1)
    counts = runs.pivot(index="permutation", columns="step", values="violations")
    assert passes[["0", "5", "20"]].to_numpy().tolist() == counts[[0, 5, 20]].to_numpy().tolist()
    assert passes.final[0] == counts[40][0] and np.isnan(passes.final[1])


def test_an_error_ends_a_pass_and_is_logged():
    passes = audited_passes(make_learner("qp-change"), X, (1,), True, 0, 1, 1)
    assert passes.stopped.item() == 1 and "final" not in passes


@pytest.mark.parametrize("name", [name for name in plain.QP if name != "qp-change"])
def test_daqp_solves_the_same_problems_where_they_are_easy(name):
    change, power, kappa = plain.QP[name]
    peer = ActiveSet(change, power, kappa, ridge=1e-5).fit(X)
    ours, theirs = (
        plain.qp_objective(name, X, fit.weights_, 1) for fit in (make_learner(name).fit(X), peer)
    )
    assert peer.failures_ == 0 and theirs == pytest.approx(ours, rel=1e-4)


def test_a_failure_is_counted_and_resets_the_weights(monkeypatch):
    monkeypatch.setattr(ActiveSet, "solve", lambda self, d, *_: (np.arange(len(d)), False))
    kept, reset = (ActiveSet(reset=flag).fit(X[:5]).partial_fit(X[5:]) for flag in (False, True))
    assert list(kept.weights_) == [0, 1, 2, 3] and list(reset.weights_) == [1] * 4
    assert kept.failures_ == 2


def test_liblinear_itself_agrees_where_it_converges():
    peer = OriginalLibLinear().fit(X)
    assert peer.weights_ == pytest.approx(make_learner("liblinear").fit(X).weights_, abs=1e-4)
    assert peer.failures_ == 0 and OriginalLibLinear(dual=True).fit(X).failures_ == 1


@pytest.mark.parametrize("seed", range(6))
def test_the_lower_bound_is_below_the_exact_minimum_and_not_far(seed):
    rows = np.random.default_rng(seed).normal(0.1, 1, (24, 3))
    w, lost = cp.Variable(3, nonneg=True), cp.Variable(24, boolean=True)
    conditions = [rows @ w >= 1e-4 - 20 * lost, cp.sum(w) == 3]
    exact = round(cp.Problem(cp.Minimize(cp.sum(lost)), conditions).solve("HIGHS"))
    assert exact - 2 <= least_violations(rows, 6, 0).at_least.item() <= exact


def test_only_a_true_conflict_counts():
    rows = np.array([[1.0, -1.0], [-1.0, 1.0], [-1.0, 1.000001]])
    assert is_conflict(rows, np.array([1, 1, 0])) and not is_conflict(rows, np.array([1, 0, 1]))
    assert least_violations(np.abs(X), 2, 0).at_least.item() == 0
