"""Max pooling."""

import functools

import jax
import jax.numpy as jnp
import numpy as np

from csijax.imaging.fusion import unfused
from csijax.models.layers.windows import overlap_add, pad_sides, taps


@functools.partial(jax.jit, static_argnums=(1, 2, 3))
def max_pool(x: jax.Array, size: int = 2, stride: int = 2, padding: int = 0) -> jax.Array:
    """`nnx.max_pool` with a square window. Among equal values, the first gets the gradient.

    It takes the maximum of slices, because the gradient of `reduce_window` is a slow scatter.

    >>> max_pool(jnp.ones((8, 7, 7, 64))).shape
    (8, 3, 3, 64)
    """
    x = pad_sides(x, padding, -np.inf)
    return _pool(x, x.shape, size, stride)


@functools.partial(jax.custom_vjp, nondiff_argnums=(1, 2, 3))
def _pool(x: jax.Array, shape: tuple[int, ...], size: int, stride: int) -> jax.Array:
    return functools.reduce(jnp.maximum, taps(x, size, stride))


def _forward(
    x: jax.Array, shape: tuple[int, ...], size: int, stride: int
) -> tuple[jax.Array, jax.Array]:
    """The maxima, and the place of each in its window: all that the gradient needs."""
    # Fused, each reader of the maxima or of their places would go through all of `x` again.
    largest = unfused(lambda: _pool(x, shape, size, stride))

    def winners() -> jax.Array:
        winner = jnp.zeros(largest.shape, np.min_scalar_type(size * size))
        for place, tap in reversed(list(enumerate(taps(x, size, stride)))):
            winner = jnp.where(tap == largest, place, winner)
        return winner

    return largest, unfused(winners)


def _backward(
    shape: tuple[int, ...], size: int, stride: int, winner: jax.Array, gradient: jax.Array
) -> tuple[jax.Array]:
    places = jnp.arange(size * size, dtype=winner.dtype).reshape(size, 1, size, 1)
    windows = jnp.where(winner[:, :, None, :, None] == places, gradient[:, :, None, :, None], 0)
    return (overlap_add(windows, shape, stride),)


_pool.defvjp(_forward, _backward)
