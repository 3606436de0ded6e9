"""A capture's amplitudes as pictures need them."""

import numpy as np

from csijax.captures import Capture
from csijax.signals.resampling import Packets
from csijax.signals.streams import as_streams


def even_amplitudes(capture: Capture, max_samples: int) -> np.ndarray:
    """(time, channel): every stream that carries a signal, evenly spaced in time.

    Changes too fast for `max_samples` are filtered out, so that none looks like a slow one.
    """
    packets = Packets.of(capture)
    count = min(packets.count, max_samples)
    factor = -(-packets.count // count)
    values = np.abs(as_streams(packets.csi))
    even = packets.resample(values, (count - 1) * factor + 1, packets.times[-1])
    if factor == 1:
        return even
    from scipy.signal import resample_poly  # Slow to import, and only needed here.

    return resample_poly(even, 1, factor, padtype="mean")
