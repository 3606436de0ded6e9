"""Recordings that hold the same packets: trimmed, rescaled, rounded or exported copies."""

from collections.abc import Mapping, Sequence

import numpy as np

from csijax.datasets import Dataset
from csijax.datasets.duplicates.matching import find_matches
from csijax.datasets.duplicates.sketches import Sketches

_Positions = Sequence[int] | np.ndarray


def find_copies(dataset: Dataset, chosen: _Positions) -> list[tuple[int, int]]:
    """The pairs i < j of positions in `chosen` whose recordings share packets.

    Identical recordings are not among them, as `prepare` keeps only one.
    """
    return [(match.first, match.second) for match in find_matches(dataset.sketches().take(chosen))]


def signatures(dataset: Dataset, chosen: _Positions) -> dict[str, np.ndarray]:
    """Arrays from which `find_known` tells copies of these recordings. A byte for each packet."""
    sketches = dataset.sketches().take(chosen)
    names = "\0".join(dataset.recordings[position].name for position in chosen)
    return {
        "copies/sketches": sketches.values,
        "copies/ends": sketches.ends,
        "copies/names": np.frombuffer(names.encode(), np.uint8),
    }


def find_known(
    dataset: Dataset, chosen: _Positions, known: Mapping[str, np.ndarray]
) -> dict[int, str]:
    """For each position in `chosen` that shares packets with a known recording, that one's name.

    `known` holds the arrays of `signatures`, and may hold others.
    """
    old = Sketches(known["copies/sketches"], known["copies/ends"])
    new = dataset.sketches().take(chosen)
    both = Sketches(np.r_[old.values, new.values], np.r_[old.ends, len(old.values) + new.ends])
    names = known["copies/names"].tobytes().decode().split("\0")
    closest_last = sorted(find_matches(both, across=len(old)), key=lambda match: match.shares[1])
    return {match.second - len(old): names[match.first] for match in closest_last}
