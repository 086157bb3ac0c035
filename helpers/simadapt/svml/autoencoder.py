"""A stacked denoising autoencoder, made of scikit-learn's multilayer perceptrons.

Layer 0 is the input, and layer t is z^(t) = max(0, z^(t-1) W_t + b_t). All arithmetic is float32.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.neural_network import MLPClassifier, MLPRegressor

Layer = tuple[np.ndarray, np.ndarray]  # weights and biases


def mask(rows: np.ndarray, noise: float, rng: np.random.Generator) -> np.ndarray:
    """Zero each entry with probability `noise`, and enlarge the rest to keep its expected value."""
    return rows * (rng.random(rows.shape, dtype=np.float32) >= noise) / float(1 - noise)


@dataclass(repr=False, eq=False)
class StackedDenoisingAutoencoder(BaseEstimator):
    """Learn layers of features by denoising, then fine-tune them on labels if there are any.

    Fine-tuned features have seen the labels, so validate whatever is built on them with rows that
    `fit` was not given.

    Parameters
    ----------
    hidden_layer_sizes : sequence of int
        The number of units in each hidden layer.
    noise, finetune_noise : float
        The share of entries masked: of each layer's input while it learns to denoise, and of the
        network's input during fine-tuning.
    epochs, finetune_epochs : int
        Passes over the rows, each with fresh noise: for each layer, and for fine-tuning.
    learning_rate, finetune_learning_rate : float
        Adam's step sizes. The last quarter of fine-tuning takes steps a tenth as long.
    batch_size : int
        Rows per step.
    random_state : int
        Decides the starting weights, the noise and the order of the rows.

    Attributes
    ----------
    encoders_ : list of (weights, biases)
        One for each hidden layer.
    decoders_ : list of (weights, biases)
        Each maps a hidden layer back to the one below. Empty after fine-tuning, which moves the
        encoders away from them.
    head_ : (weights, biases) or None
        After fine-tuning, the logistic output layer.
    classes_ : array
        After fine-tuning, the classes.

    References
    ----------
    Vincent, Larochelle, Bengio and Manzagol, "Extracting and Composing Robust Features with
    Denoising Autoencoders", ICML 2008.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> pixels = load_digits().data / 16
    >>> network = StackedDenoisingAutoencoder([20, 10], epochs=1).fit(pixels)
    >>> [layer.shape for layer in network.layers(pixels)]
    [(1797, 64), (1797, 20), (1797, 10)]
    """

    hidden_layer_sizes: Sequence[int] = (300, 300, 300)
    noise: float = 0.5
    epochs: int = 20
    learning_rate: float = 1e-3
    finetune_noise: float = 0.5
    finetune_epochs: int = 20
    finetune_learning_rate: float = 1e-3
    batch_size: int = 64
    random_state: int = 0

    def fit(self, X: np.ndarray, y: np.ndarray | None = None) -> "StackedDenoisingAutoencoder":
        """Train one layer after another to denoise X (n, p). Given labels y (n,), `finetune`."""
        rows, rng = np.asarray(X, dtype=np.float32), self._generator(stage=0)
        encoders, decoders = [], []
        for units in self.hidden_layer_sizes:
            options = self._options([units], self.learning_rate, len(rows), rng)
            network = MLPRegressor(**options)
            encoder, decoder = _train(network, rows, rows, self.noise, self.epochs, rng)
            encoders.append(encoder)
            decoders.append(decoder)
            rows = _encode(rows, encoder)
        self.encoders_, self.decoders_ = encoders, decoders
        self.head_: Layer | None = None
        return self if y is None else self.finetune(X, y)

    def finetune(self, X: np.ndarray, y: np.ndarray) -> "StackedDenoisingAutoencoder":
        """Put a logistic layer on the fitted stack, and train all layers on X (n, p) and y (n,)."""
        rows, rng = np.asarray(X, dtype=np.float32), self._generator(stage=1)
        classes, targets = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise ValueError("Fine-tuning needs at least two classes; y has one class.")
        layers, sizes = self.encoders_, [len(biases) for _, biases in self.encoders_]
        slow_epochs = self.finetune_epochs // 4
        for pace, epochs in (1, self.finetune_epochs - slow_epochs), (0.1, slow_epochs):
            options = self._options(sizes, pace * self.finetune_learning_rate, len(rows), rng)
            network = MLPClassifier(**options)
            # A first step creates the weights, which can then be overwritten.
            blank = np.zeros((network.batch_size, rows.shape[1]), np.float32)
            _epoch(network, blank, targets[: len(blank)], classes=np.arange(len(classes)))
            network.coefs_[-1][:] = 0
            for t, (weights, biases) in enumerate(_shift_input(layers, rows.mean(axis=0))):
                network.coefs_[t][:], network.intercepts_[t][:] = weights, biases
            layers = _train(network, rows, targets, self.finetune_noise, epochs, rng)
        *self.encoders_, self.head_ = layers
        self.decoders_, self.classes_ = [], classes
        return self

    def layers(self, X: np.ndarray) -> list[np.ndarray]:
        """The input X (n, p), and then each hidden layer's features (n, units)."""
        layers = [np.asarray(X, dtype=np.float32)]
        for encoder in self.encoders_:
            layers.append(_encode(layers[-1], encoder))
        return layers

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The class that the fine-tuned network itself gives to each row of X (n, p)."""
        top = self.layers(X)[-1]
        if self.head_ is None:
            raise ValueError("Only a fine-tuned network can classify: give fit the labels.")
        scores = top @ self.head_[0] + self.head_[1]
        winners = (scores[:, 0] > 0).astype(int) if scores.shape[1] == 1 else scores.argmax(axis=1)
        return self.classes_[winners]

    def _generator(self, stage: int) -> np.random.Generator:
        seed = np.random.RandomState(self.random_state).randint(2**31 - 1)
        return np.random.default_rng([seed, stage])

    def _options(
        self, sizes: list[int], rate: float, n_rows: int, rng: np.random.Generator
    ) -> dict[str, Any]:
        return {
            "hidden_layer_sizes": sizes,
            "learning_rate_init": rate,
            "alpha": 0,  # the noise is the only regulariser
            "batch_size": min(self.batch_size, n_rows),
            # With a plain number, every call of partial_fit would shuffle in the same way.
            "random_state": np.random.RandomState(rng.integers(2**31)),
        }


def _encode(rows: np.ndarray, layer: Layer) -> np.ndarray:
    return np.maximum(rows @ layer[0] + layer[1], 0)


def _train(
    network: MLPClassifier | MLPRegressor,
    rows: np.ndarray,
    targets: np.ndarray,
    noise: float,
    epochs: int,
    rng: np.random.Generator,
) -> list[Layer]:
    """Train on noisy, centred rows. The layers returned take rows that are not centred."""
    mean = rows.mean(axis=0)
    for _ in range(epochs):
        _epoch(network, mask(rows, noise, rng) - mean, targets)
    return _shift_input(list(zip(network.coefs_, network.intercepts_, strict=True)), -mean)


def _epoch(
    network: MLPClassifier | MLPRegressor, rows: np.ndarray, targets: np.ndarray, **options: Any
) -> None:
    # scikit-learn turns Ctrl-C into a warning. Training would go on, with part of an epoch lost.
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Training interrupted")
        try:
            network.partial_fit(rows, targets, **options)
        except UserWarning as warning:
            if isinstance(warning.__context__, KeyboardInterrupt):
                raise warning.__context__ from None
            raise


def _shift_input(layers: list[Layer], shift: np.ndarray) -> list[Layer]:
    """Layers that do to z what the given ones do to z + shift."""
    (weights, biases), *rest = layers
    return [(weights, biases + shift @ weights), *rest]
