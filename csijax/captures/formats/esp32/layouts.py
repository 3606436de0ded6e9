"""Where the subcarriers lie in an ESP32's CSI buffer.

The classic chips (ESP32, S2, S3, C3) follow the table in ESP-IDF's Wi-Fi guide. For the C5 and C6
that guide and Espressif's esp-radar code disagree on the order, so both orders are listed and the
reader takes the one whose null subcarriers are empty.
"""

import dataclasses

import numpy as np


@dataclasses.dataclass(frozen=True, eq=False)
class BufferLayout:
    """One training field of a buffer.

    Attributes:
        name: For messages.
        bandwidth: In MHz.
        subcarriers: Those that carry signal, counted from the centre of the packet's band.
        pairs: (subcarrier, tx) positions of their (imaginary, real) pairs in the buffer.
        filled: The positions of all pairs that carry signal, in this field or in another.
        legacy: The buffer's legacy field, if that comes before this one.
    """

    name: str
    bandwidth: int
    subcarriers: np.ndarray
    pairs: np.ndarray
    filled: np.ndarray
    legacy: "BufferLayout | None" = None


_TONES = {
    ("L-LTF", 20): np.r_[-26:0, 1:27],
    ("HT-LTF", 20): np.r_[-28:0, 1:29],
    ("HT-LTF", 40): np.r_[-58:-1, 2:59],
    ("HE-LTF", 20): np.r_[-122:-1, 2:123],
}


def _layout(
    field: str,
    width: int,
    starts: list[int],
    size: int,
    centre: int,
    legacy: BufferLayout | None = None,
) -> BufferLayout:
    """A field of `size` pairs from each of `starts`, with subcarrier 0 at `centre` within it."""
    tones = _TONES[field, width]
    pairs = ((tones + centre) % size)[:, None] + np.array(starts)
    order = "ascending" if centre else "FFT"
    filled = np.concatenate([pairs.ravel(), legacy.filled if legacy else []]).astype(int)
    name = f"{field} at {width} MHz in {order} order"
    return BufferLayout(name, width, tones, pairs, filled, legacy)


# By whether a secondary channel is set.
LEGACY = {False: _layout("L-LTF", 20, [0], 64, 0), True: _layout("L-LTF", 20, [0], 64, 32)}

# By the number of values and whether a secondary channel is set. A second start is an STBC stream.
CLASSIC = {
    (128, False): LEGACY[False],
    (128, True): LEGACY[True],
    (256, False): _layout("HT-LTF", 20, [64], 64, 0, LEGACY[False]),
    (256, True): _layout("HT-LTF", 20, [64], 64, 32, LEGACY[True]),
    (376, True): _layout("HT-LTF", 20, [64, 126], 62, 30, LEGACY[True]),
    (380, True): _layout("HT-LTF", 20, [64, 127], 63, 32, LEGACY[True]),
    (384, False): _layout("HT-LTF", 20, [64, 128], 64, 0, LEGACY[False]),
    (384, True): _layout("HT-LTF", 40, [64], 128, 0, LEGACY[True]),
    (612, True): _layout("HT-LTF", 40, [64, 185], 121, 0, LEGACY[True]),
}


def _both_orders(field: str, bandwidth: int, streams: int, size: int) -> list[BufferLayout]:
    starts = [stream * size for stream in range(streams)]
    return [_layout(field, bandwidth, starts, size, centre) for centre in (size // 2, 0)]


# With 12 bits a part there is room for every second subcarrier only.
TWELVE_BIT = BufferLayout(
    "12-bit L-LTF", 20, np.arange(-25, 26, 2), np.arange(26)[:, None], np.arange(26)
)

# By the number of values. Where the nulls of several are empty, the first applies.
WIFI_6 = {
    52: [TWELVE_BIT],
    106: _both_orders("L-LTF", 20, 1, 53),
    114: _both_orders("HT-LTF", 20, 1, 57),
    128: _both_orders("L-LTF", 20, 1, 64) + _both_orders("HT-LTF", 20, 1, 64),
    228: _both_orders("HT-LTF", 20, 2, 57),
    234: _both_orders("HT-LTF", 40, 1, 117),
    256: _both_orders("HT-LTF", 40, 1, 128) + _both_orders("HT-LTF", 20, 2, 64),
    468: _both_orders("HT-LTF", 40, 2, 117),
    490: _both_orders("HE-LTF", 20, 1, 245),
    512: _both_orders("HT-LTF", 40, 2, 128) + _both_orders("HE-LTF", 20, 1, 256),
}

# A classic chip's buffers with the legacy field turned off, by values and bandwidth.
HT_ONLY = {
    (256, 20): _both_orders("HT-LTF", 20, 2, 64),
    (256, 40): [_layout("HT-LTF", 40, [0], 128, 0)],
    (484, 40): [_layout("HT-LTF", 40, [0, 121], 121, 0)],
}

# Espressif's esp-radar cuts the null subcarriers out. In FFT order it zeroes the first pair.
_WITHOUT_NULLS = [
    BufferLayout(f"L-LTF without nulls in {order} order", 20, tones, pairs[:, None], pairs)
    for order, tones, pairs in [
        ("ascending", _TONES["L-LTF", 20], np.arange(52)),
        ("FFT", np.r_[-26:0, 2:27], np.r_[26:52, 1:26]),
    ]
]

# By the number of values, for buffers that come without the radio's own account of them.
BARE = {
    count: [one for (size, _), one in CLASSIC.items() if size == count] + WIFI_6.get(count, [])
    for count in (106, 114, 128, 228, 234, 256, 376, 380, 384, 468, 490, 512, 612)
} | {104: _WITHOUT_NULLS, 484: HT_ONLY[484, 40]}

_TABLES = [*WIFI_6.values(), *HT_ONLY.values(), *BARE.values()]
ALL = list(dict.fromkeys([*CLASSIC.values(), *(one for some in _TABLES for one in some)]))


def candidates(
    count: int, is_classic: bool, secondary: bool, is_ht: bool, is_40_mhz: bool, is_stbc: bool
) -> list[BufferLayout]:
    """The layouts that a buffer's length and the radio's account of the packet allow."""
    ht_only = HT_ONLY.get((count, 40 if is_40_mhz else 20), [])
    if is_classic and is_40_mhz and ht_only:
        return ht_only
    if not is_classic or (count, secondary) not in CLASSIC:
        return WIFI_6.get(count, []) if not is_classic or count % 128 else []
    if not is_ht:
        return [LEGACY[secondary]]  # whatever follows it is left from other packets
    return [CLASSIC[count, secondary], *(ht_only if is_stbc else [])]
