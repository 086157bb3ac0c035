# %% after peers
# Where the problems are easy, the other solvers reach the optima that ours do.
import pytest

easy = np.random.default_rng(0).normal([0.8, 0.1, -0.2, 0.3], 1, (40, 4))
for name, change, power in [
    ("qp-slack", False, 1),
    ("qp-slack2", False, 2),
    ("qp-change-slack", True, 1),
    ("qp-change-slack2", True, 2),
]:
    peer = ActiveSet(change, power, ridge=1e-5).fit(easy)
    ours, theirs = (
        change * np.sum((w - 1) ** 2) + np.sum(np.maximum(1e-3 - easy @ w, 0) ** power)
        for w in (make_learner(name).fit(easy).weights_, peer.weights_)
    )
    assert peer.failures_ == 0 and theirs == pytest.approx(ours, rel=1e-4)

peer = OriginalLibLinear().fit(easy)
assert peer.weights_ == pytest.approx(make_learner("liblinear").fit(easy).weights_, abs=1e-4)
assert peer.failures_ == 0 and OriginalLibLinear(dual=True).fit(easy).failures_ == 1


class Failing(ActiveSet):
    def solve(self, diagonal, *_):
        return np.arange(len(diagonal)), False


kept, reset = (Failing(reset=flag).fit(easy[:5]).partial_fit(easy[5:]) for flag in (False, True))
assert list(kept.weights_) == [0, 1, 2, 3] and list(reset.weights_) == [1] * 4
assert kept.failures_ == 2

# %% after curves-code
worked = pd.DataFrame(
    {
        "learner": "a", "constraint_set": "all", "permutation": [0] * 4 + [1] * 4,
        "step": [0, 1, 2, 3] * 2, "violations": [10, 8, 2, 2, 10, 12, 6, 2],
        "change": [0, 0.1, 0.2, 0.3] * 2, "parked": 0.5, "negative": 0, "fallbacks": 0,
    }
)  # fmt: skip
card = scorecard(worked).iloc[0]
assert (card.uniform, card.final, card.effort, card.parked) == (10, 2, 2, 50)
assert np.allclose(
    [card.setback, card.change, card.spread], [2 / 6, 20, 4 * 2**0.5 / 3], atol=0.005
)
assert point_clouds(worked).violations.tolist() == ["10", "8 12", "2 6", "2"]

# %% after trial-code
stopped = audited_passes(make_learner("qp-change"), easy, (1,), True, 0, 1, 1)
assert stopped.stopped.item() == 1 and "final" not in stopped

# %% after bound
import cvxpy as cp

for seed in range(3):  # the bound is below the exact minimum, and not far below
    small = np.random.default_rng(seed).normal(0.1, 1, (24, 3))
    w, lost = cp.Variable(3, nonneg=True), cp.Variable(24, boolean=True)
    conditions = [small @ w >= 1e-4 - 20 * lost, cp.sum(w) == 3]
    exact = round(cp.Problem(cp.Minimize(cp.sum(lost)), conditions).solve("HIGHS"))
    assert exact - 2 <= least_violations(small, 6, 0).at_least.item() <= exact
nearly = np.array([[1.0, -1.0], [-1.0, 1.0], [-1.0, 1.000001]])
assert is_conflict(nearly, np.array([1, 1, 0])) and not is_conflict(nearly, np.array([1, 0, 1]))

# %% after compute
# Jobs at full size, called directly so that no cache answers, give the stored rows.
from simadapt.analysis.protocol import select_greedily, stepwise_pass

study = load_study("magnatagatune")
X = study.differences(full_set(study, SEED))
once = X[select_greedily(X, SEED, 0).kept]
assert len(once) == stored_table("set_sizes").selected_first[0]

sampled = {
    (DEFAULTS, "", "qp-change-slack2"): ("all", X),
    (DEFAULTS, "", "liblinear"): ("all", X),
    ("ε", "1e-05", "qp-slack2"): ("all", X),
    ("selected set", "one order", "qp-change"): ("selected", once),
}
stored = stored_table("trials").fillna({"value": ""}).query("seed == 0")
for trial in all_trials():
    if trial[:3] in sampled:
        kind, rows = sampled.pop(trial[:3])
        again = audited_passes(**job_of(trial, rows, SEED))
        before = stored[(stored.iloc[:, :4] == (*trial[:3], kind)).all(axis=1)]
        assert np.allclose(again, before[again.columns], atol=1e-3, equal_nan=True), trial
assert not sampled

stored = stored_table("stepwise_clouds").query("constraint_set == 'all'").set_index("learner")
for name in ("qp-change-slack", "max-margin"):
    again = stepwise_pass(name, name, "all", X, 7, PLAN[name][1], SEED).violations
    clouds = stored.violations[name]
    assert all(str(n) in str(cloud).split() for n, cloud in zip(again, clouds, strict=True)), name

for name in ("logistic", "fewest-violations"):
    again = end_of_first_permutation(name, X).weight
    assert np.allclose(again, stored_table("weights")[name], rtol=1e-3, atol=1e-4), name

# %% after rule
# For a band from 0 to 10. The third mean is clearly outside it, but a single draw need not be.
cases = [[4, 5, 6], [8, 10, 12], [13, 14, 15], [19, 20, 21], [11]]
band = Band(0, 10, "")
assert [judge(pd.Series(case), band)["verdict"] for case in cases] == [
    HOLDS,
    OPEN,
    OPEN,
    FAILS,
    FAILS,
]
across = judge(pd.Series(cases[1]), band)
assert np.allclose(
    [across["low"], across["high"]], stats.ttest_1samp(cases[1], 0).confidence_interval()
)

noise = np.random.default_rng(0).normal(size=(600, 11))
intervals = pd.DataFrame([judge(pd.Series(draws[:10]), band) for draws in noise])
assert (
    abs(pd.Series(noise[:, 10]).between(intervals.draw_low, intervals.draw_high).mean() - 0.95)
    < 0.025
)

# %% after ten-draws
card = stored_table("scorecard").query("constraint_set == 'all'").set_index("learner")
assert (
    np.ptp(card.final[VALID]) < 10
    and card.final[["max-margin", "logistic"]].min() > card.final[VALID].max()
)
assert set(card.effort.nsmallest(2).index) == {"max-margin", "logistic"}
assert by_draw.loc[0, VALID].mean() < by_draw[VALID].mean(axis=None)
assert (by_draw.filter(like="slack").median() - 160).abs().max() < 6
assert by_draw["fewest-violations"].mean() < by_draw.liblinear.mean() == pytest.approx(130, abs=6)

# %% after weights
aside = stored_table("weights_set_aside").set_index("facet")
top = [set(weights.nlargest(3).index) for _, weights in aside.items()]
assert np.array([three == {"timbre mean", "energy", "loudness"} for three in top]).mean() > 0.5

# %% after example
assert judged["high"] < 30 < judged["draw_high"]

# %% after verdicts
import io

for name, table in {"outcomes": found, "verdicts": verdicts, "verdict_counts": tally}.items():
    again = pd.read_csv(io.StringIO(table.to_csv(index=False)))
    pd.testing.assert_frame_equal(again, stored_table(name), check_dtype=False, atol=1e-6)

best = "QPmin(Δw+ξ) is the best valid learner"
failing = grouped.loc[FAILS].index
assert len(verdicts) == 45 and best in grouped.loc[OPEN].index
assert failing.str.contains(r"QPmin\(ξ\)|QPmin\(Δw\+ξ²\)|κ = 10⁵").sum() == 7 and len(failing) == 11
assert len(found.query("setting == 'defaults' and outcome == 'fails' and verdict == 'open'")) == 5
assert tally.set_index("verdict").loc[FAILS, "holds under another setting"] == 0
assert (
    verdicts.set_index("claim").loc["Size of the selected set", "selected set: one order"] == FAILS
)


def judged_on(altered, name):
    chosen = [claim for claim in CLAIMS if claim.claim == name]
    return verdict_table(chosen, tables, outcomes(chosen, tables | {"trials": altered})).iloc[0]


# Other measurements give other verdicts, and a solver that mostly failed gives none.
for shift, word in [(-100, HOLDS), (100, FAILS)]:
    altered = trials.assign(final=trials.final + shift * (trials.learner == BOTH))
    assert judged_on(altered, best).verdict == word
whole = trials.query("value == '1e-07' and learner == @BOTH2 and constraint_set == 'selected'")
for column, spoilt, counts in [
    ("stopped", 1, False),
    ("failures", 10, True),
    ("failures", 11, False),
]:
    altered = trials.copy()
    altered.loc[whole.dropna(subset="final").index[:spoilt], column] = 1
    assert ("ε: 1e-07" in judged_on(altered, "QPmin(Δw+ξ²) falls short, selected set")) == counts

# %% after solvers
ends = log.final_violations
assert 0.5 < ends["primal", "liblinear", "selected"] < 10
assert defaults.query("learner == 'liblinear' and constraint_set == 'selected'").final.max() == 0
assert (
    85
    < ends["ε 1e-06, ridge 1e-06", SLACK, "full"] - ends["ε 1e-06, ridge 1e-06", SLACK2, "full"]
    < 115
)
assert ends["ε 1e-06, ridge 1e-06", SLACK, "selected"] < 1
recorded = stored_table("quadprog").query("learner == 'qp-slack'").violations
linear = trials.query("setting == 'DAQP' and learner == 'qp-slack' and constraint_set == 'all'")
assert recorded.max() < 205 and linear["200"].mean() > 230

# %% after phases
assert (by_step["0"] - by_step[["480", "520"]].max(axis=1) > 50).all()
reset = by_step.loc["DAQP: ε 1e-15, reset on failure"]
assert (reset["0"] - reset[["200", "300", "440"]]).between(45, 60).all()
by_kappa = kappas.pivot(index="step", columns=["stay_near", "kappa"], values="mean")
assert (by_kappa.loc[440:525] < by_kappa.iloc[0] - 20).all(axis=None)
