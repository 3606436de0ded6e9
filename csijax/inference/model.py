"""A trained model."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import jax
import numpy as np

from csijax.config import Config
from csijax.errors import InputError
from csijax.inference.forward import Forward
from csijax.inference.heads import Head
from csijax.inference.provenance import Provenance
from csijax.models.architecture import is_scikit_learn
from csijax.signals.pooling import mean_by_owner

ExampleArrays = Sequence[np.ndarray] | np.ndarray
_Head = TypeVar("_Head", bound=Head)


@dataclasses.dataclass(frozen=True, eq=False)
class Model:
    """A trained classifier, the heads on top of it, and where it comes from.

    Attributes:
        trained_classes: The sorted labels of its training examples.
        arrays: Its weights and statistics, by path.
        heads: At most one of each type, such as its `Temperature`.
    """

    forward: Forward
    trained_classes: tuple[str, ...]
    arrays: Mapping[str, np.ndarray]
    heads: tuple[Head, ...] = ()
    provenance: Provenance = dataclasses.field(default_factory=Provenance)

    @property
    def config(self) -> Config:
        return self.forward.config

    @property
    def example_shape(self) -> tuple[int, ...]:
        return self.forward.example_shape

    @functools.cached_property
    def classes(self) -> tuple[str, ...]:
        """The labels that it can give, in the order of its probabilities."""
        classes = self.trained_classes
        for head in self.heads:
            classes = head.extend_classes(classes)
        return classes

    def head(self, kind: type[_Head]) -> _Head | None:
        return next((head for head in self.heads if isinstance(head, kind)), None)

    def with_heads(self, *heads: Head | None, without: tuple[type[Head], ...] = ()) -> "Model":
        """Returns a copy in which these heads replace any of their types. None adds nothing."""
        added = [head for head in heads if head]
        kept = [head for head in self.heads if type(head) not in (*map(type, added), *without)]
        return dataclasses.replace(self, heads=(*kept, *added))

    def with_provenance(self, **changes: Any) -> "Model":
        return dataclasses.replace(self, provenance=dataclasses.replace(self.provenance, **changes))

    def log_probabilities(self, examples: ExampleArrays) -> np.ndarray:
        """Computes (example, class) log-probabilities. No row depends on the other examples."""
        if not len(examples):
            return np.zeros((0, len(self.classes)), np.float32)
        # Leaving out the heads that do nothing here lets models share a compiled program.
        heads = tuple(h for h in self.heads if type(h).adjust_examples is not Head.adjust_examples)
        score = functools.partial(self.forward.log_probabilities, heads)
        return self.forward.map(score, self._on_device, examples)

    def adjust_recording(self, probabilities: Any) -> Any:
        """Applies the heads to the mean probabilities of a recording's examples."""
        for head in self.heads:
            probabilities = head.adjust_recording(probabilities)
        return probabilities

    def embed(self, examples: ExampleArrays, owners: np.ndarray) -> np.ndarray:
        """Computes (recording, feature): the direction of each recording's mean embedding."""
        means = mean_by_owner(
            self.forward.map(self.forward.embedding, self._on_device, examples), owners
        )
        return means / np.maximum(np.linalg.norm(means, axis=1, keepdims=True), 1e-12)

    def activations(self, examples: ExampleArrays) -> list[np.ndarray]:
        """Computes the log-probabilities before any head, and `Classifier.activations`."""
        if is_scikit_learn(self.config.model):
            raise InputError("A scikit-learn classifier cannot be calibrated to a person.")
        rows = self.forward.map(self.forward.scores_and_activations, self._on_device, examples)
        return np.split(rows, [len(self.trained_classes)], axis=1)

    def inputs(self, signals: np.ndarray) -> np.ndarray:
        """Computes what the network or estimator sees of (example, time, channel) signals."""
        return self.forward.inputs(self.arrays, signals)

    @functools.cached_property
    def _on_device(self) -> dict[str, Any]:
        return jax.device_put(dict(self.arrays))


def align_classes(
    probabilities: np.ndarray, classes: Sequence[str], wanted: Sequence[str] | np.ndarray
) -> np.ndarray:
    """Moves the columns for `classes` to their places among `wanted`. The others are 0."""
    aligned = np.zeros((len(probabilities), len(wanted)))
    aligned[:, list(map(list(wanted).index, classes))] = probabilities
    return aligned
