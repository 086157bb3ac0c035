# %% after job
# One split at full size, for every kind of action.
study, stored = prepare("pictures by substance"), experiment.table("collection_first_runs")
for kind in KINDS:
    again = run(study, "pictures by substance", kind, SEEDS[0]).merge(
        stored, on=["taste", "kind", "collector", "count", "method"]
    )
    assert len(again) == 2 and np.allclose(again.gain_x, again.gain_y, atol=0.5), again
    assert (again.honoured_x == 100).all()

# The collector touches only its own half, and a neighbour never shares its item's source.
rng = np.random.default_rng(0)
groups, distances, sources = rng.integers(3, size=40), rng.random((40, 40)), np.arange(40) // 4
for kind in KINDS:
    actions = simulate_actions(kind, groups, distances, np.arange(20), rng)
    assert as_constraints(kind, actions).to_numpy(dtype=int).max() < 20
five = nearest_five(distances, np.arange(20, 40), sources)
assert five.min() >= 20 and (sources[five] != sources[20:, None]).all()

# %% after figure
real = at_forty.query("collector == 'sincere'").pivot_table("gain", ["kind", "taste"], "method")
assert real.Collection["rank"].max() < 1 and real.Collection["drag"].max() < 2
assert gains.query("taste == 'music by mood' and collector == 'sincere'").gain.max() < 0.5
behind = (real["classifier, tuned"] - real.Collection)["move"]
assert abs(behind["music by genre"]) < 0.5 and behind[TASTES[2:]].between(0.5, 2.5).all()
assert real["Similarity.fit"].max() < 0.5
assert gains.query("method == 'Similarity.fit'").replaced.mean() < 1
ours = gains.query("method == 'Collection'").set_index(["taste", "kind", "collector", "count"])
assert len(ours) == 64 and ours.worst.idxmin() == ("music by genre", "rank", "random", 40)

# %% after genre
assert 5 < tags.low["Collection"] < tags.gain["Collection"] < 8 < tags.high["Collection"]
assert tags.gain[["gradient-descent, tuned", "qp-change-slack2, tuned"]].between(0.5, 1.5).all()

# %% after harm
safe = {"Collection", "Collection's weights alone", "Similarity.fit", "tested classifier, tuned"}
assert set(worst.index[worst.gain > -1.5]) == safe

# %% after honour
assert (ours.honoured == 100).all() and honoured.drop("Collection").max(axis=None) < 95
