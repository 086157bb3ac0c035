# %% after which
if default_run:
    assert abs(alone[0] - 66) < 0.7 and abs(alone[8] - 74) < 0.5 and max(alone) < alone[8] + 0.2
    assert learned.iloc[[1, 8, 12]].sum() > 0.8 * learned.sum() and max(alone) < best_named

# %% after stored
for name in "dinov2-small", "resnet-50":
    assert round(stored.gain_over_named[name]) == -2 and stored.margin[name] < 1
    assert abs(stored.learned[name] - stored.learned["seven statistics"]) < 0.5
assert 0 < stored.gain_over_named["named and dinov2-small"] < 0.5

# %% after head
assert not default_run or 1000 < channels(layers).shape[1] < 10_000

# %% after unseen
new = scores["unseen anchors (%)"]
assert new["layers, head"] > new["layers, untrained head"]
assert not set(taught[ROLES].to_numpy().ravel()) & set(asked.anchor)
if default_run:
    quoted = ["layers, head", "layers, weights", "layers, untrained head", "named, head"]
    assert np.allclose(new[quoted], [77, 74, 70, 77], atol=0.6)
    assert scores["precision at 5 (%)"].drop("layers, untrained head").between(45, 60).all()
