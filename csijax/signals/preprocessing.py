"""The one way from a recording's captures to its examples, in training and in use."""

from collections.abc import Sequence

import numpy as np

from csijax.captures import Capture
from csijax.captures.timing import continuous
from csijax.errors import InputError
from csijax.signals.examples import Examples


def preprocess(examples: Examples, captures: Sequence[Capture]) -> np.ndarray:
    """Applies a config's `examples` to one recording, giving float32 (example, time, channel).

    `examples` sees no lost or stray packet and no gap, as it would take those for stillness.
    """
    result = np.asarray(examples([continuous(capture) for capture in captures]), np.float32)
    if result.ndim != 3 or not result.size:
        raise InputError("the config's `examples` must give finite (example, time, channel).")
    if not np.isfinite(result).all():
        raise InputError("its values are too large to give finite examples. Check the file.")
    return result
