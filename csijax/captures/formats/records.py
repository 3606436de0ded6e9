"""Finding and unpacking binary records without a loop over them.

Following length fields from the start of a file is slow in Python, and one bad length loses the
rest. Readers instead search for every header that is consistent in itself, then check here that
each record ends where another begins.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import DTypeLike

from csijax.captures.options import ReadOptions
from csijax.captures.packet_filter import DAMAGED, NO_ADDRESS, PacketFilter

_BLOCK_BYTES = 1 << 18  # keeps temporaries in the cache
_CONVINCING_HOPS = 8

Positions = Callable[[np.ndarray], np.ndarray]


def blocks(rows: int, row_bytes: int) -> Iterator[slice]:
    """Slices of `rows` that are small enough to work on in the cache."""
    step = max(1, _BLOCK_BYTES // row_bytes)
    return (slice(start, start + step) for start in range(0, rows, step))


def search(data: bytes, matches: Callable[[np.ndarray], np.ndarray], reach: int = 0) -> np.ndarray:
    """The positions at which `matches` is true. It may look `reach` bytes ahead."""
    octets = np.frombuffer(data, np.uint8)
    found = [
        matches(octets[block.start : block.stop + reach]).nonzero()[0] + block.start
        for block in blocks(len(data) - reach, 1)
    ]
    return np.concatenate(found) if found else np.zeros(0, np.intp)


def gather(data: bytes, positions: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """The value of `dtype` that starts at each position. Bytes outside `data` are zero."""
    size = np.dtype(dtype).itemsize
    raw = np.dtype((np.void, size))  # copies faster than a structure does
    whole = _every_offset(data, raw)
    # Seen as unsigned, a negative position is too large as well.
    inside = positions.astype(np.uintp) < len(whole)
    if np.count_nonzero(inside) == inside.size:
        return whole[positions].view(dtype)
    values = np.zeros(positions.shape, raw)
    values[inside] = whole[positions[inside]]
    cut = (positions >= len(whole)) & (positions < len(data))
    tail = data[-size:]
    values[cut] = _every_offset(tail + bytes(size), raw)[positions[cut] - len(data) + len(tail)]
    return values.view(dtype)


def gather_rows(data: bytes, positions: np.ndarray, size: int) -> np.ndarray:
    """(*positions.shape, size) bytes from positions that are known to leave room for them."""
    return _every_offset(data, np.dtype((np.void, size)))[positions[..., None]].view(np.uint8)


def _every_offset(data: bytes, dtype: np.dtype) -> np.ndarray:
    return np.ndarray((max(len(data) - dtype.itemsize + 1, 0),), dtype, data, 0, (1,))


def addresses(data: bytes, positions: np.ndarray) -> np.ndarray:
    """The MAC address at each position, as an integer."""
    return gather(data, positions - 2, ">i8") & 0xFFFF_FFFF_FFFF


def senders(data: bytes, frames: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The transmitter address of the 802.11 frame at each position, if it is long enough."""
    return np.where(sizes >= 16, addresses(data, frames + 10), NO_ADDRESS)


def whole_records(
    starts: np.ndarray,
    ends: np.ndarray,
    span: tuple[int, int],
    options: ReadOptions,
    resembles_header: Positions,
    record_size: Positions = np.zeros_like,
) -> PacketFilter:
    """A filter over the records that were found, holding those that are whole.

    None of the formats has a checksum, but bytes lost or added inside a record move its end. So a
    record is whole if what follows is a header, even a damaged one, or the end of the file.

    Args:
        starts: Where each record begins, ascending.
        ends: Where each says that it ends.
        span: Where the first record should begin and the last should end.
        options: For the filter.
        resembles_header: Whether a damaged or cut CSI record begins at each position.
        record_size: The size that a record of any kind at each position claims; 0 if implausible.
    """
    packets = PacketFilter(len(starts), options)
    # The start of the file counts as the end of a record, to find damage before the first one.
    position = np.concatenate([span[:1], ends])
    target = np.concatenate([starts, span[1:]])
    whole = position == target
    if len(starts) and np.count_nonzero(whole) == len(whole):
        return packets
    pending = (position < target).nonzero()[0]
    damaged_gaps = np.zeros(len(position), bool)
    for _ in range(_CONVINCING_HOPS):
        if not len(pending):
            break
        here, goal = position[pending], target[pending]
        damaged = resembles_header(here)
        size = record_size(here)
        position[pending] = here = np.where(damaged, here, here + size)
        whole[pending] = damaged | (here == goal)
        lost = damaged | (size == 0) | (here > goal)
        damaged_gaps[pending] = lost
        pending = pending[~lost & (here < goal)]
    whole[pending] = True
    if damaged_gaps.any() and len(starts):
        gaps = (target - position)[damaged_gaps] / np.median(ends - starts)
        counted = np.maximum(np.round(gaps), whole[damaged_gaps])
        packets.count(counted.sum(), DAMAGED)
    packets.keep(whole[1:], DAMAGED)
    return packets


class BitFields:
    """Cuts fields out of payloads whose least significant bit comes first.

    Each payload is copied twice, two bytes apart, so that every field lies within one aligned
    word: taking those is several times faster than reading at odd addresses.
    """

    def __init__(self, bits: np.ndarray, payload_bytes: int) -> None:
        """`bits` is (variant, field) offsets; variants may differ only by multiples of 16."""
        words = (payload_bytes + 3) // 4
        self._size = 4 * words
        # Beginning early keeps the copies of a file's last payload inside it.
        lead = 4 * words + 2 - payload_bytes
        self._offsets = np.array([0, 2]) - lead
        half_word, shifts = np.divmod(bits + 8 * lead, 16)
        self._columns = half_word // 2 + words * (half_word % 2)
        self._shifts = shifts[0].astype(np.uint32)

    def __call__(
        self, data: bytes, payloads: np.ndarray, variants: np.ndarray | None = None
    ) -> np.ndarray:
        """(payload, field) words with the fields at the bottom: 17 bits, 20 at multiples of 4."""
        words = gather_rows(data, payloads[:, None] + self._offsets, self._size)
        words = words.reshape(len(payloads), -1).view("<u4")
        if variants is not None and np.count_nonzero(variants != variants[0]):
            columns = self._columns.take(variants, axis=0)
            columns += np.arange(0, words.size, words.shape[1])[:, None]
            fields = words.take(columns, mode="wrap")
        else:
            columns = self._columns[0 if variants is None else variants[0]]
            fields = words.take(columns, axis=1, mode="wrap")
        fields >>= self._shifts
        return fields
