# %% after street
draw_strip(40)  # a negative margin has no strip
plt.close()

# %% after widest
assert np.allclose(alpha @ points, widest, atol=1e-5) and list(alpha > 1e-4) == [True, False, True]

# %% after soft
from sklearn.svm import LinearSVC


def liblinear(X):
    """The library itself, as scikit-learn wraps it."""
    examples = np.vstack([X, np.eye(X.shape[1])])
    svm = LinearSVC(C=1e7, tol=1e-12, fit_intercept=False, dual=False, max_iter=40_000)
    return svm.fit(np.vstack([examples, -examples]), np.repeat([1, -1], len(examples))).coef_[0]


assert np.allclose(soft_svm(rows.values), liblinear(rows.values), atol=1e-3)

# %% after triangle
assert answers[3].min() > 0 > answers[4][2]
assert not violated(rows.values, answers[4]).any()

# %% after earnest
import warnings

theirs, ours = (svm.objective(X, v) / 2e7 for v in (svm.weights_, soft_svm(X)))
assert np.isclose(ours, theirs, rtol=1e-3, atol=1e-4)
with warnings.catch_warnings(action="ignore"):  # on some data the library runs out of steps
    librarys = svm.objective(X, liblinear(X)) / 2e7
assert librarys > theirs * (1 - 1e-6)
assert not default_run or np.isclose(librarys, theirs, rtol=1e-3)

# %% after match
v.value = learner.coef_
assert np.isclose(problem.objective.value, optimum, rtol=1e-5)
if default_run:
    assert list(table.violations) == [380, 187, 236, 224, 223]
    assert abs((svm.weights_ < 0).mean() - 0.5) < 0.05

# %% after read
if default_run:
    assert study.facet_names[learner.weights_.argmax()].startswith("timbre")
    favourites = np.argsort(svm.weights_)[-4:]
    assert all(study.facet_names[f].startswith("tag") for f in favourites)
    assert (X[:, favourites] >= 0).all() and np.allclose(svm.weights_[favourites], 1, atol=1e-3)
