"""A ridge regression on a network's activations, which fits a model to one person.

A few recordings cannot retrain a network, but they can say which of its many measures of motion
tell this person's activities apart. The regression learns only what the network's own vote leaves
unexplained, so a model that already suits the person changes little.
"""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from csijax.inference.heads import Head

if TYPE_CHECKING:
    from csijax.inference.classifier import Classifier

_RIDGE = 0.5  # times a feature vector's mean squared length, over the recordings per class
_LEAST_DEVIATION = 0.3  # as a share of the mean one, for features that these few barely move
_SHARPNESS = 8.0  # from the regression's targets of 0 and 1 to logits
_IMPOSSIBLE = -1e4  # the network's log-probability of a class that it was not trained on


@dataclasses.dataclass(frozen=True, eq=False)
class Adaptation(Head):
    """Corrects the network's vote among the classes that it was fitted on.

    Any other class, such as a fall that nobody could be asked to act, wins exactly where it won
    before.

    Attributes:
        weights, bias: The regression from `Classifier.activations` to the correction.
        trust: The weight of the network's vote, which is its accuracy on the recordings.
        is_fitted: Whether each class had recordings.
        added_classes: The classes that only the regression knows. They come last.
    """

    weights: np.ndarray
    bias: np.ndarray
    trust: np.ndarray
    is_fitted: np.ndarray
    added_classes: tuple[str, ...] = ()

    @classmethod
    def fit(
        cls,
        log_probabilities: np.ndarray,
        activations: np.ndarray,
        classes: np.ndarray,
        recordings: int,
        added_classes: Sequence[str] = (),
    ) -> "Adaptation":
        """Fits the examples of some `recordings`. Each class weighs the same, whatever its size."""
        num_classes = log_probabilities.shape[1] + len(added_classes)
        features = activations.astype(np.float64)
        counts = np.bincount(classes, minlength=num_classes)
        shares = 1 / counts[classes] / np.mean(1 / counts[classes])
        votes = _votes(_padded(log_probabilities.astype(np.float64), num_classes), counts > 0)
        # The network's accuracy here, by the rule of succession, so never 0.
        trust = (shares @ (votes.argmax(axis=1) == classes) + 1) / (len(classes) + 2)
        residuals = np.eye(num_classes)[classes] - trust * votes

        mean, offset = np.average(features, 0, shares), np.average(residuals, 0, shares)
        deviation = features.std(axis=0)
        scale = deviation + _LEAST_DEVIATION * deviation.mean() + 1e-6
        roots = np.sqrt(shares)[:, None]
        left, singular, right = np.linalg.svd(roots * (features - mean) / scale, False)
        per_class = recordings / np.count_nonzero(counts)
        ridge = _RIDGE * np.square(singular).sum() / len(features) / per_class + 1e-6
        gains = singular / (singular**2 + ridge)
        weights = right.T * gains @ (left.T @ (roots * (residuals - offset))) / scale[:, None]
        return cls(
            weights.astype(np.float32),
            (offset - mean @ weights).astype(np.float32),
            np.array(trust, np.float32),
            counts > 0,
            tuple(added_classes),
        )

    def extend_classes(self, classes: tuple[str, ...]) -> tuple[str, ...]:
        return (*classes, *self.added_classes)

    def adjust_examples(
        self, log_probabilities: Any, classifier: "Classifier", signals: Any
    ) -> Any:
        return self.correct(log_probabilities, classifier.activations(signals))

    def correct(self, log_probabilities: Any, activations: Any) -> Any:
        """Computes the adapted (example, class) log-probabilities, in NumPy or JAX."""
        xp = activations.__array_namespace__()
        before = _padded(log_probabilities, len(self.is_fitted))
        correction = xp.einsum("ef,fc->ec", activations, self.weights) + self.bias
        after = _SHARPNESS * (self.trust * _votes(before, self.is_fitted) + correction)

        def best(logits: Any) -> Any:
            return xp.where(self.is_fitted, logits, -xp.inf).max(axis=1, keepdims=True)

        logits = xp.where(self.is_fitted, after - best(after) + best(before), before)
        return logits - xp.log(xp.exp(logits).sum(axis=1, keepdims=True))


def _padded(log_probabilities: Any, num_classes: int) -> Any:
    xp, added = log_probabilities.__array_namespace__(), num_classes - log_probabilities.shape[1]
    return xp.pad(log_probabilities, ((0, 0), (0, added)), constant_values=_IMPOSSIBLE)


def _votes(log_probabilities: Any, is_fitted: Any) -> Any:
    """Takes square roots of the probabilities among the fitted classes, to hear runners-up."""
    xp = log_probabilities.__array_namespace__()
    logits = xp.where(is_fitted, log_probabilities, -xp.inf)
    odds = xp.exp(logits - logits.max(axis=1, keepdims=True))
    return xp.sqrt(odds / odds.sum(axis=1, keepdims=True))
