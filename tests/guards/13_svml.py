# %% after c013
assert np.allclose([*alpha, b0], np.append(svm.coefficients[S] * y[S], svm.offset))

# %% after c018
assert (np.diff(counted) == 0).any() and np.diff(smoothed).all()

# %% after c023
from simadapt.svml.objective import Fold, FullMetric, ValidationLoss

assert np.allclose([np.sum(in_L * direction), in_C], [along_L, along_C], rtol=1e-3, atol=1e-7)
both = np.vstack([Z, Z_val])
halves = Fold(train=np.arange(80), validation=np.arange(80, 160))
metric = FullMetric.square(both, both.var(axis=0))
packaged = ValidationLoss(metric, np.append(y, y_val)[None], [halves], steepness)(L0, C0)
assert np.allclose(packaged.L_gradient, in_L) and np.isclose(packaged.C_gradient, in_C)

# %% after steps
assert loss(*path[-1]) < loss(L0, C0)
first, last = (np.mean(margins(*point, Z_test, y_test) <= 0) for point in (path[0], path[-1]))
assert 1 / 3 < first < 0.4 and last < 0.03
narrowest = np.linalg.eigh(path[-1][0].T @ path[-1][0]).eigenvectors[:, -1]
assert abs(narrowest @ [1, -1]) / np.sqrt(2) > 0.95

# %% after c032
assert (history["objective"].diff().dropna() < 0).all() and max(results.values()) < 45
if default_run:
    assert (history["loss"].diff().dropna() < 0).all()
    assert abs(test_errors.iloc[-1] - test_errors[0]) < 0.01
    assert all(abs(error - results["no steps"]) < 1 for error in results.values())
    free = fit(regularisation=0, tol=0, max_iter=24)  # exercise 2
    assert free.history_.error.iloc[-1] < 0.1 < error_on_test_set(free) - 0.01
