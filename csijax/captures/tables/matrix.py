"""An array of numbers, from whichever container, to a `Capture`."""

from collections.abc import Sequence

import numpy as np

from csijax.captures.capture import Capture
from csijax.captures.options import ReadOptions
from csijax.captures.packet_filter import Sieve
from csijax.captures.tables import columns
from csijax.errors import InputError

# Subcarriers, or subcarriers times antennas, as the capture tools give them.
_USUAL_WIDTHS = {30, 48, 52, 56, 60, 64, 90, 108, 114, 120, 128, 168, 180, 192, 234, 242, 256, 270}
_MOST_ANTENNAS = 16
_FEWEST_RAW_SUBCARRIERS = 52


def to_capture(
    array: np.ndarray,
    options: ReadOptions,
    format: str,
    *,
    names: Sequence[str] | None = None,
    stamps: tuple[str, np.ndarray] | None = None,
    reason: str = "not finite",
) -> Capture:
    """Arranges `array` as (time, subcarrier, rx, tx) and leaves out rows that are not finite.

    Args:
        array: One to four axes.
        options: The user's choices.
        format: The container's name.
        names: The header of a table, whose rows are then known to be time.
        stamps: The name and values of timestamps that are stored beside the array.
        reason: What to call the rows that are left out.
    """
    if not array.size or not 1 <= array.ndim <= 4:
        raise InputError(f"An array of shape {array.shape} is no CSI. Save (time, subcarrier).")
    axis = options.time_axis
    if axis is None:
        axis = 0 if names else _time_axis(array.shape, len(stamps[1]) if stamps else None)
    if not -array.ndim <= axis < array.ndim:
        raise InputError(f"An array of shape {array.shape} has no axis {axis}. Change time_axis.")
    array = np.moveaxis(array, axis, 0)
    sieve = Sieve(len(array), options)

    if array.ndim == 2:
        table = array.real.astype(float, copy=False)
        roles = columns.assign_roles(table, names if axis % 2 == 0 else None, options)
        if roles.time is not None:
            stamps = f"Column {roles.labels[roles.time]}", table[:, roles.time]
            sieve.notes.append(f"{stamps[0]} holds the timestamps.")
        unused = sorted(set(range(table.shape[1])) - {*roles.subcarriers, roles.time})
        if unused:
            labels = [roles.labels[i] for i in unused[:8]] + ["..."] * (len(unused) > 8)
            sieve.notes.append(f"Columns left out: {', '.join(labels)}.")
        array = array[:, roles.subcarriers]
        if options.columns is None and _holds_raw_parts(array):
            raise InputError(
                "The values are whole numbers of both signs: raw real and imaginary parts, not "
                "amplitudes. Give the log as it was recorded, or save amplitudes. To take them as "
                "they are, set the option columns."
            )

    csi = _four_axes(array).astype(
        np.complex64 if np.iscomplexobj(array) else np.float32, order="C"
    )
    sieve.keep(finite_rows(csi), reason)
    if stamps is not None:
        label, values = stamps
        if len(values) != len(csi):
            raise InputError(
                f"{label} has {len(values)} timestamps for {len(csi)} packets. Check time_axis."
            )
        seconds = columns.to_seconds(values.astype(float), label, options.time_unit)
        sieve.keep(np.abs(seconds) < 1e12, reason)
        sieve.set_clock(_spread_ties(seconds, sieve))
    return sieve.capture(
        csi if sieve.kept.all() else csi[sieve.kept], np.arange(csi.shape[1]), format
    )


def from_array(values: np.ndarray, rate: float | None = None) -> Capture:
    """The capture in a real or complex array of (time, subcarrier[, rx[, tx]]).

    Neither axes nor columns are guessed. Rows that are not finite are left out.

    Args:
        values: The CSI.
        rate: Packets per second, if known.
    """
    values = np.asarray(values)
    if values.dtype.kind not in "iufc" or not values.size or not 2 <= values.ndim <= 4:
        raise InputError(
            f"An array of shape {values.shape} and type {values.dtype} is no CSI. Give numbers "
            "of shape (time, subcarrier), optionally with rx and tx axes."
        )
    with np.errstate(all="ignore"):
        csi = values.reshape(values.shape + (1,) * (4 - values.ndim)).astype(
            np.complex64 if np.iscomplexobj(values) else np.float32, order="C"
        )
    sieve = Sieve(len(csi), ReadOptions())
    sieve.keep(finite_rows(csi), "not finite")
    if rate and not sieve.kept.all():
        sieve.set_clock(np.arange(len(csi)) / rate)
    return sieve.capture(csi[sieve.kept], np.arange(csi.shape[1]), "array", rate=rate)


def finite_rows(csi: np.ndarray) -> np.ndarray:
    return np.asarray(np.isfinite(csi).all(axis=(1, 2, 3)))


def _time_axis(shape: tuple[int, ...], timestamps: int | None) -> int:
    if timestamps in shape:
        return shape.index(timestamps)
    longest = max(shape)
    if shape[0] == longest or len(shape) == 1:
        return 0
    first_is_usual, longest_is_usual = shape[0] in _USUAL_WIDTHS, longest in _USUAL_WIDTHS
    short_capture = longest_is_usual and not first_is_usual
    if short_capture or (longest <= 128 and first_is_usual == longest_is_usual):
        return 0
    raise InputError(
        f"It is unclear along which axis of the shape {shape} time runs. Set the option time_axis "
        f"to {shape.index(longest)} for {longest} packets, or to 0 for {shape[0]}."
    )


def _holds_raw_parts(table: np.ndarray) -> bool:
    if np.iscomplexobj(table) or table.shape[1] < 2 * _FEWEST_RAW_SUBCARRIERS:
        return False
    sample = table[:: max(1, len(table) // 16)]
    sample = sample[np.isfinite(sample)]
    both_signs = min(np.sum(sample < 0), np.sum(sample > 0)) > sample.size / 10
    return both_signs and bool((sample == np.round(sample)).all())


def _four_axes(array: np.ndarray) -> np.ndarray:
    """The longest axis after time is the subcarriers; the others are rx and tx, in that order."""
    array = array.reshape(array.shape + (1,) * (4 - array.ndim))
    array = np.moveaxis(array, 1 + int(np.argmax(array.shape[1:])), 1)
    if max(array.shape[2:]) > _MOST_ANTENNAS:
        raise InputError(
            f"The array has {max(array.shape[2:])} entries where antennas should be. If it stacks "
            "several recordings, save each to a file of its own."
        )
    return array


def _spread_ties(seconds: np.ndarray, sieve: Sieve) -> np.ndarray:
    """Spaces packets evenly within the ticks of a clock that is coarser than they are."""
    rows = np.flatnonzero(sieve.kept)
    ticks = np.r_[rows[0], rows[1:][np.diff(seconds[rows]) != 0]]
    if not 2 <= len(ticks) <= len(rows) / 2 or (np.diff(seconds[ticks]) < 0).any():
        return seconds
    sieve.notes.append("Packets that share a timestamp were spaced evenly until the next.")
    step = np.median(np.diff(seconds[ticks]) / np.diff(ticks))
    end = seconds[ticks[-1]] + step * (len(seconds) - ticks[-1])
    return np.interp(np.arange(len(seconds)), [*ticks, len(seconds)], [*seconds[ticks], end])
