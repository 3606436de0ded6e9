"""Recordings that hold the same packets: trimmed, rescaled, rounded or exported copies."""

import dataclasses
import math

import numpy as np

from csijax.datasets.duplicates.candidates import candidates
from csijax.datasets.duplicates.sketches import LEVEL_BIT, SHAPE_BITS, Sketches

MIN_SHARED = 32
_MIN_EVIDENCE = 48.0
_MIN_SHARPNESS = 9.0
_MIN_SHIFTED_ERROR = 0.1
_ERROR_RATIO = 5


@dataclasses.dataclass(frozen=True)
class Match:
    """Sketches `first` < `second` share a stretch, which is `shares` of the one and the other."""

    first: int
    second: int
    shares: tuple[float, float]


class _View:
    """Some bits of each byte, of which a copy is expected to have the share `flipped` wrong."""

    def __init__(self, mask: int, flipped: float) -> None:
        self.mask = mask
        every_byte = np.arange(256, dtype=np.uint8)
        wrong = np.bitwise_count(every_byte & mask)
        right = mask.bit_count() - wrong
        # log2 of the odds of a copy against chance, by the XOR of two bytes.
        self.evidence = right * math.log2(2 - 2 * flipped) + wrong * math.log2(2 * flipped)
        lanes = np.unpackbits(np.uint8(mask)).astype(bool)
        self.bits = np.unpackbits(every_byte[None], axis=0)[lanes].astype(np.float32)


_VIEWS = (_View(SHAPE_BITS, flipped=0.15), _View(LEVEL_BIT, flipped=0.1))


def find_matches(sketches: Sketches, *, across: int | None = None) -> list[Match]:
    """The pairs that share a stretch, in order.

    With `across`, only pairs of one sketch before that position and one from it on.
    """
    rows = candidates(sketches)
    if across is not None:
        rows = rows[(rows[:, 0] < across) & (rows[:, 1] >= across)]
    matches: dict[tuple[int, int], Match] = {}
    for first, second, shift in rows.tolist():
        if (first, second) in matches:
            continue
        one, other = sketches[first], sketches[second]
        if shared := _shared_length(one[max(-shift, 0) :], other[max(shift, 0) :]):
            matches[first, second] = Match(first, second, (shared / len(one), shared / len(other)))
    return list(matches.values())


def find_copies(sketches: Sketches) -> np.ndarray:
    """Finds the (pair, 2) positions of recordings that share packets."""
    pairs = [(match.first, match.second) for match in find_matches(sketches)]
    return np.array(pairs, np.intp).reshape(-1, 2)


def find_originals(new: Sketches, old: Sketches) -> dict[int, int]:
    """Maps each position in `new` that shares packets with one in `old` to the closest such."""
    both = Sketches(np.r_[old.values, new.values], np.r_[old.ends, len(old.values) + new.ends])
    closest_last = sorted(find_matches(both, across=len(old)), key=lambda match: match.shares[1])
    return {match.second - len(old): match.first for match in closest_last}


def _shared_length(one: np.ndarray, other: np.ndarray) -> int:
    """The length of the stretch that is the same in two aligned sketches, or 0."""
    length = min(len(one), len(other))
    if length < MIN_SHARED:
        return 0
    one, other = one[:length], other[:length]
    longest = 0
    for view in _VIEWS:
        stretch = _best_stretch(one, other, view)
        size = stretch.stop - stretch.start
        if size >= max(MIN_SHARED, longest + 1):
            bits = view.bits[:, np.stack([one[stretch], other[stretch]])]
            if _is_sharp(bits) or _is_exact(bits):
                longest = size
    return longest


def _best_stretch(one: np.ndarray, other: np.ndarray, view: _View) -> slice:
    """The stretch with most evidence of copying. It is empty if that is too little."""
    evidence = view.evidence[one ^ other]
    # Agreeing that nothing changed, as two padded or frozen recordings do, shows nothing.
    evidence[1:][(((one[1:] ^ one[:-1]) & view.mask) == 0) & (evidence[1:] > 0)] = 0
    sums = np.zeros(len(one) + 1)
    evidence.cumsum(out=sums[1:])
    gains = sums - np.minimum.accumulate(sums)
    stop = int(gains.argmax())
    if gains[stop] < _MIN_EVIDENCE:
        return slice(0, 0)
    return slice(stop - int(sums[stop::-1].argmin()), stop)


def _is_sharp(bits: np.ndarray) -> bool:
    """Whether two stretches, (bit, 2, packet), agree far better as they lie than when shifted.

    Two takes of one smooth or rhythmic movement can agree as well, but then also when shifted.
    """
    by_shift = _correlation(bits - bits.mean(axis=-1, keepdims=True), bits.shape[-1])
    return bool(by_shift[0] > _MIN_SHARPNESS * np.sqrt(np.mean(by_shift[1:] ** 2)))


def _is_exact(bits: np.ndarray) -> bool:
    """Whether two stretches have hardly a wrong bit as they lie, and many at every other shift.

    This finds the copy of a recording whose noise has a rhythm, which is too even to be sharp.
    """
    lanes, _, length = bits.shape
    shifts = np.arange(length // 2)
    agreement = _correlation(2 * bits - 1, 2 * length)[shifts] / (lanes * (length - shifts))
    errors = (1 - agreement) / 2
    margin = errors[1:].min() - _ERROR_RATIO * errors[0]
    return bool(margin > max(_MIN_SHIFTED_ERROR, _MIN_EVIDENCE / (lanes * length)))


def _correlation(bits: np.ndarray, period: int) -> np.ndarray:
    spectra = np.fft.rfft(bits, period)
    return np.fft.irfft((spectra[:, 0] * spectra[:, 1].conj()).sum(axis=0), period)
