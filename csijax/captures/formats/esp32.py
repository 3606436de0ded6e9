"""Serial logs and CSV files of ESP32-CSI-Tool and of Espressif's esp-csi."""

import re

import numpy as np

from csijax.captures import clock
from csijax.captures.capture import Capture
from csijax.captures.formats import esp32_layouts, esp32_rows
from csijax.captures.options import ReadOptions
from csijax.captures.packet_filter import DAMAGED, Sieve
from csijax.captures.tables import integers

_ROW = re.compile(r'CSI_DATA"? *[,;\t|][^\n[]{40,300}\[')
_LEGACY_VALUES = 128
_TWELVE_BIT_VALUES = 106
_INVALID_PAIRS = 2
_UNKNOWN = -1


def recognises(head: str) -> bool:
    return "[" in head and bool(_ROW.search(head) or _ROW.search(head.upper()))


def parse(text: str, options: ReadOptions) -> Capture:
    rows = esp32_rows.split(text)
    counts = rows.buffers.counts
    sieve = Sieve(len(counts), options)
    sieve.count(rows.unmarked, DAMAGED)
    # ESP32-CSI-Tool prints only the legacy field by default, whatever length it reports.
    shortened = rows.is_csi_tool & (counts == _LEGACY_VALUES) & (rows.lengths > counts)
    sieve.keep(rows.is_whole & ((counts == rows.lengths) | shortened), DAMAGED)
    sieve.choose_transmitter(rows.senders)
    layout = _choose_layout(_identify_layouts(rows, sieve.kept, options), sieve)

    is_invalid = sieve.settle("first word", int(rows.first_word_invalid[sieve.kept].any()))
    usable = layout.pairs[:, 0] >= _INVALID_PAIRS * is_invalid
    positions = 2 * layout.pairs[usable, :, None] + [1, 0]
    kept = np.flatnonzero(sieve.kept)
    parts = rows.buffers.take(kept, positions.ravel())
    # esp-csi may scale its values by the gain, so only the other tool's must fit a byte.
    sieve.keep_among_kept(~rows.is_csi_tool[kept] | integers.fit_a_byte(parts), DAMAGED)
    sieve.set_clock(rows.seconds, clock.COUNTER_PERIOD)

    csi = parts[sieve.kept[kept]].astype(np.float32).view(np.complex64)
    csi = csi.reshape(len(csi), len(positions), 1, -1)
    return sieve.capture(csi, layout.subcarriers[usable], "esp32")


def _identify_layouts(rows: esp32_rows.Rows, kept: np.ndarray, options: ReadOptions) -> np.ndarray:
    """For each row, its position in `esp32_layouts.ALL`. Decodes 12-bit buffers in place."""
    found = np.full(len(kept), _UNKNOWN)
    kinds = rows.buffers.counts * 4 + rows.is_classic * 2 + rows.has_secondary_channel
    for kind in set(kinds[kept].tolist()):
        members = np.flatnonzero(kept & (kinds == kind))
        count, is_classic, secondary = kind // 4, kind & 2, bool(kind & 1)
        if is_classic and (count, secondary) in esp32_layouts.CLASSIC:
            layout = esp32_layouts.CLASSIC[_LEGACY_VALUES if options.legacy else count, secondary]
            found[members] = esp32_layouts.ALL.index(layout)
        elif count in esp32_layouts.WIFI_6 and not (is_classic and count % _LEGACY_VALUES == 0):
            values = rows.buffers.take(members, np.arange(count))
            found[members] = _by_nulls(values, esp32_layouts.WIFI_6[count])
            if count == _TWELVE_BIT_VALUES:
                decoded = _decode_twelve_bits(values, members, rows.buffers)
                found[decoded] = esp32_layouts.ALL.index(esp32_layouts.TWELVE_BIT)
    return found


def _by_nulls(values: np.ndarray, candidates: list[esp32_layouts.Layout]) -> np.ndarray:
    """For each row, the layout that leaves the least signal in its null subcarriers."""
    pairs = np.abs(values[:, ::2]) + np.abs(values[:, 1::2])
    nulls = [np.delete(pairs, layout.pairs.ravel(), axis=1) for layout in candidates]
    leakage = [null.sum(axis=1) / max(null.shape[1], 1) for null in nulls]
    return np.take([esp32_layouts.ALL.index(one) for one in candidates], np.argmin(leakage, axis=0))


def _decode_twelve_bits(values: np.ndarray, rows: np.ndarray, buffers: integers.Rows) -> np.ndarray:
    """Rewrites the rows whose bytes pair up into 12-bit numbers, and returns those rows."""
    low, high = values[:, 0:104:2], values[:, 1:104:2]
    # The four spare bits are zero, or else all repeat the sign.
    is_wide = ((high >= 0) & (high < 16)).all(axis=1)
    is_wide |= ((high >= -8) & (high < 8)).all(axis=1) & (np.abs(low).max(axis=1) > 64)
    numbers = (high << 12 | (low & 0xFF) << 4) >> 4
    buffers.values[buffers.starts[rows[is_wide], None] + np.arange(52)] = numbers[is_wide]
    return rows[is_wide]


def _choose_layout(found: np.ndarray, sieve: Sieve) -> esp32_layouts.Layout:
    layouts = esp32_layouts.ALL
    sieve.keep(found != _UNKNOWN, "unknown buffer length")
    sieve.choose_bandwidth(np.take([layout.bandwidth for layout in layouts], found))
    streams = np.take([layout.pairs.shape[1] for layout in layouts], found)
    sieve.choose_antennas(np.ones_like(streams), streams)
    return layouts[sieve.choose(found, None, "field", lambda index: layouts[index].name)]
