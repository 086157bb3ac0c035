# %% after by-hand
assert np.allclose(average, vectors[0], atol=1e-3 * np.abs(vectors[0]).max())

# %% after which
packaged = weighted(layers, [1], [layers.facets[2]])
assert np.corrcoef(by_hand.ravel(), packaged.ravel())[0, 1] > 0.9999
if default_run:
    assert abs(alone.iloc[0] - 66) < 0.5 and abs(alone.iloc[8] - 74) < 0.5
    assert alone.argmax() == 8 and alone.max() < best_named
    assert learned.argmax() == 8 and (learned < 0.01).mean() > 0.5

# %% after stored
networks, descriptors = stored.loc[["dinov2-small", "resnet-50"]], stored.loc["named descriptors"]
assert (networks.equal_gain_over_named > networks.equal_margin).all()
assert (networks.gain_over_named < -networks.margin).all()
assert (networks.learned - networks.equal).between(0.3, 0.7).all()
assert round(descriptors.learned - descriptors.equal) == 4

# %% after head
assert not default_run or 1000 < channels(layers).shape[1] < 10_000

# %% after scores
assert not set(taught[ROLES].to_numpy().ravel()) & set(ids[unseen])
if default_run:
    votes, retrieval = scores["votes predicted"], scores["precision at 5"]
    assert np.allclose(votes["mean"][["network, head", "named, head"]], 77, atol=0.5)
    assert 2.5 < votes.gain["network, head"] < 3.5 and votes.gain["network, untrained head"] < -5
    trained = retrieval.drop("network, untrained head")
    assert trained["mean"].between(40, 60).all() and (trained.gain <= 1.2 * trained["±"]).all()

# %% after retrieved
if default_run:
    shown = [tables["network, weights"], tables["network, head"]]
    assert np.mean([precision_at_5(d, query, seen) for d in shown for query in unseen[:3]]) < 50
