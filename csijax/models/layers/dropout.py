"""Dropout with a cheap mask."""

import jax
import jax.numpy as jnp
from flax import nnx

from csijax.errors import InputError
from csijax.random_bits import random_bits


class Dropout(nnx.Module):
    """As `nnx.Dropout`: training zeroes a share `rate` of the values and scales up the rest."""

    def __init__(self, rate: float, *, rngs: nnx.Rngs) -> None:
        if not 0 <= rate < 1:
            raise InputError(f"A dropout rate must be at least 0 and below 1, got {rate!r}.")
        self.rate = rate
        self.deterministic = False
        self.rngs = rngs["dropout"].fork()

    def __call__(self, x: jax.Array) -> jax.Array:
        if self.deterministic or self.rate == 0:
            return x
        noise = random_bits(self.rngs(), x.shape)
        return jnp.where(noise >= jnp.uint32(int(self.rate * 2**32)), x / (1 - self.rate), 0)
