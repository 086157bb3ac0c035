"""Questions for one claim: c-optimal design.

If v has covariance H⁻¹, then u·v has variance uᵀ H⁻¹ u. An answer turns H into H + F, so it removes
uᵀ H⁻¹ u - uᵀ (H + F)⁻¹ u. The plan adds each chosen question's F to H before it chooses again.

For u = (1, -1, 0, ...) it favours close calls that set the first facet against the second. It gives
up knowledge of the other coefficients, except where they are confounded with these two: det H grows
more slowly than under information gain, which makes it grow as fast as one step can.
"""


def variance_removed(Q, v, H, u):
    after = H + fisher_information(Q, v)
    return u @ np.linalg.solve(H, u) - u @ np.linalg.solve(after, u)


def plan(pool, v, H, u, count):
    chosen = []
    for _ in range(count):
        removed = np.array([variance_removed(Q, v, H, u) for Q in pool])
        removed[chosen] = -np.inf
        chosen.append(int(removed.argmax()))
        H = H + fisher_information(pool[chosen[-1]], v)
    return chosen
