"""Named descriptors of a text: words and spelling in common, and length."""

import re
import unicodedata
from functools import partial

import numpy as np

from simadapt.features.extract import NAMED, Descriptor, Extractor, Values

VERSION = "1"
DESCRIPTORS = {
    "words": Descriptor("jaccard", "The share of two texts' words that they have in common."),
    "spelling": Descriptor(
        "jaccard", "The share of runs of three letters in common, so that 'walk' is near 'walked'."
    ),
    "length": Descriptor("absolute", "The number of characters, on a log scale."),
}


def describe(text: str) -> Values:
    text = unicodedata.normalize("NFKC", text).casefold()
    # Python's \w would cut a word at each vowel sign, in scripts such as Devanagari.
    plain = "".join(" " if unicodedata.category(c)[0] in "PZC" else c for c in text)
    words = plain.split()
    return {
        "words": frozenset(words),
        "spelling": frozenset(re.findall("(?=(...))", f" {' '.join(words)} ")),
        "length": np.log2(len(text)),
    }


EXTRACTOR = Extractor(NAMED, "text", VERSION, partial(map, describe), DESCRIPTORS.__getitem__)
