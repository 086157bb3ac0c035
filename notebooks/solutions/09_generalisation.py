"""The Bradley-Terry model by projected gradient descent.

Part 1: the derivative of -log σ(z) is -(1 - σ(z)). So each constraint pulls v along its row, as in
the perceptron, but in proportion to the probability that the model gives the opposite vote.

Part 2: the Hessian is at most Xᵀ diag(c) X / 4 + λ diag(r²). One over that matrix's largest
eigenvalue is a step that never overshoots.

Part 3: the largest column sets that step, so rare tags with huge distances slow every other facet
down. With columns divided by r_f, all have a similar curvature.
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
