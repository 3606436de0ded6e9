"""Cutting a capture into recordings: a manifest's segments, runs of one label, and windows."""

import dataclasses
import functools
import math
import re
from collections.abc import Sequence

import numpy as np

from csijax.captures import Capture
from csijax.captures.timing import Span, check_duration
from csijax.datasets.labels.listing import FIRST_UNIX_TIME, Clock, LabelledFile
from csijax.datasets.storage.index import digest_of
from csijax.errors import InputError

_ZONE_STEP = 15 * 60  # Every time zone is a multiple of this from UTC.
_FARTHEST_ZONE = 14 * 3600
_CLOCK_SLACK = 60  # seconds by which the clock times of a capture's segments may overrun it
_FULL_WINDOW = 0.9  # The last window is kept if it is this full.
_FEWEST_PACKETS = 4  # in a typical window or run of one label


class OutsideCapture(InputError):
    """A manifest's segment cannot be placed within its capture."""


@dataclasses.dataclass(frozen=True)
class Segment:
    """A recording's label and its span in each receiver's capture. None is a whole capture."""

    label: str
    spans: Sequence[Span | None]

    def name(self, path: str, receiver: int = 0) -> str:
        return path if self.spans[receiver] is None else f"{path}#{self.spans[receiver]}"


class Timeline:
    """A whole capture, from which many segments can be cut at little cost each.

    Attributes:
        times: Each packet's seconds from the first.
        notes: What the reader inferred, and then what was inferred here.
    """

    def __init__(self, capture: Capture, is_rate_assumed: bool = False) -> None:
        check_duration(capture)
        self.capture = capture
        self.times = capture.times
        self.notes = dict.fromkeys(capture.notes, 1)
        self._is_rate_assumed = is_rate_assumed

    @functools.cached_property
    def digest(self) -> str:
        return digest_of([self.capture.csi])

    @functools.cached_property
    def step(self) -> float:
        """The usual seconds between two packets."""
        steps = np.diff(self.times)
        return float(np.median(steps) or steps.mean())

    def require_rate(self) -> None:
        if self._is_rate_assumed:
            raise InputError("it has no timestamps, so cutting it in seconds needs `rate=`")

    def locate(self, file: LabelledFile) -> Span | None:
        """The seconds that `file` labels. They may overrun the capture by up to half."""
        if file.span is None:
            return None
        if file.clock.kind == "packets":
            return self._locate_packets(file.span)
        self.require_rate()
        origin = 0.0 if file.clock.kind == "seconds" else self._origin(file.clock)
        start, end, last = file.span.start - origin, file.span.end - origin, self.times[-1]
        if start > last or end <= 0 or last < (start + end) / 2 < math.inf:
            if file.clock.kind != "seconds":
                raise OutsideCapture(f"its times lie outside the capture, which {self._began()}")
            raise OutsideCapture(
                f"the capture ends at {last:.2f} s; times are seconds from its first packet"
            )
        return Span(max(0.0, round(start, 6)), round(end, 6)) if origin else file.span

    def _locate_packets(self, span: Span) -> Span:
        count, lost = len(self.times), sum(self.capture.dropped.values())
        if span.start >= count or count < (span.start + span.end) / 2 < math.inf:
            raise OutsideCapture(f"the capture has only {count:,} packets")
        if lost > (min(span.end, count) - span.start) / 4:
            raise OutsideCapture(
                f"the reader left out {lost:,} packets, so their numbers are uncertain; "
                "give the times in seconds"
            )
        # Whether or not the numbers count the packets that were left out, these are inside.
        return self._span_of(int(span.start), int(min(span.end - lost, count)))

    def _span_of(self, first: int, last: int) -> Span:
        end = self.times[last] if last < len(self.times) else self.times[-1] + self.step
        return Span(*(max(0.0, round(float(t) - 1e-7, 6)) for t in (self.times[first], end)))

    def _origin(self, clock: Clock) -> float:
        """What the manifest's clock read at the first packet.

        Without a zone that is known only up to the zone, and so it must be the one reading that
        puts all of this capture's segments inside it.
        """
        first = 0.0 if self.capture.timestamps is None else float(self.capture.timestamps[0])
        may_be_elapsed = clock.kind == "time" and not clock.has_zone
        if first < FIRST_UNIX_TIME:
            if may_be_elapsed:
                return 0.0
            raise OutsideCapture("the capture has no dates; give seconds from its first packet")
        if clock.kind == "date" and clock.has_zone:
            return first
        assert clock.extent
        low = clock.extent.end - self.times[-1] - _CLOCK_SLACK
        high = clock.extent.start + _CLOCK_SLACK
        step = 86400 if clock.has_zone else _ZONE_STEP
        shifts = step * np.arange(math.ceil((low - first) / step), (high - first) // step + 1)
        if clock.kind == "date":
            shifts = shifts[np.abs(shifts) <= _FARTHEST_ZONE]
        origins = [*(first + shifts), *([0.0] if may_be_elapsed and low <= 0 <= high else [])]
        if len(origins) != 1:
            raise OutsideCapture(
                f"its times fit the capture, which {self._began()}, in "
                f"{'several ways' if origins else 'no time zone'}; give each its date and zone, as "
                "in 2024-05-01 14:03:05+02:00, or give seconds from the first packet"
            )
        if origins[0] and not clock.has_zone:
            hours = ((origins[0] - first) / 3600 + 10) % 24 - 10
            self.notes[f"The manifest's clock times fit only in the zone UTC{hours:+g}."] = 1
        return float(origins[0])

    def _began(self) -> str:
        assert self.capture.timestamps is not None
        start = np.datetime64(int(self.capture.timestamps[0]), "s")
        return f"began at {start} UTC and lasts {self.times[-1]:.0f} s"

    def runs(self, labels: np.ndarray) -> list[tuple[str, Span]]:
        """The label and the span of each run of packets with one label, if that is not blank."""
        count, lost = len(self.times), sum(self.capture.dropped.values())
        if len(labels) not in (count, count + lost):
            labels = labels[: np.flatnonzero(labels != "").max(initial=-1) + 1]
        if len(labels) - 1 in (count, count + lost) and np.sum(labels == labels[0]) == 1:
            labels = labels[1:]  # a heading
        lost = 0 if len(labels) == count else lost
        if len(labels) != count + lost or lost > count / 50:
            raise InputError(
                f"it has {count:,} usable packets, but there are {len(labels):,} labels; "
                "give one for each packet, or give times in a manifest"
            )
        starts = np.r_[0, np.flatnonzero(labels[1:] != labels[:-1]) + 1]
        if len(starts) > count / _FEWEST_PACKETS:
            raise InputError(
                "its label changes every few packets, as a measured quantity does; csijax "
                "predicts classes and does no regression"
            )
        # Packets that the reader left out move later ones forward, so runs end that much sooner.
        ends = np.r_[starts[1:] - lost, count]
        return [
            (re.sub(r"^(-?\d+)\.0+$", r"\1", labels[start]), self._span_of(start, end))
            for start, end in zip(starts, ends, strict=True)
            if labels[start] and start < end
        ]

    def windows(self, span: Span, seconds: float) -> list[Span]:
        """The consecutive windows in `span` that hold packets, or `span` if it is shorter."""
        self.require_rate()
        if seconds < _FEWEST_PACKETS * self.step:
            raise InputError(f"a window of {seconds:g} s holds too few of its packets")
        end = min(span.end, self.times[-1] + self.step)
        count = int((end - span.start) / seconds + 1 - _FULL_WINDOW)
        times = self.times[self._packets(span)]
        numbers = np.unique((times - span.start + 5e-7) // seconds)
        starts = span.start + seconds * numbers[numbers < count]
        spans = [Span(round(t, 6), round(min(t + seconds, span.end), 6)) for t in starts.tolist()]
        return spans or [Span(span.start, round(float(end), 6))]

    def cut(self, span: Span | None) -> Capture:
        if span is None:
            return self.capture
        packets, clock = self._packets(span), self.capture.timestamps
        return dataclasses.replace(
            self.capture,
            csi=self.capture.csi[packets],
            timestamps=None if clock is None else clock[packets],
            estimated=None,
            labels=None,
        )

    def _packets(self, span: Span) -> slice:
        # Without the margin, rounding would decide which segment gets a packet on their boundary.
        return slice(*self.times.searchsorted([span.start - 5e-7, span.end - 5e-7]))


def divide(
    segment: Segment, timeline: Timeline, labels: np.ndarray | None, window: float | None
) -> list[Segment]:
    """Cuts a segment where the labels of its packets change, and then into windows.

    `timeline` and `labels` are the first receiver's. The others are cut at the same distances
    from the starts of their own spans.
    """
    if labels is None and window is None:
        return [segment]
    spans = [span or Span(0, math.inf) for span in segment.spans]
    parts = [(segment.label, spans[0])]
    if labels is not None:
        parts = [
            (label, Span(max(run.start, spans[0].start), min(run.end, spans[0].end)))
            for label, run in timeline.runs(labels)
            if run.start < spans[0].end and spans[0].start < run.end
        ]
        if not parts:
            raise InputError("none of its packets has a label")
    if window:
        parts = [(label, part) for label, span in parts for part in timeline.windows(span, window)]
    delays = [span.start - spans[0].start for span in spans]
    return [
        Segment(label, [Span(part.start + delay, part.end + delay) for delay in delays])
        for label, part in parts
    ]
