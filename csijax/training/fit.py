"""One training: a config, a seed and some examples."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path

import numpy as np

from csijax.config import Config
from csijax.inference.forward import Forward
from csijax.inference.model import Model
from csijax.training import hosts
from csijax.training.example_set import ExampleSet
from csijax.training.progress import History, Timing


@dataclasses.dataclass(frozen=True, eq=False)
class Trained:
    model: Model
    history: History
    timing: Timing


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    """A training for the scheduler. Its model depends on the examples at `train` alone.

    Attributes:
        name: What messages call it.
        train, validation: Positions in `examples`. Those of `validation` are only scored.
        folder: For its checkpoints and curves, if they are to be kept.
        claim: Held during the training. It yields False if the training is not needed after all.
        finish: Takes the result, in the thread that trained it.
    """

    name: str = "The training"
    config: Config
    examples: ExampleSet
    train: np.ndarray
    validation: np.ndarray = dataclasses.field(default_factory=lambda: np.empty(0, np.intp))
    folder: Path | None = None
    claim: Callable[[], contextlib.AbstractContextManager[bool]] = lambda: contextlib.nullcontext(
        True
    )
    finish: Callable[[Trained], object]

    @functools.cached_property
    def untrained(self) -> Model:
        """The model with only its classes and its input's scaling fitted."""
        training = self.examples.subset(self.train)
        classes = tuple(np.unique(training.labels).tolist())
        forward = Forward(self.config, self.examples.shape, len(classes))
        return Model(forward, classes, training.scaling(self.config.standardize))

    @functools.cached_property
    def targets(self) -> np.ndarray:
        """The position of each training example's label among the model's classes."""
        labels = self.examples.labels[self.train]
        return np.searchsorted(self.untrained.classes, labels).astype(np.int32)


def predict(model: Model, examples: ExampleSet) -> np.ndarray:
    """Computes the log-probabilities of `examples`, each host its share."""
    return hosts.in_shares(
        len(examples), lambda share: model.log_probabilities(examples.subset(share))
    )
