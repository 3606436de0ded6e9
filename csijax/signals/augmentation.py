"""Random changes to a batch of signals (batch, time, channel), made on the device.

Each function draws for every example apart, and changes nothing at strength 0.
"""

import dataclasses

import jax
import jax.numpy as jnp

from csijax.errors import require_not_negative, require_share
from csijax.random_bits import random_bits

_WARP_HARMONICS = 3


@jax.jit
def time_warp(
    key: jax.Array, signals: jax.Array, shift: float = 0.0, stretch: float = 0.0, warp: float = 0.0
) -> jax.Array:
    """Plays each signal at another pace. Past its ends it keeps its first or last value.

    Args:
        shift: The largest delay or advance, as a share of the length.
        stretch: The largest change of overall pace, as a logarithm: 0.2 is ×0.82 to ×1.22.
        warp: The largest displacement by each of three sine waves that leave the ends in place.
    """
    batch, length, _ = signals.shape
    time = jnp.linspace(0, 1, length)
    draws = jax.random.uniform(key, (2 + _WARP_HARMONICS, batch, 1), minval=-1, maxval=1)
    waves = jnp.sin(jnp.pi * jnp.arange(1, _WARP_HARMONICS + 1)[:, None, None] * time)
    source = 0.5 + (time - 0.5) * jnp.exp(stretch * draws[0]) + shift * draws[1]
    position = jnp.clip(source + warp * (draws[2:] * waves).sum(axis=0), 0, 1) * (length - 1)
    before = position.astype(jnp.int32)
    rows = jnp.arange(batch)[:, None]
    first, second = signals[rows, before], signals[rows, jnp.minimum(before + 1, length - 1)]
    return first + (position - before)[..., None] * (second - first)


@jax.jit
def channel_gain(key: jax.Array, signals: jax.Array, spread: float) -> jax.Array:
    """Multiplies each channel by a log-normal factor whose logarithm has this deviation."""
    return signals * jnp.exp(spread * jax.random.normal(key, signals[:, :1].shape))


@jax.jit
def channel_dropout(key: jax.Array, signals: jax.Array, share: float) -> jax.Array:
    """Zeroes each channel with probability `share`, and scales up the rest to keep the mean."""
    return signals * jax.random.bernoulli(key, 1 - share, signals[:, :1].shape) / (1 - share)


@jax.jit
def level_shift(key: jax.Array, signals: jax.Array, spread: float) -> jax.Array:
    """Moves each example's channel means as those of two other examples differ.

    Means over time say most about the room and the person. Borrowing their differences from the
    batch keeps the changes realistic; `spread` 1 adds as much variance as the means already have.
    """
    means = signals.mean(axis=1, keepdims=True)
    difference = (jnp.roll(means, 1, axis=0) - jnp.roll(means, 2, axis=0)) / 2**0.5
    return signals + spread * jax.random.normal(key, (len(signals), 1, 1)) * difference


@jax.jit
def noise(key: jax.Array, signals: jax.Array, spread: float) -> jax.Array:
    """Adds white noise with this deviation."""
    draws = (random_bits(key, signals.shape) >> 16).astype(jnp.int32)
    return signals + (draws - (2**16 - 1) / 2) * (spread * 12**0.5 / 2**16)


@jax.jit
def mix(
    key: jax.Array, signals: jax.Array, targets: jax.Array, largest: float
) -> tuple[jax.Array, jax.Array]:
    """Blends each example, and its (batch, class) target, with up to `largest` of its neighbour."""
    share = largest * jax.random.uniform(key, (len(signals), 1))
    return (
        signals + share[..., None] * (jnp.roll(signals, 1, axis=0) - signals),
        targets + share * (jnp.roll(targets, 1, axis=0) - targets),
    )


@dataclasses.dataclass(frozen=True)
class Augmentation:
    """The strength of each function of this module, in the units of the signal. 0 is off."""

    shift: float = 0.0
    stretch: float = 0.0
    warp: float = 0.0
    channel_gain: float = 0.0
    level_shift: float = 0.0
    noise: float = 0.0
    channel_dropout: float = 0.0
    mix: float = 0.0

    def __post_init__(self) -> None:
        require_not_negative(
            self, "shift", "stretch", "warp", "channel_gain", "level_shift", "noise"
        )
        require_share(self, "channel_dropout", "mix")

    def __call__(
        self, key: jax.Array, signals: jax.Array, targets: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """The changed signals and their (batch, class) targets."""
        warp_key, mix_key, *keys = jax.random.split(key, 6)
        if self.shift or self.stretch or self.warp:
            signals = time_warp(warp_key, signals, self.shift, self.stretch, self.warp)
        changes = (
            (channel_gain, self.channel_gain),
            (level_shift, self.level_shift),
            (noise, self.noise),
            (channel_dropout, self.channel_dropout),
        )
        for own_key, (change, strength) in zip(keys, changes, strict=True):
            if strength:
                signals = change(own_key, signals, strength)
        if self.mix:
            signals, targets = mix(mix_key, signals, targets, self.mix)
        return signals, targets
