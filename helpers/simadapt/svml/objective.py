"""The smoothed validation error as a function of L and C, and its descent (notebook 13)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import OptimizeResult, minimize
from scipy.special import expit

from simadapt.svml.metrics import Metric, to_kernel
from simadapt.svml.svm import solve_svm

OPTIMIZERS = {"lbfgs": "L-BFGS-B", "cg": "CG"}
LOG_BOUNDS = np.log([1e4, 1e2])  # the factors by which C and the size of L can change
SIZE_PENALTY = 0.01
LARGEST_CHANGE = 8.0  # of an entry of A; it keeps a wild trial step from overflowing


class Fold(NamedTuple):
    train: np.ndarray
    validation: np.ndarray  # the rows whose loss is descended
    stopping: np.ndarray = np.empty(0, dtype=int)  # rows that are only watched


class Evaluation(NamedTuple):
    loss: float
    L_gradient: np.ndarray
    C_gradient: float
    error: float
    stopping_loss: float  # NaN without stopping rows


class ValidationLoss:
    """The mean of σ(-β y h) over the validation rows of every fold.

    `signs` has a row of -1 and +1 for each two-class problem. All folds and problems share one
    kernel matrix, and each SVM starts from the support vectors that it had in the last call.
    `weights` multiply each row's cost in the SVMs, and its part in every mean.
    """

    def __init__(
        self,
        metric: Metric,
        signs: np.ndarray,
        folds: Sequence[Fold],
        steepness: float,
        weights: np.ndarray | None = None,
    ) -> None:
        self.metric, self.steepness = metric, steepness
        self._machines = [(fold, problem) for fold in folds for problem in signs]
        self._supports = [fold.train for fold, _ in self._machines]
        self._weights = np.ones(signs.shape[1]) if weights is None else weights
        self._validation_weights = self._weights[
            np.concatenate([fold.validation for fold, _ in self._machines])
        ]
        self._stopping_weights = self._weights[
            np.concatenate([fold.stopping for fold, _ in self._machines])
        ]

    def __call__(self, L: np.ndarray, C: float) -> Evaluation:
        kernel = to_kernel(self.metric.distances(L))
        # Each SVM's loss changes by pullᵀ dK coefficients when the kernel changes by dK.
        pulls, coefficients = np.zeros((2, len(self._machines), len(kernel)))
        margins, stopping_margins, C_gradient = [], [], 0.0
        weights, total_weight = self._weights, self._validation_weights.sum()
        for i, ((train, validation, stopping), signs) in enumerate(self._machines):
            svm = solve_svm(
                kernel, signs, C, train=train, support=self._supports[i], weights=weights
            )
            self._supports[i], coefficients[i] = svm.support, svm.coefficients
            margins.append(signs[validation] * svm.decisions[validation])
            stopping_margins.append(signs[stopping] * svm.decisions[stopping])

            losses = self._smoothed(margins[-1])
            slopes = -self.steepness * signs[validation] * losses * (1 - losses)
            pulls[i] = np.bincount(
                validation, weights[validation] * slopes / total_weight, len(kernel)
            )
            # The one linear solve, with the factor that trained the SVM.
            adjoint, _ = svm.system.solve((kernel @ pulls[i])[svm.support], pulls[i].sum())
            pulls[i, svm.support] -= adjoint
            C_gradient += adjoint @ (svm.coefficients / weights)[svm.support] / C**2

        kernel *= -pulls.T @ coefficients  # now the loss's slope in each squared distance
        every_margin, watched = np.concatenate(margins), np.concatenate(stopping_margins)
        stopping_loss = np.nan
        if len(watched):
            stopping_loss = np.average(self._smoothed(watched), weights=self._stopping_weights)
        return Evaluation(
            loss=float(np.average(self._smoothed(every_margin), weights=self._validation_weights)),
            L_gradient=self.metric.gradient(L, kernel),
            C_gradient=float(C_gradient),
            error=float(np.average(every_margin <= 0, weights=self._validation_weights)),
            stopping_loss=float(stopping_loss),
        )

    def _smoothed(self, margins: np.ndarray) -> np.ndarray:
        return expit(-self.steepness * margins)


class Descent(NamedTuple):
    L: np.ndarray
    C: float
    history: pd.DataFrame


class PenalisedLoss:
    """θ -> the objective and its gradient. It keeps a record of every θ that it is asked about.

    The optimiser's variables θ = (u, s, A) are all 0 at the start:

        C = C_0 exp(u),  L = exp(s) (L_0 + reach∘sinh A),  penalty = λ (|A|² + (u² + s²) / 100).

    So the shape of the metric is held near the start, while its size and C are nearly free. The
    sinh leaves small changes as they are and makes large ones cheaper, so that one feature can grow
    to many times the others if the evidence is strong. u and s pass through a tanh that bounds
    them, which keeps K + I/C invertible with duplicate rows.
    """

    def __init__(self, loss: ValidationLoss, start_C: float, strength: float) -> None:
        self.loss, self.start_C = loss, start_C
        self.strengths = np.full(2 + loss.metric.start.size, strength)
        self.strengths[:2] *= SIZE_PENALTY
        self.records: dict[bytes, dict[str, float]] = {}

    def unpack(self, theta: np.ndarray) -> tuple[np.ndarray, float]:
        metric = self.loss.metric
        cost_factor, size = _factors(theta)
        change = np.sinh(_shape(theta)).reshape(metric.start.shape)
        L = size * (metric.start + metric.reach * change)
        return L, float(self.start_C * cost_factor)

    def __call__(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        L, C = self.unpack(theta)
        at = self.loss(L, C)
        objective = at.loss + float(self.strengths @ theta**2)
        self.record(theta, objective, at, C)
        log_gradient = np.array([C * at.C_gradient, np.sum(L * at.L_gradient)])
        log_gradient *= 1 - np.tanh(theta[:2] / LOG_BOUNDS) ** 2
        change_gradient = _factors(theta)[1] * (self.loss.metric.reach * at.L_gradient).ravel()
        change_gradient *= np.cosh(_shape(theta)) * (_shape(theta) == theta[2:])
        gradient = np.concatenate([log_gradient, change_gradient])
        return objective, gradient + 2 * self.strengths * theta

    def record(self, theta: np.ndarray, objective: float, at: Evaluation, C: float) -> None:
        self.records[theta.tobytes()] = {
            "objective": objective,
            "loss": at.loss,
            "error": at.error,
            "stopping_loss": at.stopping_loss,
            "C": C,
            "evaluations": len(self.records) + 1,
        }


def descend(
    objective: PenalisedLoss, optimizer: str, max_iter: int, tol: float, patience: int
) -> Descent:
    """Run the optimiser. With stopping rows, the result is the step that did best on them."""
    path = [np.zeros(len(objective.strengths))]

    def trace(column: str) -> np.ndarray:
        return np.array([objective.records[theta.tobytes()][column] for theta in path])

    def best_step() -> int:
        watched = trace("stopping_loss")
        return len(path) - 1 if np.isnan(watched[0]) else int(watched.argmin())

    def after_step(intermediate_result: OptimizeResult) -> None:
        path.append(intermediate_result.x.copy())
        values = trace("objective")
        stalled = len(values) > 2 and values[-3] - values[-1] < tol * values[-1]
        if stalled or len(path) - 1 - best_step() >= patience:
            raise StopIteration

    if max_iter == 0:
        objective(path[0])
    else:
        options = {"maxiter": max_iter, "gtol": 1e-7}
        method = OPTIMIZERS[optimizer]
        minimize(objective, path[0], jac=True, method=method, callback=after_step, options=options)
    history = pd.DataFrame([objective.records[theta.tobytes()] for theta in path])
    history["kept"] = history.index == best_step()
    return Descent(*objective.unpack(path[best_step()]), history.rename_axis("step"))


def _factors(theta: np.ndarray) -> np.ndarray:
    return np.exp(LOG_BOUNDS * np.tanh(theta[:2] / LOG_BOUNDS))


def _shape(theta: np.ndarray) -> np.ndarray:
    return theta[2:].clip(-LARGEST_CHANGE, LARGEST_CHANGE)
