"""A probability for each judgment (notebook 09)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from simadapt.learners.penalised import PenalisedLearner
from simadapt.likelihoods import Likelihood, leads_of


def log_loss(leads: np.ndarray) -> np.ndarray:
    """-ln p of each answer, from its lead over one rival or a row of leads over several."""
    loss = np.zeros(len(leads))
    for lead in leads.reshape(len(leads), -1).T:
        loss = np.logaddexp(loss, -lead)
    return loss


class Logistic(PenalisedLearner):
    """A constraint holds with probability 1 / (1 + exp(-x·v)).

    `X` may also be answers x 2 x facets, as `Study.choices` gives it: the two constraints that each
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
        return np.exp(-self._loss(self._checked(X) @ self.coef_))

    def fit_likelihood(self, X: np.ndarray, likelihood: Likelihood) -> Self:
        """Learn from rankings or ratings, as `study.trials().fit(learner)` has it do."""
        self.n_features_in_ = X.shape[-1]
        self.__dict__.pop("_X", None)  # an earlier fit's rows
        self.weights_ = self._minimise(
            X,
            lambda v: likelihood.votes @ likelihood.losses(leads_of(X, v)),
            lambda v: likelihood.derivatives(leads_of(X, v), X),
            ridge_factor=likelihood.ridge_factor if self.prior is None else 1,
            size=10 * likelihood.votes.sum(),
        )
        return self

    def _centre(self, facets: int) -> np.ndarray:
        prior = np.zeros(facets) if self.prior is None else np.asarray(self.prior, dtype=float)
        if prior.shape != (facets,) or not (np.isfinite(prior) & (prior >= 0)).all():
            raise ValueError(f"prior must be {facets} finite numbers, none of them negative.")
        return prior

    def _loss(self, leads: np.ndarray) -> np.ndarray:
        return log_loss(leads)

    def _derivatives(
        self, X: np.ndarray, votes: np.ndarray, v: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        rows = X.reshape(-1, len(v))
        leads = (rows @ v).reshape(len(X), -1)
        rival = np.exp(-leads - self._loss(leads)[:, None])  # each other answer's probability
        expected = np.einsum("jr,jrf->jf", rival, rows.reshape(len(X), -1, len(v)))
        second_moment = (rows.T * (rival * votes[:, None]).ravel()) @ rows
        return -votes @ expected, second_moment - (expected.T * votes) @ expected
