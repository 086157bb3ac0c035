# %% after precision-plot
if default_run:
    precision = designs.set_index(["subjects", "answers_each"]).precision
    assert precision[40, 25] < precision[10, 100] and precision[20, 25] < precision[5, 100]

# %% after survey
assert len(list(practice.glob("survey/media/*.webp"))) == 30

# %% after rehearsal
assert collected.judgments.subject.value_counts().tolist() == [60] * 12

# %% after flags
if default_run:
    found = checks.flag[checks.flag != ""].to_dict()
    assert found == {"guesser": "at random", "lefty": "one position"}

# %% after report-plot
if default_run:
    assert report.weights.facet.tolist() == ["petals", "shade", "size", "eye"]
    assert report.missing_direction.empty and report.misplaced.empty

# %% after page
assert (practice / "rehearsal report" / "report.html").exists()
