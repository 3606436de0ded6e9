"""The ways in which the published methods cut a recording into examples.

Each looks at one recording and fits nothing, so its result serves every fold.
"""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from csijax.captures import Capture
from csijax.errors import require_positive
from csijax.signals.resampling import Array, Packets
from csijax.signals.streams import amplitudes, samples_at

# One capture per receiver → float32 (example, time, channel), with at least one example.
Examples = Callable[[Sequence[Capture]], np.ndarray]


class Exportable:
    """`Examples` that are computed from `Packets`, so that `export` can include them."""

    def __call__(self, captures: Sequence[Capture]) -> np.ndarray:
        return np.asarray(self.cut([Packets.of(capture) for capture in captures]), np.float32)

    def cut(self, receivers: Sequence[Packets]) -> Array:
        """(example, time, channel)."""
        raise NotImplementedError

    def mean_score(self, receivers: Sequence[Packets], score: Callable[[Array], Array]) -> Array:
        """The mean over the recording's examples of what `score` gives for a batch of them."""
        return score(self.cut(receivers)).mean(axis=0)


def liveliest_antenna(packets: Packets) -> Packets:
    """Keeps only the pair of antennas whose amplitude varies most.

    Gain control holds the strongest antenna nearly constant, so a fixed one may show only noise.
    """
    xp, csi = packets.xp, packets.csi
    # The median, since a few subcarriers may hold junk.
    variances = xp.median(xp.abs(csi).var(axis=0, where=packets.mask(csi, packets.count)), axis=0)
    rx, tx = xp.unravel_index(variances.argmax(), variances.shape)
    return dataclasses.replace(packets, csi=csi[:, :, rx, tx][..., None, None])


@dataclasses.dataclass(frozen=True)
class Series(Exportable):
    """One example for each of `count` streams: its amplitude, resampled to `length` samples.

    With `one_antenna`, they are all subcarriers of the first receiver's `liveliest_antenna`.
    A velocity profile has no antennas, and stays whole.
    """

    count: int = 15
    length: int = 224
    one_antenna: bool = False

    def __post_init__(self) -> None:
        require_positive(self, "count", "length")

    def cut(self, receivers: Sequence[Packets]) -> Array:
        if self.one_antenna and receivers[0].quantity == "channel":
            receivers = [liveliest_antenna(receivers[0])]
        return amplitudes(receivers, self.count, self.length).T[:, :, None].copy()


@dataclasses.dataclass(frozen=True)
class Whole(Exportable):
    """One example: the amplitudes of `channels` streams, resampled to `length` samples."""

    length: int = 64
    channels: int = 52

    def __post_init__(self) -> None:
        require_positive(self, "length", "channels")

    def cut(self, receivers: Sequence[Packets]) -> Array:
        return amplitudes(receivers, self.channels, self.length)[None]


@dataclasses.dataclass(frozen=True)
class Windows(Exportable):
    """A window of `seconds` every `step` seconds, over `channels` amplitudes at `rate` Hz.

    A recording shorter than one window is extended by its last values.
    """

    seconds: float = 2.5
    step: float = 0.25
    rate: float = 200.0
    channels: int = 52

    def __post_init__(self) -> None:
        require_positive(self, "seconds", "step", "rate", "channels")

    def cut(self, receivers: Sequence[Packets]) -> Array:
        length, step, count = self._sizes(receivers)
        signal = amplitudes(receivers, self.channels, count)
        signal = np.pad(signal, ((0, max(0, length - count)), (0, 0)), mode="edge")
        # A view: overlapping windows share their memory.
        return sliding_window_view(signal, length, axis=0)[::step].swapaxes(1, 2)

    def mean_score(self, receivers: Sequence[Packets], score: Callable[[Array], Array]) -> Array:
        """Takes one window at a time, as no traced array can have the number of windows as size."""
        xp, (length, step, count) = receivers[0].xp, self._sizes(receivers)

        def scores(windows: Array) -> Array:
            samples = xp.minimum(windows[:, None] * step + xp.arange(length), count - 1)
            signal = amplitudes(receivers, self.channels, count, samples.ravel())
            return score(signal.reshape(*samples.shape, -1))

        return receivers[0].mean(scores, xp.maximum(count - length, 0) // step + 1)

    def _sizes(self, receivers: Sequence[Packets]) -> tuple[int, int, Array]:
        """The samples in a window, in a step and in the recording."""
        length, step = (max(1, round(time * self.rate)) for time in (self.seconds, self.step))
        return length, step, samples_at(receivers, self.rate)
