"""Amplitudes as they are saved, in decibels or with phases, to linear and complex values."""

import numpy as np

from csijax.captures.tables import behaviour, columns
from csijax.errors import InputError

TAKEN_FOR_DECIBELS = (
    "The amplitudes were converted from decibels. If they are linear already, use "
    "`values='amplitudes'`."
)
# NTU-Fi and MM-Fi save decibels as `CSIamp`.
_DECIBEL_NAME = columns.words("dbm?|decibels?|csiamp")
_MOST_DECIBELS = 130
_NEPERS_PER_DECIBEL = np.log(10) / 20
_FLATTEST_LINEAR_CHANNEL = 0.07  # the standard deviation over subcarriers, against their mean
_INTEL_SUBCARRIERS = 30


def split_phases(
    table: np.ndarray, kind: str | None, has_time: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    """The amplitudes and the phases of a table that does not name them. Most have no phases.

    Args:
        table: (packet, column).
        kind: The option `values`.
        has_time: Whether a column of timestamps came with them.
    """
    half, is_odd = divmod(table.shape[1], 2)
    first, second = slice(half), slice(half, None)
    if kind == "polar" and is_odd:
        raise InputError(f"{table.shape[1]} columns cannot be amplitudes and as many phases.")
    if kind != "polar" and half < columns.FEWEST_SUBCARRIERS:
        return table, None
    rows = np.nan_to_num(behaviour.sample(table)[0], posinf=0, neginf=0)
    even, odd = slice(0, None, 2), slice(1, None, 2)
    for amplitudes, phases in () if is_odd else ((first, second), (even, odd), (second, first)):
        is_centred = 0.25 < np.mean(rows[:, amplitudes] < 0) < 0.75  # standardised, or parts
        if not is_centred and _are_phases(rows[:, phases]) and not _are_phases(rows[:, amplitudes]):
            return table[:, amplitudes], table[:, phases]
    # In UT-HAR's layout, any angles will do unless they rise and fall with the amplitudes.
    if kind == "polar" or (
        has_time and table.shape[1] == 6 * _INTEL_SUBCARRIERS and _are_apart(rows, half)
    ):
        return table[:, first], table[:, second]
    if not kind and _turn(rows):
        raise InputError(
            "The values fill one turn of a circle, so they seem to be phases. Save the amplitudes "
            "too, or take them as they are with `values='amplitudes'`."
        )
    return table, None


def combine(
    amplitudes: np.ndarray, phases: np.ndarray | None, name: str, kind: str | None, notes: list[str]
) -> np.ndarray:
    """Linear amplitudes, or complex values if there are phases.

    Args:
        amplitudes: (packet, ...), linear or in decibels.
        phases: Of the same shape, in radians or degrees.
        name: What the file calls the amplitudes.
        kind: The option `values`.
        notes: Receives what was inferred.
    """
    if np.iscomplexobj(amplitudes):
        return amplitudes
    if kind == "decibels" or (kind != "amplitudes" and _are_decibels(amplitudes, phases, name)):
        amplitudes = np.exp(_NEPERS_PER_DECIBEL * amplitudes)
        notes.append("The amplitudes were converted from decibels." if kind else TAKEN_FOR_DECIBELS)
    if phases is None:
        return amplitudes
    notes.append("Amplitudes and phases were combined into complex values.")
    turn = _turn(np.nan_to_num(behaviour.sample(phases)[0])) or 2 * np.pi
    angles = (2 * np.pi / turn * np.where(amplitudes == 0, 0, phases)).astype(np.float32)
    return np.asarray(amplitudes.astype(np.float32) * (np.cos(angles) + 1j * np.sin(angles)))


def _turn(rows: np.ndarray) -> float | None:
    """2π or 360, if the values fill exactly one turn from zero or around zero."""
    low, high = rows.min(), rows.max()
    for turn in (2 * np.pi, 360):
        start = -0.5 if low < 0 else 0
        if -0.002 < low / turn - start < 0.02 and -0.002 < start + 1 - high / turn < 0.02:
            quarters = np.histogram(rows, 4)[0]
            return turn if quarters.min() > rows.size / 8 else None
    return None


def _are_phases(rows: np.ndarray) -> bool:
    """Whether values are wrapped, unwrapped from a wrapped start, or freed of their slope."""
    start = rows[:, 0]
    starts_wrapped = np.abs(start).max() < 3.15 and start.min() < -1 and start.max() > 1
    is_small = np.abs(rows).max() < 3.15 and np.mean(rows < 0) > 0.1
    is_centred = np.abs(rows.mean(axis=1)).max() < rows.std() / 100
    return bool(starts_wrapped or is_small or is_centred or _turn(rows) or _have_level_ends(rows))


def _have_level_ends(rows: np.ndarray) -> bool:
    """Whether each Intel antenna's first and last values agree, as in UT-HAR's phases."""
    if rows.shape[1] % _INTEL_SUBCARRIERS:
        return False
    antennas = rows.reshape(-1, _INTEL_SUBCARRIERS)
    differences = np.abs(antennas - antennas[:, :1]).mean(axis=0)
    return bool(differences[-1] < differences[1:-1].min() / 20)


def _are_apart(rows: np.ndarray, half: int) -> bool:
    """Whether the second half is small enough for angles, and not driven by the first's gain."""
    first, second = rows[:, :half], rows[:, half:]
    together = np.corrcoef(first.mean(axis=1), second.mean(axis=1))[0, 1] if len(rows) > 2 else 0
    return bool(np.abs(second).max() < 8 * np.pi and not together > 0.5)


def _by_antenna(values: np.ndarray) -> np.ndarray:
    """A sample in which the subcarriers of each antenna are neighbours."""
    return behaviour.sample(np.moveaxis(values, 1, -1))


def _are_decibels(amplitudes: np.ndarray, phases: np.ndarray | None, name: str) -> bool:
    """Whether amplitudes are in decibels, by their name, their range or their noise."""
    rows = _by_antenna(amplitudes)
    values = rows[np.isfinite(rows) & (rows != 0)]
    if not values.size or np.abs(values).max() > _MOST_DECIBELS:
        return False
    if _DECIBEL_NAME.search(columns.key(name)) or np.mean(values < -10) > 0.9:
        return True
    if phases is not None and _have_level_ends(np.nan_to_num(_by_antenna(phases)[0])):
        return True  # UT-HAR's script, which also takes decibels
    # The power of raw CSI is a whole number: the sum of two squares.
    if np.mean(values != np.round(values)) > 0.5:
        for is_decibels, power in (False, values**2), (True, 10 ** (values / 10)):
            if np.mean((np.abs(power - np.round(power)) < 0.1) & (power > 4)) > 0.7 < np.ptp(power):
                return is_decibels
    if _steps_are_whole(10 ** (rows[0, :, :_INTEL_SUBCARRIERS] / 10)):
        return True
    rows = rows[..., (np.isfinite(rows) & (rows != 0)).mean(axis=(0, 1)) > 0.8]
    rows = rows[:, np.isfinite(rows).all(axis=(0, 2))]
    if min(rows.shape[1:]) < columns.FEWEST_SUBCARRIERS:
        return False
    return _noise_falls_with_level(rows[..., ~behaviour.steady(rows)])


def _steps_are_whole(power: np.ndarray) -> bool:
    """Whether powers differ by multiples of one step, as raw ones do that are scaled by packet."""
    steps = np.diff(np.sort(power, axis=1), axis=1)
    steps[~(steps > 1e-5 * np.median(power, axis=1, keepdims=True))] = np.inf
    steps /= steps.min(axis=1, keepdims=True, initial=np.inf)
    counted = (steps > 1.5) & (steps < 100)  # in larger ones, rounding errors add up
    is_off = counted & (np.abs(steps - np.round(steps)) > 0.05)
    return bool(np.mean((counted.sum(axis=1) >= 8) & ~is_off.any(axis=1)) > 0.2)


def _noise_falls_with_level(rows: np.ndarray) -> bool:
    """Whether a sample has the noise of decibels, which halves with every 6 dB.

    Receiver noise is alike at any linear amplitude. So it must fall from weak to strong
    subcarriers, and one more sign must agree: it falls as each subcarrier grows stronger, their
    spread does not grow with the gain, or the channel is flatter than linear ones are.
    """
    changes, levels = rows[1] - rows[0], rows.mean(axis=0)
    noise = np.diff(changes, 2)
    is_smooth = np.median(np.abs(np.diff(noise, 2))) <= 2 * np.median(np.abs(noise))
    if is_smooth or np.mean(changes == 0) > 0.6:
        return False  # a simulation or coarse rounding leaves no noise to go by
    log_noise = np.log(np.abs(noise) + np.abs(noise).mean() / 10)
    means = levels.mean(axis=1)
    profiles = levels - means[:, None]
    smooth = (profiles[:, :-2] + profiles[:, 1:-1] + profiles[:, 2:]) / 3
    across, error = _slope(smooth, -log_noise / _NEPERS_PER_DECIBEL)
    over_time, _ = _slope(smooth - smooth.mean(axis=0), -log_noise / _NEPERS_PER_DECIBEL)
    # A change of gain stretches a linear profile by as much, and only shifts one in decibels.
    stretches = (changes * profiles).sum(axis=1) / (profiles**2).sum(axis=1)
    stretch, stretch_error = _slope(changes.mean(axis=1) / means, stretches)
    is_flat = np.median(profiles.std(axis=1) / np.abs(means)) < _FLATTEST_LINEAR_CHANNEL
    # On linear amplitudes, weak edge subcarriers give a slope of up to one over the mean level.
    least = max(0.3, 0.9 / max(means.mean() * _NEPERS_PER_DECIBEL, 1e-9))
    is_confirmed = is_flat or least < over_time < 3 or stretch < -stretch_error
    return bool(max(least, 4 * error) < across < 3 and is_confirmed)


def _slope(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """The slope of `y` against `x` by least squares, and its standard error."""
    x = x - x.mean()
    energy = np.sum(x**2) + 1e-30
    return np.sum(x * y) / energy, y.std() / np.sqrt(energy)
