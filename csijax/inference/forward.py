"""A config's prediction as compiled functions of its weights."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from csijax.compiling import jit
from csijax.config import Config, describe
from csijax.config.identity import own_code_digest
from csijax.inference.heads import Head

if TYPE_CHECKING:
    from csijax.inference.classifier import Classifier

Arrays = Mapping[str, Any]


@dataclasses.dataclass(frozen=True, eq=False)
class Forward:
    """Functions of (arrays, signals). Models of equal recipes and shapes compile each once.

    Attributes:
        example_shape: (time, channel).
        num_classes: The number that the classifier was trained on.
    """

    config: Config
    example_shape: tuple[int, ...]
    num_classes: int

    @functools.cached_property
    def _key(self) -> str:
        # The seed and the name do not reach the programs, and a user's code does.
        settings = describe(dataclasses.replace(self.config, seed=0, name="", source=None))
        return repr((settings, own_code_digest(self.config), self.example_shape, self.num_classes))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Forward) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def score(self, heads: Sequence[Head], arrays: Arrays, signals: jax.Array) -> jax.Array:
        """Computes one batch's log-probabilities. `log_probabilities` is this, compiled."""
        classifier = self._classifier(arrays)
        scores = jax.nn.log_softmax(classifier(signals))
        for head in heads:
            scores = head.adjust_examples(scores, classifier, signals)
        return scores

    log_probabilities = jit(score, static=2, quick=False)

    @functools.partial(jit, static=1, quick=False)
    def embedding(self, arrays: Arrays, signals: jax.Array) -> jax.Array:
        return self._classifier(arrays).embedding(signals)

    @functools.partial(jit, static=1, quick=False)
    def scores_and_activations(self, arrays: Arrays, signals: jax.Array) -> jax.Array:
        """Computes the log-probabilities before any head, and beside them the activations."""
        classifier = self._classifier(arrays)
        parts = [jax.nn.log_softmax(classifier(signals)), classifier.activations(signals)]
        return jax.numpy.hstack(parts)

    def inputs(self, arrays: Arrays, signals: np.ndarray) -> np.ndarray:
        """Computes what the network or estimator sees of `signals`."""
        standardized = (signals - np.asarray(arrays["mean"])) / np.asarray(arrays["scale"])
        return np.asarray(self._images(standardized)) if self.config.imaging else standardized

    def map(
        self,
        function: Callable[[Arrays, Any], Any],
        arrays: Arrays,
        examples: Sequence[np.ndarray] | np.ndarray,
    ) -> np.ndarray:
        """Applies one of the functions above to any number of examples.

        Batches have one size, so that a recording gets the same bits alone as among thousands.
        """
        size = 16 if jax.default_backend() == "cpu" else 128
        rows = []
        for start in range(0, len(examples), size):
            batch = np.zeros((size, *self.example_shape), np.float32)
            for row in range(min(size, len(examples) - start)):
                batch[row] = examples[start + row]
            rows.append(function(arrays, batch))
        return np.concatenate(jax.device_get(rows))[: len(examples)]

    @functools.partial(jit, static=1, quick=False)
    def _images(self, signals: jax.Array) -> jax.Array:
        assert self.config.imaging
        return self.config.imaging(signals)

    def _classifier(self, arrays: Arrays) -> "Classifier":
        from flax import nnx  # slow to import, and not needed for a program from the cache

        from csijax.inference.classifier import Classifier

        # Under `jax.jit`, drawing the first weights is optimised away.
        classifier = Classifier(self.config, self.example_shape, self.num_classes, nnx.Rngs(0))
        classifier.assign(arrays)
        classifier.eval()
        return classifier
