"""Which sketches may hold the same stretch, found by sorting short keys and not by trying pairs."""

import math
from collections.abc import Iterator

import numpy as np

from csijax.datasets.duplicates.sketches import LEVEL_BIT, SHAPE_BITS, Sketches

# For each kind of key: its mask within a byte, its bits, and their entropy on real captures.
_VIEWS = ((LEVEL_BIT, 1, 0.88), (SHAPE_BITS, 7, 5.5))
_CHANCE_BITS = 10  # Keys are so long that about one in 2**10 has an equal by chance.
_KEY_BUDGET = 2**20
_MIN_KEPT_SHARE = 0.25
_PARTNERS = 4
_SHIFTS_PER_PAIR = 2
_BLOCK = 2**16
_MIX = np.uint64(0x9E3779B97F4A7C15)  # Odd, so multiplying scrambles and loses nothing.


def candidates(sketches: Sketches) -> np.ndarray:
    """Rows of (i, j, shift), i < j: place p of sketch i may be place p + shift of sketch j.

    The rows of one pair are adjacent, with the likeliest shift first.
    """
    lengths = np.diff(sketches.ends, prepend=0)
    starts, longest = sketches.ends - lengths, int(lengths.max(initial=0))
    shape = (len(sketches), len(sketches), 2 * longest + 1)
    codes, votes = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
    for view in _VIEWS if longest else ():
        for owners, places in _equal_keys(*_keys(sketches, *view), sketches.ends):
            offsets = places - starts[owners]
            shifts = offsets[1] - offsets[0] + longest
            found = np.unique_counts(np.ravel_multi_index((*owners, shifts), shape))
            codes.append(found.values)
            votes.append(found.counts)
    distinct, inverse = np.unique_inverse(np.concatenate(codes))
    pairs = distinct // shape[2]
    order = np.lexsort((-np.bincount(inverse, np.concatenate(votes)), pairs))
    ranks = np.arange(len(pairs)) - np.searchsorted(pairs, pairs)
    first, second, shifts = np.unravel_index(distinct[order][ranks < _SHIFTS_PER_PAIR], shape)
    return np.stack([first, second, shifts - longest], axis=1)


def _keys(
    sketches: Sketches, mask: int, width: int, entropy: float
) -> tuple[np.ndarray, np.ndarray]:
    """Keys made of a few consecutive packets, and the place of each one's first.

    Of a large dataset only a share is kept. That is chosen by the key, so copies keep the same.
    """
    total = len(sketches.values)
    packets = min(math.ceil((math.log2(total) + _CHANCE_BITS) / entropy), 64 // width)
    share = min(max(_KEY_BUDGET / total, _MIN_KEPT_SHARE), 1)
    highest = np.uint64(int(share * 2**64) - 1)
    keys, places = [], []
    for start in range(0, total, _BLOCK):
        block = sketches.values[start : start + _BLOCK + packets - 1]
        words = _words((block & mask) // (mask & -mask), width, packets)
        kept = np.flatnonzero(words * _MIX <= highest)
        kept = kept[_is_varied(words[kept], width, packets)]
        keys.append(words[kept])
        places.append(kept + start)
    return np.concatenate(keys), np.concatenate(places)


def _words(symbols: np.ndarray, width: int, packets: int) -> np.ndarray:
    """Every run of `packets` symbols of `width` bits as one number, built by doubling."""
    words, held = symbols.astype(np.uint64), 1
    while held < packets:
        step = min(held, packets - held)
        words = words[:-step] | words[step:] << np.uint64(step * width)
        held += step
    return words


def _is_varied(words: np.ndarray, width: int, packets: int) -> np.ndarray:
    """False for steady or alternating runs, which unrelated recordings have in common."""
    varied = np.ones(len(words), bool)
    for lag in (1, 2):
        bits = (packets - lag) * width
        changes = (words ^ words >> np.uint64(lag * width)) & np.uint64(2**bits - 1)
        varied &= np.bitwise_count(changes) > bits // 5
    return varied


def _equal_keys(
    keys: np.ndarray, places: np.ndarray, ends: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of equal keys in two sketches: (2, n) sketches and (2, n) places, the lower first."""
    order = np.argsort(keys)
    keys = keys[order]
    is_repeat = keys[1:] == keys[:-1]
    shared = np.flatnonzero(np.r_[is_repeat, False] | np.r_[False, is_repeat])
    keys, places = keys[shared], places[order[shared]]
    # A key meets only a few of its equals, which bounds the work. They are shuffled anew for each
    # key, so that many copies of one recording still all meet.
    order = np.lexsort(((places.astype(np.uint64) ^ keys) * _MIX, keys))
    keys, places = keys[order], places[order]
    owners = np.searchsorted(ends, places, side="right")
    distances = range(1, _PARTNERS + 1)
    meetings = [np.flatnonzero(keys[distance:] == keys[:-distance]) for distance in distances]
    # A key that comes twice in one recording is a pattern of the signal, and identifies nothing.
    is_pattern = np.zeros(len(keys) + 1, bool)
    groups = np.cumsum(np.r_[True, keys[1:] != keys[:-1]])
    for distance, met in zip(distances, meetings, strict=True):
        is_pattern[groups[met[owners[met] == owners[met + distance]]]] = True
    for distance, met in zip(distances, meetings, strict=True):
        met = met[~is_pattern[groups[met]]]
        both = np.stack([met, met + distance])
        yield np.sort(owners[both], axis=0), np.sort(places[both], axis=0)
