"""The texture of a recording's grey images, as a bank of Gabor filters measures it."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from csijax.errors import InputError, require_positive
from csijax.signals.channel import sanitize_phase
from csijax.signals.examples import Exportable
from csijax.signals.resampling import Array, Packets
from csijax.signals.streams import LONG_RECORDING_SECONDS, amplitudes, as_streams, even_picks

_DEVIATION = 0.56  # wavelengths, for a bandwidth of one octave
_REACH = 3  # deviations


@dataclasses.dataclass(frozen=True)
class Gabor(Exportable):
    """One example of one row: the mean and deviation of each filter's response to four images.

    The images show amplitude and phase over time, for the first and for the second half of the
    streams: with two antennas, one each. Where there is no phase, its features are 0.

    Attributes:
        length: Each image's rows, over the whole recording.
        width: Its streams.
        wavelengths: Of the filters, in pixels.
        orientations: Of the filters, evenly spaced over half a turn.
    """

    length: int = 128
    width: int = 26
    wavelengths: tuple[float, ...] = (3.0, 6.0, 12.0, 24.0, 48.0)
    orientations: int = 8

    def __post_init__(self) -> None:
        require_positive(self, "length", "width", "orientations")
        if not self.wavelengths or not all(2 <= size <= 1000 for size in self.wavelengths):
            raise InputError(f"wavelengths must be from 2 to 1000 pixels, not {self.wavelengths}.")

    def cut(self, receivers: Sequence[Packets]) -> Array:
        xp = receivers[0].xp
        phases = xp.concatenate([_phases(packets, self.length) for packets in receivers], axis=1)
        images = [
            *xp.hsplit(amplitudes(receivers, 2 * self.width, self.length), 2),
            *xp.hsplit(phases[:, even_picks(phases.shape[1], 2 * self.width)], 2),
        ]
        return xp.stack([self.texture(image) for image in images]).reshape(1, 1, -1)

    def texture(self, image: Array) -> Array:
        """(filter, 2): the mean and deviation of the magnitudes, for the image scaled to [0, 1]."""
        xp, (down, across) = image.__array_namespace__(), _filter_bank(self)
        if xp is np and not np.ptp(image):  # Saves half the time where there is no phase.
            return np.zeros((len(down), 2), np.float32)
        grey = (image - image.min()) / xp.maximum(xp.ptp(image), np.finfo(np.float32).tiny)
        magnitudes = xp.abs(down @ (grey.astype(np.complex64) @ across))
        return xp.stack([magnitudes.mean(axis=(1, 2)), magnitudes.std(axis=(1, 2))], axis=1)


def _phases(packets: Packets, count: int) -> Array:
    """(count, stream): each stream's angle from its own mean, less the radio's random errors."""
    xp, subcarriers = packets.xp, packets.subcarriers.astype(np.float32)
    if not xp.iscomplexobj(packets.csi):
        return xp.zeros((count, packets.csi[0].size), np.float32)

    def angles(offset: Array) -> Array:
        before, share = packets.locate(xp.arange(count), offset, count, packets.times[-1])
        links = packets.csi[before + (share > 0)].reshape(count, len(subcarriers), -1)
        clean = as_streams(xp.asarray(sanitize_phase(links, subcarriers)))
        return xp.angle(clean * clean.mean(axis=0).conj())

    points = xp.where(packets.seconds > LONG_RECORDING_SECONDS, -(-packets.count // count), 1)
    return packets.mean_around(lambda offsets: xp.stack(list(map(angles, offsets))), points)


@functools.cache
def _filter_bank(settings: Gabor) -> tuple[np.ndarray, np.ndarray]:
    """Matrices such that `down @ image @ across` is each filter's response.

    A Gabor filter with a round envelope is the product of one wave along each axis.
    """
    angles = np.pi * np.arange(settings.orientations) / settings.orientations
    filters = [(size, angle) for size in settings.wavelengths for angle in angles]
    down = [_convolution(settings.length, size, np.cos(angle)) for size, angle in filters]
    across = [_convolution(settings.width, size, np.sin(angle)).T for size, angle in filters]
    return np.array(down, np.complex64), np.array(across, np.complex64)


def _convolution(side: int, wavelength: float, slant: float) -> np.ndarray:
    """The matrix that convolves a column, mirrored at its ends, with one such wave."""
    deviation = _DEVIATION * wavelength
    reach = int(np.ceil(_REACH * deviation))
    offsets = np.arange(-reach, reach + 1)
    envelope = np.exp(-0.5 * (offsets / deviation) ** 2)
    wave = envelope / envelope.sum() * np.exp(2j * np.pi * slant * offsets / wavelength)
    return ndimage.convolve1d(np.eye(side), wave, axis=0, mode="reflect")
