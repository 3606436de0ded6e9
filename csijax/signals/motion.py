"""Measures of motion in a (time, channel) signal, real or complex, sampled `rate` times a second.

Powers are summed over channels, so they do not depend on which subcarrier moved.
"""

import functools

import jax
import jax.numpy as jnp

from csijax.signals.channel import remove_static

# A band's deviation is this share of its centre frequency, plus a floor that bounds its duration.
_RELATIVE_BANDWIDTH = 0.3
_LEAST_BANDWIDTH = 0.1


@functools.partial(jax.jit, static_argnames="count")
def principal_components(signal: jax.Array, count: int) -> jax.Array:
    """(time, count): the signal along its own directions of most variance, strongest first."""
    centred = remove_static(signal)
    _, directions = jnp.linalg.eigh(jnp.matmul(centred.conj().T, centred, precision="highest"))
    return jnp.matmul(centred, directions[:, ::-1][:, :count], precision="highest")


@jax.jit
def project(signal: jax.Array, components: jax.Array) -> jax.Array:
    """The part of `signal` that some `principal_components` explain, which leaves out its noise."""
    powers = _power(components).sum(axis=0)[:, None]
    overlaps = jnp.matmul(components.conj().T, remove_static(signal), precision="highest")
    # A component that is mere rounding is not orthogonal to the others, and must get no weight.
    weights = overlaps / (powers + 1e-6 * powers.sum() + 1e-30)
    return jnp.matmul(components, weights, precision="highest")


@jax.jit
def doppler_spectrum(signal: jax.Array, rate: float, frequencies: jax.Array) -> jax.Array:
    """(time, frequency): the power near each frequency in Hz, by a bank of Gaussian wavelets.

    A reflector that shortens its path by one wavelength a second shows at +1 Hz. A real signal has
    the same power at −f as at f. The signal is taken to be periodic, so pad one that is not.
    """
    centres = frequencies[:, None]
    widths = _RELATIVE_BANDWIDTH * jnp.abs(centres) + _LEAST_BANDWIDTH
    bands = jnp.exp(-0.5 * ((jnp.fft.fftfreq(len(signal)) * rate - centres) / widths) ** 2)
    waves = jnp.fft.ifft(jnp.fft.fft(signal.T)[:, None] * bands)
    # XLA fuses these additions, and would not fuse a reduction.
    return functools.reduce(jnp.add, _power(waves)).T


@jax.jit
def motion_energy(signal: jax.Array, lags: jax.Array) -> jax.Array:
    """(time, lag): the squared distance between the means of the last and the next `lag` samples.

    Short lags see speed and long ones a change of posture. The signal is taken to be periodic.
    """
    length = len(signal)
    # Without the mean, the running sum is periodic too.
    centred = remove_static(signal)
    sums = (jnp.cumsum(centred, axis=0) - centred).T
    twice = jnp.tile(sums, 2)

    def energy(lag: jax.Array) -> jax.Array:
        later, earlier = (
            jax.lax.dynamic_slice_in_dim(twice, shift % length, length, 1) for shift in (lag, -lag)
        )
        return sum(_power(later - 2 * sums + earlier)) / lag**2

    return jax.lax.map(energy, lags).T


def _power(values: jax.Array) -> jax.Array:
    return values.real**2 + values.imag**2
