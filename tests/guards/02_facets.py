# %% after tables
assert apart["size"].loc["B", "E"] == 0
assert apart["shade"].loc["B", "E"] == apart["shade"].max().max()

# %% after means
assert np.allclose([facet.mean for facet in toy.facets], list(means.values()))

# %% after tempo
from simadapt import Facet

invented = pd.DataFrame({"bpm": [60, 125, 240, 120], "beats": [3, 6, 4, 3]})
for column, distance in [("bpm", tempo), ("beats", time_signature)]:
    packaged = Facet(column, column, distance.__name__).between(invented, [0] * 4, range(4))
    assert list(packaged) == [distance(invented[column][0], other) for other in invented[column]]

# %% after tempo-picture
assert tempo(60, 240) == 120 > tempo(60, 120) + tempo(120, 240) == 0

# %% after search
from simadapt import Facet

lopsided = Facet("lopsided", "v", lambda a, b: abs(a - b) * (1 + (a > b)))
faulty = [Facet("metric", "v"), Facet("tempo", "v", "tempo"), lopsided]
found = metric_check(faulty, pd.DataFrame({"v": [60, 120, 240]}), triples=500)
assert found.astype(int).to_numpy().tolist() == [[1, 1, 1, 1], [1, 0, 0, 0], [0, 1, 1, 0]]
if default_run:
    assert list(checks.facet[~checks.metric]) == ["tempo"]
    assert checks["zero only for equal values"].all()

# %% after before-after
assert np.allclose(normalised.mean()[:11], 1, atol=0.1)

# %% after largest
if default_run:
    assert round(largest.max()) == 510 and largest[:11].max() < 10

# %% after line-up
line_up(3, 0.01, 0.01)
plt.close()
from_b = pd.DataFrame({name: table["B"] for name, table in delta.items()}).drop("B")
assert (from_b @ [3, 0.01, 0.01]).idxmin() == "E" and (from_b.loc["D"] < from_b.loc["A"]).all()

# %% after awkward-text
from simadapt.studies.facets import normalise

awkward = pd.DataFrame({"unknown": [1, 3, np.nan], "infinite": [1, 3, np.inf], "constant": 5})
far = {"infinite": lambda a, b: 0 if a == b else abs(a - b)}
facets = [normalise(Facet(name, name, far.get(name, "absolute")), awkward) for name in awkward]
assert np.allclose([facet.mean for facet in facets], [1, 0.8, 0])
gaps = [facet.between(awkward, [0, 0], [1, 2]) for facet in facets]
assert np.allclose(gaps, [[2, 1], [2.5, 5], [0, 0]])

# %% after check-problem
from unittest.mock import patch

import pytest

slips = {
    "calls simadapt": lambda v: normalise(Facet("v", "v", "match"), pd.DataFrame({"v": v})).mean,
    "`return` missing": lambda v: None,
    "one number": lambda v: [0.5],
}
for message, slip in slips.items():
    with patch.dict(globals(), mean_match=slip), pytest.raises(AssertionError, match=message):
        check_problem()
