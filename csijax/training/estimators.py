"""Fitting the models that take no gradient steps: classical ones, and scikit-learn classifiers."""

import dataclasses
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from csijax.errors import InputError
from csijax.inference.classifier import NETWORK
from csijax.inference.forward import Arrays, Forward
from csijax.models.architecture import is_scikit_learn
from csijax.training.fit import Fit, Trained
from csijax.training.progress import Timing

MAX_BYTES = 16 << 30
_LEAST_PROBABILITY = 1e-30


@dataclasses.dataclass(frozen=True, eq=False)
class ScikitLearnForward(Forward):
    """Predicts with a fitted scikit-learn classifier, which gets each example flattened.

    One without `predict_proba` gives its predicted class a probability of 1.
    """

    classifier: Any

    def map(
        self,
        function: Callable[[Arrays, Any], Any],
        arrays: Arrays,
        examples: Sequence[np.ndarray] | np.ndarray,
    ) -> np.ndarray:
        """Gives the log-probabilities, which also stand in for an embedding."""
        inputs = self.inputs(arrays, np.array(examples)).reshape(len(examples), -1)
        if hasattr(self.classifier, "predict_proba"):
            probabilities = self.classifier.predict_proba(inputs)
        else:
            probabilities = np.eye(self.num_classes)[np.ravel(self.classifier.predict(inputs))]
        if np.min(probabilities) < 0 or not np.allclose(probabilities.sum(axis=1), 1, atol=1e-3):
            raise InputError(
                "The classifier's predict_proba gives no probabilities. With skorch, "
                "end the module in a softmax, or give it criterion=torch.nn.CrossEntropyLoss."
            )
        return np.log(np.maximum(probabilities, _LEAST_PROBABILITY))


def fit_estimator(fit: Fit) -> Trained:
    started, model, config = time.perf_counter(), fit.untrained, fit.config
    size = len(fit.train) * model.inputs(fit.examples.stack(fit.train[:1])).nbytes
    if size > MAX_BYTES:
        raise InputError(
            f"{type(config.model).__name__} is fitted in memory, on at most {MAX_BYTES >> 30} GB "
            f"of examples, and these take {size >> 30}. Use `select=`, or a neural model."
        )
    inputs, targets = model.inputs(fit.examples.stack(fit.train)), fit.targets.astype(np.int64)
    estimator: Any = config.model
    if is_scikit_learn(estimator):
        classifier = _seeded_clone(estimator, config.seed)
        classifier.fit(inputs.reshape(len(inputs), -1), targets)
        forward = ScikitLearnForward(config, model.example_shape, len(model.classes), classifier)
        model = dataclasses.replace(model, forward=forward)
    else:
        fitted = estimator.fit(inputs, targets, len(model.classes), config.seed)
        arrays = {NETWORK + name: array for name, array in fitted.items()}
        model = dataclasses.replace(model, arrays={**model.arrays, **arrays})
    return Trained(model, [], Timing(seconds=time.perf_counter() - started))


def _seeded_clone(classifier: Any, seed: int) -> Any:
    """Makes an unfitted copy, so that no fold inherits what another has learnt."""
    from sklearn.base import clone

    copy = clone(classifier)
    settings = copy.get_params().items()
    unset = [name for name, value in settings if name.endswith("random_state") and value is None]
    return copy.set_params(**dict.fromkeys(unset, seed))
