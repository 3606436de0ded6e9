"""Logs of the Atheros CSI Tool, in the byte order of either kind of host."""

import functools
import re
import struct

import numpy as np

from csijax.captures import clock
from csijax.captures.capture import Capture
from csijax.captures.formats import records
from csijax.captures.options import ReadOptions

_HEADER = np.dtype(
    [
        ("length", "u2"),  # of all that follows it
        ("microseconds", "u8"),
        ("csi_bytes", "u2"),
        ("channel", "u2"),
        ("error", "u1"),
        ("noise", "u1"),
        ("rate", "u1"),
        ("is_40_mhz", "u1"),
        ("tones", "u1"),
        ("rx", "u1"),
        ("tx", "u1"),
        ("rssi", "u1", 4),
        ("frame_bytes", "u2"),
    ]
)
_BYTE_ORDERS = _HEADER.newbyteorder("<"), _HEADER.newbyteorder(">")
_TONES_OFFSET = 18
_SHAPE = re.compile(rb"[\x38\x72][\1-\3]{2}")  # 56 or 114 tones, then rx and tx
_BITS_PER_VALUE = 20
SUBCARRIERS = {20: np.r_[-28:0, 1:29], 40: np.r_[-58:-1, 2:59]}


def recognises(head: bytes) -> bool:
    for shape in _SHAPE.finditer(head, _TONES_OFFSET):
        header = head[shape.start() - _TONES_OFFSET :][: _HEADER.itemsize]
        for byte_order in "<>" if len(header) == _HEADER.itemsize else "":
            length, csi_bytes, frame_bytes = struct.unpack(f"{byte_order}H8xH13xH", header)
            if csi_bytes and length == csi_bytes + frame_bytes + _HEADER.itemsize - 2:
                return True
    return False


def parse(data: bytes, options: ReadOptions) -> Capture:
    starts, headers = _find(data)
    layout = headers.dtype
    # Some versions of the tool begin with a byte that names the byte order.
    first = int(data[0] in (0x00, 0xFF) and _record_size(data, layout, np.array([1]))[0] > 0)
    packets = records.whole_records(
        starts,
        starts + headers["length"] + 2,
        (first, len(data)),
        options,
        record_size=functools.partial(_record_size, data, layout),
        resembles_header=functools.partial(_resembles_header, data, layout),
    )
    packets.keep(headers["csi_bytes"] > 0, "no CSI")
    packets.keep(headers["error"] == 0, "receive error")
    payloads = starts + _HEADER.itemsize
    senders = records.senders(data, payloads + headers["csi_bytes"], headers["frame_bytes"])
    packets.choose_transmitter(senders)
    bandwidth = packets.choose_bandwidth(np.where(headers["tones"] == 56, 20, 40))
    rx, tx = packets.choose_antennas(headers["rx"], headers["tx"])
    # The field has 64 bits, but the driver fills it from a 32-bit counter.
    packets.set_clock(headers["microseconds"] / 1e6, clock.COUNTER_PERIOD)
    subcarriers = SUBCARRIERS[bandwidth]
    csi = unpack(data, payloads[packets.kept], len(subcarriers), rx, tx)
    return packets.capture(csi, subcarriers, "atheros")


def unpack(data: bytes, payloads: np.ndarray, tones: int, rx: int, tx: int) -> np.ndarray:
    """Signed 10-bit imaginary and real parts, with the receive chain changing fastest."""
    fields = _fields(tones, rx, tx)
    csi = np.empty((len(payloads), tones * rx * tx), np.complex64)
    for block in records.blocks(len(csi), csi[0].nbytes):
        words = fields(data, payloads[block])
        # Each part goes to the top of an int16, real first, so that shifting it back signs it.
        pairs = words << 22
        words >>= 4
        words &= 0xFFC0
        pairs |= words
        csi[block].view(np.float32)[...] = pairs.view("<i2") >> 6
    return csi.reshape(-1, tones, rx, tx)


@functools.cache
def _fields(tones: int, rx: int, tx: int) -> records.BitFields:
    stored = np.arange(tones * tx * rx).reshape(tones, tx, rx).transpose(0, 2, 1).reshape(1, -1)
    return records.BitFields(_BITS_PER_VALUE * stored, _BITS_PER_VALUE * stored.size // 8)


def _find(data: bytes) -> tuple[np.ndarray, np.ndarray]:
    """The positions and headers of the records, in the byte order that finds more of them."""

    def has_shape(octets: np.ndarray) -> np.ndarray:
        tones, rx, tx = octets[:-2], octets[1:-1], octets[2:]
        return ((tones == 56) | (tones == 114)) & ((rx | tx) <= 3)

    starts = records.search(data, has_shape, reach=2) - _TONES_OFFSET
    starts = starts[starts >= 0]
    found = []
    for layout in _BYTE_ORDERS:
        headers = records.gather(data, starts, layout)
        sound = _lengths_agree(headers) & (_csi_fits(headers) | (headers["csi_bytes"] == 0))
        found.append((starts[sound], layout))
    starts, layout = max(found, key=lambda candidates: len(candidates[0]))
    return starts, records.gather(data, starts, layout)


def _lengths_agree(headers: np.ndarray) -> np.ndarray:
    contents = headers["csi_bytes"].astype(np.intp) + headers["frame_bytes"]
    return headers["length"] == contents + _HEADER.itemsize - 2


def _csi_fits(headers: np.ndarray) -> np.ndarray:
    bits = headers["tones"].astype(np.intp) * headers["rx"] * headers["tx"] * _BITS_PER_VALUE
    # The hardware pads to whole words.
    spare = headers["csi_bytes"] - bits // 8
    return (bits > 0) & (spare >= 0) & (spare < 4)


def _record_size(data: bytes, layout: np.dtype, positions: np.ndarray) -> np.ndarray:
    headers = records.gather(data, positions, layout)
    return np.where(_lengths_agree(headers), headers["length"].astype(np.intp) + 2, 0)


def _resembles_header(data: bytes, layout: np.dtype, positions: np.ndarray) -> np.ndarray:
    headers = records.gather(data, positions, layout)
    damaged_shape = _lengths_agree(headers) & (headers["csi_bytes"] > 0)
    return damaged_shape | _csi_fits(headers) | (positions > len(data) - _HEADER.itemsize)
