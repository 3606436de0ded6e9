"""What a model must carry to be used far from its run."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from csijax.inference.model import Model

_SCORE = ("split", "protocol", "unit", "macro_f1", "accuracy", "count", "people_on_both_sides")


def complete(model: Model, results: Mapping[str, Any]) -> Model:
    """`model` with its temperature and the run's held-out score."""
    confidence = results["confidence"]
    facts = {
        **model.facts,
        "temperature": confidence["temperature"],
        "score": {
            **{name: results[name] for name in _SCORE},
            "calibration_error": confidence["error_after"],
        },
    }
    return dataclasses.replace(model, facts=facts)
