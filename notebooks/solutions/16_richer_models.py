"""Kernel ridge regression on differences of mapped pairs.

1. Multiply out (φ(far_i) - φ(near_i))·(φ(far_j) - φ(near_j)): four kernel values.
2. The gradient is zero where λ v = Σ_j (1 - x_j·v) x_j. So v = Σ_j α_j x_j with
   λ α_j = 1 - x_j·v, and since x_j·v = (K α)_j, that reads (K + λ I) α = 1.
4. The row changes sign, and so does the margin. But nothing keeps d from being negative, makes it
   0 for equal clips, or makes it grow with a facet's distance.
"""

from sklearn.metrics.pairwise import rbf_kernel


def between_constraints(these, those, gamma):
    def k(i, j):
        return rbf_kernel(these[:, i], those[:, j], gamma=gamma)

    return k(1, 1) - k(1, 0) - k(0, 1) + k(0, 0)


def kernel_margins(training, new, gamma, strength):
    K = between_constraints(training, training, gamma)
    alpha = np.linalg.solve(K + strength * np.eye(len(K)), np.ones(len(K)))
    return between_constraints(new, training, gamma) @ alpha
