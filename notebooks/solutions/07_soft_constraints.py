"""The fewest violations, by a mixed-integer program and by simulated annealing.

1. With off_j either 0 or 1, ask for x_j·w >= 0.001 - M off_j. Valid weights sum to l, so no
   margin is below -l max|X|, and M = l max|X| + 0.001 makes a row that is off hold for all of them.
   Keep M small: a solver takes 0.000001 for 0, and M times that must stay below 0.001.
2. and 3. See below.
4. The solver branches on the switches, and its time can grow exponentially with the number of rows.
   When it does finish, it has a proof; annealing has none, even where it finds the same count.
   A hot search never settles, and a cold one stops in the first local minimum that it meets.
   Cooling tends to end lower than both, but not in every run, so compare several.
"""


def exact_weights(X):
    rows, facets = X.shape
    w, off = cp.Variable(facets, nonneg=True), cp.Variable(rows, boolean=True)
    enough = facets * np.abs(X).max() + 0.001
    conditions = [X @ w >= 0.001 - enough * off, cp.sum(w) == facets]
    cp.Problem(cp.Minimize(cp.sum(off)), conditions).solve("HIGHS")
    return w.value


def anneal(X, temperatures, rng):
    v, counts = np.ones(X.shape[1]), []
    count = violated(X, v).sum()
    for temperature in temperatures:
        for f in range(len(v)):
            proposal = v.copy()
            proposal[f] = rng.exponential()
            rise = violated(X, proposal).sum() - count
            if rise <= 0 or rng.random() < np.exp(-rise / temperature):
                v, count = proposal, count + rise
        counts.append(count)
    return counts
