"""A check of the captures themselves: the radio's faults, and whether any motion is visible."""

import random
import statistics
from collections.abc import Sequence

import numpy as np

from csijax.captures import Capture
from csijax.captures.packets import take
from csijax.datasets.names import grouped, interleaved
from csijax.datasets.recording import Recording
from csijax.datasets.storage.index import Entry, Quality
from csijax.errors import InputError
from csijax.signals import radio
from csijax.signals.detection.packet_levels import PacketLevels
from csijax.signals.resampling import Packets

_FEWEST_CHECKED, _MOST_CHECKED = 24, 64
_CHECKED_SHARE = 0.05  # A check takes about twice as long as reading the recording.
_VISIBLE_DECIBELS = 8  # An empty room measures about 2.
_MOST_VALUES = 2**21
_MOST_NOISE = 10  # times the noise that is white across the subcarriers


def plan_checks(recordings: Sequence[Recording]) -> dict[str, int]:
    """Shares out a few dozen checks: by name, how many of a recording's windows get one."""
    total = int(np.clip(_CHECKED_SHARE * len(recordings), _FEWEST_CHECKED, _MOST_CHECKED))
    names = balanced_sample(recordings, total)
    return {name: total // len(names) for name in names}


def balanced_sample(recordings: Sequence[Recording], count: int) -> set[str]:
    """Picks the names of `count` recordings, spread evenly over the classes and the people."""
    shuffled = random.Random(0).sample(recordings, len(recordings))
    mixed = interleaved(shuffled, lambda recording: (recording.subject, recording.label))
    return {recording.name for recording in interleaved(mixed, lambda r: r.label)[:count]}


def measure_quality(captures: Sequence[Capture]) -> Quality | None:
    """Checks a recording without gaps. Its motion is that of the receiver that sees the most."""
    if captures[0].quantity != "channel":
        return None
    is_whole = all(capture.csi.size <= _MOST_VALUES for capture in captures)
    captures = [take(capture, slice(_MOST_VALUES // capture.csi[0].size)) for capture in captures]
    faults = [radio.find_faults(capture) for capture in captures]
    repaired = [_repaired(c) if found else c for c, found in zip(captures, faults, strict=True)]
    motion = [decibels for decibels in map(_motion_above_noise, repaired) if decibels is not None]
    if not is_whole:  # A still beginning says nothing of the rest.
        motion = [decibels for decibels in motion if decibels >= _VISIBLE_DECIBELS]
    return Quality(sorted(set().union(*faults)), max(motion, default=None))


def _repaired(capture: Capture) -> Capture:
    packets = radio.repair(Packets.of(capture))
    return Capture(packets.csi, packets.subcarriers, packets.times, capture.format)


def _motion_above_noise(capture: Capture) -> float | None:
    """Computes the peak power of the channel's changes over that of the noise, in decibels.

    Noise is what is new in each packet at a quiet moment. Motion that never rests and is too fast
    for the packet rate is new in each packet too, so the white noise sets a limit.
    """
    try:
        levels = PacketLevels().push(capture)
    except InputError:  # too few subcarriers
        return None
    if not levels:
        return None
    total, lasting, white = np.array([(at.total, at.lasting, at.noise) for at in levels]).T
    new = np.quantile(total - lasting.clip(0), 0.25)
    noise = np.clip(new, np.median(white), _MOST_NOISE * np.median(white))
    return round(float(10 * np.log10((total.max() + 1e-12) / (noise + 1e-12))), 1)


def motion_by(entries: Sequence[Entry], field: str) -> dict[str, float]:
    """Gives the median motion above the noise, in decibels, for each value of a field."""
    measured = [
        (entry.recording.fields[field], entry.quality.motion)
        for entry in entries
        if entry.quality and entry.quality.motion is not None
    ]
    groups = grouped(measured, lambda pair: pair[0]).items()
    return {name: statistics.median(motion for _, motion in pairs) for name, pairs in groups}


def describe_invisible(entries: Sequence[Entry]) -> list[str]:
    """Says in one sentence that no class shows any motion, if that is so."""
    most = max(motion_by(entries, "label").values(), default=_VISIBLE_DECIBELS)
    # Unlabelled captures, or the windows of one class, may be still for most of the time.
    seen = [(entry.quality.motion or 0) >= _VISIBLE_DECIBELS for entry in entries if entry.quality]
    if most >= _VISIBLE_DECIBELS or np.mean(seen) > 0.1:
        return []
    return [
        f"No motion is visible in these captures (at most {round(most)} dB above the noise, where "
        f"a movement gives {_VISIBLE_DECIBELS} or more): send from one fixed antenna, put the "
        "person between it and a receiver a few metres away, and check again before recording more."
    ]
