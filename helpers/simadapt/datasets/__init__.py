"""Public data sets as plain tables and arrays. `download` has the rules for getting them."""

from simadapt.datasets import magnatagatune
from simadapt.datasets.download import real_or_builtin
from simadapt.datasets.images import load_images
from simadapt.datasets.magnatagatune import clean_tags, cleaning_steps
from simadapt.datasets.uci import UCI_SETS, load_labelled

__all__ = [
    "UCI_SETS",
    "clean_tags",
    "cleaning_steps",
    "load_images",
    "load_labelled",
    "magnatagatune",
    "real_or_builtin",
]
