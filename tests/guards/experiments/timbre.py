# %% after pairs
ratings = pdist([[0], [1], [1.5], [10]])
assert [agreement(d, ratings) for d in (ratings, -ratings, 0 * ratings)] == [100, 0, 0]
# Pairs whose ratings are within a tenth of the largest are not scored.
assert agreement(pdist([[0], [1.5], [1], [10]]), ratings) == 100

# %% after job
# A laboratory never teaches itself: only another one that uses the same facet can help it.
rng, planted = np.random.default_rng(0), {}
for name, used in {"Ann1": "flux", "Saitis1": "attack", "Siedenburg2": "attack"}.items():
    pairs = pd.DataFrame({c: pdist(rng.random((12, 1))) for c in [*FACETS, MFCC, "coarse attack"]})
    planted[name] = pairs.assign(rating=pairs[used] + rng.random(66) / 20)
assert laboratory_job("Siedenburg", planted)[LEARNED].max() < 70
planted["Bo1"] = planted.pop("Saitis1")
assert laboratory_job("Bo", planted)[LEARNED].item() > 70

# %% after music
estimates = {"tempo_x": [100, 100, 100, 100], "tempo_y": [103, 51, 110, np.nan]}
estimates |= {"key_x": 0, "key_y": [0, 7, 0, 0], "mode_x": 1, "mode_y": 1, "track_x": "one"}
assert np.allclose(shares_that_agree(pd.DataFrame(estimates)), [1 / 3, 2 / 3, 3 / 4, 1])

# %% after summary
# Two sets at full size. Their learned weights need all the other sets, and are not compared.
again = laboratory_job("McAdams", {n: rated_pairs(n) for n in ("McAdams1995", "Patil2012_A3")})
same = [EQUAL, MFCC, "attack alone", "coarse attack alone"]
stored = scores.set_index("set")
assert np.allclose(again[same], stored.loc[["McAdams1995"], same], atol=0.1)
weights = experiment.table("timbre_weights").set_index("facet").weight
assert np.allclose(over_notes(scores.drop(columns="doubtful"))[summary.index], summary.percent)
assert summary.low["best single facet"] > 0 > summary.low[[EQUAL, MFCC]].max()
assert (stored[MFCC] > stored[[LEARNED, EQUAL]].max(axis=1)).sum() >= 3
assert stored.loc[list(DOUBTFUL), [LEARNED, EQUAL, MFCC]].max(axis=None) < 57
assert (weights == 0).any() and len(weights) == 18 and scores.notes.sum() == 334

# %% after tempo
assert (music.low > music.chance).tolist() == [True, True, True, False]
