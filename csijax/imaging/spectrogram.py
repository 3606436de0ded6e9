"""The magnitude of the short-time Fourier transform."""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np

from csijax.errors import InputError
from csijax.imaging.inputs import ArrayLike, check_integer, real_array

# Up to this length, one matrix product is faster than many small FFTs.
_LONGEST_DIRECT_WINDOW = 128
# Up to this many hops in a window, joining them is faster than a gather, and compiles quickly.
_MOST_JOINED_HOPS = 16


def stft(
    x: ArrayLike, nperseg: int = 10, noverlap: int | None = None, window: str = "hann"
) -> jax.Array:
    """The spectrogram of each series: the absolute value of `scipy.signal.stft`.

    S[f, t] = |Σₙ w[n] x[t·hop + n − nperseg // 2] exp(−2πi f n / nperseg)| / Σₙ w[n],
    where hop = nperseg − noverlap and x is zero beyond its ends. The mean is not removed.

    Args:
        x: shape (..., time).
        nperseg: the length of the window w, at most that of the series.
        noverlap: samples that neighbouring windows share; half a window if None.
        window: a name known to `scipy.signal.get_window`.

    Returns:
        float32 of shape (..., nperseg // 2 + 1, frames), the lowest frequency first.

    >>> stft(np.ones((32, 224))).shape
    (32, 6, 46)
    """
    series = real_array(x, "time")
    check_integer("nperseg", nperseg, 2)
    noverlap = nperseg // 2 if noverlap is None else noverlap
    check_integer("noverlap", noverlap, 0)
    if not noverlap < nperseg <= series.shape[-1]:
        raise InputError(
            f"Choose noverlap ({noverlap}) below nperseg ({nperseg}), and nperseg no longer than "
            f"the series ({series.shape[-1]})."
        )
    return _magnitudes(series.astype(np.float32), nperseg, nperseg - noverlap, window)


@functools.partial(jax.jit, static_argnums=(1, 2, 3))
def _magnitudes(x: jax.Array, length: int, hop: int, window: str) -> jax.Array:
    weights, frames = _window(window, length), _frames(x, length, hop)
    if length > _LONGEST_DIRECT_WINDOW:
        return jnp.abs(jnp.fft.rfft(frames * weights.astype(np.float32))).swapaxes(-1, -2)
    basis = np.fft.rfft(np.diag(weights)).T
    both = np.vstack([basis.real, basis.imag]).astype(np.float32)
    parts = jnp.matmul(both, frames.reshape(-1, length).T, precision="highest")
    real, imaginary = parts.reshape(2, len(basis), *frames.shape[:-1])
    return jnp.moveaxis(jnp.sqrt(real**2 + imaginary**2), 0, -2)


def _frames(x: jax.Array, length: int, hop: int) -> jax.Array:
    """(..., time) → (..., frame, length), with SciPy's zeros at both ends."""
    margin = length // 2
    count = math.ceil((x.shape[-1] + 2 * margin - length) / hop) + 1
    padded = jnp.pad(x, [(0, 0)] * (x.ndim - 1) + [(margin, margin + 2 * hop)])
    if length > _MOST_JOINED_HOPS * hop:
        return padded[..., hop * np.arange(count)[:, None] + np.arange(length)]
    hops = (padded[..., start : start + count * hop] for start in range(0, length, hop))
    joined = jnp.concatenate([one.reshape(*x.shape[:-1], count, hop) for one in hops], -1)
    return joined[..., :length]


def _window(name: str, length: int) -> np.ndarray:
    from scipy.signal import get_window  # Slow to import, and only needed here.

    try:
        weights = get_window(name, length)
    except ValueError as error:
        raise InputError(
            f"Cannot use the window {name!r}. Choose one without parameters from "
            "scipy.signal.get_window, such as hann, hamming or boxcar."
        ) from error
    return weights / weights.sum()
