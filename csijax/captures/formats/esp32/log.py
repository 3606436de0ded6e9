"""Serial logs and CSV files of ESP32-CSI-Tool and of Espressif's esp-csi."""

import re

import numpy as np

from csijax.captures import clock
from csijax.captures.capture import Capture
from csijax.captures.formats.esp32 import layouts
from csijax.captures.formats.esp32.rows import Rows, split
from csijax.captures.options import ReadOptions
from csijax.captures.packet_filter import ALL_ZERO, DAMAGED, Sieve
from csijax.captures.tables import pairs

_ROW = re.compile(r'CSI_DATA"? *[,;\t|][^\n[]{40,300}\[')
_LEGACY_VALUES = 128


def recognises(head: str) -> bool:
    return "[" in head and bool(_ROW.search(head) or _ROW.search(head.upper()))


def parse(text: str, options: ReadOptions) -> Capture:
    rows = split(text)
    counts = rows.buffers.counts
    sieve = Sieve(len(counts), options)
    sieve.count(rows.unmarked, DAMAGED)
    # ESP32-CSI-Tool prints only the legacy field by default, whatever length it reports.
    shortened = rows.is_csi_tool & (counts == _LEGACY_VALUES) & (rows.lengths > counts)
    sieve.keep(rows.is_whole & ((counts == rows.lengths) | shortened), DAMAGED)
    sieve.choose_transmitter(rows.senders)
    layout = pairs.choose_layout(_identify_layouts(rows, sieve.kept, options), sieve)

    is_invalid = sieve.settle("first word", int(rows.first_word_invalid[sieve.kept].any()))
    kept = sieve.kept.copy()
    csi, subcarriers = pairs.take(rows.buffers, layout, kept, bool(is_invalid))
    parts = csi.view(np.float32).reshape(len(csi), -1)
    # esp-csi may scale its values by the gain, so only the other tool's must fit a byte.
    if parts.min() < -128 or parts.max() > 127:
        fits = (parts.min(axis=1) >= -128) & (parts.max(axis=1) <= 127)
        sieve.keep_among_kept(~rows.is_csi_tool[kept] | fits, DAMAGED)
    sieve.keep_among_kept(np.asarray(parts.any(axis=1))[sieve.kept[kept]], ALL_ZERO)
    sieve.set_clock(rows.seconds, clock.COUNTER_PERIOD)
    return sieve.capture(csi[sieve.kept[kept]], subcarriers, "esp32")


def _identify_layouts(rows: Rows, kept: np.ndarray, options: ReadOptions) -> np.ndarray:
    """For each row, its position in `layouts.ALL`. Decodes 12-bit buffers in place."""
    found = np.full(len(kept), pairs.UNKNOWN)
    flags = rows.is_classic, rows.has_secondary_channel, rows.is_ht, rows.is_40_mhz, rows.is_stbc
    kinds = rows.buffers.counts << len(flags) | sum(flag << n for n, flag in enumerate(flags))
    for kind in set(kinds[kept].tolist()):
        members = np.flatnonzero(kept & (kinds == kind))
        if candidates := _candidates(rows, members[0]):
            found[members] = pairs.identify(rows.buffers, members, candidates, options)
    return found


def _candidates(rows: Rows, row: int) -> list[layouts.Layout]:
    """The layouts that a row's length and the radio's account of the packet allow."""
    count, secondary = int(rows.buffers.counts[row]), bool(rows.has_secondary_channel[row])
    if not rows.is_classic[row]:
        return layouts.WIFI_6.get(count, [])
    ht_only = layouts.HT_ONLY.get((count, 40 if rows.is_40_mhz[row] else 20), [])
    if rows.is_40_mhz[row] and ht_only:
        return ht_only
    if (count, secondary) not in layouts.CLASSIC:
        return layouts.WIFI_6.get(count, []) if count % _LEGACY_VALUES else []
    if not rows.is_ht[row]:
        return [layouts.LEGACY[secondary]]  # whatever follows it is left from other packets
    return [layouts.CLASSIC[count, secondary], *(ht_only if rows.is_stbc[row] else [])]
