"""Reported events against true ones: recall, delay and false alarms."""

import dataclasses
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from csijax.captures import Capture
from csijax.captures.packets import without_gaps
from csijax.captures.timing import Span
from csijax.datasets.names import fold
from csijax.inference.events import Event
from csijax.inference.predictor import UNKNOWN

TOLERANCE = 1.0  # seconds by which times that were noted by hand may be off
_LONGEST_STEP = 1.0  # seconds between two packets that count as watched


@dataclasses.dataclass(frozen=True)
class TrueEvent:
    """What happened, and when. With no span it happened at some time in the capture."""

    label: str
    span: Span | None = None


@dataclasses.dataclass(frozen=True)
class Timeline:
    """A capture's length, what was reported in it and what truly happened.

    Attributes:
        gaps: How many of the `seconds` had no packets, and so could give no false alarm.
    """

    seconds: float
    events: Sequence[Event]
    truth: Sequence[TrueEvent] = ()
    gaps: float = 0.0

    @classmethod
    def of(
        cls, capture: Capture, events: Sequence[Event], truth: Sequence[TrueEvent]
    ) -> "Timeline":
        seconds, watched = capture.times[-1], without_gaps(capture, _LONGEST_STEP).times[-1]
        return cls(float(seconds), events, truth, float(seconds - watched))


@dataclasses.dataclass(frozen=True)
class _Outcome:
    """Of a true event. `errors` are the delay and those of start and end, if it was recalled."""

    label: str
    is_noticed: bool
    is_recalled: bool
    errors: tuple[float, float, float] | None


def score_events(timelines: Iterable[Timeline], classes: Collection[str]) -> dict[str, Any]:
    """The scores over all classes, and each class's under `per_class`.

    A true event is recalled by an event that overlaps it and has its label, which is "unknown" if
    the label is none of `classes`. No event recalls two. A false alarm is an event with a class
    that overlaps no true event of that class.
    """
    spelling = {fold(name): name for name in classes}
    outcomes: list[_Outcome] = []
    alarms: list[str] = []
    hours, unprovoked = 0.0, 0
    for timeline in timelines:
        labels = np.array([spelling.get(fold(each.label), UNKNOWN) for each in timeline.truth], str)
        activities = np.array([event.activity for event in timeline.events], str)
        overlaps = _overlaps(timeline)
        agrees = np.isfinite(overlaps) & (labels[:, None] == activities)
        outcomes += _outcomes(timeline, labels, overlaps, agrees)
        alarms += activities[~agrees.any(axis=0) & (activities != UNKNOWN)].tolist()
        unprovoked += int((~np.isfinite(overlaps).any(axis=0)).sum())
        hours += (timeline.seconds - timeline.gaps) / 3600
    per_class = {
        name: _summary([each for each in outcomes if each.label == name], alarms.count(name), hours)
        for name in sorted({each.label for each in outcomes} | set(alarms))
    }
    return {
        "hours": hours,
        **_summary(outcomes, len(alarms), hours),
        "events_in_stillness": unprovoked,
        "per_class": per_class,
    }


def _overlaps(timeline: Timeline) -> np.ndarray:
    """(true event, event): the seconds that they share, or −∞ if they are apart."""
    spans = [each.span or Span(0, timeline.seconds) for each in timeline.truth]
    true, found = (
        np.reshape([(each.start, each.end) for each in side], (-1, 2))
        for side in (spans, timeline.events)
    )
    shared = np.minimum(true[:, 1:], found[:, 1]) - np.maximum(true[:, :1], found[:, 0])
    return np.where(shared >= -TOLERANCE, shared, -np.inf)


def _outcomes(
    timeline: Timeline, labels: np.ndarray, overlaps: np.ndarray, agrees: np.ndarray
) -> Iterator[_Outcome]:
    partners: dict[int, int] = {}
    taken = set()
    for true, found in np.argwhere(agrees)[np.argsort(-overlaps[agrees], kind="stable")].tolist():
        if true not in partners and found not in taken:
            partners[true] = found
            taken.add(found)
    for number, (label, each) in enumerate(zip(labels.tolist(), timeline.truth, strict=True)):
        errors = None
        if number in partners and each.span:
            event, end = timeline.events[partners[number]], min(each.span.end, timeline.seconds)
            errors = (event.found - end, abs(event.start - each.span.start), abs(event.end - end))
        yield _Outcome(label, bool(np.isfinite(overlaps[number]).any()), number in partners, errors)


def _summary(outcomes: Sequence[_Outcome], alarms: int, hours: float) -> dict[str, Any]:
    errors = [each.errors for each in outcomes if each.errors]
    delay, start, end = np.median(errors, axis=0).tolist() if errors else [None] * 3
    count = len(outcomes)
    return {
        "true_events": count,
        "noticed": sum(each.is_noticed for each in outcomes) / count if count else None,
        "recall": sum(each.is_recalled for each in outcomes) / count if count else None,
        "delay": delay,
        "longest_delay": max(errors)[0] if errors else None,
        "start_error": start,
        "end_error": end,
        "false_alarms": alarms,
        "false_alarms_per_hour": alarms / hours,
    }
