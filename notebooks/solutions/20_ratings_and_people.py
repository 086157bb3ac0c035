"""Shuffle who is in the first group, and count the groupings that differ at least as much.

Part 2: the groups are made up, so any difference between them is chance. With ten people in a
group, one or two unusual people can move its mean a long way.

Part 3: one person's answers share that person's weights, so they are not independent. Shuffling
single answers would even out the people, and make any two groups of people look far apart.
"""


def permutation_p(values, in_first, rng, permutations=999):
    def gap(first):
        return abs(values[first].mean() - values[~first].mean())

    gaps = np.array([gap(rng.permutation(in_first)) for _ in range(permutations)])
    return (1 + (gaps >= gap(in_first) - 1e-12).sum()) / (1 + permutations)


own_shares, every_second = halves.mean(axis=1), np.arange(len(halves)) % 2 == 0
print(f"means {own_shares[every_second].mean():.2f} and {own_shares[~every_second].mean():.2f}")
print(f"p = {permutation_p(own_shares, every_second, rng):.2f}")
