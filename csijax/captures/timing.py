"""Giving a capture a time for each packet, cutting it by time, and closing its gaps."""

import dataclasses
import math
import re

import numpy as np

from csijax.captures.capture import Capture
from csijax.captures.gaps import MICROSECONDS, SHORTEST_GAP, close_gaps, holds_signal
from csijax.captures.packets import stamps, take
from csijax.errors import InputError

ASSUMED_RATE = 100.0

_NUMBER = r"\d+(?:\.\d*)?(?:e[-+]\d+)?"
_SEGMENT = re.compile(rf"(.+)#({_NUMBER})-({_NUMBER}|end)", re.DOTALL)


@dataclasses.dataclass(frozen=True, order=True)
class Span:
    """Seconds from a capture's first packet: from `start` up to but not including `end`."""

    start: float
    end: float

    def __str__(self) -> str:
        return f"{self.start:.12g}-{self.end:.12g}".replace("inf", "end")


def split_segment(name: str) -> tuple[str, Span | None]:
    """The path and the span of `path#start-end`. Any other name is all path."""
    if match := _SEGMENT.fullmatch(name):
        span = Span(float(match[2]), float(match[3].replace("end", "inf")))
        if span.start < span.end:
            return match[1], span
    return name, None


def check_rate(rate: float | None) -> None:
    """Refuses a rate that no recorder can have."""
    if rate is not None and not 0 < rate < math.inf:
        raise InputError(f"The rate is {rate}. Give `rate=` the packets per second, above 0.")


def with_rate(capture: Capture, rate: float | None) -> tuple[Capture, bool]:
    """`capture` with a time for each packet, and whether that rests on `ASSUMED_RATE`.

    Timestamps come first, then `rate`, then the rate that the file's format implies.
    """
    if capture.timestamps is not None:
        return capture, False
    known = rate or capture.rate
    return dataclasses.replace(capture, rate=known or ASSUMED_RATE), known is None


def cut(capture: Capture, span: Span) -> Capture:
    """The packets within `span`, which may overrun the capture by up to half its own length."""
    times = capture.times
    if span.start > times[-1] or times[-1] < (span.start + span.end) / 2 < math.inf:
        raise InputError(
            f"the capture ends at {times[-1]:.2f} s; times are seconds from its first packet"
        )
    # Without the margin, rounding would decide which segment gets a packet on their boundary.
    first, last = np.searchsorted(times + 5e-7, [span.start, span.end])
    segment = take(capture, slice(first, last))
    if capture.timestamps is None:
        segment = dataclasses.replace(segment, timestamps=None)
    check_duration(segment)
    return segment


def continuous(capture: Capture) -> Capture:
    """`capture` without all-zero and stray packets, and with each gap closed to the usual step.

    A capture that needs none of this is returned itself. See `gaps.close_gaps` for the rules.

    Raises:
        InputError: The capture is mostly gap, or holds nothing but zeros.
    """
    if capture.quantity == "velocity":  # Its frames are computed, and zero where nothing moves.
        return capture
    is_received = holds_signal(capture.csi)
    if not is_received.any():
        raise InputError("all of its values are 0, so it holds no signal. Check the recorder.")
    microseconds = np.round(capture.times * MICROSECONDS).astype(np.int64)
    if is_received.all() and np.diff(microseconds).max(initial=0) <= SHORTEST_GAP:
        return capture
    order, count, closed, is_mostly_gap = close_gaps(microseconds, is_received)
    if is_mostly_gap:
        raise InputError(
            f"it is mostly gap: its {is_received.sum():,} packets come in short bursts over "
            f"{capture.times[-1]:.1f} s. Check the gaps with `csijax inspect`, and record again "
            "with a steady flow of packets."
        )
    kept = order[:count]
    removed = microseconds[kept] - microseconds[kept[0]] - closed[:count]
    if count == len(microseconds) and not removed.any():
        return capture
    timestamps = np.maximum.accumulate(stamps(capture)[kept] - removed / MICROSECONDS)
    repaired = dataclasses.replace(take(capture, kept), timestamps=timestamps)
    check_duration(repaired)
    # Without the stray packets the usual step may be shorter, and with it the shortest gap.
    return continuous(repaired)


def check_duration(capture: Capture) -> None:
    """Refuses a capture in which no time passes."""
    if len(capture.csi) < 2 or capture.times[-1] < 1e-6:
        raise InputError("it holds a single moment at most, and so no motion")
