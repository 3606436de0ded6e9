"""A ridge regression on the responses to random convolutional kernels, in the manner of ROCKET.

Its features are not learnt, so they cannot adapt to the training room as a network's do.
Dempster, Petitjean and Webb, Data Mining and Knowledge Discovery 34, 2020.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg
from flax import nnx

from csijax.compiling import jit
from csijax.models.layers.time_views import zoom

_TAPS = 5
_DILATIONS = (1, 2, 4, 8)
_VIEWS = 2  # even frames, and zoomed ones
_CHANNELS_A_KERNEL = 8  # on average
_RIDGE = 0.3  # times the number of features, each of which has a variance of 1
_SHARPNESS = 9.0  # from the regression's targets of 0 and 1 to logits
_BATCH = 64


class Fitted(nnx.Variable):
    """A quantity that `KernelRidge.fit` sets, and gradient steps leave alone."""


class KernelRidge(nnx.Module):
    """(batch, time, channel) → logits, which are 0 until it is fitted.

    Each kernel mixes a few channels and filters the mixture along time. Its two features are the
    largest response, and the share of the time in which the response is above a threshold.

    Args:
        kernels: For each dilation, in each of the two views.
    """

    def __init__(self, channels: int, kernels: int, num_classes: int) -> None:
        groups = (_VIEWS, len(_DILATIONS))
        self.mixtures = Fitted(jnp.zeros((*groups, channels + 1, kernels)))
        self.taps = Fitted(jnp.zeros((*groups, _TAPS, kernels)))
        self.thresholds = Fitted(jnp.zeros((*groups, kernels)))
        self.weights = Fitted(jnp.zeros((2 * self.thresholds.size, num_classes)))
        self.bias = Fitted(jnp.zeros(num_classes))

    def __call__(self, x: jax.Array) -> jax.Array:
        features, _ = _features(x, self.mixtures[...], self.taps[...], self.thresholds[...])
        return jnp.matmul(features, self.weights[...], precision="highest") + self.bias[...]

    def fit(
        self, inputs: Callable[[np.ndarray], np.ndarray], classes: np.ndarray, seed: int
    ) -> None:
        """Draws the kernels and solves the regression, with one batch in memory at a time.

        Args:
            inputs: Gives the training examples at some positions.
        """
        rng, shape = np.random.default_rng(seed), self.mixtures.shape
        is_used = rng.random(shape) < _CHANNELS_A_KERNEL / shape[2]
        mixtures = rng.standard_normal(shape, np.float32) * is_used
        taps = rng.standard_normal(self.taps.shape, np.float32)

        # A threshold is the response to a random frame, and taps are scaled to responses near 1.
        sample, zeros = inputs(rng.integers(len(classes), size=_BATCH)), 0 * taps[:, :, 0]
        responses = np.asarray(_compiled_features(sample, mixtures, taps, zeros)[1])
        spread = responses.std(axis=0) + 1e-3
        picks = rng.integers(_BATCH, size=(1, *zeros.shape))
        thresholds = np.take_along_axis(responses, picks, axis=0)[0] / spread
        taps /= spread[:, :, None]

        def features(positions: np.ndarray) -> np.ndarray:
            batches = np.resize(positions, (-(-len(positions) // _BATCH), _BATCH))
            rows = [_compiled_features(inputs(b), mixtures, taps, thresholds)[0] for b in batches]
            return np.concatenate(rows, dtype=np.float64)[: len(positions)]

        weights, bias = _ridge(features, np.eye(self.bias.size)[classes])
        self.mixtures.set_value(mixtures)
        self.taps.set_value(taps)
        self.thresholds.set_value(thresholds)
        self.weights.set_value((_SHARPNESS * weights).astype(np.float32))
        self.bias.set_value((_SHARPNESS * bias).astype(np.float32))


def _features(
    x: jax.Array, mixtures: jax.Array, taps: jax.Array, thresholds: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """(batch, feature), and each kernel's response to one frame of each example."""
    features, samples, rows = [], [], np.arange(len(x))
    for view, signal in enumerate([jnp.pad(x, ((0, 0), (0, 0), (0, 1))), zoom(x)]):
        length = signal.shape[1]
        for group, dilation in enumerate(_DILATIONS):
            padded = jnp.pad(signal, ((0, 0), (_TAPS // 2 * dilation,) * 2, (0, 0)), mode="edge")
            mixed = jnp.matmul(padded, mixtures[view, group], precision="highest")
            shifted = [mixed[:, tap * dilation :][:, :length] for tap in range(_TAPS)]
            response = sum(map(jnp.multiply, shifted, taps[view, group]), -thresholds[view, group])
            # A ramp and not a step, so that rounding cannot change a prediction.
            features += [response.max(axis=1), jnp.clip(4 * response, -1, 1).mean(axis=1)]
            samples.append(response[rows, rows * length // len(x)])
    return jnp.hstack(features), jnp.stack(samples, axis=1).reshape(len(x), *thresholds.shape)


_compiled_features = jit(_features)


def _ridge(
    features: Callable[[np.ndarray], np.ndarray], targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Computes the weights and the bias of a ridge regression on standardised features."""
    count, centred = len(targets), targets - targets.mean(axis=0)
    sums = squares = products = np.zeros(())
    for positions in np.array_split(np.arange(count), -(-count // 2048)):
        rows = features(positions)
        sums, squares = sums + rows.sum(axis=0), squares + rows.T @ rows
        products = products + rows.T @ centred[positions]
    mean = sums / count
    squares -= np.outer(sums, mean)
    squares[np.diag_indices(len(mean))] += _RIDGE * len(mean) * (squares.diagonal() / count + 1e-6)
    weights = scipy.linalg.cho_solve(scipy.linalg.cho_factor(squares, overwrite_a=True), products)
    return weights, -mean @ weights
