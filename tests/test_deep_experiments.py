import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

from simadapt.course.experiment import stored_table
from simadapt.datasets.images import load_images
from simadapt.experiments.deep_features import benchmark as deep_benchmark
from simadapt.experiments.deep_features import full_size as deep_features
from simadapt.experiments.deep_features.benchmark import against_svml, trained_network
from simadapt.experiments.deep_features.sources import compare_widths
from simadapt.experiments.deep_features.svms import (
    error_table,
    find_mistakes,
    fit_controls,
    fit_svms,
    layer_widths,
)
from simadapt.svml.autoencoder import StackedDenoisingAutoencoder

DATASET = "rectangles-regenerated"
_, PIXELS, LABELS = load_images(DATASET, "train", 400, seed=3)
SETTINGS = {"hidden_layer_sizes": [40, 20], "epochs": 3, "finetune_epochs": 12, "random_state": 0}
METHODS = ["pixels", "layer-1", "layer-2", "joined", "svml", "network"]


@pytest.fixture(scope="module")
def fitted():
    network = StackedDenoisingAutoencoder(**SETTINGS).fit(PIXELS[:300], LABELS[:300])
    return network, fit_svms(network, PIXELS, LABELS, 100)


def test_svml_decides_by_the_kernel_with_a_width_per_layer(fitted):
    network, svms = fitted
    svm, layers = svms["svml"], network.layers(PIXELS)
    widths = layer_widths(svm, layers)
    distances = np.array([cdist(z, z, "sqeuclidean") for z in layers])
    terms = distances / widths.width.to_numpy()[:, None, None] ** 2
    decisions = np.exp(-terms.sum(axis=0))[:, svm.support_] @ svm.dual_coef_[0] + svm.intercept_
    np.testing.assert_allclose(svm.decision_function(np.hstack(layers)), decisions, atol=1e-3)
    np.testing.assert_allclose(widths.mean_squared_distance, distances.mean(axis=(1, 2)), rtol=1e-5)
    np.testing.assert_allclose(
        widths.learned_share, terms.sum(axis=(1, 2)) / terms.sum(), rtol=1e-5
    )


def test_every_svm_validates_on_the_images_that_the_network_has_not_seen(fitted):
    for svm in fitted[1].values():
        ((train, validation),) = svm.cv
        assert train.max() == 299 and validation.tolist() == list(range(300, 400))


def test_each_method_is_scored_on_its_own_layers(fitted):
    network, svms = fitted
    _, pixels, labels = load_images(DATASET, "test", 4200, seed=3)  # more than one chunk
    mistakes = find_mistakes(network, svms, pixels, labels)
    assert list(mistakes) == METHODS
    for method, layer in zip(METHODS, network.layers(pixels), strict=False):
        assert np.mean(mistakes[method] != (svms[method].predict(layer) != labels)) < 0.001
    assert mistakes.mean().max() < 0.35


def test_intervals_and_tests_agree_with_the_formulas():
    table = error_table(pd.DataFrame({"pixels": np.arange(100) < 10, "svml": np.arange(100) < 4}))
    pixels, svml = table.itertuples()
    assert (pixels.error_percent, pixels.low, pixels.high) == pytest.approx(
        (10, 5.52, 17.44), abs=0.01
    )
    assert svml.p_against_pixels == pixels.p_against_svml == pytest.approx(2 * 0.5**6)
    assert pixels.p_against_pixels == 1


def test_a_network_is_trained_once_unless_its_file_is_damaged(empty_cache):
    settings = SETTINGS | {"epochs": 1, "finetune_epochs": 1}
    first, seconds = trained_network(PIXELS, LABELS, settings)
    stored, stored_seconds = trained_network(PIXELS, LABELS, settings)
    assert stored_seconds == seconds
    assert np.array_equal(stored.transform(PIXELS), first.transform(PIXELS))
    assert np.array_equal(stored.classify(PIXELS), first.classify(PIXELS))

    (file,) = empty_cache.rglob("*.npz")
    file.write_bytes(file.read_bytes()[:1000])
    again, _ = trained_network(PIXELS, LABELS, settings)
    assert np.array_equal(again.transform(PIXELS), first.transform(PIXELS))
    other, _ = trained_network(PIXELS, 1 - LABELS, settings)
    assert not np.array_equal(other.transform(PIXELS), first.transform(PIXELS))


def test_the_whole_experiment_at_a_tiny_size(empty_cache, monkeypatch):
    job = {
        "n_train": 150,
        "n_validation": 50,
        "n_test": 70,
        "network_settings": SETTINGS,
        "seed": 3,
    }
    jobs = [{"dataset": dataset, **job} for dataset in (DATASET, "convex-regenerated")]
    monkeypatch.setattr(deep_features, "JOBS", jobs)
    monkeypatch.setattr(deep_features, "fetch", lambda name: None)
    seen = []

    def spy(pixels, labels, settings):
        seen.append(pixels)
        return trained_network(pixels, labels, settings)

    monkeypatch.setattr(deep_benchmark, "trained_network", spy)
    tables = deep_features.compute(n_jobs=1)
    assert np.array_equal(seen[0], load_images(DATASET, "train", 150, 3).pixels[:100])
    errors = tables["deep_features"]
    assert errors.method.tolist() == 2 * METHODS and (errors.test_images == 70).all()
    assert errors.published_percent.dropna().tolist() == [19.13, 19.06]
    assert (tables["deep_features_cost"].peak_memory_gb > 0.05).all()
    for figure in deep_features.draw(tables.get).values():
        assert figure.axes[1].get_title() == "convex (regenerated)"
        plt.close(figure)


def test_the_controls_keep_the_layers_shares_equal(fitted):
    network, svms = fitted
    controls, features = (
        fit_controls(svms["svml"], network, PIXELS, LABELS),
        network.transform(PIXELS),
    )
    for control in controls.values():
        exponents = control.transform(features).var(axis=0)
        shares = np.bincount(network.feature_groups_, exponents) / exponents.sum()
        np.testing.assert_allclose(shares, 1 / 3, atol=1e-3)
    assert controls["no-steps"].n_iter_ == 0 < controls["equal-shares"][-1].n_iter_
    mistakes = find_mistakes(network, controls, PIXELS, LABELS)
    assert list(mistakes) == ["no-steps", "equal-shares", "network"]


def test_learned_widths_find_the_one_useful_source():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(400, 2))
    sources = {
        "loud": 100 * rng.normal(size=(400, 3)),
        "signal": signal,
        "quiet": rng.random((400, 3)),
    }
    rows = compare_widths("disc", sources, (signal**2).sum(axis=1) < 1, 0).set_index("method")
    error = rows["error_percent"]
    assert error["svml"] < error["equal-shares"] - 2 < 40 < error["joined"]
    assert rows.loc["svml", "share_signal"] > 0.8


@pytest.mark.parametrize(
    ("name", "raw", "replicate"),
    [("rectangles", "seeds", "seed"), ("sources", "categories", "category")],
)
def test_stored_summaries_agree_with_a_paired_t_test(name, raw, replicate):
    rows = stored_table(f"{name}_{raw}")
    errors = rows.pivot(index=replicate, columns="method", values="error_percent")
    expected = stats.ttest_rel(errors["equal-shares"], errors["svml"]).confidence_interval()
    for summary in stored_table(f"{name}_summary"), against_svml(rows, replicate):
        row = summary.set_index("method").loc["equal-shares"]
        assert (row["low"], row["high"]) == pytest.approx(expected, abs=1e-4)
