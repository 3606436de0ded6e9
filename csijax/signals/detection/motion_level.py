"""How much a channel moves, ten times a second, from packets as they arrive.

Receiver noise can be stronger than a gesture, but differs from a body in two ways that hold for any
hardware: it is new in every packet, and most of it is rough across the subcarriers.
"""

import functools
from typing import NamedTuple

import numpy as np

from csijax.errors import InputError

# Times are counted in ticks. The packets of one tick are averaged into one sample.
_TICKS_A_SECOND = 100
_FRAME = 10
_LAG = 10  # passes a moving limb, and holds back breathing and sway
_LONGEST_REACH = 200  # a change that is measured across a gap is not measured
_WINDOW = 70  # over three times as long as the trace of a step in the channel
_FEWEST_SAMPLES = 19  # in a window, for the same reason at low rates
_FEWEST_SUBCARRIERS = 4
_TERMS = 4  # of a cosine transform over 20 MHz
_SUBCARRIERS_A_TERM = 14


class Level(NamedTuple):
    """Powers of the change in the amplitudes, as shares of the channel's own power.

    Attributes:
        time: The moment that it describes, in seconds from the first packet.
        known: The time of the latest packet that it rests on.
        total: What is smooth across the subcarriers.
        lasting: The part of `total` that one packet shares with the next.
        noise: What noise that is white across the subcarriers adds to `total`.
        certainty: How sure it is that `lasting` is above zero, as the z-score of a sign test.
    """

    time: float
    known: float
    total: float
    lasting: float
    noise: float
    certainty: float


class MotionMeter:
    """Turns packets into levels. How the packets are divided among calls makes no difference.

    Args:
        separate_gains: Whether each antenna has a gain control of its own. If not, their levels
            relative to each other count as motion too.
    """

    def __init__(self, separate_gains: bool = False) -> None:
        self._separate_gains = separate_gains
        self._unfinished = _Tail()
        self._samples = _Tail()
        self._powers = _Tail()

    def push(self, csi: np.ndarray, times: np.ndarray) -> list[Level]:
        """The levels that these packets complete. `times` are seconds and never decrease."""
        if not len(csi):
            return []
        # Whole microseconds first, so that rounding never decides a packet's tick.
        ticks = np.round(times * 1e6).astype(np.int64) * _TICKS_A_SECOND // 10**6
        shapes = _shapes(csi, self._separate_gains)
        return self._levels(*self._changes(*self._average(ticks, shapes)))

    def _average(self, ticks: np.ndarray, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ticks, shapes, _ = self._unfinished.extend(ticks, shapes)
        starts = np.flatnonzero(np.diff(ticks, prepend=ticks[0] - 1))
        # A clock that has stopped must not fill the memory.
        self._unfinished.keep(min(len(ticks) - starts[-1], 1000))
        sums = np.add.reduceat(shapes, starts)[:-1]
        return ticks[starts[:-1]], sums / np.diff(starts).astype(np.float32)[:, None, None]

    def _changes(self, ticks: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The times and the powers of second differences, in the order of `Level`."""
        ticks, samples, old = self._samples.extend(ticks, samples)
        self._samples.keep(2 * _LAG + 1)
        positions = np.arange(len(ticks))
        earlier = np.minimum(ticks.searchsorted(ticks - _LAG, "right") - 1, positions - 2).clip(0)
        last = positions[old:]
        first = earlier[earlier[last]]
        last = last[(first > 0) & (ticks[last] - ticks[first - 1] <= _LONGEST_REACH)]
        middle, first = earlier[last], earlier[earlier[last]]
        # The two share no packet, so noise adds nothing to their product on average.
        change, before = (
            samples[last - back] - 2 * samples[middle - back] + samples[first - back]
            for back in (0, 1)
        )
        power, shared = np.vecdot(change, change) / 6, np.vecdot(change, before) / 6
        # Where a tool has smoothed or repeated the packets, noise lasts too, in both halves alike.
        lasting = shared[:, 0] - shared[:, 1]
        return np.c_[ticks[middle], ticks[last]], np.c_[power[:, 0], lasting, power[:, 1]]

    def _levels(self, ticks: np.ndarray, powers: np.ndarray) -> list[Level]:
        """Medians, which a stray packet or a step in the channel does not move."""
        ticks, powers, old = self._powers.extend(ticks, powers)
        self._powers.keep(2 * _WINDOW)
        ticks, latest = ticks.T
        ends = np.flatnonzero(np.diff(ticks // _FRAME)) + 1
        ends = ends[ends >= max(old, _FEWEST_SAMPLES)]
        starts = np.minimum(ticks.searchsorted(ticks[ends] - _WINDOW), ends - _FEWEST_SAMPLES)
        signs = np.r_[0, np.cumsum(np.sign(powers[:, 1]), dtype=float)]
        certainties = (signs[ends] - signs[starts]) / np.sqrt(ends - starts)
        medians = [
            np.sort(powers[start:end], axis=0)[(end - start) // 2]
            for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
        ]
        times = np.c_[ticks[(starts + ends) // 2], latest[ends]] / _TICKS_A_SECOND
        return list(
            map(Level._make, np.c_[times, np.reshape(medians, (-1, 3)), certainties].tolist())
        )


class _Tail:
    """The end of a series of timed values, kept from one call to the next."""

    def __init__(self) -> None:
        self._ticks = self._values = np.zeros(0)

    def extend(self, ticks: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        """The kept and the new together, and how many were kept."""
        old = len(self._ticks)
        self._ticks = np.concatenate([self._ticks, ticks]) if old else ticks
        self._values = np.concatenate([self._values, values]) if old else values
        return self._ticks, self._values, old

    def keep(self, count: int) -> None:
        self._ticks, self._values = self._ticks[-count:], self._values[-count:]


def _shapes(csi: np.ndarray, separate_gains: bool) -> np.ndarray:
    """(time, smooth or rough, term): cosine terms of the amplitudes, with the gain taken out."""
    packets, subcarriers = csi.shape[:2]
    if subcarriers < _FEWEST_SUBCARRIERS:
        raise InputError(
            f"it has {subcarriers} subcarrier(s), and telling motion from a change of gain takes "
            f"{_FEWEST_SUBCARRIERS}. Give the capture with all its subcarriers."
        )
    amplitudes = np.abs(csi).reshape(packets, subcarriers, -1).swapaxes(1, 2)
    gains = np.maximum(amplitudes.mean(axis=2 if separate_gains else (1, 2), keepdims=True), 1e-20)
    terms = (amplitudes / gains).reshape(-1, subcarriers) @ _cosines(subcarriers)
    terms = terms.reshape(packets, amplitudes.shape[1], 2, -1).swapaxes(1, 2)
    return terms.reshape(packets, 2, -1) / amplitudes[0].size ** 0.5


@functools.cache
def _cosines(length: int) -> np.ndarray:
    """(length, term): the first and the last columns of an orthonormal cosine transform."""
    count = min(max(_TERMS, length // _SUBCARRIERS_A_TERM), length // 2)
    orders = np.r_[:count, length - count : length]
    basis = np.cos(np.pi * (np.arange(length)[:, None] + 0.5) * orders / length)
    return (basis / np.linalg.norm(basis, axis=0)).astype(np.float32)
