"""A study and its parts: facets, distances, constraints and answers; the built-in studies."""

from simadapt.checks import StudyWarning
from simadapt.reading.items import read_labelled
from simadapt.studies.built_in.materials import load_materials
from simadapt.studies.extracted import with_features
