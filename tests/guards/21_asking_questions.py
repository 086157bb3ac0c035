# %% after c011
gains = {name: information_gain(Q, v, H) for name, Q in examples.items()}
assert gains.pop("size or colour?") > 0.4 and max(gains.values()) < 0.02
assert gains["all alike"] < 0.005
assert max(examples, key=lambda name: entropy(examples[name], v)) == "all alike"
against, together = np.array([1, -1]), np.array([1, 1])
added = fisher_information(examples["size or colour?"], v)
assert against @ added @ against > 10 * together @ added @ together

# %% after c016
from simadapt.collecting import questions

v, H = learner.coef_, learner.hessian_
fast = questions.information_gain(listener.pool, v, np.linalg.inv(H))
assert np.allclose(fast, [information_gain(Q, v, H) for Q in listener.pool])
assert np.allclose(questions.entropy(listener.pool, v), [entropy(Q, v) for Q in listener.pool])

# %% after c023
if default_run:
    chosen = comparison.drop("random")
    assert chosen["questions needed"].between(80, 120).all()
    assert np.ptp(chosen["accuracy after 120"]) < 0.5

# %% after c027
chosen = stored[stored.rule != "random"].set_index("dataset")
simulated, noisy = chosen.index.str.startswith("simulated"), chosen.index.str.contains("70%")
assert (chosen.gain[simulated] > 1).all() and (chosen.gain_low[~simulated] < 0).all()
assert (chosen.gain_low[noisy] < 0).mean() > 0.5
assert chosen.needed[noisy].min() > chosen.needed[simulated & ~noisy].max()
assert chosen.gain["THINGS"].abs().max() < 1

# %% after c034
if default_run:
    assert list(example.weights.nlargest(2).index) == ["form", "colour"]
    assert (np.ptp(shares["learned weights"][["size", "fill"]])) < 5
