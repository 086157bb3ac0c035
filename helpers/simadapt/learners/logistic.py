"""A probability for each judgment (notebook 09)."""

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from simadapt.checks import check_number
from simadapt.learners.penalised import PenalisedLearner
from simadapt.learners.uncertainty import Uncertainty
from simadapt.likelihoods import Likelihood, PlackettLuce, margins_of


def log_loss(margins: np.ndarray) -> np.ndarray:
    """-ln p of each answer, from its margin over one rival or a row of margins over several."""
    return PlackettLuce(np.ones(len(margins))).losses(
        margins if margins.ndim > 1 else margins[:, None]
    )


class Logistic(PenalisedLearner):
    """A constraint holds with probability 1 / (1 + exp(-x·v)).

    `X` may also be answers x 2 x facets, as `Study.trials` gives it: the two constraints that each
    odd-one-out answer implies. The answer then has probability
    1 / (1 + exp(-x₁·v) + exp(-x₂·v)), which is a softmax over the three possible answers.

    Parameters
    ----------
    regularisation : float
        λ, the strength of the pull towards `prior`.
    penalty : "scaled" or "plain"
        Whether each coefficient is penalised in proportion to its facet's typical size in X, so
        that a rare tag's huge distances do not let it escape, or all alike.
    prior : array of shape (facets,), optional
        Coefficients to stay near, such as a whole population's `coef_`. Zero by default.

    Attributes
    ----------
    coef_ : ndarray
        v: log-odds per unit of distance. `weights_` is v scaled to sum to the number of facets.
    hessian_ : ndarray
        The objective's curvature at v. Its inverse approximates the covariance of v.

    Examples
    --------
    >>> X = [[1.0], [-1.0]]  # three votes for a constraint, and one against it
    >>> Logistic(regularisation=1e-6).fit(X, sample_weight=[3, 1]).probability(X).round(2)
    array([0.75, 0.25])
    """

    models_answers = True

    def __init__(
        self, regularisation: float = 3.0, penalty: str = "scaled", prior: ArrayLike | None = None
    ) -> None:
        self.regularisation = regularisation
        self.penalty = penalty
        self.prior = prior

    def probability(self, X: ArrayLike) -> np.ndarray:
        """The probability of each constraint, or of each odd-one-out answer."""
        check_is_fitted(self)
        return np.exp(-log_loss(self._checked(X) @ self.coef_))

    def fit_likelihood(self, X: np.ndarray, likelihood: Likelihood) -> Self:
        """Learn from rankings or ratings, as `study.trials().fit(learner)` has it do."""
        with self._undone_on_failure():
            self._start_afresh(X.shape[-1])
            self.weights_ = self._fit(X, likelihood, size=10 * likelihood.votes.sum())
        return self

    def weight_intervals(self, *, level: float = 0.95) -> np.ndarray:
        """A facets x 2 array: each weight's interval over other `groups`, as in the report."""
        check_is_fitted(self)
        self._require_rows()
        check_number("level", level, 0, 1, strict=True)
        X, unit = self._X.reshape(len(self._X), -1, len(self.coef_)), pd.factorize(self._groups)[0]
        unit = np.where(unit < 0, len(X) + np.arange(len(X)), unit)  # no group: a row of its own
        return Uncertainty(X, PlackettLuce(self._votes), unit, self.coef_, level).over_units()

    def _learn(self, X: np.ndarray, votes: np.ndarray, new: int) -> np.ndarray:
        X = X.reshape(len(X), -1, X.shape[-1])
        return self._fit(X, PlackettLuce(votes), None if new == len(X) else self.coef_)

    def _fit(
        self,
        X: np.ndarray,
        likelihood: Likelihood,
        start: np.ndarray | None = None,
        size: float = 0,
    ) -> np.ndarray:
        return self._minimise(
            X,
            lambda v: likelihood.votes @ likelihood.losses(margins_of(X, v)),
            lambda v: likelihood.derivatives(margins_of(X, v), X),
            start,
            ridge_factor=likelihood.ridge_factor if self.prior is None else 1,
            size=size,
        )

    def _centre(self, facets: int) -> np.ndarray:
        prior = np.zeros(facets) if self.prior is None else np.asarray(self.prior, dtype=float)
        if prior.shape != (facets,) or not (np.isfinite(prior) & (prior >= 0)).all():
            raise ValueError(f"prior must be {facets} finite numbers, none of them negative.")
        return prior
