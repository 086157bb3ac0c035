# %% after cvxpy
assert np.allclose(w, on_the_line, atol=1e-5) and np.allclose(alpha, multiplier, atol=1e-5)
assert np.allclose(on_the_line, [1.5, 0.5]) and multiplier == 0.5
assert np.isclose((objective(tighter) - objective(w)) / 0.001, multiplier, atol=0.005)

# %% after forces
passing = [name for name, guess in guesses.items() if guess["feasible"] and guess["no α below 0"]]
assert passing == ["1 and 2"]
assert np.allclose(best, [2, 1]) and np.allclose(best_alpha, [1.5, 0.5, 0])
assert X[1] @ old > margin
assert np.allclose(np.hstack(solve(X, margin)), [*best, *best_alpha], atol=1e-5)

# %% after bounds
assert objective(best) - 0.1 < from_below.max() <= objective(best)
assert objective(best) <= from_above.min() < objective(best) + 0.1

# %% after gap
assert rough >= objective(np.array([2.2, 1.1])) - objective(best)
assert abs(gap(best, best_alpha)) < 1e-12

# %% after contradiction
assert not (np.array([5, 1, 0, 2]) @ four_rows).any() and w is None
