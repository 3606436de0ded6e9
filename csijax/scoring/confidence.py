"""How well a model's confidence matches the share of its labels that are right."""

import dataclasses
from typing import Any

import numpy as np

from csijax.inference.heads.temperature import fit_temperature, tempered
from csijax.runs.run import Run
from csijax.scoring.results import Plan

_BINS = 10
_MOST_GROUPS = 10


@dataclasses.dataclass(frozen=True, eq=False)
class Predictions:
    """The true class and the (recording, class) probabilities of some recordings."""

    classes: np.ndarray
    probabilities: np.ndarray

    @classmethod
    def of(cls, plan: Plan, examples: np.ndarray, probabilities: np.ndarray) -> "Predictions":
        """From the probabilities of the `examples` of `plan`."""
        owners, rows, counts = np.unique(plan.owners[examples], False, True, True)
        sums = np.zeros((len(owners), probabilities.shape[1]))
        np.add.at(sums, rows, probabilities)
        labels = [plan.recordings[owner].label for owner in owners]
        return cls(np.searchsorted(plan.classes, labels), sums / counts[:, None])

    def temperature(self) -> float:
        return fit_temperature(self.probabilities, self.classes)

    def at(self, temperature: float) -> "Predictions":
        return Predictions(self.classes, tempered(self.probabilities, temperature))

    def bins(self) -> list[dict[str, float]]:
        """The mean confidence, accuracy and count in each tenth of the range that has any."""
        confidence = self.probabilities.max(axis=1)
        is_right = self.probabilities.argmax(axis=1) == self.classes
        numbers = np.minimum(confidence * _BINS, _BINS - 1).astype(int)
        return [
            {
                "confidence": float(confidence[own].mean()),
                "accuracy": float(is_right[own].mean()),
                "count": int(own.sum()),
            }
            for own in numbers == np.unique(numbers)[:, None]
        ]

    def error(self) -> float:
        """The expected calibration error: the mean gap between confidence and accuracy."""
        gaps = [own["count"] * abs(own["confidence"] - own["accuracy"]) for own in self.bins()]
        return sum(gaps) / len(self.classes)


def calibration_scores(run: Run) -> dict[str, Any]:
    """The temperature for the run's model, and the error on predictions that did not fit it."""
    plan = run.plan
    folds = [
        Predictions.of(plan, plan.folds[number].test, result.probabilities)
        for number, result in run.finished.items()
    ]
    tested = _joined(folds)
    if len(folds) > 1:
        groups = [_joined(folds[i::_MOST_GROUPS]) for i in range(min(len(folds), _MOST_GROUPS))]
        scaled = [
            own.at(_joined([other for other in groups if other is not own]).temperature())
            for own in groups
        ]
        method = (
            "The temperature is fitted on all out-of-fold predictions. For the error, each fold is "
            "scaled by a temperature fitted on other folds."
        )
        return describe_confidence(tested, _joined(scaled), tested.temperature(), method)
    (number,) = run.finished
    validation = plan.folds[number].validation
    if not len(validation):
        return describe_confidence(tested, None, None, "One fold leaves nothing to fit it on.")
    model = run.fold_model(number)
    probabilities = np.zeros((len(validation), len(plan.classes)))
    probabilities[:, np.isin(plan.classes, model.classes)] = np.exp(
        model.log_probabilities(run.examples.subset(validation).signals)
    )
    temperature = Predictions.of(plan, validation, probabilities).temperature()
    method = "The temperature is fitted on the validation set, and the error is the test set's."
    return describe_confidence(tested, tested.at(temperature), temperature, method)


def describe_confidence(
    before: Predictions, after: Predictions | None, temperature: float | None, method: str
) -> dict[str, Any]:
    """The entry `confidence` of results.json."""
    return {
        "temperature": temperature,
        "error_before": before.error(),
        "error_after": after.error() if after else None,
        "count": len(before.classes),
        "bins": (after or before).bins(),
        "method": method,
    }


def _joined(parts: list[Predictions]) -> Predictions:
    return Predictions(
        np.concatenate([part.classes for part in parts]),
        np.concatenate([part.probabilities for part in parts]),
    )
