"""What SVML descends: the shapes that L can take, and the smoothed validation error in L and C.

Notebook 13 derives the gradient. L is stored as its free entries only: a matrix, one scale per
column, or one scale per group. Each shape has

    start          the L that the descent sets out from. It gives every column (or group) an equal
                   share of a mean squared distance of 1
    unit           how far each entry is expected to move: the unit in which its change is penalised
    distances(L)   |L(z_i - z_j)|² for every pair of rows, in a new array
    gradient(L, W) the gradient in L of Σ W_ij |L(z_i - z_j)|²
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import OptimizeResult, minimize
from scipy.special import expit

from simadapt.svml.svm import solve_svm, squared_distances, to_kernel

OPTIMIZERS = {"lbfgs": "L-BFGS-B", "cg": "CG"}
LOG_BOUNDS = np.log([1e4, 1e2])  # the factors by which C and the size of L can change
SIZE_PENALTY = 0.01
LARGEST_CHANGE = 8.0  # of an entry of A; it keeps a long trial step from overflowing


def equal_shares(variances: np.ndarray) -> np.ndarray:
    """The starting scales. What is constant gets 0, and stays there."""
    varies = variances > 0
    scales = np.zeros(len(variances))
    scales[varies] = 1 / np.sqrt(2 * varies.sum() * variances[varies])
    return scales


def laplacian_times(weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The matrix G with rowsᵀG = Σ weights_ij (z_i - z_j)(z_i - z_j)ᵀ, without visiting pairs."""
    padded = np.column_stack([rows, np.ones(len(rows))])
    sums = weights @ padded + weights.T @ padded
    return sums[:, -1:] * rows - sums[:, :-1]


class FullMetric:
    """L is a matrix: square, or with fewer rows for a metric of low rank."""

    def __init__(self, rows: np.ndarray, start: np.ndarray, unit: np.ndarray) -> None:
        self.rows, self.start, self.unit = rows, start, unit

    @classmethod
    def square(cls, rows: np.ndarray, variances: np.ndarray) -> "FullMetric":
        # A row's p - 1 mixing entries together get the unit of its one diagonal entry. Otherwise
        # their number alone would let them fit the validation rows' noise.
        scales = equal_shares(variances)
        relative_unit = np.full((len(scales), len(scales)), len(scales) ** -0.5)
        np.fill_diagonal(relative_unit, 1)
        return cls(rows, np.diag(scales), relative_unit * scales)

    def truncated(self, L: np.ndarray, rank: int) -> "FullMetric":
        """The metric that starts from the `rank` directions in which L spreads the rows most."""
        mapped = self.rows @ L.T
        directions = np.linalg.eigh(mapped.T @ mapped).eigenvectors[:, ::-1][:, :rank]
        return FullMetric(self.rows, directions.T @ L, np.tile(np.diag(self.start), (rank, 1)))

    def distances(self, L: np.ndarray) -> np.ndarray:
        mapped = self.rows @ L.T
        return squared_distances(mapped, mapped.copy())  # for narrow rows gemm beats syrk

    def gradient(self, L: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return 2 * laplacian_times(weights, self.rows @ L.T).T @ self.rows


class DiagonalMetric:
    """L is one scale per column."""

    def __init__(self, rows: np.ndarray, variances: np.ndarray) -> None:
        self.rows = rows
        self.start = self.unit = equal_shares(variances)

    def distances(self, L: np.ndarray) -> np.ndarray:
        return squared_distances(self.rows * L, self.rows * L)

    def gradient(self, L: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return 2 * L * np.einsum("ij,ij->j", self.rows, laplacian_times(weights, self.rows))


class GroupedMetric:
    """L is one scale per group of columns. A step's cost does not depend on their number."""

    def __init__(self, rows: np.ndarray, variances: np.ndarray, groups: np.ndarray) -> None:
        self.start = equal_shares(np.bincount(groups, variances))
        # A lone group has no shape to learn, only the overall scale that every metric has.
        self.unit = self.start * (len(self.start) > 1)
        self.group_distances = np.empty((len(self.start), len(rows), len(rows)))
        for group, distances in enumerate(self.group_distances):
            columns = rows[:, groups == group]
            distances[:] = squared_distances(columns, columns)

    def distances(self, L: np.ndarray) -> np.ndarray:
        return np.tensordot(L**2, self.group_distances, axes=1)

    def gradient(self, L: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return 2 * L * np.tensordot(self.group_distances, weights, axes=2)


Metric = FullMetric | DiagonalMetric | GroupedMetric


class Fold(NamedTuple):
    train: np.ndarray
    validation: np.ndarray  # the rows whose loss is descended
    stopping: np.ndarray = np.empty(0, dtype=int)  # rows that only decide when to stop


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
        self._svms = [(fold, problem) for fold in folds for problem in signs]
        self._supports = [fold.train for fold, _ in self._svms]
        self._weights = np.ones(signs.shape[1]) if weights is None else weights
        validation = np.concatenate([fold.validation for fold, _ in self._svms])
        stopping = np.concatenate([fold.stopping for fold, _ in self._svms])
        self._validation_weights = self._weights[validation]
        self._stopping_weights = self._weights[stopping]

    def __call__(self, L: np.ndarray, C: float) -> Evaluation:
        kernel = to_kernel(self.metric.distances(L))
        # Each SVM's loss changes by sensitivityᵀ dK coefficients when the kernel changes by dK.
        sensitivities, coefficients = np.zeros((2, len(self._svms), len(kernel)))
        margins, stopping_margins, C_gradient = [], [], 0.0
        weights, total_weight = self._weights, self._validation_weights.sum()
        for i, ((train, validation, stopping), signs) in enumerate(self._svms):
            svm = solve_svm(
                kernel, signs, C, train=train, support=self._supports[i], weights=weights
            )
            self._supports[i], coefficients[i] = svm.support, svm.coefficients
            margins.append(signs[validation] * svm.decisions[validation])
            stopping_margins.append(signs[stopping] * svm.decisions[stopping])

            losses = self._smoothed(margins[-1])
            slopes = -self.steepness * signs[validation] * losses * (1 - losses)
            sensitivities[i, validation] = weights[validation] * slopes / total_weight
            # The one linear solve, with the factor that trained the SVM.
            adjoint, _ = svm.system.solve(
                (kernel @ sensitivities[i])[svm.support], sensitivities[i].sum()
            )
            sensitivities[i, svm.support] -= adjoint
            C_gradient += adjoint @ (svm.coefficients / weights)[svm.support] / C**2

        kernel *= -sensitivities.T @ coefficients  # now the loss's slope in each squared distance
        every_margin, at_stopping = np.concatenate(margins), np.concatenate(stopping_margins)
        stopping_loss = np.nan
        if len(at_stopping):
            stopping_loss = np.average(self._smoothed(at_stopping), weights=self._stopping_weights)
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

        C = C_0 exp(u),  L = exp(s) (L_0 + unit∘sinh A),  penalty = λ (|A|² + (u² + s²) / 100).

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
        cost_factor, size = _cost_and_size(theta)
        change = np.sinh(_shape(theta)).reshape(metric.start.shape)
        L = size * (metric.start + metric.unit * change)
        return L, float(self.start_C * cost_factor)

    def __call__(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        L, C = self.unpack(theta)
        at = self.loss(L, C)
        objective = at.loss + float(self.strengths @ theta**2)
        self.record(theta, objective, at, C)
        log_gradient = np.array([C * at.C_gradient, np.sum(L * at.L_gradient)])
        log_gradient *= 1 - np.tanh(theta[:2] / LOG_BOUNDS) ** 2
        change_gradient = _cost_and_size(theta)[1] * (self.loss.metric.unit * at.L_gradient).ravel()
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
        losses = trace("stopping_loss")
        return len(path) - 1 if np.isnan(losses[0]) else int(losses.argmin())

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


def _cost_and_size(theta: np.ndarray) -> np.ndarray:
    return np.exp(LOG_BOUNDS * np.tanh(theta[:2] / LOG_BOUNDS))


def _shape(theta: np.ndarray) -> np.ndarray:
    return theta[2:].clip(-LARGEST_CHANGE, LARGEST_CHANGE)
