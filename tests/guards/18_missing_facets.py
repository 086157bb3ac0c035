# %% after dimensions
if default_run:
    fitted_votes, unseen_votes = curve.to_numpy()
    assert np.ptp(unseen_votes[3:]) < 0.25 and fitted_votes[-1] > fitted_votes[3] + 0.2
    assert accuracy(fits[1], as_arrays(test.judgments)) > first_score + 10

# %% after helper
by_hand = embed(as_arrays(train.judgments), chosen, embedding.penalty)
assert np.corrcoef(pdist(by_hand), pdist(embedding.coordinates))[0, 1] > 0.95

# %% after ladder
assert np.allclose(report.models.percent.filter(like="bound"), [lower, upper])
assert report.models.gain_low["embedding"] > 0 and len(report.missing_direction) == len(items)
if default_run:
    assert lower + 3 < report.models.percent["embedding"] < upper - 3
    gains = report.models.gain
    assert gains["facets, Minkowski sum"] < 2
    assert gains["facets and one more"] > max(10, 0.85 * gains["embedding"])
    assert 850 < train.judgments.weight.sum() / len(items) < 950

# %% after missing
if default_run:
    rows_shown = direction.index[:8], direction.index[-8:]
    fabrics = sorted(row.str.contains("fabric|foam|felt|rubber|latex").sum() for row in rows_shown)
    assert fabrics[0] == 0 and fabrics[1] >= 5

# %% after name
assert gain.low > 0
if default_run:
    best_score = report.models.percent["embedding with facets"]
    assert second_score > (first_score + best_score) / 2 and 4 <= best_score - second_score <= 5
    assert set(likeness.nlargest(2).index) == {"skewness", "fine detail"}

# %% after new
if default_run:
    on_known, on_new = second.models.loc[shown], second.new_items.loc[shown]
    assert 4 <= on_known.gain.iloc[1] <= 5 and on_new.gain.iloc[1] < on_known.gain.iloc[1] / 2
    assert abs(on_new.percent.iloc[0] - on_known.percent.iloc[0]) < 1.5

# %% after held
assert "A direction that sets" in report.findings[-1]
if default_run:
    assert (
        0.8 < report.predictability["all facets"] < 0.85 and "underweights" in report.findings[-1]
    )
    assert report.predictability.drop("all facets").max() < 0.7
    two = items.loc[direction.index, ["contrast", "lightness"]]
    slopes = np.linalg.lstsq(two - two.mean(), direction - direction.mean())[0]
    assert slopes[0] * slopes[1] < 0 and np.corrcoef(two @ slopes, direction)[0, 1] > 0.8
    assert slopes[0] * direction.corr(richer.skewness) > 0
    assert report.new_items.gain[shown[1]] > 0.6 * report.models.gain[shown[1]]

# %% after things
assert things.gain_low["embedding with facets"] > things.gain_high["embedding"]
assert 0 < things.gain["facets and one more"] < things.gain["embedding with facets"] / 2
