"""Support Vector Metric Learning (notebook 13), and the metric learners it is compared with."""

from simadapt.svml.estimator import SVML

__all__ = ["SVML"]
