"""A recording's amplitudes as evenly sampled streams, one for each subcarrier and antenna."""

from collections.abc import Sequence

import numpy as np

from csijax.captures import Capture
from csijax.captures.junk import occupied
from csijax.errors import InputError
from csijax.signals.resampling import resample

MAX_RESAMPLED_SECONDS = 3600


def duration(captures: Sequence[Capture]) -> float:
    """Seconds from the first packet to the last, at the receiver that listened longest."""
    return float(max(capture.times[-1] for capture in captures))


def as_streams(csi: np.ndarray) -> np.ndarray:
    """(time, subcarrier, ...) → (time, stream), ordered by antenna pair and then by subcarrier."""
    return np.moveaxis(csi, 1, -1).reshape(len(csi), -1)


def even_picks(total: int, count: int) -> np.ndarray:
    """`count` positions below `total`, at even steps. They repeat where there are too few."""
    return ((np.arange(count) + 0.5) * total / count).astype(np.intp)


def amplitudes(captures: Sequence[Capture], channels: int, count: int) -> np.ndarray:
    """(count, channels): amplitudes over the whole recording, at even times.

    Streams are ordered by receiver, antenna pair and subcarrier, and `channels` of them are taken
    at even steps, so that any hardware gives the same shape.
    """
    captures = [occupied(capture) for capture in captures]
    streams = [as_streams(capture.csi) for capture in captures]
    ends = np.cumsum([0] + [stream.shape[1] for stream in streams])
    taken = even_picks(ends[-1], channels)
    span = (0.0, duration(captures))
    parts = [
        resample(
            np.abs(stream[:, taken[(start <= taken) & (taken < end)] - start]), c.times, count, span
        )
        for c, stream, start, end in zip(captures, streams, ends, ends[1:], strict=False)
    ]
    return np.concatenate(parts, axis=1)


def amplitudes_at_rate(captures: Sequence[Capture], channels: int, rate: float) -> np.ndarray:
    """`amplitudes` with `rate` samples a second."""
    seconds = duration(captures)
    if seconds > MAX_RESAMPLED_SECONDS:
        raise InputError(
            f"it lasts {seconds:.0f} s, and windows are cut from at most "
            f"{MAX_RESAMPLED_SECONDS} s. Cut it into segments with a manifest."
        )
    return amplitudes(captures, channels, round(seconds * rate) + 1)
