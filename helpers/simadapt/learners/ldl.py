"""An LDLᵀ factorisation that follows rank-one changes, which LAPACK's cannot.

The matrix is the identity plus a Gram matrix, so every pivot is at least 1. One array holds the
pivots on its diagonal and the multipliers below it. Elimination runs from the last facet
backwards and skips zeros, which makes sparse tags, listed last, cheap.
"""

import numpy as np
from numba import njit

compiled = njit(cache=True, fastmath={"reassoc", "contract"})


@compiled
def factorise(lower: np.ndarray) -> None:
    """Replace a matrix's lower triangle by its factor."""
    for f in range(len(lower) - 1, -1, -1):
        pivot = lower[f, f] = max(lower[f, f], 1.0)
        for g in range(f - 1, -1, -1):
            if lower[f, g] != 0:
                ratio, line, other = lower[f, g] / pivot, lower[f], lower[g]
                for h in range(np.uint64(g + 1)):
                    other[h] -= ratio * line[h]
                lower[f, g] = ratio


@compiled
def add_outer(factor: np.ndarray, z: np.ndarray, scale: float) -> bool:
    """Add scale·zzᵀ to the factorised matrix, using up z. False if rounding has spoilt it."""
    for f in range(len(z) - 1, -1, -1):
        entry = z[f]
        if entry != 0:
            pivot = factor[f, f] + scale * entry**2
            if pivot < 0.5:
                return False
            gain, line = scale * entry / pivot, factor[f]
            scale *= line[f] / pivot
            line[f] = pivot
            for g in range(np.uint64(f)):
                z[g] -= entry * line[g]
                line[g] += gain * z[g]
    return True


@compiled
def solve(factor: np.ndarray, b: np.ndarray) -> np.ndarray:
    x = b.copy()
    for f in range(len(x) - 1, -1, -1):
        entry, line = x[f], factor[f]
        for g in range(np.uint64(f)):
            x[g] -= entry * line[g]
    for f in range(len(x)):
        total, line = x[f] / factor[f, f], factor[f]
        for g in range(np.uint64(f)):
            total -= line[g] * x[g]
        x[f] = total
    return x
