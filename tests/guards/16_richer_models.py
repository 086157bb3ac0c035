# %% after finite-differences
assert np.allclose(derived, nudged, rtol=1e-3, atol=1e-2)

# %% after ellipses
own, flat, tilted = (np.mean(margins(metric, unseen) > 0) for metric in metrics.values())
assert abs(tilted - own) < 0.02 and flat < tilted - 0.05
top = np.linalg.eigh(full.T @ full)[1][:, -1]
assert abs(top @ [1, -1]) / np.sqrt(2) > 0.99

# %% after music
assert p * (p + 1) // 2 > 5 * len(gaps)
votes = (constraints.weight / constraints.weight.mean()).to_numpy()
helper = Mahalanobis(regularisation=1000).fit(gaps, votes)
assert np.allclose(helper.L_, fit_metric(gaps, votes, strength=1000), atol=1e-4)
assert np.allclose(helper.margins(gaps), margins(helper.L_, gaps))

# %% after table
some = compared["kernel"].X[:100]
ranker = KernelRanker().fit(some)
assert np.allclose(ranker.margins(some[:, ::-1]), -ranker.margins(some))
if default_run:
    richer = table.loc[["Mahalanobis", "kernel"]]
    assert (richer.training > table.training.logistic + 5).all() and richer.gain.abs().max() < 1
    assert table.loc["Mahalanobis", ["training", "held out"]].round().tolist() == [87, 69]
    assert table["held out"].Mahalanobis < table["held out"]["diagonal M"]

# %% after stored
assert winner == "blend, finest facets" and 22 <= len(tried) <= 27
assert round(tried.gain[winner]) == 3 and 0 < tried.gain["chosen inside the folds"] < 1
assert (tried.gain_low <= 0).all()

# %% after label-gains
assert len(np.unique(groups)) == 11
for facet in np.unique(groups):
    part = audio.loc[:, groups == facet].to_numpy()
    squared_norms = (part**2).sum(axis=1)
    assert np.isclose(np.mean(squared_norms[:, None] + squared_norms - 2 * part @ part.T), 1)
if default_run:
    means = shares.groupby("label", sort=False).mean()
    assert set(means.loc["tag: vocal"].nlargest(2).index) == {"timbre mean", "timbre std"}
    assert list(means["timbre mean"].rank()) == [3, 1, 2]
    assert (shares.groupby("label").std() / means).stack().median() > 0.25
    assert (accuracies["learned weights"] - accuracies["equal weights"]).abs().max() < 1.5
    assert (accuracies.gain_low < 0).all() and (accuracies.gain_high > 0).all()
