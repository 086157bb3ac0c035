# %% after picture
start_from(0, 0, 3)
plt.close()
assert list(feasible @ nearest < margin + 1e-5) == [True, True, False]

# %% after kkt
assert np.allclose(w, nearest, atol=1e-5)
for guess in ([], [0], [1]):
    assert (feasible @ try_active(guess, np.ones(3))[0]).min() < 0
corner, forces = try_active([1, 2], np.ones(3))
assert (feasible @ corner > margin - 1e-9).all() and forces[1] < 0 < alpha.min()

# %% after active-set
import daqp

assert np.allclose(add_the_worst(feasible, np.ones(3)), nearest, atol=1e-4)
conditions = np.vstack([np.ones(3), np.eye(3), feasible])
lowest, highest = np.array([3, 0, 0, 0, *3 * [margin]]), np.array([3] + 6 * [np.inf])
by_daqp, _, _, info = daqp.solve(np.eye(3), -np.ones(3), conditions, highest, lowest)
assert np.allclose(by_daqp, nearest, atol=1e-5)
assert np.allclose(np.abs(info["lam"][4:]), [*alpha, 0])

# %% after selected
reference, _ = least_change(selected, np.ones(X.shape[1]))
assert np.isclose(change, np.sum((reference - 1) ** 2), rtol=1e-4, atol=1e-6)
assert learner.score(selected) == 1

# %% after refusal
assert least_change(rows.values, np.ones(3))[1] == "infeasible"
assert np.allclose(learner.weights_, nearest, atol=1e-4)

# %% after mixture
assert mixed.max() < 1e-12 and min(rows.loc[1].max(), rows.loc[4].max()) > 0

# %% after certificate
assert (best_mixture(rows.values) @ rows.values).max() < -0.01

# %% after verdict
import pytest

assert verdict == "infeasible"
with pytest.raises(ContradictoryConstraints):
    make_learner("qp-change", margin=margin).fit(X)
if default_run:
    assert 500 <= len(selected) < len(X)

# %% after osqp
assert answer.info.status == "solved" and violated(opposites, answer.x).any()
