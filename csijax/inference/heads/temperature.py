"""Temperature scaling: one number that makes a confidence of 0.8 right 80% of the time."""

import dataclasses
from typing import Any

import numpy as np

from csijax.inference.heads import Head

_FLOOR = 1e-7  # A forest gives exact zeros, which no temperature could raise.
_CANDIDATES = np.geomspace(1 / 32, 32, 201).tolist()


@dataclasses.dataclass(frozen=True)
class Temperature(Head):
    """Computes softmax(log p / value), which keeps the order of the classes."""

    value: float

    @classmethod
    def fit(cls, probabilities: np.ndarray, classes: np.ndarray) -> "Temperature":
        """Minimises the cross-entropy of held-out (recording, class) probabilities.

        As in Platt scaling, the true class's target is (n + 1) / (n + 2) and not 1, so that a few
        predictions that are all right do not make the model certain.
        """
        count, num_classes = probabilities.shape
        targets = np.full(probabilities.shape, 1 / (count + 2) / (num_classes - 1))
        targets[np.arange(count), classes] = (count + 1) / (count + 2)
        logs = np.log(probabilities.astype(np.float64) + _FLOOR)
        logs -= logs.max(axis=1, keepdims=True)
        fit = np.sum(targets * logs)
        losses = [np.log(np.exp(logs / t).sum(axis=1)).sum() - fit / t for t in _CANDIDATES]
        return cls(_CANDIDATES[np.argmin(losses)])

    def adjust_recording(self, probabilities: Any) -> Any:
        floored = probabilities + _FLOOR
        powers = (floored / floored.max(axis=-1, keepdims=True)) ** (1 / self.value)
        return powers / powers.sum(axis=-1, keepdims=True)
