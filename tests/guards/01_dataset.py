# %% after single-minded
assert single_minded.T.to_numpy().tolist() == [list("AAA"), list("CEE"), list("ABA")]

# %% after profile
if default_run:
    assert list(ballots.loc[busiest]) == [89, 1, 0] and ranks.loc[trio].tempo.argmax() == 2
    assert list(study.items.loc[trio, "tag: classical"]) == [0, 1, 1]

# %% after tail
assert clips.median() < 0.05 * len(tags)
if default_run:
    from simadapt.studies.built_in import magnatagatune

    steps = magnatagatune.cleaning_steps(magnatagatune.raw_tags().loc[study.items.index])
    ours, released = steps["as released"], magnatagatune.released_tags()
    assert sorted(map(tuple, ours.T.values)) == sorted(map(tuple, released.T.values))
    assert [steps[step].shape[1] for step in ("raw", "unused removed")] == [188, 122]
    assert ours.shape[1] == 101 and {"drum", "drums"} <= set(ours) and "choir" not in ours
    assert len(magnatagatune.raw_tags()) == 25_863

# %% after tally
assert total.sum() == study.answers().votes.sum()
both_ways = {"anchor": "S", "closer": ["A", "B"], "farther": ["B", "A"], "weight": [2, 5]}
assert tally(pd.DataFrame(both_ways)).tolist() == [[5, 2]]

# %% after chance
if default_run:
    assert (len(total), total.sum(), len(study.items)) == (337, 4377, 1019)
    assert (counts.min(axis=1) == 0).all() and agreement.mean() > by_chance.mean()
    assert (agreement < 1).mean() > 2 / 3

# %% after planted
assert (planted > 0).sum() == 8
