# %% after common
assert not set(train.unit) & set(test.unit)
assert accuracy > uniform
assert accuracy == common.score(test.X)

# %% after agreement
if default_run:
    assert abs(accuracy - lower) < 0.03 and accuracy + 0.08 < ceiling < upper

# %% after weights
assert np.allclose(weights.influence, things.influence(train.X, common.coef_))
if default_run:
    by_facet = weights.set_index("facet")
    assert by_facet.weight[kinds["embedding"]].sum() > 0.75 * len(weights)
    relative = by_facet.influence / by_facet.influence.max()
    assert relative["rating: natural"] > 0.9 and relative["category: food"] > 0.7

# %% after funnel
assert outside.mean() > 0.1

# %% after gains
# The controls written out in the lesson are those of the stored run.
full_size = things.compare_personal(train, test, common.coef_, strength)
pd.testing.assert_frame_equal(summary, things.summarise(full_size, things.COMMON), atol=1e-6)

# %% after stored-personal
by_model = stored.set_index("model")
better = by_model.log_loss[things.COMMON] - by_model.log_loss
assert 0 < by_model.gain_low[things.ADAPTED] < by_model.gain[things.ADAPTED] < 0.5
assert by_model.gain_high[things.BORROWED] < 0 and -0.3 < by_model.gain[things.ALONE] < 0
assert -0.4 < by_model.gain_low[things.ALONE] < 0 < by_model.gain_high[things.ALONE] < 0.2
assert 0.6 < better[things.SHARPENED] / better[things.ADAPTED] < 0.75

assert stored_table("things_facets").accuracy.round()[:2].tolist() == [38, 56]
intervals = stored_table("things_weights").set_index("facet")
assert ((intervals.high - intervals.low) < 0.5 * intervals.weight).head(7).all()
most_influence = set(intervals.influence.nlargest(4).index.str.split().str[-1])
assert most_influence == {"word2vec", "CLIP", "natural", "food"}
