"""The report put to the test: on materials, on THINGS, and on simulated studies (notebook 18)."""

from simadapt.experiments.report._planted import planted_study
from simadapt.released import old_names

__all__ = ["planted_study"]
__getattr__ = old_names(__name__)
