# %% after street
draw_strip(40)  # a negative margin has no strip
plt.close()

# %% after widest
assert np.allclose(alpha @ points, widest, atol=1e-5) and list(alpha > 1e-4) == [True, False, True]

# %% after triangle
assert answers[3].min() > 0 > answers[4][2]
assert not violated(rows.values, answers[4]).any()

# %% after earnest
import warnings

with warnings.catch_warnings(action="ignore"):  # on some data the library runs out of steps
    librarys = svm.objective(X, liblinear(X)) / 2e7
assert librarys > theirs * (1 - 1e-6)
assert not default_run or np.isclose(librarys, theirs, rtol=1e-3)

# %% after match
if default_run:
    assert list(table.violations[1:]) == [122, 168, 155, 168]
    assert (svm.weights_ < 0).sum() > X.shape[1] / 2

# %% after read
if default_run:
    assert study.facet_names[learner.weights_.argmax()].startswith("timbre")
    favourites = np.argsort(svm.weights_)[-8:]
    assert all(study.facet_names[f].startswith("tag") for f in favourites)
    assert (X[:, favourites] >= 0).all() and np.allclose(svm.weights_[favourites], 1, atol=1e-3)
