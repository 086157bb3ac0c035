"""Learners of facet weights, and the richer models. Arrays go in, and weights come out."""

from simadapt.learners._richer import KernelRanker, Mahalanobis
from simadapt.learners.base import Learner, to_valid
from simadapt.learners.measures import parked_share, shares, typical_size, unopposed, violated
from simadapt.learners.names import ADDED_LEARNERS, PAPER_LEARNERS

__all__ = [
    "ADDED_LEARNERS",
    "KernelRanker",
    "Learner",
    "Mahalanobis",
    "PAPER_LEARNERS",
    "parked_share",
    "shares",
    "to_valid",
    "typical_size",
    "unopposed",
    "violated",
]
