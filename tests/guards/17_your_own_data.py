# %% after ladder
if default_run:
    percent, uniform = report.models.percent, report.models.loc["uniform weights"]
    assert round(percent["learned weights"]) == 63 and round(-uniform.gain) == 12
    assert uniform.gain_high < -5 and not report.warnings and report.misplaced.empty
    bounds = percent.filter(like="bound")
    assert 0 < bounds.max() - percent["learned weights"] < 5
    assert percent.filter(like="embedding").max() < percent["learned weights"]
    assert round(percent["each subject's weights"]) == 71
    seen, unseen = (table.loc["learned weights"] for table in (report.models, report.new_items))
    assert unseen.high - unseen.low > 2 * (seen.high - seen.low)

# %% after subjects
if default_run:
    assert checks["agreement with model"][["s5", "s6"]].between(45, 55).all()
    assert checks["predicted by own weights"].between(65, 76).all() and (checks.flag == "").all()

# %% after planted
assert (len(plants.items), known.triplets) == (120, 320)
assert (planted.loc["care"] > 0).sum() == 2 and (known.subjects - planted).abs().max(axis=None) < 1
ends = known.intervals
assert truth.between(ends["triplets low"], ends["triplets high"]).all()
assert set(ends.index[ends["triplets low"] > 0]) == set(truth.index[truth > 0])
widths = (ends["subjects high"] - ends["subjects low"])[truth > 0]
assert set(widths.index[widths < 1]) == {"height", "flowering"} and (widths > 3).sum() == 4

# %% after jackknife
assert np.allclose(table.high, table["jackknife high"], rtol=0.25)
assert round(stats.t.ppf(0.975, G - 1), 2) == 2.57

# %% after noise
assert not default_run or ((hopeless.low == 0).all() and hopeless.weight[0] > 2)

# %% after code
clean, declared, miscoded = (Similarity.fit(one).weights for one in studies.values())
assert np.allclose(declared, clean, atol=0.1) and miscoded["height"] < clean["height"] / 2
