"""The best single facet is the column with the most positive entries.

Choosing it on all of X would let the test constraints pick their own winner, and flatter it. A
yes-or-no facet ties wherever the two items being compared agree on it, and a tie is a violation, so
alone it satisfies few constraints, however reliable it is on the rest.
"""


def best_single_facet(X):
    return int((X > 0).sum(axis=0).argmax())


for test in parts:
    facet = best_single_facet(X[~test])
    print(f"{study.facet_names[facet]} alone: {np.mean(X[test, facet] > 0):.0%}")
