# %% after weights
assert set(weights.index[:2]) == {"embedding: word2vec", "embedding: CLIP"}
assert weights.weight.iloc[1] > 5 * weights.weight["rating: natural"]
assert weights.influence["rating: natural"] > weights.influence.iloc[:2].min()

# %% after facets
left_out = facets.filter(like="without", axis=0)
assert left_out.gain.max() < -1 and left_out.gain.idxmin() == "without embedding"

# %% after ceiling
assert round(ceilings.percent.iloc[1] - facets.accuracy[COMMON]) == 11

# %% after personal
assert 0 < personal.gain_low[ADAPTED] < personal.gain[ADAPTED] < 0.5
assert personal.gain_high["adapted to someone else"] < 0
assert personal.gain["the person's answers alone"] < 0
saved = personal.log_loss[COMMON] - personal.log_loss
assert 0.6 < saved["common weights, own sharpness"] / saved[ADAPTED] < 0.75

# %% after glyphs
again = pd.DataFrame(map(first_share, NAMES)).set_index("study")
assert np.allclose(again, glyphs[again.columns], atol=1e-4)
assert glyphs.published_share.between(glyphs.share, glyphs.high).all()
shape, size = (glyphs.filter(like=palette, axis=0) for palette in ("shape", "size"))
assert shape.high.iloc[1] < shape.low.iloc[[0, 2]].min() and size.low.max() < size.high.min()
