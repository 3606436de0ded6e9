"""A movement as a recording, with as much stillness around it as the training recordings had."""

import dataclasses

import numpy as np

from csijax.captures import Capture
from csijax.captures.packets import stamps, take, without_gaps
from csijax.errors import InputError
from csijax.signals.activity import MARGIN, PAUSE, Movement

_SHORTEST_MIRRORED = 0.3  # seconds
_LONGEST_STEP = 0.3  # a longer gap is closed, as no room is as still as a repeated packet
_STRAY_PEAK = 3  # times the usual ratio of a packet's peak amplitude to its mean


def as_recording(packets: Capture, movement: Movement, seconds: float, since: float) -> Capture:
    """The movement in the middle of at least `seconds`.

    Waiting for more stillness would delay the answer, and the next movement may come first. So
    what stillness there is gets played backwards and forwards.

    Args:
        packets: With timestamps on the clock of `movement`.
        since: The end of the movement before.
    """
    start, end = movement.start - MARGIN, movement.end + MARGIN
    earliest = min(start, max(start - seconds, since + MARGIN))
    latest = movement.end + PAUSE - MARGIN
    # A live stream has nothing later than `found`, so a file must not use it either.
    bounds = np.minimum([earliest, start, end, latest], movement.found)
    begin, first, last, stop = stamps(packets).searchsorted(bounds)
    if last - first < 2:
        raise InputError("a receiver has no packets from then")
    packets = without_gaps(take(packets, slice(begin, stop)), _LONGEST_STEP)
    times, first, last = packets.times, first - begin, last - begin
    sides = [
        side if len(side) and np.ptp(times[side]) >= _SHORTEST_MIRRORED else side[:0]
        for side in (np.arange(first)[::-1], np.arange(last, len(times)))
    ]
    missing = seconds - (times[last - 1] - times[first])
    each = missing / max(1, sum(len(side) > 0 for side in sides))
    before, after = (_outwards(side, times, each) for side in sides)
    order = np.r_[before[::-1], first:last, after]
    return dataclasses.replace(take(packets, order), timestamps=_elapsed(times[order]))


def without_strays(packets: Capture) -> Capture:
    """Without packets that hold a few huge values: no format has a checksum to catch those."""
    # A Raspberry Pi's outermost subcarriers hold junk even in sound packets.
    amplitudes = np.abs(packets.csi[:, 1:-1]).reshape(len(packets.csi), -1)
    peaks = amplitudes.max(axis=1) / np.maximum(amplitudes.mean(axis=1), 1e-20)
    return take(packets, peaks <= _STRAY_PEAK * np.median(peaks))


def _outwards(side: np.ndarray, times: np.ndarray, seconds: float) -> np.ndarray:
    """Positions that fill `seconds`, going to and fro over `side`."""
    if not len(side):
        return side
    passes = int(max(seconds, 0) / np.ptp(times[side]))
    order = np.pad(side, (0, passes * len(side)), mode="reflect")
    return order[_elapsed(times[order]) < seconds]


def _elapsed(times: np.ndarray) -> np.ndarray:
    return np.r_[0, np.cumsum(np.abs(np.diff(times)))]
