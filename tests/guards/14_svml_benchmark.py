# %% after c009
assert live["error_percent"].max() < 50
first = live.query("split == @seed").set_index("method")["error_percent"]
assert np.isclose(first["SVM untuned"], split_error(SVC(), features, labels, seed))
if default_run:
    stored = stored_table("svml_splits").query("dataset == 'credit' and split == 0")
    assert (first - stored.set_index("method")["error_percent"]).abs().max() < 0.8  # one item
    ranges = live.groupby("method")["error_percent"].agg(np.ptp)
    assert ranges.median() > np.ptp(list(results.values()))

# %% after c012
from simadapt.analysis.cross_validation import corrected_t

assert usual[0] > 0 > corrected[0] and 2.7 < np.ptp(corrected) / np.ptp(usual) < 3
assert corrected[0] < -1 and corrected[1] > 2
packaged = corrected_t(differences, 1 / 4)
assert np.allclose(corrected, [packaged.low, packaged.high])

# %% after speed
expected = {"SVM 5-fold": [], "tuned trees": ["red-wine"], "SVML no steps": ["phoneme"]}
for other, significant in expected.items():
    excess = ten_splits["SVML full"] - ten_splits[other]
    low, high = np.array([interval(excess[table], 1 / 4) for table in speed.index]).T
    assert list(speed.index[(high < 0) | (low > 0)]) == significant
assert -3 < excess["phoneme"].mean() < -2.5
ten = ten_splits.groupby("dataset").mean()
gain = ten["SVM 5-fold"] - ten["SVML full"]
assert round(gain.mean(), 1) == 0.6 and ten.shape == (10, 10)
assert round(gain.drop(["oil-spill", "mammography"]).mean(), 2) == 0.15
assert speed["SVML full"].agg(["min", "max"]).round(1).tolist() == [1.2, 10.5]
assert (speed["SVM halving"] > speed["SVML full"]).sum() == 4

# %% after xor
error = xor.mean()
assert error["tuned trees"] < error["SVML diagonal"] < error["SVML full"] < error["SVM 5-fold"] / 2
assert summary["low"]["SVML no steps"] < 0 < summary["high"]["SVML no steps"] and len(xor) == 10
