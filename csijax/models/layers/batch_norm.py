"""Batch normalisation over the last axis."""

import jax
import jax.numpy as jnp
from flax import nnx


class BatchNorm(nnx.Module):
    """y = scale × (x − mean) / √(var + ε) + bias, as `nnx.BatchNorm`, with PyTorch's momentum.

    Training uses the batch's statistics and tracks them. Evaluation uses the tracked ones.
    Statistics are at least float32 for any type of input.
    """

    def __init__(self, channels: int, *, momentum: float = 0.9, epsilon: float = 1e-5) -> None:
        self.scale = nnx.Param(jnp.ones(channels))
        self.bias = nnx.Param(jnp.zeros(channels))
        self.mean = nnx.BatchStat(jnp.zeros(channels))
        self.var = nnx.BatchStat(jnp.ones(channels))
        self.momentum = momentum
        self.epsilon = epsilon
        self.use_running_average = False

    def __call__(self, x: jax.Array) -> jax.Array:
        return self.normalize(x, *self.statistics(x))

    def statistics(
        self, x: jax.Array, factor: jax.Array | float = 1, offset: jax.Array | float = 0
    ) -> tuple[jax.Array, jax.Array]:
        """The mean and variance by which this mode normalises `factor * x + offset`."""
        if self.use_running_average:
            return self.mean[...], self.var[...]
        mean, var = _moments(x.astype(jnp.promote_types(x.dtype, jnp.float32)))
        mean, var = factor * mean + offset, factor**2 * var
        for running, batch in ((self.mean, mean), (self.var, var)):
            running[...] += (1 - self.momentum) * (jax.lax.stop_gradient(batch) - running[...])
        return mean, var

    def normalize(
        self, x: jax.Array, mean: jax.Array, var: jax.Array, factor: jax.Array | float = 1
    ) -> jax.Array:
        """The affine map alone, of `factor * x`."""
        slope = self.scale * jax.lax.rsqrt(var + self.epsilon)
        return (x * (factor * slope) + (self.bias - mean * slope)).astype(x.dtype)


@jax.custom_vjp
def _moments(x: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The mean and variance of each channel, by Flax's formula, which needs no copy of `x`."""
    axes = tuple(range(x.ndim - 1))
    mean = x.mean(axes)
    return mean, jnp.maximum(jnp.square(x).mean(axes) - mean**2, 0)


def _moments_forward(x: jax.Array) -> tuple[tuple[jax.Array, jax.Array], tuple]:
    mean, var = _moments(x)
    return (mean, var), (x, mean)


def _moments_backward(saved: tuple, gradients: tuple[jax.Array, jax.Array]) -> tuple[jax.Array]:
    x, mean = saved
    mean_gradient, var_gradient = (gradient * (len(mean) / x.size) for gradient in gradients)
    return (mean_gradient + 2 * var_gradient * (x - mean),)


_moments.defvjp(_moments_forward, _moments_backward)
