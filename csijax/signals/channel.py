"""Removing what the radio adds to the channel: gain, phase and timing errors, static paths.

`csi` is (time, subcarrier, link) throughout, where a link is a pair of antennas of one receiver.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np

_TINY = 1e-12
# arctan(r) / r as a polynomial in r², to 2e-8 for r up to 1. Abramowitz and Stegun, 4.4.49.
_ARCTANGENT = np.array([
    0.0028662257, -0.0161657367, 0.0429096138, -0.0752896400, 0.1065626393, -0.1420889944,
    0.1999355085, -0.3333314528, 1,
], np.float32)  # fmt: skip


@jax.jit
def packet_gain(csi: jax.Array) -> jax.Array:
    """(time,): each packet's mean amplitude, which the receiver's gain control moves in steps."""
    return jnp.abs(csi).mean(axis=(1, 2))


@jax.jit
def normalize_gain(csi: jax.Array) -> jax.Array:
    """Each packet divided by its mean amplitude. Links keep their levels relative to each other."""
    return csi / jnp.maximum(packet_gain(csi), _TINY)[:, None, None]


@jax.jit
def remove_static(signal: jax.Array) -> jax.Array:
    """The signal less its mean over time (the first axis), which walls and furniture make."""
    return signal - signal.mean(axis=0)


@functools.partial(jax.jit, static_argnames="reference")
def csi_ratio(csi: jax.Array, reference: int = 0) -> jax.Array:
    """The other links divided by the `reference` link, which cancels the errors that they share.

    Where the reference is 0, so is the result.
    """
    divisor = csi[..., reference, None]
    others = jnp.delete(csi, reference, axis=-1)
    return others * divisor.conj() / jnp.maximum(jnp.abs(divisor) ** 2, _TINY)


@jax.jit
def sanitize_phase(csi: jax.Array, subcarriers: jax.Array) -> jax.Array:
    """Removes each packet's random phase offset and slope over the subcarriers.

    All links get the same correction, as they share one clock. That keeps the phase between
    antennas, where much of the motion shows. Packets are aligned with the recording's own mean
    channel, so no phase is unwrapped and a faded subcarrier has little say.
    """
    roughly = _align(csi, csi[len(csi) // 2], subcarriers)
    return _align(roughly, roughly.mean(axis=0), subcarriers)


def _align(csi: jax.Array, reference: jax.Array, subcarriers: jax.Array) -> jax.Array:
    match = (csi * reference.conj()).sum(axis=2)
    # Neighbours give a slope that cannot wrap; least squares on what is left makes it precise.
    gaps = jnp.diff(subcarriers, append=subcarriers[-1] + 1)
    usual_gap = jnp.sort(gaps)[len(gaps) // 2]
    neighbours = (match[:, 1:] * match[:, :-1].conj() * (gaps[:-1] == usual_gap)).sum(axis=1)
    coarse = jnp.angle(neighbours)[:, None] / usual_gap * subcarriers
    levelled = match * _turn(-coarse)
    common = levelled.sum(axis=1, keepdims=True)
    weights = jnp.abs(match) + _TINY
    centred = (
        subcarriers - jnp.average(jnp.broadcast_to(subcarriers, match.shape), 1, weights)[:, None]
    )
    residual = _angle(levelled * common.conj())
    slope = (weights * centred * residual).sum(axis=1) / (
        (weights * centred**2).sum(axis=1) + _TINY
    )
    return csi * _turn(-coarse - jnp.angle(common) - slope[:, None] * centred)[..., None]


def _angle(values: jax.Array) -> jax.Array:
    """As `jnp.angle`, which on a CPU is a slow call of the C library for each value."""
    x, y = jnp.abs(values.real), jnp.abs(values.imag)
    ratio = jnp.minimum(x, y) / jnp.maximum(jnp.maximum(x, y), np.finfo(np.float32).tiny)
    angle = ratio * jnp.polyval(_ARCTANGENT, ratio**2)
    angle = jnp.where(y > x, np.pi / 2 - angle, angle)
    return jnp.copysign(jnp.where(values.real < 0, np.pi - angle, angle), values.imag)


def _turn(angle: jax.Array) -> jax.Array:
    return jax.lax.complex(jnp.cos(angle), jnp.sin(angle))


@functools.partial(jax.jit, static_argnames="count")
def smooth_components(csi: jax.Array, count: int) -> jax.Array:
    """(time, count, link): the first terms of a cosine transform over the subcarriers.

    A room's echoes are short, so they vary slowly with frequency. The later terms hold noise.
    """
    import scipy.fft  # slow to import, and not needed for a program from the cache

    basis = scipy.fft.dct(np.eye(csi.shape[1], dtype=np.float32), norm="ortho")[:, :count]
    rows = jnp.matmul(csi.swapaxes(1, 2).reshape(-1, len(basis)), basis, precision="highest")
    return rows.reshape(len(csi), -1, basis.shape[1]).swapaxes(1, 2)
