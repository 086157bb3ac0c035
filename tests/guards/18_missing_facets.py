# %% after dimensions
if default_run:
    fitted, unseen_votes = curve.to_numpy()
    assert unseen_votes[-1] < unseen_votes[3] + 0.3 and fitted[-1] > fitted[3] + 0.2
    assert accuracy(fits[1], as_arrays(test.judgments)) > first_score + 5

# %% after ladder
assert report.models.gain_low["embedding"] > 0 and len(report.missing_direction) == len(items)
if default_run:
    assert report.models.percent["embedding"] > max(78.5, lower + 3)
    percent = report.models.percent
    assert abs(percent["embedding"] - percent["noise ceiling, estimate"]) < 1
    assert report.models.gain["facets, Minkowski sum"] < 2
    assert report.models.gain["facets and one more"] > 0.75 * report.models.gain["embedding"]
    assert 850 < train.judgments.weight.sum() / len(items) < 950

# %% after missing
if default_run:
    rows_shown = direction.index[:8], direction.index[-8:]
    fabrics = sorted(row.str.contains("fabric|foam|felt|rubber|latex").sum() for row in rows_shown)
    assert fabrics[0] == 0 and fabrics[1] >= 5

# %% after name
assert second_score > first_score
if default_run:
    assert second_score > (first_score + best_score) / 2 and 4 <= best_score - second_score <= 5

# %% after things
gains = things.gain
assert things.gain_low["embedding"] > 0
assert things.gain_low["embedding with facets"] > things.gain_high["embedding"]
assert gains["facets and one more"] < gains["embedding with facets"] / 3
