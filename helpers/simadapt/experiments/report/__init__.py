"""The report put to the test: on materials, on THINGS, and on simulated studies (notebook 18)."""

from simadapt.experiments.report._planted import planted_study

__all__ = ["planted_study"]
