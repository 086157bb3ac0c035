# %% after c009
assert live["error_percent"].max() < 50

# %% after c012
assert usual[0] > 0 > corrected[0] and 2.7 < np.ptp(corrected) / np.ptp(usual) < 3
assert corrected[0] < -1 and corrected[1] > 2
cells = stored_table("svml_summary").set_index(["dataset", "method"])
stored = cells.loc[("diabetes", "SVML full"), ["difference_low", "difference_high"]]
assert np.allclose(corrected, stored.astype(float), atol=0.001)

# %% after gains
for other, significant in ("SVM 5-fold", []), ("SVML no steps", ["phoneme"]):
    excess = ten_splits["SVML full"] - ten_splits[other]
    low, high = np.array([interval(excess[table], 1 / 4) for table in speed.index]).T
    assert list(speed.index[(high < 0) | (low > 0)]) == significant
assert -3 < excess["phoneme"].mean() < -2.5
ten = ten_splits.groupby("dataset").mean()
gain = ten["SVM 5-fold"] - ten["SVML full"]
assert round(gain.mean(), 1) == 0.6
assert round(gain.drop(["oil-spill", "mammography"]).mean(), 2) == 0.15
assert speed["SVML full"].agg(["min", "max"]).round(1).tolist() == [1.2, 10.5]
assert (speed["SVM halving"] > speed["SVML full"]).sum() == 4

talk = stored_table("svml_controls_pairs").set_index(["method", "against"]).loc["SVML talk"]
assert (talk["low"] < 0).all() and (talk["high"] > 0).all()
assert talk["low"]["SVML no steps"] > -0.5 and talk["high"]["SVML no steps"] < 0.5
assert stored_table("benchmark_svml")["talk_times_faster"].iloc[-1] > 4

# %% after xor
xor_errors = xor.groupby("method")["error_percent"].mean()
shares = xor.dropna().filter(like="share_").to_numpy()
assert (shares[:, :2].min(axis=1) > shares[:, 2:].max(axis=1)).all()
assert xor_errors["SVML diagonal"] < xor_errors["SVML full"] < xor_errors["SVM 5-fold"] / 2
assert shares.shape[1] == 20 and xor["seed"].nunique() == 10
