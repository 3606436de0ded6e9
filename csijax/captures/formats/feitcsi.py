"""Captures of FeitCSI, for the Intel AX200 and AX210, from 802.11a to 802.11ax at 160 MHz.

A record is the card's 272-byte header, then int16 real and imaginary parts: subcarriers change
fastest, then transmit streams, then antennas. Pilots stay as recorded, though they are often zero.
"""

import re
import struct

import numpy as np

from csijax.captures import clock
from csijax.captures.capture import Capture
from csijax.captures.formats import records
from csijax.captures.options import ReadOptions
from csijax.errors import InputError

HEADER = np.dtype(
    {
        "names": ["payload_bytes", "rx", "tx", "tones", "microseconds", "rate"],
        "formats": ["<u4", "u1", "u1", "<u4", "<u4", "<u4"],
        "offsets": [0, 46, 47, 52, 88, 92],
    }
)
_HEADER_BYTES = 272
_RX_OFFSET, _SENDER_OFFSET = 46, 68
_WIDTH_SHIFT = 11  # of three bits in the rate
_SHAPE = re.compile(rb"(?s)[\1\2][\1\2](?=.{4}[^\0].\0\0)")  # from rx to the number of tones

# The runs of positive subcarriers, by their number and whether the channel is 160 MHz wide.
_RUNS = {
    (52, False): [(1, 26)],
    (56, False): [(1, 28)],
    (114, False): [(2, 58)],
    (242, False): [(2, 122)],
    (484, False): [(3, 244)],
    (996, False): [(3, 500)],
    (484, True): [(6, 126), (130, 250)],
    (1992, True): [(12, 509), (515, 1012)],
}
# Some firmware pads the lower half of a 160 MHz channel to a power of two.
_UNPADDED = {498: 484, 2020: 1992}


def recognises(head: bytes) -> bool:
    starts = (match.start() - _RX_OFFSET for match in _SHAPE.finditer(head, _RX_OFFSET))
    shapes = (struct.unpack_from("<I42xBB4xI", head, start) for start in starts)
    return any(size == 4 * rx * tx * tones for size, rx, tx, tones in shapes)


def parse(data: bytes, options: ReadOptions) -> Capture:
    def has_shape(octets: np.ndarray) -> np.ndarray:
        less_one = octets - np.uint8(1)
        return ((less_one[:-9] | less_one[1:-8]) <= 1) & ((octets[8:-1] | octets[9:]) == 0)

    starts = records.search(data, has_shape, reach=9) - _RX_OFFSET
    headers = records.gather(data, starts, HEADER)
    values = headers["tones"].astype(np.intp) * headers["rx"] * headers["tx"]
    found = (values > 0) & (headers["payload_bytes"] == 4 * values)
    starts, headers = starts[found], headers[found]

    def resembles_header(positions: np.ndarray) -> np.ndarray:
        others = records.gather(data, positions, HEADER)
        usual = np.isin(others["payload_bytes"], headers["payload_bytes"])
        return usual | np.isin(others["tones"], headers["tones"]) | (positions > len(data) - 4)

    ends = starts + _HEADER_BYTES + headers["payload_bytes"]
    packets = records.whole_records(starts, ends, (0, len(data)), options, resembles_header)
    packets.choose_transmitter(records.addresses(data, starts + _SENDER_OFFSET))
    bandwidth = packets.choose_bandwidth(20 << (headers["rate"] >> _WIDTH_SHIFT & 7))
    tones = packets.choose(headers["tones"], None, "subcarrier count")
    rx, tx = packets.choose_antennas(headers["rx"], headers["tx"])
    packets.set_clock(headers["microseconds"] / 1e6, clock.COUNTER_PERIOD)
    subcarriers = subcarriers_of(tones, bandwidth)
    csi = unpack(data, starts[packets.kept] + _HEADER_BYTES, tones, rx, tx)
    return packets.capture(csi, subcarriers, "feitcsi")


def subcarriers_of(tones: int, bandwidth: int) -> np.ndarray:
    """The subcarrier numbers of a packet that stores `tones` values for each pair of antennas."""
    runs = _RUNS.get((_UNPADDED.get(tones, tones), bandwidth == 160 and tones > 52))
    if runs is None:
        raise InputError(
            f"The packets have {tones} subcarriers in {bandwidth} MHz, which is no layout of "
            "802.11a, n, ac or ax. Record such frames, or choose others with `bandwidth=`."
        )
    positive = np.concatenate([np.arange(first, last + 1) for first, last in runs])
    return np.concatenate([-positive[::-1], positive])


def unpack(data: bytes, payloads: np.ndarray, tones: int, rx: int, tx: int) -> np.ndarray:
    """(packet, subcarrier, rx, tx) from the payloads at these positions, without padding."""
    half = _UNPADDED.get(tones, tones) // 2
    stored = np.arange(rx * tx * tones).reshape(rx * tx, tones).T
    order = np.concatenate([stored[:half], stored[-half:]]).ravel()
    csi = np.empty((len(payloads), len(order)), np.complex64)
    for block in records.blocks(len(csi), csi[0].nbytes):
        words = records.gather_rows(data, payloads[block], 4 * rx * tx * tones).view("<u4")
        csi[block].view(np.float32)[...] = words.take(order, axis=1, mode="wrap").view("<i2")
    return csi.reshape(len(csi), -1, rx, tx)
