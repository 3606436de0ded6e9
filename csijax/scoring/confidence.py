"""How well a model's confidence matches the share of its labels that are right."""

import numpy as np

from csijax.inference.heads.temperature import Temperature
from csijax.scoring.predictions import Predictions
from csijax.scoring.summary import Confidence, ConfidenceBin

_BINS = 10
_MOST_GROUPS = 10


def cross_validated_confidence(tested: Predictions) -> Confidence:
    """Fits a temperature to several folds, and measures it on folds that it was not fitted to."""
    probabilities, true = tested.probabilities[0], tested.true
    groups = np.unique(tested.folds, return_inverse=True)[1] % _MOST_GROUPS
    scaled = probabilities.copy()
    for inside in groups == np.unique(groups)[:, None]:
        temperature = Temperature.fit(probabilities[~inside], true[~inside])
        scaled[inside] = temperature.adjust_recording(probabilities[inside])
    method = (
        "The temperature is fitted on all out-of-fold predictions. For the error, each fold is "
        "scaled by a temperature fitted on other folds."
    )
    return measure_confidence(tested, Temperature.fit(probabilities, true), method, scaled)


def measure_confidence(
    tested: Predictions,
    temperature: Temperature | None,
    method: str,
    scaled: np.ndarray | None = None,
) -> Confidence:
    """Measures the first seed's expected calibration error, without and with `temperature`."""
    before, after = _bins(tested.probabilities[0], tested.true), None
    if temperature:
        scaled = temperature.adjust_recording(tested.probabilities[0]) if scaled is None else scaled
        after = _bins(scaled, tested.true)
    return Confidence(
        temperature=temperature.value if temperature else None,
        error_before=_error(before),
        error_after=_error(after) if after else None,
        count=len(tested.true),
        bins=after or before,
        method=method,
    )


def _bins(probabilities: np.ndarray, true: np.ndarray) -> list[ConfidenceBin]:
    confidence, is_right = probabilities.max(axis=1), probabilities.argmax(axis=1) == true
    numbers = np.minimum(confidence * _BINS, _BINS - 1).astype(int)
    return [
        ConfidenceBin(float(confidence[at].mean()), float(is_right[at].mean()), int(at.sum()))
        for at in numbers == np.unique(numbers)[:, None]
    ]


def _error(bins: list[ConfidenceBin]) -> float:
    gaps = [abs(each.confidence - each.accuracy) for each in bins]
    return float(np.average(gaps, weights=[each.count for each in bins]))
