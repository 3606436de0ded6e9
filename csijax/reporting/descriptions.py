"""Captures and datasets described in plain text."""

import collections
from collections.abc import Iterable, Sequence

import numpy as np

from csijax.captures import Capture
from csijax.captures.kind import describe_kind
from csijax.datasets.names import natural_order
from csijax.datasets.notes import describe_counts
from csijax.datasets.recording import Recording
from csijax.datasets.storage.index import Index
from csijax.reporting.text_table import display_width

_MAX_VALUES_SHOWN = 8


def describe_capture(capture: Capture) -> str:
    """Its format, antennas, subcarriers, rate, duration and losses."""
    facts = [("format", describe_kind(capture))]
    if capture.quantity == "channel":
        facts.append(("subcarriers", f"{capture.subcarriers[0]} to {capture.subcarriers[-1]}"))
    if capture.transmitter:
        facts.append(("transmitter", capture.transmitter))
    facts.append(("packets", f"{len(capture.csi):,}"))
    if capture.timestamps is None and capture.rate is None:
        facts.append(("rate", "unknown: the file has no timestamps; give --rate"))
    elif (seconds := capture.times[-1]) > 0:
        facts.append(("duration", f"{seconds:.2f} s"))
        facts.append(("rate", f"{(len(capture.csi) - 1) / seconds:.1f} Hz"))
        if capture.timestamps is not None:
            facts.append(("gaps", _describe_gaps(np.diff(capture.timestamps))))
    facts.append(("left out", describe_counts(capture.dropped) or "nothing"))
    facts += [("note", note) for note in capture.notes]
    return _aligned(facts)


def _describe_gaps(intervals: np.ndarray) -> str:
    usual = np.median(intervals[intervals > 0])
    gaps = intervals[intervals > 1.5 * usual]
    if not len(gaps):
        return "none"
    lost = int(np.sum(np.round(gaps / usual) - 1))
    return (
        f"{len(gaps):,}, the longest {gaps.max():.3g} s: about {lost:,} lost "
        f"at the usual {usual * 1e3:.3g} ms between packets"
    )


def describe_dataset(index: Index) -> str:
    """Its size, formats, rates, durations and metadata."""
    entries = index.entries
    facts = [("recordings", f"{len(entries):,}" + (" (simulated)" if index.simulated else ""))]
    kinds = collections.Counter(entry.kind for entry in entries).most_common()
    facts += [("format", f"{kind} ({count:,})") for kind, count in kinds]
    if len(index.receivers) > 1:
        facts.append(("receivers", ", ".join(index.receivers)))
    facts.append(("rate", _spread([(e.packets - 1) / e.seconds for e in entries], "Hz")))
    facts.append(("duration", _spread([entry.seconds for entry in entries], "s")))
    for field in entries[0].recording.metadata:
        values = _distinct(entry.recording.metadata[field] for entry in entries)
        shown = ", ".join(value or "(blank)" for value in values[:_MAX_VALUES_SHOWN])
        more = f", ... ({len(values):,} values)" if len(values) > _MAX_VALUES_SHOWN else ""
        facts.append((field, shown + more))
    return _aligned(facts)


def count_by_class(recordings: Sequence[Recording]) -> tuple[list[str], list[str], np.ndarray]:
    """The classes, the people, and the number of recordings of each class by each person."""
    labels = _distinct(recording.label for recording in recordings)
    people = _distinct(recording.subject for recording in recordings)
    counts = collections.Counter((recording.label, recording.subject) for recording in recordings)
    return labels, people, np.array([[counts[label, who] for who in people] for label in labels])


def people_by_class(recordings: Sequence[Recording], width: int = 100) -> str:
    """A table with a row for each class and a column for each person, wrapped at `width`."""
    labels, people, counts = count_by_class(recordings)
    names = ["", *labels, "total"]
    margin = [_pad(name, max(map(display_width, names))) for name in names]
    blocks = [margin]
    for person, column in zip([*people, "total"], [*counts.T, counts.sum(axis=1)], strict=True):
        cells = [person, *map(str, column), str(column.sum())]
        size = max(map(display_width, cells)) + 2
        if blocks[-1] is not margin and display_width(blocks[-1][0]) + size > width:
            blocks.append(margin)
        blocks[-1] = [
            line + " " * (size - display_width(cell)) + cell
            for line, cell in zip(blocks[-1], cells, strict=True)
        ]
    return "\n\n".join("\n".join(block) for block in blocks)


def _distinct(names: Iterable[str]) -> list[str]:
    return sorted(set(names), key=natural_order)


def _spread(values: Sequence[float], unit: str) -> str:
    low, middle, high = (f"{round(value, 2):g}" for value in np.percentile(values, [0, 50, 100]))
    return f"{middle} {unit}" if low == high else f"{middle} {unit} (median; {low} to {high})"


def _aligned(facts: Sequence[tuple[str, str]]) -> str:
    width = max(display_width(name) for name, _ in facts)
    return "\n".join(f"{_pad(name, width)}  {text}" for name, text in facts)


def _pad(text: str, width: int) -> str:
    return text + " " * (width - display_width(text))
