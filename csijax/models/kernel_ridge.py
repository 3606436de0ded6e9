"""A ridge regression on the responses to random convolutional kernels, in the manner of ROCKET.

These features are not learnt, so they cannot adapt to the training room as a network's do.
Dempster, Petitjean and Webb, Data Mining and Knowledge Discovery 34, 2020.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg
from flax import nnx

from csijax.compiling import jit
from csijax.models.layers.zoom import zoom

_TAPS = 5
_DILATIONS = (1, 2, 4, 8)
_STATISTICS = 5  # of a kernel in the even view and one in the zoomed view, together
_OUTLINE_FRAMES = 8
_CHANNELS_A_KERNEL = 8  # on average
_RIDGE = 0.1  # times the number of features, each of which has a variance of 1
_BATCH = 32
_BLOCK = 2048  # examples whose features are in memory at once
# Neighbouring examples are views or windows of one recording, and add little to each other.
_ENOUGH_EXAMPLES, _WIDEST_STRIDE = 1280, 4

# Positions among the training examples → their rows.
Rows = Callable[[np.ndarray], np.ndarray]


class Fitted(nnx.Variable):
    """A quantity that is set in closed form, and that gradient steps leave alone."""


class KernelRidge(nnx.Module):
    """Estimates centred one-hot classes from (batch, time, channel). It gives 0 until it is fitted.

    Each kernel mixes a few channels and filters the mixture along time, in even frames or in zoomed
    ones. Its features are the largest response, how often the response is above a threshold and,
    in zoomed frames, how late. The regression also gets an outline of the zoomed signal, and any
    `learnt` features.

    Args:
        kernels: For each dilation, in each of the two views.
        learnt: The number of learnt features.
    """

    def __init__(self, channels: int, kernels: int, learnt: int, num_classes: int) -> None:
        groups = (2, len(_DILATIONS))
        self.mixtures = Fitted(jnp.zeros((*groups, channels + 1, kernels)))
        self.taps = Fitted(jnp.zeros((*groups, _TAPS, kernels)))
        self.thresholds = Fitted(jnp.zeros((*groups, kernels)))
        features = _STATISTICS * len(_DILATIONS) * kernels + _OUTLINE_FRAMES * (channels + 1)
        self.weights = Fitted(jnp.zeros((features + learnt, num_classes)))
        self.bias = Fitted(jnp.zeros(num_classes))

    def __call__(self, x: jax.Array, learnt: jax.Array) -> jax.Array:
        random, _ = _features(x, self.mixtures[...], self.taps[...], self.thresholds[...])
        features = jnp.hstack([random, learnt])
        return jnp.matmul(features, self.weights[...], precision="highest") + self.bias[...]

    def fit(
        self,
        inputs: Rows,
        embed: Callable[[np.ndarray], jax.Array],
        classes: np.ndarray,
        seed: int,
    ) -> None:
        """Draws the kernels and solves the regression.

        Args:
            embed: Gives the learnt features of a batch of inputs.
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

        stride = np.clip(len(classes) / _ENOUGH_EXAMPLES, 1, _WIDEST_STRIDE)
        chosen = np.arange(0, len(classes) - 0.5, stride).astype(np.intp)

        def features(positions: np.ndarray) -> np.ndarray:
            padded = np.resize(chosen[positions], (-(-len(positions) // _BATCH), _BATCH))
            rows = [
                np.hstack([_compiled_features(x, mixtures, taps, thresholds)[0], embed(x)])
                for x in map(inputs, padded)
            ]
            return np.concatenate(rows, dtype=np.float64)[: len(positions)]

        weights, bias = _ridge(features, np.eye(self.bias.size)[classes[chosen]])
        self.mixtures.set_value(mixtures)
        self.taps.set_value(taps)
        self.thresholds.set_value(thresholds)
        self.weights.set_value(weights.astype(np.float32))
        self.bias.set_value(bias.astype(np.float32))


def _features(
    x: jax.Array, mixtures: jax.Array, taps: jax.Array, thresholds: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """(batch, feature), and each kernel's response to one frame of each example."""
    zoomed, rows = zoom(x), np.arange(x.shape[0])
    outline = jax.image.resize(zoomed, (len(rows), _OUTLINE_FRAMES, zoomed.shape[2]), "linear")
    features, samples = [outline.reshape(len(rows), -1)], []
    for view, signal in enumerate([jnp.pad(x, ((0, 0), (0, 0), (0, 1))), zoomed]):
        length = signal.shape[1]
        for group, dilation in enumerate(_DILATIONS):
            padded = jnp.pad(signal, ((0, 0), (_TAPS // 2 * dilation,) * 2, (0, 0)), mode="edge")
            mixed = jnp.matmul(padded, mixtures[view, group], precision="highest")
            shifted = [mixed[:, tap * dilation :][:, :length] for tap in range(_TAPS)]
            response = sum(map(jnp.multiply, shifted, taps[view, group]), -thresholds[view, group])
            # A ramp and not a step, so that rounding cannot change a prediction.
            is_above = jnp.clip(4 * response, -1, 1)
            features += [response.max(axis=1), is_above.mean(axis=1)]
            if signal is zoomed:
                features.append((is_above * jnp.linspace(-1, 1, length)[:, None]).mean(axis=1))
            samples.append(response[rows, rows * length // len(rows)])
    return jnp.hstack(features), jnp.stack(samples, axis=1).reshape(len(rows), *thresholds.shape)


_compiled_features = jit(_features)


def _ridge(features: Rows, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Computes the weights and the bias of a ridge regression on standardised features."""
    count, centred = len(targets), targets - targets.mean(axis=0)
    if count <= _BLOCK:  # One equation for each example is then the smaller system.
        rows = features(np.arange(count))
        mean = rows.mean(axis=0)
        rows = rows - mean
        scales = _penalties(rows.var(axis=0)) ** -0.5
        rows *= scales
        weights = scales[:, None] * (rows.T @ _solve(rows @ rows.T + np.eye(count), centred))
        return weights, -mean @ weights
    sums = squares = products = np.zeros(())
    for positions in np.array_split(np.arange(count), -(-count // _BLOCK)):
        rows = features(positions)
        sums, squares = sums + rows.sum(axis=0), squares + rows.T @ rows
        products = products + rows.T @ centred[positions]
    squares -= np.outer(sums, sums / count)
    weights = _solve(squares + np.diag(_penalties(squares.diagonal() / count)), products)
    return weights, -sums / count @ weights


def _penalties(variances: np.ndarray) -> np.ndarray:
    """The floor keeps a feature that hardly varies in training from deciding a prediction."""
    return _RIDGE * len(variances) * (variances + 1e-3)


def _solve(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    return scipy.linalg.cho_solve(scipy.linalg.cho_factor(matrix, overwrite_a=True), right)
