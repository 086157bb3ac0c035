# %% after c017
if default_run:
    assert denoising["rebuilt"] < 0.6 * denoising["mean image"] < denoising["masked image"]

# %% after c034
if default_run:
    assert widths.unscaled_share.idxmax() == 3

# %% after c041
if default_run:
    assert results["svml"] < results["pixels"] < 3
    assert abs(results["svml"] - results["joined"]) < 0.6
    for control in "no-steps", "equal-shares":
        assert results[control] < results["pixels"]
        assert abs(results[control] - results["svml"]) < 0.5

# %% after five-seeds
error = five["error_percent"]
assert 0.5 < error["svml"] / error["pixels"] < 0.55 and five["low"]["network"] > 0
close = five.loc[["no-steps", "equal-shares", "joined"]]
assert (close["above_svml"].abs() < 0.05).all()
assert (close["low"] < 0).all() and close["high"].between(0, 0.2).all()
assert five["published_percent"]["network"] == 1.99
assert 0 < error["pixels"] - five["published_percent"]["pixels"] < 0.3

# The sentences of docs/results-svml.md on the other tasks.
full = stored_table("deep_features")
cells = full.set_index(["dataset", "method"])
photos, convex = cells.loc["rect-images-regenerated"], cells.loc["convex-regenerated"]
error = photos["error_percent"]
assert error["svml"] - 0.3 < error["joined"] < error["svml"] < error["pixels"]
assert (photos["p_against_svml"][["joined", "pixels"]] < 0.01).all()
error = convex["error_percent"]
assert error["joined"] > error["pixels"] and convex["p_against_pixels"]["joined"] < 0.01
assert abs(error["svml"] - error["pixels"]) < 0.1
for rows in photos, convex:
    assert rows["error_percent"]["pixels"] < 0.65 * rows["published_percent"]["pixels"]

sources = stored_table("sources_summary").set_index("method")
beaten = ["clip", "word2vec", "ratings", "as-given", "standardised", "no-steps"]
assert (sources["low"][beaten] > 0).all()
assert 1.9 < sources["error_percent"]["no-steps"] / sources["error_percent"]["svml"] < 2.2
assert -0.6 < sources["low"]["equal-shares"] < 0 < sources["high"]["equal-shares"] < 0.6
assert stored_table("sources_categories")["category"].nunique() == 15
shares = stored_table("sources_shares").set_index("source")
assert shares["columns"].tolist() == [512, 300, 12] and shares["as_given_share"]["ratings"] > 0.99
