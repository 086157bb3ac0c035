"""LMNN and ITML against numbers recorded from metric-learn (see tests/reference)."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

from simadapt.svml.neighbour_metrics import fit_itml, fit_lmnn, itml_metric

RECORD = json.loads((Path(__file__).parent / "reference" / "metric_learn.json").read_bytes())
FEATURES, LABELS = scale(load_wine().data[:, :5]), load_wine().target


def relative_difference(M, recorded):
    return np.linalg.norm(M - recorded) / np.linalg.norm(recorded)


def test_itml_agrees_with_metric_learn():
    first, second = np.transpose(RECORD["pairs"])
    differences, similar = FEATURES[first] - FEATURES[second], LABELS[first] == LABELS[second]
    M = itml_metric(differences, similar, RECORD["near"], RECORD["far"], tol=1e-9)
    assert relative_difference(M, RECORD["itml"]) < 1e-6


def test_lmnn_agrees_with_metric_learn():
    L = fit_lmnn(FEATURES, LABELS)
    assert relative_difference(L.T @ L, RECORD["lmnn"]) < 0.01


@pytest.mark.parametrize("learn", [fit_itml, fit_lmnn])
def test_the_informative_column_gets_most_weight_despite_duplicates(learn):
    rows = np.tile(np.random.default_rng(0).normal(size=(80, 3)), (2, 1))
    L = learn(rows, rows[:, 1] > 0)
    assert np.diag(L.T @ L).argmax() == 1


def test_impossible_input_is_refused():
    with pytest.raises(ValueError, match="rows that differ"):
        fit_itml(np.ones((6, 2)), np.arange(6) % 2)
    with pytest.raises(ValueError, match="in every class"):
        fit_lmnn(np.eye(6), np.arange(6) % 2)
