"""Features of a body-coordinate velocity profile, such as Widar3.0's."""

import functools

import numpy as np

from csijax.signals.resampling import Array, Packets

_FRAMES = 24
# Radius in bins, number of directions and deviation in bins: faster motion is less exact.
_RINGS = ((0, 1, 0.6), (1.2, 6, 0.7), (2.5, 8, 1.0), (4.5, 10, 1.5), (8, 12, 2.2))


def velocity_features(packets: Packets) -> Array:
    """(frame, feature): the motion around each of a few speeds and directions, and the duration."""
    xp = packets.xp
    profiles = xp.sqrt(xp.maximum(packets.csi[..., 0], 0))
    pooled = profiles.reshape(profiles.shape[0], -1) @ _cells(*profiles.shape[1:])
    duration = xp.full((_FRAMES, 1), xp.log(packets.seconds + 0.1), np.float32)
    return xp.concatenate([packets.resample(pooled, _FRAMES, packets.times[-1]), duration], axis=1)


@functools.cache
def _cells(rows: int, columns: int) -> np.ndarray:
    """(bin, cell): Gaussian weights on rings around the bin of zero velocity."""
    x, y = (np.arange(side) - (side - 1) // 2 for side in (rows, columns))
    velocities = (x[:, None] + 1j * y).reshape(-1, 1)
    centres = np.concatenate([r * np.exp(2j * np.pi * np.arange(n) / n) for r, n, _ in _RINGS])
    widths = np.concatenate([np.full(count, width) for _, count, width in _RINGS])
    return np.exp(-0.5 * (np.abs(velocities - centres) / widths) ** 2).astype(np.float32)
