"""Buffers of raw (imaginary, real) pairs to complex CSI, for logs, tables and arrays alike."""

import numpy as np

from csijax.captures.formats.esp32.integers import Buffers
from csijax.captures.formats.esp32.layouts import ALL, BARE, TWELVE_BIT, BufferLayout
from csijax.captures.options import ReadOptions
from csijax.captures.packet_filter import DAMAGED, PacketFilter
from csijax.captures.tables import behaviour
from csijax.errors import InputError

UNKNOWN = -1
_FEWEST_VALUES, _FEWEST_WHOLE_VALUES = 24, 104
_TWELVE_BIT_VALUES = 106
_INVALID_PAIRS = 2


def are_raw(rows: np.ndarray, options: ReadOptions) -> bool:
    """Whether a `behaviour.sample` holds real and imaginary parts, as opposed to amplitudes."""
    if np.iscomplexobj(rows) or options.values is not None:
        return options.values == "pairs" and not np.iscomplexobj(rows)
    values = rows[0][:: 1 + len(rows[0]) // 48, np.isfinite(rows[0]).all(axis=0)]
    if values.shape[1] < _FEWEST_VALUES or (
        values.shape[1] < _FEWEST_WHOLE_VALUES and values.min() >= 0
    ):
        return False
    is_whole = (values == np.round(values)).all(axis=0).mean() > 0.9
    if is_whole and values.shape[1] >= _FEWEST_WHOLE_VALUES:
        return _has_both_signs(_signed(values))
    each = (values,) if is_whole else (values[:, ::2], values[:, 1::2])
    return all(map(_has_both_signs, each)) and alternate(values)


def alternate(values: np.ndarray) -> bool:
    """Whether columns continue the curve of the last but one, as pairs of parts do."""
    lag_1, lag_2 = (np.median(behaviour.distances(values, lag)) for lag in (1, 2))
    return bool(lag_2 < 0.8 * lag_1)


def locate(rows: np.ndarray, is_named: bool) -> np.ndarray:
    """The columns of a sample that hold the buffer, among others such as the radio's header.

    If nothing in the values tells and the file calls them CSI (`is_named`), they all do.
    """
    width = int(np.isfinite(rows[0]).all(axis=0).sum())
    is_null = behaviour.steady(rows[..., :width])
    # Without null subcarriers to go by, the buffer runs between the outermost signed columns.
    signed = np.flatnonzero((rows[0].min(axis=0) < 0) & (rows[0].max(axis=0) > 0))
    inside = range(signed[0], signed[-1]) if len(signed) and not _is_known(width) else ()
    strays = [i for i in np.flatnonzero(is_null) if i in inside and rows[0, 0, i]]
    if len(strays) == 1:  # a label within the buffer; junk comes in pairs
        others = np.delete(np.arange(rows.shape[2]), strays)
        return np.asarray(others[locate(rows[..., others], is_named)])
    start, stop = (0, width) if _is_known(width) or not len(signed) else signed[[0, -1]] + [0, 1]
    best = 0
    for count in (count for count in BARE if 0 <= width - count <= behaviour.MOST_EXTRA):
        windows = np.lib.stride_tricks.sliding_window_view(is_null, count)
        for nulls in (~np.isin(np.arange(count) // 2, layout.filled) for layout in BARE[count]):
            scores = nulls.sum() - 2 * (windows != nulls).sum(axis=1)
            if scores.max() > best:
                best, start, stop = scores.max(), scores.argmax(), scores.argmax() + count
    if not _is_known(stop - start):
        if not is_named:
            raise InputError(
                f"It holds real and imaginary parts, but it is unclear which of its {width} "
                "numeric columns they fill. Give their range with `columns=`."
            )
        start, stop = 0, width
    return np.arange(start, rows.shape[2] if stop == width else stop)  # longer rows run on


def decode(
    values: np.ndarray, packets: PacketFilter, options: ReadOptions, first_word_invalid: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    """The CSI of every row and its subcarrier numbers, from buffers that are padded with NaN.

    Buffers that are not an ESP32's give no numbers.
    """
    present = np.isfinite(values)
    counts = present.sum(axis=1)
    packets.keep((counts > 1) & (present[:, :-1] >= present[:, 1:]).all(axis=1), DAMAGED)
    values = np.where(present, values, 0)
    if values.max() < 256:
        values = _signed(values)
    buffers = Buffers(
        values.astype(np.float32).ravel(), np.arange(len(values)) * values.shape[1], counts
    )
    found = np.full(len(values), UNKNOWN)
    for count in set(counts[packets.kept].tolist()) & set(BARE):
        members = np.flatnonzero(packets.kept & (counts == count))
        found[members] = identify(buffers, members, BARE[count], options)
    usual = int(np.bincount(counts[packets.kept]).argmax())
    if usual not in BARE or not _nulls_are_empty(values, found, counts == usual):
        packets.keep(counts == usual, DAMAGED)
        return _plain_pairs(values[:, :usual], packets)[..., None, None], None

    layout = choose_layout(found, packets)
    # Where the first pair should be a null subcarrier, anything else in it is the invalid word.
    if 0 not in layout.filled and values[packets.kept, :2].any(axis=1).mean() > 0.5:
        first_word_invalid = True
    kept, subcarriers = take(buffers, layout, packets.kept, first_word_invalid)
    csi = np.zeros((len(values), *kept.shape[1:]), np.complex64)
    csi[packets.kept] = kept
    packets.notes.append(f"The values are an ESP32's (imaginary, real) pairs: {layout.name}.")
    return csi, subcarriers


def identify(
    buffers: Buffers, rows: np.ndarray, candidates: list[BufferLayout], options: ReadOptions
) -> np.ndarray:
    """For rows of one length, the position in `ALL` of the layout that their nulls fit best.

    Decodes 12-bit buffers in place.
    """
    count = buffers.counts[rows[0]]
    indices = np.array([ALL.index((options.legacy and one.legacy) or one) for one in candidates])
    if len(candidates) == 1:
        return np.full(len(rows), indices[0])
    values = buffers.take(rows, np.arange(count))
    sizes = np.abs(values[:, ::2]).astype(np.float32) + np.abs(values[:, 1::2])
    sizes /= sizes.mean(axis=1, keepdims=True) + 1e-30
    # A pair counts for a layout that uses it if it holds signal, and a little more against if not.
    votes = (sizes > 0.05) - np.float32(0.6) + 0.05 * np.minimum(sizes, 1)
    found = indices[np.argmax([votes[:, one.filled].sum(axis=1) for one in candidates], axis=0)]
    if count == _TWELVE_BIT_VALUES:
        found[_decode_twelve_bits(values, rows, buffers)] = ALL.index(TWELVE_BIT)
    return np.asarray(found)


def choose_layout(found: np.ndarray, packets: PacketFilter) -> BufferLayout:
    """Keeps the packets of one layout: the one that the options ask for, or the commonest."""
    packets.keep(found != UNKNOWN, "unknown buffer length")
    packets.choose_bandwidth(np.take([layout.bandwidth for layout in ALL], found))
    streams = np.take([layout.pairs.shape[1] for layout in ALL], found)
    packets.choose_antennas(np.ones_like(streams), streams)
    return ALL[packets.choose(found, None, "field", lambda index: ALL[index].name)]


def take(
    buffers: Buffers, layout: BufferLayout, kept: np.ndarray, first_word_invalid: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The kept rows' CSI as (packet, subcarrier, 1, tx), and its subcarriers."""
    usable = layout.pairs[:, 0] >= _INVALID_PAIRS * first_word_invalid
    positions = 2 * layout.pairs[usable, None, :, None] + [1, 0]
    parts = buffers.take(np.flatnonzero(kept), positions.ravel()).astype(np.float32)
    return parts.view(np.complex64).reshape(-1, *positions.shape[:3]), layout.subcarriers[usable]


def _is_known(values: int) -> bool:
    return values in BARE or (values % 2 == 0 and behaviour.is_usual(values // 2))


def _has_both_signs(values: np.ndarray) -> bool:
    return bool(min(np.mean(values < 0), np.mean(values > 0)) > 0.1)


def _signed(values: np.ndarray) -> np.ndarray:
    """Signed bytes that were saved as unsigned crowd both ends of 0 to 255. Restores them."""
    is_byte = (values >= 0) & (values < 256)
    high, low = np.mean(is_byte & (values >= 224)), np.mean((values > 0) & (values < 32))
    if is_byte.mean() < 0.9 or min(high, low) < 0.1 or np.mean(abs(values - 128) < 32) > 0.02:
        return values
    return np.where(values > 127, values - 256.0, values)


def _nulls_are_empty(values: np.ndarray, found: np.ndarray, rows: np.ndarray) -> bool:
    """Whether `rows` are an ESP32's at all. Other radios fill the same bins with junk or signal."""
    rows = rows & (found != UNKNOWN)
    layout = ALL[np.bincount(found[rows]).argmax()]
    sizes = np.abs(values[rows][:64, : 2 * layout.filled.max() + 2]).mean(axis=0)
    is_null = ~np.isin(np.arange(len(sizes)) // 2, layout.filled)
    return not is_null.any() or bool(np.median(sizes[is_null]) < np.median(sizes[~is_null]) / 2)


def _plain_pairs(values: np.ndarray, packets: PacketFilter) -> np.ndarray:
    """Complex values from alternating parts, or from a block of each."""
    half, is_odd = divmod(values.shape[1], 2)
    if is_odd or half < 2:
        raise InputError(
            f"It holds real and imaginary parts, but {values.shape[1]} values do not pair up. "
            "Give a range of even length with `columns=`."
        )
    lag_1, lag_2 = (behaviour.distances(values[packets.kept][:64], lag).mean() for lag in (1, 2))
    if lag_1 < 0.8 * lag_2:
        packets.notes.append("The values are real parts followed by imaginary parts.")
        return values[:, :half] + 1j * values[:, half:]
    packets.notes.append("The values are pairs. The imaginary part was taken to come first.")
    return values[:, 1::2] + 1j * values[:, ::2]


def _decode_twelve_bits(values: np.ndarray, rows: np.ndarray, buffers: Buffers) -> np.ndarray:
    """Rewrites the rows whose bytes pair up into 12-bit numbers, and says which those are."""
    low, high = values[:, 0:104:2].astype(np.int16), values[:, 1:104:2].astype(np.int16)
    # The four spare bits are zero, or else all repeat the sign. A weak 8-bit row looks the same,
    # but it has no large low bytes, its "high" bytes vary, and it fills its last pair.
    is_wide = ((high >= 0) & (high < 16)).all(axis=1)
    is_unlike_8_bits = (np.abs(low).max(axis=1) > 64) | ~values[:, 104:].any(axis=1)
    is_wide |= ((high >= -8) & (high < 8)).all(axis=1) & is_unlike_8_bits
    is_wide |= (high == low >> 7).all(axis=1)
    numbers = (high << 12 | (low & 0xFF) << 4) >> 4
    buffers.values[buffers.starts[rows[is_wide], None] + np.arange(52)] = numbers[is_wide]
    return np.asarray(is_wide)
