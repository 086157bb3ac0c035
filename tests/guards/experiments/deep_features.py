# %% after image-code
assert np.isclose(mcnemar(np.arange(100) < 10, np.arange(100) < 4), 2 * 0.5**6)

# %% after run
from scipy import stats

# One of the small networks at full size. Another processor's rounding can move it a little.
again = score_network(**NETWORKS.iloc[1], seed=1, n_test=4000).set_index("method").error_percent
stored = experiment.table("rectangles_seeds").query("units == 200 and seed == 1")
moved = (again - stored.set_index("method").error_percent).abs()
assert moved["pixels"] < 0.03 and moved.median(skipna=False) < 0.3

stored = experiment.table("sources_categories")
jobs = category_jobs()
again = score_category(**jobs[0])
assert [job["category"] for job in jobs] == stored.category.unique().tolist() and len(jobs) == 15
pd.testing.assert_frame_equal(again, stored[: len(again)], atol=0.2)
variances = {name: z.var(axis=0) for name, z in jobs[0]["sources"].items()}
assert [len(v) for v in variances.values()] == [512, 300, 12]
assert variances["ratings"][-1] > 0.98 * sum(v.sum() for v in variances.values())

for name, rows, replicate in (
    ("sources_summary", stored, "category"),
    ("rectangles_summary", experiment.table("rectangles_seeds").query("units == 1000"), "seed"),
):
    errors = rows.pivot(index=replicate, columns="method", values="error_percent")
    expected = stats.ttest_rel(errors["equal shares"], errors["SVML"]).confidence_interval()
    for table in experiment.table(name), against_svml(rows, replicate):
        row = table[table.method == "equal shares"].iloc[0]
        assert np.allclose([row.low, row.high], expected, atol=1e-4)

# %% after real-figure
controls = summary.query("method in ['no steps', 'equal shares']")
assert (controls.low < 0).all() and (controls.high > 0).all()
assert summary.loc[1000].error_percent.idxmax() == "layer 1"
assert large.query("method == 'SVML'").set_index("seed").error_percent.idxmin() == 0

# %% after sources-figure
beaten = ["clip", "word2vec", "ratings", "as given", "standardised", "no steps"]
assert by_source.index[by_source.low > 0].tolist() == beaten
assert 1.9 < by_source.error_percent["no steps"] / by_source.error_percent["SVML"] < 2.2

# %% after sets-figure
photos, convex = (rows.set_index("method") for _, rows in list(sets)[1:])
assert photos.error_percent[["joined", "SVML", "pixels"]].is_monotonic_increasing
assert (photos.p_against_svml[["joined", "pixels"]] < 0.01).all()
assert convex.error_percent["SVML"] < convex.error_percent["joined"]
assert convex.p_against_svml["joined"] < 0.01 < 0.05 < convex.p_against_svml["pixels"]
