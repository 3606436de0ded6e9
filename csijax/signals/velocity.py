"""Features of a body-coordinate velocity profile, such as Widar3.0's."""

import functools

import numpy as np

from csijax.signals.resampling import Array, Packets

_FRAMES = 24
_TURN = 0.15  # radians: people do not face exactly the way that a profile assumes
# Radius in bins, number of directions and deviation in bins: faster motion is less exact.
_RINGS = ((0, 1, 0.6), (1.2, 6, 0.7), (2.5, 8, 1.0), (4.5, 10, 1.5), (8, 12, 2.2))


def velocity_features(packets: Packets, paces: np.ndarray) -> Array:
    """(view, frame, feature): the motion around a few speeds and directions, and the duration.

    Each view has its velocities scaled by one of `paces` and, unless that is 1, slightly turned.
    """
    xp = packets.xp
    profiles = xp.sqrt(xp.maximum(packets.csi[..., 0], 0))
    turns = _TURN * (paces != 1) * (-1) ** (np.arange(len(paces)) // 2)
    cells = [_cells(*profiles.shape[1:], factor) for factor in paces * np.exp(1j * turns)]
    pooled = profiles.reshape(profiles.shape[0], -1) @ np.hstack(cells)
    pooled = packets.resample(pooled, _FRAMES, packets.times[-1]).reshape(_FRAMES, len(paces), -1)
    duration = xp.full((len(paces), _FRAMES, 1), xp.log(packets.seconds + 0.1), np.float32)
    return xp.concatenate([pooled.swapaxes(0, 1), duration], axis=2)


@functools.cache
def _cells(rows: int, columns: int, factor: complex) -> np.ndarray:
    """(bin, cell): Gaussian weights on rings around the bin of zero velocity."""
    x, y = (np.arange(side) - (side - 1) // 2 for side in (rows, columns))
    velocities = factor * (x[:, None] + 1j * y).reshape(-1, 1)
    centres = np.concatenate([r * np.exp(2j * np.pi * np.arange(n) / n) for r, n, _ in _RINGS])
    widths = np.concatenate([np.full(count, width) for _, count, width in _RINGS])
    return np.exp(-0.5 * (np.abs(velocities - centres) / widths) ** 2).astype(np.float32)
