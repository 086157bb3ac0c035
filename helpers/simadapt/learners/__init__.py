"""Learners of facet weights, and the richer models. Arrays go in, and weights come out."""

from simadapt.learners.base import to_valid
