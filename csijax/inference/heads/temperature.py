"""Temperature scaling: one number that makes a confidence of 0.8 right 80% of the time."""

from typing import Any

import numpy as np

_FLOOR = 1e-7  # A forest gives exact zeros, which no temperature could raise.
_CANDIDATES = np.geomspace(1 / 32, 32, 201)


def tempered(probabilities: Any, temperature: float) -> Any:
    """softmax(log p / temperature) over the last axis, in NumPy or JAX. It keeps the order."""
    floored = probabilities + _FLOOR
    powers = (floored / floored.max(axis=-1, keepdims=True)) ** (1 / temperature)
    return powers / powers.sum(axis=-1, keepdims=True)


def fit_temperature(probabilities: np.ndarray, classes: np.ndarray) -> float:
    """The temperature with the least cross-entropy on (prediction, class) probabilities.

    As in Platt scaling, the true class's target is (n + 1) / (n + 2) and not 1, so that a few
    predictions that are all right do not make the model certain.
    """
    count, num_classes = probabilities.shape
    targets = np.full(probabilities.shape, 1 / (count + 2) / (num_classes - 1))
    targets[np.arange(count), classes] = (count + 1) / (count + 2)
    probabilities = probabilities.astype(np.float64)
    losses = [-(targets * np.log(tempered(probabilities, t))).sum() for t in _CANDIDATES]
    return float(_CANDIDATES[np.argmin(losses)])
