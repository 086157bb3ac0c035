# %% after sources
# The job scores two sources exactly as the report does.
from dataclasses import replace

from simadapt.studies.facets import Origin

study = planted_study(np.random.default_rng(0), **SOURCES["8 subjects who differ"])
origin = Origin("net", "picture", "2 abc123", "layer")
study.facets = (*(replace(f, origin=origin) for f in study.facets[:2]), *study.facets[2:])
pair = analyse(study).source_pairs.iloc[0]
own = sources_job(SOURCES["8 subjects who differ"], [0]).iloc[0]
assert np.isclose(abs(own.difference), pair.difference) and own.clear == (pair.low > 0)

# %% after coverage
assert widest.worst_facet.min() > 90 and narrow.worst_facet.max() < 70
assert widest.set_index("design").worst_facet.idxmin() == "ratings by 10 subjects"

# %% after noise-table
on_new = noise.xs("new", level="items")
assert on_new.lead.abs().max() < 1 and (on_new.lead.abs() < 2 * on_new.error).all()
assert (noise.studies["useless facets"] == 40 - 3).all()

# %% after sources-table
equal = sources.iloc[:-1]
assert equal.percent.max() < 5 and equal.percent.idxmax() == "8 subjects; ratings"
assert "largest" in equal.control.idxmax() and 45 < sources.percent.iloc[-1] < 55

# %% after missing-table
assert verdicts.missing.iloc[0] == verdicts.underweighted.iloc[2] == 20
assert verdicts.filter(like="complete", axis=0).nothing.tolist() == [10] * 5

# %% after people-table
assert people.groups_differ.iloc[:-1].agg(["min", "max"]).tolist() == [4, 9]

# %% after ceiling-table
# One design at full size gives its stored row.
name = "3 options; 5 votes; agreement"
assert np.allclose(
    ceiling_job(CEILINGS[name], list(range(50))).mean(), ceilings.loc[name], atol=0.01
)
none, three = ceilings.filter(like="no agr", axis=0), ceilings.filter(regex="^3.*; agr", axis=0)
assert (none.estimate > none.truth + 1).all() and none.reported.max() <= 10
assert ((three.truth - three.estimate).round() == 1).all()

# %% after ladders
for name in ("materials", "THINGS"):
    known = experiment.table(f"report_{name.lower()}").set_index("model").gain
    assert (
        new[new.study == name].set_index("model").gain[scoring.COMBINED] < known[scoring.COMBINED]
    )

# %% after placing-table
assert (placed.lead > 0).all() and placed.low.min() > -1 and placed.low.iloc[-1] < 0
