"""Telling a recording in which nothing moves, which a classifier of movements is often sure of."""

import dataclasses
import statistics
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from csijax.captures import Capture
from csijax.errors import InputError
from csijax.inference.heads import Head
from csijax.signals.activity import find_movements
from csijax.signals.detection.packet_levels import PacketLevels

# Shares of a class's median peak. A class in which no movement is found may itself be a still one,
# or one that is too fast for the packet rate, so only a far quieter recording cannot belong to it.
_SHARE_IF_MOVING, _SHARE_OTHERWISE = 1 / 2, 1 / 20
_STILL_CLASS = 1 / 100  # of the median threshold


class MotionPeak(NamedTuple):
    """A recording's highest motion power, and whether the detector finds a movement in it."""

    power: float
    has_movement: bool


def motion_peak(captures: Sequence[Capture]) -> MotionPeak | None:
    """Measures a recording. None if it is too short, or of a kind in which stillness is unseen."""
    try:
        powers = [level.total for capture in captures for level in PacketLevels().push(capture)]
        return MotionPeak(max(powers), bool(find_movements(captures))) if powers else None
    except InputError:
        return None


@dataclasses.dataclass(frozen=True)
class Stillness(Head):
    """Rejects a recording with no movement and less motion power than its class has in training.

    A model that has a class of still rooms has its own answer for them, and rejects nothing.

    Attributes:
        thresholds: That power, by class.
    """

    thresholds: dict[str, float]

    @classmethod
    def fit(cls, peaks_by_class: Mapping[str, Sequence[MotionPeak | None]]) -> "Stillness":
        thresholds = {}
        for label, peaks in peaks_by_class.items():
            if measured := [peak for peak in peaks if peak]:
                moves = 2 * sum(peak.has_movement for peak in measured) > len(measured)
                share = _SHARE_IF_MOVING if moves else _SHARE_OTHERWISE
                thresholds[label] = share * statistics.median(peak.power for peak in measured)
        return cls(thresholds)

    def rejects(self, captures: Sequence[Capture], label: str) -> bool:
        powers = list(self.thresholds.values())
        if label not in self.thresholds or min(powers) < _STILL_CLASS * statistics.median(powers):
            return False
        peak = motion_peak(captures)
        return bool(peak and not peak.has_movement and peak.power < self.thresholds[label])
