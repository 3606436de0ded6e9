"""The true subcarrier numbers of a Nexmon export, which has a column for every bin of the FFT."""

import numpy as np

from csijax.captures.formats import nexmon
from csijax.captures.tables import behaviour

# Each size of FFT in ascending and in FFT order: the subcarrier of every bin, and the data tones.
_ORDERS = [
    (np.roll(np.arange(-half, half), shift), tones)
    for megahertz, tones in nexmon._SUBCARRIERS.items()
    for half in [megahertz * 32 // 20]
    for shift in (0, half)
]
_NULLS = [(abs(bins) > tones.max()) | (abs(bins) < abs(tones).min()) for bins, tones in _ORDERS]
_JUNK_ABOVE = 3  # times the amplitude of the stronger subcarriers


def find(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The columns of the data tones and their numbers, if a sample has junk in the null bins.

    These are the subcarriers that the same packets have when they are read from a pcap file.
    """
    if rows.shape[2] < len(_NULLS[0]):
        return None
    levels = np.abs(rows[0]).mean(axis=0)
    is_junk = behaviour.steady(rows) | (levels > _JUNK_ABOVE * np.sort(levels)[-len(levels) // 4])
    found = behaviour.find_window(is_junk, _NULLS)
    if found is None:
        return None
    (bins, tones), nulls, start = _ORDERS[found[0]], _NULLS[found[0]], found[1]
    if np.median(levels[start + np.flatnonzero(nulls)]) < np.median(levels):
        return None  # other radios leave their null bins empty
    return start + (tones - bins[0]) % len(bins), tones
