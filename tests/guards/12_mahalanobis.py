# %% after svm-picture
products, offset = train_svm(linear(clouds, clouds), sides)
v, b0, slack = cp.Variable(2), cp.Variable(), cp.Variable(60)
primal = cp.Minimize(cp.sum_squares(v) / 2 + C / 2 * cp.sum_squares(slack))
cp.Problem(primal, [cp.multiply(sides, clouds @ v + b0) + slack >= 1]).solve("CLARABEL")
assert np.allclose([*v.value, b0.value], [*products @ clouds, offset], atol=1e-3)

# %% after three-pictures
from math import comb

from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

assert (comb(101, 2), comb(102, 3)) == (5050, 171_700)
assert np.allclose(quadratic(rings, rings), feature_map(rings) @ feature_map(rings).T)
supports = {t: np.abs(train_svm(k(rings, rings), sides)[0]) > 1e-3 for t, k in kernels.items()}
assert supports["RBF, γ = 20"].mean() > 0.5 > supports["RBF, γ = 0.5"].mean()

# Squared slack is no slack at all, with K + I/C as the kernel matrix.
K = rbf_kernel(rings, gamma=0.5) + np.eye(60) / C
library = SVC(kernel="precomputed", C=1e6, tol=1e-8).fit(K, sides)
products, offset = train_svm(rbf(rings, rings, 0.5), sides)
assert np.allclose(library.dual_coef_[0], products[library.support_], atol=0.01)
assert np.isclose(library.intercept_[0], offset, atol=0.01)

# %% after faces
for column, numbers in enumerate(nearest.values()):
    assert (faces[numbers, column] * face[column] > 0).all()
assert len({frozenset(numbers) for numbers in nearest.values()}) == 3

# %% after c014
library = KNeighborsClassifier(3).fit(Z @ by_hand.T, y).predict(Z_test @ by_hand.T)
assert (knn(by_hand, Z, y, Z_test) == library).all()
assert knn_error(by_hand) < 0.5 and knn_error(np.eye(2)) > 25

# %% after c020
assert before < 0.65 and after > 0.95

# %% after c028
from simadapt.svml.neighbour_metrics import itml_metric, lmnn_loss

assert after < before and np.isclose(pull_and_push(by_hand), lmnn_loss(by_hand, Z, y, targets)[0])
M = plain_itml(*pairs, 0.5, 4.0)
assert np.allclose(itml_metric(*pairs, 0.5, 4.0, tol=1e-9), M, rtol=0.01, atol=0.001)
assert M[0, 1] < 0

# %% after c030
errors = {method: knn_error(metric) for method, metric in learned.items()}
assert max(errors["NCA"], errors["ITML"]) < 2 < errors["LMNN"] < knn_error(np.eye(2)) / 2
across = (Z[:, 0] - Z[:, 1]) / np.sqrt(2)
assert (np.abs(across[targets] - across[:, None]) > 0.3).any()

# With every target in the item's own stripe, the same loss and start do as well as the others.
from scipy.optimize import minimize

own_stripe = target_neighbours(Z @ by_hand.T, y, 3)
found = minimize(lambda L: lmnn_loss(L.reshape(2, 2), Z, y, own_stripe)[0], np.eye(2).ravel())
assert knn_error(found.x.reshape(2, 2)) < 2

# %% after c038
assert (here < 45).all(axis=None)
if default_run:
    stored = stored_table("svml_splits").replace({"SVM 1-fold": "Euclidean + SVM"})
    both = scores.merge(stored, on=["dataset", "split", "method"])
    assert len(both) == 8 and np.isclose(both.error_percent_x, both.error_percent_y).sum() >= 6

# %% after c040
assert changes.index[(changes["low"] > 0) | (changes["high"] < 0)].tolist() == ["NCA + k-NN"]
assert changes["low"]["NCA + k-NN"] > 0 and -0.67 < changes["low"].filter(like="SVM").min() < -0.6
