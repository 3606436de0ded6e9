"""Finding UDP payloads in pcap and pcapng files."""

import functools
import struct
from collections.abc import Iterator
from typing import Literal

import numpy as np

from csijax.captures.formats import records
from csijax.captures.options import ReadOptions
from csijax.captures.packet_filter import PacketFilter
from csijax.errors import InputError

_ByteOrder = Literal["<", ">"]

_CLASSIC: dict[bytes, tuple[_ByteOrder, float]] = {  # signature: byte order, seconds per tick
    b"\xd4\xc3\xb2\xa1": ("<", 1e-6),
    b"\xa1\xb2\xc3\xd4": (">", 1e-6),
    b"\x4d\x3c\xb2\xa1": ("<", 1e-9),
    b"\xa1\xb2\x3c\x4d": (">", 1e-9),
}
_SECTION = b"\x0a\x0d\x0d\x0a"
SIGNATURES = (*_CLASSIC, _SECTION)

# By link type: Ethernet, raw IP (twice), and the two kinds that `tcpdump -i any` writes.
_LINK_HEADER_BYTES = {1: 14, 101: 0, 228: 0, 113: 16, 276: 20}
_IP_AND_UDP_BYTES = 28
_LONGEST_TRAILER = 16
_LONGEST_PACKET = 1 << 18

_CLASSIC_HEADER_BYTES = 24
_CLASSIC_RECORD = np.dtype([(name, "u4") for name in ("seconds", "ticks", "saved", "sent")])
_PACKET_BLOCK = np.dtype(
    [(name, "u4") for name in ("type", "size", "interface", "high", "low", "saved", "sent")]
)
_INTERFACE_BLOCK_TYPE, _PACKET_BLOCK_TYPE = 1, 6
_RESOLUTION_OPTION = 9
_MOST_LEADING_BLOCKS = 256


# Which of the candidates are payloads, when each of those arrived, and a filter over them.
_Found = tuple[np.ndarray, np.ndarray, PacketFilter]


def find_datagrams(
    data: bytes, positions: np.ndarray, sizes: np.ndarray, options: ReadOptions
) -> _Found:
    """Of some places that look like UDP payloads of these sizes, those that a record encloses."""
    find = _from_pcapng if data.startswith(_SECTION) else _from_pcap
    return find(data, positions, sizes, options)


def header_size(data: bytes) -> int:
    """How many bytes precede the first packet. With them, any later part can be read alone."""
    if not data.startswith(_SECTION):
        return _CLASSIC_HEADER_BYTES
    return sum(size for _, _, size in _leading_blocks(data, _pcapng_order(data)))


def _from_pcap(
    data: bytes, positions: np.ndarray, sizes: np.ndarray, options: ReadOptions
) -> _Found:
    order, tick = _CLASSIC[data[:4]]
    layout = _CLASSIC_RECORD.newbyteorder(order)
    link = _link_header_bytes(int(records.gather(data, np.array([20]), f"{order}u4")[0]) & 0xFFFF)
    starts = positions - (_IP_AND_UDP_BYTES + link + layout.itemsize)
    headers = records.gather(data, starts, layout)
    found = _encloses(headers, link, sizes)
    starts, headers = starts[found], headers[found]

    def record_size(at: np.ndarray) -> np.ndarray:
        others = records.gather(data, at, layout)
        saved = others["saved"].astype(np.intp)
        plausible = (saved > 0) & (saved <= others["sent"]) & (others["sent"] <= _LONGEST_PACKET)
        return np.where(plausible, np.minimum(saved + layout.itemsize, len(data) - at), 0)

    def resembles_header(at: np.ndarray) -> np.ndarray:
        others = records.gather(data, at, layout)
        usual = headers["saved"][0] if len(headers) else -1
        cut = at > len(data) - layout.itemsize
        return (others["saved"] == usual) | (others["sent"] == usual) | cut

    ends, span = starts + layout.itemsize + headers["saved"], (_CLASSIC_HEADER_BYTES, len(data))
    packets = records.whole_records(starts, ends, span, options, resembles_header, record_size)
    return found, headers["seconds"] + headers["ticks"] * tick, packets


def _from_pcapng(
    data: bytes, positions: np.ndarray, sizes: np.ndarray, options: ReadOptions
) -> _Found:
    order = _pcapng_order(data)
    layout = _PACKET_BLOCK.newbyteorder(order)
    starts = np.full(len(positions), -1)
    ticks = np.zeros(len(positions))
    interfaces = _interfaces(data, order)
    known = [link for link, _ in interfaces if link in _LINK_HEADER_BYTES]
    for link_type in set(known or [link for link, _ in interfaces]):
        link = _link_header_bytes(link_type)
        guesses = positions - (_IP_AND_UDP_BYTES + link + layout.itemsize)
        blocks = records.gather(data, guesses, layout)
        here = (blocks["type"] == _PACKET_BLOCK_TYPE) & _encloses(blocks, link, sizes)
        here &= (blocks["interface"] < len(interfaces)) & (guesses >= 0)
        starts[here] = guesses[here]
        ticks[here] = np.take([tick for _, tick in interfaces], blocks["interface"][here])
    # A block repeats its size at its end, so it can be checked without its neighbours.
    block_size = functools.partial(_block_size, data, order)
    blocks = records.gather(data, starts, layout)
    found = (starts >= 0) & (block_size(starts) >= layout.itemsize + blocks["saved"] + 4)
    packets = records.whole_records(
        starts[found],
        (starts + blocks["size"])[found],
        (0, len(data)),
        options,
        record_size=block_size,
        resembles_header=lambda at: block_size(at) == 0,
    )
    return found, ((blocks["high"] * 2.0**32 + blocks["low"]) * ticks)[found], packets


def _block_size(data: bytes, order: str, starts: np.ndarray) -> np.ndarray:
    size = records.gather(data, starts + 4, f"{order}u4").astype(np.intp)
    repeated = records.gather(data, starts + size - 4, f"{order}u4")
    return np.where((size == repeated) & (size >= 12), size, 0)


def _pcapng_order(data: bytes) -> _ByteOrder:
    return ">" if data[8:12] == b"\x1a\x2b\x3c\x4d" else "<"


def _leading_blocks(data: bytes, order: str) -> Iterator[tuple[int, int, int]]:
    """The kind, start and size of each block that precedes the first packet."""
    start = 0
    for _ in range(_MOST_LEADING_BLOCKS):
        kind, size = struct.unpack(f"{order}II", data[start : start + 8].ljust(8, b"\0"))
        if kind == _PACKET_BLOCK_TYPE or not 12 <= size <= len(data) - start:
            break
        yield kind, start, size
        start += size


def _interfaces(data: bytes, order: str) -> list[tuple[int, float]]:
    """The link type and seconds per tick of each interface that precedes the first packet."""
    interfaces = []
    for kind, start, size in _leading_blocks(data, order):
        if kind == _INTERFACE_BLOCK_TYPE and size >= 20:
            (link,) = struct.unpack_from(f"{order}H", data, start + 8)
            interfaces.append((link, _tick(data[start + 16 : start + min(size, 4096) - 4], order)))
    if not interfaces:
        raise InputError("The start of the pcapng file is damaged. Repair it with pcapfix.")
    return interfaces


def _tick(block_options: bytes, order: str) -> float:
    while len(block_options) >= 8:
        code, size, value = struct.unpack_from(f"{order}HHB", block_options)
        if code == _RESOLUTION_OPTION:
            return 2.0 ** -(value & 0x7F) if value & 0x80 else 10.0**-value
        block_options = block_options[4 + (size + 3) // 4 * 4 :]
    return 1e-6


def _link_header_bytes(link_type: int) -> int:
    if link_type not in _LINK_HEADER_BYTES:
        raise InputError(
            f"The packets have link type {link_type}, so they are not Nexmon's UDP packets. "
            "Capture with `tcpdump -i wlan0 dst port 5500 -w FILE`."
        )
    return _LINK_HEADER_BYTES[link_type]


def _encloses(headers: np.ndarray, link: int, sizes: np.ndarray) -> np.ndarray:
    trailer = headers["saved"] - (sizes + link + _IP_AND_UDP_BYTES)
    return (trailer >= 0) & (trailer <= _LONGEST_TRAILER)
