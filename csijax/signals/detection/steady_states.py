"""Undoing a router's transmit states in a stream, where they would drown all motion.

The radio's other faults need no repair here: levels are medians, and ignore the phase.
"""

import numpy as np

from csijax.signals import radio
from csijax.signals.resampling import Packets

_BLOCK, _CONTEXT = 32, 96  # packets


class SteadyStates:
    """Repairs amplitudes in blocks of a fixed size, each together with the packets before it."""

    def __init__(self) -> None:
        self._amplitudes = self._times = self._repaired = np.zeros(0)

    def push(self, csi: np.ndarray, times: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """The amplitudes and the times of each block that these packets complete."""
        amplitudes = np.abs(csi)
        if len(self._times):
            amplitudes = np.concatenate([self._amplitudes, amplitudes])
            times = np.concatenate([self._times, times])
        blocks = []
        while len(times) >= (end := len(self._repaired) + _BLOCK):
            subcarriers = np.arange(csi.shape[1])
            packets = Packets(amplitudes[:end], times[:end], end, subcarriers, "channel")
            repaired = radio.repair(packets).csi
            if end > _BLOCK:
                # Another state may be the commonest now, which must not make a step.
                before, now = _mean_shape(self._repaired), _mean_shape(repaired[:-_BLOCK])
                repaired = repaired * (before / now)
            blocks.append((repaired[-_BLOCK:], times[end - _BLOCK : end]))
            self._repaired = repaired[-_CONTEXT:]
            amplitudes, times = (rows[end - len(self._repaired) :] for rows in (amplitudes, times))
        self._amplitudes, self._times = amplitudes, times
        return blocks


def _mean_shape(amplitudes: np.ndarray) -> np.ndarray:
    """The mean of packets that are scaled to a mean of 1, with a floor for faded subcarriers."""
    gains = np.maximum(amplitudes.mean(axis=(1, 2, 3), keepdims=True), 1e-20)
    return (amplitudes / gains).mean(axis=0) + 1e-3
