"""A recording's amplitudes as evenly sampled streams, one for each subcarrier and antenna."""

from collections.abc import Sequence

import numpy as np

from csijax.captures.gaps import MICROSECONDS, SHORTEST_GAP
from csijax.errors import InputError
from csijax.signals.resampling import Array, Packets

MAX_RESAMPLED_SECONDS = 3600
# In a longer recording, a view averages over the time that each of its rows stands for.
LONG_RECORDING_SECONDS = 30


def longest_span(receivers: Sequence[Packets]) -> Array:
    """The time from the first packet to the last, at the receiver that listened longest."""
    return receivers[0].xp.asarray([packets.times[-1] for packets in receivers]).max()


def samples_at(receivers: Sequence[Packets], rate: float) -> Array:
    """The number of samples that cover the recording at `rate` Hz."""
    xp, seconds = receivers[0].xp, longest_span(receivers) / receivers[0].second
    if xp is np and seconds > MAX_RESAMPLED_SECONDS:
        raise InputError(
            f"it lasts {seconds:.0f} s, and windows are cut from at most "
            f"{MAX_RESAMPLED_SECONDS} s. Cut it into segments with a manifest."
        )
    return xp.round(seconds * rate).astype(int) + 1


def as_streams(csi: Array) -> Array:
    """(time, subcarrier, ...) → (time, stream), ordered by antenna pair and then by subcarrier."""
    return csi.transpose(0, *range(2, csi.ndim), 1).reshape(csi.shape[0], -1)


def even_picks(total: int, count: int) -> np.ndarray:
    """`count` positions below `total`, at even steps. They repeat where there are too few."""
    return ((np.arange(count) + 0.5) * total / count).astype(np.intp)


def amplitudes(
    receivers: Sequence[Packets], channels: int, count: Array, samples: Array = None
) -> Array:
    """(sample, channels): amplitudes at `count` even times, or at the `samples` among them.

    Streams are ordered by receiver, antenna pair and subcarrier, and `channels` of them are taken
    at even steps, so that any hardware gives the same shape.
    """
    xp, longest = receivers[0].xp, longest_span(receivers)
    streams = [as_streams(packets.csi) for packets in receivers]
    ends = np.cumsum([0] + [stream.shape[1] for stream in streams])
    taken, parts = even_picks(ends[-1], channels), []
    for packets, stream, start, end in zip(receivers, streams, ends, ends[1:], strict=False):
        values = xp.abs(stream.take(taken[(start <= taken) & (taken < end)] - start, axis=1))
        # A receiver that missed part of the recording is stretched, or it would end in stillness.
        is_short = longest - packets.times[-1] > SHORTEST_GAP / MICROSECONDS * packets.second
        span = xp.where(is_short, packets.times[-1], longest)
        parts.append(packets.resample(values.astype(np.float32), count, span, samples))
    return xp.concatenate(parts, axis=1)
