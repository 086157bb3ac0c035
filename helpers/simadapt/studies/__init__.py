"""A study and its parts: facets, distances, constraints and answers; the built-in studies."""

from simadapt.reading.labelled import read_labelled
from simadapt.reading.notes import StudyWarning
from simadapt.studies._extracted import with_features
from simadapt.studies.constraints import (
    ITEMS,
    VOTES,
    cancel_opposites,
    from_judgments,
    pair_graph,
    remove_cycles,
)
from simadapt.studies.facets import metric_check, normalise
from simadapt.studies.loading import load_unanswered
from simadapt.studies.materials import generate_materials, load_materials
from simadapt.studies.music import feature_vectors
from simadapt.studies.shapes import load_shapes
from simadapt.studies.simulated import aggregate_segments, planted_weights, simulate_segments
from simadapt.studies.things import load_things
from simadapt.studies.toy import pebble_rows, pebbles

__all__ = [
    "ITEMS",
    "VOTES",
    "StudyWarning",
    "aggregate_segments",
    "cancel_opposites",
    "feature_vectors",
    "from_judgments",
    "generate_materials",
    "load_materials",
    "load_shapes",
    "load_things",
    "load_unanswered",
    "metric_check",
    "normalise",
    "pair_graph",
    "pebble_rows",
    "pebbles",
    "planted_weights",
    "read_labelled",
    "remove_cycles",
    "simulate_segments",
    "with_features",
]
