# %% after scales
assert np.ptp(means.mean()) > 2 and np.ptp(np.ptp(means.to_numpy(), axis=0)) > 2

# %% after three
if default_run:
    assert shares.weight[["ratings", "odd"]].between(0.75, 0.85).all()
    assert shares.high["matching"] < shares.low[["ratings", "odd"]].min()
    assert shares.published.idxmin() == "matching"
    assert stored.filter(like="sizecolor", axis=0).share.between(0.44, 0.56).all()
    assert np.allclose(stored.share[[f"{palette}-{task}" for task in TASKS]], shares.weight)

# %% after ranking
assert abs(v[0] / v.sum() - 0.75) < 0.07

# %% after leak
assert by_triplet > 62 and abs(by_trial - 50) < 8 and len(triplets) == 13 * 200

# %% after report
if default_run:
    assert report.people_p < 0.001 and r > 0.95 and compared.p.min() > 0.05
    assert (people.weight > 1.8).sum() > 10 and (people.weight < 1).sum() == 1
    assert (compared.weight / 2).round(2).tolist() == [0.76, 0.93]
