"""Timestamps, labels and senders, from the columns that are not CSI."""

import re
from collections.abc import Mapping

import numpy as np

from csijax.captures import clock
from csijax.captures.options import SECONDS_PER_UNIT, ReadOptions
from csijax.captures.packet_filter import NO_ADDRESS, PacketFilter
from csijax.captures.tables import columns
from csijax.captures.tables.dialect import Dialect
from csijax.errors import InputError

SENDER = columns.words("mac|src|source|sender|transmitter")
ADDRESS = re.compile(r"[0-9a-fA-F]{2}([:-][0-9a-fA-F]{2}){5}")
ESP32_CLOCK = "local_timestamp"  # in microseconds
_NODE = re.compile(r"(.*\.)?(node|receiver|rx|device)([ _]?id)?")
_UNIT_NAMES = {
    "ms": columns.words(r"ms|msec|millis\w*"),
    "us": columns.words(r"[uµμ]s|usec|micros\w*"),
    "ns": columns.words(r"ns|nsec|nanos\w*"),
    "s": columns.words(r"s|secs?|seconds?"),
}
_EPOCH_SECONDS = (9e8, 4e9)  # from 1998 to 2096
_USUAL_STEP_SECONDS = (0.0015, 0.15)  # so that the next unit would give over 6 kHz or under 1 Hz
_LONGEST_TICK = 5.0  # seconds

Fields = Mapping[str, np.ndarray]


def numbers(field: np.ndarray) -> np.ndarray:
    """A column as floats. Dates become seconds, and other text becomes NaN."""
    if field.dtype.kind in "Mm":
        return np.asarray((field - np.zeros((), field.dtype)) / np.timedelta64(1, "s"))
    try:
        return field.real.astype(float)
    except ValueError:
        distinct, inverse = np.unique(field.astype(str), return_inverse=True)
        return np.real(list(map(Dialect(",").value, distinct)))[inverse]


def labels(field: np.ndarray) -> np.ndarray:
    """A column as text, with 1.0 as "1" and a missing number as ""."""
    distinct, inverse = np.unique(field.real.astype(str), return_inverse=True)
    tidy = [re.sub(r"^(-?\d+)[.,]0*$|^nan$", r"\1", label.strip()) for label in distinct]
    return np.array(tidy)[inverse]


def choose_link(fields: Fields, packets: PacketFilter, options: ReadOptions) -> None:
    """Keeps the packets of one receiving node and one transmitter, where columns name them."""
    if name := next((name for name in fields if _NODE.fullmatch(columns.key(name))), None):
        nodes = np.nan_to_num(numbers(fields[name]), nan=-1, posinf=-1, neginf=-1).astype(int)
        distinct, counts = np.unique(nodes, return_counts=True)
        # Nodes send about equally often, so the commonest would change from file to file.
        first = int(distinct[counts >= counts.max() / 4][0])
        packets.choose(nodes, first if options.node is None else options.node, "node")
    texts = [name for name, field in fields.items() if field.dtype.kind == "U"]
    senders = [name for name in texts if SENDER.search(columns.key(name))]
    senders += [name for name in texts if ADDRESS.fullmatch(fields[name][len(packets.kept) // 2])]
    if senders:
        distinct, inverse = np.unique(fields[senders[0]], return_inverse=True)
        digits = [re.fullmatch("[0-9a-fA-F]{12}", re.sub("[-: ]", "", text)) for text in distinct]
        packets.choose_transmitter(
            np.take([int(d[0], 16) if d else NO_ADDRESS for d in digits], inverse)
        )


def first_word_invalid(fields: Fields) -> bool:
    """What an ESP32's own columns say. ESP32-CSI-Tool, known by its roles, has no such flag."""
    for name, field in fields.items():
        if columns.key(name).startswith("first_word"):
            return bool((numbers(field) > 0).any())
    return any(str(field[0]).upper() in ("AP", "STA", "PASSIVE") for field in fields.values())


def find_time(fields: Fields, kept: np.ndarray) -> str | None:
    """The field with the finest clock: one that is named as time, or else one that keeps rising."""
    ranks = {}
    for name, field in fields.items():
        key = columns.key(name)
        is_named = bool(columns.TIME.search(key)) or field.dtype.kind in "Mm"
        if not is_named and (columns.OTHER.search(key) or SENDER.search(key)):
            continue
        values = numbers(field[kept])
        values = values[np.isfinite(values)]
        steps = np.diff(values)
        # A name like "airtime" belongs to a duration, which falls as often as it rises.
        is_clock = np.sum(steps < 0) <= max(1, np.sum(steps > 0) / 3)
        if len(values) and is_clock and (is_named or rises_like_time(values)):
            is_esp32 = key == ESP32_CLOCK and steps.any()
            ranks[name] = is_named, is_esp32, round(10 * np.sum(steps > 0) / len(values))
    return max(ranks, key=lambda name: ranks[name], default=None)


def set_clock(
    name: str, field: np.ndarray, packets: PacketFilter, unit: str | None, reason: str
) -> bool:
    """Gives `packets` the timestamps in `field`. Returns whether they are of any use."""
    stamps = numbers(field)
    packets.keep(np.isfinite(stamps), reason)
    unit = "s" if field.dtype.kind in "Mm" else unit or _find_unit(name, stamps[packets.kept])
    seconds = stamps * SECONDS_PER_UNIT[unit]
    steps = np.abs(np.diff(seconds[packets.kept]))
    if len(steps) and np.median(steps) == 0 and not ((steps > 0) & (steps <= _LONGEST_TICK)).any():
        packets.notes.append(
            f"The timestamps in {show(name)} never advance, or were rounded (as to 1.77E+12), and "
            "were left out."
        )
        return False
    packets.notes.append(f"The timestamps are in {show(name)}.")
    packets.keep(np.abs(seconds) < 1e12, reason)
    packets.set_clock(
        _spread_ties(seconds, packets), clock.COUNTER_PERIOD if unit == "us" else None
    )
    return True


def show(name: str) -> str:
    """A field's name for messages. One without a name has its position."""
    return f"column {name}" if name.isdigit() else repr(name)


def rises_like_time(values: np.ndarray) -> bool:
    """Whether values rise, but neither count the rows nor step now and then, as labels do."""
    steps = np.diff(values)
    if len(steps) < 3 or (steps < 0).mean() > 0.02 or not (steps > 0).any():
        return False
    if _unit_within(np.median(values), _EPOCH_SECONDS):
        return True
    is_whole = (values == np.round(values)).all()
    if is_whole and np.median(steps[steps > 0]) == 1:
        return False
    is_even = np.allclose(steps, steps[0], rtol=1e-3, atol=0)
    return bool(is_even or (steps > 0).sum() >= max(20, 10 * (steps < 0).sum()))


def _find_unit(name: str, stamps: np.ndarray) -> str:
    """The only unit that the timestamps' name, size or spacing allows."""
    for unit, pattern in _UNIT_NAMES.items():
        if pattern.search(columns.key(name)):
            return unit
    steps = np.diff(stamps)
    if not steps.any():
        return "s" if np.abs(stamps[0]) < 1e12 else "ns"
    # The clock may be coarser than the packets, so that most steps are zero.
    step = np.median(steps) or steps.mean()
    # A microsecond counter can be as large as a date in seconds, but takes far larger steps.
    epoch = _unit_within(np.median(stamps), _EPOCH_SECONDS)
    if epoch and np.median(steps) * SECONDS_PER_UNIT[epoch] < 10:
        return epoch
    if found := _unit_within(step, _USUAL_STEP_SECONDS):
        return found
    if columns.key(name) == ESP32_CLOCK:
        return "us"
    if 1e-4 < step < 0.1:
        return "s"
    choices = " or ".join(
        f"`time_unit={unit!r}` for {1 / (step * size):.4g} Hz"
        for unit, size in SECONDS_PER_UNIT.items()
        if 2e-5 < step * size < 20
    )
    raise InputError(
        f"The times in {show(name)} advance by {step:.6g} a packet, but their unit is unclear. "
        f"Give {choices or 'it with `time_unit=`'}."
    )


def _unit_within(value: float, seconds: tuple[float, float]) -> str | None:
    units = SECONDS_PER_UNIT.items()
    return next((unit for unit, size in units if seconds[0] <= value * size <= seconds[1]), None)


def _spread_ties(seconds: np.ndarray, packets: PacketFilter) -> np.ndarray:
    """Spaces packets evenly within the ticks of a clock that is coarser than they are."""
    rows = np.flatnonzero(packets.kept)
    ticks = np.r_[rows[0], rows[1:][np.diff(seconds[rows]) != 0]]
    if not 2 <= len(ticks) <= len(rows) / 2 or (np.diff(seconds[ticks]) < 0).any():
        return seconds
    packets.notes.append("Packets that share a timestamp were spaced evenly until the next.")
    step = np.median(np.diff(seconds[ticks]) / np.diff(ticks))
    end = seconds[ticks[-1]] + step * (len(seconds) - ticks[-1])
    return np.interp(np.arange(len(seconds)), [*ticks, len(seconds)], [*seconds[ticks], end])
