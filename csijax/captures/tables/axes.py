"""Finding the axis along which time runs in a table or array that does not say."""

from collections.abc import Sequence

import numpy as np

from csijax.captures.options import ReadOptions
from csijax.captures.tables import behaviour, columns, metadata, pairs
from csijax.captures.tables.behaviour import is_usual
from csijax.errors import InputError

_SHORT_CAPTURE = 128  # packets
_WIDEST_COMMON_PACKET = 270
_MOST_CHAINS = 4


def has_row_numbers(values: np.ndarray) -> bool:
    """Whether the first column counts the rows, or the subcarriers with their gaps."""
    return values.ndim == 2 and len(values) > 8 and set(np.diff(values[:, 0].real)) <= {1, 2, 3, 4}


def find_time_axis(
    values: np.ndarray,
    header: Sequence[str],
    row_names: Sequence[str],
    fields: metadata.Fields,
    options: ReadOptions,
) -> int:
    """The time axis by names, by the length of the timestamps, or by the shape and the values."""
    shape, longest = values.shape, int(np.argmax(values.shape))
    times = [name for name in header if columns.TIME.search(columns.key(name))]
    if columns.names_subcarriers(header) or 0 < len(times) < len(header) / 2:
        return 0
    for name, field in fields.items():
        is_given = name in (options.time_column, options.label_column)
        if len(field) in shape and (is_given or columns.TIME.search(columns.key(name))):
            return shape.index(len(field))
    if sum(columns.names_subcarriers([name]) for name in set(row_names)) > shape[0] / 2:
        return 1
    axis: int | None = None
    if len(shape) == 2:
        axis, longest = _of_table(values, options), 1
    elif longest and shape[0] <= _MOST_CHAINS < sorted(shape)[-2] and is_usual(max(shape)):
        longest = shape.index(sorted(shape)[-2])  # antennas, subcarriers and a few packets?
    elif not longest or (is_usual(max(shape)) and not is_usual(shape[0])):
        axis = 0
    elif is_usual(max(shape)) == is_usual(sorted(shape)[-2]):
        axis = 0 if max(shape) <= _SHORT_CAPTURE else None
    elif not is_usual(max(shape)):
        axis = longest
    if axis is None:
        raise InputError(
            f"It is unclear along which axis of the shape {shape} time runs. Use `time_axis=0` for "
            f"{shape[0]} packets, or `time_axis={longest}` for {shape[longest]}."
        )
    return axis


def _of_table(values: np.ndarray, options: ReadOptions) -> int | None:
    """The time axis of two, or None if neither the shape nor the values are clear."""
    height = len(values)
    if height < 3 or (height >= values.shape[1] and height > 3 * _SHORT_CAPTURE):
        return 0
    values = values[:, int(has_row_numbers(values)) :]
    values = values[:, ~np.isnan(values).all(axis=0)]
    width = values.shape[1]
    is_short = width <= _SHORT_CAPTURE
    is_packet = any(is_usual(width - extra) for extra in range(4))  # with a few other columns
    is_tall = height >= width and (is_usual(width) or (is_packet and height > _SHORT_CAPTURE))
    if width < columns.FEWEST_SUBCARRIERS or is_tall:
        return 0
    if not is_usual(height) and (height >= width or is_short or is_usual(width)):
        return 0
    rows = behaviour.sample(values)
    # A column that rises is a clock, unless it is a slope that the packets beside it share.
    ends = values[:, [0, 1, 2, -1]].real.T
    has_clock = 0 < sum(metadata.rises_like_time(end[np.isfinite(end)]) for end in ends) < 3
    if has_clock or (pairs.are_raw(rows, options) and pairs.alternate(np.nan_to_num(rows[0]))):
        return 0
    may_be_packet = is_short or is_packet
    if is_usual(height) and height < width and not may_be_packet:
        return 1
    # The mean over time is a smooth curve, while the mean of each packet jumps with the gain.
    amplitudes = np.abs(np.nan_to_num(values, posinf=0, neginf=0))
    down, across = (_roughness(amplitudes.mean(axis=axis)) for axis in (1, 0))
    is_upright = height >= width or (is_usual(width) and width <= _WIDEST_COMMON_PACKET)
    if down > across * (0.8 if is_upright else 2) and (is_upright or may_be_packet):
        return 0
    is_clear = across > down * (4 if is_upright else 1.5)
    return 1 if is_clear and is_usual(height) and height < width else None


def _roughness(curve: np.ndarray) -> float:
    return float(np.abs(np.diff(curve, 2)).mean() / (curve.std() + 1e-30))
