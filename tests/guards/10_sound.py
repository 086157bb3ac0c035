# %% after descriptors
seconds, hertz = ours["attack (s)"], ours["brightness (Hz)"]
assert abs(seconds["A"] - 0.21) < 0.01 and abs(seconds["B"] - 0.21) < 0.01 and seconds["C"] < 0.01
assert hertz["B"] > 3 * hertz["A"] and abs(hertz["C"] / hertz["A"] - 1) < 0.05
assert 20_000 < spectrogram(notes["A"]).size < 100_000
package = with_features(Study(as_files(notes), None), "named").items
from simadapt.features.sounds import FINE_WINDOW

for name, samples in notes.items():  # the package differs only in where it takes the peak from
    fine, smooth = (
        uniform_filter1d(np.abs(hilbert(samples)), round(w * RATE)) for w in (0.003, FINE_WINDOW)
    )
    rise = (np.argmax(fine > 0.8 * smooth.max()) - np.argmax(fine > 0.1 * smooth.max())) / RATE
    assert np.isclose(10 ** package["sound: attack"][name], rise, rtol=0.04, atol=0.001)
    assert 0.85 < rise / seconds[name] <= 1
assert np.allclose(2 ** package["sound: brightness"], hertz, rtol=0.02)

# %% after score
line = squareform(pdist([[0], [0.1], [0.15], [1]]))
assert [agreement(d, line) for d in (line, -line, 0 * line)] == [100, 0, 0]
percent, half_width = scores.to_numpy().T
assert abs(shuffled - 50) < 2 and percent[2] > percent[:2].max()
if default_run:
    assert percent.round().tolist() == [65, 61, 70, 85] and delta.shape[1] == 18
    assert abs(percent[0] - percent[1]) < half_width[:2].min() / 2
    assert percent[3] - half_width[3] > percent[2] + half_width[2]
    stored = stored_table("timbre_sets").set_index("set").loc[timbre_set]
    assert np.allclose(
        percent[[0, 3]], stored[["attack alone", "equal weights"]].tolist(), atol=0.1
    )

# %% after mfcc
assert np.allclose(mfccs, librosa.feature.mfcc(S=mel_decibels, n_mfcc=13)[1:], atol=0.01)
assert np.log2(8400 / 8200) < 1 / 12 and len(FREQUENCIES) > 10 * BANDS
assert power[: len(power) // 5].sum() > 0.9 * power.sum()

# %% after found-in-music
if piece == "synthesised tune":
    assert (key, mode) == ("A", "minor") and abs(tempo - 132) < 3

# %% after benchmark-music
assert 60 < estimates.percent["tempo, or its double or half"] < 70
assert estimates.chance["keynote"] < estimates.low["keynote"] < estimates.high["keynote"] < 50
assert estimates.low["mode"] < estimates.chance["mode"]

# %% after benchmark
for _, column in benchmark.items():
    assert column["equal weights"] >= column["learned weights"]
    assert round(column["equal weights"] - column["MFCCs, frame by frame"]) == 2
lowest_lead = stored_table("timbre_summary").set_index("method").low
assert lowest_lead["best single facet"] > 0 > lowest_lead["MFCCs, frame by frame"]
