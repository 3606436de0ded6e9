"""From the packets of any hardware to levels of motion."""

import numpy as np

from csijax.captures import Capture
from csijax.captures.junk import filled_bands, occupied
from csijax.captures.packets import join, stamps, take
from csijax.errors import InputError
from csijax.signals.detection.motion_level import Level, MotionMeter

_FIRST_PACKETS = 32
_BLOCK_VALUES = 1 << 18
_SEPARATE_GAINS = ("nexmon", "atheros")


class PacketLevels:
    """Takes one receiver's packets in order. How they are divided among calls makes no difference.

    Attributes:
        now: The time of the latest packet, in seconds from the first.
    """

    def __init__(self) -> None:
        self.now = self._origin = 0.0
        self._first: list[Capture] = []
        self._selection: _Selection | None = None
        self._meter = MotionMeter()

    def push(self, packets: Capture) -> list[Level]:
        """The levels that these packets complete. Their timestamps continue those before."""
        if self._selection is None:
            self._first.append(packets)
            if sum(len(part.csi) for part in self._first) < _FIRST_PACKETS:
                return []
            packets, self._first = join(self._first), []
            self._selection = _Selection(take(packets, slice(_FIRST_PACKETS)))
            self._origin = stamps(packets)[0]
            self._meter = MotionMeter(packets.format in _SEPARATE_GAINS)
        packets = take(packets, slice(None))  # so that a rate becomes timestamps only once
        self.now = float(stamps(packets)[-1] - self._origin)
        levels = []
        step = max(1, _BLOCK_VALUES // packets.csi[0].size)
        for first in range(0, len(packets.csi), step):
            csi, times = self._selection(take(packets, slice(first, first + step)))
            levels += self._meter.push(csi, times - self._origin)
        return levels


class _Selection:
    """What `streams.occupied` keeps, settled once and for all by the first packets."""

    def __init__(self, first: Capture) -> None:
        if first.quantity != "channel":
            raise InputError(
                "it is a velocity profile, which holds one gesture and no stillness. "
                "Movements are found in CSI."
            )
        self._subcarriers: slice | np.ndarray = slice(None)
        self._bands = None
        if first.format == "nexmon":
            # The outermost hold junk in some packets only, which need not be among the first.
            kept = occupied(first).subcarriers[1:-1]
            self._subcarriers = np.isin(first.subcarriers, kept)
            if np.ptp(first.subcarriers) > 64:
                patterns, counts = np.unique(filled_bands(first), axis=0, return_counts=True)
                self._bands = patterns[counts.argmax()]

    def __call__(self, packets: Capture) -> tuple[np.ndarray, np.ndarray]:
        """The CSI and its timestamps, without frames of another width, empty bands and junk."""
        if self._bands is not None:
            packets = take(packets, (filled_bands(packets) == self._bands).all(axis=1))
        return packets.csi[:, self._subcarriers], stamps(packets)
