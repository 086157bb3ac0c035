"""Coordinate ascent on the dual, known for this problem as Hildreth's method.

1. The slope of D in alpha_j is margin - x_j·w, and its second derivative is -x_j·x_j. So the top
   of the parabola is (margin - x_j·w) / (x_j·x_j) away: the multiplier of a single row, with the
   current weights as the old ones. If that step would make alpha_j negative, we stop at 0.
2. Stationarity and dual feasibility hold after every step, so only the other two need a test.
3. On contradictory rows D grows without limit: it is a lower bound on the best of no points at
   all. The multipliers grow too, and their direction tends to a certificate of Farkas' kind.
"""


def climb(X, old, margin, rounds):
    w, alpha = np.array(old, dtype=float), np.zeros(len(X))
    for _ in range(rounds):
        for j, x in enumerate(X):
            step = max((margin - x @ w) / (x @ x), -alpha[j])
            alpha[j] += step
            w += step * x
    return w, alpha
