"""Similarities that release 0.3 saved, with the values and distances that it computed."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from simadapt import Similarity, Study
from simadapt.studies import with_features

pytestmark = pytest.mark.usefixtures("empty_cache")
FOLDER = Path(__file__).with_name("released") / "0.3" / "similarities"
EXPECTED = json.loads((FOLDER / "expected.json").read_bytes())


def stored_items(name):
    def cell(value):
        if not isinstance(value, list):
            return value
        return frozenset(value) if isinstance(value[0], str) else np.array(value)

    columns = {column: list(map(cell, cells)) for column, cells in EXPECTED[name]["items"].items()}
    return pd.DataFrame(columns, list("abcde"))


@pytest.mark.parametrize("name", EXPECTED)
def test_it_opens_whole(name):
    similarity = Similarity.load(path := FOLDER / f"{name}.json")
    assert similarity.weights.to_dict() == EXPECTED[name]["weights"]
    assert np.allclose(similarity.distances(stored_items(name)), EXPECTED[name]["distances"])
    stored = json.loads(path.read_bytes())
    stored["dialect"]["real"] = None  # a setting that the release did not have
    assert json.loads(json.dumps(similarity.to_dict())) == stored


def test_new_pictures_are_described_as_they_were():
    distances = Similarity.load(FOLDER / "pictures.json").distances(sorted(FOLDER.glob("*.png")))
    assert np.allclose(distances, EXPECTED["pictures"]["distances"], rtol=1e-3)


def test_new_sounds_are_refused_only_if_the_corrected_attack_has_a_weight():
    similarity, files = Similarity.load(FOLDER / "sounds.json"), sorted(FOLDER.glob("*.wav"))
    with pytest.raises(ValueError, match="'attack' changed since.*Fit again"):
        similarity.neighbours(files[0], stored_items("sounds"))
    study = with_features(Study(pd.DataFrame({"sound": map(str, files)}), [[0, 1, 2]]), "named")
    with pytest.raises(ValueError, match="Fit again"):
        similarity.score(study)
    similarity.weights["attack"] = 0
    expected = similarity.distances(stored_items("sounds"))
    assert np.allclose(similarity.distances(files), expected, rtol=0.01)
