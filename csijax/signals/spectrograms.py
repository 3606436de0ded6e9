"""DenseLSTM's view of a recording, and the eight ways in which its training changes that view."""

import dataclasses
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from csijax.errors import require_not_negative, require_positive, require_share
from csijax.signals import augmentation
from csijax.signals.examples import Exportable
from csijax.signals.resampling import Array, Packets
from csijax.signals.streams import LONG_RECORDING_SECONDS, amplitudes, samples_at

COMPONENTS = 3

# As a share of the mean amplitude. Magnitudes above it, which motion causes, count by their log.
_KNEE = 0.005


@dataclasses.dataclass(frozen=True)
class Spectrograms(Exportable):
    """One example (frame, component × frequency): the spectra of three principal components.

    The components are those of the recording's own amplitudes, so nothing is fitted.

    Attributes:
        frames: Hann windows, spread evenly over the recording. In a long recording, each frame is
            the mean of as many windows as cover its time.
        bins: Frequencies above 0 Hz, evenly spaced up to half of `rate`. A window has twice as
            many samples.
        rate: In Hz, to which the amplitudes are resampled.
        channels: The streams that are used.
    """

    frames: int = 32
    bins: int = 16
    rate: float = 64.0
    channels: int = 52

    def __post_init__(self) -> None:
        require_positive(self, "frames", "bins", "rate", "channels")

    def cut(self, receivers: Sequence[Packets]) -> Array:
        first, count = receivers[0], samples_at(receivers, self.rate)
        xp, components = first.xp, self._components(receivers, count)
        hop, hann = (count - 1) / max(self.frames - 1, 1), np.hanning(2 * self.bins + 1)[:-1]

        def magnitudes(offsets: Array) -> Array:
            starts = xp.round(hop * (xp.arange(self.frames) + offsets)).astype(int)
            windows = components[starts.clip(0, count - 1)[..., None] + xp.arange(len(hann))]
            return xp.abs(xp.fft.rfft(windows.mT * hann / hann.sum()))[..., 1:]

        is_long = count > LONG_RECORDING_SECONDS * self.rate
        points = xp.where(is_long, count // (self.frames * self.bins) + 1, 1)
        return xp.log1p(first.mean_around(magnitudes, points) / _KNEE).reshape(1, self.frames, -1)

    def _components(self, receivers: Sequence[Packets], count: Array) -> Array:
        """(sample, component), reflected by half a window at each end."""
        first, xp, margin = receivers[0], receivers[0].xp, 2 * self.bins - 1
        signal = amplitudes(receivers, self.channels, count, first.numbers(count, self.rate))
        is_sample = first.mask(signal, count)
        level = signal.mean(where=is_sample)
        signal = (signal - signal.mean(axis=0, where=is_sample)) / xp.where(level > 0, level, 1)
        period = xp.maximum(2 * count - 2, 1)
        position = (xp.arange(signal.shape[0] + margin) - self.bins) % period
        signal = signal[xp.minimum(position, period - position)]
        signal = xp.where(first.mask(signal, count + margin), signal, 0)
        directions = xp.linalg.eigh(signal.T @ signal).eigenvectors[:, ::-1]
        return signal @ directions[:, np.arange(COMPONENTS) % self.channels] / self.channels**0.5


@dataclasses.dataclass(frozen=True)
class SpectrogramAugmentation:
    """The strength of each random change to a batch of `Spectrograms`. 0 is off.

    Attributes:
        time_stretch: The largest change of pace, as a logarithm.
        spectrum_shift: The largest move along frequency, as a share of the range.
        spectrum_scale: The largest stretch of frequency about its middle, as a logarithm.
        frequency_filter: The widest band that is zeroed, as a share of the range.
        component_gain: The deviation of the logarithm of each component's coefficient.
        dropout: The share of single values that are zeroed.
        noise: The deviation of white noise.
        mix: The largest share of another example, and of its label, that is blended in.
    """

    time_stretch: float = 0.2
    spectrum_shift: float = 0.03
    spectrum_scale: float = 0.05
    frequency_filter: float = 0.2
    component_gain: float = 0.15
    dropout: float = 0.05
    noise: float = 0.1
    mix: float = 0.3

    def __post_init__(self) -> None:
        require_not_negative(
            self, "time_stretch", "spectrum_shift", "spectrum_scale", "component_gain", "noise"
        )
        require_share(self, "frequency_filter", "dropout", "mix")

    def __call__(
        self, key: jax.Array, signals: jax.Array, targets: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """The changed spectrograms and their (batch, class) targets."""
        keys = iter(jax.random.split(key, 7))
        batch, frames, _ = signals.shape
        x = augmentation.time_warp(next(keys), signals, stretch=self.time_stretch)
        # Each function acts on one axis of three, so the spectrograms are turned to suit it.
        x = x.reshape(batch, frames * COMPONENTS, -1).mT
        x = augmentation.time_warp(next(keys), x, self.spectrum_shift, self.spectrum_scale)
        x = _zero_band(next(keys), x, self.frequency_filter).reshape(batch, -1, COMPONENTS)
        x = augmentation.channel_gain(next(keys), x, self.component_gain)
        x = x.reshape(batch, -1, frames * COMPONENTS).mT.reshape(batch, 1, -1)
        x = augmentation.channel_dropout(next(keys), x, self.dropout).reshape(signals.shape)
        x = augmentation.noise(next(keys), x, self.noise)
        return augmentation.mix(next(keys), x, targets, self.mix)


def _zero_band(key: jax.Array, spectra: jax.Array, widest: float) -> jax.Array:
    """Zeroes one random band of each (frequency, ...) example."""
    batch, bins, _ = spectra.shape
    centre, width = jax.random.uniform(key, (2, batch, 1, 1))
    frequency = (jnp.arange(bins)[:, None] + 0.5) / bins
    return jnp.where(jnp.abs(frequency - centre) < width * widest / 2, 0, spectra)
