# %% after sources
# A vote is predicted if the weighted distance to the chosen picture is strictly smaller.
items = pd.DataFrame({"x": [0.0, 1, 3, 1]}, index=list("abcd"))
rows = pd.DataFrame([list("abc"), list("acd"), list("abd")], columns=ROLES).assign(weight=[3, 2, 1])
assert votes_predicted(np.ones(1), Study(items, rows)).sum() == 3

# %% after known
# One source at full size.
again = known_pictures({NAMED: materials(NAMED)})[0].set_index("features")
assert np.allclose(
    again[["equal", "learned"]], summary.loc[[NAMED], ["equal", "learned"]], atol=0.1
)
networks, both = summary.loc[["dinov2-small", "resnet-50"]], summary.loc["named and dinov2-small"]
assert (networks.equal_gain_over_named > networks.equal_margin).all()
assert (networks.gain_over_named < -networks.margin).all()
assert (networks.learned - networks.equal).between(0.3, 0.7).all()
assert abs(both.gain_over_named) < both.margin
assert (summary.learned - summary.unseen_weights).max() < 1
assert summary.unseen_embedding.min() > summary.learned.max()
assert np.ptp(summary.unseen_embedding) < 0.5

# %% after layers
alone = layers.set_index("facet").alone
assert 0.5 < alone.filter(like="dinov2-small layer").max() - alone["dinov2-small embedding"] < 1.5

# %% after figure
behind = curves.pivot_table("percent", "votes", "model")
behind = behind.rsub(behind[f"weights, {NAMED}"], axis=0)
assert behind[f"embedding, {NONE}"][1000] > 2 and abs(behind[f"embedding, {NONE}"][3000]) < 0.5
with_facets = behind[[f"embedding, {NAMED}", "embedding, dinov2-small"]]
assert with_facets.loc[300].min() > 1 and with_facets.loc[1000].abs().max() < 0.3
assert with_facets.loc[3000].max() < -0.5
