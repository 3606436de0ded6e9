"""A capture's amplitudes as pictures need them."""

import numpy as np

from csijax.captures import Capture
from csijax.captures.junk import occupied
from csijax.signals.resampling import resample
from csijax.signals.streams import as_streams, duration


def even_amplitudes(capture: Capture, max_samples: int) -> np.ndarray:
    """(time, channel): every stream that carries a signal, evenly spaced in time."""
    capture = occupied(capture)
    count, span = min(len(capture.csi), max_samples), (0.0, duration([capture]))
    return resample(np.abs(as_streams(capture.csi)), capture.times, count, span)
