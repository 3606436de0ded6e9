"""Cutting a capture into recordings: a manifest's segments, runs of one label, and windows."""

import dataclasses
import functools
import math
from collections.abc import Sequence

from csijax.captures import Capture
from csijax.captures.timing import Span
from csijax.datasets.labels.listing import LabelledFile
from csijax.datasets.storage.index import digest_of
from csijax.errors import InputError


class OutsideCapture(InputError):
    """A manifest's segment lies outside its capture."""


@dataclasses.dataclass(frozen=True)
class Segment:
    """A recording's label and its span in each receiver's capture. None is a whole capture."""

    label: str
    spans: Sequence[Span | None]

    def name(self, path: str, receiver: int = 0) -> str:
        return path if self.spans[receiver] is None else f"{path}#{self.spans[receiver]}"


class Timeline:
    """A whole capture, from which many segments can be cut at little cost each."""

    def __init__(self, capture: Capture, is_rate_assumed: bool = False) -> None:
        self.capture = capture
        self.is_rate_assumed = is_rate_assumed
        self.times = capture.times

    @functools.cached_property
    def digest(self) -> str:
        return digest_of([self.capture.csi])

    def locate(self, file: LabelledFile) -> Span | None:
        """The seconds that `file` labels. They may overrun the capture by up to half."""
        span, last = file.span, self.times[-1]
        if span is None:
            return None
        if self.is_rate_assumed:
            raise InputError("it has no timestamps, so cutting it in seconds needs `rate=`")
        if span.start > last or last < (span.start + span.end) / 2 < math.inf:
            raise OutsideCapture(
                f"the capture ends at {last:.2f} s; times are seconds from its first packet"
            )
        return span

    def cut(self, span: Span | None) -> Capture:
        if span is None:
            return self.capture
        # Without the margin, rounding would decide which segment gets a packet on their boundary.
        packets = slice(*self.times.searchsorted([span.start - 5e-7, span.end - 5e-7]))
        clock = self.capture.timestamps
        return dataclasses.replace(
            self.capture,
            csi=self.capture.csi[packets],
            timestamps=None if clock is None else clock[packets],
            estimated=None,
            labels=None,
        )


def find_segments(
    file: LabelledFile,
    timelines: Sequence[Timeline],
    spans: Sequence[Span | None],
    window: float | None,
) -> list[Segment]:
    return [Segment(file.fields["label"], spans)]
