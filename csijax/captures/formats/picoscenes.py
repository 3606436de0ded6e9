"""Captures of PicoScenes, from the Intel AX200, AX210 and 5300 and the Atheros QCA9300.

A frame is a header, named segments, and the 802.11 frame that was received. The segment "CSI", in
versions 1 to 4, holds the card's own payload. Its values come as recorded: PicoScenes' own tools
also interpolate pilots and remove cyclic shifts. Software-defined radios are refused.
"""

import numpy as np

from csijax.captures import clock
from csijax.captures.capture import Capture
from csijax.captures.formats import atheros, feitcsi, intel, records
from csijax.captures.options import ReadOptions
from csijax.captures.packet_filter import DAMAGED
from csijax.errors import InputError

_MAGIC = b"\x15\x03\x15\x20"
# Every size leaves out its own four bytes.
_FRAME = np.dtype([("size", "<u4"), ("magic", "S4"), ("version", "<u2"), ("segments", "u1")])
_SEGMENT = np.dtype([("size", "<u4"), ("name", "<u4")])  # the name's length and first letters
_WANTED = (b"CSI", b"RxSBasic", b"MVMExtra")
_MOST_SEGMENTS = 32
# The fields of the CSI segment, each with the version that brought it.
_CSI_FIELDS = [
    ("card", "<u2", 1),
    ("firmware", "u1", 4),
    ("standard", "i1", 1),
    ("bandwidth", "<u2", 1),
    ("carrier", "<u8", 1),
    ("sampling_rate", "<u8", 1),
    ("spacing", "<u4", 1),
    ("tones", "<u2", 1),
    ("tx", "u1", 1),
    ("rx", "u1", 1),
    ("extra_streams", "u1", 1),
    ("estimates", "<u2", 3),
    ("antenna_order", "u1", 1),
    ("offset", "<i2", 2),
    ("payload_bytes", "<u4", 1),
]
_CSI_HEADERS = {
    version: np.dtype([(name, kind) for name, kind, since in _CSI_FIELDS if since <= version])
    for version in (1, 2, 3, 4)
}
_AX_CARDS, _QCA9300, _IWL5300 = (0x2000, 0x2100), 0x9300, 0x5300
_BITS_PER_VALUE = {**dict.fromkeys(_AX_CARDS, 32), _QCA9300: 20, _IWL5300: 16}


def recognises(head: bytes) -> bool:
    return _MAGIC in head and b"\x09RxSBasic\0" in head


def parse(data: bytes, options: ReadOptions) -> Capture:
    starts, ends, received, (segments, basics, extras) = _find(data)

    def resembles_header(positions: np.ndarray) -> np.ndarray:
        octets = records.gather(data, positions + 4, "V4").view(np.uint8).reshape(-1, 4)
        return ((octets == list(_MAGIC)).sum(axis=1) >= 3) | (positions > len(data) - 8)

    packets = records.whole_records(starts, ends, (0, len(data)), options, resembles_header)
    packets.keep(segments > 0, "no CSI")
    version = packets.choose(records.gather(data, segments - 2, "<u2"), None, "segment version")
    if version not in _CSI_HEADERS:
        raise _unsupported(f"version {version} of PicoScenes' CSI segment")
    headers = records.gather(data, segments, _CSI_HEADERS[version])
    card = packets.choose(headers["card"], None, "card", hex)
    if card not in _BITS_PER_VALUE:
        raise _unsupported(f"the device {card:#06x}: only the AX200, AX210, QCA9300 and IWL5300")

    payloads = segments + headers.itemsize
    stream_bytes = headers["tones"].astype(np.intp) * headers["rx"] * _BITS_PER_VALUE[card] // 8
    # Extra sounding streams count as transmit streams, and only the size tells of them reliably.
    streams, spare = np.divmod(headers["payload_bytes"], np.maximum(stream_bytes, 1))
    fits = (spare == 12 if card == _IWL5300 else spare < 4) & (streams >= 1) & (streams <= 3)
    fits &= (stream_bytes > 0) & (headers["rx"] <= 3)
    packets.keep(fits & (payloads + headers["payload_bytes"] <= received), DAMAGED)
    packets.choose_transmitter(records.senders(data, received, ends - received))
    bandwidth = packets.choose_bandwidth(headers["bandwidth"])
    packets.choose(headers["carrier"], None, "carrier", lambda hertz: f"{hertz / 1e6:g} MHz")
    tones = packets.choose(headers["tones"], None, "subcarrier count")
    rx, tx = packets.choose_antennas(headers["rx"], streams)
    packets.set_clock(_microseconds(data, basics, extras) / 1e6, clock.COUNTER_PERIOD)

    payloads = payloads[packets.kept]
    if card == _IWL5300 and tones == intel.TONES and bandwidth in intel.SUBCARRIERS:
        subcarriers = intel.SUBCARRIERS[bandwidth]
        csi = intel.unpack(data, payloads, headers["antenna_order"][packets.kept], rx, tx)
    elif card == _QCA9300 and tones == len(atheros.SUBCARRIERS.get(bandwidth, ())):
        subcarriers = atheros.SUBCARRIERS[bandwidth]
        csi = atheros.unpack(data, payloads, tones, rx, tx)
    elif card in _AX_CARDS:
        subcarriers = feitcsi.subcarriers_of(tones, bandwidth)
        csi = feitcsi.unpack(data, payloads, tones, rx, tx)
    else:
        raise _unsupported(f"{tones} subcarriers in {bandwidth} MHz from this card")
    return packets.capture(csi, subcarriers, "picoscenes")


def _find(data: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[np.ndarray]]:
    """Where each frame starts and ends, and has its 802.11 frame and the wanted segments."""
    first, last = _MAGIC[0], _MAGIC[3]
    starts = records.search(data, lambda b: (b[:-3] == first) & (b[3:] == last), reach=3) - 4
    frames = records.gather(data, starts, _FRAME)
    found = (frames["magic"] == _MAGIC) & (frames["version"] - np.uint16(1) <= 1)
    found &= frames["segments"] <= _MOST_SEGMENTS
    starts, frames = starts[found], frames[found]
    ends = starts + frames["size"] + 4
    # The second version counts its 802.11 frames in two bytes, and puts a size before each.
    is_second = frames["version"] == 2
    contents, received = _walk(data, starts + _FRAME.itemsize + 2 * is_second, frames["segments"])
    found = received <= ends
    # A reply can carry a whole frame as its payload.
    following = np.append(starts, len(data))
    is_followed = following.take(following.searchsorted(ends), mode="clip") == ends
    found[1:] &= ends[1:] > np.maximum.accumulate(ends * is_followed)[:-1]
    received += 4 * is_second
    return starts[found], ends[found], received[found], [each[found] for each in contents]


def _walk(
    data: bytes, positions: np.ndarray, counts: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    """Where each frame has the contents of the wanted segments (or 0), and where the last ends."""
    contents = [np.zeros_like(positions) for _ in _WANTED]
    for number in range(counts.max(initial=0)):
        segments, is_present = records.gather(data, positions, _SEGMENT), number < counts
        for name, found in zip(_WANTED, contents, strict=True):
            # A length, the name and a zero, then a version of two bytes, precede the contents.
            key = int.from_bytes(bytes([len(name) + 1]) + name[:3], "little")
            np.add(positions, len(name) + 8, found, where=is_present & (segments["name"] == key))
        positions = positions + is_present * (segments["size"].astype(np.intp) + 4)
    return contents, positions


def _microseconds(data: bytes, basics: np.ndarray, extras: np.ndarray) -> np.ndarray:
    """The time in "RxSBasic", or where that is 0, the time in the card's own header."""
    stamped = records.gather(data, basics + 2, "<u8") * (basics > 0)
    if stamped.all():
        return stamped
    counted = records.gather(data, extras + 2, feitcsi.HEADER)["microseconds"] * (extras > 0)
    return np.where(stamped, stamped, counted)


def _unsupported(what: str) -> InputError:
    return InputError(
        f"csijax cannot read {what}. Save the CSI as a .mat or .npy array with PicoScenes' toolbox."
    )
