# %% after descriptors
seconds, hertz = ours["attack (s)"], ours["brightness (Hz)"]
assert abs(seconds["A"] - 0.21) < 0.01 and abs(seconds["B"] - 0.21) < 0.01 and seconds["C"] < 0.02
assert hertz["B"] > 3 * hertz["A"] and abs(hertz["C"] / hertz["A"] - 1) < 0.05
assert 20_000 < spectrogram(notes["A"]).size < 100_000

# %% after score
from simadapt.experiments.timbre.full_size import agreement as published

assert np.isclose(agreement(both, ratings), published(both.to_numpy(), ratings))
assert abs(shuffled - 50) < 2 and curve[10] > max(curve[0], curve[-1])
if default_run:
    assert [round(curve[k]) for k in (0, -1, 10)] == [61, 57, 66] and np.ptp(curve[3:-2]) < 4
    assert study.items["sound: attack"].value_counts().max() >= 4
    assert curve[-2] - curve[-1] > 5  # any weight on brightness breaks the ties

# %% after more
if default_run:
    assert table["alone (%)"][["flux", "envelope"]].min() > max(curve) and round(everything) == 85

# %% after benchmark
for _, column in benchmark.items():
    assert column["equal weights"] >= column["learned weights"] > column["MFCCs, frame by frame"]
    assert column["learned weights"] > column["best single facet"]

# %% after found-in-tune
assert (key, mode) == ("A", "minor") and abs(tempo - 132) < 3
