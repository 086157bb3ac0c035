# %% after c020
if default_run:
    from simadapt.learners.names import ADDED_LEARNERS

    theirs = on_full.drop(ADDED_LEARNERS)
    assert (on_full.final < on_full.uniform - 100).all() and (on_full.final > 100).all()
    assert np.ptp(theirs.final.drop("liblinear")) < 15 and theirs.negative["liblinear"] > 24
    assert theirs.final.idxmin() == "liblinear" and on_full.final.idxmin() == "fewest-violations"
    assert set(on_full.effort.nsmallest(2).index) == {"max-margin", "logistic"}
    assert table.setback.idxmin() == "gradient-descent"
    on_selected = card[card.constraint_set == "selected"].set_index("learner").final
    assert on_selected[PAPER_LEARNERS].idxmax() == "qp-change-slack2"
    assert on_selected[PAPER_LEARNERS].drop("qp-change-slack2").max() < 15
    assert (theirs.parked > 50).all() and (on_full.parked[ADDED_LEARNERS] < 5).all()
    for name in ("max-margin", "logistic"):
        weak = make_learner(name, regularisation=1e-6).fit(sets["selected"])
        assert violated(sets["selected"], weak.weights_).sum() < 10 < on_selected[name]

    from simadapt.analysis import final_weights  # exercise 2

    favourites = final_weights(X, study.facet_names, seed, stride).idxmax()
    uncontradicted = np.array(study.facet_names)[(X >= 0).all(axis=0)]
    assert favourites.drop(ADDED_LEARNERS).isin(uncontradicted).all()
    assert (favourites[ADDED_LEARNERS] == "timbre mean").all()

# %% after c035
if default_run:
    before, after = (recovery[label] for label in views)
    assert before[["max-margin", "logistic"]].min() > 0.9
    assert abs(before["qp-slack2"]) < 0.1 and after["qp-slack2"] > 0.9
