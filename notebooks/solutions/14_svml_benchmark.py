"""An exact permutation test for paired differences.

Means that are equal on paper can differ by rounding, so the comparison allows for that. The real
signs and their mirror image always count, so the smallest p-value is 2 / 2ⁿ: 0.002 for ten tables,
and 0.06 for five, which can therefore never reach 5%. For nine tests, Bonferroni's rule asks each
for 0.05 / 9.
"""

from itertools import product


def sign_flip_test(differences):
    values = np.asarray(differences)
    signs = np.array(list(product([-1, 1], repeat=len(values))))
    return np.mean(np.abs(signs @ values) >= abs(values.sum()) - 1e-12)
