# %% after c009
if default_run:
    assert 80 > results["learned"] > results["uniform"] + 5
    assert set(leaders) == {"timbre mean", "energy", "loudness"}
