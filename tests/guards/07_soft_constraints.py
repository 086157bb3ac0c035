# %% after five
for name, objective in OBJECTIVES.items():
    ours, packaged = (
        objective(w, np.maximum(margin - X @ w, 0)).value
        for w in (soft(name, X), make_learner(name, margin=margin).fit(X).weights_)
    )
    assert np.isclose(ours, packaged, rtol=1e-3, atol=1e-6), name

# %% after paths
assert list(ends["linear slack"] > 0) == [True, True, True, False]
assert list(ends["squared slack"] > 0) == [False, True, True, False]
assert np.isclose(ends["linear slack"][1], margin)
for name, at_the_end in zip(["qp-slack", "qp-slack2"], ends.values(), strict=True):
    assert np.allclose(rows @ soft(name, rows.values), at_the_end, atol=1e-3)

# %% after padded
assert table.useless.iloc[-1] > 0.9 * 4 and (table.violations[:4] == 1).all()
assert table["total slack"].idxmin() == "what qp-slack returns"
assert make_learner("max-margin").fit(padded).weights_[3] == 0

# %% after kappas
if default_run:
    at_once = [
        make_learner(name).fit(X).weights_ for name in ("qp-change-slack", "qp-change-slack2")
    ]
    assert all(percent_uncontradicted(w) > 50 for w in at_once)
    assert all(line.get_ydata()[-1] > 99.9 for line in right.lines)
    assert all(line.get_ydata()[-1] < line.get_ydata()[0] - 100 for line in left.lines)
    rare = study.items[np.array(study.facet_names)[uncontradicted]]
    assert rare.shape[1] == 4 and rare.columns.str.startswith("tag").all() and rare.sum().max() < 10

# %% after aside
if default_run:
    assert percent_uncontradicted(returned) > 99.9
    for weighting in (set_aside, max_margin):
        largest = {study.facet_names[f] for f in np.argsort(weighting)[-3:]}
        assert largest == {"timbre mean", "energy", "loudness"}

# %% after steps
assert np.allclose(ways["one fit"], ways["one at a time, tied to uniform"], atol=1e-3)
if default_run:
    stepped = violated(X, np.transpose(ways["one at a time, in five orders"])).sum(axis=0)
    assert violated(X, ways["one fit"][0]).sum() == 290
    assert set(stepped) == {224} == {violated(X, fitted["qp-slack2"]).sum()}

# %% after fewest
if default_run:
    assert results["fewest-violations"] < min(results[name] for name in fitted) - 50
    assert percents["fewest-violations"] < 10

# %% after check-problem
from unittest.mock import patch

import pytest

for inexact in map(make_learner, ["fewest-violations", "qp-slack"]):
    with (
        patch.dict(globals(), exact_weights=lambda X, learner=inexact: learner.fit(X).weights_),
        pytest.raises(AssertionError, match="Some weights violate only"),
    ):
        check_problem()
