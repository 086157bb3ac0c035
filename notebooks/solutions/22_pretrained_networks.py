"""The gradient of the triplet loss.

1. With u = x_s - x_a, d = |Wu| has the gradient (Wu / |Wu|) u', an outer product.
2. The loss has that gradient for a minus that for b. It is zero where the margin is met.
3. Nothing. In such a direction W keeps its random start, which weight decay shrinks. With 45
   training pictures, the head learns in at most 44 of the thousands of directions.
"""


def loss_gradient(W, x_s, x_a, x_b):
    def distance_and_gradient(u):
        distance = np.linalg.norm(W @ u)
        return distance, np.outer(W @ u / distance, u)

    near, near_gradient = distance_and_gradient(x_s - x_a)
    far, far_gradient = distance_and_gradient(x_s - x_b)
    return near_gradient - far_gradient if 1 + near - far > 0 else np.zeros_like(W)
