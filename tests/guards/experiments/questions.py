# %% after jobs
# One simulated listener and one split of real votes, at full size.
stored = experiment.table("questions_by_seed")
for again in simulated_job(12, 0.9, 0), recorded_job(load_study("magnatagatune"), 0):
    both = again[again.questions == FEW].merge(stored, on=["dataset", "seed", "rule"])
    assert len(both) == 3 and np.allclose(both.accuracy_x, both.accuracy_y, atol=0.5), both
assert 260 < len(recorded_source(load_study("magnatagatune"), 0).pool) < 280

# %% after table
chosen = table.xs("information gain", level="rule")
simulated = chosen.index.str.startswith("simulated")
assert (table.seeds == 20).all() and (chosen.needed[simulated] < MANY).all()
assert (chosen.gain - table.xs("entropy", level="rule").gain)[simulated].abs().max() < 0.6
assert (chosen.gain_low[~simulated] < 0).all() and (chosen.gain_high[~simulated] > 0).all()
real, control = chosen.loc["THINGS"], chosen.loc["THINGS with simulated answers"]
assert real.gain_low < control.gain < real.gain_high
assert control.gain_low < real.gain < control.gain_high
# At random, the control learns far less after the 120th question than before it.
flat = curves[(curves.dataset == control.name) & (curves.rule == "random")]
flat = flat.set_index("questions").accuracy
assert flat[MANY] - flat[FEW] < (flat[FEW] - flat[EVERY]) / 10
