"""Writing Intel 5300 logs. `formats.intel` reads them."""

import numpy as np

from csijax.captures.formats.intel import CSI_CODE, HEADER, LENGTH_BEYOND_PAYLOAD, TONES, spread


def encode(csi: np.ndarray, timestamps: np.ndarray) -> bytes:
    """The log that the CSI Tool would write for these 20 MHz packets.

    Args:
        csi: (time, 30, rx, tx) with up to three antennas a side; whole parts from -128 to 127.
        timestamps: Seconds. The file keeps microseconds, modulo 2**32.
    """
    if csi.ndim != 4 or csi.shape[1] != TONES or not {*csi.shape[2:]} <= {1, 2, 3}:
        raise ValueError(f"CSI must have the shape (time, 30, 1-3, 1-3), not {csi.shape}.")
    packets, _, rx, tx = csi.shape
    parts = np.stack([csi.real, csi.imag], axis=-1).reshape(packets, TONES, 2 * rx * tx)
    if not np.array_equal(parts, np.clip(np.round(parts), -128, 127)):
        raise ValueError("Real and imaginary parts must be whole numbers from -128 to 127.")
    bits = np.unpackbits(parts.astype(np.int8).view(np.uint8), axis=-1, bitorder="little")
    payloads = spread(bits)

    headers = np.zeros(packets, HEADER)
    headers["length"] = payloads.shape[1] + LENGTH_BEYOND_PAYLOAD
    headers["code"] = CSI_CODE
    headers["microseconds"] = np.round(np.asarray(timestamps, float) * 1e6) % 2**32
    headers["count"] = np.arange(packets) % 2**16
    headers["rx"], headers["tx"] = rx, tx
    headers["rssi"][:, :rx] = 40
    headers["noise"], headers["agc"] = -127, 30
    headers["antenna_order"] = 0b10_01_00
    headers["payload_bytes"] = payloads.shape[1]
    headers["rate"] = 0x100 + 8 * (tx - 1)  # 802.11n, at the lowest rate for `tx` streams
    return np.hstack([headers[:, None].view(np.uint8), payloads]).tobytes()
