"""Logs of the Linux 802.11n CSI Tool, for the Intel 5300."""

import functools
import re
import struct
from typing import TypeVar

import numpy as np

from csijax.captures import clock
from csijax.captures.capture import Capture
from csijax.captures.formats import records
from csijax.captures.options import ReadOptions
from csijax.captures.packet_filter import DAMAGED, NO_ADDRESS

HEADER = np.dtype(
    [
        ("length", ">u2"),  # of all that follows it
        ("code", "u1"),
        ("microseconds", "<u4"),
        ("count", "<u2"),
        ("reserved", "<u2"),
        ("rx", "u1"),
        ("tx", "u1"),
        ("rssi", "u1", 3),
        ("noise", "i1"),
        ("agc", "u1"),
        ("antenna_order", "u1"),
        ("payload_bytes", "<u2"),
        ("rate", "<u2"),
    ]
)
CSI_CODE = 0xBB
_FRAME_CODE = 0xC1
LENGTH_BEYOND_PAYLOAD = HEADER.itemsize - 2
_RATE_BIT_FOR_40_MHZ = 11
TONES = 30
SUBCARRIERS = {20: np.r_[-28:-1:2, -1:28:2, 28], 40: np.arange(-58, 59, 4)}
_SHAPE = re.compile(rb"(?s)\xbb.{8}[\1-\3]{2}.{8}")  # from the code to the payload's size

_Count = TypeVar("_Count", int, np.ndarray)


def recognises(head: bytes) -> bool:
    shapes = (struct.unpack("<9xBB6xH", match[0]) for match in _SHAPE.finditer(head))
    return any(size == _payload_bytes(rx, tx) for rx, tx, size in shapes)


def parse(data: bytes, options: ReadOptions) -> Capture:
    starts, headers = _find(data)
    ends = starts + headers["length"] + 2
    packets = records.whole_records(
        starts,
        ends,
        (0, len(data)),
        options,
        record_size=functools.partial(_record_size, data),
        resembles_header=functools.partial(_resembles_header, data),
    )
    if starts[0] > 0 or np.count_nonzero(starts[1:] > ends[:-1]):
        packets.choose_transmitter(_senders(data, starts, ends))
    bandwidth = packets.choose_bandwidth(20 << (headers["rate"] >> _RATE_BIT_FOR_40_MHZ & 1))
    rx, tx = packets.choose_antennas(headers["rx"], headers["tx"])
    intact = _spare_bits_are_clear(data, starts[packets.kept] + HEADER.itemsize, rx, tx)
    # Other writers of this format may fill the spare bits, which then prove nothing.
    if 2 * np.count_nonzero(intact) > len(intact):
        packets.keep_among_kept(intact, DAMAGED)
    packets.set_clock(headers["microseconds"] / 1e6, clock.COUNTER_PERIOD)

    payloads = starts[packets.kept] + HEADER.itemsize
    csi = unpack(data, payloads, headers["antenna_order"][packets.kept], rx, tx)
    if options.scaled:
        parts = csi.view(np.float32).reshape(len(csi), -1)
        csi *= _scale(parts, headers[packets.kept], rx, tx)[:, None, None, None]
    return packets.capture(csi, SUBCARRIERS[bandwidth], "intel5300")


def unpack(data: bytes, payloads: np.ndarray, orders: np.ndarray, rx: int, tx: int) -> np.ndarray:
    """(packet, tone, rx, tx) from the payloads at these positions, given their antenna orders.

    The card stores the strongest antenna first. Here they are in the order of the ports, A to C,
    whichever of those are in use.
    """
    csi = np.empty((len(payloads), TONES, rx, tx), np.complex64)
    parts = csi.view(np.float32).reshape(len(csi), -1)
    for block in records.blocks(len(csi), csi[0].nbytes):
        pairs = _fields(rx, tx)(data, payloads[block], orders[block] & 0x3F).astype("<u2")
        parts[block] = pairs.view(np.int8)
    return csi


def _find(data: bytes) -> tuple[np.ndarray, np.ndarray]:
    """The positions and headers of the CSI records whose sizes and antenna counts agree."""

    def may_begin(octets: np.ndarray) -> np.ndarray:
        length_high_byte, code, rx = octets[:-11], octets[2:-9], octets[11:]
        return (code == CSI_CODE) & ((length_high_byte | rx) <= 3)

    starts = records.search(data, may_begin, reach=11)
    headers = records.gather(data, starts, HEADER)
    rx, tx, payload_bytes = headers["rx"], headers["tx"], headers["payload_bytes"]
    consistent = (
        (headers["length"] == payload_bytes + LENGTH_BEYOND_PAYLOAD)
        & (payload_bytes == _payload_bytes(rx.astype(np.uint16), tx))
        & (payload_bytes > _payload_bytes(0, 0))
        & (tx <= 3)
    )
    if np.count_nonzero(consistent) == len(starts):
        return starts, headers
    starts = starts[consistent]
    return starts, records.gather(data, starts, HEADER)


def _senders(data: bytes, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Who sent each packet, where the tool was set to log the frame before its CSI."""
    frames = records.search(data, lambda b: b[2:] == _FRAME_CODE, reach=2)
    lengths = records.gather(data, frames, ">u2")
    following = np.minimum(starts.searchsorted(frames), len(starts) - 1)
    adjoins = (frames + lengths + 2 == starts[following]) & (frames >= np.r_[0, ends][following])
    senders = np.full(len(starts), NO_ADDRESS)
    senders[following[adjoins]] = records.senders(data, frames[adjoins] + 3, lengths[adjoins] - 1)
    known = senders[senders != NO_ADDRESS]
    # With a single sender, a packet whose frame was not logged is not in doubt.
    return np.full_like(senders, known[0]) if len(np.unique(known)) == 1 else senders


def _payload_bytes(rx: _Count, tx: _Count) -> _Count:
    return 60 * rx * tx + 12


def _record_size(data: bytes, positions: np.ndarray) -> np.ndarray:
    headers = records.gather(data, positions, HEADER)
    size = np.where(headers["length"] > 0, headers["length"].astype(np.intp) + 2, 0)
    # A capture may be stopped in the middle of a frame record.
    return np.where(headers["code"] == _FRAME_CODE, np.minimum(size, len(data) - positions), size)


def _resembles_header(data: bytes, positions: np.ndarray) -> np.ndarray:
    headers = records.gather(data, positions, HEADER)
    payload_bytes = headers["length"].astype(np.intp) - LENGTH_BEYOND_PAYLOAD
    signs = (
        (headers["code"] == CSI_CODE).astype(int)
        + ((payload_bytes % 60 == 12) & (payload_bytes < 600))
        + (headers["payload_bytes"] == _payload_bytes(headers["rx"].astype(int), headers["tx"]))
    )
    return (signs >= 2) | (positions > len(data) - 3)


def _spare_bits_are_clear(data: bytes, payloads: np.ndarray, rx: int, tx: int) -> np.ndarray:
    """The card leaves 96 bits zero between the tones, so they show a payload written over."""
    mask = _spare_bits(rx, tx)
    clear = np.ones(len(payloads), bool)
    for block in records.blocks(len(payloads), mask.nbytes):
        stray = records.gather_rows(data, payloads[block], mask.nbytes).view(np.uint32) & mask
        if stray.max():
            clear[block] = stray.max(axis=1) == 0
    return clear


@functools.cache
def _spare_bits(rx: int, tx: int) -> np.ndarray:
    return ~spread(np.ones((1, TONES, 16 * rx * tx), np.uint8)).view(np.uint32)


def spread(bits: np.ndarray) -> np.ndarray:
    """Payloads from (packet, tone, bit) values: three spare bits go before each tone."""
    spaced = np.pad(bits, [(0, 0), (0, 0), (3, 0)])
    spaced = spaced.reshape(len(bits), TONES * spaced.shape[2])
    return np.packbits(spaced, axis=-1, bitorder="little")


@functools.cache
def _fields(rx: int, tx: int) -> records.BitFields:
    """For each of the 64 antenna orders, where each (tone, antenna, tx) value is in a payload."""
    tone, chain, stream = np.ogrid[:TONES, :rx, :tx]
    by_chain = 3 * (tone + 1) + 16 * ((tone * rx + chain) * tx + stream)
    offsets = []
    for order in range(64):
        antennas = [(order >> 2 * chain) & 3 for chain in range(rx)]
        is_valid = len(set(antennas) & {0, 1, 2}) == rx
        offsets.append(by_chain[:, np.argsort(antennas)] if is_valid else by_chain)
    return records.BitFields(np.reshape(offsets, (64, -1)), _payload_bytes(rx, tx))


def _scale(parts: np.ndarray, headers: np.ndarray, rx: int, tx: int) -> np.ndarray:
    """The factor that turns each packet into the square root of its signal-to-noise ratio."""
    rssi = headers["rssi"]
    chain_power = np.where(rssi > 0, 10 ** (rssi / 10), 0).sum(axis=1)
    received = chain_power / 10 ** ((headers["agc"] + 44.0) / 10)
    # The floor only spares an all-zero packet from 0/0.
    gain = received / (np.maximum(np.einsum("ij,ij->i", parts, parts), 1) / TONES)
    thermal = 10 ** (np.where(headers["noise"] == -127, -92, headers["noise"]) / 10)
    transmit_split = (1, 2, 10**0.45)[tx - 1]
    return np.sqrt(gain / (thermal + gain * rx * tx) * transmit_split).astype(np.float32)
