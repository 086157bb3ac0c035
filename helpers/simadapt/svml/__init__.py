"""Support Vector Metric Learning, the metric learners it is compared with, and the autoencoder."""

from simadapt.svml.estimator import SVML
from simadapt.svml.neighbour_metrics import fit_itml, fit_lmnn
