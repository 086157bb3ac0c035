# %% after scales
if default_run:
    assert np.ptp(means.mean()) > 2 and np.ptp(np.ptp(means.to_numpy(), axis=0)) > 2

# %% after nnls
fitted = Study(rated.items, ratings[own], rated.facets).trials().fit(make_learner("logistic"))
assert np.allclose(fitted.weights_ / 2, v / v.sum(), atol=1e-3)

# %% after three
if default_run:
    assert shares.weight[["ratings", "odd"]].between(0.75, 0.85).all()
    assert shares.high["matching"] < shares.low[["ratings", "odd"]].min()
    assert shares.published.idxmin() == "matching"
    stored = stored_table("ratings_glyphs").set_index("study")
    assert np.allclose(stored.share[[f"{palette}-{task}" for task in TASKS]], shares.weight)

# %% after leak
assert by_triplet > 70 and abs(by_trial - 50) < 8 and len(triplets) == 13 * 200

# %% after halves
assert (odd.votes == 1).all()  # so the fits need no sample weights
if default_run:
    own_share = halves.mean(axis=1)
    assert r > 0.9 and (own_share > 0.9).sum() > 10 and (own_share < 0.5).sum() == 1

# %% after common
assert not set(train.unit) & set(test.unit) and (train.votes == 1).all()
learner = make_learner("logistic").fit(train.X)
assert np.allclose(np.exp(-log_loss(test.X, common)), learner.probability(test.X))
assert predicted(test.X, common).mean() == learner.score(test.X)

# %% after models
import cvxpy as cp

from simadapt.learners.measures import typical_size

# The learner with a prior solves the problem in the text.
if np.isfinite(strength):
    X, w = train.X[train.by_subject()[people[0]]], cp.Variable(len(common), nonneg=True)
    exponents = cp.vstack([np.zeros(len(X)), -X[:, 0] @ w, -X[:, 1] @ w])
    penalty = strength / 2 * cp.sum_squares(cp.multiply(typical_size(X), w - common))
    objective = cp.sum(cp.log_sum_exp(exponents, axis=0)) + penalty
    optimum = cp.Problem(cp.Minimize(objective)).solve("CLARABEL")
    w.value = adapted[people[0]]
    assert np.isclose(objective.value, optimum, rtol=1e-5)

# %% after gains
if default_run:
    own, borrowed = summary.loc["adapted to the person"], summary.loc["adapted to someone else"]
    assert own.gain_low < 0 < own.gain < 0.5 and borrowed.gain_high < 0
    assert round(borrowed.gain) == -1
    saved = summary["log loss"]["common weights"] - summary["log loss"]
    assert 0.6 < saved["common weights, own sharpness"] / saved["adapted to the person"] < 0.75
    stored = stored_table("things_personal").set_index("model").loc["adapted to the person"]
    assert 0 < stored.gain_low < stored.gain < 0.5
