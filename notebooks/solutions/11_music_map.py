"""A permutation test of the nearest neighbour's accuracy.

1. and 2. See below. Counting the true tags among the shuffles keeps the test valid: if the tags
   are random, the true accuracy is equally likely to take any of the 200 places.
3. It varies from split to split. With ten tags in four groups, a shuffle easily gets as many right
   as the true tags do, so even a useful distance usually fails. With 40 tags it usually passes.
4. Each look is another chance to pass by luck, so random tags pass at some point more often than
   the threshold suggests. The collection limits the damage in two ways. It phases the change in as
   the evidence grows, and it withdraws the change when later actions weaken the evidence.
"""


def neighbour_accuracy(distances, tags):
    others = np.where(np.eye(len(tags), dtype=bool), np.inf, distances)
    return np.mean(tags[others.argmin(axis=1)] == tags)


def p_value(distances, tags, rng):
    true = neighbour_accuracy(distances, tags)
    shuffled = [neighbour_accuracy(distances, rng.permutation(tags)) for _ in range(199)]
    return np.mean(np.array([true, *shuffled]) >= true)
