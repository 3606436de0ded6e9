"""Random bits for dropout and noise, of which every training step needs many."""

import math

import jax
import jax.numpy as jnp


def random_bits(key: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    """As `jax.random.bits`, which is slow on a CPU.

    Only two words are drawn from JAX's generator. They key a hash of each value's position, which
    XLA fuses into the surrounding work.
    """
    first, second = jax.random.bits(key, (2,), jnp.uint32)
    positions = jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)
    return _mix(_mix(positions + first) ^ second)


def _mix(words: jax.Array) -> jax.Array:
    """MurmurHash3's finaliser: every input bit flips every output bit about half the time."""
    words = (words ^ (words >> 16)) * jnp.uint32(0x85EBCA6B)
    words = (words ^ (words >> 13)) * jnp.uint32(0xC2B2AE35)
    return words ^ (words >> 16)
