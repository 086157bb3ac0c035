# %% after ladder
if default_run:
    gain = report.accuracy.loc["gain over uniform"]
    assert round(gain.percent) == 12 and gain.low > 5 and not report.warnings
    assert 8 <= report.accuracy.percent["gain over learned"] <= 9 and report.misplaced.empty

# %% after planted
assert (len(plants.items), known.triplets) == (120, 320)
assert (planted.loc["care"] > 0).sum() == 2 and (known.subjects - planted).abs().max(axis=None) < 1
ends = known.intervals
assert truth.between(ends["triplets low"], ends["triplets high"]).all()
assert set(ends.index[ends["triplets low"] > 0]) == set(truth.index[truth > 0])
widths = (ends["subjects high"] - ends["subjects low"])[truth > 0]
assert set(widths.index[widths < 1]) == {"height", "flowering"} and (widths > 3).sum() == 4

# %% after noise
assert not default_run or ((hopeless.low == 0).all() and hopeless.weight[0] > 2)
