"""Writers of capture files, one packet at a time, sharing no code with the readers."""

import functools
import gzip
import io
import struct

import numpy as np
import scipy.io

from csijax.captures.intel import encode

SENDER, STRANGER = "02:00:00:00:00:0a", "02:00:00:00:00:0b"
CHIP_IDS = {"4339": "0100", "43455c0": "6500", "4358": "adde", "4366c0": "6a00"}
FLOAT_BITS = {"4358": (9, 5), "4366c0": (12, 6)}
CSI_TOOL_HEADER = (
    "type,role,mac,rssi,rate,sig_mode,mcs,bandwidth,smoothing,not_sounding,aggregation,stbc,"
    "fec_coding,sgi,noise_floor,ampdu_cnt,channel,secondary_channel,local_timestamp,ant,sig_len,"
    "rx_state,real_time_set,real_timestamp,len,CSI_DATA\n"
)


def random_csi(*shape, limit=100, seed=0):
    real, imaginary = np.random.default_rng(seed).integers(-limit, limit + 1, (2, *shape))
    return real + 1j * imaginary


def _address(sender):
    return bytes.fromhex(sender.replace(":", ""))


def _frame(sender, size):
    return (b"\x88\x01" + bytes(8) + _address(sender)).ljust(size, b"\xaa")[:size]


def intel_record(csi, seconds):
    return encode(csi[None], np.array([seconds]))


def intel_frame_record(sender):
    return struct.pack(">HB", 41, 0xC1) + _frame(sender, 40)


def atheros_record(csi, seconds, order="<", sender=SENDER, error=0, frame_bytes=40):
    """`csi` is (tone, rx, tx), or None for a record without any."""
    tones, rx, tx = (56, 3, 1) if csi is None else csi.shape
    packed = b""
    if csi is not None:
        parts = [int(p) & 0x3FF for v in csi.transpose(0, 2, 1).ravel() for p in (v.imag, v.real)]
        stream = sum(part << 10 * position for position, part in enumerate(parts))
        packed = stream.to_bytes(len(parts) * 10 // 8, "little")
    header = struct.pack(
        f"{order}QHH11BH",
        *(round(seconds * 1e6) % 2**32, len(packed), 2437, error, 0, 0x80, tones == 114),
        *(tones, rx, tx, 50, 50, 50, 50, frame_bytes),
    )
    body = header + packed + _frame(sender, frame_bytes)
    return struct.pack(f"{order}H", len(body)) + body


def nexmon_payload(
    bins, chip="43455c0", *, core=0, stream=0, sequence=0, sender=SENDER, exponents=0, **odd
):
    """`bins` are whole numbers in FFT order; a float chip stores them beside `exponents`."""
    real, imaginary = bins.real.astype(np.int64), bins.imag.astype(np.int64)
    if chip in FLOAT_BITS:
        part, exponent = FLOAT_BITS[chip]
        real, imaginary = (abs(v) | (v < 0) << part - 1 for v in (real, imaginary))
        words = (real << part | imaginary) << exponent | exponents & (1 << exponent) - 1
    else:
        words = real & 0xFFFF | (imaginary & 0xFFFF) << 16
    chanspec = {64: 0xD024, 128: 0xD826, 256: 0xE02A}[len(bins)]
    chain = (core | stream << 3) << odd.get("chain_shift", 0)
    return (
        odd.get("magic", b"\x11\x11\xc4\x88")
        + _address(sender)
        + struct.pack("<HHH", sequence << 4 & 0xFFFF, chain, chanspec)
        + bytes.fromhex(odd.get("chip_id", CHIP_IDS[chip]))
        + words.astype("<u4").tobytes()
    )


def udp_packet(payload, link=1):
    link_header = {1: b"\xff" * 6 + b"NEXMON\x08\x00", 113: bytes(14) + b"\x08\x00", 101: b""}[link]
    ip = struct.pack(">BBHIBBHII", 0x45, 0, 28 + len(payload), 0, 1, 17, 0, 0x0A0A0A0A, 2**32 - 1)
    return link_header + ip + struct.pack(">4H", 5500, 5500, 8 + len(payload), 0) + payload


def pcap_header(order="<", link=1, nanoseconds=False):
    magic = 0xA1B23C4D if nanoseconds else 0xA1B2C3D4
    return struct.pack(f"{order}IHHIIII", magic, 2, 4, 0, 0, 1 << 18, link)


def pcap_record(packet, seconds, order="<", nanoseconds=False):
    per_second = 10**9 if nanoseconds else 10**6
    whole, ticks = divmod(round(seconds * per_second), per_second)
    return struct.pack(f"{order}4I", whole, ticks, len(packet), len(packet)) + packet


def pcapng_block(kind, body, order="<"):
    body += bytes(-len(body) % 4)
    size = struct.pack(f"{order}I", len(body) + 12)
    return struct.pack(f"{order}I", kind) + size + body + size


def pcapng_header(order="<", link=1, nanoseconds=False):
    section = struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1)
    interface = struct.pack(f"{order}HHIHH8s", link, 0, 1 << 18, 2, 5, b"wlan0")
    if nanoseconds:
        interface += struct.pack(f"{order}HHB3xI", 9, 1, 9, 0)
    return pcapng_block(0x0A0D0D0A, section, order) + pcapng_block(1, interface, order)


def pcapng_record(packet, seconds, order="<", nanoseconds=False):
    high, low = divmod(round(seconds * (10**9 if nanoseconds else 10**6)), 2**32)
    header = struct.pack(f"{order}5I", 0, high, low, len(packet), len(packet))
    return pcapng_block(6, header + packet, order)


def _ax_payload(csi):
    by_antenna = csi.transpose(1, 2, 0)
    return np.stack([by_antenna.real, by_antenna.imag], axis=-1).astype("<i2").tobytes()


def feitcsi_record(csi, seconds, bandwidth=20, sender=SENDER):
    """`csi` is (tone, rx, tx)."""
    tones, rx, tx = csi.shape
    rate = 0x200 | (20, 40, 80, 160).index(bandwidth) << 11
    fields = 4 * csi.size, rx, tx, tones, _address(sender), round(seconds * 1e6) % 2**32, rate
    return struct.pack("<I42xBB4xI12x6s14xII176x", *fields) + _ax_payload(csi)


def _sized(body):
    return struct.pack("<I", len(body)) + body


def _segment(name, version, body):
    return _sized(bytes([len(name) + 1]) + name + struct.pack("<xH", version) + body)


def picoscenes_record(csi, seconds, bandwidth=20, *, card=0x2000, version=4, sender=SENDER, **odd):
    """`csi` is (tone, rx, tx), and `version` that of its segment."""
    tones, rx, tx = csi.shape
    if card == 0x5300:
        payload = intel_record(csi, 0)[23:]
    else:
        payload = atheros_record(csi, 0, frame_bytes=0)[27:] if card == 0x9300 else _ax_payload(csi)
    fields = [
        struct.pack("<H", card) + b"\x43" * (version >= 4),
        struct.pack("<bHQQIH3B", 1, bandwidth, 2437 * 10**6, 20 * 10**6, 312500, tones, tx, rx, 0),
        b"\1\0" * (version >= 3) + b"\x24" + b"\0\0" * (version >= 2),
    ]
    time = 0 if odd.get("time_in_extra") else round(seconds * 1e6)
    radio = 2437, 2437, bandwidth, 1, bandwidth, 800, 0, tx, 0, rx, 1, 0
    segments = [
        _segment(b"RxSBasic", 3, struct.pack("<HQ3hB2H6B5x", card, time, *radio)),
        _segment(b"CSI", version, b"".join(fields) + _sized(payload)),
    ]
    if odd.get("time_in_extra"):
        header = feitcsi_record(csi, seconds)[:272]
        segments.insert(1, _segment(b"MVMExtra", 1, struct.pack("<H", 272) + header))
    received = _frame(sender, 40) + odd.get("carried", b"")
    if odd.get("frame_version") == 2:
        start, received = struct.pack("<IHBH", 0x20150315, 2, len(segments), 1), _sized(received)
    else:
        start = struct.pack("<IHB", 0x20150315, 1, len(segments))
    return _sized(start + b"".join(segments) + received)


def esp32_values(pairs):
    return np.stack([pairs.imag, pairs.real], axis=-1).ravel().astype(int).tolist()


def esp32_row(values, seconds, style="tool", *, secondary=0, sender=SENDER, length=None, flag=1):
    """A row of ESP32-CSI-Tool, or of esp-csi on a "classic" or a "wifi6" chip."""
    time, length = round(seconds * 1e6), length or len(values)
    radio = f"-50,11,1,7,0,1,1,0,0,0,0,-93,0,6,{secondary},{time},0,67,0"
    if style == "tool":
        array = "".join(f"{value} " for value in values)
        return f"CSI_DATA,AP,{sender},{radio},0,{seconds:.6f},{length},[{array}]\n"
    if style == "wifi6":
        radio = f"-50,11,-96,32,4,11,{time},47,0"
    return f'CSI_DATA,7,{sender},{radio},{length},{flag},"[{",".join(map(str, values))}]"\n'


def uabc_row(bins, seconds, damaged=True):
    values = esp32_values(bins)
    if damaged:
        values = [each for value in values for each in ([13, 10] if value == 10 else [value])][:128]
    return ",".join(map(str, [1_700_000_000_000 + round(seconds * 1e3), *values])) + "\n"


def saved(save, *arguments, **keywords):
    """The bytes that a function such as `np.save` writes."""
    buffer = io.BytesIO()
    save(buffer, *arguments, **keywords)
    return buffer.getvalue()


def in_pieces(format, packets):
    """A clean capture at 100 Hz, as its file header and its records."""
    times = 50 + np.arange(packets) / 100
    if format == "intel":
        return b"", list(map(intel_record, random_csi(packets, 30, 3, 1), times))
    if format == "atheros":
        return b"", list(map(atheros_record, random_csi(packets, 56, 3, 2, limit=500), times))
    if format in ("feitcsi", "picoscenes"):
        as_recorded = functools.partial(picoscenes_record, time_in_extra=True)
        record = feitcsi_record if format == "feitcsi" else as_recorded
        return b"", list(map(record, random_csi(packets, 56, 2, 1, limit=500), times))
    if format == "esp32":
        rows = map(esp32_row, map(esp32_values, random_csi(packets, 64, limit=30)), times)
        return CSI_TOOL_HEADER.encode(), [row.encode() for row in rows]
    bins = random_csi(packets, 256 if format == "pcap_float" else 64, limit=2000)
    chip = "4366c0" if format == "pcap_float" else "43455c0"
    frames = [udp_packet(nexmon_payload(row, chip, sequence=n)) for n, row in enumerate(bins)]
    if format == "pcapng":
        return pcapng_header(), list(map(pcapng_record, frames, times))
    return pcap_header(), list(map(pcap_record, frames, times))


def small_file(format):
    """A few packets in one of `BINARY_FORMATS` or `TEXT_FORMATS`."""
    csi = random_csi(12, 8, limit=30)
    if format == "gzip":
        return gzip.compress(small_file("intel"), mtime=0)
    if format == "npy":
        return saved(np.save, csi)
    if format == "npz":
        return saved(np.savez_compressed, csi=csi, time=np.arange(12) / 100)
    if format == "mat":
        return saved(scipy.io.savemat, {"run": {"csi": csi, "time": np.arange(12) / 100}})
    if format == "table":
        rows = np.c_[np.arange(12) / 100, abs(csi)]
        return saved(np.savetxt, rows, "%.2f", ",", header="time," + ",".join("abcdefgh"))
    if format == "uabc":
        bins = random_csi(6, 64, limit=30) * (abs(np.arange(64) - 32) > 5)
        return "".join(map(uabc_row, bins, np.arange(6) / 50)).encode()
    header, records = in_pieces(format, 6)
    return header + b"".join(records)


RECORD_FORMATS = ["intel", "atheros", "feitcsi", "picoscenes", "pcap", "pcap_float", "pcapng"]
BINARY_FORMATS = [*RECORD_FORMATS, "gzip", "npy", "npz", "mat"]
TEXT_FORMATS = ["esp32", "uabc", "table"]
