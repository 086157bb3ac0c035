"""The Bradley-Terry model by projected gradient descent.

Part 1: the derivative of -log σ(z) is -(1 - σ(z)). So each constraint pulls v along its row, as in
the perceptron, but in proportion to the probability that the model gives the opposite vote.

Part 2: the Hessian is at most Xᵀ diag(c) X / 4 + λ diag(r²). One over that matrix's largest
eigenvalue is a step that never overshoots.

Part 3: the largest column sets that step, so rare tags with huge distances slow every other facet
down. With columns divided by r_f, all have a similar curvature.

Stable weights: `bootstrap` below refits on resampled groups, and np.quantile gives the intervals.
They are a little too low for the large weights: noise can push a useless facet's
weight above zero but never below, the sum is fixed, and every refit repeats that bias. Where
qp-slack2 is degenerate, its weight goes to whichever facets a resample leaves uncontradicted.

Which facets matter: `gain_without` below. The usual penalty cancels any normalisation: double a
facet's distances and r_f doubles too, so half the coefficient gives the same margins and penalty.
"""

from scipy.special import expit


def gradient(v, X, votes, strength):
    return -(votes * expit(-X @ v)) @ X + strength * typical_size(X) ** 2 * v


def fit_by_descent(X, votes, strength, steps):
    curvature = (X.T * votes) @ X / 4 + strength * np.diag(typical_size(X) ** 2)
    step, v = 1 / np.linalg.eigvalsh(curvature)[-1], np.zeros(X.shape[1])
    for _ in range(steps):
        v = np.maximum(v - step * gradient(v, X, votes, strength), 0)
    return v


def bootstrap(repeats):
    rng = np.random.default_rng(seed)
    place, distinct = pd.factorize(groups)
    refits = []
    for _ in range(repeats):
        drawn = rng.integers(len(distinct), size=len(distinct))
        times = np.bincount(drawn, minlength=len(distinct))
        refits.append(make_learner("logistic").fit(X, sample_weight=votes * times[place]).weights_)
    return np.array(refits)


def gain_without(facet):
    inputs = {"with": X, "without": np.delete(X, facet, axis=1)}
    models = {name: generalisation.learner_models(x)["logistic"] for name, x in inputs.items()}
    both = cross_validate(models, constraints, folds, seed, n_jobs)
    return summarise(both, against="with").loc["without", ["gain", "gain_low", "gain_high"]]


assert np.allclose(bootstrap(3), logistic.bootstrap_weights(3, random_state=seed))
print(gain_without(logistic.weights_.argmax()))
