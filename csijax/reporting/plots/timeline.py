"""A plot of the events in long captures."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from csijax.captures import Capture
from csijax.inference.events import UNKNOWN
from csijax.reporting.figures import saved_figure
from csijax.scoring.event_scores import Timeline
from csijax.signals.detection.packet_levels import PacketLevels

_ROW_INCHES = 0.22
_FLOOR = 1e-6
_LONGEST_JOINED = 2.0  # seconds between two levels; more is drawn as a gap
_UNITS = [(2 * 3600, 3600, "hours"), (600, 60, "minutes"), (0, 1, "seconds")]
_FOUND, _TRUE, _UNKNOWN = "#0072b2", "#e69f00", "#777777"


@dataclasses.dataclass(frozen=True, eq=False)
class Panel:
    """One capture's part of a plot. `motion` is (time, decibels)."""

    name: str
    timeline: Timeline
    motion: np.ndarray

    @classmethod
    def of(cls, name: str, timeline: Timeline, capture: Capture) -> "Panel":
        levels = np.reshape(
            [(one.time, one.total) for one in PacketLevels().push(capture)], (-1, 2)
        )
        motion = np.c_[levels[:, 0], 10 * np.log10(np.maximum(levels[:, 1], _FLOOR))]
        gaps = np.flatnonzero(np.diff(motion[:, 0]) > _LONGEST_JOINED) + 1
        return cls(name, timeline, np.insert(motion, gaps, np.nan, axis=0))


def plot_events(path: Path, panels: Sequence[Panel]) -> None:
    """Draws a row of bars for each activity in each capture, above the capture's motion."""
    rows = [_activities(panel.timeline) for panel in panels]
    heights = [inches for names in rows for inches in (0.1 + _ROW_INCHES * max(len(names), 1), 0.9)]
    with saved_figure(path, 11, 0.4 + sum(heights) + 0.9 * len(panels)) as figure:
        pairs = figure.subplots(len(heights), height_ratios=heights).reshape(-1, 2)
        for (above, below), panel, names in zip(pairs, panels, rows, strict=True):
            _draw(above, below, panel, names)
        if any(panel.timeline.truth for panel in panels):
            keys = [Patch(color=_FOUND, label="reported"), Patch(color=_TRUE, label="true")]
            figure.legend(handles=keys, loc="outside upper right", ncols=2, frameon=False)


def _activities(timeline: Timeline) -> list[str]:
    names = {event.activity for event in timeline.events} | {true.label for true in timeline.truth}
    return sorted(names, key=lambda name: (name == UNKNOWN, name))


def _draw(above: Axes, below: Axes, panel: Panel, rows: Sequence[str]) -> None:
    timeline = panel.timeline
    unit, unit_name = next(row[1:] for row in _UNITS if timeline.seconds >= row[0])
    for row, name in enumerate(rows):
        found = [(event.start, event.end) for event in timeline.events if event.activity == name]
        spans = [event.span for event in timeline.truth if event.label == name]
        true = [(span.start, min(span.end, timeline.seconds)) for span in spans if span]
        true += [(0, timeline.seconds)] * spans.count(None)
        color = _UNKNOWN if name == UNKNOWN else _FOUND
        for times, band, fill in [
            (found, (row - 0.35, 0.5), color),
            (true, (row + 0.2, 0.2), _TRUE),
        ]:
            bars = [(start / unit, (end - start) / unit) for start, end in times]
            # The edge keeps a second visible in a plot of hours.
            above.broken_barh(bars, band, facecolor=fill, edgecolor=fill, linewidth=0.6)
    limits = (0, timeline.seconds / unit)
    above.set_title(f"{panel.name}: {len(timeline.events)} found", loc="left")
    above.set_yticks(range(len(rows)), rows)
    above.set(xlim=limits, ylim=(max(len(rows), 1) - 0.5, -0.5), axisbelow=True)
    above.tick_params(labelbottom=False)
    above.grid(color="#e5e5e5")
    below.plot(panel.motion[:, 0] / unit, panel.motion[:, 1], color="black", linewidth=0.7)
    below.set(xlim=limits, xlabel=f"{unit_name} from the first packet", ylabel="motion, dB")
