# %% after simulate
# Each task's simulation is recovered by the fit that the report uses.
for name in ("odd", "1-of-2", "2-of-8", "rating"):
    known = Plan(load_unanswered(flowers), Task.parse(name), np.array([1.6, 1.2, 0.8, 0.4]))
    found = fitted(simulate(known, [known.typical] * 4, 1000, np.random.default_rng(1)))
    assert np.allclose(found, known.typical, atol=0.25), (name, found)

# %% after precision-plot
if default_run:
    widths = designs.pivot(index="answers", columns="answers_each", values="precision").dropna()
    assert len(widths) > 1 and (widths[15] < widths[60]).all()
    assert 0.4 < widths.loc[600, 15] / widths.loc[600, 60] < 0.6
    # The recommended size, simulated afresh, gives about the precision that was asked for.
    fresh = np.random.default_rng(1)
    again = [half_width(plan, recommended[questions], questions, fresh) for _ in range(20)]
    assert 0.8 < np.quantile(again, 0.8) / tolerance < 1.2

# %% after survey
assert len(list(practice.glob("survey/media/*.webp"))) == 30

# %% after rehearsal
assert collected.judgments.subject.value_counts().tolist() == [60] * 12

# %% after flags
assert np.allclose(checks["commonest position"], by_hand["commonest position"][checks.index])
if default_run:
    found = checks.flag[checks.flag != ""].to_dict()
    assert found == {"guesser": "at random", "lefty": "one position"}

# %% after report-plot
if default_run:
    assert report.weights.facet.tolist() == ["petals", "shade", "size", "eye"]
    assert report.missing_direction.empty and report.misplaced.empty

# %% after page
assert (practice / "rehearsal report" / "report.html").exists()
