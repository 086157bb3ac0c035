"""Support Vector Metric Learning, the metric learners it is compared with, and the autoencoder."""

from simadapt.svml.autoencoder import StackedDenoisingAutoencoder
from simadapt.svml.estimator import SVML
from simadapt.svml.metrics import FullMetric
from simadapt.svml.neighbour_metrics import itml as fit_itml
from simadapt.svml.neighbour_metrics import itml_metric, lmnn_loss, target_neighbours
from simadapt.svml.neighbour_metrics import lmnn as fit_lmnn
from simadapt.svml.objective import Fold, ValidationLoss
from simadapt.svml.svm import solve_svm

__all__ = [
    "Fold",
    "FullMetric",
    "SVML",
    "StackedDenoisingAutoencoder",
    "ValidationLoss",
    "fit_itml",
    "fit_lmnn",
    "itml_metric",
    "lmnn_loss",
    "solve_svm",
    "target_neighbours",
]
