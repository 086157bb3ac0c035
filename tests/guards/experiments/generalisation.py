# %% after gains
# Some jobs at full size give the stored rows.
study = load_study("magnatagatune")
constraints = study.constraints()
assert (len(constraints), constraints.triplet.nunique()) == (860, 337)
X = study.differences(constraints)
some = {name: Model(name, X, GRIDS[name]) for name in ("best-facet", "qp-slack2", "logistic")}
again = cross_validate(some, constraints, fold_numbers(study, constraints), n_jobs=1)
assert np.allclose(again["held out"], folds[folds.model.isin(some)]["held out"], atol=1e-3)

learners = [name for name in GRIDS if name not in ("uniform", "best-facet")]
assert (gains["uniform"].gain_low[learners] > 0).all()
above = table.index[gains["best-facet"].gain_low > 0]
assert set(above) == {"with genres", "plain penalty, max = 1", "blend, finest facets"}
assert [(gains[name].gain_low > 0).sum() for name in ("qp-change-slack", "qp-slack2")] == [1, 0]
assert round(gains["qp-change-slack"].gain["max-margin"]) == 2
assert 0 < gains["qp-slack2"].gain["max-margin"] < 1
assert (
    table["held out"].filter(regex="^(qp|grad|lib)").max() < table["held out"]["qp-slack2"] + 0.01
)
assert (table.gain_low <= 0).all() and table["held out"].idxmax() == "blend, finest facets"
assert gains["uniform"].gain["tags only"] < 0
for name in ("qp-change-slack", "qp-change-slack2"):
    largest = f"kappa={GRIDS[name]['kappa'][-1]}"
    assert (folds.chosen[folds.model == name] == largest).sum() > 5

# %% after leak
assert (splits.low > 0).all() and list(splits.difference.nlargest(2).index) == [
    "kernel",
    "liblinear",
]
assert splits["by constraint"].idxmax() == "kernel" != splits["by triplet"].idxmax()

# %% after stability
assert (stability.parked[["qp-change-slack", "qp-slack2"]] > 50).all()
