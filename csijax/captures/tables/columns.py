"""Telling the subcarriers of a table from its timestamps, row numbers and other columns."""

import collections
import dataclasses
import re
from collections.abc import Sequence

import numpy as np

from csijax.captures.options import SECONDS_PER_UNIT, ReadOptions
from csijax.errors import InputError, unknown_name

_TIME_NAME = re.compile(
    r"(?<![a-z])(time|timestamps?|times|datetime|ts|t|epoch|sec(ond)?s?)(?![a-z])"
)
_OTHER_NAME = re.compile(
    r"(?<![a-z])(index|idx|id|row|seq|sequence|packet|frame|sample|no|unnamed|rssi?|snr|noise|agc"
    r"|label|class|activity|subject|user|person|mac|date|phases?|pha|angle)(?![a-z])"
)
_UNIT_NAMES = {
    "ms": r"ms|msec|millis\w*",
    "us": r"[uµμ]s|usec|micros\w*",
    "ns": r"ns|nsec|nanos\w*",
    "s": r"s|secs?|seconds?",
}
_NUMBER_IN_NAME = r"(?:(?<![a-z\d])[-+])?\d{1,18}"
_EPOCH_SECONDS = (9e8, 4e9)  # from 1998 to 2096
_USUAL_STEP_SECONDS = (0.0015, 0.25)  # narrow enough that only one unit can fit
_MOST_EDGE_COLUMNS = 3


@dataclasses.dataclass(frozen=True)
class Roles:
    """The positions of the subcarrier columns and of the time column, and the columns' labels."""

    subcarriers: list[int]
    time: int | None
    labels: list[str]


def assign_roles(table: np.ndarray, names: Sequence[str] | None, options: ReadOptions) -> Roles:
    """Sorts the columns of `table`, in which anything but a number is NaN."""
    width = table.shape[1]
    keys = [_key(name) for name in names] if names else [""] * width
    labels = [repr(names[i]) if names and keys[i] else str(i) for i in range(width)]
    time = None if options.time_column is None else _position(options.time_column, keys)
    if options.columns is not None:
        chosen = _positions(options.columns, keys)
        if time is None:
            time = next((i for i in _named_times(table, keys) if i not in chosen), None)
        return Roles([i for i in chosen if i != time], time, labels)

    named_times = _named_times(table, keys)
    if time is None and named_times:
        time = named_times[0]
    numeric = np.isfinite(table).any(axis=0)
    chosen = [i for i in _named_subcarriers(keys) if numeric[i] and i not in (time, *named_times)]
    for column in _rising_edges(table, chosen):
        chosen.remove(column)
        if time is None and not _counts_rows(table[:, column]):
            time = column
    if not chosen:
        raise InputError("No column holds amplitudes. Name them with the option columns.")
    return Roles(chosen, time, labels)


def to_seconds(stamps: np.ndarray, label: str, unit: str | None) -> np.ndarray:
    """Timestamps in `unit`, or in the only unit that their name, size or spacing allows."""
    unit = unit or _unit_from_name(label) or _unit_from_values(stamps[np.isfinite(stamps)])
    if unit is None:
        raise InputError(
            f"{label} looks like time, but its unit is unclear. Set the option time_unit to s, ms, "
            "us, ns or days, or choose the subcarriers with the option columns."
        )
    return stamps * SECONDS_PER_UNIT[unit]


def names_time(name: str) -> bool:
    return bool(_TIME_NAME.search(_key(name)))


def _key(name: str) -> str:
    return name.strip().casefold()


def _named_times(table: np.ndarray, keys: list[str]) -> list[int]:
    """The columns named as time, unless so many are (t0, t1, ...) that they must be the data."""
    named = [i for i, key in enumerate(keys) if key and names_time(key)]
    usable = [i for i in named if np.isfinite(table[:, i]).any()]
    return usable if len(named) <= _MOST_EDGE_COLUMNS else []


def _named_subcarriers(keys: list[str]) -> list[int]:
    """Leaves out well-known other columns, and those outside a numbered series of names."""
    if not any(keys):
        return list(range(len(keys)))
    candidates = [i for i, key in enumerate(keys) if not _OTHER_NAME.search(key)]
    stems = {i: re.sub(_NUMBER_IN_NAME, "#", keys[i]) for i in candidates}
    series = [stem for stem, n in collections.Counter(stems.values()).items() if n > 1 and stem]
    if len(series) > 1:
        raise InputError(
            f"The header has several series of columns ({', '.join(series[:6])}). Choose the "
            "amplitudes with the option columns, such as 1:53."
        )
    if not series:
        return candidates
    # A sheet sorted by name has sub_10 before sub_2.
    members = [i for i in candidates if stems[i] == series[0]]
    return sorted(members, key=lambda i: [int(n) for n in re.findall(_NUMBER_IN_NAME, keys[i])])


def _rising_edges(table: np.ndarray, columns: list[int]) -> list[int]:
    """The first and last few columns that keep rising, which no subcarrier does alone."""
    if len(table) < 4 or len(columns) < 2:
        return []
    rising = []
    for edge in (columns, columns[::-1]):
        for column in edge[: _MOST_EDGE_COLUMNS + 1]:
            if not _rises(table[:, column]):
                break
            rising.append(column)
        else:
            return []
    return rising


def _rises(values: np.ndarray) -> bool:
    values = values[np.isfinite(values)]
    steps = np.diff(values)
    if len(steps) < 3 or (steps < 0).mean() > 0.02 or not (steps > 0).any():
        return False
    if _epoch_unit(values) or np.allclose(steps, steps[0], rtol=1e-3, atol=0):
        return True
    return (steps > 0).sum() >= max(20, 10 * (steps < 0).sum())


def _counts_rows(values: np.ndarray) -> bool:
    values = values[np.isfinite(values)]
    return np.median(np.diff(values)) == 1 and not _epoch_unit(values)


def _unit_from_name(label: str) -> str | None:
    for unit, pattern in _UNIT_NAMES.items():
        if re.search(rf"(?<![a-z])({pattern})(?![a-z])", label.lower()):
            return unit
    return None


def _unit_from_values(stamps: np.ndarray) -> str | None:
    steps = np.diff(stamps)
    if not steps.any():
        return "s"
    # The clock may be coarser than the packets, so that most steps are zero.
    step = np.median(steps) or steps.mean()
    # A microsecond counter can be as large as a date in seconds, but takes far larger steps.
    unit = _epoch_unit(stamps)
    if unit and step * SECONDS_PER_UNIT[unit] < 10:
        return unit
    return _unit_within(step, _USUAL_STEP_SECONDS) or ("s" if 1e-4 < step < 0.1 else None)


def _epoch_unit(stamps: np.ndarray) -> str | None:
    return _unit_within(np.median(stamps), _EPOCH_SECONDS)


def _unit_within(value: float, seconds: tuple[float, float]) -> str | None:
    units = SECONDS_PER_UNIT.items()
    return next((unit for unit, size in units if seconds[0] <= value * size <= seconds[1]), None)


def _positions(columns: str | Sequence[str | int], keys: list[str]) -> list[int]:
    positions: list[int] = []
    for item in columns.split(",") if isinstance(columns, str) else columns:
        if span := re.fullmatch(r"\s*(-?\d+)?:(-?\d+)?\s*", str(item)):
            start, stop = (int(end) if end else None for end in span.groups())
            if stop is not None and stop > len(keys):
                raise InputError(f"Columns {item} do not exist: there are {len(keys)}.")
            positions += range(len(keys))[start:stop]
        else:
            positions.append(_position(item, keys))
    if not positions:
        raise InputError(f"The option columns={columns!r} selects none of {len(keys)} columns.")
    return positions


def _position(column: str | int, keys: list[str]) -> int:
    if re.fullmatch(r"\s*-?\d+\s*", str(column)):
        if not -len(keys) <= int(column) < len(keys):
            raise InputError(f"There is no column {column}. Choose from 0 to {len(keys) - 1}.")
        return int(column) % len(keys)
    if not any(keys):
        raise InputError(f"There is no header to find {column!r} in. Give its position, from 0.")
    if _key(str(column)) not in keys:
        raise unknown_name("column", str(column), filter(None, keys))
    return keys.index(_key(str(column)))
