# %% after c007
if default_run:
    assert (scores.loc["learned"] > scores.loc["uniform"]).all()
    assert round(results["learned"]) == 68 and round(results["uniform"]) == 56

# %% after c009
if default_run:
    assert list(top.index[:3]) == ["loudness", "energy", "timbre mean"]
    assert facets.weight.idxmax() == "timbre mean"
    assert np.allclose(top.influence["timbre mean"] / top.influence[:2], 0.5, atol=0.06)
    fits = [(make_learner("liblinear").fit(X[~test]), test) for test in parts]  # exercise 1
    assert np.mean([fit.score(X[~test]) - fit.score(X[test]) for fit, test in fits]) > 0.1
