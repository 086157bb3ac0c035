# %% after talk
from simadapt.svml.objective import Fold, FullMetric, ValidationLoss

points = np.random.default_rng(0).normal(size=(900, 4))
signs = np.sign(points[:, 0] * points[:, 1])
metric = FullMetric.square(points[:60], np.ones(4))
loss = ValidationLoss(metric, signs[None, :60], [Fold(np.arange(40), np.arange(40, 60))], 5)
penalised, theta = PlainPenalty(loss, 3, 0.7), np.random.default_rng(1).normal(size=17) / 9
L, C = penalised.unpack(theta)
assert np.isclose(penalised(theta)[0], loss(L, C).loss + 0.7 * np.sum((L - metric.start) ** 2))
slopes = [(penalised(theta + d)[0] - penalised(theta - d)[0]) / 2e-6 for d in 1e-6 * np.eye(17)]
assert np.allclose(penalised(theta)[1], slopes, rtol=1e-4, atol=1e-8)

model = talk_svml(0).fit(points[:400], signs[:400])
assert set(model.metric_.diagonal().argsort()[-2:]) == {0, 1}
assert model.history_["kept"].idxmax() == model.history_["stopping_loss"].idxmin()

# %% after compare
rng = np.random.default_rng(0)
planted = rng.normal(-9, 1, 12), rng.normal(0, 3, 5)
rows = [
    (dataset, split, method, error)
    for dataset, values in enumerate(planted)
    for split, value in enumerate(values)
    for method, error in (("a", 20 + split + value), ("b", 20 + split))
]
found = compare(
    pd.DataFrame(rows, columns=["dataset", "split", "method", "error_percent"]), "a", "b"
)
across = stats.ttest_1samp([d.mean() for d in planted], 0).confidence_interval()
assert np.allclose([found["across_low"], found["across_high"]], across)
# Widened by the correction, two tables make Welch's test of one against minus the other.
first, second = (d.mean() + (d - d.mean()) * np.sqrt(1 + len(d) / 4) for d in planted)
welch = stats.ttest_ind(first / 2, -second / 2, equal_var=False).confidence_interval()
assert np.allclose([found["low"], found["high"]], welch)

# %% after run
stored = [experiment.table(name) for name in ("svml_splits", "svml_tables_splits")]
for name, table in summary_tables(*stored).items():
    pd.testing.assert_frame_equal(experiment.table(name), table, atol=1e-3, rtol=1e-3)

# Every method once, at full size. Rounding can move a test row, and steers NCA further.
stored = pd.concat(stored).set_index(["dataset", "split", "method"])
sample = benchmark_jobs("haberman", 1, [*UCI_METHODS, *CONTROLS])
sample += benchmark_jobs("sonar", 1, ["tuned trees"], 2000)
sample += benchmark_jobs("oil-spill", 1, ["SVML full", "SVM untuned"], 2000)
sample += benchmark_jobs("phoneme", 1, ["SVML no steps"], 2000)
again = pd.concat(score_method(**job) for job in sample).set_index(stored.index.names)
moved = (again - stored.loc[again.index]).abs()
assert (moved.training_rows == 0).all() and (moved.error_percent > 1e-3).sum() <= 2
assert moved.error_percent.drop(["NCA + SVM", "NCA + k-NN"], level="method").max() < 2.5
assert len(list(development_problems())) == experiment.table("svml_defaults").problems[0] == 61

# %% after ten-figure
clear = pairs[(pairs[["high", "across_high"]] < 0).all(axis=1)]
assert clear.loc[["ten"]].against.tolist() == ["SVM untuned", "SVM halving"]
assert "uci" not in clear.index
against_search = pairs[pairs.against == REFERENCE].difference
assert 0.2 < against_search["no rare class"] / against_search["ten"] < 0.3
before_svm = pairs[pairs.method.str.endswith("+ SVM")]
assert (before_svm.high > 0).all() and -0.67 < before_svm.low.min() < -0.6
assert (pairs[pairs.against.str.endswith("+ SVM")].difference < 0).all()

# %% after ten-speed
assert errors.loc["mean", SHAPES].idxmin() == "SVML spherical"
assert speed["SVML full"].idxmin() == "mammography" and speed["SVML full"].idxmax() == "sonar"
assert (speed["SVM halving"] > speed["SVML full"]).sum() == 4

# %% after xor-figure
error = by_method.mean()
assert error["tuned trees"] < error["SVML diagonal"] < error["SVML full"]
assert 2 * error["SVML full"] < min(error[REFERENCE], error["SVML no steps"])
shares = trials.dropna().filter(like="share_").to_numpy()
assert (shares[:, :2].min(axis=1) > shares[:, 2:].max(axis=1)).all()

# %% after talk-settings
assert (defaults.change >= 0).all()
best = talk.loc[talk.error_percent.idxmin()]
assert (best.strength, best.parts) == (talk_svml(0).regularisation, talk_svml(0).cv)
