# %% after descend
assert not violated(rows.values[:3], paths[3][-1]).any()
assert len(paths[4]) > 30  # at least one update in every pass

# %% after perceptron
from sklearn.linear_model import Perceptron

labels = np.array([1, -1, 1, -1])  # flip every other row, so that there are two classes
library = Perceptron(fit_intercept=False, shuffle=False, max_iter=5, tol=None)
library.fit(rows.values * labels[:, None], labels)
assert np.allclose(library.coef_[0], perceptron(rows.values, passes=5)[-1])
assert (rows.values[:3] @ v > 0).all()

# %% after squeeze
steps = np.arange(len(walk))
assert (rho * steps <= walk @ u).all() and not violated(separable, walk[-1]).any()
assert (np.linalg.norm(walk, axis=1) <= np.sqrt(steps) + 1e-9).all()

# %% after schedules
if default_run:
    constant, decaying = (count[-len(count) // 5 :] for count in counts.values())
    assert np.ptp(decaying) < 10 and np.ptp(constant) > 30

# %% after helper
best = min([np.ones(X.shape[1]), *ends], key=lambda w: violated(X, w).sum())
assert np.allclose(learner.weights_, best)

# %% after rates
if default_run:
    assert set(np.argsort(finals[50])[:3]) == {5, 6, 7} and np.ptp(finals[50]) > 100
    assert np.subtract(finals[1], finals[50]).max() < 30

# %% after stepwise
if default_run:
    assert (ends["twenty at a time"] < ends["all at once"]).all()

# %% after anytime
assert hurried.repeats_ <= 1 and violated(X, hurried.weights_).sum() <= counts["constant rate"][0]
