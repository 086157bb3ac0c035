# %% after single-minded
assert single_minded.T.to_numpy().tolist() == [list("AAA"), list("CEE"), list("ABA")]

# %% after profile
if default_run:
    assert list(ballots.loc[busiest]) == [89, 1, 0] and ranks.loc[trio].tempo.argmax() == 2
    assert list(study.items.loc[trio, "tag: classical"]) == [0, 1, 1]

# %% after listen
assert len(played) == 4
if default_run:
    assert played.typed.map(len).min() >= 5

# %% after chromagram
assert [
    NOTES[int(pitch_class[np.abs(hertz[heard] - f).argmin()])] for f in (262, 440, 784)
] == list("CAG")

# %% after cleaning
from simadapt.studies.built_in.magnatagatune import clean_tags

assert cleaned.sort_index(axis=1).equals(clean_tags(raw))
if default_run:
    assert (
        cleaned.sort_index(axis=1)
        .add_prefix("tag: ")
        .equals(study.items.filter(like="tag: ").astype(bool))
    )
    assert (raw.shape[1], cleaned.shape[1], len(raw_tags())) == (188, 101, 25_863)
    singing = {
        tag
        for kept in ("female", "male", "vocal", "instrumental")
        for tag in MERGES["meta-tags"][kept]
    }
    assert len(singing - set(cleaned)) > (188 - left_after["meta-tags"]) / 3
    assert left_after["unused tags removed"] == 122 and "choir" not in cleaned

# %% after tail
assert clips.median() < 0.05 * len(tags)

# %% after tally
assert total.sum() == study.trials().triplets().votes.sum()
both_ways = {"anchor": "S", "closer": ["A", "B"], "farther": ["B", "A"], "weight": [2, 5]}
assert tally(pd.DataFrame(both_ways)).tolist() == [[5, 2]]

# %% after chance
if default_run:
    assert (len(total), total.sum(), len(study.items)) == (337, 4377, 1019)
    plain, alike = by_chance.values()
    assert (counts.min(axis=1) == 0).all() and agreement > max(alike)
    assert [round(100 * np.mean(s)) for s in (agreement, plain, alike)] == [79, 57, 73]
    # The conclusion also stands for as many random votes as the paper had before subtracting.
    more = rng.multinomial(np.round(total * 7650 / 4377).astype(int), [1 / 3] * 3, (200, 337))
    assert agreement > max(favourite_share(b - b.min(axis=1)[:, None]) for b in more)

# %% after planted
assert (planted > 0).sum() == 8
