"""How probable trials are under a model's distances (notebooks 09 and 20).

A model speaks through its `margins`, a row for each trial. For a choice they say how much farther
apart each other pair on offer is than the first one chosen. For a rating there is one: the pair's
distance. X is their derivative in the model's coefficients: trials x margins x coefficients.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

CHUNK_ROWS = 20_000  # keeps the Hessian's temporaries small
FEWEST_FOR_A_SCALE = 5  # ratings; subjects with fewer share one scale


class PlackettLuce:
    """Options are chosen one after another, each by a softmax over the -d of those that are left.

    `counts` has the number of options chosen and offered in each trial. Without it one is chosen
    from all, which is the logistic model.
    """

    ridge_factor = 1.0

    def __init__(self, votes: np.ndarray, counts: np.ndarray | None = None) -> None:
        self.votes, self.counts = votes, counts

    def __getitem__(self, rows: Any) -> "PlackettLuce":
        return PlackettLuce(self.votes[rows], None if self.counts is None else self.counts[rows])

    def losses(self, margins: np.ndarray) -> np.ndarray:
        """-ln p of each trial."""
        return np.sum([losses for _, _, losses in self._stages(margins)], axis=0)

    def loss_and_slopes(self, margins: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss summed over votes, and its derivative in each margin."""
        loss, slopes = 0.0, np.zeros(margins.shape[::-1])
        for stage, shares, losses in self._stages(margins):
            loss += self.votes @ losses
            surprise = shares * self.votes
            slopes[stage:] -= surprise
            if stage:
                slopes[stage - 1] += surprise.sum(axis=0)
        return loss, slopes.T

    def gradients(self, margins: np.ndarray, X: np.ndarray) -> np.ndarray:
        """Each trial's term of the loss's gradient in the coefficients."""
        return np.einsum("jr,jrf->jf", self.loss_and_slopes(margins)[1], X)

    def derivatives(self, margins: np.ndarray, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The loss's gradient and Hessian in the coefficients."""
        size = X.shape[-1]
        gradient, hessian = np.zeros(size), np.zeros((size, size))
        for rows in chunks(len(X)):
            votes = self.votes[rows]
            for stage, by_option, _ in self[rows]._stages(margins[rows]):
                rivals = X[rows, stage:] - X[rows, stage - 1, None] if stage else X[rows]
                shares, flat = by_option.T, rivals.reshape(-1, size)
                expected = np.einsum("jr,jrf->jf", shares, rivals)
                gradient -= votes @ expected
                hessian += (flat.T * (shares * votes[:, None]).ravel()) @ flat
                hessian -= (expected.T * votes) @ expected
        return gradient, hessian

    def informative(self, X: np.ndarray) -> np.ndarray:
        """Which coefficients the trials say anything about."""
        return np.einsum("jrf,jrf->f", X, X) > 0

    def _stages(self, margins: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """For each choice in turn, the probability of each later option, and the choice's loss."""
        margins = np.ascontiguousarray(margins.T)
        for stage in range(
            1 if self.counts is None else min(self.counts[:, 0].max(), len(margins))
        ):
            behind = margins[stage - 1] - margins[stage:] if stage else -margins
            if self.counts is not None:
                chosen, offered = self.counts.T
                is_rival = np.arange(stage + 1, len(margins) + 1)[:, None] < offered
                behind = np.where(is_rival & (stage < chosen), behind, -np.inf)
            # The largest is taken out only where exp could overflow, since that takes time.
            top = behind.max(axis=0, initial=0) if behind.max(initial=0) > 300 else 0.0
            odds = np.exp(behind - top)
            total = np.exp(-top) + odds.sum(axis=0)
            yield stage, odds / total, top + np.log(total)


class RatingScales:
    """A rating is the distance plus standard normal noise, shifted and stretched by its subject.

    For any distances, each subject's best shift and stretch have a closed form, and are used. The
    loss stays convex, and for one subject its minimum is that of least squares with an intercept.
    """

    ridge_factor = 1e-4  # least squares has a finite optimum, and is what users compare with

    def __init__(self, votes: np.ndarray, ratings: np.ndarray, subject: np.ndarray | None) -> None:
        self._given = votes, ratings, subject
        codes = np.zeros(len(votes), int) if subject is None else pd.factorize(subject)[0]
        few = np.bincount(codes)[codes] < FEWEST_FOR_A_SCALE
        self.scale = scale = pd.factorize(np.where(few, -1, codes))[0]
        self.votes = votes = votes.astype(float)
        self._sum = sparse.csr_array((votes, (scale, np.arange(len(votes)))))
        self._total, count = np.bincount(scale, votes), np.bincount(scale)
        self.ratings = self._centred(ratings)
        squares = self._sum @ self.ratings**2
        # Someone who gave every pair the same rating says nothing about distances.
        varies = squares > 1e-20 * (self._sum @ ratings**2)
        self._counted, self._squares = varies[scale], np.where(varies, squares, 1)
        self._freedom = np.where(varies, self._total * (1 - 1 / count), 1)

    def __getitem__(self, rows: Any) -> "RatingScales":
        votes, ratings, subject = self._given
        return RatingScales(votes[rows], ratings[rows], None if subject is None else subject[rows])

    def standardised(self) -> np.ndarray:
        """The ratings with a mean of 0 and a variance of 1 on each scale."""
        return self.ratings / np.sqrt(self._squares / self._total)[self.scale]

    def losses(self, margins: np.ndarray) -> np.ndarray:
        """-ln of each rating's density, but for a constant."""
        residuals, stretch = self._fit(margins)
        spread = (self._freedom / self._total * np.log(stretch))[self.scale]
        return residuals**2 / 2 - spread * self._counted

    def loss_and_slopes(self, margins: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss summed over votes, and its derivative in each margin."""
        residuals, stretch = self._fit(margins)
        loss = self.votes @ residuals**2 / 2 - self._freedom @ np.log(stretch)
        return loss, -(self.votes * residuals)[:, None]

    def gradients(self, margins: np.ndarray, X: np.ndarray) -> np.ndarray:
        """Each rating's term of the loss's gradient, allowing for its pull on its own scale."""
        (residuals, stretch), X, scale = self._fit(margins), X[:, 0], self.scale
        means, (links, curvature) = self._means(X), self._links(X, stretch)
        pull = residuals * self.ratings - (self._freedom / self._total / stretch)[scale]
        pull, terms = pull * self._counted / curvature[scale], np.empty(X.shape)
        for rows in chunks(len(X)):
            direct = residuals[rows, None] * (X[rows] - means[scale[rows]])
            terms[rows] = self.votes[rows, None] * (pull[rows, None] * links[scale[rows]] - direct)
        return terms

    def derivatives(self, margins: np.ndarray, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The loss's gradient and Hessian in the coefficients."""
        (residuals, stretch), X = self._fit(margins), X[:, 0]
        means, (links, curvature) = self._means(X), self._links(X, stretch)
        hessian = -(links.T / curvature) @ links
        for rows in chunks(len(X)):
            centred = X[rows] - means[self.scale[rows]]
            hessian += (centred.T * (self.votes[rows] * self._counted[rows])) @ centred
        return -(self.votes * residuals) @ X, hessian

    def informative(self, X: np.ndarray) -> np.ndarray:
        """A facet that is constant on each scale cannot be told from the shift."""
        squares = np.einsum("j,jrf,jrf->f", self.votes, X, X)
        return np.asarray(squares - self._total @ self._means(X[:, 0]) ** 2 > 1e-10 * squares)

    def _fit(self, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The residuals, and what each scale's ratings are multiplied by to match the distances."""
        distances = self._centred(margins[:, 0])
        products = self._sum @ (self.ratings * distances)
        root = np.sqrt(products**2 + 4 * self._freedom * self._squares)
        # The positive root of a quadratic, in whichever form avoids cancellation.
        larger = (root + np.abs(products)) / 2
        stretch = np.where(products > 0, larger / self._squares, self._freedom / larger)
        return (stretch[self.scale] * self.ratings - distances) * self._counted, stretch

    def _links(self, X: np.ndarray, stretch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How each stretch is tied to the coefficients, and the loss's curvature in it."""
        return (self._sum * self.ratings) @ X, self._squares + self._freedom / stretch**2

    def _means(self, X: np.ndarray) -> np.ndarray:
        return (self._sum @ X) / self._total[:, None]

    def _centred(self, values: np.ndarray) -> np.ndarray:
        return values - (self._sum @ values / self._total)[self.scale]


Likelihood = PlackettLuce | RatingScales


def margins_of(X: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """X @ coefficients, as one product of a matrix and a vector, which is several times faster."""
    rows = X.reshape(math.prod(X.shape[:-1]), X.shape[-1])
    return (rows @ coefficients).reshape(X.shape[:-1])


def simulate_choices(distances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw choices from the logistic model: each option has a probability in proportion to e^-d.

    Parameters
    ----------
    distances : array of shape (..., options)
        For an odd-one-out question, option k has the distance between the other two items.

    Returns
    -------
    array of shape (...) : the position of each chosen option.
    """
    return np.asarray((rng.gumbel(size=distances.shape) - distances).argmax(axis=-1))


def totals_by(rows: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """The sum of the rows in each cluster. A row may be in several, one for each column."""
    codes = np.unique(clusters.ravel(), return_inverse=True)[1]
    members = np.arange(len(rows)).repeat(len(codes) // len(rows))
    return np.asarray(sparse.csr_array((np.ones(len(codes)), (codes, members))) @ rows)


def apart(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """An embedding's d between corresponding rows of coordinates."""
    difference = left - right
    return np.sqrt(1 + np.einsum("jd,jd->j", difference, difference))


def chunks(rows: int) -> Iterator[slice]:
    return (slice(start, start + CHUNK_ROWS) for start in range(0, rows, CHUNK_ROWS))
