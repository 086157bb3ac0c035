# %% after c017
if default_run:
    assert denoising["rebuilt"] < 0.6 * denoising["mean image"] < denoising["masked image"]

# %% after c022
assert np.allclose(np.hstack(layers), np.hstack(network.layers(pixels)), atol=1e-4)
one_layer = clone(network).set_params(hidden_layer_sizes=[units]).fit(pixels[seen])
theirs = squared_error(rebuild(noisy, one_layer.encoders_[0], one_layer.decoders_[0]))
assert 0.5 < theirs / denoising["rebuilt"] < 2

# %% after c028
assert np.allclose(new_second, layers[2], atol=1e-2)

# %% after c032
K = kernel([z[:20] for z in layers], [z[svml.support_] for z in layers], widths)
h = K @ svml.dual_coef_[0] + svml.intercept_
assert np.allclose(h, svml.decision_function(joined[:20].astype(float)), atol=1e-3)
assert not set(split[1]) & set(numbers[seen])

# %% after rivals
for control in "no steps", "equal shares":
    exponents = np.bincount(groups, svms[control].transform(joined).var(axis=0))
    assert np.allclose(exponents / exponents.sum(), 1 / 4, atol=1e-3)

# %% after c041
if default_run:
    assert results["SVML"] < results["pixels"] < 3 and results["layer 1"] < results["SVML"] + 0.3
    for control in "no steps", "equal shares":
        assert results[control] < results["pixels"]
        assert abs(results[control] - results["SVML"]) < 0.5

# %% after five-table
small = runs.query("units == 200").pivot(index="seed", columns="method", values="error_percent")
assert small["layer 1"].idxmin() == 0 and small.std().idxmax() == "layer 1"
if default_run:
    assert (small.loc[0] - pd.Series(results)).abs().median(skipna=False) < 0.3
error = five["error_percent"]
assert 0.5 < error["SVML"] / error["pixels"] < 0.55 and error.idxmax() == "layer 1"
close = five.loc[["no steps", "equal shares"]]
assert (close["difference"].abs() < 0.05).all()
assert (close["low"] < 0).all() and close["high"].between(0, 0.2).all()
