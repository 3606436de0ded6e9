"""A config file whose folds take no time: each class is its mean example."""

import dataclasses

import jax
import numpy as np

from csijax.config import Config
from csijax.signals.examples import Windows

QUICK_RECIPE = __file__


@dataclasses.dataclass(frozen=True)
class NearestMean:
    def fit(self, inputs, classes, num_classes, seed):
        return {"means": np.stack([inputs[classes == k].mean(0) for k in range(num_classes)])}

    def log_probabilities(self, fitted, inputs):
        return jax.nn.log_softmax(-((inputs[:, None] - fitted["means"]) ** 2).mean((2, 3)))


def get_config():
    examples = Windows(seconds=1.0, step=0.5, rate=8.0, channels=4)
    return Config(examples=examples, standardize=True, model=NearestMean())
