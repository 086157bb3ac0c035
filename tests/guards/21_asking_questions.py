# %% after c011
gains = {name: information_gain(Q, v, H) for name, Q in examples.items()}
assert gains.pop("size or colour?") > 0.4 and max(gains.values()) < 0.02
assert gains["all alike"] < 0.005
assert max(examples, key=lambda name: entropy(examples[name], v)) == "all alike"
against, together = np.array([1, -1]), np.array([1, 1])
added = fisher_information(examples["size or colour?"], v)
assert against @ added @ against > 10 * together @ added @ together

# %% after c023
if default_run:
    chosen = comparison.drop("random")
    assert chosen.needed.between(80, 120).all() and np.ptp(chosen.after_120) < 0.5

# %% after c028
after = stored.pivot_table("after_120", "dataset", "rule", sort=False).loc[needed.index]
simulated = needed.index.str.startswith("simulated")
ahead = after[["entropy", "information gain"]].sub(after["random"], axis=0)
assert (ahead[simulated] > 1).all(axis=None) and (ahead[~simulated] < 0.5).all(axis=None)
assert needed["information gain"][simulated].tolist() == [90, 140, 120, 170]
assert (needed["information gain"] <= needed["entropy"])[simulated].all()
assert (stored.seeds == 20).all()

# %% after c034
if default_run:
    assert list(example.weights.nlargest(2).index) == ["form", "colour"]
    assert all("star" in item for item in example.neighbours("solid blue star 3").index)
    terms = example.explain("solid blue star 3", "hollow blue square 1")
    assert terms["form"] > terms.sum() / 2
