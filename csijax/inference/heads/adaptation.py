"""A ridge regression on a network's activations, which fits a model to one person.

A few recordings cannot retrain a network, but they can say which of its many measures of motion
tell this person's activities apart. The regression learns only what the network's own vote leaves
unexplained, so a model that already suits the person changes little.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from csijax.inference.classifier import Arrays, Forward
from csijax.inference.embedding import layer_features
from csijax.inference.model import Model

PREFIX = "adaptation/"  # of a head's arrays among a model's extras

_HEAD = ("weights", "bias", "trust", "is_fitted")
_RIDGE = 0.5  # times a feature vector's mean squared length, over the recordings per class
_LEAST_DEVIATION = 0.3  # as a share of the mean one, for features that these few barely move
_SHARPNESS = 8.0  # from the regression's targets of 0 and 1 to logits


@dataclasses.dataclass(frozen=True, eq=False)
class Evidence:
    """What a model makes of some recordings.

    Attributes:
        rows: For each example, the log-probabilities and then the features.
        owners: The number of each example's recording.
        classes: By that number, the recording's position in the model's classes.
    """

    rows: np.ndarray
    owners: np.ndarray
    classes: np.ndarray
    num_classes: int

    def fit(self, recordings: Sequence[int] | np.ndarray) -> dict[str, np.ndarray]:
        """The head that these recordings give. Each class weighs the same, however many it has."""
        chosen = np.isin(self.owners, recordings)
        before, features = np.split(self.rows[chosen].astype(np.float64), [self.num_classes], 1)
        classes = self.classes[self.owners[chosen]]
        counts = np.bincount(classes, minlength=self.num_classes)
        shares = 1 / counts[classes] / np.mean(1 / counts[classes])
        votes = _votes(np, before, counts > 0)
        # The network's accuracy here, by the rule of succession, so never 0.
        trust = (shares @ (votes.argmax(axis=1) == classes) + 1) / (len(classes) + 2)
        residuals = np.eye(self.num_classes)[classes] - trust * votes
        mean, offset = np.average(features, 0, shares), np.average(residuals, 0, shares)
        deviation = features.std(axis=0)
        scale = deviation + _LEAST_DEVIATION * deviation.mean() + 1e-6
        roots = np.sqrt(shares)[:, None]
        left, singular, right = np.linalg.svd(roots * (features - mean) / scale, False)
        per_class = len(recordings) / np.count_nonzero(counts)
        ridge = _RIDGE * np.square(singular).sum() / len(features) / per_class + 1e-6
        gains = singular / (singular**2 + ridge)
        weights = right.T * gains @ (left.T @ (roots * (residuals - offset))) / scale[:, None]
        arrays = [np.array(own, np.float32) for own in (weights, offset - mean @ weights, trust)]
        return dict(zip(_HEAD, [*arrays, counts > 0], strict=True))

    def probabilities(
        self, recordings: Sequence[int] | np.ndarray, head: Mapping[str, np.ndarray] | None = None
    ) -> np.ndarray:
        """(recording, class), as `predict` gives them with or without a head."""
        rows = (self.rows[self.owners == recording] for recording in recordings)
        logs = (_with_head(np, head, own) if head else own[:, : self.num_classes] for own in rows)
        return np.reshape([np.exp(own).mean(axis=0) for own in logs], (-1, self.num_classes))


def gather(
    model: Model, examples: Sequence[np.ndarray], owners: np.ndarray, labels: Sequence[str]
) -> Evidence:
    """`labels` are those of the recordings that `owners` number. An unknown one is class −1."""
    rows = model.apply(lambda *inputs: _compiled_rows(model.forward, *inputs), examples)
    numbers = {name: number for number, name in enumerate(model.classes)}
    classes = np.array([numbers.get(label, -1) for label in labels])
    return Evidence(rows, owners, classes, len(model.classes))


def adapted(model: Model) -> Model:
    """`model` with its head, if it has one, as part of its forward pass."""
    if PREFIX + _HEAD[0] not in model.extras:
        return model
    head = {PREFIX + name: model.extras[PREFIX + name] for name in _HEAD}
    forward = _AdaptedForward(model.config, model.example_shape, len(model.classes))
    return dataclasses.replace(model, forward=forward, arrays={**model.arrays, **head})


class _AdaptedForward(Forward):
    def _log_probabilities(self, arrays: Arrays, signals: jax.Array) -> jax.Array:
        head = {name: arrays[PREFIX + name] for name in _HEAD}
        return _with_head(jnp, head, _rows(self, arrays, signals))


def _rows(forward: Forward, arrays: Arrays, signals: jax.Array) -> jax.Array:
    classifier = forward.classifier(arrays)
    parts = (jax.nn.log_softmax(classifier(signals)), layer_features(classifier, signals))
    return jnp.concatenate(parts, axis=1)


_compiled_rows = jax.jit(_rows, static_argnums=0)


def _votes(xp: Any, log_probabilities: Any, is_fitted: Any) -> Any:
    """The roots of the probabilities among the fitted classes. Roots give runners-up a say."""
    logits = xp.where(is_fitted, log_probabilities, -xp.inf)
    odds = xp.exp(logits - logits.max(axis=1, keepdims=True))
    return xp.sqrt(odds / odds.sum(axis=1, keepdims=True))


def _with_head(xp: Any, head: Arrays, rows: Any) -> Any:
    """Log-probabilities. `xp` is np or jnp.

    The head only chooses among the classes that it was fitted on. Any other, such as a fall that
    nobody could be asked to act, wins exactly where it won before.
    """
    is_fitted = head["is_fitted"]
    before, features = rows[:, : len(is_fitted)], rows[:, len(is_fitted) :]
    correction = features @ head["weights"] + head["bias"]
    after = _SHARPNESS * (head["trust"] * _votes(xp, before, is_fitted) + correction)

    def best(logits: Any) -> Any:
        return xp.where(is_fitted, logits, -xp.inf).max(axis=1, keepdims=True)

    logits = xp.where(is_fitted, after - best(after) + best(before), before)
    return logits - xp.log(xp.exp(logits).sum(axis=1, keepdims=True))
