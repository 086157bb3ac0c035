"""Held-out accuracy of every model tried on MagnaTagATune (notebooks 09 and 16)."""

from simadapt.experiments.generalisation.models import (
    GRIDS,
    KERNEL_GRID,
    STRENGTHS,
    ablation_models,
    audio_groups,
    label_weights,
    learner_models,
    resample_weights,
    richer_models,
    richest_models,
    stability,
)

__all__ = [
    "GRIDS",
    "KERNEL_GRID",
    "STRENGTHS",
    "ablation_models",
    "audio_groups",
    "label_weights",
    "learner_models",
    "resample_weights",
    "richer_models",
    "richest_models",
    "stability",
]
