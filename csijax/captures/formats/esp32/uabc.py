"""Rows from the ESP32 logger of the UABC dataset: epoch milliseconds, then 64 (imaginary, real).

The logger sent its buffer through a serial port that turns LF into CRLF, so a 13 appears before
every 10 and pushes the last values out of the row.
"""

import re

import numpy as np

from csijax.captures.capture import Capture
from csijax.captures.formats.esp32 import integers
from csijax.captures.options import ReadOptions
from csijax.captures.packet_filter import DAMAGED, PacketFilter

_WIDTH = 128
_NULLS = slice(2 * 27, 2 * 38)
_SUBCARRIERS = np.r_[-26:0, 2:27]  # the bins of 0 and 1 hold junk
_CR, _LF = 13, 10
_MATCHED_BINS = 4
_ROW = re.compile(rb"\n *(\d{13})[, ](.*)")
_ROW_WITH_NULLS = re.compile(rb"(?:-?\d+[, ]+){54,90}(?:0[, ]+){22}")


def recognises(head: str) -> bool:
    rows = [row for _, row in _ROW.findall(_plain(head[: 1 << 13]))]
    return any(
        len(re.findall(rb"\d+", row)) == _WIDTH
        and _ROW_WITH_NULLS.match(row)
        and not re.search(rb"[.A-Za-z]", row)
        for row in rows
    )


def parse(text: str, options: ReadOptions) -> Capture:
    plain = _plain(text)
    rows = _ROW.findall(plain)
    packets = PacketFilter(len(rows), options)
    packets.count(max(0, len(re.findall(rb"\n[^\n,]*,-?\d", plain)) - len(rows)), DAMAGED)
    numbers = integers.parse_rows([row for _, row in rows])
    packets.keep(numbers.counts == _WIDTH, DAMAGED)
    recorded = np.zeros((len(rows), _WIDTH), np.int16)
    recorded[packets.kept] = numbers.take(np.flatnonzero(packets.kept), np.arange(_WIDTH))
    packets.keep((recorded + 128).view(np.uint16).max(axis=1) < 256, DAMAGED)

    values, lengths = _undo_crlf(recorded)
    packets.keep(_nulls_in_place(values), "null subcarriers out of place")
    packets.set_clock(np.array([int(milliseconds) for milliseconds, _ in rows]) / 1e3)

    pairs = values[packets.kept].astype(np.float32)
    bins = pairs[:, 1::2] + np.complex64(1j) * pairs[:, ::2]
    lost = np.arange(_WIDTH // 2) >= lengths[packets.kept, None] // 2
    _estimate_tails(bins, lost)
    estimated = lost[:, _SUBCARRIERS] if lost.any() else None
    if estimated is not None:
        packets.notes.append(
            f"Repaired {estimated.any(axis=1).sum()} rows that the logger had shifted. The values "
            f"that it cut off, {estimated.mean():.1%} of all, are estimates."
        )
    csi = np.ascontiguousarray(bins[:, _SUBCARRIERS, None, None])
    return packets.capture(csi, _SUBCARRIERS, "uabc", estimated=estimated)


def _plain(text: str) -> bytes:
    return b"\n" + integers.with_commas(text)


def _nulls_in_place(values: np.ndarray) -> np.ndarray:
    return np.count_nonzero(values[:, _NULLS], axis=1) == 0


def _undo_crlf(recorded: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows without the inserted 13s, and how many values of each are known."""
    is_lf = recorded[:, 1:] == _LF
    inserted = np.zeros(recorded.shape, bool)
    inserted[:, :-1] = is_lf & (recorded[:, :-1] == _CR)
    bare_lf = (is_lf & ~inserted[:, :-1]).any(axis=1)
    # A sound logger also records 13, 10 now and then, but far more often a 10 alone.
    if inserted.any(axis=1).sum() <= bare_lf.sum():
        return recorded, np.full(len(recorded), _WIDTH)
    inserted[:, -1] = recorded[:, -1] == _CR  # its 10 may have been cut off

    lengths = _WIDTH - inserted.sum(axis=1)
    repaired = np.zeros_like(recorded)
    repaired[np.arange(_WIDTH) < lengths[:, None]] = recorded[~inserted]
    sound = _nulls_in_place(recorded) & (bare_lf | ~_nulls_in_place(repaired))
    return np.where(sound[:, None], recorded, repaired), np.where(sound, _WIDTH, lengths)


def _estimate_tails(bins: np.ndarray, lost: np.ndarray) -> None:
    """Copies each lost value from the latest row that has it, matched in gain and phase."""
    for column in np.flatnonzero(lost.any(axis=0)):
        rows, donors = np.flatnonzero(lost[:, column]), np.flatnonzero(~lost[:, column])
        if not len(donors):
            bins[rows, column] = bins[rows, column - 1]
            continue
        donors = donors[np.maximum(donors.searchsorted(rows) - 1, 0)]
        cut, whole = (bins[which, column - _MATCHED_BINS : column] for which in (rows, donors))
        gain = np.vecdot(whole, cut) / np.maximum(np.vecdot(whole, whole).real, 1)
        bins[rows, column] = gain * bins[donors, column]
