"""Serial logs and CSV files of ESP32-CSI-Tool and of Espressif's esp-csi."""

import re

import numpy as np

from csijax.captures import clock
from csijax.captures.capture import Capture
from csijax.captures.formats.esp32 import layouts
from csijax.captures.formats.esp32.rows import OtherColumnsError, Rows, split
from csijax.captures.options import ReadOptions
from csijax.captures.packet_filter import ALL_ZERO, DAMAGED, PacketFilter
from csijax.captures.tables import pairs

_ROW = re.compile(r'CSI_DATA"? *[,;\t|][^\n[]{40,300}\[')
_LEGACY_VALUES = 128


def recognises(head: str) -> bool:
    return "[" in head and bool(_ROW.search(head) or _ROW.search(head.upper()))


def parse(text: str, options: ReadOptions) -> Capture:
    rows = split(text)
    counts = rows.buffers.counts
    if (counts == _LEGACY_VALUES // 2).mean() > 0.5 and rows.buffers.values.min() >= 0:
        raise OtherColumnsError("The rows hold amplitudes. Give the log as a file, not a stream.")
    packets = PacketFilter(len(counts), options)
    packets.count(rows.unmarked, DAMAGED)
    # ESP32-CSI-Tool prints only the legacy field by default, whatever length it reports.
    shortened = rows.is_csi_tool & (counts == _LEGACY_VALUES) & (rows.lengths > counts)
    packets.keep(rows.is_whole & ((counts == rows.lengths) | shortened), DAMAGED)
    packets.choose_transmitter(rows.senders)
    layout = pairs.choose_layout(_identify_layouts(rows, packets.kept, options), packets)

    is_invalid = packets.settle("first word", int(rows.first_word_invalid[packets.kept].any()))
    kept = packets.kept.copy()
    csi, subcarriers = pairs.take(rows.buffers, layout, kept, bool(is_invalid))
    parts = csi.view(np.float32).reshape(len(csi), -1)
    # esp-csi may scale its values by the gain, so only the other tool's must fit a byte.
    if parts.min() < -128 or parts.max() > 127:
        fits = (parts.min(axis=1) >= -128) & (parts.max(axis=1) <= 127)
        packets.keep_among_kept(~rows.is_csi_tool[kept] | fits, DAMAGED)
    packets.keep_among_kept(np.asarray(parts.any(axis=1))[packets.kept[kept]], ALL_ZERO)
    packets.set_clock(rows.seconds, clock.COUNTER_PERIOD)
    return packets.capture(csi[packets.kept[kept]], subcarriers, "esp32")


def _identify_layouts(rows: Rows, kept: np.ndarray, options: ReadOptions) -> np.ndarray:
    """For each row, its position in `layouts.ALL`. Decodes 12-bit buffers in place."""
    found = np.full(len(kept), pairs.UNKNOWN)
    counts = rows.buffers.counts
    kinds = counts << len(rows.flags) | sum(flag << n for n, flag in enumerate(rows.flags))
    for kind in set(kinds[kept].tolist()):
        members = np.flatnonzero(kept & (kinds == kind))
        if candidates := layouts.candidates(*(a[members[0]] for a in (counts, *rows.flags))):
            found[members] = pairs.identify(rows.buffers, members, candidates, options)
    return found
