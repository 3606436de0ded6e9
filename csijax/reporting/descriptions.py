"""Captures and datasets described in plain text."""

import collections
import contextlib
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from tabulate import tabulate

from csijax.captures import Capture
from csijax.captures.kind import describe_kind
from csijax.captures.timing import continuous
from csijax.datasets.names import natural_order
from csijax.datasets.notes import describe_counts
from csijax.datasets.quality import measure_quality, motion_by
from csijax.datasets.recording import Recording
from csijax.datasets.storage.index import Entry, Index
from csijax.errors import InputError, some_of
from csijax.reporting.text_table import text_table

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
        facts.append(("rate", "unknown: the file has no timestamps; give `rate=`"))
    elif (seconds := capture.times[-1]) > 0:
        facts.append(("duration", f"{seconds:.2f} s"))
        facts.append(("rate", f"{(len(capture.csi) - 1) / seconds:.1f} Hz"))
        if capture.timestamps is not None:
            facts.append(("gaps", _describe_gaps(np.diff(capture.timestamps))))
        with contextlib.suppress(InputError):  # It may be mostly gap, or all zeros.
            if quality := measure_quality([continuous(capture)]):
                facts.append(("radio faults", ", ".join(quality.faults) or "none"))
                if quality.motion is not None:
                    facts.append(("motion", f"{round(quality.motion)} dB above the noise"))
    facts.append(("left out", describe_counts(capture.dropped) or "nothing"))
    if capture.labels is not None:
        facts.append(("labels", some_of(_distinct(np.unique(capture.labels)), _MAX_VALUES_SHOWN)))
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


def describe_dataset(index: Index, has_labels: bool = True) -> str:
    """Its size, formats, rates, durations, quality and metadata."""
    entries = index.entries
    facts = [("recordings", f"{len(entries):,}" + (" (simulated)" if index.simulated else ""))]
    if index.window:
        captures = len({entry.recording.capture for entry in entries})
        facts.append(
            ("windows", f"{index.window:g} s, cut from {captures:,} capture{'s' * (captures > 1)}")
        )
    if has_labels and not entries[0].recording.subject:
        facts.append(("people", "nobody is named, so no score can be for new people"))
    kinds = collections.Counter(entry.kind for entry in entries).most_common()
    facts += [("format", f"{kind} ({count:,})") for kind, count in kinds[:_MAX_VALUES_SHOWN]]
    if rare := kinds[_MAX_VALUES_SHOWN:]:
        facts.append(("format", f"{len(rare):,} others ({sum(count for _, count in rare):,})"))
    if len(index.receivers) > 1:
        facts.append(("receivers", ", ".join(index.receivers)))
    facts.append(("rate", _spread([(e.packets - 1) / e.seconds for e in entries], "Hz")))
    facts.append(("duration", _spread([entry.seconds for entry in entries], "s")))
    facts += _quality_facts(entries, has_labels)
    for field in entries[0].recording.metadata:
        values = _distinct(entry.recording.metadata[field] for entry in entries)
        facts.append((field, some_of((value or "(blank)" for value in values), _MAX_VALUES_SHOWN)))
    return _aligned(facts)


def _quality_facts(entries: Sequence[Entry], has_labels: bool) -> Iterator[tuple[str, str]]:
    if timed := [(entry.lost, entry.seconds) for entry in entries if entry.lost is not None]:
        lost, kept = np.sum(timed, axis=0)
        yield "gaps", f"{lost / (lost + kept):.2%} of the time" if lost else "none"
    if checked := [entry.quality for entry in entries if entry.quality]:
        counts = collections.Counter(fault for quality in checked for fault in quality.faults)
        found = ", ".join(f"{fault} in {count}" for fault, count in counts.most_common())
        yield "radio faults", f"{found or 'none in any'} of the {len(checked)} recordings checked"
    for title, field in (("motion", "label"), ("by person", "subject")):
        decibels = motion_by(entries, field)
        ranked = sorted(decibels, key=decibels.__getitem__)
        parts = [f"{name}: " * has_labels + f"{round(decibels[name])} dB" for name in ranked]
        if len(parts) >= _MAX_VALUES_SHOWN:
            parts[4:-2] = ["..."]
        if parts and (field == "label" or (has_labels and len(parts) > 1)):
            yield title, f"{', '.join(parts)} above the noise"


def count_by_class(recordings: Sequence[Recording]) -> tuple[list[str], list[str], np.ndarray]:
    """The classes, the people, and the number of recordings of each class by each person."""
    labels = _distinct(recording.label for recording in recordings)
    people = _distinct(recording.subject for recording in recordings)
    counts = collections.Counter((recording.label, recording.subject) for recording in recordings)
    return labels, people, np.array([[counts[label, who] for who in people] for label in labels])


def people_by_class(recordings: Sequence[Recording], width: int = 100) -> str:
    """A table with a row for each class and a column for each person, wrapped at `width`."""
    labels, people, counts = count_by_class(recordings)
    columns = [
        [person, *map(str, column), str(column.sum())]
        for person, column in zip([*people, "total"], [*counts.T, counts.sum(axis=1)], strict=True)
        if person
    ]
    margin = ["", *labels, "total"]
    blocks, used = [[margin]], max(map(len, margin))
    for column in columns:
        size = max(map(len, column)) + 2
        if len(blocks[-1]) > 1 and used + size > width:
            blocks.append([margin])
            used = max(map(len, margin))
        blocks[-1].append(column)
        used += size
    return "\n\n".join(text_table(list(zip(*block, strict=True))) for block in blocks)


def _distinct(names: Iterable[str]) -> list[str]:
    return sorted(set(names), key=natural_order)


def _spread(values: Sequence[float], unit: str) -> str:
    low, middle, high = (f"{round(value, 2):g}" for value in np.percentile(values, [0, 50, 100]))
    return f"{middle} {unit}" if low == high else f"{middle} {unit} (median; {low} to {high})"


def _aligned(facts: Sequence[tuple[str, str]]) -> str:
    return tabulate(facts, tablefmt="plain", disable_numparse=True)
