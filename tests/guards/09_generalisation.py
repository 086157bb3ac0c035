# %% after c019
assert (pd.Series(folds).groupby(groups).nunique() == 1).all()
if default_run:
    flattery = (leak["by constraint"] - leak["by group"]).set_axis(names)
    assert round(flattery["liblinear"]) == 3 and abs(flattery["logistic"]) < 0.5

# %% after c028
assert np.isclose(table["held out"]["qp-slack2"], accuracy("qp-slack2", folds))
if default_run:
    learned = table["held out"].drop("uniform")
    assert learned.min() > table["held out"]["uniform"] + 9 and learned.max() >= 68
    assert set(learned.nlargest(2).index) == {"max-margin", "logistic"}
    assert set(table.training.nlargest(2).index) == {"liblinear", "fewest-violations"}
    assert table.p[["qp-slack", "qp-slack2", "max-margin"]].min() > 0.05
    best_two = gains.loc[["max-margin", "logistic"]]
    assert (best_two.gain < 1).all() and (best_two.gain_low < -2).all()
    assert (best_two.gain_high > 3).all() and "slack2" in baseline

# %% after c016
if default_run:
    assert stability.parked["qp-slack2"] > 99 and stability.parked[1:].max() < 1
    assert stability["stays put"]["qp-slack2"] < 50 < 66 < stability["stays put"][1:].min()
