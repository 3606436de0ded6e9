"""Recordings that hold the same packets: trimmed, rescaled, rounded or exported copies."""

import numpy as np

from csijax.datasets.duplicates.matching import find_matches
from csijax.datasets.duplicates.sketches import Sketches


def find_copies(sketches: Sketches) -> np.ndarray:
    """Finds the (pair, 2) positions of recordings that share packets."""
    pairs = [(match.first, match.second) for match in find_matches(sketches)]
    return np.array(pairs, np.intp).reshape(-1, 2)


def find_originals(new: Sketches, old: Sketches) -> dict[int, int]:
    """Maps each position in `new` that shares packets with one in `old` to the closest such."""
    both = Sketches(np.r_[old.values, new.values], np.r_[old.ends, len(old.values) + new.ends])
    closest_last = sorted(find_matches(both, across=len(old)), key=lambda match: match.shares[1])
    return {match.second - len(old): match.first for match in closest_last}
