# %% after runs
one = runs.query("learner == 'qp-change-slack' and constraint_set == 'all' and permutation == 0")
assert list(one.violations) == [uniform, *counts]

# %% after selected
if default_run:
    last = curves[curves.constraint_set == "selected"].groupby("learner")["mean"].last()
    assert last["liblinear"] == 0 < last["qp-change-slack"] < 6
    assert abs(last["gradient-descent"] - 25) < 4 and last["max-margin"] > last["gradient-descent"]
    weak = make_learner("max-margin", regularisation=1e-6).fit(sets["selected"])
    assert violated(sets["selected"], weak.weights_).sum() < 10

# %% after full
if default_run:
    mean = curves[curves.constraint_set == "all"].pivot(
        index="step", columns="learner", values="mean"
    )
    trio = mean[["gradient-descent", "qp-change-slack", "max-margin"]]
    assert (uniform, len(X)) == (380, 860) and trio.iloc[-1].between(220, 230).all()
    gained = (uniform - trio) / (uniform - trio.iloc[-1])
    catch_up = (gained >= gained["max-margin"][50]).idxmax()
    assert gained["max-margin"][50] > 0.6 and (catch_up.drop("max-margin") >= 150).all()

# %% after best
if default_run:
    valid = quality.mean().drop(invalid).sort_values()
    assert invalid == ["liblinear"] and valid[slow] == 168 < valid.iloc[1] - 50
    assert valid[slow] < results["liblinear"] and effort.mean().idxmin() == "max-margin"
    four = valid.filter(like="qp-").drop("qp-change-slack2")
    assert len(four) == 4 and np.ptp(four) < 2 and abs(valid["max-margin"] - four.min()) < 2

# %% after tuned
if default_run:
    assert tuned.min() > results[slow] + 40 and np.ptp(tuned.filter(like="max-margin")) < 4
    assert 6 < tuned.iloc[0] - tuned.filter(like="gradient").min() < 14

# %% after stable
if default_run:
    assert list(instability.index[[0, -1]]) == ["gradient-descent", "qp-change-slack2"]
    assert results["qp-change-slack2"] < violated(X, fits["qp-change-slack2"]).sum() == 290

# %% after card
if default_run:
    share = card["uncontradicted (%)"]
    assert (share.filter(like="qp-") == 100).all() and share["max-margin"] < 2

# %% after c035
if default_run:
    before, after = (recovery[label] for label in views)
    assert set(before.nlargest(2).index) == {"max-margin", "logistic"} and before.max() > 0.9
    assert abs(before["qp-slack2"]) < 0.1 and after["qp-slack2"] > 0.9
    # The search fits these votes more closely than the weights that made them.
    assert (
        violated(X_simulated, found[slow].values).sum()
        < violated(X_simulated, planted.values).sum()
    )
