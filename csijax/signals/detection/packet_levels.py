"""From the packets of any hardware to levels of motion."""

import numpy as np

from csijax.captures import Capture
from csijax.captures.junk import occupied
from csijax.captures.kind import has_separate_gains
from csijax.captures.packets import join, stamps, take
from csijax.errors import InputError
from csijax.signals.detection.motion_level import Level, MotionMeter
from csijax.signals.detection.steady_states import SteadyStates
from csijax.signals.radio import find_faults

_FIRST_PACKETS = 32
_BLOCK_VALUES = 1 << 18


class PacketLevels:
    """Takes one receiver's packets in order. How they are divided among calls makes no difference.

    Attributes:
        now: The time of the latest packet, in seconds from the first.
    """

    def __init__(self) -> None:
        self.now = self._origin = 0.0
        self._first: list[Capture] = []
        self._deciding: Capture | None = None  # settles the bands and subcarriers that count
        self._meter = MotionMeter()
        self._states: SteadyStates | None = None  # only where needed, as it delays the levels

    def push(self, packets: Capture) -> list[Level]:
        """The levels that these packets complete. Their timestamps continue those before."""
        if packets.quantity != "channel":
            raise InputError(
                "it is a velocity profile, which holds one gesture and no stillness. "
                "Movements are found in CSI."
            )
        if self._deciding is None:
            self._first.append(packets)
            if sum(len(part.csi) for part in self._first) < _FIRST_PACKETS:
                return []
            packets, self._first = join(self._first), []
            self._deciding = take(packets, slice(_FIRST_PACKETS))
            self._origin = stamps(packets)[0]
            self._meter = MotionMeter(has_separate_gains(packets))
            if "transmit states" in find_faults(self._deciding):
                self._states = SteadyStates()
        packets = take(packets, slice(None))  # so that a rate becomes timestamps only once
        self.now = float(stamps(packets)[-1] - self._origin)
        levels = []
        step = max(1, _BLOCK_VALUES // packets.csi[0].size)
        for first in range(0, len(packets.csi), step):
            block = occupied(take(packets, slice(first, first + step)), like=self._deciding)
            levels += self._measure(block.csi, stamps(block) - self._origin)
        return levels

    def _measure(self, csi: np.ndarray, times: np.ndarray) -> list[Level]:
        if self._states is None:
            return self._meter.push(csi, times)
        return [
            level._replace(known=float(block_times[-1]))
            for amplitudes, block_times in self._states.push(csi, times)
            for level in self._meter.push(amplitudes, block_times)
        ]
