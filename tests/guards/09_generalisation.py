# %% after accuracy
assert (pd.Series(folds).groupby(groups).nunique() == 1).all()

# %% after c019
if default_run:
    means = leak.pivot_table("held out", "learner", "folds of")
    flattery = means["single constraints"] - means["whole groups"]
    assert flattery.round().to_dict() == {"liblinear": 4, "qp-slack2": 2}
    assert np.ptp(means["single constraints"]) < np.ptp(means["whole groups"]) / 2

# %% after c009
v.value = make_learner("logistic").fit(X, sample_weight=votes).coef_
assert np.isclose(problem.objective.value, problem.solution.opt_val, rtol=1e-5)

# %% after c028
assert np.allclose(scores.query("model == 'logistic'")["held out"], nested.loc["held out"])
assert np.isclose(table["held out"]["qp-slack2"], accuracy("qp-slack2", folds))
if default_run:
    from simadapt.course.experiment import stored_table

    stored = stored_table("held_out").set_index("model")["held out"]
    assert np.allclose(table["held out"], stored[table.index], atol=1e-3)
    learned = table.drop(["uniform", "best-facet"])
    assert (summarise(scores, "uniform").gain_low[learned.index] > 0).all()
    assert round(table["held out"]["best-facet"], 1) == 64.5
    best = [np.argmax((X[folds != k] > 0).sum(axis=0)) for k in np.unique(folds)]
    assert study.facet_names[np.bincount(best).argmax()] == "timbre mean"
    assert learned.gain.between(2, 6).all() and (learned.gain_low < 0).all()
    added = {"max-margin", "logistic"}
    assert set(learned["held out"].nlargest(2).index) == added
    assert set((learned.training - learned["held out"]).nsmallest(2).index) == added
    assert learned["held out"].max() < learned["held out"]["qp-slack2"] + 1
