"""Taking captures apart and putting them together, packet by packet."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from csijax.captures.capture import Capture


def stamps(capture: Capture) -> np.ndarray:
    """The packets' times on the recorder's clock, or from the first if it has none."""
    return capture.times if capture.timestamps is None else capture.timestamps


def take(capture: Capture, packets: slice | np.ndarray) -> Capture:
    """Some of the packets, each with its timestamp if the capture has timestamps or a rate."""
    is_timed = capture.timestamps is not None or capture.rate is not None
    return dataclasses.replace(
        capture,
        csi=capture.csi[packets],
        timestamps=stamps(capture)[packets] if is_timed else None,
        estimated=None if capture.estimated is None else capture.estimated[packets],
        labels=None if capture.labels is None else capture.labels[packets],
    )


def without_gaps(capture: Capture, longest: float) -> Capture:
    """With times from 0, in which no step is longer than `longest` seconds."""
    steps = np.minimum(np.diff(stamps(capture)), longest)
    return dataclasses.replace(capture, timestamps=np.r_[0, np.cumsum(steps)])


def join(parts: Sequence[Capture]) -> Capture:
    """Consecutive parts of one capture as one."""
    if len(parts) == 1:
        return parts[0]
    labels = [part.labels for part in parts if part.labels is not None]
    return dataclasses.replace(
        parts[0],
        csi=np.concatenate([part.csi for part in parts]),
        timestamps=np.concatenate([stamps(part) for part in parts]),
        estimated=None,
        labels=np.concatenate(labels) if len(labels) == len(parts) else None,
    )
