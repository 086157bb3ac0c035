import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPRegressor

from simadapt.svml.autoencoder import StackedDenoisingAutoencoder, mask

DIGITS, LABELS = load_digits(return_X_y=True)
DIGITS = (DIGITS / 16).astype(np.float32)
TRAIN, TEST = slice(1300), slice(1300, None)


def small(**settings):
    defaults = {"noise": 0.3, "finetune_noise": 0.1, "learning_rate": 3e-3, "random_state": 0}
    return StackedDenoisingAutoencoder((60, 40), **defaults | settings)


def test_masking_zeroes_its_share_and_keeps_the_mean():
    masked = mask(np.ones((300, 300), np.float32), 0.75, np.random.default_rng(0))
    assert masked.dtype == np.float32 and set(masked.flat) == {0, 4}
    assert masked.mean() == pytest.approx(1, abs=0.02)


def test_the_first_layer_denoises_new_images():
    network = small().fit(DIGITS[TRAIN])
    noisy = mask(DIGITS[TEST], 0.3, np.random.default_rng(1))
    weights, biases = network.decoders_[0]
    rebuilt = network.layers(noisy)[1] @ weights + biases
    rebuilt_error, noisy_error, mean_error = (
        np.mean((guess - DIGITS[TEST]) ** 2) for guess in (rebuilt, noisy, DIGITS.mean(axis=0))
    )
    assert rebuilt_error < 0.5 * min(noisy_error, mean_error)


def features_of(network):
    return np.hstack(network.layers(DIGITS))


def test_fine_tuning_starts_from_the_denoising_weights():
    network = small(epochs=2, finetune_epochs=4, finetune_learning_rate=1e-9).fit(DIGITS)
    before = features_of(network)
    np.testing.assert_allclose(features_of(network.finetune(DIGITS, LABELS)), before, atol=1e-4)


@pytest.mark.parametrize("labels", [LABELS, np.where(LABELS < 5, "low", "high")], ids=["10", "2"])
def test_fine_tuning_moves_every_layer_and_beats_a_linear_model(labels):
    network = small(finetune_learning_rate=3e-3, finetune_epochs=40).fit(DIGITS[TRAIN])
    before = [weights.copy() for weights, _ in network.encoders_]
    network.finetune(DIGITS[TRAIN], labels[TRAIN])
    for old, (new, _) in zip(before, network.encoders_, strict=True):
        assert abs(new - old).max() > 0.01
    linear = LogisticRegression().fit(DIGITS[TRAIN], labels[TRAIN])
    accuracy = np.mean(network.predict(DIGITS[TEST]) == labels[TEST])
    assert accuracy > linear.score(DIGITS[TEST], labels[TEST])


def test_the_seed_decides_the_network():
    network = small(epochs=1, finetune_epochs=1)
    features = features_of(network.fit(DIGITS, LABELS))
    in_two_steps = clone(network).fit(DIGITS).finetune(DIGITS, LABELS)
    assert np.array_equal(features, features_of(in_two_steps))
    assert not np.allclose(
        features, features_of(network.set_params(random_state=1).fit(DIGITS, LABELS))
    )


def test_an_interrupt_stops_training(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(MLPRegressor, "_backprop", interrupt)
    with pytest.raises(KeyboardInterrupt):
        small().fit(DIGITS)


def test_labels_are_needed_to_classify():
    with pytest.raises(ValueError, match="two classes"):
        small().fit(DIGITS, np.zeros(len(DIGITS)))
    with pytest.raises(ValueError, match="fine-tuned"):
        small(epochs=1).fit(DIGITS).predict(DIGITS)
