"""Max-margin by projected gradient descent.

1. A row with the shortfall s = max(0, 1 - x·v) adds -2 s x to the gradient. The penalty adds λ v.
2. See below. The gradient changes by at most 2|X|² + λ per unit of v, so a step of one over that
   never overshoots.
3. After each clipping the other coefficients get another step, and so adjust. When nothing moves,
   each v_f is either positive with a slope of 0, or 0 with a slope of 0 or more. Call that slope
   the multiplier of the bound v_f >= 0, and these are the KKT conditions.
"""


def fit_nonnegative(X, strength, steps):
    v = np.zeros(X.shape[1])
    step = 1 / (2 * np.linalg.norm(X, 2) ** 2 + strength)
    for _ in range(steps):
        shortfall = np.maximum(1 - X @ v, 0)
        gradient = strength * v - 2 * shortfall @ X
        v = np.maximum(v - step * gradient, 0)
    return v
