# %% after rows
from simadapt.studies.built_in.simulated import pebble_rows

assert np.allclose(rows, pebble_rows())

# %% after triangle
assert np.isclose(rows.loc[1, "size"], 2 / 2.4) and round(rows.loc[1, "shade"], 2) == -1.74
assert list(violated(rows.values[:3], np.ones(3))) == [True, True, False]

# %% after sliders
for slid in [(0, 0, 0), (0, 0, 3)]:
    try_weights(*slid)
    plt.close()
assert 3 * rows.abs().max().max() < 7  # the bars fit their axis

# %% after cancel
from simadapt import Study
from simadapt.studies.constraints import from_judgments

vote = pd.DataFrame(
    [{"item1": "A", "item2": "B", "item3": "C", "votes1": 2, "votes2": 0, "votes3": 5}]
)
for ours, packaged in [
    (counted, from_judgments(vote)),
    (left_over, Study(toy.items, vote).constraints()),
]:
    assert ours == packaged.set_index(["anchor", "closer", "farther"]).weight.to_dict()
assert sorted(left_over.values()) == [2, 3, 5]

# %% after cycle
assert sorted(kept.weight) == sorted(remove_cycles(cycle, repeats=10).weight) == [3, 5]

# %% after filters
if default_run:
    assert (len(net), net.weight.sum(), len(filtered["directed"])) == (860, 6898, 860)
    assert nx.number_weakly_connected_components(graph) == 337
    assert len(filtered["undirected"]) == 674 == 2 * 337

# %% after infeasible
assert nx.is_directed_acyclic_graph(pair_graph(toy.judgments))
assert (rows.loc[1] + rows.loc[4]).max() < 1e-12

# %% after selected
if default_run:
    assert len(X) == 860 > sizes.max() > sizes.min()
