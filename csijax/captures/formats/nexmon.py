"""Captures of Nexmon CSI: one UDP packet for each core and spatial stream of a frame.

The header has 18 bytes. The first release, for the Nexus 5, wrote only the first ten.
"""

import numpy as np

from csijax.captures.capture import Capture
from csijax.captures.formats import pcap, records
from csijax.captures.junk import DATA_TONES, STATUS_BINS
from csijax.captures.options import ReadOptions
from csijax.captures.packet_filter import PacketFilter
from csijax.errors import InputError, unknown_name

_HEADER = np.dtype(
    [
        ("magic", "u1", 4),  # newer firmware keeps RSSI and frame control in the last two
        ("sender", "u1", 6),
        ("sequence", "<u2"),
        ("chain", "u1", 2),
        ("channel", "<u2"),
        ("chip", "<u2"),
    ]
)
_SHORT_HEADER_BYTES = 10
_MAGIC = 0x11
_CHIP_IDS = {
    0x0001: "4339",
    0x0065: "43455c0",
    0xA6DC: "43455c0",
    0x0003: "4358",
    0xDEAD: "4358",
    0xE834: "4366c0",
    0x006A: "4366c0",
}
# Bits in each signed part and in their shared exponent; None for plain int16 parts.
_PACKINGS = {"4339": None, "43455c0": None, "4358": (9, 5), "4366c0": (12, 6)}
_TOP_BIT = 10  # to which Nexmon's own reader scales each packet of floats


def parse(data: bytes, options: ReadOptions) -> Capture:
    positions, sizes = _find_payloads(data)
    found, seconds, packets = pcap.find_datagrams(data, positions, sizes, options)
    positions, sizes = positions[found], sizes[found]
    headers = records.gather(data, positions, _HEADER)
    is_short = sizes % 256 < _HEADER.itemsize
    if is_short.any():
        headers[is_short] = 0
        headers["chip"][is_short] = 0x0001
    payloads = positions + np.where(is_short, _SHORT_HEADER_BYTES, _HEADER.itemsize)
    packets.choose_transmitter(records.addresses(data, positions + 4))
    bandwidth = packets.choose_bandwidth(sizes // 256 * 20)
    packets.choose(headers["channel"], None, "chanspec", hex)
    packing = _packing(packets.choose(headers["chip"], None, "chip id", hex), options)

    frames = _assemble_frames(headers, seconds, packets)
    packets.set_clock(seconds)
    frames = frames[packets.kept[frames.min(axis=(1, 2))]]

    bins = 64 * bandwidth // 20
    subcarriers = DATA_TONES[bins]
    csi = np.empty((len(frames), len(subcarriers), *frames.shape[1:]), np.complex64)
    for block in records.blocks(len(csi), csi[0].nbytes):
        words = records.gather_rows(data, payloads[frames[block]], 4 * bins).view("<u4")
        csi[block] = _unpack(words, subcarriers, packing).transpose(0, 3, 1, 2)
    return packets.capture(csi, subcarriers, "nexmon")


def _find_payloads(data: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Where the magic number follows a UDP header with a length that CSI can have."""
    positions = records.search(data, lambda b: (b[:-1] == _MAGIC) & (b[1:] == _MAGIC), reach=1)
    sizes = records.gather(data, positions - 4, ">u2").astype(np.intp) - 8
    bands, rest = np.divmod(sizes, 4 * 64)
    plausible = (bands == 1) | (bands == 2) | (bands == 4)
    # Some packets have four more bytes at their end.
    is_usual = (rest >= _HEADER.itemsize) & (rest <= _HEADER.itemsize + 4)
    plausible &= is_usual | (rest == _SHORT_HEADER_BYTES)
    if not plausible.any():
        raise InputError(
            "The capture holds no Nexmon CSI of 20, 40 or 80 MHz. Check that the extractor is "
            "configured, and capture with `tcpdump -i wlan0 dst port 5500 -w FILE`."
        )
    return positions[plausible], sizes[plausible]


def _packing(chip_id: int, options: ReadOptions) -> tuple[int, int] | None:
    if options.chip is None and chip_id not in _CHIP_IDS:
        raise InputError(
            f"The chip id {chip_id:#06x} is unknown. Give one of these with `chip=`: "
            f"{', '.join(_PACKINGS)}."
        )
    chip = (options.chip or _CHIP_IDS[chip_id]).lower().removeprefix("bcm")
    if chip not in _PACKINGS:
        raise unknown_name("chip", chip, _PACKINGS)
    return _PACKINGS[chip]


def _assemble_frames(headers: np.ndarray, seconds: np.ndarray, packets: PacketFilter) -> np.ndarray:
    """The packet at each (frame, core, stream). Only each frame's first stays kept."""
    either = headers["chain"][:, 0] | headers["chain"][:, 1]
    chains = (either & 7) * 8 + (either >> 3 & 7)
    rows = np.flatnonzero(packets.kept)
    if (chains[rows] == chains[rows[0]]).all():
        ones = np.ones(len(chains), np.uint8)
        packets.choose_antennas(ones, ones)
        return rows[:, None, None]

    firsts = _frame_starts(chains[rows], headers["sequence"][rows], seconds[rows])
    sizes = np.diff(firsts, append=len(rows))

    def frame_bits(values: np.ndarray) -> np.ndarray:
        """For each packet, a bit for each value that occurs in its frame."""
        bits = np.zeros(len(chains), np.uint64)
        merged = np.bitwise_or.reduceat(np.uint64(1) << values[rows].astype(np.uint64), firsts)
        bits[rows] = np.repeat(merged, sizes)
        return bits

    members = frame_bits(chains)
    cores, streams = (np.bitwise_count(frame_bits(part)) for part in divmod(chains, 8))
    packets.keep(np.bitwise_count(members) == cores * streams, "incomplete frame")
    rx, tx = packets.choose_antennas(cores, streams)
    packets.choose(members, None, "set of cores and streams", hex)

    frames = np.flatnonzero(packets.kept).reshape(-1, rx * tx)
    packets.kept[frames[:, 1:]] = False
    return np.take_along_axis(frames, chains[frames].argsort(axis=1), axis=1).reshape(-1, rx, tx)


def _frame_starts(chains: np.ndarray, sequence: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """A frame ends when a chain repeats. Other signs stop a lost packet shifting the rest."""
    begins = np.r_[True, sequence[1:] != sequence[:-1]]
    if not 0.01 < begins[1:].mean() < 0.75:
        # The sequence numbers say nothing, so rely on the chain that leads each burst.
        pauses = np.diff(seconds, prepend=seconds[0])
        distinct = np.unique(chains)
        usual = np.array([np.median(pauses[chains == chain]) for chain in distinct])
        leaders = distinct[usual > 2 * np.sort(usual)[-2]]
        follows = np.bincount(chains[:-1].astype(np.intp) * 64 + chains[1:], minlength=64 * 64)
        in_fixed_order = follows.reshape(64, 64).max(axis=1).sum() > 0.75 * len(chains)
        leader = leaders[0] if len(leaders) else distinct[0]
        begins = (chains == leader) & in_fixed_order
    firsts, seen = [], -1
    for row, (chain, begin) in enumerate(zip(chains.tolist(), begins.tolist(), strict=True)):
        if begin or seen >> chain & 1:
            firsts.append(row)
            seen = 0
        seen |= 1 << chain
    return np.array(firsts)


def _unpack(
    words: np.ndarray, subcarriers: np.ndarray, packing: tuple[int, int] | None
) -> np.ndarray:
    """The complex values of some subcarriers, from (..., bin) words in FFT order."""
    columns = subcarriers % words.shape[-1]
    if packing is None:
        return words.take(columns, axis=-1).view("<i2").astype(np.float32).view(np.complex64)

    part_bits, exponent_bits = packing
    mask = (1 << part_bits - 1) - 1
    shifts = exponent_bits + part_bits, exponent_bits
    exponents = (words << 32 - exponent_bits).view(np.int32) >> 32 - exponent_bits
    powers = ((exponents + 127) << 23).view(np.float32)  # 2 ** exponents
    magnitudes = ((words >> shifts[0] | words >> shifts[1]) & mask).view(np.int32)
    sizes = magnitudes.astype(np.float32) * powers
    # Status bytes, read as floats, would set a scale at which the channel rounds to zero.
    status = STATUS_BINS[words.shape[-1]]
    sizes[..., status] = 0
    largest = sizes.max(axis=-1, keepdims=True)
    powers *= np.ldexp(np.float32(1), _TOP_BIT + 1 - np.frexp(largest)[1])
    powers[..., status] = np.minimum(powers[..., status], 2**15)  # so that they fit an int32

    words, powers = words.take(columns, axis=-1).view(np.int32), powers.take(columns, axis=-1)
    values = np.empty(words.shape, np.complex64)
    for part, shift in zip((values.real, values.imag), shifts, strict=True):
        signs = (words << 32 - shift - part_bits) >> 31 | 1
        part[...] = ((words >> shift & mask).astype(np.float32) * powers).astype(np.int32) * signs
    return values
