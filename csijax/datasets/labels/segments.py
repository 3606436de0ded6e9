"""Cutting a capture into recordings: a manifest's segments, runs of one label, and windows."""

import dataclasses
import functools
import math
import re
from collections.abc import Sequence

import numpy as np

from csijax.captures import Capture
from csijax.captures.timing import Span, check_duration
from csijax.datasets.labels.grouping import Files
from csijax.datasets.labels.listing import FIRST_UNIX_TIME, LabelledFile, TimeBase
from csijax.datasets.names import as_name
from csijax.datasets.storage.index import digest_of
from csijax.errors import InputError

_ZONE_STEP = 15 * 60  # Every time zone is a multiple of this from UTC.
_FARTHEST_ZONE = 14 * 3600
_CLOCK_SLACK = 60  # seconds by which the clock times of a capture's segments may overrun it
_FULL_WINDOW = 0.9  # The last window is kept if it is this full.
_FEWEST_PACKETS = 4  # in a typical window or run of one label
_FLOAT = re.compile(r"-?\d+\.(0+|\d+e[-+]\d+)")  # as np.savetxt and pandas write class numbers
_WHOLE = Span(0, math.inf)


class OutsideCapture(InputError):
    """A manifest's segment cannot be placed within its capture."""


class CaptureTimeline:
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
        """Converts the span of `file` to seconds. Up to half of it may lie past the end."""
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

    def _origin(self, clock: TimeBase) -> float:
        """Computes the time of the first packet on the manifest's clock.

        If the manifest gives no time zone, exactly one zone must put all of this capture's
        segments inside the capture.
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

    def runs(self, file: LabelledFile, labels: np.ndarray) -> list[LabelledFile]:
        """Cuts `file` where the label of its packets changes, and drops the unlabelled runs."""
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
        whole, runs = file.span or _WHOLE, []
        for first, last in zip(starts, ends, strict=True):
            text, run = labels[first], self._span_of(first, max(first, last))
            label = as_name(float(text) if _FLOAT.fullmatch(text) else text)
            span = Span(max(run.start, whole.start), min(run.end, whole.end))
            if label and span.start < span.end:
                fields = {**file.fields, "label": label}
                runs.append(dataclasses.replace(file, fields=fields, span=span))
        if not runs:
            raise InputError("none of its packets has a label")
        return runs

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


def label_runs(
    files: Files, timelines: Sequence[CaptureTimeline], labels: Sequence[np.ndarray | None]
) -> list[Files]:
    """Cuts a recording where the label of its packets changes.

    A receiver whose `labels` are None is cut at the same times as the first.
    """
    by_receiver: list[list[LabelledFile]] = []
    for file, timeline, packet_labels in zip(files, timelines, labels, strict=True):
        if packet_labels is None:
            by_receiver.append([_same_part(file, files[0], run) for run in by_receiver[0]])
        else:
            by_receiver.append(timeline.runs(file, packet_labels))
    if len({tuple(run.fields["label"] for run in runs) for runs in by_receiver}) > 1:
        raise InputError("its receivers have different sequences of labels")
    return list(zip(*by_receiver, strict=True))


def windows(files: Files, timeline: CaptureTimeline, seconds: float) -> list[Files]:
    """Cuts a recording into the windows of its first receiver, whose `timeline` is given."""
    spans = timeline.windows(files[0].span or _WHOLE, seconds)
    parts = [dataclasses.replace(files[0], span=span) for span in spans]
    return [[part, *(_same_part(file, files[0], part) for file in files[1:])] for part in parts]


def _same_part(file: LabelledFile, first: LabelledFile, part: LabelledFile) -> LabelledFile:
    """Cuts from `file` what `part` is of `first`, counting from the start of each one's span."""
    whole, span = file.span or _WHOLE, part.span or _WHOLE
    delay = whole.start - (first.span or _WHOLE).start
    return dataclasses.replace(
        file,
        fields={**file.fields, "label": part.fields["label"]},
        span=Span(span.start + delay, min(span.end + delay, whole.end)),
    )
