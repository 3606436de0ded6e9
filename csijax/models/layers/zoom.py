"""Shortens (batch, time, channel) signals to at most `FRAMES` frames around their movement."""

import jax
import jax.numpy as jnp

FRAMES = 32
_ZOOM = 1.5  # how steeply a frame's share of the result grows with its level
_LEAST_PACE = 0.15  # keeps some of the stillness
_OVERLAP = 0.25  # frames on each side, which keeps the result smooth in time


def zoom(x: jax.Array) -> jax.Array:
    """Resamples standardised motion features so that most frames fall where most moves.

    A frame's level is the mean of its channels. The result depends little on how much stillness
    surrounds a movement. One more channel says how far each frame was stretched.
    """
    length, frames = x.shape[1], min(x.shape[1], FRAMES)
    pace = jax.nn.softmax(_ZOOM * x.mean(axis=2, dtype=jnp.float32)) * length + _LEAST_PACE
    widths = pace[:, None] * (frames / (length * (1 + _LEAST_PACE)))
    ends, starts = jnp.cumsum(widths, axis=2), jnp.arange(frames)[:, None]
    shares = jax.nn.relu(
        jnp.minimum(ends, starts + 1 + _OVERLAP) - jnp.maximum(ends - widths, starts - _OVERLAP)
    )
    values = jnp.concatenate([x, jnp.log(pace)[..., None]], axis=2)
    shares /= shares.sum(axis=2, keepdims=True)
    return jnp.matmul(shares, values, precision="highest").astype(x.dtype)
