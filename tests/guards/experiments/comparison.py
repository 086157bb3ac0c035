# %% after c011
assert confidence[1] < 30 < prediction[1]

# %% after c013
assert results == {"holds": 16, "fails": 11, "open": 14, "not checkable": 4}
failing = verdicts.index[verdicts.verdict == "fails"]
assert failing.str.contains(r"QPmin\(ξ\)|QPmin\(Δw\+ξ²\)|κ = 10⁵").sum() == 7
assert verdicts.verdict["QPmin(Δw+ξ) is the best valid learner"] == "open"
ends = defaults.query("constraint_set == 'all'").groupby("learner").final
annealed = tables["filter_seeds"].query("learner == 'fewest-violations'").violations.mean()
assert (ends.median().filter(like="slack") - 160).abs().max() < 6
assert annealed < ends.mean()["liblinear"] and abs(ends.mean()["liblinear"] - 130) < 6

# %% after c015
elsewhere = {word: verdicts.verdict[(settings == word).any(axis=1)] for word in ("holds", "fails")}
assert list(elsewhere["holds"][lambda own: own != "holds"]) == ["open"] * 3
assert sorted(elsewhere["fails"][lambda own: own != "fails"]) == ["holds"] + ["open"] * 4
assert elsewhere["fails"]["Size of the selected set"] == "holds"

# %% after c028
ends = log.set_index("constraint_set", append=True).final
assert 0.5 < ends["primal", "liblinear", "selected"] < 10
assert defaults.query("learner == 'liblinear' and constraint_set == 'selected'").final.max() == 0
ends = ends["ε 1e-06, ridge 1e-06"]
assert 85 < ends["qp-slack", "full"] - ends["qp-slack2", "full"] < 115
assert ends["qp-slack", "selected"] < 1
recorded = stored_table("quadprog").set_index(["margin", "learner"]).violations
linear = trials.query("setting == 'DAQP' and learner == 'qp-slack' and constraint_set == 'all'")
assert recorded[1e-3].max() < 200 and recorded[1e-9].max() < 200 and linear["200"].mean() > 230
assert recorded[1e-15].idxmin() == "qp-slack"

# %% after c032
means = rows.groupby(["setting", "value"], dropna=False)[["0", "480", "520"]].mean()
assert (means["0"] - means[["480", "520"]].max(axis=1) > 50).all()
reset = rows[rows.setting == "DAQP"]  # the manual's sentences
gains = reset["0"].mean() - reset[["200", "300", "440"]].mean()
assert reset.seed.nunique() == 6 and gains.between(45, 60).all()
kappas = stored_table("kappa").pivot(index="step", columns=["stay_near", "kappa"], values="mean")
kappas = kappas[[column for column in kappas if column[1] >= 0.01]]
assert (kappas.loc[440:525] < kappas.iloc[0] - 60).all(axis=None)
