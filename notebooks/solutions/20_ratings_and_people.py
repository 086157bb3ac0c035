"""Shuffle who is in the first group, and count the groupings that differ at least as much.

One person's answers share that person's weights, so they are not independent. Shuffling single
answers would even out the people, and make any two groups of different people look far apart.
"""


def permutation_p(values, in_first, rng, permutations=999):
    def gap(first):
        return abs(values[first].mean() - values[~first].mean())

    gaps = np.array([gap(rng.permutation(in_first)) for _ in range(permutations)])
    return (1 + (gaps >= gap(in_first) - 1e-12).sum()) / (1 + permutations)


print(f"p = {permutation_p(halves.mean(axis=1), np.arange(len(halves)) % 2 == 0, rng):.2f}")
