"""Putting unevenly timed packets on an even grid."""

import dataclasses
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from csijax.captures import Capture
from csijax.captures.junk import occupied

Array = Any  # of NumPy in training and prediction, and traced by JAX in an export


@dataclasses.dataclass(frozen=True)
class Packets:
    """One receiver's packets, as a recipe reads them.

    A recipe that computes with `xp` and these methods can be exported, as `tracing.PaddedPackets`
    has the same methods for a recording whose length is a traced value.

    Attributes:
        csi: (time, subcarrier, rx, tx).
        times: From 0, in units of which `second` make a second.
    """

    xp: ClassVar[Any] = np
    second: ClassVar[int] = 1

    csi: Array
    times: Array
    count: Array
    subcarriers: np.ndarray
    quantity: str

    @staticmethod
    def of(capture: Capture) -> "Packets":
        """The packets and subcarriers of `capture` that carry a signal."""
        capture = occupied(capture)
        csi, times = capture.csi, capture.times
        if not times[-1]:  # A single moment has no rate, so it is held for a second.
            csi, times = csi[[0, 0]], np.arange(2.0)
        return Packets(csi, times, len(times), capture.subcarriers, capture.quantity)

    @property
    def seconds(self) -> Array:
        return self.times[-1] / self.second

    def resample(self, values: Array, count: Array, span: Array, samples: Array = None) -> Array:
        """(sample, channel): the packets' `values` at `count` even times from 0 to `span`.

        Each sample interpolates linearly. Where there are more packets than samples, it is the mean
        of several points around its time, which damps the changes that would alias.

        Args:
            samples: The numbers of the samples to compute. Default: all.
        """
        samples = self.xp.arange(count) if samples is None else samples

        def interpolate(offsets: Array) -> Array:
            before, share = self.locate(samples, offsets, count, span)
            first, second = values[before], values[self.xp.minimum(before + 1, self.count - 1)]
            return first + share.astype(np.float32)[..., None] * (second - first)

        return self.mean_around(interpolate, -(-self.count // count))

    def nearest(self, samples: Array, count: Array) -> Array:
        """The positions of the packets nearest to some of `count` even times over the recording."""
        before, share = self.locate(samples, 0, count, self.times[-1])
        is_next = (share > 0.5) | ((share == 0.5) & (before % 2 == 1))
        return self.xp.where(samples < count - 1, before + is_next, self.count - 1)

    def mean_around(self, term: Callable[[Array], Array], points: Array) -> Array:
        """The mean of `term` over (point, 1) offsets, spread evenly between -1/2 and 1/2."""
        return self.mean(lambda point: term((point[:, None] - (points - 1) / 2) / points), points)

    def locate(self, samples: Array, offsets: Array, count: Array, span: Array) -> Array:
        """The packet before each time, and the share of the way from it to the next packet.

        The times are `samples + offsets` on a grid of `count` times from 0 to `span`.
        """
        times = span / max(count - 1, 1) * (samples + offsets)
        position = np.interp(times, self.times, np.arange(self.count))
        before = position.astype(np.intp)
        return before, position - before

    def mean(self, term: Callable[[Array], Array], count: Array) -> Array:
        """The mean over the numbers below `count` of `term`, which maps a vector of them."""
        return term(np.arange(count)).mean(axis=0)

    def numbers(self, count: Array, rate: float) -> Array:
        """At least the numbers below `count`, which is the recording's samples at `rate` Hz."""
        return np.arange(count)

    def mask(self, array: Array, count: Array) -> Array:
        """The `where` argument that limits a reduction to the first `count` rows of `array`."""
        return True

    def when(self, condition: Array, function: Callable[[], Any], otherwise: Any) -> Any:
        """The result of `function` if `condition` holds, or else `otherwise`, of the same shape."""
        return function() if condition else otherwise

    def at_length(self, function: Callable[[int], Array], lengths: list[int], size: Array) -> Array:
        """`function` of the first of `lengths` above `size`, which is at most 3 times `count`."""
        return function(next(length for length in lengths if length > size))


def resample(values: np.ndarray, times: np.ndarray, count: int) -> np.ndarray:
    """`Packets.resample` for any (time, ...) signal that was measured at `times`."""
    rows = np.asarray(values, np.complex64 if np.iscomplexobj(values) else np.float32)
    rows, times = rows.reshape(len(rows), -1), times - times[0]
    packets = Packets(rows, times, len(times), np.arange(rows.shape[1]), "channel")
    return packets.resample(rows, count, times[-1]).reshape(count, *values.shape[1:])
