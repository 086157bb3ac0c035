# %% after open
assert not {"genre", "mood", "artist"} & set(mine.weights.index) and not mine.actions

# %% after precision
assert np.allclose(equal, Collection(study).distances())
if default_run:
    assert round(baseline) == 45 and baseline > chance + 15

# %% after moves
if default_run:
    means = after_moves.groupby(level=0).mean()
    assert -9 < means.logistic[3] < -7
    assert all((fit(as_rows(corrections(t)[:30]), "logistic") == 1).all() for t, _ in splits)
    assert means["qp-change-slack2, κ = 1"].between(-8, -6).all()
    assert means["qp-change-slack2, κ = 0.001"].between(-0.5, 2).all()

# %% after bias
if default_run:
    fairly, moved = satisfied.T.to_numpy()
    assert moved.max() < 50 and (fairly > 50).mean() > 0.75
    assert satisfied.index[moved.argmax()] == "key" and abs(fairly[moved.argmax()] - 50) < 1

# %% after maps
for clip in tagged:
    if (groups[tagged] == groups[clip]).sum() > 1:
        assert collection.tags[collection.like(ids[clip], 1).neighbour[0]] == groups[clip]

# %% after tags
if default_run:
    real, random = after_tags.groupby(level=0).mean().T.to_numpy()
    assert abs(real[0]) < 1 and 7 < real[2] < 9 and random.min() > -1

# %% after check-problem
from unittest.mock import patch

import pytest

for slip, cause in [
    (lambda d, t: None, "`return`"),
    (lambda d, t: [True], "one number"),
    (lambda d, t: np.mean(t[d.argmin(axis=1)] == t), "itself"),
]:
    with patch.dict(globals(), neighbour_accuracy=slip), pytest.raises(AssertionError, match=cause):
        check_problem()
